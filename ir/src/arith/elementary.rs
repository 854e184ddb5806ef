//! The one definition of each transcendental function.
//!
//! Each is a branch-free sequence of `Operations` on 32-bit lanes, so an engine may run it on scalars
//! or turn it into vector code and get the same bits, NaN payloads apart.
//!
//! Guess: the tile's results are close to these. Graphcore does not publish its algorithms.

use super::single::{INFINITY, SIGN, is_nan, value};
use super::{Fpu, NAN_32, flag};
use crate::loops::{CompareOp, UnaryOp};
use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Operations on untyped 32-bit lanes. Those on floats round to nearest even, are never fused, and
/// flush subnormal operands and results to zero.
pub trait Operations {
    type Value: Copy;

    fn constant(&mut self, bits: u32) -> Self::Value;
    fn add(&mut self, a: Self::Value, b: Self::Value) -> Self::Value;
    fn sub(&mut self, a: Self::Value, b: Self::Value) -> Self::Value;
    fn mul(&mut self, a: Self::Value, b: Self::Value) -> Self::Value;
    fn div(&mut self, a: Self::Value, b: Self::Value) -> Self::Value;
    fn sqrt(&mut self, a: Self::Value) -> Self::Value;
    /// `if a < b { then } else { otherwise }`, comparing floats.
    fn select_less(&mut self, a: Self::Value, b: Self::Value, then: Self::Value, otherwise: Self::Value)
    -> Self::Value;
    fn and(&mut self, a: Self::Value, b: Self::Value) -> Self::Value;
    fn or(&mut self, a: Self::Value, b: Self::Value) -> Self::Value;
    /// Wraps, as does `int_sub`.
    fn int_add(&mut self, a: Self::Value, b: Self::Value) -> Self::Value;
    fn int_sub(&mut self, a: Self::Value, b: Self::Value) -> Self::Value;
    fn shift_left(&mut self, a: Self::Value, count: u32) -> Self::Value;
    fn shift_right_signed(&mut self, a: Self::Value, count: u32) -> Self::Value;
    /// From a signed integer.
    fn int_to_float(&mut self, a: Self::Value) -> Self::Value;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Exp,
    Exp2,
    Ln,
    Log2,
    Tanh,
    Sigmoid,
    Rsqrt,
}

impl Function {
    pub fn of(op: UnaryOp) -> Option<Function> {
        Some(match op {
            UnaryOp::Exp => Function::Exp,
            UnaryOp::Exp2 => Function::Exp2,
            UnaryOp::Ln => Function::Ln,
            UnaryOp::Log2 => Function::Log2,
            UnaryOp::Tanh => Function::Tanh,
            UnaryOp::Sigmoid => Function::Sigmoid,
            UnaryOp::Rsqrt => Function::Rsqrt,
            _ => return None,
        })
    }

    /// The function of an `f32`. For an `f16`, widen, apply this and narrow.
    pub fn apply<O: Operations>(self, o: &mut O, x: O::Value) -> O::Value {
        match self {
            Function::Exp => exp(o, x),
            Function::Exp2 => exp2(o, x),
            Function::Ln => ln(o, x),
            Function::Log2 => log2(o, x),
            Function::Tanh => tanh(o, x),
            Function::Sigmoid => sigmoid(o, x),
            Function::Rsqrt => eval!(o, div([1.0], sqrt(x))),
        }
    }
}

/// Spells nested calls of `Operations`. `[1.5]` is a float constant and `{0xFF}` a bit pattern.
macro_rules! eval {
    ($o:ident, [$float:expr]) => { $o.constant(f32::to_bits($float)) };
    ($o:ident, {$bits:expr}) => { $o.constant($bits) };
    ($o:ident, $count:literal) => { $count };
    ($o:ident, $op:ident($($head:tt $(($($inner:tt)*))?),*)) => {
        eval!(@call $o $op () $(($head $(($($inner)*))?))*)
    };
    ($o:ident, $value:ident) => { $value };
    (@call $o:ident $op:ident ($($done:ident)*) ($($next:tt)*) $($rest:tt)*) => {{
        let operand = eval!($o, $($next)*);
        eval!(@call $o $op ($($done)* operand) $($rest)*)
    }};
    (@call $o:ident $op:ident ($($done:ident)*)) => { $o.$op($($done),*) };
}
use eval;

