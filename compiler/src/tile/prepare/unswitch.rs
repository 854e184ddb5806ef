//! Copies a loop for each outcome of a test that no trip changes.

use super::restructure::substituted;
use crate::analysis::{LoopFacts, assigned_in};
use crate::tile::shape::{can_fault, size};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{
    BinaryOp, Block, CompareOp, Expr, ExprKind, For, Kernel, Stmt, StmtKind, Var, walk, walk_exprs,
};
use codelet_ir::types::Type;

/// The most expression nodes in an innermost loop that is copied, and in a nest that is copied for each value.
const LARGEST_LOOP: usize = 240;
const LARGEST_NEST: usize = 400;
/// The most that an outer loop may do besides its choice of inner loops.
const LARGEST_REST: usize = 32;
const MOST_VALUES: u32 = 4;

/// Moves tests out of small loops.
pub fn unswitch(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| match &stmt.kind {
        StmtKind::For(each) if !has_for(&each.body) && size(&each.body) <= LARGEST_LOOP => {
            unswitched(builder, each, 2).map(|test| vec![test])
        }
        StmtKind::For(For { body, .. }) | StmtKind::Loop(body) => {
            choice_of_loops_lifted(builder, stmt, body).map(|test| vec![test])
        }
        _ => None,
    });
}

fn has_for(block: &[Stmt]) -> bool {
    let mut found = false;
    walk(block, &mut |stmt| found |= matches!(stmt.kind, StmtKind::For(_) | StmtKind::Reduce(_)));
    found
}

/// An outer loop that does little besides choosing between two inner ones, by a variable, chooses just once.
fn choice_of_loops_lifted(builder: &mut Builder, stmt: &Stmt, body: &[Stmt]) -> Option<Stmt> {
    let assigned = assigned_in(std::slice::from_ref(stmt));
    let (condition, likely) = body.iter().find_map(|inner| match &inner.kind {
        StmtKind::If { condition: condition @ Expr { kind: ExprKind::Var(var), .. }, likely, then, otherwise } => {
            let rest = size(body) - size(std::slice::from_ref(inner));
            (!assigned.contains(var) && has_for(then) && has_for(otherwise) && rest <= LARGEST_REST)
                .then_some((condition, *likely))
        }
        _ => None,
    })?;
    let [then, otherwise] = [true, false].map(|holds| {
        let mut copy = decided(std::slice::from_ref(stmt), condition, holds);
        builder.relabel(&mut copy);
        copy
    });
    Some(builder.stmt(StmtKind::If { condition: condition.clone(), likely, then, otherwise }))
}

fn unswitched(builder: &mut Builder, each: &For, depth: u32) -> Option<Stmt> {
    if depth == 0 {
        return None;
    }
    let facts = LoopFacts::new(each.range.index, &each.body, None);
    let tests = each.body.iter().filter_map(|stmt| match &stmt.kind {
        StmtKind::If { condition, likely, .. } => Some((condition, *likely)),
        _ => None,
    });
    let mut tests: Vec<(&Expr, Option<bool>)> = tests.collect();
    walk_exprs(&each.body, &mut |expr| match &expr.kind {
        ExprKind::Select(condition, ..) if !facts.is_invariant(expr) => tests.push((condition, None)),
        _ => {}
    });
    let (condition, likely) =
        tests.into_iter().find(|test| facts.is_invariant(test.0) && !can_fault(builder.kernel, test.0))?;
    let [then, otherwise] = [true, false].map(|holds| {
        let mut copy = For { body: decided(&each.body, condition, holds), ..each.clone() };
        builder.relabel(&mut copy.body);
        vec![unswitched(builder, &copy, depth - 1).unwrap_or_else(|| builder.stmt(StmtKind::For(copy)))]
    });
    Some(builder.stmt(StmtKind::If { condition: condition.clone(), likely, then, otherwise }))
}

/// `block` without its tests of `known`.
fn decided(block: &[Stmt], known: &Expr, holds: bool) -> Block {
    let decide = |stmt: &Stmt| match &stmt.kind {
        StmtKind::If { condition, then, otherwise, .. } if condition == known => {
            decided(if holds { then } else { otherwise }, known, holds)
        }
        _ => {
            let mut stmt = stmt.clone();
            for expr in stmt.exprs_mut() {
                expr.rewrite(&mut |part| match &part.kind {
                    ExprKind::Select(condition, yes, no) if **condition == *known => {
                        *part = *if holds { yes } else { no }.clone()
                    }
                    _ => {}
                });
            }
            stmt.blocks_mut().into_iter().for_each(|inner| *inner = decided(inner, known, holds));
            vec![stmt]
        }
    };
    block.iter().flat_map(decide).collect()
}

/// Where a loop singles out small values of an invariant that counts the trips of an inner loop, each value gets
/// a copy of the loop. The inner loop can then be written out.
pub fn specialise_small_counts(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let (StmtKind::For(For { lockstep: 1, body, .. }) | StmtKind::Loop(body)) = &stmt.kind else { return None };
        let own = std::slice::from_ref(stmt);
        let is_invariant = |found: &(Var, u32)| !assigned_in(own).contains(&found.0);
        let (var, most) =
            body.iter().find_map(small_count).filter(|found| is_invariant(found) && size(own) <= LARGEST_NEST)?;
        let value = builder.read(var);
        let mut versions = substituted(builder, own, var, &value);
        for constant in (1..=most).rev().map(|number| Expr::constant(value.ty, number)) {
            let copy = substituted(builder, own, var, &constant);
            versions = vec![builder.branch(Expr::compare(CompareOp::Eq, value.clone(), constant), copy, versions)];
        }
        Some(versions)
    });
}

/// The variable and the bound in `if n <= 2 { ... for _ in 0..n ... }`.
fn small_count(stmt: &Stmt) -> Option<(Var, u32)> {
    let StmtKind::If { condition, then, .. } = &stmt.kind else { return None };
    let mut first = condition;
    while let ExprKind::Binary(BinaryOp::And, left, _) = &first.kind {
        first = left;
    }
    let ExprKind::Compare(op @ (CompareOp::Le | CompareOp::Lt), bounded, bound) = &first.kind else { return None };
    let &Expr { ty: Type::U32 | Type::I32, kind: ExprKind::Var(var) } = &**bounded else { return None };
    let most = bound.as_const()?.checked_sub(u32::from(*op == CompareOp::Lt)).filter(|&most| most <= MOST_VALUES)?;
    let mut counts = false;
    walk(then, &mut |inner| counts |= matches!(&inner.kind, StmtKind::For(each) if each.range.end == **bounded));
    counts.then_some((var, most))
}
