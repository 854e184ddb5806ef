//! List scheduling of a straight line onto the two lanes.
//!
//! Before registers are chosen it only reorders, and never so that more values are alive than the
//! registers hold or than the given order needs. Afterwards it forms the bundles.

use super::cells::Cells;
use super::code::{Code, Exit, File, Variables};
use super::depend::dependences;
use super::live::Liveness;
use super::op::{Cell, FIRST_VIRTUAL, Kind, Op, Place, issue_groups};
use codelet_ir::isa::Lane;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cmp::Reverse;

/// Longer lines are scheduled piece by piece, which keeps the time linear.
const PIECE: usize = 128;

/// The positions of the instructions that issue together, in an order that has the same meaning.
pub type Issue = SmallVec<[usize; 2]>;

struct Graph {
    lanes: Vec<Lane>,
    /// Each with its latency.
    successors: Vec<SmallVec<[(usize, i32); 4]>>,
    predecessor_counts: Vec<u32>,
    /// Whether a main-lane instruction that may be bundled comes after all of them.
    is_closed: bool,
}

impl Graph {
    fn new(ops: &[Op], is_closed: bool) -> Graph {
        let mut successors = vec![SmallVec::new(); ops.len()];
        let mut predecessor_counts = vec![0; ops.len()];
        for dependence in dependences(ops) {
            let edge = (dependence.to, dependence.latency());
            if successors[dependence.from].last() != Some(&edge) {
                successors[dependence.from].push(edge);
                predecessor_counts[dependence.to] += 1;
            }
        }
        Graph { lanes: ops.iter().map(|op| op.lane).collect(), successors, predecessor_counts, is_closed }
    }

    /// For each instruction, the slots that must follow its start: by the longest chain, and by the work
    /// that waits for it in the main lane and in the aux lane.
    fn tails(&self) -> Vec<[u32; 3]> {
        let count = self.lanes.len();
        let aux = (0..count).filter(|&op| self.lanes[op] == Lane::Aux).fold(0u128, |set, op| set | 1 << op);
        let mut waiting = vec![0u128; count];
        let mut tails = vec![[0; 3]; count];
        for op in (0..count).rev() {
            let mut chain = 1 + u32::from(self.is_closed && self.lanes[op] == Lane::Main);
            for &(next, latency) in &self.successors[op] {
                waiting[op] |= waiting[next] | 1 << next;
                chain = chain.max(tails[next][0] + latency as u32);
            }
            tails[op] = [chain, (waiting[op] & !aux).count_ones(), (waiting[op] & aux).count_ones()];
        }
        tails
    }

    fn length(&self, issues: &[Issue]) -> usize {
        let has_room = issues.last().is_some_and(|last| last.iter().all(|&op| self.lanes[op] == Lane::Aux));
        issues.len() + usize::from(self.is_closed && !has_room)
    }

    /// Tries a few orders of urgency, until one meets the bound.
    fn best(&self, pressure: Option<&Pressure>) -> Vec<Issue> {
        let tails = self.tails();
        let aux = self.lanes.iter().filter(|&&lane| lane == Lane::Aux).count();
        let chain = tails.iter().map(|tail| tail[0] as usize).max().unwrap_or(0);
        let bound = chain.max(aux).max(self.lanes.len() - aux + usize::from(self.is_closed));
        let other_lane = |op: usize| tails[op][if self.lanes[op] == Lane::Main { 2 } else { 1 }];
        let urgencies: [&dyn Fn(usize) -> u32; 4] =
            [&|_| 0, &|op| tails[op][0], &|op| 256 * tails[op][0].max(other_lane(op) + 1) + tails[op][0], &|op| {
                256 * other_lane(op).min(1) + tails[op][0]
            }];
        let mut best: Option<Vec<Issue>> = None;
        for urgency in urgencies {
            let issues = self.run(urgency, pressure.cloned());
            if best.as_ref().is_none_or(|best| self.length(&issues) < self.length(best)) {
                best = Some(issues);
            }
            if best.as_ref().is_some_and(|best| self.length(best) <= bound) {
                break;
            }
        }
        best.unwrap_or_default()
    }

