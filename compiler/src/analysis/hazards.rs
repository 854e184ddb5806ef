//! What could go wrong in evaluating an expression, judged by the expression alone.

use codelet_ir::loops::{Array, BinaryOp, Expr, ExprKind, Kernel, UnaryOp};
use codelet_ir::signature::Shape;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hazard {
    /// An element or a row may not exist.
    Access,
    /// An integer divisor may be zero.
    Division,
    /// A float operation that traps on ordinary values, so that authors guard it.
    Trap,
}

/// That of the outermost operation of `expr`.
pub fn hazard(expr: &Expr) -> Option<Hazard> {
    use UnaryOp::*;
    match &expr.kind {
        ExprKind::Load(_) | ExprKind::Len(_, Some(_)) => Some(Hazard::Access),
        ExprKind::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => match divisor.as_const() {
            None | Some(0) if expr.ty.is_integer() => Some(Hazard::Division),
            None => Some(Hazard::Trap),
            Some(_) => None,
        },
        ExprKind::Unary(Sqrt | Rsqrt | Exp | Exp2 | Ln | Log2, _) => Some(Hazard::Trap),
        _ => None,
    }
}

/// Whether an engine that checks could stop at `expr`.
pub fn can_fault(expr: &Expr) -> bool {
    expr.any(&mut |part| matches!(hazard(part), Some(Hazard::Access | Hazard::Division)))
}

/// Whether the outermost operation of `expr` is one that authors guard, since it fails on ordinary values.
pub fn is_guarded_operation(expr: &Expr) -> bool {
    matches!(hazard(expr), Some(Hazard::Division | Hazard::Trap))
}

/// Whether `expr` divides by an integer that is not a constant, which the tile does in a loop.
pub fn has_long_division(expr: &Expr) -> bool {
    expr.any(&mut |part| hazard(part) == Some(Hazard::Division))
}

/// Whether traps are on, and something in `expr` can raise an exception.
pub fn may_trap(kernel: &Kernel, expr: &Expr) -> bool {
    kernel.traps && expr.any(&mut Expr::can_raise)
}

/// Whether `expr` may be evaluated anywhere, whatever its variables hold.
pub fn is_harmless(kernel: &Kernel, expr: &Expr) -> bool {
    let is_scalar =
        |array: Array| matches!(array, Array::Field(id) if kernel.signature.field(id).shape == Shape::Scalar);
    !expr.any(&mut |part| match &part.kind {
        ExprKind::Load(place) => !is_scalar(place.array) || place.index.as_const().is_none(),
        _ => hazard(part).is_some() || kernel.traps && part.can_raise(),
    })
}
