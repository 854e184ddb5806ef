//! Brings neighbouring stores together and sorts them by address, so that those to consecutive elements can be packed into one.

use super::machine::Machine;
use crate::analysis::forms::mentions;
use crate::analysis::gap;
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Block, Expr, ExprKind, Place, Stmt, StmtKind};

/// A store moves up past at most so many others.
const MOST_PASSED: usize = 16;
/// It moves down past at most so many assignments.
const MOST_ASSIGNMENTS: usize = 64;

pub fn sort_stores(builder: &mut Builder, machine: &Machine, block: &mut Block) {
    if machine.reports_faults {
        return;
    }
    for from in (0..block.len()).rev() {
        sink_to_neighbour(&mut block[from..]);
    }
    for from in (1..block.len()).rev() {
        if let Some(value) = reads_below(&mut block[from - 1..=from]) {
            let mut early = Block::new();
            *value = builder.bind(&mut early, "stored", value.clone());
            early[0].at = block[from - 1].at;
            block.insert(from - 1, early.remove(0));
        }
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

/// Moves the store that `block` starts with past the assignments that lie between it and a store beside it.
fn sink_to_neighbour(block: &mut [Stmt]) {
    let Some(place) = stored(&block[0]) else { return };
    let can_pass = |stmt: &&Stmt| match &stmt.kind {
        StmtKind::Assign(var, _) => {
            !reads(stmt, place) && !block[0].exprs().into_iter().any(|expr| mentions(expr, *var))
        }
        _ => false,
    };
    let passed = block[1..].iter().take(MOST_ASSIGNMENTS).take_while(can_pass).count();
    let next = block.get(passed + 1).and_then(stored);
    if next.and_then(|next| gap(place, next)).is_some_and(|gap| (1..4).contains(&gap.abs())) {
        block[..=passed].rotate_left(1);
    }
}

/// The value of the first of two stores, if it reads the element a little lower down that the second writes. Once that
/// is worked out ahead, they can change places.
fn reads_below(both: &mut [Stmt]) -> Option<&mut Expr> {
    let (upper, lower) = stored(&both[0]).zip(stored(&both[1]))?;
    if !gap(lower, upper).is_some_and(|gap| (1..4).contains(&gap)) || !reads(&both[0], lower) {
        return None;
    }
    both[0].exprs_mut().pop().filter(|value| value.as_const().is_none())
}

fn may_meet(a: &Place, b: &Place) -> bool {
    a.array == b.array && gap(a, b).is_none_or(|gap| gap == 0)
}

fn reads(stmt: &Stmt, place: &Place) -> bool {
    let mut is_load = |part: &Expr| matches!(&part.kind, ExprKind::Load(other) if may_meet(place, other));
    stmt.exprs().into_iter().any(|expr| expr.any(&mut is_load))
}

fn stored(stmt: &Stmt) -> Option<&Place> {
    if let StmtKind::Store(place, _) = &stmt.kind { Some(place) } else { None }
}

/// Whether both are stores, and neither touches what the other writes.
fn commute(a: &Stmt, b: &Stmt) -> bool {
    let Some((first, second)) = stored(a).zip(stored(b)) else { return false };
    !may_meet(first, second) && !reads(a, second) && !reads(b, first)
}
