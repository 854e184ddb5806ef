//! Integer, logical and permuting operations on 32-bit words.

use crate::arith::permute::{self, Permute};

/// Those of one operand ignore the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordOp {
    Add,
    Sub,
    Mul,
    Min,
    Max,
    Equal,
    NotEqual,
    Less,
    Below,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    And,
    AndNot,
    Or,
    Xor,
    Xnor,
    Permute(Permute),
    Abs,
    LeadingZeros,
    LeadingSigns,
    CountOnes,
    ReverseInBytes,
}

impl WordOp {
    /// Guess: shift counts are taken modulo 32.
    #[inline(always)]
    pub fn apply(self, a: u32, b: u32) -> u32 {
        match self {
            WordOp::Add => a.wrapping_add(b),
            WordOp::Sub => a.wrapping_sub(b),
            WordOp::Mul => a.wrapping_mul(b),
            WordOp::Min => (a as i32).min(b as i32) as u32,
            WordOp::Max => (a as i32).max(b as i32) as u32,
            WordOp::Equal => u32::from(a == b),
            WordOp::NotEqual => u32::from(a != b),
            WordOp::Less => u32::from((a as i32) < b as i32),
            WordOp::Below => u32::from(a < b),
            WordOp::ShiftLeft => a.wrapping_shl(b),
            WordOp::ShiftRight => a.wrapping_shr(b),
            WordOp::ShiftRightSigned => (a as i32).wrapping_shr(b) as u32,
            WordOp::And => a & b,
            WordOp::AndNot => a & !b,
            WordOp::Or => a | b,
            WordOp::Xor => a ^ b,
            WordOp::Xnor => !(a ^ b),
            WordOp::Permute(permute) => permute.apply(a, b),
            WordOp::Abs => (a as i32).checked_abs().unwrap_or(0) as u32,
            WordOp::LeadingZeros => a.leading_zeros(),
            WordOp::LeadingSigns => (a ^ (a as i32 >> 31) as u32).leading_zeros() - 1,
            WordOp::CountOnes => a.count_ones(),
            WordOp::ReverseInBytes => a.reverse_bits().swap_bytes(),
        }
    }

    /// The result, unless it rests on a guess about the hardware. A compiler may fold only these.
    pub fn fold(self, a: u32, b: u32) -> Option<u32> {
        match self {
            WordOp::ShiftLeft | WordOp::ShiftRight | WordOp::ShiftRightSigned if b >= 32 => None,
            WordOp::Permute(permute::SORT8 | permute::SORT8X8HI) => None,
            _ => Some(self.apply(a, b)),
        }
    }
}
