//! Lowers `for` loops and reductions: their counts, guards and groups of trips.

use super::flow::{Merge, Slot};
use super::folds::Partials;
use super::lanes::Val;
use super::streams::{StreamId, StreamPlan};
use super::{Group, Lowering};
use crate::analysis::forms::{has_loop, is_straight};
use crate::analysis::{Affine, LoopFacts, Ranges, dependence, has_long_division, is_harmless, nesting};
use crate::loops::as_for;
use crate::tile::build::Facts;
use crate::tile::mir::Value;
use crate::tile::pack::like_updates;
use crate::tile::shape::Shape;
use codelet_ir::isa::Opcode::*;
use codelet_ir::loops::{Array, Expr, Place, Range, Reduce, Stmt, StmtKind};
use codelet_ir::types::{Position, Type};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The chance that a loop has any trips, and that it has another.
pub const HAS_TRIPS: f32 = 0.95;
pub const GOES_ROUND: f32 = 0.875;
/// The same for the outer loops of a nest three or more deep, whose data must still fit the tile.
const GOES_ROUND_IN_A_DEEP_NEST: f32 = 0.6;
/// More than these leave no registers for a pointer to each stream.
const CARRIED_INTEGERS: usize = 4;
/// A longer loop is never written out.
const SHORT_TRIPS: i32 = 32;

