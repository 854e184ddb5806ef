//! Other ways to write a `for` over a plain range.

use codelet_ir::types::Type;

use super::Additions;
use super::effects::{has_independent_trips, has_jump};
use crate::fuzz::forms::{self, FOR, JUMP, as_when, for_loop, line, number};
use crate::fuzz::tree::{Node, Sort, words};

/// A loop over the `u32`s from `start` to `end`, upwards, that holds no shared loop.
pub struct Counted<'a> {
    pub label: &'a str,
    pub index: &'a str,
    /// Each in brackets, if it would need them as an operand.
    pub start: String,
    pub end: String,
    pub body: &'a Node,
}

fn operand(text: &str) -> String {
    Node::list(Sort::Fixed, vec![number(text)]).to_string()
}

impl<'a> Counted<'a> {
    pub fn of(node: &'a Node) -> Option<Counted<'a>> {
        let [label, index, range, body] = node.parts(FOR)?;
        let is_plain =
            !range.template.starts_with('-') && !["rev", "step_by", "i32"].iter().any(|word| range.mentions(word));
        if !is_plain || body.mentions("parallel") {
            return None;
        }
        let (start, end) = range.template.split_once("..")?;
        Some(Counted { label: &label.template, index: &index.template, start: operand(start), end: operand(end), body })
    }

    pub fn with_body(&self, body: Node) -> Node {
        for_loop(self.label, self.index, &format!("{}..{}", self.start, self.end), body)
    }

    /// The same trips over another range, from whose index `value` makes this loop's.
    fn over(&self, other: &str, range: &str, value: String) -> Node {
        let body = Node::sequence([forms::bind(self.index, Type::U32, number(value)), self.body.clone()]);
        for_loop(self.label, other, range, body)
    }

    /// The name of a counter, its declaration, and a body that steps it: first, if a `continue` could skip the end.
    fn by_hand(&self, additions: &mut Additions) -> (String, Node, Node) {
        let has_continue = self.body.mentions("continue");
        let counter = if has_continue { additions.name("next") } else { self.index.to_owned() };
        let (body, step) = (self.body.clone(), line(format!("{counter} += 1;")));
        let body = match has_continue {
            true => Node::sequence([forms::bind(self.index, Type::U32, number(&counter)), step, body]),
            false => Node::sequence([body, step]),
        };
        let first = line(format!("let mut {counter}: u32 = {};", self.start));
        (counter, first, body)
    }

    fn headed(&self, first: Node, header: &str, body: Node) -> Node {
        Node::sequence([first, Node::stmt(format!("{}{header} {{\n$}}", self.label), [body])])
    }
}

pub fn as_while(additions: &mut Additions, node: &Node) -> Option<Node> {
    let each = Counted::of(node)?;
    let (counter, first, body) = each.by_hand(additions);
    Some(each.headed(first, &format!("while {counter} < {}", each.end), body))
}

pub fn as_loop(additions: &mut Additions, node: &Node) -> Option<Node> {
    let each = Counted::of(node)?;
    let (counter, first, body) = each.by_hand(additions);
    let exit = line(format!("if {counter} {} {} {{ break; }}", if each.start == "0" { "==" } else { ">=" }, each.end));
    Some(each.headed(first, "loop", Node::sequence([exit, body])))
}

pub fn own_counter(additions: &mut Additions, node: &Node) -> Option<Node> {
    let each = Counted::of(node)?;
    let (_, first, body) = each.by_hand(additions);
    Some(each.headed(first, &format!("for _ in {}..{}", each.start, each.end), body))
}

pub fn trips_left(additions: &mut Additions, node: &Node) -> Option<Node> {
    let each = Counted::of(node).filter(|each| each.start == "0")?;
    let (left, (_, first, body)) = (additions.name("left"), each.by_hand(additions));
    let first = Node::sequence([first, line(format!("let mut {left}: u32 = {};", each.end))]);
    Some(each.headed(first, &format!("while {left} > 0"), Node::sequence([line(format!("{left} -= 1;")), body])))
}

pub fn shifted(additions: &mut Additions, node: &Node) -> Option<Node> {
    let (each, other) = (Counted::of(node)?, additions.name("nth"));
    Some(each.over(&other, &format!("{} + 1..{} + 1", each.start, each.end), format!("{other} - 1")))
}

pub fn signed(additions: &mut Additions, node: &Node) -> Option<Node> {
    let (each, other) = (Counted::of(node)?, additions.name("signed"));
    Some(each.over(&other, &format!("i32({})..i32({})", each.start, each.end), format!("u32({other})")))
}

pub fn stepped(additions: &mut Additions, node: &Node) -> Option<Node> {
    let (each, other) = (Counted::of(node)?, additions.name("twice"));
    Some(each.over(&other, &format!("(2 * {}..2 * {}).step_by(2)", each.start, each.end), format!("{other} / 2")))
}

fn reversible(node: &Node) -> Option<Counted<'_>> {
    Counted::of(node).filter(|each| has_independent_trips(each.index, each.body))
}

