//! Conversions between types.

use super::{Arithmetic, Form, Lanes, Number, Of, Primitive, SIGN, Sign};
use codelet_ir::loops::CompareOp;
use codelet_ir::types::Type;

const TWO_16: f32 = 65536.0;
const TWO_31: f32 = 2_147_483_648.0;
const AT_LEAST: Primitive = Primitive::FloatCompare(CompareOp::Ge);

impl<L: Lanes> Arithmetic<'_, L> {
    pub fn convert(&mut self, a: Of<L>, to: Type) -> Of<L> {
        if a.ty == to {
            return a;
        } else if a.ty.is_float() {
            let single = self.widened(a).value;
            return if to.is_float() {
                self.narrowed(single, to)
            } else {
                Number::clean(self.truncated(single, to), to)
            };
        }
        let ((low, high), (least, greatest)) = (a.ty.limits(), to.limits());
        if to.is_integer() && a.ty.is_integer() && to.bits() <= a.ty.bits() {
            return Number::new(a.value, to, Form::Loose);
        }
        let integer = self.as_integer(a);
        if to.is_integer() {
            return Number::new(integer, to, if least <= low && high <= greatest { Form::Clean } else { Form::Loose });
        }
        let single = if a.ty == Type::U32 {
            let [high, low] = self.halves(integer);
            let high = self.lanes.with_float(Primitive::FloatMul, high, TWO_16);
            self.lanes.apply(Primitive::FloatAdd, &[high, low])
        } else {
            self.lanes.apply(Primitive::FromInt, &[integer])
        };
        if to == Type::F16 && high <= i16::MAX.into() {
            Number::new(single, to, Form::Loose)
        } else {
            self.narrowed(single, to)
        }
    }

    /// The upper and lower 16 bits, each as an exact float, so that their sum is rounded only once.
    fn halves(&mut self, a: L::Value) -> [L::Value; 2] {
        let high = self.lanes.with(Primitive::ShiftRight(Sign::Unsigned), a, 16);
        let low = self.lanes.with(Primitive::And, a, 0xFFFF);
        [high, low].map(|half| self.lanes.apply(Primitive::FromInt, &[half]))
    }

    pub(super) fn centred(&mut self, a: Of<L>) -> Of<L> {
        let integer = self.wrapped(a);
        if a.ty == Type::U16 {
            let float = self.lanes.apply(Primitive::FromInt, &[integer]);
            return Number::new(self.shift_and_scale(float, -32767.5, TWO_16), Type::F16, Form::Loose);
        }
        let [high, low] = self.halves(integer);
        let parts = [self.shift_and_scale(high, -32768.0, TWO_16), self.shift_and_scale(low, 0.5, TWO_16 * TWO_16)];
        Number::clean(self.lanes.apply(Primitive::FloatAdd, &parts), Type::F32)
    }

    fn shift_and_scale(&mut self, a: L::Value, shift: f32, divisor: f32) -> L::Value {
        let shifted = self.lanes.with_float(Primitive::FloatAdd, a, shift);
        self.lanes.with_float(Primitive::FloatMul, shifted, 1.0 / divisor)
    }

    /// Truncates and saturates; NaN gives 0.
    fn truncated(&mut self, mut a: L::Value, to: Type) -> L::Value {
        let (lanes, (least, greatest)) = (&mut *self.lanes, to.limits());
        if to.is_signed() {
            let is_number = lanes.apply(Primitive::FloatCompare(CompareOp::Eq), &[a, a]);
            a = lanes.keep(is_number, a);
        }
        a = lanes.with_float(Primitive::Greater, a, least as f32);
        let integer = match to {
            Type::I32 => lanes.apply(Primitive::ToInt, &[a]),
            Type::U32 => {
                let is_large = lanes.with_float(AT_LEAST, a, TWO_31);
                let lowered = lanes.with_float(Primitive::FloatSub, a, TWO_31);
                let small = lanes.apply(Primitive::Select, &[is_large, lowered, a]);
                let low_bits = lanes.apply(Primitive::ToInt, &[small]);
                let top_bit = lanes.constant(SIGN);
                let top_bit = lanes.keep(is_large, top_bit);
                lanes.apply(Primitive::Or, &[low_bits, top_bit])
            }
            _ => {
                let within = lanes.with_float(Primitive::Lesser, a, greatest as f32);
                return lanes.apply(Primitive::ToInt, &[within]);
            }
        };
        let overflows = lanes.with_float(AT_LEAST, a, (greatest + 1) as f32);
        lanes.replace(overflows, greatest as u32, integer)
    }
}
