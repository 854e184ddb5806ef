//! Checks the streams of a loop once, and runs the trips for which they are in range with no checks.
//!
//! How far each stream reaches is worked out here from the cells that are used, so that no plan can lead
//! outside an array. Whatever trips remain run in the checked loop, which reports any fault.

use super::Translator;
use crate::Error;
use crate::host::arithmetic::Number;
use crate::host::vector::Shape;
use codelet_ir::loops::{For, Place, StmtKind, walk, walk_exprs};
use codelet_ir::wide::{Cell, Motion, Op, Plan, Stream, Wide};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, InstBuilder, Value};
use cranelift_frontend::Variable;
use rustc_hash::FxHashMap;

/// A scalar loop of at most so many expression nodes is unrolled, so many times.
const MOST_UNROLLED: usize = 48;
const UNROLLING: u32 = 4;

/// The pointer of a stream in a scalar loop, and the bytes that it moves on each trip.
#[derive(Clone, Copy)]
pub struct Cursor {
    pointer: Variable,
    step: Value,
}

/// A motion as its loop starts. All are `i64`, and count elements.
#[derive(Clone, Copy)]
pub struct Course {
    first: Value,
    stride: Value,
    pub pitch: Value,
    constant_stride: Option<i32>,
    /// The greatest position that is allowed.
    room: Value,
}

