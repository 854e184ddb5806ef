//! The forms that a value takes across the lanes of a group, and the conversions between them.

use super::Lowering;
use crate::tile::mir::{Class, Value};
use codelet_ir::isa::Opcode::*;
use codelet_ir::types::Type;
use smallvec::{SmallVec, smallvec};

pub type List = SmallVec<[Value; 4]>;

/// A scalar integer or `bool` is in a main register, extended to 32 bits. A scalar float is in an aux
/// register, and an `f16` fills both halves.
#[derive(Clone, Debug, PartialEq)]
pub enum Val {
    /// One scalar for all lanes. A `bool` may also be an aux word of all ones or all zeros.
    Same(Value),
    /// One scalar for each lane.
    Each(List),
    /// The lanes side by side as in memory: aux pairs, or words of either file. A single 16-bit lane fills its word.
    Packed(List),
    /// Packed lanes of all ones or all zeros, each as wide as this type.
    Mask(Type, List),
}

impl Val {
    pub fn values(&self) -> impl Iterator<Item = Value> + '_ {
        match self {
            Val::Same(value) => std::slice::from_ref(value).iter().copied(),
            Val::Each(values) | Val::Packed(values) | Val::Mask(_, values) => values.iter().copied(),
        }
    }

    pub fn values_mut(&mut self) -> &mut [Value] {
        match self {
            Val::Same(value) => std::slice::from_mut(value),
            Val::Each(values) | Val::Packed(values) | Val::Mask(_, values) => values,
        }
    }

    pub fn as_same(&self) -> Option<Value> {
        if let Val::Same(value) = self { Some(*value) } else { None }
    }
}

impl Lowering<'_> {
    /// Lane number `lane` as a scalar.
    pub(super) fn lane(&mut self, value: &Val, ty: Type, lane: u32) -> Value {
        match value {
            Val::Same(mask) if ty == Type::Bool && self.b.class(*mask) == Class::Aux => self.b.truth_of(*mask),
            Val::Same(value) => *value,
            Val::Each(values) => values[lane as usize],
            Val::Mask(width, parts) => {
                let mask = self.lane(&Val::Packed(parts.clone()), *width, lane);
                self.b.truth_of(mask)
            }
            Val::Packed(parts) => {
                let (word, byte) = (lane * ty.size() / 4, lane * ty.size() % 4);
                let word = self.b.words(parts)[word as usize];
                if !ty.is_float() {
                    let word = self.b.in_main(word);
                    let shifted = self.b.op_with(Shr, word, 8 * byte);
                    return self.extend(shifted, ty);
                }
                let word = self.b.in_aux(word);
                match ty {
                    Type::F16 if self.group.lanes > 1 => self.half_lane(word, byte != 0),
                    _ => word,
                }
            }
        }
    }

    /// One half of an aux word, in both halves.
    pub(super) fn half_lane(&mut self, word: Value, upper: bool) -> Value {
        self.b.permute(if upper { Sort4x16hi } else { Sort4x16lo }, word, word)
    }

    pub(super) fn first_lane(&mut self, value: &Val, ty: Type) -> Value {
        self.lane(value, ty, 0)
    }

    pub(super) fn each(&mut self, value: &Val, ty: Type) -> List {
        (0..self.group.lanes).map(|lane| self.lane(value, ty, lane)).collect()
    }

    /// The lanes side by side, in words of whichever file is nearer.
    pub(super) fn packed_words(&mut self, value: &Val, ty: Type) -> List {
        let scalars = match value {
            Val::Packed(parts) => return self.b.words(parts),
            Val::Same(value) if ty == Type::F16 => return smallvec![*value; self.group.lanes.div_ceil(2) as usize],
            Val::Mask(..) if self.group.lanes == 4 => {
                return smallvec![self.bools_of_mask(value)];
            }
            _ => self.each(value, ty),
        };
        self.words_of(scalars, ty)
    }

    /// Four `bool`s in a word. The aux lane makes it, since the main lane is busy with loads.
    fn bools_of_mask(&mut self, mask: &Val) -> Value {
        let Val::Mask(width, parts) = mask else { unreachable!("only masks come here") };
        let sides = match self.b.words(parts)[..] {
            [a, b, c, d] => [self.b.permute(Sort4x16lo, a, c), self.b.permute(Sort4x16lo, b, d)],
            [low, high] if width.size() == 2 => [Sort4x16lo, Sort4x16hi].map(|side| self.b.permute(side, low, high)),
            _ => unreachable!("a mask of four lanes has two words or four"),
        };
        let bits = [0x0001_0001, 0x0100_0100].map(|bits| self.b.constant(Class::Aux, bits));
        let [sides, bits] = [sides, bits].map(|[even, odd]| self.b.join(even, odd));
        let placed = self.b.machine(And64, Class::AuxPair, [sides, bits]);
        let words = [false, true].map(|upper| self.b.half_of(placed, upper));
        self.b.machine(Or, Class::Aux, words)
    }

    /// Scalars side by side.
    pub(super) fn words_of(&mut self, mut words: List, ty: Type) -> List {
        for (size, opcode) in [(1, Shuf8x8lo), (2, Sort4x16lo)] {
            if ty.size() <= size {
                words = words.chunks(2).map(|two| self.b.permute(opcode, two[0], two[two.len() - 1])).collect();
            }
        }
        words
    }

    /// The lanes side by side in aux registers.
    pub(super) fn packed(&mut self, value: &Val, ty: Type) -> List {
        let words = self.packed_words(value, ty);
        let words: List = words.into_iter().map(|word| self.b.in_aux(word)).collect();
        self.b.pairs(&words)
    }

    /// A `bool` as a mask for lanes as wide as `ty`.
    pub(super) fn mask(&mut self, value: &Val, ty: Type) -> List {
        let words: List = match value {
            Val::Same(truth) => {
                let mask = if self.b.class(*truth) == Class::Aux { *truth } else { self.b.mask_of(*truth) };
                smallvec![mask; (self.group.lanes * ty.size()).div_ceil(4) as usize]
            }
            Val::Mask(width, parts) if width.size() == ty.size() => return parts.clone(),
            Val::Mask(width, parts) => {
                let lanes = self.each(&Val::Packed(parts.clone()), *width);
                self.packed_words(&Val::Each(lanes), ty)
            }
            _ => {
                let masks = self.each(value, Type::Bool).into_iter().map(|truth| self.b.negate(truth)).collect();
                return self.packed(&Val::Each(masks), if ty.size() == 2 { Type::U16 } else { Type::U32 });
            }
        };
        self.b.pairs(&words)
    }

    /// Applies a scalar operation lane by lane, or just once if every operand is the same in all.
    pub(super) fn map<const N: usize>(
        &mut self,
        operands: [(&Val, Type); N],
        mut apply: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Val {
        let lanes = if operands.iter().all(|operand| operand.0.as_same().is_some()) { 1 } else { self.group.lanes };
        let mut results = List::new();
        for lane in 0..lanes {
            let scalars = operands.map(|(value, ty)| self.lane(value, ty, lane));
            results.push(apply(self, scalars));
        }
        if lanes == 1 { Val::Same(results[0]) } else { Val::Each(results) }
    }
}