/// Adding this leaves the nearest integer in the low bits of the sum.
const ROUNDER: f32 = 12_582_912.0;
/// ln 2 and 1 / ln 2, each as a part short enough for exact products and the rest.
const LN_2_HIGH: f32 = 355.0 / 512.0;
const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
const LOG2_E_HIGH: f32 = 2955.0 / 2048.0;
const LOG2_E_LOW: f32 = (std::f64::consts::LOG2_E - LOG2_E_HIGH as f64) as f32;

/// Coefficients come highest power first.
fn polynomial<O: Operations>(o: &mut O, x: O::Value, coefficients: &[f32]) -> O::Value {
    let first = eval!(o, [coefficients[0]]);
    coefficients[1..].iter().fold(first, |sum, &coefficient| eval!(o, add(mul(sum, x), [coefficient])))
}

/// Lets a NaN through.
fn limit<O: Operations>(o: &mut O, x: O::Value, bound: f32) -> O::Value {
    let x = eval!(o, select_less(x, [-bound], [-bound], x));
    eval!(o, select_less([bound], x, [bound], x))
}

/// e^r * 2^n for |r| <= ln(2) / 2, where `rounded` is n + `ROUNDER`.
fn scaled_exp<O: Operations>(o: &mut O, r: O::Value, rounded: O::Value) -> O::Value {
    let series = polynomial(o, r, &[1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5]);
    let near_one = eval!(o, add(add(mul(mul(r, r), series), r), [1.0]));
    // 2^n may be no float, so it is applied as two factors.
    let n = eval!(o, int_sub(rounded, [ROUNDER]));
    let half = eval!(o, shift_right_signed(n, 1));
    let first = eval!(o, int_add(shift_left(half, 23), [1.0]));
    let second = eval!(o, int_add(shift_left(int_sub(n, half), 23), [1.0]));
    eval!(o, mul(mul(near_one, first), second))
}

fn exp<O: Operations>(o: &mut O, x: O::Value) -> O::Value {
    let x = limit(o, x, 90.0);
    let rounded = eval!(o, add(mul(x, [LOG2_E]), [ROUNDER]));
    let n = eval!(o, sub(rounded, [ROUNDER]));
    let r = eval!(o, sub(sub(x, mul(n, [LN_2_HIGH])), mul(n, [LN_2_LOW])));
    scaled_exp(o, r, rounded)
}

fn exp2<O: Operations>(o: &mut O, x: O::Value) -> O::Value {
    let x = limit(o, x, 130.0);
    let rounded = eval!(o, add(x, [ROUNDER]));
    let r = eval!(o, mul(sub(x, sub(rounded, [ROUNDER])), [LN_2]));
    scaled_exp(o, r, rounded)
}

/// Gives `[n, f, h, t]` where x = 2^n (1 + f) and ln(1 + f) = f - h + t, in falling order of size.
fn split_logarithm<O: Operations>(o: &mut O, x: O::Value) -> [O::Value; 4] {
    let n = eval!(o, shift_right_signed(int_sub(x, [FRAC_1_SQRT_2]), 23));
    let f = eval!(o, sub(int_sub(x, shift_left(n, 23)), [1.0]));
    // ln(1 + f) = 2 artanh(s).
    let s = eval!(o, div(f, add(f, [2.0])));
    let square = eval!(o, mul(s, s));
    let series = polynomial(o, square, &[2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0]);
    let h = eval!(o, mul(mul(f, f), [0.5]));
    [eval!(o, int_to_float(n)), f, h, eval!(o, mul(s, add(h, mul(square, series))))]
}

/// `result` if `x` is positive and finite, and otherwise what any logarithm gives.
fn logarithm_or_special<O: Operations>(o: &mut O, x: O::Value, result: O::Value) -> O::Value {
    let result = eval!(o, select_less(x, { INFINITY }, result, x));
    let result = eval!(o, select_less(x, [f32::MIN_POSITIVE], [f32::NEG_INFINITY], result));
    eval!(o, select_less(x, [0.0], { NAN_32 }, result))
}

