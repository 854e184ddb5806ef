//! Works out which elements of the written fields each trip of a shared loop touches.
//!
//! An index is a sum of products over members, lengths and loop indices. Sizes are taken to be far from
//! wrapping, so a sum is not negative if none of its coefficients is.

use super::shared_range;
use crate::analysis::forms::loop_parts;
use crate::analysis::{Affine, LoopFacts, Ranges, assigned_in, dependence};
use codelet_ir::loops::*;
use codelet_ir::signature::{FieldId, Signature};
use codelet_ir::types::{Position, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

/// One load or store of a written field.
pub struct Touch {
    pub field: FieldId,
    pub is_store: bool,
    pub row: Option<Affine>,
    pub index: Affine,
    /// An index into `Survey::shared`.
    pub shared: Option<usize>,
    /// Whether `worker_id()` picks the element, so that the author answers for it.
    pub is_promised: bool,
    pub at: Position,
}

pub struct SharedLoop<'a> {
    stmt: &'a Stmt,
    pub index: Var,
    pub start: Affine,
    pub end: Affine,
    /// The variables that change from trip to trip, and from one run of the loop to the next.
    pub inner: BTreeSet<Var>,
    pub outer: BTreeSet<Var>,
    pub at: Position,
}

pub struct Survey<'a> {
    signature: &'a Signature,
    pub shared: Vec<SharedLoop<'a>>,
    pub touches: Vec<Touch>,
    pub uses_worker_id: bool,
    assignments: FxHashMap<Var, u32>,
    /// The variables that have one definition, as sums.
    sums: FxHashMap<Var, Affine>,
    /// The least and greatest value of loop indices and remainders.
    bounds: FxHashMap<Expr, (Affine, Affine)>,
    /// The powers of two that `requires` says divide an expression.
    divisors: Vec<(Affine, i32)>,
    per_worker: FxHashSet<Var>,
}

pub fn is_never_negative(sum: &Affine) -> bool {
    let is_unsigned = |factor: &Expr| !factor.ty.is_signed();
    sum.constant >= 0 && sum.terms.iter().all(|term| term.1 > 0) && sum.factors().all(is_unsigned)
}

pub fn mentions(expr: &Expr, vars: &BTreeSet<Var>) -> bool {
    expr.any(&mut |part| matches!(part.kind, ExprKind::Var(var) if vars.contains(&var)))
}