pub fn reversed(_: &mut Additions, node: &Node) -> Option<Node> {
    let Counted { label, index, start, end, body } = reversible(node)?;
    Some(for_loop(label, index, &format!("({start}..{end}).rev()"), body.clone()))
}

pub fn count_down(_: &mut Additions, node: &Node) -> Option<Node> {
    let each = reversible(node)?;
    let first = line(format!("let mut {}: u32 = {};", each.index, each.end));
    let body = Node::sequence([line(format!("{} -= 1;", each.index)), each.body.clone()]);
    Some(each.headed(first, &format!("while {} > {}", each.index, each.start), body))
}

/// A nest with nothing between its loops, as one loop that splits its index.
pub fn flattened(additions: &mut Additions, node: &Node) -> Option<Node> {
    let outer = Counted::of(node)?;
    let [only] = &outer.body.statements()[..] else { return None };
    let Counted { index, start, end, body, .. } = Counted::of(only)?;
    if outer.start != "0" || start != "0" || words(&end).any(|word| word == outer.index) || has_jump(body) {
        return None;
    }
    let flat = additions.name("flat");
    let split = [(outer.index, '/'), (index, '%')]
        .map(|(name, operator)| forms::bind(name, Type::U32, number(format!("{flat} {operator} {end}"))));
    let body = body.substituted(&number(format!("({} * {end} + {index})", outer.index)), &number(&flat));
    Some(for_loop("", &flat, &format!("0..{} * {end}", outer.end), Node::sequence(split.into_iter().chain([body]))))
}

/// Two copies of the body of an innermost loop, and a third for an odd length.
pub fn unrolled(additions: &mut Additions, node: &Node) -> Option<Node> {
    let Counted { index, start, end, body, .. } = Counted::of(node)?;
    if start != "0" || has_jump(body) || ["for", "while", "loop"].iter().any(|word| body.mentions(word)) {
        return None;
    }
    let pair = additions.name("pair");
    let copy = |at: String| Node::sequence([forms::bind(index, Type::U32, number(at)), body.clone()]);
    let both = [format!("2 * {pair}"), format!("2 * {pair} + 1")].map(|at| forms::braced(copy(at)));
    let tail = Node::stmt(format!("if {end} % 2 == 1 {{\n$}}"), [copy(format!("max({end}, 1) - 1"))]);
    Some(Node::sequence([for_loop("", &pair, &format!("0..{end} / 2"), Node::sequence(both)), tail]))
}

pub fn early_continue(_: &mut Additions, node: &Node) -> Option<Node> {
    let each = Counted::of(node)?;
    let mut stmts = each.body.statements();
    let last = stmts.pop()?;
    let (condition, then) = as_when(&last)?;
    stmts.extend([forms::when(forms::not(condition.clone()), forms::jump("continue")), then.clone()]);
    Some(each.with_body(Node::sequence(stmts)))
}

/// The condition of an `if` that ends by leaving this loop, and the statements before it does.
fn exit<'a>(each: &Counted, stmt: &'a Node) -> Option<(&'a Node, Vec<Node>)> {
    let (condition, then) = as_when(stmt)?;
    let mut before = then.statements();
    let last = before.pop()?;
    let [jump] = last.parts(JUMP)?;
    let label = jump.template.strip_prefix("break")?.trim();
    each.label
        .starts_with(&format!("{label}{}", if label.is_empty() { "" } else { ":" }))
        .then_some((condition, before))
}

pub fn flag(additions: &mut Additions, node: &Node) -> Option<Node> {
    let each = Counted::of(node).filter(|each| !each.body.mentions("continue"))?;
    let (stmts, index) = (each.body.statements(), each.index);
    let (at, (condition, mut then)) = stmts.iter().enumerate().find_map(|(at, stmt)| Some((at, exit(&each, stmt)?)))?;
    let done = additions.name("done");
    then.push(line(format!("{done} = true;")));
    let rest = Node::sequence([&stmts[at + 1..], &[line(format!("{index} += 1;"))]].concat());
    let body = [&stmts[..at], &[forms::either(condition.clone(), Node::sequence(then), rest)]].concat();
    let first = line(format!("let mut {done} = false;\nlet mut {index}: u32 = {};", each.start));
    Some(each.headed(first, &format!("while !{done} && {index} < {}", each.end), Node::sequence(body)))
}
