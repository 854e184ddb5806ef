//! The operations on scalars, each defined once in terms of the Loop IR. The checker evaluates constants with these
//! definitions, and lowering emits them.

use super::fold::{self, binary, with};
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind, UnaryOp};
use codelet_ir::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Negate,
    Not,
    Binary(BinaryOp),
    Compare(CompareOp),
    Convert(Type),
    Bitcast(Type),
    /// A function of one float, such as `sqrt`.
    Float(UnaryOp),
    Abs,
    Clamp,
    CopySign,
    IsNan,
    CountOnes,
    LeadingZeros,
    WorkerId,
}

impl Operation {
    /// The result for operands whose number and types suit the operation.
    pub fn apply(self, operands: impl IntoIterator<Item = Expr>) -> Expr {
        let mut operands = operands.into_iter();
        let mut next = || operands.next().expect("the operands have been counted");
        match self {
            Operation::Negate => fold::negate(next()),
            Operation::Not => fold::not(next()),
            Operation::Binary(op) => arithmetic(op, next(), next()),
            Operation::Compare(op) => fold::compare(op, next(), next()),
            Operation::Convert(ty) => convert(next(), ty),
            Operation::Bitcast(ty) => fold::bitcast(next(), ty),
            Operation::Float(op) => float_function(op, next()),
            Operation::Abs => match next() {
                x if x.ty.is_float() || x.ty.is_signed() => fold::unary(UnaryOp::Abs, x),
                x => x,
            },
            Operation::Clamp => clamp(next(), next(), next()),
            Operation::CopySign => copy_sign(next(), next()),
            Operation::IsNan => {
                let x = next();
                fold::compare(CompareOp::Ne, x.clone(), x)
            }
            Operation::CountOnes => fold::unary(UnaryOp::CountOnes, zero_extended(next())),
            Operation::LeadingZeros => {
                let x = next();
                let added = 32 - x.ty.bits();
                with(BinaryOp::Sub, fold::unary(UnaryOp::LeadingZeros, zero_extended(x)), added)
            }
            Operation::WorkerId => Expr::new(Type::U32, ExprKind::WorkerId),
        }
    }
}

fn arithmetic(op: BinaryOp, left: Expr, right: Expr) -> Expr {
    let ty = left.ty;
    match op {
        BinaryOp::Div if ty == Type::F16 => {
            fold::convert(binary(op, fold::convert(left, Type::F32), fold::convert(right, Type::F32)), ty)
        }
        BinaryOp::Rem if ty.is_float() => constant_remainder(left, right),
        BinaryOp::Shl | BinaryOp::Shr => binary(op, left, fold::convert(right, ty)),
        _ => binary(op, left, right),
    }
}

/// The prelude's is a loop, which no constant can hold. Both are exact, so they agree.
fn constant_remainder(left: Expr, right: Expr) -> Expr {
    let ty = left.ty;
    let flushed = |value: Expr| binary(BinaryOp::Mul, fold::convert(value, Type::F32), fold::float(Type::F32, 1.0));
    let [x, y] = [left, right].map(|operand| f32::from_bits(flushed(operand).as_const().expect("it is constant")));
    fold::convert(flushed(fold::float(Type::F32, x % y)), ty)
}

fn convert(value: Expr, ty: Type) -> Expr {
    if ty == Type::Bool && value.ty != ty {
        let zero = Expr::constant(value.ty, 0);
        return fold::compare(CompareOp::Ne, value, zero);
    }
    fold::convert(value, ty)
}

fn float_function(op: UnaryOp, x: Expr) -> Expr {
    use UnaryOp::*;
    let (ty, tile_has_half) = (x.ty, matches!(op, Exp | Exp2 | Ln | Log2 | Tanh | Sigmoid));
    let operand = if tile_has_half { x } else { fold::convert(x, Type::F32) };
    fold::convert(fold::unary(op, operand), ty)
}

fn clamp(x: Expr, low: Expr, high: Expr) -> Expr {
    if x.ty.is_float() {
        return fold::fold(Expr::new(x.ty, ExprKind::Clamp(Box::new(x), Box::new(low), Box::new(high))));
    }
    binary(BinaryOp::Min, binary(BinaryOp::Max, x, low), high)
}

fn copy_sign(magnitude: Expr, sign: Expr) -> Expr {
    let (ty, bits) = (sign.ty, fold::unsigned(sign.ty));
    let part = |value, mask| with(BinaryOp::And, fold::bitcast(value, bits), mask);
    fold::bitcast(binary(BinaryOp::Or, part(magnitude, bits.mask() / 2), part(sign, bits.mask() / 2 + 1)), ty)
}

fn zero_extended(x: Expr) -> Expr {
    let bits = fold::unsigned(x.ty);
    fold::convert(fold::convert(x, bits), Type::U32)
}

/// The type in which reductions take products and sums of a `ty`.
pub fn widened(ty: Type) -> Type {
    if ty.is_float() { Type::F32 } else { fold::word(ty) }
}

/// The bits of the least and the greatest finite value.
pub fn extremes(ty: Type) -> (u32, u32) {
    match ty {
        Type::F32 => (f32::MIN.to_bits(), f32::MAX.to_bits()),
        Type::F16 => (0xFBFF, 0x7BFF),
        _ => (ty.limits().0 as u32, ty.limits().1 as u32),
    }
}
