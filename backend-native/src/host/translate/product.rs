//! One pass of a product of halves, whose terms are added four at a time in `f64`.

use super::{DATA, Translator};
use codelet_ir::arith::matrix::{HALVES_A_PASS, HALVES_A_STEP};
use codelet_ir::loops::Product;
use codelet_ir::wide::PANEL_COLUMNS;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F32X4, F64, F64X2, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};

const DEPTH: i32 = HALVES_A_PASS as i32;
/// The bytes of one vector, which holds four singles or two doubles.
const VECTOR: i32 = 16;

impl Translator<'_, '_> {
    /// Runs `body` with each multiple of `step` below `end`.
    fn each_offset(&mut self, end: Value, step: i32, body: impl FnOnce(&mut Self, Value)) {
        let [test, trip, done] = [(); 3].map(|()| self.clif.b.create_block());
        let (offset, zero) = (self.clif.b.append_block_param(test, I64), self.clif.b.ins().iconst(I64, 0));
        self.clif.b.ins().jump(test, &[zero.into()]);
        self.clif.b.switch_to_block(test);
        let goes_on = self.clif.b.ins().icmp(IntCC::UnsignedLessThan, offset, end);
        self.branch_unless(goes_on, done, trip);
        self.enter(trip);
        body(self, offset);
        let next = self.clif.b.ins().iadd_imm_s(offset, i64::from(step));
        self.clif.b.ins().jump(test, &[next.into()]);
        self.clif.b.seal_block(test);
        self.enter(done);
    }

    /// The planner has sized the arrays for it, so nothing is checked.
    pub(super) fn widened_product(&mut self, product: &Product) {
        let [c, a, b] = [&product.c, &product.a, &product.b].map(|matrix| self.extent(matrix.array, None).0);
        let [rows, columns] = [&product.sizes[0], &product.sizes[2]].map(|size| self.integer(size));
        let [rows, columns] = [rows, columns].map(|size| self.clif.b.ins().uextend(I64, size));
        let pitch = self.clif.b.ins().imul_imm_s(columns, 4);
        // For each four columns, all their weights as doubles.
        let weights = self.stack_bytes(8 * DEPTH as u32 * PANEL_COLUMNS);
        let weights_for = |this: &mut Self, column: Value| {
            let skipped = this.clif.b.ins().imul_imm_s(column, i64::from(2 * DEPTH));
            this.clif.b.ins().iadd(weights, skipped)
        };
        self.each_offset(pitch, VECTOR, |this, column| {
            let (mut from, to) = (this.clif.b.ins().iadd(b, column), weights_for(this, column));
            for x in 0..DEPTH {
                let singles = this.clif.b.ins().load(F32X4, DATA, from, 0);
                let upper = this.clif.shuffle(singles, singles, |byte| byte % 8 + 8);
                for (half, pair) in (0..).zip([singles, this.clif.cast(F32X4, upper)]) {
                    let doubles = this.clif.b.ins().fvpromote_low(pair);
                    this.clif.b.ins().store(DATA, doubles, to, (2 * x + half) * VECTOR);
                }
                from = this.clif.b.ins().iadd(from, pitch);
            }
        });
        self.each_offset(rows, 1, |this, row| {
            let b = &mut this.clif.b;
            let [sums, inputs] = [b.ins().imul(row, pitch), b.ins().imul_imm_s(row, i64::from(4 * DEPTH))];
            let [sums, inputs] = [b.ins().iadd(c, sums), b.ins().iadd(a, inputs)];
            let spread = |x: i32| {
                let single = b.ins().load(F32, DATA, inputs, 4 * x);
                let double = b.ins().fpromote(F64, single);
                b.ins().splat(F64X2, double)
            };
            let inputs: Vec<Value> = (0..DEPTH).map(spread).collect();
            this.each_offset(pitch, VECTOR, |this, column| {
                let (place, weights) = (this.clif.b.ins().iadd(sums, column), weights_for(this, column));
                let mut sum = this.clif.b.ins().load(F32X4, DATA, place, 0);
                for first in (0..DEPTH).step_by(HALVES_A_STEP) {
                    let [low, high] = [0, 1].map(|half| this.four_terms(&inputs, weights, first, half));
                    let terms = this.clif.shuffle(low, high, |byte| byte + byte / 8 * 8);
                    let terms = this.clif.cast(F32X4, terms);
                    sum = this.clif.b.ins().fadd(sum, terms);
                }
                this.clif.b.ins().store(DATA, sum, place, 0);
            });
        });
    }

    /// Their total for the lower or the upper two of four columns, as singles.
    fn four_terms(&mut self, inputs: &[Value], weights: Value, first: i32, half: i32) -> Value {
        let (b, mut total) = (&mut self.clif.b, None);
        for x in first..first + HALVES_A_STEP as i32 {
            let weight = b.ins().load(F64X2, MemFlagsData::trusted(), weights, (2 * x + half) * VECTOR);
            let term = b.ins().fmul(inputs[x as usize], weight);
            total = Some(total.map_or(term, |total| b.ins().fadd(total, term)));
        }
        b.ins().fvdemote(total.expect("a step has terms"))
    }
}