    fn run(&self, urgency: &dyn Fn(usize) -> u32, mut pressure: Option<Pressure>) -> Vec<Issue> {
        let count = self.lanes.len();
        let mut waiting_for = self.predecessor_counts.clone();
        let mut earliest = vec![0; count];
        let mut ready: Vec<usize> = (0..count).filter(|&op| waiting_for[op] == 0).collect();
        let mut issues = Vec::new();
        while !ready.is_empty() {
            let now = issues.len() as i32;
            let mut issue = Issue::new();
            while issue.len() < 2 {
                ready.sort_unstable_by_key(|&op| (Reverse(urgency(op)), op));
                let Some(position) = ready.iter().position(|&op| {
                    earliest[op] <= now
                        && issue.first().is_none_or(|&first| self.lanes[first] != self.lanes[op])
                        && pressure.as_mut().is_none_or(|pressure| pressure.admits(op))
                }) else {
                    break;
                };
                let op = ready.remove(position);
                issue.push(op);
                if let Some(pressure) = &mut pressure {
                    pressure.issue(op);
                }
                for &(next, latency) in &self.successors[op] {
                    earliest[next] = earliest[next].max(now + latency);
                    waiting_for[next] -= 1;
                    if waiting_for[next] == 0 {
                        ready.push(next);
                    }
                }
            }
            issues.push(issue);
        }
        issues
    }
}

/// Counts the live words of the main and aux files while instructions issue.
#[derive(Clone)]
struct Pressure<'a> {
    /// For each instruction, the values that it reads and those that it writes.
    touches: &'a [[SmallVec<[usize; 6]>; 2]],
    files: &'a [File],
    /// For each value, the reads still to come.
    readers: Vec<u32>,
    live: [u32; 2],
    limits: [u32; 2],
    unissued: u128,
}

impl Pressure<'_> {
    /// The greatest pressure while `ops` run. Unless `keep`, it leaves no trace.
    fn simulate(&mut self, ops: impl Iterator<Item = usize> + Clone, keep: bool) -> [u32; 2] {
        let (mut live, mut peak) = (self.live, [0; 2]);
        for op in ops.clone() {
            let [reads, writes] = &self.touches[op];
            for &value in reads {
                self.readers[value] -= 1;
                live[self.files[value] as usize] -= u32::from(self.readers[value] == 0);
            }
            writes.iter().for_each(|&value| live[self.files[value] as usize] += 1);
            peak = [peak[0].max(live[0]), peak[1].max(live[1])];
            writes.iter().for_each(|&value| live[self.files[value] as usize] -= u32::from(self.readers[value] == 0));
        }
        if keep {
            self.live = live;
        } else {
            ops.flat_map(|op| &self.touches[op][0]).for_each(|&value| self.readers[value] += 1);
        }
        peak
    }

    /// Whether `op` may overtake the instructions before it.
    fn admits(&mut self, op: usize) -> bool {
        let unissued = self.unissued;
        let overtaken = (unissued.trailing_zeros() as usize..op).filter(move |other| unissued >> other & 1 != 0);
        let early = self.simulate([op].into_iter().chain(overtaken.clone()), false);
        let fits = |limits: [u32; 2]| early[0] <= limits[0] && early[1] <= limits[1];
        fits(self.limits) || {
            let in_order = self.simulate(overtaken.chain([op]), false);
            fits([0, 1].map(|file| in_order[file].max(self.limits[file])))
        }
    }

    fn issue(&mut self, op: usize) {
        self.simulate([op].into_iter(), true);
        self.unissued &= !(1 << op);
    }
}

/// An order for virtual instructions, and what it would cost.
pub struct Ordered {
    pub ops: Vec<Op>,
    pub slots: usize,
    /// The most live words in the main and aux files.
    pub peak: [u32; 2],
}

