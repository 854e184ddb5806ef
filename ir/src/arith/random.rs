//! A worker's random generator, xoroshiro128aox, and the draws made from it.

/// The state words `$PRNG_0` and `$PRNG_1`. Guess: which of the generator's two words each one is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Generator(pub [u64; 2]);

impl Generator {
    /// The six workers' states for a user's seed: consecutive outputs of SplitMix64.
    pub fn for_workers(seed: u64) -> [Generator; 6] {
        let mut counter = seed;
        let mut next = || {
            counter = counter.wrapping_add(0x9E37_79B9_7F4A_7C15);
            let mixed = (counter ^ counter >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
            let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
            mixed ^ mixed >> 31
        };
        std::array::from_fn(|_| Generator([next(), next()]))
    }

    /// The state after a write to `$PRNG_SEED`.
    pub fn from_seed_register(value: u32) -> Generator {
        let first = u64::from(!value) << 32 | u64::from(value);
        Generator([first, first.rotate_left(13)])
    }

    /// One step of the generator, and its output.
    #[inline]
    pub fn step(&mut self) -> u64 {
        let [p, q] = self.0;
        let (either, both) = (p ^ q, p & q);
        self.0 = [p.rotate_left(55) ^ either ^ either << 14, either.rotate_left(36)];
        either ^ (both.rotate_left(1) | both.rotate_left(2))
    }

    /// Guess: every instruction that draws takes two steps, however many bits it needs.
    #[inline]
    pub fn draw(&mut self) -> [u64; 2] {
        [self.step(), self.step()]
    }

    /// `urand64`; its low word is `urand32`. Guess: the first output of the two.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.draw()[0]
    }

    /// The lanes of `f32v2grand`, which are exact in `f16` too. Guess: one output for each, in order.
    #[inline]
    pub fn normals(&mut self) -> [f32; 2] {
        self.draw().map(normal)
    }

    /// Which lanes `f16v4rmask` lets through; `f32v2rmask` uses the first two.
    #[inline]
    pub fn mask(&mut self, probability: u32) -> [bool; 4] {
        bernoulli(self.bits(), probability)
    }
}

/// The sum of twelve 5-bit fields, centred and scaled.
#[inline]
pub fn normal(bits: u64) -> f32 {
    const ALTERNATE: u64 = 0x007C_1F07_C1F0_7C1F;
    const EVERY_TENTH: u64 = 0x0004_0100_4010_0401;
    let pairs = (bits & ALTERNATE) + (bits >> 5 & ALTERNATE);
    let sum = pairs.wrapping_mul(EVERY_TENTH) >> 50 & 0x3FF;
    (sum as i32 - 186) as f32 / 32.0
}

/// Guess: lane `n` passes when the `n`th 16 bits are below the probability, which has 17 bits.
#[inline]
pub fn bernoulli(bits: u64, probability: u32) -> [bool; 4] {
    std::array::from_fn(|lane| u32::from((bits >> (16 * lane)) as u16) < probability & 0x1_FFFF)
}
