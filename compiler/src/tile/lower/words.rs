//! Logic on narrow integers and `bool`s, a word of lanes at a time. No bit of it reaches a neighbouring lane.

use super::Lowering;
use super::expr::Want;
use super::lanes::{List, Val};
use crate::tile::mir::Value;
use codelet_ir::isa::Opcode::{self, *};
use codelet_ir::loops::{BinaryOp, Expr, ExprKind, UnaryOp};
use codelet_ir::types::Type;

/// `bits` in every lane of a word.
fn in_each_lane(bits: u32, ty: Type) -> u32 {
    (bits & ty.mask()) * if ty.size() == 1 { 0x0101_0101 } else { 0x0001_0001 }
}

fn logic_opcode(op: BinaryOp) -> Option<Opcode> {
    [(BinaryOp::And, And), (BinaryOp::Or, Or), (BinaryOp::Xor, Xor)]
        .into_iter()
        .find(|row| row.0 == op)
        .map(|row| row.1)
}

/// The operand, whether it goes left, and by how many bits.
fn as_shift(expr: &Expr) -> Option<(&Expr, bool, u32)> {
    let ExprKind::Binary(op, operand, by) = &expr.kind else { return None };
    let by = by.as_const()?;
    let (is_left, count) = match op {
        BinaryOp::Shl => (true, by % expr.ty.bits()),
        BinaryOp::Mul if by.is_power_of_two() => (true, by.ilog2()),
        BinaryOp::Shr if !expr.ty.is_signed() => (false, by % expr.ty.bits()),
        _ => return None,
    };
    Some((operand, is_left, count))
}

