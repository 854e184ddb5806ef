//! Lowers integer arithmetic. The tile has no integer vectors, so it is done lane by lane.

use super::Lowering;
use super::expr::Want;
use super::lanes::Val;
use crate::tile::mir::Value;
use codelet_ir::isa::Opcode::*;
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, UnaryOp};
use codelet_ir::types::Type;

impl Lowering<'_> {
    /// Gives the low bits of `value` the upper bits that a scalar of type `ty` has.
    pub(super) fn extend(&mut self, value: Value, ty: Type) -> Value {
        if !ty.is_signed() {
            return self.b.op_with(And, value, ty.mask());
        }
        if self.b.facts(value).max <= ty.mask() / 2 {
            return value;
        }
        let raised = self.b.op_with(Shl, value, 32 - ty.bits());
        self.b.op_with(Shrs, raised, 32 - ty.bits())
    }

    fn extend_for(&mut self, value: Value, ty: Type, want: Want) -> Value {
        if matches!(want, Want::LowBits | Want::Packed) { value } else { self.extend(value, ty) }
    }

    /// Converts between integer types, or from `bool`.
    pub(super) fn resize(&mut self, operand: &Expr, to: Type, want: Want) -> Val {
        let from = operand.ty;
        if from.size() == 4 && to.size() == 4 {
            return self.expr_for(operand, want);
        }
        let is_cut = to.size() <= from.size() && from != Type::Bool;
        let value = self.expr_for(operand, if is_cut { Want::LowBits } else { Want::Natural });
        let keeps_value = !is_cut && (to.is_signed() || !from.is_signed());
        self.map([(&value, from)], |this, [bits]| if keeps_value { bits } else { this.extend_for(bits, to, want) })
    }

    pub(super) fn integer_unary(&mut self, op: UnaryOp, operand: &Expr, want: Want) -> Val {
        let (ty, value) = (operand.ty, self.expr(operand));
        self.map([(&value, ty)], |this, [a]| {
            let result = match op {
                UnaryOp::Not => this.b.op_with(Xor, a, u32::MAX),
                UnaryOp::CountOnes => this.b.count_bits(Popc, a),
                UnaryOp::LeadingZeros => this.b.count_bits(Clz, a),
                _ if ty.is_signed() => this.b.magnitude(a),
                _ => a,
            };
            this.extend_for(result, ty, want)
        })
    }

    pub(super) fn integer_binary(&mut self, op: BinaryOp, a: &Expr, b: &Expr, want: Want) -> Val {
        use BinaryOp as Op;
        let ty = a.ty;
        let ignores_upper_bits = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Shl);
        let is_bitwise = matches!(op, Op::And | Op::Or | Op::Xor);
        let is_loose = ignores_upper_bits || (is_bitwise && matches!(want, Want::LowBits | Want::Packed));
        let [a, b] = [a, b].map(|operand| self.expr_for(operand, if is_loose { Want::LowBits } else { Want::Natural }));
        self.map([(&a, ty), (&b, ty)], |this, [a, b]| {
            let result = this.arithmetic(op, a, b, ty);
            let may_overflow = ignores_upper_bits || op == Op::Div;
            if may_overflow { this.extend_for(result, ty, want) } else { result }
        })
    }

    pub(super) fn arithmetic(&mut self, op: BinaryOp, a: Value, b: Value, ty: Type) -> Value {
        let signed = ty.is_signed();
        let opcode = match op {
            BinaryOp::Add => Add,
            BinaryOp::Sub => Sub,
            BinaryOp::Mul => Mul,
            BinaryOp::And => And,
            BinaryOp::Or => Or,
            BinaryOp::Xor => Xor,
            BinaryOp::Min => Min,
            BinaryOp::Max => Max,
            BinaryOp::Shl => Shl,
            BinaryOp::Shr if signed => Shrs,
            BinaryOp::Shr => Shr,
            BinaryOp::Div | BinaryOp::Rem => {
                let (quotient, remainder) = if signed { self.b.divide_signed(a, b) } else { self.b.divide(a, b) };
                return if op == BinaryOp::Div { quotient } else { remainder };
            }
        };
        match opcode {
            Min | Max if !signed => self.b.unsigned_extreme(opcode, a, b),
            Shl | Shr | Shrs => {
                let count = self.b.op_with(And, b, ty.bits() - 1);
                self.b.op(opcode, a, count)
            }
            _ => self.b.op(opcode, a, b),
        }
    }

    pub(super) fn compare(&mut self, op: CompareOp, a: Value, b: Value, ty: Type) -> Value {
        match op {
            CompareOp::Eq => self.b.op(Cmpeq, a, b),
            CompareOp::Ne => self.b.op(Cmpne, a, b),
            CompareOp::Lt => self.less(a, b, ty),
            CompareOp::Gt => self.less(b, a, ty),
            CompareOp::Le => self.compare(CompareOp::Ge, b, a, ty),
            CompareOp::Ge => {
                let less = self.less(a, b, ty);
                self.b.op_with(Cmpeq, less, 0)
            }
        }
    }

    fn less(&mut self, a: Value, b: Value, ty: Type) -> Value {
        let opcode = if ty.is_signed() { Cmpslt } else { Cmpult };
        // Only the second operand can be an immediate.
        match self.b.as_const(a).filter(|&k| k < 0x7FFF && (k == 0 || self.group.lanes == 1)) {
            Some(k) if k > 0 || !ty.is_signed() => {
                let at_most = self.b.op_with(opcode, b, k + 1);
                self.b.op_with(Cmpeq, at_most, 0)
            }
            _ => self.b.op(opcode, a, b),
        }
    }
}
