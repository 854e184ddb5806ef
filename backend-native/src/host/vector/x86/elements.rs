//! Fills a vector element by element. The processors' own gathers are no faster, and on some are several times slower.

use super::assembler::Operand::{self, Byte, Indexed, Memory};
use super::assembler::vector;
use super::registers::SPARE;
use super::{Encoder, POINTERS, TEMPORARY, Word, codes};
use crate::host::vector::graph::{Address, Id};
use codelet_ir::types::Type;
use iced_x86::Code;
use iced_x86::Register::{EAX, RAX};

impl Encoder<'_> {
    pub(super) fn sparse(&mut self, id: Id, Address { stream, offset }: Address, ty: Type) {
        let mut base = POINTERS[stream];
        if self.body.shape.is_single {
            return self.fill(id, ty, |_, _| Memory(base, offset));
        }
        let (stride, word) = (self.second_temporary(), self.word(Word::Stride(stream)));
        self.asm.emit(Code::Mov_r64_rm64, &[Operand::Register(stride), word]);
        self.fill(id, ty, |this, lane| {
            if lane % 2 == 1 {
                return Indexed(base, stride, 1, offset);
            } else if lane > 0 {
                this.asm.emit(Code::Lea_r64_m, &[TEMPORARY, Indexed(base, stride, 2, 0)]);
                base = RAX;
            }
            Memory(base, offset)
        });
    }

    pub(super) fn gather(&mut self, id: Id, table: usize, ty: Type, index: Id) {
        let (indices, slot) = (self.in_register(index), self.registers.slot());
        self.emit(codes::STORE, &[slot, self.whole(indices)]);
        let Memory(scratch, first) = slot else { unreachable!("a slot is in memory") };
        let (base, word) = (self.second_temporary(), self.word(Word::Table(table)));
        self.asm.emit(Code::Mov_r64_rm64, &[Operand::Register(base), word]);
        self.fill(id, ty, |this, lane| {
            this.asm.emit(Code::Mov_r32_rm32, &[Operand::Register(EAX), Memory(scratch, first + 4 * lane as i32)]);
            Indexed(base, RAX, ty.size(), 0)
        });
    }

    /// Packs the elements as memory would hold them, and then extends them. `locate` is asked for each lane in turn.
    fn fill(&mut self, id: Id, ty: Type, mut locate: impl FnMut(&mut Self, u32) -> Operand) {
        let (register, lanes, each) = (self.result(id), self.body.shape.lanes(), 16 / ty.size());
        let bytes = (lanes * ty.size()).max(16);
        for quarter in 0..bytes / 16 {
            let part = vector(if quarter == 0 { register } else { SPARE }, 16);
            for nth in 0..each.min(lanes) {
                let from = locate(self, quarter * each + nth);
                if nth == 0 && ty.size() == 4 {
                    self.asm.emit(Code::VEX_Vmovd_xmm_rm32, &[part, from]);
                    continue;
                } else if nth == 0 {
                    self.asm.emit(codes::XOR[0], &[part; 3]);
                }
                self.asm.emit(codes::INSERT[(4 / ty.size()).ilog2() as usize], &[part, part, from, Byte(nth as u8)]);
            }
            if quarter > 0 {
                let (all, code) = (vector(register, bytes), codes::INSERT_QUARTER[(bytes / 16).ilog2() as usize]);
                self.asm.emit(code, &[all, all, part, Byte(quarter as u8)]);
            }
        }
        if let Some(row) = self.extension(ty) {
            self.emit(row, &[self.whole(register), vector(register, bytes)]);
        }
    }
}
