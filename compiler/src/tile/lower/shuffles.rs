//! Moves lanes about with permutes, so that memory is still read and written in whole words.
//!
//! That serves accesses that go backwards, stores that interleave the channels of a record, and integers that only
//! change their width or have their halves rearranged.

use super::Lowering;
use super::expr::Want;
use super::lanes::{List, Val};
use crate::tile::mir::{Class, Value};
use crate::tile::pack::consecutive_stores;
use codelet_ir::isa::Opcode::*;
use codelet_ir::loops::{BinaryOp, Expr, ExprKind, Place, Stmt};
use codelet_ir::types::Type;

/// Sixteen bits of an integer: zeros, or the lower or upper half of something that comes packed.
type Half<'a> = Option<(&'a Expr, bool)>;

impl Lowering<'_> {
    /// The lanes of an access with stride -1, if they fill aligned words.
    pub(super) fn load_reversed(&mut self, place: &Place, ty: Type) -> Option<Val> {
        let lowest = self.lowest_of_reversed(place, ty)?;
        let parts = self.load_words(lowest, ty);
        let words = self.b.words(&parts);
        let words = self.reversed(&words, ty);
        Some(Val::Packed(if ty.size() == 1 { words } else { self.b.pairs(&words) }))
    }

    /// Tells whether it could store the lanes in that way.
    pub(super) fn store_reversed(&mut self, place: &Place, value: &Val, ty: Type) -> bool {
        let Some(lowest) = self.lowest_of_reversed(place, ty) else { return false };
        let words = self.packed_words(value, ty);
        let words = self.reversed(&words, ty);
        self.store_words(lowest, &words);
        true
    }

    fn lowest_of_reversed(&mut self, place: &Place, ty: Type) -> Option<super::memory::Address> {
        let bytes = self.group.lanes * ty.size();
        if self.lane_stride(place) != Some(-1) || self.group.lanes == 1 || bytes < 4 || self.group.real_lanes.is_some()
        {
            return None;
        }
        let lowest = self.addresses(place, 1, false)[0].plus(ty.size() as i32 - bytes as i32);
        // Words that are loaded one by one need no permute to be in either order.
        let alignment = if ty.size() == 4 { 8 } else { 4 };
        (self.residue(lowest, alignment) == Some(0)).then_some(lowest)
    }

    fn reversed(&mut self, words: &[Value], ty: Type) -> List {
        let mut reversed = List::new();
        for &word in words.iter().rev() {
            reversed.push(match ty.size() {
                4 => word,
                2 => self.b.permute(Roll16, word, word),
                _ => {
                    let word = self.b.in_main(word);
                    let rolled = self.b.op(Roll16, word, word);
                    self.b.machine(Swap8, Class::Main, [rolled])
                }
            });
        }
        reversed
    }

    /// Lowers the stores that `block` starts with, if all their lanes together fill whole words. Gives how many it
    /// has done.
    pub(super) fn interleaved_stores(&mut self, block: &[Stmt]) -> usize {
        let run = consecutive_stores(block);
        let [(place, value), _, ..] = run[..] else { return 0 };
        let (ty, lanes) = (value.ty, self.group.lanes);
        let channels = match self.lane_stride(place) {
            _ if lanes == 1 && ty.size() < 4 => 4 / ty.size() as usize,
            Some(stride @ 2..) if lanes > 1 => stride as usize,
            _ => return 0,
        };
        let fills_words = (lanes * channels as u32 * ty.size()).is_multiple_of(4);
        if channels > run.len() || !fills_words || self.group.real_lanes.is_some() || self.feed.is_some() {
            return 0;
        }
        self.b.at = block[0].at;
        let first = self.addresses(place, 1, false)[0];
        if self.residue(first, if ty.size() == 4 { 8 } else { 4 }) != Some(0) {
            return 0;
        }
        let want = if ty.is_float() { Want::Natural } else { Want::LowBits };
        let values: Vec<Val> = run[..channels].iter().map(|store| self.expr_for(store.1, want)).collect();
        let mut elements = List::new();
        for lane in 0..lanes {
            elements.extend(values.iter().map(|value| self.lane(value, ty, lane)).collect::<List>());
        }
        let words = self.words_of(elements, ty);
        self.store_words(first, &words);
        channels
    }

    /// The lanes of an integer expression that only moves halves or bytes about.
    pub(super) fn rearranged(&mut self, expr: &Expr) -> Option<Val> {
        let (ty, lanes) = (expr.ty, self.group.lanes);
        if lanes == 1 || !ty.is_integer() || self.comes_packed(expr) {
            return None;
        }
        let wanted = self.halves_of(expr)?;
        let zero = self.b.constant(Class::Aux, 0);
        let mut halves: Vec<Vec<(Value, bool)>> = vec![Vec::new(); lanes as usize];
        for half in wanted {
            let Some((source, upper)) = half else {
                halves.iter_mut().for_each(|own| own.push((zero, false)));
                continue;
            };
            let value = self.expr_for(source, Want::Packed);
            let words = self.packed_words(&value, source.ty);
            for (lane, own) in halves.iter_mut().enumerate() {
                own.push(if source.ty.size() == 4 { (words[lane], upper) } else { (words[lane / 2], lane % 2 == 1) });
            }
        }
        let words: List = halves.concat().chunks(2).map(|two| self.word_of_halves(two[0], two[1])).collect();
        let is_in_aux = words.iter().all(|&word| self.b.class(word) == Class::Aux);
        Some(Val::Packed(if is_in_aux { self.b.pairs(&words) } else { words }))
    }

    pub(super) fn comes_packed(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Load(place) => matches!(self.lane_stride(place), Some(1 | -1)) && self.group.real_lanes.is_none(),
            ExprKind::Bitcast(float) => float.ty.is_float() && self.group.shape.varies(float),
            _ => false,
        }
    }

    /// The halves of one lane, lowest first.
    fn halves_of<'a>(&self, expr: &'a Expr) -> Option<Vec<Half<'a>>> {
        let count = expr.ty.size() as usize / 2;
        if count == 0 {
            return None;
        }
        if self.comes_packed(expr) {
            return Some((0..count).map(|half| Some((expr, half == 1))).collect());
        }
        match &expr.kind {
            ExprKind::Convert(from) | ExprKind::Bitcast(from) if from.ty.is_integer() => {
                let mut halves = self.halves_of(from)?;
                let extends_sign = from.ty.is_signed() && halves.len() < count;
                halves.resize(count, None);
                (!extends_sign).then_some(halves)
            }
            ExprKind::Binary(op, a, b) if count == 2 => {
                let halves = self.halves_of(a)?;
                match (op, b.as_const()) {
                    (BinaryOp::Shl, Some(16)) | (BinaryOp::Mul, Some(0x1_0000)) => Some(vec![None, halves[0]]),
                    (BinaryOp::Shr, Some(16)) | (BinaryOp::Div, Some(0x1_0000)) if !expr.ty.is_signed() => {
                        Some(vec![halves[1], None])
                    }
                    (BinaryOp::And, Some(0xFFFF)) => Some(vec![halves[0], None]),
                    (BinaryOp::And, Some(0xFFFF_0000)) => Some(vec![None, halves[1]]),
                    (BinaryOp::Or | BinaryOp::Add | BinaryOp::Xor, None) => {
                        let both = halves.into_iter().zip(self.halves_of(b)?);
                        both.map(|(a, b)| (a.is_none() || b.is_none()).then(|| a.or(b))).collect()
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Each half is given as a word, and whether it is the upper one.
    fn word_of_halves(&mut self, (low, low_side): (Value, bool), (high, high_side): (Value, bool)) -> Value {
        let is_zero = |word: Value| self.b.as_const(word) == Some(0);
        let sides = match (is_zero(low), is_zero(high)) {
            (true, _) => (high_side, high_side),
            (_, true) => (low_side, low_side),
            _ => (low_side, high_side),
        };
        match sides {
            (false, false) => self.b.permute(Sort4x16lo, low, high),
            (true, true) => self.b.permute(Sort4x16hi, low, high),
            (true, false) => self.b.permute(Roll16, low, high),
            (false, true) if low == high => low,
            (false, true) => {
                let upper = self.half_lane(high, true);
                self.b.permute(Sort4x16lo, low, upper)
            }
        }
    }
}
