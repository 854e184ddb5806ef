//! The value of each operation of the Loop IR, on bits. The interpreter runs these, and the compiler folds with them.

use super::{BinaryOp, CompareOp, Expr, ExprKind, UnaryOp};
use crate::arith::elementary::Function;
use crate::arith::{self, FpControl, Fpu, Rounding};
use crate::types::Type;
use smallvec::SmallVec;

/// The value of an operation whose operands are all constants.
///
/// `None` also for a division by zero, and for a value that depends on the `f16` overflow mode.
pub fn constant(expr: &Expr) -> Option<u32> {
    let operands: SmallVec<[u32; 3]> = expr.operands().into_iter().map(Expr::as_const).collect::<Option<_>>()?;
    let in_mode = |control| operation(&mut Fpu::new(FpControl(control)), expr, &operands);
    let value = in_mode(0)?;
    (expr.ty != Type::F16 || in_mode(FpControl::NAN_ON_OVERFLOW) == Some(value)).then_some(value)
}

/// The value of `expr` given those of its operands. `None` for a division by zero, and for what is
/// no operation: a variable, a member, a length, a load or the worker's number.
pub fn operation(fpu: &mut Fpu, expr: &Expr, operands: &[u32]) -> Option<u32> {
    Some(match (&expr.kind, operands) {
        (ExprKind::Const(bits), []) => *bits,
        (ExprKind::Unary(op, operand), &[a]) => unary(fpu, *op, operand.ty, a),
        (ExprKind::Binary(op, ..), &[a, b]) => binary(fpu, *op, expr.ty, a, b)?,
        (ExprKind::Compare(op, left, _), &[a, b]) => compare(fpu, *op, left.ty, a, b).into(),
        (ExprKind::Select(..), &[0, _, chosen] | &[_, chosen, _]) => chosen,
        (ExprKind::Clamp(..), &[x, low, high]) => clamp(fpu, expr.ty, x, low, high),
        (ExprKind::Convert(operand), &[a]) => convert(fpu, operand.ty, expr.ty, a),
        (ExprKind::Bitcast(_), &[a]) => a,
        _ => return None,
    })
}

/// `ty` is the type of the operand.
pub fn unary(fpu: &mut Fpu, op: UnaryOp, ty: Type, a: u32) -> u32 {
    use UnaryOp::*;
    match (op, ty, Function::of(op)) {
        (_, Type::F16, Some(function)) => fpu.elementary16(function, a as u16).into(),
        (_, _, Some(function)) => fpu.elementary32(function, a),
        (Not, ..) => !a & ty.mask(),
        (Abs, Type::F32, _) => fpu.abs_add32(a, 0),
        (Abs, Type::F16, _) => fpu.abs_max16(a as u16, a as u16).into(),
        (Abs, ..) => ty.integer(a).unsigned_abs() as u32 & ty.mask(),
        (CountOnes, ..) => a.count_ones(),
        (LeadingZeros, ..) => a.leading_zeros(),
        (Sqrt, ..) => fpu.sqrt32(a),
        (Floor, ..) => fpu.round32(a, Rounding::Down),
        (Ceil, ..) => fpu.round32(a, Rounding::Up),
        (Trunc, ..) => fpu.round32(a, Rounding::TowardZero),
        (RoundEven, ..) => fpu.round32(a, Rounding::NearestEven),
        (RoundAway, ..) => fpu.round32(a, Rounding::NearestAway),
        (Centred, Type::U16, _) => arith::centred16(a as u16).into(),
        (Centred, ..) => arith::centred32(a),
        (Rsqrt | Exp | Exp2 | Ln | Log2 | Tanh | Sigmoid, _, None) => unreachable!("{op:?} is an elementary function"),
    }
}

