//! Loop fusion: two small loops over one range and the same data become one, which loads and stores it once.

use super::edit::{as_for, for_loop, substituted};
use super::reductions::folds;
use super::rewriter::Rewriter;
use crate::analysis::dependence::{self, Meeting};
use crate::analysis::forms::{are_equal, is_ordered, is_straight};
use crate::analysis::{Access, LoopFacts, operations, reads_in};
use codelet_ir::loops::{Block, For, Stmt};
use std::collections::BTreeSet;

/// A longer body would run out of registers.
const MOST_OPERATIONS: usize = 32;
const MOST_ARRAYS: usize = 4;

pub fn fuse(rewriter: &mut Rewriter, first: &Stmt, second: &Stmt) -> Option<Block> {
    let (a, b) = (as_for(first)?, as_for(second)?);
    let is_plain = |each: &For| is_straight(&each.body) && !is_ordered(&each.body);
    let is_same_range = are_equal(&a.range.start, &b.range.start)
        && are_equal(&a.range.end, &b.range.end)
        && a.range.grain == b.range.grain;
    if !is_same_range || !is_plain(a) || !is_plain(b) {
        return None;
    }
    let (range, index) = (&a.range, rewriter.builder.read(a.range.index));
    let later = substituted(&mut rewriter.builder, &b.body, b.range.index, &index);
    let body = [&a.body[..], &later[..]].concat();
    if operations(&body) > MOST_OPERATIONS {
        return None;
    }
    let [early, late, both] = [&a.body, &later, &body].map(|body| LoopFacts::new(range.index, body, None));
    let is_apart = |own: &LoopFacts, other: &[Stmt]| {
        let reads = reads_in(other);
        !own.assigned.iter().any(|var| reads.contains_key(var))
    };
    let keeps_order = |x: &Access, y: &Access| {
        !(x.is_store || y.is_store) || matches!(dependence::meeting(x, y), Meeting::Never | Meeting::After(0))
    };
    let is_legal = early.is_invariant(&range.start)
        && early.is_invariant(&range.end)
        && early.assigned.is_disjoint(&late.assigned)
        && is_apart(&early, &later)
        && is_apart(&late, &a.body)
        && early.accesses.iter().all(|x| late.accesses.iter().all(|y| keeps_order(x, y)))
        && rewriter.can_reorder(range, &body);

    let moves = |access: &&Access| access.stride() != Some(0);
    let shares_data =
        early.accesses.iter().filter(moves).any(|x| late.accesses.iter().any(|y| x.place.array == y.place.array));
    let arrays: BTreeSet<_> = both.accesses.iter().filter(moves).map(|access| access.place.array).collect();
    // One loop that must stay scalar would keep the other from its lanes.
    let keeps_lanes =
        both.carried.len() == folds(&body).len() && dependence::nearest(&both, range, &rewriter.known.ranges).is_none();
    let pays = shares_data && keeps_lanes && arrays.len() <= MOST_ARRAYS;
    (is_legal && pays).then(|| vec![for_loop(&rewriter.builder, range.clone(), body.clone())])
}
