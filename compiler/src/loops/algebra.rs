//! Brings an expression to its canonical form, with what is known where it stands.
//!
//! Variables give way to their values, comparisons point one way, integer sums are collected, and selects
//! become logic, minima and maxima. No rule changes a bit of any result, so floats are left nearly alone.

use super::machine::Machine;
use crate::analysis::fold::{self, binary, not};
use crate::analysis::forms::is_word;
use crate::analysis::{Affine, Known, can_fault, has_long_division, nodes};
use codelet_ir::loops::BinaryOp::{self, *};
use codelet_ir::loops::{CompareOp, Expr, ExprKind, UnaryOp, Var};
use codelet_ir::types::Type;
use std::collections::BTreeSet;

/// A larger value keeps its variable, so that trees stay small.
const LARGEST_VALUE: usize = 48;

pub struct Simplifier<'a> {
    pub known: &'a Known,
    pub machine: &'a Machine,
    pub promised: &'a BTreeSet<Var>,
    /// The run of straight code that the expression stands in, if any.
    pub run: Option<u32>,
}

fn is_leaf(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Convert(operand) => expr.ty.is_integer() && operand.ty.is_integer() && is_leaf(operand),
        _ => expr.operands().is_empty(),
    }
}

/// Whether `Affine` looks into the outermost operation.
fn is_arithmetic(expr: &Expr) -> bool {
    is_word(expr.ty)
        && match &expr.kind {
            ExprKind::Binary(Add | Sub | Mul, ..) => true,
            ExprKind::Binary(Shl, _, count) => count.as_const().is_some(),
            ExprKind::Convert(operand) => is_word(operand.ty),
            _ => false,
        }
}

fn is_polynomial(expr: &Expr) -> bool {
    is_leaf(expr) || is_arithmetic(expr) && expr.operands().into_iter().all(is_polynomial)
}

fn arithmetic_operations(expr: &Expr) -> usize {
    if !is_arithmetic(expr) {
        return 0;
    }
    usize::from(matches!(expr.kind, ExprKind::Binary(..)))
        + expr.operands().into_iter().map(arithmetic_operations).sum::<usize>()
}

fn has_load(expr: &Expr) -> bool {
    expr.any(&mut |part| matches!(part.kind, ExprKind::Load(_)))
}

fn number(expr: &Expr) -> Option<i64> {
    expr.as_const().map(|bits| expr.ty.integer(bits))
}

/// The `bool` that an integer is made from, if it is 0 or 1.
fn as_truth(expr: &Expr) -> Option<Expr> {
    match &expr.kind {
        ExprKind::Const(bits @ (0 | 1)) => Some(fold::truth(*bits == 1)),
        ExprKind::Convert(truth) if truth.ty == Type::Bool => Some((**truth).clone()),
        _ => None,
    }
}

