//! Prefix and binary operators.

use super::checked::{Checked, LiteralKind};
use super::guesses::Loose;
use super::infer::untyped;
use super::known::Term;
use super::tree::{Expr, ExprKind};
use super::types::ExprType;
use super::{Check, Checker};
use crate::diagnostics::{Code, Span};
use crate::front::fold;
use crate::front::operation::Operation;
use crate::front::syntax::ast::{self, Operator};
use codelet_ir::loops::{BinaryOp, CompareOp};
use codelet_ir::types::Type;

pub fn exprs(values: impl IntoIterator<Item = Checked>) -> Vec<Expr> {
    values.into_iter().map(|value| value.expr).collect()
}

/// The prelude's function for the `%` of floats.
pub const REMAINDER: &str = "remainder";

pub fn is_in_prelude(op: BinaryOp, operand: &Checked) -> bool {
    op == BinaryOp::Rem && operand.scalar_type().is_float()
}

impl<'a> Checker<'a> {
    pub(super) fn undefined<T>(&mut self, operation: &str, ty: Type, at: Span) -> Check<T> {
        self.error(Code::Type, at, format!("`{operation}` is not defined for `{ty}`"))
    }

    pub(super) fn check_defined(&mut self, op: Operation, ty: Type, at: Span) -> Check<()> {
        use BinaryOp::*;
        let (symbol, is_defined) = match op {
            // Unsigned integers wrap, as with any other operator.
            Operation::Negate => ("-", ty != Type::Bool),
            Operation::Not => ("!", !ty.is_float()),
            Operation::Binary(op) => (
                Operator::Arithmetic(op).symbol(),
                match op {
                    Add | Sub | Mul | Div | Rem | Min | Max => ty != Type::Bool,
                    Shl | Shr => ty.is_integer(),
                    And | Or | Xor => !ty.is_float(),
                },
            ),
            _ => return Ok(()),
        };
        if is_defined { Ok(()) } else { self.undefined(symbol, ty, at) }
    }

    /// An operation on scalars whose types suit it. The result is firm.
    pub(super) fn operation(&mut self, op: Operation, operands: Vec<Checked>, at: Span) -> Checked {
        let terms = operands.iter().map(|operand| operand.term().clone());
        let symbols = &mut self.pass.symbols;
        let term = match op {
            Operation::Binary(_) => {
                terms.reduce(|left, right| symbols.bounded(op.apply([left, right]))).expect("there are operands")
            }
            _ => symbols.bounded(op.apply(terms)),
        };
        Checked::scalar(ExprKind::Operation(op, exprs(operands)), term, at)
    }

    pub(super) fn prefix(
        &mut self,
        op: Operation,
        operand: &'a ast::Expr,
        want: Option<Type>,
        at: Span,
    ) -> Check<Checked> {
        let operand = self.expr(operand, want)?;
        if let Some(literal) = operand.literal {
            let kind = ExprKind::Operation(op, vec![operand.expr]);
            return Ok(untyped(kind, LiteralKind::Operation(op, vec![literal]), at));
        }
        let operand = self.scalar(operand, want)?;
        self.check_defined(op, operand.scalar_type(), at)?;
        let loose = operand.loose.clone();
        Ok(self.operation(op, vec![operand], at).with_loose(loose))
    }

    pub(super) fn binary(
        &mut self,
        op: Operator,
        left: &'a ast::Expr,
        right: &'a ast::Expr,
        want: Option<Type>,
        at: Span,
    ) -> Check<Checked> {
        match op {
            Operator::AndThen => self.short_circuit(BinaryOp::And, left, right, at),
            Operator::OrElse => self.short_circuit(BinaryOp::Or, left, right, at),
            Operator::Compare(op) => self.comparison(op, left, right, at),
            Operator::Arithmetic(op) => {
                let operands = self.alike([left, right], want)?;
                self.arithmetic(op, operands, want, at)
            }
        }
    }

