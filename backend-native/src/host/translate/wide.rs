//! Hands the trips of a loop to vector code, and takes back what it folded.

use super::Translator;
use super::course::Located;
use crate::Error;
use crate::host::arithmetic::{Form, Lanes, Number};
use crate::host::vector::{Lowering, Memory, OtherLoop, RowStart, Shape, emit_loop, emit_rows};
use codelet_ir::loops::{BinaryOp, Var};
use codelet_ir::types::Type;
use codelet_ir::wide::{Fold, Op, Wide};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F32X4, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder, Value};

impl Translator<'_, '_> {
    /// `count` trips are in range, while the wide's loops or else the rows of a nest run `others` times. The plan may
    /// still be given up until `fallback` is taken. Gives the number of rows that ran, or with none that of trips.
    pub(super) fn run_wide(
        &mut self,
        wide: &Wide,
        shape: Shape,
        located: &[Located],
        count: Value,
        others: &[Value],
    ) -> Result<Value, Error> {
        let vector = ir::Type::int(shape.lane_bits as u16).and_then(|lane| lane.by(128 / shape.lane_bits));
        let vector = vector.ok_or_else(|| Error::internal(shape))?;
        let inputs = wide.nodes.iter().map(|node| match &node.op {
            Op::Input(expr) => Some(self.value(expr)),
            _ => None,
        });
        let inputs: Vec<_> = inputs.collect();
        let (tables, lengths): (Vec<Value>, Vec<Value>) =
            wide.tables.iter().map(|table| self.extent(table.array, table.row.as_ref())).unzip();
        let jumps = self.row_starts(wide, located, count);
        self.guard_wide(wide, shape, located, count, &lengths);
        let inputs: Vec<_> = inputs.into_iter().map(|input| input.map(|input| self.spread(input, vector))).collect();
        let last_indices = lengths.into_iter().map(|length| {
            let last = self.clif.b.ins().iadd_imm_s(length, -1);
            self.clif.b.ins().splat(vector, last)
        });
        let last_indices: Vec<Value> = last_indices.collect();
        let totals: Vec<_> = wide.folds.iter().map(|fold| self.first_totals(fold, vector)).collect();
        let memory = self.memory(located, tables, jumps, others);

        self.clif.shape = vector;
        let (kernel, nan_on_overflow) = (&self.program.kernel, self.settings.nan_on_overflow);
        let lowering =
            Lowering { kernel, wide, inputs: &inputs, last_indices: &last_indices, totals: &totals, nan_on_overflow };
        let vectors = lowering.vector_loop(&mut self.clif, shape);
        let has_rows = others.len() > wide.loops.len();
        let (left, carried) = if shape.encoded.is_some() {
            self.call_encoded(&vectors, &memory, count, has_rows)?
        } else {
            let mut carried = Vec::new();
            if has_rows {
                emit_rows(&mut self.clif, &vectors, &memory, count);
            } else {
                carried = emit_loop(&mut self.clif, &vectors, &memory, &memory.pointers, count);
            }
            // The rows of a nest are whole vectors, so none is left.
            let left = self.clif.b.ins().band_imm_u(count, i64::from(shape.lanes() - 1));
            (left, carried.into_iter().map(|all| vec![all]).collect())
        };
        let mut carried = carried.into_iter();
        for (fold, firsts) in wide.folds.iter().zip(totals) {
            self.clif.shape = vector;
            self.finish_fold(fold, firsts[0], &carried.by_ref().take(firsts.len()).collect::<Vec<_>>());
        }
        self.clif.shape = I32;
        Ok(self.clif.b.ins().isub(if has_rows { others[0] } else { count }, left))
    }

    fn row_starts(&mut self, wide: &Wide, located: &[Located], count: Value) -> Vec<RowStart> {
        let mut starts = Vec::new();
        for (stream, own) in located.iter().enumerate() {
            let Some(jump) = &wide.streams[stream].jump else { continue };
            let (scale, size) = (self.integer(&jump.scale), located[jump.by.stream].size as u32);
            let loaded = (jump.by.stream, (jump.by.offset * size) as i32, size);
            let moves = self.clif.b.ins().iadd_imm_s(count, -1);
            let (first, limit) = (own.course.first, self.clif.b.ins().isub(own.course.room, moves));
            starts.push(RowStart { stream, size: own.size as u32, loaded, data: own.data, first, scale, limit });
        }
        starts
    }

    fn memory(&mut self, located: &[Located], tables: Vec<Value>, jumps: Vec<RowStart>, counts: &[Value]) -> Memory {
        let mut bytes = |stream: &Located, elements: Value| self.clif.b.ins().imul_imm_s(elements, stream.size);
        let others = counts.iter().enumerate().map(|(nth, &count)| {
            let pitches = located.iter().map(|stream| Some(bytes(stream, stream.course.pitches[nth]?)));
            OtherLoop { count, pitches: pitches.collect() }
        });
        let others = others.collect();
        let strides = located.iter().map(|stream| bytes(stream, stream.course.stride)).collect();
        Memory { pointers: located.iter().map(|stream| stream.pointer).collect(), strides, tables, others, jumps }
    }

