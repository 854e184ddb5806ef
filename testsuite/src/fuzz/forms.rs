//! The templates that the generator writes and the rewrites recognise.
//!
//! Any other template is opaque to the rewrites. Code that is safe only under a test keeps that test in a template of
//! its own, so an operand of a known form can be evaluated wherever the form is.

use codelet_ir::types::Type;

use super::tree::{Node, Sort};

/// Items, the kernel, and any export.
pub const FILE: &str = "$$$";
pub const KERNEL: &str = "Sample";
/// How the name of a function starts if a call of it may assign a variable.
pub const HELPER: &str = "call";

/// Label, index, range and body.
pub const FOR: &str = "$for $ in $ {\n$}\n";
/// Name, type and value.
pub const LET: &str = "let $: $ = $;\n";
pub const LET_MUT: &str = "let mut $: $ = $;\n";
/// Place, operator and value.
pub const ASSIGN: &str = "$ $ $;\n";
/// Condition, body, and an `else` or nothing.
pub const IF: &str = "if $ {\n$}$\n";
pub const ELSE: &str = " else {\n$}";
pub const JUMP: &str = "$;\n";
/// Array and index.
pub const ELEMENT: &str = "$[$]";
pub const SELECT: &str = "if $ { $ } else { $ }";

/// An expression with no parts.
pub fn leaf(ty: Type, text: impl Into<String>) -> Node {
    Node::expr(ty, text, [])
}

pub fn number(text: impl Into<String>) -> Node {
    leaf(Type::U32, text)
}

/// A statement with no parts.
pub fn line(text: impl Into<String>) -> Node {
    Node::stmt(text, [])
}

pub fn element(array: &str, index: Node) -> Node {
    Node::new(Sort::Fixed, ELEMENT, [Node::fixed(array), index])
}

pub fn compare(left: Node, relation: &str, right: Node) -> Node {
    Node::expr(Type::Bool, format!("$ {relation} $"), [left, right])
}

pub fn not(condition: Node) -> Node {
    Node::expr(Type::Bool, "!$", [condition])
}

pub fn select(condition: Node, then: Node, otherwise: Node) -> Node {
    Node::new(then.sort, SELECT, [condition, then, otherwise])
}

pub fn bind(name: &str, ty: Type, value: Node) -> Node {
    Node::new(Sort::Statement, LET, [Node::fixed(name), Node::fixed(ty.name()), value])
}

pub fn let_mut(name: &str, ty: Type, value: Node) -> Node {
    Node { template: LET_MUT.into(), ..bind(name, ty, value) }
}

pub fn assign(place: Node, operator: &str, value: Node) -> Node {
    Node::new(Sort::Statement, ASSIGN, [Node { sort: Sort::Fixed, ..place }, Node::fixed(operator), value])
}

pub fn set(variable: &str, value: Node) -> Node {
    assign(Node::fixed(variable), "=", value)
}

pub fn when(condition: Node, then: Node) -> Node {
    Node::new(Sort::Statement, IF, [condition, then, Node::optional("")])
}

pub fn either(condition: Node, then: Node, otherwise: Node) -> Node {
    Node::new(Sort::Statement, IF, [condition, then, Node::new(Sort::Optional, ELSE, [otherwise])])
}

/// The condition and the body of an `if` with no `else`.
pub fn as_when(node: &Node) -> Option<(&Node, &Node)> {
    let [condition, then, otherwise] = node.parts(IF)?;
    otherwise.template.is_empty().then_some((condition, then))
}

pub fn jump(text: &str) -> Node {
    Node::new(Sort::Statement, JUMP, [Node::fixed(text)])
}

/// Statements in a scope of their own.
pub fn braced(body: Node) -> Node {
    Node::stmt("{\n$}", [body])
}

/// No statement of `body` may change the ends of `range`. `label` is empty, or ends in a colon and a space.
pub fn for_loop(label: &str, index: &str, range: &str, body: Node) -> Node {
    Node::new(Sort::Statement, FOR, [Node::fixed(label), Node::fixed(index), Node::fixed(range), body])
}
