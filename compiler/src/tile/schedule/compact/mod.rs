//! Shortens code that has its registers, by moving instructions and branches between blocks.
//!
//! Each change is made on a cheap copy, laid out and priced, and kept only if the expected slots and the
//! bytes together cost less. The busiest blocks go first, and a budget of steps bounds the time.

mod loops;
mod motion;
mod repeats;
mod routine;
mod saves;
mod tails;

pub use routine::{Layout, Routine};

use super::code::BlockRef;
use std::cell::Cell;

/// About one step for each block that is priced and each instruction that is bundled.
const STEPS: u32 = 500_000;
const ROUNDS: usize = 3;

pub struct Budget(Cell<u32>);

impl Budget {
    pub fn new() -> Budget {
        Budget(Cell::new(STEPS))
    }

    fn spend(&self, steps: usize) {
        self.0.set(self.0.get().saturating_sub(steps as u32));
    }

    fn is_spent(&self) -> bool {
        self.0.get() == 0
    }
}

type Change = fn(&mut Routine, BlockRef) -> bool;

pub fn compact(routine: &mut Routine) {
    let moves: [Change; 2] = [motion::hoist, motion::sink];
    let all: [Change; 3] = [motion::hoist, motion::sink, tails::duplicate];
    repeats::delete(routine);
    saves::sink_from_entry(routine);
    improve(routine, &moves, |_| true);
    if !routine.prices.is_for_size {
        loops::restructure(routine, |trial, is_near| improve(trial, &all, is_near));
    }
    improve(routine, &all, |_| true);
    repeats::delete(routine);
    tails::share(routine);
}

/// Makes `changes` to the blocks that `is_wanted` accepts, for as long as they pay.
fn improve(routine: &mut Routine, changes: &[Change], is_wanted: impl Fn(BlockRef) -> bool) {
    for _ in 0..ROUNDS {
        let mut has_changed = false;
        for block in routine.busiest_first().into_iter().filter(|&block| is_wanted(block)) {
            for change in changes {
                has_changed |= routine.is_reached(block) && !routine.budget.is_spent() && change(routine, block);
            }
        }
        if !has_changed {
            break;
        }
    }
}
