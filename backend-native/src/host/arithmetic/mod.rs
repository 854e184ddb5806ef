//! Spells the operations of the Loop IR with those that processors have.
//!
//! In:  an operation, its type and its operands.
//! Out: calls of `Lanes`, which give the bits of `codelet_ir::loops::fold`, NaN payloads apart.
//!
//! Scalar code, 128-bit code and wide bodies all come through here, so each rule is written once. The
//! processor is assumed to flush subnormals. Wrapping and rounding are put off until a user needs them.

mod convert;
mod float;
mod half;
mod integer;

pub use half::{LARGEST_HALF, clamp_to_half, soft_round};

use codelet_ir::loops::{BinaryOp, CompareOp, UnaryOp};
use codelet_ir::types::Type;

const SIGN: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    Signed,
    Unsigned,
}

/// An operation on each lane. Lanes have no type, except that a truth is not a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Add,
    Sub,
    Mul,
    /// On numbers or on truths, as are `Or`, `Xor` and the values of `Select`.
    And,
    Or,
    Xor,
    Min(Sign),
    Max(Sign),
    /// The count is below the width of a lane.
    ShiftLeft,
    ShiftRight(Sign),
    CountOnes,
    LeadingZeros,
    Compare(CompareOp, Sign),
    Select,
    FloatAdd,
    FloatSub,
    FloatMul,
    FloatDiv,
    /// `a * b + c`, for operands on which fusing makes no difference.
    FloatMulAdd,
    Sqrt,
    /// `if a < b { a } else { b }`.
    Lesser,
    /// `if a > b { a } else { b }`.
    Greater,
    FloatCompare(CompareOp),
    Floor,
    Ceil,
    Trunc,
    RoundEven,
    /// Truncates to `i32`. Out of range the result is arbitrary.
    ToInt,
    FromInt,
    /// The nearest `f16`, as an `f32`, of a NaN or a number that does not overflow.
    /// If `converts_halves`, also of infinity.
    RoundHalf,
}

/// A maker of code for one lane or for many.
pub trait Lanes {
    type Value: Copy + PartialEq;

    /// The width of a lane: 32 if there are any floats.
    fn bits(&self) -> u32;
    /// Whether `Lesser` and `Greater` flush the operand that they choose.
    fn choice_flushes(&self, operands: [Self::Value; 2]) -> bool;
    /// Whether a result counts as subnormal before it is rounded, as on aarch64.
    fn flushes_before_rounding(&self) -> bool;
    fn constant(&mut self, bits: u32) -> Self::Value;
    fn truth(&mut self, holds: bool) -> Self::Value;
    /// The bits of a value that came from `constant`.
    fn known(&self, value: Self::Value) -> Option<u32>;
    fn apply(&mut self, op: Primitive, operands: &[Self::Value]) -> Self::Value;

    /// Whether the processor converts to and from `f16` by itself.
    fn converts_halves(&self) -> bool {
        false
    }

    /// An `f16`, held as an `f32`, as arithmetic sees it: infinity is NaN.
    fn finite_half(&mut self, a: Self::Value, may_be_infinite: bool) -> Self::Value {
        if may_be_infinite { self.infinity_to_nan(a) } else { a }
    }

    fn saturate_half(&mut self, a: Self::Value) -> Self::Value {
        clamp_to_half(self, a)
    }

    fn infinity_to_nan(&mut self, a: Self::Value) -> Self::Value {
        let zero = self.constant(0);
        self.apply(Primitive::FloatMulAdd, &[a, zero, a])
    }

    /// `op(a, bits)`.
    fn with(&mut self, op: Primitive, a: Self::Value, bits: u32) -> Self::Value {
        let b = self.constant(bits);
        self.apply(op, &[a, b])
    }

    fn with_float(&mut self, op: Primitive, a: Self::Value, b: f32) -> Self::Value {
        self.with(op, a, b.to_bits())
    }

    fn not(&mut self, truth: Self::Value) -> Self::Value {
        let always = self.truth(true);
        self.apply(Primitive::Xor, &[truth, always])
    }

    /// `if truth { bits } else { otherwise }`.
    fn replace(&mut self, truth: Self::Value, bits: u32, otherwise: Self::Value) -> Self::Value {
        let replacement = self.constant(bits);
        self.apply(Primitive::Select, &[truth, replacement, otherwise])
    }

    /// `if truth { value } else { 0 }`.
    fn keep(&mut self, truth: Self::Value, value: Self::Value) -> Self::Value {
        let zero = self.constant(0);
        self.apply(Primitive::Select, &[truth, value, zero])
    }
}

/// How a lane holds a value of the Loop IR. An `f16` is held as an `f32` unless it is `Bits`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// An integer extended as its type says, a truth, an `f32` that is not subnormal, or an `f16` that is not infinite.
    Clean,
    /// Any float, as memory may hold it.
    Raw,
    /// An integer that is still to be wrapped, or an `f16` that is still to be rounded but cannot overflow.
    Loose,
    /// An `f16` that is `Loose` or infinite.
    Unrounded,
    /// The 16 bits of an `f16`, zero-extended.
    Bits,
}

