//! The tile's order of loop passes, and the choices among them that depend on its lanes and its loop hardware.

mod branches;
mod columns;
mod division;
mod pitches;

use super::shape::Shape;
use super::{Options, matrix};
use crate::analysis::{LoopFacts, Sharing};
use crate::loops::{self, Machine, Optimiser, Rewriter, Unrolling};
use crate::loops::{blocking, column_sums, fission, interchange, jam, recurrences, stores, unswitch};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Block, CompareOp, Expr, ExprKind, Kernel, Stmt, StmtKind, lockstep, reduce, walk_exprs};
use rustc_hash::FxHashSet;

pub fn prepare(kernel: &Kernel, options: &Options) -> Kernel {
    let may_copy_code = !options.optimise_for_size;
    let machine = Machine {
        reports_faults: false,
        longest_array: options.target.memory().len() as u32,
        has_integer_lanes: false,
        compares_streams: false,
        may_copy_code,
        cached_rows: None,
        unrolling: Unrolling { most_trips: 9, most_terms: 4, most_nodes: 240, vector_bytes: 8 },
        search_bytes: 32,
        generator: None,
    };
    let mut kernel = Kernel { traps: options.traps, ..kernel.clone() };
    Builder::replace(&mut kernel, |_, stmt| says_nothing(stmt).then(Block::new));
    // The units also multiply by zeros, which an infinity would trap on.
    let finds_products = kernel.signature.kind.is_supervised() && !options.traps;
    let mut optimiser = loops::canonicalise(kernel, machine);
    if finds_products {
        optimiser.transform(|kernel| matrix::use_units_for_nests(kernel, options.target));
    }
    if may_copy_code {
        optimiser.rewrite(unswitch::unswitch);
    }
    // It takes the reciprocal of a divisor that may be zero.
    if may_copy_code && !options.traps {
        optimiser.rewrite(division::divide_by_invariants);
    }
    loops::recognise_idioms(&mut optimiser, &[]);
    optimiser.rewrite(branches::remove_branches);
    optimiser.edit(|_, _, block| block.retain(|stmt| !matches!(stmt.kind, StmtKind::Assert(..))));
    loops::merge_loops(&mut optimiser);
    loops::keep_totals(&mut optimiser);
    if optimiser.rewrite(recurrences::carry_stored_value) {
        // A recurrence may run through two arrays.
        optimiser.rewrite(recurrences::carry_stored_value);
    }
    reorder_nests(&mut optimiser);
    optimiser.edit(stores::sort_stores);
    optimiser.rewrite(expand_if_scalar);
    optimiser.finish()
}

/// Whether a statement makes no code, and shows no more of which elements exist than the access after it does.
fn says_nothing(stmt: &Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Assert(Expr { kind: ExprKind::Compare(CompareOp::Lt, index, _), .. }, _) => {
            !index.any(&mut |part| matches!(part.kind, ExprKind::Load(_)))
        }
        kind => matches!(kind, StmtKind::Print(_)),
    }
}

/// Small code keeps one copy of a nest for aligned rows, which gains the most for its bytes.
fn reorder_nests(optimiser: &mut Optimiser) {
    let (may_copy_code, sharing) = (optimiser.machine().may_copy_code, Sharing::of(optimiser.kernel()));
    optimiser.rewrite(interchange::interchange);
    optimiser.rewrite(pitches::version_nest);
    if may_copy_code {
        optimiser.rewrite(|rewriter, stmt| column_sums::sum_columns_in_lanes(rewriter, stmt, &sharing, has_lanes));
        optimiser.rewrite(|rewriter, stmt| blocking::block_products(rewriter, stmt, &sharing, has_lanes));
    }
    let redealable = Sharing::redealable_loops(optimiser.kernel());
    optimiser.rewrite(|rewriter, stmt| jam::unroll_and_jam(rewriter, stmt, &redealable));
    if may_copy_code {
        if optimiser.rewrite(|rewriter, stmt| columns::walk_columns(rewriter, stmt, &redealable)) {
            optimiser.rewrite(unswitch::choose_once);
        }
        optimiser.rewrite(|rewriter, stmt| fission::split_crowded(rewriter, stmt, is_crowded));
    }
}

fn has_lanes(kernel: &Kernel, stmt: &Stmt) -> bool {
    Shape::of(kernel, stmt).is_ok()
}

/// Whether a loop has more floats to keep than aux registers, or more rows to walk than main ones to spare.
fn is_crowded(facts: &LoopFacts, body: &[Stmt]) -> bool {
    let mut kept = FxHashSet::default();
    walk_exprs(body, &mut |expr| {
        if !facts.is_invariant(expr) {
            kept.extend(expr.operands().into_iter().filter(|part| part.ty.is_float() && facts.is_invariant(part)));
        }
    });
    let rows: FxHashSet<_> = facts.accesses.iter().map(|access| (access.place.array, &access.place.row)).collect();
    kept.len() > 8 || rows.len() > 10
}

/// A lockstep loop or a sum that does not vectorise becomes the plain loop that defines it.
fn expand_if_scalar(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let fits = |lanes: u32, grain: Option<u32>| {
        Shape::of(rewriter.kernel(), stmt).is_ok_and(|shape| shape.most_lanes >= lanes)
            && grain.is_none_or(|grain| grain == lanes)
    };
    match &stmt.kind {
        StmtKind::For(each) if each.lockstep > 1 && !fits(each.lockstep, each.range.grain) => {
            Some(lockstep::lockstep_loop(&mut rewriter.builder, each))
        }
        StmtKind::Reduce(fold) if !fits(fold.lanes, fold.range.grain) => {
            Some(reduce::reduce_loop(&mut rewriter.builder, fold))
        }
        _ => None,
    }
}
