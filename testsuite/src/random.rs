//! The generator behind every case. Case files store only its seed, so it can never change.

/// The linear congruential generator of Numerical Recipes. Only the high bits of a draw are good.
#[derive(Clone, Debug)]
pub struct Lcg(pub u32);

impl Lcg {
    pub fn draw(&mut self) -> u32 {
        self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        self.0
    }

    /// A number from 0 to `bound - 1`, or 0 if there is none.
    pub fn below(&mut self, bound: u32) -> u32 {
        scale(self.draw(), bound)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    /// The top halves of four draws, lowest first.
    pub fn word(&mut self) -> u64 {
        (0..4).fold(0, |word, part| word | u64::from(self.draw() >> 16) << (16 * part))
    }
}

/// Maps a draw onto `0..bound` by its high bits.
pub fn scale(draw: u32, bound: u32) -> u32 {
    ((u64::from(draw) * u64::from(bound)) >> 32) as u32
}
