//! Finds the loops that fold floats in their written order, where a named reduction would be free to use lanes.

use std::collections::BTreeMap;

use codelet_ir::loops::{BinaryOp, Expr, ExprKind, For, Kernel, Stmt, StmtKind, walk};
use codelet_ir::types::Position;

/// For each such loop, what to write instead.
pub fn advice(kernel: &Kernel) -> BTreeMap<Position, String> {
    let mut advice = BTreeMap::new();
    walk(kernel.body.as_deref().unwrap_or_default(), &mut |stmt| {
        let StmtKind::For(each) = &stmt.kind else { return };
        if let Some(name) = each.body.iter().find_map(|inner| reduction(each, inner)) {
            let index = &kernel.vars[each.range.index.0 as usize].name;
            advice.insert(stmt.at, format!("if any order will do, write `{name}(for {index} in ... {{ term }})`"));
        }
    });
    advice
}

/// The reduction that `stmt` spells out, if it is `total = total OP term`.
fn reduction(each: &For, stmt: &Stmt) -> Option<&'static str> {
    let (total, value) = match &stmt.kind {
        StmtKind::Assign(var, value) => (Expr::var(value.ty, *var), value),
        StmtKind::Store(place, value) => (Expr::new(value.ty, ExprKind::Load(place.clone().into())), value),
        _ => return None,
    };
    let ExprKind::Binary(op, left, right) = &value.kind else { return None };
    let reads_total = |expr: &Expr| expr.any(&mut |part| *part == total);
    let is_fold = [(left, right), (right, left)].iter().any(|(old, term)| ***old == total && !reads_total(term));
    let moves = total.any(&mut |part| part.kind == ExprKind::Var(each.range.index));
    // A running total that the loop also uses, as a scan does, is no reduction.
    let mut others = each.body.iter().filter(|other| *other != stmt);
    let is_used = others.any(|other| other.exprs().into_iter().any(reads_total) || !other.blocks().is_empty());
    let name = match op {
        BinaryOp::Add => "sum",
        BinaryOp::Min => "min",
        BinaryOp::Max => "max",
        _ => return None,
    };
    (value.ty.is_float() && is_fold && !moves && !is_used).then_some(name)
}
