//! Encodes a vector loop for AVX, AVX2 or AVX-512, since Cranelift stops at 128 bits and has no F16C.
//!
//! In:  a `Body`.
//! Out: a leaf function `fn(block: *mut u8, trips: u64)` in the System V convention. It runs every whole
//!      vector, of which there must be one, and all trips if the body is repeatable. In a nest it does so for
//!      each row, and there may be no trips left over.
//!
//! The block starts with 64-bit words: the pointers of the streams, and in a nest then what each must skip after a
//! row, the rows and the trips. The inputs and the carried values follow, as `Function` lays them out.

mod assembler;
#[rustfmt::skip]
mod codes;
mod hopeful;
mod registers;
mod select;
mod stages;

use super::Body;
use super::graph::Node;
use assembler::Operand::{Memory, Number};
use assembler::{Assembler, Operand, vector};
use cranelift_codegen::ir::Value;
use iced_x86::Code;
use iced_x86::Register::{self, R8, R9, R10, R11, R12, R13, R14, R15, RAX, RBP, RBX, RCX, RDI, RDX, RIP, RSI};
use registers::Registers;
use stages::Stage;

pub const MOST_STREAMS: usize = POINTERS.len();
pub const MOST_TOTALS: usize = 6;
pub const ALIGNMENT: usize = 64;

const POINTERS: [Register; 11] = [RCX, R8, R9, R10, R11, RBX, RBP, R12, R13, R14, R15];
/// So many of them need not be preserved.
const FREE_POINTERS: usize = 5;
const BLOCK: Register = RDI;
const TEMPORARY: Operand = Operand::Register(RDX);
/// The trips that are left, less those of the next round.
const SPARE_TRIPS: Operand = Operand::Register(RSI);
/// An aligned part of the block, for vectors that have no register.
const SCRATCH: Register = RAX;

pub struct Function {
    pub code: Vec<u8>,
    /// The 128-bit values that the caller puts in the block, with their offsets.
    pub inputs: Vec<(Value, i32)>,
    /// Where the whole vector of each carried value is left.
    pub carried: Vec<i32>,
    pub block_size: u32,
}

struct Encoder<'b> {
    body: &'b Body,
    asm: Assembler,
    registers: Registers,
}

pub fn encode(body: &Body, has_rows: bool) -> Function {
    let (stages, streams) = (stages::stages(body), body.steps.len());
    let mut encoder =
        Encoder { body: &stages[0].body, asm: Assembler::new(), registers: Registers::new(&stages[0].body) };
    let saved = &POINTERS[FREE_POINTERS..body.steps.len().max(FREE_POINTERS)];
    encoder.constants();
    saved.iter().for_each(|&register| encoder.asm.emit(Code::Push_r64, &[Operand::Register(register)]));
    let (mut function, scratch) = encoder.prologue(if has_rows { 2 * streams + 2 } else { streams });
    if has_rows {
        encoder.rows(&stages)
    } else {
        encoder.loops(&stages)
    }
    for (nth, &offset) in function.carried.iter().enumerate() {
        encoder.emit(codes::STORE, &[Memory(BLOCK, offset), vector(nth as u8, body.shape.bytes)]);
    }
    encoder.asm.emit(Code::VEX_Vzeroupper, &[]);
    saved.iter().rev().for_each(|&register| encoder.asm.emit(Code::Pop_r64, &[Operand::Register(register)]));
    encoder.asm.emit(Code::Retnq, &[]);
    function.block_size = scratch + ALIGNMENT as u32 + encoder.registers.scratch_size();
    function.code = encoder.asm.bytes;
    function
}

impl<'b> Encoder<'b> {
    fn emit(&mut self, row: codes::Row, operands: &[Operand]) {
        self.asm.emit(row[self.body.shape.quarters().ilog2() as usize], operands);
    }

    fn whole(&self, register: u8) -> Operand {
        vector(register, self.body.shape.bytes)
    }

    /// The constant vectors lie at the start of the function, behind a jump.
    fn constants(&mut self) {
        let (body, over) = (self.body, self.asm.branch_forward(Code::Jmp_rel32_64));
        let mut any = false;
        for &id in &body.order {
            let bytes = match &body.nodes[id.0] {
                Node::Constant(bits) => {
                    bits.to_le_bytes()[..body.shape.lane_bits as usize / 8].repeat(body.shape.lanes() as usize)
                }
                Node::Table(bytes) => bytes.clone(),
                _ => continue,
            };
            self.asm.align(bytes.len());
            self.registers.set_home(id, Memory(RIP, self.asm.bytes.len() as i32));
            self.asm.bytes.extend(bytes);
            any = true;
        }
        if any { self.asm.land(over) } else { self.asm.bytes.clear() }
    }

