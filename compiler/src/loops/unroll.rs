//! Writes out innermost loops of a few trips, so that the loop around them becomes the innermost.

use super::edit::{bind_bounds, substituted};
use super::rewriter::Rewriter;
use crate::analysis::forms::{has_loop, loop_parts, mentions};
use crate::analysis::{Access, LoopFacts, can_fault, fold, nodes, size};
use codelet_ir::loops::reduce::reduce_loop;
use codelet_ir::loops::{BinaryOp, Block, ExprKind, For, Stmt, StmtKind, walk_exprs};

pub fn unroll_short_loop(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let (range, body, term) = loop_parts(stmt)?;
    if range.grain.is_some() || has_loop(body) || matches!(stmt.kind, StmtKind::For(For { lockstep: 2.., .. })) {
        return None;
    }
    let (ranges, limits) = (&rewriter.known.ranges, rewriter.machine.unrolling);
    let trips =
        u32::try_from(ranges.exact(&range.end).minus(&ranges.exact(&range.start)).as_constant()?.max(0)).ok()?;
    let most_trips = if term.is_some() { limits.most_terms } else { limits.most_trips };
    let length = size(body) + term.map_or(0, nodes);
    if trips > most_trips || trips as usize * length > limits.most_nodes || fills_vectors(rewriter, stmt, trips) {
        return None;
    }
    let builder = &mut rewriter.builder;
    let plain = if let StmtKind::Reduce(fold) = &stmt.kind { reduce_loop(builder, fold) } else { vec![stmt.clone()] };
    let mut out = Block::new();
    for stmt in plain {
        let StmtKind::For(each) = &stmt.kind else {
            out.push(stmt);
            continue;
        };
        let start = bind_bounds(builder, &mut out, &each.range).start;
        for trip in 0..trips {
            out.extend(substituted(
                builder,
                &each.body,
                each.range.index,
                &fold::with(BinaryOp::Add, start.clone(), trip),
            ));
        }
    }
    Some(out)
}

/// Trips that do the same to consecutive elements are better off as one wide store, which the vectoriser makes.
fn fills_vectors(rewriter: &Rewriter, stmt: &Stmt, trips: u32) -> bool {
    let StmtKind::For(For { range, body, .. }) = &stmt.kind else { return false };
    let facts = LoopFacts::new(range.index, body, None);
    let fills = |access: &Access| {
        let bytes = rewriter.kernel().element_type(access.place.array).size() * trips;
        access.is_store
            && access.every_trip
            && access.stride() == Some(1)
            && bytes >= rewriter.machine.unrolling.vector_bytes
    };
    let mut singles_out_trips = false;
    walk_exprs(body, &mut |expr| {
        if let ExprKind::Compare(_, a, b) = &expr.kind {
            singles_out_trips |= mentions(expr, range.index) && [a, b].into_iter().all(|side| !can_fault(side));
        }
    });
    facts.accesses.iter().any(fills) && facts.carried.is_empty() && !singles_out_trips
}
