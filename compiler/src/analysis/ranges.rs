//! Proves inequalities between integers, from types, lengths, loop bounds and the conditions passed.
//!
//! A fact says that a polynomial is not negative. A goal is proved by subtracting multiples of facts until
//! no term can be negative, which is Fourier-Motzkin elimination with a budget. A value that may wrap is
//! never taken apart, with one exception: the declared length of a field is taken not to.

use super::affine::{Affine, Exact, factors_beyond};
use super::effects::{Effects, Reads};
use super::fold;
use super::forms::is_word;
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind, Range, UnaryOp};
use codelet_ir::signature::{Dimension, Extent, Shape, Signature};
use codelet_ir::target::Target;
use codelet_ir::types::Type;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::Rc;

/// Older facts are forgotten, so that long kernels take linear time.
const MOST_FACTS: usize = 48;
/// The facts that one proof may use, and the steps that a search may take.
const MOST_DEPTH: u32 = 6;
const MOST_STEPS: u32 = 48;
/// Products of two such coefficients cannot overflow.
const LARGEST_COEFFICIENT: i128 = 1 << 56;

#[derive(Hash)]
enum Claim {
    NotNegative(Exact),
    /// A power of two divides a factor.
    Multiple(Expr, u32),
}

struct Fact {
    claim: Claim,
    reads: Reads,
    digest: u64,
}

#[derive(Clone)]
pub struct Ranges {
    /// No array has more elements.
    longest: u32,
    /// Whether no sum wraps.
    is_wrap_free: bool,
    /// What the signature says, which holds throughout.
    given: Rc<[Rc<Fact>]>,
    facts: Vec<Rc<Fact>>,
    /// Digests of the goals that could not be proved, each with its facts. Every pass asks much the same.
    unproved: Rc<RefCell<FxHashSet<u64>>>,
}

impl Default for Ranges {
    fn default() -> Ranges {
        Ranges {
            longest: u32::MAX,
            is_wrap_free: false,
            given: Rc::new([]),
            facts: Vec::new(),
            unproved: Rc::default(),
        }
    }
}

impl Ranges {
    pub fn of(signature: &Signature, longest: u32) -> Ranges {
        Ranges { longest, ..Ranges::default() }.with_signature(signature)
    }

    /// Takes every sum for the whole number that it stands for.
    pub fn without_wrapping(signature: &Signature) -> Ranges {
        Ranges { is_wrap_free: true, ..Ranges::default() }.with_signature(signature)
    }

    fn with_signature(self, signature: &Signature) -> Ranges {
        let (longest, mut ranges) = (self.longest, self);
        for field in &signature.fields {
            if let Shape::Vector(Dimension { extent: Extent::Computed(length), .. }) = &field.shape {
                let length = Affine::from(length).exact();
                if !ranges.is_wrap_free {
                    ranges.learn_not_negative(Exact::number(longest.into()).minus(&length));
                }
                ranges.learn_not_negative(length);
            }
        }
        signature.requires.iter().for_each(|(condition, _)| ranges.learn(condition, true));
        ranges.given = std::mem::take(&mut ranges.facts).into();
        ranges
    }

    fn all_facts(&self) -> impl Iterator<Item = &Claim> {
        self.facts.iter().rev().chain(self.given.iter().rev()).map(|fact| &fact.claim)
    }

    fn add(&mut self, claim: Claim, reads: Reads) {
        if self.facts.len() == MOST_FACTS {
            self.facts.remove(0);
        }
        self.facts.push(Rc::new(Fact { digest: FxBuildHasher.hash_one(&claim), claim, reads }));
    }

    pub fn learn_not_negative(&mut self, value: Exact) {
        if !is_plainly_not_negative(&value) {
            let reads = Reads::of(value.factors());
            self.add(Claim::NotNegative(value), reads);
        }
    }

