//! The instruction set: registers, the one table of instructions, and instructions as values.
//!
//! The compiler, the assembler, the simulator and the JIT all take operand rules from here.

pub mod csr;
mod form;
mod instr;
mod reg;
mod spelling;
mod table;

pub use form::{Class, Form, Immediate, Lane, Mode, OperandForm, RegForm, Role, State};
pub use instr::{Broadcast, Instr, Label, Operand};
pub use reg::{Reg, RegFile, RegSet};
pub use spelling::Spelt;
pub use table::Opcode;
