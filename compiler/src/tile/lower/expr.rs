//! Lowers expressions: leaves, selects and logic here, arithmetic in `integer` and `float`.

use super::Lowering;
use super::lanes::{List, Val};
use crate::analysis::nodes;
use crate::tile::mir::{Class, Value};
use codelet_ir::isa::Opcode;
use codelet_ir::loops::{BinaryOp, Expr, ExprKind, UnaryOp};
use codelet_ir::types::Type;

/// What the user of an expression will do with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Want {
    /// Compute with it: floats packed, integers lane by lane.
    Natural,
    /// The same, but a narrow integer need not be extended.
    LowBits,
    /// Move it about whole, as a store does. A narrow integer need not be extended.
    Packed,
    /// Use it lane by lane.
    Scalars,
}

impl Lowering<'_> {
    pub(super) fn expr(&mut self, expr: &Expr) -> Val {
        self.expr_for(expr, Want::Natural)
    }

    /// An expression that is the same in every lane, or whose first lane is all that matters.
    pub(super) fn scalar(&mut self, expr: &Expr) -> Value {
        let value = self.expr(expr);
        self.first_lane(&value, expr.ty)
    }

    pub(super) fn expr_for(&mut self, expr: &Expr, want: Want) -> Val {
        let ty = expr.ty;
        if want == Want::Packed
            && let Some(value) = self.rearranged(expr).or_else(|| self.by_words(expr))
        {
            return value;
        }
        match &expr.kind {
            ExprKind::Const(bits) => Val::Same(self.literal(ty, *bits)),
            ExprKind::Var(var) => self.read((*var).into()),
            ExprKind::Member(field) => Val::Same(self.member(*field)),
            ExprKind::Len(field, None) => Val::Same(self.length(*field, None)),
            ExprKind::Len(field, Some(row)) => {
                let row = self.expr(row);
                self.map([(&row, Type::U32)], |this, [row]| this.length(*field, Some(row)))
            }
            ExprKind::Load(place) => self.load(place, want),
            ExprKind::WorkerId => Val::Same(self.worker_id()),
            ExprKind::Select(condition, yes, no) => self.select_expr(condition, yes, no, want),
            ExprKind::Bitcast(operand) => self.bitcast(operand, ty, want),
            ExprKind::Convert(operand) if !ty.is_float() && !operand.ty.is_float() => self.resize(operand, ty, want),
            ExprKind::Convert(operand) => self.convert(operand, ty),
            ExprKind::Unary(UnaryOp::Not, operand) if ty == Type::Bool => {
                let value = self.expr(operand);
                self.not(&value)
            }
            ExprKind::Unary(op, operand) if ty.is_float() => self.float_unary(*op, operand, ty),
            ExprKind::Unary(op, operand) => self.integer_unary(*op, operand, want),
            ExprKind::Binary(op, a, b) if ty.is_integer() => self.integer_binary(*op, a, b, want),
            ExprKind::Binary(op, a, b) => {
                let (a, b) = self.operands_in_order(a, b);
                if ty.is_float() { self.float_binary(*op, &a, &b, ty) } else { self.logical(*op, &a, &b) }
            }
            _ if let Some(tested) = expr.as_nan_test() => {
                let value = self.expr_for(tested, Want::Packed);
                self.is_nan(&value, tested.ty)
            }
            ExprKind::Compare(op, a, b) => {
                let (operand_type, (a, b)) = (a.ty, self.operands_in_order(a, b));
                if operand_type.is_float() {
                    return self.float_compare(*op, &a, &b, operand_type);
                }
                self.map([(&a, operand_type), (&b, operand_type)], |this, [a, b]| this.compare(*op, a, b, operand_type))
            }
            ExprKind::Clamp(x, low, high) => {
                let [x, low, high] = [x, low, high].map(|operand| self.expr(operand));
                self.clamp(&x, &low, &high, ty)
            }
        }
    }

    /// The larger goes first, since then the fewest values wait in registers, as Sethi and Ullman showed. Of two loads
    /// the simpler does, since the other may be addressed from it.
    fn operands_in_order(&mut self, a: &Expr, b: &Expr) -> (Val, Val) {
        let are_loads = matches!((&a.kind, &b.kind), (ExprKind::Load(x), ExprKind::Load(y)) if x.array == y.array);
        let is_b_first = if are_loads { nodes(b) < nodes(a) } else { nodes(b) > 2 * nodes(a) };
        if is_b_first {
            let b = self.expr(b);
            return (self.expr(a), b);
        }
        (self.expr(a), self.expr(b))
    }

    pub(super) fn literal(&mut self, ty: Type, bits: u32) -> Value {
        match ty {
            Type::F16 => self.b.constant(Class::Aux, bits * 0x1_0001),
            Type::F32 => self.b.constant(Class::Aux, bits),
            _ => self.b.int(ty.integer(bits) as u32),
        }
    }

    fn bitcast(&mut self, operand: &Expr, to: Type, want: Want) -> Val {
        let from = operand.ty;
        match self.expr_for(operand, if to.is_float() || want == Want::Packed { Want::Packed } else { Want::Scalars }) {
            Val::Packed(parts) if self.group.lanes > 1 => Val::Packed(parts),
            value => self.map([(&value, from)], |this, [bits]| match to {
                _ if from == to => bits,
                Type::F32 => this.b.in_aux(bits),
                Type::F16 => {
                    let both = this.b.permute(Opcode::Sort4x16lo, bits, bits);
                    this.b.in_aux(both)
                }
                _ => {
                    let bits = this.b.in_main(bits);
                    this.extend(bits, to)
                }
            }),
        }
    }

    /// The width of the lanes of a `bool` that is held in aux registers.
    fn mask_width(&self, value: &Val) -> Option<Type> {
        match value {
            Val::Mask(width, _) => Some(*width),
            Val::Same(mask) if self.b.class(*mask) == Class::Aux => Some(Type::F32),
            _ => None,
        }
    }

    pub(super) fn not(&mut self, value: &Val) -> Val {
        if self.mask_width(value).is_none() {
            return self.map([(value, Type::Bool)], |this, [truth]| this.b.op_with(Opcode::Cmpeq, truth, 0));
        }
        let mut inverse = value.clone();
        inverse.values_mut().iter_mut().for_each(|mask| *mask = self.b.invert(*mask));
        inverse
    }

    pub(super) fn logical(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Val {
        let opcode = match op {
            BinaryOp::And | BinaryOp::Min | BinaryOp::Mul => Opcode::And,
            BinaryOp::Or | BinaryOp::Max => Opcode::Or,
            _ => Opcode::Xor,
        };
        match (a, b) {
            (Val::Same(x), Val::Same(y)) if self.mask_width(a).and(self.mask_width(b)).is_some() => {
                return Val::Same(self.mask_logic(opcode, *x, *y));
            }
            (Val::Mask(width, _), _) | (_, Val::Mask(width, _)) => {
                let (a, b) = (self.mask(a, *width), self.mask(b, *width));
                return Val::Mask(*width, a.into_iter().zip(b).map(|(a, b)| self.mask_logic(opcode, a, b)).collect());
            }
            _ => {}
        }
        self.map([(a, Type::Bool), (b, Type::Bool)], |this, [a, b]| this.b.op(opcode, a, b))
    }

    /// The aux lane has no `xor`.
    fn mask_logic(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        if opcode != Opcode::Xor {
            return self.b.logic(opcode, a, b);
        }
        let [either, both] = [Opcode::Or, Opcode::And].map(|opcode| self.b.logic(opcode, a, b));
        let not_both = self.b.invert(both);
        self.b.logic(Opcode::And, either, not_both)
    }

    fn select_expr(&mut self, condition: &Expr, yes: &Expr, no: &Expr, want: Want) -> Val {
        let condition = self.expr(condition);
        // With the condition in main registers, words that only come from memory are best selected there too.
        let is_moved = |arm: &Expr| matches!(arm.kind, ExprKind::Load(_) | ExprKind::Const(_) | ExprKind::Member(_));
        // The bits of floats are in aux registers already.
        let is_bits = |arm: &Expr| matches!(&arm.kind, ExprKind::Bitcast(from) if from.ty == Type::F32);
        let are_bits = [(yes, no), (no, yes)].iter().any(|(a, b)| is_bits(a) && (is_bits(b) || b.as_const().is_some()));
        let want = match want {
            _ if are_bits && matches!(condition, Val::Mask(..)) => Want::Packed,
            _ if self.mask_width(&condition).is_some() && self.group.lanes > 1 => want,
            _ if yes.ty == Type::F32 && is_moved(yes) && is_moved(no) => Want::Scalars,
            Want::Packed if !yes.ty.is_float() => Want::LowBits,
            _ => want,
        };
        let (a, b) = (self.expr_for(yes, want), self.expr_for(no, want));
        self.select(&condition, &a, &b, yes.ty)
    }

    pub(super) fn select(&mut self, condition: &Val, yes: &Val, no: &Val, ty: Type) -> Val {
        let is_packed = |value: &Val| matches!(value, Val::Packed(_));
        let is_mask = matches!(condition, Val::Mask(..));
        let in_aux = if ty.is_float() {
            is_mask || is_packed(yes) || is_packed(no)
        } else {
            is_mask && (is_packed(yes) || is_packed(no) && yes.as_same().is_some())
        };
        if in_aux && ty.size() > 1 && self.group.lanes > 1 {
            let lanes_type = if ty.size() == 2 { Type::F16 } else { Type::F32 };
            let (masks, yes, no) = (self.mask(condition, lanes_type), self.packed(yes, ty), self.packed(no, ty));
            return Val::Packed((0..masks.len()).map(|i| self.b.blend(masks[i], yes[i], no[i])).collect::<List>());
        }
        let is_in_main = self.mask_width(condition).is_none();
        self.map([(condition, Type::Bool), (yes, ty), (no, ty)], |this, [truth, yes, no]| {
            let b = &mut this.b;
            if !ty.is_float() {
                b.select(truth, yes, no)
            } else if is_in_main && !b.is_from_mask(truth) {
                let [yes, no] = [yes, no].map(|arm| b.in_main(arm));
                let chosen = b.select(truth, yes, no);
                b.in_aux(chosen)
            } else {
                let mask = b.mask_of(truth);
                b.blend(mask, yes, no)
            }
        })
    }
}