    /// Notes the outcome of a condition.
    pub fn learn(&mut self, condition: &Expr, holds: bool) {
        use CompareOp::*;
        match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, inverse) => self.learn(inverse, !holds),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if holds == (*op == BinaryOp::And) => {
                self.learn(a, holds);
                self.learn(b, holds);
            }
            ExprKind::Compare(op, a, b) if a.ty.is_integer() => {
                let gap = self.exact(b).minus(&self.exact(a));
                match if holds { *op } else { fold::opposite(*op) } {
                    Lt => self.learn_not_negative(gap.offset(-1)),
                    Le => self.learn_not_negative(gap),
                    Gt => self.learn_not_negative(gap.scaled(-1).offset(-1)),
                    Ge => self.learn_not_negative(gap.scaled(-1)),
                    Eq if b.as_const() == Some(0) && self.learn_multiple(a) => {}
                    Eq => [gap.scaled(-1), gap].into_iter().for_each(|gap| self.learn_not_negative(gap)),
                    Ne if b.as_const() == Some(0) && !a.ty.is_signed() => {
                        self.learn_not_negative(gap.scaled(-1).offset(-1))
                    }
                    Ne => {}
                }
            }
            _ => {}
        }
    }

    /// Notes that `remainder` is zero, if it is one by a constant.
    fn learn_multiple(&mut self, remainder: &Expr) -> bool {
        let ExprKind::Binary(op, value, by) = &remainder.kind else { return false };
        let power = match (op, by.as_const()) {
            (BinaryOp::Rem, Some(divisor)) => divisor.trailing_zeros(),
            (BinaryOp::And, Some(mask)) => mask.trailing_ones(),
            _ => return false,
        };
        let factor = fold::convert((**value).clone(), fold::word(value.ty));
        let reads = Reads::of([&factor]);
        self.add(Claim::Multiple(factor, 1 << power.min(16)), reads);
        true
    }

    /// Notes the bounds of a loop's index.
    pub fn learn_range(&mut self, range: &Range) {
        let index = Exact::factor(Expr::var(range.start.ty, range.index));
        let [start, end] = [&range.start, &range.end].map(|bound| self.exact(bound));
        self.learn_not_negative(index.minus(&start));
        self.learn_not_negative(end.minus(&index).offset(-1));
    }

    pub fn forget(&mut self, effects: &Effects) {
        self.facts.retain(|fact| fact.reads.survives(effects));
    }

    /// Keeps what `other` knows too.
    pub fn meet(&mut self, other: &Ranges) {
        self.facts.retain(|fact| other.facts.iter().any(|theirs| Rc::ptr_eq(fact, theirs)));
    }

    /// A polynomial that equals the value of an integer expression: one factor, if it might wrap.
    pub fn exact(&self, expr: &Expr) -> Exact {
        Search::new(self).exact(expr)
    }

    pub fn is_not_negative(&self, value: &Exact) -> bool {
        Search::new(self).proves_anew(value)
    }

    /// Sums that are not negative and hold `factor`.
    pub(super) fn facts_about(&self, factor: &Expr) -> Vec<Exact> {
        let learnt = self.all_facts().filter_map(|claim| match claim {
            Claim::NotNegative(fact) if fact.factors().any(|own| own == factor) => Some(fact.clone()),
            _ => None,
        });
        learnt.chain(Search::new(self).bounds(factor)).collect()
    }

    /// Whether `value` lies within the type.
    pub fn fits(&self, value: &Exact, ty: Type) -> bool {
        Search::new(self).fits(value, ty)
    }

    /// Whether `a + margin <= b`.
    pub fn is_at_most(&self, a: &Expr, margin: i128, b: &Expr) -> bool {
        self.is_not_negative(&self.exact(b).minus(&self.exact(a)).offset(-margin))
    }

    /// The outcome of a comparison of integers, if it is certain.
    pub fn decide(&self, op: CompareOp, a: &Expr, b: &Expr) -> Option<bool> {
        let gap = self.exact(b).minus(&self.exact(a));
        let is_above = |margin: i128| self.is_not_negative(&gap.clone().offset(-margin));
        let is_below = |margin: i128| self.is_not_negative(&gap.scaled(-1).offset(-margin));
        let (holds, fails) = match op {
            CompareOp::Lt => (is_above(1), is_below(0)),
            CompareOp::Le => (is_above(0), is_below(1)),
            CompareOp::Eq => (gap.as_constant() == Some(0), is_above(1) || is_below(1)),
            _ => return self.decide(fold::opposite(op), a, b).map(|outcome| !outcome),
        };
        (holds != fails).then_some(holds)
    }

    /// Whether a power of two divides `sum`.
    pub fn is_multiple(&self, sum: &Affine, of: u32) -> bool {
        let divisor = |factor: &Expr| {
            let known = self.all_facts().filter_map(|claim| match claim {
                Claim::Multiple(own, divisor) if own == factor => Some(*divisor),
                _ => None,
            });
            known.max().unwrap_or(1)
        };
        let divides = |(factors, coefficient): &(Vec<Expr>, i32)| {
            factors.iter().map(divisor).fold(*coefficient as u32, u32::wrapping_mul).is_multiple_of(of)
        };
        (sum.constant as u32).is_multiple_of(of) && sum.terms.iter().all(divides)
    }
}