impl<'a> Survey<'a> {
    pub fn of(signature: &'a Signature, body: &'a [Stmt]) -> Survey<'a> {
        let (shared, touches, assignments, sums, bounds, divisors, per_worker) = Default::default();
        let mut survey = Survey {
            signature,
            shared,
            touches,
            uses_worker_id: false,
            assignments,
            sums,
            bounds,
            divisors,
            per_worker,
        };
        walk(body, &mut |stmt| {
            stmt.assigned().into_iter().for_each(|var| *survey.assignments.entry(var).or_default() += 1)
        });
        walk_exprs(body, &mut |expr| survey.uses_worker_id |= expr.kind == ExprKind::WorkerId);
        let assumed =
            body.iter().filter_map(|stmt| if let StmtKind::Assume(fact) = &stmt.kind { Some(fact) } else { None });
        signature.requires.iter().map(|(fact, _)| fact).chain(assumed).for_each(|fact| survey.learn(fact));
        survey.block(body, None, None);
        survey
    }

    /// Notes a fact of the form `x % n == 0`, `x & mask == 0` or `x == y`.
    fn learn(&mut self, fact: &Expr) {
        let ExprKind::Compare(CompareOp::Eq, left, zero) = &fact.kind else { return };
        if let (ExprKind::Binary(op, value, by), Some(0)) = (&left.kind, zero.as_const()) {
            let power = match (op, by.as_const()) {
                (BinaryOp::Rem, Some(divisor)) => divisor.trailing_zeros(),
                (BinaryOp::And, Some(mask)) => mask.trailing_ones(),
                _ => return,
            };
            self.divisors.push((self.sum(value), 1 << power.min(2)));
        }
    }

    /// Whether no two trips touch an element of the field that one of them writes.
    pub fn is_independent(&self, each: &SharedLoop, field: FieldId) -> bool {
        let Some((range, body, term)) = loop_parts(each.stmt) else { return false };
        let mut facts = LoopFacts::new(range.index, body, term);
        facts.accesses.retain(|access| access.place.array == Array::Field(field));
        dependence::nearest(&facts, range, &Ranges::of(self.signature, u32::MAX)).is_none()
    }

    pub fn is_multiple(&self, sum: &Affine, of: i32) -> bool {
        let divisor = |factor: &Expr| {
            let factor = Affine::factor(factor.clone());
            self.divisors.iter().filter(|known| known.0 == factor).map(|known| known.1).max().unwrap_or(1)
        };
        let divides = |(factors, coefficient): &(Vec<Expr>, i32)| {
            factors.iter().map(divisor).fold(*coefficient, i32::wrapping_mul) % of == 0
        };
        sum.constant % of == 0 && sum.terms.iter().all(divides)
    }

    fn sum(&self, expr: &Expr) -> Affine {
        if expr.ty.size() < 4 {
            Affine::factor(expr.clone())
        } else {
            Affine::of(expr, &|var| self.sums.get(&var).cloned())
        }
    }

    /// Whether `expr` may differ while `vars` do.
    pub fn varies(&self, expr: &Expr, vars: &BTreeSet<Var>) -> bool {
        let is_written = |array| !matches!(array, Array::Field(id) if !self.signature.field(id).is_written());
        mentions(expr, vars)
            || expr.any(&mut |part| matches!(&part.kind, ExprKind::Load(place) if is_written(place.array)))
    }

    fn is_per_worker(&self, expr: &Expr) -> bool {
        expr.any(&mut |part| match part.kind {
            ExprKind::Var(var) => self.per_worker.contains(&var),
            _ => part.kind == ExprKind::WorkerId,
        })
    }

    fn block(&mut self, block: &'a [Stmt], shared: Option<usize>, outermost_loop: Option<&Stmt>) {
        for stmt in block {
            let mut inside = shared;
            if stmt.exprs().into_iter().any(|expr| self.is_per_worker(expr)) {
                self.per_worker.extend(stmt.assigned());
            }
            if let Some(range) = shared_range(stmt) {
                let variables = |stmt: &Stmt| assigned_in(std::slice::from_ref(stmt));
                let (inner, outer) = (variables(stmt), outermost_loop.map(variables).unwrap_or_default());
                let (start, end) = (self.sum(&range.start), self.sum(&range.end));
                inside = Some(self.shared.len());
                self.shared.push(SharedLoop { stmt, index: range.index, start, end, inner, outer, at: stmt.at });
            }
            self.define(stmt);
            let is_loop = matches!(stmt.kind, StmtKind::For(_) | StmtKind::Reduce(_) | StmtKind::Loop(_));
            for inner in stmt.blocks() {
                self.block(inner, inside, outermost_loop.or(is_loop.then_some(stmt)));
            }
            for (number, expr) in stmt.exprs().into_iter().enumerate() {
                let is_term = number == 2;
                expr.walk(&mut |part| {
                    if let ExprKind::Load(place) = &part.kind {
                        self.touch(place, false, if is_term { inside } else { shared }, stmt.at);
                    }
                });
            }
            if let StmtKind::Store(place, _) = &stmt.kind {
                self.touch(place, true, shared, stmt.at);
            }
        }
    }

    fn define(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::For(For { range, .. }) | StmtKind::Reduce(Reduce { range, .. }) => {
                let bounds = (self.sum(&range.start), self.sum(&range.end).minus(&Affine::number(1)));
                self.bounds.insert(Expr::var(range.start.ty, range.index), bounds);
            }
            StmtKind::Assign(var, value) if self.assignments[var] == 1 && matches!(value.ty, Type::U32 | Type::I32) => {
                let is_fixed = |factor: &Expr| {
                    !self.varies(factor, &BTreeSet::new())
                        && !factor
                            .any(&mut |part| matches!(part.kind, ExprKind::Var(var) if self.assignments[&var] > 1))
                };
                let sum = self.sum(value);
                if sum.factors().all(is_fixed) {
                    self.sums.insert(*var, sum);
                }
            }
            _ => {}
        }
    }

    fn touch(&mut self, place: &Place, is_store: bool, shared: Option<usize>, at: Position) {
        if let Array::Field(field) = place.array
            && self.signature.field(field).is_written()
        {
            let is_promised = place.exprs().into_iter().any(|expr| self.is_per_worker(expr));
            let (row, index) = (place.row.as_ref().map(|row| self.sum(row)), self.sum(&place.index));
            self.touches.push(Touch { field, is_store, row, index, shared, is_promised, at });
        }
    }

    fn bounds_of(&self, factor: &Expr) -> Option<(Affine, Affine)> {
        let up_to = |most: Affine| Some((Affine::number(0), most));
        match &factor.kind {
            ExprKind::Binary(BinaryOp::Rem, _, divisor) if !factor.ty.is_signed() => {
                up_to(self.sum(divisor).minus(&Affine::number(1)))
            }
            ExprKind::Binary(BinaryOp::And, _, mask) => up_to(Affine::number(i32::try_from(mask.as_const()?).ok()?)),
            ExprKind::Binary(BinaryOp::Min, _, most) if !factor.ty.is_signed() => up_to(self.sum(most)),
            // `x / 4` is how a byte is found in a record of words.
            ExprKind::Binary(BinaryOp::Shr, value, count) if !factor.ty.is_signed() => {
                let every = self
                    .bounds
                    .keys()
                    .filter_map(|key| if let ExprKind::Var(var) = key.kind { Some(var) } else { None })
                    .collect();
                let (sum, count) = (self.sum(value), count.as_const()?);
                let [least, most] = [false, true]
                    .map(|is_most| self.extreme(&sum, &every, is_most)?.as_constant().filter(|end| *end >= 0));
                Some((Affine::number(least?.wrapping_shr(count)), Affine::number(most?.wrapping_shr(count))))
            }
            ExprKind::Convert(narrow) if !narrow.ty.is_float() && !narrow.ty.is_signed() && narrow.ty.size() < 4 => {
                up_to(Affine::number(narrow.ty.mask() as i32))
            }
            _ => self.bounds.get(factor).cloned(),
        }
    }

    /// The least or greatest value of `sum` while `vars` vary, in terms of what does not.
    pub fn extreme(&self, sum: &Affine, vars: &BTreeSet<Var>, is_most: bool) -> Option<Affine> {
        const MOST_STEPS: u32 = 32;
        let mut sum = sum.clone();
        for _ in 0..MOST_STEPS {
            let varying = |factor: &Expr| self.varies(factor, vars);
            let Some(position) = sum.terms.iter().position(|term| term.0.iter().any(varying)) else { return Some(sum) };
            let (mut factors, coefficient) = sum.terms.remove(position);
            let (least, most) = self.bounds_of(&factors.remove(factors.iter().position(varying)?))?;
            let bound = if is_most == (coefficient > 0) { most } else { least };
            sum =
                sum.plus(&factors.into_iter().map(Affine::factor).fold(bound.scaled(coefficient), |a, b| a.times(&b)));
            if sum.terms.len() > MOST_STEPS as usize {
                break;
            }
        }
        None
    }
}
