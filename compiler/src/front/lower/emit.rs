//! Writes statements, and makes temporaries where an expression cannot stay a tree.

use super::value::Value;
use super::{Lower, Lowerer};
use crate::analysis::{assigned_in, stored_in};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::fold;
use codelet_ir::loops::{Block, Expr, ExprKind, Label, Stmt, StmtKind, Var, VarInfo};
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

    /// Lowers `count` operands from left to right. Each sees the values before it.
    pub(super) fn in_order(
        &mut self,
        count: usize,
        mut operand: impl FnMut(&mut Self, &[Value]) -> Lower<Value>,
    ) -> Lower<Vec<Value>> {
        let (mut values, mut marks) = (Vec::new(), Vec::new());
        for _ in 0..count {
            values.push(operand(self, &values)?);
            marks.push(self.mark());
        }
        for (value, mark) in values.iter_mut().zip(marks).rev() {
            self.protect(mark, value);
        }
        Ok(values)
    }

    /// Lowers `what`, which has to be an expression alone, with no statements.
    pub(super) fn statically<T>(&mut self, what: &str, at: Span, step: impl FnOnce(&mut Self) -> Lower<T>) -> Lower<T> {
        let was_static = std::mem::replace(&mut self.is_static, true);
        let (block, result) = self.collect(step);
        self.is_static = was_static;
        if result.is_ok() && !block.is_empty() {
            let error = Diagnostic::error(Code::NotConstant, at, format!("{what} must be a plain expression"));
            return self.fail(error.note("it cannot loop, draw, or use `let mut`"));
        }
        result
    }
}
