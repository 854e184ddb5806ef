//! The operands of an instruction.

use super::Reg;
use std::fmt;

/// A place in the code of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u32);

/// Which part of a register is copied to every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Broadcast {
    /// `:B`, an f32.
    Word,
    /// `:BL`, bits 15:0.
    Low,
    /// `:BU`, bits 31:16.
    High,
}

impl Broadcast {
    pub fn suffix(self) -> &'static str {
        [":B", ":BL", ":BU"][self as usize]
    }

    pub fn from_suffix(suffix: &str) -> Option<Broadcast> {
        [Broadcast::Word, Broadcast::Low, Broadcast::High].into_iter().find(|kind| kind.suffix() == suffix)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(Reg),
    Broadcast(Reg, Broadcast),
    /// The value that the instruction works with; a high immediate is the whole word, as `bits as i32`.
    Imm(i32),
    /// In an image every label has become the `Imm` of its byte address.
    Label(Label),
}

impl Operand {
    /// The register, broadcast or not.
    pub fn reg(self) -> Option<Reg> {
        match self {
            Operand::Reg(reg) | Operand::Broadcast(reg, _) => Some(reg),
            _ => None,
        }
    }

    pub fn imm(self) -> Option<i32> {
        if let Operand::Imm(value) = self { Some(value) } else { None }
    }

    pub fn label(self) -> Option<Label> {
        if let Operand::Label(label) = self { Some(label) } else { None }
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Operand {
        Operand::Reg(reg)
    }
}

impl From<i32> for Operand {
    fn from(value: i32) -> Operand {
        Operand::Imm(value)
    }
}

impl From<Label> for Operand {
    fn from(label: Label) -> Operand {
        Operand::Label(label)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ".L{}", self.0)
    }
}