/// `None` for an integer division by zero.
#[inline]
pub fn binary(fpu: &mut Fpu, op: BinaryOp, ty: Type, a: u32, b: u32) -> Option<u32> {
    use BinaryOp::*;
    let (x, y) = (ty.integer(a), ty.integer(b));
    let bits = match (op, ty) {
        (Add, Type::F32) => fpu.add32(a, b),
        (Sub, Type::F32) => fpu.sub32(a, b),
        (Mul, Type::F32) => fpu.mul32(a, b),
        (Div, Type::F32) => fpu.div32(a, b),
        (Min, Type::F32) => fpu.min32(a, b),
        (Max, Type::F32) => fpu.max32(a, b),
        (Add, Type::F16) => fpu.add16(a as u16, b as u16).into(),
        (Sub, Type::F16) => fpu.sub16(a as u16, b as u16).into(),
        (Mul, Type::F16) => fpu.mul16(a as u16, b as u16).into(),
        (Min, Type::F16) => fpu.min16(a as u16, b as u16).into(),
        (Max, Type::F16) => fpu.max16(a as u16, b as u16).into(),
        (Add, _) => a.wrapping_add(b),
        (Sub, _) => a.wrapping_sub(b),
        (Mul, _) => a.wrapping_mul(b),
        (Div, _) => x.checked_div(y)? as u32,
        (Rem, _) => x.checked_rem(y)? as u32,
        (Min, _) => x.min(y) as u32,
        (Max, _) => x.max(y) as u32,
        (And, _) => a & b,
        (Or, _) => a | b,
        (Xor, _) => a ^ b,
        (Shl, _) => a << (b % ty.bits()),
        (Shr, _) => (x >> (b % ty.bits())) as u32,
    };
    Some(bits & ty.mask())
}

#[inline]
pub fn compare(fpu: &mut Fpu, op: CompareOp, ty: Type, a: u32, b: u32) -> bool {
    let order = ty.integer(a).cmp(&ty.integer(b));
    match (op, ty) {
        (_, Type::F32) => fpu.compare32(op, a, b),
        (_, Type::F16) => fpu.compare16(op, a as u16, b as u16),
        (CompareOp::Eq, _) => order.is_eq(),
        (CompareOp::Ne, _) => order.is_ne(),
        (CompareOp::Lt, _) => order.is_lt(),
        (CompareOp::Le, _) => order.is_le(),
        (CompareOp::Gt, _) => order.is_gt(),
        (CompareOp::Ge, _) => order.is_ge(),
    }
}

pub fn clamp(fpu: &mut Fpu, ty: Type, x: u32, low: u32, high: u32) -> u32 {
    if ty == Type::F16 { fpu.clamp16(x as u16, low as u16, high as u16).into() } else { fpu.clamp32(x, low, high) }
}

pub fn convert(fpu: &mut Fpu, from: Type, to: Type, a: u32) -> u32 {
    let single = match from {
        _ if from == to => return a,
        Type::F32 => a,
        Type::F16 => fpu.widen(a as u16),
        _ if !to.is_float() => return from.integer(a) as u32 & to.mask(),
        Type::U32 => arith::from_u32(a),
        _ => arith::from_i32(from.integer(a) as u32),
    };
    match to {
        Type::F32 => single,
        Type::F16 => fpu.narrow(single).into(),
        _ => {
            let whole = fpu.round32(single, Rounding::TowardZero);
            let wide = if to == Type::U32 { fpu.to_u32(whole).into() } else { i64::from(fpu.to_i32(whole) as i32) };
            let (least, greatest) = to.limits();
            wide.clamp(least, greatest) as u32 & to.mask()
        }
    }
}

impl Type {
    /// The least and the greatest number of an integer type or `bool`.
    pub fn limits(self) -> (i64, i64) {
        let mask = i64::from(self.mask());
        if self.is_signed() { (-(mask / 2) - 1, mask / 2) } else { (0, mask) }
    }

    pub fn is_nan(self, bits: u32) -> bool {
        match self {
            Type::F16 => bits & 0x7FFF > 0x7C00,
            Type::F32 => f32::from_bits(bits).is_nan(),
            _ => false,
        }
    }

    /// A value as `print` shows it: the shortest decimal that gives a float back.
    pub fn show(self, bits: u32) -> String {
        match self {
            Type::Bool => (bits != 0).to_string(),
            Type::F32 => format!("{:?}", f32::from_bits(bits)),
            Type::F16 => {
                let value = half::f16::from_bits(bits as u16).to_f32();
                let rounded = (0..5).filter_map(|digits| format!("{value:.digits$e}").parse::<f32>().ok());
                let mut exact = rounded.filter(|&short| u32::from(half::f16::from_f32(short).to_bits()) == bits);
                format!("{:?}", if value.fract() == 0.0 { value } else { exact.next().unwrap_or(value) })
            }
            _ => self.integer(bits).to_string(),
        }
    }
}
