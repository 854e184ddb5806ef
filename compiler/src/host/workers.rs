//! Turns the six workers of a MultiVertex into one.
//!
//! No worker touches what another writes, so any order of their steps gives the same result. If nothing
//! tells the workers apart, one of them runs each shared loop from end to end, through memory in order.
//! Otherwise the body runs once for each worker.

use super::{draws, sums};
use crate::analysis::forms::has_loop;
use crate::analysis::{LoopFacts, reads_in, size};
use codelet_ir::arguments::WORKERS;
use codelet_ir::loops::build::{Builder, count, trips};
use codelet_ir::loops::{Array, BinaryOp, Block, CompareOp, Expr, ExprKind, For, Kernel, Range, Stmt, StmtKind, Var};
use codelet_ir::loops::{lockstep, reduce, walk, walk_exprs, walk_mut};
use codelet_ir::types::Type;

/// A body of at most this size and grain gets a loop over each grain, which is then unrolled.
const MOST_COPIED: usize = 100;
const MOST_COPIED_GRAIN: u32 = 8;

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

/// `for index in 0..end { body(index) }`.
pub fn counted(builder: &mut Builder, name: &str, end: Expr, body: impl FnOnce(&mut Builder, Expr) -> Block) -> Stmt {
    let index = builder.var(name, Type::U32);
    let body = body(builder, Expr::var(Type::U32, index));
    builder.stmt(StmtKind::For(For { range: Range { index, start: count(0), end, grain: None }, lockstep: 1, body }))
}

pub fn for_each_worker(builder: &mut Builder, worker: Var, body: Block) -> Stmt {
    counted(builder, "turn", count(WORKERS), |builder, turn| {
        [builder.assign(worker, turn)].into_iter().chain(body).collect()
    })
}

pub fn with(op: BinaryOp, a: Expr, b: u32) -> Expr {
    Expr::binary(op, a, count(b))
}

pub fn sum(a: Expr, b: Expr) -> Expr {
    let b = b.convert(a.ty);
    Expr::binary(BinaryOp::Add, a, b)
}

/// Rounds up, and cannot overflow.
pub fn divide_up(a: Expr, b: u32) -> Expr {
    sum(with(BinaryOp::Div, a.clone(), b), with(BinaryOp::Min, with(BinaryOp::Rem, a, b), 1))
}

/// The trips of a shared loop that fall to `worker`.
pub fn own_trips(builder: &mut Builder, each: &For, worker: Var) -> Block {
    use BinaryOp::{Div, Mul, Rem};
    let (grain, worker) = (each.range.grain.unwrap_or(1), builder.read(worker));
    let mut out = Block::new();
    let start = builder.bind(&mut out, "start", each.range.start.clone());
    let all = builder.bind(&mut out, "trips", trips(start.clone(), each.range.end.clone()));
    let grains = builder.bind(&mut out, "grains", with(Div, all.clone(), grain));
    let own = builder.bind(&mut out, "own", divide_up(trips(worker.clone(), grains.clone()), WORKERS));
    let is_last = Expr::compare(CompareOp::Eq, with(Rem, grains, WORKERS), worker.clone());
    let rest = Expr::select(is_last, with(Rem, all, grain), count(0));
    let trip = |builder: &mut Builder, round: Expr, within: Expr| {
        let first = with(Mul, sum(with(Mul, round, WORKERS), worker.clone()), grain);
        let mut body = each.body.clone();
        builder.relabel(&mut body);
        body.insert(0, builder.assign(each.range.index, sum(start.clone(), sum(first, within))));
        body
    };
    let is_small = size(&each.body) <= MOST_COPIED && !has_loop(&each.body);
    if grain == 1 {
        out.push(counted(builder, "round", own, |builder, round| trip(builder, round, count(0))));
    } else if is_small && grain <= MOST_COPIED_GRAIN {
        out.push(counted(builder, "round", own.clone(), |builder, round| {
            vec![counted(builder, "within", count(grain), |builder, within| trip(builder, round, within))]
        }));
        out.push(counted(builder, "within", rest, |builder, within| trip(builder, own, within)));
    } else {
        out.push(counted(builder, "trip", sum(with(Mul, own, grain), rest), |builder, nth| {
            trip(builder, with(Div, nth.clone(), grain), with(Rem, nth, grain))
        }));
    }
    out
}
