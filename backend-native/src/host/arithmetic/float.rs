//! Floats. An `f16` operation widens, works in `f32` and narrows.

use super::{Arithmetic, Form, Lanes, Number, Of, Primitive, SIGN, Sign};
use codelet_ir::arith::elementary::{Function, Operations};
use codelet_ir::loops::{BinaryOp, CompareOp, UnaryOp};
use codelet_ir::types::Type;

/// `Lesser` or `Greater`.
fn choice(op: BinaryOp) -> Primitive {
    if op == BinaryOp::Min { Primitive::Lesser } else { Primitive::Greater }
}

impl<L: Lanes> Arithmetic<'_, L> {
    pub(super) fn float_unary(&mut self, op: UnaryOp, a: Of<L>) -> Of<L> {
        if op == UnaryOp::Abs {
            let Number { value, ty, form } = self.settled(a);
            let magnitude = self.lanes.with(Primitive::And, value, !SIGN);
            let needs_flush = ty == Type::F32 && form == Form::Raw;
            return if needs_flush {
                Number::clean(self.flushed(magnitude), ty)
            } else {
                Number::new(magnitude, ty, form)
            };
        }
        let x = self.widened(a).value;
        let value = match op {
            UnaryOp::Sqrt => self.lanes.apply(Primitive::Sqrt, &[x]),
            UnaryOp::Floor => self.lanes.apply(Primitive::Floor, &[x]),
            UnaryOp::Ceil => self.lanes.apply(Primitive::Ceil, &[x]),
            UnaryOp::Trunc => self.lanes.apply(Primitive::Trunc, &[x]),
            UnaryOp::RoundEven => self.lanes.apply(Primitive::RoundEven, &[x]),
            UnaryOp::RoundAway => {
                let sign = self.lanes.with(Primitive::And, x, SIGN);
                let nudge = self.lanes.with_float(Primitive::Or, sign, 0.5f32.next_down());
                let nudged = self.lanes.apply(Primitive::FloatAdd, &[x, nudge]);
                self.lanes.apply(Primitive::Trunc, &[nudged])
            }
            _ => Function::of(op).expect("every other float operation is elementary").apply(self, x),
        };
        match op {
            UnaryOp::Tanh | UnaryOp::Sigmoid if a.ty == Type::F16 => Number::new(value, a.ty, Form::Loose),
            _ => self.narrowed(value, a.ty),
        }
    }

    fn flushed(&mut self, a: L::Value) -> L::Value {
        self.lanes.with_float(Primitive::FloatAdd, a, -0.0)
    }

    pub(super) fn float_binary(&mut self, op: BinaryOp, a: Of<L>, b: Of<L>) -> Of<L> {
        let primitive = match op {
            BinaryOp::Add => Primitive::FloatAdd,
            BinaryOp::Sub => Primitive::FloatSub,
            BinaryOp::Mul => Primitive::FloatMul,
            BinaryOp::Div => Primitive::FloatDiv,
            _ if [a.form, b.form] == [Form::Bits; 2] => return self.extreme_bits(op, a.value, b.value),
            _ => return self.extreme(op, a, b),
        };
        let operands = [a, b].map(|x| self.widened(x).value);
        let mut value = self.lanes.apply(primitive, &operands);
        if op == BinaryOp::Mul && a.ty == Type::F32 && self.lanes.flushes_before_rounding() {
            value = self.unflushed_product(value, operands);
        }
        self.narrowed(value, a.ty)
    }

    /// Restores a product that was flushed though it rounds up to the least normal number.
    fn unflushed_product(&mut self, product: L::Value, [a, b]: [L::Value; 2]) -> L::Value {
        let is_harmless = |x| self.known_float(x).is_some_and(|x| x.abs() >= 1.0 || x.to_bits() << 9 == 0);
        if is_harmless(a) || is_harmless(b) {
            return product;
        }
        let twice = self.lanes.apply(Primitive::FloatAdd, &[a, a]);
        let doubled = self.lanes.apply(Primitive::FloatMul, &[twice, b]);
        let magnitude = self.lanes.with(Primitive::And, doubled, !SIGN);
        let is_least =
            self.lanes.with_float(Primitive::FloatCompare(CompareOp::Eq), magnitude, 2.0 * f32::MIN_POSITIVE);
        let least = self.lanes.constant(f32::MIN_POSITIVE.to_bits());
        let missing = self.lanes.keep(is_least, least);
        self.lanes.apply(Primitive::Or, &[product, missing])
    }

    fn known_float(&self, a: L::Value) -> Option<f32> {
        self.lanes.known(a).map(f32::from_bits).filter(|value| !value.is_nan())
    }

    /// `min` or `max`, where a NaN gives way to a number.
    fn extreme(&mut self, op: BinaryOp, a: Of<L>, b: Of<L>) -> Of<L> {
        let [a, b] = [a, b].map(|x| self.settled(x));
        let (x, y) = if self.lanes.known(a.value).is_some() { (b.value, a.value) } else { (a.value, b.value) };
        let value = match self.known_float(y) {
            Some(bound)
                if bound.is_normal() || bound.is_infinite() || bound.is_sign_negative() == (op == BinaryOp::Min) =>
            {
                self.lanes.apply(choice(op), &[x, y])
            }
            _ => {
                let is_number = self.lanes.apply(Primitive::FloatCompare(CompareOp::Eq), &[x, x]);
                let x = self.lanes.apply(Primitive::Select, &[is_number, x, y]);
                self.bounded(op, x, y)
            }
        };
        self.chosen(value, &[a, b])
    }

    /// `min` or `max`, where a NaN `x` stays and a NaN `bound` gives way.
    fn bounded(&mut self, op: BinaryOp, x: L::Value, bound: L::Value) -> L::Value {
        let chosen = self.lanes.apply(choice(op), &[bound, x]);
        if self.known_float(bound).is_some_and(f32::is_normal) {
            return chosen;
        }
        let is_number = self.lanes.apply(Primitive::FloatCompare(CompareOp::Eq), &[bound, bound]);
        let neutral = self.lanes.constant(if op == BinaryOp::Min { 0 } else { SIGN });
        let number = self.lanes.apply(Primitive::Select, &[is_number, bound, neutral]);
        self.break_tie(op, chosen, number)
    }

    /// Puts -0 below +0: a minimum is negative if `operand` is, and a maximum positive.
    fn break_tie(&mut self, op: BinaryOp, chosen: L::Value, operand: L::Value) -> L::Value {
        let (join, isolate, mask) = if op == BinaryOp::Min {
            (Primitive::Or, Primitive::And, SIGN)
        } else {
            (Primitive::And, Primitive::Or, !SIGN)
        };
        let sign = self.lanes.with(isolate, operand, mask);
        self.lanes.apply(join, &[chosen, sign])
    }

    /// Finishes a value that is one of `operands`.
    fn chosen(&mut self, value: L::Value, operands: &[Of<L>]) -> Of<L> {
        let ty = operands[0].ty;
        if ty == Type::F16 {
            let all_clean = operands.iter().all(|x| x.form == Form::Clean);
            return Number::new(value, ty, if all_clean { Form::Clean } else { Form::Raw });
        }
        let is_clean =
            |x: &Of<L>| x.form == Form::Clean || self.known_float(x.value).is_some_and(|k| !k.is_subnormal());
        let is_flushed =
            operands.iter().all(is_clean) || self.lanes.choice_flushes([operands[0].value, operands[1].value]);
        Number::clean(if is_flushed { value } else { self.flushed(value) }, ty)
    }

    pub fn clamp(&mut self, x: Of<L>, low: Of<L>, high: Of<L>) -> Of<L> {
        let [x, low, high] = [x, low, high].map(|x| self.settled(x));
        let raised = self.bounded(BinaryOp::Max, x.value, low.value);
        let value = self.bounded(BinaryOp::Min, raised, high.value);
        self.chosen(value, &[x, low, high])
    }

    /// What a fold by `op` works on. A float becomes an `i32` in the same order, and a NaN one that never wins.
    pub fn foldable(&mut self, op: BinaryOp, term: Of<L>) -> Of<L> {
        if !term.ty.is_float() {
            return term;
        }
        let far = if op == BinaryOp::Min { f32::INFINITY } else { f32::NEG_INFINITY };
        let term = self.settled(term).value;
        let number = self.lanes.with_float(choice(op), term, far);
        Number::clean(self.mirror_negatives(number), Type::I32)
    }

    /// Takes the bits of a float to an integer in the same order, and back.
    pub fn mirror_negatives(&mut self, a: L::Value) -> L::Value {
        let signs = self.lanes.with(Primitive::ShiftRight(Sign::Signed), a, 31);
        let below_sign = self.lanes.with(Primitive::And, signs, !SIGN);
        self.lanes.apply(Primitive::Xor, &[a, below_sign])
    }
}

