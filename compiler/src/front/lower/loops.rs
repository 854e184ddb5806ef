//! `for` loops. Every range becomes one that counts upwards by one.

use super::Lowerer;
use super::value::Value;
use crate::front::check::tree::{self, Sequence};
use crate::front::fold::{self, binary, number, with};
use crate::front::operation::extremes;
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::{CompareOp, Expr, For, Range, StmtKind};
use codelet_ir::types::Type;

/// What a loop runs over: the integers `start..end`, or `first + index * step` for each of them.
pub(super) struct Sweep {
    start: Expr,
    end: Expr,
    /// `(first, step)`, as wrapping `u32`s.
    map: Option<(Expr, Expr)>,
    yields: Yields,
}

enum Yields {
    Integers(Type),
    Elements(Value),
}

impl Sweep {
    pub(super) fn over(vector: Value) -> Sweep {
        Sweep { start: number(0), end: vector.length(), map: None, yields: Yields::Elements(vector) }
    }

    /// What the trip `index` works on.
    pub(super) fn item(&self, index: Expr) -> Value {
        let position = self.position(index);
        match &self.yields {
            Yields::Integers(_) => Value::Scalar(position),
            Yields::Elements(Value::Rows(rows)) => Value::Slice(Box::new(rows.row(position))),
            Yields::Elements(vector) => vector.clone().into_slice().at(position),
        }
    }

    /// The integer, or the index of the element, that the trip `index` has.
    pub(super) fn position(&self, index: Expr) -> Expr {
        let position = match self.map.clone() {
            None => index,
            Some((first, step)) => match (fold::convert(index, Type::U32), step.as_const().map(|step| step as i32)) {
                (index, Some(step @ ..0)) => binary(Sub, first, with(Mul, index, step.unsigned_abs())),
                (index, _) => binary(Add, first, binary(Mul, index, step)),
            },
        };
        if let Yields::Integers(ty) = self.yields { fold::convert(position, ty) } else { position }
    }
}

impl Lowerer<'_> {
    pub(super) fn sweep(&mut self, over: &Sequence) -> Sweep {
        match over {
            Sequence::Range(range) => self.integers(range),
            Sequence::Elements(vector) => Sweep::over(self.pinned(vector)),
            Sequence::Reversed(inner) => {
                let sweep = self.sweep(inner);
                self.reversed(sweep)
            }
            Sequence::Stepped(inner, step) => {
                let sweep = self.sweep(inner);
                self.stepped(sweep, step)
            }
        }
    }

    fn integers(&mut self, range: &tree::Range) -> Sweep {
        let [first, last] = self.scalar_pair(&range.ends);
        let (ty, wide) = (first.ty, fold::word(first.ty));
        let (mut start, mut end) = (fold::convert(first, wide), fold::convert(last, wide));
        if range.is_inclusive {
            if ty == wide {
                start = self.share(start);
                end = self.share(end);
                let most = Expr::constant(ty, extremes(ty).1);
                let message = format!("a range with `..=` must end below `{ty}::MAX`");
                self.assert(fold::compare(CompareOp::Ne, end.clone(), most), message);
            }
            end = with(Add, end, 1);
        }
        Sweep { start, end, map: None, yields: Yields::Integers(ty) }
    }

    fn reversed(&mut self, sweep: Sweep) -> Sweep {
        let (start, end) = (self.share(sweep.start), self.share(sweep.end));
        let mirror =
            binary(Add, fold::convert(start.clone(), Type::U32), with(Sub, fold::convert(end.clone(), Type::U32), 1));
        let (first, step) = sweep.map.unwrap_or((number(0), number(1)));
        let first = self.share(binary(Add, first, binary(Mul, mirror, step.clone())));
        Sweep { start, end, map: Some((first, self.share(fold::negate(step)))), yields: sweep.yields }
    }

    fn stepped(&mut self, sweep: Sweep, by: &tree::Expr) -> Sweep {
        let (start, end) = (self.share(sweep.start), self.share(sweep.end));
        let stride = self.scalar(by);
        let stride = self.share(stride);
        let count = fold::convert(binary(Sub, binary(Max, start.clone(), end), start.clone()), Type::U32);
        let count = self.share(count);
        // Rounding up by adding the stride could wrap, though not with a small stride and the length of a vector.
        let is_small = matches!(count.kind, codelet_ir::loops::ExprKind::Len(..))
            && stride.as_const().is_some_and(|stride| stride <= 1 << 16);
        let trips = if is_small {
            binary(Div, binary(Add, count, with(Sub, stride.clone(), 1)), stride.clone())
        } else {
            let any = with(Min, count.clone(), 1);
            binary(Add, binary(Div, binary(Sub, count, any.clone()), stride.clone()), any)
        };
        let (first, step) = sweep.map.unwrap_or((number(0), number(1)));
        let first = self.share(binary(Add, first, binary(Mul, fold::convert(start, Type::U32), step.clone())));
        let map = Some((first, self.share(binary(Mul, step, stride))));
        Sweep { start: number(0), end: trips, map, yields: sweep.yields }
    }

    /// Makes the index of a loop. Variables made after it belong to the loop's body, which `promote` relies on.
    pub(super) fn range(&mut self, sweep: &Sweep, name: &str, is_parallel: bool) -> Range {
        let index = self.new_var(name, sweep.start.ty, false);
        if sweep.start.ty == Type::U32 && self.is_stable(&sweep.end) {
            self.bounds.insert(index, sweep.end.clone());
        }
        Range { index, start: sweep.start.clone(), end: sweep.end.clone(), grain: is_parallel.then_some(1) }
    }

    /// Binds the variable of a loop, and lowers its body.
    pub(super) fn loop_body(&mut self, each: &tree::For, sweep: &Sweep, range: &Range) -> Value {
        self.define_variable(&each.variable, sweep.item(self.var(range.index)));
        self.operand(&each.body)
    }

    pub(super) fn for_loop(&mut self, each: &tree::For) {
        let sweep = self.sweep(&each.over);
        let (range, end) = (self.range(&sweep, &each.variable.name, each.is_parallel), self.new_label());
        let body = self.trip(each.id, end, |this| drop(this.loop_body(each, &sweep, &range)));
        self.emit_loop(StmtKind::For(For { range, lockstep: 1, body }), end);
    }
}
