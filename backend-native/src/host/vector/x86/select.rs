//! Chooses the instructions for one vector of trips.

use super::assembler::Operand::{self, Byte, Memory, Number};
use super::assembler::{Forward, vector};
use super::codes::{self, Row};
use super::masks::Masks;
use super::registers::SPARE;
use super::{Encoder, POINTERS, TEMPORARY};
use crate::host::arithmetic::{Primitive, Sign};
use crate::host::vector::graph::{Address, Id, Move, Node};
use codelet_ir::loops::CompareOp;
use codelet_ir::types::Type;
use iced_x86::{Code, Register};

/// Rounds to nearest even when converting to `f16`.
const TO_NEAREST: Operand = Byte(0);
/// Added to the mode of `vroundps`: raise no exception for an inexact result.
const QUIETLY: u8 = 8;

/// The predicate of `vcmpps`. Only `Ne` holds for a NaN.
fn predicate(op: CompareOp) -> Operand {
    Byte(match op {
        CompareOp::Eq => 0x00,
        CompareOp::Lt => 0x01,
        CompareOp::Le => 0x02,
        CompareOp::Ne => 0x04,
        CompareOp::Ge => 0x0D,
        CompareOp::Gt => 0x0E,
    })
}

impl Encoder<'_> {
    /// Gives the branch that is taken if the body's verdict fails.
    pub(super) fn one_body(&mut self, copy: u32) -> Option<Forward> {
        let (body, vectors) = (self.body, self.vectors);
        let memory = |address: Address| Memory(POINTERS[address.stream], vectors.displacement(address, copy));
        self.registers.start_body(body);
        self.masks = Masks::default();
        for (step, &id) in body.order.iter().enumerate() {
            self.registers.step = step;
            match &body.nodes[id.0] {
                Node::Load(address, ty) => self.load(id, memory(*address), *ty),
                Node::Spread(address, ty) => self.spread(id, memory(*address), *ty),
                Node::Sparse(address, ty) => self.sparse(id, *address, *ty),
                Node::Gather(table, ty, [index]) => self.gather(id, *table, *ty, *index),
                Node::Apply(op, operands) => self.apply(id, *op, operands),
                Node::Move(how, operands) => self.rearrange(id, *how, operands),
                _ => {}
            }
        }
        // What is only copied must be read before a store can change it.
        for store in body.stores.iter().filter(|store| matches!(body.nodes[store.value.0], Node::Load(..))) {
            self.in_register(store.value);
            self.registers.set_home(store.value, None);
        }
        self.registers.step = body.order.len();
        let failure = body.verdict.map(|verdict| self.branch_unless_all(verdict));
        for store in &body.stores {
            let (register, to) = (self.in_register(store.value), memory(store.address));
            match store.bytes {
                None if body.shape.is_single => {
                    let half = vector(SPARE, 16);
                    self.emit(codes::TO_HALF, &[half, self.whole(register), TO_NEAREST]);
                    self.asm.emit(Code::VEX_Vpextrw_r32m16_xmm_imm8, &[to, half, Byte(0)]);
                }
                None => self.emit(codes::TO_HALF, &[to, self.whole(register), TO_NEAREST]),
                Some(1) => self.asm.emit(Code::VEX_Vpextrb_r32m8_xmm_imm8, &[to, vector(register, 16), Byte(0)]),
                Some(2) => self.asm.emit(Code::VEX_Vpextrw_r32m16_xmm_imm8, &[to, vector(register, 16), Byte(0)]),
                Some(4) => self.asm.emit(Code::VEX_Vmovd_rm32_xmm, &[to, vector(register, 16)]),
                Some(8) => self.asm.emit(Code::VEX_Vmovq_xmmm64_xmm, &[to, vector(register, 16)]),
                Some(bytes) => self.asm.emit(codes::STORE[bytes.ilog2() as usize - 4], &[to, vector(register, bytes)]),
            }
            self.registers.step += 1;
        }
        // Totals that rotate move to lower registers, so none is overwritten before it is read.
        for &(register, next) in &body.updates {
            let (to, next) = (self.whole(register as u8), self.anywhere(next));
            if to != next {
                self.emit(codes::LOAD, &[to, next]);
            }
            self.registers.step += 1;
        }
        failure
    }

    fn branch_unless_all(&mut self, truth: Id) -> Forward {
        let (truth, signs) = (self.register(truth), Operand::Register(Register::EAX));
        if self.is_avx512() {
            let mask = Operand::Register(Register::K1);
            self.asm.emit(codes::TO_MASK[0], &[mask, truth]);
            self.asm.emit(Code::VEX_Kmovw_r32_kr, &[signs, mask]);
        } else {
            self.emit(codes::SIGNS, &[signs, truth]);
        }
        if self.body.shape.is_single {
            self.asm.emit(Code::And_rm64_imm32, &[TEMPORARY, Number(1)]);
        }
        self.asm.emit(Code::Cmp_rm64_imm32, &[TEMPORARY, Number((1 << self.body.shape.lanes()) - 1)]);
        self.registers.step += 1;
        self.asm.branch_forward(Code::Jne_rel32_64)
    }

    /// Which of a list of rows suits the lanes.
    pub(super) fn lane_size(&self) -> usize {
        (32 / self.body.shape.lane_bits).ilog2() as usize
    }

    pub(super) fn is_avx512(&self) -> bool {
        self.body.shape.bytes == 64
    }

    /// The instruction that takes elements to the width of a lane, unless they have it.
    pub(super) fn extension(&self, ty: Type) -> Option<Row> {
        let rows = if ty.is_signed() { codes::EXTEND_SIGNED } else { codes::EXTEND };
        match (ty.bits(), self.body.shape.lane_bits) {
            _ if ty == Type::F16 => Some(codes::FROM_HALF),
            (8, 32) => Some(rows[0]),
            (8, 16) => Some(rows[1]),
            (16, 32) => Some(rows[2]),
            _ => None,
        }
    }

    fn load(&mut self, id: Id, from: Operand, ty: Type) {
        match self.extension(ty) {
            Some(row) => self.finish(id, row, &[from]),
            None => self.registers.set_home(id, from),
        }
    }

    fn spread(&mut self, id: Id, from: Operand, ty: Type) {
        let register = self.result(id);
        self.emit(codes::SPREAD[(4 / ty.size()).ilog2() as usize], &[self.whole(register), from]);
        if let Some(row) = self.extension(ty) {
            self.emit(row, &[self.whole(register), vector(register, self.body.shape.lanes() * ty.size())]);
        }
    }

    /// Emits an instruction whose first operand is a new register for `id`.
    pub(super) fn finish(&mut self, id: Id, row: Row, sources: &[Operand]) {
        let register = self.result(id);
        self.emit(row, &[&[self.whole(register)], sources].concat());
    }

    pub(super) fn register(&mut self, id: Id) -> Operand {
        let register = self.in_register(id);
        self.whole(register)
    }

    /// A register, and then a register or memory.
    pub(super) fn pair(&mut self, a: Id, b: Id) -> [Operand; 2] {
        [self.register(a), self.anywhere(b)]
    }

    fn binary(&mut self, id: Id, row: Row, a: Id, b: Id) {
        let sources = self.pair(a, b);
        self.finish(id, row, &sources);
    }

    fn commutative(&mut self, id: Id, row: Row, a: Id, b: Id) {
        if self.registers.holding(a).is_none() { self.binary(id, row, b, a) } else { self.binary(id, row, a, b) }
    }

    fn unary(&mut self, id: Id, row: Row, a: Id, immediate: Option<u8>) {
        let sources: Vec<Operand> = [self.anywhere(a)].into_iter().chain(immediate.map(Byte)).collect();
        self.finish(id, row, &sources);
    }

    fn shift(&mut self, id: Id, by_constant: [Row; 2], by_lane: Row, a: Id, count: Id) {
        let Node::Constant(count) = self.body.nodes[count.0] else { return self.binary(id, by_lane, a, count) };
        let source = self.register(a);
        self.finish(id, by_constant[self.lane_size()], &[source, Byte(count as u8)]);
    }

    fn apply(&mut self, id: Id, op: Primitive, operands: &[Id]) {
        use Primitive::*;
        let (a, b, size) = (operands[0], operands[operands.len() - 1], self.lane_size());
        match op {
            Add => self.commutative(id, codes::ADD[size], a, b),
            Sub => self.binary(id, codes::SUB[size], a, b),
            Mul => self.commutative(id, codes::MUL[size], a, b),
            And => self.commutative(id, codes::AND, a, b),
            Or => self.commutative(id, codes::OR, a, b),
            Xor => self.commutative(id, codes::XOR, a, b),
            Min(Sign::Signed) => self.commutative(id, codes::MIN_SIGNED[size], a, b),
            Min(Sign::Unsigned) => self.commutative(id, codes::MIN_UNSIGNED[size], a, b),
            Max(Sign::Signed) => self.commutative(id, codes::MAX_SIGNED[size], a, b),
            Max(Sign::Unsigned) => self.commutative(id, codes::MAX_UNSIGNED[size], a, b),
            ShiftLeft => self.shift(id, codes::SHIFT_LEFT, codes::SHIFT_LEFT_BY_LANE, a, b),
            ShiftRight(Sign::Signed) => {
                self.shift(id, codes::SHIFT_RIGHT_SIGNED, codes::SHIFT_RIGHT_SIGNED_BY_LANE, a, b)
            }
            ShiftRight(Sign::Unsigned) => self.shift(id, codes::SHIFT_RIGHT, codes::SHIFT_RIGHT_BY_LANE, a, b),
            Compare(CompareOp::Eq, _) => self.compare(id, codes::EQUAL[size], [a, b], None),
            Compare(..) => self.compare(id, codes::ABOVE[size], [a, b], None),
            FloatCompare(op) => self.compare(id, codes::FLOAT_COMPARE, [a, b], Some(predicate(op))),
            Select => self.select(id, a, operands[1], b),
            FloatAdd => self.commutative(id, codes::FLOAT_ADD, a, b),
            FloatSub => self.binary(id, codes::FLOAT_SUB, a, b),
            FloatMul => self.commutative(id, codes::FLOAT_MUL, a, b),
            FloatDiv => self.binary(id, codes::FLOAT_DIV, a, b),
            FloatMulAdd => self.multiply_add(id, a, operands[1], b),
            Lesser => self.binary(id, codes::LESSER, a, b),
            Greater => self.binary(id, codes::GREATER, a, b),
            Sqrt => self.unary(id, codes::SQRT, a, None),
            RoundEven => self.unary(id, codes::ROUND, a, Some(QUIETLY)),
            Floor => self.unary(id, codes::ROUND, a, Some(QUIETLY + 1)),
            Ceil => self.unary(id, codes::ROUND, a, Some(QUIETLY + 2)),
            Trunc => self.unary(id, codes::ROUND, a, Some(QUIETLY + 3)),
            ToInt => self.unary(id, codes::TO_INT, a, None),
            FromInt => self.unary(id, codes::FROM_INT, a, None),
            RoundHalf => {
                let (source, register) = (self.register(a), self.result(id));
                let halves = vector(register, self.body.shape.bytes / 2);
                self.emit(codes::TO_HALF, &[halves, source, TO_NEAREST]);
                self.emit(codes::FROM_HALF, &[self.whole(register), halves]);
            }
            CountOnes | LeadingZeros => unreachable!("the graph spells {op:?} out"),
        }
    }

    /// The instruction overwrites `c`.
    fn multiply_add(&mut self, id: Id, a: Id, b: Id, c: Id) {
        let (addend, [a, b]) = (self.register(c), self.pair(a, b));
        let register = if self.registers.take_over(c, id) {
            addend
        } else {
            let register = self.early_result(id);
            self.emit(codes::LOAD, &[self.whole(register), addend]);
            self.whole(register)
        };
        self.emit(codes::FLOAT_MUL_ADD, &[register, a, b]);
    }

    fn rearrange(&mut self, id: Id, how: Move, operands: &[Id]) {
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        match how {
            Move::Pick(lanes) => {
                let [a, b] = self.pair(a, b);
                self.finish(id, codes::PICK, &[a, b, Byte(two_bits_each(lanes))]);
            }
            Move::ZipLow => self.binary(id, codes::ZIP_LOW, a, b),
            Move::ZipHigh => self.binary(id, codes::ZIP_HIGH, a, b),
            Move::Bytes => self.binary(id, codes::BYTES, a, b),
            Move::Permute if self.body.shape.bytes == 16 => self.binary(id, codes::PERMUTE, a, b),
            Move::Permute => match self.whole_pairs(b) {
                Some(pairs) => self.unary(id, [Code::VEX_Vpermpd_ymm_ymmm256_imm8; 3], a, Some(two_bits_each(pairs))),
                None => self.binary(id, codes::PERMUTE, b, a),
            },
            Move::Quarter(nth) => {
                let (source, register) = (self.register(a), self.result(id));
                self.emit(codes::QUARTER, &[vector(register, 16), source, Byte(nth)]);
            }
        }
    }

    /// The sources of a 256-bit permutation that moves lanes two at a time, which is cheaper.
    fn whole_pairs(&self, table: Id) -> Option<[u8; 4]> {
        let Node::Table(bytes) = &self.body.nodes[table.0] else { return None };
        let is_whole = bytes.len() == 32 && bytes.chunks(8).all(|pair| pair[0] % 2 == 0 && pair[4] == pair[0] + 1);
        is_whole.then(|| [0, 8, 16, 24].map(|byte| bytes[byte] / 2))
    }
}

fn two_bits_each(sources: [u8; 4]) -> u8 {
    sources.iter().rev().fold(0, |bits, source| bits << 2 | source)
}
