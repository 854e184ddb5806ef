//! A multiplication and an addition that the accumulators do in one slot.
//!
//! | Instruction | Meaning for each element |
//! |---|---|
//! | `Axpy` | `a * x + y` in singles, where no trip changes `a` |
//! | `Mix` | `f16(a * f32(x) + b * f32(y))`, where `a` and `b` are halves that no trip changes |
//! | `WidenedMac` | `f16(f32(a) + x * y)` |
//!
//! Each rounds exactly as the separate instructions do, so results do not change.

use super::Context;
use crate::tile::mir::{Arg, Args, Delayed, Op, Value};
use codelet_ir::arith::{FpControl, Fpu};
use codelet_ir::isa::Opcode::{self, *};

/// The bit of `$FP_CLR` that zeroes the accumulators.
pub const CLEAR_ACCUMULATORS: u32 = 1 << 3;

const ON_PAIRS: [Opcode; 3] = [F32v2add, F32v2sub, F32v2mul];
const ON_WORDS: [Opcode; 3] = [F32add, F32sub, F32mul];

/// A scale that no trip changes. Without a value it is 1.
#[derive(Clone, Copy, PartialEq)]
pub struct Scale {
    pub value: Option<Value>,
    pub negated: bool,
}

/// A match: the instruction that replaces a tree of multiplications, additions and conversions.
pub struct Fused {
    pub op: Op,
    pub operands: Vec<Value>,
    /// What `$TAS` must hold.
    pub scales: Vec<Scale>,
}

