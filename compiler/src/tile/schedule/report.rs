//! Describes one trip of each loop that has a tag.

use super::code::{BlockRef, Exit, Limit};
use super::compact::Routine;
use super::emit::{Slot, Written};
use codelet_ir::isa::{Lane, RegSet};
use codelet_ir::vliw::Bundle;
use rustc_hash::{FxHashMap, FxHashSet};

/// One trip of a loop. For a loop with branches, that is its likeliest path, without the loops inside it.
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
    pub kernel: Vec<Bundle>,
    /// All its bundles, by their number in the function. Every trip runs the first.
    pub bundles: Vec<usize>,
    pub registers: RegSet,
    /// The spill instructions in `kernel`.
    pub spills: u32,
}

pub fn describe_loops(routine: &Routine, written: &[Written], owners: &[BlockRef]) -> Vec<ScheduledLoop> {
    let mut loops: Vec<ScheduledLoop> = Vec::new();
    let mut described = FxHashSet::default();
    // A block may have been copied, and then its busiest copy is the one in the loop.
    for block in routine.busiest_first() {
        let Some(tag) = routine[block].tag.filter(|tag| !described.contains(tag)) else { continue };
        let repeat = routine[block].repeat.as_deref();
        let slots = if repeat.is_some() {
            written[block.index()].slots.iter().collect()
        } else {
            trip(routine, written, block)
        };
        if slots.is_empty() {
            continue;
        }
        described.insert(tag);
        let kernel: Vec<Bundle> = slots.iter().map(|slot| slot.bundle.clone()).collect();
        let instrs = || kernel.iter().flat_map(Bundle::ops).map(|op| &op.instr).filter(|instr| !instr.is_nop());
        let total: u32 = kernel.iter().map(|bundle| bundle.slots(routine.prices.target)).sum();
        let [main, aux] = [Lane::Main, Lane::Aux].map(|lane| instrs().filter(|instr| instr.lane() == lane).count());
        let busier = if main > aux { Limit::MainLane } else { Limit::AuxLane };
        let by_lanes = (main.max(aux) as u32 + total - kernel.len() as u32, busier);
        let (bound, mut limit) = repeat.and_then(|repeat| repeat.bound).unwrap_or(by_lanes);
        let spills = slots.iter().filter(|slot| slot.is_spill).count() as u32;
        if total > bound && spills > 0 {
            limit = Limit::Registers;
        } else if total <= bound && limit == Limit::Registers {
            limit = busier;
        }
        let inside = if repeat.is_some() { FxHashSet::from_iter([block]) } else { blocks_around(routine, block) };
        let mut bundles: Vec<usize> = (0..owners.len()).filter(|&number| inside.contains(&owners[number])).collect();
        bundles.sort_by_key(|&number| owners[number] != block);
        loops.push(ScheduledLoop {
            bundles,
            tag,
            is_repeat: repeat.is_some(),
            slots: total,
            bound: bound.min(total),
            limit,
            stages: routine[block].kernel().map_or(1, |kernel| kernel.stages),
            registers: instrs().fold(RegSet::EMPTY, |set, instr| set | instr.reads() | instr.writes())
                & RegSet::GENERAL,
            spills,
            kernel,
        });
    }
    loops.sort_by_key(|found| found.tag);
    loops
}

/// The blocks on the ways from `header` back to itself that meet no other loop.
fn blocks_around(routine: &Routine, header: BlockRef) -> FxHashSet<BlockRef> {
    let is_passable = |block: BlockRef| routine[block].tag.is_none_or(|tag| Some(tag) == routine[header].tag);
    let (mut reached, mut next) = (vec![header], 0);
    while let Some(&block) = reached.get(next) {
        for successor in routine[block].exit.successors() {
            if is_passable(successor) && !reached.contains(&successor) {
                reached.push(successor);
            }
        }
        next += 1;
    }
    let mut inside = FxHashSet::from_iter([header]);
    loop {
        let before = inside.len();
        for &block in reached.iter().rev() {
            if routine[block].exit.successors().into_iter().any(|successor| inside.contains(&successor)) {
                inside.insert(block);
            }
        }
        if inside.len() == before {
            return inside;
        }
    }
}

/// The slots of the likeliest way from `header` back to itself.
fn trip<'a>(routine: &Routine, written: &'a [Written], header: BlockRef) -> Vec<&'a Slot> {
    // For each block, the best chance of reaching it and the edge that gives that.
    let mut best: FxHashMap<BlockRef, (f32, BlockRef, usize)> = FxHashMap::default();
    let mut frontier = vec![(1.0f32, header)];
    while let Some((chance, block)) = frontier.pop()
        && best.get(&header).is_none_or(|round| chance > round.0)
    {
        let own = &routine[block];
        for (edge, next) in own.exit.successors().into_iter().enumerate() {
            let onward =
                if matches!(own.exit, Exit::Branch(_)) { chance * own.flow(edge) / own.frequency } else { chance };
            if best.get(&next).is_none_or(|known| onward > known.0) && routine[next].repeat.is_none() {
                best.insert(next, (onward, block, edge));
                frontier.extend((next != header).then_some((onward, next)));
            }
        }
        frontier.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
    let mut slots = Vec::new();
    let mut at = header;
    while let Some(&(_, block, edge)) = best.get(&at) {
        let skipped = usize::from(written[block.index()].jumping_edge.is_some_and(|jumping| jumping != edge));
        slots.extend(written[block.index()].slots.iter().rev().skip(skipped));
        at = block;
        if at == header {
            break;
        }
    }
    slots.reverse();
    slots
}
