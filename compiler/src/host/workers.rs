//! Turns the six workers of a MultiVertex into one.
//!
//! No worker touches what another writes, so any order of their steps gives the same result. If nothing
//! tells the workers apart, one of them runs each shared loop from end to end, through memory in order.
//! Otherwise the body runs once for each worker.

use super::deal::{for_each_worker, own_trips};
use super::{draws, sums};
use crate::analysis::{LoopFacts, reads_in};
use codelet_ir::loops::build::{Builder, count};
use codelet_ir::loops::{Array, Expr, ExprKind, Kernel, Stmt, StmtKind, Var};
use codelet_ir::loops::{lockstep, reduce, walk, walk_exprs, walk_mut};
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
    lockstep::expand_lockstep(kernel);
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
    let reads = reads_in(body);
    let (mut apart, mut shared_draws) = (false, 0);
    walk_exprs(body, &mut |expr| apart |= expr.kind == ExprKind::WorkerId);
    walk(body, &mut |stmt| match &stmt.kind {
        StmtKind::Print(_) => apart = true,
        StmtKind::Reduce(fold) => apart |= fold.range.grain.is_some(),
        StmtKind::For(each) if each.range.grain.is_some() => {
            let facts = LoopFacts::new(each.range.index, &each.body, None);
            let lasts =
                |array: &Array| matches!(array, Array::Local(_)) && loads(body, *array) != loads(&each.body, *array);
            let inside = reads_in(&each.body);
            let escapes = facts.assigned.iter().any(|var| inside.get(var) != reads.get(var));
            apart |= !facts.carried.is_empty() || escapes || facts.stored.iter().any(lasts);
            shared_draws += if draws::can_draw_ahead(each) { draws::count_in(&each.body) } else { 0 };
        }
        _ => {}
    });
    apart || shared_draws != draws::count_in(body)
}

fn loads(block: &[Stmt], array: Array) -> usize {
    let mut loads = 0;
    walk_exprs(block, &mut |expr| {
        loads += usize::from(matches!(&expr.kind, ExprKind::Load(place) if place.array == array))
    });
    loads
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
