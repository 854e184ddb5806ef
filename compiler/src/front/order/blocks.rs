//! Finds the blocks that the trips of a shared loop keep to: `origin + stride * i` and the `stride` elements after it,
//! perhaps once in each of several planes.

use crate::analysis::Affine;
use crate::analysis::footprints::{Facts, Footprint, Footprints, SharedLoop, varies};
use codelet_ir::loops::{Expr, ExprKind, Var};

/// How the trips of a loop divide a field.
pub enum Division {
    ByRows,
    ByBlocks(Blocks),
}

pub struct Blocks {
    pub stride: Affine,
    pub is_downwards: bool,
    /// Where the block of trip 0 may be taken to start.
    pub origins: Vec<Affine>,
    /// The distance between planes.
    pub plane: Option<Affine>,
}

/// An access, as seen from its loop.
pub struct View<'a> {
    pub footprint: &'a Footprint,
    pub each: &'a SharedLoop<'a>,
    /// The first symbol that may change.
    varying: Var,
    /// The value of the loop's index for block 0.
    first: Affine,
    facts: Facts,
}

fn is_never_negative(sum: &Affine) -> bool {
    sum.constant >= 0 && sum.terms.iter().all(|term| term.1 > 0) && !sum.factors().any(|factor| factor.ty.is_signed())
}

impl<'a> View<'a> {
    /// Within one run of the loop.
    pub fn of_index(footprints: &'a Footprints, footprint: &'a Footprint) -> View<'a> {
        let each = &footprints.shared[footprint.shared.expect("it is in a shared loop")];
        View { footprint, each, varying: each.index, first: Affine::number(0), facts: footprints.facts_at(footprint) }
    }

    /// In any run of the loop, by the number of the trip, which decides the worker.
    pub fn of_trip(footprints: &'a Footprints, footprint: &'a Footprint) -> View<'a> {
        let view = View::of_index(footprints, footprint);
        View { varying: view.each.outer.unwrap_or(view.varying), first: view.each.start.clone(), ..view }
    }

    fn is_steady(&self, sum: &Affine) -> bool {
        !sum.factors().any(|factor| varies(factor, self.varying))
    }

    /// How far `sum` moves from trip to trip.
    pub fn stride(&self, sum: &Affine) -> Option<Affine> {
        sum.split(self.each.index).map(|parts| parts.0).filter(|stride| self.is_steady(stride))
    }

    /// Where `sum` lies from the start of this trip's block, were the origin 0.
    pub fn rest(&self, sum: &Affine, stride: &Affine) -> Affine {
        let range = super::shared_range(self.each.stmt).expect("it is a shared loop");
        sum.minus(&stride.times(&Affine::factor(Expr::var(range.start.ty, self.each.index)).minus(&self.first)))
    }

    pub fn trips(&self) -> Affine {
        self.each.end.minus(&self.each.start)
    }
}

/// `sum`, with the indices of loops from the symbol `first` on where they make it least.
fn at_least(footprints: &Footprints, sum: &Affine, first: Var) -> Affine {
    const MOST_STEPS: usize = 32;
    let mut sum = sum.clone();
    for _ in 0..MOST_STEPS {
        let factors = sum.terms.iter().flat_map(|term| term.0.iter().map(|factor| (factor, term.1)));
        let indices = factors.filter_map(|(factor, coefficient)| match factor.kind {
            ExprKind::Var(symbol) if symbol >= first => {
                Some((symbol, factor, &footprints.bounds.get(&symbol)?[usize::from(coefficient < 0)]))
            }
            _ => None,
        });
        let Some((_, innermost, bound)) = indices.max_by_key(|index| index.0).filter(|_| sum.terms.len() < MOST_STEPS)
        else {
            break;
        };
        sum = sum.with_factor(innermost, bound);
    }
    sum
}

