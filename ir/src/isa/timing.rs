//! How long each instruction takes.

use super::Opcode;
use crate::target::Target;

impl Target {
    /// The slots that `opcode` holds its worker for, at worst. A bundle costs as much as its slower half.
    pub fn slots(self, opcode: Opcode) -> u32 {
        use Opcode::*;
        // Guess: the base-2 forms cost the same as the natural ones.
        match opcode {
            F32ln | F32log2 => 6,
            F32sqrt | F32tanh | F32sigm => 5,
            F32oorx => 4,
            F32div | F32oox | F32exp | F32exp2 => 3,
            F16v2exp | F16v2exp2 | F16v2ln | F16v2log2 | F16v2sigm => 2,
            _ => 1,
        }
    }
}
