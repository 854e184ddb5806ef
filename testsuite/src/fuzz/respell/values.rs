//! Other ways to write an expression, and other places to keep a value.

use std::collections::BTreeMap;

use super::Additions;
use super::effects::{changes, has_jump, has_reduction, is_name, is_pure, root};
use super::loops::Counted;
use crate::fuzz::forms::{self, ASSIGN, ELEMENT, IF, LET, LET_MUT, SELECT, leaf, line, number};
use crate::fuzz::tree::{Node, Sort, words};

/// A binary operation with its operands exchanged, if `mirrors` has an operator for that.
fn mirrored(node: &Node, mirrors: &[(&str, &str)]) -> Option<Node> {
    let operator = node.template.strip_prefix("$ ")?.strip_suffix(" $")?;
    let (_, mirror) = mirrors.iter().find(|(own, _)| *own == operator)?;
    is_pure(node).then(|| Node::new(node.sort, format!("$ {mirror} $"), node.children.iter().rev().cloned()))
}

pub fn flipped(_: &mut Additions, node: &Node) -> Option<Node> {
    mirrored(node, &[("<", ">"), ("<=", ">="), (">", "<"), (">=", "<="), ("==", "=="), ("!=", "!=")])
}

pub fn commuted(_: &mut Additions, node: &Node) -> Option<Node> {
    mirrored(node, &[("+", "+"), ("*", "*"), ("&", "&"), ("|", "|"), ("^", "^")])
}

/// `a += b` as `a = a + b`.
pub fn long_assignment(_: &mut Additions, node: &Node) -> Option<Node> {
    let [place, operator, value] = node.parts(ASSIGN)?;
    let operator = operator.template.strip_suffix('=')?;
    if operator.is_empty() || !is_pure(node) {
        return None;
    }
    let old = Node { sort: value.sort, ..place.clone() };
    Some(forms::assign(place.clone(), "=", Node::expr(value.ty()?, format!("$ {operator} $"), [old, value.clone()])))
}

/// The positions of the children that a statement evaluates before it does anything, if they change nothing.
fn operands(stmt: &Node) -> Option<&'static [usize]> {
    let positions: &[usize] = match &*stmt.template {
        ASSIGN => &[2, 0],
        LET | LET_MUT => &[2],
        IF => &[0],
        _ => return None,
    };
    positions.iter().all(|&at| is_pure(&stmt.children[at])).then_some(positions)
}

fn has_names(node: &Node) -> bool {
    words(&node.template).any(is_name)
}

/// Gives a `let` to each part of a statement that is wanted, given its parent, and is always evaluated.
fn with_lets(additions: &mut Additions, stmt: &Node, is_wanted: fn(&Node, &Node) -> bool) -> Option<Node> {
    fn name_parts(
        additions: &mut Additions,
        node: &mut Node,
        is_wanted: fn(&Node, &Node) -> bool,
        lets: &mut Vec<Node>,
    ) {
        let is_lazy = node.template.starts_with("if ") || node.template.contains("&&") || node.template.contains("||");
        let always = if is_lazy { usize::from(!has_names(node)) } else { node.children.len() };
        for at in 0..always {
            name_parts(additions, &mut node.children[at], is_wanted, lets);
            if let Some(ty) = node.children[at].ty()
                && is_wanted(node, &node.children[at])
            {
                let name = additions.name("part");
                lets.push(forms::bind(&name, ty, std::mem::replace(&mut node.children[at], leaf(ty, &name))));
            }
        }
    }
    let (positions, mut stmt, mut lets) = (operands(stmt)?, stmt.clone(), Vec::new());
    for &at in positions {
        name_parts(additions, &mut stmt.children[at], is_wanted, &mut lets);
    }
    (!lets.is_empty()).then(|| Node::sequence(lets.into_iter().chain([stmt])))
}

pub fn named_indices(additions: &mut Additions, node: &Node) -> Option<Node> {
    with_lets(additions, node, |parent, part| parent.template == ELEMENT && part.template.contains(' '))
}

pub fn named_operands(additions: &mut Additions, node: &Node) -> Option<Node> {
    with_lets(additions, node, |_, part| !part.children.is_empty())
}

/// An expression over parameters, whose arguments are its variables and loads.
fn abstracted(node: &Node, arguments: &mut Vec<Node>) -> Node {
    if !has_names(node) && node.children.iter().all(|child| child.ty().is_some()) {
        return node.map_children(|child| abstracted(child, arguments));
    }
    let position = arguments.iter().position(|argument| argument == node).unwrap_or(arguments.len());
    if position == arguments.len() {
        arguments.push(node.clone());
    }
    Node::new(node.sort, format!("p{position}"), [])
}

/// A statement's value or condition from a function. A choice returns early.
pub fn helper(additions: &mut Additions, node: &Node) -> Option<Node> {
    let (at, mut arguments) = (operands(node)?[0], Vec::new());
    let (ty, value) = (node.children[at].ty()?, abstracted(&node.children[at], &mut arguments));
    if value.children.is_empty() {
        return None;
    }
    let parameters = arguments.iter().enumerate().map(|(at, argument)| Some(format!("p{at}: {}", argument.ty()?)));
    let (parameters, name) = (parameters.collect::<Option<Vec<_>>>()?.join(", "), additions.name("helper"));
    let body = match value.parts::<3>(SELECT) {
        Some(parts) => Node::stmt("if $ { return $; }\nreturn $;", parts.clone()),
        None => Node::stmt("return $;", [value]),
    };
    additions.items.push(Node::new(Sort::Optional, format!("fn {name}({parameters}) -> {ty} {{\n$}}\n"), [body]));
    let mut stmt = node.clone();
    stmt.children[at] = Node::expr(ty, format!("{name}({})", vec!["$"; arguments.len()].join(", ")), arguments);
    Some(stmt)
}

