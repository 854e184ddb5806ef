//! Appends x86-64 instructions to a buffer.

use iced_x86::{Code, Encoder, Instruction, OpKind, Register};

const LINE: usize = 32;
const LONGEST_BRANCH: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Register(Register),
    /// With `Register::RIP`, the distance is from the start of the buffer.
    Memory(Register, i32),
    /// A base, an index with its scale, and a distance.
    Indexed(Register, Register, u32, i32),
    Byte(u8),
    /// Sign-extended to 64 bits.
    Number(i32),
    /// Not an operand of its own: the mask register that chooses between the sources.
    Mask(Register),
}

/// A branch whose target is not known yet.
#[must_use]
pub struct Forward(usize);

pub struct Assembler {
    pub bytes: Vec<u8>,
    encoder: Encoder,
    /// Where the last instruction starts, if it may be moved along.
    movable: Option<usize>,
}

/// The vector register with this number that holds `bytes` bytes.
pub fn vector(number: u8, bytes: u32) -> Operand {
    let first = match bytes {
        64 => Register::ZMM0,
        32 => Register::YMM0,
        _ => Register::XMM0,
    };
    Operand::Register(first + u32::from(number))
}

/// The form of an instruction whose number takes one byte.
fn with_byte(code: Code) -> Option<Code> {
    match code {
        Code::Add_rm64_imm32 => Some(Code::Add_rm64_imm8),
        Code::Sub_rm64_imm32 => Some(Code::Sub_rm64_imm8),
        Code::And_rm64_imm32 => Some(Code::And_rm64_imm8),
        Code::Cmp_rm64_imm32 => Some(Code::Cmp_rm64_imm8),
        Code::Imul_r64_rm64_imm32 => Some(Code::Imul_r64_rm64_imm8),
        _ => None,
    }
}

impl Assembler {
    pub fn new() -> Assembler {
        Assembler { bytes: Vec::new(), encoder: Encoder::new(64), movable: None }
    }

    pub fn emit(&mut self, code: Code, operands: &[Operand]) {
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        for (nth, &operand) in (0..).zip(operands) {
            match operand {
                Operand::Register(register) => instruction.set_op_register(nth, register),
                Operand::Memory(base, distance) | Operand::Indexed(base, _, _, distance) => {
                    if let Operand::Indexed(_, index, scale, _) = operand {
                        instruction.set_memory_index(index);
                        instruction.set_memory_index_scale(scale);
                    }
                    instruction.set_op_kind(nth, OpKind::Memory);
                    instruction.set_memory_base(base);
                    instruction.set_memory_displ_size(u32::from(distance != 0));
                    instruction.set_memory_displacement64(i64::from(distance) as u64);
                }
                Operand::Byte(byte) => {
                    instruction.set_op_kind(nth, OpKind::Immediate8);
                    instruction.set_immediate8(byte);
                }
                Operand::Number(number) if let (Some(short), Ok(byte)) = (with_byte(code), i8::try_from(number)) => {
                    instruction.set_code(short);
                    instruction.set_op_kind(nth, OpKind::Immediate8to64);
                    instruction.set_immediate8to64(byte.into());
                }
                Operand::Number(number) => {
                    instruction.set_op_kind(nth, OpKind::Immediate32to64);
                    instruction.set_immediate32to64(number.into());
                }
                Operand::Mask(mask) => instruction.set_op_mask(mask),
            }
        }
        self.movable = (instruction.memory_base() != Register::RIP).then_some(self.bytes.len());
        self.encode(&instruction);
    }

    fn encode(&mut self, instruction: &Instruction) {
        let address = self.bytes.len() as u64;
        self.encoder.set_buffer(std::mem::take(&mut self.bytes));
        if let Err(error) = self.encoder.encode(instruction, address) {
            panic!("the operands do not suit {:?}: {error}", instruction.code());
        }
        self.bytes = self.encoder.take_buffer();
    }

    /// `code` has a 32-bit distance.
    ///
    /// Skylake does not cache the decoding of a branch that reaches the end of a 32-byte line, together with the comparison
    /// before it. So those two move to the next line.
    pub fn branch(&mut self, code: Code, target: usize) {
        let start = self.movable.take().unwrap_or(self.bytes.len());
        if start / LINE != (self.bytes.len() + LONGEST_BRANCH) / LINE {
            let moved = self.bytes.split_off(start);
            self.align(LINE);
            self.bytes.extend(moved);
        }
        self.encode(&Instruction::with_branch(code, target as u64).expect("the code is that of a branch"));
    }

    pub fn branch_forward(&mut self, code: Code) -> Forward {
        self.branch(code, 0);
        Forward(self.bytes.len())
    }

    pub fn land(&mut self, Forward(end): Forward) {
        self.movable = None;
        let distance = (self.bytes.len() - end) as u32;
        self.bytes[end - 4..end].copy_from_slice(&distance.to_le_bytes());
    }

    /// Pads with no-ops of up to eight bytes.
    pub fn align(&mut self, alignment: usize) {
        self.movable = None;
        const NOPS: [&[u8]; 4] = [&[0x90], &[0x66, 0x90], &[0x0F, 0x1F, 0x40, 0], &[0x0F, 0x1F, 0x84, 0, 0, 0, 0, 0]];
        while !self.bytes.len().is_multiple_of(alignment) {
            self.bytes.extend(NOPS[self.bytes.len().trailing_zeros().min(3) as usize]);
        }
    }
}