fn ln<O: Operations>(o: &mut O, x: O::Value) -> O::Value {
    let [n, f, h, t] = split_logarithm(o, x);
    let result = eval!(o, add(mul(n, [LN_2_HIGH]), sub(f, sub(h, add(t, mul(n, [LN_2_LOW]))))));
    logarithm_or_special(o, x, result)
}

fn log2<O: Operations>(o: &mut O, x: O::Value) -> O::Value {
    let [n, f, h, t] = split_logarithm(o, x);
    let high = eval!(o, and(sub(f, h), { 0xFFFF_F000 }));
    let low = eval!(o, add(sub(sub(f, high), h), t));
    let small = eval!(o, add(mul(add(low, high), [LOG2_E_LOW]), mul(low, [LOG2_E_HIGH])));
    let result = eval!(o, add(add(small, mul(high, [LOG2_E_HIGH])), n));
    logarithm_or_special(o, x, result)
}

fn tanh<O: Operations>(o: &mut O, x: O::Value) -> O::Value {
    const NEAR: f32 = 0.75;
    let a = eval!(o, and(x, { !SIGN }));
    // Near zero a - a^3 P / Q, from Lambert's continued fraction; elsewhere 1 - 2 / (e^2a + 1).
    let square = eval!(o, mul(a, a));
    let p = polynomial(o, square, &[27.0, 2772.0, 45045.0]);
    let q = polynomial(o, square, &[28.0, 3150.0, 62370.0, 135_135.0]);
    let twice = eval!(o, add(a, a));
    let growth = exp(o, twice);
    let numerator = eval!(o, select_less(a, [NEAR], mul(mul(a, square), p), [2.0]));
    let denominator = eval!(o, select_less(a, [NEAR], q, add(growth, [1.0])));
    eval!(o, or(sub(select_less(a, [NEAR], a, [1.0]), div(numerator, denominator)), and(x, { SIGN })))
}

fn sigmoid<O: Operations>(o: &mut O, x: O::Value) -> O::Value {
    let falling = eval!(o, or(x, { SIGN }));
    let decay = exp(o, falling);
    let lower = eval!(o, div(decay, add(decay, [1.0])));
    eval!(o, select_less(x, [0.0], lower, sub([1.0], lower)))
}

impl Fpu {
    pub fn elementary32(&mut self, function: Function, a: u32) -> u32 {
        let result = function.apply(&mut Scalar, a);
        if is_nan(result) {
            return self.nan();
        }
        if result & !SIGN == INFINITY && value(a).is_finite() {
            self.status |= if value(a) == 0.0 { flag::DIVIDE_BY_ZERO } else { flag::OVERFLOW };
        }
        result
    }
}

/// The operations on one lane.
pub struct Scalar;

impl Operations for Scalar {
    type Value = u32;

    fn constant(&mut self, bits: u32) -> u32 {
        bits
    }

    fn add(&mut self, a: u32, b: u32) -> u32 {
        Fpu::default().add32(a, b)
    }

    fn sub(&mut self, a: u32, b: u32) -> u32 {
        Fpu::default().sub32(a, b)
    }

    fn mul(&mut self, a: u32, b: u32) -> u32 {
        Fpu::default().mul32(a, b)
    }

    fn div(&mut self, a: u32, b: u32) -> u32 {
        Fpu::default().div32(a, b)
    }

    fn sqrt(&mut self, a: u32) -> u32 {
        Fpu::default().sqrt32(a)
    }

    fn select_less(&mut self, a: u32, b: u32, then: u32, otherwise: u32) -> u32 {
        if Fpu::default().compare32(CompareOp::Lt, a, b) { then } else { otherwise }
    }

    fn and(&mut self, a: u32, b: u32) -> u32 {
        a & b
    }

    fn or(&mut self, a: u32, b: u32) -> u32 {
        a | b
    }

    fn int_add(&mut self, a: u32, b: u32) -> u32 {
        a.wrapping_add(b)
    }

    fn int_sub(&mut self, a: u32, b: u32) -> u32 {
        a.wrapping_sub(b)
    }

    fn shift_left(&mut self, a: u32, count: u32) -> u32 {
        a << count
    }

    fn shift_right_signed(&mut self, a: u32, count: u32) -> u32 {
        (a as i32 >> count) as u32
    }

    fn int_to_float(&mut self, a: u32) -> u32 {
        super::from_i32(a)
    }
}
