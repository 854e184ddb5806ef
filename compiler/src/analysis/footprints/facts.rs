//! Proves inequalities between symbols, from the conditions on which some code runs.
//!
//! Sizes are taken to be far from wrapping. A test such as `j - r >= n`, which may count on it, teaches nothing.

use super::varies;
use crate::analysis::affine::{Affine, Exact};
use crate::analysis::fold;
use crate::analysis::ranges::{Ranges, is_plainly_not_negative, is_too_large, may_be_negative, without_term};
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind, UnaryOp, Var};
use codelet_ir::signature::{Dimension, Extent, Field, Shape};
use codelet_ir::types::Type;
use std::rc::Rc;

/// Later ones are dropped, so that long kernels take linear time.
const MOST_CONDITIONS: usize = 40;
/// The goals that one proof may try.
const MOST_STEPS: u32 = 200;

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    pub test: Expr,
    pub holds: bool,
    /// Whether it is the bound of a loop, whose sums do not wrap.
    pub is_bound: bool,
}

impl Condition {
    /// Adds the parts of a test that has the outcome `holds`.
    pub fn add_outcome(conditions: &mut Vec<Rc<Condition>>, test: &Expr, holds: bool) {
        match &test.kind {
            ExprKind::Unary(UnaryOp::Not, inverse) => Condition::add_outcome(conditions, inverse, !holds),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if holds == (*op == BinaryOp::And) => {
                [a, b].into_iter().for_each(|part| Condition::add_outcome(conditions, part, holds));
            }
            _ if conditions.len() >= MOST_CONDITIONS => {}
            _ => conditions.push(Rc::new(Condition { test: test.clone(), holds, is_bound: false })),
        }
    }

    /// That `low <= high`.
    pub fn bound(low: Expr, high: Expr) -> Rc<Condition> {
        Rc::new(Condition { test: Expr::compare(CompareOp::Le, low, high), holds: true, is_bound: true })
    }

    /// As `low < high`, `low <= high`, `==` or `!=`, if it compares integers.
    pub fn comparison(&self) -> Option<(CompareOp, &Expr, &Expr)> {
        let ExprKind::Compare(op, a, b) = &self.test.kind else { return None };
        a.ty.is_integer().then(|| match if self.holds { *op } else { fold::opposite(*op) } {
            CompareOp::Gt => (CompareOp::Lt, &**b, &**a),
            CompareOp::Ge => (CompareOp::Le, &**b, &**a),
            op => (op, &**a, &**b),
        })
    }
}

#[derive(Clone)]
pub struct Facts(pub Ranges);

impl Facts {
    pub(super) fn learn_not_empty(&mut self, field: &Field) {
        if let Shape::Vector(Dimension { extent: Extent::Computed(length), .. }) = &field.shape
            && let Affine { constant: 0, terms } = Affine::from(length)
            && let [(sides, 1..)] = &terms[..]
        {
            for side in sides.iter().filter(|side| !side.ty.is_signed()) {
                self.0.learn_not_negative(Exact::factor(side.clone()).offset(-1));
            }
        }
    }

    pub fn learn(&mut self, condition: &Condition) {
        let before = self.clone();
        self.learn_if(condition, |value| before.proves(value));
    }

    /// `is_not_negative` tells the sums that have not wrapped.
    fn learn_if(&mut self, condition: &Condition, is_not_negative: impl Fn(&Exact) -> bool) {
        let Some((op, low, high)) = condition.comparison() else { return };
        let (below, above) = (self.0.exact(low), self.0.exact(high));
        let is_exact = |side: &Expr, value: &Exact| {
            condition.is_bound || side.ty.is_signed() || !varies(side, Var(0)) || is_not_negative(value)
        };
        if !is_exact(high, &above) || !matches!(op, CompareOp::Lt | CompareOp::Le) && !is_exact(low, &below) {
            return;
        }
        if op != CompareOp::Ne {
            return self.0.learn(&condition.test, condition.holds);
        }
        if let Some(gap) = [above.minus(&below), below.minus(&above)].into_iter().find(&is_not_negative) {
            self.0.learn_not_negative(gap.offset(-1));
        }
    }

