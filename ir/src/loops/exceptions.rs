//! Which floating-point exceptions an expression raises.
//!
//! An operation raises those of its arithmetic, but for two rules. `x != x`, the test for a NaN, raises none. And an
//! operand that is not needed, as the source's `if`, `&&` and `||` would skip it, raises none if it is only arithmetic.

use super::{BinaryOp, CompareOp, Expr, ExprKind, UnaryOp};
use crate::types::Type;

impl Expr {
    /// The float that the expression tests for a NaN.
    pub fn as_nan_test(&self) -> Option<&Expr> {
        match &self.kind {
            ExprKind::Compare(CompareOp::Ne, a, b) if a.ty.is_float() && a == b => Some(a),
            _ => None,
        }
    }

    /// Whether the outermost operation raises an exception for some operands.
    pub fn can_raise(&self) -> bool {
        match &self.kind {
            ExprKind::Unary(UnaryOp::Centred, _) => false,
            ExprKind::Unary(..) | ExprKind::Binary(..) | ExprKind::Clamp(..) => self.ty.is_float(),
            ExprKind::Compare(_, a, _) => a.ty.is_float() && self.as_nan_test().is_none(),
            ExprKind::Convert(from) => from.ty.is_float() || self.ty == Type::F16 && from.ty.limits().1 > 65504,
            _ => false,
        }
    }

    /// Whether an expression reads no array, and divides by no integer that could be zero.
    pub fn is_only_arithmetic(&self) -> bool {
        !self.any(&mut |part| match &part.kind {
            ExprKind::Load(_) | ExprKind::Len(_, Some(_)) => true,
            ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => {
                part.ty.is_integer() && matches!(divisor.as_const(), None | Some(0))
            }
            _ => false,
        })
    }

    /// The value that the first operand must have for the one at `position` to be needed, if it is not always.
    pub fn operand_needs(&self, position: usize) -> Option<bool> {
        match (&self.kind, position) {
            (ExprKind::Select(..), 1 | 2) => Some(position == 1),
            (ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), ..), 1) if self.ty == Type::Bool => {
                Some(*op == BinaryOp::And)
            }
            _ => None,
        }
    }
}