    /// `lengths` are those of the tables, of which none may be empty.
    fn guard_wide(&mut self, wide: &Wide, shape: Shape, located: &[Located], count: Value, lengths: &[Value]) {
        let mut conditions: Vec<Value> = wide.guards.iter().map(|guard| self.value(guard).value).collect();
        conditions.extend(lengths);
        for fold in &wide.folds {
            if let Fold::Unordered { var, .. } = fold
                && self.program.kernel.var_type(*var).is_float()
            {
                let total = self.settled(*var).value;
                let total = self.clif.cast(F32, total);
                conditions.push(self.clif.b.ins().fcmp(FloatCC::Ordered, total, total));
            }
        }
        for &(a, b) in &wide.apart {
            let strides = [a, b].map(|stream| i64::from(wide.streams[stream].motion.constant_stride().unwrap_or(0)));
            // Streams that move together need only keep a vector's length between them.
            let trips =
                if strides[0] == strides[1] { self.clif.b.ins().iconst(I64, i64::from(shape.lanes())) } else { count };
            let [a, b] = [(a, strides[0]), (b, strides[1])]
                .map(|(stream, stride)| self.covered(&located[stream], stride, trips));
            let [below, above] = [(a.1, b.0), (b.1, a.0)]
                .map(|(end, start)| self.clif.b.ins().icmp(IntCC::UnsignedLessThanOrEqual, end, start));
            conditions.push(self.clif.b.ins().bor(below, above));
        }
        let failed = self.fallback.take().expect("a plan is being tried");
        conditions.into_iter().for_each(|holds| self.guard(holds, failed));
    }

    /// The first address that so many trips of a stream touch, and the one after the last.
    fn covered(&mut self, stream: &Located, stride: i64, trips: Value) -> (Value, Value) {
        let b = &mut self.clif.b;
        let moves = b.ins().iadd_imm_s(trips, -1);
        let distance = b.ins().imul_imm_s(moves, stride * stream.size);
        let last = b.ins().iadd(stream.pointer, distance);
        let (lowest, highest) = if stride > 0 { (stream.pointer, last) } else { (last, stream.pointer) };
        (lowest, b.ins().iadd_imm_s(highest, stream.reach * stream.size))
    }

    fn settled(&mut self, var: Var) -> Number<Value> {
        let number = self.read(var);
        self.arithmetic().settled(number)
    }

    /// A scalar in every lane.
    fn spread(&mut self, mut number: Number<Value>, vector: ir::Type) -> Number<Value> {
        let lane = vector.lane_type();
        if number.ty == Type::F16 && lane != I32 {
            number = Number::new(self.arithmetic().stored(number), number.ty, Form::Bits);
        }
        let value = match self.clif.type_of(number.value) {
            F32 if lane == I32 => return Number { value: self.clif.b.ins().splat(F32X4, number.value), ..number },
            _ if number.ty == Type::Bool => self.clif.b.ins().bmask(lane, number.value),
            _ if lane == I32 => number.value,
            _ => {
                let whole = self.clif.cast(I32, number.value);
                self.clif.b.ins().ireduce(lane, whole)
            }
        };
        Number { value: self.clif.b.ins().splat(vector, value), ..number }
    }

    /// Lanes start at zero, or at the variable's value where taking that twice does no harm.
    fn first_totals(&mut self, fold: &Fold, vector: ir::Type) -> Vec<Number<Value>> {
        match fold {
            Fold::Unordered { var, op, .. } => {
                let total = self.settled(*var);
                let mut total = self.arithmetic().foldable(*op, total);
                if matches!(op, BinaryOp::Add | BinaryOp::Xor) {
                    total = self.arithmetic().constant(total.ty, 0);
                }
                if total.ty.is_integer() && !matches!(op, BinaryOp::Min | BinaryOp::Max) {
                    total.form = Form::Loose;
                }
                vec![self.spread(total, vector)]
            }
            Fold::Sum { partials, .. } => {
                let values: Vec<Value> = partials.iter().map(|&partial| self.read(partial).value).collect();
                let b = &mut self.clif.b;
                let vectors = values.chunks(4).map(|values| {
                    let first = b.ins().scalar_to_vector(F32X4, values[0]);
                    (1..).zip(&values[1..]).fold(first, |lanes, (nth, &value)| b.ins().insertlane(lanes, value, nth))
                });
                vectors.map(|lanes| Number::clean(lanes, Type::F32)).collect()
            }
        }
    }

    /// `totals` are the last ones, each in 128-bit parts. Leaves `clif` making scalar code.
    fn finish_fold(&mut self, fold: &Fold, first: Number<Value>, totals: &[Vec<Value>]) {
        let (vector, quarters) = (self.clif.shape, &totals[0]);
        match *fold {
            Fold::Unordered { var, op, .. } => {
                let join = |this: &mut Self, a: Value, b: Value| {
                    this.arithmetic().binary(op, Number { value: a, ..first }, Number { value: b, ..first }).value
                };
                let mut total = quarters[1..].iter().fold(quarters[0], |total, &quarter| join(self, total, quarter));
                for bytes in [8, 4, 2, 1].into_iter().take(vector.lane_count().ilog2() as usize) {
                    let upper = self.clif.shuffle(total, total, |byte| byte ^ bytes);
                    total = join(self, total, upper);
                }
                let total = self.clif.cast(vector, total);
                let mut lane = self.clif.b.ins().extractlane(total, 0);
                if self.clif.bits() < 32 {
                    lane = self.clif.b.ins().uextend(I32, lane);
                }
                self.clif.shape = I32;
                let folded = match self.program.kernel.var_type(var) {
                    Type::Bool => self.arithmetic().loaded(first.ty, lane),
                    ty if ty.is_float() => Number::new(self.arithmetic().mirror_negatives(lane), ty, Form::Raw),
                    ty => Number::new(lane, ty, Form::Loose),
                };
                let before = self.read(var);
                let after = self.arithmetic().binary(op, before, folded);
                self.write(var, after);
            }
            Fold::Sum { ref partials, .. } => {
                self.clif.shape = I32;
                for (nth, &partial) in partials.iter().enumerate() {
                    let lanes = self.clif.cast(F32X4, totals[nth / 4][0]);
                    let value = self.clif.b.ins().extractlane(lanes, nth as u8 % 4);
                    self.write(partial, Number::clean(value, Type::F32));
                }
            }
        }
    }
}
