//! Runs a loop and the one inside it from one plan.

use super::Translator;
use crate::Error;
use crate::host::arithmetic::Number;
use crate::host::vector::{RowLoop, Shape};
use codelet_ir::loops::For;
use codelet_ir::wide::{Nest, Plan, Rows, Wide};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};

impl Translator<'_, '_> {
    /// Runs all the trips of the outer loop or none, or if they are the columns, their whole vectors.
    pub(super) fn try_nest(
        &mut self,
        each: &For,
        (plan, nest): (&Plan, &Nest),
        wide: &Wide,
        shape: Shape,
        trips: Value,
    ) -> Result<(), Error> {
        let failed = self.fallback.expect("a plan is being tried");
        let (start, inner_trips) = self.bounds(&nest.inner);
        self.write(nest.inner.index, Number::clean(start, nest.inner.start.ty));
        let [outer, inner] = [trips, inner_trips].map(|count| self.clif.b.ins().uextend(I64, count));
        let is_swapped = nest.rows == Rows::Inner;
        let (rows, mut columns) = if is_swapped { (inner, outer) } else { (outer, inner) };
        if let Rows::WrittenOut(all) = nest.rows {
            let is_all = self.clif.b.ins().icmp_imm_u(IntCC::Equal, rows, i64::from(all));
            self.guard(is_all, failed);
        }
        if !(wide.is_repeatable && shape.encoded.is_some()) {
            let whole = self.clif.b.ins().band_imm_s(columns, -i64::from(shape.least_lanes()));
            if !is_swapped {
                let is_all = self.clif.b.ins().icmp(IntCC::Equal, whole, columns);
                self.guard(is_all, failed);
            }
            columns = whole;
        }
        let enough =
            self.clif.b.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, columns, i64::from(shape.least_lanes()));
        [enough, rows].into_iter().for_each(|holds| self.guard(holds, failed));
        let all = self.clif.b.ins().imul(rows, columns);
        let steps = self.supervision.map(|supervision| (supervision.steps, self.clif.b.use_var(supervision.steps)));
        if let Some((_, left)) = steps {
            let suffice = self.clif.b.ins().icmp(IntCC::UnsignedLessThanOrEqual, all, left);
            self.guard(suffice, failed);
        }

        let (located, courses) = self.locate_all(plan, Some(wide));
        let moving = (!matches!(nest.rows, Rows::WrittenOut(_))).then_some(rows);
        courses.iter().for_each(|course| self.keep_in_range(course, columns, moving, failed));
        let pitches = located.iter().map(|stream| self.clif.b.ins().imul_imm_s(stream.course.pitch, stream.size));
        let table = moving.map(|count| RowLoop { count, pitches: pitches.collect() });
        self.run_wide(plan, wide, shape, &located, columns, table.as_ref())?;
        if let Some((steps, before)) = steps {
            let left = self.clif.b.ins().isub(before, all);
            self.clif.b.def_var(steps, left);
        }
        self.skip_trips(each, if is_swapped { columns } else { rows });
        Ok(())
    }
}
