//! Widens loops that look for a record, as in `if x[i] > best { best = x[i]; at = i; }`.
//!
//! Only the trip that first reaches the extreme leaves a trace. Two folds find the extreme and that trip, which then
//! runs alone.

use super::may_fault;
use super::reshape::rewrite_exprs;
use crate::analysis::{LoopFacts, assigned_in};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{
    BinaryOp, Block, CompareOp, Expr, ExprKind, For, Kernel, Range, Stmt, StmtKind, Var, walk_mut,
};
use codelet_ir::types::Type;

struct Search<'a> {
    /// Assignments that lead to the term.
    before: &'a [Stmt],
    term: &'a Expr,
    best: Var,
    op: BinaryOp,
    /// Whether `best` is updated outside the `if`.
    is_kept_apart: bool,
}

fn recognise<'a>(each: &'a For, is_lasting: impl Fn(Var) -> bool) -> Option<Search<'a>> {
    // The record may also be kept by a `min` or `max` after the `if`.
    let (body, keeper) = match each.body.split_last()? {
        (Stmt { kind: StmtKind::Assign(var, value), .. }, body) => (body, Some((*var, value))),
        _ => (&each.body[..], None),
    };
    let (last, before) = body.split_last()?;
    let StmtKind::If { condition, then, otherwise, .. } = &last.kind else { return None };
    let ExprKind::Compare(order @ (CompareOp::Gt | CompareOp::Lt), term, record) = &condition.kind else { return None };
    let ExprKind::Var(best) = record.kind else { return None };
    let facts = LoopFacts::new(each.range.index, &each.body, None);
    let is_free =
        |expr: &Expr| !expr.any(&mut |part| matches!(part.kind, ExprKind::Var(var) if facts.carried.contains(&var)));
    let is_step = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Assign(var, value) => is_free(value) && !is_lasting(*var) && *var != best,
        _ => false,
    };
    let is_update = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Assign(var, value) if *var == best => value == &**term,
        StmtKind::Assign(var, value) => {
            is_free(value) && !may_fault(value) && !term.any(&mut |part| part.kind == ExprKind::Var(*var))
        }
        _ => false,
    };
    let op = if *order == CompareOp::Gt { BinaryOp::Max } else { BinaryOp::Min };
    let kept = Expr::binary(op, (**record).clone(), (**term).clone());
    let is_kept = keeper.is_none_or(|keeper| keeper == (best, &kept) && !assigned_in(then).contains(&best));
    let is_search = is_kept
        && before.iter().all(is_step)
        && is_free(term)
        && then.iter().all(is_update)
        && otherwise.is_empty()
        && facts.carried.iter().eq([&best])
        && term.ty != Type::Bool
        && !facts.accesses.is_empty()
        && facts.accesses.iter().all(|access| access.stride().is_some_and(|stride| stride.unsigned_abs() <= 2));
    is_search.then_some(Search { before, term, best, op, is_kept_apart: keeper.is_some() })
}

pub fn find_records(kernel: &mut Kernel) {
    let lasting = super::Lasting::of(kernel);
    Builder::replace(kernel, |builder, stmt| {
        let StmtKind::For(each @ For { range: Range { grain: None, index, .. }, .. }) = &stmt.kind else { return None };
        let Search { before, term, best, op, is_kept_apart } = recognise(each, |var| lasting.0.contains(&var))?;
        let mut out = Block::new();
        let start = builder.bind(&mut out, "start", each.range.start.clone());
        let end = builder.bind(&mut out, "end", each.range.end.clone());
        let range = Range { start, end: end.clone(), ..each.range.clone() };
        let fold = |builder: &Builder, var, first, op, term| {
            let update = builder.assign(var, Expr::binary(op, builder.read(var), term));
            let body = [before, &[update]].concat();
            [builder.assign(var, first), builder.stmt(StmtKind::For(For { range: range.clone(), lockstep: 1, body }))]
        };
        let (extreme, winner) = (builder.var("extreme", term.ty), builder.var("winner", end.ty));
        out.extend(fold(builder, extreme, builder.read(best), op, term.clone()));
        let reaches = Expr::compare(CompareOp::Eq, term.clone(), builder.read(extreme));
        out.extend(fold(
            builder,
            winner,
            end.clone(),
            BinaryOp::Min,
            Expr::select(reaches, builder.read(*index), end.clone()),
        ));
        // Its variables are its own, or they would seem to outlive the folds.
        let mut trip = each.body.clone();
        let steps = before.iter().flat_map(Stmt::assigned);
        let names: Vec<(Var, Var)> = steps.map(|var| (var, builder.var("won", builder.kernel.var_type(var)))).collect();
        let rename = |var: &mut Var| {
            *var = names.iter().chain(&[(*index, winner)]).find(|name| name.0 == *var).map_or(*var, |name| name.1)
        };
        rewrite_exprs(&mut trip, &mut |expr| {
            if let ExprKind::Var(var) = &mut expr.kind {
                rename(var)
            }
        });
        walk_mut(&mut trip, &mut |stmt| {
            if let StmtKind::Assign(var, _) = &mut stmt.kind {
                rename(var)
            }
        });
        let found = Expr::compare(CompareOp::Lt, builder.read(winner), end);
        if is_kept_apart {
            // `max` would replace a NaN, which no term beats, and then let later terms win.
            let is_number = Expr::compare(CompareOp::Eq, builder.read(best), builder.read(best));
            out.extend([builder.when(found, trip), builder.assign(best, builder.read(extreme))]);
            return Some(vec![builder.branch(is_number, out, vec![stmt.clone()])]);
        }
        out.push(builder.when(found, trip));
        Some(out)
    });
}
