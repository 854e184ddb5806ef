//! Writes statements, and makes temporaries where an expression cannot stay a tree.

use super::Lowerer;
use super::value::Value;
use crate::analysis::{assigned_in, stored_in};
use crate::front::check::tree;
use crate::front::check::types::Ty;
use crate::front::fold;
use codelet_ir::loops::{Block, CompareOp, Expr, ExprKind, Label, Stmt, StmtKind, Var, VarInfo};
use codelet_ir::types::Type;

/// A larger expression is computed once rather than repeated at each use.
const MOST_REPEATED_NODES: usize = 12;

impl Lowerer<'_> {
    pub(super) fn stmt(&self, kind: StmtKind) -> Stmt {
        Stmt { kind, at: self.at }
    }

    pub(super) fn emit(&mut self, kind: StmtKind) {
        self.block.push(self.stmt(kind));
    }

    /// Collects what `step` emits in a block of its own.
    pub(super) fn collect<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let (outer, at) = (std::mem::take(&mut self.block), self.at);
        let result = step(self);
        self.at = at;
        (std::mem::replace(&mut self.block, outer), result)
    }

    pub(super) fn emit_if(&mut self, condition: Expr, then: Block) {
        self.emit(StmtKind::If { condition, likely: None, then, otherwise: Block::new() });
    }

    /// Emits a check, unless it is known to pass.
    pub(super) fn assert(&mut self, condition: Expr, message: impl Into<String>) {
        if condition.as_const() != Some(1) {
            self.emit(StmtKind::Assert(condition, message.into()));
        }
    }

    /// Emits a check that the lengths which both lists have are equal.
    pub(super) fn assert_equal(&mut self, own: &[Expr], other: &[Expr], message: &str) {
        for (a, b) in own.iter().zip(other).filter(|(a, b)| a != b) {
            self.assert(fold::compare(CompareOp::Eq, a.clone(), b.clone()), message);
        }
    }

    /// A place for a value of type `ty`. One that is not mutable gets its value once, before anything reads it.
    pub(super) fn new_place(&mut self, name: &str, ty: &Ty, is_mutable: bool) -> Value {
        match (ty, ty.as_tuple()) {
            (Ty::Scalar(ty), _) => Value::Variable(self.new_var(name, *ty, is_mutable)),
            (_, Some(members)) => {
                Value::Tuple(ty.clone(), members.iter().map(|it| self.new_place(name, &it.ty, is_mutable)).collect())
            }
            _ => Value::object(ty, self.temporary(name, ty)),
        }
    }

    pub(super) fn new_var(&mut self, name: &str, ty: Type, is_mutable: bool) -> Var {
        self.vars.push(VarInfo { name: name.to_owned(), ty });
        self.is_mutable.push(is_mutable);
        Var(self.vars.len() as u32 - 1)
    }

    pub(super) fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    pub(super) fn var(&self, var: Var) -> Expr {
        Expr::var(self.vars[var.0 as usize].ty, var)
    }

    /// Whether `expr` gives the same value wherever it is in scope.
    pub(super) fn is_stable(&self, expr: &Expr) -> bool {
        !expr.any(&mut |part| match part.kind {
            ExprKind::Var(var) => self.is_mutable[var.0 as usize],
            ExprKind::Load(_) => true,
            _ => false,
        })
    }

    /// Evaluates `expr` now, into a variable unless it is a constant or the like.
    pub(super) fn hold(&mut self, name: &str, expr: Expr) -> Expr {
        if self.is_static || expr.operands().is_empty() && self.is_stable(&expr) {
            return expr;
        }
        let var = self.new_var(name, expr.ty, false);
        self.emit(StmtKind::Assign(var, expr));
        self.var(var)
    }

    /// An expression with the present value of `expr`, fit to be repeated. Small ones stay trees, so that
    /// later passes see the shape of an index.
    pub(super) fn share(&mut self, expr: Expr) -> Expr {
        if !fold::is_larger(&expr, MOST_REPEATED_NODES) && self.is_stable(&expr) { expr } else { self.hold("t", expr) }
    }

    /// Fixes the place that a view stands for.
    pub(super) fn pin(&mut self, mut value: Value) -> Value {
        for expr in value.exprs_mut() {
            *expr = self.share(expr.clone());
        }
        value
    }

    /// Lowers a place or a view, and fixes where it is.
    pub(super) fn pinned(&mut self, place: &tree::Expr) -> Value {
        let place = self.expr(place);
        self.pin(place)
    }

    pub(super) fn mark(&self) -> usize {
        self.block.len()
    }

    /// Keeps a value that was lowered just before `mark` from seeing the effects emitted since.
    pub(super) fn protect(&mut self, mark: usize, value: &mut Value) {
        if mark == self.mark() {
            return;
        }
        for expr in value.exprs_mut() {
            if self.is_stable(expr) {
                continue;
            }
            let (assigned, stored) = (assigned_in(&self.block[mark..]), stored_in(&self.block[mark..]));
            let is_changed = expr.any(&mut |part| match &part.kind {
                ExprKind::Var(var) => assigned.contains(var),
                ExprKind::Load(place) => stored.contains(&place.array),
                _ => false,
            });
            if is_changed {
                let var = self.new_var("t", expr.ty, false);
                let value = std::mem::replace(expr, self.var(var));
                self.block.insert(mark, self.stmt(StmtKind::Assign(var, value)));
            }
        }
    }

    /// Lowers operands from left to right, so that none sees the effects of those after it.
    pub(super) fn in_order<T>(
        &mut self,
        operands: impl IntoIterator<Item = T>,
        mut lower: impl FnMut(&mut Self, T) -> Value,
    ) -> Vec<Value> {
        let (mut values, mut marks) = (Vec::new(), Vec::new());
        for operand in operands {
            values.push(lower(self, operand));
            marks.push(self.mark());
        }
        for (value, mark) in values.iter_mut().zip(marks).rev() {
            self.protect(mark, value);
        }
        values
    }

    /// Lowers what should be an expression alone. Gives any statements that it needs all the same, unemitted.
    pub(super) fn statically<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> (Block, T) {
        let was_static = std::mem::replace(&mut self.is_static, true);
        let collected = self.collect(step);
        self.is_static = was_static;
        collected
    }
}
