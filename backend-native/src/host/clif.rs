//! Turns primitives into Cranelift instructions, on scalars or on 128-bit vectors.
//!
//! A scalar is an `i32` or an `f32`, whichever made it, and its truth is an `i8`. A vector's truth is a mask.
//! No `f32const` is ever made: Cranelift would fold it without flushing subnormals.

use super::arithmetic::{LARGEST_HALF, Lanes, Primitive, Sign, clamp_to_half, soft_round};
use codelet_ir::loops::CompareOp;
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32, F32X4, I8, I8X16, I32, I32X4};
use cranelift_codegen::ir::{Endianness, InstBuilder, InstructionData, MemFlagsData, Opcode, Type, Value};
use cranelift_frontend::FunctionBuilder;

pub struct Clif<'f> {
    pub b: FunctionBuilder<'f>,
    /// `I32` for scalar code, or the integer vector that is being worked on.
    pub shape: Type,
    pub is_x86: bool,
}

fn integer_condition(op: CompareOp, sign: Sign) -> IntCC {
    let signed = match op {
        CompareOp::Eq => IntCC::Equal,
        CompareOp::Ne => IntCC::NotEqual,
        CompareOp::Lt => IntCC::SignedLessThan,
        CompareOp::Le => IntCC::SignedLessThanOrEqual,
        CompareOp::Gt => IntCC::SignedGreaterThan,
        CompareOp::Ge => IntCC::SignedGreaterThanOrEqual,
    };
    if sign == Sign::Signed { signed } else { signed.unsigned() }
}

fn float_condition(op: CompareOp) -> FloatCC {
    match op {
        CompareOp::Eq => FloatCC::Equal,
        CompareOp::Ne => FloatCC::NotEqual,
        CompareOp::Lt => FloatCC::LessThan,
        CompareOp::Le => FloatCC::LessThanOrEqual,
        CompareOp::Gt => FloatCC::GreaterThan,
        CompareOp::Ge => FloatCC::GreaterThanOrEqual,
    }
}