#[derive(Clone, Copy, Debug)]
pub struct Number<V> {
    pub value: V,
    pub ty: Type,
    pub form: Form,
}

impl<V> Number<V> {
    pub fn new(value: V, ty: Type, form: Form) -> Number<V> {
        Number { value, ty, form }
    }

    pub fn clean(value: V, ty: Type) -> Number<V> {
        Number::new(value, ty, Form::Clean)
    }
}

impl Sign {
    pub fn of(ty: Type) -> Sign {
        if ty.is_signed() { Sign::Signed } else { Sign::Unsigned }
    }
}

pub struct Arithmetic<'l, L> {
    pub lanes: &'l mut L,
    pub nan_on_overflow: bool,
}

type Of<L> = Number<<L as Lanes>::Value>;

impl<L: Lanes> Arithmetic<'_, L> {
    pub fn constant(&mut self, ty: Type, bits: u32) -> Of<L> {
        match ty {
            Type::Bool => Number::clean(self.lanes.truth(bits != 0), ty),
            _ => {
                let value = self.lanes.constant(ty.integer(bits) as u32);
                self.loaded(ty, value)
            }
        }
    }

    /// Takes bits from memory, which are extended to the lane as their type says.
    pub fn loaded(&mut self, ty: Type, bits: L::Value) -> Of<L> {
        match ty {
            Type::Bool => {
                Number::clean(self.lanes.with(Primitive::Compare(CompareOp::Ne, Sign::Unsigned), bits, 0), ty)
            }
            Type::F16 => Number::new(bits, ty, Form::Bits),
            Type::F32 => Number::new(bits, ty, Form::Raw),
            _ => Number::clean(bits, ty),
        }
    }

    /// A lane whose low bits are those for memory.
    pub fn stored(&mut self, a: Of<L>) -> L::Value {
        match a.ty {
            Type::Bool => self.as_integer(a),
            Type::F16 => self.half_bits(a),
            _ => a.value,
        }
    }

    /// The value itself, with nothing put off: an extended integer, a truth or an `f32`.
    pub fn settled(&mut self, a: Of<L>) -> Of<L> {
        match a.form {
            Form::Clean | Form::Raw => a,
            _ if a.ty == Type::F16 => self.settled_half(a),
            _ => Number::clean(self.wrapped(a), a.ty),
        }
    }

    pub fn unary(&mut self, op: UnaryOp, a: Of<L>) -> Of<L> {
        match op {
            UnaryOp::Centred => self.centred(a),
            _ if a.ty.is_float() => self.float_unary(op, a),
            _ => self.integer_unary(op, a),
        }
    }

    /// An integer division needs a divisor such as a `Wide` has.
    pub fn binary(&mut self, op: BinaryOp, a: Of<L>, b: Of<L>) -> Of<L> {
        if a.ty.is_float() { self.float_binary(op, a, b) } else { self.integer_binary(op, a, b) }
    }

    pub fn compare(&mut self, op: CompareOp, a: Of<L>, b: Of<L>) -> Of<L> {
        let (primitive, operands) = if a.ty.is_float() {
            (Primitive::FloatCompare(op), [a, b].map(|x| self.settled(x).value))
        } else {
            (Primitive::Compare(op, self.order(a.ty)), [a, b].map(|x| self.as_integer(x)))
        };
        Number::clean(self.lanes.apply(primitive, &operands), Type::Bool)
    }

    pub fn select(&mut self, condition: Of<L>, a: Of<L>, b: Of<L>) -> Of<L> {
        use Form::*;
        let [a, b] =
            [(a, b), (b, a)].map(|(x, other)| if x.form == Bits && other.form != Bits { self.settled(x) } else { x });
        // A rounded `f16` may be rounded again, and a wrapped integer wrapped again.
        let (form, [a, b]) = match (a.form, b.form) {
            (first, second) if first == second => (first, [a, b]),
            (Clean, Loose) | (Loose, Clean) => (Loose, [a, b]),
            (Loose | Unrounded, Clean | Raw | Loose | Unrounded) | (Clean | Raw, Loose | Unrounded)
                if self.lanes.converts_halves() =>
            {
                (Unrounded, [a, b])
            }
            _ => {
                let [a, b] = [a, b].map(|x| self.settled(x));
                (if a.form == Clean { b.form } else { a.form }, [a, b])
            }
        };
        Number::new(self.lanes.apply(Primitive::Select, &[condition.value, a.value, b.value]), a.ty, form)
    }

    pub fn bitcast(&mut self, a: Of<L>, to: Type) -> Of<L> {
        match to {
            _ if to == a.ty => a,
            Type::F16 => Number::new(self.wrapped(Number::new(a.value, Type::U16, Form::Loose)), to, Form::Bits),
            Type::F32 => Number::new(a.value, to, Form::Raw),
            _ => Number::new(self.stored(a), to, Form::Loose),
        }
    }
}
