//! Random helper functions, each written for one call.

use codelet_ir::types::Type;

use super::places::Use;
use super::{Array, Generator, Scope, Variable};
use crate::fuzz::input::{Length, Side};
use crate::fuzz::tree::{Node, Sort};

impl Generator {
    /// A call with a value, and perhaps a variable and a slice that the function works on.
    pub(super) fn call(&mut self, ty: Type, depth: u32) -> Option<Node> {
        if self.scope.is_helper {
            return None;
        }
        let (name, other) = (self.name("f"), self.any_type());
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
