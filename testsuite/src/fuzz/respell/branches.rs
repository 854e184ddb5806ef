//! Other ways to write a choice.

use codelet_ir::types::Type;

use super::Additions;
use super::effects::{is_pure, root};
use crate::fuzz::forms::{self, ASSIGN, ELSE, IF, LET, SELECT, as_when, assign, either, when};
use crate::fuzz::tree::Node;

const AND: &str = "$ && $";

/// An assignment or a `let` of an `if` expression, with the assignment in each arm.
pub fn if_statement(_: &mut Additions, node: &Node) -> Option<Node> {
    let [place, middle, value] = node.parts(ASSIGN).or(node.parts(LET))?;
    let [condition, then, otherwise] = value.parts(SELECT)?.clone();
    if !is_pure(node) {
        return None;
    }
    if node.template == LET {
        let first = forms::let_mut(&place.template, value.ty()?, otherwise);
        return Some(Node::sequence([first, when(condition, forms::set(&place.template, then))]));
    }
    let [then, otherwise] = [then, otherwise].map(|arm| assign(place.clone(), &middle.template, arm));
    Some(either(condition, then, otherwise))
}

/// The place that a block of one assignment sets, and the value that it gets.
fn only_assignment(block: &Node) -> Option<(Node, Node)> {
    let [only] = &block.statements()[..] else { return None };
    let [place, operator, value] = only.parts(ASSIGN)?.clone();
    let value = match operator.template.strip_suffix('=')? {
        "" => value,
        operator => {
            Node::new(value.sort, format!("$ {operator} $"), [Node { sort: value.sort, ..place.clone() }, value])
        }
    };
    Some((place, value))
}

/// An `if` whose arms assign one place. A variable needs no second arm, since it may be set to itself.
pub fn if_expression(_: &mut Additions, node: &Node) -> Option<Node> {
    let [condition, then, otherwise] = node.parts(IF)?;
    let (place, value) = only_assignment(then)?;
    if !is_pure(node) || value.ty().is_none() {
        return None;
    }
    let other = match otherwise.parts(ELSE) {
        Some([block]) => only_assignment(block).filter(|(other, _)| *other == place)?.1,
        None if otherwise.template.is_empty() && root(&place.template) == place.template => {
            Node { sort: value.sort, ..place.clone() }
        }
        None => return None,
    };
    Some(assign(place, "=", forms::select(condition.clone(), value, other)))
}

pub fn nested(_: &mut Additions, node: &Node) -> Option<Node> {
    let (condition, then) = as_when(node)?;
    let [first, second] = condition.parts(AND)?.clone();
    Some(when(first, when(second, then.clone())))
}

pub fn joined(_: &mut Additions, node: &Node) -> Option<Node> {
    let (first, then) = as_when(node)?;
    let [only] = &then.statements()[..] else { return None };
    let (second, then) = as_when(only)?;
    Some(when(Node::expr(Type::Bool, AND, [first.clone(), second.clone()]), then.clone()))
}

pub fn swapped(_: &mut Additions, node: &Node) -> Option<Node> {
    if let Some([condition, then, otherwise]) = node.parts(SELECT).cloned() {
        return Some(forms::select(forms::not(condition), otherwise, then));
    }
    let [condition, then, otherwise] = node.parts(IF)?;
    let [otherwise] = otherwise.parts(ELSE)?;
    Some(either(forms::not(condition.clone()), otherwise.clone(), then.clone()))
}