impl Simplifier<'_> {
    pub fn simplify(&self, expr: Expr) -> Expr {
        self.collected(self.operation(expr))
    }

    /// Simplifies all but the grouping of a sum, which is left to its root.
    fn operation(&self, mut expr: Expr) -> Expr {
        if let ExprKind::Var(var) = expr.kind {
            return self.value_of(var, expr);
        }
        let is_sum = is_arithmetic(&expr);
        for operand in expr.operands_mut() {
            let own = std::mem::replace(operand, fold::number(0));
            *operand = if is_sum { self.operation(own) } else { self.simplify(own) };
        }
        self.reduced(expr)
    }

    fn value_of(&self, var: Var, name: Expr) -> Expr {
        let Some(definition) = self.known.definition(&name) else { return name };
        let value = &definition.value;
        if let Some(outcome) = self.outcome(value) {
            return outcome;
        }
        // Any other value could move into a loop or an arm, or to a line other than that of its fault.
        let is_near = self.run == Some(definition.run)
            && !has_long_division(value)
            && (!self.machine.reports_faults || fold::is_cheap(value) && !value.ty.is_float());
        let may_move = !self.promised.contains(&var)
            && !fold::is_larger(value, LARGEST_VALUE)
            && (is_near || is_polynomial(value));
        if is_leaf(value) || may_move { value.clone() } else { name }
    }

    /// That of a condition which has been tested.
    fn outcome(&self, condition: &Expr) -> Option<Expr> {
        if condition.ty != Type::Bool || matches!(condition.kind, ExprKind::Var(_)) {
            return None;
        }
        self.known.definition(condition).map(|tested| tested.value.clone())
    }

    /// Collects the terms of a sum, where that saves operations.
    fn collected(&self, expr: Expr) -> Expr {
        if !is_arithmetic(&expr) || !self.can_drop(&expr) {
            return expr;
        }
        let sum = fold::convert(Affine::from(&expr).to_expr(), expr.ty);
        let is_simpler = arithmetic_operations(&sum) < arithmetic_operations(&expr) && nodes(&sum) <= nodes(&expr) + 2;
        if is_simpler { sum } else { expr }
    }

    fn can_drop(&self, expr: &Expr) -> bool {
        !self.machine.reports_faults || !can_fault(expr)
    }

    /// Simplifies the outermost operation, whose operands are simplified.
    fn reduced(&self, expr: Expr) -> Expr {
        let expr = fold::fold(expr);
        let simpler = match &expr.kind {
            ExprKind::Compare(op, a, b) => self.comparison(*op, a, b),
            ExprKind::Unary(UnaryOp::Not, operand) => self.negation(operand),
            ExprKind::Select(condition, a, b) => self.selection(condition, a, b),
            ExprKind::Convert(outer)
                if expr.ty.is_integer() && outer.ty.is_integer() && outer.ty.size() == expr.ty.size() =>
            {
                match &outer.kind {
                    ExprKind::Convert(inner) if !inner.ty.is_float() => Some((**inner).clone().convert(expr.ty)),
                    _ => None,
                }
            }
            ExprKind::Binary(And, a, b) if expr.ty == Type::Bool => self.range_test(a, b),
            ExprKind::Binary(Or, a, b) if expr.ty == Type::Bool && self.can_drop(b) => self.exclusive_or(a, b),
            ExprKind::Binary(op, a, b) if is_word(expr.ty) && self.can_drop(&expr) => self.integer(*op, a, b),
            _ => None,
        };
        simpler.or_else(|| self.outcome(&expr)).unwrap_or(expr)
    }

    fn logic(&self, op: BinaryOp, a: &Expr, b: &Expr) -> Expr {
        self.reduced(Expr::binary(op, a.clone(), b.clone()))
    }

    fn inverse(&self, condition: &Expr) -> Expr {
        self.reduced(not(condition.clone()))
    }

    fn comparison(&self, op: CompareOp, a: &Expr, b: &Expr) -> Option<Expr> {
        use CompareOp::*;
        let swapped = |op| Some(self.reduced(Expr::compare(op, b.clone(), a.clone())));
        match op {
            Ne if a.ty == Type::Bool => Some(self.logic(Xor, a, b)),
            Eq if a.ty == Type::Bool => Some(self.inverse(&self.logic(Xor, a, b))),
            Gt | Ge if self.can_drop(a) || self.can_drop(b) => swapped(if op == Gt { Lt } else { Le }),
            Eq | Ne if a.as_const().is_some() && b.as_const().is_none() => swapped(op),
            _ if a.ty.is_integer() && [a, b].into_iter().all(|side| !has_load(side) && self.can_drop(side)) => {
                self.known.ranges.decide(op, a, b).map(fold::truth)
            }
            _ => None,
        }
    }

    fn negation(&self, operand: &Expr) -> Option<Expr> {
        let compares_floats = |part: &Expr| matches!(&part.kind, ExprKind::Compare(_, a, _) if a.ty.is_float());
        match &operand.kind {
            ExprKind::Binary(op @ (And | Or), a, b)
                if a.ty == Type::Bool && !(compares_floats(a) && compares_floats(b)) =>
            {
                Some(self.logic(if *op == And { Or } else { And }, &self.inverse(a), &self.inverse(b)))
            }
            _ => None,
        }
    }

    /// `p & q | !p & !q`, in which either may be negated.
    fn exclusive_or(&self, a: &Expr, b: &Expr) -> Option<Expr> {
        let (ExprKind::Binary(And, p, q), ExprKind::Binary(And, r, s)) = (&a.kind, &b.kind) else { return None };
        if fold::is_larger(a, LARGEST_VALUE) || [p, q].into_iter().any(|part| matches!(part.kind, ExprKind::Binary(..)))
        {
            return None;
        }
        let (not_p, not_q) = (self.inverse(p), self.inverse(q));
        let is_exclusive = [(r, s), (s, r)].into_iter().any(|(r, s)| **r == not_p && **s == not_q);
        is_exclusive.then(|| {
            if matches!(p.kind, ExprKind::Unary(..)) { self.logic(Xor, &not_p, q) } else { self.logic(Xor, p, &not_q) }
        })
    }

    /// `low <= x & x <= high` takes one comparison, of `x - low` as an unsigned number.
    fn range_test(&self, a: &Expr, b: &Expr) -> Option<Expr> {
        let [(below, x, lower_margin), (y, above, upper_margin)] =
            [[a, b], [b, a]].into_iter().find_map(|[lower, upper]| {
                let sides = [as_less(lower)?, as_less(upper)?];
                (sides[0].0.as_const().is_some() && sides[1].1.as_const().is_some()).then_some(sides)
            })?;
        let (low, high) = (number(below)? + lower_margin, number(above)? - upper_margin);
        let count = u32::try_from(high - low + 1).ok()?;
        if x != y || self.machine.has_integer_lanes {
            return None;
        }
        let above_low = fold::with(Sub, fold::convert(x.clone(), Type::U32), low as u32);
        Some(Expr::compare(CompareOp::Lt, above_low, fold::number(count)))
    }

    fn selection(&self, condition: &Expr, yes: &Expr, no: &Expr) -> Option<Expr> {
        let select = |c: Expr, a: &Expr, b: &Expr| self.reduced(Expr::select(c, a.clone(), b.clone()));
        if let Some(holds) = condition.as_const() {
            let (taken, other) = if holds == 1 { (yes, no) } else { (no, yes) };
            return self.can_drop(other).then(|| taken.clone());
        }
        if [condition, yes, no].into_iter().filter(|part| !self.can_drop(part)).count() > 1 {
            return None;
        }
        if yes == no && self.can_drop(condition) {
            return Some(yes.clone());
        }
        if let ExprKind::Unary(UnaryOp::Not, inverse) = &condition.kind {
            return Some(select((**inverse).clone(), no, yes));
        }
        if yes.ty == Type::Bool {
            return self.logical_selection(condition, yes, no);
        }
        if let ExprKind::Select(inner, a, b) = &yes.kind
            && (**a == *no || **b == *no)
        {
            let (inner, a) = if **b == *no { ((**inner).clone(), a) } else { (self.inverse(inner), b) };
            return Some(select(self.logic(And, condition, &inner), a, no));
        }
        if let ExprKind::Select(inner, a, b) = &no.kind
            && (**a == *yes || **b == *yes)
        {
            let (inner, b) = if **a == *yes { ((**inner).clone(), b) } else { (self.inverse(inner), a) };
            return Some(select(self.logic(Or, condition, &inner), yes, b));
        }
        if yes.ty.is_float() {
            return None;
        }
        if let Some((a, b)) = as_truth(yes).zip(as_truth(no)) {
            return Some(select(condition.clone(), &a, &b).convert(yes.ty));
        }
        extreme(condition, yes, no)
    }

    fn logical_selection(&self, condition: &Expr, yes: &Expr, no: &Expr) -> Option<Expr> {
        let fails = self.inverse(condition);
        Some(match (yes.as_const(), no.as_const()) {
            (Some(1), _) => self.logic(Or, condition, no),
            (Some(_), _) => self.logic(And, &fails, no),
            (_, Some(1)) => self.logic(Or, &fails, yes),
            (_, Some(_)) => self.logic(And, condition, yes),
            _ if yes == condition => self.logic(Or, condition, no),
            _ if no == condition => self.logic(And, condition, yes),
            _ if self.inverse(no) == *yes => self.logic(Xor, condition, no),
            _ => return None,
        })
    }

    fn integer(&self, op: BinaryOp, a: &Expr, b: &Expr) -> Option<Expr> {
        let ranges = &self.known.ranges;
        if has_load(a) || has_load(b) {
            return None;
        }
        match op {
            Min | Max => {
                let ordered = [[a, b], [b, a]].into_iter().find(|[low, high]| ranges.is_at_most(low, 0, high))?;
                Some(ordered[usize::from(op == Max)].clone())
            }
            Add => self.rounded_up_quotient(a, b),
            Mul => match &a.kind {
                ExprKind::Binary(Div, whole, divisor) if **divisor == *b && a.ty == Type::U32 => {
                    let by = b.as_const().filter(|by| by.is_power_of_two())?;
                    ranges.is_multiple(&(&**whole).into(), by).then(|| (**whole).clone())
                }
                _ => None,
            },
            Div | Rem if a.ty == Type::U32 => self.division(op, a, b),
            Shr if a.ty == Type::U32 => self.division(Div, a, &fold::number(1 << (b.as_const()? % 32))),
            And if b.as_const()?.checked_add(1)?.is_power_of_two() => {
                ranges.is_multiple(&a.into(), b.as_const()? + 1).then(|| Expr::constant(a.ty, 0))
            }
            _ => None,
        }
    }

    /// `(q × n + r) / n` is `q`, and its remainder `r`, if `r` lies below `n` and nothing wraps.
    fn division(&self, op: BinaryOp, dividend: &Expr, divisor: &Expr) -> Option<Expr> {
        let (ranges, whole) = (&self.known.ranges, Affine::from(dividend));
        if op == Rem && divisor.as_const().is_some_and(|by| by.is_power_of_two() && ranges.is_multiple(&whole, by)) {
            return Some(fold::number(0));
        }
        let size = Affine::from(divisor);
        let (quotient, rest) = whole.divided(&size)?;
        let is_exact = ranges.is_not_negative(&rest.exact())
            && ranges.is_not_negative(&size.minus(&rest).exact().offset(-1))
            && [&whole, &size].into_iter().all(|value| ranges.fits(&value.exact(), Type::U32));
        is_exact.then(|| if op == Div { quotient } else { rest }.to_expr())
    }

    /// `(n - min(n, 1)) / k + min(n, 1)` avoids a wrap in `(n + k - 1) / k`, which may not be able to happen.
    fn rounded_up_quotient(&self, quotient: &Expr, any: &Expr) -> Option<Expr> {
        let ExprKind::Binary(Div, others, divisor) = &quotient.kind else { return None };
        let ExprKind::Binary(Min, count, one) = &any.kind else { return None };
        if any.ty != Type::U32 || one.as_const() != Some(1) {
            return None;
        }
        let (ranges, spare) = (&self.known.ranges, divisor.as_const()?.checked_sub(1)?);
        if Affine::from(&**others).plus(&any.into()) != Affine::from(&**count) {
            return None;
        }
        let is_whole = (spare + 1).is_power_of_two() && ranges.is_multiple(&(&**count).into(), spare + 1);
        let spare = if is_whole { 0 } else { spare };
        let raised = self.collected(fold::with(Add, (**count).clone(), spare));
        let fits = ranges.fits(&ranges.exact(count).offset(spare.into()), Type::U32);
        fits.then(|| self.reduced(binary(Div, raised, (**divisor).clone())))
    }
}

