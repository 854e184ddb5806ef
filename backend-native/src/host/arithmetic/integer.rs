//! Integers and truths.

use super::{Arithmetic, Form, Lanes, Number, Of, Primitive, Sign};
use codelet_ir::loops::{BinaryOp, UnaryOp};
use codelet_ir::types::Type;

const LOGICAL: Primitive = Primitive::ShiftRight(Sign::Unsigned);
const ARITHMETIC: Primitive = Primitive::ShiftRight(Sign::Signed);

impl<L: Lanes> Arithmetic<'_, L> {
    pub(super) fn wrapped(&mut self, a: Of<L>) -> L::Value {
        let spare = self.lanes.bits() - a.ty.bits();
        if a.form != Form::Loose || spare == 0 {
            a.value
        } else if a.ty.is_signed() {
            let raised = self.lanes.with(Primitive::ShiftLeft, a.value, spare);
            self.lanes.with(ARITHMETIC, raised, spare)
        } else {
            self.lanes.with(Primitive::And, a.value, a.ty.mask())
        }
    }

    /// A wrapped integer, or a truth as 0 or 1.
    pub fn as_integer(&mut self, a: Of<L>) -> L::Value {
        if a.ty != Type::Bool {
            return self.wrapped(a);
        }
        let one = self.lanes.constant(1);
        self.lanes.keep(a.value, one)
    }

    /// Signed comparisons are the cheaper ones, and serve for any type narrower than a lane.
    pub(super) fn order(&self, ty: Type) -> Sign {
        if ty.bits() < self.lanes.bits() { Sign::Signed } else { Sign::of(ty) }
    }

    pub(super) fn integer_unary(&mut self, op: UnaryOp, a: Of<L>) -> Of<L> {
        let value = match op {
            UnaryOp::Not if a.ty == Type::Bool => return Number::clean(self.lanes.not(a.value), a.ty),
            UnaryOp::Not => self.lanes.with(Primitive::Xor, a.value, u32::MAX),
            UnaryOp::CountOnes => self.lanes.apply(Primitive::CountOnes, &[a.value]),
            UnaryOp::LeadingZeros => self.lanes.apply(Primitive::LeadingZeros, &[a.value]),
            _ => {
                let value = self.wrapped(a);
                self.magnitude(value)
            }
        };
        Number::new(value, a.ty, Form::Loose)
    }

    fn magnitude(&mut self, a: L::Value) -> L::Value {
        let zero = self.lanes.constant(0);
        let negated = self.lanes.apply(Primitive::Sub, &[zero, a]);
        self.lanes.apply(Primitive::Max(Sign::Signed), &[a, negated])
    }

    pub(super) fn integer_binary(&mut self, op: BinaryOp, a: Of<L>, b: Of<L>) -> Of<L> {
        let (ty, both) = (a.ty, [a.value, b.value]);
        let bitwise = if a.form == Form::Clean { b.form } else { a.form };
        let (primitive, operands, form) = match op {
            BinaryOp::Add => (Primitive::Add, both, Form::Loose),
            BinaryOp::Sub => (Primitive::Sub, both, Form::Loose),
            BinaryOp::Mul => (Primitive::Mul, both, Form::Loose),
            BinaryOp::And => (Primitive::And, both, bitwise),
            BinaryOp::Or => (Primitive::Or, both, bitwise),
            BinaryOp::Xor => (Primitive::Xor, both, bitwise),
            BinaryOp::Min => (Primitive::Min(Sign::of(ty)), [a, b].map(|x| self.wrapped(x)), Form::Clean),
            BinaryOp::Max => (Primitive::Max(Sign::of(ty)), [a, b].map(|x| self.wrapped(x)), Form::Clean),
            BinaryOp::Shl => (Primitive::ShiftLeft, [a.value, self.shift_count(b)], Form::Loose),
            BinaryOp::Shr => (Primitive::ShiftRight(Sign::of(ty)), [self.wrapped(a), self.shift_count(b)], Form::Clean),
            BinaryOp::Div => return Number::new(self.quotient(a, b), ty, Form::Loose),
            BinaryOp::Rem => {
                let quotient = self.quotient(a, b);
                (Primitive::Sub, [a.value, self.lanes.apply(Primitive::Mul, &[quotient, b.value])], Form::Loose)
            }
        };
        Number::new(self.lanes.apply(primitive, &operands), ty, form)
    }

    fn shift_count(&mut self, count: Of<L>) -> L::Value {
        match self.lanes.known(count.value) {
            Some(bits) => self.lanes.constant(bits % count.ty.bits()),
            None => self.lanes.with(Primitive::And, count.value, count.ty.bits() - 1),
        }
    }

    fn quotient(&mut self, a: Of<L>, b: Of<L>) -> L::Value {
        let Some(divisor) = self.lanes.known(b.value) else {
            let [dividend, divisor] = [a, b].map(|x| self.wrapped(x));
            if !a.ty.is_signed() {
                return self.quotient_by_floats(dividend, divisor);
            }
            let [magnitude, size] = [dividend, divisor].map(|x| self.magnitude(x));
            let quotient = self.quotient_by_floats(magnitude, size);
            return self.with_sign(quotient, dividend, divisor);
        };
        let divisor = a.ty.integer(divisor);
        let (size, dividend) = (divisor.unsigned_abs() as u32, self.wrapped(a));
        if size.is_power_of_two() && !a.ty.is_signed() {
            return self.lanes.with(LOGICAL, dividend, size.ilog2());
        } else if a.ty.bits() < 32 {
            // Half a unit more keeps the rounded product off every integer.
            let float = self.lanes.apply(Primitive::FromInt, &[dividend]);
            let sign = self.lanes.with(Primitive::And, float, super::SIGN);
            let nudge = self.lanes.with_float(Primitive::Or, sign, 0.5);
            let nudged = self.lanes.apply(Primitive::FloatAdd, &[float, nudge]);
            let scaled = self.lanes.with_float(Primitive::FloatMul, nudged, 1.0 / divisor as f32);
            return self.lanes.apply(Primitive::ToInt, &[scaled]);
        } else if !a.ty.is_signed() {
            return self.unsigned_quotient(dividend, size);
        }
        let magnitude = self.magnitude(dividend);
        let quotient = self.unsigned_quotient(magnitude, size);
        self.with_sign(quotient, dividend, b.value)
    }

    /// Negates a quotient of magnitudes where the operands differ in sign.
    fn with_sign(&mut self, quotient: L::Value, dividend: L::Value, divisor: L::Value) -> L::Value {
        let signs = self.lanes.apply(Primitive::Xor, &[dividend, divisor]);
        let negative = self.lanes.with(ARITHMETIC, signs, 31);
        let flipped = self.lanes.apply(Primitive::Xor, &[quotient, negative]);
        self.lanes.apply(Primitive::Sub, &[flipped, negative])
    }

    /// Exact for any unsigned `a`, and a divisor up to `Wide::MOST_DIVISOR`. A first estimate is within 1026 of the
    /// quotient. What it leaves over is divided again and rounded to the nearest, which is right or one too many.
    fn quotient_by_floats(&mut self, a: L::Value, divisor: L::Value) -> L::Value {
        /// Makes the second estimate positive, so that truncating it rounds it down.
        const LIFT: u32 = 2048;
        let operands = [self.lanes.constant(1f32.to_bits()), self.lanes.apply(Primitive::FromInt, &[divisor])];
        let reciprocal = self.lanes.apply(Primitive::FloatDiv, &operands);
        let left_over = |lanes: &mut L, quotient| {
            let product = lanes.apply(Primitive::Mul, &[quotient, divisor]);
            lanes.apply(Primitive::Sub, &[a, product])
        };
        let float = self.convert(Number::clean(a, Type::U32), Type::F32).value;
        let scaled = self.lanes.apply(Primitive::FloatMul, &[float, reciprocal]);
        let rough = self.convert(Number::clean(scaled, Type::F32), Type::U32).value;

        let lanes = &mut *self.lanes;
        let rest = left_over(lanes, rough);
        let float = lanes.apply(Primitive::FromInt, &[rest]);
        let scaled = lanes.apply(Primitive::FloatMul, &[float, reciprocal]);
        let lifted = lanes.with_float(Primitive::FloatAdd, scaled, LIFT as f32 + 0.5);
        let correction = lanes.apply(Primitive::ToInt, &[lifted]);
        let lowered = lanes.with(Primitive::Sub, rough, LIFT);
        let nearest = lanes.apply(Primitive::Add, &[lowered, correction]);
        let rest = left_over(lanes, nearest);
        let excess = lanes.with(ARITHMETIC, rest, 31);
        lanes.apply(Primitive::Add, &[nearest, excess])
    }

    /// Granlund and Montgomery's multiplication by a 33-bit reciprocal.
    fn unsigned_quotient(&mut self, a: L::Value, divisor: u32) -> L::Value {
        if divisor.is_power_of_two() {
            return self.lanes.with(LOGICAL, a, divisor.ilog2());
        }
        let (divisor, log) = (u64::from(divisor), divisor.ilog2() + 1);
        let high = self.high_product(a, ((((1 << log) - divisor) << 32) / divisor + 1) as u32);
        let rest = self.lanes.apply(Primitive::Sub, &[a, high]);
        let half = self.lanes.with(LOGICAL, rest, 1);
        let sum = self.lanes.apply(Primitive::Add, &[half, high]);
        self.lanes.with(LOGICAL, sum, log - 1)
    }

    /// The upper half of a 64-bit product, from 16-bit pieces.
    fn high_product(&mut self, a: L::Value, factor: u32) -> L::Value {
        let lanes = &mut *self.lanes;
        let (low, high) = (lanes.with(Primitive::And, a, 0xFFFF), lanes.with(LOGICAL, a, 16));
        let step = |lanes: &mut L, piece, factor, carry| {
            let product = lanes.with(Primitive::Mul, piece, factor);
            lanes.apply(Primitive::Add, &[product, carry])
        };
        let lowest = lanes.with(Primitive::Mul, low, factor & 0xFFFF);
        let carry = lanes.with(LOGICAL, lowest, 16);
        let first = step(lanes, high, factor & 0xFFFF, carry);
        let carry = lanes.with(Primitive::And, first, 0xFFFF);
        let second = step(lanes, low, factor >> 16, carry);
        let carries = [first, second].map(|middle| lanes.with(LOGICAL, middle, 16));
        let carry = lanes.apply(Primitive::Add, &carries);
        step(lanes, high, factor >> 16, carry)
    }
}
