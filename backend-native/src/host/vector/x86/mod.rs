//! Encodes a vector loop for AVX, AVX2 or AVX-512, since Cranelift stops at 128 bits and has no F16C.
//!
//! In:  a `VectorLoop`.
//! Out: a leaf function `fn(block: *mut u8, trips: u64, pointers...) -> u64` in the System V convention, which gives the
//!      trips that it has left: those from a check that failed, or with folds those that fill no vector. In a nest it
//!      runs all the trips of each row, and gives the rows that it has left, from one that starts out of range.
//!
//! The pointers of the first streams are arguments. All else is in the block, as `Function` lays it out: 64-bit words
//! below the address, and vectors from there on.

mod assembler;
#[rustfmt::skip]
mod codes;
mod elements;
mod hopeful;
mod loops;
mod masks;
mod registers;
mod select;
mod stages;

use super::graph::Node;
use super::{Body, VectorLoop};
use crate::host::vector;
use assembler::Operand::{Memory, Number};
use assembler::{Assembler, Operand, vector};
use codelet_ir::wide::{Fold, Op, Wide};
use cranelift_codegen::ir::Value;
use iced_x86::Code;
use iced_x86::Register::{self, R8, R9, R10, R11, R12, R13, R14, R15, RAX, RBP, RBX, RCX, RDI, RDX, RIP, RSI};
use masks::Masks;
use registers::Registers;

pub const ALIGNMENT: usize = 64;
/// So many pointers are arguments.
pub const PASSED_POINTERS: usize = 4;
/// Totals and kept values, which never leave their registers.
const MOST_CARRIED: usize = 9;

/// Those that the streams leave serve as a counter and as a second temporary.
const POINTERS: [Register; 11] = [RDX, RCX, R8, R9, R11, RBX, RBP, R12, R13, R14, R15];
/// So many of them need not be preserved.
const FREE_POINTERS: usize = 5;
const BLOCK: Register = RDI;
const TEMPORARY: Operand = Operand::Register(RAX);
/// The trips that are left, less those of the next round.
const SPARE_TRIPS: Operand = Operand::Register(RSI);
/// An aligned part of the block, for vectors that have no register.
const SCRATCH: Register = R10;

/// A 64-bit word of the block. The first number of a pair is that of an `OtherLoop`, and the second that of a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Pointer(usize),
    Stride(usize),
    Table(usize),
    Trips,
    Count(usize),
    /// What is left of the count. The caller need not fill it in.
    Counter(usize),
    Pitch(usize, usize),
    /// The pitch times the count.
    Span(usize, usize),
    /// From the end of one row of a stream to the start of the next.
    Skip(usize),
    /// The parts of a `RowStart`, by its number.
    Data(usize),
    First(usize),
    Scale(usize),
    Limit(usize),
}

#[derive(Default)]
pub struct Function {
    pub code: Vec<u8>,
    /// Downwards from the block's address.
    pub words: Vec<Word>,
    /// The 128-bit values that the caller puts in the block, with their offsets.
    pub inputs: Vec<(Value, i32)>,
    /// Where the whole vector of each carried value is left.
    pub carried: Vec<i32>,
    /// From the block's address on.
    pub block_size: u32,
}

struct Encoder<'b> {
    vectors: &'b VectorLoop,
    memory: &'b vector::Memory,
    body: &'b Body,
    asm: Assembler,
    registers: Registers,
    masks: Masks,
    function: Function,
}

pub fn has_registers_for(wide: &Wide) -> bool {
    let totals = wide.folds.iter().map(|fold| match fold {
        Fold::Sum { partials, .. } => partials.len().div_ceil(4),
        Fold::Unordered { .. } => 1,
    });
    let kept = wide.needed_nodes().filter(|node| matches!(node.op, Op::Kept(_))).count();
    let pointers = wide.streams.len() + usize::from(!wide.loops.is_empty()) + usize::from(wide.lone_loads() > 0);
    pointers <= POINTERS.len() && totals.sum::<usize>() + kept <= MOST_CARRIED
}

/// The other loops of `memory` are the rows if `has_rows`, and otherwise those inside the trips.
pub fn encode(vectors: &VectorLoop, memory: &vector::Memory, has_rows: bool) -> Function {
    let stages = stages::stages(vectors);
    let bodies: Vec<_> = stages.iter().map(|stage| &stage.parts[..]).collect();
    let (parts, registers) = (&stages[0].parts, Registers::new(&bodies, vectors.firsts.len() + vectors.kept));
    let mut encoder = Encoder {
        vectors,
        memory,
        masks: Masks::default(),
        body: &parts[0],
        asm: Assembler::new(),
        registers,
        function: Function::default(),
    };
    let has_lone_loads = vectors.widths[0].iter().any(Body::has_lone_loads);
    let used = vectors.steps.len() + usize::from(parts.len() > 1) + usize::from(has_lone_loads);
    let saved = &POINTERS[FREE_POINTERS..used.max(FREE_POINTERS)];
    encoder.constants();
    saved.iter().for_each(|&register| encoder.asm.emit(Code::Push_r64, &[Operand::Register(register)]));
    encoder.prologue();
    if has_rows {
        encoder.rows(&stages)
    } else {
        encoder.row(&stages, false)
    }
    encoder.body = &parts[0];
    for (nth, offset) in (0..).zip(encoder.function.carried.clone()) {
        encoder.emit(codes::STORE, &[Memory(BLOCK, offset), encoder.whole(nth)]);
    }
    encoder.asm.emit(Code::VEX_Vzeroupper, &[]);
    saved.iter().rev().for_each(|&register| encoder.asm.emit(Code::Pop_r64, &[Operand::Register(register)]));
    encoder.asm.emit(Code::Retnq, &[]);
    let block_size = encoder.function.block_size + ALIGNMENT as u32 + encoder.registers.scratch_size();
    Function { code: encoder.asm.bytes, block_size, ..encoder.function }
}

