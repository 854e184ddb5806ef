//! Prefix and binary operators, and assignment.

use super::infer::{Literal, LiteralKind};
use super::types::Ty;
use super::value::{OwnerKind, Scalar, Value};
use super::{Lower, Lowerer};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::fold;
use crate::front::syntax::ast::{self, ExprKind, Operator};
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, StmtKind};
use codelet_ir::types::Type;
use std::rc::Rc;

impl<'a> Lowerer<'a> {
    pub(super) fn undefined<T>(&mut self, operation: &str, ty: Type, at: Span) -> Lower<T> {
        self.error(Code::Type, at, format!("`{operation}` is not defined for `{ty}`"))
    }

    pub(super) fn prefix(
        &mut self,
        operand: &'a ast::Expr,
        want: Option<Type>,
        at: Span,
        on_literal: fn(Rc<Literal>) -> LiteralKind,
        apply: fn(&mut Self, Expr, Span) -> Lower<Expr>,
    ) -> Lower<Value> {
        match self.expr(operand, want)? {
            Value::Literal(literal) => Ok(Literal::value(on_literal(literal), at)),
            value => {
                let Scalar { expr, loose } = self.scalar(value, want, operand.at)?;
                Ok(Value::Scalar(Scalar { expr: apply(self, expr, at)?, loose }))
            }
        }
    }

    /// Unsigned integers wrap, as with any other operator.
    pub(super) fn negate(&mut self, operand: Expr, at: Span) -> Lower<Expr> {
        if operand.ty == Type::Bool { self.undefined("-", operand.ty, at) } else { Ok(fold::negate(operand)) }
    }

    pub(super) fn invert(&mut self, operand: Expr, at: Span) -> Lower<Expr> {
        if operand.ty.is_float() { self.undefined("!", operand.ty, at) } else { Ok(fold::not(operand)) }
    }

    /// Applies an operator to operands of one type.
    pub(super) fn arithmetic(&mut self, op: BinaryOp, left: Expr, right: Expr, at: Span) -> Lower<Expr> {
        use BinaryOp::*;
        let ty = left.ty;
        let is_defined = match op {
            Add | Sub | Mul | Div | Min | Max => ty != Type::Bool,
            Rem | Shl | Shr => ty.is_integer(),
            And | Or | Xor => !ty.is_float(),
        };
        if !is_defined {
            return self.undefined(Operator::Arithmetic(op).symbol(), ty, at);
        }
        if op == Div && ty == Type::F16 {
            let quotient = fold::binary(Div, fold::convert(left, Type::F32), fold::convert(right, Type::F32));
            return Ok(fold::convert(quotient, ty));
        }
        Ok(fold::binary(op, left, right))
    }

    pub(super) fn binary(
        &mut self,
        op: Operator,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        want: Option<Type>,
        at: Span,
    ) -> Lower<Value> {
        match op {
            Operator::AndThen => self.short_circuit(BinaryOp::And, left, right),
            Operator::OrElse => self.short_circuit(BinaryOp::Or, left, right),
            Operator::Compare(op) => self.comparison(op, left, right),
            Operator::Arithmetic(op) => {
                let mut operands = self.alike(&[left, right], want)?;
                let (second, first) = (operands.swap_remove(1), operands.swap_remove(0));
                self.apply(op, (first, left.at), (second, right.at), want, at)
            }
        }
    }

