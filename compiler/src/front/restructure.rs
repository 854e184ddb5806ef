//! Keeps early exits as plain as they can be.

pub use crate::analysis::forms::leaves;
use codelet_ir::loops::{Block, Label, Stmt, StmtKind};
use codelet_ir::types::Position;

/// Each early exit that becomes an `else` nests the rest one deeper.
const MOST_EXITS: u32 = 16;

/// `body` as the scope `label`. Early exits become `else` branches where they can, which later passes turn
/// into selects, and the `Scope` is left out if no `Leave` remains.
pub fn scope(label: Label, mut body: Block, at: Position) -> Block {
    remove_exits(label, &mut body, MOST_EXITS);
    if leaves(&body, label) { vec![Stmt { kind: StmtKind::Scope(label, body), at }] } else { body }
}

/// Works on a block whose end is the end of the scope `label`.
fn remove_exits(label: Label, block: &mut Block, budget: u32) {
    let exits = |block: &Block| block.last().is_some_and(|last| last.kind == StmtKind::Leave(label));
    if exits(block) {
        block.pop();
    }
    let branches_out = |stmt: &Stmt| matches!(stmt.kind, StmtKind::If { .. }) && stmt.blocks().into_iter().any(exits);
    let rest = block.iter().position(branches_out).filter(|_| budget > 0).map(|first| block.split_off(first + 1));
    if let Some(Stmt { kind: StmtKind::If { then, otherwise, .. }, .. }) = block.last_mut() {
        if let Some(stays) = [&mut *then, &mut *otherwise].into_iter().find(|branch| !exits(branch)) {
            stays.extend(rest.unwrap_or_default());
        }
        remove_exits(label, then, budget.saturating_sub(1));
        remove_exits(label, otherwise, budget.saturating_sub(1));
    }
}
