//! Random helper functions: some written for one call, and some that calls at several types share.

use codelet_ir::types::Type;

use super::places::Use;
use super::{Array, Generator, Scope, Variable};
use crate::fuzz::forms::HELPER;
use crate::fuzz::input::{Length, Side};
use crate::fuzz::tree::{Node, Sort};

/// Functions of two values of any numeric type: the name, and the rest.
const GENERIC: [(&str, &str); 4] = [
    ("lesser", "<U>(a: U, b: U) -> U {\nif b < a { return b; }\na\n}"),
    ("blend", "<U>(a: U, b: U) -> U {\nif size_of<U>() == 4 { a * b + a } else { a - b }\n}"),
    ("widely", "<U>(a: U, b: U) -> U {\nif U == f16 { U(f32(a) * f32(b) + 1.0) } else { max(a + b, U(1)) }\n}"),
    ("bounded", "<U>(a: U, b: U) -> U {\nlet mut t = [a, U::MAX];\nt[1] = t[1] / 2;\nmin(t[0] + b, t[1])\n}"),
];

impl Generator {
    pub(super) fn generic_call(&mut self, ty: Type, depth: u32) -> Option<Node> {
        if ty == Type::Bool {
            return None;
        }
        let (name, rest) = self.dice.pick(&GENERIC);
        let item = Node::optional(format!("fn {name}{rest}\n"));
        if !self.items.contains(&item) {
            self.items.push(item);
        }
        let given = if self.dice.chance(30) { format!("<{ty}>") } else { String::new() };
        Some(Node::expr(ty, format!("{name}{given}($, $)"), [self.expr(ty, depth - 1), self.expr(ty, depth - 1)]))
    }

    /// A call with a value, and perhaps a variable and a slice that the function works on.
    pub(super) fn call(&mut self, ty: Type, depth: u32) -> Option<Node> {
        if self.scope.is_helper {
            return None;
        }
        let (name, other) = (self.name(HELPER), self.any_type());
        let variable = self.variable(other, true).filter(|_| self.dice.chance(50));
        let slice =
            if self.scope.long_loops == 0 && self.dice.chance(50) { self.slice(other, Use::Read) } else { None };
        let mut inside = Scope {
            variables: vec![Variable { name: "a".into(), ty, is_mutable: true }],
            jumps: vec!["return a".into()],
            loops: self.scope.loops,
            long_loops: self.scope.long_loops,
            is_helper: true,
            n: "3u32".into(),
            ..Scope::default()
        };
        let (mut parameters, mut arguments) = (format!("mut a: {ty}"), "$".to_owned());
        if let Some(variable) = variable {
            inside.variables.push(Variable { name: "b".into(), ty: other, is_mutable: true });
            parameters += &format!(", b: inout {other}");
            arguments += &format!(", {variable}");
        }
        if let Some((text, whole)) = slice {
            inside.arrays.push(Array::local("s".into(), whole.element, Length::of(Side::Long), false));
            inside.n = "s.len".into();
            parameters += &format!(", s: in [{other}]");
            arguments += &format!(", {text}");
        }
        let parts = self.scoped(|this| {
            this.scope = inside;
            [this.block(), this.expr(ty, depth)]
        });
        self.items.push(Node::new(
            Sort::Optional,
            format!("fn {name}({parameters}) -> {ty} {{\n$return $;\n}}\n"),
            parts,
        ));
        Some(Node::expr(ty, format!("{name}({arguments})"), [self.expr(ty, depth - 1)]))
    }
}
