//! Improves the machine IR between lowering and scheduling.
//!
//! In and out: one function in SSA form. Each pass takes one [`analysis::Analysis`] of it, or one for each level of
//! its loop nests, so the time is about linear in its size. Debug builds verify it after every pass.

mod accumulate;
mod analysis;
mod clean;
mod edit;
mod files;
mod gathers;
mod induction;
mod motion;
mod reuse;
mod select;
mod selected_loads;
mod totals;
mod twins;

use super::Options;
use super::build::rebuild;
use super::mir::{self, Function};

/// Work is moved only out of loops that are at most `max_height` loops deep, themselves included.
pub fn optimise(function: Function, options: &Options, max_height: u32) -> Function {
    let mut passes = Passes { function, settings: Settings { options: *options, max_height } };
    passes.run(clean::eliminate_dead_code);
    passes.run(files::choose_register_files);
    passes.run(select::select_instructions);
    passes.run(reuse::carry_loads);
    passes.run(twins::pair_twins);
    passes.run(simplify);
    passes.run(selected_loads::select_addresses);
    passes.run(files::choose_register_files);
    passes.run(accumulate::use_accumulators);
    passes.run(totals::accumulate_totals);
    passes.run(clean::eliminate_dead_code);
    induction::optimise(&mut passes);
    passes.run(gathers::fuse_gathers);
    passes.run(simplify);
    induction::select_addressing_modes(&mut passes);
    motion::place_code(&mut passes);
    passes.run(reuse::rematerialise_loads);
    passes.run(files::legalise_stores);
    passes.function
}

/// Hoists what is invariant, then folds and numbers values by building the function again.
fn simplify(function: &mut Function, settings: &Settings) {
    clean::eliminate_dead_code(function, settings);
    motion::hoist_invariants(function, settings);
    *function = rebuild(function);
    clean::eliminate_dead_code(function, settings);
}

struct Settings {
    options: Options,
    max_height: u32,
}

struct Passes {
    function: Function,
    settings: Settings,
}

impl Passes {
    fn run<Pass: Fn(&mut Function, &Settings)>(&mut self, pass: Pass) {
        pass(&mut self.function, &self.settings);
        if cfg!(debug_assertions)
            && let Err(error) = mir::verify(&self.function, self.settings.options.target)
        {
            panic!("after {}: {error}\n{}", std::any::type_name::<Pass>(), self.function);
        }
    }
}
