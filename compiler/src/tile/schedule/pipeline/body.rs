//! A loop body as the search sees it.

use super::super::cells::Cells;
use super::super::code::Limit;
use super::super::op::{Addressing, Cell, Kind, Op, Operand, Place};
use super::pace::{Member, Pace};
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
        self.paces.iter().position(|pace| pace.member(op).is_some())
    }

    /// The pace that `op` belongs to, and its place in that.
    pub fn member_of(&self, op: &Op) -> Option<(usize, Member)> {
        self.paces.iter().enumerate().find_map(|(number, pace)| Some((number, *pace.member(op)?)))
    }

    /// The bundles that each lane needs. A result leaves the accumulators as another value enters.
    pub fn lane_counts(&self) -> [u32; 2] {
        let count =
            |lane| self.ops.iter().filter(|op| op.lane == lane && op.phase() != Some(Phase::Leave)).count() as u32;
        [count(Lane::Main) - self.paces.iter().map(Pace::saved_slots).sum::<u32>(), count(Lane::Aux)]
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
}