impl Lowering<'_> {
    /// The lanes of `expr`, if whole words can stand for them throughout.
    pub(super) fn by_words(&mut self, expr: &Expr) -> Option<Val> {
        if self.comes_packed(expr) || !self.group.shape.varies(expr) || !self.is_wordwise(expr) {
            return None;
        }
        let is_wide = self.group.lanes * expr.ty.size() == 8 && self.suits_aux_lane(expr);
        Some(Val::Packed(if is_wide { List::from_slice(&[self.pair_of(expr)]) } else { self.words(expr) }))
    }

    fn is_wordwise(&mut self, expr: &Expr) -> bool {
        let ty = expr.ty;
        if ty.is_float() || self.group.lanes * ty.size() < 4 || self.group.lanes == 1 {
            return false;
        }
        let is_narrow = ty.size() < 4;
        match &expr.kind {
            ExprKind::Load(place) if is_narrow && self.comes_packed(expr) => {
                // Putting a word together from its parts would cost more than it saves.
                let first = self.addresses(place, 1, false)[0];
                self.residue(first, 4).is_some_and(|skew| skew == 0 || first.is_windowed)
            }
            _ if self.comes_packed(expr) || !self.group.shape.varies(expr) => true,
            ExprKind::Binary(op, a, b) if logic_opcode(*op).is_some() => {
                (is_narrow || self.suits_aux_lane(expr)) && self.is_wordwise(a) && self.is_wordwise(b)
            }
            _ if !is_narrow => false,
            ExprKind::Unary(UnaryOp::Not, operand) => self.is_wordwise(operand),
            ExprKind::Select(condition, yes, no) => [condition, yes, no].into_iter().all(|part| self.is_wordwise(part)),
            ExprKind::Convert(from) => {
                let keeps_bits = from.ty.size() < 4 && (from.ty.size() >= ty.size() || !from.ty.is_signed());
                keeps_bits && ty != Type::Bool && self.is_wordwise(from)
            }
            _ => as_shift(expr).is_some_and(|shift| self.is_wordwise(shift.0)),
        }
    }

    /// It has `and` and `or` for 64 bits, but no more.
    fn suits_aux_lane(&self, expr: &Expr) -> bool {
        match &expr.kind {
            _ if self.comes_packed(expr) || !self.group.shape.varies(expr) => self.group.lanes * expr.ty.size() == 8,
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, a, b) => self.suits_aux_lane(a) && self.suits_aux_lane(b),
            _ => false,
        }
    }

    fn pair_of(&mut self, expr: &Expr) -> Value {
        match &expr.kind {
            ExprKind::Binary(op, a, b) if self.group.shape.varies(expr) => {
                let [a, b] = [a, b].map(|operand| self.pair_of(operand));
                self.b.logic(if *op == BinaryOp::And { And } else { Or }, a, b)
            }
            _ => {
                let value = self.expr_for(expr, Want::Packed);
                self.packed(&value, expr.ty)[0]
            }
        }
    }

    /// In main registers.
    fn words(&mut self, expr: &Expr) -> List {
        let ty = expr.ty;
        match &expr.kind {
            _ if self.comes_packed(expr) || !self.group.shape.varies(expr) => self.leaf_words(expr),
            ExprKind::Binary(op, a, b) if let Some(opcode) = logic_opcode(*op) => {
                let [a, b] = [a, b].map(|operand| self.words(operand));
                a.into_iter().zip(b).map(|(a, b)| self.b.op(opcode, a, b)).collect()
            }
            ExprKind::Unary(_, operand) => {
                let ones = in_each_lane(if ty == Type::Bool { 1 } else { u32::MAX }, ty);
                self.words(operand).into_iter().map(|word| self.b.op_with(Xor, word, ones)).collect()
            }
            ExprKind::Select(condition, yes, no) => {
                let [truths, yes, no] = [condition, yes, no].map(|part| self.words(part));
                let truths = self.resized(&truths, 1, ty.size());
                (0..yes.len()).map(|at| self.blended(truths[at], yes[at], no[at], ty)).collect()
            }
            ExprKind::Convert(from) => {
                // Narrowing drops the bits that a shift by a byte would have to clear.
                let words = match as_shift(from).filter(|shift| from.ty.size() > ty.size() && !shift.1 && shift.2 <= 8)
                {
                    Some((operand, _, count)) => self.shifted(operand, false, count),
                    None => self.words(from),
                };
                self.resized(&words, from.ty.size(), ty.size())
            }
            _ => {
                let (operand, is_left, count) = as_shift(expr).expect("it is wordwise");
                let kept = in_each_lane(if is_left { ty.mask() << count } else { ty.mask() >> count }, ty);
                self.shifted(operand, is_left, count).into_iter().map(|word| self.b.op_with(And, word, kept)).collect()
            }
        }
    }

    fn shifted(&mut self, operand: &Expr, is_left: bool, count: u32) -> List {
        self.words(operand)
            .into_iter()
            .map(|word| self.b.op_with(if is_left { Shl } else { Shr }, word, count))
            .collect()
    }

    /// A load of 64 bits could not go to main registers.
    fn leaf_words(&mut self, leaf: &Expr) -> List {
        let source = if let ExprKind::Bitcast(float) = &leaf.kind { float } else { leaf };
        let words = match &source.kind {
            ExprKind::Load(place) if self.lane_stride(place) == Some(1) && self.comes_packed(source) => {
                let (first, bytes) = (self.addresses(place, 1, false)[0], self.group.lanes * leaf.ty.size());
                (0..bytes as i32).step_by(4).map(|at| self.load_word(first.plus(at), source.ty)).collect()
            }
            _ => {
                let value = self.expr_for(leaf, Want::Packed);
                self.packed_words(&value, leaf.ty)
            }
        };
        words.into_iter().map(|word| self.b.in_main(word)).collect()
    }

    /// `truths` has 0 or 1 in each lane.
    fn blended(&mut self, truths: Value, yes: Value, no: Value, ty: Type) -> Value {
        let mask = if ty == Type::Bool { truths } else { self.b.op_with(Mul, truths, ty.mask()) };
        let differences = self.b.op(Xor, yes, no);
        let changes = self.b.op(And, differences, mask);
        self.b.op(Xor, no, changes)
    }

    /// Lanes of `from` bytes as lanes of `to` bytes, cut or extended with zeros.
    fn resized(&mut self, words: &[Value], from: u32, to: u32) -> List {
        let zero = self.b.int(0);
        match (from, to) {
            (1, 2) => {
                words.iter().flat_map(|&word| [Shuf8x8lo, Shuf8x8hi].map(|half| self.b.op(half, word, zero))).collect()
            }
            (2, 1) => words.chunks(2).map(|two| self.b.op(Sort8x8lo, two[0], two[1])).collect(),
            _ => words.into(),
        }
    }
}
