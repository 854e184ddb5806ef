//! What one walk through the machine IR did, against which the bundles are matched.

use super::super::depend::PROVABLE_DISTANCE;
use super::super::op::{Addressing, Source};
use super::symbols::{Hidden, Origin, Quality, Word, Words};
use crate::tile::mir::{BlockId, Test};
use codelet_ir::isa::Opcode;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;
use std::collections::VecDeque;

/// A load or store, whatever form it has.
#[derive(Clone, Debug)]
pub struct Transfer {
    /// The plain form of the opcode.
    pub opcode: Opcode,
    pub address: Word,
    /// What it stores. It is empty for a load.
    pub data: Words,
    pub bytes: i32,
}

impl Transfer {
    /// From the words that a load or store reads. It also gives the new pointer of a stepping form.
    pub fn new(opcode: Opcode, sources: &[Word]) -> Option<(Transfer, Option<Word>)> {
        let (form, data, base, delta, units) = match (opcode, sources) {
            (Opcode::Stm32 | Opcode::Stm32step, [data @ .., base, units]) => {
                let stepping = Opcode::Stm32step;
                (Addressing { stepping, ..Addressing::of(Opcode::St32)? }, data, Word::ZERO, *base, *units)
            }
            (_, [data @ .., base, delta, units]) => (Addressing::of(opcode)?, data, *base, *delta, *units),
            _ => return None,
        };
        let moved = delta.plus(units.times(Word::number(form.bytes)));
        let steps = opcode == form.stepping;
        let address = base.plus(if steps { delta } else { moved });
        Some((Transfer { opcode: form.plain, address, data: data.into(), bytes: form.bytes }, steps.then_some(moved)))
    }

    /// An access of a form whose addressing the checker does not know. It can only be left as it is.
    pub fn opaque(opcode: Opcode, sources: &[Word]) -> Transfer {
        Transfer { opcode, address: Word::of(Origin::Memory, sources.iter().copied()), data: smallvec![], bytes: 4 }
    }

    /// The `count` words that a load gets, when memory is in the state `version`.
    pub fn loaded(&self, version: usize, count: usize) -> Words {
        let word = |index: usize| [self.opcode as usize, version, index].map(|number| Word::known(number as u64));
        (0..count).map(|index| Word::of(Origin::Memory, word(index).into_iter().chain([self.address]))).collect()
    }
}

#[derive(Clone, Debug)]
pub struct Access {
    pub transfer: Transfer,
    pub is_store: bool,
    pub regions: u64,
    /// In a loop whose trips are independent: which run of a loop, and which half of which trip.
    pub trip: Option<(usize, u32)>,
    pub is_done: bool,
}

impl Access {
    pub fn must_precede(&self, later: &Access) -> bool {
        let (ours, theirs) = (&self.transfer, &later.transfer);
        let distance = theirs.address.above(ours.address);
        let are_disjoint = (i64::from(ours.bytes)..PROVABLE_DISTANCE).contains(&distance)
            || (-PROVABLE_DISTANCE..=-i64::from(theirs.bytes)).contains(&distance);
        let are_independent = self.trip.zip(later.trip).is_some_and(|(a, b)| a.0 == b.0 && a.1 != b.1);
        let is_vague = ours.address.quality.max(theirs.address.quality) == Quality::Undefined;
        self.regions & later.regions != 0
            && (self.is_store || later.is_store)
            && !(are_disjoint || are_independent || is_vague)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Decision {
    pub test: Test,
    pub value: Word,
    pub holds: bool,
}

pub struct Trace {
    /// The accesses to memory that something writes, in order.
    pub accesses: Vec<Access>,
    /// For each such instruction, its positions in `accesses`. `None` is a load past the last trip.
    pub turns: FxHashMap<Source, VecDeque<Option<usize>>>,
    /// The addresses that were read in memory that nothing writes, by opcode.
    pub constants: FxHashSet<(Opcode, u64)>,
    /// How many more loads of other addresses each instruction may make there.
    pub strays: FxHashMap<Source, u32>,
    /// The branches taken, in order. Each early branch has a queue of its own.
    pub decisions: FxHashMap<Option<BlockId>, VecDeque<Decision>>,
    /// For each loop, the trips that it was given, and the symbols that its count had.
    pub counts: FxHashMap<BlockId, (u32, Vec<Word>)>,
    pub hidden: Hidden,
    pub result: Option<Word>,
    pub steps: usize,
}
