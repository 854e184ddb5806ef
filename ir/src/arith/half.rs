//! Half precision. Subnormals work, and no arithmetic ever gives an infinity.
//!
//! Operations go through `f32`, whose 24 bits are enough for the second rounding to do no harm.

use super::elementary::Function;
use super::single;
use super::{Fpu, class, flag};
use crate::loops::CompareOp;
use ::half::f16;

/// Guess: every NaN result has this pattern.
pub const NAN_16: u16 = 0x7ECE;
/// 65504, at which an overflow saturates.
pub const MAX_16: u16 = 0x7BFF;
const SIGN: u16 = 0x8000;
const INFINITY: u16 = 0x7C00;
const QUIET: u16 = 0x0200;

/// The same number, infinity or kind of NaN as an `f32`.
#[inline]
fn extend(bits: u16) -> u32 {
    if bits & !SIGN > INFINITY {
        return u32::from(bits & SIGN) << 16 | single::INFINITY | u32::from(bits & 0x3FF) << 13;
    }
    f16::from_bits(bits).to_f32().to_bits()
}

/// Undoes `extend`.
#[inline]
fn restore(bits: u32) -> u16 {
    if single::is_nan(bits) { NAN_16 } else { f16::from_f32(f32::from_bits(bits)).to_bits() }
}

/// `f16v2sufromui`, for one lane.
pub fn centred16(bits: u16) -> u16 {
    f16::from_f32(single::centred(bits.into(), 16) as f32).to_bits()
}

pub fn class16(bits: u16) -> u8 {
    class(bits & SIGN != 0, f16::from_bits(bits).classify(), bits & QUIET == 0)
}

impl Fpu {
    /// `f16` to `f32`. Guess: an infinity becomes NaN, here and so in all `f16` arithmetic.
    #[inline]
    pub fn widen(&mut self, a: u16) -> u32 {
        if a & INFINITY != INFINITY {
            return extend(a);
        }
        self.nan()
    }

    /// `f32` to `f16`. Guess: an infinity overflows like any other large number.
    #[inline]
    pub fn narrow(&mut self, a: u32) -> u16 {
        if !self.control.is_stochastic() {
            return self.narrow_to_nearest(a);
        }
        // Guess: round away from zero when 16 random bits, as a fraction, are below the remainder.
        let chance = f32::from(self.noise as u16) / 65536.0;
        self.noise = self.noise.rotate_right(16);
        let magnitude = f32::from_bits(single::flush(a)).abs();
        if magnitude.is_nan() || magnitude >= 65536.0 {
            return self.narrow_to_nearest(a);
        }
        let binade = f32::from_bits(a & single::INFINITY).max(f16::MIN_POSITIVE.to_f32());
        let step = binade / 1024.0;
        let steps = magnitude / step;
        let rounded = (steps.trunc() + f32::from(u8::from(chance < steps.fract()))) * step;
        self.narrow_to_nearest(rounded.to_bits() | a & single::SIGN)
    }

    #[inline]
    fn narrow_to_nearest(&mut self, a: u32) -> u16 {
        let result = restore(a);
        if result & INFINITY != INFINITY {
            return result;
        }
        if single::is_nan(a) {
            self.status |= flag::INVALID;
            return NAN_16;
        }
        self.status |= flag::OVERFLOW;
        if self.control.is_nan_on_overflow() {
            self.status |= flag::INVALID;
            return NAN_16;
        }
        result & SIGN | MAX_16
    }

    /// Guess: sums and products round stochastically when conversions do.
    #[inline(always)]
    fn through_single(&mut self, a: u16, b: u16, op: fn(&mut Fpu, u32, u32) -> u32) -> u16 {
        let (a, b) = (self.widen(a), self.widen(b));
        let result = op(self, a, b);
        self.narrow(result)
    }

    #[inline]
    pub fn add16(&mut self, a: u16, b: u16) -> u16 {
        self.through_single(a, b, Fpu::add32)
    }

    #[inline]
    pub fn sub16(&mut self, a: u16, b: u16) -> u16 {
        self.through_single(a, b, Fpu::sub32)
    }

    #[inline]
    pub fn mul16(&mut self, a: u16, b: u16) -> u16 {
        self.through_single(a, b, Fpu::mul32)
    }

    #[inline]
    pub fn abs_add16(&mut self, a: u16, b: u16) -> u16 {
        self.through_single(a, b, Fpu::abs_add32)
    }

    /// Guess: `min`, `max`, `clamp` and the comparisons keep infinities as they are.
    #[inline]
    pub fn min16(&mut self, a: u16, b: u16) -> u16 {
        restore(self.min32(extend(a), extend(b)))
    }

    #[inline]
    pub fn max16(&mut self, a: u16, b: u16) -> u16 {
        restore(self.max32(extend(a), extend(b)))
    }

    #[inline]
    pub fn abs_max16(&mut self, a: u16, b: u16) -> u16 {
        self.max16(a & !SIGN, b & !SIGN)
    }

    #[inline]
    pub fn clamp16(&mut self, x: u16, low: u16, high: u16) -> u16 {
        restore(self.clamp32(extend(x), extend(low), extend(high)))
    }

    #[inline]
    pub fn compare16(&mut self, op: CompareOp, a: u16, b: u16) -> bool {
        self.compare32(op, extend(a), extend(b))
    }

    /// The `f32` function, rounded to nearest whatever the mode.
    pub fn elementary16(&mut self, function: Function, a: u16) -> u16 {
        let wide = self.widen(a);
        let result = self.elementary32(function, wide);
        self.narrow_to_nearest(result)
    }
}
