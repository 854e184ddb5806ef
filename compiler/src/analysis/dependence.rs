//! The dependence test: whether two trips of a loop can touch an element that one of them writes.
//!
//! Indices with constant strides are solved exactly. Otherwise the difference of two indices is shown never to
//! be zero, by its range or by its range modulo a pitch, which tells rows and columns apart. Sizes that
//! bound a loop of the nest are taken to be far from wrapping.

use super::affine::{Affine, Exact};
use super::body::{Access, LoopFacts};
use super::fold;
use super::footprints::{Condition, Footprint, Footprints, substituted, varies};
use super::forms::is_word;
use super::ranges::Ranges;
use codelet_ir::loops::{Array, BinaryOp, CompareOp, Expr, ExprKind, Range, Var};
use codelet_ir::types::Type;
use std::borrow::Cow;

/// Variables from this number on stand for the other trip's. No kernel has so many.
const OTHER_TRIP: u32 = 1 << 30;
/// A larger multiple of a loop's bound could wrap.
const LARGEST_STEP: u32 = 1 << 12;

/// When a second access touches the element that a first does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meeting {
    Never,
    /// So many trips after the first, or before it if negative.
    After(i64),
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Dependence {
    /// The least number of trips between two that may touch one element.
    pub distance: u32,
    pub array: Array,
}

/// By constant strides and offsets alone. The two may be of different loops over one range.
pub fn meeting(first: &Access, second: &Access) -> Meeting {
    if first.place.array != second.place.array {
        return Meeting::Never;
    }
    let (Some((stride, a)), Some((other_stride, b))) = (&first.linear, &second.linear) else { return Meeting::Unknown };
    // Different rows never overlap, so taking them for the same row errs on the safe side.
    match (stride.as_constant().map(i64::from), a.above(b).map(i64::from)) {
        (Some(step), Some(gap)) if step != 0 && stride == other_stride => {
            if gap % step == 0 {
                Meeting::After(gap / step)
            } else {
                Meeting::Never
            }
        }
        _ => Meeting::Unknown,
    }
}

fn pairs<'f, 'a>(facts: &'f LoopFacts<'a>) -> impl Iterator<Item = (&'f Access<'a>, &'f Access<'a>)> {
    let stores = facts.accesses.iter().filter(|access| access.is_store);
    stores.flat_map(|store| facts.accesses.iter().map(move |other| (store, other)))
}

/// Whether constant strides and offsets show the trips to be independent. The order of draws rests on this.
pub fn are_plainly_independent(facts: &LoopFacts) -> bool {
    pairs(facts).all(|(store, other)| matches!(meeting(store, other), Meeting::Never | Meeting::After(0)))
}

/// The nearest dependence between trips through memory. `ranges` holds as the loop starts.
pub fn nearest(facts: &LoopFacts, range: &Range, ranges: &Ranges) -> Option<Dependence> {
    let mut ranges = Cow::Borrowed(ranges);
    facts.promises.iter().for_each(|promise| ranges.to_mut().learn(promise, true));
    let test = Test { facts, range, ranges: &ranges };
    let mut nearest: Option<Dependence> = None;
    for (store, other) in pairs(facts) {
        let distance = match meeting(store, other) {
            Meeting::Never | Meeting::After(0) => continue,
            Meeting::After(trips) => trips.unsigned_abs() as u32,
            Meeting::Unknown if test.keep_their_distance(store, other) || test.are_apart(store, other) => continue,
            Meeting::Unknown => test.period(store, other).unwrap_or(1),
        };
        if nearest.is_none_or(|nearest| distance < nearest.distance) {
            nearest = Some(Dependence { distance, array: store.place.array });
        }
        if distance == 1 {
            break;
        }
    }
    nearest
}

struct Test<'t, 'a> {
    facts: &'t LoopFacts<'a>,
    range: &'t Range,
    ranges: &'t Ranges,
}

fn of_other_trip(var: Var) -> Var {
    Var(var.0 + OTHER_TRIP)
}

impl Test<'_, '_> {
    fn is_fixed(&self, sum: &Affine) -> bool {
        sum.factors().all(|factor| self.facts.is_invariant(factor))
    }

