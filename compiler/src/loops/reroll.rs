//! Loop rerolling: a body that does the same to several consecutive elements becomes one trip for each.
//!
//! This undoes unrolling by hand, and collapses a loop over the channels of a pixel into the loop over pixels, so that
//! the vectoriser chooses the width.

use super::edit::{as_for, for_loop, rename, substituted};
use super::rewriter::Rewriter;
use crate::analysis::fold::with;
use crate::analysis::forms::{are_equal, is_word, mentions};
use crate::analysis::{Affine, LoopFacts, assigned_in, fold, reads_in};
use codelet_ir::loops::{BinaryOp, Block, Expr, For, Range, Stmt, StmtKind, Var};
use codelet_ir::types::Type;

const MOST_COPIES: usize = 8;

pub fn reroll(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt).filter(|each| each.range.start.ty == Type::U32)?;
    if !each.body.iter().all(|stmt| matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store(..))) {
        return None;
    }
    // On an engine that checks, each copy names its own line.
    if !rewriter.can_reorder(&each.range, &each.body) {
        return None;
    }
    let counts = (2..=MOST_COPIES.min(each.body.len())).rev().filter(|copies| each.body.len().is_multiple_of(*copies));
    counts.into_iter().find_map(|copies| rerolled(rewriter, each, copies as u32))
}

fn rerolled(rewriter: &mut Rewriter, each: &For, copies: u32) -> Option<Block> {
    let (range, ranges) = (&each.range, &rewriter.known.ranges);
    let mut parts = each.body.chunks(each.body.len() / copies as usize);
    let mut body = parts.next()?.to_vec();
    for expr in body.iter_mut().flat_map(Stmt::exprs_mut) {
        divide_strides(expr, range.index, copies)?;
    }
    let fits = |bound: &Expr| ranges.fits(&ranges.exact(bound).scaled(copies.into()), Type::U32);
    let is_contiguous =
        LoopFacts::new(range.index, &body, None).accesses.iter().any(|access| access.stride() == Some(1));
    if !is_contiguous || range.grain.is_some() && !copies.is_power_of_two() || !fits(&range.start) || !fits(&range.end)
    {
        return None;
    }
    let first = with(BinaryOp::Mul, rewriter.builder.read(range.index), copies);
    for (part, number) in parts.zip(1..) {
        let copy = substituted(&mut rewriter.builder, &body, range.index, &with(BinaryOp::Add, first.clone(), number));
        if !are_alike(rewriter, range.index, copy, part) {
            return None;
        }
    }
    // A value of the first copy that a later one reads would now come from the trip before.
    let was_carried = LoopFacts::new(range.index, &each.body, None).carried;
    if !LoopFacts::new(range.index, &body, None).carried.is_subset(&was_carried) {
        return None;
    }
    let [start, end] = [&range.start, &range.end].map(|bound| with(BinaryOp::Mul, bound.clone(), copies));
    let range = Range { index: range.index, start, end, grain: range.grain.map(|grain| grain * copies) };
    Some(vec![for_loop(&rewriter.builder, range, body)])
}

/// Writes `expr` in terms of an index that goes `copies` times as fast.
fn divide_strides(expr: &mut Expr, index: Var, copies: u32) -> Option<()> {
    if !mentions(expr, index) {
        return Some(());
    }
    if is_word(expr.ty)
        && let Some((stride, rest)) = Affine::from(&*expr).split(index)
        && !stride.factors().chain(rest.factors()).any(|factor| mentions(factor, index))
    {
        let (stride, _) =
            stride.divided(&Affine::number(copies as i32)).filter(|parts| parts.1 == Affine::number(0))?;
        let sum = stride.times(&Affine::factor(Expr::var(Type::U32, index))).plus(&rest);
        *expr = fold::convert(sum.to_expr(), expr.ty);
        return Some(());
    }
    expr.operands_mut().into_iter().try_for_each(|operand| divide_strides(operand, index, copies))
}

/// Whether `copy` is `part`, apart from the names of variables that live only within a trip.
fn are_alike(rewriter: &Rewriter, index: Var, mut copy: Block, part: &[Stmt]) -> bool {
    let is_private = |var: Var| !rewriter.liveness.outlives_trip(index, var);
    let mut named: Vec<Var> = reads_in(&copy).into_keys().chain(assigned_in(&copy)).collect();
    for position in 0..part.len() {
        match (&copy[position].kind, &part[position].kind) {
            (StmtKind::Store(a, _), StmtKind::Store(b, _)) if a.array == b.array => {}
            (StmtKind::Assign(a, _), StmtKind::Assign(b, _)) if a == b => {}
            (&StmtKind::Assign(a, _), &StmtKind::Assign(b, _))
                if is_private(a) && is_private(b) && !named.contains(&b) =>
            {
                rename(&mut copy, a, b);
                named.push(b);
            }
            _ => return false,
        }
        if !copy[position].exprs().into_iter().zip(part[position].exprs()).all(|(a, b)| are_equal(a, b)) {
            return false;
        }
    }
    true
}
