//! Half precision: the tile's rules for infinity and overflow, and conversions for processors that have none.

use super::{Arithmetic, Form, Lanes, Number, Of, Primitive, SIGN, Sign};
use codelet_ir::arith::{Fpu, NAN_32};
use codelet_ir::loops::{BinaryOp, CompareOp};
use codelet_ir::types::Type;

pub const LARGEST_HALF: f32 = 65504.0;
/// The least magnitude that rounds to more than `LARGEST_HALF`.
const OVERFLOWS: f32 = 65520.0;
const LEAST_NORMAL: f32 = 1.0 / 16384.0;
const LEAST: f32 = LEAST_NORMAL / 1024.0;
const EXPONENT: u32 = 0x7F80_0000;
/// An `f32` has this many more bits of fraction, and its exponent this much more bias.
const EXTRA_BITS: u32 = 13;
const EXTRA_BIAS: u32 = 112 << 23;
const BELOW: Primitive = Primitive::Compare(CompareOp::Lt, Sign::Signed);

/// `Primitive::RoundHalf`: adding a number 2¹³ times as large pushes the extra bits out.
pub fn soft_round<L: Lanes>(lanes: &mut L, a: L::Value) -> L::Value {
    let binade = lanes.with(Primitive::And, a, EXPONENT);
    let binade = lanes.with_float(Primitive::Greater, binade, LEAST_NORMAL);
    let large = lanes.with_float(Primitive::FloatMul, binade, 1.5 * (1 << EXTRA_BITS) as f32);
    let sum = lanes.apply(Primitive::FloatAdd, &[a, large]);
    let rounded = lanes.apply(Primitive::FloatSub, &[sum, large]);
    let sign = lanes.with(Primitive::And, a, SIGN);
    lanes.apply(Primitive::Or, &[rounded, sign])
}

/// Brings an `f32` within the range of `f16`. A NaN stays.
pub fn clamp_to_half<L: Lanes + ?Sized>(lanes: &mut L, mut a: L::Value) -> L::Value {
    for (choice, bound) in [(Primitive::Lesser, LARGEST_HALF), (Primitive::Greater, -LARGEST_HALF)] {
        let bound = lanes.constant(bound.to_bits());
        a = lanes.apply(choice, &[bound, a]);
    }
    a
}

fn soft_extend<L: Lanes>(lanes: &mut L, bits: L::Value) -> L::Value {
    let magnitude = lanes.with(Primitive::And, bits, 0x7FFF);
    let shifted = lanes.with(Primitive::ShiftLeft, magnitude, EXTRA_BITS);
    let normal = lanes.with(Primitive::Add, shifted, EXTRA_BIAS);
    let special = lanes.with(Primitive::Or, shifted, EXPONENT);
    let is_finite = lanes.with(BELOW, magnitude, 0x7C00);
    let large = lanes.apply(Primitive::Select, &[is_finite, normal, special]);
    let units = lanes.apply(Primitive::FromInt, &[magnitude]);
    let small = lanes.with_float(Primitive::FloatMul, units, LEAST);
    let is_small = lanes.with(BELOW, magnitude, 0x0400);
    let unsigned = lanes.apply(Primitive::Select, &[is_small, small, large]);
    let sign = lanes.apply(Primitive::Xor, &[bits, magnitude]);
    let sign = lanes.with(Primitive::ShiftLeft, sign, 16);
    lanes.apply(Primitive::Or, &[unsigned, sign])
}

