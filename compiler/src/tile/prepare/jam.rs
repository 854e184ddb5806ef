//! Unroll and jam: two trips of an outer loop share one inner loop, so that a walk down a column of `f32`
//! takes the next column with it. A transpose then moves blocks of two by two.

use super::restructure::substituted;
use crate::analysis::{Access, Affine, LoopFacts};
use crate::tile::shape::is_straight;
use codelet_ir::loops::build::{Builder, count};
use codelet_ir::loops::{BinaryOp, Expr, For, Kernel, Stmt, StmtKind, walk_mut};
use codelet_ir::types::Type;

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

fn pays(kernel: &Kernel, outer: &For, is_even: &dyn Fn(&Affine) -> bool) -> bool {
    let [Stmt { kind: StmtKind::For(inner), .. }] = &outer.body[..] else { return false };
    let trips = |each: &For| {
        let is_plain = each.range.start == count(0) && each.range.grain.is_none() && each.lockstep == 1;
        is_plain.then(|| Affine::of(&each.range.end, &|_| None))
    };
    let (Some(outer_trips), Some(inner_trips)) = (trips(outer), trips(inner)) else { return false };
    let (around, facts) =
        (LoopFacts::new(outer.range.index, &outer.body, None), LoopFacts::new(inner.range.index, &inner.body, None));
    // The strides of an access by the inner and by the outer index.
    let strides = |access: &Access| {
        let (stride, offset) = access.linear.clone()?;
        let (across, rest) = offset.split(outer.range.index)?;
        let mut parts = stride.factors().chain(across.factors()).chain(rest.factors()).chain(&access.place.row);
        parts.all(|part| around.is_invariant(part)).then_some((stride.clone(), across.clone()))
    };
    let one = Affine::number(1);
    // Each element is stored once and never loaded, so the order of the trips does not matter.
    let fills_rows = |store: &Access| {
        strides(store) == Some((one.clone(), inner_trips.clone()))
            && facts.accesses.iter().filter(|other| other.place.array == store.place.array).count() == 1
    };
    let reads_column = |access: &Access| {
        kernel.element_type(access.place.array) == Type::F32
            && strides(access).is_some_and(|(down, across)| down.as_constant().is_none() && across == one)
    };
    is_even(&outer_trips)
        && is_straight(&inner.body)
        && !codelet_ir::loops::lockstep::draws(&inner.body)
        && facts.carried.is_empty()
        && around.is_invariant(&inner.range.end)
        && facts.accesses.iter().filter(|access| access.is_store).all(fills_rows)
        && facts.accesses.iter().any(reads_column)
}
