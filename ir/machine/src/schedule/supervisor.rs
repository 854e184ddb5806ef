//! Runs the supervisor until it returns, and the workers that it starts.

use super::Run;
use super::clock::{Clock, Issue};
use crate::step::Main;
use crate::{Event, Fault, FaultKind, SUPERVISOR, WORKERS};

/// What the supervisor has set going since it last waited.
#[derive(Default)]
struct Pending {
    workers: usize,
    /// Their clocks depend on how long those workers take.
    issues: Vec<Issue>,
}

impl Run<'_> {
    pub(super) fn supervise(&mut self) -> Result<(), Fault> {
        let (mut clock, mut pending) = (Clock::default(), Pending::default());
        loop {
            let pc = self.tile.contexts[SUPERVISOR].pc;
            if pending.workers > 0
                && self.program.step(pc).is_some_and(|step| matches!(step.main, Main::LoadWeights { .. }))
            {
                return Err(
                    self.fault(FaultKind::Invalid("weights are loaded while workers may be running"), SUPERVISOR)
                );
            }
            self.engine.supervise(self.tile)?;
            let supervisor = &self.tile.contexts[SUPERVISOR];
            let (event, is_taken) = (supervisor.event, supervisor.event.is_none() && supervisor.pc != pc + 4);
            match event {
                Some(Event::Run { stride: Some(_), .. }) if pending.workers > 0 => {
                    return Err(self.fault(FaultKind::Invalid("`runall` while workers may be running"), SUPERVISOR));
                }
                Some(Event::Run { entry, vertex_base, stride: Some(stride) }) => {
                    for id in 0..WORKERS as u32 {
                        self.start_worker(&mut pending, entry, vertex_base.wrapping_add(id * stride))?;
                    }
                }
                // Guess: `run` takes the workers in order.
                Some(Event::Run { entry, vertex_base, stride: None }) => {
                    if pending.workers == WORKERS {
                        self.wait(&mut clock, &mut pending)?;
                    }
                    self.start_worker(&mut pending, entry, vertex_base)?;
                }
                Some(Event::Return) if pending.workers > 0 && self.launch.contract.is_some() => {
                    return Err(self.fault(FaultKind::EarlyReturn, SUPERVISOR));
                }
                _ => {}
            }
            pending.issues.extend(self.program.image.code.get(&pc).and_then(|bundle| Issue::new(pc, bundle, is_taken)));
            if pending.workers == 0 || matches!(event, Some(Event::Sync | Event::Return)) {
                self.wait(&mut clock, &mut pending)?;
            }
            if event == Some(Event::Return) {
                self.outcome.supervised_clocks = Some(clock.end());
                return Ok(());
            }
            let supervisor = &mut self.tile.contexts[SUPERVISOR];
            // No supervisor event is bundled, so the next instruction is one word on.
            supervisor.pc += supervisor.event.take().map_or(0, |_| 4);
        }
    }

    fn start_worker(&mut self, pending: &mut Pending, entry: u32, vertex_base: u32) -> Result<(), Fault> {
        self.start(pending.workers, entry, vertex_base, self.tile.contexts[SUPERVISOR].fpu.control)?;
        self.tile.contexts[pending.workers].weights = self.tile.contexts[SUPERVISOR].weights;
        pending.workers += 1;
        Ok(())
    }

    fn wait(&mut self, clock: &mut Clock, pending: &mut Pending) -> Result<(), Fault> {
        let before: [u64; WORKERS] = std::array::from_fn(|id| self.tile.contexts[id].slots);
        if pending.workers > 0 {
            self.finish_workers(std::mem::take(&mut pending.workers))?;
        }
        let mut slots = self.tile.contexts.iter().zip(before).map(|(worker, before)| worker.slots - before);
        for issue in pending.issues.drain(..) {
            self.engine.timed(issue.pc, clock.count(issue, &mut slots));
        }
        Ok(())
    }
}
