//! Fixes every order that the source leaves open, so that all engines give the same bits.
//!
//! In:  a kernel whose shared loops have a grain of 1, and whose reductions have two lanes.
//! Out: the same with `grain`, `lockstep`, `lanes` and `paired` chosen to suit the tile's 64-bit operations,
//!      or errors for loops that the workers cannot share, and barriers that they may not all reach.

mod barriers;
mod between;
mod blocks;
mod lockstep;
mod lone;
mod partials;
mod refusals;
mod sharing;
mod words;

use crate::analysis::forms::loop_parts;
use crate::diagnostics::{Report, Span};
use codelet_ir::loops::{
    BinaryOp, Expr, ExprKind, Kernel, Range, Reduce, ReduceOp, Stmt, StmtKind, walk_exprs, walk_mut,
};
use codelet_ir::types::Type;

/// `body_at` is where the kernel's body starts in the source.
pub fn fix_orders(kernel: &mut Kernel, body_at: Span, report: &mut Report) {
    walk_mut(kernel.body.as_deref_mut().unwrap_or_default(), &mut |stmt| {
        if let StmtKind::Reduce(fold) = &mut stmt.kind {
            choose_lanes(fold);
        }
    });
    let mut asks_for_worker = false;
    walk_exprs(kernel.body.as_deref().unwrap_or_default(), &mut |expr| {
        asks_for_worker |= expr.kind == ExprKind::WorkerId
    });
    if kernel.signature.kind.is_supervised() {
        barriers::write_out_waiting_sums(kernel);
        if !barriers::are_reached_by_all(kernel, report) {
            return;
        }
        lone::give_to_one_worker(kernel);
    }
    lockstep::choose_lockstep(kernel);
    sharing::share_loops(kernel, body_at, asks_for_worker, report);
}

/// The range of a loop that the workers share.
pub fn shared_range(stmt: &Stmt) -> Option<&Range> {
    loop_parts(stmt).map(|parts| parts.0).filter(|range| range.grain.is_some())
}

fn is_half_load(expr: &Expr) -> bool {
    expr.ty == Type::F16 && matches!(expr.kind, ExprKind::Load(_))
}

fn choose_lanes(fold: &mut Reduce) {
    let mut loads_halves = fold.term.any(&mut is_half_load);
    walk_exprs(&fold.body, &mut |expr| loads_halves |= is_half_load(expr));
    let is_widened = |expr: &Expr| matches!(&expr.kind, ExprKind::Convert(half) if is_half_load(half));
    fold.lanes = if loads_halves { 4 } else { 2 };
    fold.paired = fold.op == ReduceOp::Sum
        && matches!(&fold.term.kind, ExprKind::Binary(BinaryOp::Mul, a, b) if is_widened(a) && is_widened(b) && a != b);
}
