//! Turns shifts and ors that only move whole bytes about into permutes.

use super::facts::permutation;
use super::{Builder, Facts};
use crate::tile::mir::{Arg, Class, Op, Value};
use codelet_ir::isa::Opcode;

/// Some byte of a value, or `None` for zero.
type Byte = Option<(Value, u8)>;

/// How many instructions deep to look for where a byte came from.
const DEPTH: u32 = 4;

impl Builder {
    fn origins(&mut self, value: Value, depth: u32) -> [Byte; 4] {
        let mut bytes = [0, 1, 2, 3].map(|index| Some((value, index)));
        if let Some((opcode, a, b)) = self.as_binary(value)
            && depth > 0
        {
            match (opcode, self.as_const(b), permutation(opcode)) {
                (Opcode::Shl, Some(bits @ (8 | 16 | 24)), _) => {
                    let from = self.origins(a, depth - 1);
                    bytes = std::array::from_fn(|index| from[index.checked_sub(bits as usize / 8)?]);
                }
                (Opcode::And, Some(0xFF), _) => bytes = self.origins(a, depth - 1),
                (_, _, Some(permute)) => {
                    let from = [self.origins(a, depth - 1), self.origins(b, depth - 1)].concat();
                    bytes = permute.0.map(|index| from[usize::from(index)]);
                }
                _ => {}
            }
        }
        let zeros = self.facts(value).zeros.to_le_bytes();
        std::array::from_fn(|index| if zeros[index] == 0xFF { None } else { bytes[index] })
    }

    /// A value whose low half is these bytes, in at most one instruction.
    fn low_half(&mut self, low: Byte, high: Byte) -> Option<Value> {
        let zero = self.int(0);
        match (low.unwrap_or((zero, 0)), high) {
            ((a, 0), Some((b, 1))) if a == b => Some(a),
            ((a, 0), None) if self.facts(a).zeros & 0xFF00 == 0xFF00 => Some(a),
            ((a, 0), None) => Some(self.op(Opcode::Shuf8x8lo, a, zero)),
            ((a, 0), Some((b, 0))) => Some(self.op(Opcode::Shuf8x8lo, a, b)),
            _ => None,
        }
    }

    /// One load for a word that is put together from its two halves, in memory that nothing writes.
    pub(super) fn load_both_halves(&mut self, opcode: Opcode, low: Value, high: Value) -> Option<Value> {
        if opcode != Opcode::Sort4x16lo {
            return None;
        }
        let address = |value: Value| match self.definition(value).as_ref().map(|(op, args)| (*op, &args[..])) {
            Some((Op::Machine(Opcode::Ldz16), &[Arg::Value(base), Arg::Value(delta), Arg::Imm(offset)])) => {
                Some((base, delta, offset, self.values[value.index()].memory.filter(|memory| memory.regions == 0)?))
            }
            _ => None,
        };
        let (base, delta, offset, memory) = address(low)?;
        let is_aligned =
            Facts::of(Opcode::Add, self.facts(base), self.facts(delta)).residue(4) == Some(0) && offset % 2 == 0;
        let word = [base.into(), delta.into(), Arg::Imm(offset / 2)];
        (is_aligned && address(high)? == (base, delta, offset + 1, memory))
            .then(|| self.load(Opcode::Ld32, Class::Main, word[..].into(), memory, 0))
    }

    /// `a | b` by permutes, if no byte is taken from both.
    pub(super) fn pack_bytes(&mut self, opcode: Opcode, a: Value, b: Value) -> Option<Value> {
        let has_constant = self.as_const(a).or(self.as_const(b)).is_some();
        let mut disjoint = (self.facts(a).zeros.to_le_bytes().into_iter()).zip(self.facts(b).zeros.to_le_bytes());
        let is_union = matches!(opcode, Opcode::Or | Opcode::Add | Opcode::Xor);
        if !is_union || has_constant || !disjoint.all(|(x, y)| x == 0xFF || y == 0xFF) {
            return None;
        }
        let (left, right) = (self.origins(a, DEPTH), self.origins(b, DEPTH));
        let bytes: [Byte; 4] = std::array::from_fn(|index| left[index].or(right[index]));
        let (low, high) = (self.low_half(bytes[0], bytes[1])?, self.low_half(bytes[2], bytes[3])?);
        let is_whole = self.as_const(high) == Some(0) && self.facts(low).max <= 0xFFFF;
        Some(if is_whole { low } else { self.op(Opcode::Sort4x16lo, low, high) })
    }
}
