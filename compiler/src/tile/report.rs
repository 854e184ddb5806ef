//! What the compiler did with each loop, for `explain` and the tests.

use codelet_ir::types::Position;
use codelet_ir::vliw::Bundle;

#[derive(Clone, Debug)]
pub struct KernelReport {
    /// The kernel's name off the tile.
    pub name: String,
    pub symbol: String,
    pub bytes: u32,
    pub stack_bytes: u32,
    /// Values that did not keep a register for their whole life.
    pub spills: u32,
    /// In source order. A source loop that was compiled in several versions has an entry for each,
    /// the one for long, well-placed data first.
    pub loops: Vec<LoopReport>,
}

#[derive(Clone, Debug)]
pub struct LoopReport {
    pub at: Position,
    /// When this version runs, such as "8-byte aligned, in different banks". Empty if it is the only one.
    pub version: String,
    /// Source trips in one trip of the machine loop.
    pub lanes: u32,
    /// Why the loop runs one source trip at a time.
    pub why_scalar: Option<String>,
    pub is_innermost: bool,
    /// Whether it is a hardware `rpt` loop.
    pub is_repeat: bool,
    /// Slots of one trip, along the likely path.
    pub slots: u32,
    /// No schedule of the same instructions takes fewer slots.
    pub bound: u32,
    /// What sets the bound, such as "the aux lane".
    pub limit: String,
    /// How many trips overlap: above 1 the loop is software-pipelined.
    pub stages: u32,
    pub kernel: Vec<Bundle>,
    pub main_registers: u32,
    pub aux_registers: u32,
}
