//! The instruction set: registers, the one table of instructions, and instructions as values.
//!
//! The compiler, the assembler, the simulator and the JIT all take operand rules, access widths and integer
//! meanings from here.

pub mod csr;
mod form;
mod instr;
pub mod matrix;
mod meaning;
mod operand;
mod reg;
mod spelling;
mod table;
mod timing;
pub mod units;
mod word;

pub use form::{Class, Form, Immediate, Lane, Mode, OperandForm, RegForm, Role, State};
pub use instr::Instr;
pub use meaning::{Access, AccessKind, LaneOp, Meaning};
pub use operand::{Broadcast, Label, Operand};
pub use reg::{Reg, RegFile, RegSet};
pub use spelling::Spelt;
pub use table::{Addressing, Opcode};
pub use word::WordOp;