/// A stream as its loop starts.
#[derive(Clone, Copy)]
pub struct Located {
    pub pointer: Value,
    pub course: Course,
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
        let group = wide.and(plan.streams[stream].motion.constant_stride()).map_or(1, i32::unsigned_abs).max(1);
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
        self.fallback = Some(after);
        match (shaped, &plan.nest) {
            (Some((wide, shape)), Some(nest)) => self.try_nest(each, (plan, nest), wide, shape, trips)?,
            (Some((wide, shape)), None) => {
                let (located, courses) = self.locate_all(plan, Some(wide));
                let count = self.trips_in_range(&courses, trips, shape.least_lanes(), after);
                let done = self.run_wide(plan, wide, shape, &located, count, None)?;
                self.skip_trips(each, done);
            }
            (None, _) => {
                let mut size = 0;
                walk_exprs(&each.body, &mut |_| size += 1);
                walk(&each.body, &mut |stmt| {
                    size += if matches!(stmt.kind, StmtKind::Loop(_)) { MOST_UNROLLED } else { 0 }
                });
                let copies = if size <= MOST_UNROLLED { UNROLLING } else { 1 };
                let (located, courses) = self.locate_all(plan, None);
                let count = self.trips_in_range(&courses, trips, copies, after);
                self.fallback = None;
                let cursors: Vec<Cursor> = located.iter().map(|stream| self.cursor(stream)).collect();
                let (start, count) = (self.read(each.range.index).value, self.clif.b.ins().ireduce(I32, count));
                let count = self.clif.b.ins().band_imm_u(count, i64::from(copies.wrapping_neg()));
                let end = self.clif.b.ins().iadd(start, count);
                self.trips_until(each, end, counts_each_trip, copies, &cursors)?;
            }
        }
        self.clif.b.ins().jump(after, &[]);
        self.enter(after);
        Ok(())
    }

    /// The streams, and the courses of both them and the limits.
    pub(super) fn locate_all(&mut self, plan: &Plan, wide: Option<&Wide>) -> (Vec<Located>, Vec<Course>) {
        let streams = plan.streams.iter().zip(reaches(plan, wide));
        let located: Vec<Located> = streams.map(|(stream, reach)| self.locate(stream, reach)).collect();
        let limits = wide.iter().flat_map(|wide| &wide.limits).map(|limit| {
            let end = self.integer(&limit.end);
            self.course(&limit.motion, end, limit.margin.into())
        });
        let courses = located.iter().map(|stream| stream.course).chain(limits).collect();
        (located, courses)
    }

    fn locate(&mut self, stream: &Stream, reach: i64) -> Located {
        let (data, len) = self.extent(stream.array, stream.row.as_ref());
        let course = self.course(&stream.motion, len, reach);
        let size = self.program.kernel.element_type(stream.array).size().into();
        let offset = self.clif.b.ins().imul_imm_s(course.first, size);
        Located { pointer: self.clif.b.ins().iadd(data, offset), course, reach, size }
    }

    fn course(&mut self, motion: &Motion, end: Value, margin: i64) -> Course {
        let [first, stride, pitch] = [&motion.first, &motion.stride, &motion.pitch].map(|expr| self.integer(expr));
        let b = &mut self.clif.b;
        let [first, end] = [first, end].map(|unsigned| b.ins().uextend(I64, unsigned));
        let [stride, pitch] = [stride, pitch].map(|signed| b.ins().sextend(I64, signed));
        Course {
            first,
            stride,
            pitch,
            constant_stride: motion.constant_stride(),
            room: b.ins().iadd_imm_s(end, -margin),
        }
    }

    /// How many of the trips keep every course in range, as an `i64`. Goes to `failed` for fewer than `least`.
    fn trips_in_range(&mut self, courses: &[Course], trips: Value, least: u32, failed: Block) -> Value {
        let (all, forward) =
            (self.clif.b.ins().uextend(I64, trips), |course: &&Course| course.constant_stride > Some(0));
        // One that runs off the end only shortens the count, as a guarded `x[i + 1]` needs.
        let count = courses.iter().filter(forward).fold(all, |count, course| {
            let (b, stride) = (&mut self.clif.b, i64::from(course.constant_stride.unwrap_or(1)));
            let end = b.ins().iadd_imm_s(course.room, stride);
            let ahead = b.ins().isub(end, course.first);
            let fitting = if stride == 1 { ahead } else { b.ins().sdiv_imm_s(ahead, stride) };
            b.ins().smin(count, fitting)
        });
        let enough = self.clif.b.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, count, i64::from(least));
        self.guard(enough, failed);
        courses
            .iter()
            .filter(|course| !forward(course))
            .for_each(|course| self.keep_in_range(course, count, None, failed));
        count
    }

    /// Goes to `failed` unless the course stays in range for so many trips and rows, of which there are some.
    pub(super) fn keep_in_range(&mut self, course: &Course, trips: Value, rows: Option<Value>, failed: Block) {
        // No sum wraps: a count is below 2^32, a step at most 2^31, and the stride of a stream with rows is small.
        let (mut corner, mut far) = (course.first, course.first);
        for (count, step) in [(trips, course.stride)].into_iter().chain(rows.map(|rows| (rows, course.pitch))) {
            let b = &mut self.clif.b;
            let (moves, zero) = (b.ins().iadd_imm_s(count, -1), b.ins().iconst(I64, 0));
            let distance = b.ins().imul(moves, step);
            let (back, on) = (b.ins().smin(distance, zero), b.ins().smax(distance, zero));
            (corner, far) = (b.ins().iadd(corner, back), b.ins().iadd(far, on));
        }
        let slack = self.clif.b.ins().isub(course.room, far);
        let either = self.clif.b.ins().bor(corner, slack);
        let within = self.clif.b.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, either, 0);
        self.guard(within, failed);
    }

    /// `trips` is an `i64`.
    pub(super) fn skip_trips(&mut self, each: &For, trips: Value) {
        let (index, trips) = (self.read(each.range.index), self.clif.b.ins().ireduce(I32, trips));
        let next = self.clif.b.ins().iadd(index.value, trips);
        self.write(each.range.index, Number::clean(next, index.ty));
    }

    fn cursor(&mut self, stream: &Located) -> Cursor {
        let pointer = self.clif.b.declare_var(I64);
        self.clif.b.def_var(pointer, stream.pointer);
        Cursor { pointer, step: self.clif.b.ins().imul_imm_s(stream.course.stride, stream.size) }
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