impl Clif<'_> {
    pub fn type_of(&self, value: Value) -> Type {
        self.b.func.dfg.value_type(value)
    }

    fn definition(&self, value: Value) -> Option<InstructionData> {
        let dfg = &self.b.func.dfg;
        dfg.value_def(dfg.resolve_aliases(value)).inst().map(|inst| dfg.insts[inst])
    }

    /// The same bits as another type.
    pub fn cast(&mut self, ty: Type, value: Value) -> Value {
        match self.definition(value) {
            _ if self.type_of(value) == ty => value,
            Some(InstructionData::LoadNoOffset { opcode: Opcode::Bitcast, arg, .. }) => self.cast(ty, arg),
            _ => self.b.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value),
        }
    }

    /// Whether a scalar truth or integer is zero.
    pub fn opposite(&mut self, truth: Value) -> Value {
        match self.definition(truth) {
            Some(InstructionData::IntCompare { cond, args: [a, b], .. }) => self.b.ins().icmp(cond.complement(), a, b),
            _ => self.b.ins().icmp_imm_u(IntCC::Equal, truth, 0),
        }
    }

    pub fn vector_constant(&mut self, bytes: &[u8]) -> Value {
        let handle = self.b.func.dfg.constants.insert(bytes.into());
        self.b.ins().vconst(self.shape, handle)
    }

    /// Byte `n` of the result is byte `from(n)` of `a` followed by `b`.
    pub fn shuffle(&mut self, a: Value, b: Value, from: impl Fn(u8) -> u8) -> Value {
        let mask = self.b.func.dfg.immediates.push((0..16).map(from).collect::<Vec<u8>>().into());
        let [a, b] = [a, b].map(|x| self.cast(I8X16, x));
        self.b.ins().shuffle(a, b, mask)
    }

    fn float_shape(&self) -> Type {
        if self.shape.is_vector() { F32X4 } else { F32 }
    }

    /// The type in which to move or mask these values: that of floats if they are all floats or constants.
    fn common_type(&self, values: &[Value]) -> Type {
        let float = self.float_shape();
        let variable = || values.iter().filter(|&&value| self.known(value).is_none());
        match self.type_of(values[0]) {
            I8 => I8,
            _ if variable().next().is_some() && variable().all(|&value| self.type_of(value) == float) => float,
            _ => self.shape,
        }
    }

    /// Does to a scalar what only a vector instruction does well.
    fn in_vector(&mut self, from: Type, value: Value, op: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let value = self.cast(if self.shape.is_vector() { from } else { from.lane_type() }, value);
        if self.shape.is_vector() {
            return op(self, value);
        }
        let vector = self.b.ins().scalar_to_vector(from, value);
        let result = op(self, vector);
        self.b.ins().extractlane(result, 0)
    }

    fn select(&mut self, truth: Value, a: Value, b: Value) -> Value {
        let ty = self.common_type(&[a, b]);
        let [a, b] = [a, b].map(|x| self.cast(ty, x));
        let mask = match self.definition(truth) {
            _ if ty.is_vector() => truth,
            _ if ty != F32 || !self.is_x86 => return self.b.ins().select(truth, a, b),
            // On x86 a `select` of floats would become a branch.
            Some(InstructionData::FloatCompare { cond, args: [x, y], .. }) => self.in_vector(F32X4, x, |this, x| {
                let y = this.b.ins().scalar_to_vector(F32X4, y);
                let mask = this.b.ins().fcmp(cond, x, y);
                this.cast(F32X4, mask)
            }),
            _ => self.b.ins().bmask(I32, truth),
        };
        let mask = self.cast(ty, mask);
        if self.known(b) == Some(0) { self.b.ins().band(mask, a) } else { self.b.ins().bitselect(mask, a, b) }
    }

    /// Cranelift on x86 makes one instruction of exactly these forms.
    fn choose(&mut self, (low, high): (Value, Value), a: Value, b: Value) -> Value {
        let less = self.b.ins().fcmp(FloatCC::LessThan, low, high);
        if !self.shape.is_vector() {
            return self.b.ins().select(less, a, b);
        }
        let mask = self.cast(F32X4, less);
        self.b.ins().bitselect(mask, a, b)
    }

    fn float(&mut self, op: Primitive, operands: &[Value]) -> Value {
        let ty = self.float_shape();
        let (a, b) = (self.cast(ty, operands[0]), self.cast(ty, *operands.get(1).unwrap_or(&operands[0])));
        let ins = self.b.ins();
        match op {
            Primitive::FloatAdd => ins.fadd(a, b),
            Primitive::FloatSub => ins.fsub(a, b),
            Primitive::FloatMul => ins.fmul(a, b),
            Primitive::FloatDiv => ins.fdiv(a, b),
            Primitive::Sqrt => ins.sqrt(a),
            Primitive::Floor => ins.floor(a),
            Primitive::Ceil => ins.ceil(a),
            Primitive::Trunc => ins.trunc(a),
            Primitive::RoundEven => ins.nearest(a),
            // Cranelift would make `minps` of a select by `LessThan`, and that flushes a subnormal.
            Primitive::FloatCompare(CompareOp::Lt) => ins.fcmp(FloatCC::GreaterThan, b, a),
            Primitive::FloatCompare(op) => ins.fcmp(float_condition(op), a, b),
            Primitive::Lesser => self.choose((a, b), a, b),
            Primitive::Greater => self.choose((b, a), a, b),
            _ => {
                let product = ins.fmul(a, b);
                self.float(Primitive::FloatAdd, &[product, operands[2]])
            }
        }
    }

    fn integer(&mut self, op: Primitive, operands: &[Value]) -> Value {
        let is_bitwise = matches!(op, Primitive::And | Primitive::Or | Primitive::Xor);
        let ty = match self.common_type(operands) {
            // On aarch64, Cranelift has logic for vectors of floats but not for one.
            F32 if !self.is_x86 => I32,
            common if is_bitwise => common,
            _ => self.shape,
        };
        let (a, mut b) = (self.cast(ty, operands[0]), self.cast(ty, operands[operands.len() - 1]));
        if ty.is_vector() && matches!(op, Primitive::ShiftLeft | Primitive::ShiftRight(_)) {
            let count = self.known(b).expect("a vector is shifted by a constant");
            b = self.b.ins().iconst(I32, i64::from(count));
        }
        let ins = self.b.ins();
        match op {
            Primitive::Add => ins.iadd(a, b),
            Primitive::Sub => ins.isub(a, b),
            Primitive::Mul => ins.imul(a, b),
            Primitive::And => ins.band(a, b),
            Primitive::Or => ins.bor(a, b),
            Primitive::Xor => ins.bxor(a, b),
            Primitive::Min(Sign::Signed) => ins.smin(a, b),
            Primitive::Min(Sign::Unsigned) => ins.umin(a, b),
            Primitive::Max(Sign::Signed) => ins.smax(a, b),
            Primitive::Max(Sign::Unsigned) => ins.umax(a, b),
            Primitive::ShiftLeft => ins.ishl(a, b),
            Primitive::ShiftRight(Sign::Signed) => ins.sshr(a, b),
            Primitive::ShiftRight(Sign::Unsigned) => ins.ushr(a, b),
            Primitive::CountOnes => ins.popcnt(a),
            Primitive::LeadingZeros => ins.clz(a),
            Primitive::Compare(op, sign) => ins.icmp(integer_condition(op, sign), a, b),
            _ => unreachable!("{op:?} is no integer operation"),
        }
    }
}

