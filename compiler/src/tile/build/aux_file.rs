//! Values in aux registers: pairs and their halves, moves between the files, logic and masks.

use super::{Builder, Facts};
use crate::tile::mir::{Arg, Class, Op, Value};
use codelet_ir::isa::{Opcode, RegFile};
use smallvec::{SmallVec, smallvec};

/// The lanes of a float or logical instruction follow from its operands' class.
fn by_width(class: Class, [single, pair]: [Opcode; 2]) -> Opcode {
    if class == Class::Aux { single } else { pair }
}

impl Builder {
    /// The lower or upper half of a pair or quad.
    pub fn half_of(&mut self, whole: Value, upper: bool) -> Value {
        let class = if self.class(whole) == Class::AuxQuad { Class::AuxPair } else { Class::Aux };
        match self.definition(whole) {
            Some((Op::Join, args)) => args[usize::from(upper)].value().expect("a join has two values"),
            Some((op @ (Op::Const(_) | Op::Undefined), _)) => self.leaf(op, class),
            _ => self.pure(Op::Part(u8::from(upper) * class.words() as u8), class, smallvec![whole.into()]),
        }
    }

    pub fn join(&mut self, low: Value, high: Value) -> Value {
        let half = self.class(low);
        let class = if half == Class::Aux { Class::AuxPair } else { Class::AuxQuad };
        let whole = self.as_unary(low, Op::Part(0)).filter(|&whole| self.class(whole) == class);
        match (whole, self.as_const(low)) {
            (Some(whole), _) if self.as_unary(high, Op::Part(half.words() as u8)) == Some(whole) => whole,
            (_, Some(bits)) if class == Class::AuxPair && self.as_const(high) == Some(bits) => {
                self.constant(class, bits)
            }
            _ => match self.word_of_pair(low).zip(self.word_of_pair(high)) {
                Some(((a, 0), (b, 0))) => self.machine(Opcode::Sort4x32lo, class, [a, b]),
                Some(((a, 1), (b, 1))) => self.machine(Opcode::Sort4x32hi, class, [a, b]),
                Some(((a, 1), (b, 0))) => self.machine(Opcode::Roll32, class, [a, b]),
                _ => self.pure(Op::Join, class, smallvec![low.into(), high.into()]),
            },
        }
    }

    /// The pair that `word` is a part of, and which part.
    fn word_of_pair(&self, word: Value) -> Option<(Value, u8)> {
        let (Op::Part(part), args) = self.definition(word)? else { return None };
        Some((args[0].value().filter(|&whole| self.class(whole) == Class::AuxPair)?, part))
    }

    /// The 32-bit words of some values, lowest first.
    pub fn words(&mut self, parts: &[Value]) -> SmallVec<[Value; 4]> {
        let mut words = SmallVec::new();
        for &part in parts {
            match self.class(part) {
                Class::AuxPair => words.extend([false, true].map(|upper| self.half_of(part, upper))),
                _ => words.push(part),
            }
        }
        words
    }

    /// Aux words joined in pairs, unless there is only one.
    pub fn pairs(&mut self, words: &[Value]) -> SmallVec<[Value; 4]> {
        words.chunks(2).map(|pair| if let [low, high] = *pair { self.join(low, high) } else { pair[0] }).collect()
    }

    pub fn in_aux(&mut self, value: Value) -> Value {
        if self.class(value) != Class::Main {
            return value;
        }
        match (self.as_const(value), self.as_unary(value, Op::Machine(Opcode::Atom))) {
            (Some(bits), _) => self.constant(Class::Aux, bits),
            (_, Some(original)) => original,
            _ => match self.as_aux_logic(value, 3) {
                Some((opcode, a, b)) => {
                    let [a, b] = [a, b].map(|operand| self.in_aux(operand));
                    self.logic(opcode, a, b)
                }
                None => self.pure(Op::ToAux, Class::Aux, smallvec![value.into()]),
            },
        }
    }

