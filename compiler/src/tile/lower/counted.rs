//! Lowers `for` loops and reductions: what all of them need, and the machine loops that they are made of.

use super::flow::{Merge, Slot};
use super::lanes::Val;
use super::streams::{Bundle, StreamId};
use super::{Group, Lowering};
use crate::analysis::{Affine, LoopFacts};
use crate::tile::build::Facts;
use crate::tile::mir::{BlockId, Edge, Exit, PACED_STEP_BYTES, Repeat, Value};
use crate::tile::shape::{Shape, can_fault, has_long_division, has_loop, is_straight};
use codelet_ir::isa::Opcode::*;
use codelet_ir::loops::{Array, Expr, Place, Range, Reduce, Stmt, StmtKind};
use codelet_ir::target::Target;
use codelet_ir::types::{Position, Type};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The chance that a loop has any trips, and that it has another.
pub const HAS_TRIPS: f32 = 0.95;
pub const GOES_ROUND: f32 = 0.875;

/// A source loop while it is being lowered.
#[derive(Clone)]
pub struct Counted<'a> {
    pub at: Position,
    pub range: &'a Range,
    pub body: &'a [Stmt],
    pub fold: Option<&'a Reduce>,
    pub facts: &'a LoopFacts<'a>,
    pub lockstep: u32,
    /// How it runs in lanes, or why it does not.
    pub shape: Result<Rc<Shape>, String>,
    pub strides: Rc<FxHashMap<*const Place, i32>>,
    pub streams: Vec<StreamId>,
    /// The next trip's index, and the trips that are left.
    pub index: Slot,
    pub left: Slot,
    /// What is known about the end of the range.
    pub end: Facts,
    /// The running `min` or `max` of a reduction.
    pub partial: Option<Slot>,
    /// 6 while the workers take groups in turn, otherwise 1.
    pub gap: u32,
    /// Whether the body has no branches.
    pub is_straight: bool,
}

