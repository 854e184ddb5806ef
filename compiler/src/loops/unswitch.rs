//! Loop unswitching: copies a loop for each outcome of a test that no trip changes.
//!
//! The copies keep their tests, which simplification then decides.

use super::edit::{as_for, copied, for_loop, substituted};
use super::rewriter::Rewriter;
use crate::analysis::forms::{any_stmt, chain, has_counted_loop, is_word};
use crate::analysis::{Affine, Effects, LoopFacts, is_harmless, size};
use codelet_ir::loops::{BinaryOp, Block, CompareOp, Expr, ExprKind, For, Stmt, StmtKind, Var, walk_exprs};

/// The most expression nodes in an innermost loop that is copied, and in a nest that is copied for each value.
const LARGEST_LOOP: usize = 240;
const LARGEST_NEST: usize = 400;
/// The most that an outer loop may do besides its choice of inner loops.
const LARGEST_REST: usize = 32;
const MOST_VALUES: u32 = 4;

/// A condition, and the author's guess at it.
type Test<'a> = (&'a Expr, Option<bool>);

/// Moves up to two tests out of a small loop.
pub fn unswitch(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    match &stmt.kind {
        StmtKind::For(each) if !has_counted_loop(&each.body) && size(&each.body) <= LARGEST_LOOP => {
            let once = |rewriter: &mut Rewriter, stmt: &Stmt| {
                let StmtKind::For(each) = &stmt.kind else { return None };
                let test = invariant_test(rewriter, each)?;
                Some(versions(rewriter, stmt, test))
            };
            let test = invariant_test(rewriter, each)?;
            let first = versions(rewriter, stmt, test);
            Some(rewriter.trial(first, once))
        }
        StmtKind::For(For { body, .. }) | StmtKind::Loop(body) => {
            Some(versions(rewriter, stmt, choice_of_loops(stmt, body)?))
        }
        _ => None,
    }
}

fn versions(rewriter: &mut Rewriter, stmt: &Stmt, (condition, likely): Test) -> Block {
    let [then, otherwise] = [(); 2].map(|()| copied(&mut rewriter.builder, std::slice::from_ref(stmt)));
    vec![rewriter.builder.stmt(StmtKind::If { condition: condition.clone(), likely, then, otherwise })]
}

fn invariant_test<'a>(rewriter: &Rewriter, each: &'a For) -> Option<Test<'a>> {
    let facts = LoopFacts::new(each.range.index, &each.body, None);
    let mut tests: Vec<Test> = Vec::new();
    for stmt in &each.body {
        if let StmtKind::If { condition, likely, .. } = &stmt.kind {
            tests.push((condition, *likely));
        }
    }
    walk_exprs(&each.body, &mut |expr| match &expr.kind {
        ExprKind::Select(condition, ..) if !facts.is_invariant(expr) => tests.push((condition, None)),
        _ => {}
    });
    tests.into_iter().find(|test| facts.is_invariant(test.0) && is_harmless(rewriter.kernel(), test.0))
}

/// An outer loop that does little besides choosing between two inner ones, by a variable, chooses just once.
fn choice_of_loops<'a>(stmt: &Stmt, body: &'a [Stmt]) -> Option<Test<'a>> {
    body.iter().find_map(|inner| {
        let StmtKind::If { condition, likely, then, otherwise } = &inner.kind else { return None };
        let is_choice = condition.operands().is_empty()
            && has_counted_loop(then)
            && has_counted_loop(otherwise)
            && size(body) - size(std::slice::from_ref(inner)) <= LARGEST_REST
            && !Effects::of(std::slice::from_ref(stmt)).changes(condition);
        is_choice.then_some((condition, *likely))
    })
}

/// Makes once, ahead of a loop, the fixed choices between inner loops with which its body ends.
pub fn choose_once(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt)?;
    let (last, before) = each.body.split_last()?;
    let StmtKind::If { condition, likely, then, otherwise } = &last.kind else { return None };
    let is_fixed = has_counted_loop(then)
        && has_counted_loop(otherwise)
        && size(before) <= LARGEST_REST
        && is_harmless(rewriter.kernel(), condition)
        && !Effects::of(std::slice::from_ref(stmt)).changes(condition);
    if !is_fixed {
        return None;
    }
    let [then, otherwise] = [then, otherwise].map(|arm| {
        let body = copied(&mut rewriter.builder, &[before, arm].concat());
        let version = for_loop(&rewriter.builder, each.range.clone(), body);
        choose_once(rewriter, &version).unwrap_or(vec![version])
    });
    Some(vec![rewriter.builder.stmt(StmtKind::If { condition: condition.clone(), likely: *likely, then, otherwise })])
}

/// Where a loop singles out small values of an invariant that counts the trips of an inner loop, each value gets
/// a copy of the loop. The inner loop can then be written out.
pub fn specialise_small_count(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let (StmtKind::For(For { lockstep: 1, body, .. }) | StmtKind::Loop(body)) = &stmt.kind else { return None };
    let (builder, own) = (&mut rewriter.builder, std::slice::from_ref(stmt));
    let (var, most) = body.iter().find_map(small_count)?;
    let value = builder.read(var);
    if Effects::of(own).changes(&value) || size(own) > LARGEST_NEST {
        return None;
    }
    let mut versions = copied(builder, own);
    for constant in (1..=most).rev().map(|number| Expr::constant(value.ty, number)) {
        let copy = substituted(builder, own, var, &constant);
        versions = vec![builder.branch(Expr::compare(CompareOp::Eq, value.clone(), constant), copy, versions)];
    }
    Some(versions)
}

/// The variable and the bound in `if n <= 2 { ... for _ in 0..n ... }`.
fn small_count(stmt: &Stmt) -> Option<(Var, u32)> {
    let StmtKind::If { condition, then, .. } = &stmt.kind else { return None };
    chain(BinaryOp::And, condition).into_iter().find_map(|part| {
        let ExprKind::Compare(op @ (CompareOp::Le | CompareOp::Lt), bounded, bound) = &part.kind else { return None };
        let ExprKind::Var(var) = bounded.kind else { return None };
        let most = bound.as_const()?.checked_sub(u32::from(*op == CompareOp::Lt))?;
        let counts = any_stmt(then, |inner| matches!(&inner.kind, StmtKind::For(each) if Affine::from(&each.range.end) == Affine::from(&**bounded)));
        (counts && is_word(bounded.ty) && most <= MOST_VALUES).then_some((var, most))
    })
}
