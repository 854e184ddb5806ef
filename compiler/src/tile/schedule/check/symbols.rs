//! Symbolic words, and what instructions do to them.
//!
//! A word is a fingerprint of the expression that made it. Additions, multiplications, left shifts and `or`
//! are done for real, so that rewritten addresses, copies and constants come out equal. Every other
//! instruction is a hash of its operands. The accumulators are followed entry by entry.

use crate::tile::mir::Delayed;
use codelet_ir::isa::{Opcode, State, csr};
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quality {
    Known,
    /// It comes from beyond an array.
    Junk,
    /// The machine IR does not say what it is, so anything will do.
    Undefined,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    pub bits: u64,
    pub quality: Quality,
}

pub type Words = SmallVec<[Word; 8]>;

/// Where a fingerprint comes from, other than an opcode.
#[derive(Clone, Copy)]
pub enum Origin {
    Register = 1000,
    Stack,
    Memory,
    Packed,
    HighHalf,
    Narrow,
    State,
}

fn hash(seed: u64, inputs: impl IntoIterator<Item = Word>) -> Word {
    let mix = |bits: u64| {
        let bits = (bits ^ bits >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (bits ^ bits >> 29).wrapping_mul(0xD6E8_FEB8_6659_FD93) ^ 0x5555
    };
    inputs.into_iter().fold(Word::known(mix(seed + 1)), |sum, word| sum.with(word, |a, b| mix(a.wrapping_add(mix(b)))))
}

impl Word {
    pub const ZERO: Word = Word::known(0);
    pub const UNDEFINED: Word = Word { bits: 0, quality: Quality::Undefined };

    pub const fn known(bits: u64) -> Word {
        Word { bits, quality: Quality::Known }
    }

    pub fn number(number: i32) -> Word {
        Word::known(i64::from(number) as u64)
    }

    pub fn of(origin: Origin, inputs: impl IntoIterator<Item = Word>) -> Word {
        hash(origin as u64, inputs)
    }

    /// The value that `origin` number `index` has at entry.
    pub fn initial(origin: Origin, index: usize) -> Word {
        Word::of(origin, [Word::known(index as u64)])
    }

    pub fn junk(self) -> Word {
        Word { quality: Quality::Junk, ..self }
    }

    fn with(self, other: Word, combine: impl Fn(u64, u64) -> u64) -> Word {
        Word { bits: combine(self.bits, other.bits), quality: self.quality.max(other.quality) }
    }

    pub fn plus(self, other: Word) -> Word {
        self.with(other, u64::wrapping_add)
    }

    pub fn times(self, other: Word) -> Word {
        self.with(other, u64::wrapping_mul)
    }

    /// How far it lies above `base`.
    pub fn above(self, base: Word) -> i64 {
        self.bits.wrapping_sub(base.bits) as i64
    }

    /// Whether `actual` will do where the machine IR has this word.
    pub fn accepts(self, actual: Word) -> bool {
        self.quality == Quality::Undefined || self.bits == actual.bits
    }
}

/// The state that instructions do not name.
#[derive(Clone, Debug)]
pub struct Hidden {
    /// The even entries.
    pub accumulators: [Word; 8],
    pub scale: Word,
    pub generator: Word,
    pub control: Word,
    /// The worst that float arithmetic has been given.
    pub worst_operand: Quality,
}

impl Hidden {
    pub fn new(accumulators: Word) -> Hidden {
        let [scale, generator, control] = [0, 1, 2].map(|index| Word::initial(Origin::State, index));
        Hidden { accumulators: [accumulators; 8], scale, generator, control, worst_operand: Quality::Known }
    }

    /// Runs an instruction that touches no memory and does not branch. `sources` are the words of the operands
    /// that it reads, and it gives `count` words.
    pub fn run(&mut self, opcode: Opcode, sources: &[Word], count: usize) -> Words {
        let (reads, writes) = (opcode.hidden_reads(), opcode.hidden_writes());
        if reads.intersects(State::FLOAT_CONTROL) {
            self.worst_operand = sources.iter().map(|word| word.quality).fold(self.worst_operand, Quality::max);
        }
        let (control, scale, old) = (self.control, self.scale, self.accumulators);
        if writes.intersects(State::ACCUMULATORS)
            && let Some(words) = self.run_in_queue(opcode, sources, count)
        {
            return words;
        }
        match (opcode, sources) {
            (Opcode::Setzi, &[value]) => smallvec![value],
            (Opcode::Add, &[a, b]) => smallvec![a.plus(b)],
            (Opcode::Mul, &[a, b]) => smallvec![a.times(b)],
            (Opcode::Shl, &[a, by]) if by.bits < 32 => smallvec![a.with(by, |a, by| a << by)],
            (Opcode::Or | Opcode::Or64, _) => {
                (0..count).map(|at| sources[at].with(sources[count + at], |a, b| a | b)).collect()
            }
            (Opcode::Uget, &[index]) => smallvec![hash(index.bits, [*self.register(index.bits as u32 + csr::UPPER)])],
            (Opcode::Uput, &[index, value]) => {
                self.put(index.bits as u32 + csr::UPPER, value);
                smallvec![]
            }
            _ => {
                let mut inputs = Words::from(sources);
                inputs.extend(reads.intersects(State::FLOAT_CONTROL).then_some(control));
                inputs.extend(reads.intersects(State::TAS).then_some(scale));
                inputs.extend(reads.intersects(State::GENERATOR).then_some(self.generator));
                inputs.extend(old.into_iter().filter(|_| reads.intersects(State::ACCUMULATORS)));
                let sum = hash(opcode as u64, inputs);
                let part = |index: usize| hash(index as u64, [sum]);
                if writes.intersects(State::GENERATOR) {
                    self.generator = Word::of(Origin::State, [self.generator]);
                }
                if writes.intersects(State::ACCUMULATORS) {
                    self.accumulators = std::array::from_fn(|index| part(8 + index));
                }
                (0..count).map(part).collect()
            }
        }
    }

    /// Runs an instruction that advances or updates the queue of some unit, entry by entry.
    fn run_in_queue(&mut self, opcode: Opcode, sources: &[Word], count: usize) -> Option<Words> {
        let units = Delayed::ALL.map(Delayed::unit);
        let unit = units.into_iter().find(|unit| unit.advance == opcode || unit.update == Some(opcode))?;
        let operands = &opcode.forms()[0].operands;
        let (registers, immediates) =
            sources.split_at(sources.len() - operands.iter().filter(|operand| operand.reg().is_none()).count());
        if immediates.iter().any(|&immediate| immediate != Word::ZERO) {
            return None;
        }
        let (control, old) = (self.control, self.accumulators);
        let scale = if opcode.hidden_reads().intersects(State::TAS) { self.scale } else { Word::ZERO };
        // Every operand has this many words, and each entry depends on one word of each.
        let width = operands[0].reg().map_or(1, |reg| usize::from(reg.width));
        let entry = |word: usize, other: Word| {
            let inputs = registers.iter().skip(word).step_by(width).copied();
            hash(opcode as u64, inputs.chain([other, scale, control]))
        };
        if opcode != unit.advance {
            (0..width).for_each(|word| self.accumulators[word] = entry(word, old[word]));
            return Some(smallvec![]);
        }
        let entries_a_word = if unit.narrows { 2 } else { 1 };
        let entries = width * entries_a_word;
        let queue = &mut self.accumulators[..unit.depth * entries];
        queue.rotate_left(entries);
        for (at, back) in queue[(unit.depth - 1) * entries..].iter_mut().enumerate() {
            *back = entry(at / entries_a_word, Word::known((at % entries_a_word) as u64));
        }
        let narrow = |word: usize| Word::of(Origin::Narrow, [old[2 * word], old[2 * word + 1], control]);
        Some((0..count).map(|word| if unit.narrows { narrow(word) } else { old[word] }).collect())
    }

    fn register(&mut self, index: u32) -> &mut Word {
        match index {
            csr::TAS => &mut self.scale,
            csr::PRNG_0_0..=csr::PRNG_SEED => &mut self.generator,
            _ => &mut self.control,
        }
    }

    fn put(&mut self, index: u32, value: Word) {
        match index {
            csr::FP_CLR if value.bits & 8 != 0 => self.accumulators = [Word::ZERO; 8],
            csr::FP_CLR => {}
            csr::TAS => self.scale = value,
            _ => {
                let register = self.register(index);
                *register = Word::of(Origin::State, [*register, Word::known(index.into()), value]);
            }
        }
    }
}
