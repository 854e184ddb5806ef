//! Sorts neighbouring stores by address, so that those to consecutive elements can be packed into one.

use super::machine::Machine;
use crate::analysis::gap;
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Block, Expr, ExprKind, Place, Stmt, StmtKind};

/// A store moves up past at most so many others.
const MOST_PASSED: usize = 16;

pub fn sort_stores(_: &mut Builder, machine: &Machine, block: &mut Block) {
    if machine.reports_faults {
        return;
    }
    for from in 1..block.len() {
        let Some(place) = stored(&block[from]) else { continue };
        let passable =
            block[..from].iter().rev().take(MOST_PASSED).take_while(|earlier| commute(earlier, &block[from]));
        let above = |earlier: &Stmt| stored(earlier).and_then(|other| gap(place, other)).is_some_and(|gap| gap > 0);
        if let Some(passed) = passable.map(above).collect::<Vec<bool>>().iter().rposition(|is_above| *is_above) {
            block[from - passed - 1..=from].rotate_right(1);
        }
    }
}

fn stored(stmt: &Stmt) -> Option<&Place> {
    if let StmtKind::Store(place, _) = &stmt.kind { Some(place) } else { None }
}

/// Whether both are stores, and neither touches what the other writes.
fn commute(a: &Stmt, b: &Stmt) -> bool {
    let Some((first, second)) = stored(a).zip(stored(b)) else { return false };
    let may_meet = |a: &Place, b: &Place| a.array == b.array && gap(a, b).is_none_or(|gap| gap == 0);
    let reads = |stmt: &Stmt, place: &Place| {
        let mut is_load = |part: &Expr| matches!(&part.kind, ExprKind::Load(other) if may_meet(place, other));
        stmt.exprs().into_iter().any(|expr| expr.any(&mut is_load))
    };
    !may_meet(first, second) && !reads(a, second) && !reads(b, first)
}
