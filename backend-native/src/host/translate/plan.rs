//! Checks the streams of a loop once, and runs the trips for which they are in range with no checks.
//!
//! Whatever trips remain run in the checked loop, which reports any fault.

use super::Translator;
use super::course::{Course, Located};
use crate::Error;
use crate::host::arithmetic::Number;
use crate::host::vector::Shape;
use codelet_ir::loops::{BinaryOp, Expr, ExprKind, For, Place, Stmt, StmtKind, walk, walk_exprs};
use codelet_ir::types::Type;
use codelet_ir::wide::Plan;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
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

/// How often to write out the body of a scalar loop.
fn unrolling(body: &[Stmt]) -> u32 {
    let (mut size, mut waits) = (0, false);
    walk_exprs(body, &mut |_| size += 1);
    // A float total waits for each addition, and a second loop for the last trips would only add a branch to mispredict.
    walk(body, &mut |stmt| match &stmt.kind {
        StmtKind::Assign(total, Expr { ty: Type::F32, kind: ExprKind::Binary(BinaryOp::Add, a, b) }) => {
            waits |= [a, b].into_iter().any(|operand| operand.kind == ExprKind::Var(*total));
        }
        kind => waits |= matches!(kind, StmtKind::Loop(_)),
    });
    if waits || size > MOST_UNROLLED { 1 } else { UNROLLING }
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
        let shaped = plan.wide.as_ref().and_then(|wide| Some((wide, Shape::choose(self.settings.cpu, wide)?)));
        if shaped.is_none() && plan.places.is_empty() {
            return Ok(());
        }
        let after = self.clif.b.create_block();
        self.fallback = Some(after);
        match (shaped, &plan.nest) {
            (Some((wide, shape)), Some(nest)) => self.try_nest(each, nest, wide, shape, trips)?,
            (Some((wide, shape)), None) if !wide.loops.is_empty() => self.try_columns(each, wide, shape, trips)?,
            (Some((wide, shape)), None) => {
                let (located, courses) = self.locate_wide(wide);
                let count = self.trips_in_range(&courses, trips, shape.least_trips(wide), after);
                let done = self.run_wide(wide, shape, &located, count, &[])?;
                self.skip_trips(each, done);
            }
            (None, _) => {
                let copies = unrolling(&each.body);
                let located = self.locate_places(plan);
                let courses: Vec<Course> = located.iter().map(|stream| stream.course.clone()).collect();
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
