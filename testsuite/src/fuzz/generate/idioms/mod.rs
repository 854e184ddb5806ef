//! Loops that the middle end looks for, and that chance alone would not make.
//!
//! Each comes with near misses: the same shape with one thing changed, so that the transformation would be wrong.

mod arithmetic;
mod banks;
mod conditional;
mod dependences;
mod induction;
mod lanes;
mod nests;
mod running;
mod sides;
mod totals;

use codelet_ir::types::Type;

use super::places::Use;
use super::{Bound, Element, Generator, Index, Variable};
use crate::fuzz::forms::{self, leaf, line, number};
use crate::fuzz::input::{Length, Side};
use crate::fuzz::tree::{Node, Sort};

type Idiom = fn(&mut Generator) -> Node;

/// A field that an idiom has declared for itself.
struct Vector {
    name: String,
    ty: Type,
}

impl Vector {
    fn at(&self, index: impl Into<String>) -> Node {
        Node { sort: Sort::Expr(self.ty), ..forms::element(&self.name, number(index)) }
    }

    fn store(&self, index: impl Into<String>, value: Node) -> Node {
        forms::assign(self.at(index), "=", value)
    }
}

/// The range from `start` to `short_by` before `end`, which is empty rather than wrapped if `end` is less than that.
fn trimmed(start: u32, end: &str, short_by: u32) -> String {
    if short_by == 0 { format!("{start}..{end}") } else { format!("{start}..max({end}, {short_by}) - {short_by}") }
}

impl Generator {
    pub(super) fn idiom(&mut self) -> Node {
        let nests: [(u32, Idiom); 7] = [
            (9, Self::shaped),
            (7, Self::broadcast),
            (9, Self::flat_loop),
            (3, Self::split_by_constant),
            (10, Self::nest),
            (6, Self::column_sums),
            (3, Self::matrix_product),
        ];
        let loops: [(u32, Idiom); 17] = [
            (4, Self::moved_slice),
            (7, Self::streams),
            (6, Self::division),
            (2, Self::two_curves),
            (12, Self::counted_while),
            (5, Self::near_type_end),
            (6, Self::derived_counter),
            (6, Self::recurrence),
            (5, Self::forwarding),
            (5, Self::sliding_window),
            (5, Self::unrolled),
            (6, Self::adjacent_loops),
            (16, Self::running_extreme),
            (5, Self::tally),
            (9, Self::search),
            (1, Self::sentinel_search),
            (7, Self::conditional_access),
        ];
        if self.dice.chance(25) {
            return self.dice.weighted(&nests)(self);
        }
        let idiom = if self.dice.chance(20) { Self::lane_idiom } else { self.dice.weighted(&loops) };
        if !self.is_large && self.dice.chance(85) {
            return idiom(self);
        }
        let range = format!("0..{}", self.side(Side::Short));
        self.sweep(Side::Short, &range, |this, _| {
            let known = this.scope.variables.len();
            let mut stmts = vec![idiom(this)];
            for Variable { name, ty, .. } in this.scope.variables.split_off(known) {
                stmts.extend(this.store(Some((ty, leaf(ty, name)))));
            }
            Node::sequence(stmts)
        })
    }

    fn numeric_type(&mut self) -> Type {
        match self.any_type() {
            Type::Bool => Type::F32,
            ty => ty,
        }
    }

    fn field(&mut self, ty: Type, length: Length, usage: Use) -> Vector {
        Vector { name: self.add_array(Element::Scalar(ty), length, false, usage).name, ty }
    }

    /// A field of `extra` more elements than the long size.
    fn vector(&mut self, ty: Type, extra: u32, usage: Use) -> Vector {
        self.field(ty, Length { extra, ..Length::of(Side::Long) }, usage)
    }

    /// A variable that random statements may read, but only the idiom assigns.
    fn counter(&mut self, ty: Type, start: &str) -> (String, Node) {
        let name = self.name("c");
        self.scope.variables.push(Variable { name: name.clone(), ty, is_mutable: false });
        let stmt = line(format!("let mut {name}: {ty} = {start};"));
        (name, stmt)
    }

    /// A loop over a range within `side`. `body` is given its index.
    fn sweep(&mut self, side: Side, range: &str, body: impl FnOnce(&mut Self, &str) -> Node) -> Node {
        let name = self.name(if side == Side::Short { "j" } else { "i" });
        self.scoped(|this| {
            let label = this.enter(Some(Index { text: name.clone(), bound: Bound::Side(side) }), true);
            forms::for_loop(&label, &name, range, body(this, &name))
        })
    }

    /// A loop along the long side, mostly over all of it and upwards.
    fn along(&mut self, body: impl FnOnce(&mut Self, &str) -> Node) -> Node {
        let n = &self.scope.n;
        let range = self.dice.weighted(&[
            (14, format!("0..{n}")),
            (2, format!("1..{n}")),
            (3, format!("(0..{n}).rev()")),
            (1, format!("(0..{n}).step_by(2)")),
        ]);
        self.sweep(Side::Long, &range, body)
    }

    /// The scope of a loop that steps its counter last, where a `continue` would never end.
    fn by_hand(&mut self, index: Option<&str>, body: impl FnOnce(&mut Self) -> Node) -> (String, Node) {
        self.scoped(|this| {
            let label = this.enter(index.map(|text| Index { text: text.into(), bound: Bound::Side(Side::Long) }), true);
            this.scope.jumps.retain(|jump| !jump.starts_with("continue"));
            (label, body(this))
        })
    }

    /// An operation on both values, in which each matters.
    fn combine(&mut self, left: Node, right: Node) -> Node {
        let forms: &[&str] = match left.ty() {
            Some(Type::F16 | Type::F32) => &["$ + $", "$ + $", "$ - $", "$ * $", "max($, $)"],
            _ => &["$ + $", "$ + $", "$ - $", "$ ^ $", "$ * 3 + $", "min($, $)"],
        };
        Node::new(left.sort, self.dice.pick(forms), [left, right])
    }

    /// The value, or something made from it.
    fn vary(&mut self, ty: Type, value: Node) -> Node {
        if self.dice.chance(35) {
            return value;
        }
        let other = self.expr(ty, self.depth - 1);
        self.combine(value, other)
    }

    /// Stores a value where it will be seen.
    fn show(&mut self, ty: Type, value: Node) -> Node {
        let value = self.vary(ty, value);
        Node::sequence(self.store(Some((ty, value))))
    }

    /// Now and then, random statements.
    fn noise(&mut self) -> Node {
        if self.dice.chance(if self.is_large { 60 } else { 12 }) { self.block() } else { Node::sequence([]) }
    }

    /// The statement, now and then under a condition.
    fn perhaps(&mut self, percent: u32, stmt: Node) -> Node {
        if self.dice.chance(percent) { forms::when(self.condition(), stmt) } else { stmt }
    }
}
