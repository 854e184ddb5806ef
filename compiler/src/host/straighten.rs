//! Makes a copy of a loop's body without branches, from which its plan is made.
//!
//! A guarded load then always happens, and a guarded store writes back what was there. That is safe because the back
//! end widens only trips for which every stream is in range, and runs the body as written for the rest.

use crate::analysis::{Access, Liveness, LoopFacts, Roots, gap};
use crate::loops::if_conversion::{Converted, Speculation, convert};
use crate::loops::reductions;
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Block, Stmt, Var};
use std::collections::BTreeSet;

/// `after` holds the variables that are read after a trip. `None` if the body holds a loop, a draw or an exit.
pub fn straighten(builder: &mut Builder, index: Var, body: &[Stmt], after: BTreeSet<Var>) -> Option<Converted> {
    if body.iter().any(|stmt| !stmt.blocks().is_empty()) && has_hidden_neighbours(index, body) {
        return None;
    }
    let mut trip = Converted { code: Block::new(), writes_back: false };
    for stmt in body {
        if stmt.blocks().is_empty() {
            trip.code.push(stmt.clone());
        } else {
            let converted = convert(builder, stmt, Speculation::Unchecked)?;
            trip.code.extend(converted.code);
            trip.writes_back |= converted.writes_back;
        }
    }
    Liveness::prune(&mut trip.code, &Roots { after, generator: None, keeps_faults: true });
    reductions::normalise(builder, index, &mut trip.code);
    Some(trip)
}

/// Whether two accesses join one stream, and so are never compared at run time, although their indices look unrelated.
fn has_hidden_neighbours(index: Var, body: &[Stmt]) -> bool {
    let accesses = LoopFacts::new(index, body, None).accesses;
    let are_hidden = |a: &Access, b: &Access| {
        a.place.array == b.place.array
            && a.place.row == b.place.row
            && b.index.above(&a.index).is_some()
            && gap(a.place, b.place).is_none()
    };
    accesses.iter().filter(|access| access.is_store).any(|store| accesses.iter().any(|other| are_hidden(store, other)))
}