    pub(super) fn apply(
        &mut self,
        op: BinaryOp,
        left: (Value, Span),
        right: (Value, Span),
        want: Option<Type>,
        at: Span,
    ) -> Lower<Value> {
        if let (Value::Literal(left), Value::Literal(right)) = (&left.0, &right.0) {
            return Ok(Literal::value(LiteralKind::Binary(op, left.clone(), right.clone()), at));
        }
        let (left, right, loose) = if matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
            let Scalar { expr, loose } = self.scalar(left.0, want.filter(|ty| ty.is_integer()), left.1)?;
            let count = self.scalar(right.0, Some(Type::U32), right.1)?.expr;
            if !count.ty.is_integer() {
                return self.error(Code::Type, right.1, format!("expected an integer, found `{}`", count.ty));
            }
            let count = if expr.ty.is_integer() { fold::convert(count, expr.ty) } else { count };
            (expr, count, loose)
        } else {
            let (mut operands, loose) = self.unify(vec![left, right], want)?;
            let right = operands.swap_remove(1);
            (operands.swap_remove(0), right, loose)
        };
        Ok(Value::Scalar(Scalar { expr: self.arithmetic(op, left, right, at)?, loose }))
    }

    fn comparison(&mut self, op: CompareOp, left: &'a ast::Expr, right: &'a ast::Expr) -> Lower<Value> {
        let values = self.alike(&[left, right], None)?;
        if let ([Value::Type(a), Value::Type(b)], CompareOp::Eq | CompareOp::Ne) = (&values[..], op) {
            return Ok(fold::truth((a == b) == (op == CompareOp::Eq)).into());
        }
        let (mut operands, _) = self.unify(values.into_iter().zip([left.at, right.at]).collect(), None)?;
        let (right, left) = (operands.swap_remove(1), operands.swap_remove(0));
        Ok(fold::compare(op, left, right).into())
    }

    fn short_circuit(&mut self, op: BinaryOp, left: &'a ast::Expr, right: &'a ast::Expr) -> Lower<Value> {
        let first = self.typed(left, Type::Bool)?;
        match first.as_const() {
            Some(known) if (known == 1) == (op == BinaryOp::Or) => return Ok(first.into()),
            Some(_) => return self.typed(right, Type::Bool).map(Value::from),
            None => {}
        }
        let (mut block, second) = self.collect(|this| this.typed(right, Type::Bool));
        let second = second?;
        if block.is_empty() && (self.is_static || fold::is_cheap(&second)) {
            return Ok(fold::binary(op, first, second).into());
        }
        let result = self.new_var("c", Type::Bool, false);
        self.emit(StmtKind::Assign(result, first));
        block.push(self.stmt(StmtKind::Assign(result, second)));
        self.emit_if(if op == BinaryOp::And { self.var(result) } else { fold::not(self.var(result)) }, block);
        Ok(self.var(result).into())
    }

    /// The value is evaluated before the place, as in Rust.
    pub(super) fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        target: &'a ast::Expr,
        source: &'a ast::Expr,
        at: Span,
    ) -> Lower<()> {
        let (finding, place) = self.collect(|this| this.place(target));
        let want = place.as_ref().ok().and_then(|place| self.wanted_by(place));
        let value = self.operand(source, want);
        let (place, mut value) = (place?, value?);
        let mark = self.mark();
        self.block.extend(finding);
        self.protect(mark, &mut value);
        if let Some(op) = op {
            value = self.apply(op, (place.clone(), target.at), (value, source.at), want, at)?;
        }
        self.write(&place, value, source.at)
    }

    /// The scalar type that a value for `place` should have.
    pub(super) fn wanted_by(&self, place: &Value) -> Option<Type> {
        match place {
            Value::Variable(var, loose) if loose.is_firm() => Some(self.var(*var).ty),
            Value::Object(ty, location) if location.loose.is_firm() => ty.peel().1.as_scalar(),
            Value::Slice(slice) if slice.start.loose.is_firm() => slice.element.peel().1.as_scalar(),
            _ => None,
        }
    }

    /// Lowers an expression that is going to be written.
    pub(super) fn place(&mut self, target: &'a ast::Expr) -> Lower<Value> {
        let place = self.expr(target, None)?;
        let error = |message: String| Diagnostic::error(Code::ReadOnly, target.at, message);
        let Some(owner) = place.location().map(|location| &location.owner) else {
            let named = if let ExprKind::Borrow(inner) = &target.kind { inner } else { target };
            return match (&place, named.as_name()) {
                (Value::Variable(..), _) => Ok(place),
                (_, None) => self.fail(error("this is a value, and not a place to write to".to_owned())),
                (_, Some(name)) => {
                    let help = match &place {
                        Value::Scalar(Scalar {
                            expr: Expr { kind: codelet_ir::loops::ExprKind::Member(_), ty },
                            ..
                        }) => {
                            format!("a plain member is only read; a result is declared as `{}: out {ty}`", name.text)
                        }
                        _ => format!("a variable that changes is declared with `let mut {}`", name.text),
                    };
                    self.fail(error(format!("cannot assign to `{}`", name.text)).help(help))
                }
            };
        };
        let (cause, help) = match owner.kind {
            OwnerKind::Writable | OwnerKind::Temporary => return Ok(place),
            OwnerKind::Input => ("an input", "declare it as `inout` or `out`"),
            OwnerKind::Immutable => ("not mutable", "declare it with `let mut`"),
            OwnerKind::Constant => ("a constant", "copy it with `let mut`"),
        };
        let error = error(format!("cannot write to `{}`, which is {cause}", owner.name));
        self.fail(error.label(owner.at, "declared here").help(help))
    }

    /// Assigns `value`, whose source is at `at`, to a place.
    pub(super) fn write(&mut self, place: &Value, value: Value, at: Span) -> Lower<()> {
        if matches!(value, Value::Never) {
            return Ok(());
        }
        if !place.is_scalar() {
            let (ty, target) = self.fixed_object(place.clone(), at)?;
            if let (Some(source), Some(unit)) = (value.location(), ty.peel().1.as_scalar())
                && source.loose.is_firm()
                && self.settle(&target.loose, unit, source.unit)
                && unit != source.unit
            {
                return Err(super::Failed);
            }
            let source = self.object_of(value, &ty, at)?;
            return self.copy(&ty, source, target, at);
        }
        let old = self.scalar(place.clone(), None, at)?;
        let expr = match old.loose.is_firm() {
            true => self.coerce(value, old.expr.ty, at)?,
            false => self.unify(vec![(value, at), (Value::Scalar(old), at)], None)?.0.swap_remove(0),
        };
        match place {
            Value::Variable(var, _) => self.emit(StmtKind::Assign(*var, expr)),
            Value::Object(Ty::Scalar(_), location) => self.store(location, expr),
            _ => unreachable!("only variables and objects are places"),
        }
        Ok(())
    }
}
