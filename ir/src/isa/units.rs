//! How the AMP and SLIC instructions move sums through the matrix units.
//!
//! Unit `u` has its sum in `$AACC[2u]` and its place in the queue in `$AACC[2u + 1]`. The caller gives the arithmetic,
//! so the same moves serve to follow which bits are defined, and which terms a sum has taken.

use super::matrix::{COLUMNS, Flags, MatrixOp, Pattern, UNITS};
use crate::types::Type;

/// `$CWEI`, which all workers share: the registers of each unit in turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Weights(pub [[u32; 2]; 2 * UNITS * COLUMNS]);

impl Weights {
    pub const fn all(word: u32) -> Weights {
        Weights([[word; 2]; _])
    }
}

impl MatrixOp {
    /// Takes in a pair of `partials` for each set, and gives what leaves, or `None` in a phase that moves nothing.
    /// `add` is given a sum and its weights: four halves, or a single and 0.
    pub fn run(
        self,
        accumulators: &mut [u32; 32],
        Flags { engines, phase }: Flags,
        weights: &Weights,
        partials: [u32; 4],
        mut add: impl FnMut(u32, [u32; 2]) -> u32,
    ) -> Option<[u32; 4]> {
        let (units, phase, is_single) = (2 * usize::from(engines), usize::from(phase), self.input == Type::F32);
        let mut results = None;
        for set in 0..usize::from(self.sets) {
            let entries = &mut accumulators.as_chunks_mut::<2>().0[set * UNITS..][..units];
            // Singles pass one pair an instruction, to each set in turn.
            let first = if is_single { (phase % 2 == set).then_some(0) } else { Some(2 * set) };
            let mut shift = |entries: &mut [[u32; 2]], part: usize| {
                let Some(first) = first else { return };
                results.get_or_insert([0; 4])[first..][..2].copy_from_slice(&[entries[0][part], entries[1][part]]);
                (2..units).for_each(|unit| entries[unit - 2][part] = entries[unit][part]);
                (entries[units - 2][part], entries[units - 1][part]) = (partials[first], partials[first + 1]);
            };
            match self.pattern {
                Pattern::Slic => shift(entries, 0),
                Pattern::Amp if phase == 0 => entries.iter_mut().for_each(|entry| entry.reverse()),
                Pattern::Amp => {}
            }
            for (unit, [sum, _]) in entries.iter_mut().enumerate() {
                let own = &weights.0[(set * UNITS + unit) * COLUMNS..];
                *sum = add(*sum, if is_single { [own[phase / 2][phase % 2], 0] } else { own[phase] });
            }
            if self.pattern == Pattern::Amp {
                shift(entries, 1);
            }
        }
        results
    }
}
