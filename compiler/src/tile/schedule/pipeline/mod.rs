//! Overlaps the trips of each `rpt` loop, choosing slots and registers together.
//!
//! In:  a loop body whose copies have been coalesced.
//! Out: a prologue with early exits, a kernel of fixed bundles with registers that suit it, and an epilogue.
//!
//! There are no rotating registers, so a value must be read before the next trip writes it. The search starts
//! at the bound, and tries copies and reloads in idle slots before a longer kernel. The body scheduled with
//! no overlap is the fallback, and wins when it costs less in slots and bytes.
//!
//! The budget counts search steps, not seconds: every machine emits the same code.

mod body;
mod crowding;
mod expand;
mod fuse;
mod graph;
mod install;
mod pace;
mod registers;
mod relieve;
mod search;
mod streams;

pub use pace::LAST_STRIDE_BACKWARDS;

use super::code::{Code, Exit, File};
use super::frame::Frame;
use super::import::into_branches;
use super::live::Liveness;
use super::op::{FIRST_VIRTUAL, Op, Operand, Place};
use super::{Limit, Plan, Prices, list};
use crate::tile::mir;
use body::Body;
use codelet_ir::isa::Lane;
use codelet_ir::target::Target;
use expand::Expansion;
use graph::Graph;
use rustc_hash::FxHashSet;
use search::Search;

/// Longer bodies gain little from overlap, and are slow to search.
const MOST_INSTRUCTIONS: usize = 112;
const FEW_INSTRUCTIONS: usize = 36;
/// The search of a shorter kernel is quick enough to try each reload by itself.
const CROWDED_LENGTH: u32 = 6;
const LONGEST_KERNEL: u32 = 96;
/// Search steps for one loop, and for one form of its body at one length.
const STEPS_FOR_LOOP: u32 = 12_000;
const STEPS_FOR_ATTEMPT: u32 = 1_500;
/// Steps spent on looking for a cheaper way in and out, once a kernel is found.
const STEPS_TO_IMPROVE: u32 = 600;
/// The most trips that may be under way at once.
const MOST_STAGES: i32 = 8;

/// Why there is no kernel of some length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Failure {
    /// Some value would have to outlive the kernel's length.
    Lifetimes,
    Registers(File),
    Slots,
    /// There are schedules, but none that pays.
    Cost,
}

/// What is fixed about one loop.
struct Site<'a> {
    frame: &'a Frame<'a>,
    prices: Prices,
    repeat: &'a mir::Repeat,
    /// Bounds on the count.
    trips: (u32, u32),
    expected_trips: f32,
    /// What a byte costs, in slots of one run of the loop.
    byte_price: f32,
    /// The main and aux words that outlive the loop and that it does not touch.
    bystanders: [u32; 2],
    may_fuse: bool,
}

/// Schedules every `rpt` loop.
pub fn pipeline(code: &mut Code, function: &mir::Function, frame: &Frame, prices: Prices, plan: &Plan) {
    let live = Liveness::new(code);
    let sums = install::Sums::new(code);
    // Backwards, since one loop's `done` block may hold the `rpt` of the next, and is about to be replaced.
    for &entry in live.flow.order.iter().rev() {
        let Exit::Enter { count, body: id, .. } = code.blocks[entry].exit else { continue };
        let Some(info) = code.blocks[id].repeat.as_deref() else { continue };
        let Some(repeat) = function[info.source].repeat() else { continue };
        let must_branch = plan.branching.contains(&info.source);
        let trips = if let Operand::Imm(count) = count { (count as u32, count as u32) } else { repeat.trips };
        let expected_trips = info.expected_trips;
        let live_after = live.on_entry[code.blocks[id].exit.successors()[1]].clone();
        let crowded = Body::new(&code.blocks[id].ops, live_after.clone());
        let (mut saves, mut live_round) = (Vec::new(), live.after_exit(code, id));
        if plan.overlaps
            && let Some(relieved) = crowding::relieve(
                &code.blocks[id].ops,
                &live_after,
                &mut code.vars,
                frame.capacity(),
                repeat.apart.is_empty(),
            )
        {
            relieved.before.iter().flat_map(Op::read_cells).for_each(|cell| live_round.remove(cell));
            (code.blocks[id].ops, saves) = (relieved.ops, relieved.before);
        }
        let block = &code.blocks[id];
        let body = Body { before: saves.clone(), ..Body::new(&block.ops, live_after) };
        let named: FxHashSet<usize> = block.ops.iter().flat_map(Op::places).map(Place::var).collect();
        let mut bystanders = [0; 2];
        for cell in body.live_after.iter().filter(|&cell| cell >= FIRST_VIRTUAL) {
            let file = code.vars.file(cell);
            if file != File::Frame && !named.contains(&(cell / 4)) {
                bystanders[file as usize] += 1;
            }
        }
        let byte_price = prices.byte / code.blocks[entry].frequency.clamp(0.02, 20.0);
        let plain = streams::fold_in_order(&block.ops);
        let in_order = list::order(&plain, false, live_round, &code.vars, frame.capacity());
        let excess = (0..2).map(|file| in_order.peak[file].saturating_sub(frame.capacity()[file] + bystanders[file]));
        let slots = (in_order.slots + excess.sum::<u32>() as usize) as f32;
        // Those that the plain loop leaves no room for are no charge on an overlapped one.
        let crowded_out = |file: usize| in_order.peak[file].saturating_sub(frame.capacity()[file]);
        let bystanders = [0, 1].map(|file| bystanders[file].saturating_sub(crowded_out(file)));
        let site = Site { frame, prices, repeat, trips, expected_trips, byte_price, bystanders, may_fuse: plan.fuses };
        let as_repeat = site.cost(slots, 1.0, 8.0 * slots + 6.0);
        let branch_slots = slots.max(plain.iter().filter(|op| op.lane == Lane::Main).count() as f32 + 1.0);
        let as_branches = site.cost(branch_slots, 1.0, 4.0 * plain.len() as f32 + 12.0);
        let may_branch = prices.is_for_size && as_branches < as_repeat;

        let to_beat = if may_branch { as_branches } else { as_repeat };
        let to_beat = if must_branch || !plan.overlaps { 0.0 } else { to_beat };
        // In another order, a short body may fit with fewer reloads.
        let may_fit = crowded.ops.len() < body.ops.len() && crowded.ops.len() <= FEW_INSTRUCTIONS;
        let (mut best, mut bound) = site.search(body, code, to_beat);
        if may_fit
            && let (found @ Some(_), least) =
                site.search(crowded, code, best.as_ref().map_or(to_beat, |best| best.cost))
        {
            (best, bound) = (found, least);
        }
        if let Some(info) = &mut code.blocks[id].repeat {
            info.bound = Some(bound);
        }
        match best {
            Some(expansion) => install::install(code, entry, expansion, trips, &sums),
            None => {
                code.blocks[id].ops = plain;
                code.blocks[entry].ops.extend(saves);
                if must_branch || may_branch || in_order.slots > Target::MAX_REPEAT_BODY {
                    into_branches(code, entry, trips, prices.is_for_size);
                }
            }
        }
    }
    crowding::save_at_the_source(code);
}