/// Goals that each imply `goal`, with a multiple of `fact` taken away to cancel `term`.
pub(super) fn without_term<'a>(
    goal: &'a Exact,
    term: &'a (Vec<Expr>, i128),
    fact: &'a Exact,
) -> impl Iterator<Item = Exact> {
    fact.terms.iter().filter(|own| (own.1 < 0) == (term.1 < 0)).filter_map(|own| {
        let multiple = Exact::product(factors_beyond(&term.0, &own.0)?, term.1.abs());
        is_plainly_not_negative(&multiple).then(|| goal.scaled(own.1.abs()).minus(&fact.times(&multiple)))
    })
}

pub(super) fn is_too_large(goal: &Exact) -> bool {
    goal.terms.iter().map(|term| term.1).chain([goal.constant]).any(|k| k.abs() > LARGEST_COEFFICIENT)
}

pub(super) fn may_be_negative((factors, coefficient): &(Vec<Expr>, i128)) -> bool {
    *coefficient < 0 || factors.iter().any(|factor| factor.ty.is_signed())
}

pub(super) fn is_plainly_not_negative(value: &Exact) -> bool {
    value.constant >= 0 && !value.terms.iter().any(may_be_negative)
}

struct Search<'a> {
    ranges: &'a Ranges,
    steps_left: u32,
}

