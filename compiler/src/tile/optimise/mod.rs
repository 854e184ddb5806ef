//! Improves the machine IR between lowering and scheduling.

mod accumulate;
mod clean;
mod files;
mod gathers;
mod index;
mod motion;
mod pointers;
mod positions;
mod reuse;
mod steps;
mod strength;
mod sums;

use super::Options;
use super::build::rebuild;
use super::mir::Function;

/// Work is moved only out of loops that are at most `reach` loops deep, themselves included.
pub fn optimise(mut function: Function, options: &Options, reach: u32) -> Function {
    clean::clean(&mut function);
    files::load_into_the_right_file(&mut function);
    files::load_halves_into_aux(&mut function);
    files::mask_by_drawing(&mut function);
    reuse::carry_loads(&mut function);
    function = tidy(function, options, reach);
    accumulate::use_accumulators(&mut function, options);
    strength::add_induction_variables(&mut function, options, reach);
    pointers::load_origins_on_entry(&mut function);
    function = tidy(function, options, reach);
    pointers::carry_addresses(&mut function);
    function = tidy(function, options, reach);
    if !options.optimise_for_size {
        sums::regroup(&mut function, reach);
        function = tidy(function, options, reach);
    }
    pointers::absorb_bases(&mut function);
    gathers::load_offsets_alongside(&mut function);
    positions::note_positions_by_pointer(&mut function);
    function = tidy(function, options, reach);
    pointers::split_bases(&mut function);
    steps::fold_into_addresses(&mut function);
    clean::clean(&mut function);
    motion::copy_constants(&mut function, options);
    motion::hoist(&mut function, options, reach);
    motion::merge_duplicates(&mut function);
    clean::clean(&mut function);
    motion::sink(&mut function);
    motion::share_between_arms(&mut function);
    motion::decrement_on_the_way_in(&mut function);
    reuse::load_again_after_accumulators(&mut function);
    files::store_from_main(&mut function);
    function
}

fn tidy(mut function: Function, options: &Options, reach: u32) -> Function {
    clean::clean(&mut function);
    motion::hoist(&mut function, options, reach);
    let mut function = rebuild(&function);
    clean::clean(&mut function);
    function
}
