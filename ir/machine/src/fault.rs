//! Why a launch stopped early.

use super::SUPERVISOR;
use codelet_ir::arith::flag;
use codelet_ir::isa::Reg;
use codelet_ir::target::Target;
use std::fmt;

/// A fault on its way out of an instruction. Boxed, so that success costs one register.
pub type Stop = Box<FaultKind>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FaultKind {
    // What stops the hardware.
    #[error("the {bytes}-byte access at {address:#x} is misaligned")]
    Misaligned { address: u32, bytes: u32 },
    #[error("there is no memory at {address:#x}")]
    Unmapped { address: u32 },
    #[error("the data access at {address:#x} is in a bank that holds code")]
    CodeBank { address: u32 },
    #[error("the access at {address:#x} must be in interleaved memory")]
    NotInterleaved { address: u32 },
    #[error("bank conflict: {first:#x} and {second:#x} are in one bank")]
    BankConflict { first: u32, second: u32 },
    #[error("floating-point trap: {}", exception(*flags))]
    FloatingPoint { flags: u32 },
    #[error("there is no instruction at {address:#x}")]
    NoInstruction { address: u32 },
    #[error("invalid instruction: {0}")]
    Invalid(&'static str),

    // What stops the model.
    #[error("{0} is not modelled")]
    NotModelled(&'static str),
    #[error("still running after the step limit of {0} slots")]
    StepLimit(u64),
    #[error("the launch cannot start: {0}")]
    BadLaunch(&'static str),
    #[error("{0}")]
    Internal(String),

    // What breaks the contract.
    #[error("the store to {address:#x} is outside the outputs ({place})")]
    StoreOutside { address: u32, place: String },
    #[error("the load from {address:#x} is beyond the {}-byte over-read allowance ({place})", Target::OVER_READ_BYTES)]
    OverRead { address: u32, place: String },
    #[error("an unset or over-read value reaches {0}")]
    Undefined(Use),
    #[error("worker {other} also wrote the word at {address:#x} ({place})")]
    Race { address: u32, other: usize, place: String },
    #[error("the calling convention preserves {0}, but it has changed")]
    Clobbered(Reg),
    #[error("the supervisor returns with no `sync` for the workers that it started")]
    EarlyReturn,
    #[error("a function must return, not exit")]
    ExitFromFunction,
    #[error("the `rpt` count {count} is above the limit of {limit}")]
    RepeatCount { count: u32, limit: u32 },
}

fn exception(flags: u32) -> &'static str {
    match flags {
        _ if flags & flag::INVALID != 0 => "invalid operation",
        _ if flags & flag::DIVIDE_BY_ZERO != 0 => "division by zero",
        _ => "overflow",
    }
}

/// A place where a value must be defined.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Use {
    #[error("float arithmetic")]
    Arithmetic,
    #[error("an output ({0})")]
    Output(String),
    #[error("an address")]
    Address,
    #[error("a branch, an exit or a count")]
    Control,
    #[error("a control register")]
    ControlRegister,
    #[error("the function's result")]
    Result,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub kind: FaultKind,
    /// A worker's number, or `SUPERVISOR`.
    pub context: usize,
    /// The address of the instruction.
    pub pc: u32,
    /// `file:line`, or the address where there is no instruction.
    pub place: String,
    /// The instruction or bundle as text; empty where there is none.
    pub instruction: String,
}

impl Fault {
    pub fn without_place(&self) -> String {
        let who = if self.context == SUPERVISOR { "supervisor".into() } else { format!("worker {}", self.context) };
        let within = if self.instruction.is_empty() { String::new() } else { format!(", in `{}`", self.instruction) };
        format!("{who}: {}{within}", self.kind)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.without_place())
    }
}

impl std::error::Error for Fault {}
