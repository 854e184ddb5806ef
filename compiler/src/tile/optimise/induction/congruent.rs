//! Merges induction variables that start at the same value and take the same steps.

use crate::tile::mir::Function;
use crate::tile::optimise::Settings;
use crate::tile::optimise::analysis::Analysis;
use crate::tile::optimise::edit::Edits;

/// Only in loops of branches: each stream of a hardware loop is stepped for nothing, by an access of its own.
pub fn merge_congruent(function: &mut Function, _: &Settings) {
    let (analysis, mut edits) = (Analysis::new(function), Edits::default());
    for each in analysis.loops().filter(|each| !each.is_hardware) {
        let inductions = each.inductions(function);
        for (position, own) in inductions.iter().enumerate() {
            let twin = inductions[..position].iter().find(|other| other.start == own.start && other.step == own.step);
            if let Some(twin) = twin {
                edits.replace(own.value, twin.value);
            }
        }
    }
    edits.apply(function);
}
