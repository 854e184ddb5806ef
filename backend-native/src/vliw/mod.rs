//! The engine `vliw`: tile code as native code, bundle by bundle.
//!
//! In:  a linked image, whether compiled or hand-written, and the launch that the simulator takes.
//! Out: the simulator's results, slot counts and hardware faults. The contract's memory is not checked.
//!
//! Registers stay in the `Context`, which keeps compilation quick and lets generated code hand any
//! bundle over to `Program::execute`. It does so for whatever is rare: exits, control registers, the
//! supervisor, and every fault. Workers take long turns, so racing code may see another order than in
//! the simulator.
//!
//! Generated code does no float arithmetic itself, but calls helpers in Rust. So it leaves the processor's
//! floating-point mode alone, and the helpers flush subnormals.

mod emit;
mod graph;
mod helpers;
mod words;

use crate::{Cpu, Error, jit};
use codelet_ir::isa::{Opcode, csr};
use codelet_machine::image::Image;
use codelet_machine::step::{Aux, Register, Step};
use codelet_machine::{
    Context, Engine, Fault, FaultKind, Launch, Memory, Outcome, Program, SUPERVISOR, Stop, Tile, WORKERS,
};
use graph::Graph;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// The slots that a worker runs before the next gets a turn, so that one may wait for another.
const TURN: u64 = 1 << 20;
/// How often one vertex is compiled again for a computed branch to a new place. Later ones are interpreted.
const MAX_ROOTS: usize = 32;

/// Why generated code came back. `Context::pc` is the bundle that it stopped at.
#[repr(u32)]
enum Pause {
    /// The bundle has not begun.
    Before,
    /// The aux half has run, and the main half is about to fault.
    MainFault,
    /// A `br` has been counted and its aux half has run, but its target is no entry.
    Jump,
    /// The aux half has left its fault in the last argument.
    AuxFault,
}

/// Takes the context, the host address of tile address 0, and the slot count at which to pause.
type Code = unsafe extern "C" fn(*mut Context, *mut u8, u64, *mut Option<Stop>) -> Pause;

/// What can be reached from one entry point, compiled.
struct Unit {
    /// Whether float instructions keep flags, trap and round stochastically.
    is_careful: bool,
    /// The entry point, then the targets that computed branches have been seen to take.
    roots: Vec<u32>,
    /// Where `code` can start.
    entries: BTreeSet<u32>,
    code: Code,
}

/// An image whose code is compiled as launches reach it, and freed on drop.
pub struct Jit {
    program: Program,
    cpu: Cpu,
    /// Whether some instruction changes the floating-point mode or reads the flags.
    touches_mode: bool,
    compiled: Mutex<(jit::Memory, Vec<Unit>)>,
}

impl Jit {
    pub fn new(image: &Image) -> Result<Jit, Error> {
        Jit::with_cpu(image, Cpu::best()?)
    }

    pub fn with_cpu(image: &Image, cpu: Cpu) -> Result<Jit, Error> {
        let touches_mode = image.code.values().flat_map(|bundle| bundle.ops()).any(|op| {
            matches!(
                (op.instr.opcode, op.instr.csr()),
                (Opcode::Uput, Some(csr::FP_CTL)) | (Opcode::Uget, Some(csr::FP_STS))
            )
        });
        let compiled = Mutex::new((jit::Memory::quick(cpu)?, Vec::new()));
        Ok(Jit { program: Program::new(image), cpu, touches_mode, compiled })
    }

    pub fn run(&self, tile: &mut Tile, launch: &Launch) -> Result<Outcome, Fault> {
        let (memory, units) = &mut *self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        self.program.launch(tile, launch, &mut Runner { jit: self, memory, units, step_limit: launch.step_limit })
    }
}

struct Runner<'a> {
    jit: &'a Jit,
    memory: &'a mut jit::Memory,
    units: &'a mut Vec<Unit>,
    step_limit: u64,
}

