//! How the matrix units round. Nobody has published it, so all of this file is a guess.
//!
//! The hardware's adder for halves is narrower than an `f64`, so it may drop low bits of small products.

use super::Fpu;

/// The values of k that one step of the unit takes from halves.
pub const HALVES_A_STEP: usize = 4;
/// An `f16` result leaves the unit, and so is rounded, after this many values of k.
pub const HALVES_A_PASS: usize = 16;

impl Fpu {
    /// Guess: the product is rounded, and then the sum, as in `f32mac`.
    #[inline]
    pub fn matrix_single(&mut self, sum: u32, x: u32, weight: u32) -> u32 {
        self.mul_add32(x, weight, sum)
    }

    /// Guess: the exact products are added in order as `f64`s, and their total is rounded once before it joins the sum.
    #[inline]
    pub fn matrix_halves(&mut self, sum: u32, pairs: impl IntoIterator<Item = (u16, u16)>) -> u32 {
        let mut widen = |half| f64::from(f32::from_bits(self.widen(half)));
        let total = pairs.into_iter().fold(-0.0, |total, (x, weight)| total + widen(x) * widen(weight));
        self.add32(sum, (total as f32).to_bits())
    }
}