impl Lanes for Clif<'_> {
    type Value = Value;

    fn bits(&self) -> u32 {
        self.shape.lane_bits()
    }

    fn choice_flushes(&self, _: [Value; 2]) -> bool {
        false
    }

    fn flushes_before_rounding(&self) -> bool {
        !self.is_x86
    }

    /// Scalar code branches round the clamp, which keeps it out of a recurrence's chain.
    fn saturate_half(&mut self, a: Value) -> Value {
        if self.shape.is_vector() {
            return clamp_to_half(self, a);
        }
        let (a, [overflow, after]) = (self.cast(F32, a), [(); 2].map(|()| self.b.create_block()));
        let magnitude = self.with(Primitive::And, a, u32::MAX >> 1);
        let is_large = self.with_float(Primitive::FloatCompare(CompareOp::Gt), magnitude, LARGEST_HALF);
        let result = self.b.append_block_param(after, F32);
        self.b.ins().brif(is_large, overflow, &[], after, &[a.into()]);
        self.b.set_cold_block(overflow);
        self.b.seal_block(overflow);
        self.b.switch_to_block(overflow);
        let clamped = clamp_to_half(self, a);
        self.b.ins().jump(after, &[clamped.into()]);
        self.b.seal_block(after);
        self.b.switch_to_block(after);
        result
    }

    fn constant(&mut self, bits: u32) -> Value {
        if !self.shape.is_vector() {
            return self.b.ins().iconst(I32, i64::from(bits));
        }
        let lane = &bits.to_le_bytes()[..self.bits() as usize / 8];
        self.vector_constant(&lane.repeat(self.shape.lane_count() as usize))
    }

    fn truth(&mut self, holds: bool) -> Value {
        if self.shape.is_vector() {
            self.constant(if holds { !0 } else { 0 })
        } else {
            self.b.ins().iconst(I8, i64::from(holds))
        }
    }

    fn known(&self, value: Value) -> Option<u32> {
        match self.definition(value)? {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => Some(imm.bits() as u32),
            InstructionData::LoadNoOffset { opcode: Opcode::Bitcast, arg, .. } => self.known(arg),
            InstructionData::UnaryConst { constant_handle, .. } => {
                let mut lanes =
                    self.b.func.dfg.constants.get(constant_handle).as_slice().chunks(self.bits() as usize / 8);
                let first = lanes.next()?;
                lanes
                    .all(|lane| lane == first)
                    .then(|| first.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte)))
            }
            _ => None,
        }
    }

    fn apply(&mut self, op: Primitive, operands: &[Value]) -> Value {
        use Primitive::*;
        match op {
            Select => self.select(operands[0], operands[1], operands[2]),
            RoundHalf => soft_round(self, operands[0]),
            FromInt => self.in_vector(I32X4, operands[0], |this, a| this.b.ins().fcvt_from_sint(F32X4, a)),
            ToInt if self.is_x86 => self.in_vector(F32X4, operands[0], |this, a| this.b.ins().x86_cvtt2dq(I32X4, a)),
            ToInt => self.in_vector(F32X4, operands[0], |this, a| this.b.ins().fcvt_to_sint_sat(I32X4, a)),
            FloatAdd | FloatSub | FloatMul | FloatDiv | FloatMulAdd | Sqrt | Lesser | Greater | FloatCompare(_) => {
                self.float(op, operands)
            }
            Floor | Ceil | Trunc | RoundEven => self.float(op, operands),
            _ => self.integer(op, operands),
        }
    }
}