/// Orders `ops` for dual issue, within `limits` on the main and aux registers.
pub fn order(ops: &[Op], is_closed: bool, mut live: Cells, vars: &Variables, limits: [u32; 2]) -> Ordered {
    let mut ordered = Ordered { ops: Vec::with_capacity(ops.len()), slots: 0, peak: [0; 2] };
    for (index, piece) in ops.rchunks(PIECE).enumerate() {
        let in_register = |cell: &Cell| vars.file(*cell) != File::Frame && *cell >= FIRST_VIRTUAL;
        let (mut files, mut readers) = (Vec::new(), Vec::new());
        let mut fresh = |cell: Cell, readers: &mut Vec<u32>, count: u32| {
            files.push(vars.file(cell));
            readers.push(count);
            readers.len() - 1
        };
        // Only the cells that the piece names need a value. The rest of those that are live are merely counted.
        let mut current: FxHashMap<Cell, usize> = FxHashMap::default();
        for cell in piece.iter().flat_map(Op::places).flat_map(Place::cells).filter(in_register) {
            if live.contains(cell) {
                current.entry(cell).or_insert_with(|| fresh(cell, &mut readers, 1));
            }
        }
        let mut touches = vec![[SmallVec::new(), SmallVec::new()]; piece.len()];
        for (op, [reads, writes]) in piece.iter().zip(&mut touches).rev() {
            for cell in op.written_cells().filter(in_register) {
                writes.push(current.remove(&cell).unwrap_or_else(|| fresh(cell, &mut readers, 0)));
            }
            for cell in op.read_cells().filter(in_register) {
                let value = *current.entry(cell).or_insert_with(|| fresh(cell, &mut readers, 0));
                readers[value] += 1;
                reads.push(value);
            }
            live.step_back(std::slice::from_ref(op));
        }
        let mut on_entry = [0; 2];
        live.iter().filter(in_register).for_each(|cell| on_entry[vars.file(cell) as usize] += 1);
        let unissued = u128::MAX >> (128 - piece.len());
        let mut pressure = Pressure { touches: &touches, files: &files, readers, live: on_entry, limits, unissued };
        let graph = Graph::new(piece, is_closed && index == 0);
        let issues = graph.best(Some(&pressure));
        let peak = pressure.simulate(issues.iter().flatten().copied(), true);
        ordered.peak = [0, 1].map(|file| ordered.peak[file].max(peak[file]));
        ordered.slots += graph.length(&issues);
        ordered.ops.extend(issues.iter().flatten().rev().map(|&op| piece[op].clone()));
    }
    ordered.ops.reverse();
    ordered
}

/// Orders every block but the kernels.
pub fn order_blocks(code: &mut Code, limits: [u32; 2]) {
    let live = Liveness::new(code);
    for &id in &live.flow.order {
        let block = &code.blocks[id];
        let first = usize::from(block.ops.first().is_some_and(|op| op.kind == Kind::Arrive));
        if block.kernel().is_none() && block.ops.iter().any(|op| op.lane == Lane::Aux) {
            let is_closed = matches!(block.exit, Exit::Branch(_) | Exit::Enter { .. });
            let ordered = order(&block.ops[first..], is_closed, live.before_exit(code, id), &code.vars, limits);
            code.blocks[id].ops.splice(first.., ordered.ops);
        }
    }
}

/// Bundles instructions that have their registers. With `is_closed` it tries to leave the last main lane free.
pub fn bundle(ops: &[Op], is_closed: bool) -> Vec<Issue> {
    if ops.iter().all(|op| op.lane == ops[0].lane) {
        return (0..ops.len()).map(|op| Issue::from_slice(&[op])).collect();
    }
    let mut issues = Vec::new();
    for (index, piece) in ops.chunks(PIECE).enumerate() {
        let start = index * PIECE;
        let graph = Graph::new(piece, is_closed && start + piece.len() == ops.len());
        issues.extend(graph.best(None).iter().map(|issue| issue.iter().map(|op| start + op).collect::<Issue>()));
    }
    issues
}

/// The bundles that a kernel already has.
pub fn bundles_of_kernel(ops: &[Op]) -> Vec<Issue> {
    let mut next = 0..;
    issue_groups(ops).map(|group| next.by_ref().take(group.len()).collect()).collect()
}
