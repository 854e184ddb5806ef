//! The values that an `f32` expression can have, other than NaN.

use codelet_ir::loops::{BinaryOp, Expr, ExprKind, UnaryOp};
use codelet_ir::types::Type;

#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub low: f32,
    pub high: f32,
    /// Whether it never has a fraction.
    pub is_whole: bool,
}

impl Span {
    pub const ANY: Span = Span { low: f32::NEG_INFINITY, high: f32::INFINITY, is_whole: false };

    pub fn of(expr: &Expr) -> Span {
        use UnaryOp::*;
        match &expr.kind {
            _ if expr.ty != Type::F32 => Span::ANY,
            ExprKind::Const(bits) if !f32::from_bits(*bits).is_nan() => {
                let value = f32::from_bits(*bits);
                Span { low: value, high: value, is_whole: value == value.trunc() }
            }
            ExprKind::Unary(Floor | Ceil | Trunc | RoundEven | RoundAway, operand) => {
                let Span { low, high, .. } = Span::of(operand);
                Span { low: low.floor(), high: high.ceil(), is_whole: true }
            }
            ExprKind::Clamp(x, low, high) => Span::of(x).bounded(BinaryOp::Max, low).bounded(BinaryOp::Min, high),
            ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) => {
                let (x, bound) = if a.as_const().is_some() { (b, a) } else { (a, b) };
                // In place of a NaN these give the bound.
                Span::of(x).bounded(*op, bound).or(Span::of(bound))
            }
            ExprKind::Select(_, yes, no) => Span::of(yes).or(Span::of(no)),
            _ => Span::ANY,
        }
    }

    fn or(self, other: Span) -> Span {
        Span {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            is_whole: self.is_whole && other.is_whole,
        }
    }

    /// The `min` or `max` with `bound`. One that is not a constant may be NaN, and then holds nothing back.
    fn bounded(self, op: BinaryOp, bound: &Expr) -> Span {
        let other = Span::of(bound);
        if bound.as_const().is_none() || other.low != other.high {
            return self.or(other);
        }
        let apply = |end: f32| if op == BinaryOp::Min { end.min(other.low) } else { end.max(other.low) };
        Span { low: apply(self.low), high: apply(self.high), is_whole: self.is_whole && other.is_whole }
    }
}
