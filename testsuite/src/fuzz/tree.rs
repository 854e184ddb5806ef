//! Source text as a tree of templates, with just enough typing to swap and rewrite its parts.

use std::fmt;

use codelet_ir::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// Text that its parent needs as it is.
    Fixed,
    /// Text that may be left out: a field, a layout word, a clause.
    Optional,
    /// One or more statements.
    Statement,
    /// What a reduction runs over. Its spelling fixes the order of the sum.
    Terms,
    Expr(Type),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub sort: Sort,
    /// Each `$` stands for a child.
    pub template: String,
    pub children: Vec<Node>,
}

impl Node {
    pub fn new(sort: Sort, template: impl Into<String>, children: impl IntoIterator<Item = Node>) -> Node {
        let node = Node { sort, template: template.into(), children: children.into_iter().collect() };
        assert_eq!(node.template.matches('$').count(), node.children.len(), "{}", node.template);
        node
    }

    pub fn expr(ty: Type, template: impl Into<String>, children: impl IntoIterator<Item = Node>) -> Node {
        Node::new(Sort::Expr(ty), template, children)
    }

    pub fn stmt(template: impl Into<String>, children: impl IntoIterator<Item = Node>) -> Node {
        Node::new(Sort::Statement, template.into() + "\n", children)
    }

    pub fn fixed(text: impl Into<String>) -> Node {
        Node::new(Sort::Fixed, text, [])
    }

    pub fn optional(text: impl Into<String>) -> Node {
        Node::new(Sort::Optional, text, [])
    }

    pub fn list(sort: Sort, children: Vec<Node>) -> Node {
        Node::new(sort, "$".repeat(children.len()), children)
    }

    /// Statements in a row. They have no scope of their own.
    pub fn sequence(stmts: impl IntoIterator<Item = Node>) -> Node {
        Node::list(Sort::Statement, stmts.into_iter().collect())
    }

    pub fn is_list(&self) -> bool {
        self.template.len() == self.children.len()
    }

    /// The statements of a sequence, with those of the sequences in it.
    pub fn statements(&self) -> Vec<Node> {
        if self.is_list() { self.children.iter().flat_map(Node::statements).collect() } else { vec![self.clone()] }
    }

    /// The type of an expression.
    pub fn ty(&self) -> Option<Type> {
        if let Sort::Expr(ty) = self.sort { Some(ty) } else { None }
    }

    /// The children, if it has this template.
    pub fn parts<const N: usize>(&self, template: &str) -> Option<&[Node; N]> {
        if self.template == template { self.children.as_slice().try_into().ok() } else { None }
    }

    pub fn mentions(&self, word: &str) -> bool {
        words(&self.template).any(|own| own == word) || self.children.iter().any(|child| child.mentions(word))
    }

    /// A copy with `text` in place of each use of a word.
    pub fn renamed(&self, word: &str, text: &str) -> Node {
        let mut template = String::new();
        for piece in self.template.split_inclusive(is_mark) {
            let (own, mark) = piece.split_at(piece.trim_end_matches(is_mark).len());
            template += if own == word { text } else { own };
            template += mark;
        }
        Node { template, ..self.map_children(|child| child.renamed(word, text)) }
    }

    /// A copy with `new` in place of each part that equals `old`.
    pub fn substituted(&self, old: &Node, new: &Node) -> Node {
        if self == old { new.clone() } else { self.map_children(|child| child.substituted(old, new)) }
    }

    pub fn map_children(&self, change: impl FnMut(&Node) -> Node) -> Node {
        Node { sort: self.sort, template: self.template.clone(), children: self.children.iter().map(change).collect() }
    }

    /// This node and all below it, parents first.
    pub fn all(&self) -> Vec<&Node> {
        [self].into_iter().chain(self.children.iter().flat_map(Node::all)).collect()
    }

    /// A copy with `new` in place of the node at `position` of `all`.
    pub fn replaced(&self, position: usize, new: &Node) -> Node {
        self.replace_next(&mut position.wrapping_add(1), new)
    }

    fn replace_next(&self, countdown: &mut usize, new: &Node) -> Node {
        *countdown = countdown.wrapping_sub(1);
        if *countdown == 0 {
            return new.clone();
        }
        self.map_children(|child| child.replace_next(countdown, new))
    }

    /// Whether it is an expression with an operator outside all brackets.
    fn is_compound(&self) -> bool {
        let mut depth = 0;
        let is_operator = |c| {
            depth += i32::from("([".contains(c)) - i32::from(")]".contains(c));
            depth == 0 && " -!".contains(c)
        };
        matches!(self.sort, Sort::Expr(_)) && self.template.chars().any(is_operator)
    }

    fn write(&self, out: &mut String) {
        let mut pieces = self.template.split('$');
        out.extend(pieces.next());
        for (child, after) in self.children.iter().zip(pieces) {
            let opens = ["(", "[", ", ", ": ", "= ", "{ ", "if ", "return "].iter().any(|text| out.ends_with(text));
            let closes = [")", "]", ",", ";", " }", " {"].iter().any(|text| after.starts_with(text));
            if child.is_compound() && !(opens && closes) {
                out.push('(');
                child.write(out);
                out.push(')');
            } else {
                child.write(out);
            }
            out.push_str(after);
        }
    }
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write(&mut text);
        f.write_str(&text)
    }
}

fn is_mark(c: char) -> bool {
    !c.is_alphanumeric() && c != '_'
}

/// The names, keywords and numbers of a text.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_mark).filter(|word| !word.is_empty())
}
