//! Dispatches on the kind of an expression.

use super::infer::{Literal, LiteralKind};
use super::value::{Scalar, Value};
use super::{Lower, Lowerer};
use crate::diagnostics::{Code, Diagnostic};
use crate::front::fold;
use crate::front::syntax::ast::{self, ExprKind, Number};
use codelet_ir::loops::Expr;
use codelet_ir::types::Type;

impl<'a> Lowerer<'a> {
    /// Lowers an expression, leaving a place unread. `want` is the scalar type that its place would like, if
    /// known; it guides literals and draws, and is not enforced.
    pub(super) fn expr(&mut self, expr: &'a ast::Expr, want: Option<Type>) -> Lower<Value> {
        let at = expr.at;
        self.descend(at, |this| match &expr.kind {
            ExprKind::Number(number, suffix) => this.number(*number, *suffix, expr),
            ExprKind::Bool(value) => Ok(fold::truth(*value).into()),
            ExprKind::String(_) => this.error(Code::Type, at, "only `print` and `assert` take a string"),
            ExprKind::Name(name) => this.name(name),
            ExprKind::Associated(ty, name) => this.associated(ty, name).map(Value::from),
            ExprKind::Negate(operand) => match operand.kind {
                ExprKind::Number(Number::Integer(value), suffix) if value != 0 => {
                    this.number(Number::Integer(-value), suffix, expr)
                }
                ExprKind::Number(Number::Float(value), suffix) => this.number(Number::Float(-value), suffix, expr),
                _ => this.prefix(operand, want, at, LiteralKind::Negate, Self::negate),
            },
            ExprKind::Not(operand) => this.prefix(operand, want, at, LiteralKind::Not, Self::invert),
            ExprKind::Borrow(place) => this.expr(place, want),
            ExprKind::Binary(op, left, right) => this.binary(*op, left, right, want, at),
            ExprKind::Range(..) => this.error(Code::Type, at, "a range belongs in `for`, `x[a..b]` or `random_int`"),
            ExprKind::Index(base, index) => this.indexed(base, index, at),
            ExprKind::Member(base, name) => this.member(base, name),
            ExprKind::Call(call) => this.call(call, want, at),
            ExprKind::Array(elements) => this.array_literal(elements, want, at),
            ExprKind::Repeat(element, count) => this.repeat_literal(element, count, want, at),
            ExprKind::Record(name, members) => this.record_literal(name, members, at),
            ExprKind::Block(block) => this.block(block, want),
            ExprKind::If(condition, then, otherwise) => this.conditional(condition, then, otherwise.as_deref(), want),
            ExprKind::For(each) => this.for_loop(each, at),
            ExprKind::While(label, condition, body) => this.while_loop(label.as_ref(), condition.as_deref(), body),
            ExprKind::Break(label) => this.leave_loop(label.as_ref(), true, at),
            ExprKind::Continue(label) => this.leave_loop(label.as_ref(), false, at),
            ExprKind::Return(value) => this.leave_function(value.as_deref(), at),
            ExprKind::Assign(op, target, value) => this.assignment(*op, target, value, at).map(|()| Value::Unit),
        })
    }

    fn number(&mut self, number: Number, suffix: Option<Type>, expr: &ast::Expr) -> Lower<Value> {
        match suffix {
            Some(ty) => self.number_as(number, ty, expr.at).map(Value::from),
            None => Ok(Literal::value(LiteralKind::Number(number), expr.at)),
        }
    }

    /// Lowers an expression, and reads it if it is a place that holds a scalar.
    pub(super) fn operand(&mut self, expr: &'a ast::Expr, want: Option<Type>) -> Lower<Value> {
        let value = self.expr(expr, want)?;
        Ok(self.read(value))
    }

    pub(super) fn any_scalar(&mut self, expr: &'a ast::Expr, want: Option<Type>) -> Lower<Scalar> {
        let value = self.expr(expr, want)?;
        self.scalar(value, want, expr.at)
    }

    pub(super) fn typed(&mut self, expr: &'a ast::Expr, ty: Type) -> Lower<Expr> {
        let value = self.expr(expr, Some(ty))?;
        self.coerce(value, ty, expr.at)
    }

    /// Any integer, as a `u32`.
    pub(super) fn index(&mut self, expr: &'a ast::Expr) -> Lower<Expr> {
        let index = self.any_scalar(expr, Some(Type::U32))?;
        if !index.expr.ty.is_integer() {
            let error =
                Diagnostic::error(Code::Type, expr.at, format!("expected an integer, found `{}`", index.expr.ty));
            return self.fail(error.help(format!("convert it: `u32({})`", self.excerpt(expr.at))));
        }
        self.prefer_unsigned(&index);
        Ok(fold::convert(index.expr, Type::U32))
    }

    /// Lowers operands that will have one type, from left to right. Each would like the type of those before it.
    pub(super) fn alike(&mut self, exprs: &[&'a ast::Expr], mut want: Option<Type>) -> Lower<Vec<Value>> {
        self.in_order(exprs.len(), |this, before| {
            let value = this.operand(exprs[before.len()], want)?;
            want = firm_type(&value).or(want);
            Ok(value)
        })
    }

    /// Lowers operands that must have one type.
    pub(super) fn unified<const N: usize>(
        &mut self,
        exprs: [&'a ast::Expr; N],
        want: Option<Type>,
    ) -> Lower<([Expr; N], super::infer::Loose)> {
        let values = self.alike(&exprs, want)?;
        let (operands, loose) = self.unify(values.into_iter().zip(exprs.map(|expr| expr.at)).collect(), want)?;
        Ok((operands.try_into().expect("one for each operand"), loose))
    }
}

/// The type of a scalar that has been read, unless it is a guess.
pub(super) fn firm_type(value: &Value) -> Option<Type> {
    match value {
        Value::Scalar(scalar) if scalar.loose.is_firm() => Some(scalar.expr.ty),
        _ => None,
    }
}
