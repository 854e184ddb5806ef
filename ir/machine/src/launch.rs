//! What to run on a tile, and what came of it. The simulator and the `vliw` engine share both.

use super::{SUPERVISOR, WORKERS};
use codelet_ir::arith::{FpControl, Generator};
use codelet_ir::signature::{Access, Convention, Slot};

#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    /// The address of the first instruction.
    pub entry: u32,
    pub mode: Mode,
    /// `$mvertex_base`, or a supervisor's `$m0`.
    pub vertex_base: u32,
    /// Each worker's `$mworker_base`: its scratch lies above, and its stack below.
    pub worker_bases: [u32; WORKERS],
    /// `None` keeps the states that the last launch left.
    pub generators: Option<[Generator; WORKERS]>,
    pub fp_control: FpControl,
    /// The most slots that any one context may take.
    pub step_limit: u64,
    /// Chooses what registers, accumulators, `$TAS` and scratch hold at entry.
    pub junk: u64,
    /// Turns on the simulator's checks of the contract. Without it, only what would stop the hardware is a fault.
    pub contract: Option<Contract>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Mode {
    /// Worker 0 runs until it exits.
    Vertex,
    /// Every worker runs until it exits.
    MultiVertex,
    /// The supervisor runs until it returns through `$lr`, with its stack below `stack`.
    Supervisor { stack: u32 },
    /// The same for a function.
    SupervisorFunction { stack: u32, convention: Convention, arguments: Vec<(Slot, u32)> },
    /// Worker 0 runs until it returns through the link register.
    Function { convention: Convention, arguments: Vec<(Slot, u32)> },
}

impl Mode {
    /// The top of the supervisor's stack, if it runs.
    pub fn supervisor_stack(&self) -> Option<u32> {
        if let Mode::Supervisor { stack } | Mode::SupervisorFunction { stack, .. } = *self { Some(stack) } else { None }
    }

    /// The convention and the arguments, if the context `id` is called as a function.
    pub fn call_of(&self, id: usize) -> Option<(&Convention, &[(Slot, u32)])> {
        match (self, id) {
            (Mode::Function { convention, arguments }, 0)
            | (Mode::SupervisorFunction { convention, arguments, .. }, SUPERVISOR) => Some((convention, arguments)),
            _ => None,
        }
    }
}

/// The memory that the code may use, besides its own image, its scratch and its stack.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Contract {
    /// Every field's data, and as `Access::In` the vertex state and tables of rows.
    pub buffers: Vec<Buffer>,
    /// The bytes of stack that each context may use.
    pub stack: u32,
    /// Whether anything may be read and used, so that only stores are checked.
    pub allows_any_read: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Buffer {
    pub name: String,
    pub address: u32,
    /// In bytes; may be 0.
    pub size: u32,
    pub access: Access,
}

impl Launch {
    pub const DEFAULT_STEP_LIMIT: u64 = 50_000_000;

    /// A launch with the generators of seed 0, no traps and no contract.
    pub fn new(entry: u32, mode: Mode, vertex_base: u32, worker_bases: [u32; WORKERS]) -> Launch {
        Launch {
            entry,
            mode,
            vertex_base,
            worker_bases,
            generators: Some(Generator::for_workers(0)),
            fp_control: FpControl::default(),
            step_limit: Launch::DEFAULT_STEP_LIMIT,
            junk: 0,
            contract: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Each worker's slots, from its first instruction to its exit or return inclusive.
    pub worker_slots: [u64; WORKERS],
    /// If the supervisor ran, the clocks from its first instruction until it has returned.
    pub supervised_clocks: Option<u64>,
    /// Whether every worker's exit condition held.
    pub success: bool,
    /// The bits of a function's result register, if its convention names one.
    pub result: Option<u32>,
}

impl Outcome {
    /// The slowest worker's slots.
    pub fn slots(&self) -> u64 {
        self.worker_slots.into_iter().max().unwrap_or(0)
    }
}
