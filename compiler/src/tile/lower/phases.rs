//! Lowers barriers and the parts of products.

use super::Lowering;
use crate::tile::matrix::{BLOCK_BYTES, Block, Paced, Unit};
use crate::tile::mir::{Arg, Class, Memory, Op, STOP, Value};
use crate::tile::patterns::accumulators::CLEAR_ACCUMULATORS;
use crate::tile::phases::{Given, Stop};
use codelet_ir::isa::Opcode::*;
use codelet_ir::isa::csr;
use codelet_ir::loops::{Array, Expr, Part, Place, Product, Stmt};
use codelet_ir::types::Type;
use smallvec::smallvec;

fn everywhere() -> Option<Memory> {
    Some(Memory { regions: u64::MAX, ..Memory::default() })
}

impl Lowering<'_> {
    /// The arrays that other workers may change at a stop.
    pub(super) fn written_fields(&self) -> Vec<Array> {
        self.kernel.signature.field_ids().map(Array::Field).filter(|&array| self.kernel.is_written(array)).collect()
    }

    fn own_offset(&mut self) -> Value {
        let worker = self.worker_id();
        self.b.op_with(Shl, worker, 2)
    }

    /// `keeps_registers` says that they may have to wait in the frame.
    pub(super) fn stop(&mut self, stop: Stop, keeps_registers: bool) {
        let zero = self.b.int(0);
        let own = if keeps_registers || !self.phases.is_straight { self.own_offset() } else { zero };
        let number = Arg::Imm(self.phases.stops.len() as i32);
        self.b.effect(Op::Machine(STOP), None, smallvec![own.into(), zero.into(), number], everywhere());
        self.phases.stops.push(stop);
        self.written_fields().into_iter().for_each(|array| self.clobber(array));
    }

    /// Where the supervisor can find a value that all workers have.
    fn given(&mut self, value: Value) -> Given {
        let (base, zero) = (self.b.leaf(Op::VertexBase, Class::Main), self.b.int(0));
        match (self.b.as_const(value), self.b.definition(value)) {
            (Some(known), _) => return Given::Known(known),
            (_, Some((Op::Machine(Ld32), args)))
                if let [from, delta, Arg::Imm(word)] = args[..]
                    && [from, delta] == [base.into(), zero.into()]
                    && (word as u32) < self.phases.frame.state_words =>
            {
                return Given::Word(word as u32);
            }
            _ => {}
        }
        let (word, own) = (self.phases.frame.reserve_for_each_worker(), self.own_offset());
        self.b.effect(
            Op::Machine(St32),
            None,
            smallvec![value.into(), base.into(), own.into(), Arg::Imm(word as i32)],
            everywhere(),
        );
        Given::Word(word)
    }

    fn given_address(&mut self, place: &Place) -> Given {
        let address = self.addresses(place, 1, false)[0];
        let sum = self.b.op(Add, address.base, address.delta);
        let sum = self.b.op_with(Add, sum, address.offset as u32);
        self.given(sum)
    }

    fn given_size(&mut self, size: &Expr) -> Given {
        let size = self.scalar(size);
        self.given(size)
    }

    pub(super) fn product(&mut self, stmt: &Stmt, product: &Product) {
        let unit = Unit::for_product(self.kernel, product, self.options.target);
        if product.part == Part::Row {
            return self.row(unit, product);
        }
        let (address, is_transposed) = (self.given_address(&product.b), product.is_transposed);
        let side = if is_transposed { 1 } else { 2 };
        if product.part == Part::Weights {
            let pitch = self.given_size(&product.sizes[side]);
            self.stop(Stop::Weights(Block { unit, address, pitch, is_transposed }), false);
            // The unit adds to whatever the accumulators hold, between the rows too.
            let clear = self.b.constant(Class::Aux, CLEAR_ACCUMULATORS);
            self.b.effect(Op::Machine(Uput), None, smallvec![Arg::Imm(csr::operand(csr::FP_CLR)), clear.into()], None);
            return;
        }
        let [a, c] = [&product.a, &product.c].map(|matrix| self.given_address(matrix));
        let (sizes, rows) =
            (product.sizes.each_ref().map(|size| self.given_size(size)), self.scalar(&product.sizes[0]));
        let (weights, least_rows) =
            (Block { unit, address, pitch: sizes[side], is_transposed }, self.b.facts(rows).min);
        let is_last = self.kernel.body.iter().flatten().last().is_some_and(|last| std::ptr::eq(last, stmt));
        self.stop(Stop::Product(Paced { weights, a, c, sizes, least_rows, is_added: product.is_added }), !is_last);
    }

    /// `bytes` from `place` on, in pieces of `class`.
    fn pieces(&mut self, place: &Place, bytes: u32, class: Class) -> std::vec::IntoIter<Value> {
        let first = self.addresses(place, 1, false)[0];
        let pairs: Vec<Value> =
            (0..bytes as i32).step_by(8).map(|at| self.fetch(Ld64, Class::AuxPair, first.plus(at), 8)).collect();
        if class == Class::Aux { self.b.words(&pairs).to_vec() } else { pairs }.into_iter()
    }

    /// Three rounds: the partials go in, then the inputs, and then the results come out.
    fn row(&mut self, unit: Unit, product: &Product) {
        let op = unit.op;
        let input_class = if op.input == Type::F32 { Class::Aux } else { Class::AuxPair };
        let sum_class = if op.result == Type::F16 && op.sets == 1 { Class::Aux } else { Class::AuxPair };
        let mut partials = self.pieces(&product.c, unit.width() * op.result.size(), sum_class);
        let (mut inputs, mut results) = (self.pieces(&product.a, BLOCK_BYTES, input_class), Vec::new());
        // One set takes singles in every other phase.
        let stride = unit.phases() as usize / partials.len();
        for step in 0..3 * unit.phases() {
            let (round, moves) = (step / unit.phases(), (step as usize).is_multiple_of(stride));
            let input =
                if round == 1 { inputs.next() } else { None }.unwrap_or_else(|| self.b.constant(input_class, 0));
            let partial = if moves { partials.next() } else { None }.unwrap_or_else(|| self.b.constant(sum_class, 0));
            let result = self.b.stateful(
                unit.opcode,
                sum_class,
                smallvec![input.into(), partial.into(), Arg::Imm(unit.flags(step))],
            );
            results.extend((round == 2 && moves).then_some(result));
        }
        let pairs = if sum_class == Class::Aux { self.b.pairs(&results).to_vec() } else { results };
        let first = self.addresses(&product.c, 1, false)[0];
        pairs.into_iter().zip((0..).step_by(8)).for_each(|(pair, at)| self.emit_store(St64, pair, first.plus(at), 0));
    }
}
