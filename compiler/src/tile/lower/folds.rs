//! Lowers the reductions whose order does not matter: extremes, counts, `any`, `all` and integer totals.
//!
//! Where the terms come from floats, a register pair holds a partial result for each lane, and they are joined after
//! the loop. So no trip has to cross to the main lane.

use super::Lowering;
use super::float::{ABS_MAX, ADD, MAX, MIN, MUL, NE};
use super::flow::Slot;
use super::lanes::Val;
use crate::analysis::{assigned_in, reads_in};
use crate::loops::reductions::folds;
use crate::tile::mir::{Class, Value};
use crate::tile::shape::Shape;
use codelet_ir::isa::Opcode::*;
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind, Stmt, UnaryOp, Var};
use codelet_ir::types::Type;

/// An `f32` counts exactly up to here.
const LARGEST_COUNT: u32 = 1 << 24;

/// What the pair of a reduction holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Held {
    Extremes,
    /// The largest magnitudes, or NaN before the first.
    Magnitudes,
    /// As `f32`.
    Counts,
    /// Masks of the lanes that have decided a `bool`.
    Decided,
    /// Their complements.
    Undecided,
    /// Zero times every term, which is NaN unless all are finite.
    Products(Type),
}

#[derive(Clone, Copy)]
pub struct Partials {
    var: Var,
    op: BinaryOp,
    held: Held,
    pub slot: Slot,
}

/// The `bool` under the term of an `any` or an `all`, and whether the outcome is decided where that is false.
fn tested(op: BinaryOp, term: &Expr) -> (&Expr, bool) {
    match &term.kind {
        ExprKind::Unary(UnaryOp::Not, inverse) => (inverse, op == BinaryOp::Or),
        _ => (term, op == BinaryOp::And),
    }
}

/// The float that `truth` finds to be finite.
fn finite(truth: &Expr) -> Option<&Expr> {
    let ExprKind::Compare(op, left, right) = &truth.kind else { return None };
    let (largest, infinity) = if left.ty == Type::F16 { (0x7BFF, 0x7C00) } else { (0x7F7F_FFFF, 0x7F80_0000) };
    match (op, &left.kind, right.as_const().filter(|_| left.ty.is_float())?) {
        (CompareOp::Le, ExprKind::Unary(UnaryOp::Abs, x), bits) if bits == largest => Some(x),
        (CompareOp::Lt, ExprKind::Unary(UnaryOp::Abs, x), bits) if bits == infinity => Some(x),
        (CompareOp::Eq, ExprKind::Binary(BinaryOp::Sub, x, same), 0) if x == same => Some(x),
        _ => None,
    }
}

/// The float whose magnitude a maximum takes.
fn magnitude(op: BinaryOp, term: &Expr) -> Option<&Expr> {
    match &term.kind {
        ExprKind::Unary(UnaryOp::Abs, x) if op == BinaryOp::Max && term.ty.is_float() => Some(x),
        _ => None,
    }
}

fn compares_floats(expr: &Expr) -> bool {
    expr.any(&mut |part| matches!(&part.kind, ExprKind::Compare(_, a, _) if a.ty.is_float()))
}

