//! The constraints on when a loop's instructions may issue, within a trip and between trips.

use super::super::code::{File, Variables};
use super::super::depend::{Cause, may_conflict, through_memory, through_registers};
use super::super::op::{Cell, FIRST_VIRTUAL, Op};
use super::body::Body;
use super::pace::{Member, source_of};
use crate::tile::mir::{Phase, Unit};
use codelet_ir::isa::State;
use smallvec::SmallVec;

pub const UNRELATED: i32 = i32::MIN / 4;

/// `to`, in the trip that is `trips` later, issues at least `latency` slots after `from`.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub latency: i32,
    pub trips: i32,
    pub cause: Cause,
}

/// What a value occupies from its write to its last read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Store {
    Main,
    Aux,
    Accumulators,
}

/// Words that one instruction writes and the same instructions read.
#[derive(Clone, Debug)]
pub struct Life {
    pub store: Store,
    pub words: u32,
    pub writer: usize,
    /// Each with the number of trips by which it is later.
    pub readers: SmallVec<[(usize, i32); 3]>,
}

pub struct Graph {
    pub count: usize,
    pub edges: Vec<Edge>,
    pub lives: Vec<Life>,
    /// The main and aux words that the kernel holds throughout.
    pub resident: [u32; 2],
}

/// For each pair of instructions, the least time from the first to the second.
pub struct Paths {
    count: usize,
    lengths: Vec<i32>,
}

impl Paths {
    pub fn get(&self, from: usize, to: usize) -> i32 {
        self.lengths[from * self.count + to]
    }
}

impl Graph {
    pub fn new(body: &Body, are_trips_independent: bool, vars: &Variables) -> Graph {
        let mut graph = Graph::of_edges(body, are_trips_independent);
        let store = |cell: Cell| match vars.file(cell) {
            File::Main if cell >= FIRST_VIRTUAL => Some(Store::Main),
            File::Aux => Some(Store::Aux),
            _ => None,
        };
        for (writer, op) in body.ops.iter().enumerate() {
            for (cell, store) in op.written_cells().filter_map(|cell| Some((cell, store(cell)?))) {
                let reads = graph.edges.iter().filter(|edge| edge.from == writer && edge.cause == Cause::Value(cell));
                let readers = reads.map(|edge| (edge.to, edge.trips)).collect();
                match graph.lives.last_mut() {
                    Some(last) if (last.writer, last.store, &last.readers) == (writer, store, &readers) => {
                        last.words += 1
                    }
                    _ => graph.lives.push(Life { store, words: 1, writer, readers }),
                }
            }
        }
        let unfused = body.ops.iter().filter(|op| body.pace_of(op).is_none());
        let mut resident: Vec<Cell> = unfused.flat_map(|op| op.read_cells()).collect();
        resident.extend(body.paces.iter().flat_map(|pace| pace.registers()));
        resident.sort_unstable();
        resident.dedup();
        for cell in resident.into_iter().filter(|&cell| body.writer_count(cell) == 0) {
            if let Some(store) = store(cell) {
                graph.resident[store as usize] += 1;
            }
        }
        graph
    }

    fn of_edges(body: &Body, are_trips_independent: bool) -> Graph {
        let (ops, count) = (&body.ops, body.ops.len());
        let mut graph = Graph { count, edges: Vec::new(), lives: Vec::new(), resident: [0; 2] };
        let ignored = if body.unit().is_some() { State::ACCUMULATORS } else { State::NONE };
        let half = |op: usize| ops[op].memory.map(|memory| memory.is_in_second_half);
        let mut in_memory = through_memory(ops);
        in_memory
            .retain(|found| !are_trips_independent || half(found.from).zip(half(found.to)).is_none_or(|(a, b)| a == b));
        for found in through_registers(ops.iter().chain(ops), ignored).into_iter().chain(in_memory) {
            if found.from < count {
                let (to, trips) = (found.to % count, (found.to / count) as i32);
                graph.edges.push(Edge { from: found.from, to, latency: found.latency(), trips, cause: found.cause });
            }
        }
        for (from, to) in (0..count).flat_map(|from| (0..from).map(move |to| (from, to))) {
            if !are_trips_independent && may_conflict(&ops[from], &ops[to]) {
                graph.order(from, to, 1, 1);
                graph.order(to, from, 1, 1);
            }
        }
        // The accesses that share a packed address take turns at it.
        for pace in body.paces.iter().filter(|pace| pace.turns > 1) {
            let position = |member: &Member| ops.iter().position(|op| source_of(op) == Some(member.source));
            for port in pace.members.chunks(pace.turns) {
                let turns: Vec<usize> = port.iter().filter_map(position).collect();
                turns.windows(2).for_each(|pair| graph.order(pair[0], pair[1], 1, 0));
                graph.order(turns[turns.len() - 1], turns[0], 1, 1);
            }
        }
        if let Some(unit) = body.unit() {
            graph.order_delayed(ops, unit);
        }
        graph
    }