impl Context<'_> {
    pub(super) fn made_by(&self, value: Value, op: Op) -> Option<Args> {
        (self.definition)(value).filter(|definition| definition.0 == op).map(|definition| definition.1)
    }

    pub(super) fn operands<const N: usize>(&self, value: Value, op: Op) -> Option<[Value; N]> {
        let args = self.made_by(value, op)?;
        let values: Vec<Value> =
            args.iter().filter_map(|arg| if let Arg::Value(value) = arg { Some(*value) } else { None }).collect();
        values.try_into().ok()
    }

    fn widened(&self, value: Value) -> Option<Value> {
        self.operands(value, Op::Machine(F16v2tof32)).map(|[word]| word)
    }

    /// A sum or difference of pairs, or else of words, as two terms that each have a scale.
    fn terms(&self, value: Value, [add, subtract, multiply]: [Opcode; 3]) -> Option<[(Scale, Value); 2]> {
        let ([a, b], subtracts) = match self.operands(value, Op::Machine(add)) {
            Some(terms) => (terms, false),
            None => (self.operands(value, Op::Machine(subtract))?, true),
        };
        Some([(a, false), (b, subtracts)].map(|(term, negated)| {
            let factors = match self.made_by(term, Op::Machine(multiply)).as_deref() {
                Some(&[Arg::BroadcastLow(scale), Arg::Value(x)]) => vec![(scale, x)],
                Some(&[Arg::Value(a), Arg::Value(b)]) if multiply == F32mul => vec![(a, b), (b, a)],
                _ => Vec::new(),
            };
            let scaled = factors.into_iter().find(|&(scale, _)| !(self.varies)(scale));
            (Scale { value: scaled.map(|found| found.0), negated }, scaled.map_or(term, |found| found.1))
        }))
    }

    /// `scale * x + offset`, where no trip changes the offset.
    fn offset_axpy(&self, value: Value) -> Option<Fused> {
        let [Arg::BroadcastLow(offset), Arg::Value(product)] = self.made_by(value, Op::Machine(F32v2add))?[..] else {
            return None;
        };
        let [Arg::BroadcastLow(scale), Arg::Value(x)] = self.made_by(product, Op::Machine(F32v2mul))?[..] else {
            return None;
        };
        let scales = vec![Scale { value: Some(scale), negated: false }];
        (!(self.varies)(offset) && !(self.varies)(scale)).then(|| Fused {
            op: Op::Delayed(Delayed::Axpy),
            operands: vec![x, offset],
            scales,
        })
    }

    pub fn axpy(&self, value: Value) -> Option<Fused> {
        self.offset_axpy(value).or_else(|| self.axpy_of_pairs(value))
    }

    fn axpy_of_pairs(&self, value: Value) -> Option<Fused> {
        let [a, b] = self.terms(value, ON_PAIRS)?;
        let whole: [Value; 2] =
            (self.definition)(value)?.1.iter().filter_map(|arg| arg.value()).collect::<Vec<_>>().try_into().ok()?;
        let (scaled, added) = if b.0.value.is_some() { (b, whole[0]) } else { (a, whole[1]) };
        (scaled.0.value.is_some() && (b.0.value.is_some() || !b.0.negated)).then(|| Fused {
            op: Op::Delayed(Delayed::Axpy),
            operands: vec![scaled.1, added],
            scales: vec![scaled.0],
        })
    }

    /// Whether an `f32` scale is exactly some half.
    fn is_half(&self, scale: Scale) -> bool {
        match scale.value.map(self.definition) {
            None | Some(Some((Op::Machine(F16tof32), _))) => true,
            Some(Some((Op::Const(bits), _))) => half_of(bits).is_some(),
            _ => false,
        }
    }

    pub fn mix(&self, value: Value) -> Option<Fused> {
        let forms = [(F32v2tof16, F16v2tof32, ON_PAIRS), (F32tof16, F16tof32, ON_WORDS)];
        let on_one_word = |(narrow, widen, family)| {
            let [sum] = self.operands(value, Op::Machine(narrow))?;
            let terms = self.terms(sum, family).filter(|terms| terms.iter().all(|term| self.is_half(term.0)))?;
            let halves = terms.iter().map(|term| self.operands(term.1, Op::Machine(widen)).map(|[word]| word));
            Some(Fused {
                op: Op::Delayed(Delayed::Mix),
                operands: halves.collect::<Option<_>>()?,
                scales: terms.map(|term| term.0).into(),
            })
        };
        self.mix_of_four(value).or_else(|| forms.into_iter().find_map(on_one_word))
    }

    fn mix_of_four(&self, value: Value) -> Option<Fused> {
        let [quad] = self.operands(value, Op::Machine(F32v4tof16))?;
        let [low, high] = self.operands(quad, Op::Join)?;
        let (low, high) = (self.terms(low, ON_PAIRS)?, self.terms(high, ON_PAIRS)?);
        let whole = |term: usize| {
            let [pair] = self.operands(self.widened(low[term].1)?, Op::Part(0))?;
            let is_same =
                self.operands(self.widened(high[term].1)?, Op::Part(1))? == [pair] && low[term].0 == high[term].0;
            (is_same && self.is_half(low[term].0)).then_some(pair)
        };
        Some(Fused {
            op: Op::Delayed(Delayed::Mix),
            operands: vec![whole(0)?, whole(1)?],
            scales: vec![low[0].0, low[1].0],
        })
    }

    /// The halves and the factors of `f32(halves) + x * y`. The first factor may be a single word.
    fn widened_mac(&self, sum: Value) -> Option<[Value; 3]> {
        let [a, b] = self.operands(sum, Op::Machine(F32v2add))?;
        [(a, b), (b, a)].into_iter().find_map(|(halves, product)| {
            let factors = self.made_by(product, Op::Machine(F32v2mul))?;
            let (x, y) = (factors[0].value()?, factors[1].value()?);
            // A word must be made into a pair, which is free only ahead of the loop.
            if factors[0] != Arg::Value(x) && (self.varies)(x) {
                return None;
            }
            Some([self.widened(halves)?, x, y])
        })
    }

    /// Narrowed sums of that form: one or two of them.
    pub fn widened_macs(&self, value: Value) -> Option<Fused> {
        let sums = match self.operands(value, Op::Machine(F32v4tof16)) {
            Some([quad]) => self.operands::<2>(quad, Op::Join)?.to_vec(),
            None => self.operands::<1>(value, Op::Machine(F32v2tof16))?.to_vec(),
        };
        let operands = sums.into_iter().map(|sum| self.widened_mac(sum)).collect::<Option<Vec<_>>>()?.concat();
        Some(Fused { op: Op::Delayed(Delayed::WidenedMac), operands, scales: Vec::new() })
    }
}

/// The one instruction through `$TAS` that would give `value`.
pub fn scaled(context: &Context, value: Value) -> Option<Fused> {
    context.mix(value).or_else(|| context.axpy(value))
}

/// The half that has exactly the value of a single.
pub fn half_of(single: u32) -> Option<u16> {
    let mut fpu = Fpu::new(FpControl(0));
    let half = fpu.narrow(single);
    (fpu.widen(half) == single).then_some(half)
}
