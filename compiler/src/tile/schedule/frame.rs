//! The convention and the frame: which registers a kernel may use, and where its slots and arrays lie.
//!
//! Slots go to the worker's scratch area first and then to the stack. A vertex has no stack pointer, so it
//! gives up `$m11` to get one.

use super::code::{BlockRef, Code, Exit, File};
use super::op::{Kind, Op, Operand, Place};
use super::slots;
use codelet_ir::isa::{Opcode, Reg, RegSet};
use codelet_ir::signature::{self, Convention, Signature, Slot};
use codelet_ir::target::Target;
use std::ops::Range;

/// Arrays up to this size lie at the stack pointer, and leave the slots behind them within an offset's reach.
const NEAR_LOCALS: u32 = 8192;
const LARGEST_OFFSET: i32 = 4095;
const LARGEST_STEP: u32 = 32760;

#[derive(Clone, Debug)]
pub struct Frame<'a> {
    pub convention: Option<&'a Convention>,
    /// Whether `$m11` is a stack pointer.
    pub has_stack: bool,
    /// The words of the scratch area that slots may use.
    scratch: Range<u32>,
    local_bytes: u32,
    /// The byte at which the local arrays start, if they are in the scratch area.
    locals_in_scratch: Option<u32>,
}

/// Where everything went.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placement {
    pub stack_bytes: u32,
    /// In bytes from the frame's stack pointer if there is one that serves, or else from `$mworker_base`.
    pub locals: (bool, u32),
}

#[derive(Clone, Copy, Debug)]
pub enum Overflow {
    /// It needs this many words of memory, and has no stack.
    NoStack(u32),
    TooLarge,
}

pub fn convention_of(signature: &Signature) -> Option<&Convention> {
    if let signature::Kind::Function(convention) = &signature.kind { Some(convention) } else { None }
}

pub fn register_of(slot: Slot) -> Option<Reg> {
    match slot {
        Slot::Main(number) => Some(Reg::m(number)),
        Slot::Aux(number) => Some(Reg::a(number)),
        Slot::Stack(_) => None,
    }
}

