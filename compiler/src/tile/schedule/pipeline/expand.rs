//! Turns the times of one trip into a prologue, a kernel and an epilogue.
//!
//! A *round* is one pass through the kernel's slots, in which an instruction of stage `s` works on the trip
//! that began `s` rounds before. The prologue and epilogue are rounds with some stages left out. Leading
//! stages that only read ahead run before the count is tested, and overshoot it.

use super::super::code::{File, Variables};
use super::super::op::{Addressing, Cell, Kind, Op, Operand, Place};
use super::body::{Body, Stream};
use super::pace::MOST_TRIPS_APART;
use super::registers::{self, Assignment};
use super::streams::{self, ADD, Access, Walk};
use super::{Failure, MOST_STAGES, Site};
use crate::tile::mir::Phase;
use codelet_ir::isa::Lane;

pub struct Expansion {
    pub cost: f32,
    pub body: Body,
    pub stages: u32,
    /// The first list runs before the count is tested. Each later one starts a trip.
    pub prologue: Vec<Vec<Op>>,
    /// For each count that is too short for the kernel, what finishes those trips.
    pub drains: Vec<Vec<Op>>,
    pub kernel: Vec<Op>,
    pub registers: Vec<Cell>,
    pub epilogue: Vec<Op>,
    /// For the first access through each packed address, how far that lies from its stream's pointer.
    pub leads: Vec<(usize, i32)>,
    /// The streams that are needed afterwards, but whose pointers the kernel leaves behind.
    pub left_behind: Vec<Stream>,
}

/// The stage and slot of each instruction.
pub struct Timing<'a> {
    site: &'a Site<'a>,
    body: &'a Body,
    length: i32,
    stages: Vec<i32>,
    /// The instructions by slot, and within a slot in an order that has the same meaning.
    order: Vec<(i32, usize)>,
    last_stage: i32,
    /// How many stages read ahead.
    ahead: i32,
}

/// An instruction in a round, and the trip that it works on.
#[derive(Clone, Copy)]
struct Instance {
    op: usize,
    trip: i32,
    /// The round and the slot.
    when: (i32, i32),
    /// Its trip does not exist, but the queue of the accumulators must move.
    is_push: bool,
}

impl<'a> Timing<'a> {
    /// Tries each slot as the start of the kernel, and expands the cheapest that has registers.
    pub fn best(
        site: &'a Site<'a>,
        body: &'a Body,
        vars: &Variables,
        times: &[i32],
        length: i32,
        to_beat: f32,
    ) -> Result<Expansion, Failure> {
        let reach: Vec<i32> = body.ops.iter().map(|op| reach(body, op)).collect();
        let mut timings = Vec::new();
        for shift in (0..length).filter(|shift| times.iter().any(|time| (time + shift) % length == 0)) {
            let stages: Vec<i32> = times.iter().map(|time| (time + shift) / length).collect();
            let last_stage = stages.iter().copied().max().unwrap_or(0);
            let ahead =
                stages.iter().zip(&reach).map(|(stage, reach)| stage + reach).min().unwrap_or(0).min(last_stage);
            let mut order: Vec<(i32, usize)> =
                times.iter().zip(0..).map(|(time, op)| ((time + shift) % length, op)).collect();
            order.sort_by_key(|&(slot, op)| (slot, rank_in_bundle(&body.ops[op], vars)));
            let timing = Timing { site, body, length, stages, order, last_stage, ahead };
            if last_stage < MOST_STAGES && timing.suits_paces() {
                timings.push((timing.estimate(), timing));
            }
        }
        timings.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut failure = if timings.is_empty() { Failure::Slots } else { Failure::Cost };
        for (estimate, timing) in timings.into_iter().take_while(|timing| timing.0 < to_beat).take(2) {
            match timing.expand(estimate, vars) {
                Ok(expansion) if expansion.cost < to_beat => return Ok(expansion),
                Ok(_) => {}
                Err(cause) => failure = cause,
            }
        }
        Err(failure)
    }

    /// The trips that have begun when the kernel starts, not counting what reads ahead.
    fn begun(&self) -> i32 {
        self.last_stage - self.ahead
    }