impl Encoder<'_> {
    fn emit(&mut self, row: codes::Row, operands: &[Operand]) {
        self.asm.emit(row[self.body.shape.quarters().ilog2() as usize], operands);
    }

    fn whole(&self, register: u8) -> Operand {
        vector(register, self.body.shape.bytes)
    }

    fn word(&mut self, word: Word) -> Operand {
        let words = &mut self.function.words;
        let nth = words.iter().position(|other| *other == word).unwrap_or_else(|| {
            words.push(word);
            words.len() - 1
        });
        Memory(BLOCK, -8 * (nth as i32 + 1))
    }

    /// Counts the trips of an innermost loop.
    fn counter(&self) -> Operand {
        Operand::Register(POINTERS[self.vectors.steps.len()])
    }

    fn second_temporary(&self) -> Register {
        POINTERS[self.vectors.steps.len() + usize::from(self.vectors.widths[0].len() > 1)]
    }

    /// The constant vectors lie at the start of the function, behind a jump.
    fn constants(&mut self) {
        let (shape, over) = (self.body.shape, self.asm.branch_forward(Code::Jmp_rel32_64));
        let mut any = false;
        for node in self.registers.fixed.clone() {
            let mut bytes = match &node {
                Node::Constant(bits) => {
                    bits.to_le_bytes()[..shape.lane_bits as usize / 8].repeat(shape.lanes() as usize)
                }
                Node::Table(bytes) => bytes.clone(),
                _ => continue,
            };
            // That of a narrower vector may be loaded as a whole one.
            bytes.resize(shape.bytes as usize, 0);
            self.asm.align(bytes.len());
            self.registers.set_fixed_home(&node, Memory(RIP, self.asm.bytes.len() as i32));
            self.asm.bytes.extend(bytes);
            any = true;
        }
        if any { self.asm.land(over) } else { self.asm.bytes.clear() }
    }

    /// Room in the block for a vector that starts as `first` in every 128 bits.
    fn reserve(&mut self, first: Value, bytes: u32) -> i32 {
        let offset = self.function.block_size as i32;
        self.function.block_size += bytes;
        self.function.inputs.push((first, offset));
        offset
    }

    fn prologue(&mut self) {
        for (nth, &first) in (0..).zip(&self.vectors.firsts) {
            let offset = self.reserve(first, self.body.shape.bytes);
            self.function.carried.push(offset);
            self.emit(codes::REPEAT, &[self.whole(nth), Memory(BLOCK, offset)]);
        }
        let fixed = self.registers.fixed.clone();
        let input = |node: &Node| if let Node::Input(value) = node { Some(self.reserve(*value, 16)) } else { None };
        let offsets: Vec<Option<i32>> = fixed.iter().map(input).collect();

        let end = Memory(BLOCK, (self.function.block_size as usize + ALIGNMENT - 1) as i32);
        self.asm.emit(Code::Lea_r64_m, &[Operand::Register(SCRATCH), end]);
        self.asm.emit(Code::And_rm64_imm32, &[Operand::Register(SCRATCH), Number(-(ALIGNMENT as i32))]);
        for (nth, &pointer) in POINTERS[..self.vectors.steps.len()].iter().enumerate().skip(PASSED_POINTERS) {
            let word = self.word(Word::Pointer(nth));
            self.asm.emit(Code::Mov_r64_rm64, &[Operand::Register(pointer), word]);
        }
        for (node, offset) in fixed.iter().zip(offsets) {
            let pinned = self.registers.fixed_register(node);
            let register = self.whole(pinned.unwrap_or(registers::SPARE));
            if let Some(offset) = offset {
                self.emit(codes::REPEAT, &[register, Memory(BLOCK, offset)]);
                if pinned.is_none() {
                    let home = self.registers.lasting_slot();
                    self.registers.set_fixed_home(node, home);
                    self.emit(codes::STORE, &[home, register]);
                }
            } else if let (Some(_), Some(home)) = (pinned, self.registers.fixed_home(node)) {
                self.emit(codes::LOAD, &[register, home]);
            }
        }
    }
}