impl Lowering<'_> {
    pub(super) fn counted_loop(&mut self, stmt: &Stmt) {
        let (range, body, fold, lockstep) = match &stmt.kind {
            StmtKind::For(each) => (&each.range, &each.body[..], None, each.lockstep),
            StmtKind::Reduce(fold) => (&fold.range, &fold.body[..], Some(fold), 1),
            _ => unreachable!("only these two count their trips"),
        };
        let facts = LoopFacts::new(range.index, body, fold.map(|fold| &fold.term));
        let (start, end) = (self.scalar(&range.start), self.scalar(&range.end));
        let trips = self.trips(start, end, range.start.ty);
        let shape = self.shape_of(stmt, body, lockstep);
        let mut each = Counted {
            at: stmt.at,
            range,
            body,
            fold,
            facts: &facts,
            lockstep,
            strides: Rc::new(shape.as_ref().map(|shape| lane_strides(&facts, shape)).unwrap_or_default()),
            streams: Vec::new(),
            index: self.new_slot(start),
            left: self.new_slot(trips),
            partial: fold.and_then(|fold| self.begin_fold(fold)),
            end: self.b.facts(end),
            gap: 1,
            is_straight: is_straight(body) && !fold.is_some_and(|fold| has_long_division(&fold.term)),
            shape,
        };
        let mut bundles = self.bundle_accesses(&facts);
        if each.shape.is_err() && has_loop(body) {
            // An outer loop's lone accesses are left to `optimise`, which finds pointers for them where that pays.
            bundles.retain(|bundle| {
                bundle.accesses.iter().any(|entry| entry.1 != 0)
                    && bundle.accesses.iter().all(|entry| entry.0.every_trip)
            });
        }
        self.bound_trips(trips, &facts);
        each.end = self.b.facts(end);

        let mut done = Merge::default();
        let is_dealt = range.grain.is_some() && !self.take_block(&each, &bundles, &mut done);
        if is_dealt {
            self.skip_to_own_grain(&mut each);
        }
        if self.is_reached && self.needs_guard(&each, &bundles) {
            let has_trips = self.has_trips(&each);
            self.depart_unless(has_trips, HAS_TRIPS, &mut done);
        }
        if self.is_reached {
            self.evaluate_invariants(&each);
            let start = self.get(each.index);
            each.streams = self.open_streams(&facts, &bundles, start, each.shape.is_err() && !each.is_straight);
            let width = self.choose_width(&mut each);
            self.loops.push(facts.assigned.iter().copied().chain([range.index]).collect());
            if is_dealt {
                self.dealt_loop(&each, width, trips);
            } else if width == 1 {
                let count = self.get(each.left);
                self.repeat(&each, 1, count, None);
            } else {
                self.vector_loop(&each, width, &mut done);
            }
            self.loops.pop();
        }
        self.land(done);
        self.close_streams(&each.streams);
        [each.index, each.left, range.index.into()].into_iter().for_each(|slot| self.forget(slot));
        if let Some(fold) = fold.filter(|_| self.is_reached) {
            self.b.at = stmt.at;
            self.end_fold(fold, each.partial);
        }
    }

    fn shape_of(&self, stmt: &Stmt, body: &[Stmt], lockstep: u32) -> Result<Rc<Shape>, String> {
        if self.group.lanes > 1 {
            return Err("the loop around it runs in lanes".to_owned());
        }
        // Lanes serve an inner loop better, if it can have them.
        let mut is_outer = false;
        codelet_ir::loops::walk(body, &mut |inner| is_outer |= Shape::of(self.kernel, inner).is_ok());
        if is_outer && lockstep == 1 {
            return Err("it holds another loop".to_owned());
        }
        Shape::of(self.kernel, stmt).map(Rc::new)
    }

    fn trips(&mut self, start: Value, end: Value, ty: Type) -> Value {
        let (of_start, of_end) = (self.b.facts(start), self.b.facts(end));
        let are_small = of_start.is_non_negative() && of_end.is_non_negative();
        let distance = self.b.op(Sub, end, start);
        if (of_start.max <= of_end.min || self.b.is_at_most(start, end)) && (are_small || !ty.is_signed()) {
            return distance;
        }
        if are_small || (ty.is_signed() && of_start.max == 0) {
            let trips = self.b.op_with(Max, distance, 0);
            self.b.learn(trips, Facts::between(0, of_end.max));
            return trips;
        }
        let (is_empty, zero) = (self.b.op(if ty.is_signed() { Cmpslt } else { Cmpult }, end, start), self.b.int(0));
        self.b.select(is_empty, zero, distance)
    }

    /// The arrays that every trip advances through fit in the tile together.
    fn bound_trips(&mut self, trips: Value, facts: &LoopFacts) {
        let mut steps: BTreeMap<Option<Array>, u32> = BTreeMap::new();
        for access in facts.accesses.iter().filter(|access| access.every_trip && !facts.leaves) {
            let array = access.place.array;
            let elements = access.stride().unwrap_or(0).unsigned_abs().min(1 << 20);
            // Arrays that are only read may be the same memory, so they count as one.
            let step = steps.entry(facts.stored.contains(&array).then_some(array)).or_default();
            *step = (elements * self.kernel.element_type(array).size()).max(*step);
        }
        let total: u64 = steps.values().map(|&step| u64::from(step)).sum();
        if let Some(most) = (self.options.target.memory().len() as u64).checked_div(total) {
            self.b.learn(trips, Facts::between(0, most as u32 + 1));
        }
    }

    /// The largest expressions that every trip evaluates, and to the same value.
    fn invariants<'a>(&self, each: &Counted<'a>) -> Vec<&'a Expr> {
        let sure =
            each.body.iter().position(|stmt| !stmt.blocks().is_empty() || matches!(stmt.kind, StmtKind::Leave(_)));
        let stmts = each.body[..sure.map_or(each.body.len(), |position| position + 1)].iter();
        let stmts =
            stmts.filter(|stmt| matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store(..) | StmtKind::If { .. }));
        let mut work: Vec<&Expr> = stmts.flat_map(Stmt::exprs).chain(each.fold.map(|fold| &fold.term)).collect();
        let mut found = Vec::new();
        while let Some(expr) = work.pop() {
            if each.facts.is_invariant(expr) { found.push(expr) } else { work.extend(expr.operands()) }
        }
        found
    }

    fn evaluate_invariants(&mut self, each: &Counted) {
        for expr in self.invariants(each).into_iter().rev().filter(|expr| !has_long_division(expr)) {
            self.expr(expr);
        }
    }

    /// Whether the code before the first trip is safe only if there is one. Without a guard, a loop may read
    /// ahead from the very start of each array.
    fn needs_guard(&mut self, each: &Counted, bundles: &[Bundle]) -> bool {
        let start = self.get(each.index);
        let starts_at_zero = self.b.as_const(start) == Some(0);
        self.invariants(each).into_iter().any(|expr| can_fault(self.kernel, expr))
            || bundles.iter().any(|bundle| {
                let is_anchored = starts_at_zero
                    && bundle.offset == Affine::number(0)
                    && bundle.accesses.iter().all(|entry| entry.1 == 0);
                let may_read_ahead =
                    each.gap == 1 && each.is_straight && bundle.accesses.iter().any(|entry| !entry.0.is_store);
                let mut factors = bundle.stride.factors().chain(bundle.offset.factors());
                (may_read_ahead && !is_anchored)
                    || factors.any(|factor| can_fault(self.kernel, factor))
                    || !self.is_row_known(bundle.accesses[0].0)
            })
    }

    /// Lowers the body for `width` trips side by side. A reduction's terms go to the lanes from `position` on.
    pub(super) fn group_of(&mut self, each: &Counted, width: u32, position: u32, real_lanes: Option<Value>) {
        let outer = self.group.clone();
        if let Ok(shape) = &each.shape {
            let (shape, strides) = (shape.clone(), each.strides.clone());
            self.group = Group { lanes: width, lockstep: each.lockstep, shape, strides, real_lanes };
        }
        let outlive: Vec<Slot> =
            each.facts.assigned.iter().map(|&var| var.into()).filter(|&var| self.is_set(var)).collect();
        let first = self.get(each.index);
        let indices = (0..width).map(|lane| {
            let lane = self.real_lane(lane);
            self.b.op(Add, first, lane)
        });
        let indices = if width == 1 { Val::Same(first) } else { Val::Each(indices.collect()) };
        self.write(each.range.index.into(), indices);
        self.block(each.body);
        if let Some(fold) = each.fold {
            self.absorb(fold, each.partial, position);
        }
        for slot in each.facts.assigned.iter().chain([&each.range.index]).map(|&var| Slot::from(var)) {
            if !outlive.contains(&slot) || !self.is_reached {
                self.forget(slot);
            } else if width > 1 {
                let value = self.read(slot);
                let last = self.lane(&value, self.slot_type(slot), width - 1);
                self.set(slot, last);
            }
        }
        (self.group, self.b.at) = (outer, each.at);
    }

    pub(super) fn advance(&mut self, each: &Counted, trips: i32) {
        if !self.is_reached {
            return;
        }
        self.bump_by(each.index, trips);
        for &id in &each.streams {
            if self.streams[id].base.is_none() {
                let bytes = self.b.op_with(Mul, self.streams[id].step, trips as u32);
                self.bump(self.streams[id].pointer, bytes);
            }
        }
    }

    /// One group of trips, after which the loop points at the next.
    pub(super) fn trip(&mut self, each: &Counted, width: u32) {
        self.group_of(each, width, 0, None);
        self.advance(each, (width * each.gap) as i32);
    }

    /// The slots that a machine loop changes as it goes on by multiples of `trips`.
    pub(super) fn changing(&mut self, each: &Counted, trips: u32) -> Vec<(Slot, Facts)> {
        let mut changing = self.changed_by(each.body);
        let own = each.streams.iter().map(|&id| &self.streams[id]).filter(|stream| stream.base.is_none());
        let steps: Vec<(Slot, Facts)> = own.map(|stream| (stream.pointer, self.b.facts(stream.step))).collect();
        for (slot, step) in steps.into_iter().chain([(each.index, Facts::exactly(1))]) {
            let now = self.get(slot);
            changing.push((slot, self.b.facts(now).stepping_by(Facts::of(Mul, step, Facts::exactly(trips)))));
        }
        changing
            .extend(each.partial.into_iter().chain(self.feed.map(|feed| feed.1)).map(|slot| (slot, Facts::UNKNOWN)));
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
        let (rest, most) = (self.new_slot(count), Facts::between(0, self.b.facts(count).max));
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
            _ if self.gathers_by_offsets(each, width) => self.gather_loop(each, width, count),
            _ => {
                self.look_ahead(each, width, true);
                self.in_chunks(each, width, count, &mut |this, count| this.hardware_loop(each, width, count, apart));
                self.look_ahead(each, width, false);
            }
        }
    }

    /// Prepares the streams for a hardware loop, whose loads may run early and serve the next trip too, or undoes that.
    fn look_ahead(&mut self, each: &Counted, width: u32, on: bool) {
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

    pub(super) fn hardware_loop(&mut self, each: &Counted, width: u32, count: Value, apart: Option<[StreamId; 2]>) {
        let (before, bounds) = (self.b.block, self.b.facts(count));
        let header = self.open_trips(each, width, None);
        let at_top = self.state.clone();
        self.trip(each, width);
        let next = self.header_args(&header);

        let stores_parts = self.b.function[header.block].insts.iter().filter_map(|inst| inst.memory);
        let stores_parts = stores_parts.into_iter().any(|memory| memory.regions & super::memory::PART_WORDS != 0);
        let independent = !stores_parts && each.facts.nearest_dependence_over(each.range).is_none();
        self.state = at_top;
        let position = |this: &mut Self, id: StreamId| {
            let pointer = this.get(this.streams[id].pointer);
            this.b.function[header.block].params.iter().position(|&param| param == pointer)
        };
        let fits = |&id: &StreamId| {
            let stream = &self.streams[id];
            stream.stride.is_some() || self.b.facts(stream.step).max < PACED_STEP_BYTES / (width * each.gap)
        };
        let pairs: Vec<_> =
            self.declared_apart(each).into_iter().filter(|pair| pair.iter().all(fits)).chain(apart).collect();
        let apart = pairs.into_iter().filter_map(|[a, b]| Some((position(self, a)?, position(self, b)?))).collect();
        let after = self.b.new_block(before);
        let done = Edge { to: after, args: Vec::new() };
        self.b.end(Exit::Repeat(Box::new(Repeat {
            count,
            trips: (bounds.min, bounds.max),
            next,
            done,
            independent,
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
            self.depart_unless(more, GOES_ROUND, &mut finished);
            self.bump_by(counter, -1);
            self.go_round(&header);
            self.land(finished);
        }
        self.land(done);
        self.forget(counter);
    }
}

/// For each access whose lanes lie a constant number of elements apart, that number.
fn lane_strides(facts: &LoopFacts, shape: &Shape) -> FxHashMap<*const Place, i32> {
    let strides = facts.accesses.iter().filter_map(|access| {
        let (stride, rest) = access.index.split(facts.index)?;
        let is_regular = !rest.factors().chain(&access.place.row).any(|part| shape.varies(part));
        Some((std::ptr::from_ref(access.place), stride.as_constant().filter(|_| is_regular)?))
    });
    strides.collect()
}