    /// Applies an operator to two operands, or `min` or `max` to more.
    pub(super) fn arithmetic(
        &mut self,
        op: BinaryOp,
        operands: Vec<Checked>,
        want: Option<Type>,
        at: Span,
    ) -> Check<Checked> {
        let operation = Operation::Binary(op);
        if let Some(literals) = operands.iter().map(|operand| operand.literal.clone()).collect() {
            let kind = ExprKind::Operation(operation, exprs(operands));
            return Ok(untyped(kind, LiteralKind::Operation(operation, literals), at));
        }
        let (operands, loose) = self.arithmetic_operands(op, operands, want, at)?;
        if is_in_prelude(op, &operands[0]) && operands.iter().any(|operand| operand.expr.constant.is_none()) {
            return Ok(self.call_prelude(REMAINDER, operands, at)?.with_loose(loose));
        }
        Ok(self.operation(operation, operands, at).with_loose(loose))
    }

    /// Gives the operands their types. Those of the result rest on the guesses that come with them.
    pub(super) fn arithmetic_operands(
        &mut self,
        op: BinaryOp,
        mut operands: Vec<Checked>,
        want: Option<Type>,
        at: Span,
    ) -> Check<(Vec<Checked>, Loose)> {
        let (operands, loose) = if matches!(op, BinaryOp::Shl | BinaryOp::Shr) {
            let value = self.scalar(operands.remove(0), want.filter(|ty| ty.is_integer()))?;
            let count = self.scalar(operands.remove(0), Some(Type::U32))?;
            if !count.scalar_type().is_integer() {
                return self.error(Code::Type, count.at, format!("expected an integer, found {}", count.ty()));
            }
            let loose = value.loose.clone();
            (vec![value, count], loose)
        } else {
            self.unify(operands, want)?
        };
        self.check_defined(Operation::Binary(op), operands[0].scalar_type(), at)?;
        Ok((operands, loose))
    }

    fn comparison(&mut self, op: CompareOp, left: &'a ast::Expr, right: &'a ast::Expr, at: Span) -> Check<Checked> {
        let operands = self.alike([left, right], None)?;
        if let (ExprType::Type(a), ExprType::Type(b), CompareOp::Eq | CompareOp::Ne) =
            (operands[0].ty(), operands[1].ty(), op)
        {
            let holds = fold::truth((a == b) == (op == CompareOp::Eq));
            return Ok(Checked::scalar(ExprKind::Operation(Operation::Compare(op), exprs(operands)), holds, at));
        }
        let (operands, _) = self.unify(operands, None)?;
        Ok(self.operation(Operation::Compare(op), operands, at))
    }

    fn short_circuit(&mut self, op: BinaryOp, left: &'a ast::Expr, right: &'a ast::Expr, at: Span) -> Check<Checked> {
        let first = self.typed(left, Type::Bool)?;
        if let Some(bits) = first.expr.constant {
            if (bits == 1) == (op == BinaryOp::Or) {
                self.pass.findings.has_dropped_code = true;
                return Ok(first.wrap(at, |condition| ExprKind::Decided { condition, taken: None, is_else: false }));
            }
            let condition = Box::new(first.expr);
            let second = self.typed(right, Type::Bool)?;
            return Ok(second.wrap(at, |taken| ExprKind::Decided { condition, taken: Some(taken), is_else: false }));
        }
        let before = self.statements();
        let second = self.in_branch(|this| this.typed(right, Type::Bool))?;
        let term = self.either(before, &[second.term()], Type::Bool, || {
            fold::binary(op, first.term().clone(), second.term().clone())
        });
        Ok(Checked::scalar(ExprKind::ShortCircuit(op, Box::new(first.expr), Box::new(second.expr)), term, at))
    }

    /// The term for a choice: `joined`, if the branches since `before` need no statement and `values` are cheap.
    pub(super) fn either(&mut self, before: u32, values: &[&Term], ty: Type, joined: impl FnOnce() -> Term) -> Term {
        let is_cheap = self.pass.mode.is_static || values.iter().all(|value| fold::is_cheap(value));
        if self.statements() == before && is_cheap {
            return self.pass.symbols.bounded(joined());
        }
        self.count_statement();
        self.pass.symbols.fresh(ty)
    }
}
