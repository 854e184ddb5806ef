//! `for` loops. Every range becomes one that counts upwards by one.

use super::value::{Scalar, Value};
use super::{Lower, Lowerer};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::fold::{self, binary, number, with};
use crate::front::syntax::ast::{self, ExprKind, Name};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::{CompareOp, Expr, For, Range, StmtKind};
use codelet_ir::types::Type;

/// What a loop runs over: the integers `start..end`, or `first + index * step` for each of them.
pub(super) struct Sweep {
    start: Expr,
    end: Expr,
    /// `(first, step)`, as wrapping `u32`s.
    map: Option<(Expr, Expr)>,
    pub(super) yields: Yields,
}

pub(super) enum Yields {
    Integers(Type, super::infer::Loose),
    Elements(Value),
}

impl Sweep {
    pub(super) fn over(len: Expr, yields: Yields) -> Sweep {
        Sweep { start: number(0), end: len, map: None, yields }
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
        if let Yields::Integers(ty, _) = self.yields { fold::convert(position, ty) } else { position }
    }
}

impl<'a> Lowerer<'a> {
    /// The two ends of `a..b` or `a..=b`, of one integer type.
    pub(super) fn ends(
        &mut self,
        range: &'a ast::Expr,
        want: Option<Type>,
    ) -> Lower<([Expr; 2], super::infer::Loose, bool)> {
        let ExprKind::Range(Some(first), Some(last), is_inclusive) = &range.kind else {
            return self.error(Code::Type, range.at, "expected a range with both ends, as in `0..n`");
        };
        let (ends, loose) = self.unified([&**first, &**last], want)?;
        if !ends[0].ty.is_integer() {
            return self.error(Code::Type, range.at, format!("a range holds integers, not `{}`", ends[0].ty));
        }
        Ok((ends, loose, *is_inclusive))
    }

    pub(super) fn sweep(&mut self, over: &'a ast::Expr) -> Lower<Sweep> {
        if let Some([inner]) = over.as_call("rev") {
            let sweep = self.sweep(inner)?;
            return Ok(self.reversed(sweep));
        }
        if let Some([inner, step]) = over.as_call("step_by") {
            let sweep = self.sweep(inner)?;
            return self.stepped(sweep, step);
        }
        if let Some([inner]) = over.as_call("iter") {
            return self.sweep(inner);
        }
        if !matches!(over.kind, ExprKind::Range(..)) {
            let value = self.operand(over, None)?;
            if value.is_scalar() {
                let error = Diagnostic::error(Code::Type, over.at, format!("cannot loop over {value}"));
                return self.fail(error.help(format!("count with a range: `0..{}`", self.excerpt(over.at))));
            }
            let value = self.pin(value);
            return Ok(Sweep::over(self.length(&value, over.at)?, Yields::Elements(value)));
        }
        let ([first, last], loose, is_inclusive) = self.ends(over, None)?;
        let (ty, wide) = (first.ty, fold::word(first.ty));
        let (mut start, mut end) = (fold::convert(first, wide), fold::convert(last, wide));
        if is_inclusive {
            if ty == wide {
                start = self.share(start);
                end = self.share(end);
                let most = Expr::constant(ty, super::builtins::extremes(ty).1);
                let message = format!("a range with `..=` must end below `{ty}::MAX`");
                self.assert(fold::compare(CompareOp::Ne, end.clone(), most), message);
            }
            end = with(Add, end, 1);
        }
        Ok(Sweep { start, end, map: None, yields: Yields::Integers(ty, loose) })
    }

    fn reversed(&mut self, sweep: Sweep) -> Sweep {
        let (start, end) = (self.share(sweep.start), self.share(sweep.end));
        let mirror =
            binary(Add, fold::convert(start.clone(), Type::U32), with(Sub, fold::convert(end.clone(), Type::U32), 1));
        let (first, step) = sweep.map.unwrap_or((number(0), number(1)));
        let first = self.share(binary(Add, first, binary(Mul, mirror, step.clone())));
        Sweep { start, end, map: Some((first, self.share(fold::negate(step)))), yields: sweep.yields }
    }

