//! Runs neighbouring stores of scalar code side by side, such as those to the channels of a pixel.
//!
//! Where their expressions have the same form, one instruction serves them all. Last lanes that only store
//! zero work on zeros meanwhile, which can neither overflow nor trap.

use super::lanes::{List, Val};
use super::{Group, Lowering};
use crate::analysis::Affine;
use crate::tile::mir::Class;
use crate::tile::shape::has_long_division;
use codelet_ir::isa::Opcode::Sort4x16lo;
use codelet_ir::loops::{BinaryOp, Expr, ExprKind, Place, Stmt, StmtKind};
use codelet_ir::types::Type;

/// How many elements `place` lies above `first`, if that is known.
fn gap(first: &Place, place: &Place) -> Option<i32> {
    let [from, to] = [first, place].map(|place| Affine::of(&place.index, &|_| None));
    to.minus(&from).as_constant().filter(|_| (first.array, &first.row) == (place.array, &place.row))
}

/// The stores to consecutive elements that `block` starts with, each with the number of statements up to its end.
/// None of them reads what an earlier one writes.
fn run_of(block: &[Stmt]) -> Vec<(&Place, &Expr, usize)> {
    let mut run: Vec<(&Place, &Expr, usize)> = Vec::new();
    for (stmt, end) in block.iter().zip(1..) {
        match &stmt.kind {
            StmtKind::Assert(..) | StmtKind::Print(_) if !run.is_empty() => {}
            StmtKind::Store(place, value) if value.ty.is_float() && run.len() < 4 => {
                let (first, earlier) = (run.first().map_or(place, |first| first.0), 0..run.len() as i32);
                let mut rereads = |part: &Expr| match &part.kind {
                    ExprKind::Load(from) if from.array == first.array => {
                        gap(first, from).is_none_or(|gap| earlier.contains(&gap))
                    }
                    _ => false,
                };
                let is_awkward = |expr: &&Expr| expr.any(&mut rereads) || has_long_division(expr);
                if gap(first, place) != Some(earlier.end) || stmt.exprs().iter().any(is_awkward) {
                    break;
                }
                run.push((place, value, end));
            }
            _ => break,
        }
    }
    run
}

impl Lowering<'_> {
    /// Lowers the stores that `block` starts with, if they fill an aligned word or two. Gives the number of statements done.
    pub(super) fn stores_side_by_side(&mut self, block: &[Stmt]) -> usize {
        let run = if self.group.lanes == 1 && self.feed.is_none() { run_of(block) } else { Vec::new() };
        let [(place, value, _), _, ..] = run[..] else { return 0 };
        self.b.at = block[0].at;
        let (ty, address) = (value.ty, self.addresses(place, 1, false)[0]);
        let fits = |&lanes: &u32| {
            lanes as usize <= run.len() && lanes * ty.size() <= 8 && self.residue(address, lanes * ty.size()) == Some(0)
        };
        let Some(lanes) = [4, 2].into_iter().find(fits) else { return 0 };
        let run = &run[..lanes as usize];
        let real = run.iter().rposition(|store| store.1.as_const() != Some(0)).map_or(1, |last| last + 1);
        let values: Vec<&Expr> = run[..real].iter().map(|store| store.1).collect();

        let outer = std::mem::replace(&mut self.group, Group { lanes, lockstep: 1, ..Group::default() });
        let value = self.across(&values, false, &outer);
        let words = self.without_spare_lanes(&value, ty, real);
        self.store_words(address, &words);
        self.group = outer;
        run[run.len() - 1].2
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

    /// One expression in each lane, and zero in the lanes that are left. A factor may have anything there instead.
    fn across(&mut self, exprs: &[&Expr], is_factor: bool, outer: &Group) -> Val {
        use BinaryOp::*;
        let (first, is_full) = (exprs[0], exprs.len() == self.group.lanes as usize);
        let is_uniform = |exprs: &[&Expr]| exprs.iter().all(|expr| *expr == exprs[0]);
        let operands = |position: usize| exprs.iter().map(|expr| expr.operands()[position]).collect::<Vec<_>>();
        let has_same_form = exprs.iter().all(|expr| match (&first.kind, &expr.kind) {
            (ExprKind::Binary(ours, ..), ExprKind::Binary(theirs, ..)) => ours == theirs,
            (ExprKind::Convert(ours), ExprKind::Convert(theirs)) => ours.ty == theirs.ty,
            _ => false,
        });
        match &first.kind {
            _ if is_uniform(exprs) && (is_full || is_factor) => {
                Val::Same(self.as_scalar(outer, |this| this.scalar(first)))
            }
            &ExprKind::Binary(op @ (Add | Sub | Mul | Min | Max), ..) if has_same_form && first.ty.is_float() => {
                let sides = [0, 1].map(operands);
                let [a, b] =
                    [0, 1].map(|side| self.across(&sides[side], op == Mul && !is_uniform(&sides[1 - side]), outer));
                self.float_binary(op, &a, &b, first.ty)
            }
            ExprKind::Convert(operand) if has_same_form && first.ty.is_float() && operand.ty != Type::Bool => {
                let value = self.across(&operands(0), false, outer);
                self.converted(value, operand.ty, first.ty)
            }
            _ => self.load_across(exprs, outer).unwrap_or_else(|| {
                let mut lanes: List =
                    exprs.iter().map(|expr| self.as_scalar(outer, |this| this.scalar(expr))).collect();
                lanes.resize(self.group.lanes as usize, self.literal(first.ty, 0));
                Val::Each(lanes)
            }),
        }
    }

    /// One load for all lanes, if they read consecutive floats that start aligned.
    fn load_across(&mut self, exprs: &[&Expr], outer: &Group) -> Option<Val> {
        let place = |expr| if let &Expr { kind: ExprKind::Load(ref place), .. } = expr { Some(&**place) } else { None };
        let (first, ty) = (place(exprs[0])?, exprs[0].ty);
        let bytes = self.group.lanes * ty.size();
        let are_consecutive =
            exprs.iter().zip(0..).all(|(expr, lane)| place(expr).and_then(|place| gap(first, place)) == Some(lane));
        // What lies past them may be another worker's, or unset.
        let may_read = exprs.len() == self.group.lanes as usize || self.is_read_only(first.array);
        (are_consecutive && may_read && ty.is_float() && bytes <= 8).then_some(())?;
        let address = self.as_scalar(outer, |this| this.addresses(first, 1, false)[0]);
        self.residue(address, bytes).filter(|&skew| skew == 0)?;
        let parts =
            if bytes == 8 { self.load_pair(address, ty) } else { List::from_slice(&[self.load_word(address, ty)]) };
        let words = self.without_spare_lanes(&Val::Packed(parts), ty, exprs.len());
        Some(Val::Packed(self.b.pairs(&words)))
    }
}
