//! Turns the six workers of a MultiVertex into one.
//!
//! No worker touches what another writes, so any order of their steps gives the same result. If nothing
//! tells the workers apart, one of them runs each shared loop from end to end, through memory in order.
//! Otherwise the body runs once for each worker.

use super::deal::{for_each_worker, own_trips};
use super::{draws, sums};
use crate::analysis::Sharing;
use crate::analysis::forms::any_stmt;
use codelet_ir::loops::build::{Builder, count};
use codelet_ir::loops::{Expr, ExprKind, Kernel, Stmt, StmtKind, Var};
use codelet_ir::loops::{reduce, walk, walk_mut};
use codelet_ir::types::Type;

pub fn merge(kernel: &mut Kernel, worker: Var) {
    let in_turn = kernel.signature.workers() > 1 && are_told_apart(kernel);
    Builder::replace(kernel, |builder, stmt| match &stmt.kind {
        StmtKind::For(each) if draws::can_draw_ahead(each) && !(in_turn && each.range.grain.is_some()) => {
            Some(draws::draw_ahead(builder, each, worker))
        }
        _ => None,
    });
    draws::test_before_retrying(kernel);
    draws::expand_lockstep(kernel);
    if in_turn {
        run_in_turn(kernel, worker);
    }
    let id = if in_turn { Expr::var(Type::U32, worker) } else { count(0) };
    walk_mut(kernel.body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |part| {
                if part.kind == ExprKind::WorkerId {
                    *part = id.clone();
                }
            });
        }
    });
}

fn are_told_apart(kernel: &Kernel) -> bool {
    let body = kernel.body.as_deref().unwrap_or_default();
    let (sharing, mut shared_draws) = (Sharing::of(kernel), 0);
    walk(body, &mut |stmt| match &stmt.kind {
        StmtKind::For(each) if each.range.grain.is_some() && draws::can_draw_ahead(each) => {
            shared_draws += draws::count_in(&each.body);
        }
        _ => {}
    });
    // A shared sum is written out for one worker at a time, even if nothing reads it.
    let is_own = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Reduce(fold) => fold.range.grain.is_some(),
        kind => matches!(kind, StmtKind::Print(_)),
    };
    sharing.asks_for_worker
        || sharing.has_partial_results
        || any_stmt(body, is_own)
        || shared_draws != draws::count_in(body)
}

fn run_in_turn(kernel: &mut Kernel, worker: Var) {
    let mut builder = Builder::new(kernel);
    let Some(mut body) = builder.kernel.body.take() else { return };
    let ahead = sums::sum_ahead(&mut builder, &mut body, worker);
    // Meanwhile it stays in the body, so that no new label is one of its own.
    let ahead_len = ahead.len();
    kernel.body = Some([ahead, body].concat());
    Builder::replace(kernel, |builder, stmt| match &stmt.kind {
        StmtKind::Reduce(fold) if fold.range.grain.is_some() => Some(reduce::reduce_loop(builder, fold)),
        _ => None,
    });
    Builder::replace(kernel, |builder, stmt| match &stmt.kind {
        StmtKind::For(each) if each.range.grain.is_some() => Some(own_trips(builder, each, worker)),
        _ => None,
    });
    let mut builder = Builder::new(kernel);
    if let Some(mut body) = builder.kernel.body.take() {
        let mut all = for_each_worker(&mut builder, worker, body.split_off(ahead_len));
        if let StmtKind::For(each) = &mut all.kind {
            each.range.grain = Some(1);
        }
        body.push(all);
        kernel.body = Some(body);
    }
}
