//! Unroll and jam: two trips of one loop of a nest run together, where one wide load then serves both.
//!
//! A walk down a column takes the next column with it. Where lanes go across the outer loop instead, because the
//! inner one stores a column, it is the inner loop that takes two trips at a time.

use super::edit::{for_loop, substituted};
use super::nest::{Nest, Strides, extent};
use super::rewriter::Rewriter;
use crate::analysis::fold::{self, with};
use crate::analysis::forms::is_straight;
use crate::analysis::{Access, Affine, operations};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Block, Range, Stmt, Var};
use std::collections::BTreeSet;

/// Twice a longer body would run out of registers. Arithmetic on indices counts too, though pointers replace it.
const MOST_OPERATIONS: usize = 32;

/// `redealable` holds the indices of the shared loops whose trips may go to other workers.
pub fn unroll_and_jam(rewriter: &mut Rewriter, stmt: &Stmt, redealable: &BTreeSet<Var>) -> Option<Block> {
    let nest = Nest::of(rewriter, stmt).filter(|nest| operations(&nest.outer.body) <= MOST_OPERATIONS)?;
    let (outer, inner, one) = (&nest.outer.range, &nest.inner.range, Affine::number(1));
    let any_walk = |test: &dyn Fn(&Access, Strides) -> bool| {
        nest.facts.accesses.iter().any(|access| nest.strides(access).is_some_and(|strides| test(access, strides)))
    };
    let loads_pairs = |access: &Access| {
        let ty = rewriter.kernel().element_type(access.place.array);
        !access.is_store && (ty.is_float() || ty.size() == 4)
    };
    let is_column = |strides: &Strides| strides.across == one && strides.along.as_constant().is_none();
    let is_row = |strides: &Strides| strides.along == one && strides.across.as_constant().is_none();
    let is_even = |range: &Range| range.start == fold::number(0) && rewriter.known.is_multiple(&extent(range), 2);
    // A body with branches has no lanes to lose.
    let keeps_lanes = |access: &Access| !access.is_store || nest.strides(access).is_some_and(|it| it.along == one);
    let (has_branches, rows) = (!is_straight(&nest.inner.body), nest.independent_rows(rewriter));

    let jams = any_walk(&|access, strides| loads_pairs(access) && is_column(&strides))
        && if has_branches { rows > 1 } else { rows == u32::MAX && nest.facts.accesses.iter().all(keeps_lanes) }
        && (outer.grain != Some(1) || redealable.contains(&outer.index))
        && is_even(outer);
    let unrolls = any_walk(&|access, strides| access.is_store && is_column(&strides))
        && any_walk(&|access, strides| loads_pairs(access) && is_row(&strides))
        && !has_branches
        && is_even(inner);
    let (builder, trip) = (&mut rewriter.builder, nest.trip());
    let (outer, inner, body) = if jams {
        (halved(outer), inner.clone(), doubled(builder, &trip, outer.index))
    } else if unrolls {
        (outer.clone(), halved(inner), doubled(builder, &trip, inner.index))
    } else {
        return None;
    };
    let inner = Stmt { at: nest.outer.body[nest.preamble.len()].at, ..for_loop(builder, inner, body) };
    Some(vec![for_loop(builder, outer, vec![inner])])
}

fn halved(range: &Range) -> Range {
    Range { end: with(Shr, range.end.clone(), 1), grain: range.grain.map(|grain| grain.div_ceil(2)), ..range.clone() }
}

/// Trips `2 × index` and the next.
fn doubled(builder: &mut Builder, body: &[Stmt], index: Var) -> Block {
    let first = with(Mul, builder.read(index), 2);
    [0, 1].map(|trip| substituted(builder, body, index, &with(Add, first.clone(), trip))).concat()
}
