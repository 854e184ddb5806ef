//! Machine IR to VLIW IR: registers, bundles and overlapped loops.

use super::{Error, Options, mir};
use codelet_ir::isa::RegSet;
use codelet_ir::signature::Signature;
use codelet_ir::vliw;

#[derive(Clone, Debug)]
pub struct Scheduled {
    pub function: vliw::Function,
    /// Instructions that save a register to memory or bring it back.
    pub spills: u32,
    /// One for each block that has a tag.
    pub loops: Vec<ScheduledLoop>,
}

/// One trip of a loop. For a loop with branches, that is its likeliest path.
#[derive(Clone, Debug)]
pub struct ScheduledLoop {
    pub tag: u32,
    /// Whether an `rpt` runs it.
    pub is_repeat: bool,
    pub slots: u32,
    /// No schedule of the same instructions takes fewer slots.
    pub bound: u32,
    pub limit: Limit,
    /// How many trips are under way at once.
    pub stages: u32,
    pub kernel: Vec<vliw::Bundle>,
    pub registers: RegSet,
    /// The spill instructions in `kernel`.
    pub spills: u32,
}

/// What keeps a loop from being shorter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    MainLane,
    AuxLane,
    Recurrence,
    Registers,
}

pub fn schedule(_function: &mir::Function, signature: &Signature, _options: &Options) -> Result<Scheduled, Error> {
    Err(Error::Refused { message: "the scheduler is not connected".to_owned(), at: signature.at })
}
