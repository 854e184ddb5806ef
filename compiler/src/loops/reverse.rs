//! Loop reversal: runs independent trips in the direction in which they go up through memory.
//!
//! Only then can neighbouring elements share a load or a store.

use super::edit::{as_for, for_loop, substituted};
use super::reductions::folds;
use super::rewriter::Rewriter;
use crate::analysis::fold::{binary, with};
use crate::analysis::forms::is_ordered;
use crate::analysis::{Access, Affine, LoopFacts, dependence};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::{Array, Block, Expr, ExprKind, For, Range, Stmt, Var};

pub fn run_upwards(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    reversed(rewriter, as_for(stmt)?, std::slice::from_ref(stmt))
}

/// The front end splits a shared loop in two, so that its grains start on words. Reversed, it may need no split.
pub fn run_halves_upwards(rewriter: &mut Rewriter, first: &Stmt, second: &Stmt) -> Option<Block> {
    let (head, rest) = (as_for(first)?, as_for(second)?);
    let Range { start: middle, end, .. } = &rest.range;
    if rest.range.grain.is_none()
        || head.range.grain.is_none()
        || head.range.index != rest.range.index
        || head.body != rest.body
    {
        return None;
    }
    let ranges = &rewriter.known.ranges;
    let are_equal = |a: &Expr, b: &Expr| ranges.is_at_most(a, 0, b) && ranges.is_at_most(b, 0, a);
    let do_meet = match &head.range.end.kind {
        ExprKind::Binary(Min, a, b) => are_equal(a, middle) && are_equal(b, end),
        _ => are_equal(&head.range.end, middle) && ranges.is_at_most(middle, 0, end),
    };
    if !do_meet || !ranges.is_at_most(&head.range.start, 0, middle) {
        return None;
    }
    let whole = For { range: Range { start: head.range.start.clone(), ..rest.range.clone() }, ..rest.clone() };
    reversed(rewriter, &whole, &[first.clone(), second.clone()])
}

/// `written` is the code that `each` stands for.
fn reversed(rewriter: &mut Rewriter, each: &For, written: &[Stmt]) -> Option<Block> {
    let range = &each.range;
    let facts = LoopFacts::new(range.index, &each.body, None);
    // A store that goes down costs more than a load, since narrow ones must be merged into words.
    let upwards = |access: &Access| access.stride().unwrap_or(0).signum() * if access.is_store { 3 } else { 1 };
    if facts.accesses.iter().map(upwards).sum::<i32>() >= 0 {
        return None;
    }
    let is_fixed = |bound: &Expr| facts.is_invariant(bound);
    let reductions = folds(&each.body);
    let is_handed_on =
        |var: &Var| rewriter.liveness.outlives_trip(range.index, *var) && reductions.iter().all(|fold| fold.0 != *var);
    let is_free = !facts.leaves
        && !is_ordered(&each.body)
        && is_fixed(&range.start)
        && is_fixed(&range.end)
        && !facts.assigned.iter().any(is_handed_on)
        && dependence::nearest(&facts, range, &rewriter.known.ranges).is_none()
        && rewriter.can_reorder(range, &each.body);
    if !is_free {
        return None;
    }
    let last = with(Sub, binary(Add, range.start.clone(), range.end.clone()), 1);
    let mirror = binary(Sub, last, rewriter.builder.read(range.index));
    let body = substituted(&mut rewriter.builder, &each.body, range.index, &mirror);
    if let Some(grain) = range.grain
        && !(rewriter.place.loops == 0
            && rewriter.known.sharing.can_deal_anew(written)
            && has_whole_words(rewriter, range, grain, &body))
    {
        return None;
    }
    Some(vec![for_loop(&rewriter.builder, range.clone(), body)])
}

/// Whether each grain stores only words of its own.
fn has_whole_words(rewriter: &Rewriter, range: &Range, grain: u32, body: &[Stmt]) -> bool {
    let facts = LoopFacts::new(range.index, body, None);
    facts.accesses.iter().filter(|access| access.is_store).all(|store| {
        let Array::Field(id) = store.place.array else { return false };
        let field = rewriter.kernel().signature.field(id);
        let per_word = 4 / field.ty.size();
        let starts_word = |(stride, offset): &(Affine, Affine)| {
            *stride == Affine::number(1)
                && rewriter.known.ranges.is_multiple(&offset.plus(&(&range.start).into()), per_word)
        };
        per_word == 1 || field.align >= 4 && grain >= per_word && store.linear.as_ref().is_some_and(starts_word)
    })
}