/// A source loop while it is being lowered.
#[derive(Clone)]
pub struct Counted<'a> {
    pub at: Position,
    pub range: &'a Range,
    pub body: &'a [Stmt],
    pub fold: Option<&'a Reduce>,
    /// The partial results of `fold`, unless they are in the accumulators.
    pub held_sums: Option<Slot>,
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
    pub partials: Vec<Partials>,
    /// Whether no trip touches an element that another writes.
    pub is_independent: bool,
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
        let shape = self.shape_of(stmt, body, &facts, lockstep);
        let held_sums = fold.and_then(|fold| self.begin_sum(fold));
        let mut each = Counted {
            at: stmt.at,
            range,
            body,
            fold,
            held_sums,
            facts: &facts,
            lockstep,
            strides: Rc::new(shape.as_ref().map(|shape| lane_strides(&facts, shape)).unwrap_or_default()),
            streams: Vec::new(),
            index: self.new_slot(start),
            left: self.new_slot(trips),
            partials: Vec::new(),
            is_independent: dependence::nearest(&facts, range, &Ranges::default()).is_none(),
            end: self.b.facts(end),
            gap: 1,
            is_straight: is_straight(body) && !fold.is_some_and(|fold| has_long_division(&fold.term)),
            shape,
        };
        let mut plans = self.plan_streams(&facts);
        let may_write_out = each.shape.is_err() && fold.is_none() && self.has_only_short_loops(body);
        if may_write_out {
            plans.clear();
        } else if each.shape.is_err() && has_loop(body) {
            // An outer loop's lone accesses are left to `optimise`, which finds pointers for them where that pays.
            plans.retain(|plan| {
                plan.accesses.iter().any(|entry| entry.1 != 0) && plan.accesses.iter().all(|entry| entry.0.every_trip)
            });
        }
        self.bound_trips(trips, &facts);
        each.end = self.b.facts(end);

        let mut done = Merge::default();
        let is_dealt = range.grain.is_some() && !self.take_block(&each, &plans, &mut done);
        if is_dealt {
            self.skip_to_own_grain(&mut each);
        }
        if self.is_reached
            && (self.needs_guard(&each, &plans, start) || each.shape.is_ok() && self.folds_need_a_trip(body))
        {
            let has_trips = self.has_trips(&each);
            self.depart_unless(has_trips, HAS_TRIPS, &mut done);
        }
        if self.is_reached {
            self.evaluate_invariants(&each);
            let start = self.get(each.index);
            let integers = facts.carried.iter().filter(|&&var| !self.kernel.var_type(var).is_float()).count();
            let shares_pointers = (each.shape.is_err() && !each.is_straight) || integers > CARRIED_INTEGERS;
            each.streams = self.open_streams(&facts, &plans, start, shares_pointers);
            if each.shape.is_ok() {
                each.partials = self.open_partials(body, trips);
            }
            if each.shape.is_err() && self.group.lanes == 1 && fold.is_none() {
                self.open_updates(body);
            }
            let width = self.choose_width(&mut each);
            if width == 1 {
                each.partials.drain(..).for_each(|partials| self.drop_partials(partials));
            }
            let lasting = self.open_lasting_partials(&mut each);
            self.loops.push(facts.assigned.iter().copied().chain([range.index]).collect());
            each.is_straight |= may_write_out && self.is_written_out(&each);
            if is_dealt {
                self.dealt_loop(&each, width, trips);
            } else if width == 1 {
                let count = self.get(each.left);
                self.by_alignment(&each, 1, &mut |this| this.repeat(&each, 1, count, None));
            } else if each.partials.is_empty() {
                self.vector_loop(&each, width, &mut done);
            } else {
                let mut finished = Merge::default();
                self.vector_loop(&each, width, &mut finished);
                self.land(finished);
            }
            self.lasting_partials = lasting;
            self.close_updates();
            if self.is_reached {
                self.close_partials(&each.partials);
            }
            self.loops.pop();
        }
        self.land(done);
        self.close_streams(&each.streams);
        [each.index, each.left, range.index.into()].into_iter().for_each(|slot| self.forget(slot));
        if let Some(fold) = fold.filter(|_| self.is_reached) {
            self.b.at = stmt.at;
            self.end_sum(fold, held_sums);
        }
    }

    /// Sets the partial results that last through the loops inside. Gives the list that it replaces.
    fn open_lasting_partials(&mut self, each: &mut Counted) -> Vec<Partials> {
        let mut lasting = Vec::new();
        if !has_loop(each.body) {
            lasting.clone_from(&self.lasting_partials);
        } else if each.shape.is_err() && self.group.lanes == 1 && !each.facts.leaves {
            lasting = self.lasting_partials_of(each.body);
            each.partials.clone_from(&lasting);
        }
        std::mem::replace(&mut self.lasting_partials, lasting)
    }

    pub(super) fn goes_round(&self, each: &Counted) -> f32 {
        let inside = nesting(each.body) as usize;
        if inside > 0 && self.loops.len() + inside >= 3 { GOES_ROUND_IN_A_DEEP_NEST } else { GOES_ROUND }
    }

    fn shape_of(&mut self, stmt: &Stmt, body: &[Stmt], facts: &LoopFacts, lockstep: u32) -> Result<Rc<Shape>, String> {
        if self.group.lanes > 1 {
            return Err("the loop around it runs in lanes".to_owned());
        }
        let has_like_updates = |stmt: &Stmt| as_for(stmt).is_some_and(|each| !like_updates(&each.body).is_empty());
        if has_like_updates(stmt) {
            return Err("like statements within each trip run side by side instead".to_owned());
        }
        // Lanes serve an inner loop better, if it can have them.
        let mut is_outer = false;
        codelet_ir::loops::walk(body, &mut |inner| {
            // Totals that keep their order gain little from lanes, and most from those of the outer loop.
            let gains = Shape::of(self.kernel, inner).is_ok_and(|shape| !shape.has_running_totals);
            is_outer |= has_like_updates(inner) || gains && !self.walks_a_column(inner, facts)
        });
        if is_outer && lockstep == 1 {
            return Err("it holds another loop".to_owned());
        }
        Shape::of(self.kernel, stmt).map(Rc::new)
    }

    /// Whether `body` would have no branches, if its loops, which are all of a few trips, were written out.
    fn has_only_short_loops(&self, body: &[Stmt]) -> bool {
        let is_short = |stmt: &Stmt| match &stmt.kind {
            StmtKind::For(each) => {
                let trips = Affine::from(&each.range.end).above(&Affine::from(&each.range.start));
                trips.is_some_and(|trips| trips <= SHORT_TRIPS) && each.range.grain.is_none() && is_straight(&each.body)
            }
            _ => is_straight(std::slice::from_ref(stmt)),
        };
        !self.options.optimise_for_size && self.group.lanes == 1 && has_loop(body) && body.iter().all(is_short)
    }

    /// Whether an inner loop only reduces a column, or stores elements whole 8-byte words apart. Its lanes could not join them.
    fn walks_a_column(&mut self, inner: &Stmt, outer: &LoopFacts) -> bool {
        let StmtKind::For(each) = &inner.kind else { return false };
        let facts = LoopFacts::new(each.range.index, &each.body, None);
        let only_reduces = facts.stored.is_empty() && facts.accesses.iter().all(|access| access.stride() != Some(1));
        let mut columns = facts.accesses.iter().filter(|access| access.is_store && access.stride() != Some(1));
        only_reduces && facts.accesses.iter().any(|access| access.linear.is_some() && access.stride() != Some(0))
            || columns.any(|access| self.step_facts(access, outer).residue(8) == Some(0))
    }

    fn trips(&mut self, start: Value, end: Value, ty: Type) -> Value {
        let (of_start, of_end) = (self.b.facts(start), self.b.facts(end));
        let are_small = of_start.is_non_negative() && of_end.is_non_negative();
        let distance = self.b.op(Sub, end, start);
        if (of_start.max <= of_end.min || self.b.is_at_most(start, end)) && (are_small || !ty.is_signed()) {
            return distance;
        }
        let (of_distance, largest) = (self.b.facts(distance), if ty.is_signed() { i32::MAX as u32 } else { u32::MAX });
        if of_distance.is_non_negative()
            && (are_small || of_start.max.checked_add(of_distance.max).is_some_and(|end| end <= largest))
        {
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
            let bytes = match access.stride() {
                Some(stride) => stride.unsigned_abs().min(1 << 20) * self.kernel.element_type(array).size(),
                None => self.least_step(access, facts),
            };
            // Arrays that are only read may be the same memory, so they count as one.
            let step = steps.entry(facts.stored.contains(&array).then_some(array)).or_default();
            *step = bytes.max(*step);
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
        // Addresses must be put together as the body will do it, or it would load them again.
        self.loops.push(each.facts.assigned.iter().copied().chain([each.range.index]).collect());
        for expr in self.invariants(each).into_iter().rev().filter(|expr| !has_long_division(expr)) {
            self.expr(expr);
        }
        self.loops.pop();
    }

    /// Whether the code before the first trip is safe only if there is one. Without a guard, a loop may read
    /// ahead from the very start of each array, or from the end of what other workers do.
    fn needs_guard(&mut self, each: &Counted, plans: &[StreamPlan], start: Value) -> bool {
        let starts_at_zero = self.b.as_const(start) == Some(0);
        self.invariants(each).into_iter().any(|expr| !is_harmless(self.kernel, expr))
            || plans.iter().any(|plan| {
                let is_anchored = starts_at_zero
                    && plan.offset == Affine::number(0)
                    && plan.accesses.iter().all(|entry| entry.1 == 0);
                let may_read_ahead =
                    each.gap == 1 && each.is_straight && plan.accesses.iter().any(|entry| !entry.0.is_store);
                let mut factors = plan.stride.factors().chain(plan.offset.factors());
                (may_read_ahead && !is_anchored)
                    || factors.any(|factor| !is_harmless(self.kernel, factor))
                    || !self.is_row_known(plan.accesses[0].0)
            })
    }

    /// Lowers the body for `width` trips side by side. A reduction's terms go to the lanes from `position` on.
    pub(super) fn group_of(&mut self, each: &Counted, width: u32, position: u32, real_lanes: Option<Value>) {
        let outer = self.group.clone();
        if let Ok(shape) = &each.shape {
            let (shape, strides) = (shape.clone(), each.strides.clone());
            self.group = Group {
                lanes: width,
                lockstep: each.lockstep,
                shape,
                strides,
                pitches: Rc::new(if has_loop(each.body) { self.lane_pitches(each) } else { FxHashMap::default() }),
                partials: each.partials.clone(),
                real_lanes,
            };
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
            self.absorb(fold, each.held_sums, position);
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

    /// For each access of an inner loop whose lanes lie a fixed size apart, that size.
    fn lane_pitches(&self, each: &Counted) -> FxHashMap<*const Place, Affine> {
        let pitches = each.facts.accesses.iter().filter(|access| !access.within.is_empty()).filter_map(|access| {
            let (shape, (pitch, rest)) = (each.shape.as_ref().ok()?, access.index.split(each.facts.index)?);
            let is_regular = pitch.as_constant().is_none()
                && pitch.factors().all(|factor| each.facts.is_at_hand(self.kernel, factor))
                && !rest.factors().chain(&access.place.row).any(|part| shape.varies(part));
            is_regular.then(|| (std::ptr::from_ref(access.place), pitch))
        });
        pitches.collect()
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
