//! The main lane's datapath as Cranelift instructions.

use super::Pause;
use super::emit::Emitter;
use codelet_ir::arith::permute::Permute;
use codelet_ir::isa::{AccessKind, WordOp};
use codelet_ir::target::Target;
use codelet_machine::Context;
use codelet_machine::datapath::Datapath;
use codelet_machine::step::{Access, Register, Source};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use std::convert::Infallible;

fn offset(register: Register) -> usize {
    std::mem::offset_of!(Context, registers) + 4 * register.index()
}

impl Emitter<'_> {
    pub fn read_pair(&mut self, register: Register) -> Value {
        self.load_field(I64, offset(register))
    }

    pub fn write_pair(&mut self, register: Register, value: Value) {
        if register.written() != Register::SINK {
            self.store_field(offset(register), value);
            self.known[register.index()..][..2].fill(None);
        }
    }

    fn compare(&mut self, condition: IntCC, a: Value, b: Value) -> Value {
        let holds = self.b.ins().icmp(condition, a, b);
        self.b.ins().uextend(I32, holds)
    }

    /// Moves together the bytes that come from one operand over one distance.
    fn permute(&mut self, Permute(sources): Permute, operands: [Value; 2]) -> Value {
        let route = |byte: usize| (usize::from(sources[byte] / 4), byte as i32 - i32::from(sources[byte] % 4));
        let mut result = None;
        for first in (0..4).filter(|&byte| (0..byte).all(|earlier| route(earlier) != route(byte))) {
            let mask = (0..4).filter(|&byte| route(byte) == route(first)).map(|byte| 0xFF << (8 * byte)).sum();
            let (operand, distance) = route(first);
            let shift = if distance < 0 { WordOp::ShiftRight } else { WordOp::ShiftLeft };
            let moved = self.with_constant(shift, operands[operand], 8 * distance.unsigned_abs());
            let part = self.with_constant(WordOp::And, moved, mask);
            result = Some(result.map_or(part, |others| self.b.ins().bor(others, part)));
        }
        result.unwrap_or(operands[0])
    }

    fn fault_if_below(&mut self, address: Value, bound: u32) {
        let is_below = self.b.ins().icmp_imm_u(IntCC::UnsignedLessThan, address, i64::from(bound));
        self.pause_if(is_below, Pause::MainFault);
    }
}

