//! The state of one worker or of the supervisor, and its control registers.

use super::accumulators::Accumulators;
use super::step::{Register, Source};
use super::{FaultKind, SUPERVISOR, Stop, WORKERS};
use codelet_ir::arith::{FpControl, Fpu, Generator, flag};
use codelet_ir::isa::csr;
use codelet_ir::isa::units::Weights;

/// Why a context has stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// An exit, and whether its condition held.
    Exit(bool),
    /// A branch to `Context::RETURN_ADDRESS`.
    Return,
    /// `run`, or with a stride between the vertex bases `runall`.
    Run {
        entry: u32,
        vertex_base: u32,
        stride: Option<u32>,
    },
    Sync,
}

/// Generated code reaches the fields by their offsets.
#[derive(Clone, Debug)]
#[repr(C, align(16))]
pub struct Context {
    /// Indexed by `Register`.
    pub registers: [u32; Register::COUNT],
    pub accumulators: Accumulators,
    pub generator: Generator,
    /// The supervisor's `control` is `$FP_ICTL`.
    pub fpu: Fpu,
    /// Counted over the whole launch.
    pub slots: u64,
    pub tas: u32,
    /// The address of the next instruction; after an event or a fault, of the one that caused it.
    pub pc: u32,
    /// The trips of an `rpt` that remain, this one included.
    pub repeat_count: u32,
    pub repeat_first: u32,
    pub repeat_end: u32,
    /// What `$WSR` holds besides the worker's number.
    pub status_junk: u32,
    pub debug_data: u32,
    /// Whether the context was called, so that it may return.
    pub is_called: bool,
    pub id: usize,
    pub event: Option<Event>,
    /// `$CCCSLOAD`.
    pub weight_address: u32,
    /// A worker has a copy of the supervisor's, which cannot change while it runs.
    pub weights: Weights,
}

impl Context {
    /// What a called context finds in its link register: an address below any tile's memory.
    pub const RETURN_ADDRESS: u32 = 0x3_FFF8;
    /// The bits of `$WSR` that hold the worker's number.
    pub const ID_MASK: u32 = 7;
    /// The bit of `$FP_CLR` that zeroes the accumulators.
    pub const CLEAR_ACCUMULATORS: u32 = 8;

    /// The bit of `$CR` that zeroes the weights.
    pub const CLEAR_WEIGHTS: u32 = 4;

    pub(super) fn new(id: usize) -> Context {
        Context {
            registers: [0; Register::COUNT],
            accumulators: Accumulators::default(),
            generator: Generator::default(),
            fpu: Fpu::default(),
            slots: 0,
            tas: 0,
            pc: 0,
            repeat_count: 0,
            repeat_first: 0,
            repeat_end: 0,
            status_junk: 0,
            debug_data: 0,
            is_called: false,
            id,
            event: None,
            weight_address: 0,
            weights: Weights::all(0),
        }
    }

    #[inline(always)]
    pub fn get(&self, register: Register) -> u32 {
        self.registers[register.index()]
    }

    #[inline(always)]
    pub fn set(&mut self, register: Register, value: u32) {
        self.registers[register.written().index()] = value;
    }

    #[inline(always)]
    pub fn value(&self, source: Source) -> u32 {
        self.get(source.register) | source.constant
    }

    pub(super) fn read_control(&self, index: u32) -> Result<u32, Stop> {
        // Guess: the clock starts with the launch, and runs only while this context does.
        let clock = self.slots * WORKERS as u64 + self.id as u64;
        Ok(match (index, self.id == SUPERVISOR) {
            (csr::PC, _) => self.pc,
            (csr::COUNT_L, _) => clock as u32,
            (csr::COUNT_U, _) => (clock >> 32) as u32,
            (csr::DBG_DATA, _) => self.debug_data,
            (csr::FP_ICTL, true) | (csr::FP_CTL, false) => self.fpu.control.0,
            (csr::CCCSLOAD, true) => self.weight_address,
            (csr::WSR, false) => self.status_junk & !Context::ID_MASK | self.id as u32,
            (csr::VERTEX_BASE, false) => self.get(Register::VERTEX_BASE),
            (csr::WORKER_BASE, false) => self.get(Register::WORKER_BASE),
            (csr::REPEAT_COUNT, false) => self.repeat_count,
            (csr::REPEAT_FIRST, false) => self.repeat_first,
            (csr::REPEAT_END, false) => self.repeat_end,
            (csr::FP_STS, false) => self.fpu.status,
            (csr::FP_CLR | csr::PRNG_SEED, false) => 0,
            (csr::PRNG_0_0..=csr::PRNG_1_1, false) => {
                let (word, shift) = generator_part(index);
                (self.generator.0[word] >> shift) as u32
            }
            (csr::TAS, false) => self.tas,
            _ => return Err(Box::new(FaultKind::NotModelled("reading this control register"))),
        })
    }

    pub(super) fn write_control(&mut self, index: u32, value: u32) -> Result<(), Stop> {
        match (index, self.id == SUPERVISOR) {
            (csr::DBG_DATA, _) => self.debug_data = value,
            (csr::FP_ICTL, true) | (csr::FP_CTL, false) => self.fpu.control = FpControl(value),
            (csr::CCCSLOAD, true) => self.weight_address = value,
            (csr::CR, true) if value == Context::CLEAR_WEIGHTS => self.weights = Weights::all(0),
            (csr::FP_CLR, false) => {
                self.fpu.status &= !(value & flag::ALL);
                if value & Context::CLEAR_ACCUMULATORS != 0 {
                    self.accumulators = Accumulators::default();
                }
            }
            (csr::PRNG_0_0..=csr::PRNG_1_1, false) => {
                let (word, shift) = generator_part(index);
                let state = &mut self.generator.0[word];
                *state = *state & !(u64::from(u32::MAX) << shift) | u64::from(value) << shift;
            }
            (csr::PRNG_SEED, false) => self.generator = Generator::from_seed_register(value),
            (csr::TAS, false) => self.tas = value,
            _ => return Err(Box::new(FaultKind::NotModelled("writing this control register"))),
        }
        Ok(())
    }
}

/// The state word that a `$PRNG` register shows, and from which bit.
fn generator_part(index: u32) -> (usize, u32) {
    let part = index - csr::PRNG_0_0;
    (part as usize / 2, part % 2 * 32)
}
