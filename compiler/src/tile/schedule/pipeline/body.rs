//! A loop body as the search sees it, and the rewrites that trade idle slots for registers or time.

use super::super::Limit;
use super::super::code::{File, Variables};
use super::super::depend::Cause;
use super::super::live::Cells;
use super::super::op::{Addressing, Cell, Kind, Op, Operand, Place};
use super::graph::Graph;
use super::pace::Pace;
use crate::tile::mir::{Phase, Unit};
use codelet_ir::isa::Lane;
use codelet_ir::target::Target;

/// A pointer that advances by a constant in each trip, and serves only as the delta of plain accesses.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    /// Its position among the parameters of the `Repeat`.
    pub number: usize,
    pub pointer: Place,
    pub step: i32,
}

impl Stream {
    pub fn of(op: &Op) -> Option<Stream> {
        let (Kind::Step(number), Some(&Operand::Imm(step))) = (op.kind, op.operands.last()) else { return None };
        Some(Stream { number, pointer: op.place(0), step })
    }

    /// How far ahead of the pointer `op` accesses memory, if it belongs to the stream.
    pub fn offset_of(&self, op: &Op) -> Option<i32> {
        let form = Addressing::of(op.opcode)?;
        let [_, _, Operand::Read(delta), Operand::Imm(units)] = op.operands[..] else { return None };
        (delta == self.pointer).then_some(units * form.bytes)
    }
}

#[derive(Clone)]
pub struct Body {
    /// One trip, without the steps of its streams or the pushes of its delayed operations.
    pub ops: Vec<Op>,
    pub streams: Vec<Stream>,
    pub paces: Vec<Pace>,
    /// What must run once, ahead of the loop.
    pub before: Vec<Op>,
    pub live_after: Cells,
}

impl Body {
    pub fn new(ops: &[Op], live_after: Cells) -> Body {
        let streams = ops.iter().filter_map(Stream::of).collect();
        let ops = ops
            .iter()
            .filter(|op| !matches!(op.kind, Kind::Step(_) | Kind::Delayed(_, Phase::Push)))
            .cloned()
            .collect();
        Body { ops, streams, paces: Vec::new(), before: Vec::new(), live_after }
    }

    /// The unit of its delayed operations, which are all of one kind.
    pub fn unit(&self) -> Option<Unit> {
        self.ops.iter().find_map(|op| if let Kind::Delayed(delayed, _) = op.kind { Some(delayed.unit()) } else { None })
    }

    pub fn pace_of(&self, op: &Op) -> Option<usize> {
        self.paces.iter().position(|pace| pace.holds(op))
    }

    /// The bundles that each lane needs. A result leaves the accumulators as another value enters.
    pub fn lane_counts(&self) -> [u32; 2] {
        let count =
            |lane| self.ops.iter().filter(|op| op.lane == lane && op.phase() != Some(Phase::Leave)).count() as u32;
        [count(Lane::Main) - self.paces.len() as u32, count(Lane::Aux)]
    }

    pub fn bound(&self, target: Target, recurrence: u32) -> (u32, Limit) {
        let [main, aux] = self.lane_counts();
        // A long instruction holds both lanes.
        let held: u32 = self.ops.iter().map(|op| target.slots(op.opcode) - 1).sum();
        let limits = [(recurrence, Limit::Recurrence), (main, Limit::MainLane), (aux, Limit::AuxLane)];
        let (bundles, limit) = limits.into_iter().max_by_key(|limit| limit.0).unwrap_or(limits[0]);
        (bundles.max(1) + held, limit)
    }

    pub fn is_pointer(&self, cell: Cell) -> bool {
        self.streams.iter().any(|stream| stream.pointer.cell() == cell)
    }

    pub fn writer_count(&self, cell: Cell) -> usize {
        self.ops.iter().flat_map(Op::written_cells).filter(|&written| written == cell).count()
    }