    /// The largest power of two that is known to divide `sum`.
    fn power_in(&self, sum: &Affine) -> u32 {
        1 << (1..=30).take_while(|power| self.ranges.is_multiple(sum, 1 << power)).count()
    }

    /// If both go up one element a trip: the power of two by whose multiples all else sets them apart.
    fn period(&self, store: &Access, other: &Access) -> Option<u32> {
        let mut period = u32::MAX;
        let [a, b] = [store, other].map(|access| {
            let (_, mut rest) = access.index.split(self.facts.index).filter(|parts| parts.0 == Affine::number(1))?;
            let moves = |term: &mut (Vec<Expr>, i32)| !term.0.iter().all(|factor| self.facts.is_invariant(factor));
            let moving = Affine { constant: 0, terms: rest.terms.extract_if(.., moves).collect() };
            period = period.min(self.power_in(&moving));
            Some(rest)
        });
        Some(period.min(self.power_in(&a?.minus(&b?))))
    }

    /// Whether two accesses that every trip makes, with one stride, can meet only within a trip.
    fn keep_their_distance(&self, store: &Access, other: &Access) -> bool {
        let (Some((stride, a)), Some((other_stride, b))) = (&store.linear, &other.linear) else { return false };
        match a.above(b).filter(|_| stride == other_stride && store.every_trip && other.every_trip) {
            // An index that stays within its array cannot come round to where it was.
            Some(0) => self.is_never_still(stride),
            Some(gap) => !gap.unsigned_abs().is_multiple_of(self.power_in(stride)),
            None => false,
        }
    }

    fn is_never_still(&self, stride: &Affine) -> bool {
        self.facts.promises.iter().any(|promise| {
            matches!(&promise.kind, ExprKind::Compare(CompareOp::Ne, value, zero)
                if zero.as_const() == Some(0) && is_word(value.ty) && Affine::from(&**value) == *stride)
        })
    }

    /// Whether different trips never meet, whatever their inner loops do.
    fn are_apart(&self, store: &Access, other: &Access) -> bool {
        let is_own_row = |row: &Expr| {
            Affine::from(row)
                .split(self.facts.index)
                .is_some_and(|(stride, rest)| matches!(stride.as_constant(), Some(1 | -1)) && self.is_fixed(&rest))
        };
        if store.place.row == other.place.row && store.place.row.as_ref().is_some_and(is_own_row) {
            return true;
        }
        let Some(((stride, a), (other_stride, b))) =
            store.index.split(self.facts.index).zip(other.index.split(self.facts.index))
        else {
            return false;
        };
        let mut ranges = self.ranges.clone();
        let Some((a, b)) = self.in_trip(store, a, false, &mut ranges).zip(self.in_trip(other, b, true, &mut ranges))
        else {
            return false;
        };
        if stride != other_stride || !self.is_fixed(&stride) {
            return false;
        }
        let lead = Expr::var(Type::U32, of_other_trip(self.facts.index));
        ranges.learn_not_negative(Exact::factor(lead.clone()).offset(-1));
        if [&self.range.start, &self.range.end].into_iter().all(|bound| self.facts.is_invariant(bound)) {
            let trips = ranges.exact(&self.range.end).minus(&ranges.exact(&self.range.start));
            ranges.learn_not_negative(trips.minus(&Exact::factor(lead.clone())).offset(-1));
        }
        [1, -1].into_iter().all(|sign| {
            let gap = b.minus(&a).plus(&stride.times(&Affine::product(vec![lead.clone()], sign)));
            self.cannot_wrap(&gap, [store, other], &ranges)
                && is_never_zero(&gap, |factor| self.is_index(factor), |sum| ranges.is_not_negative(&sum.exact()))
        })
    }

    /// `sum` over the indices of the inner loops of one trip, whose bounds are learnt. `None` if more than they moves it.
    fn in_trip(&self, access: &Access, mut sum: Affine, is_other: bool, ranges: &mut Ranges) -> Option<Affine> {
        let renamed = |index: Var| if is_other { of_other_trip(index) } else { index };
        for factor in sum.terms.iter_mut().flat_map(|term| &mut term.0) {
            if self.facts.is_invariant(factor) {
                continue;
            }
            let inner = access.within.iter().find(|inner| factor.kind == ExprKind::Var(inner.index))?;
            factor.kind = ExprKind::Var(renamed(inner.index));
            if self.facts.is_invariant(&inner.start) && self.facts.is_invariant(&inner.end) {
                ranges.learn_range(&Range { index: renamed(inner.index), ..(*inner).clone() });
            }
        }
        Some(sum)
    }

