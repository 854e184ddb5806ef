//! What the compiler did with each loop, for `explain` and the tests.

use super::lower::LoopNote;
use super::schedule::{Limit, Scheduled};
use codelet_ir::isa::{AccessKind, RegFile};
use codelet_ir::signature::Signature;
use codelet_ir::types::Position;
use codelet_ir::vliw::{Bundle, Item};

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
    /// Where all its bundles lie in the function's section. Every trip runs the first.
    pub offsets: Vec<u32>,
    pub main_registers: u32,
    pub aux_registers: u32,
}

impl LoopReport {
    /// The bytes that one trip loads, and those that it stores.
    pub fn traffic(&self) -> [u32; 2] {
        let accesses = self.kernel.iter().flat_map(Bundle::ops).flat_map(|op| op.instr.opcode.accesses());
        accesses.fold([0; 2], |mut bytes, access| {
            bytes[usize::from(access.kind == AccessKind::Store)] += u32::from(access.bytes);
            bytes
        })
    }

    /// No instructions move those bytes in fewer slots: the most that one does is to load 16 and store 8.
    pub fn memory_bound(&self) -> f64 {
        let [loaded, stored] = self.traffic().map(f64::from);
        (loaded / 16.0).max(stored / 8.0)
    }
}

impl KernelReport {
    pub(super) fn new(signature: &Signature, notes: &[LoopNote], scheduled: &Scheduled) -> KernelReport {
        let bundles = scheduled.function.items.iter().flat_map(Item::bundles);
        let place = |next: &mut u32, bundle: Bundle| Some(std::mem::replace(next, *next + bundle.bytes()));
        let offsets: Vec<u32> = bundles.scan(scheduled.function.entry_offset(), place).collect();
        let loops = scheduled.loops.iter().map(|machine| {
            let note = notes[machine.tag as usize].clone();
            let registers = |file| machine.registers.iter().filter(|reg| reg.file == file).count() as u32;
            let limit = match machine.limit {
                Limit::MainLane => "the main lane",
                Limit::AuxLane => "the aux lane",
                Limit::Recurrence => "a dependence from trip to trip",
                Limit::Registers => "the number of registers",
            };
            LoopReport {
                at: note.at,
                version: note.version,
                lanes: note.lanes,
                why_scalar: note.why_scalar,
                is_innermost: note.is_innermost,
                is_repeat: machine.is_repeat,
                slots: machine.slots,
                bound: machine.bound,
                limit: limit.to_owned(),
                stages: machine.stages,
                kernel: machine.kernel.clone(),
                offsets: machine.bundles.iter().map(|&number| offsets[number]).collect(),
                main_registers: registers(RegFile::Main),
                aux_registers: registers(RegFile::Aux),
            }
        });
        let mut loops: Vec<LoopReport> = loops.collect();
        loops.sort_by(|a, b| (a.at, a.slots * b.lanes).cmp(&(b.at, b.slots * a.lanes)));
        let function = &scheduled.function;
        KernelReport {
            name: signature.name.clone(),
            symbol: function.symbol.clone(),
            bytes: function.bytes(),
            stack_bytes: function.stack_bytes,
            spills: scheduled.spills,
            loops,
        }
    }
}
