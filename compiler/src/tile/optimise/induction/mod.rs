//! Induction variables and addresses. Every pass here works from the linear forms of `analysis`.
//!
//! The aim is that a trip spends no slot on addresses: each access has a pointer, which it steps for nothing, and
//! whatever else the index was used for is carried, hoisted or worked out after the loop.

mod addressing;
mod bases;
mod congruent;
mod eliminate;
mod pointers;
mod reassociate;
mod strength;

use super::analysis::{Access, Analysis};
use super::clean::eliminate_dead_code;
use super::{Passes, Settings, simplify};
use crate::tile::mir::Function;

pub fn optimise(passes: &mut Passes) {
    passes.run(strength::reduce_strength);
    passes.run(pointers::load_origins_on_entry);
    passes.run(simplify);
    passes.run(pointers::convert_indices);
    passes.run(simplify);
    passes.run(reassociate::reassociate);
    passes.run(simplify);
    passes.run(list_new_streams);
    passes.run(bases::absorb_bases);
    passes.run(eliminate::eliminate_inductions);
}

/// Comes after the last `simplify`, which cannot see through a post-increment.
pub fn select_addressing_modes(passes: &mut Passes) {
    passes.run(congruent::merge_congruent);
    passes.run(eliminate_dead_code);
    passes.run(bases::split_bases);
    passes.run(addressing::fold_additions);
    passes.run(eliminate_dead_code);
}

/// Adds the induction variables that have become pointers here to the streams that lowering listed.
fn list_new_streams(function: &mut Function, _: &Settings) {
    let analysis = Analysis::new(function);
    for each in analysis.hardware_loops() {
        for induction in each.inductions(function) {
            let Some(step) = analysis.increment(induction.next, induction.value) else { continue };
            let is_listed = function.repeat_mut(each).streams.contains(&induction.position);
            let is_address = |site| Access::through(function, site, induction.value).is_some();
            if is_listed || !each.is_invariant(step) || !each.uses(induction.value).any(is_address) {
                continue;
            }
            let addition = analysis.site(induction.next).expect("an increment is an instruction");
            function.inst_mut(addition).args = [induction.value.into(), step][..].into();
            function.repeat_mut(each).streams.push(induction.position);
        }
    }
}