    fn is_index(&self, factor: &Expr) -> bool {
        matches!(factor.kind, ExprKind::Var(var) if var.0 >= OTHER_TRIP) || !self.facts.is_invariant(factor)
    }

    fn cannot_wrap(&self, gap: &Affine, accesses: [&Access; 2], ranges: &Ranges) -> bool {
        let loops = accesses.into_iter().flat_map(|access| &access.within).copied().chain([self.range]);
        // A row that a loop is promised to end within is a size too.
        let rows = self.facts.promises.iter().filter_map(|promise| match &promise.kind {
            ExprKind::Compare(CompareOp::Le, end, row) if **end == self.range.end => Some(&**row),
            _ => None,
        });
        let sizes: Vec<Affine> = loops.map(|range| &range.end).chain(rows).map(Affine::from).collect();
        let is_size = |factor: &Expr| sizes.iter().flat_map(Affine::factors).any(|size| size == factor);
        let is_modest = gap.terms.iter().all(|term| term.1.unsigned_abs() <= LARGEST_STEP)
            && gap.factors().all(|factor| self.is_index(factor) || is_size(factor));
        is_modest || ranges.fits(&gap.exact(), Type::I32)
    }
}

/// By its sign, or by its remainder modulo a pitch that is made of the factors which are no indices.
fn is_never_zero(gap: &Affine, is_index: impl Fn(&Expr) -> bool, is_not_negative: impl Fn(&Affine) -> bool) -> bool {
    let is_positive = |sum: &Affine| is_not_negative(&sum.clone().offset(-1));
    if is_positive(gap) || is_positive(&gap.scaled(-1)) {
        return true;
    }
    let mut pitches = gap.terms.iter().map(|(factors, coefficient)| {
        let sizes = factors.iter().filter(|factor| !is_index(factor));
        Affine::product(sizes.cloned().collect(), coefficient.wrapping_abs())
    });
    pitches.any(|pitch| {
        let Some((_, rest)) = gap.divided(&pitch) else { return false };
        [rest.scaled(-1), rest].iter().any(|rest| is_positive(rest) && is_positive(&pitch.minus(rest)))
    })
}

/// Whether two accesses never touch one element. Symbols from `first` on may have other values for each.
pub fn never_meet(footprints: &Footprints, a: &Footprint, b: &Footprint, first: Var) -> bool {
    differ(footprints, a, b, first, |symbol, ty| Expr::var(ty, of_other_trip(symbol)))
}

/// Whether two accesses never touch one element in different trips of the loop over the symbol `index`.
pub fn never_meet_across_trips(footprints: &Footprints, a: &Footprint, b: &Footprint, index: Var) -> bool {
    let in_later_trip = |symbol, ty| match symbol == index {
        true => {
            let lead = fold::with(BinaryOp::Add, Expr::var(Type::U32, of_other_trip(symbol)), 1);
            Expr::binary(BinaryOp::Add, Expr::var(ty, symbol), lead.convert(ty))
        }
        false => Expr::var(ty, of_other_trip(symbol)),
    };
    differ(footprints, a, b, index, in_later_trip)
        && (std::ptr::eq(a, b) || differ(footprints, b, a, index, in_later_trip))
}

/// `other` gives what each symbol from `first` on is for `b`.
fn differ(
    footprints: &Footprints,
    a: &Footprint,
    b: &Footprint,
    first: Var,
    other: impl Fn(Var, Type) -> Expr,
) -> bool {
    let renamed = |expr: &Expr| substituted(expr, |symbol, ty| (symbol >= first).then(|| other(symbol, ty)));
    let mut facts = footprints.facts_at(a);
    b.conditions.iter().for_each(|it| facts.learn(&Condition { test: renamed(&it.test), ..**it }));
    a.row.iter().zip(&b.row).chain([(&a.index, &b.index)]).any(|(own, theirs)| {
        let gap = Affine::from(&renamed(theirs)).minus(&own.into());
        is_never_zero(&gap, |factor| varies(factor, first), |sum| facts.is_not_negative(sum))
    })
}
