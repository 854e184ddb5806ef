//! The frame around a loop that runs in lanes: a head that aligns its stores, the wide loop, and the tails.
//!
//! Stores are whole words, so the narrowest store leads. Where its alignment is unknown the frame is:
//!
//! 1. fill the word that the first element lies in;
//! 2. if enough trips are left: one more word to reach 8 bytes, then the wide loop;
//! 3. a loop over single words, for short lengths and for what the wide loop left;
//! 4. fill part of the last word.

use super::Lowering;
use super::counted::{Counted, HAS_TRIPS};
use super::flow::Merge;
use super::memory::{Address, PART_WORDS};
use super::streams::{Stream, StreamId};
use crate::tile::build::Facts;
use crate::tile::mir::{Class, Edge, Exit, Repeat, Value};
use codelet_ir::isa::Opcode::*;

/// About how many slots it takes to get into and out of the wide loop, for words and for narrower elements,
/// which have more skews to choose from and gain less at most of them.
const WIDE_OVERHEAD: [f32; 2] = [13.0, 20.0];
/// Inside another loop the wide one crowds the registers, and must save this part of the slots.
const LEAST_GAIN_IN_A_NEST: f32 = 0.3;

impl Lowering<'_> {
    /// The narrowest of the streams that are stored with stride 1 through a pointer of their own.
    fn lead(&self, each: &Counted) -> Option<StreamId> {
        let stored = each.streams.iter().copied().filter(|&id| self.streams[id].stores > 0);
        let contiguous = stored.filter(|&id| self.streams[id].stride == Some(1) && self.streams[id].base.is_none());
        contiguous.min_by_key(|&id| self.streams[id].size)
    }

    /// The lead, if it is the only store that needs help to fill words.
    pub(super) fn narrow_lead(&self, each: &Counted) -> Option<StreamId> {
        let is_narrow = |access: &&crate::analysis::Access| {
            access.is_store && self.kernel.element_type(access.place.array).size() < 4
        };
        let is_alone = each.facts.accesses.iter().filter(is_narrow).count() == 1;
        // A byte that fills part of a word waits in a register, where a load would not find it.
        let is_reloaded = |stream: &Stream| {
            let mut later = each.facts.accesses.iter().skip_while(|access| !is_narrow(access)).skip(1);
            stream.size == 1 && later.any(|access| access.place.array == stream.array)
        };
        let suits = |stream: &Stream| is_alone && stream.size < 4 && !stream.is_offset && !is_reloaded(stream);
        self.lead(each).filter(|&id| suits(&self.streams[id]))
    }

    pub(super) fn vector_loop(&mut self, each: &Counted, width: u32, done: &mut Merge) {
        let may_peel = each.lockstep == 1 && each.is_straight;
        if each.fold.is_some() || !each.partials.is_empty() && each.facts.stored.is_empty() {
            return self.fold_loop(each, width);
        }
        if may_peel && self.peel_known_skew(each, width, done) {
            return self.whole_groups_then_tails(each, width);
        }
        if let Some(lead) = self.narrow_lead(each).filter(|&id| may_peel && width * self.streams[id].size >= 4) {
            self.head(each, lead, done);
        }
        if !self.is_reached {
            return;
        }
        let lead = self.lead(each).filter(|&lead| may_peel && self.is_worth_aligning(each, lead, width));
        let Some(lead) = lead else { return self.whole_groups_then_tails(each, width) };
        let word = 4 / self.streams[lead].size;
        let by_words = self.cost(each, word, word > 1).per_trip(word);
        let gain = by_words - self.cost(each, width, true).per_trip(width);
        let least_gain = if self.loops.len() > 1 { LEAST_GAIN_IN_A_NEST * by_words } else { 0.0 };
        if gain <= least_gain || (self.options.optimise_for_size && word > 1) {
            return self.whole_groups_then_tails(each, if gain <= 0.0 && word == 1 { width } else { word });
        }
        if self.options.optimise_for_size {
            self.peel_word(each, lead, done);
            return self.whole_groups_then_tails(each, width);
        }

        let left = self.get(each.left);
        let is_short = self.b.op_with(
            Cmpult,
            left,
            ((WIDE_OVERHEAD[usize::from(word > 1)] / gain) as u32).clamp(2 * width, 16 * width),
        );
        let wide = |this: &mut Self| {
            this.peel_word(each, lead, done);
            this.whole_groups(each, width);
            let left = this.get(each.left);
            let rest = this.b.op_with(And, left, width - 1);
            this.set(each.left, rest);
        };
        self.either(is_short, 0.5, |_| {}, wide);
        self.version.push("short");
        self.whole_groups_then_tails(each, word);
        self.version.pop();
    }

    /// Whether a word of trips would bring `lead` to 8 bytes without spoiling a stream that is there already.
    fn is_worth_aligning(&mut self, each: &Counted, lead: StreamId, width: u32) -> bool {
        let (size, facts) = (self.streams[lead].size, self.stream_facts(lead));
        let is_spoilt = |id: &StreamId| self.streams[*id].size == size && self.stream_facts(*id).residue(8) == Some(0);
        width * size >= 8 && facts.residue(4) == Some(0) && !each.streams.iter().any(is_spoilt)
    }

    fn is_misaligned(&mut self, stream: StreamId, modulus: u32) -> Value {
        let pointer = self.get(self.streams[stream].pointer);
        self.b.op_with(And, pointer, modulus - 1)
    }

    fn peel_word(&mut self, each: &Counted, lead: StreamId, done: &mut Merge) {
        let (is_odd, word) = (self.is_misaligned(lead, 8), 4 / self.streams[lead].size);
        self.when(is_odd, 0.4, |this| this.peel(each, word, done));
    }

    /// One group. Unless it is a single trip, there must be enough left for it.
    pub(super) fn peel(&mut self, each: &Counted, width: u32, done: &mut Merge) {
        let left = self.get(each.left);
        self.depart_unless(left, HAS_TRIPS, done);
        if self.is_reached {
            self.trip(each, width);
            self.bump_by(each.left, -(width as i32));
        }
    }

    fn head(&mut self, each: &Counted, lead: StreamId, done: &mut Merge) {
        if self.streams[lead].size == 1 && self.stream_facts(lead).residue(4) != Some(0) {
            // The way through the versions for bytes is long, and an empty loop should not take it.
            let left = self.get(each.left);
            self.depart_unless(left, HAS_TRIPS, done);
            if !self.is_reached {
                return;
            }
        }
        let skew = self.is_misaligned(lead, 4);
        self.when(skew, 0.45, |this| {
            if this.streams[lead].size == 2 {
                return this.peel(each, 1, done);
            }
            let left = this.get(each.left);
            let four = this.b.int(4);
            let room = this.b.op(Sub, four, skew);
            let count = this.b.op(Min, room, left);
            let rest = this.b.op(Sub, left, count);
            this.b.learn(rest, Facts::between(0, this.b.facts(left).max));
            this.set(each.left, rest);
            this.fill_word(each, lead, skew, count);
            this.depart_unless(rest, 0.75, done);
        });
    }

    pub(super) fn whole_groups(&mut self, each: &Counted, width: u32) {
        let left = self.get(each.left);
        if self.options.optimise_for_size {
            let count = self.b.op_with(Shr, left, width.ilog2());
            let chunk = &mut |this: &mut Self, count| {
                this.by_alignment(each, width, &mut |this| this.repeat(each, width, count, None))
            };
            return self.in_chunks(each, width, count, chunk);
        }
        self.by_alignment(each, width, &mut |this| this.by_placement(each, width, left));
    }

    fn whole_groups_then_tails(&mut self, each: &Counted, width: u32) {
        if self.is_reached {
            self.whole_groups(each, width);
            self.tails(each, width);
        }
    }

    /// The last `left % width` trips.
    pub(super) fn tails(&mut self, each: &Counted, width: u32) {
        if !self.is_reached {
            return;
        }
        let left = self.get(each.left);
        if each.fold.is_some() {
            return self.fold_tails(each, width, 0);
        }
        if each.lockstep > 2 {
            let real = self.b.op_with(And, left, width - 1);
            return self.when(real, 0.5, |this| this.group_of(each, width, 0, Some(real)));
        }
        let bytes = self
            .narrow_lead(each)
            .filter(|&lead| self.streams[lead].size == 1 && each.is_straight && each.lockstep == 1);
        let bytes = bytes.filter(|&lead| width >= 4 && self.stream_facts(lead).residue(4) == Some(0));
        if width == 4 && bytes.is_none() && self.b.facts(left).zeros & 3 == 0 && !self.options.optimise_for_size {
            return self.up_to_three(each, left);
        }
        let mut lanes = width / 2;
        while lanes >= if bytes.is_some() { 4 } else { 1 } {
            let has_group = self.b.op_with(And, left, lanes);
            self.when(has_group, 0.45, |this| this.trip(each, lanes));
            lanes /= 2;
        }
        if let Some(lead) = bytes {
            let (count, zero) = (self.b.op_with(And, left, 3), self.b.int(0));
            self.when(count, 0.6, |this| this.fill_word(each, lead, zero, count));
        }
    }

    /// The last `left % 4` trips. Counting them down takes fewer slots than testing bits, most of all when there are none.
    fn up_to_three(&mut self, each: &Counted, left: Value) {
        let mut done = Merge::default();
        let count = self.b.op_with(And, left, 3);
        self.depart_unless(count, 0.6, &mut done);
        if self.is_reached {
            let others = self.b.op_with(Add, count, u32::MAX);
            self.when(others, 0.66, |this| {
                let third = this.b.op_with(Add, others, u32::MAX);
                this.trip(each, 2);
                this.depart_unless(third, 0.5, &mut done);
            });
        }
        if self.is_reached {
            self.trip(each, 1);
        }
        self.land(done);
    }

    /// Runs `count` trips whose bytes go into one word from byte `skew` on, and points `lead` at the next word.
    ///
    /// The word is rotated down a byte at a time, with new bytes pushed in at the top in place of old ones.
    fn fill_word(&mut self, each: &Counted, lead: StreamId, skew: Value, count: Value) {
        let (array, slot) = (self.streams[lead].array, self.streams[lead].pointer);
        let pointer = self.get(slot);
        let (base, delta) = (self.b.int(0), self.b.op_with(And, pointer, !3));
        let address = Address { array, base, delta, offset: 0, index: None, read_ahead: 0, is_windowed: false };
        let four = self.b.int(4);
        let room = self.b.op(Sub, four, skew);
        let old = self.load_neighbours(Ld32, Class::Main, address, 4);
        let word = self.rotate(old, skew);

        let word = self.new_slot(word);
        self.feed = Some((lead, word));
        self.repeat(each, 1, count, None);
        self.feed = None;
        let (fed, rest) = (self.get(word), self.b.op(Sub, room, count));
        self.forget(word);
        let new = self.rotate(fed, rest);
        self.store_word(address, new, PART_WORDS);
        let next = self.b.op_with(Add, delta, 4);
        self.set(slot, next);
    }

    /// Rotates a word down by up to three bytes.
    fn rotate(&mut self, word: Value, bytes: Value) -> Value {
        if let Some(bytes) = self.b.as_const(bytes) {
            return (0..bytes % 4).fold(word, |word, _| self.b.op(Roll8r, word, word));
        }
        let before = self.b.block;
        let [body, after] = [(); 2].map(|()| self.b.new_block(before));
        self.b.jump(body, vec![word]);
        self.b.block = body;
        let turning = self.b.param(body, Class::Main, Facts::UNKNOWN);
        let (next, done) = (vec![self.b.op(Roll8r, turning, turning)], Edge { to: after, args: Vec::new() });
        self.b.end(Exit::Repeat(Box::new(Repeat {
            count: bytes,
            trips: (0, 3),
            next,
            done,
            independent: true,
            streams: Vec::new(),
            apart: Vec::new(),
        })));
        self.b.block = after;
        turning
    }
}
