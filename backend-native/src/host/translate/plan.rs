//! Checks the streams of a loop once, and runs the trips for which they are in range with no checks.
//!
//! How far each stream reaches is worked out here from the cells that are used, so that no plan can lead
//! outside an array. Whatever trips remain run in the checked loop, which reports any fault.

use super::Translator;
use crate::Error;
use crate::host::vector::Shape;
use codelet_ir::loops::{For, Place};
use codelet_ir::wide::{Cell, Op, Plan, Stream, Wide};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use cranelift_frontend::Variable;
use rustc_hash::FxHashMap;

/// The pointer of a stream in a scalar loop, and the bytes that it moves on each trip.
#[derive(Clone, Copy)]
pub struct Cursor {
    pointer: Variable,
    step: Value,
}

/// A stream as its loop starts. All are `i64`; `stride` and `room` count elements.
#[derive(Clone, Copy)]
pub struct Located {
    pub pointer: Value,
    first: Value,
    stride: Value,
    /// The greatest position at which all cells are inside the array.
    room: Value,
    /// From the position to the end of the last cell, in elements.
    pub reach: i64,
    pub size: i64,
}

/// For each stream, the number of elements from its position that are touched.
fn reaches(plan: &Plan, wide: Option<&Wide>) -> Vec<i64> {
    let loads = wide.iter().flat_map(|wide| &wide.nodes).filter_map(|node| match node.op {
        Op::Load(cell) => Some(cell),
        _ => None,
    });
    let stores = wide.iter().flat_map(|wide| &wide.stores).map(|(cell, _)| *cell);
    let mut reaches = vec![1; plan.streams.len()];
    for Cell { stream, offset } in loads.chain(stores).chain(plan.places.iter().map(|(_, cell)| *cell)) {
        let group = wide.and(plan.streams[stream].constant_stride()).map_or(1, i32::unsigned_abs);
        reaches[stream] = reaches[stream].max((offset + 1).next_multiple_of(group).into());
    }
    reaches
}

impl<'a> Translator<'a, '_> {
    /// Runs some of the first `trips` trips, perhaps none, and moves the index past them.
    pub(super) fn try_plan(
        &mut self,
        each: &'a For,
        plan: &'a Plan,
        trips: Value,
        counts_each_trip: bool,
    ) -> Result<(), Error> {
        let shaped =
            plan.wide.as_ref().and_then(|wide| Some((wide, Shape::choose(self.settings.cpu, wide, &plan.streams)?)));
        if shaped.is_none() && plan.places.is_empty() {
            return Ok(());
        }
        let after = self.clif.b.create_block();
        let least = shaped.map_or(1, |(_, shape)| i64::from(shape.lanes()));
        let enough = self.clif.b.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, trips, least);
        self.guard(enough, after);

        self.fallback = Some(after);
        let reaches = reaches(plan, shaped.map(|(wide, _)| wide));
        let located: Vec<Located> =
            plan.streams.iter().zip(reaches).map(|(stream, reach)| self.locate(stream, reach)).collect();
        let count = self.trips_in_range(plan, &located, trips, least, after);
        match shaped {
            Some((wide, shape)) => self.run_wide(each, plan, wide, shape, &located, count)?,
            None => {
                self.fallback = None;
                let cursors: Vec<Cursor> = located.iter().map(|stream| self.cursor(stream)).collect();
                let (start, count) = (self.read(each.range.index).value, self.clif.b.ins().ireduce(I32, count));
                let end = self.clif.b.ins().iadd(start, count);
                self.trips_until(each, end, counts_each_trip, &cursors)?;
            }
        }
        self.clif.b.ins().jump(after, &[]);
        self.enter(after);
        Ok(())
    }

    fn locate(&mut self, stream: &Stream, reach: i64) -> Located {
        let (data, len) = self.extent(stream.array, stream.row.as_ref());
        let (first, stride) = (self.integer(&stream.first), self.integer(&stream.stride));
        let size = self.program.kernel.element_type(stream.array).size().into();
        let pointer = self.advance(data, first, size);
        let b = &mut self.clif.b;
        let (first, len, stride) =
            (b.ins().uextend(I64, first), b.ins().uextend(I64, len), b.ins().sextend(I64, stride));
        Located { pointer, first, stride, room: b.ins().iadd_imm_s(len, -reach), reach, size }
    }

    /// How many of the trips keep every stream in range, as an `i64`. Goes to `failed` for fewer than `least`.
    fn trips_in_range(&mut self, plan: &Plan, located: &[Located], trips: Value, least: i64, failed: Block) -> Value {
        let mut count = self.clif.b.ins().uextend(I64, trips);
        let (forward, others): (Vec<_>, Vec<_>) = plan
            .streams
            .iter()
            .zip(located)
            .partition(|(stream, _)| stream.constant_stride().is_some_and(|stride| stride > 0));
        // A stream that runs off the end only shortens the count, as a guarded `x[i + 1]` needs.
        for (stream, located) in forward {
            let (b, stride) = (&mut self.clif.b, i64::from(stream.constant_stride().unwrap_or(1)));
            let ahead = b.ins().isub(located.room, located.first);
            let ahead = b.ins().iadd_imm_s(ahead, stride);
            let fitting = if stride == 1 { ahead } else { b.ins().sdiv_imm_s(ahead, stride) };
            count = b.ins().smin(count, fitting);
        }
        let enough = self.clif.b.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, count, least);
        self.guard(enough, failed);
        for (_, located) in others {
            let b = &mut self.clif.b;
            let moves = b.ins().iadd_imm_s(count, -1);
            let distance = b.ins().imul(moves, located.stride);
            let last = b.ins().iadd(located.first, distance);
            let (lowest, highest) = (b.ins().smin(located.first, last), b.ins().smax(located.first, last));
            let slack = b.ins().isub(located.room, highest);
            let either = b.ins().bor(lowest, slack);
            let within = b.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, either, 0);
            self.guard(within, failed);
        }
        count
    }

    fn cursor(&mut self, stream: &Located) -> Cursor {
        let pointer = self.clif.b.declare_var(I64);
        self.clif.b.def_var(pointer, stream.pointer);
        Cursor { pointer, step: self.clif.b.ins().imul_imm_s(stream.stride, stream.size) }
    }

    /// Points the planned accesses of a trip at the cursors, and gives what `unchecked` held before.
    pub(super) fn aim(&mut self, each: &For, cursors: &[Cursor]) -> FxHashMap<&'a Place, (Value, i32)> {
        let plan = self.program.plans.get(&each.range.index).filter(|_| !cursors.is_empty());
        let aimed = plan.into_iter().flat_map(|plan| &plan.places).map(|(place, cell)| {
            let offset = cell.offset * self.program.kernel.element_type(place.array).size();
            (place, (self.clif.b.use_var(cursors[cell.stream].pointer), offset as i32))
        });
        let aimed = aimed.collect();
        std::mem::replace(&mut self.unchecked, aimed)
    }

    pub(super) fn move_on(&mut self, cursors: &[Cursor]) {
        for cursor in cursors {
            let pointer = self.clif.b.use_var(cursor.pointer);
            let next = self.clif.b.ins().iadd(pointer, cursor.step);
            self.clif.b.def_var(cursor.pointer, next);
        }
    }
}
