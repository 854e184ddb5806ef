//! `c = matmul(a, b)` and `c += matmul(a, transpose(w))`.

use super::checked::Checked;
use super::predefined::Builtin;
use super::resolve::Meaning;
use super::sides::sides_of;
use super::tree::{ExprKind, Product};
use super::types::{ExprType, Ty};
use super::{Check, Checker, both};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::syntax::ast::{self, Call};
use codelet_ir::types::Type;

impl<'a> Checker<'a> {
    /// The call, if `expr` is a plain one of this built-in, and no item of the user's hides that.
    pub(super) fn as_builtin(&self, expr: &'a ast::Expr, builtin: Builtin) -> Option<&'a Call> {
        let ast::ExprKind::Call(call) = &expr.kind else { return None };
        let is_meant = matches!(self.names.meaning(&call.name), Meaning::Builtin(own) if own == builtin);
        (is_meant && !call.is_parallel && call.generics.is_empty()).then_some(call)
    }

    fn matrix_element(&mut self, matrix: &Checked) -> Check<Type> {
        match matrix.ty().peel() {
            Some((2, Ty::Scalar(ty))) if matrix.ty().is_contiguous() && ty.is_float() => {
                self.length(matrix).map(|_| *ty)
            }
            _ => {
                let message = format!("expected a matrix of `f32` or `f16`, found {}", matrix.ty());
                self.fail(
                    Diagnostic::error(Code::Type, matrix.at, message).help("declare its sides, as in `[f32; m, k]`"),
                )
            }
        }
    }

    pub(super) fn product(
        &mut self,
        target: &'a ast::Expr,
        call: &'a Call,
        is_added: bool,
        at: Span,
    ) -> Check<Checked> {
        let [left, mut right] = self.arguments(call, at)?;
        let transposed = self.as_builtin(right, Builtin::Transpose);
        if let Some(inner) = transposed {
            [right] = self.arguments(inner, right.at)?;
        }
        let ((c, a), b) = both(both(self.place(target), self.operand(left, None)), self.operand(right, None))?;
        let [result, first, second] = [self.matrix_element(&c)?, self.matrix_element(&a)?, self.matrix_element(&b)?];
        if first != second || result.size() < first.size() {
            let message = format!("`matmul` cannot multiply `{first}` by `{second}` into `{result}`");
            let note = "it takes two matrices of `f32` into `f32`, or two of `f16` into `f32` or `f16`";
            return self.fail(Diagnostic::error(Code::Type, at, message).note(note));
        }
        let [of_c, of_a, mut of_b] = [&c, &a, &b].map(|matrix| {
            sides_of(matrix).into_iter().map(|side| side.and_then(|side| side.as_const())).collect::<Vec<_>>()
        });
        if transposed.is_some() {
            of_b.reverse();
        }
        let pairs = [
            (of_a[1], "columns of the first operand", of_b[0], "rows of the second"),
            (of_c[0], "rows of the result", of_a[0], "rows of the first operand"),
            (of_c[1], "columns of the result", of_b[1], "columns of the second operand"),
        ];
        for (own, what, other, against) in pairs {
            if let Some((own, other)) = own.zip(other).filter(|(own, other)| own != other) {
                return self.error(
                    Code::OutOfRange,
                    at,
                    format!("the {own} {what} do not match the {other} {against}"),
                );
            }
        }
        self.count_wait(at);
        let product = Product { matrices: [c.expr, a.expr, b.expr], is_transposed: transposed.is_some(), is_added };
        Ok(Checked::statement(ExprKind::Product(Box::new(product)), ExprType::Unit, at))
    }
}