impl Datapath for Emitter<'_> {
    type Word = Value;
    type Error = Infallible;

    fn source(&mut self, source: Source) -> Value {
        if source.register == Register::ZERO {
            return self.constant(source.constant);
        }
        let known = self.known[source.register.index()];
        let value = known.unwrap_or_else(|| self.load_field(I32, offset(source.register)));
        *self.known[source.register.index()].insert(value)
    }

    fn write(&mut self, register: Register, value: Value) {
        if register.written() != Register::SINK {
            self.store_field(offset(register), value);
            self.known[register.index()] = Some(value);
        }
    }

    fn scale(&mut self, count: Source, access: Access) -> Value {
        if count.register == Register::ZERO {
            return self.constant(count.constant.wrapping_mul(access.bytes.into()));
        }
        let count = self.source(count);
        self.with_constant(WordOp::ShiftLeft, count, access.bytes.trailing_zeros())
    }

    fn compute(&mut self, op: WordOp, a: Value, b: Value) -> Value {
        let ins = self.b.ins();
        match op {
            WordOp::Add => ins.iadd(a, b),
            WordOp::Sub => ins.isub(a, b),
            WordOp::Mul => ins.imul(a, b),
            WordOp::Min => ins.smin(a, b),
            WordOp::Max => ins.smax(a, b),
            WordOp::ShiftLeft => ins.ishl(a, b),
            WordOp::ShiftRight => ins.ushr(a, b),
            WordOp::ShiftRightSigned => ins.sshr(a, b),
            WordOp::And => ins.band(a, b),
            WordOp::AndNot => ins.band_not(a, b),
            WordOp::Or => ins.bor(a, b),
            WordOp::Xor => ins.bxor(a, b),
            WordOp::Xnor => ins.bxor_not(a, b),
            WordOp::Abs => {
                let magnitude = ins.iabs(a);
                // That of the least integer is 0.
                self.b.ins().band_imm_u(magnitude, i64::from(i32::MAX))
            }
            WordOp::LeadingZeros => ins.clz(a),
            WordOp::CountOnes => ins.popcnt(a),
            WordOp::LeadingSigns => {
                let sign = ins.sshr_imm_u(a, 31);
                let magnitude = self.b.ins().bxor(a, sign);
                let zeros = self.b.ins().clz(magnitude);
                self.with_constant(WordOp::Sub, zeros, 1)
            }
            WordOp::ReverseInBytes => {
                let reversed = ins.bitrev(a);
                self.b.ins().bswap(reversed)
            }
            WordOp::Equal => self.compare(IntCC::Equal, a, b),
            WordOp::NotEqual => self.compare(IntCC::NotEqual, a, b),
            WordOp::Less => self.compare(IntCC::SignedLessThan, a, b),
            WordOp::Below => self.compare(IntCC::UnsignedLessThan, a, b),
            WordOp::Permute(permute) => self.permute(permute, [a, b]),
        }
    }

    fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.b.ins().select(condition, then, otherwise)
    }

    fn check(&mut self, address: Value, bytes: u32) -> Result<(), Infallible> {
        let map = self.program.map;
        let start = if bytes == 16 { map.start.max(map.target.interleaved_region().start) } else { map.start };
        // The rotation sends a misaligned address out of range.
        let distance = self.with_constant(WordOp::Sub, address, start);
        let index = self.b.ins().rotr_imm_u(distance, i64::from(bytes.trailing_zeros()));
        let count = i64::from(map.end.saturating_sub(start) / bytes);
        let is_outside = self.b.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, index, count);
        self.pause_if(is_outside, Pause::MainFault);
        Ok(())
    }

    fn check_interleaved(&mut self, address: Value) -> Result<(), Infallible> {
        self.fault_if_below(address, self.program.map.target.interleaved_region().start);
        Ok(())
    }

    /// Two addresses share a bank when they agree in the bits that choose one in the first's region.
    fn check_apart(&mut self, first: Value, second: Value) -> Result<(), Infallible> {
        let split = self.program.map.target.interleaved_region().start;
        let is_plain = self.b.ins().icmp_imm_u(IntCC::UnsignedLessThan, first, i64::from(split));
        let [plain, interleaved] =
            [!(Target::BANK_BYTES - 1), !(2 * Target::BANK_BYTES - 1) | 8].map(|mask| self.constant(mask));
        let (mask, different) = (self.b.ins().select(is_plain, plain, interleaved), self.b.ins().bxor(first, second));
        let apart = self.b.ins().band(different, mask);
        self.fault_if_below(apart, 1);
        Ok(())
    }

    fn transfer(&mut self, access: Access, address: Value) -> Result<(), Infallible> {
        let wide = self.b.ins().uextend(I64, address);
        let host = self.b.ins().iadd(self.origin, wide);
        // The tile's bytes need not be aligned on the host.
        let flags = MemFlagsData::new().with_notrap();
        let word = match (access.kind, access.bytes) {
            (AccessKind::Store, 4) => {
                let word = self.read(access.register);
                self.b.ins().store(flags, word, host, 0);
                return Ok(());
            }
            (AccessKind::Store, _) => {
                let pair = self.read_pair(access.register);
                self.b.ins().store(flags, pair, host, 0);
                return Ok(());
            }
            (_, 8..) => {
                for n in 0..access.bytes / 8 {
                    let pair = self.b.ins().load(I64, flags, host, 8 * i32::from(n));
                    self.write_pair(access.register.plus(2 * n), pair);
                }
                return Ok(());
            }
            (AccessKind::LoadSigned, 1) => self.b.ins().sload8(I32, flags, host, 0),
            (AccessKind::LoadSigned, _) => self.b.ins().sload16(I32, flags, host, 0),
            (AccessKind::LoadBroadcast, 1) => {
                let byte = self.b.ins().uload8(I32, flags, host, 0);
                self.with_constant(WordOp::Mul, byte, 0x0101_0101)
            }
            (AccessKind::LoadBroadcast, _) => {
                let half = self.b.ins().uload16(I32, flags, host, 0);
                self.with_constant(WordOp::Mul, half, 0x1_0001)
            }
            (AccessKind::Load, 1) => self.b.ins().uload8(I32, flags, host, 0),
            (AccessKind::Load, 2) => self.b.ins().uload16(I32, flags, host, 0),
            (AccessKind::Load, _) => self.b.ins().load(I32, flags, host, 0),
        };
        self.write(access.register, word);
        Ok(())
    }
}
