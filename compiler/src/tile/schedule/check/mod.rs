//! Checks the final bundles against the machine IR, on every compile.
//!
//! It walks the machine IR along some path, choosing each branch and each count, with a symbolic value in
//! every word. It then runs the bundles on the same symbols. They must test the same values, make the same
//! accesses in an order that the machine IR allows, store and return the same values, and keep the convention.
//! What a load finds past its array must not reach float arithmetic.
//!
//! The paths cover every edge of the machine IR, and every count that treats a loop's prologue differently.
//! More are drawn at random while some bundle has not run. That is a strong test and not a proof: counts stay
//! small, and values are compared by 64-bit fingerprints. It takes the promises of the machine IR on trust.

mod machine;
mod paths;
mod reference;
mod symbols;
mod trace;

use super::frame::Placement;
use super::op::{Claim, Source};
use crate::tile::mir::{self, BlockId};
use codelet_ir::signature::Convention;
use codelet_ir::vliw;
use rustc_hash::FxHashMap;

/// Paths beyond those that cover the machine IR.
const RANDOM_PATHS: usize = 12;

/// What the scheduler says that it did. A false statement makes the check fail.
#[derive(Clone, Debug, Default)]
pub struct Claims {
    /// One for each bundle, in the order of memory.
    pub bundles: Vec<Claim>,
    pub placement: Placement,
    /// The loads that run past the last trip, and by how many trips.
    pub overshoots: FxHashMap<Source, u8>,
    /// How many trips of each loop are under way at once.
    pub stages: FxHashMap<BlockId, u32>,
    /// The blocks whose branch is taken ahead of its turn.
    pub early_branches: Vec<BlockId>,
}

/// What both sides of the comparison know.
#[derive(Clone, Copy)]
struct Case<'a> {
    function: &'a mir::Function,
    convention: Option<&'a Convention>,
    claims: &'a Claims,
}

/// The error says what differs first.
pub fn check(
    function: &mir::Function,
    convention: Option<&Convention>,
    scheduled: &vliw::Function,
    claims: &Claims,
) -> Result<(), String> {
    let case = Case { function, convention, claims };
    let mut program = machine::Program::new(scheduled, claims)?;
    let mut paths = paths::Paths::new(case);
    let mut extra = 0;
    while paths.can_return() && (paths.has_gaps() || (extra < RANDOM_PATHS && !program.has_all_run())) {
        extra += usize::from(!paths.has_gaps());
        paths.start();
        let trace = reference::run(case, &mut paths)?;
        program.run(case, trace)?;
    }
    Ok(())
}
