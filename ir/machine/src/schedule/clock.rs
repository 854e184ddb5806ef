//! The clocks of a launch that has a supervisor.
//!
//! A running worker owns every sixth clock, and the supervisor has the rest. Unlike a worker, it sees the pipeline.

use crate::WORKERS;
use codelet_ir::isa::{Opcode, RegSet};
use codelet_ir::vliw::Bundle;

const DEPTH: u64 = WORKERS as u64;

/// An instruction that the supervisor has run.
#[derive(Clone, Copy)]
pub struct Issue {
    pub pc: u32,
    reads: RegSet,
    writes: RegSet,
    opcode: Opcode,
    /// Whether it leaves the straight line.
    is_taken: bool,
}

impl Issue {
    pub fn new(pc: u32, bundle: &Bundle, is_taken: bool) -> Option<Issue> {
        let instr = &bundle.main.as_ref()?.instr;
        let (reads, writes) = (instr.reads() & RegSet::GENERAL, instr.writes() & RegSet::GENERAL);
        Some(Issue { pc, reads, writes, opcode: instr.opcode, is_taken: is_taken || instr.opcode.ends_flow() })
    }
}

#[derive(Default)]
pub struct Clock {
    /// The first clock at which the supervisor is free.
    pub now: u64,
    /// When each main register can be read with no stall.
    ready: [u64; 16],
    /// The first and the last clock of each worker that has been started since the last `sync`.
    workers: Vec<(u64, u64)>,
}

impl Clock {
    /// The first clock from `now` that no worker owns.
    fn free(&self, now: u64) -> u64 {
        let first_of_column = |clock: u64| {
            let column = self.workers.iter().filter(|(first, _)| first % DEPTH == clock % DEPTH);
            column
                .fold(clock, |clock, &(first, last)| if (first..=last).contains(&clock) { last + DEPTH } else { clock })
        };
        (now..now + DEPTH).map(first_of_column).min().unwrap_or(now)
    }

    fn start(&mut self, slots: u64) {
        let first = self.free(self.now);
        self.workers.push((first, first + DEPTH * slots.saturating_sub(1)));
    }

    /// Counts an instruction. `slots` gives those of each worker that it starts. Says how long it held the supervisor.
    pub fn count(&mut self, issue: Issue, slots: &mut impl Iterator<Item = u64>) -> u64 {
        let mut held = 0;
        if issue.opcode == Opcode::Sync {
            self.now = self.now.max(self.workers.drain(..).map(|(_, last)| last + DEPTH).max().unwrap_or(0));
        }
        self.now = self.free(self.now);
        if issue.reads.iter().any(|reg| self.now < self.ready[usize::from(reg.number)]) {
            (self.now, held) = (self.free(self.now + DEPTH), DEPTH);
        }
        issue.writes.iter().for_each(|reg| self.ready[usize::from(reg.number)] = self.now + DEPTH);
        // Guess: `get` takes as long as `put`.
        let own =
            if issue.is_taken || matches!(issue.opcode, Opcode::Put | Opcode::Get | Opcode::Sync) { DEPTH } else { 1 };
        self.now += own;
        let started = match issue.opcode {
            Opcode::Runall => WORKERS,
            opcode => usize::from(opcode == Opcode::Run),
        };
        slots.take(started).for_each(|slots| self.start(slots));
        held + own
    }

    /// When the supervisor and all workers have finished.
    pub fn end(&self) -> u64 {
        self.workers.iter().map(|(_, last)| last + DEPTH).fold(self.now, u64::max)
    }
}
