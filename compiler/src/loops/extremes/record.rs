//! Recognises a running minimum or maximum, and the variables that note where it was found.

use crate::analysis::fold;
use crate::analysis::forms::{are_equal, chain, mentions};
use crate::loops::edit::with_value;
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind, UnaryOp, Var};
use codelet_ir::types::Type;
use std::collections::BTreeMap;

/// What a loop does as `if term > best { best = term; at = i; }` does.
pub struct Record {
    pub best: Var,
    /// `Min` or `Max`.
    pub op: BinaryOp,
    pub term: Expr,
    /// Whether a term must beat the record, and not just equal it.
    pub is_strict: bool,
    /// Whether `best` takes the bits of the winning term. Otherwise it is kept by `min` or `max`.
    pub is_selected: bool,
    /// The variables that a winning trip assigns besides, with their values.
    pub notes: Vec<(Var, Expr)>,
}

/// How a condition compares a term with the record.
struct Contest {
    op: BinaryOp,
    term: Expr,
    is_strict: bool,
    /// What else must hold for the term to win.
    masks: Vec<Expr>,
}

impl Contest {
    fn of(condition: &Expr, best: &Expr) -> Option<Contest> {
        let mut masks = chain(BinaryOp::And, condition);
        let (position, op, term, order) = masks.iter().enumerate().find_map(|(position, part)| {
            let (order, low, high) = match &part.kind {
                ExprKind::Compare(order @ (CompareOp::Lt | CompareOp::Le), low, high) => (*order, low, high),
                _ => return None,
            };
            let sides = [(BinaryOp::Max, low, high), (BinaryOp::Min, high, low)];
            sides.into_iter().find(|side| **side.1 == *best).map(|(op, _, term)| (position, op, term, order))
        })?;
        let term = (**term).clone();
        masks.remove(position);
        Some(Contest { op, term, is_strict: order == CompareOp::Lt, masks: masks.into_iter().cloned().collect() })
    }

    fn is_same(&self, other: &Contest) -> bool {
        (self.op, self.is_strict, &self.masks) == (other.op, other.is_strict, &other.masks)
            && are_equal(&self.term, &other.term)
    }
}

/// The condition and the value of `if condition { var = value }`.
fn as_guarded(var: Var, update: &Expr) -> Option<(Expr, &Expr)> {
    let ExprKind::Select(condition, yes, no) = &update.kind else { return None };
    if no.kind == ExprKind::Var(var) {
        return Some(((**condition).clone(), yes));
    }
    // The opposite of a comparison of floats holds for NaNs too, so only integers come this way.
    let ExprKind::Compare(order, a, b) = &condition.kind else { return None };
    let opposite = if *order == CompareOp::Lt { CompareOp::Le } else { CompareOp::Lt };
    let is_inverted =
        yes.kind == ExprKind::Var(var) && a.ty.is_integer() && matches!(order, CompareOp::Lt | CompareOp::Le);
    is_inverted.then(|| (Expr::compare(opposite, (**b).clone(), (**a).clone()), &**no))
}

fn quiet_nan(ty: Type) -> Expr {
    Expr::constant(ty, if ty == Type::F16 { 0x7E00 } else { 0x7FC0_0000 })
}

impl Record {
    /// `updates` holds the value after a trip of each variable that outlives it.
    pub fn of(best: Var, updates: &BTreeMap<Var, Expr>) -> Option<Record> {
        let update = &updates[&best];
        let name = Expr::var(update.ty, best);
        let mut notes = Vec::new();
        let mut contests = Vec::new();
        for (&var, value) in updates.iter().filter(|(var, value)| **var != best && mentions(value, best)) {
            let (condition, value) = as_guarded(var, value)?;
            contests.push(Contest::of(&condition, &name)?);
            notes.push((var, value.clone()));
        }
        let (op, term, is_selected) = match &update.kind {
            ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) if **a == name => (*op, &**b, false),
            ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) if **b == name => (*op, &**a, false),
            _ => {
                let (condition, value) = as_guarded(best, update)?;
                contests.push(Contest::of(&condition, &name)?);
                (contests.last()?.op, value, true)
            }
        };
        let contest = contests.pop()?;
        let is_masked = !contest.masks.is_empty();
        let agrees =
            contests.iter().all(|other| other.is_same(&contest)) && op == contest.op && are_equal(term, &contest.term);
        if !agrees || update.ty == Type::Bool || is_masked && !(is_selected && update.ty.is_float()) {
            return None;
        }
        // A NaN never wins.
        let mask = contest.masks.into_iter().fold(fold::truth(true), |a, b| fold::binary(BinaryOp::And, a, b));
        let term = if is_masked { Expr::select(mask, contest.term, quiet_nan(update.ty)) } else { contest.term };
        Some(Record { best, op, term, is_strict: contest.is_strict, is_selected, notes })
    }

    /// `if x[i] > x[at] { at = i }` keeps no record, but the term at `at` is one. `best` is a variable for it.
    pub fn by_position(at: Var, update: &Expr, index: Var, best: impl FnOnce(Type) -> Var) -> Option<(Record, Expr)> {
        let (condition, value) = as_guarded(at, update)?;
        let ExprKind::Compare(_, a, b) = &condition.kind else { return None };
        let held = [a, b].into_iter().find(|side| mentions(side, at))?;
        let Contest { op, term, is_strict, masks } = Contest::of(&condition, held)?;
        let is_term_at = are_equal(&with_value(held, at, value), &term);
        if !is_term_at || !masks.is_empty() || !mentions(value, index) || mentions(held, index) || held.ty == Type::Bool
        {
            return None;
        }
        let record =
            Record { best: best(term.ty), op, term, is_strict, is_selected: true, notes: vec![(at, value.clone())] };
        Some((record, (**held).clone()))
    }

    /// Whether `term` takes the record from `best`.
    pub fn wins(&self, term: Expr, best: Expr) -> Expr {
        let order = if self.is_strict { CompareOp::Lt } else { CompareOp::Le };
        if self.op == BinaryOp::Max { Expr::compare(order, best, term) } else { Expr::compare(order, term, best) }
    }

    /// Whether `min` or `max` gives the very bits that selecting would, from a record that starts at `first`.
    /// They differ only in the zeros, and in the subnormals that count as zeros.
    pub fn is_kept_exactly(&self, first: &Expr) -> bool {
        if !self.is_selected || !first.ty.is_float() {
            return true;
        }
        let Some(bits) = first.as_const().filter(|bits| !first.ty.is_nan(*bits)) else { return false };
        let sign = 1 << (first.ty.bits() - 1);
        let is_zero = bits & if first.ty == Type::F16 { !sign } else { 0x7F80_0000 } == 0;
        let is_beyond_zero = !is_zero && (bits & sign == 0) == (self.op == BinaryOp::Max);
        let is_magnitude = matches!(self.term.kind, ExprKind::Unary(UnaryOp::Abs, _));
        let no_zero_wins = bits == 0 && self.op == BinaryOp::Max && self.is_strict;
        is_beyond_zero || no_zero_wins || is_magnitude && (bits == 0 || !is_zero)
    }
}