    /// Whether `condition` cannot hold as well.
    pub fn refutes(&self, condition: &Condition) -> bool {
        condition.comparison().is_some_and(|(op, low, high)| self.0.decide(op, low, high) == Some(false))
    }

    pub fn fits(&self, value: &Expr, ty: Type) -> bool {
        self.0.fits(&self.0.exact(value), ty)
    }

    pub fn is_not_negative(&self, sum: &Affine) -> bool {
        self.proves(&sum.exact())
    }

    fn proves(&self, goal: &Exact) -> bool {
        /// A whole number above -1 is not negative. This is as near as a proof may come to -1, as a fraction.
        const FINENESS: i128 = 1 << 10;
        let terms = goal.terms.iter().map(|(factors, coefficient)| (factors.clone(), *coefficient as i32));
        let varying = Affine { constant: 0, terms: terms.collect() };
        // The same goes for a multiple of 4 above -4.
        let unit = [4, 2].into_iter().find(|unit| self.0.is_multiple(&varying, *unit)).map_or(1, i128::from);
        let slack = unit - goal.constant.rem_euclid(unit);
        let goal = goal.scaled(FINENESS).offset(slack * FINENESS - 1);
        self.0.is_not_negative(&goal) || self.eliminates(&goal, &mut { MOST_STEPS })
    }

    /// Takes the factors out from the innermost on, since each is bounded by those further out.
    fn eliminates(&self, goal: &Exact, steps_left: &mut u32) -> bool {
        if is_plainly_not_negative(goal) || *steps_left == 0 || is_too_large(goal) {
            return is_plainly_not_negative(goal);
        }
        *steps_left -= 1;
        let Some(innermost) =
            goal.factors().max_by_key(|factor| depth(factor)).filter(|factor| depth(factor) > (None, 1))
        else {
            return self.0.is_not_negative(goal);
        };
        let holding = goal.terms.iter().filter(|term| term.0.contains(innermost));
        let term = holding.max_by_key(|term| may_be_negative(term)).expect("a term holds it");
        let mut facts = self.0.facts_about(innermost);
        facts.retain(|fact| fact.factors().all(|factor| depth(factor) <= depth(innermost)));
        let mut rests = facts.iter().flat_map(|fact| without_term(goal, term, fact));
        rests.any(|rest| !rest.terms.iter().any(|own| own.0 == term.0) && self.eliminates(&rest, steps_left))
            || self.holds_in_each_case(goal, innermost, steps_left)
    }

    /// If `choice` is a select, a minimum or a maximum.
    fn holds_in_each_case(&self, goal: &Exact, choice: &Expr, steps_left: &mut u32) -> bool {
        let (test, values) = match &choice.kind {
            ExprKind::Select(test, a, b) => ((**test).clone(), [a, b]),
            ExprKind::Binary(op @ (BinaryOp::Min | BinaryOp::Max), a, b) => {
                let order = if *op == BinaryOp::Min { CompareOp::Le } else { CompareOp::Ge };
                (Expr::compare(order, (**a).clone(), (**b).clone()), [a, b])
            }
            _ => return false,
        };
        [true, false].into_iter().zip(values).all(|(holds, value)| {
            let (mut facts, mut outcome) = (self.clone(), Vec::new());
            Condition::add_outcome(&mut outcome, &test, holds);
            outcome.iter().for_each(|condition| facts.learn_if(condition, |value| self.0.is_not_negative(value)));
            facts.eliminates(&goal.with_factor(choice, &self.0.exact(value)), steps_left)
        })
    }
}

/// The latest symbol in a factor, and its size.
fn depth(factor: &Expr) -> (Option<Var>, usize) {
    let (mut latest, mut nodes) = (None, 0);
    factor.walk(&mut |part| {
        nodes += 1;
        latest = latest.max(if let ExprKind::Var(symbol) = part.kind { Some(symbol) } else { None });
    });
    (latest, nodes)
}
