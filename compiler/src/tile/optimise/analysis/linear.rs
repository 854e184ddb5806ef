//! Linear forms and induction variables.
//!
//! Seen from a loop, an integer is a sum of values that the loop computes, each times an invariant, plus an invariant.
//! If all those values are induction variables, it is a recurrence: a start, and a step that every trip adds.
//! All arithmetic wraps, as the tile's does.

use super::{Analysis, Loop};
use crate::tile::mir::{Arg, Function, Value};
use codelet_ir::isa::Opcode::{self, Add, Mul, Shl, Sub};
use smallvec::{SmallVec, smallvec};
use std::rc::Rc;

/// The most instructions that one linear form looks through.
const MOST_EXPANDED: u32 = 16;

/// An integer that could be computed ahead of the loop.
#[derive(Clone, Debug, PartialEq)]
pub enum Invariant {
    Known(i32),
    Value(Value),
    Computed(Opcode, Rc<[Invariant; 2]>),
}

impl Invariant {
    pub const ZERO: Invariant = Invariant::Known(0);
    pub const ONE: Invariant = Invariant::Known(1);

    /// `add`, `sub`, `mul` or `shl`.
    fn combine(self, opcode: Opcode, other: Invariant) -> Invariant {
        use Invariant::Known;
        match (opcode, self, other) {
            (Add, Known(a), Known(b)) => Known(a.wrapping_add(b)),
            (Sub, Known(a), Known(b)) => Known(a.wrapping_sub(b)),
            (Mul, Known(a), Known(b)) => Known(a.wrapping_mul(b)),
            (Shl, Known(a), Known(b @ 0..32)) => Known(a << b),
            (Add | Sub | Shl, a, Known(0)) | (Add, Known(0), a) | (Mul, a, Known(1)) | (Mul, Known(1), a) => a,
            (Mul | Shl, Known(0), _) | (Mul, _, Known(0)) => Known(0),
            (Sub, a, b) if a == b => Known(0),
            (_, a, b) => Invariant::Computed(opcode, Rc::new([a, b])),
        }
    }

    pub fn plus(self, other: Invariant) -> Invariant {
        self.combine(Add, other)
    }

    pub fn minus(self, other: Invariant) -> Invariant {
        self.combine(Sub, other)
    }

    pub fn times(self, other: Invariant) -> Invariant {
        self.combine(Mul, other)
    }

    pub fn known(&self) -> Option<i32> {
        if let Invariant::Known(number) = *self { Some(number) } else { None }
    }
}

/// Σ value × coefficient + offset.
#[derive(Clone, Debug)]
pub struct Linear {
    pub terms: SmallVec<[(Value, Invariant); 2]>,
    pub offset: Invariant,
    /// The instructions of the loop that it stands for.
    pub size: u32,
}

impl Linear {
    /// Adds or subtracts.
    pub fn combine(mut self, opcode: Opcode, other: Linear) -> Linear {
        for (value, coefficient) in other.terms {
            match self.terms.iter_mut().find(|term| term.0 == value) {
                Some(term) => term.1 = term.1.clone().combine(opcode, coefficient),
                None => self.terms.push((value, Invariant::ZERO.combine(opcode, coefficient))),
            }
        }
        self.terms.retain(|term| term.1 != Invariant::ZERO);
        Linear { terms: self.terms, offset: self.offset.combine(opcode, other.offset), size: self.size + other.size }
    }

    /// Multiplies or shifts left.
    pub fn scale(self, opcode: Opcode, by: &Invariant) -> Linear {
        let scale = |invariant: Invariant| invariant.combine(opcode, by.clone());
        let terms = self.terms.into_iter().map(|(value, coefficient)| (value, scale(coefficient))).collect();
        Linear { terms, offset: scale(self.offset), size: self.size }
    }

    /// What each trip adds, if every term is one of `inductions`.
    pub fn step(&self, inductions: &[Induction]) -> Option<Invariant> {
        // Variables with one step are summed first, so that a difference of two of them has none.
        let mut by_step: SmallVec<[(&Invariant, Invariant); 2]> = SmallVec::new();
        for (value, coefficient) in &self.terms {
            let step = &inductions.iter().find(|induction| induction.value == *value)?.step;
            match by_step.iter_mut().find(|entry| entry.0 == step) {
                Some(entry) => entry.1 = entry.1.clone().plus(coefficient.clone()),
                None => by_step.push((step, coefficient.clone())),
            }
        }
        Some(by_step.into_iter().fold(Invariant::ZERO, |sum, (step, times)| sum.plus(step.clone().times(times))))
    }

    /// Its value on the first trip, if every term is one of `inductions`.
    pub fn start(&self, inductions: &[Induction]) -> Option<Invariant> {
        self.terms.iter().try_fold(self.offset.clone(), |sum, (value, coefficient)| {
            let start = &inductions.iter().find(|induction| induction.value == *value)?.start;
            Some(sum.plus(start.clone().times(coefficient.clone())))
        })
    }
}

/// A parameter of a loop's header to which every trip adds the same step.
#[derive(Clone, Debug)]
pub struct Induction {
    /// Among the parameters.
    pub position: usize,
    pub value: Value,
    /// What the next trip is given.
    pub next: Value,
    pub start: Invariant,
    pub step: Invariant,
}