    /// Also gives the offset in the block after which the scratch area lies.
    fn prologue(&mut self, words: usize) -> (Function, u32) {
        let body = self.body;
        let mut end = (8 * words as u32).next_multiple_of(16);
        let mut reserve = |bytes: u32| {
            end += bytes;
            (end - bytes) as i32
        };
        let carried: Vec<i32> = body.carried.iter().map(|_| reserve(body.shape.bytes)).collect();
        let inputs = body.order.iter().filter_map(|&id| match body.nodes[id.0] {
            Node::Input(value) => Some((id, value, reserve(16))),
            _ => None,
        });
        let inputs: Vec<_> = inputs.collect();

        self.asm.emit(Code::Lea_r64_m, &[Operand::Register(SCRATCH), Memory(BLOCK, end as i32 + ALIGNMENT as i32 - 1)]);
        self.asm.emit(Code::And_rm64_imm32, &[Operand::Register(SCRATCH), Number(-(ALIGNMENT as i32))]);
        for (nth, &pointer) in (0..).zip(&POINTERS[..body.steps.len()]) {
            self.asm.emit(Code::Mov_r64_rm64, &[Operand::Register(pointer), Memory(BLOCK, 8 * nth)]);
        }
        for &(id, _, offset) in &inputs {
            let pinned = self.registers.pinned(id);
            let register = self.whole(pinned.unwrap_or(registers::COUNT - 1));
            self.emit(codes::REPEAT, &[register, Memory(BLOCK, offset)]);
            if pinned.is_none() {
                let home = self.registers.lasting_slot(id);
                self.emit(codes::STORE, &[home, register]);
            }
        }
        for &id in body.order.iter().filter(|id| body.nodes[id.0].is_fixed()) {
            if let (Some(register), Some(home)) = (self.registers.pinned(id), self.registers.home(id)) {
                self.emit(codes::LOAD, &[self.whole(register), home]);
            }
        }
        for (nth, &offset) in (0..).zip(&carried) {
            self.emit(codes::REPEAT, &[self.whole(nth), Memory(BLOCK, offset)]);
        }
        let firsts = body.carried.iter().zip(&carried).map(|((first, _), &offset)| (*first, offset));
        let inputs = inputs.into_iter().map(|(_, value, offset)| (value, offset)).chain(firsts).collect();
        (Function { code: Vec::new(), inputs, carried, block_size: 0 }, end)
    }

    fn rows(&mut self, stages: &'b [Stage]) {
        let (start, streams) = (self.asm.bytes.len(), self.body.steps.len());
        let word = |nth: usize| Memory(BLOCK, 8 * (streams + nth) as i32);
        self.loops(stages);
        for (nth, &pointer) in POINTERS[..streams].iter().enumerate() {
            self.asm.emit(Code::Add_r64_rm64, &[Operand::Register(pointer), word(nth)]);
        }
        self.asm.emit(Code::Mov_r64_rm64, &[SPARE_TRIPS, word(streams + 1)]);
        self.asm.emit(Code::Dec_rm64, &[word(streams)]);
        self.asm.branch(Code::Jne_rel32_64, start);
    }

    fn loops(&mut self, stages: &'b [Stage]) {
        let (mut owed, mut last, mut done) = (0, 0, Vec::new());
        for (nth, stage) in stages.iter().enumerate() {
            self.asm.emit(Code::Sub_rm64_imm32, &[SPARE_TRIPS, Number(stage.trips as i32 - owed)]);
            (owed, last) = (stage.trips as i32, self.repeat(stage, nth == 0));
            if nth + 1 < stages.len() || self.body.is_repeatable {
                self.asm.emit(Code::Cmp_rm64_imm32, &[SPARE_TRIPS, Number(-owed)]);
                done.push(self.asm.branch_forward(Code::Je_rel32_64));
            }
        }
        if self.body.is_repeatable {
            // Steps back, so that one more vector ends at the last trip.
            for (&pointer, &step) in POINTERS.iter().zip(&self.body.steps) {
                self.asm.emit(Code::Imul_r64_rm64_imm32, &[TEMPORARY, SPARE_TRIPS, Number(step)]);
                self.asm.emit(Code::Add_r64_rm64, &[Operand::Register(pointer), TEMPORARY]);
            }
            self.asm.emit(Code::Xor_r64_rm64, &[SPARE_TRIPS, SPARE_TRIPS]);
            self.asm.branch(Code::Jmp_rel32_64, last);
        }
        done.into_iter().for_each(|branch| self.asm.land(branch));
        self.body = &stages[0].body;
    }

    /// Goes round a stage until `SPARE_TRIPS` is negative, and gives the start of that loop.
    fn repeat(&mut self, stage: &'b Stage, is_aligned: bool) -> usize {
        self.body = &stage.body;
        let (trips, skip) = (stage.trips as i32, self.asm.branch_forward(Code::Js_rel32_64));
        if is_aligned {
            self.asm.align(32);
        }
        let start = self.asm.bytes.len();
        let failures: Vec<_> = (0..stage.copies).filter_map(|copy| self.one_vector(copy)).collect();
        for (&pointer, &step) in POINTERS.iter().zip(&self.body.steps).filter(|(_, step)| **step != 0) {
            self.asm.emit(Code::Add_rm64_imm32, &[Operand::Register(pointer), Number(step * trips)]);
        }
        self.asm.emit(Code::Sub_rm64_imm32, &[SPARE_TRIPS, Number(trips)]);
        self.asm.branch(Code::Jns_rel32_64, start);
        failures.into_iter().chain([skip]).for_each(|branch| self.asm.land(branch));
        start
    }
}
