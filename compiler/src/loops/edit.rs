//! Small edits that many passes make.

use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Block, Expr, ExprKind, For, Place, Range, Stmt, StmtKind, Var, walk_mut};
use codelet_ir::types::Type;

/// Visits every expression of `block`, innermost first.
pub fn rewrite_exprs(block: &mut [Stmt], rewrite: &mut impl FnMut(&mut Expr)) {
    walk_mut(block, &mut |stmt| stmt.exprs_mut().into_iter().for_each(|expr| expr.rewrite(rewrite)));
}

/// `expr` with `value` in place of `var`.
pub fn with_value(expr: &Expr, var: Var, value: &Expr) -> Expr {
    let mut copy = expr.clone();
    copy.rewrite(&mut |part| replace(part, var, value));
    copy
}

fn replace(expr: &mut Expr, var: Var, value: &Expr) {
    if expr.kind == ExprKind::Var(var) {
        *expr = value.clone();
    }
}

/// A copy of `block` with labels of its own.
pub fn copied(builder: &mut Builder, block: &[Stmt]) -> Block {
    let mut copy = block.to_vec();
    builder.relabel(&mut copy);
    copy
}

/// A copy of `block` with `value` in place of a variable that it does not assign.
pub fn substituted(builder: &mut Builder, block: &[Stmt], var: Var, value: &Expr) -> Block {
    let mut copy = copied(builder, block);
    rewrite_exprs(&mut copy, &mut |part| replace(part, var, value));
    copy
}

/// Renames a variable that only `Assign` assigns.
pub fn rename(block: &mut [Stmt], old: Var, new: Var) {
    rewrite_exprs(block, &mut |expr| {
        if expr.kind == ExprKind::Var(old) {
            expr.kind = ExprKind::Var(new);
        }
    });
    walk_mut(block, &mut |stmt| match &mut stmt.kind {
        StmtKind::Assign(var, _) if *var == old => *var = new,
        _ => {}
    });
}

pub fn load(ty: Type, place: &Place) -> Expr {
    Expr::new(ty, ExprKind::Load(Box::new(place.clone())))
}

/// A new variable with the name and type of `model`.
pub fn var_like(builder: &mut Builder, model: Var) -> Var {
    let info = builder.kernel.vars[model.0 as usize].clone();
    builder.var(&info.name, info.ty)
}

pub fn for_loop(builder: &Builder, range: Range, body: Block) -> Stmt {
    builder.stmt(StmtKind::For(For { range, lockstep: 1, body }))
}

/// The loop, unless its trips draw in lockstep.
pub fn as_for(stmt: &Stmt) -> Option<&For> {
    match &stmt.kind {
        StmtKind::For(each) if each.lockstep == 1 => Some(each),
        _ => None,
    }
}

/// `range` with its bounds evaluated once, at the end of `out`.
pub fn bind_bounds(builder: &mut Builder, out: &mut Block, range: &Range) -> Range {
    let start = builder.bind(out, "start", range.start.clone());
    Range { start, end: builder.bind(out, "end", range.end.clone()), ..*range }
}

/// Runs `then` if the range, whose bounds are bound, is not empty.
pub fn if_any_trips(builder: &Builder, range: &Range, then: Block) -> Stmt {
    let condition = Expr::compare(codelet_ir::loops::CompareOp::Lt, range.start.clone(), range.end.clone());
    builder.stmt(StmtKind::If { condition, likely: Some(true), then, otherwise: Block::new() })
}
