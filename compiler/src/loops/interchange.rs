//! Loop interchange: of two nested loops, the one that walks through memory in order goes inside, unless the other
//! could keep its totals in variables there.

use super::edit::copied;
use super::fuse::fuse;
use super::nest::{Nest, Strides, extent};
use super::rewriter::Rewriter;
use crate::analysis::{Access, Effects, fold};
use codelet_ir::loops::{BinaryOp, Block, CompareOp, Stmt};

/// A loop that is known to have no more trips than this would not repay its set-up inside.
const SHORT_TRIPS: i128 = 16;
/// Totals are taken a column at a time if the rows are shorter than this, or if there are more than so many.
const SHORT_ROW: u32 = 16;
const FEW_ROWS: u32 = 5;

pub fn interchange(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let nest = Nest::of(rewriter, stmt).filter(Nest::is_plain)?;
    // What the accesses that stride cost, with each loop inside. Stores are the harder to put in lanes.
    let mut costs = [0; 2];
    for (access, Strides { across, along, .. }) in nest.walks()? {
        for (cost, stride) in costs.iter_mut().zip([across, along]) {
            if !matches!(stride.as_constant(), Some(0 | 1)) {
                *cost += if access.is_store { 3 } else { 2 };
            }
        }
    }
    let outer = &nest.outer.range;
    let pays = costs[0] < costs[1] && !rewriter.known.ranges.is_at_most(&outer.end, -SHORT_TRIPS, &outer.start);
    if !pays || nest.independent_rows(rewriter) < u32::MAX {
        return None;
    }
    Some(vec![nest.swapped(rewriter)?])
}

/// Where every row updates the same vector, goes down the columns instead, so that an element is loaded and stored
/// once. A loop just before that gives the vector its first values joins in. A few long rows keep their order.
pub fn total_by_columns(rewriter: &mut Rewriter, before: &mut Block, stmt: &Stmt) -> Option<Block> {
    let nest = Nest::of(rewriter, stmt).filter(|nest| nest.is_plain() && !nest.facts.stored.is_empty())?;
    let suits = |(access, strides): &(&Access, Strides)| match strides.along.as_constant() {
        Some(1) => !nest.facts.stored.contains(&access.place.array) || strides.across.as_constant() == Some(0),
        Some(0) => !nest.facts.stored.contains(&access.place.array),
        _ => false,
    };
    if !nest.walks()?.iter().all(suits) {
        return None;
    }
    let [rows, columns] = [nest.outer, nest.inner].map(|each| extent(&each.range).to_expr());
    let is_short = fold::compare(CompareOp::Lt, columns, fold::number(SHORT_ROW));
    let test = fold::binary(BinaryOp::Or, is_short, fold::compare(CompareOp::Gt, rows.clone(), fold::number(FEW_ROWS)));
    let is_cached = |most: u32| rewriter.known.ranges.is_at_most(&rows, 0, &fold::number(most));
    if !rewriter.machine.cached_rows.is_none_or(is_cached) {
        return None;
    }
    let swapped = nest.swapped(rewriter)?;
    let first = before.last().filter(|first| !Effects::of(std::slice::from_ref(first)).changes(&test));
    let fused = first.and_then(|first| fuse(rewriter, first, &swapped));
    let by_rows = fused.as_ref().and_then(|_| before.pop()).into_iter().chain([stmt.clone()]).collect();
    let by_columns = copied(&mut rewriter.builder, &fused.unwrap_or(vec![swapped]));
    Some(vec![rewriter.builder.branch(test, by_columns, by_rows)])
}
