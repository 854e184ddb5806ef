//! Internal to codelet: a simulator of one IPU tile.
//!
//! In:  a linked image, a tile with its inputs in memory, and a launch.
//! Out: the outputs in that memory and each worker's slots, or a fault that names the line and the worker.
//!
//! Workers issue round-robin, as on the hardware. A launch that has a contract is also checked against it.

#![forbid(unsafe_code)]

mod checker;
mod definedness;
mod profile;
mod regions;
mod trace;

pub use profile::Profile;
pub use trace::Trace;

use checker::Checker;
use codelet_machine::image::Image;
use codelet_machine::{Context, Engine, Fault, Launch, Memory, Outcome, Program, SUPERVISOR, Stop, Tile, WORKERS};
use std::ops::Range;

/// Watches a run.
pub trait Observer {
    /// The bundle at `pc` has run, in the context's slot number `slot`, and left it as `context`.
    fn issued(&mut self, pc: u32, slot: u64, context: &Context);

    /// The instruction at `pc` has held the supervisor for so many clocks, stalls included.
    fn timed(&mut self, _pc: u32, _clocks: u64) {}
}

impl<A: Observer, B: Observer> Observer for (A, B) {
    fn issued(&mut self, pc: u32, slot: u64, context: &Context) {
        self.0.issued(pc, slot, context);
        self.1.issued(pc, slot, context);
    }

    fn timed(&mut self, pc: u32, clocks: u64) {
        self.0.timed(pc, clocks);
        self.1.timed(pc, clocks);
    }
}

impl<O: Observer> Observer for Option<O> {
    fn issued(&mut self, pc: u32, slot: u64, context: &Context) {
        if let Some(observer) = self {
            observer.issued(pc, slot, context);
        }
    }

    fn timed(&mut self, pc: u32, clocks: u64) {
        self.iter_mut().for_each(|observer| observer.timed(pc, clocks));
    }
}

/// An image, decoded once for any number of launches.
pub struct Simulator {
    program: Program,
}

impl Simulator {
    pub fn new(image: &Image) -> Simulator {
        Simulator { program: Program::new(image) }
    }

    pub fn image(&self) -> &Image {
        &self.program.image
    }

    pub fn run(&self, tile: &mut Tile, launch: &Launch) -> Result<Outcome, Fault> {
        self.launch(tile, launch, None)
    }

    pub fn observe(&self, tile: &mut Tile, launch: &Launch, observer: &mut dyn Observer) -> Result<Outcome, Fault> {
        self.launch(tile, launch, Some(observer))
    }

    fn launch(&self, tile: &mut Tile, launch: &Launch, observer: Option<&mut dyn Observer>) -> Result<Outcome, Fault> {
        let checker = launch.contract.as_ref().map(|contract| Checker::new(&self.program, launch, contract));
        let mut engine = RoundRobin { program: &self.program, step_limit: launch.step_limit, checker, observer };
        self.program.launch(tile, launch, &mut engine)
    }
}

struct RoundRobin<'a, 'o> {
    program: &'a Program,
    step_limit: u64,
    checker: Option<Checker<'a>>,
    observer: Option<&'o mut dyn Observer>,
}

impl RoundRobin<'_, '_> {
    /// Issues the next bundle of one context, and gives the slots that it takes.
    #[inline(always)]
    fn issue<const IS_WATCHED: bool>(&mut self, context: &mut Context, memory: &mut Memory) -> Result<u8, Stop> {
        let (pc, slot) = (context.pc, context.slots);
        let step = self.program.fetch(context, self.step_limit)?;
        if IS_WATCHED && let Some(checker) = &mut self.checker {
            checker.check(step, context, memory)?;
        }
        self.program.execute(step, context, memory)?;
        if IS_WATCHED && let Some(observer) = &mut self.observer {
            observer.issued(pc, slot, context);
        }
        Ok(step.slots)
    }

    #[inline(never)]
    fn take_turns<const IS_WATCHED: bool>(
        &mut self,
        contexts: &mut [Context],
        memory: &mut Memory,
    ) -> Result<(), Fault> {
        // Guess: a long instruction holds its own worker, and no other, for its worst-case time.
        let mut busy = [0; WORKERS];
        let mut running = contexts.len();
        while running > 0 {
            for (context, busy) in contexts.iter_mut().zip(&mut busy) {
                if *busy > 0 {
                    *busy -= 1;
                } else if context.event.is_none() {
                    match self.issue::<IS_WATCHED>(context, memory) {
                        Ok(slots) => *busy = slots - 1,
                        Err(stop) => return Err(self.program.fault(*stop, context.id, context.pc)),
                    }
                    running -= usize::from(context.event.is_some());
                }
            }
        }
        Ok(())
    }
}

impl Engine for RoundRobin<'_, '_> {
    fn started(&mut self, context: &Context, is_again: bool) {
        if let Some(checker) = &mut self.checker {
            checker.start(context, is_again);
        }
    }

    fn supervise(&mut self, tile: &mut Tile) -> Result<(), Fault> {
        let supervisor = &mut tile.contexts[SUPERVISOR];
        let issued = self.issue::<true>(supervisor, &mut tile.memory);
        issued.map(drop).map_err(|stop| self.program.fault(*stop, SUPERVISOR, supervisor.pc))
    }

    fn timed(&mut self, pc: u32, clocks: u64) {
        self.observer.iter_mut().for_each(|observer| observer.timed(pc, clocks));
    }

    fn run(&mut self, tile: &mut Tile, ids: Range<usize>) -> Result<(), Fault> {
        let (contexts, memory) = (&mut tile.contexts[ids], &mut tile.memory);
        self.checker.iter_mut().for_each(Checker::synchronise);
        if self.checker.is_some() || self.observer.is_some() {
            self.take_turns::<true>(contexts, memory)?;
        } else {
            self.take_turns::<false>(contexts, memory)?;
        }
        self.checker.iter_mut().for_each(Checker::synchronise);
        Ok(())
    }
}