    /// A fused load must neither overshoot nor be needed in the epilogue.
    fn suits_paces(&self) -> bool {
        let mut fused = self.body.ops.iter().zip(&self.stages).filter(|(op, _)| self.body.pace_of(op).is_some());
        // A pointer with a stride in a register is packed as it stands, so unless every access steps it none may lag.
        let is_level = |op: &Op| {
            let sharers = || {
                let all = self.body.ops.iter().zip(&self.stages);
                all.filter(|(other, _)| other.kind == op.kind && other.place(2) == op.place(2))
            };
            sharers().all(|(other, _)| other.operands[2].is_written())
                || sharers().all(|(_, &stage)| stage == self.ahead)
        };
        fused.all(|(op, stage)| {
            stage - self.ahead <= if op.is_load() { 0 } else { MOST_TRIPS_APART }
                && (!matches!(op.kind, Kind::Strided(_)) || is_level(op))
        })
    }

    /// Of `ops`, the first at each port of the paces that are packed from the start, or else of the others.
    fn first_at_ports(&self, ops: impl Iterator<Item = usize>, from_the_start: bool) -> Vec<usize> {
        let (mut seen, mut firsts) = (Vec::new(), Vec::new());
        for op in ops {
            let Some((pace, member)) = self.body.member_of(&self.body.ops[op]) else { continue };
            if self.body.paces[pace].is_packed_from_the_start() == from_the_start
                && !seen.contains(&(pace, member.port))
            {
                seen.push((pace, member.port));
                firsts.push(op);
            }
        }
        firsts
    }