impl Site<'_> {
    fn cost(&self, slots_a_trip: f32, other_slots: f32, bytes: f32) -> f32 {
        slots_a_trip * self.expected_trips + other_slots + bytes * self.byte_price
    }

    /// The cheapest overlapped form that costs less than `to_beat`, and the loop's bound.
    fn search(&self, body: Body, code: &mut Code, mut to_beat: f32) -> (Option<Expansion>, (u32, Limit)) {
        if body.ops.len() > MOST_INSTRUCTIONS {
            return (None, body.bound(self.prices.target, 0));
        }
        let recurrence = Graph::recurrence_bound(&body, self.repeat.independent);
        let forms = if self.may_fuse { fuse::forms(body, self.repeat, recurrence, &mut code.vars) } else { vec![body] };
        let mut bound = forms[forms.len() - 1].bound(self.prices.target, recurrence);
        let (mut best, mut steps) = (None, STEPS_FOR_LOOP);
        let shortest = |form: &Body| form.lane_counts().into_iter().max().unwrap_or(0).max(recurrence).max(1);
        let first = shortest(&forms[forms.len() - 1]);
        let (mut length, mut lacks_aux) = (first, false);
        while length <= LONGEST_KERNEL
            && steps > 0
            && self.cost(length as f32, 1.0, 8.0 * length as f32 + 6.0) < to_beat
        {
            // The form with the fewest fusions that fits.
            if let Some(form) = forms.iter().find(|form| shortest(form) <= length) {
                // Lengths that cannot be had must leave steps for those that can.
                let kept = if length == first { steps / 2 } else { steps / 3 * 2 };
                steps -= kept;
                let mut form = form.clone();
                // Where registers were short, a longer kernel has idle slots to spend on them from the start.
                while lacks_aux && relieve::reload_an_invariant(&mut form, File::Aux, length, &mut code.vars) {}
                let found = self.attempt(form, length, code, to_beat, &mut steps);
                lacks_aux = matches!(found, Err(Failure::Registers(File::Aux))) && length >= CROWDED_LENGTH;
                steps += kept;
                match found {
                    Ok(expansion) => (to_beat, best) = (expansion.cost, Some(expansion)),
                    Err(Failure::Registers(_)) if length == first => bound.1 = Limit::Registers,
                    Err(_) => {}
                }
            }
            length += 1 + (length - first) / 3;
        }
        (best, bound)
    }

    /// Looks for a kernel of `length` bundles, spending idle slots on whatever is in the way.
    fn attempt(
        &self,
        mut body: Body,
        length: u32,
        code: &mut Code,
        to_beat: f32,
        steps: &mut u32,
    ) -> Result<Expansion, Failure> {
        let mut searches = 0;
        loop {
            let graph = Graph::new(&body, self.repeat.independent, &code.vars);
            let failure = match Search::new(self, &body, &graph, length, &code.vars) {
                Ok(search) => {
                    searches += 1;
                    match search.run(to_beat, steps) {
                        Ok(expansion) => return Ok(expansion),
                        Err(failure) => failure,
                    }
                }
                Err(failure) => failure,
            };
            *steps = steps.saturating_sub(body.ops.len() as u32 * 4);
            let has_changed = match failure {
                _ if searches >= 3 || *steps == 0 => false,
                Failure::Registers(file) => relieve::reload_an_invariant(&mut body, file, length, &mut code.vars),
                Failure::Lifetimes => relieve::copy_a_long_life(&mut body, &graph, length, length, &mut code.vars),
                Failure::Slots => {
                    searches == 1 && relieve::copy_a_long_life(&mut body, &graph, length, length - 1, &mut code.vars)
                }
                Failure::Cost => false,
            };
            if !has_changed {
                return Err(failure);
            }
        }
    }
}
