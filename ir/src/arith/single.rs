//! Single precision, and conversions to and from integers.

use super::{Fpu, class, flag, holds};
use crate::loops::CompareOp;

/// Guess: every NaN result has this pattern; payloads do not propagate.
pub const NAN_32: u32 = 0x7FD9_C07E;
pub(super) const SIGN: u32 = 1 << 31;
pub(super) const INFINITY: u32 = 0x7F80_0000;
const LEAST_NORMAL: u32 = 0x0080_0000;
const QUIET: u32 = 0x0040_0000;

/// The modes of `f32int`, in the order of its immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    NearestEven,
    Up,
    Down,
    TowardZero,
    NearestAway,
}

impl Rounding {
    pub fn from_code(code: u32) -> Option<Rounding> {
        use Rounding::*;
        [NearestEven, Up, Down, TowardZero, NearestAway].get(code as usize).copied()
    }
}

/// Guess: every `f32` operation, comparisons included, reads and writes a subnormal as a zero of its sign.
#[inline]
pub fn flush(bits: u32) -> u32 {
    if bits & INFINITY == 0 { bits & SIGN } else { bits }
}

#[inline]
pub(super) fn value(bits: u32) -> f32 {
    f32::from_bits(flush(bits))
}

#[inline]
pub(super) fn is_nan(bits: u32) -> bool {
    bits & !SIGN > INFINITY
}

#[inline]
fn is_signalling(bits: u32) -> bool {
    is_nan(bits) && bits & QUIET == 0
}

/// Orders numbers as integers, with -0 below +0.
#[inline]
fn rank(bits: u32) -> i32 {
    (bits ^ ((bits as i32 >> 31) as u32 >> 1)) as i32
}

#[inline]
pub fn from_i32(bits: u32) -> u32 {
    (bits as i32 as f32).to_bits()
}

#[inline]
pub fn from_u32(bits: u32) -> u32 {
    (bits as f32).to_bits()
}

/// `sufromui` of a `width`-bit integer, before rounding. Guess: the formula.
#[inline]
pub(super) fn centred(bits: u32, width: u32) -> f64 {
    let range = (1u64 << width) as f64;
    (2.0 * f64::from(bits) + 1.0 - range) / (2.0 * range)
}

/// `f32sufromui`.
#[inline]
pub fn centred32(bits: u32) -> u32 {
    (centred(bits, 32) as f32).to_bits()
}

pub fn class32(bits: u32) -> u8 {
    class(bits & SIGN != 0, f32::from_bits(bits).classify(), is_signalling(bits))
}

impl Fpu {
    /// Applies an operation whose result in `f64` is exact enough to be rounded again.
    #[inline(always)]
    fn rounded(&mut self, a: u32, b: u32, single: fn(f32, f32) -> f32, double: fn(f64, f64) -> f64) -> u32 {
        let result = single(value(a), value(b)).to_bits();
        if (LEAST_NORMAL + 1..INFINITY).contains(&(result & !SIGN)) || result & !SIGN == 0 {
            return result;
        }
        self.unusual(a, b, result, double)
    }

    #[cold]
    fn unusual(&mut self, a: u32, b: u32, result: u32, double: fn(f64, f64) -> f64) -> u32 {
        if is_nan(result) {
            return self.nan();
        }
        let exact = double(value(a).into(), value(b).into()).abs();
        if result & !SIGN == INFINITY {
            if exact.is_finite() {
                self.status |= flag::OVERFLOW;
            } else if value(a).is_finite() && value(b).is_finite() {
                self.status |= flag::DIVIDE_BY_ZERO;
            }
            return result;
        }
        // Guess: a result is too small if it still is after rounding to 24 bits.
        const ROUNDS_TO_NORMAL: f64 = f32::MIN_POSITIVE as f64 * (1.0 - 1.0 / (1 << 25) as f64);
        if exact < ROUNDS_TO_NORMAL { result & SIGN } else { result }
    }

    /// A NaN result. Whatever gives a NaN, or is given one, is invalid.
    pub(super) fn nan(&mut self) -> u32 {
        self.status |= flag::INVALID;
        NAN_32
    }

    #[inline]
    pub fn add32(&mut self, a: u32, b: u32) -> u32 {
        self.rounded(a, b, |a, b| a + b, |a, b| a + b)
    }