    /// What runs in `rounds`, when only the trips below `trips` exist.
    fn instances(&self, rounds: std::ops::Range<i32>, trips: i32) -> impl Iterator<Item = Instance> + '_ {
        let enters = |ops: &[Op]| ops.iter().filter(|op| op.phase() == Some(Phase::Enter)).count() as i32;
        // In a queue of one, a result leaves with no help from a later entry.
        let pushes = self.body.unit().map(|unit| unit.depth as i32).filter(|&depth| depth > 1).unwrap_or(0);
        let all = rounds.flat_map(|round| self.order.iter().map(move |&(slot, op)| (round, slot, op)));
        all.filter_map(move |(round, slot, op)| {
            let (ops, trip) = (&self.body.ops, round - self.stages[op]);
            let is_push = ops[op].phase() == Some(Phase::Enter)
                && (1..=trip).contains(&trips)
                && (trip - trips) * enters(ops) + enters(&ops[..op]) < pushes;
            ((0..trips).contains(&trip) || is_push).then_some(Instance { op, trip, when: (round, slot), is_push })
        })
    }

    fn round(&self, round: i32) -> impl Iterator<Item = Instance> + '_ {
        self.instances(round..round + 1, i32::MAX)
    }

    /// What is left to do when the loop turns out to have only `trips`.
    fn drain(&self, trips: i32) -> impl Iterator<Item = Instance> + '_ {
        self.instances(self.ahead + trips..self.last_stage + trips + 1, trips)
    }

    fn estimate(&self) -> f32 {
        // The slots that some instances take, those of them with a main instruction, and their instructions.
        let measure = |instances: &mut dyn Iterator<Item = Instance>| {
            let (mut last, mut counts) = (None, [0; 3]);
            for instance in instances {
                counts[0] += i32::from(last.replace(instance.when) != Some(instance.when));
                counts[1] += i32::from(self.body.ops[instance.op].lane == Lane::Main);
                counts[2] += i32::from(self.body.ops[instance.op].phase() != Some(Phase::Leave));
            }
            counts
        };
        let [mut slots, _, mut words] = measure(&mut self.drain(self.begun()));
        let known = (self.site.trips.0 as i32).min(self.begun());
        (slots, words) = (slots + i32::from(known > 0), words + i32::from(known > 0));
        for round in 0..=self.last_stage {
            let [own, main, instructions] = if round == 0 { [0; 3] } else { measure(&mut self.round(round - 1)) };
            let is_tested = round - self.ahead >= known;
            // The test of the count, or the `rpt`, can share the round's last bundle.
            slots += own + i32::from(is_tested && main >= own);
            words += instructions + i32::from(is_tested);
            if is_tested && round < self.last_stage {
                words += 1 + measure(&mut self.drain(round - self.ahead))[2];
            }
        }
        let set_up = (self.body.before.len() + 2 * self.body.paces.len()) as i32;
        let other_slots = (slots + set_up - self.begun() * self.length) as f32;
        // Each test is one more block to keep the code around it apart.
        let tests = 0.25 * (self.begun() - known) as f32;
        self.site.cost(self.length as f32, other_slots + tests, (4 * (words + set_up) + 8 * self.length + 2) as f32)
    }

    fn expand(&self, mut cost: f32, vars: &Variables) -> Result<Expansion, Failure> {
        let (body, begun) = (self.body, self.begun() as usize);
        // The lists are the prologue's, then the drains, the epilogue and the kernel.
        let mut plans: Vec<Vec<Instance>> = vec![self.instances(0..self.ahead, i32::MAX).collect()];
        plans.extend((self.ahead..self.last_stage).map(|round| self.round(round).collect()));
        plans.extend((0..=self.begun()).map(|trips| self.drain(trips).collect()));
        plans.push(self.round(self.last_stage).collect());
        let (epilogue, kernel) = (plans.len() - 2, plans.len() - 1);
        let mut lists: Vec<Vec<Op>> = Vec::new();
        let mut instances: Vec<Vec<Instance>> = Vec::new();
        for (list, plan) in plans.iter().enumerate() {
            let (own, ops) = self.write(plan, list == kernel, list == epilogue).into_iter().unzip();
            instances.push(own);
            lists.push(ops);
        }
        let (mut additions, mut leads, mut left_behind) = (Vec::new(), Vec::new(), Vec::new());
        let early = self.first_at_ports(0..body.ops.len(), true);
        let late = self.first_at_ports(plans[kernel].iter().map(|instance| instance.op), false);
        for stream in &body.streams {
            let position =
                |instance: &Instance| Some(instance.trip * stream.step + stream.offset_of(&body.ops[instance.op])?);
            let accesses = |range: std::ops::Range<usize>| -> Vec<Access> {
                let all = range.flat_map(|list| (0..lists[list].len()).map(move |index| (list, index)));
                let access = |(list, index): (usize, usize)| {
                    let form = Addressing::of(lists[list][index].opcode)?;
                    Some(Access { list, index, position: position(&instances[list][index])?, form })
                };
                all.filter_map(access).collect()
            };
            let is_needed = body.live_after.contains(stream.pointer.cell());
            let end = |trips: usize| is_needed.then_some(trips as i32 * stream.step);
            let [before, inside, after] = [0..begun + 1, kernel..kernel + 1, epilogue..epilogue + 1].map(accesses);
            leads.extend(early.iter().filter_map(|&op| Some((op, stream.offset_of(&body.ops[op])?))));
            let is_fused = |instance: &&Instance| late.contains(&instance.op);
            let fused: Vec<(usize, i32)> =
                plans[kernel].iter().filter(is_fused).filter_map(|own| Some((own.op, position(own)?))).collect();
            let advance = if inside.is_empty() { 0 } else { stream.step };
            let starts = inside.iter().flat_map(|access| [access.position, access.position - advance]).take(24);
            let walks = |start: i32| {
                let kernel = streams::walk(&inside, start, Some(start + advance));
                let walks = [streams::walk(&before, 0, Some(start)), kernel, streams::walk(&after, start, end(begun))];
                let cost = walks.iter().map(|walk| walk.cost).sum::<u32>();
                (walks[1].cost < ADD)
                    .then_some((cost + ADD * fused.iter().filter(|own| own.1 != start).count() as u32, walks))
            };
            let starts = starts.chain([0]).chain(fused.iter().map(|own| own.1));
            let (added, walks): (u32, [Walk; 3]) =
                starts.filter_map(walks).min_by_key(|found| found.0).ok_or(Failure::Slots)?;
            cost += (added / ADD) as f32 * (1.0 + 4.0 * self.site.byte_price);
            leads.extend(fused.iter().map(|&(op, position)| (op, position - walks[1].start)));
            if is_needed && advance != stream.step {
                left_behind.push(*stream);
                cost += 2.0;
            }
            let mut runs = Vec::new();
            for trips in 0..begun {
                let list = begun + 1 + trips;
                let own = accesses(list..list + 1);
                runs.push((streams::walk(&own, walks[0].pointer_after(&before, trips), end(trips)), own, list));
            }
            let [first, second, third] = walks;
            runs.extend([(first, before, begun), (second, inside, kernel), (third, after, epilogue)]);
            for (walk, accesses, last) in runs {
                additions.extend(walk.apply(stream, &accesses, &mut lists, last));
            }
        }
        let is_strided = |&op: &usize| matches!(body.ops[op].kind, Kind::Strided(_));
        leads.extend(early.into_iter().chain(late).filter(is_strided).map(|op| (op, 0)));
        streams::insert(additions, &mut lists);

        let is_needed_after = |cell: Cell| {
            let first = lists[epilogue].iter().find(|op| op.places().any(|place| place.cells().contains(&cell)));
            first.map_or(body.live_after.contains(cell), |op| op.read_cells().any(|read| read == cell))
        };
        let Assignment { registers, peak } =
            registers::assign(&lists[kernel], is_needed_after, vars, self.site.frame).map_err(Failure::Registers)?;
        for file in [File::Main, File::Aux].map(|file| file as usize) {
            cost +=
                2.0 * (peak[file] + self.site.bystanders[file]).saturating_sub(self.site.frame.capacity()[file]) as f32;
        }
        let mut last = lists.split_off(epilogue);
        let (drains, kernel, epilogue) = (lists.split_off(begun + 1), last.remove(1), last.remove(0));
        let (body, stages) = (body.clone(), self.last_stage as u32 + 1);
        Ok(Expansion { cost, body, stages, prologue: lists, drains, kernel, registers, epilogue, leads, left_behind })
    }

    /// The instructions for `plan`, with the halves of each accumulator instruction made one.
    fn write(&self, plan: &[Instance], is_kernel: bool, is_epilogue: bool) -> Vec<(Instance, Op)> {
        let mut written: Vec<(Instance, Op)> = Vec::new();
        for bundle in plan.chunk_by(|a, b| a.when == b.when) {
            let (start, mut joined) = (written.len(), Vec::new());
            for &instance in bundle {
                let mut op = self.body.ops[instance.op].clone();
                if instance.is_push {
                    for input in &mut op.operands {
                        if let Operand::Read(place) = input {
                            *place = if place.width == 1 { Place::AZERO } else { Place::AZEROS };
                        }
                    }
                }
                if let Some(memory) = &mut op.memory {
                    memory.read_ahead = (self.ahead - self.stages[instance.op]).max(0) as u8;
                }
                let pace = self.body.pace_of(&op).map(|pace| &self.body.paces[pace]);
                let partner = written[start..].iter_mut().map(|own| &mut own.1).rfind(|other| other.lane == op.lane);
                match (partner, pace) {
                    (Some(enter), _) if op.phase() == Some(Phase::Leave) => enter.operands[0] = op.operands[0],
                    (partner, Some(pace)) if is_kernel || (pace.is_packed_from_the_start() && op.is_load()) => {
                        joined.push(op.clone());
                        match partner.filter(|_| joined.len() > 1) {
                            Some(partner) => *partner = pace.instruction(&joined),
                            None => written.push((instance, op)),
                        }
                    }
                    (_, Some(pace)) if is_epilogue || pace.is_packed_from_the_start() => {
                        written.push((instance, pace.instruction(&[op])))
                    }
                    _ => written.push((instance, op)),
                }
            }
            written[start].1.is_paired = is_kernel && written.len() - start == 2;
        }
        written
    }
}

/// For how many trips past the last `op` may run.
fn reach(body: &Body, op: &Op) -> i32 {
    let is_visible = op.written_cells().any(|cell| body.live_after.contains(cell));
    match op.memory {
        _ if is_visible || op.is_store() || op.is_float() || body.pace_of(op).is_some() => 0,
        Some(memory) => memory.read_ahead.into(),
        None if op.has_effect() => 0,
        None => MOST_STAGES,
    }
}

/// Within a bundle, what reads a register must come before what writes it.
fn rank_in_bundle(op: &Op, vars: &Variables) -> u8 {
    match op.lane {
        Lane::Main if op.writes().any(|place| vars.file(place.cell()) == File::Aux) => 3,
        Lane::Main => 0,
        Lane::Aux => 1 + u8::from(op.phase() == Some(Phase::Leave)),
    }
}
