//! Recognises idioms in only some loops, for an engine that has a better plan for the others as they are written.

use super::rewriter::{Optimiser, Rewriter};
use super::{extremes, searches};
use crate::analysis::forms::loop_parts;
use codelet_ir::loops::{Block, Stmt, Var};

/// As `recognise_idioms`, but leaves alone the loops whose indices are `spared`.
pub fn recognise_idioms_except(optimiser: &mut Optimiser, spared: &[Var]) {
    let passes: [fn(&mut Rewriter, &Stmt) -> Option<Block>; 2] = [extremes::fold_extremes, searches::search_by_blocks];
    for pass in passes {
        optimiser.rewrite(|rewriter, stmt| {
            let is_spared = loop_parts(stmt).is_some_and(|(range, ..)| spared.contains(&range.index));
            if is_spared { None } else { pass(rewriter, stmt) }
        });
    }
}