    fn order(&mut self, from: usize, to: usize, latency: i32, trips: i32) {
        self.edges.push(Edge { from, to, latency, trips, cause: Cause::Order });
    }

    /// In a queue of one, operations may take turns in any order, and a result may leave by itself. In a longer
    /// one they enter in order, and each result leaves with the entry that pushes it out.
    fn order_delayed(&mut self, ops: &[Op], unit: Unit) {
        let in_phase = |phase| (0..ops.len()).filter(|&op| ops[op].phase() == Some(phase)).collect::<Vec<_>>();
        let [enters, updates, leaves] = [Phase::Enter, Phase::Update, Phase::Leave].map(in_phase);
        for (own, (&enter, &leave)) in enters.iter().zip(&leaves).enumerate() {
            // The entry that comes `later` entries after this one, and the trips in between.
            let entry = |later: usize| (enters[(own + later) % enters.len()], ((own + later) / enters.len()) as i32);
            let [next, front, out] = [1, unit.depth - 1, unit.depth].map(entry);
            let update = updates.get(own).copied();
            if let Some(update) = update {
                self.order(front.0, update, 1, -front.1);
            }
            self.order(update.unwrap_or(enter), leave, 1, 0);
            if unit.depth == 1 {
                self.order(leave, enter, 0, 1);
                let readers = SmallVec::from_slice(&[(leave, 0)]);
                self.lives.push(Life { store: Store::Accumulators, words: 1, writer: enter, readers });
            } else {
                self.order(enter, next.0, 1, next.1);
                self.order(out.0, leave, 0, -out.1);
                self.order(leave, out.0, 0, out.1);
            }
        }
    }

    /// The shortest kernel that the dependences allow, if values could be kept for any time.
    pub fn recurrence_bound(body: &Body, are_trips_independent: bool) -> u32 {
        let graph = Graph::of_edges(body, are_trips_independent);
        let lengths: Vec<u32> = (1..=2 * graph.count as u32).collect();
        1 + lengths.partition_point(|&length| graph.has_positive_cycle(length, false)) as u32
    }

    fn weighted(&self, length: u32, with_reuse: bool) -> impl Iterator<Item = (usize, usize, i32)> + '_ {
        let edges =
            self.edges.iter().filter(move |edge| with_reuse || matches!(edge.cause, Cause::Value(_) | Cause::Order));
        edges.map(move |edge| (edge.from, edge.to, edge.latency - edge.trips * length as i32))
    }

    fn has_positive_cycle(&self, length: u32, with_reuse: bool) -> bool {
        let mut times = vec![0; self.count];
        (0..=self.count).all(|_| {
            let mut has_changed = false;
            for (from, to, weight) in self.weighted(length, with_reuse) {
                has_changed |= times[to] < times[from] + weight;
                times[to] = times[to].max(times[from] + weight);
            }
            has_changed
        })
    }

    /// `None` if no kernel of `length` bundles meets the constraints. Without `with_reuse` it leaves out those
    /// that come from writing a variable again.
    pub fn longest_paths(&self, length: u32, with_reuse: bool) -> Option<Paths> {
        if self.has_positive_cycle(length, with_reuse) {
            return None;
        }
        let count = self.count;
        let mut lengths = vec![UNRELATED; count * count];
        for (from, to, weight) in self.weighted(length, with_reuse).chain((0..count).map(|op| (op, op, 0))) {
            lengths[from * count + to] = lengths[from * count + to].max(weight);
        }
        for via in 0..count {
            let onward = lengths[via * count..][..count].to_vec();
            for row in lengths.chunks_mut(count).filter(|row| row[via] > UNRELATED / 2) {
                let first = row[via];
                row.iter_mut()
                    .zip(&onward)
                    .for_each(|(known, &second)| *known = (*known).max(first.wrapping_add(second)));
            }
        }
        lengths.iter_mut().filter(|length| **length < UNRELATED / 2).for_each(|length| *length = UNRELATED);
        Some(Paths { count, lengths })
    }
}
