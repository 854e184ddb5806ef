//! Changes to the structure of loops: early exits and unrolling.

use crate::analysis::{Affine, LoopFacts};
use crate::tile::shape::{has_loop, size};
use codelet_ir::loops::build::{Builder, not};
use codelet_ir::loops::{Block, Expr, ExprKind, For, Kernel, Stmt, StmtKind, Var, walk_mut};

/// The most trips, and the most expression nodes, of a loop that is written out.
const UNROLLED_TRIPS: i32 = 9;
const UNROLLED_SIZE: usize = 240;

fn ends_in_leave(block: &[Stmt]) -> bool {
    matches!(block.last(), Some(Stmt { kind: StmtKind::Leave(_), .. }))
}

/// Gives every conditional exit the form `if c { ...; leave }`, with what was its other arm after it.
pub fn straighten_exits(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let StmtKind::If { condition, likely, then, otherwise } = &stmt.kind else { return None };
        let (condition, likely, exit, rest) = match (ends_in_leave(then), ends_in_leave(otherwise)) {
            (true, _) if !otherwise.is_empty() => (condition.clone(), *likely, then, otherwise),
            (false, true) => (not(condition.clone()), likely.map(|guess| !guess), otherwise, then),
            _ => return None,
        };
        let test = builder.stmt(StmtKind::If { condition, likely, then: exit.clone(), otherwise: Block::new() });
        Some([test].into_iter().chain(rest.iter().cloned()).collect())
    });
}

/// A copy of `body` with `value` in place of a variable that it does not assign.
pub fn substituted(builder: &mut Builder, body: &[Stmt], var: Var, value: &Expr) -> Block {
    let mut copy = body.to_vec();
    builder.relabel(&mut copy);
    walk_mut(&mut copy, &mut |stmt| {
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |part| {
                if part.kind == ExprKind::Var(var) {
                    *part = value.clone();
                }
            });
        }
    });
    copy
}

/// Writes out innermost loops of a few trips, so that the loop around them becomes the innermost.
pub fn unroll_short_loops(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let StmtKind::For(For { range, lockstep: 1, body }) = &stmt.kind else { return None };
        let [start, end] = [&range.start, &range.end].map(|bound| bound.as_const().map(|bits| bound.ty.integer(bits)));
        let first = start?;
        let trips = i32::try_from(end? - first).ok().filter(|&trips| trips <= UNROLLED_TRIPS)?;
        if range.grain.is_some() || has_loop(body) || trips.max(0) as usize * size(body) > UNROLLED_SIZE {
            return None;
        }
        // Consecutive stores are better off as one wide store, which the vectoriser makes.
        let facts = LoopFacts::new(range.index, body, None);
        let fills = facts.accesses.iter().any(|access| {
            let bytes = builder.kernel.element_type(access.place.array).size() * trips.max(0) as u32;
            access.is_store && access.linear.as_ref().is_some_and(|linear| linear.0 == Affine::number(1)) && bytes >= 8
        });
        if fills && facts.carried.is_empty() {
            return None;
        }
        let copies = (0..trips).flat_map(|trip| {
            let index = Expr::constant(range.start.ty, (first as u32).wrapping_add(trip as u32));
            substituted(builder, body, range.index, &index)
        });
        Some(copies.collect())
    });
}
