//! Lowers the reductions whose order does not matter: extremes, counts, `any`, `all` and integer totals.
//!
//! Where the terms come from floats, a register pair holds a partial result for each lane, and they are joined after
//! the loop. So no trip has to cross to the main lane.

use super::Lowering;
use super::float::{ADD, MAX, MIN};
use super::flow::Slot;
use super::lanes::Val;
use crate::loops::reductions::folds;
use crate::tile::mir::{Class, Value};
use codelet_ir::isa::Opcode::*;
use codelet_ir::loops::{BinaryOp, Expr, ExprKind, Stmt, Var};
use codelet_ir::types::Type;

/// An `f32` counts exactly up to here.
const LARGEST_COUNT: u32 = 1 << 24;

/// The pair of a reduction: extremes, masks of the lanes that have decided a `bool`, or counts as `f32`.
#[derive(Clone, Copy)]
pub struct Partials {
    var: Var,
    op: BinaryOp,
    pub slot: Slot,
}

fn compares_floats(expr: &Expr) -> bool {
    expr.any(&mut |part| matches!(&part.kind, ExprKind::Compare(_, a, _) if a.ty.is_float()))
}

/// The `bool` whose trips a sum counts.
fn counted(term: &Expr) -> Option<&Expr> {
    match &term.kind {
        ExprKind::Convert(truth) if truth.ty == Type::Bool => Some(truth),
        _ => None,
    }
}

impl Lowering<'_> {
    /// Whether joining the lanes of an extreme could change it, if the loop has no trips.
    pub(super) fn folds_need_a_trip(&mut self, body: &[Stmt]) -> bool {
        folds(body).into_iter().filter(|fold| fold.2.ty.is_float()).any(|(var, _, term)| {
            let first = self.get(var.into());
            let is_kept = |bits: u32| {
                !term.ty.is_nan(bits & term.ty.mask()) && (term.ty == Type::F16 || !f32::from_bits(bits).is_subnormal())
            };
            !self.b.as_const(first).is_some_and(is_kept)
        })
    }

    pub(super) fn open_partials(&mut self, body: &[Stmt], trips: Value) -> Vec<Partials> {
        let mut partials = Vec::new();
        for (var, op, term) in folds(body) {
            let is_of_masks = match op {
                BinaryOp::And | BinaryOp::Or => term.ty == Type::Bool,
                BinaryOp::Add => counted(term).is_some() && self.b.facts(trips).max < LARGEST_COUNT,
                _ => false,
            };
            let pair = if term.ty.is_float() {
                let first = self.get(var.into());
                self.b.join(first, first)
            } else if is_of_masks && compares_floats(term) {
                self.b.constant(Class::AuxPair, 0)
            } else {
                continue;
            };
            partials.push(Partials { var, op, slot: self.new_slot(pair) });
        }
        partials
    }

    /// Joins the partial results to their variables.
    pub(super) fn close_partials(&mut self, partials: &[Partials]) {
        for &Partials { var, op, slot } in partials {
            let (ty, pair) = (self.kernel.var_type(var), self.get(slot));
            let (words, old) = (self.b.words(&[pair]), self.get(var.into()));
            let new = match op {
                BinaryOp::Min | BinaryOp::Max => {
                    let family = if op == BinaryOp::Min { MIN } else { MAX };
                    let word = self.float_op(family, words[0], words[1], ty);
                    let swapped = (ty == Type::F16).then(|| self.b.permute(Roll16, word, word));
                    swapped.map_or(word, |swapped| self.float_op(family, word, swapped, ty))
                }
                BinaryOp::Add => {
                    let total = self.float_op(ADD, words[0], words[1], Type::F32);
                    let count = self.b.machine(F32toui32, Class::Aux, [total]);
                    let count = self.b.in_main(count);
                    let sum = self.b.op(Add, old, count);
                    self.extend(sum, ty)
                }
                _ => self.decided(&Val::Mask(Type::F32, [pair].into_iter().collect()), op, old),
            };
            self.set(var.into(), new);
            self.forget(slot);
        }
    }

    /// Joins the terms of all lanes to a variable, or to its partial results.
    pub(super) fn fold_lanes(&mut self, var: Var, op: BinaryOp, term: &Expr) {
        let slot = self.group.partials.iter().find(|partials| partials.var == var).map(|partials| partials.slot);
        let truth = counted(term).filter(|_| op == BinaryOp::Add);
        let (ty, mut terms) = (term.ty, self.expr(truth.unwrap_or(term)));
        if (ty, op) == (Type::Bool, BinaryOp::And) {
            terms = self.not(&terms);
        }
        if let Some(slot) = slot.filter(|_| ty.is_float() || matches!(terms, Val::Mask(..))) {
            return self.fold_into_pair(slot, op, &terms, ty);
        }
        let old = self.get(var.into());
        let new = match op {
            BinaryOp::And | BinaryOp::Or if ty == Type::Bool => self.decided(&terms, op, old),
            _ => {
                let lanes = self.each(&terms, truth.unwrap_or(term).ty);
                let total = lanes.into_iter().fold(old, |total, lane| self.arithmetic(op, total, lane, ty));
                if op == BinaryOp::Add { self.extend(total, ty) } else { total }
            }
        };
        self.set(var.into(), new);
    }

    fn fold_into_pair(&mut self, slot: Slot, op: BinaryOp, terms: &Val, ty: Type) {
        let (width, parts) = match terms {
            Val::Mask(width, parts) => (*width, parts.clone()),
            _ => (ty, self.packed(terms, ty)),
        };
        for part in parts {
            if ty == Type::F32 && self.b.class(part) == Class::Aux {
                let old = self.get(slot);
                let words = self.b.words(&[old]);
                let low = self.float_op(if op == BinaryOp::Min { MIN } else { MAX }, words[0], part, ty);
                let new = self.b.join(low, words[1]);
                return self.set(slot, new);
            }
            // Taking a term twice changes only a count.
            let spare = if op == BinaryOp::Add { self.b.constant(Class::Aux, 0) } else { part };
            let pair = if self.b.class(part) == Class::Aux { self.b.join(part, spare) } else { part };
            let old = self.get(slot);
            let new = match op {
                BinaryOp::Min => self.float_op(MIN, old, pair, ty),
                BinaryOp::Max => self.float_op(MAX, old, pair, ty),
                BinaryOp::Add => {
                    let ones =
                        self.b.constant(Class::AuxPair, if width == Type::F16 { 0x3C00_3C00 } else { 1f32.to_bits() });
                    let hits = self.b.logic(And, pair, ones);
                    let counts =
                        if width == Type::F16 { self.b.machine(F16v4sum, Class::AuxPair, [hits]) } else { hits };
                    self.float_op(ADD, old, counts, Type::F32)
                }
                _ => self.b.logic(Or, old, pair),
            };
            self.set(slot, new);
        }
    }

    /// `old`, unless any lane of `deciding` settles an `any` or an `all`.
    fn decided(&mut self, deciding: &Val, op: BinaryOp, old: Value) -> Value {
        let (is_decided, outcome) = (self.any(deciding), u32::from(op == BinaryOp::Or));
        if self.b.as_const(old) == Some(1 - outcome) {
            return self.b.op_with(if op == BinaryOp::Or { Cmpne } else { Cmpeq }, is_decided, 0);
        }
        let outcome = self.b.int(outcome);
        self.b.select(is_decided, outcome, old)
    }
}