/// `start + trip × step`.
#[derive(Clone, Debug)]
pub struct Recurrence {
    pub start: Invariant,
    pub step: Invariant,
}

impl Analysis {
    /// `arg`, for a loop that does not change it.
    pub fn invariant(&self, arg: impl Into<Arg>) -> Invariant {
        let arg = arg.into();
        match self.constant(arg) {
            Some(number) => Invariant::Known(number),
            None => Invariant::Value(arg.value().expect("an immediate is a constant")),
        }
    }

    /// What `sum` adds to `start`, if one `add` does that.
    pub fn increment(&self, sum: Value, start: Value) -> Option<Arg> {
        match self.binary(sum)? {
            (Add, a, b) | (Add, b, a) if a == start.into() => Some(b),
            _ => None,
        }
    }

    /// The count of elements that `bytes` is the size of, if it is at hand.
    pub fn in_elements(&self, bytes: Value, width: i32) -> Option<Value> {
        match self.binary(bytes) {
            _ if width == 1 => Some(bytes),
            Some((Shl, Arg::Value(count), Arg::Imm(shift))) if shift == width.ilog2() as i32 => Some(count),
            _ => None,
        }
    }
}

impl Loop<'_> {
    pub fn linear(self, arg: impl Into<Arg>) -> Linear {
        self.linear_through(arg, &|_| true)
    }

    /// The same, but a value that `may_expand` refuses stays a term.
    pub fn linear_through(self, arg: impl Into<Arg>, may_expand: &dyn Fn(Value) -> bool) -> Linear {
        self.expand(arg.into(), may_expand, &mut { MOST_EXPANDED })
    }

    fn expand(self, arg: Arg, may_expand: &dyn Fn(Value) -> bool, budget: &mut u32) -> Linear {
        let value = match arg.value() {
            Some(value) if !self.is_invariant(value) => value,
            _ => return Linear { terms: SmallVec::new(), offset: self.analysis.invariant(arg), size: 0 },
        };
        let term = Linear { terms: smallvec![(value, Invariant::ONE)], offset: Invariant::ZERO, size: 0 };
        if *budget == 0 || !may_expand(value) {
            return term;
        }
        let (opcode, a, b) = match self.analysis.binary(value) {
            Some(sum @ (Add | Sub, ..)) => sum,
            Some((opcode @ (Mul | Shl), a, b) | (opcode @ Mul, b, a)) if self.is_invariant(b) => (opcode, a, b),
            _ => return term,
        };
        *budget -= 1;
        let left = self.expand(a, may_expand, budget);
        let mut linear = match opcode {
            Add | Sub => left.combine(opcode, self.expand(b, may_expand, budget)),
            _ => left.scale(opcode, &self.analysis.invariant(b)),
        };
        linear.size += 1;
        linear
    }

    pub fn inductions(self, function: &Function) -> Vec<Induction> {
        let Some(latch) = self.latch() else { return Vec::new() };
        let (starts, nexts) = (function.args(self.preheader, self.header), function.args(latch, self.header));
        let mut inductions = Vec::new();
        for (position, &value) in function[self.header].params.iter().enumerate() {
            let (next, start) = (nexts[position], self.analysis.invariant(starts[position]));
            let Linear { terms, offset: step, .. } = self.linear(next);
            if terms[..] == [(value, Invariant::ONE)] {
                inductions.push(Induction { position, value, next, start, step });
            }
        }
        inductions
    }

    /// The induction variables that a hardware loop lists as its streams.
    pub fn streams(self, function: &Function) -> Vec<Induction> {
        let block = &function[self.header];
        let Some(repeat) = block.repeat() else { return Vec::new() };
        let starts = function.args(self.preheader, self.header);
        let stream = |&position: &usize| {
            let (value, next) = (block.params[position], repeat.next[position]);
            let (_, _, step) = self.analysis.binary(next).expect("a stream advances by an addition");
            let (start, step) = (self.analysis.invariant(starts[position]), self.analysis.invariant(step));
            Induction { position, value, next, start, step }
        };
        repeat.streams.iter().map(stream).collect()
    }

    /// `value` as a recurrence, if it is linear in `inductions` alone.
    pub fn recurrence(self, value: Value, inductions: &[Induction]) -> Option<Recurrence> {
        let step = self.linear(value).step(inductions)?;
        Some(Recurrence { start: self.on_first_trip(value.into(), inductions, &mut { MOST_EXPANDED })?, step })
    }

    /// Repeats the loop's own instructions on the starts, which are fewer than those of the multiplied-out form.
    fn on_first_trip(self, arg: Arg, inductions: &[Induction], budget: &mut u32) -> Option<Invariant> {
        if self.is_invariant(arg) {
            return Some(self.analysis.invariant(arg));
        }
        let value = arg.value()?;
        let Some((opcode @ (Add | Sub | Mul | Shl), a, b)) = self.analysis.binary(value) else {
            return Some(inductions.iter().find(|induction| induction.value == value)?.start.clone());
        };
        *budget = budget.checked_sub(1)?;
        let (a, b) = (self.on_first_trip(a, inductions, budget)?, self.on_first_trip(b, inductions, budget)?);
        Some(a.combine(opcode, b))
    }
}