/// The `bool` whose trips an integer sum counts.
fn counted(term: &Expr) -> Option<&Expr> {
    match &term.kind {
        ExprKind::Convert(truth) if truth.ty == Type::Bool && term.ty.is_integer() => Some(truth),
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
        let is_countable = self.b.facts(trips).max < LARGEST_COUNT;
        let mut partials = Vec::new();
        for (var, op, term) in folds(body) {
            let lasting = self.lasting_partials.iter().find(|partials| partials.var == var).copied();
            partials.extend(lasting.or_else(|| self.new_partials(var, op, term, is_countable)));
        }
        partials
    }

    fn new_partials(&mut self, var: Var, op: BinaryOp, term: &Expr, is_countable: bool) -> Option<Partials> {
        let may_make_nans = !self.options.traps;
        let held = match op {
            _ if may_make_nans && magnitude(op, term).is_some() => Held::Magnitudes,
            _ if term.ty.is_float() => Held::Extremes,
            _ if !compares_floats(term) => return None,
            BinaryOp::And | BinaryOp::Or if term.ty == Type::Bool => match tested(op, term) {
                (truth, true) if may_make_nans => finite(truth).map_or(Held::Undecided, |x| Held::Products(x.ty)),
                (_, true) => Held::Undecided,
                _ => Held::Decided,
            },
            BinaryOp::Add if counted(term).is_some() && is_countable => Held::Counts,
            _ => return None,
        };
        let zeros = self.b.constant(Class::AuxPair, 0);
        let pair = match held {
            Held::Extremes => {
                let first = self.get(var.into());
                self.b.join(first, first)
            }
            // All ones is a quiet NaN.
            Held::Magnitudes | Held::Undecided => self.b.invert(zeros),
            _ => zeros,
        };
        Some(Partials { var, op, held, slot: self.new_slot(pair) })
    }

    /// The partial results of each `any` or `all` that an outer loop can keep from one inner loop to the next.
    pub(super) fn lasting_partials_of(&mut self, body: &[Stmt]) -> Vec<Partials> {
        let (reads, mut lasting) = (reads_in(body), Vec::new());
        for stmt in body.iter().filter(|stmt| Shape::of(self.kernel, stmt).is_ok()) {
            let others = || body.iter().filter(|other| !std::ptr::eq(*other, stmt)).map(std::slice::from_ref);
            for (var, op, term) in folds(stmt.blocks()[0]) {
                let is_alone = reads[&var] == 1 && !others().any(|other| assigned_in(other).contains(&var));
                if term.ty == Type::Bool && is_alone {
                    lasting.extend(self.new_partials(var, op, term, false));
                }
            }
        }
        lasting
    }

    fn is_lasting(&self, slot: Slot) -> bool {
        self.lasting_partials.iter().any(|partials| partials.slot == slot)
    }

    pub(super) fn drop_partials(&mut self, partials: Partials) {
        if !self.is_lasting(partials.slot) {
            self.forget(partials.slot);
        }
    }

    /// Joins the partial results to their variables.
    pub(super) fn close_partials(&mut self, partials: &[Partials]) {
        for &Partials { var, op, held, slot } in partials {
            if self.is_lasting(slot) {
                continue;
            }
            let (ty, pair) = (self.kernel.var_type(var), self.get(slot));
            let (words, old) = (self.b.words(&[pair]), self.get(var.into()));
            let new = match held {
                Held::Extremes | Held::Magnitudes => {
                    let family = if op == BinaryOp::Min { MIN } else { MAX };
                    let word = self.float_op(family, words[0], words[1], ty);
                    let swapped = (ty == Type::F16).then(|| self.b.permute(Roll16, word, word));
                    let extreme = swapped.map_or(word, |swapped| self.float_op(family, word, swapped, ty));
                    if held == Held::Magnitudes { self.float_op(family, old, extreme, ty) } else { extreme }
                }
                Held::Counts => {
                    let total = self.float_op(ADD, words[0], words[1], Type::F32);
                    let count = self.b.machine(F32toui32, Class::Aux, [total]);
                    let count = self.b.in_main(count);
                    let sum = self.b.op(Add, old, count);
                    self.extend(sum, ty)
                }
                Held::Decided | Held::Undecided | Held::Products(_) => {
                    let masks = match held {
                        Held::Products(of) => self.float_op(NE, pair, pair, of),
                        Held::Undecided => self.b.invert(pair),
                        _ => pair,
                    };
                    self.decided(&Val::Mask(Type::F32, [masks].into_iter().collect()), op, old)
                }
            };
            self.set(var.into(), new);
            self.forget(slot);
        }
    }

    /// Joins the terms of all lanes to a variable, or to its partial results.
    pub(super) fn fold_lanes(&mut self, var: Var, op: BinaryOp, term: &Expr) {
        let partials = self.group.partials.iter().find(|partials| partials.var == var).copied();
        if partials.is_some_and(|partials| self.fold_into_pair(partials, term)) {
            return;
        }
        let truth = counted(term).filter(|_| op == BinaryOp::Add);
        let (ty, terms) = (term.ty, self.expr(truth.unwrap_or(term)));
        let old = self.get(var.into());
        let new = match op {
            BinaryOp::Or if ty == Type::Bool => self.decided(&terms, op, old),
            BinaryOp::And if ty == Type::Bool => {
                let failing = self.not(&terms);
                self.decided(&failing, op, old)
            }
            _ if ty.is_float() => {
                let lanes = self.each(&terms, ty);
                lanes.into_iter().fold(old, |total, lane| {
                    let joined = self.float_binary(op, &Val::Same(total), &Val::Same(lane), ty);
                    self.first_lane(&joined, ty)
                })
            }
            _ => {
                let lanes = self.each(&terms, truth.unwrap_or(term).ty);
                let total = lanes.into_iter().fold(old, |total, lane| self.arithmetic(op, total, lane, ty));
                if op == BinaryOp::Add { self.extend(total, ty) } else { total }
            }
        };
        self.set(var.into(), new);
    }

    /// Tells whether the terms came in a form that the pair can take.
    fn fold_into_pair(&mut self, Partials { op, held, slot, .. }: Partials, term: &Expr) -> bool {
        let source = match held {
            Held::Extremes => Some(term),
            Held::Magnitudes => magnitude(op, term),
            Held::Counts => counted(term),
            Held::Decided | Held::Undecided => Some(tested(op, term).0),
            Held::Products(_) => finite(tested(op, term).0),
        };
        let source = source.expect("the pair was opened for this term");
        let (width, parts) = match self.expr(source) {
            Val::Mask(width, parts) => (width, parts),
            terms if source.ty.is_float() => (source.ty, self.packed(&terms, source.ty)),
            _ => return false,
        };
        let family = match held {
            Held::Extremes => Some(if op == BinaryOp::Min { MIN } else { MAX }),
            Held::Magnitudes => Some(ABS_MAX),
            Held::Products(_) => Some(MUL),
            _ => None,
        };
        for part in parts {
            let (old, is_word) = (self.get(slot), self.b.class(part) == Class::Aux);
            if let Some(family) = family.filter(|_| is_word) {
                let words = self.b.words(&[old]);
                let low = self.float_op(family, words[0], part, width);
                let new = self.b.join(low, words[1]);
                self.set(slot, new);
                continue;
            }
            // Taking a term twice changes only a count.
            let spare = if held == Held::Counts { self.b.constant(Class::Aux, 0) } else { part };
            let pair = if is_word { self.b.join(part, spare) } else { part };
            let new = match (family, held) {
                (Some(family), _) => self.float_op(family, old, pair, width),
                (_, Held::Counts) => {
                    let ones =
                        self.b.constant(Class::AuxPair, if width == Type::F16 { 0x3C00_3C00 } else { 1f32.to_bits() });
                    let hits = self.b.logic(And, pair, ones);
                    let counts =
                        if width == Type::F16 { self.b.machine(F16v4sum, Class::AuxPair, [hits]) } else { hits };
                    self.float_op(ADD, old, counts, Type::F32)
                }
                _ => self.b.logic(if held == Held::Decided { Or } else { And }, old, pair),
            };
            self.set(slot, new);
        }
        true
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
