//! Peels the first or the last trip of a loop that treats it differently, so that the others need no test.

use super::edit::{as_for, bind_bounds, for_loop, if_any_trips, substituted};
use super::rewriter::Rewriter;
use crate::analysis::fold::with;
use crate::analysis::forms::{has_loop, mentions};
use crate::analysis::{Effects, can_fault, size};
use codelet_ir::loops::{BinaryOp, Block, CompareOp, Expr, ExprKind, For, Range, Stmt, walk_exprs};

/// The most expression nodes in a body that is copied.
const LARGEST_BODY: usize = 120;

pub fn peel_boundaries(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt).filter(|each| each.range.grain.is_none())?;
    let Range { index, start, end, .. } = &each.range;
    let mut tests = Vec::new();
    walk_exprs(&each.body, &mut |expr| match &expr.kind {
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
