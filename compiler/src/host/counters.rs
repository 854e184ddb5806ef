//! Writes a loop's own counters in terms of its index, so that what they index can be a stream.

use super::reshape::rewrite_exprs;
use super::workers::sum;
use super::{is_innermost, may_fault, while_parts};
use crate::analysis::{Affine, LoopFacts, assigned_in};
use codelet_ir::loops::build::{Builder, trips};
use codelet_ir::loops::{BinaryOp, Block, CompareOp, Expr, ExprKind, For, Kernel, Range, Stmt, StmtKind, Var};
use codelet_ir::types::Type;

/// What one trip adds to `var`, if that is the same each time and can be worked out with no fault.
fn step(var: Var, body: &[Stmt], facts: &LoopFacts) -> Option<Affine> {
    let mut updates = body.iter().filter(|stmt| assigned_in(std::slice::from_ref(stmt)).contains(&var));
    let total = updates.try_fold(Affine::number(0), |total, stmt| match &stmt.kind {
        StmtKind::Assign(_, value) if matches!(value.ty, Type::U32 | Type::I32) => {
            let (factor, rest) = Affine::of(value, &|_| None).split(var)?;
            (factor.as_constant() == Some(1)).then(|| total.plus(&rest))
        }
        _ => None,
    })?;
    let is_fixed = total.factors().all(|factor| facts.is_invariant(factor) && !may_fault(factor));
    is_fixed.then_some(total)
}

/// `while i < n { ...; i += 1 }` becomes a `for`, in which `i` is a counter like any other.
pub fn count_while_loops(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let (label, exit, body) = while_parts(stmt)?;
        let ExprKind::Compare(CompareOp::Ge, start, end) = &exit.kind else { return None };
        let ExprKind::Var(counter) = start.kind else { return None };
        let index = builder.var("trip", start.ty);
        let facts = LoopFacts::new(index, body, None);
        if !facts.is_invariant(end) || step(counter, body, &facts)?.as_constant() != Some(1) {
            return None;
        }
        let range = Range { index, start: (**start).clone(), end: (**end).clone(), grain: None };
        let each = builder.stmt(StmtKind::For(For { range, lockstep: 1, body: body.to_vec() }));
        Some(vec![if facts.leaves { builder.stmt(StmtKind::Scope(label, vec![each])) } else { each }])
    });
}

pub fn derive_counters(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let StmtKind::For(each) = &stmt.kind else { return None };
        if each.range.grain.is_some() || !is_innermost(&each.body) {
            return None;
        }
        let facts = LoopFacts::new(each.range.index, &each.body, None);
        let counters: Vec<_> =
            facts.carried.iter().filter_map(|&var| Some((var, step(var, &each.body, &facts)?))).collect();
        if counters.is_empty() || facts.leaves {
            return None;
        }
        let (mut out, mut after, mut each) = (Block::new(), Block::new(), each.clone());
        each.range.start = builder.bind(&mut out, "start", each.range.start);
        each.range.end = builder.bind(&mut out, "end", each.range.end);
        let Range { index, start, end, .. } = &each.range;
        let done = Expr::binary(BinaryOp::Sub, builder.read(*index), start.clone()).convert(Type::U32);
        for (var, step) in counters {
            let before = builder.read(var);
            let after_trips = |trips: Expr| sum(before.clone(), Expr::binary(BinaryOp::Mul, trips, step.to_expr()));
            let own = builder.var("counter", before.ty);
            rename(&mut each.body, var, own);
            each.body.insert(0, builder.assign(own, after_trips(done.clone())));
            after.push(builder.assign(var, after_trips(trips(start.clone(), end.clone()))));
        }
        out.push(builder.stmt(StmtKind::For(each)));
        Some([out, after].concat())
    });
}

/// `old` is assigned only outside nested statements.
fn rename(body: &mut [Stmt], old: Var, new: Var) {
    rewrite_exprs(body, &mut |expr| {
        if expr.kind == ExprKind::Var(old) {
            expr.kind = ExprKind::Var(new);
        }
    });
    for stmt in body {
        match &mut stmt.kind {
            StmtKind::Assign(var, _) if *var == old => *var = new,
            _ => {}
        }
    }
}
