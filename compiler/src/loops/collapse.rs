//! Loop collapsing: a nest whose rows follow one another in all its arrays becomes one flat loop.
//!
//! The trips keep their order, so the body may do anything, as long as it sees only `row × columns + column`.

use super::edit::{as_for, for_loop, substituted};
use super::nest::extent;
use super::rewriter::Rewriter;
use crate::analysis::forms::{is_word, mentions};
use crate::analysis::{Access, Affine, LoopFacts, fold, hazard};
use codelet_ir::loops::{Array, Block, Expr, Range, Stmt, walk};
use codelet_ir::types::Type;

pub fn collapse(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let outer = as_for(stmt)?;
    let [only] = &outer.body[..] else { return None };
    let inner = as_for(only).filter(|inner| inner.range.grain.is_none() && inner.range.start == fold::number(0))?;
    let (rows, columns) = (&outer.range, &inner.range);
    let mut is_flat = rows.start.ty == Type::U32;
    // A load or a division may cancel out of a sum, and is evaluated all the same.
    let is_safe =
        |expr: &Expr| !expr.any(&mut |part| hazard(part).is_some() && !sees_only_position(part, rows, columns));
    let is_kept = |expr: &Expr| sees_only_position(expr, rows, columns) && is_safe(expr);
    walk(&inner.body, &mut |stmt| is_flat &= stmt.exprs().into_iter().all(is_kept));
    if !is_flat || !LoopFacts::new(rows.index, &outer.body, None).is_at_hand(rewriter.kernel(), &columns.end) {
        return None;
    }
    let facts = LoopFacts::new(columns.index, &inner.body, None);
    let (ranges, count) = (&rewriter.known.ranges, extent(rows).times(&extent(columns)));
    // More positions than a `u32` can count would take such an access out of its array.
    let is_bounded = |access: &Access| access.every_trip && access.stride().is_some_and(|stride| stride != 0);
    let cannot_wrap = ranges.fits(&ranges.exact(&rows.end).times(&ranges.exact(&columns.end)), Type::U32)
        || !rewriter.machine.reports_faults && !facts.leaves && facts.accesses.iter().any(is_bounded);
    let start = fold::number(0);
    if !cannot_wrap || !ranges.is_at_most(&rows.start, 0, &rows.end) || !facts.is_invariant(&rows.start) {
        return None;
    }
    let grain = if rows.grain.is_some() { Some(flat_grain(rewriter, stmt, rows, &facts)?) } else { None };
    let body = substituted(&mut rewriter.builder, &inner.body, rows.index, &rows.start);
    rewriter.builder.at = only.at;
    Some(vec![for_loop(
        &rewriter.builder,
        Range { index: columns.index, start, end: count.to_expr(), grain, is_promised: false },
        body,
    )])
}

/// Whether the value stays the same if a row is taken off the one index and its length added to the other.
fn sees_only_position(expr: &Expr, rows: &Range, columns: &Range) -> bool {
    let moves = |part: &Expr| mentions(part, rows.index) || mentions(part, columns.index);
    if !moves(expr) {
        return true;
    }
    let sum = Some(expr).filter(|expr| is_word(expr.ty)).map(Affine::from).filter(|sum| !sum.factors().eq([expr]));
    let Some(sum) = sum else {
        let operands = expr.operands();
        return !operands.is_empty() && operands.into_iter().all(|part| sees_only_position(part, rows, columns));
    };
    let Some((across, rest)) = sum.split(rows.index) else { return false };
    let Some((along, rest)) = rest.split(columns.index) else { return false };
    across == along.times(&extent(columns))
        && along.factors().chain(rest.factors()).all(|factor| sees_only_position(factor, rows, columns))
}

/// A grain of whole words in which the workers may share the flat loop.
fn flat_grain(rewriter: &Rewriter, stmt: &Stmt, rows: &Range, facts: &LoopFacts) -> Option<u32> {
    let (kernel, known) = (rewriter.kernel(), &rewriter.known);
    let is_free = rewriter.place.loops == 0
        && rows.start == fold::number(0)
        && facts.carried.is_empty()
        && known.sharing.can_deal_anew(std::slice::from_ref(stmt));
    // Trips of one row may have depended on each other.
    let mut grain = is_free.then_some(1)?;
    for access in facts.accesses.iter().filter(|access| facts.stored.contains(&access.place.array)) {
        let Array::Field(id) = access.place.array else { return None };
        let (field, (_, offset)) = (kernel.signature.field(id), access.linear.as_ref()?);
        let first = facts.accesses.iter().find(|other| other.place.array == access.place.array)?;
        let per_word = 4 / field.ty.size();
        let starts_word =
            per_word == 1 || field.align >= 4 && known.is_multiple(&offset.split(rows.index)?.1, per_word);
        if access.stride() != Some(1) || access.place != first.place || !starts_word {
            return None;
        }
        grain = grain.max(2 * per_word);
    }
    Some(grain)
}