    fn stepped(&mut self, sweep: Sweep, by: &'a ast::Expr) -> Lower<Sweep> {
        let (start, end) = (self.share(sweep.start), self.share(sweep.end));
        let stride = self.index(by)?;
        let stride = self.share(stride);
        if stride.as_const().is_some_and(|stride| stride as i32 <= 0) {
            let error = Diagnostic::error(Code::OutOfRange, by.at, "the step must be at least 1");
            return self.fail(error.help("`.rev()` runs a range downwards"));
        }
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
        Ok(Sweep { start: number(0), end: trips, map, yields: sweep.yields })
    }

    /// Makes the index of a loop. Variables made after it belong to the loop's body, which `promote` relies on.
    pub(super) fn range(&mut self, sweep: &Sweep, name: &str, is_parallel: bool) -> Range {
        let index = self.new_var(name, sweep.start.ty, false);
        if sweep.start.ty == Type::U32 && self.is_stable(&sweep.end) {
            self.bounds.insert(index, sweep.end.clone());
        }
        Range { index, start: sweep.start.clone(), end: sweep.end.clone(), grain: is_parallel.then_some(1) }
    }

    /// What the trip `index` of a loop works on.
    pub(super) fn item(&mut self, sweep: &Sweep, index: Expr) -> Value {
        let position = sweep.position(index);
        match &sweep.yields {
            Yields::Integers(_, loose) => Value::Scalar(Scalar { expr: position, loose: loose.clone() }),
            Yields::Elements(Value::Rows(rows)) => Value::Slice(Box::new(rows.row(position))),
            Yields::Elements(value) => value.as_slice().map_or(Value::Poison, |slice| slice.at(position)),
        }
    }

    pub(super) fn bind_item(&mut self, name: &'a Name, sweep: &Sweep, range: &Range) -> Lower<()> {
        let item = self.item(sweep, self.var(range.index));
        let item = self.declare(name, false, item)?;
        self.bind(name, item);
        Ok(())
    }

    /// Runs `step` inside a loop that the workers share, if `at` names one.
    pub(super) fn shared<T>(&mut self, at: Option<Span>, step: impl FnOnce(&mut Self) -> Lower<T>) -> Lower<T> {
        let outer = self.parallel;
        if let Some((inner, outer)) = at.zip(outer) {
            let error = Diagnostic::error(Code::Control, inner, "a `parallel` loop is inside another");
            return self.fail(error.label(outer, "the workers already share this one"));
        }
        self.parallel = at.or(outer);
        let result = step(self);
        self.parallel = outer;
        result
    }

    pub(super) fn for_loop(&mut self, each: &'a ast::For, at: Span) -> Lower<Value> {
        let Ok(sweep) = self.sweep(&each.over) else {
            // The body may have mistakes of its own.
            let end = self.new_label();
            self.trip(each.label.as_ref(), Ok(end), |this| {
                this.bind(&each.variable, Value::Poison);
                this.block(&each.body, None)
            })?;
            return Err(super::Failed);
        };
        let range = self.range(&sweep, &each.variable.text, each.is_parallel);
        let (end, shared) = (self.new_label(), each.is_parallel.then(|| at.to(each.over.at)));
        let exit = shared.map_or(Ok(end), |at| Err((at, "a `parallel for`")));
        let (body, _) = self.shared(shared, |this| {
            this.trip(each.label.as_ref(), exit, |this| {
                this.bind_item(&each.variable, &sweep, &range)?;
                this.block(&each.body, None)
            })
        })?;
        self.emit_loop(StmtKind::For(For { range, lockstep: 1, body }), end);
        Ok(Value::Unit)
    }
}
