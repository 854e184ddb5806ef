//! What one trip of a loop computes, as expressions of the values with which it starts.
//!
//! The body is executed on symbols, and where the arms of an `if` meet a select chooses between them. So a `let`,
//! the order of assignments, and an `if` statement in place of an `if` expression leave no trace.

use super::affine::Affine;
use super::effects::Effects;
use super::fold;
use super::forms::{any_stmt, ends_in_leave, is_word};
use super::hazards::is_harmless;
use super::known::Known;
use codelet_ir::loops::{BinaryOp, Expr, ExprKind, Kernel, Stmt, StmtKind, Var};
use std::collections::{BTreeMap, BTreeSet};

/// A larger expression counts as unknown.
const MOST_NODES: usize = 300;

#[derive(Clone, Default)]
struct Path {
    /// `None` for a value that is not known.
    values: BTreeMap<Var, Option<Expr>>,
    changed: Effects,
}

pub struct Trip {
    end: Path,
    /// The condition on which a trip ends the loop, if it is known.
    pub exit: Option<Expr>,
    /// Whether a trip that goes on to the next does nothing but assign variables.
    pub only_assigns: bool,
    /// What every trip evaluates for sure, apart from the arms of `merges`.
    evaluated: Vec<Expr>,
    /// The selects that stand for an `if`.
    merges: Vec<Expr>,
}

impl Path {
    fn value(&self, expr: &Expr) -> Option<Expr> {
        let (mut value, mut is_known) = (expr.clone(), true);
        value.rewrite(&mut |part| match &part.kind {
            ExprKind::Var(var) => match self.values.get(var) {
                Some(Some(own)) => *part = own.clone(),
                Some(None) => is_known = false,
                None => {}
            },
            ExprKind::Load(place) => is_known &= !self.changed.stored.contains(&place.array),
            _ => {}
        });
        (is_known && !fold::is_larger(&value, MOST_NODES)).then_some(value)
    }
}

impl Trip {
    pub fn of(kernel: &Kernel, body: &[Stmt]) -> Trip {
        let (end, exit) = (Path::default(), Some(fold::truth(false)));
        let mut trip = Trip { end, exit, only_assigns: true, evaluated: Vec::new(), merges: Vec::new() };
        trip.block(kernel, body, Some(fold::truth(true)));
        trip
    }

    /// The variables that a trip may assign if it goes on to the next.
    pub fn assigned(&self) -> impl Iterator<Item = Var> + '_ {
        self.end.values.keys().copied()
    }

    /// The value that `expr` has at the end of such a trip. Its selects may hide a fault that an `if` guards.
    pub fn at_end(&self, expr: &Expr) -> Option<Expr> {
        self.end.value(expr)
    }

    /// Whether such a trip may change the value of `expr`. The loop's index is not its to change.
    pub fn changes(&self, expr: &Expr) -> bool {
        self.at_end(expr).as_ref() != Some(expr)
    }

    /// What every such trip adds to a 32-bit integer, if no trip changes that and it can be worked out ahead.
    pub fn step(&self, kernel: &Kernel, expr: &Expr) -> Option<Affine> {
        if !is_word(expr.ty) {
            return None;
        }
        let step = Affine::from(&self.at_end(expr)?).minus(&expr.into());
        let is_fixed = step.factors().all(|factor| !self.changes(factor) && is_harmless(kernel, factor));
        is_fixed.then_some(step)
    }

    /// Whether every trip evaluates the outermost operation of `expr`.
    pub fn evaluates(&self, expr: &Expr) -> bool {
        self.evaluated.iter().any(|whole| self.is_sure_part(expr, whole))
    }

    fn is_sure_part(&self, expr: &Expr, whole: &Expr) -> bool {
        let sure = if self.merges.contains(whole) { 1 } else { usize::MAX };
        whole == expr || whole.operands().into_iter().take(sure).any(|operand| self.is_sure_part(expr, operand))
    }

    /// Whether all of `expr` may be evaluated on every trip. `inside` is what is known there.
    pub fn can_repeat(&self, kernel: &Kernel, inside: &Known, expr: &Expr) -> bool {
        !expr.any(&mut |part| !inside.can_speculate_operation(kernel, part) && !self.evaluates(part))
    }

    /// `taken` is the condition on which a trip comes here, apart from the exits before.
    fn block(&mut self, kernel: &Kernel, block: &[Stmt], taken: Option<Expr>) {
        let is_sure = taken.as_ref().is_some_and(|taken| taken.as_const() == Some(1));
        if ends_in_leave(block) {
            self.exit = self.exit.take().zip(taken).map(|(a, b)| fold::binary(BinaryOp::Or, a, b));
            return;
        }
        for stmt in block {
            let is_computed = matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store(..) | StmtKind::If { .. });
            if is_sure && is_computed && self.exit == Some(fold::truth(false)) {
                self.evaluated.extend(stmt.exprs().into_iter().filter_map(|expr| self.end.value(expr)));
            }
            match &stmt.kind {
                StmtKind::Assign(var, value) => _ = self.end.values.insert(*var, self.end.value(value)),
                StmtKind::If { condition, then, otherwise, .. } => {
                    self.branch(kernel, condition, [then, otherwise], &taken)
                }
                StmtKind::Assume(_) | StmtKind::Assert(..) => {}
                _ => self.unknown(stmt),
            }
        }
    }

    fn branch(&mut self, kernel: &Kernel, condition: &Expr, arms: [&Vec<Stmt>; 2], taken: &Option<Expr>) {
        let condition = self.end.value(condition);
        let before = self.end.clone();
        let [yes, no] =
            [(arms[0], condition.clone()), (arms[1], condition.clone().map(fold::not))].map(|(arm, own)| {
                self.block(kernel, arm, taken.clone().zip(own).map(|(a, b)| fold::binary(BinaryOp::And, a, b)));
                std::mem::replace(&mut self.end, before.clone())
            });
        if let Some(leaving) = arms.iter().position(|arm| ends_in_leave(arm)) {
            self.end = if leaving == 0 { no } else { yes };
            return;
        }
        let assigned: BTreeSet<Var> = yes.values.keys().chain(no.values.keys()).copied().collect();
        for var in assigned.into_iter().filter(|var| yes.values.get(var) != no.values.get(var)) {
            let name = Expr::var(kernel.var_type(var), var);
            let merged = condition.clone().zip(yes.value(&name)).zip(no.value(&name));
            let merged = merged.map(|((condition, a), b)| Expr::select(condition, a, b));
            self.merges.extend(merged.clone());
            self.end.values.insert(var, merged);
        }
        self.end.values.extend(yes.values.into_iter().filter(|(var, value)| no.values.get(var) == Some(value)));
        self.end.changed.stored.extend(yes.changed.stored.into_iter().chain(no.changed.stored));
    }

    fn unknown(&mut self, stmt: &Stmt) {
        let own = std::slice::from_ref(stmt);
        let Effects { assigned, stored, .. } = Effects::of(own);
        self.end.values.extend(assigned.into_iter().map(|var| (var, None)));
        self.end.changed.stored.extend(stored);
        self.only_assigns = false;
        if any_stmt(own, |inner| matches!(inner.kind, StmtKind::Leave(_))) {
            self.exit = None;
        }
    }
}
