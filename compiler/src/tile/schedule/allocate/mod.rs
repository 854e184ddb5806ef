//! Gives every cell a register, or a frame slot where registers run out.
//!
//! Colouring proposes a home for each variable. A scan of the blocks then follows what each register holds,
//! and cannot fail: it uses the homes where it can, and otherwise moves, saves and reloads single words.
//! When every variable has a home, the scan only writes them in. Otherwise recolouring removes what it can of the moves.

mod colour;
mod degree;
mod distance;
mod recolour;
mod registers;
mod scan;

pub use colour::starts;

use super::code::{Block, Code, File, Variables};
use super::frame::Frame;
use super::live::{Liveness, remove_dead};
use super::op::{Cell, Kind, Op, Operand, Place};
use super::ranges::LiveRanges;
use codelet_ir::isa::{Class, Opcode};
use rustc_hash::FxHashMap;
use scan::{Lessons, Scan};

/// How often the scan runs at most, each time knowing what the one before it met.
const PASSES: usize = 4;

/// What is known before the scan.
struct Problem<'a> {
    code: &'a Code,
    frame: &'a Frame<'a>,
    live: Liveness,
    homes: colour::Homes<'a>,
    /// For each cell, how many instructions write it and how often they run.
    writes: Vec<(u32, f32)>,
    /// The cells whose value one instruction makes from nothing, each with that instruction.
    recipes: FxHashMap<Cell, Op>,
}

pub struct Allocated {
    /// Only frame slots are still virtual.
    pub code: Code,
    /// The slots that the added instructions are expected to take in a call.
    pub cost: f32,
}

pub fn allocate(code: &Code, frame: &Frame) -> Allocated {
    let live = Liveness::new(code);
    let ranges = LiveRanges::new(code, &live);
    let homes = colour::colour(code, frame, &ranges);
    let mut writes = vec![(0, 0.0); code.vars.cells()];
    let mut recipes = FxHashMap::default();
    for block in live.flow.order.iter().map(|&block| &code.blocks[block]) {
        // Nothing can be added to a kernel.
        let frequency = if block.kernel().is_some() { f32::INFINITY } else { block.frequency };
        for op in &block.ops {
            for cell in op.written_cells() {
                writes[cell] = (writes[cell].0 + 1, writes[cell].1 + frequency);
                recipes.extend(recipe(op).map(|recipe| (cell, recipe)));
            }
        }
        if let Some((counter, _)) = block.exit.counter() {
            writes[counter.cell()] = (2, f32::INFINITY);
        }
    }
    // A cell may be made again wherever it is live, and an `rpt` body cannot hold a system instruction.
    let repeats = live.flow.order.iter().filter(|&&block| code.blocks[block].repeat.is_some());
    let is_live_in_repeat = |cell: Cell| repeats.clone().any(|&block| live.on_entry[block].contains(cell));
    recipes.retain(|&cell, op| writes[cell].0 == 1 && !(op.opcode.class() == Class::System && is_live_in_repeat(cell)));
    let problem = Problem { code, frame, live, homes, writes, recipes };
    let mut distances = distance::Distances::default();
    let mut lessons = Lessons::default();
    let mut best = Scan::run(&problem, &mut distances, &mut lessons);
    for _ in 1..PASSES {
        if best.cost == 0.0 || !lessons.are_new {
            break;
        }
        let next = Scan::run(&problem, &mut distances, &mut lessons);
        if next.cost < best.cost {
            best = next;
        }
    }
    remove_dead(&mut best.code);
    if best.cost > 0.0 {
        recolour::recolour(&mut best.code, frame);
    }
    best
}

/// An instruction that could write one word of what `op` writes, anywhere.
fn recipe(op: &Op) -> Option<Op> {
    if let Some((_, Place::AZEROS)) = op.as_copy() {
        return Some(Op::copy(op.lane, Place::AZERO, Place::AZERO, op.at));
    }
    let makes_one_word = matches!(op.operands.first(), Some(Operand::Write(place)) if place.width == 1);
    let is_timeless = !op.has_effect() && !op.is_float() && op.opcode != Opcode::Uget;
    let needs_nothing = op.reads().all(|place| !place.is_virtual());
    (makes_one_word && is_timeless && needs_nothing && op.kind != Kind::Undefine).then(|| op.clone())
}

/// The register operands of a kernel, each with the register that is known to suit it.
fn kernel_operands<'a>(block: &'a Block, vars: &'a Variables) -> impl Iterator<Item = (Place, Cell)> + 'a {
    let places = block.ops.iter().flat_map(Op::places);
    let places = places.filter(|place| place.is_virtual() && vars.file(place.cell()) != File::Frame);
    places.zip(block.kernel().into_iter().flat_map(|kernel| kernel.registers.iter().copied()))
}