impl<'a> Search<'a> {
    fn new(ranges: &'a Ranges) -> Search<'a> {
        Search { ranges, steps_left: MOST_STEPS }
    }

    fn exact(&mut self, expr: &Expr) -> Exact {
        if let Some(bits) = expr.as_const() {
            return Exact::number(expr.ty.integer(bits).into());
        }
        if !is_word(expr.ty) {
            return Exact::factor(expr.clone().convert(fold::word(expr.ty)));
        }
        let sum = Affine::from(expr).exact();
        let is_whole = sum.factors().eq([expr]);
        if is_whole || self.ranges.is_wrap_free || self.fits(&sum, expr.ty) { sum } else { Exact::factor(expr.clone()) }
    }

    fn fits(&mut self, value: &Exact, ty: Type) -> bool {
        let (least, greatest) = ty.limits();
        self.proves_anew(&value.clone().offset((-least).into()))
            && self.proves_anew(&value.scaled(-1).offset(greatest.into()))
    }

    fn proves_anew(&mut self, goal: &Exact) -> bool {
        if is_plainly_not_negative(goal) || goal.terms.is_empty() {
            return is_plainly_not_negative(goal);
        }
        let facts = self.ranges.facts.iter();
        let digest = facts.fold(FxBuildHasher.hash_one(goal), |all, fact| FxBuildHasher.hash_one((all, fact.digest)));
        if self.ranges.unproved.borrow().contains(&digest) {
            return false;
        }
        let has_fair_chance = self.steps_left > MOST_STEPS / 2;
        let is_proved = self.proves(goal, MOST_DEPTH);
        if !is_proved && has_fair_chance {
            self.ranges.unproved.borrow_mut().insert(digest);
        }
        is_proved
    }

    fn proves(&mut self, goal: &Exact, depth: u32) -> bool {
        if is_plainly_not_negative(goal) {
            return true;
        }
        if depth == 0 || self.steps_left == 0 || is_too_large(goal) {
            return false;
        }
        self.steps_left -= 1;
        // Variables go first, since they are bounded by members and lengths rather than the reverse.
        let varies = |term: &&(Vec<Expr>, i128)| term.0.iter().any(|factor| matches!(factor.kind, ExprKind::Var(_)));
        let Some(negative) = goal.terms.iter().filter(|term| may_be_negative(term)).max_by_key(varies) else {
            return goal.terms.iter().any(|term| self.eliminates(goal, term, &term.0, depth));
        };
        // As in `n × k - n`, where `k` is at least 1.
        let mut positive = goal.terms.iter().filter(|term| !may_be_negative(term));
        let is_outweighed = positive.any(|term| {
            factors_beyond(&term.0, &negative.0).is_some_and(|others| self.eliminates(goal, term, &others, depth))
        });
        is_outweighed || self.eliminates(goal, negative, &negative.0, depth)
    }

    /// Tries each fact that bounds some of `factors`, which are the term's, on the side that matters.
    fn eliminates(&mut self, goal: &Exact, term: &(Vec<Expr>, i128), factors: &[Expr], depth: u32) -> bool {
        let ranges = self.ranges;
        let mut learnt = ranges.all_facts().filter_map(|claim| match claim {
            Claim::NotNegative(fact) if fact.factors().any(|factor| factors.contains(factor)) => Some(fact),
            _ => None,
        });
        // A bound of zero on a positive term only throws the term away.
        let is_useful = |fact: &&Exact| may_be_negative(term) || !is_plainly_not_negative(fact);
        learnt.any(|fact| self.uses(goal, term, fact, depth))
            || factors.iter().any(|factor| {
                self.bounds(factor).iter().filter(is_useful).any(|fact| self.uses(goal, term, fact, depth))
            })
    }

    fn uses(&mut self, goal: &Exact, term: &(Vec<Expr>, i128), fact: &Exact, depth: u32) -> bool {
        without_term(goal, term, fact).any(|rest| self.steps_left > 0 && self.proves(&rest, depth - 1))
    }

    /// What holds of a factor because of the operation that makes it.
    fn bounds(&mut self, factor: &Expr) -> Vec<Exact> {
        use BinaryOp::*;
        let own = Exact::factor(factor.clone());
        let (mut least, mut greatest) = factor.ty.limits();
        let mut bounds = Vec::new();
        let is_unsigned = !factor.ty.is_signed();
        match &factor.kind {
            ExprKind::Len(..) => greatest = self.ranges.longest.into(),
            ExprKind::WorkerId => greatest = (Target::WORKERS - 1).into(),
            ExprKind::Convert(narrow) if !narrow.ty.is_float() && !is_word(narrow.ty) => {
                let keeps_value = !is_unsigned || !narrow.ty.is_signed();
                (least, greatest) = if keeps_value { narrow.ty } else { factor.ty }.limits();
            }
            ExprKind::Binary(Min, a, b) => bounds.extend([a, b].map(|most| self.exact(most).minus(&own))),
            ExprKind::Binary(Max, a, b) => bounds.extend([a, b].map(|fewest| own.minus(&self.exact(fewest)))),
            ExprKind::Binary(And, a, b) if is_unsigned => {
                bounds.extend([b, a].map(|most| self.exact(most).minus(&own)))
            }
            ExprKind::Binary(Rem, _, divisor) if is_unsigned => bounds.push(self.exact(divisor).minus(&own).offset(-1)),
            ExprKind::Binary(op @ (Div | Shr), dividend, by) if is_unsigned => {
                let divisor = by.as_const().map(|by| if *op == Shr { 1 << (by % 32) } else { i128::from(by) });
                let rest = self.exact(dividend).minus(&own.scaled(divisor.unwrap_or(1)));
                bounds.extend(divisor.map(|divisor| rest.scaled(-1).offset(divisor - 1)));
                bounds.push(rest);
            }
            ExprKind::Binary(Add | Mul | Shl, ..) | ExprKind::Convert(_) => {
                // Wrapping can only lower a sum that is not negative.
                let sum = Affine::from(factor).exact();
                if is_plainly_not_negative(&sum) {
                    bounds.push(sum.minus(&own));
                }
            }
            _ => {}
        }
        bounds.extend([own.scaled(-1).offset(greatest.into()), own.offset((-least).into())]);
        bounds
    }
}