/// `a`, `b` and `margin` of a comparison of integers that says `a + margin <= b`.
fn as_less(condition: &Expr) -> Option<(&Expr, &Expr, i64)> {
    match &condition.kind {
        ExprKind::Compare(op @ (CompareOp::Lt | CompareOp::Le), a, b) if a.ty.is_integer() => {
            Some((a, b, i64::from(*op == CompareOp::Lt)))
        }
        _ => None,
    }
}

/// A select of integers as their `min` or `max`.
fn extreme(condition: &Expr, yes: &Expr, no: &Expr) -> Option<Expr> {
    let (low, high, _) = as_less(condition)?;
    if low.ty != yes.ty {
        // Saturating and then narrowing may be written with the narrowing in the arms.
        let widened = |arm: &Expr| match &arm.kind {
            ExprKind::Const(_) => Some(fold::convert(arm.clone(), low.ty)),
            ExprKind::Convert(wide) if wide.ty == low.ty => Some((**wide).clone()),
            _ => None,
        };
        let is_narrowed = yes.ty.size() < low.ty.size();
        return extreme(condition, &widened(yes)?, &widened(no)?)
            .filter(|_| is_narrowed)
            .map(|wide| wide.convert(yes.ty));
    }
    // An arm may also be a side that is already bounded the other way, as in the `else if` of a clamp.
    let stands_for = |arm: &Expr, side: &Expr, limit: &Expr, op: BinaryOp| match &arm.kind {
        _ if arm == side => true,
        ExprKind::Binary(own, a, b) if *own != op && matches!(own, Min | Max) => {
            let bound = [(a, b), (b, a)].into_iter().find(|pair| **pair.0 == *side).and_then(|pair| number(pair.1));
            bound
                .zip(number(limit))
                .is_some_and(|(bound, limit)| if op == Min { bound <= limit } else { bound >= limit })
        }
        _ => false,
    };
    let sides = [(Min, low, high), (Max, high, low)];
    let (op, ..) = sides
        .into_iter()
        .find(|&(op, a, b)| stands_for(yes, a, b, op) && no == b || yes == a && stands_for(no, b, a, op))?;
    Some(Expr::binary(op, no.clone(), yes.clone()))
}
