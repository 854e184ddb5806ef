//! Counts what a block holds.

use codelet_ir::loops::{ExprKind, Stmt, Var, walk_exprs};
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
