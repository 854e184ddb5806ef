//! `for` loops. Every range becomes one that counts upwards by one.

use super::Lowerer;
use super::value::Value;
use crate::analysis::forms::can_exit;
use crate::front::check::tree::{self, Sequence};
use crate::front::fold::{self, binary, number, with};
use crate::front::operation::extremes;
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::{CompareOp, Expr, ExprKind, For, Range, StmtKind};
use codelet_ir::types::Type;

/// What a loop runs over: the integers `start..end`, or `first + index * step` for each of them.
#[derive(Clone)]
pub(super) struct Sweep {
    start: Expr,
    end: Expr,
    /// `(first, step)`, as wrapping `u32`s.
    map: Option<(Expr, Expr)>,
    /// Whether the range holds all 2³² integers of its type, so that `end` has wrapped round to `start`.
    is_whole: Expr,
    yields: Yields,
}

#[derive(Clone)]
enum Yields {
    Integers(Type),
    Elements(Value),
}

impl Sweep {
    pub(super) fn over(vector: Value) -> Sweep {
        Sweep {
            start: number(0),
            end: vector.length(),
            map: None,
            is_whole: fold::truth(false),
            yields: Yields::Elements(vector),
        }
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
        let (start, end) = (fold::convert(first, wide), fold::convert(last, wide));
        let plain =
            |start, end| Sweep { start, end, map: None, is_whole: fold::truth(false), yields: Yields::Integers(ty) };
        if !range.is_inclusive || ty != wide {
            return plain(start, with(Add, end, range.is_inclusive.into()));
        }
        let (start, last, (least, most)) = (self.share(start), self.share(end), extremes(ty));
        let is = |value: &Expr, bits| fold::compare(CompareOp::Eq, value.clone(), Expr::constant(ty, bits));
        let is_index = matches!(last.kind, ExprKind::Var(var) if self.bounds.contains_key(&var));
        let is_at_top = if is_index { fold::truth(false) } else { is(&last, most) };
        // One past the top would wrap, so such a range is moved down by one. From a constant, that costs nothing.
        let has_room = fold::not(is(&start, least));
        let shift = match (is_at_top.as_const(), has_room.as_const()) {
            (None, Some(1)) => has_room,
            _ => binary(And, is_at_top.clone(), has_room),
        };
        let is_whole = binary(And, is_at_top, is(&start, least));
        let shift = self.share(fold::convert(shift, ty));
        let map = (shift.as_const() != Some(0)).then(|| (fold::convert(shift.clone(), Type::U32), number(1)));
        let end = if shift.as_const() == Some(1) { last } else { binary(Sub, with(Add, last, 1), shift.clone()) };
        Sweep { map, is_whole, ..plain(binary(Sub, start, shift), end) }
    }

    fn reversed(&mut self, sweep: Sweep) -> Sweep {
        let (start, end) = (self.share(sweep.start), self.share(sweep.end));
        let mirror =
            binary(Add, fold::convert(start.clone(), Type::U32), with(Sub, fold::convert(end.clone(), Type::U32), 1));
        let (first, step) = sweep.map.unwrap_or((number(0), number(1)));
        let first = self.share(binary(Add, first, binary(Mul, mirror, step.clone())));
        Sweep { start, end, map: Some((first, self.share(fold::negate(step)))), ..sweep }
    }

    fn stepped(&mut self, sweep: Sweep, by: &tree::Expr) -> Sweep {
        let (start, end) = (self.share(sweep.start), self.share(sweep.end));
        let stride = self.scalar(by);
        let stride = self.share(stride);
        let count = fold::convert(binary(Sub, binary(Max, start.clone(), end), start.clone()), Type::U32);
        let count = self.share(count);
        // Rounding up by adding the stride could wrap, though not with a small stride and the length of a vector.
        let is_small =
            matches!(count.kind, ExprKind::Len(..)) && stride.as_const().is_some_and(|stride| stride <= 1 << 16);
        let trips = if is_small {
            binary(Div, binary(Add, count, with(Sub, stride.clone(), 1)), stride.clone())
        } else {
            let any = with(Min, count.clone(), 1);
            binary(Add, binary(Div, binary(Sub, count, any.clone()), stride.clone()), any)
        };
        let of_whole = with(Add, binary(Div, number(u32::MAX), stride.clone()), 1);
        let trips = if sweep.is_whole.as_const() == Some(0) {
            trips
        } else {
            fold::select(sweep.is_whole.clone(), of_whole, trips)
        };
        let is_whole = binary(And, sweep.is_whole, fold::compare(CompareOp::Eq, stride.clone(), number(1)));
        let (first, step) = sweep.map.unwrap_or((number(0), number(1)));
        let first = self.share(binary(Add, first, binary(Mul, fold::convert(start, Type::U32), step.clone())));
        let map = Some((first, self.share(binary(Mul, step, stride))));
        Sweep { start: number(0), end: trips, map, is_whole, yields: sweep.yields }
    }

    pub(super) fn assert_countable(&mut self, sweep: &Sweep) {
        let message = "this range holds all 4294967296 integers of its type, and a loop can make one trip fewer";
        self.assert(fold::not(sweep.is_whole.clone()), message);
    }

    /// Makes the index of a loop. Variables made after it belong to the loop's body, which `promote` relies on.
    pub(super) fn range(&mut self, sweep: &Sweep, name: &str, is_parallel: bool) -> Range {
        let index = self.new_var(name, sweep.start.ty, false);
        if sweep.start.ty == Type::U32 && self.is_stable(&sweep.end) && sweep.is_whole.as_const() == Some(0) {
            self.bounds.insert(index, sweep.end.clone());
        }
        Range {
            index,
            start: sweep.start.clone(),
            end: sweep.end.clone(),
            grain: is_parallel.then_some(1),
            is_promised: false,
        }
    }

    pub(super) fn range_of(&mut self, each: &tree::For, sweep: &Sweep) -> Range {
        Range { is_promised: each.is_promised, ..self.range(sweep, &each.variable.name, each.is_parallel) }
    }

    /// Binds the variable of a loop, and lowers its body.
    pub(super) fn loop_body(&mut self, each: &tree::For, sweep: &Sweep, range: &Range) -> Value {
        self.define_variable(&each.variable, sweep.item(self.var(range.index)));
        self.operand(&each.body)
    }

    pub(super) fn for_loop(&mut self, each: &tree::For) {
        let sweep = self.sweep(&each.over);
        let (mut range, end) = (self.range_of(each, &sweep), self.new_label());
        let body = self.trip(each.id, end, Value::Nothing, |this| drop(this.loop_body(each, &sweep, &range)));
        if sweep.is_whole.as_const() == Some(0) || !can_exit(&body) {
            self.assert_countable(&sweep);
            return self.emit_loop(vec![self.stmt(StmtKind::For(For { range, lockstep: 1, body }))], end);
        }
        // The loop may be left long before the trip that it cannot make.
        range.end = binary(Sub, range.end.clone(), fold::convert(sweep.is_whole.clone(), range.end.ty));
        let (block, ()) = self.collect(|this| {
            this.emit(StmtKind::For(For { range, lockstep: 1, body }));
            this.assert_countable(&sweep);
        });
        self.emit_loop(block, end);
    }
}
