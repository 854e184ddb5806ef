//! Source text as a tree of templates, with just enough typing for the shrinker to swap its parts.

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

    pub fn optional(text: impl Into<String>) -> Node {
        Node::new(Sort::Optional, text, [])
    }

    pub fn list(sort: Sort, children: Vec<Node>) -> Node {
        Node::new(sort, "$".repeat(children.len()), children)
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
        let children = self.children.iter().map(|child| child.replace_next(countdown, new)).collect();
        Node { sort: self.sort, template: self.template.clone(), children }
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
}

impl fmt::Display for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pieces: Vec<&str> = self.template.split('$').collect();
        f.write_str(pieces[0])?;
        for (child, around) in self.children.iter().zip(pieces.windows(2)) {
            let opens =
                ["(", "[", ", ", ": ", "= ", "{ ", "if ", "return "].iter().any(|text| around[0].ends_with(text));
            let closes = [")", "]", ",", ";", " }", " {"].iter().any(|text| around[1].starts_with(text));
            if child.is_compound() && !(opens && closes) {
                write!(f, "({child})")?
            } else {
                child.fmt(f)?
            }
            f.write_str(around[1])?;
        }
        Ok(())
    }
}
