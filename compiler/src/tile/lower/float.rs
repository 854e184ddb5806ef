//! Lowers float arithmetic and conversions, on as many lanes at once as the tile has instructions for.

use super::Lowering;
use super::expr::Want;
use super::lanes::{List, Val};
use crate::analysis::Span;
use crate::tile::mir::{Arg, Class, Op, Value};
use codelet_ir::arith::{FpControl, Fpu};
use codelet_ir::isa::Opcode::{self, *};
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind, UnaryOp};
use codelet_ir::types::Type;
use smallvec::smallvec;

/// Two halves: -128 and 4096.
const MINUS_128: u32 = 0xD800;
const ROOT_OF_SUBNORMAL_SCALE: u32 = 0x6C00;

/// One operation on an `f32`, a pair of them, two halves and four halves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Family([Opcode; 4]);

pub const ADD: Family = Family([F32add, F32v2add, F16v2add, F16v4add]);
const SUB: Family = Family([F32sub, F32v2sub, F16v2sub, F16v4sub]);
pub const MUL: Family = Family([F32mul, F32v2mul, F16v2mul, F16v4mul]);
pub const MIN: Family = Family([F32min, F32v2min, F16v2min, F16v4min]);
pub const MAX: Family = Family([F32max, F32v2max, F16v2max, F16v4max]);
pub const ABS_ADD: Family = Family([F32absadd, F32v2absadd, F16v2absadd, F16v4absadd]);
pub const ABS_MAX: Family = Family([F32absmax, F32v2absmax, F16v2absmax, F16v4absmax]);
const CLAMP: Family = Family([F32clamp, F32v2clamp, F16v2clamp, F16v4clamp]);
const EQ: Family = Family([F32cmpeq, F32v2cmpeq, F16v2cmpeq, F16v4cmpeq]);
pub const NE: Family = Family([F32cmpne, F32v2cmpne, F16v2cmpne, F16v4cmpne]);
pub const LT: Family = Family([F32cmplt, F32v2cmplt, F16v2cmplt, F16v4cmplt]);
pub const LE: Family = Family([F32cmple, F32v2cmple, F16v2cmple, F16v4cmple]);
const GT: Family = Family([F32cmpgt, F32v2cmpgt, F16v2cmpgt, F16v4cmpgt]);
const GE: Family = Family([F32cmpge, F32v2cmpge, F16v2cmpge, F16v4cmpge]);

impl Family {
    pub fn opcode(self, ty: Type, class: Class) -> Opcode {
        self.0[2 * usize::from(ty == Type::F16) + usize::from(class == Class::AuxPair)]
    }

    fn broadcasts(self) -> bool {
        [ADD, SUB, MUL, EQ, NE, LT, LE, GT, GE].contains(&self)
    }

    /// The operation that gives the same result with the operands exchanged.
    fn mirrored(self) -> Option<Family> {
        let mirrors = [(LT, GT), (GT, LT), (LE, GE), (GE, LE)];
        (self != SUB).then(|| mirrors.iter().find(|pair| pair.0 == self).map_or(self, |pair| pair.1))
    }
}

