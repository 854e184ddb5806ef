//! Jump threading: makes a loop leave at the place where that is decided, rather than through a flag.
//!
//! `while i < n && x[i] > 0`, and a `done` that ends a loop, both become plain tests of the form
//! `if c { ...; leave }`. This only moves and copies tests; simplification then decides most of the copies.

use super::edit::copied;
use super::machine::Machine;
use crate::analysis::forms::{as_exit_test, chain, ends_in_leave, has_loop, mentions};
use crate::analysis::{assigned_in, can_fault, fold, size};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::lockstep::draws;
use codelet_ir::loops::{BinaryOp, Block, Expr, ExprKind, For, Stmt, StmtKind, UnaryOp, Var};
use codelet_ir::types::Type;

/// The most statements and expression nodes that are copied into both arms of an `if`, and how deep.
const MOST_STATEMENTS: usize = 4;
const MOST_NODES: usize = 24;
const MOST_DEPTH: u32 = 3;

pub fn thread_exits(builder: &mut Builder, _: &Machine, block: &mut Block) {
    for stmt in std::mem::take(block) {
        builder.at = stmt.at;
        // The order of draws in lockstep follows the shape of the code.
        if draws(std::slice::from_ref(&stmt)) {
            block.push(stmt);
            continue;
        }
        match &stmt.kind {
            StmtKind::Loop(body) => block.extend(test_flag_last(builder, body).unwrap_or(vec![stmt])),
            StmtKind::For(each) => block.push(leave_once_idle(builder, each).unwrap_or(stmt)),
            _ => push_threaded(builder, block, stmt, MOST_DEPTH),
        }
    }
}

/// The variable of `flag` or `!flag`.
fn as_flag(condition: &Expr) -> Option<Var> {
    match &condition.kind {
        ExprKind::Var(var) => Some(*var),
        ExprKind::Unary(UnaryOp::Not, inverse) => as_flag(inverse),
        _ => None,
    }
}

/// Appends a statement. A test of a flag goes into the arms of the `if` that sets it.
fn push_threaded(builder: &mut Builder, block: &mut Block, stmt: Stmt, depth: u32) {
    if depth > 0
        && let Some(arm) = arm_with_same_test(block, &stmt)
    {
        return push_threaded(builder, arm, stmt, depth - 1);
    }
    let setter = if depth > 0 { setter_of(builder, block, &stmt) } else { None };
    block.push(stmt);
    let Some(setter) = setter else { return };
    let tail = block.split_off(setter + 1);
    for arm in block[setter].blocks_mut().into_iter().filter(|arm| !ends_in_leave(arm)) {
        for stmt in copied(builder, &tail) {
            push_threaded(builder, arm, stmt, depth - 1);
        }
    }
}

/// In `if c { A } if c { B }`, as `&&` gives, `B` can run only after `A`.
fn arm_with_same_test<'b>(block: &'b mut Block, stmt: &Stmt) -> Option<&'b mut Block> {
    let StmtKind::If { condition: second, otherwise: skipped, .. } = &stmt.kind else { return None };
    let StmtKind::If { condition, then, otherwise, .. } = &mut block.last_mut()?.kind else { return None };
    let is_same = condition == second && as_flag(condition).is_some() && otherwise.is_empty() && skipped.is_empty();
    (is_same && !ends_in_leave(then)).then_some(then)
}

/// The place of the `if` that sets a flag which the exit `test` reads, with few assignments between.
fn setter_of(builder: &Builder, block: &Block, test: &Stmt) -> Option<usize> {
    let (condition, arm) = as_exit_test(test)?;
    let setter = block.iter().rposition(|stmt| !matches!(stmt.kind, StmtKind::Assign(..)))?;
    let (own, between) = (&block[setter..=setter], &block[setter + 1..]);
    let is_small = between.len() <= MOST_STATEMENTS && size(between) + size(arm) <= MOST_NODES && !has_loop(arm);
    if !is_small || !matches!(own[0].kind, StmtKind::If { .. }) || draws(own) {
        return None;
    }
    let is_flag = |var: &Var| builder.kernel.var_type(*var) == Type::Bool && mentions(condition, *var);
    assigned_in(own).iter().any(is_flag).then_some(setter)
}

/// Tests the flag of `while !done && ...` before the loop and at the end of each trip, next to where it is set.
fn test_flag_last(builder: &mut Builder, body: &Block) -> Option<Block> {
    let (position, flag, others) = body.iter().map_while(as_exit_test).enumerate().find_map(|(position, test)| {
        let mut reasons = chain(BinaryOp::Or, test.0);
        let flag = reasons.iter().position(|reason| as_flag(reason).is_some())?;
        Some((position, reasons.remove(flag), reasons))
    })?;
    let arm = as_exit_test(&body[position])?.1;
    let can_pass = |stmt: &Stmt| {
        as_exit_test(stmt)
            .is_some_and(|(condition, own)| !can_fault(condition) && own.len() == 1 && own[0].kind == arm[0].kind)
    };
    if !body[..=position].iter().all(can_pass) || !assigned_in(body).contains(&as_flag(flag)?) {
        return None;
    }
    let test = builder.when(flag.clone(), arm.clone());
    let mut round = body.clone();
    let others = others.into_iter().cloned().fold(fold::truth(false), |a, b| fold::binary(BinaryOp::Or, a, b));
    *round[position].exprs_mut()[0] = others;
    push_threaded(builder, &mut round, test.clone(), MOST_DEPTH);
    Some(vec![test, builder.stmt(StmtKind::Loop(round))])
}

/// A loop whose whole body is `if !found { ... }` has nothing left to do once the flag is set.
fn leave_once_idle(builder: &mut Builder, each: &For) -> Option<Stmt> {
    let [Stmt { kind: StmtKind::If { condition, then, otherwise, .. }, .. }] = &each.body[..] else { return None };
    let assigned = assigned_in(then);
    let is_own_flag = |part: &&Expr| as_flag(part).is_some_and(|flag| assigned.contains(&flag));
    let goes_on = chain(BinaryOp::And, condition).into_iter().find(is_own_flag)?;
    if each.range.grain.is_some() || !otherwise.is_empty() || can_fault(condition) {
        return None;
    }
    let (label, mut each) = (builder.label(), each.clone());
    let test = builder.when(fold::not(goes_on.clone()), vec![builder.stmt(StmtKind::Leave(label))]);
    push_threaded(builder, &mut each.body, test.clone(), MOST_DEPTH);
    let is_safe = !can_fault(&each.range.start) && !can_fault(&each.range.end);
    let entry = is_safe.then_some(test);
    Some(builder.stmt(StmtKind::Scope(label, entry.into_iter().chain([builder.stmt(StmtKind::For(each))]).collect())))
}
