//! Reassociation: regroups sums and products, so that their invariant parts are worked out ahead of the loop.
//!
//! `((origin + tap) * channels << 1) + base` becomes `tap * k + j`, with `k` and `j` made once.

use crate::tile::mir::{BlockId, Function, Value};
use crate::tile::optimise::Settings;
use crate::tile::optimise::analysis::{Invariant, Linear, Loop, Site};
use crate::tile::optimise::edit::{Edits, rewrite_loops};
use codelet_ir::isa::Opcode::{Add, Mul, Sub};

const MINUS_ONE: Invariant = Invariant::Known(-1);

pub fn reassociate(function: &mut Function, settings: &Settings) {
    rewrite_loops(function, settings.max_height, |function, each, edits| {
        let mut has_changed = false;
        for &block in each.blocks.iter().filter(|&&block| is_busy(each, block)) {
            for at in 0..function[block].insts.len() {
                let Some(&root) = function[block].insts[at].results.first() else { continue };
                // What something else needs too would not go away.
                let linear = each.linear_through(root, &|part| part == root || each.analysis.is_used_once(part));
                if !linear.terms.is_empty() && regrouped_size(&linear) < linear.size {
                    let regrouped = emit(function, each, Site { block, at }, &linear, edits);
                    edits.replace(root, regrouped);
                    has_changed = true;
                }
            }
        }
        has_changed
    });
}

/// Whether the block is the loop's own, and runs often enough to pay for work ahead of it.
fn is_busy(each: Loop, block: BlockId) -> bool {
    let analysis = each.analysis;
    let runs_often = analysis.frequency(block) > 2.0 * analysis.frequency(each.preheader);
    block == each.header || (runs_often && analysis.are_in_one_loop(block, each.header))
}

fn regrouped_size(linear: &Linear) -> u32 {
    let products = linear.terms.iter().filter(|term| term.1 != Invariant::ONE && term.1 != MINUS_ONE).count();
    let starts_as_a_term = linear.offset == Invariant::ZERO && linear.terms.iter().any(|term| term.1 != MINUS_ONE);
    (products + linear.terms.len() - usize::from(starts_as_a_term)) as u32
}

fn emit(function: &mut Function, each: Loop, site: Site, linear: &Linear, edits: &mut Edits) -> Value {
    let mut total = function.at_end_of(each.preheader).invariant_value(&linear.offset);
    let (subtracted, added): (Vec<_>, Vec<_>) = linear.terms.iter().partition(|term| term.1 == MINUS_ONE);
    for (value, coefficient) in added {
        let factor = function.at_end_of(each.preheader).invariant_value(coefficient);
        let product = edits.before(function, site).op(Mul, *value, factor);
        total = edits.before(function, site).op(Add, product, total);
    }
    subtracted.into_iter().fold(total, |total, &(value, _)| edits.before(function, site).op(Sub, total, value))
}