impl Lowering<'_> {
    pub(super) fn float_op(&mut self, family: Family, a: Value, b: Value, ty: Type) -> Value {
        let [a, b] = [a, b].map(|operand| self.b.in_aux(operand));
        let class = self.b.class(b);
        let first = match self.b.as_const(a) {
            // One half takes one instruction to make, and both take two.
            Some(bits @ 1..) if ty == Type::F16 && family.broadcasts() && bits >> 16 == bits & 0xFFFF => {
                Arg::BroadcastLow(self.b.constant(Class::Aux, bits & 0xFFFF))
            }
            _ if self.b.class(a) == class => Arg::Value(a),
            _ => Arg::BroadcastLow(a),
        };
        self.b.pure(Op::Machine(family.opcode(ty, class)), class, smallvec![first, b.into()])
    }

    fn lanewise(&mut self, family: Family, a: &Val, b: &Val, ty: Type) -> Val {
        // Zero is a pair already, so broadcasting it would gain nothing.
        let broadcast = |this: &Self, value: &Val| value.as_same().filter(|&word| this.b.as_const(word) != Some(0));
        if let (Some(a), Some(b)) = (a.as_same(), b.as_same()) {
            let mirror =
                family.mirrored().filter(|_| ty == Type::F16 && family.broadcasts() && self.b.as_const(b) > Some(0));
            return Val::Same(match mirror {
                Some(mirror) => self.float_op(mirror, b, a, ty),
                None => self.float_op(family, a, b, ty),
            });
        }
        if let Some(mirror) = family.mirrored().filter(|_| family.broadcasts() && broadcast(self, b).is_some()) {
            return self.lanewise(mirror, b, a, ty);
        }
        let second = self.packed(b, ty);
        let first = match broadcast(self, a).filter(|_| family.broadcasts()) {
            Some(word) => smallvec![word; second.len()],
            None => self.packed(a, ty),
        };
        Val::Packed(first.into_iter().zip(second).map(|(a, b)| self.float_op(family, a, b, ty)).collect())
    }

    /// What `value` is the absolute value of.
    pub(super) fn under_abs(&mut self, value: Value, ty: Type) -> Option<Value> {
        let class = self.b.class(value);
        if ty == Type::F32 {
            return self
                .b
                .as_op_with(value, ABS_ADD.opcode(ty, class))
                .filter(|found| found.1 == 0)
                .map(|found| found.0);
        }
        let (op, args) = self.b.definition(value)?;
        (op == Op::Machine(ABS_MAX.opcode(ty, class)) && args[0] == args[1]).then(|| args[0].value())?
    }

    fn all_under_abs(&mut self, value: &Val, ty: Type) -> Option<Val> {
        let mut inner = value.clone();
        for part in inner.values_mut() {
            *part = self.under_abs(*part, ty)?;
        }
        Some(inner)
    }

    pub(super) fn float_binary(&mut self, op: BinaryOp, a: &Val, b: &Val, ty: Type) -> Val {
        let magnitudes = self.all_under_abs(a, ty).zip(self.all_under_abs(b, ty));
        let subtrahend = b.as_same().and_then(|word| self.b.as_const(word));
        match (op, magnitudes, subtrahend) {
            (BinaryOp::Add, Some((a, b)), _) => self.lanewise(ABS_ADD, &a, &b, ty),
            (BinaryOp::Max, Some((a, b)), _) => self.lanewise(ABS_MAX, &a, &b, ty),
            (BinaryOp::Add, ..) => self.lanewise(ADD, a, b, ty),
            (BinaryOp::Sub, _, Some(bits @ 1..)) if a.as_same().is_none() => {
                let negated = self.b.constant(Class::Aux, bits ^ if ty == Type::F16 { 0x8000_8000 } else { 1 << 31 });
                self.lanewise(ADD, a, &Val::Same(negated), ty)
            }
            (BinaryOp::Sub, ..) => self.lanewise(SUB, a, b, ty),
            (BinaryOp::Mul, ..) => self.lanewise(MUL, a, b, ty),
            (BinaryOp::Min, ..) => self.lanewise(MIN, a, b, ty),
            (BinaryOp::Max, ..) => self.lanewise(MAX, a, b, ty),
            // Dividing by a power of two whose reciprocal is normal is multiplying by that.
            (_, _, Some(bits)) if bits & 0x7F_FFFF == 0 && (1..254).contains(&(bits >> 23 & 0xFF)) => {
                let reciprocal = self.b.constant(Class::Aux, f32::from_bits(bits).recip().to_bits());
                self.lanewise(MUL, a, &Val::Same(reciprocal), ty)
            }
            _ => self.map([(a, ty), (b, ty)], |this, operands| this.b.machine(F32div, Class::Aux, operands)),
        }
    }

    pub(super) fn float_compare(&mut self, op: CompareOp, a: &Val, b: &Val, ty: Type) -> Val {
        let family = match op {
            CompareOp::Eq => EQ,
            CompareOp::Ne => NE,
            CompareOp::Lt => LT,
            CompareOp::Le => LE,
            CompareOp::Gt => GT,
            CompareOp::Ge => GE,
        };
        match self.lanewise(family, a, b, ty) {
            Val::Packed(masks) if self.group.lanes > 1 => Val::Mask(ty, masks),
            one => Val::Same(self.first_lane(&one, ty)),
        }
    }

    /// Comparing a NaN would trap, so two numbers are made from the bits, of which the first is larger just for a NaN.
    pub(super) fn is_nan(&mut self, value: &Val, ty: Type) -> Val {
        let is_scalar = value.as_same().is_some() || self.group.lanes == 1;
        let parts = match value.as_same() {
            Some(word) => smallvec![self.b.in_aux(word)],
            None => self.packed(value, ty),
        };
        let (mut larger, mut smaller) = (List::new(), List::new());
        for part in parts {
            let class = self.b.class(part);
            let masks =
                if ty == Type::F16 { [0x03FF_03FF, 0x7C00_7C00, 0] } else { [0x3FFF_FFFF, 1 << 30, 0x3F80_0000] };
            let [kept, inverted, added] = masks.map(|bits| self.b.constant(class, bits));
            // A half: its fraction, against the complement of its exponent. A single, whose subnormals count as zero:
            // all but the top bit of its exponent, against 1 if that bit is set and otherwise infinity.
            larger.push(self.b.logic(And, part, kept));
            let bound = self.b.logic(Andc, inverted, part);
            smaller.push(self.b.logic(Or, bound, added));
        }
        let [larger, smaller] =
            [larger, smaller].map(|parts| if is_scalar { Val::Same(parts[0]) } else { Val::Packed(parts) });
        self.float_compare(CompareOp::Gt, &larger, &smaller, ty)
    }

    pub(super) fn clamp(&mut self, x: &Val, low: &Val, high: &Val, ty: Type) -> Val {
        let clamped = |this: &mut Self, [x, low, high]: [Value; 3]| {
            let bounds = if ty == Type::F16 { this.b.permute(Sort4x16lo, low, high) } else { this.b.join(low, high) };
            // A permute of two words that came from the main file is done there.
            let (class, bounds) = (this.b.class(x), this.b.in_aux(bounds));
            this.b.machine(CLAMP.opcode(ty, class), class, [x, bounds])
        };
        match (x.as_same(), low.as_same(), high.as_same()) {
            (None, Some(low), Some(high)) => {
                Val::Packed(self.packed(x, ty).into_iter().map(|x| clamped(self, [x, low, high])).collect())
            }
            // Halves can share only one pair of bounds.
            _ if ty == Type::F16 && self.group.lanes > 1 && x.as_same().is_none() => {
                let raised = self.lanewise(MAX, x, low, ty);
                let (bounded, is_nan) =
                    (self.lanewise(MIN, &raised, high, ty), self.float_compare(CompareOp::Ne, x, x, ty));
                let nan = Val::Same(self.literal(ty, Fpu::new(FpControl(0)).clamp16(0x7E00, 0, 0).into()));
                self.select(&is_nan, &nan, &bounded, ty)
            }
            _ => self.map([(x, ty), (low, ty), (high, ty)], clamped),
        }
    }

    /// Applies an instruction that works on one aux word to every word.
    fn wordwise(&mut self, value: &Val, ty: Type, mut apply: impl FnMut(&mut Self, Value) -> Value) -> Val {
        if let Some(scalar) = value.as_same() {
            let word = self.packed(&Val::Same(scalar), ty)[0];
            let word = self.b.words(&[word])[0];
            return Val::Same(apply(self, word));
        }
        let parts = self.packed(value, ty);
        let words: List = self.b.words(&parts).into_iter().map(|word| apply(self, word)).collect();
        if self.group.lanes == 1 { Val::Same(words[0]) } else { Val::Packed(self.b.pairs(&words)) }
    }

    pub(super) fn float_unary(&mut self, op: UnaryOp, operand: &Expr, ty: Type) -> Val {
        let value = self.expr_for(operand, Want::Packed);
        let rounding = [UnaryOp::RoundEven, UnaryOp::Ceil, UnaryOp::Floor, UnaryOp::Trunc, UnaryOp::RoundAway];
        if let Some(mode) = rounding.iter().position(|&mode| mode == op) {
            return self.wordwise(&value, ty, |this, word| this.round(word, mode as i32));
        }
        let [single, halves] = match op {
            UnaryOp::Sqrt => [F32sqrt; 2],
            UnaryOp::Rsqrt => [F32oorx; 2],
            UnaryOp::Exp => [F32exp, F16v2exp],
            UnaryOp::Exp2 => [F32exp2, F16v2exp2],
            UnaryOp::Ln => [F32ln, F16v2ln],
            UnaryOp::Log2 => [F32log2, F16v2log2],
            UnaryOp::Tanh => [F32tanh, F16v2tanh],
            UnaryOp::Sigmoid => [F32sigm, F16v2sigm],
            UnaryOp::Centred if value.as_same().is_none() && self.group.lanes * ty.size() >= 8 => {
                let opcode = if ty == Type::F16 { F16v4sufromui } else { F32v2sufromui };
                let pairs = self.packed(&value, operand.ty);
                return Val::Packed(
                    pairs.into_iter().map(|pair| self.b.machine(opcode, Class::AuxPair, [pair])).collect(),
                );
            }
            UnaryOp::Centred => [F32sufromui, F16v2sufromui],
            _ => return self.float_abs(&value, ty),
        };
        let opcode = if ty == Type::F16 { halves } else { single };
        self.wordwise(&value, operand.ty, |this, word| this.b.machine(opcode, Class::Aux, [word]))
    }

    pub(super) fn float_abs(&mut self, value: &Val, ty: Type) -> Val {
        // Adding zero would turn an infinite half into NaN.
        if ty == Type::F16 {
            return self.lanewise(ABS_MAX, value, value, ty);
        }
        let zero = Val::Same(self.b.constant(Class::Aux, 0));
        self.lanewise(ABS_ADD, value, &zero, ty)
    }

    fn round(&mut self, word: Value, mode: i32) -> Value {
        self.b.pure(Op::Machine(F32int), Class::Aux, smallvec![word.into(), Arg::Imm(mode)])
    }

    /// Converts to or from a float type, by way of `f32`.
    pub(super) fn convert(&mut self, operand: &Expr, to: Type) -> Val {
        let from = operand.ty;
        let is_whole = from.size() == 4
            || (matches!((from, to), (Type::U8 | Type::I8, Type::F16)) && matches!(operand.kind, ExprKind::Load(_)));
        let value = self.expr_for(operand, if is_whole { Want::Packed } else { Want::Natural });
        if from == Type::F32 && to.is_integer() {
            let span = Span::of(operand);
            return self.map([(&value, from)], |this, [word]| this.integer_from(word, to, span));
        }
        self.converted(value, from, to)
    }

    /// A byte is a subnormal half that lacks a factor of 2^24.
    fn halves_from_bytes(&mut self, bytes: &Val) -> Val {
        let words: List = match bytes {
            Val::Packed(parts) => {
                let (word, zero) = (self.b.in_main(parts[0]), self.b.int(0));
                [Shuf8x8lo, Shuf8x8hi].into_iter().map(|opcode| self.b.op(opcode, word, zero)).collect()
            }
            _ => {
                let lanes = self.each(bytes, Type::U8);
                self.packed_words(&Val::Each(lanes), Type::U16)
            }
        };
        let (tiny, root) = (Val::Packed(words), Val::Same(self.literal(Type::F16, ROOT_OF_SUBNORMAL_SCALE)));
        let halfway = self.lanewise(MUL, &root, &tiny, Type::F16);
        self.lanewise(MUL, &root, &halfway, Type::F16)
    }

    pub(super) fn converted(&mut self, value: Val, from: Type, to: Type) -> Val {
        let single = match from {
            _ if from == to => return value,
            Type::U8 if to == Type::F16 && value.as_same().is_none() && self.group.lanes <= 4 => {
                return self.halves_from_bytes(&value);
            }
            Type::I8 if to == Type::F16 && matches!(value, Val::Packed(_)) && self.group.lanes == 4 => {
                let word = self.packed_words(&value, from)[0];
                let word = self.b.in_main(word);
                let raised = Val::Packed(smallvec![self.b.op_with(Xor, word, 0x8080_8080)]);
                let (halves, excess) = (self.halves_from_bytes(&raised), Val::Same(self.literal(to, MINUS_128)));
                return self.lanewise(ADD, &halves, &excess, to);
            }
            Type::F32 => value,
            Type::F16 => self.widen(&value),
            Type::Bool => {
                let [one, zero] = [1.0f32.to_bits(), 0].map(|bits| Val::Same(self.literal(Type::F32, bits)));
                self.select(&value, &one, &zero, Type::F32)
            }
            _ => self.map([(&value, from)], |this, [number]| this.float_from(number, from)),
        };
        match to {
            Type::F32 => single,
            Type::F16 => self.narrow(&single),
            _ => self.map([(&single, Type::F32)], |this, [word]| this.integer_from(word, to, Span::ANY)),
        }
    }

    pub(super) fn float_from(&mut self, number: Value, ty: Type) -> Value {
        let word = self.b.in_aux(number);
        self.b.machine(if ty == Type::U32 { F32fromui32 } else { F32fromi32 }, Class::Aux, [word])
    }

    fn integer_from(&mut self, word: Value, to: Type, span: Span) -> Value {
        let whole = match self.b.definition(word) {
            // The conversion itself rounds to the nearest even number.
            Some((Op::Machine(F32int), args)) if let [Arg::Value(unrounded), Arg::Imm(0)] = args[..] => unrounded,
            _ if span.is_whole => word,
            _ => self.round(word, 3),
        };
        let converted = self.b.machine(if to == Type::U32 { F32toui32 } else { F32toi32 }, Class::Aux, [whole]);
        let mut number = self.b.in_main(converted);
        let (least, greatest) = to.limits();
        if to.size() < 4 && span.low < least as f32 {
            number = self.b.op_with(Max, number, least as u32);
        }
        if to.size() < 4 && span.high > greatest as f32 {
            number = self.b.op_with(Min, number, greatest as u32);
        }
        number
    }

    fn widen(&mut self, halves: &Val) -> Val {
        if halves.as_same().is_some() || self.group.lanes == 1 {
            return self.map([(halves, Type::F16)], |this, half| this.b.machine(F16tof32, Class::Aux, half));
        }
        let parts = self.packed(halves, Type::F16);
        let words = self.b.words(&parts);
        Val::Packed(words.into_iter().map(|word| self.b.machine(F16v2tof32, Class::AuxPair, [word])).collect())
    }

    pub(super) fn narrow(&mut self, singles: &Val) -> Val {
        if singles.as_same().is_some() || self.group.lanes == 1 {
            return self.map([(singles, Type::F32)], |this, single| this.b.machine(F32tof16, Class::Aux, single));
        }
        let pairs = self.packed(singles, Type::F32);
        let parts = pairs.chunks(2).map(|two| match *two {
            [low, high] => {
                let quad = self.b.join(low, high);
                self.b.machine(F32v4tof16, Class::AuxPair, [quad])
            }
            _ => self.b.machine(F32v2tof16, Class::Aux, [two[0]]),
        });
        Val::Packed(parts.collect())
    }
}
