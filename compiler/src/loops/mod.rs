//! The middle end: Loop IR to Loop IR, for the tile and the host alike.
//!
//! In:  a verified kernel, however it is spelt.
//! Out: a kernel with the same results, in canonical form: values are numbered and substituted, loops are
//!      counted and run upwards, counters are functions of the index, and totals, extremes and searches are folds.
//!
//! Each pass is a function from one statement to its replacement, which `Rewriter` calls with what is known there.
//! `spec/optimiser.md` follows a kernel through them.

mod algebra;
pub mod blocking;
mod boundaries;
mod collapse;
pub mod column_sums;
mod counted;
mod edit;
mod exits;
mod extremes;
pub mod fission;
mod forward;
mod fuse;
pub mod if_conversion;
mod induction;
pub mod interchange;
pub mod jam;
mod machine;
mod masking;
pub mod nest;
pub mod products;
mod promote;
mod records;
pub mod recurrences;
pub mod reductions;
mod reroll;
mod reverse;
mod rewriter;
mod searches;
mod split;
pub mod stores;
mod tallies;
pub mod tiling;
mod unroll;
pub mod unswitch;

pub use edit::{as_for, copied, for_loop, rewrite_exprs, substituted};
pub use machine::{Machine, Unrolling};
pub use rewriter::{Optimiser, Rewriter};

use crate::analysis::forms::loop_parts;
use codelet_ir::loops::{Kernel, Stmt, Var};

/// Brings every loop to the one form that all its spellings share.
pub fn canonicalise(mut kernel: Kernel, machine: Machine) -> Optimiser {
    if kernel.traps {
        masking::mask_skipped_operands(&mut kernel);
    }
    records::split_records(&mut kernel);
    let mut optimiser = Optimiser::new(kernel, machine);
    for _ in 0..2 {
        optimiser.edit(exits::thread_exits);
    }
    optimiser.rewrite(reductions::extreme_as_loop);
    optimiser.rewrite(counted::count_trips);
    if optimiser.rewrite(promote::promote_own_elements) {
        optimiser.edit(forward::forward_stores);
    }
    optimiser.rewrite(induction::substitute_counters);
    // The counter of an outer loop may have been stepped by an inner one.
    if optimiser.rewrite(counted::count_trips) {
        optimiser.rewrite(induction::substitute_counters);
    }
    optimiser.rewrite(counted::count_unsigned);
    optimiser.rewrite_pairs(reverse::run_halves_upwards);
    optimiser.rewrite(reverse::run_upwards);
    // What is left of the index within a row may be taken apart again.
    if optimiser.rewrite(|rewriter, stmt| {
        split::split_flat_loop(rewriter, stmt).or_else(|| split::split_at_wrap(rewriter, stmt))
    }) {
        optimiser.rewrite(split::split_flat_loop);
    }
    if machine.may_copy_code {
        optimiser.rewrite(unswitch::specialise_small_count);
        optimiser.rewrite(unroll::unroll_short_loop);
        optimiser.rewrite(boundaries::peel_boundaries);
        // A band has two edges.
        if optimiser.rewrite(boundaries::split_at_bound) {
            optimiser.rewrite(boundaries::split_at_bound);
        }
    }
    optimiser.edit(induction::sink_increments);
    optimiser.edit(forward::forward_stores);
    optimiser.rewrite(recurrences::reload_window);
    optimiser
}

/// Gives running extremes and searches a form that can run in lanes, but for the loops whose indices are `spared`.
pub fn recognise_idioms(optimiser: &mut Optimiser, spared: &[Var]) {
    let is_spared = |stmt: &Stmt| loop_parts(stmt).is_some_and(|(range, ..)| spared.contains(&range.index));
    optimiser.rewrite(|rewriter, stmt| if is_spared(stmt) { None } else { extremes::fold_extremes(rewriter, stmt) });
    if optimiser.machine().may_copy_code {
        optimiser
            .rewrite(|rewriter, stmt| if is_spared(stmt) { None } else { searches::search_by_blocks(rewriter, stmt) });
    }
}

/// What only bodies without branches allow: reductions may run either way, and loops that do like work are joined.
pub fn merge_loops(optimiser: &mut Optimiser) {
    optimiser.edit(reductions::join_to_outer_total);
    optimiser.rewrite(tallies::tally_afterwards);
    optimiser.rewrite(reverse::run_upwards);
    optimiser.rewrite(reroll::reroll);
    optimiser.rewrite(reroll::unjam);
    optimiser.rewrite(collapse::collapse);
    optimiser.rewrite_with_code_before(fuse::fuse_with_earlier);
    optimiser.edit(forward::forward_stores);
}

/// Keeps in variables the elements that a loop updates, with the loop inside for which they stand still.
pub fn keep_totals(optimiser: &mut Optimiser) {
    if optimiser.machine().may_copy_code
        && optimiser.rewrite_with_code_before(interchange::total_by_columns)
        && optimiser.rewrite(promote::promote_own_elements)
    {
        optimiser.edit(forward::forward_stores);
    }
    optimiser.rewrite(promote::promote_updated_elements);
}
