//! Hands the trips of a loop to vector code, and takes back what it folded.

use super::plan::Located;
use super::{DATA, Translator};
use crate::Error;
use crate::host::arithmetic::{Form, Lanes, Number};
use crate::host::vector::{Body, Lowering, RowLoop, Shape, emit_loop, emit_rows, x86};
use codelet_ir::loops::{BinaryOp, Var};
use codelet_ir::types::Type;
use codelet_ir::wide::{Fold, Op, Plan, Wide};
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F32X4, I32, I64};
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, Value};
use cranelift_codegen::isa::CallConv;

impl Translator<'_, '_> {
    /// `count` trips, at least one vector, are in range. The plan may still be given up until `fallback` is taken.
    /// Gives the number of trips that ran, in each row.
    pub(super) fn run_wide(
        &mut self,
        plan: &Plan,
        wide: &Wide,
        shape: Shape,
        located: &[Located],
        count: Value,
        rows: Option<&RowLoop>,
    ) -> Result<Value, Error> {
        let vector = ir::Type::int(shape.lane_bits as u16).and_then(|lane| lane.by(128 / shape.lane_bits));
        let vector = vector.ok_or_else(|| Error::internal(shape))?;
        let inputs = wide.nodes.iter().map(|node| match &node.op {
            Op::Input(expr) => Some(self.value(expr)),
            _ => None,
        });
        let inputs: Vec<_> = inputs.collect();
        self.guard_wide(plan, wide, shape, located, count);
        let inputs: Vec<_> = inputs.into_iter().map(|input| input.map(|input| self.spread(input, vector))).collect();
        let totals: Vec<_> = wide.folds.iter().map(|fold| self.first_totals(fold, vector)).collect();

        self.clif.shape = vector;
        let (kernel, nan_on_overflow) = (&self.program.kernel, self.settings.nan_on_overflow);
        let lowering =
            Lowering { kernel, wide, streams: &plan.streams, inputs: &inputs, totals: &totals, nan_on_overflow };
        let body = lowering.body(&mut self.clif, shape);
        let pointers: Vec<Value> = located.iter().map(|stream| stream.pointer).collect();
        let carried = match (shape.encoded, rows) {
            (Some(_), _) => self.call_encoded(&body, &pointers, count, rows)?,
            (None, None) => {
                emit_loop(&mut self.clif, &body, &pointers, count).into_iter().map(|all| vec![all]).collect()
            }
            (None, Some(rows)) => {
                emit_rows(&mut self.clif, &body, &pointers, count, rows);
                Vec::new()
            }
        };
        let mut carried = carried.into_iter();
        for (fold, firsts) in wide.folds.iter().zip(totals) {
            self.clif.shape = vector;
            self.finish_fold(fold, firsts[0], &carried.by_ref().take(firsts.len()).collect::<Vec<_>>());
        }
        self.clif.shape = I32;
        let grain = if body.is_repeatable && shape.encoded.is_some() { 1 } else { shape.least_lanes() };
        Ok(self.clif.b.ins().band_imm_s(count, -i64::from(grain)))
    }

    fn guard_wide(&mut self, plan: &Plan, wide: &Wide, shape: Shape, located: &[Located], count: Value) {
        let mut conditions: Vec<Value> = wide.guards.iter().map(|guard| self.value(guard).value).collect();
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
            let strides = [a, b].map(|stream| i64::from(plan.streams[stream].motion.constant_stride().unwrap_or(0)));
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

    /// Gives the 128-bit parts of each carried value.
    fn call_encoded(
        &mut self,
        body: &Body,
        pointers: &[Value],
        count: Value,
        rows: Option<&RowLoop>,
    ) -> Result<Vec<Vec<Value>>, Error> {
        let function = x86::encode(body, rows.is_some());
        let mut signature = ir::Signature::new(CallConv::SystemV);
        signature.params = vec![AbiParam::new(I64); 2];
        let id = self.module.declare_anonymous_function(&signature).map_err(Error::internal)?;
        self.module.define_function_bytes(id, x86::ALIGNMENT as u64, &function.code, &[]).map_err(Error::internal)?;

        let block = self.stack_bytes(function.block_size);
        let b = &mut self.clif.b;
        let mut words = pointers.to_vec();
        if let Some(rows) = rows {
            for (&pitch, &step) in rows.pitches.iter().zip(&body.steps) {
                let covered = b.ins().imul_imm_s(count, i64::from(step));
                words.push(b.ins().isub(pitch, covered));
            }
            words.extend([rows.count, count]);
        }
        for (value, offset) in words.into_iter().zip((0..).step_by(8)).chain(function.inputs) {
            b.ins().store(DATA, value, block, offset);
        }
        let callee = self.module.declare_func_in_func(id, b.func);
        b.ins().call(callee, &[block, count]);
        let mut quarters = |start: &i32| {
            (0..body.shape.bytes as i32)
                .step_by(16)
                .map(|offset| b.ins().load(self.clif.shape, DATA, block, start + offset))
                .collect()
        };
        Ok(function.carried.iter().map(&mut quarters).collect())
    }
}