/// The bits of the `f16` nearest to `a`, which does not overflow unless it is infinite or NaN.
fn soft_bits<L: Lanes>(lanes: &mut L, a: L::Value, may_be_infinite: bool) -> L::Value {
    const RIGHT: Primitive = Primitive::ShiftRight(Sign::Unsigned);
    let magnitude = lanes.with(Primitive::And, a, !SIGN);
    // The sum's fraction counts last places of the `f16`, its leading 1 included, and carries into the exponent.
    let binade = lanes.with(Primitive::And, a, EXPONENT);
    let binade = lanes.with(Primitive::Max(Sign::Signed), binade, LEAST_NORMAL.to_bits());
    let large = lanes.with(Primitive::Add, binade, EXTRA_BITS << 23);
    let sum = lanes.apply(Primitive::FloatAdd, &[magnitude, large]);
    let units = lanes.apply(Primitive::Sub, &[sum, large]);
    let exponent = lanes.with(Primitive::Sub, binade, LEAST_NORMAL.to_bits());
    let exponent = lanes.with(RIGHT, exponent, EXTRA_BITS);
    let finite = lanes.apply(Primitive::Add, &[exponent, units]);
    let mut unsigned = lanes.with(Primitive::Min(Sign::Unsigned), finite, 0x7E00);
    if may_be_infinite {
        let is_infinite = lanes.with(Primitive::Compare(CompareOp::Eq, Sign::Signed), magnitude, EXPONENT);
        unsigned = lanes.replace(is_infinite, 0x7C00, unsigned);
    }
    let sign = lanes.apply(Primitive::Xor, &[a, magnitude]);
    let sign = lanes.with(RIGHT, sign, 16);
    lanes.apply(Primitive::Or, &[unsigned, sign])
}

impl<L: Lanes> Arithmetic<'_, L> {
    pub(super) fn settled_half(&mut self, a: Of<L>) -> Of<L> {
        match self.lanes.known(a.value) {
            _ if a.form == Form::Loose => Number::clean(self.lanes.apply(Primitive::RoundHalf, &[a.value]), a.ty),
            _ if a.form == Form::Unrounded => {
                Number::new(self.lanes.apply(Primitive::RoundHalf, &[a.value]), a.ty, Form::Raw)
            }
            Some(bits) if bits & 0x7FFF != 0x7C00 => {
                Number::clean(self.lanes.constant(Fpu::default().widen(bits as u16)), a.ty)
            }
            _ => Number::new(soft_extend(self.lanes, a.value), a.ty, Form::Raw),
        }
    }

    pub(super) fn half_bits(&mut self, a: Of<L>) -> L::Value {
        if a.form == Form::Bits {
            a.value
        } else {
            soft_bits(self.lanes, a.value, matches!(a.form, Form::Raw | Form::Unrounded))
        }
    }

    /// `min` or `max` of two that are `Form::Bits`, with no conversion.
    pub(super) fn extreme_bits(&mut self, op: BinaryOp, a: L::Value, b: L::Value) -> Of<L> {
        const ABOVE: Primitive = Primitive::Compare(CompareOp::Gt, Sign::Signed);
        let lanes = &mut *self.lanes;
        let mut unless_nan = |x, otherwise| {
            let magnitude = lanes.with(Primitive::And, x, 0x7FFF);
            let is_nan = lanes.with(ABOVE, magnitude, 0x7C00);
            lanes.apply(Primitive::Select, &[is_nan, otherwise, x])
        };
        let numbers = [unless_nan(a, b), unless_nan(b, a)];
        let [low, high] = [Primitive::Min, Primitive::Max].map(|op| lanes.apply(op(Sign::Unsigned), &numbers));
        // If either is negative, the greater bits are the lesser number.
        let is_negative = if lanes.bits() == 16 { lanes.with(BELOW, high, 0) } else { lanes.with(ABOVE, high, 0x7FFF) };
        let choices = if op == BinaryOp::Max { [is_negative, low, high] } else { [is_negative, high, low] };
        Number::new(lanes.apply(Primitive::Select, &choices), Type::F16, Form::Bits)
    }

    /// A float as the `f32` that arithmetic sees, to which an `f16` infinity is NaN.
    pub(super) fn widened(&mut self, a: Of<L>) -> Of<L> {
        let Number { value, ty, form } = self.settled(a);
        if ty == Type::F32 {
            return a;
        }
        Number::clean(self.lanes.finite_half(value, form == Form::Raw), Type::F32)
    }

    /// The result of `f32` arithmetic, as a float of type `ty`.
    pub(super) fn narrowed(&mut self, mut a: L::Value, ty: Type) -> Of<L> {
        if ty == Type::F32 {
            return Number::clean(a, ty);
        }
        if self.nan_on_overflow {
            let magnitude = self.lanes.with(Primitive::And, a, !SIGN);
            let overflows = self.lanes.with_float(Primitive::FloatCompare(CompareOp::Ge), magnitude, OVERFLOWS);
            a = self.lanes.replace(overflows, NAN_32, a);
        } else {
            a = self.lanes.saturate_half(a);
        }
        Number::new(a, ty, Form::Loose)
    }
}
