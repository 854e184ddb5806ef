//! Turns the six workers of a MultiVertex into one.
//!
//! No worker touches what another writes, so any order of their steps gives the same result. If nothing
//! tells the workers apart, one of them runs each shared loop from end to end, through memory in order.
//! Otherwise the body runs once for each worker.

use super::deal::{for_each_worker, own_trips};
use super::{draws, products, sums};
use crate::analysis::Sharing;
use crate::analysis::forms::any_stmt;
use codelet_ir::loops::build::{Builder, count};
use codelet_ir::loops::turns::{Turns, take_turns};
use codelet_ir::loops::{Block, Expr, ExprKind, Kernel, Stmt, StmtKind, Var};
use codelet_ir::loops::{reduce, walk, walk_mut};
use codelet_ir::types::Type;

pub fn merge(kernel: &mut Kernel, worker: Var) {
    let is_supervised = kernel.signature.kind.is_supervised();
    let in_turn = is_supervised
        || kernel.signature.workers() > 1 && are_told_apart(kernel, kernel.body.as_deref().unwrap_or_default());
    Builder::replace(kernel, |builder, stmt| match &stmt.kind {
        StmtKind::For(each) if draws::can_draw_ahead(each) && !(in_turn && each.range.grain.is_some()) => {
            Some(draws::draw_ahead(builder, each, worker))
        }
        _ => None,
    });
    draws::test_before_retrying(kernel);
    draws::expand_lockstep(kernel);
    if is_supervised {
        take_turns(kernel, worker, &Phases { worker });
        products::write_out(kernel);
    } else if in_turn {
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

/// The workers of a kernel with barriers are told apart statement by statement.
struct Phases {
    worker: Var,
}

impl Turns for Phases {
    fn can_run_once(&self, kernel: &Kernel, stmt: &Stmt) -> bool {
        !are_told_apart(kernel, std::slice::from_ref(stmt))
    }

    fn each_worker(&self, builder: &mut Builder, mut body: Block, is_sealed: bool) -> Stmt {
        write_out_shares(builder, &mut body, self.worker);
        for_each_worker(builder, self.worker, is_sealed.then_some(1), body)
    }
}

fn are_told_apart(kernel: &Kernel, body: &[Stmt]) -> bool {
    let (sharing, mut shared_draws) = (Sharing::within(kernel, body), 0);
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
    write_out_shares(&mut builder, &mut body, worker);
    let all = for_each_worker(&mut builder, worker, Some(1), body);
    kernel.body = Some([ahead, vec![all]].concat());
}

fn write_out_shares(builder: &mut Builder, body: &mut Block, worker: Var) {
    builder.replace_in(body, &mut |builder, stmt| match &stmt.kind {
        StmtKind::Reduce(fold) if fold.range.grain.is_some() => Some(reduce::reduce_loop(builder, fold)),
        _ => None,
    });
    builder.replace_in(body, &mut |builder, stmt| match &stmt.kind {
        StmtKind::For(each) if each.range.grain.is_some() => Some(own_trips(builder, each, worker)),
        _ => None,
    });
}
