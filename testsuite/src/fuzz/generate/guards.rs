//! Code that is safe only because of the test before it, and so must not run early.

use codelet_ir::types::Type;

use super::{Bound, Generator, Index, Variable};
use crate::fuzz::input::Side;
use crate::fuzz::tree::{Node, Sort};

impl Generator {
    pub(super) fn guarded(&mut self) -> Node {
        let ty = self.any_type();
        if ty.is_integer() && self.dice.chance(20) { self.guarded_division(ty) } else { self.guarded_index() }
    }

    fn guarded_division(&mut self, ty: Type) -> Node {
        let (dividend, divisor) = (self.expr(ty, 0), Node::expr(ty, "$ & 3", [self.expr(ty, 0)]));
        let (name, first) = self.bind(ty, false, divisor);
        let quotient = format!("if {name} != 0 {{ $ {} {name} }} else {{ 0 }}", self.dice.pick(&["/", "%"]));
        Node::list(Sort::Statement, vec![first, self.bind(ty, false, Node::expr(ty, quotient, [dividend])).1])
    }

    /// An index that may lie just outside its side or far from it, and statements that use it when it does not.
    fn guarded_index(&mut self) -> Node {
        let is_short = self.index_below(Side::Short).is_some() && self.dice.chance(40);
        let side = if is_short { Side::Short } else { Side::Long };
        let (end, distance) = (self.side(side), self.dice.pick(&[1, 1, 2, 7, 100, 300_000]));
        let value = match self.index_below(side).filter(|_| self.dice.chance(65)) {
            Some(index) => {
                Node::expr(Type::U32, format!("{index} {} {distance}", self.dice.pick(&["+", "-", "*"])), [])
            }
            None => self.expr(Type::U32, 0),
        };
        let name = self.name("g");
        let first = Node::stmt(format!("let {name}: u32 = $;"), [value]);
        let test = self.dice.pick(&[
            format!("{name} < {end}"),
            format!("!({end} <= {name})"),
            format!("i32({name}) >= 0 && i32({name}) < i32({end})"),
        ]);
        let jump = self.dice.recent(&self.scope.jumps).filter(|_| self.dice.chance(25));
        let admit = |this: &mut Self| {
            this.scope.indices.push(Index { text: name.clone(), bound: Bound::Side(side) });
            this.scope.variables.push(Variable { name: name.clone(), ty: Type::U32, is_mutable: false });
        };
        let guard = match jump {
            Some(jump) => {
                admit(self);
                Node::stmt(format!("if !({test}) {{ {jump}; }}"), [])
            }
            None => self.scoped(|this| {
                admit(this);
                Node::stmt(format!("if {test} {{\n$}}"), [this.block()])
            }),
        };
        Node::list(Sort::Statement, vec![first, guard])
    }
}
