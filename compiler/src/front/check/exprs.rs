//! Dispatches on the kind of an expression.

use super::checked::{Checked, LiteralKind};
use super::guesses::Loose;
use super::infer::untyped;
use super::{Check, Checker, tree};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::operation::Operation;
use crate::front::syntax::ast::{self, ExprKind, Number};
use codelet_ir::types::Type;

impl<'a> Checker<'a> {
    /// Checks an expression, leaving a place unread. `want` is the scalar type that its place would like, if
    /// known; it guides literals and draws, and is not enforced.
    pub(super) fn expr(&mut self, expr: &'a ast::Expr, want: Option<Type>) -> Check<Checked> {
        let at = expr.at;
        let outer = std::mem::replace(&mut self.pass.expression, at);
        let value = self.descend(at, |this| match &expr.kind {
            ExprKind::Number(number, suffix) => this.number(*number, *suffix, at),
            ExprKind::Bool(value) => Ok(Checked::constant(Type::Bool, u32::from(*value), at)),
            ExprKind::String(_) => this.error(Code::Type, at, "only `print` and `assert` take a string"),
            ExprKind::Name(name) => this.name(name),
            ExprKind::Associated(ty, name) => this.associated(ty, name),
            ExprKind::Negate(operand) => match operand.kind {
                ExprKind::Number(Number::Integer(value), suffix) if value != 0 => {
                    this.number(Number::Integer(-value), suffix, at)
                }
                ExprKind::Number(Number::Float(value), suffix) => this.number(Number::Float(-value), suffix, at),
                _ => this.prefix(Operation::Negate, operand, want, at),
            },
            ExprKind::Not(operand) => this.prefix(Operation::Not, operand, want, at),
            ExprKind::Borrow(place) => this.expr(place, want).map(|place| place.wrap(at, tree::ExprKind::Borrow)),
            ExprKind::Binary(op, left, right) => this.binary(*op, left, right, want, at),
            ExprKind::Range(..) => this.error(Code::Type, at, "a range belongs in `for`, `x[a..b]` or `random_int`"),
            ExprKind::Index(base, index) => this.indexed(base, index, at),
            ExprKind::Member(base, name) => this.member(base, name, at),
            ExprKind::Call(call) => this.call(call, want, at),
            ExprKind::Array(elements) => this.array_literal(elements, want, at),
            ExprKind::Tuple(members) => this.tuple_literal(members, at),
            ExprKind::Repeat(element, count) => this.repeat_literal(element, count, want, at),
            ExprKind::Record(name, members) => this.record_literal(name, members, at),
            ExprKind::Block(block) => this.block(block, want),
            ExprKind::If(test, then, otherwise) => this.conditional(test, then, otherwise.as_deref(), want, at),
            ExprKind::For(each) => this.for_loop(each, at),
            ExprKind::While(label, test, body) => this.while_loop(label.as_ref(), test.as_deref(), body, want, at),
            ExprKind::Break(label, value) => this.break_loop(label.as_ref(), value.as_deref(), at),
            ExprKind::Continue(label) => this.continue_loop(label.as_ref(), at),
            ExprKind::Return(value) => this.leave_function(value.as_deref(), at),
            ExprKind::Assign(op, target, value) => this.assignment(*op, target, value, at),
        });
        self.pass.expression = outer;
        value.map(|mut value| {
            // Parentheses belong to the span.
            (value.at, value.expr.at) = (at, at);
            value
        })
    }

    fn number(&mut self, number: Number, suffix: Option<Type>, at: Span) -> Check<Checked> {
        Ok(match suffix {
            Some(ty) => Checked::scalar(tree::ExprKind::Atom, self.number_as(number, ty, at)?, at),
            None => untyped(tree::ExprKind::Atom, LiteralKind::Number(number), at),
        })
    }

    /// Checks an expression, and reads it if it is a place that holds a scalar.
    pub(super) fn operand(&mut self, expr: &'a ast::Expr, want: Option<Type>) -> Check<Checked> {
        self.expr(expr, want).map(Checked::read)
    }

    pub(super) fn any_scalar(&mut self, expr: &'a ast::Expr, want: Option<Type>) -> Check<Checked> {
        let value = self.expr(expr, want)?;
        self.scalar(value, want)
    }

    pub(super) fn typed(&mut self, expr: &'a ast::Expr, ty: Type) -> Check<Checked> {
        let value = self.expr(expr, Some(ty))?;
        self.coerce(value, ty)
    }

    /// Any integer, as a `u32`.
    pub(super) fn index(&mut self, expr: &'a ast::Expr) -> Check<Checked> {
        let index = self.any_scalar(expr, Some(Type::U32))?;
        if !index.scalar_type().is_integer() {
            let error = Diagnostic::error(Code::Type, expr.at, format!("expected an integer, found {}", index.ty()));
            let help = format!("convert it: `u32({})`", self.sources.excerpt(expr.at));
            return self.fail(error.help(help).wrap(expr.at, "u32(", ")"));
        }
        self.prefer_unsigned(&index);
        Ok(self.convert(index, Type::U32))
    }

    /// Checks operands that will have one type, from left to right. Each would like the type of those before it.
    pub(super) fn alike(
        &mut self,
        exprs: impl IntoIterator<Item = &'a ast::Expr>,
        mut want: Option<Type>,
    ) -> Check<Vec<Checked>> {
        let mut values = Vec::new();
        for expr in exprs {
            let value = self.operand(expr, want)?;
            want = value.firm_type().or(want);
            values.push(value);
        }
        Ok(values)
    }

    /// Checks operands that must have one type.
    pub(super) fn unified<const N: usize>(
        &mut self,
        exprs: [&'a ast::Expr; N],
        want: Option<Type>,
    ) -> Check<([Checked; N], Loose)> {
        let values = self.alike(exprs, want)?;
        let (operands, loose) = self.unify(values, want)?;
        Ok((operands.try_into().expect("one for each operand"), loose))
    }
}