    /// Recognises logic on words that came from aux registers, which need not have left them.
    fn as_aux_logic(&mut self, value: Value, depth: u32) -> Option<(Opcode, Value, Value)> {
        let found = self.as_binary(value).filter(|found| matches!(found.0, Opcode::And | Opcode::Andc | Opcode::Or))?;
        let is_at_hand = |operand: Value| {
            self.as_const(operand).is_some()
                || self.as_unary(operand, Op::Machine(Opcode::Atom)).is_some()
                || (depth > 0 && self.as_aux_logic(operand, depth - 1).is_some())
        };
        [found.1, found.2].into_iter().all(is_at_hand).then_some(found)
    }

    pub fn in_main(&mut self, value: Value) -> Value {
        if self.class(value) == Class::Main {
            return value;
        }
        match (self.as_const(value), self.as_unary(value, Op::ToAux)) {
            (Some(bits), _) => self.int(bits),
            (_, Some(original)) => original,
            _ => self.machine(Opcode::Atom, Class::Main, [value]),
        }
    }

    /// The same word in an aux register, if that costs nothing.
    pub fn aux_twin(&mut self, word: Value) -> Option<Value> {
        let is_free = self.as_const(word).is_some() || self.as_unary(word, Op::Machine(Opcode::Atom)).is_some();
        let is_there = self.class(word) == Class::Aux && self.as_unary(word, Op::ToAux).is_none();
        (is_free || is_there).then(|| self.in_aux(word))
    }

    /// A permute of two words, in the aux file if both are there and the tile allows it.
    pub fn permute(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let has_aux_form = matches!(opcode, Opcode::Sort4x16lo | Opcode::Sort4x16hi | Opcode::Roll16);
        let have_crossed = [a, b].iter().all(|&word| self.as_unary(word, Op::ToAux).is_some());
        if has_aux_form && !have_crossed && self.class(a) == Class::Aux && self.class(b) == Class::Aux {
            if opcode == Opcode::Sort4x16lo
                && let Some((kind, x, y)) = self.as_spread_halves(a, b)
            {
                return self.permute(kind, x, y);
            }
            let facts = Facts::of(opcode, self.facts(a), self.facts(b));
            return match facts.constant() {
                Some(bits) => self.constant(Class::Aux, bits),
                None => self.machine(opcode, Class::Aux, [a, b]),
            };
        }
        let [a, b] = [a, b].map(|value| self.in_main(value));
        if opcode == Opcode::Sort4x16lo
            && let [Some((a, 16)), Some((b, 16))] = [a, b].map(|word| self.as_op_with(word, Opcode::Shr))
        {
            return self.op(Opcode::Sort4x16hi, a, b);
        }
        self.op(opcode, a, b)
    }

    /// The permute that has spread one half of a word over each of `a` and `b`, and those two words.
    fn as_spread_halves(&mut self, a: Value, b: Value) -> Option<(Opcode, Value, Value)> {
        let [x, y] = [a, b].map(|word| self.as_binary(word).filter(|made| made.1 == made.2));
        let ((kind, x, _), (other, y, _)) = x.zip(y)?;
        (kind == other && matches!(kind, Opcode::Sort4x16lo | Opcode::Sort4x16hi)).then_some((kind, x, y))
    }