/// How the accesses divide their field by row, or else by index.
pub fn division(footprints: &Footprints, views: &[&View]) -> Option<Division> {
    let by = |part: fn(&Footprint) -> Option<&Expr>| {
        let sums: Vec<Affine> =
            views.iter().map(|view| part(view.footprint).map(Affine::from)).collect::<Option<_>>()?;
        let accesses: Vec<_> = views.iter().copied().zip(sums).collect();
        // In `for k in i * n..(i + 1) * n`, it is the inner loop's start that moves.
        let (view, sum) = &accesses[0];
        let strides = [view.stride(sum), view.stride(&at_least(footprints, sum, Var(view.each.index.0 + 1)))];
        let count = if strides[0] == strides[1] { 1 } else { 2 };
        strides.iter().take(count).flatten().filter(|stride| stride.as_constant() != Some(0)).find_map(|stride| {
            let is_downwards = stride.terms.first().map_or(stride.constant, |term| term.1) < 0;
            let mut directions =
                [is_downwards, !is_downwards].into_iter().take(if stride.terms.len() > 1 { 2 } else { 1 });
            directions.find_map(|is_downwards| blocks(footprints, &accesses, stride, is_downwards))
        })
    };
    let by_rows = by(|footprint| footprint.row.as_ref()).map(|_| Division::ByRows);
    by_rows.or_else(|| by(|footprint| Some(&footprint.index)).map(Division::ByBlocks))
}

fn blocks(
    footprints: &Footprints,
    accesses: &[(&View, Affine)],
    stride: &Affine,
    is_downwards: bool,
) -> Option<Blocks> {
    const MOST_PLANES: usize = 8;
    let (size, model) = (stride.scaled(if is_downwards { -1 } else { 1 }), accesses[0].0);
    let rests: Vec<(&View, Affine)> = accesses.iter().map(|(view, sum)| (*view, view.rest(sum, stride))).collect();
    let steps = rests.iter().flat_map(|(view, rest)| {
        rest.terms.iter().map(|(factors, by)| {
            Affine::product(
                factors.iter().filter(|factor| !varies(factor, view.varying)).cloned().collect(),
                by.wrapping_abs(),
            )
        })
    });
    let whole = size.times(&Affine { constant: 0, ..model.trips() });
    let planes = [size.times(&model.trips()), whole].into_iter().chain(steps.take(MOST_PLANES));
    let holds_all_trips = |plane: &Affine| {
        rests.iter().all(|(view, _)| {
            view.is_steady(plane) && view.facts.is_not_negative(&plane.minus(&size.times(&view.trips())))
        })
    };
    [None].into_iter().chain(planes.filter(holds_all_trips).map(Some)).find_map(|plane| {
        let within = |rest: &Affine| plane.as_ref().map_or(Some(rest.clone()), |plane| Some(rest.divided(plane)?.1));
        let rests: Vec<_> = rests.iter().map(|(view, rest)| Some((*view, within(rest)?))).collect::<Option<_>>()?;
        let origins = origins(footprints, &rests, &size);
        (!origins.is_empty()).then(|| Blocks { stride: stride.clone(), is_downwards, origins, plane })
    })
}

/// Places from which `size` elements hold every one of `rests`.
fn origins(footprints: &Footprints, rests: &[(&View, Affine)], size: &Affine) -> Vec<Affine> {
    let lows = rests.iter().map(|(view, rest)| {
        let mut low = at_least(footprints, rest, view.varying);
        low.terms.retain(|term| !term.0.iter().any(|factor| varies(factor, view.varying)));
        low
    });
    let least = lows.reduce(|a, b| if is_never_negative(&b.minus(&a)) { a } else { b }).unwrap_or_default();
    let fits = |origin: &Affine| {
        let last = origin.plus(size).offset(-1);
        rests.iter().all(|(view, rest)| {
            view.is_steady(origin)
                && view.facts.is_not_negative(&rest.minus(origin))
                && view.facts.is_not_negative(&last.minus(rest))
        })
    };
    let mut origins: Vec<Affine> = Vec::new();
    for guess in [least.clone(), Affine::number(0), least.minus(size).offset(1)] {
        if !origins.contains(&guess) {
            origins.extend((0..4).map(|back| guess.clone().offset(-back)).take_while(fits));
        }
    }
    origins
}
