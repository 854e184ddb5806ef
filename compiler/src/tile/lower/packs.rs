//! Lowers the stores of scalar code that `pack` finds to run side by side.

use super::lanes::{List, Val};
use super::{Group, Lowering};
use crate::tile::mir::Class;
use crate::tile::pack::{Pack, consecutive_stores};
use codelet_ir::isa::Opcode::Sort4x16lo;
use codelet_ir::loops::{Expr, Place, Stmt};
use codelet_ir::types::Type;

impl Lowering<'_> {
    /// Lowers the stores that `block` starts with, if they fill an aligned word or two. Gives how many it has done.
    pub(super) fn packed_stores(&mut self, block: &[Stmt]) -> usize {
        let run = if self.group.lanes == 1 && self.feed.is_none() { consecutive_stores(block) } else { Vec::new() };
        let [(place, value), _, ..] = run[..] else { return 0 };
        if !value.ty.is_float() {
            return 0;
        }
        self.b.at = block[0].at;
        let (ty, address) = (value.ty, self.addresses(place, 1, false)[0]);
        let fits = |&lanes: &u32| {
            lanes as usize <= run.len() && lanes * ty.size() <= 8 && self.residue(address, lanes * ty.size()) == Some(0)
        };
        let Some(lanes) = [4, 2].into_iter().find(fits) else { return 0 };
        let run = &run[..lanes as usize];
        let real = run.iter().rposition(|store| store.1.as_const() != Some(0)).map_or(1, |last| last + 1);
        let values: Vec<&Expr> = run[..real].iter().map(|store| store.1).collect();

        self.in_lanes(lanes, |this, outer| {
            let value = this.pack(&Pack::of(&values, run.len()), ty, outer);
            let words = this.without_spare_lanes(&value, ty, real);
            this.store_words(address, &words);
        });
        run.len()
    }

    /// `lower` is given the scalar group, in which addresses are worked out.
    pub(super) fn in_lanes<T>(&mut self, lanes: u32, lower: impl FnOnce(&mut Self, &Group) -> T) -> T {
        let outer = std::mem::replace(&mut self.group, Group { lanes, lockstep: 1, ..Group::default() });
        let result = lower(self, &outer);
        self.group = outer;
        result
    }

    pub(super) fn pack(&mut self, pack: &Pack, ty: Type, outer: &Group) -> Val {
        match pack {
            Pack::Splat(expr) => Val::Same(self.as_scalar(outer, |this| this.scalar(expr))),
            Pack::Abs(operand) => {
                let value = self.pack(operand, ty, outer);
                self.float_abs(&value, ty)
            }
            Pack::Binary(op, sides) => {
                let [a, b] = sides.each_ref().map(|side| self.pack(side, ty, outer));
                self.float_binary(*op, &a, &b, ty)
            }
            Pack::Convert(from, operand) => {
                let value = self.pack(operand, *from, outer);
                self.converted(value, *from, ty)
            }
            Pack::Load(first, loads) => {
                self.packed_load(first, ty, loads.len(), outer).unwrap_or_else(|| self.one_by_one(loads, outer))
            }
            Pack::Carried(first) => self.carried_pack(*first),
            Pack::Gather(exprs) => self.one_by_one(exprs, outer),
        }
    }

    fn one_by_one(&mut self, exprs: &[&Expr], outer: &Group) -> Val {
        let mut lanes: List = exprs.iter().map(|expr| self.as_scalar(outer, |this| this.scalar(expr))).collect();
        lanes.resize(self.group.lanes as usize, self.literal(exprs[0].ty, 0));
        Val::Each(lanes)
    }

    /// One load for the first `real` lanes, if they start aligned.
    fn packed_load(&mut self, first: &Place, ty: Type, real: usize, outer: &Group) -> Option<Val> {
        let bytes = self.group.lanes * ty.size();
        // What lies past them may be another worker's, or unset.
        let may_read = real == self.group.lanes as usize || self.is_read_only(first.array);
        if !may_read || (bytes > 8 && real < self.group.lanes as usize) {
            return None;
        }
        let address = self.as_scalar(outer, |this| this.addresses(first, 1, false)[0]);
        if self.residue(address, bytes.min(8)) != Some(0) {
            return None;
        }
        let parts = self.load_words(address, ty);
        let words = self.without_spare_lanes(&Val::Packed(parts), ty, real);
        Some(Val::Packed(self.b.pairs(&words)))
    }

    fn as_scalar<T>(&mut self, outer: &Group, lower: impl FnOnce(&mut Self) -> T) -> T {
        let lanes = std::mem::replace(&mut self.group, outer.clone());
        let result = lower(self);
        self.group = lanes;
        result
    }

    /// The words of `value`, with +0 in the lanes from `real` on.
    fn without_spare_lanes(&mut self, value: &Val, ty: Type, real: usize) -> List {
        let (mut words, zero) = (self.packed_words(value, ty), self.b.constant(Class::Aux, 0));
        for (word, start) in words.iter_mut().zip((0..).step_by(4)) {
            match (real * ty.size() as usize).saturating_sub(start) {
                0 => *word = zero,
                2 => *word = self.b.permute(Sort4x16lo, *word, zero),
                _ => {}
            }
        }
        words
    }
}
