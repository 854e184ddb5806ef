//! The one instruction that adds a term to each of several totals in the accumulators.
//!
//! | Terms | Instruction |
//! |---|---|
//! | a product of words or of pairs | `f32mac`, `f32v2mac` |
//! | one pair times each of two words | `f32v2aop` |
//! | widened halves, their magnitudes or their squares | `f16v4acc`, `f16v8acc` and their like |
//! | two pairs, their magnitudes or their squares | `f32v4acc` and its like |
//!
//! Each rounds the term and then the sum, as the separate instructions do.

use super::Context;
use crate::tile::mir::{Arg, Class, Op, Value};
use codelet_ir::isa::Opcode::{self, *};

/// What the accumulators make of an operand before they add it.
#[derive(Clone, Copy, PartialEq)]
pub enum Taken {
    Whole,
    Magnitude,
    Square,
}

impl Taken {
    /// For a quad of singles.
    pub fn of_singles(self) -> Opcode {
        [F32v4acc, F32v4absacc, F32v4sqacc][self as usize]
    }

    /// For a pair of halves. Squares have no such form.
    pub fn of_four_halves(self) -> Option<Opcode> {
        [Some(F16v4acc), Some(F16v4absacc), None][self as usize]
    }

    pub fn of_eight_halves(self) -> Opcode {
        [F16v8acc, F16v8absacc, F16v8sqacc][self as usize]
    }
}

/// An operand that may have to be put together.
#[derive(Clone)]
pub enum Operand {
    Value(Value),
    Zero(Class),
    Made(Op, Class, Vec<Operand>),
}

impl Operand {
    /// The values that it is made of.
    pub fn values(&self) -> Vec<Value> {
        match self {
            Operand::Value(value) => vec![*value],
            Operand::Zero(_) => Vec::new(),
            Operand::Made(_, _, parts) => parts.iter().flat_map(Operand::values).collect(),
        }
    }

    /// The slots that putting it together takes.
    pub fn slots(&self) -> u32 {
        let Operand::Made(op, _, parts) = self else { return 0 };
        u32::from(matches!(op, Op::Machine(_))) + parts.iter().map(Operand::slots).sum::<u32>()
    }
}

pub struct Addition {
    pub opcode: Opcode,
    pub operands: Vec<Operand>,
}

impl Context<'_> {
    /// What all of `terms` are of some other values, and those values.
    pub fn taken(&self, terms: &[Value]) -> (Taken, Vec<Value>) {
        let is_zero = |value: Value| matches!((self.definition)(value), Some((Op::Const(0), _)));
        let under = |taken: Taken, term: Value| {
            let (Op::Machine(opcode), args) = (self.definition)(term)? else { return None };
            let (a, b) = (args.first()?.value()?, args.get(1)?.value()?);
            match (taken, opcode) {
                (Taken::Square, F32mul | F32v2mul) if args[0] == args[1] => Some(a),
                (Taken::Magnitude, F32absadd | F32v2absadd) if is_zero(b) => Some(a),
                _ => None,
            }
        };
        let all = |taken| Some((taken, terms.iter().map(|&term| under(taken, term)).collect::<Option<_>>()?));
        all(Taken::Square).or_else(|| all(Taken::Magnitude)).unwrap_or_else(|| (Taken::Whole, terms.to_vec()))
    }

    /// `terms` are all of one class, and go to the accumulators in their order.
    pub fn addition(&self, terms: &[Value], class: Class) -> Option<Addition> {
        self.of_halves(terms, class).or_else(|| match (terms, class) {
            (&[term], _) => self.of_product(term),
            (&[first, second], Class::AuxPair) => self.of_outer_product(first, second).or_else(|| {
                let (taken, pairs) = self.taken(terms);
                let quad = Operand::Made(Op::Join, Class::AuxQuad, pairs.into_iter().map(Operand::Value).collect());
                Some(Addition { opcode: taken.of_singles(), operands: vec![quad] })
            }),
            _ => None,
        })
    }

    fn of_product(&self, term: Value) -> Option<Addition> {
        let (opcode, operands) = match (self.definition)(term)? {
            (Op::Machine(F32mul), _) => (F32mac, self.operands(term, Op::Machine(F32mul))?.map(Operand::Value)),
            (Op::Part(part), _) => {
                let [products] = self.operands(term, Op::Part(part))?;
                let word = |pair| Operand::Made(Op::Part(part), Class::Aux, vec![Operand::Value(pair)]);
                (F32mac, self.operands::<2>(products, Op::Machine(F32v2mul))?.map(word))
            }
            _ => (F32v2mac, self.operands(term, Op::Machine(F32v2mul))?.map(Operand::Value)),
        };
        Some(Addition { opcode, operands: operands.into() })
    }

    fn of_outer_product(&self, first: Value, second: Value) -> Option<Addition> {
        let factors = |term: Value| match self.made_by(term, Op::Machine(F32v2mul))?[..] {
            [Arg::BroadcastLow(word), Arg::Value(pair)] => Some((Operand::Value(word), pair)),
            _ => None,
        };
        let ((low, pair), (high, other)) = (factors(first)?, factors(second)?);
        (pair == other)
            .then(|| Addition { opcode: F32v2aop, operands: vec![Operand::Value(pair), self.pair(low, high)] })
    }

    fn of_halves(&self, terms: &[Value], class: Class) -> Option<Addition> {
        let (taken, singles) = self.taken(terms);
        let widen = Op::Machine(if class == Class::Aux { F16tof32 } else { F16v2tof32 });
        let halves = singles.into_iter().map(|single| self.operands(single, widen).map(|[word]| Operand::Value(word)));
        let mut words: Vec<Operand> = halves.collect::<Option<_>>()?;
        if class == Class::Aux {
            let word = |two: &[Operand]| Operand::Made(Op::Machine(Sort4x16lo), Class::Aux, two.to_vec());
            words.resize(words.len().next_multiple_of(2), Operand::Zero(Class::Aux));
            words = words.chunks(2).map(word).collect();
        }
        words.resize(words.len().next_multiple_of(2), Operand::Zero(Class::Aux));
        let mut pairs: Vec<Operand> = words.chunks(2).map(|two| self.pair(two[0].clone(), two[1].clone())).collect();
        match (pairs.len(), taken.of_four_halves()) {
            (1, Some(opcode)) => Some(Addition { opcode, operands: pairs }),
            (1 | 2, _) => {
                pairs.resize(2, Operand::Zero(Class::AuxPair));
                let quad = Operand::Made(Op::Join, Class::AuxQuad, pairs);
                Some(Addition { opcode: taken.of_eight_halves(), operands: vec![quad] })
            }
            _ => None,
        }
    }

    /// Two words side by side.
    fn pair(&self, low: Operand, high: Operand) -> Operand {
        let place = |word: &Operand| {
            let &Operand::Value(word) = word else { return None };
            [0, 1].into_iter().find_map(|part| Some((self.operands::<1>(word, Op::Part(part))?[0], part)))
        };
        let permuted = |opcode, a, b| {
            Operand::Made(Op::Machine(opcode), Class::AuxPair, vec![Operand::Value(a), Operand::Value(b)])
        };
        match place(&low).zip(place(&high)) {
            Some(((a, 0), (b, 1))) if a == b => Operand::Value(a),
            Some(((a, 0), (b, 0))) => permuted(Sort4x32lo, a, b),
            Some(((a, 1), (b, 1))) => permuted(Sort4x32hi, a, b),
            Some(((a, 1), (b, 0))) => permuted(Roll32, a, b),
            _ => Operand::Made(Op::Join, Class::AuxPair, vec![low, high]),
        }
    }
}