    #[inline]
    pub fn sub32(&mut self, a: u32, b: u32) -> u32 {
        self.rounded(a, b, |a, b| a - b, |a, b| a - b)
    }

    #[inline]
    pub fn mul32(&mut self, a: u32, b: u32) -> u32 {
        self.rounded(a, b, |a, b| a * b, |a, b| a * b)
    }

    /// Guess: correctly rounded, as is `sqrt32`.
    #[inline]
    pub fn div32(&mut self, a: u32, b: u32) -> u32 {
        self.rounded(a, b, |a, b| a / b, |a, b| a / b)
    }

    #[inline]
    pub fn sqrt32(&mut self, a: u32) -> u32 {
        self.rounded(a, a, |a, _| a.sqrt(), |a, _| a.sqrt())
    }

    /// `a * b + c`, as `axpy`, `mac`, `cmac` and `mix` compute it. Guess: not fused.
    #[inline]
    pub fn mul_add32(&mut self, a: u32, b: u32, c: u32) -> u32 {
        let product = self.mul32(a, b);
        self.add32(product, c)
    }

    /// `|a| + |b|`.
    #[inline]
    pub fn abs_add32(&mut self, a: u32, b: u32) -> u32 {
        self.add32(a & !SIGN, b & !SIGN)
    }

    /// Guess: -0 is below +0, and a signalling NaN gives way as a quiet one does.
    #[inline]
    fn extreme(&mut self, a: u32, b: u32, greatest: bool) -> u32 {
        let (a, b) = (flush(a), flush(b));
        match (is_nan(a), is_nan(b)) {
            (false, false) if (rank(a) > rank(b)) == greatest => a,
            (false, false) => b,
            (true, true) => self.nan(),
            (is_first_nan, _) => {
                self.status |= flag::INVALID;
                if is_first_nan { b } else { a }
            }
        }
    }

    /// One NaN gives the other operand.
    #[inline]
    pub fn min32(&mut self, a: u32, b: u32) -> u32 {
        self.extreme(a, b, false)
    }

    /// One NaN gives the other operand.
    #[inline]
    pub fn max32(&mut self, a: u32, b: u32) -> u32 {
        self.extreme(a, b, true)
    }

    #[inline]
    pub fn abs_max32(&mut self, a: u32, b: u32) -> u32 {
        self.max32(a & !SIGN, b & !SIGN)
    }

    /// `min(max(x, low), high)`, except that a NaN `x` stays NaN.
    #[inline]
    pub fn clamp32(&mut self, x: u32, low: u32, high: u32) -> u32 {
        if is_nan(x) {
            return self.nan();
        }
        let raised = self.max32(x, low);
        self.min32(raised, high)
    }

    /// Any NaN makes a comparison invalid.
    #[inline]
    pub fn compare32(&mut self, op: CompareOp, a: u32, b: u32) -> bool {
        if is_nan(a) || is_nan(b) {
            self.status |= flag::INVALID;
        }
        holds(op, value(a), value(b))
    }

    /// `f32int`: rounds to an integral float.
    #[inline]
    pub fn round32(&mut self, a: u32, mode: Rounding) -> u32 {
        if is_nan(a) {
            return self.nan();
        }
        let x = value(a);
        match mode {
            Rounding::NearestEven => x.round_ties_even(),
            Rounding::Up => x.ceil(),
            Rounding::Down => x.floor(),
            Rounding::TowardZero => x.trunc(),
            Rounding::NearestAway => x.round(),
        }
        .to_bits()
    }

    /// Guess: out of range a conversion saturates, a NaN gives 0, and both are invalid.
    #[inline]
    fn integer(&mut self, a: u32, least: i64, greatest: i64) -> u32 {
        let wide = value(a).round_ties_even() as i64;
        if is_nan(a) || !(least..=greatest).contains(&wide) {
            self.status |= flag::INVALID;
        }
        wide.clamp(least, greatest) as u32
    }

    /// `f32toi32`, which rounds to nearest even. A C cast is `round32(_, TowardZero)` first.
    #[inline]
    pub fn to_i32(&mut self, a: u32) -> u32 {
        self.integer(a, i32::MIN.into(), i32::MAX.into())
    }

    /// `f32toui32`, which rounds to nearest even.
    #[inline]
    pub fn to_u32(&mut self, a: u32) -> u32 {
        self.integer(a, 0, u32::MAX.into())
    }
}
