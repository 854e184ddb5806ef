//! `$AACC`, and the instructions that only move its entries.
//!
//! Since these move bits and compute nothing, they serve equally to follow which bits are defined.

use codelet_ir::arith::permute::{SORT4X16HI, SORT4X16LO};

/// Two sets of 16 entries. Lane `n` of an ordinary instruction is entry `2n`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Accumulators(pub [u32; 32]);

impl Accumulators {
    #[inline(always)]
    pub fn lane(&mut self, lane: usize) -> &mut u32 {
        &mut self.0[2 * lane]
    }

    /// The first entry of the chain that `gina` works on. Guess: 2 and 3 choose the second set.
    pub fn chain_start(selector: u32) -> usize {
        (selector & 1 | (selector & 2) << 3) as usize
    }

    /// `gina`: takes a pair from the front of a chain, and puts `input` at its back. Guess: it keeps all bits.
    #[inline]
    pub fn shift(&mut self, selector: u32, input: [u32; 2]) -> [u32; 2] {
        let chain = &mut self.0[Accumulators::chain_start(selector)..][..15];
        let front = [chain[0], chain[2]];
        for entry in [0, 2, 4, 6, 8, 10] {
            chain[entry] = chain[entry + 4];
        }
        [chain[12], chain[14]] = input;
        front
    }

    /// `f16v4stacc`. Phase 0 reads the first even pair and copies the others to the odd chain, from
    /// which phase 1 reads on. Guess: this, and `insert_rows`, fit how PopLibs transposes with them.
    pub fn read_column(&mut self, phase: u32) -> [u32; 2] {
        if phase != 0 {
            return self.shift(1, [0; 2]);
        }
        for entry in [1, 3, 5, 7, 9, 11] {
            self.0[entry] = self.0[entry + 3];
        }
        [self.0[0], self.0[2]]
    }

    /// `f16v4istacc`: reads on from the odd chain, and makes two rows of halves part of each even pair.
    pub fn insert_rows(&mut self, phase: u32, x: [u32; 2], y: [u32; 2]) -> [u32; 2] {
        for column in 0..4 {
            let pick = if column % 2 == 0 { SORT4X16LO } else { SORT4X16HI };
            self.0[4 * column + 2 * (phase as usize & 1)] = pick.apply(x[column / 2], y[column / 2]);
        }
        self.read_column(1)
    }
}
