//! Takes apart the forms that statements and expressions have in canonical Loop IR.

use super::affine::Affine;
use super::hazards::has_long_division;
use codelet_ir::loops::{BinaryOp, Block, Expr, ExprKind, Label, Range, Stmt, StmtKind, Var, walk};
use codelet_ir::types::Type;

/// A counted loop's range, its body, and the term of a reduction.
pub fn loop_parts(stmt: &Stmt) -> Option<(&Range, &[Stmt], Option<&Expr>)> {
    match &stmt.kind {
        StmtKind::For(each) => Some((&each.range, &each.body, None)),
        StmtKind::Reduce(fold) => Some((&fold.range, &fold.body, Some(&fold.term))),
        _ => None,
    }
}

/// The label and the body of a `while` or `loop` that has a way out.
pub fn as_while(stmt: &Stmt) -> Option<(Label, &Block)> {
    let StmtKind::Scope(label, inner) = &stmt.kind else { return None };
    match &inner[..] {
        [Stmt { kind: StmtKind::Loop(body), .. }] => Some((*label, body)),
        _ => None,
    }
}

/// The condition and the arm of `if c { ...; leave }`.
pub fn as_exit_test(stmt: &Stmt) -> Option<(&Expr, &Block)> {
    match &stmt.kind {
        StmtKind::If { condition, then, otherwise, .. } if otherwise.is_empty() && ends_in_leave(then) => {
            Some((condition, then))
        }
        _ => None,
    }
}

/// The condition of `if c { ...; leave label }`, and what runs before it leaves.
pub fn as_exit(stmt: &Stmt, label: Label) -> Option<(&Expr, &[Stmt])> {
    let (condition, arm) = as_exit_test(stmt)?;
    let (last, before) = arm.split_last()?;
    (last.kind == StmtKind::Leave(label)).then_some((condition, before))
}

/// Whether the terms of `total = op(total, term)` may be joined in any order.
pub fn is_unordered(op: BinaryOp, ty: Type) -> bool {
    use BinaryOp::*;
    match op {
        Min | Max => ty != Type::Bool,
        And | Or | Xor => !ty.is_float(),
        Add => ty.is_integer(),
        _ => false,
    }
}

/// The variable, operation and term of `var = op(var, term)`, if the order of such steps does not matter.
pub fn as_fold(stmt: &Stmt) -> Option<(Var, BinaryOp, &Expr)> {
    let StmtKind::Assign(var, Expr { ty, kind: ExprKind::Binary(op, old, term) }) = &stmt.kind else { return None };
    (is_unordered(*op, *ty) && old.kind == ExprKind::Var(*var)).then_some((*var, *op, &**term))
}

/// The operands of a chain of one operation, such as the conditions of `a & b & c`.
pub fn chain(op: BinaryOp, expr: &Expr) -> Vec<&Expr> {
    match &expr.kind {
        ExprKind::Binary(own, a, b) if *own == op => [chain(op, a), chain(op, b)].concat(),
        _ => vec![expr],
    }
}

/// Whether two expressions are the same, apart from the order of operands and the grouping of integer sums.
pub fn are_equal(a: &Expr, b: &Expr) -> bool {
    use BinaryOp::*;
    if a == b || a.ty != b.ty {
        return a == b;
    }
    if is_word(a.ty) && Affine::from(a) == Affine::from(b) {
        return true;
    }
    let is_same_operation = match (&a.kind, &b.kind) {
        (ExprKind::Binary(op @ (Add | Mul | Min | Max | And | Or | Xor), w, x), ExprKind::Binary(other, y, z)) => {
            return op == other && (are_equal(w, y) && are_equal(x, z) || are_equal(w, z) && are_equal(x, y));
        }
        (ExprKind::Binary(op, ..), ExprKind::Binary(other, ..)) => op == other,
        (ExprKind::Unary(op, _), ExprKind::Unary(other, _)) => op == other,
        (ExprKind::Compare(op, ..), ExprKind::Compare(other, ..)) => op == other,
        (ExprKind::Load(place), ExprKind::Load(other)) => place.array == other.array,
        (ExprKind::Select(..) | ExprKind::Clamp(..) | ExprKind::Convert(_) | ExprKind::Bitcast(_), _) => {
            std::mem::discriminant(&a.kind) == std::mem::discriminant(&b.kind)
        }
        _ => false,
    };
    is_same_operation && a.operands().into_iter().zip(b.operands()).all(|(a, b)| are_equal(a, b))
}

/// Whether a `Leave` in `block` goes to a scope around it.
pub fn can_exit(block: &[Stmt]) -> bool {
    let (mut own, mut exits) = (Vec::new(), false);
    walk(block, &mut |stmt| match stmt.kind {
        StmtKind::Scope(label, _) => own.push(label),
        StmtKind::Leave(label) => exits |= !own.contains(&label),
        _ => {}
    });
    exits
}

pub fn mentions(expr: &Expr, var: Var) -> bool {
    expr.any(&mut |part| part.kind == ExprKind::Var(var))
}

pub fn is_word(ty: Type) -> bool {
    matches!(ty, Type::U32 | Type::I32)
}

pub fn any_stmt(block: &[Stmt], test: impl Fn(&Stmt) -> bool) -> bool {
    let mut found = false;
    walk(block, &mut |stmt| found = found || test(stmt));
    found
}

pub fn ends_in_leave(block: &[Stmt]) -> bool {
    matches!(block.last(), Some(Stmt { kind: StmtKind::Leave(_), .. }))
}

pub fn leaves(block: &[Stmt], label: Label) -> bool {
    any_stmt(block, |stmt| matches!(stmt.kind, StmtKind::Leave(own) if own == label))
}

pub fn is_loop(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::For(_) | StmtKind::Reduce(_) | StmtKind::Loop(_))
}

pub fn has_loop(block: &[Stmt]) -> bool {
    any_stmt(block, is_loop)
}

pub fn has_counted_loop(block: &[Stmt]) -> bool {
    any_stmt(block, |stmt| loop_parts(stmt).is_some())
}

/// Whether `block` draws or prints, so that the order of its runs shows.
pub fn is_ordered(block: &[Stmt]) -> bool {
    any_stmt(block, |stmt| matches!(stmt.kind, StmtKind::Draw(..) | StmtKind::Print(_)))
}

/// Whether `block` compiles to code without branches.
pub fn is_straight(block: &[Stmt]) -> bool {
    block.iter().all(|stmt| match stmt.kind {
        StmtKind::Assign(..) | StmtKind::Store(..) | StmtKind::Draw(..) | StmtKind::Assume(_) => {
            !stmt.exprs().into_iter().any(has_long_division)
        }
        StmtKind::Assert(..) | StmtKind::Print(_) => true,
        StmtKind::Product(_) => !stmt.is_wait(),
        _ => false,
    })
}
