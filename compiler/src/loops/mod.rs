//! The middle end: Loop IR to Loop IR, for the tile and the host alike.
//!
//! In:  a verified kernel, however it is spelt.
//! Out: a kernel with the same results, in canonical form: values are numbered and substituted, loops are
//!      counted and run upwards, counters are functions of the index, and totals, extremes and searches are folds.
//!
//! Each pass is a function from one statement to its replacement, which `Rewriter` calls with what is known there.
//! `spec/optimiser.md` follows a kernel through them.

mod algebra;
mod boundaries;
mod counted;
mod edit;
mod exits;
mod extremes;
mod forward;
mod fuse;
pub mod if_conversion;
mod induction;
pub mod interchange;
pub mod jam;
mod machine;
pub mod promote;
mod records;
pub mod recurrences;
pub mod reductions;
mod reroll;
mod reverse;
mod rewriter;
mod searches;
mod split;
pub mod stores;
mod unroll;
pub mod unswitch;

pub use edit::{copied, rewrite_exprs};
pub use machine::{Machine, Unrolling};
pub use rewriter::{Optimiser, Rewriter};

use crate::analysis::Sharing;
use codelet_ir::loops::Kernel;

/// Brings every loop to the one form that all its spellings share.
pub fn canonicalise(mut kernel: Kernel, machine: Machine) -> Optimiser {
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
    let sharing = Sharing::of(optimiser.kernel());
    optimiser.rewrite_pairs(|rewriter, first, second| reverse::run_halves_upwards(rewriter, &sharing, first, second));
    optimiser.rewrite(|rewriter, stmt| reverse::run_upwards(rewriter, &sharing, stmt));
    optimiser.rewrite(|rewriter, stmt| split::split_flat_loop(rewriter, &sharing, stmt));
    if machine.may_copy_code {
        optimiser.rewrite(unswitch::specialise_small_count);
        optimiser.rewrite(unroll::unroll_short_loop);
        optimiser.rewrite(boundaries::peel_boundaries);
    }
    optimiser.edit(induction::sink_increments);
    optimiser.edit(forward::forward_stores);
    optimiser.rewrite(recurrences::reload_window);
    optimiser
}

/// Gives running extremes and searches a form that can run in lanes.
pub fn recognise_idioms(optimiser: &mut Optimiser) {
    optimiser.rewrite(extremes::fold_extremes);
    if optimiser.machine().may_copy_code {
        optimiser.rewrite(searches::search_by_blocks);
    }
}

/// Joins loops and bodies that do like work. They must have lost their branches by now.
pub fn merge_loops(optimiser: &mut Optimiser) {
    optimiser.rewrite(reroll::reroll);
    optimiser.rewrite(reroll::unjam);
    if optimiser.rewrite_pairs(fuse::fuse) {
        optimiser.edit(forward::forward_stores);
    }
}
