//! Loop fusion: two small loops over one range and the same data become one, which loads and stores it once.

use super::edit::{as_for, for_loop, substituted};
use super::reductions::folds;
use super::rewriter::Rewriter;
use crate::analysis::dependence::{self, Meeting};
use crate::analysis::forms::{are_equal, is_ordered, is_straight};
use crate::analysis::{Access, Effects, LoopFacts, operations, reads_in};
use codelet_ir::loops::{Block, Stmt, StmtKind};
use std::collections::BTreeSet;

/// A longer body would run out of registers.
const MOST_OPERATIONS: usize = 32;
const MOST_ARRAYS: usize = 4;
/// The most assignments between the two.
const MOST_PASSED: usize = 8;

/// Joins a loop to the one before. Assignments between them move above the first, if it has no part in them.
pub fn fuse_with_earlier(rewriter: &mut Rewriter, before: &mut Block, second: &Stmt) -> Option<Block> {
    as_for(second).filter(|each| is_straight(&each.body))?;
    let is_assignment = |stmt: &&Stmt| matches!(stmt.kind, StmtKind::Assign(..));
    let passed = before.iter().rev().take(MOST_PASSED).take_while(is_assignment).count();
    let position = before.len().checked_sub(passed + 1)?;
    let (first, between) = before[position..].split_at(1);
    as_for(&first[0])?;
    let (effects, reads) = (Effects::of(first), reads_in(first));
    let can_pass = |stmt: &Stmt| {
        stmt.exprs().into_iter().all(|expr| !effects.changes(expr) && rewriter.can_drop(expr))
            && stmt.assigned().iter().all(|var| !reads.contains_key(var) && !effects.assigned.contains(var))
    };
    if !between.iter().all(can_pass) {
        return None;
    }
    rewriter.builder.at = first[0].at;
    let fused = fuse(rewriter, &first[0], second)?;
    before.remove(position);
    Some(fused)
}

/// The second loop may hold others.
pub fn fuse(rewriter: &mut Rewriter, first: &Stmt, second: &Stmt) -> Option<Block> {
    let (a, b) = (as_for(first)?, as_for(second)?);
    let is_same_range = are_equal(&a.range.start, &b.range.start)
        && are_equal(&a.range.end, &b.range.end)
        && a.range.grain == b.range.grain;
    if !is_same_range || !is_straight(&a.body) || is_ordered(&a.body) || is_ordered(&b.body) {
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
