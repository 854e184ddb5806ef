//! Takes a sum that the workers share in one pass through memory, and not in one for each worker.
//!
//! The terms go round the partial results of all six workers in turn. So the whole rounds are one sum with six
//! times as many partial results, from which each worker goes on with its part of what is left.

use super::deal::{sum, with};
use crate::analysis::forms::any_stmt;
use crate::analysis::{LoopFacts, assigned_in, stored_in};
use codelet_ir::arguments::WORKERS;
use codelet_ir::loops::build::{Builder, count, trips};
use codelet_ir::loops::{Array, BinaryOp, Block, Expr, ExprKind, LocalArray, LocalId, Place, Range, Reduce, ReduceOp};
use codelet_ir::loops::{Stmt, StmtKind, Var, lockstep, reduce, walk_exprs};
use codelet_ir::types::Type;
use std::collections::BTreeSet;

/// Rewrites the body of one worker, and gives what must run before any worker does.
pub fn sum_ahead(builder: &mut Builder, body: &mut Block, worker: Var) -> Block {
    let stored = stored_in(body);
    // The variables in which the workers may differ by now.
    let mut private = BTreeSet::new();
    let (mut ahead, mut common) = (Block::new(), Block::new());
    for stmt in std::mem::take(body) {
        let one = std::slice::from_ref(&stmt);
        let mut is_common = !lockstep::draws(one) && stored_in(one).is_empty();
        walk_exprs(one, &mut |expr| match &expr.kind {
            ExprKind::WorkerId => is_common = false,
            ExprKind::Var(var) => is_common &= !private.contains(var),
            ExprKind::Load(place) => is_common &= !stored.contains(&place.array),
            _ => {}
        });
        builder.at = stmt.at;
        match &stmt.kind {
            StmtKind::Assign(..) | StmtKind::Assert(..) | StmtKind::Assume(_) if is_common => common.push(stmt.clone()),
            StmtKind::Reduce(fold) if is_common && goes_round(fold) => {
                private.extend(assigned_in(one));
                ahead.append(&mut common);
                let (rest, totals) = whole_rounds(builder, fold, &mut ahead);
                body.extend(go_on(builder, &rest, totals, worker));
                continue;
            }
            _ => private.extend(assigned_in(one)),
        }
        body.push(stmt);
    }
    ahead
}

fn goes_round(fold: &Reduce) -> bool {
    let prints = any_stmt(&fold.body, |stmt| matches!(stmt.kind, StmtKind::Print(_)));
    let facts = LoopFacts::new(fold.range.index, &fold.body, Some(&fold.term));
    fold.op == ReduceOp::Sum && fold.range.grain == Some(fold.lanes) && facts.carried.is_empty() && !prints
}

/// Gives the sum of the terms that are left, and the array of every worker's partial results.
fn whole_rounds(builder: &mut Builder, fold: &Reduce, out: &mut Block) -> (Reduce, Array) {
    let (round, terms_at_once) = (WORKERS * fold.lanes, fold.lanes / fold.partials());
    let start = builder.bind(out, "start", fold.range.start.clone());
    let rounds = with(BinaryOp::Div, trips(start.clone(), fold.range.end.clone()), round);
    let whole = builder.bind(out, "whole", with(BinaryOp::Mul, rounds, round));
    let partials: Vec<Var> = (0..WORKERS * fold.partials()).map(|_| builder.var("partial", Type::F32)).collect();
    out.extend(partials.iter().map(|&partial| builder.assign(partial, Expr::constant(Type::F32, 0))));
    out.push(builder.counted("trip", with(BinaryOp::Div, whole.clone(), terms_at_once), |builder, trip| {
        let mut steps = Block::new();
        let terms = (0..terms_at_once).map(|nth| {
            let mut body = fold.body.clone();
            builder.relabel(&mut body);
            let done = sum(with(BinaryOp::Mul, trip.clone(), terms_at_once), count(nth));
            steps.extend([builder.assign(fold.range.index, sum(start.clone(), done))].into_iter().chain(body));
            builder.bind(&mut steps, "term", fold.term.clone())
        });
        let term = terms.reduce(sum).expect("a trip has a term");
        let joined = builder.bind(&mut steps, "joined", sum(builder.read(partials[0]), term));
        let nexts = partials[1..].iter().map(|&partial| builder.read(partial)).chain([joined]);
        steps.extend(partials.iter().zip(nexts).map(|(&partial, next)| builder.assign(partial, next)));
        steps
    }));
    let array = Array::Local(LocalId(builder.kernel.locals.len() as u32));
    builder.kernel.locals.push(LocalArray { name: "partials".into(), ty: Type::F32, len: partials.len() as u32 });
    let place = |nth| Place { array, row: None, index: count(nth) };
    out.extend((0..).zip(partials).map(|(nth, var)| builder.stmt(StmtKind::Store(place(nth), builder.read(var)))));
    (Reduce { range: Range { start: sum(start, whole), ..fold.range.clone() }, ..fold.clone() }, array)
}

/// Writes the sum out, starting from the worker's partial results.
fn go_on(builder: &mut Builder, rest: &Reduce, totals: Array, worker: Var) -> Block {
    let partials: Vec<Var> = (0..rest.partials()).map(|_| builder.var("partial", Type::F32)).collect();
    let mut out = reduce::reduce_into(builder, rest, &partials);
    for Stmt { kind, .. } in &mut out {
        if let StmtKind::Assign(var, value) = kind
            && let Some(nth) = partials.iter().position(|partial| partial == var)
        {
            let index = sum(with(BinaryOp::Mul, builder.read(worker), rest.partials()), count(nth as u32));
            value.kind = ExprKind::Load(Box::new(Place { array: totals, row: None, index }));
        }
    }
    out
}
