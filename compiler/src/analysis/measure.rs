//! Counts what a block holds.

use super::forms::is_loop;
use codelet_ir::loops::{Expr, ExprKind, Stmt, StmtKind, Var, walk, walk_exprs};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

/// The number of expression nodes.
pub fn size(block: &[Stmt]) -> usize {
    let mut nodes = 0;
    walk_exprs(block, &mut |_| nodes += 1);
    nodes
}

/// How often `block` reads each variable.
pub fn reads_in(block: &[Stmt]) -> BTreeMap<Var, usize> {
    let mut reads = BTreeMap::new();
    walk_exprs(block, &mut |expr| {
        if let ExprKind::Var(var) = expr.kind {
            *reads.entry(var).or_default() += 1;
        }
    });
    reads
}

/// The number of nodes in one expression.
pub fn nodes(expr: &Expr) -> usize {
    let mut nodes = 0;
    expr.walk(&mut |_| nodes += 1);
    nodes
}

/// How many loops deep `block` goes.
pub fn nesting(block: &[Stmt]) -> u32 {
    let depth = |stmt: &Stmt| {
        u32::from(is_loop(stmt)) + stmt.blocks().into_iter().map(|inner| nesting(inner)).max().unwrap_or(0)
    };
    block.iter().map(depth).max().unwrap_or(0)
}

/// The number of different operations and stores. Naming a value with `let` does not change it.
pub fn operations(block: &[Stmt]) -> usize {
    let (mut distinct, mut stores) = (FxHashSet::default(), 0);
    walk_exprs(block, &mut |expr| distinct.extend((!expr.operands().is_empty()).then_some(expr)));
    walk(block, &mut |stmt| stores += usize::from(matches!(stmt.kind, StmtKind::Store(..))));
    distinct.len() + stores
}
