//! The course of a launch: entry state, the supervisor's launches, and what is checked at the end.
//!
//! The supervisor runs alone until it has to wait, and then the workers that it started run together.
//! That is one of the orders that the hardware allows to code which does not poll. Its clocks are counted afterwards.

mod clock;
mod supervisor;

use super::step::Register;
use super::{Context, Event, Fault, FaultKind, Launch, Mode, Outcome, Program, SUPERVISOR, Tile, WORKERS};
use codelet_ir::arith::{FpControl, Fpu, Generator};
use codelet_ir::isa::units::Weights;
use codelet_ir::isa::{Reg, RegSet};
use codelet_ir::signature::{Convention, Slot};
use codelet_ir::target::Target;
use std::ops::Range;

/// A way to run contexts.
pub trait Engine {
    /// Tells that a context is about to run for the first time in a launch, or with `is_again` once more.
    fn started(&mut self, _context: &Context, _is_again: bool) {}

    /// Runs the workers in `ids` until each has an event.
    fn run(&mut self, tile: &mut Tile, ids: Range<usize>) -> Result<(), Fault>;

    /// Runs one instruction of the supervisor.
    fn supervise(&mut self, tile: &mut Tile) -> Result<(), Fault>;

    /// Tells for how many clocks the instruction at `pc` has held the supervisor.
    fn timed(&mut self, _pc: u32, _clocks: u64) {}
}

impl Launch {
    /// The stack and the scratch area of a context, and where its stack pointer starts.
    pub fn private_memory(&self, id: usize) -> (Range<u32>, u32) {
        let stack = self.contract.as_ref().map_or(0, |contract| contract.stack.saturating_add(7) & !7);
        let (base, scratch) = match self.mode.supervisor_stack() {
            Some(top) if id == SUPERVISOR => (top, 0),
            _ => (self.worker_bases[id % WORKERS], Target::SCRATCH_BYTES),
        };
        let arguments = self.mode.call_of(id).map_or(&[][..], |call| call.1);
        let words = arguments.iter().filter(|(slot, _)| matches!(slot, Slot::Stack(_))).count() as u32;
        let pointer = base.saturating_sub((4 * words).next_multiple_of(8));
        (pointer.saturating_sub(stack)..base.saturating_add(scratch), pointer)
    }
}

impl Program {
    pub fn launch(&self, tile: &mut Tile, launch: &Launch, engine: &mut dyn Engine) -> Result<Outcome, Fault> {
        let junk = Generator::for_workers(launch.junk)[0];
        let mut run = Run { program: self, tile, launch, engine, junk, outcome: Outcome::default() };
        run.prepare()?;
        match &launch.mode {
            Mode::Vertex => run.vertex(1)?,
            Mode::MultiVertex => run.vertex(WORKERS)?,
            Mode::Supervisor { .. } => run.supervisor_vertex()?,
            Mode::SupervisorFunction { convention, arguments, .. } => {
                run.function(SUPERVISOR, convention, arguments)?
            }
            Mode::Function { convention, arguments } => run.function(0, convention, arguments)?,
        }
        let worker_slots = std::array::from_fn(|id| run.tile.contexts[id].slots);
        Ok(Outcome { worker_slots, ..run.outcome })
    }
}

struct Run<'a> {
    program: &'a Program,
    tile: &'a mut Tile,
    launch: &'a Launch,
    engine: &'a mut dyn Engine,
    junk: Generator,
    outcome: Outcome,
}

/// Half of all junk is a signalling NaN, both as an `f32` and in its low half.
fn junk(generator: &mut Generator) -> u32 {
    let bits = generator.step();
    if bits >> 63 == 0 { bits as u32 } else { bits as u32 & 0x803F_81FF | 0x7F80_7C01 }
}

