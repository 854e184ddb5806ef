//! Runs a loop and those inside it from one plan.

use super::Translator;
use super::course::Course;
use crate::Error;
use crate::host::arithmetic::Number;
use crate::host::vector::Shape;
use codelet_ir::loops::{For, Range};
use codelet_ir::wide::{Nest, Then, Wide};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{Block, InstBuilder, Value};

/// Where steps are counted, no loop of a column has more trips in all. So their sum times the columns cannot wrap.
const MOST_INNER_STEPS: i64 = 1 << 28;

impl Translator<'_, '_> {
    /// Runs some of the rows, each to its end.
    pub(super) fn try_nest(
        &mut self,
        each: &For,
        nest: &Nest,
        wide: &Wide,
        shape: Shape,
        trips: Value,
    ) -> Result<(), Error> {
        let failed = self.fallback.expect("a plan is being tried");
        let (rows, columns) = (self.clif.b.ins().uextend(I64, trips), self.start_inner_loop(&nest.inner, failed));
        let has_rows = match nest.written_out {
            Some(all) => self.clif.b.ins().icmp_imm_u(IntCC::Equal, rows, i64::from(all)),
            None => rows,
        };
        self.guard(has_rows, failed);
        if !shape.takes_all_trips(wide) {
            let rest = self.clif.b.ins().band_imm_u(columns, i64::from(shape.lanes() - 1));
            let is_whole = self.clif.opposite(rest);
            self.guard(is_whole, failed);
        } else if nest.written_out.is_some() {
            let least = i64::from(shape.least_trips(wide));
            let enough = self.clif.b.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, columns, least);
            self.guard(enough, failed);
        }
        self.afford(rows, columns, failed);

        let counts: &[Value] = if nest.written_out.is_some() { &[] } else { &[rows] };
        let (located, courses) = self.locate_wide(wide);
        for course in &courses {
            let course = self.allow_for_others(course, counts, failed);
            self.keep_in_range(&course, columns, failed);
        }
        let done = self.run_wide(wide, shape, &located, columns, counts)?;
        let done = if nest.written_out.is_some() { rows } else { done };
        self.pay(done, columns);
        self.skip_trips(each, done);
        Ok(())
    }

    /// Runs some of the trips of a loop that holds others.
    pub(super) fn try_columns(&mut self, each: &For, wide: &Wide, shape: Shape, trips: Value) -> Result<(), Error> {
        let failed = self.fallback.expect("a plan is being tried");
        let counts: Vec<Value> = wide.loops.iter().map(|range| self.start_inner_loop(range, failed)).collect();
        let (located, courses) = self.locate_wide(wide);
        let courses: Vec<Course> =
            courses.iter().map(|course| self.allow_for_others(course, &counts, failed)).collect();
        let columns = self.trips_in_range(&courses, trips, shape.least_trips(wide), failed);
        let steps = self.steps_of_column(wide, &counts, failed);
        self.afford(columns, steps, failed);
        let done = self.run_wide(wide, shape, &located, columns, &counts)?;
        self.pay(done, steps);
        self.skip_trips(each, done);
        Ok(())
    }

    /// Gives the index its first value, and gives the trips as an `i64`. Goes to `failed` if there are none.
    fn start_inner_loop(&mut self, range: &Range, failed: Block) -> Value {
        let (start, trips) = self.bounds(range);
        self.write(range.index, Number::clean(start, range.start.ty));
        self.guard(trips, failed);
        self.clif.b.ins().uextend(I64, trips)
    }

    /// The trips of all inner loops, or 0 where steps are not counted.
    fn steps_of_column(&mut self, wide: &Wide, counts: &[Value], failed: Block) -> Value {
        let (mut all, mut open) = (self.clif.b.ins().iconst(I64, 0), Vec::new());
        if self.supervision.is_none() {
            return all;
        }
        for part in &wide.parts {
            let Then::Enter(nth) = part.then else {
                open.pop();
                continue;
            };
            let own = open.last().map_or(counts[nth], |&outer| self.clif.b.ins().imul(outer, counts[nth]));
            let is_modest = self.clif.b.ins().icmp_imm_u(IntCC::UnsignedLessThan, own, MOST_INNER_STEPS);
            self.guard(is_modest, failed);
            all = self.clif.b.ins().iadd(all, own);
            open.push(own);
        }
        all
    }

    /// Goes to `failed` unless the step limit allows so many trips, with so many steps in each.
    fn afford(&mut self, trips: Value, each: Value, failed: Block) {
        let Some(supervision) = self.supervision else { return };
        let (all, left) = (self.clif.b.ins().imul(trips, each), self.clif.b.use_var(supervision.steps));
        let suffice = self.clif.b.ins().icmp(IntCC::UnsignedLessThanOrEqual, all, left);
        self.guard(suffice, failed);
    }

    fn pay(&mut self, trips: Value, each: Value) {
        let Some(supervision) = self.supervision else { return };
        let (all, before) = (self.clif.b.ins().imul(trips, each), self.clif.b.use_var(supervision.steps));
        let left = self.clif.b.ins().isub(before, all);
        self.clif.b.def_var(supervision.steps, left);
    }
}