impl<'a> Frame<'a> {
    /// A vertex gets a stack if its arrays need one, or with `wants_stack`.
    pub fn new(signature: &'a Signature, local_bytes: u32, wants_stack: bool) -> Result<Frame<'a>, Overflow> {
        let convention = convention_of(signature);
        let mut scratch =
            convention.map_or(0..Target::KNOWN_SCRATCH_BYTES / 4, |convention| convention.scratch.clone());
        let start = scratch.start.next_multiple_of(2);
        let fits = local_bytes == 0 || start + local_bytes / 4 <= scratch.end;
        let has_stack = convention.map_or(wants_stack || !fits, |convention| convention.has_stack);
        if !fits && !has_stack {
            return Err(Overflow::NoStack(local_bytes / 4));
        }
        if fits && local_bytes > 0 {
            scratch.start = start + local_bytes / 4;
        }
        Ok(Frame { convention, has_stack, scratch, local_bytes, locals_in_scratch: fits.then_some(4 * start) })
    }

    pub fn allocatable(&self) -> u32 {
        (RegSet::GENERAL - if self.has_stack { Reg::SP.into() } else { RegSet::EMPTY }).0
    }

    /// The allocatable registers whose contents must be back in place at the return, the link among them.
    pub fn preserved(&self) -> u32 {
        self.convention.map_or(0, |convention| {
            let set = u32::from(convention.preserves_main) | u32::from(convention.preserves_aux) << 16;
            (set | 1 << convention.link) & self.allocatable()
        })
    }

    /// How many main and aux registers there are.
    pub fn capacity(&self) -> [u32; 2] {
        [File::Main, File::Aux].map(|file| (self.allocatable() & file.mask()).count_ones())
    }

    /// The registers that hold something at entry, lowest first.
    pub fn arrivals(&self) -> Vec<Reg> {
        let arguments = self.convention.iter().flat_map(|convention| convention.arguments.iter().flatten());
        let registers = arguments.filter_map(|&slot| register_of(slot));
        registers.fold(RegSet(self.preserved()), |set, reg| set | reg.into()).iter().collect()
    }

    /// The local arrays lie at this offset from this register, and past the spill area if the flag is set.
    pub fn locals(&self) -> (Reg, i32, bool) {
        match self.locals_in_scratch {
            Some(offset) => (Reg::WORKER_BASE, offset as i32, false),
            None => (Reg::SP, 0, self.local_bytes > NEAR_LOCALS),
        }
    }

    /// Gives every slot an address, and sets up and takes down the stack frame.
    pub fn place(&self, code: &mut Code) -> Result<Placement, Overflow> {
        // Words from here on are on the stack.
        let first_stacked = self.scratch.end.next_multiple_of(2);
        let words = slots::assign(code, self.scratch.clone(), first_stacked);
        let end = words.iter().flatten().map(|word| word + 1).max().unwrap_or(0);
        let spill_bytes = (4 * end.saturating_sub(first_stacked)).next_multiple_of(8);
        if spill_bytes > 0 && !self.has_stack {
            return Err(Overflow::NoStack(end - self.scratch.start + self.local_bytes / 4));
        }
        let stacked_locals = if self.locals_in_scratch.is_some() { 0 } else { self.local_bytes };
        let are_locals_last = self.locals().2;
        let stack_bytes = stacked_locals + spill_bytes;
        for op in code.blocks.iter_mut().flat_map(|block| &mut block.ops) {
            let last = op.operands.len().saturating_sub(1);
            let number = match (op.kind, op.operands.last()) {
                (Kind::Slot { .. }, _) => {
                    let slot = op.place(3);
                    let mut word = words[slot.cell()].unwrap_or_default();
                    if word >= first_stacked {
                        op.operands[1] = Operand::Read(Place::of(Reg::SP));
                        word = word - first_stacked + if are_locals_last { 0 } else { stacked_locals / 4 };
                    }
                    word / u32::from(slot.width)
                }
                (Kind::LocalsAddress, _) => spill_bytes,
                (Kind::StackArgument, Some(&Operand::Imm(word))) => word as u32 + stack_bytes / 4,
                _ => continue,
            };
            if number as i32 > if op.kind == Kind::LocalsAddress { LARGEST_STEP as i32 } else { LARGEST_OFFSET } {
                return Err(Overflow::TooLarge);
            }
            op.operands[last] = Operand::Imm(number as i32);
        }
        self.move_stack_pointer(code, stack_bytes);
        let locals = match self.locals_in_scratch {
            Some(offset) => (false, offset),
            None => (true, if are_locals_last { spill_bytes } else { 0 }),
        };
        Ok(Placement { stack_bytes, locals })
    }

    fn move_stack_pointer(&self, code: &mut Code, bytes: u32) {
        let pointer = Place::of(Reg::SP);
        let steps = || (0..bytes).step_by(LARGEST_STEP as usize).map(|done| (bytes - done).min(LARGEST_STEP) as i32);
        let at = code.blocks[BlockRef::ENTRY].at;
        let mut from = if self.convention.is_some() { pointer } else { Place::of(Reg::WORKER_BASE) };
        let entry = steps().map(|step| Op::add(pointer, std::mem::replace(&mut from, pointer), -step, at));
        code.blocks[BlockRef::ENTRY].ops.splice(..0, entry);
        if self.convention.is_none() || !self.has_stack {
            return;
        }
        for block in &mut code.blocks {
            if let Exit::Return(results) = &mut block.exit {
                results.push((pointer, Reg::SP));
                block
                    .ops
                    .extend(steps().map(|step| Op::integer(Opcode::Add, pointer, pointer, Operand::Imm(step), at)));
            }
        }
    }
}