impl Run<'_> {
    fn fault(&self, kind: FaultKind, id: usize) -> Fault {
        self.program.fault(kind, id, self.tile.contexts[id].pc)
    }

    fn refuse(&self, reason: &'static str) -> Fault {
        self.program.fault(FaultKind::BadLaunch(reason), 0, self.launch.entry)
    }

    fn prepare(&mut self) -> Result<(), Fault> {
        if self.tile.memory.target() != self.program.image.target {
            return Err(self.refuse("the tile and the code are for different targets"));
        }
        for section in &self.program.image.sections {
            if section.is_code && section.data.is_empty() {
                continue;
            }
            let Some(place) = self.tile.memory.slice_mut(section.address, section.size as usize) else {
                return Err(self.refuse("a section lies outside the tile"));
            };
            let mut bytes = section.data.iter();
            place.fill_with(|| bytes.next().copied().unwrap_or(0));
        }
        for (id, context) in self.tile.contexts.iter_mut().enumerate() {
            context.slots = 0;
            if let Some(generator) = self.launch.generators.as_ref().and_then(|generators| generators.get(id)) {
                context.generator = *generator;
            }
        }
        self.outcome.success = true;
        Ok(())
    }

    /// Guess: registers, accumulators, weights, `$TAS`, scratch and stack may hold anything when a vertex begins.
    /// A worker that is launched again finds them as it left them.
    fn start(&mut self, id: usize, entry: u32, vertex_base: u32, control: FpControl) -> Result<(), Fault> {
        let context = &mut self.tile.contexts[id];
        let is_again = context.slots > 0;
        if !is_again {
            let (private, _) = self.launch.private_memory(id);
            let Some(bytes) = self.tile.memory.slice_mut(private.start, private.len()) else {
                return Err(self.refuse("a stack or a scratch area lies outside the tile"));
            };
            for word in bytes.as_chunks_mut::<4>().0 {
                *word = junk(&mut self.junk).to_le_bytes();
            }
            context.accumulators.0.fill_with(|| junk(&mut self.junk));
            (context.tas, context.debug_data) = (junk(&mut self.junk), 0);
            for reg in RegSet::GENERAL.iter() {
                context.set(Register::of(reg), junk(&mut self.junk));
            }
            (context.weights, context.weight_address) = (Weights::all(context.tas), 0);
        }
        // Code for both kinds of context tells them apart by the supervisor's 0 here.
        context.registers[Register::WORKER_BASE.index()] = self.launch.worker_bases.get(id).copied().unwrap_or(0);
        context.registers[Register::VERTEX_BASE.index()] = vertex_base;
        context.status_junk = junk(&mut self.junk);
        (context.repeat_count, context.repeat_first, context.repeat_end) = (0, 0, 0);
        (context.pc, context.fpu, context.is_called, context.event) = (entry, Fpu::new(control), false, None);
        self.engine.started(context, is_again);
        Ok(())
    }

    fn finish_workers(&mut self, count: usize) -> Result<(), Fault> {
        self.engine.run(self.tile, 0..count)?;
        self.outcome.success &=
            self.tile.contexts[..count].iter().all(|worker| worker.event == Some(Event::Exit(true)));
        Ok(())
    }

    fn vertex(&mut self, workers: usize) -> Result<(), Fault> {
        for id in 0..workers {
            self.start(id, self.launch.entry, self.launch.vertex_base, self.launch.fp_control)?;
        }
        self.finish_workers(workers)
    }

    /// Starts a context that is to return through `link`.
    fn call(&mut self, id: usize, link: Reg, has_stack: bool) -> Result<&mut Context, Fault> {
        self.start(id, self.launch.entry, self.launch.vertex_base, self.launch.fp_control)?;
        let context = &mut self.tile.contexts[id];
        context.is_called = true;
        if has_stack {
            context.set(Register::of(Reg::SP), self.launch.private_memory(id).1);
        }
        context.set(Register::of(link), Context::RETURN_ADDRESS);
        Ok(context)
    }

    fn check_preserved(&self, before: &Context, preserved: RegSet) -> Result<(), Fault> {
        let after = &self.tile.contexts[before.id];
        let changed = preserved.iter().find(|&reg| before.get(Register::of(reg)) != after.get(Register::of(reg)));
        match changed {
            Some(reg) if self.launch.contract.is_some() => Err(self.fault(FaultKind::Clobbered(reg), before.id)),
            _ => Ok(()),
        }
    }

    fn function(&mut self, id: usize, convention: &Convention, arguments: &[(Slot, u32)]) -> Result<(), Fault> {
        self.call(id, Reg::m(convention.link), convention.has_stack)?;
        for &(slot, value) in arguments {
            if let Some(register) = Register::of_slot(slot) {
                self.tile.contexts[id].set(register, value);
            } else if let Slot::Stack(word) = slot {
                let address = self.launch.private_memory(id).1.saturating_add(word.saturating_mul(4));
                let written = self.tile.memory.write(address, &value.to_le_bytes());
                written.ok_or_else(|| self.refuse("an argument lies outside the tile"))?;
            }
        }
        let before = self.tile.contexts[id].clone();
        if id == SUPERVISOR { self.supervise() } else { self.engine.run(self.tile, 0..1) }?;
        let after = &self.tile.contexts[id];
        if after.event != Some(Event::Return) {
            return Err(self.fault(FaultKind::ExitFromFunction, id));
        }
        self.outcome.result =
            convention.result.and_then(|(_, slot)| Register::of_slot(slot)).map(|result| after.get(result));
        let stack = if convention.has_stack { Reg::SP.into() } else { RegSet::EMPTY };
        let declared = RegSet(u32::from(convention.preserves_main) | u32::from(convention.preserves_aux) << 16);
        self.check_preserved(&before, declared | stack)
    }

    fn supervisor_vertex(&mut self) -> Result<(), Fault> {
        let vertex_base = self.launch.vertex_base;
        let before = self.call(SUPERVISOR, Reg::LR, true)?;
        before.set(Register::of(Reg::m(0)), vertex_base);
        let before = before.clone();
        self.supervise()?;
        let preserved = [Reg::m(9), Reg::LR, Reg::SP].map(RegSet::from);
        self.check_preserved(&before, preserved.into_iter().fold(RegSet::EMPTY, |a, b| a | b))
    }
}
