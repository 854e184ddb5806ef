//! Shapes hardware loops over interleaved memory, so that one instruction can load and store in the same array.
//!
//! The bank changes every 8 bytes there, so the two accesses must be an odd number of words apart. With one operation
//! for each word, the store comes two words behind the load. A trip of two groups gives the scheduler the freedom to
//! make that three, or to take the words in another order.

use super::Lowering;
use super::counted::Counted;
use super::streams::StreamId;
use crate::tile::build::Facts;
use crate::tile::mir::{PACED_STEP_BYTES, Value};
use codelet_ir::isa::Opcode::*;
use codelet_ir::loops::Array;

/// Fewer words than this do not repay a longer way in and out.
const LEAST_WORDS: u32 = 12;
const WORD: u32 = 8;
const BOTH_BANKS: u32 = 2 * WORD;

/// A stream that a loop loads and stores.
struct Update {
    /// The bytes from one group to the next.
    step: Value,
    /// The words of a group: 1 if the step must be odd, 2 if it is even.
    words: u32,
}

impl Lowering<'_> {
    pub(super) fn is_interleaved(&self, array: Array) -> bool {
        matches!(array, Array::Field(field) if self.kernel.signature.field(field).interleaved)
    }

    /// The streams in interleaved memory that stay on whole words, with their steps.
    fn interleaved(&mut self, each: &Counted, width: u32) -> Vec<(StreamId, Value)> {
        let mut steps = self.steps_of_streams(each, width);
        steps.retain(|&(id, step)| {
            let stream = &self.streams[id];
            let is_shared =
                each.streams.iter().any(|&other| other != id && self.streams[other].pointer == stream.pointer);
            self.is_interleaved(stream.array)
                && !is_shared
                && self.b.facts(step).residue(WORD) == Some(0)
                && self.stream_facts(id).residue(WORD) == Some(0)
        });
        steps
    }

    /// Those of them whose banks are known from trip to trip.
    pub(super) fn paced_interleaved(&mut self, each: &Counted, width: u32, groups: u32) -> Vec<StreamId> {
        let steps = self.interleaved(each, width).into_iter();
        let is_known = |step: Facts| {
            step.constant().is_some()
                || (groups == 2 && step.max < PACED_STEP_BYTES && step.residue(BOTH_BANKS).is_some())
        };
        steps.filter(|&(_, step)| is_known(self.b.facts(step))).map(|(id, _)| id).collect()
    }

    /// The hardware loops for `count` groups: two a trip if that halves the slots, and enough are left.
    pub(super) fn by_banks(&mut self, each: &Counted, width: u32, count: Value, apart: Option<[StreamId; 2]>) {
        let has_apart = apart.is_some() || !self.declared_apart(each).is_empty();
        let most = self.b.facts(count).max;
        let update = self.update(each, width, has_apart).filter(|update| most >= LEAST_WORDS / update.words);
        let Some(Update { step, words }) = update else {
            if has_apart || !self.by_quads(each, width, count) {
                self.hardware_loops(each, width, 1, count, apart);
            }
            return;
        };
        let residue = WORD * words % BOTH_BANKS;
        let (least, known) = (WORD * words, self.b.facts(step));
        let is_few = self.b.op_with(Cmpult, count, LEAST_WORDS / words);
        let lowest = if known.min > 0 || residue > 0 { 0 } else { least };
        let excess = self.b.op_with(Add, step, lowest.wrapping_neg());
        let fits = self.b.op_with(Cmpult, excess, PACED_STEP_BYTES - lowest);
        let too_long = self.b.op_with(Cmpeq, fits, 0);
        let wrong_bank = self.b.op_with(And, step, WORD);
        let wrong_bank = if residue == 0 { wrong_bank } else { self.b.op_with(Cmpeq, wrong_bank, 0) };
        let is_unfit = self.b.op(Or, too_long, wrong_bank);
        let is_plain = self.b.op(Or, is_unfit, is_few);
        self.choose(is_plain, 0.45, &mut |this, is_plain| {
            if is_plain {
                return this.hardware_loops(each, width, 1, count, apart);
            }
            let groups_that_fit = this.options.target.memory().len() as u32 / least;
            this.b.learn(count, Facts::between(LEAST_WORDS / words, groups_that_fit));
            this.b.learn(step, Facts::between(least, PACED_STEP_BYTES - 1));
            this.b.learn(step, Facts::with_bits(BOTH_BANKS - 1, residue));
            let (pairs, odd) = (this.b.op_with(Shr, count, 1), this.b.op_with(And, count, 1));
            this.when(odd, 0.5, |this| this.trip(each, width));
            this.named("in both banks", &mut |this| this.hardware_loops(each, width, 2, pairs, apart));
        });
    }

    /// The interleaved stream whose load and store are all that keeps the loop from one slot a word.
    fn update(&mut self, each: &Counted, width: u32, has_apart: bool) -> Option<Update> {
        let is_updated = |array: Array| {
            let own = || each.facts.accesses.iter().filter(|access| access.place.array == array);
            own().any(|access| access.is_store) && own().any(|access| !access.is_store)
        };
        if self.options.optimise_for_size
            || !each.facts.stored.iter().any(|&array| self.is_interleaved(array) && is_updated(array))
        {
            return None;
        }
        let span = self.stored_span(each, width).filter(|span| [WORD, BOTH_BANKS].contains(span))?;
        let (_, step) = *self.interleaved(each, width).iter().find(|(id, _)| self.streams[*id].stores > 0)?;
        let (cost, words, known) = (self.cost(each, width, false), span / WORD, self.b.facts(step));
        let goes_upwards = |&id: &StreamId| self.streams[id].stride.is_some_and(|stride| stride > 0);
        let suits = match known.constant() {
            // The accumulators make the lag odd by themselves.
            Some(bytes) => bytes < PACED_STEP_BYTES && !cost.is_delayed && each.streams.iter().all(goes_upwards),
            None => width == 1 && each.gap == 1 && each.streams.len() == 1,
        };
        let has_right_banks = known.residue(BOTH_BANKS).is_none_or(|residue| residue == span % BOTH_BANKS);
        let accesses = if has_apart && words == 1 { 3 } else { 2 * words };
        let gains = (1..=words).contains(&cost.aux) && cost.main <= accesses && cost.slots() == cost.main;
        (suits && has_right_banks && gains).then_some(Update { step, words })
    }

    /// Two groups, after which the loop points at the next. The second goes through the pointers of the first.
    pub(super) fn two_groups(&mut self, each: &Counted, width: u32) {
        let (index, trips) = (self.get(each.index), width * each.gap);
        let streams = self.streams.clone();
        self.group_of(each, width, 0, None);
        self.bump_by(each.index, trips as i32);
        let mut odd_base = None;
        for &id in &each.streams {
            let step = self.b.op_with(Mul, self.streams[id].step, trips);
            match self.b.as_const(step) {
                Some(bytes) => self.streams[id].bias += bytes,
                None => {
                    self.streams[id].base = Some(step);
                    odd_base = (self.b.facts(step).residue(BOTH_BANKS) == Some(WORD)).then_some(step);
                }
            }
        }
        let (block, start) = (self.b.block, self.b.function[self.b.block].insts.len());
        self.group_of(each, width, 0, None);
        for inst in &mut self.b.function[block].insts[start..] {
            let has_odd_base = inst.uses().any(|value| Some(value) == odd_base);
            if let Some(memory) = &mut inst.memory {
                (memory.is_in_second_half, memory.has_odd_base) = (true, has_odd_base);
            }
        }
        self.streams = streams;
        self.set(each.index, index);
        self.advance(each, 2 * trips as i32);
    }

    /// If each array that the loop stores to has one stream, the most bytes that a group spans in any of them.
    fn stored_span(&self, each: &Counted, width: u32) -> Option<u32> {
        let mut span = 0;
        for access in each.facts.accesses.iter().filter(|access| each.facts.stored.contains(&access.place.array)) {
            let place = std::ptr::from_ref(access.place);
            let route = self.routes.get(&place).filter(|route| each.streams.contains(&route.stream))?;
            let stream = &self.streams[route.stream];
            // The lanes may be those of a loop around this one.
            let (lanes, strides) =
                if width > 1 { (width, &each.strides) } else { (self.group.lanes, &self.group.strides) };
            let is_alone =
                each.streams.iter().all(|&other| other == route.stream || self.streams[other].array != stream.array);
            let is_compact = is_alone && (lanes == 1 || strides.get(&place) == Some(&1));
            span = span.max(is_compact.then_some(route.offset + lanes * stream.size)?);
        }
        Some(span)
    }

    /// Whether the stores of each trip lie clear of other trips, by what is known here about their steps.
    pub(super) fn steps_clear_stores(&self, each: &Counted, width: u32) -> bool {
        let mut stored = each.streams.iter().map(|&id| &self.streams[id]).filter(|stream| stream.stores > 0);
        let clears = |step: Facts, span: u32| step.min >= span && step.max < 1 << 31;
        width == 1
            && self.stored_span(each, 1).is_some_and(|span| stored.all(|own| clears(self.b.facts(own.step), span)))
    }
}