    /// Keeps an invariant of `file` in memory, and loads it in idle main slots.
    pub fn reload_an_invariant(&mut self, file: File, length: u32, vars: &mut Variables) -> bool {
        let idle = length.saturating_sub(self.lane_counts()[0]) as usize;
        let reads = || self.ops.iter().filter(|op| self.pace_of(op).is_none()).flat_map(Op::reads);
        let is_candidate = |place: &Place| {
            place.is_virtual()
                && vars.file(place.cell()) == file
                && place.width <= 2
                && place.cells().all(|cell| self.writer_count(cell) == 0 && !self.is_pointer(cell))
                && self.ops.iter().flat_map(Op::reads).all(|other| !other.overlaps(*place) || place.contains(other))
        };
        let readers = |place: Place| self.ops.iter().filter(|op| op.reads().any(|read| read.overlaps(place))).count();
        let cheapest = reads().filter(is_candidate).min_by_key(|&place| 2 * readers(place) / usize::from(place.width));
        let Some(invariant) = cheapest.filter(|_| idle > 0) else { return false };
        let loads_each_time = readers(invariant) <= idle;
        let slot = vars.fresh(File::Frame, invariant.width);
        self.before.push(Op::store_slot(slot, invariant, true, self.ops[0].at));
        let mut loaded = None;
        for mut op in std::mem::take(&mut self.ops) {
            if op.reads().any(|read| read.overlaps(invariant)) && self.pace_of(&op).is_none() {
                let copy = loaded.filter(|_| !loads_each_time).unwrap_or_else(|| {
                    let copy = vars.fresh(file, invariant.width);
                    self.ops.push(Op::load_slot(copy, slot, true, op.at));
                    copy
                });
                loaded = Some(copy);
                rename(&mut op, invariant, copy);
            }
            self.ops.push(op);
        }
        true
    }

    /// Finds a value that is read more than `limit` slots after it is written, and has those reads use a copy.
    pub fn copy_a_long_life(&mut self, graph: &Graph, length: u32, limit: u32, vars: &mut Variables) -> bool {
        let Some(paths) = graph.longest_paths(length, false) else { return false };
        let counts = self.lane_counts();
        let mut best: Option<(i32, usize, Place, Vec<usize>)> = None;
        for (writer, op) in self.ops.iter().enumerate() {
            for place in op.writes().filter(|place| place.cells().all(|cell| self.writer_count(cell) == 1)) {
                let file = vars.file(place.cell());
                if file == File::Frame || place.width > 2 || counts[file as usize] >= length {
                    continue;
                }
                let reads = graph.edges.iter().filter(|edge| edge.from == writer && edge.trips == 0);
                let reads =
                    reads.filter(|edge| matches!(edge.cause, Cause::Value(cell) if place.cells().contains(&cell)));
                let late: Vec<usize> = reads
                    .map(|edge| edge.to)
                    .filter(|&reader| paths.get(writer, reader) > limit.max(1) as i32)
                    .collect();
                let is_separable = |&reader: &usize| {
                    self.ops[reader].reads().all(|read| !read.overlaps(place) || place.contains(read))
                };
                let longest = late.iter().map(|&reader| paths.get(writer, reader)).max();
                if let Some(longest) = longest.filter(|&longest| best.as_ref().is_none_or(|best| longest > best.0))
                    && late.iter().all(is_separable)
                {
                    best = Some((longest, writer, place, late));
                }
            }
        }
        let Some((_, writer, place, late)) = best else { return false };
        let copy = vars.fresh(vars.file(place.cell()), place.width);
        late.into_iter().for_each(|reader| rename(&mut self.ops[reader], place, copy));
        self.ops.insert(writer + 1, vars.copy(copy, place, self.ops[writer].at));
        true
    }
}

fn rename(op: &mut Op, old: Place, new: Place) {
    for place in op.places_mut().filter(|place| old.contains(**place)) {
        *place = new.part((place.cell() - old.cell()) as u8, place.width);
    }
}
