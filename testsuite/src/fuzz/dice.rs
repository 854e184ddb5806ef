//! The choices of one random program.

/// SplitMix64, whose streams are unrelated even for neighbouring seeds.
#[derive(Clone, Debug)]
pub struct Dice(pub u64);

impl Dice {
    pub fn word(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB) >> 32) as u32
    }

    /// A number from 0 to `bound - 1`, or 0 if there is none.
    pub fn below(&mut self, bound: u32) -> u32 {
        crate::random::scale(self.word(), bound)
    }

    pub fn between(&mut self, least: u32, most: u32) -> u32 {
        least + self.below(most - least + 1)
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.below(100) < percent
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }

    /// Favours the last choices, which are the newest names of a scope.
    pub fn recent<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        let count = choices.len() as u32;
        choices.get(self.below(count).max(self.below(count)) as usize).cloned()
    }

    /// At least one weight must be above 0.
    pub fn weighted<T: Clone>(&mut self, choices: &[(u32, T)]) -> T {
        let mut rest = self.below(choices.iter().map(|choice| choice.0).sum());
        let is_chosen = |choice: &&(u32, T)| rest.checked_sub(choice.0).map(|less| rest = less).is_none();
        choices.iter().find(is_chosen).expect("some choice has a weight").1.clone()
    }
}
