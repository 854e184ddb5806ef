//! The machine loops that a counted loop is made of: an `rpt`, a run of them, or a loop of branches.

use super::Lowering;
use super::counted::{Counted, GOES_ROUND, HAS_TRIPS};
use super::flow::{Merge, Slot};
use super::streams::StreamId;
use crate::analysis::forms::has_loop;
use crate::tile::build::Facts;
use crate::tile::mir::{BlockId, Edge, Exit, PACED_STEP_BYTES, Repeat, Value};
use codelet_ir::isa::Opcode::*;
use codelet_ir::target::Target;

const WRITTEN_OUT_GROUPS: u32 = 4;
const WRITTEN_OUT_SLOTS: u32 = 16;

impl Lowering<'_> {
    /// The slots that a machine loop changes as it goes on by multiples of `trips`.
    pub(super) fn changing(&mut self, each: &Counted, trips: u32) -> Vec<(Slot, Facts)> {
        let mut changing = self.changed_by(each.body);
        let own = each.streams.iter().map(|&id| &self.streams[id]).filter(|stream| stream.base.is_none());
        let steps: Vec<(Slot, Facts)> = own.map(|stream| (stream.pointer, self.b.facts(stream.step))).collect();
        for (slot, step) in steps.into_iter().chain([(each.index, Facts::exactly(1))]) {
            let now = self.get(slot);
            changing.push((slot, self.b.facts(now).stepping_by(Facts::of(Mul, step, Facts::exactly(trips)))));
        }
        let partials = each.partials.iter().map(|partials| partials.slot).chain(each.held_sums);
        let partials = partials.chain(self.held.iter().flat_map(|held| held.slots.clone()));
        changing.extend(partials.chain(self.feed.map(|feed| feed.1)).map(|slot| (slot, Facts::UNKNOWN)));
        changing
    }

    /// Opens a machine loop over the body, and notes the range of its index.
    pub(super) fn open_trips(&mut self, each: &Counted, width: u32, extra: Option<Slot>) -> super::flow::Header {
        let first = self.get(each.index);
        let (first, end) = (self.b.facts(first), each.end);
        let mut changing = self.changing(each, width * each.gap);
        changing.extend(extra.map(|slot| (slot, Facts::UNKNOWN)));
        let header = self.open_loop(changing, each.facts.stored.iter().copied());
        if !each.range.start.ty.is_signed() || (first.is_non_negative() && end.is_non_negative()) {
            let index = self.get(each.index);
            self.b.learn(index, Facts::between(first.min, end.max.saturating_sub(width)));
        }
        self.tag_loop(each, width, header.block);
        header
    }

    fn tag_loop(&mut self, each: &Counted, width: u32, header: BlockId) {
        if self.feed.is_none() {
            let why_scalar = each.shape.as_ref().err().filter(|_| width * self.group.lanes == 1).cloned();
            self.b.function[header].tag =
                Some(self.note_loop(each.at, width * self.group.lanes, why_scalar, !has_loop(each.body)));
        }
    }

    /// Runs `body` with counts that an `rpt` can hold, and that add up to `count`.
    pub(super) fn in_chunks(
        &mut self,
        each: &Counted,
        width: u32,
        count: Value,
        body: &mut dyn FnMut(&mut Self, Value),
    ) {
        let limit = self.options.target.max_repeat_count();
        if self.b.facts(count).max <= limit || !each.is_straight {
            return body(self, count);
        }
        let (rest, most) =
            (self.new_slot(count), Facts::between(self.b.facts(count).min.min(1), self.b.facts(count).max));
        let mut changing = self.changing(each, width * each.gap);
        changing.push((rest, most));
        let header = self.open_loop(changing, each.facts.stored.iter().copied());
        let (before, limit) = (self.get(rest), self.b.int(limit));
        let chunk = self.b.unsigned_extreme(Min, before, limit);
        let after = self.b.op(Sub, before, chunk);
        self.set(rest, after);
        body(self, chunk);
        let mut done = Merge::default();
        self.depart_unless(after, 0.01, &mut done);
        self.go_round(&header);
        self.land(done);
        self.forget(rest);
    }

    /// `count` groups of `width` trips. The two streams of `apart` lie in different banks.
    pub(super) fn repeat(&mut self, each: &Counted, width: u32, count: Value, apart: Option<[StreamId; 2]>) {
        match self.b.as_const(count) {
            Some(0) => {}
            Some(1) => self.trip(each, width),
            _ if !each.is_straight => self.count_down(each, width, count),
            Some(groups) if self.is_worth_writing_out(each, width, groups) => self.write_out(each, width, groups),
            _ if let Some(arrays) = self.gathered_arrays(each, width) => self.gather_loop(each, width, count, arrays),
            _ => self.by_banks(each, width, count, apart),
        }
    }

    /// The groups reach their elements by offsets where the step is a small constant, so those pointers move only once.
    fn write_out(&mut self, each: &Counted, width: u32, groups: u32) {
        let small_step =
            |&id: &StreamId| Some((id, self.b.as_const(self.streams[id].step).filter(|&step| step < 256)?));
        let near: Vec<(StreamId, u32)> = each.streams.iter().filter_map(small_step).collect();
        let far = each.streams.iter().copied().filter(|&id| near.iter().all(|entry| entry.0 != id)).collect();
        let (far, trips) = (Counted { streams: far, ..each.clone() }, width * each.gap);
        for _ in 0..groups {
            self.group_of(each, width, 0, None);
            self.advance(&far, trips as i32);
            near.iter().for_each(|&(id, step)| self.streams[id].bias += trips * step);
        }
        near.iter().for_each(|&(id, step)| self.streams[id].bias -= groups * trips * step);
        self.bump_by(each.index, -((groups * trips) as i32));
        self.advance(&Counted { streams: near.iter().map(|entry| entry.0).collect(), ..far }, (groups * trips) as i32);
    }

    /// `count` trips of one or two `groups` each, however many `rpt`s that takes.
    pub(super) fn hardware_loops(
        &mut self,
        each: &Counted,
        width: u32,
        groups: u32,
        count: Value,
        apart: Option<[StreamId; 2]>,
    ) {
        self.look_ahead(each, width * groups, true);
        let chunk = &mut |this: &mut Self, count| this.hardware_loop(each, width, groups, count, apart);
        self.in_chunks(each, width * groups, count, chunk);
        self.look_ahead(each, width * groups, false);
    }

    /// A few short groups take fewer slots than setting up a loop for them would.
    fn is_worth_writing_out(&mut self, each: &Counted, width: u32, groups: u32) -> bool {
        let is_few = groups <= WRITTEN_OUT_GROUPS && !self.options.optimise_for_size;
        is_few && groups * self.cost(each, width, false).slots() <= WRITTEN_OUT_SLOTS
    }

    /// Prepares the streams for a hardware loop, whose loads may run early and serve the next trip too, or undoes that.
    pub(super) fn look_ahead(&mut self, each: &Counted, width: u32, on: bool) {
        for &id in &each.streams {
            let (facts, stream) = (self.stream_facts(id), self.streams[id].clone());
            let bytes = width * stream.size;
            let is_windowed =
                on && each.gap == 1 && stream.stride == Some(1) && stream.is_read_only && width > 1 && bytes >= 4;
            let is_alone =
                each.streams.iter().all(|&other| other == id || self.streams[other].pointer != stream.pointer);
            let bias = match (facts.residue(4), facts.residue(8)) {
                _ if !is_windowed || !is_alone => 0,
                (_, Some(4)) if bytes >= 8 => 4,
                (skew, _) => skew.unwrap_or(0),
            };
            self.bump_by(stream.pointer, stream.bias as i32 - bias as i32);
            let step = stream
                .stride
                .filter(|&stride| on && stride > 0)
                .map(|stride| i64::from(stride) * i64::from(bytes * each.gap));
            // A window, or a load of several lanes, may itself reach up to 8 bytes past the last element.
            let slack = i64::from(Target::OVER_READ_BYTES) - if bias > 0 || stream.is_offset { 8 } else { 0 };
            let stream = &mut self.streams[id];
            (stream.bias, stream.is_windowed) = (bias, is_windowed);
            stream.read_ahead = step.filter(|_| each.gap == 1).map_or(0, |step| slack / step) as u8;
        }
    }

    /// The bytes by which a group of trips moves each stream that has a pointer of its own, if it moves at all.
    pub(super) fn steps_of_streams(&mut self, each: &Counted, width: u32) -> Vec<(StreamId, Value)> {
        let mut steps = Vec::new();
        for &id in each.streams.iter().filter(|&&id| self.streams[id].base.is_none()) {
            let bytes = self.b.op_with(Mul, self.streams[id].step, width * each.gap);
            if self.b.as_const(bytes) != Some(0) {
                steps.push((id, bytes));
            }
        }
        steps
    }

    pub(super) fn hardware_loop(
        &mut self,
        each: &Counted,
        width: u32,
        groups: u32,
        count: Value,
        apart: Option<[StreamId; 2]>,
    ) {
        let (before, bounds) = (self.b.block, self.b.facts(count));
        let steps = self.steps_of_streams(each, width * groups);
        let interleaved = self.paced_interleaved(each, width, groups);
        let header = self.open_trips(each, width * groups, None);
        let at_top = self.state.clone();
        if groups == 1 {
            self.trip(each, width)
        } else {
            self.two_groups(each, width)
        }
        let mut next = self.header_args(&header);

        let stores_parts = self.b.function[header.block].insts.iter().filter_map(|inst| inst.memory);
        let stores_parts = stores_parts.into_iter().any(|memory| memory.regions & super::memory::PART_WORDS != 0);
        let independent = !stores_parts && (each.is_independent || self.steps_clear_stores(each, width));
        self.state = at_top;
        let position = |this: &mut Self, id: StreamId| {
            let pointer = this.get(this.streams[id].pointer);
            this.b.function[header.block].params.iter().position(|&param| param == pointer)
        };
        let fits = |&id: &StreamId| {
            let stream = &self.streams[id];
            stream.stride.is_some() || self.b.facts(stream.step).max < PACED_STEP_BYTES / (width * groups * each.gap)
        };
        let pairs: Vec<_> =
            self.declared_apart(each).into_iter().filter(|pair| pair.iter().all(fits)).chain(apart).collect();
        let pairs = pairs.into_iter().chain(interleaved.into_iter().map(|id| [id, id]));
        let apart = pairs.filter_map(|[a, b]| Some((position(self, a)?, position(self, b)?))).collect();
        let mut streams = Vec::new();
        for (id, step) in steps {
            let Some(position) = position(self, id) else { continue };
            next[position] = self.b.advance(self.b.function[header.block].params[position], step);
            streams.push(position);
        }
        let after = self.b.new_block(before);
        let done = Edge { to: after, args: Vec::new() };
        self.b.end(Exit::Repeat(Box::new(Repeat {
            count,
            trips: (bounds.min, bounds.max),
            next,
            done,
            independent,
            streams,
            apart,
        })));
        self.b.block = after;
        each.facts.stored.iter().for_each(|&array| self.clobber(array));
    }

    /// One test serves as the guard too.
    fn count_down_from_the_top(&mut self, each: &Counted, width: u32, count: Value) {
        let (counter, mut done) = (self.new_slot(count), Merge::default());
        let mut changing = self.changing(each, width * each.gap);
        changing.push((counter, Facts::UNKNOWN));
        let header = self.open_loop(changing, each.facts.stored.iter().copied());
        self.tag_loop(each, width, header.block);
        let more = self.get(counter);
        self.depart_unless(more, GOES_ROUND, &mut done);
        self.bump_by(counter, -1);
        self.trip(each, width);
        self.go_round(&header);
        self.land(done);
        self.forget(counter);
    }

    /// A loop of branches. Its counter holds the trips after this one, as `brnzdec` wants.
    fn count_down(&mut self, each: &Counted, width: u32, count: Value) {
        let mut done = Merge::default();
        if self.options.optimise_for_size && self.b.facts(count).min == 0 && self.loops.len() == 1 {
            return self.count_down_from_the_top(each, width, count);
        }
        self.depart_unless(count, HAS_TRIPS, &mut done);
        if !self.is_reached {
            return self.land(done);
        }
        let counter = self.new_slot(count);
        self.bump_by(counter, -1);
        let header = self.open_trips(each, width, Some(counter));
        self.trip(each, width);
        if self.is_reached {
            let more = self.get(counter);
            let mut finished = Merge::default();
            self.depart_unless(more, self.goes_round(each), &mut finished);
            self.bump_by(counter, -1);
            self.go_round(&header);
            self.land(finished);
        }
        self.land(done);
        self.forget(counter);
    }
}
