//! Loop rerolling: a body that does the same to several consecutive elements becomes one trip for each.
//!
//! This undoes unrolling by hand, and collapses a loop over the channels of a pixel into the loop over pixels, so that
//! the vectoriser chooses the width.

use super::edit::{as_for, for_loop, rename, substituted};
use super::nest::Nest;
use super::rewriter::Rewriter;
use crate::analysis::fold::with;
use crate::analysis::forms::{are_equal, is_word, mentions};
use crate::analysis::{Access, Affine, LoopFacts, assigned_in, fold, reads_in};
use codelet_ir::loops::{BinaryOp, Block, Expr, For, Range, Stmt, StmtKind, Var};
use codelet_ir::types::Type;

const MOST_COPIES: usize = 8;

pub fn reroll(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt)?;
    let (range, body) = rerolled(rewriter, &each.range, each)?;
    // On an engine that checks, each copy names its own line.
    rewriter.can_reorder(&each.range, &each.body).then(|| vec![for_loop(&rewriter.builder, range, body)])
}

/// The same where the copies stand for trips of the loop around, and share no load.
pub fn unjam(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let nest = free_nest(rewriter, stmt)?;
    let is_own = |access: &Access| nest.strides(access).is_some_and(|strides| strides.across != Affine::number(0));
    if !nest.facts.accesses.iter().all(is_own) {
        return None;
    }
    let (range, body) = rerolled(rewriter, &nest.outer.range, nest.inner)?;
    let inner = Stmt { at: nest.outer.body[0].at, ..for_loop(&rewriter.builder, nest.inner.range.clone(), body) };
    let unjammed = for_loop(&rewriter.builder, range, vec![inner]);
    free_nest(rewriter, &unjammed).is_some().then(|| vec![unjammed.clone()])
}

/// Two loops with nothing between them, whose trips may run in either order.
fn free_nest<'a>(rewriter: &Rewriter, stmt: &'a Stmt) -> Option<Nest<'a>> {
    Nest::of(rewriter, stmt)
        .filter(|nest| nest.is_plain() && nest.preamble.is_empty() && nest.independent_rows(rewriter) == u32::MAX)
}

/// A range with more trips, and the part of the body of `each` that one of them runs.
fn rerolled(rewriter: &mut Rewriter, range: &Range, each: &For) -> Option<(Range, Block)> {
    let is_plain = each.body.iter().all(|stmt| matches!(stmt.kind, StmtKind::Assign(..) | StmtKind::Store(..)));
    if !is_plain || range.start.ty != Type::U32 {
        return None;
    }
    let mut counts =
        (2..=MOST_COPIES.min(each.body.len())).rev().filter(|copies| each.body.len().is_multiple_of(*copies));
    counts.find_map(|copies| as_copies(rewriter, range, each, copies as u32))
}

fn as_copies(rewriter: &mut Rewriter, range: &Range, each: &For, copies: u32) -> Option<(Range, Block)> {
    let ranges = &rewriter.known.ranges;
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
        if !are_alike(rewriter, each.range.index, copy, part) {
            return None;
        }
    }
    // A value of the first copy that a later one reads would now come from the trip before.
    let was_carried = LoopFacts::new(range.index, &each.body, None).carried;
    if !LoopFacts::new(range.index, &body, None).carried.is_subset(&was_carried) {
        return None;
    }
    let [start, end] = [&range.start, &range.end].map(|bound| with(BinaryOp::Mul, bound.clone(), copies));
    Some((
        Range { index: range.index, start, end, grain: range.grain.map(|grain| grain * copies), is_promised: false },
        body,
    ))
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
