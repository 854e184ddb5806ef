//! The tile's arithmetic, on bits: an `f32` travels as a `u32` and an `f16` as a `u16`.
//!
//! Every engine is held to these definitions. They give the same results whatever the host's
//! flush-to-zero mode. A comment that starts with "Guess" marks the one home of a behaviour that
//! Graphcore does not document; `spec/machine.md` lists them.

pub mod decimal;
pub mod elementary;
mod half;
pub mod matrix;
pub mod permute;
mod random;
mod single;

pub use self::half::{MAX_16, NAN_16, centred16, class16};
pub use random::{Generator, bernoulli, normal};
pub use single::{NAN_32, Rounding, centred32, class32, flush, from_i32, from_u32};

use crate::loops::CompareOp;

/// Exception flags. Each has the same bit in `$FP_STS`, `$FP_CLR` and `$FP_CTL`.
pub mod flag {
    pub const INVALID: u32 = 1;
    pub const DIVIDE_BY_ZERO: u32 = 2;
    pub const OVERFLOW: u32 = 4;
    pub const ALL: u32 = 7;
}

/// The value of `$FP_CTL`. Guess: it is 0 unless the caller says otherwise, and its `RND` field is ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct FpControl(pub u32);

impl FpControl {
    /// Trap on every exception.
    pub const TRAPS: u32 = flag::ALL;
    /// `ESR`: round to `f16` stochastically.
    pub const STOCHASTIC: u32 = 1 << 19;
    /// `NANOO`: an `f16` overflow gives NaN instead of saturating.
    pub const NAN_ON_OVERFLOW: u32 = 1 << 20;

    /// The flags that trap.
    #[inline]
    pub fn traps(self) -> u32 {
        self.0 & Self::TRAPS
    }

    #[inline]
    pub fn is_stochastic(self) -> bool {
        self.0 & Self::STOCHASTIC != 0
    }

    #[inline]
    pub fn is_nan_on_overflow(self) -> bool {
        self.0 & Self::NAN_ON_OVERFLOW != 0
    }
}

/// A worker's floating-point unit: its mode, and the flags that operations have raised.
///
/// Methods that end in `32` work on `f32` and those that end in `16` on `f16`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Fpu {
    pub control: FpControl,
    /// Sticky `flag` bits.
    pub status: u32,
    /// Random bits for stochastic rounding. Each rounding to `f16` uses up the lowest 16.
    pub noise: u64,
}

impl Fpu {
    pub fn new(control: FpControl) -> Fpu {
        Fpu { control, status: 0, noise: 0 }
    }
}

#[inline]
fn holds(op: CompareOp, a: f32, b: f32) -> bool {
    match op {
        CompareOp::Eq => a == b,
        CompareOp::Ne => a != b,
        CompareOp::Lt => a < b,
        CompareOp::Le => a <= b,
        CompareOp::Gt => a > b,
        CompareOp::Ge => a >= b,
    }
}

/// The code that the `class` instructions give. Guess: which infinity is 3, and the order of the codes above 5.
fn class(negative: bool, category: std::num::FpCategory, signalling: bool) -> u8 {
    use std::num::FpCategory::*;
    match (category, negative) {
        (Nan, _) => 2 - u8::from(signalling),
        (Infinite, true) => 3,
        (Infinite, false) => 4,
        (Zero, true) => 5,
        (Zero, false) => 6,
        (Subnormal, true) => 7,
        (Subnormal, false) => 8,
        (Normal, true) => 9,
        (Normal, false) => 10,
    }
}