impl Runner<'_> {
    fn compile(&mut self, roots: Vec<u32>, is_careful: bool) -> Result<Unit, Stop> {
        let graph = Graph::new(&self.jit.program, &roots);
        let code = emit::compile(self.memory, &self.jit.program, &graph, self.jit.cpu, is_careful)
            .map_err(|error| FaultKind::Internal(error.to_string()))?;
        Ok(Unit { is_careful, roots, entries: graph.entries, code })
    }

    /// The unit for a worker that is about to start.
    fn unit(&mut self, worker: &Context) -> Result<usize, Stop> {
        let control = worker.fpu.control;
        let is_careful = self.jit.touches_mode || control.traps() != 0 || control.is_stochastic();
        let known = self.units.iter().position(|unit| (unit.roots[0], unit.is_careful) == (worker.pc, is_careful));
        if known.is_none() {
            let unit = self.compile(vec![worker.pc], is_careful)?;
            self.units.push(unit);
        }
        Ok(known.unwrap_or(self.units.len() - 1))
    }

    /// The code that can go on from where `worker` stands.
    fn code(&mut self, unit: usize, worker: &Context) -> Result<Option<Code>, Stop> {
        if worker.repeat_count != 0 {
            return Ok(None);
        }
        let Unit { roots, entries, is_careful, .. } = &self.units[unit];
        if !entries.contains(&worker.pc) {
            if roots.len() == MAX_ROOTS || !self.jit.program.step(worker.pc).is_some_and(graph::is_compiled) {
                return Ok(None);
            }
            self.units[unit] = self.compile([roots.as_slice(), &[worker.pc]].concat(), *is_careful)?;
        }
        Ok(Some(self.units[unit].code))
    }

    /// Runs a context until it has an event or its turn is over.
    fn take_turn(&mut self, unit: usize, context: &mut Context, memory: &mut Memory) -> Result<(), Stop> {
        let program = &self.jit.program;
        let until = (context.slots + TURN).min(self.step_limit);
        loop {
            if let Some(code) = self.code(unit, context)? {
                let origin = memory.bytes_mut().as_mut_ptr().wrapping_sub(program.map.target.memory().start as usize);
                let mut stop = None;
                // SAFETY: the code reaches only the context, the steps of `program`, and addresses that it has
                // checked against `program.map`. Those lie in `memory`, whose target the launch has checked.
                match unsafe { code(context, origin, until, &raw mut stop) } {
                    Pause::Before if context.slots >= until && until < self.step_limit => return Ok(()),
                    Pause::Before => {}
                    Pause::AuxFault => return Err(stop.unwrap_or_else(lost_fault)),
                    Pause::MainFault => {
                        return Err(finish_main(program, context, memory).err().unwrap_or_else(lost_fault));
                    }
                    Pause::Jump if context.slots > self.step_limit => {
                        return Err(Box::new(FaultKind::StepLimit(self.step_limit)));
                    }
                    Pause::Jump => {
                        finish_main(program, context, memory)?;
                        if context.event.is_some() {
                            return Ok(());
                        }
                        continue;
                    }
                }
            }
            program.execute(program.fetch(context, self.step_limit)?, context, memory)?;
            if context.event.is_some() || context.slots > until {
                return Ok(());
            }
        }
    }
}

/// Runs only the main half of the bundle that a context stands at.
fn finish_main(program: &Program, context: &mut Context, memory: &mut Memory) -> Result<(), Stop> {
    let step = program.fetch(context, u64::MAX)?.clone();
    program.execute(&Step { aux: Aux::Nop, aux_to: [Register::SINK; 2], slots: 0, ..step }, context, memory)
}

fn lost_fault() -> Stop {
    Box::new(FaultKind::Internal("generated code stopped at a fault that is none".into()))
}

impl Engine for Runner<'_> {
    fn run(&mut self, tile: &mut Tile, ids: Range<usize>) -> Result<(), Fault> {
        let mut units = [None; WORKERS];
        while tile.contexts[ids.clone()].iter().any(|context| context.event.is_none()) {
            for context in tile.contexts[ids.clone()].iter_mut().filter(|context| context.event.is_none()) {
                let (id, known) = (context.id, &mut units[context.id]);
                let mut turn = || {
                    let unit = known.map_or_else(|| self.unit(context), Ok)?;
                    self.take_turn(*known.insert(unit), context, &mut tile.memory)
                };
                turn().map_err(|stop| self.jit.program.fault(*stop, id, context.pc))?;
            }
        }
        Ok(())
    }

    fn supervise(&mut self, tile: &mut Tile) -> Result<(), Fault> {
        let (program, supervisor) = (&self.jit.program, &mut tile.contexts[SUPERVISOR]);
        let step = program.fetch(supervisor, self.step_limit);
        let done = step.and_then(|step| program.execute(step, supervisor, &mut tile.memory));
        done.map_err(|stop| program.fault(*stop, SUPERVISOR, supervisor.pc))
    }
}
