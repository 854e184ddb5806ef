//! Improves the machine IR between lowering and scheduling.

pub mod accumulate;
mod clean;
mod files;
mod index;
mod motion;
mod pointers;
mod reuse;
mod steps;
mod strength;

use super::Options;
use super::build::rebuild;
use super::mir::Function;

pub fn optimise(mut function: Function, options: &Options) -> Function {
    clean::clean(&mut function);
    files::load_into_the_right_file(&mut function);
    files::mask_by_drawing(&mut function);
    reuse::carry_loads(&mut function);
    function = tidy(function, options);
    accumulate::use_accumulators(&mut function, options);
    strength::add_induction_variables(&mut function, options);
    function = tidy(function, options);
    pointers::carry_addresses(&mut function);
    function = tidy(function, options);
    steps::fold_into_addresses(&mut function);
    clean::clean(&mut function);
    motion::copy_constants(&mut function, options);
    motion::hoist(&mut function, options);
    motion::merge_duplicates(&mut function);
    clean::clean(&mut function);
    motion::sink(&mut function);
    files::store_from_main(&mut function);
    function
}

fn tidy(mut function: Function, options: &Options) -> Function {
    clean::clean(&mut function);
    motion::hoist(&mut function, options);
    let mut function = rebuild(&function);
    clean::clean(&mut function);
    function
}
