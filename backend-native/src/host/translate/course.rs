//! Works out where the streams of a plan go, and whether that is in range.
//!
//! How far each stream reaches is worked out here from the cells that are used, so that no plan can lead
//! outside an array.

use super::Translator;
use codelet_ir::wide::{Cell, Motion, Op, Plan, Stream, Wide};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

/// A motion as its loop starts. All are `i64`, and count elements.
#[derive(Clone)]
pub struct Course {
    pub first: Value,
    pub stride: Value,
    /// `None` for one that is known to be 0.
    pub pitches: Vec<Option<Value>>,
    constant_stride: Option<i32>,
    /// The greatest position that is allowed.
    pub room: Value,
}

/// A stream as its loop starts.
pub struct Located {
    /// The first element of the array.
    pub data: Value,
    pub pointer: Value,
    pub course: Course,
    /// From the position to the end of the last cell, in elements.
    pub reach: i64,
    pub size: i64,
}

impl Translator<'_, '_> {
    /// The streams of scalar code.
    pub(super) fn locate_places(&mut self, plan: &Plan) -> Vec<Located> {
        let cells: Vec<Cell> = plan.places.iter().map(|(_, cell)| *cell).collect();
        self.locate_all(&plan.streams, &cells, |_| 1)
    }

    /// The streams, and the courses of the limits and of the streams that do not jump.
    pub(super) fn locate_wide(&mut self, wide: &Wide) -> (Vec<Located>, Vec<Course>) {
        let loads = wide.nodes.iter().filter_map(|node| if let Op::Load(cell) = node.op { Some(cell) } else { None });
        let jumps = wide.streams.iter().filter_map(|stream| Some(stream.jump.as_ref()?.by));
        let cells: Vec<Cell> = loads.chain(jumps).chain(wide.stores().map(|(cell, _)| cell)).collect();
        let group = |stream: &Stream| stream.dense_stride().map_or(1, i32::unsigned_abs).max(1);
        let located = self.locate_all(&wide.streams, &cells, group);
        let limits = wide.limits.iter().map(|limit| {
            let end = self.integer(&limit.end);
            self.course(&limit.motion, end, limit.margin.into())
        });
        let even = located.iter().zip(&wide.streams).filter(|(_, stream)| stream.jump.is_none());
        let courses = even.map(|(stream, _)| stream.course.clone()).chain(limits).collect();
        (located, courses)
    }

    /// A stream is touched in whole groups of so many elements.
    fn locate_all(&mut self, streams: &[Stream], cells: &[Cell], group: fn(&Stream) -> u32) -> Vec<Located> {
        let locate = |(nth, stream): (usize, &Stream)| {
            let last = cells.iter().filter(|cell| cell.stream == nth).map(|cell| cell.offset).max().unwrap_or(0);
            let reach = (last + 1).next_multiple_of(group(stream)).into();
            let (data, len) = self.extent(stream.array, stream.row.as_ref());
            let course = self.course(&stream.motion, len, reach);
            let size = self.program.kernel.element_type(stream.array).size().into();
            let offset = self.clif.b.ins().imul_imm_s(course.first, size);
            Located { data, pointer: self.clif.b.ins().iadd(data, offset), course, reach, size }
        };
        streams.iter().enumerate().map(locate).collect()
    }

    fn course(&mut self, motion: &Motion, end: Value, margin: i64) -> Course {
        let mut signed = |expr| {
            let step = self.integer(expr);
            self.clif.b.ins().sextend(I64, step)
        };
        let stride = signed(&motion.stride);
        let pitches = motion.pitches.iter().map(|pitch| (pitch.as_const() != Some(0)).then(|| signed(pitch))).collect();
        let [first, end] = [self.integer(&motion.first), end].map(|unsigned| self.clif.b.ins().uextend(I64, unsigned));
        let room = self.clif.b.ins().iadd_imm_s(end, -margin);
        Course { first, stride, pitches, constant_stride: motion.constant_stride(), room }
    }

    /// How many of the trips keep every course in range, as an `i64`. Goes to `failed` for fewer than `least`.
    pub(super) fn trips_in_range(&mut self, courses: &[Course], trips: Value, least: u32, failed: Block) -> Value {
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
        courses.iter().filter(|course| !forward(course)).for_each(|course| self.keep_in_range(course, count, failed));
        count
    }

    /// Goes to `failed` unless the course stays in range for so many trips, of which there are some.
    pub(super) fn keep_in_range(&mut self, course: &Course, trips: Value, failed: Block) {
        self.sweep(course, [(trips, course.stride)], failed);
    }

    /// Goes to `failed` unless the first trip stays in range while the other loops run so often. Gives the course of the
    /// lowest position that they reach, with room for the highest.
    pub(super) fn allow_for_others(&mut self, course: &Course, counts: &[Value], failed: Block) -> Course {
        let moves = counts.iter().zip(&course.pitches).filter_map(|(&count, &pitch)| Some((count, pitch?)));
        let (lowest, highest) = self.sweep(course, moves, failed);
        let span = self.clif.b.ins().isub(highest, lowest);
        Course { first: lowest, room: self.clif.b.ins().isub(course.room, span), ..course.clone() }
    }

    /// Checks and gives the lowest and the highest position, for some counts and their steps.
    fn sweep(
        &mut self,
        course: &Course,
        moves: impl IntoIterator<Item = (Value, Value)>,
        failed: Block,
    ) -> (Value, Value) {
        // No sum wraps: a count is below 2^32, a step at most 2^31, and the positions so far are in range.
        let (mut lowest, mut highest) = (course.first, course.first);
        for (count, step) in moves {
            let b = &mut self.clif.b;
            let (moves, zero) = (b.ins().iadd_imm_s(count, -1), b.ins().iconst(I64, 0));
            let distance = b.ins().imul(moves, step);
            let (back, on) = (b.ins().smin(distance, zero), b.ins().smax(distance, zero));
            (lowest, highest) = (b.ins().iadd(lowest, back), b.ins().iadd(highest, on));
            let slack = b.ins().isub(course.room, highest);
            let either = b.ins().bor(lowest, slack);
            let within = b.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, either, 0);
            self.guard(within, failed);
        }
        (lowest, highest)
    }
}
