//! Unroll and jam: two trips of an outer loop share one inner loop, so that a walk down a column
//! takes the next column with it. A transpose then moves blocks of two by two.

use super::restructure::substituted;
use crate::analysis::{Access, Affine, LoopFacts};
use crate::tile::shape::{is_guarded_operation, is_straight};
use codelet_ir::loops::build::{Builder, count};
use codelet_ir::loops::lockstep::draws;
use codelet_ir::loops::{BinaryOp, Expr, ExprKind, For, Kernel, Stmt, StmtKind, walk_mut};

/// `is_even` tells which numbers of trips are known to be.
pub fn jam_pairs(builder: &mut Builder, block: &mut [Stmt], is_even: &dyn Fn(&Affine) -> bool) {
    walk_mut(block, &mut |stmt| {
        let StmtKind::For(outer) = &mut stmt.kind else { return };
        if !pays(builder.kernel, outer, is_even) {
            return;
        }
        let index = builder.read(outer.range.index);
        let StmtKind::For(inner) = &mut outer.body[0].kind else { return };
        let trip = |second: u32| {
            let twice = Expr::binary(BinaryOp::Mul, index.clone(), count(2));
            substituted(builder, &inner.body, outer.range.index, &Expr::binary(BinaryOp::Add, twice, count(second)))
        };
        inner.body = [0, 1].into_iter().flat_map(trip).collect();
        outer.range.end = Expr::binary(BinaryOp::Shr, outer.range.end.clone(), count(1));
    });
}

/// Exchanges the loops of a transpose that fills its result column by column, so that it does so row by row.
pub fn interchange(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let StmtKind::For(outer) = &stmt.kind else { return None };
        let nest = Pair::of(outer)
            .filter(|nest| nest.reads_rows() && nest.fills(&[nest.trips[0].clone(), Affine::number(1)]))?;
        let inner = For { body: nest.inner.body.clone(), ..outer.clone() };
        let body = vec![builder.stmt(StmtKind::For(inner))];
        Some(vec![Stmt { kind: StmtKind::For(For { body, ..nest.inner.clone() }), at: outer.body[0].at }])
    });
}

fn pays(kernel: &Kernel, outer: &For, is_even: &dyn Fn(&Affine) -> bool) -> bool {
    Pair::of(outer).is_some_and(|nest| {
        let reads_column = |access: &Access| {
            kernel.element_type(access.place.array).is_float()
                && nest
                    .strides(access)
                    .is_some_and(|[down, across]| down.as_constant().is_none() && across == Affine::number(1))
        };
        is_even(&nest.trips[0])
            && nest.fills(&[Affine::number(1), nest.trips[1].clone()])
            && nest.facts.accesses.iter().any(reads_column)
    })
}

/// Two loops from 0, one directly inside the other, whose trips share nothing but memory.
struct Pair<'a> {
    inner: &'a For,
    /// Of the outer loop and of the inner.
    trips: [Affine; 2],
    around: LoopFacts<'a>,
    facts: LoopFacts<'a>,
}

impl<'a> Pair<'a> {
    fn of(outer: &'a For) -> Option<Pair<'a>> {
        let [Stmt { kind: StmtKind::For(inner), .. }] = &outer.body[..] else { return None };
        let is_plain = |each: &For| each.range.start == count(0) && each.range.grain.is_none() && each.lockstep == 1;
        (is_plain(outer) && is_plain(inner) && is_straight(&inner.body) && !draws(&inner.body)).then_some(())?;
        let [around, facts] = [outer, inner].map(|each| LoopFacts::new(each.range.index, &each.body, None));
        let trips = [outer, inner].map(|each| Affine::of(&each.range.end, &|_| None));
        let is_fixed =
            |each: &For| around.is_invariant(&each.range.end) && !each.range.end.any(&mut |part| is_risky(part));
        (facts.carried.is_empty() && is_fixed(outer) && is_fixed(inner)).then_some(Pair { inner, trips, around, facts })
    }

    /// The strides of an access by the inner and by the outer index.
    fn strides(&self, access: &Access) -> Option<[Affine; 2]> {
        let (stride, offset) = access.linear.clone()?;
        let (across, rest) = offset.split(self.around.index)?;
        let mut parts = stride.factors().chain(across.factors()).chain(rest.factors()).chain(&access.place.row);
        parts.all(|part| self.around.is_invariant(part)).then(|| [stride.clone(), across.clone()])
    }

    fn reads_rows(&self) -> bool {
        let is_row = |[along, down]: [Affine; 2]| along == Affine::number(1) && down.as_constant().is_none();
        self.facts.accesses.iter().filter_map(|access| self.strides(access)).any(is_row)
            && !self.facts.stored.is_empty()
    }

    /// Whether all stores have these strides. Each element must be stored once and never loaded, so that the
    /// order of the trips does not matter.
    fn fills(&self, strides: &[Affine; 2]) -> bool {
        let accesses = &self.facts.accesses;
        let is_alone =
            |store: &Access| accesses.iter().filter(|other| other.place.array == store.place.array).count() == 1;
        accesses
            .iter()
            .filter(|access| access.is_store)
            .all(|store| self.strides(store).as_ref() == Some(strides) && is_alone(store))
    }
}

/// Whether a bound might not be there to evaluate when the other loop has no trips.
fn is_risky(part: &Expr) -> bool {
    matches!(part.kind, ExprKind::Load(_) | ExprKind::Len(_, Some(_))) || is_guarded_operation(part)
}