macro_rules! forward {
    ($($name:ident($($operand:ident),*) => $primitive:ident,)*) => {
        $(fn $name(&mut self, $($operand: L::Value),*) -> L::Value {
            self.lanes.apply(Primitive::$primitive, &[$($operand),*])
        })*
    };
}

impl<L: Lanes> Operations for Arithmetic<'_, L> {
    type Value = L::Value;

    forward! {
        add(a, b) => FloatAdd,
        sub(a, b) => FloatSub,
        mul(a, b) => FloatMul,
        div(a, b) => FloatDiv,
        sqrt(a) => Sqrt,
        and(a, b) => And,
        or(a, b) => Or,
        int_add(a, b) => Add,
        int_sub(a, b) => Sub,
        int_to_float(a) => FromInt,
    }

    fn constant(&mut self, bits: u32) -> L::Value {
        self.lanes.constant(bits)
    }

    fn select_less(&mut self, a: L::Value, b: L::Value, then: L::Value, otherwise: L::Value) -> L::Value {
        if (then, otherwise) == (a, b) {
            return self.lanes.apply(Primitive::Lesser, &[a, b]);
        } else if (then, otherwise) == (b, a) {
            return self.lanes.apply(Primitive::Greater, &[b, a]);
        }
        let less = self.lanes.apply(Primitive::FloatCompare(CompareOp::Lt), &[a, b]);
        self.lanes.apply(Primitive::Select, &[less, then, otherwise])
    }

    fn shift_left(&mut self, a: L::Value, count: u32) -> L::Value {
        self.lanes.with(Primitive::ShiftLeft, a, count)
    }

    fn shift_right_signed(&mut self, a: L::Value, count: u32) -> L::Value {
        self.lanes.with(Primitive::ShiftRight(Sign::Signed), a, count)
    }
}
