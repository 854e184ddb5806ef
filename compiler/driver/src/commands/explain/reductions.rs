//! Finds the loops that add floats in their written order, where `sum` would be free to add them in lanes.

use std::collections::BTreeMap;

use codelet_ir::loops::{BinaryOp, Expr, ExprKind, For, Kernel, Stmt, StmtKind, walk};
use codelet_ir::types::Position;

/// For each such loop, what to write instead.
pub fn advice(kernel: &Kernel) -> BTreeMap<Position, String> {
    let mut advice = BTreeMap::new();
    walk(kernel.body.as_deref().unwrap_or_default(), &mut |stmt| {
        let StmtKind::For(each) = &stmt.kind else { return };
        if each.body.iter().any(|inner| is_sum(each, inner)) {
            let index = &kernel.vars[each.range.index.0 as usize].name;
            advice.insert(stmt.at, format!("if any order will do, write `sum(for {index} in ... {{ term }})`"));
        }
    });
    advice
}

/// Whether `stmt` is `total = total + term`.
fn is_sum(each: &For, stmt: &Stmt) -> bool {
    let (total, value) = match &stmt.kind {
        StmtKind::Assign(var, value) => (Expr::var(value.ty, *var), value),
        StmtKind::Store(place, value) => (Expr::new(value.ty, ExprKind::Load(place.clone().into())), value),
        _ => return false,
    };
    let ExprKind::Binary(BinaryOp::Add, left, right) = &value.kind else { return false };
    let reads_total = |expr: &Expr| expr.any(&mut |part| *part == total);
    let is_fold = [(left, right), (right, left)].iter().any(|(old, term)| ***old == total && !reads_total(term));
    let moves = total.any(&mut |part| part.kind == ExprKind::Var(each.range.index));
    // A running total that the loop also uses, as a scan does, is no reduction.
    let mut others = each.body.iter().filter(|other| *other != stmt);
    let is_used = others.any(|other| other.exprs().into_iter().any(reads_total) || !other.blocks().is_empty());
    value.ty.is_float() && is_fold && !moves && !is_used
}
