//! Index-set splitting: gives the trips that a loop treats differently code of their own, so that none needs a test.
//!
//! They may be the first or the last trip, or those on one side of a bound, as in the rows of a triangle.

use super::edit::{as_for, bind_bounds, copied, for_loop, if_any_trips, rewrite_exprs, substituted};
use super::rewriter::Rewriter;
use crate::analysis::fold::{truth, with};
use crate::analysis::forms::{has_loop, mentions};
use crate::analysis::{Effects, LoopFacts, can_fault, size};
use codelet_ir::loops::{BinaryOp, Block, CompareOp, Expr, ExprKind, For, Range, Stmt, StmtKind, walk};

/// The most expression nodes in a body that is copied.
const LARGEST_BODY: usize = 120;

/// Visits the expressions of a body, but for its checks, which hold in every trip.
fn walk_tests<'a>(body: &'a [Stmt], visit: &mut impl FnMut(&'a Expr)) {
    walk(body, &mut |stmt| {
        if !matches!(stmt.kind, StmtKind::Assert(..) | StmtKind::Assume(_)) {
            stmt.exprs().into_iter().for_each(|expr| expr.walk(visit));
        }
    });
}

pub fn peel_boundaries(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt).filter(|each| each.range.grain.is_none())?;
    let Range { index, start, end, .. } = &each.range;
    let mut tests = Vec::new();
    walk_tests(&each.body, &mut |expr| match &expr.kind {
        ExprKind::Compare(op, a, b) if a.ty.is_integer() && mentions(expr, *index) && !can_fault(expr) => {
            tests.push((*op, a, b))
        }
        _ => {}
    });
    if tests.is_empty() || has_loop(&each.body) || size(&each.body) > LARGEST_BODY {
        return None;
    }
    let gains_without = |edge: Expr| {
        let mut inside = rewriter.known.inside(Some(&each.range), &[]);
        inside.learn(&edge, true);
        inside.forget(&Effects::of(&each.body));
        tests.iter().any(|(op, a, b)| inside.ranges.decide(*op, a, b).is_some())
    };
    let trip = rewriter.builder.read(*index);
    let peels_first = gains_without(Expr::compare(CompareOp::Lt, start.clone(), trip.clone()));
    let peels_last = gains_without(Expr::compare(CompareOp::Lt, with(BinaryOp::Add, trip, 1), end.clone()));
    if !peels_first && !peels_last {
        return None;
    }
    let mut out = Block::new();
    let each = For { range: bind_bounds(&mut rewriter.builder, &mut out, &each.range), ..each.clone() };
    let rest = |rewriter: &mut Rewriter, rest: For| match peels_last {
        true => peel_last(rewriter, &rest),
        false => for_loop(&rewriter.builder, rest.range, rest.body),
    };
    out.push(if peels_first { peel_first(rewriter, &each, rest) } else { rest(rewriter, each) });
    Some(out)
}

pub fn split_at_bound(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt).filter(|each| each.range.grain.is_none())?;
    if has_loop(&each.body) || size(&each.body) > LARGEST_BODY {
        return None;
    }
    let (index, facts) = (rewriter.builder.read(each.range.index), LoopFacts::new(each.range.index, &each.body, None));
    // The test, its bound, whether it holds below the bound, and whether the bound itself goes with the trips below.
    let mut found = None;
    walk_tests(&each.body, &mut |expr| {
        let ExprKind::Compare(op @ (CompareOp::Lt | CompareOp::Le), a, b) = &expr.kind else { return };
        let holds_below = **a == index;
        let (own, bound) = if holds_below { (a, b) } else { (b, a) };
        if found.is_none() && **own == index && facts.is_at_hand(rewriter.kernel(), bound) {
            found = Some((expr, (**bound).clone(), holds_below, holds_below == (*op == CompareOp::Le)));
        }
    });
    let (test, bound, holds_below, is_inclusive) = found?;
    let (builder, mut out) = (&mut rewriter.builder, Block::new());
    let range = bind_bounds(builder, &mut out, &each.range);
    let is_inside = Expr::compare(CompareOp::Lt, bound.clone(), range.end.clone());
    let below = Expr::select(is_inside, with(BinaryOp::Add, bound, is_inclusive.into()), range.end.clone());
    let middle = builder.bind(&mut out, "middle", Expr::binary(BinaryOp::Max, below, range.start.clone()));
    let parts = [
        (Range { end: middle.clone(), ..range.clone() }, holds_below),
        (Range { start: middle, ..range }, !holds_below),
    ];
    for (range, holds) in parts {
        let mut body = copied(builder, &each.body);
        rewrite_exprs(&mut body, &mut |expr| {
            if expr == test {
                *expr = truth(holds);
            }
        });
        out.push(for_loop(builder, range, body));
    }
    Some(out)
}

/// Runs the first trip by itself, and then what `rest` makes of the others. The bounds must be bound.
pub fn peel_first(rewriter: &mut Rewriter, each: &For, rest: impl FnOnce(&mut Rewriter, For) -> Stmt) -> Stmt {
    let range = &each.range;
    let mut then = substituted(&mut rewriter.builder, &each.body, range.index, &range.start);
    let others = Range { start: with(BinaryOp::Add, range.start.clone(), 1), ..range.clone() };
    then.push(rest(rewriter, For { range: others, ..each.clone() }));
    if_any_trips(&rewriter.builder, range, then)
}

fn peel_last(rewriter: &mut Rewriter, each: &For) -> Stmt {
    let (builder, range) = (&mut rewriter.builder, &each.range);
    let last = with(BinaryOp::Sub, range.end.clone(), 1);
    let others = for_loop(builder, Range { end: last.clone(), ..range.clone() }, each.body.clone());
    let then = [vec![others], substituted(builder, &each.body, range.index, &last)].concat();
    if_any_trips(builder, range, then)
}