    /// `and`, `andc` or `or` of aux words or pairs.
    pub fn logic(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        use Opcode::*;
        let class = self.class(a);
        match (opcode, self.as_const(a), self.as_const(b)) {
            (And, Some(0), _) | (And, _, Some(u32::MAX)) | (Andc, Some(0), _) | (Andc | Or, _, Some(0)) => a,
            (And, _, Some(0)) | (And, Some(u32::MAX), _) | (Or, Some(0), _) => b,
            (And | Or, ..) if a == b => a,
            (Andc, ..) if self.is_masked_off(a, b) => a,
            (_, _, Some(k)) if class == Class::Aux && opcode.takes_immediate_in(RegFile::Aux, 2, k as i32) => {
                self.pure(Op::Machine(opcode), class, smallvec![a.into(), Arg::Imm(k as i32)])
            }
            (And, ..) => match self.complement(b) {
                Some(inverse) => self.logic(Andc, a, inverse),
                None => self.machine(by_width(class, [And, And64]), class, [a, b]),
            },
            (Andc, ..) => match self.complement(b) {
                Some(inverse) => self.logic(And, a, inverse),
                None => self.machine(by_width(class, [Andc, Andc64]), class, [a, b]),
            },
            _ => self.machine(by_width(class, [Or, Or64]), class, [a, b]),
        }
    }

    /// Whether `value` was masked by a comparison that never holds where the one that made `mask` does.
    fn is_masked_off(&self, value: Value, mask: Value) -> bool {
        use Opcode::*;
        let Some((Op::Machine(And | And64), masked)) = self.definition(value) else { return false };
        let Some((op @ Op::Machine(F32cmplt | F32v2cmplt | F16v2cmplt | F16v4cmplt), mut args)) = self.definition(mask)
        else {
            return false;
        };
        args.reverse();
        masked.iter().filter_map(|arg| self.definition(arg.value()?)).any(|other| other == (op, args.clone()))
    }

    fn complement(&self, value: Value) -> Option<Value> {
        self.as_unary(value, Op::Machine(by_width(self.class(value), [Opcode::Not, Opcode::Not64])))
    }

    pub fn invert(&mut self, a: Value) -> Value {
        let class = self.class(a);
        self.complement(a).unwrap_or_else(|| self.machine(by_width(class, [Opcode::Not, Opcode::Not64]), class, [a]))
    }

    /// `yes` where `mask` is set and `no` elsewhere.
    pub fn blend(&mut self, mask: Value, yes: Value, no: Value) -> Value {
        if yes == no {
            return yes;
        }
        let (kept, others) = (self.logic(Opcode::And, yes, mask), self.logic(Opcode::Andc, no, mask));
        self.logic(Opcode::Or, kept, others)
    }

    /// 1 if an aux word of all ones or all zeros is set, otherwise 0.
    pub fn truth_of(&mut self, mask: Value) -> Value {
        if let Some(inverse) = self.complement(mask) {
            let opposite = self.truth_of(inverse);
            return self.op_with(Opcode::Cmpeq, opposite, 0);
        }
        let moved = self.in_main(mask);
        if self.as_unary(moved, Op::Machine(Opcode::Atom)).is_some() {
            self.masks.insert(mask);
        }
        self.op_with(Opcode::And, moved, 1)
    }

    /// The aux word of all ones or all zeros that a main value is a copy of.
    pub(super) fn mask_behind(&self, moved: Value) -> Option<Value> {
        self.as_unary(moved, Op::Machine(Opcode::Atom)).filter(|mask| self.masks.contains(mask))
    }

    /// The main word of all ones or all zeros that a `bool` is the low bit of.
    pub(super) fn as_bit_of_mask(&mut self, truth: Value) -> Option<Value> {
        let (mask, 1) = self.as_op_with(truth, Opcode::And)? else { return None };
        (self.masks.contains(&mask) || self.mask_behind(mask).is_some()).then_some(mask)
    }

    /// Whether a `bool` in a main register was made from a mask.
    pub fn is_from_mask(&mut self, truth: Value) -> bool {
        let (tested, _) = self.zero_test(truth);
        self.mask_behind(tested).is_some()
    }

    /// The inverse of `truth_of`.
    pub fn mask_of(&mut self, truth: Value) -> Value {
        let (tested, inverted) = self.zero_test(truth);
        match self.mask_behind(tested) {
            Some(mask) if inverted => self.invert(mask),
            Some(mask) => mask,
            None => {
                let mask = self.negate(truth);
                self.in_aux(mask)
            }
        }
    }
}
