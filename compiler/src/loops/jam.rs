//! Unroll and jam: two trips of an outer loop share one inner loop, where they can then share its loads.
//!
//! A walk down a column takes the next column with it, so that one wide load serves both.

use super::edit::{for_loop, substituted};
use super::interchange::PerfectNest;
use super::rewriter::Rewriter;
use crate::analysis::fold::{self, with};
use crate::analysis::{Access, Affine, operations};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::{Block, Range, Stmt};

/// Twice a longer body would run out of registers.
const MOST_OPERATIONS: usize = 24;

pub fn unroll_and_jam(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let nest = PerfectNest::of(rewriter, stmt)?;
    let (outer, inner, one) = (&nest.outer.range, nest.inner, Affine::number(1));
    let shares_load = |access: &Access| {
        let ty = rewriter.kernel().element_type(access.place.array);
        let is_column = |[across, along]: [Affine; 2]| across == one && along.as_constant().is_none();
        !access.is_store && (ty.is_float() || ty.size() == 4) && nest.strides(access).is_some_and(is_column)
    };
    // Stores down a column are better served by lanes across the outer loop.
    let keeps_lanes =
        |access: &Access| !access.is_store || nest.strides(access).is_some_and(|strides| strides[1] == one);
    let pays = nest.facts.accesses.iter().any(shares_load)
        && nest.facts.accesses.iter().all(keeps_lanes)
        && operations(&inner.body) <= MOST_OPERATIONS;
    if !pays || outer.start != fold::number(0) || !rewriter.known.ranges.is_multiple(&(&outer.end).into(), 2) {
        return None;
    }
    let builder = &mut rewriter.builder;
    let first = with(Mul, builder.read(outer.index), 2);
    let trips = [0, 1].map(|trip| substituted(builder, &inner.body, outer.index, &with(Add, first.clone(), trip)));
    builder.at = nest.outer.body[0].at;
    let body = vec![for_loop(builder, inner.range.clone(), trips.concat())];
    builder.at = stmt.at;
    Some(vec![for_loop(builder, Range { end: with(Shr, outer.end.clone(), 1), ..outer.clone() }, body)])
}
