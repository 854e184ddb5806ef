//! Runs an early-exit search in lanes.
//!
//! A loop that does nothing until some trip ends it may skip any trips that would not. So whole blocks are tested
//! at once, by a reduction, and the loop as written starts at the first block with a hit. This reads past the
//! trip that leaves, so every element up to the end of the range must be known to exist.

use super::edit::{as_for, bind_bounds, for_loop, with_value};
use super::rewriter::Rewriter;
use crate::analysis::fold::{self, binary, with};
use crate::analysis::forms::ends_in_leave;
use crate::analysis::{LoopFacts, Trip};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::build::trips;
use codelet_ir::loops::{Block, Expr, ExprKind, Range, Stmt, StmtKind, Var};
use codelet_ir::types::Type;

pub fn search_by_blocks(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt)?;
    let index = each.range.index;
    let facts = LoopFacts::new(index, &each.body, None);
    if !facts.leaves {
        return None;
    }
    let trip = Trip::of(rewriter.kernel(), &each.body);
    if !trip.only_assigns {
        return None;
    }
    let inside = rewriter.known.inside(Some(&each.range), &each.body);
    let hit = rewriter.simplified_with(&inside, trip.exit.clone()?);
    let (block, is_backwards) = block_trips(rewriter, index, &hit)?;
    let mut missed = inside.clone();
    missed.learn(&hit, false);
    // A flag such as `done = x[i] > level` is the same after every miss.
    let is_unchanged = |var: Var| {
        let name = rewriter.builder.read(var);
        let after = trip.at_end(&name).and_then(|value| rewriter.simplified_with(&missed, value).as_const());
        after.is_some() && after == rewriter.simplified(name).as_const()
    };
    if trip.assigned().any(|var| rewriter.liveness.outlives_trip(index, var) && !is_unchanged(var)) {
        return None;
    }
    let is_safe = inside.can_speculate(rewriter.kernel(), &hit)
        && (!rewriter.machine.reports_faults || inside.cannot_fault(rewriter.kernel(), &without_exits(&each.body)));
    let is_short = rewriter.known.ranges.is_at_most(&each.range.end, 1 - i128::from(block), &each.range.start);
    if !is_safe || is_short {
        return None;
    }

    let builder = &mut rewriter.builder;
    let mut out = Block::new();
    let range = bind_bounds(builder, &mut out, &each.range);
    let blocks = builder.bind(&mut out, "blocks", with(Div, trips(range.start.clone(), range.end.clone()), block));
    let [number, lane] = ["block", "lane"].map(|name| builder.var(name, Type::U32));
    let (first, is_hit, found) =
        (builder.var("first", range.start.ty), builder.var("hit", Type::Bool), builder.label());
    let after = |trips: Expr| binary(Add, range.start.clone(), fold::convert(trips, range.start.ty));
    let skipped = with(Mul, builder.read(number), block);
    let within =
        if is_backwards { binary(Sub, fold::number(block - 1), builder.read(lane)) } else { builder.read(lane) };
    let term = with_value(&hit, index, &after(binary(Add, skipped.clone(), within)));
    let from_zero = |index, end| Range { index, start: fold::number(0), end, grain: None, is_promised: false };
    let fold = builder.assign(is_hit, Expr::binary(Or, builder.read(is_hit), term));
    let stop = vec![builder.assign(first, after(skipped)), builder.stmt(StmtKind::Leave(found))];
    let test = vec![
        builder.assign(is_hit, fold::truth(false)),
        for_loop(builder, from_zero(lane, fold::number(block)), vec![fold]),
        builder.when(builder.read(is_hit), stop),
    ];
    let skip = vec![
        for_loop(builder, from_zero(number, blocks.clone()), test),
        builder.assign(first, after(with(Mul, blocks, block))),
    ];
    out.push(builder.stmt(StmtKind::Scope(found, skip)));
    out.push(for_loop(builder, Range { start: builder.read(first), ..range }, each.body.clone()));
    Some(out)
}

/// The trips in a block, if the test runs in lanes: it reads consecutive elements of types that have them. Also
/// whether it reads them backwards.
fn block_trips(rewriter: &Rewriter, index: Var, hit: &Expr) -> Option<(u32, bool)> {
    let facts = LoopFacts::new(index, &[], Some(hit));
    let is_backwards = facts.accesses.iter().any(|access| access.stride() == Some(-1));
    let mut narrowest = None;
    for access in facts.accesses.iter().filter(|access| access.stride() != Some(0)) {
        let ty = rewriter.kernel().element_type(access.place.array);
        if access.stride() != Some(if is_backwards { -1 } else { 1 })
            || !(ty.is_float() || rewriter.machine.has_integer_lanes)
        {
            return None;
        }
        narrowest = Some(ty.size().min(narrowest.unwrap_or(4)));
    }
    let mut compares_integers =
        |part: &Expr| matches!(&part.kind, ExprKind::Compare(_, a, _) if !a.ty.is_float() && !facts.is_invariant(part));
    let has_lanes = rewriter.machine.has_integer_lanes || !hit.any(&mut compares_integers);
    narrowest.filter(|_| has_lanes).map(|size| (rewriter.machine.search_bytes / size, is_backwards))
}

/// What the trips that are skipped would have run.
fn without_exits(block: &[Stmt]) -> Block {
    if ends_in_leave(block) {
        return Block::new();
    }
    let mut block = block.to_vec();
    for inner in block.iter_mut().flat_map(Stmt::blocks_mut) {
        *inner = without_exits(inner);
    }
    block
}
