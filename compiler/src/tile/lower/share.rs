//! Shares the trips of a `parallel` loop between the six workers.
//!
//! The Loop IR deals them out a grain at a time. Where nothing can tell which worker ran a trip, each
//! takes one block instead, which lets it read ahead and choose its alignment like any other loop.

use super::Lowering;
use super::counted::{Counted, GOES_ROUND, HAS_TRIPS};
use super::flow::Merge;
use super::streams::StreamPlan;
use crate::analysis::forms::has_loop;
use crate::tile::build::Facts;
use crate::tile::mir::Value;
use codelet_ir::isa::Opcode::*;
use codelet_ir::target::Target;

const WORKERS: u32 = Target::WORKERS;

/// Just over 65536 / 6.
const ROUGH_SIXTH: u32 = 10923;

impl Lowering<'_> {
    fn is_worker_unseen(&self, each: &Counted) -> bool {
        let is_alone = self.loops.is_empty() && each.fold.is_none() && each.facts.carried.is_empty();
        is_alone && self.sharing.can_deal_anew(each.body)
    }

    /// Narrows the loop to this worker's block of trips, if that is allowed and worth a division.
    pub(super) fn take_block(&mut self, each: &Counted, plans: &[StreamPlan], done: &mut Merge) -> bool {
        let trips = self.get(each.left);
        if has_loop(each.body) || self.b.facts(trips).max > 1 << 30 || !self.is_worker_unseen(each) {
            return false;
        }
        let contiguous = plans.iter().filter(|plan| plan.stride.as_constant() == Some(1));
        let sizes = contiguous.map(|plan| self.kernel.element_type(plan.accesses[0].0.place.array).size());
        let grain = sizes.map(|size| 8 / size).chain(each.range.grain).max().unwrap_or(1);
        let (rounded_up, round) = (self.b.op_with(Add, trips, WORKERS * grain - 1), self.b.int(WORKERS * grain));
        let grains = if self.b.facts(rounded_up).max <= u32::MAX / ROUGH_SIXTH {
            // A block may be a little too long, and this multiplier fits an immediate.
            let product = self.b.op_with(Mul, rounded_up, ROUGH_SIXTH);
            self.b.op_with(Shr, product, 16 + grain.ilog2())
        } else {
            self.b.divide(rounded_up, round).0
        };
        let (block, worker) = (self.b.op_with(Mul, grains, grain), self.worker_id());
        let skipped = self.b.op(Mul, block, worker);
        let rest = self.b.op(Sub, trips, skipped);
        // A worker whose block starts just at the end goes on, to find that it has no trips.
        let is_idle = self.b.op_with(Cmpslt, rest, 0);
        let is_busy = self.b.op_with(Cmpeq, is_idle, 0);
        self.depart_unless(is_busy, HAS_TRIPS, done);
        if self.is_reached {
            let own = self.b.op(Min, rest, block);
            self.b.learn(own, Facts::between(0, self.b.facts(block).max));
            self.bump(each.index, skipped);
            self.set(each.left, own);
        }
        true
    }

    /// Points the loop at this worker's first grain. What is left may then be negative.
    pub(super) fn skip_to_own_grain(&mut self, each: &mut Counted) {
        let worker = self.worker_id();
        let skipped = self.b.op_with(Mul, worker, each.range.grain.unwrap_or(1));
        let trips = self.get(each.left);
        let left = self.b.op(Sub, trips, skipped);
        self.bump(each.index, skipped);
        self.set(each.left, left);
        each.gap = WORKERS;
    }

    pub(super) fn has_trips(&mut self, each: &Counted) -> Value {
        let left = self.get(each.left);
        if each.gap == 1 {
            return left;
        }
        let others = self.b.op_with(Add, left, u32::MAX);
        let is_empty = self.b.op_with(Cmpslt, others, 0);
        self.b.op_with(Cmpeq, is_empty, 0)
    }

    /// Runs every sixth grain of a loop of `trips` in all.
    pub(super) fn dealt_loop(&mut self, each: &Counted, width: u32, trips: Value) {
        let grain = each.range.grain.unwrap_or(1);
        if grain > width {
            return self.while_left(each, 1, grain, &mut |this| {
                let left = this.get(each.left);
                let count = this.b.op_with(Min, left, grain);
                this.b.learn(count, Facts::between(1, grain));
                let in_turn = Counted { gap: 1, ..each.clone() };
                this.repeat(&in_turn, 1, count, None);
                this.advance(each, ((WORKERS - 1) * grain) as i32);
            });
        }
        if self.options.optimise_for_size && width > 2 && each.lockstep == width && !each.is_straight {
            // One copy of the body serves the tail too.
            return self.while_left(each, 1, width, &mut |this| {
                let left = this.get(each.left);
                let real = this.b.op_with(Min, left, width);
                this.b.learn(real, Facts::between(1, width));
                this.group_of(each, width, 0, Some(real));
                this.advance(each, (WORKERS * width) as i32);
            });
        }
        if each.is_straight {
            let (groups, worker) = (self.b.op_with(Shr, trips, width.ilog2()), self.worker_id());
            let count = self.own_share(groups, worker);
            let run = self.b.op_with(Mul, count, (WORKERS * width).wrapping_neg());
            self.by_alignment(each, width, &mut |this| this.repeat(each, width, count, None));
            self.bump(each.left, run);
        } else {
            self.while_left(each, width, width, &mut |this| this.trip(each, width));
        }
        let mut done = Merge::default();
        if width > 1 && each.is_straight && !self.options.optimise_for_size {
            // Without a tail, nobody need work out whose it is.
            let spare = self.b.op_with(And, trips, width - 1);
            self.depart_unless(spare, 0.5, &mut done);
        }
        if width > 1 && self.is_reached {
            let has_tail = self.has_trips(each);
            self.when(has_tail, 0.2, |this| {
                let left = this.get(each.left);
                this.b.learn(left, Facts::between(1, width - 1));
                let in_turn = Counted { gap: 1, ..each.clone() };
                this.tails(&in_turn, width);
            });
        }
        self.land(done);
    }

    /// How many of `groups` fall to `worker`, if they are dealt out in turn.
    fn own_share(&mut self, groups: Value, worker: Value) -> Value {
        let is_few = self.b.facts(groups).max <= (1 << 16) - WORKERS;
        let rounded_up = self.b.op_with(Add, groups, WORKERS - u32::from(!is_few));
        let (from_mine, workers) = (self.b.op(Sub, rounded_up, worker), self.b.int(WORKERS));
        if !is_few {
            return self.b.divide(from_mine, workers).0;
        }
        // This multiplier fits an immediate. It falls short by just enough to take off the 1 too many.
        let product = self.b.op_with(Mul, from_mine, (1 << 17) / WORKERS);
        self.b.op_with(Shr, product, 17)
    }

    /// Runs `body`, which goes on by six grains, while at least `least` trips are left. This takes no division.
    fn while_left(&mut self, each: &Counted, least: u32, grain: u32, body: &mut dyn FnMut(&mut Self)) {
        let mut done = Merge::default();
        let mut test = |this: &mut Self, chance: f32| {
            let spare = this.get(each.left);
            let is_short = this.b.op_with(Cmpslt, spare, 0);
            let goes_on = this.b.op_with(Cmpeq, is_short, 0);
            this.depart_unless(goes_on, chance, &mut done);
        };
        self.bump_by(each.left, -(least as i32));
        test(self, HAS_TRIPS);
        if self.is_reached {
            let header = self.open_trips(each, least, Some(each.left));
            self.bump_by(each.left, least as i32);
            body(self);
            if self.is_reached {
                self.bump_by(each.left, -((WORKERS * grain + least) as i32));
                test(self, GOES_ROUND);
                self.go_round(&header);
            }
        }
        self.land(done);
        self.bump_by(each.left, least as i32);
    }
}