/// The array of an element that moves along with a loop, and the rest of its index, if any.
fn stream<'a>(each: &Counted, node: &'a Node) -> Option<(&'a str, Option<&'a str>)> {
    let [array, index] = node.parts(ELEMENT)?;
    let base = match &*index.template {
        whole if whole == each.index => None,
        sum => Some(sum.strip_prefix('(')?.strip_suffix(&format!(" + {})", each.index))?),
    };
    let mut names = words(&array.template).chain(words(base.unwrap_or_default())).filter(|word| is_name(word));
    let varies = names.any(|name| name == each.index || changes(each.body, name));
    (!varies).then_some((&array.template, base))
}

/// The loop after a `let` for each value that `rule` wants for its streams. From an array and a base, `rule` gives that
/// value, and the element in which `NEW` stands for its name.
fn with_streams(
    additions: &mut Additions,
    each: &Counted,
    rule: impl Fn(&str, Option<&str>) -> Option<(String, Node)>,
) -> Option<Node> {
    let (mut names, mut body) = (BTreeMap::new(), each.body.clone());
    let mut pending = vec![&mut body];
    while let Some(node) = pending.pop() {
        if let Some((value, element)) = stream(each, node).and_then(|(array, base)| rule(array, base)) {
            let name = names.entry(value).or_insert_with(|| additions.name("from"));
            node.children = element.renamed("NEW", name).children;
        } else if node.sort != Sort::Terms {
            pending.extend(&mut node.children);
        }
    }
    let lets = names.iter().map(|(value, name)| line(format!("let {name} = {value};")));
    (!names.is_empty()).then(|| Node::sequence(lets.chain([each.with_body(body)])))
}

pub fn slices(additions: &mut Additions, node: &Node) -> Option<Node> {
    let each = Counted::of(node)?;
    with_streams(additions, &each, |array, base| {
        let range = base.map_or(format!("..{}", each.end), |base| format!("{base}..{base} + {}", each.end));
        Some((format!("{array}[{range}]"), forms::element("NEW", number(each.index))))
    })
}

pub fn named_bases(additions: &mut Additions, node: &Node) -> Option<Node> {
    let each = Counted::of(node)?;
    with_streams(additions, &each, |array, base| {
        Some((base?.to_owned(), forms::element(array, number(format!("NEW + {}", each.index)))))
    })
}

/// Rewrites each child that runs to the end of a scope, so that nothing else can use what it declares.
fn in_blocks(node: &Node, mut rule: impl FnMut(&[Node]) -> Option<Vec<Node>>) -> Option<Node> {
    let mut following = node.template.split('$').skip(1);
    Some(node.map_children(|child| {
        if following.next().is_some_and(|text| text.starts_with('}'))
            && child.sort == Sort::Statement
            && let Some(stmts) = rule(&child.statements())
        {
            return Node::sequence(stmts);
        }
        child.clone()
    }))
}

/// Variables that are declared together, as the members of one record.
pub fn running_record(additions: &mut Additions, node: &Node) -> Option<Node> {
    in_blocks(node, |stmts| {
        let first = stmts.iter().position(|stmt| stmt.template == LET_MUT)?;
        let mut members: Vec<&[Node; 3]> = Vec::new();
        for member in stmts[first..].iter().map_while(|stmt| stmt.parts(LET_MUT)) {
            if members.iter().any(|[name, ..]| member[2].mentions(&name.template)) {
                break;
            }
            members.push(member);
        }
        let rest = Node::sequence(stmts[first + members.len()..].to_vec());
        if has_reduction(&rest) {
            return None;
        }
        let (record, state) = (additions.name("State"), additions.name("state"));
        let list = |part: fn(&Node) -> String| {
            members.iter().map(|[name, ty, _]| format!("{name}: {}", part(ty))).collect::<Vec<_>>().join(", ")
        };
        additions.items.push(Node::optional(format!("struct {record} {{ {} }}\n", list(Node::to_string))));
        let values = members.iter().map(|[.., value]| value.clone());
        let start = Node::stmt(format!("let mut {state} = {record} {{ {} }};", list(|_| "$".into())), values);
        let rest =
            members.iter().fold(rest, |rest, [name, ..]| rest.renamed(&name.template, &format!("{state}.{name}")));
        Some([&stmts[..first], &[start, rest]].concat())
    })
}

/// A variable whose last use is to be stored, kept in that place from the start.
pub fn total_in_output(_: &mut Additions, node: &Node) -> Option<Node> {
    in_blocks(node, |stmts| (0..stmts.len()).find_map(|first| kept_in_output(stmts, first)))
}

fn kept_in_output(stmts: &[Node], first: usize) -> Option<Vec<Node>> {
    let [name, _, start] = stmts[first].parts(LET_MUT)?;
    let name = &*name.template;
    let last = stmts.iter().rposition(|stmt| stmt.mentions(name))?;
    let [place, operator, value] = stmts[last].parts(ASSIGN)?;
    if operator.template != "=" || value.template != name || last <= first + 1 {
        return None;
    }
    let (between, text) = (Node::sequence(stmts[first + 1..last].to_vec()), place.to_string());
    let is_fixed = place.children.iter().all(|part| part.children.is_empty())
        && !words(&text).filter(|word| is_name(word)).any(|word| word == name || changes(&between, word));
    let is_seen = between.mentions(root(&text)) || has_jump(&between);
    if !is_fixed || is_seen || has_reduction(&between) || between.mentions("parallel") {
        return None;
    }
    let kept = [forms::assign(place.clone(), "=", start.clone()), between.renamed(name, &text)];
    Some([&stmts[..first], &kept, &stmts[last + 1..]].concat())
}
