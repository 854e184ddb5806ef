//! Reshapes loops that have branches inside, where an `rpt` cannot overlap the trips.
//!
//! *Rotation* gives the back edge its own copy of the loop's first slots, so that the end of one trip can
//! share bundles with the start of the next. *An early test* moves the branch that closes the loop up into an
//! idle slot, and gives the last trip its own copy of the rest.

use super::super::code::{BlockRef, Branch, Exit};
use super::super::list;
use super::super::op::{Claim, Op};
use super::Routine;
use super::motion::Detour;
use super::routine::mask;
use codelet_ir::isa::Lane;

/// The most instructions in a loop that is worth reshaping.
const LARGEST_LOOP: usize = 96;

/// `improve` tidies the blocks that its second argument accepts.
pub fn restructure<'a>(routine: &mut Routine<'a>, improve: impl Fn(&mut Routine<'a>, &dyn Fn(BlockRef) -> bool)) {
    for latch in routine.busiest_first() {
        if !routine.is_reached(latch) || routine.budget.is_spent() {
            continue;
        }
        let Exit::Branch(branch) = routine[latch].exit else { continue };
        let targets = [branch.yes, branch.no];
        let Some(edge) = targets.iter().position(|&target| routine.flow.is_back_edge(latch, target)) else { continue };
        let Some(blocks) = loop_blocks(routine, targets[edge], latch) else { continue };
        let mut trials = test_early(routine, latch, branch, edge);
        trials.extend(rotate(routine, latch, edge));
        if trials.is_empty() {
            continue;
        }
        let first_new = routine.count();
        let is_near = |block: BlockRef| block.index() >= first_new || blocks.contains(&block);
        let mut plain = routine.clone();
        improve(&mut plain, &is_near);
        for mut trial in trials {
            trial.settle();
            improve(&mut trial, &is_near);
            // What the plain loop could gain by copying is left for later, so that other latches keep their shape.
            if trial.cost < plain.cost {
                routine.adopt(trial);
            }
        }
    }
}

/// The blocks of a small loop that has work for both lanes.
fn loop_blocks(routine: &Routine, header: BlockRef, latch: BlockRef) -> Option<Vec<BlockRef>> {
    let (mut blocks, mut work) = (vec![header], vec![latch]);
    let mut size = routine[header].ops.len();
    while let Some(block) = work.pop() {
        if !blocks.contains(&block) {
            size += 1 + routine[block].ops.len();
            (size <= LARGEST_LOOP && block != BlockRef::ENTRY).then_some(())?;
            blocks.push(block);
            work.extend(routine.flow.preds[block].iter().map(|edge| edge.0));
        }
    }
    blocks.iter().flat_map(|&block| &routine[block].ops).any(|op| op.lane == Lane::Aux).then_some(blocks)
}

/// Puts the instructions of `block` in the order of their bundles. For each bundle it gives how many there are
/// up to its end, and whether its main lane is idle.
fn in_bundle_order(routine: &mut Routine, block: BlockRef) -> Vec<(usize, bool)> {
    routine.edit(block, |ops| {
        let issues = list::bundle(ops, true);
        let mut ordered: Vec<Op> = Vec::new();
        let mut ends = Vec::new();
        for issue in issues {
            ordered.extend(issue.iter().map(|&op| ops[op].clone()));
            ends.push((ordered.len(), issue.iter().all(|&op| ops[op].lane == Lane::Aux)));
        }
        *ops = ordered;
        ends
    })
}

fn rotate<'a>(routine: &Routine<'a>, latch: BlockRef, edge: usize) -> Vec<Routine<'a>> {
    let header = routine[latch].exit.successors()[edge];
    let mut ordered = routine.clone();
    let ends = in_bundle_order(&mut ordered, header);
    let rotated = |&(end, _): &(usize, bool)| {
        let mut trial = ordered.clone();
        let rest = trial.split_block(header, end);
        let start = trial.split_edge((if latch == header { rest } else { latch }, edge), Vec::new());
        trial.absorb(start, header);
        trial
    };
    // The copy must bring a slot that the end of the trip could use.
    let has_room = |&&(end, _): &&(usize, bool)| end < 2 * ends.iter().filter(|other| other.0 <= end).count();
    let is_worthwhile = routine[latch].flow(edge) > 0.5 * routine[header].frequency && !routine[latch].ops.is_empty();
    ends.iter()
        .take(ends.len().saturating_sub(1).min(3))
        .filter(has_room)
        .filter(|_| is_worthwhile)
        .map(rotated)
        .collect()
}

fn test_early<'a>(routine: &Routine<'a>, latch: BlockRef, branch: Branch, edge: usize) -> Vec<Routine<'a>> {
    let is_plain = |detour: &Detour| detour.blocks.iter().all(|&block| routine[block].repeat.is_none());
    let (head, blocks) = match Detour::to(routine, latch).filter(is_plain) {
        Some(Detour { head, blocks }) => (head, blocks.into_iter().chain([latch]).collect()),
        None => (latch, Vec::new()),
    };
    let tested = mask([branch.value]);
    let disturbs = |op: &Op| tested & if branch.counts_down() { mask(op.places()) } else { mask(op.writes()) } != 0;
    let exit_disturbs = |block: BlockRef| {
        let exit = &routine[block].exit;
        block != latch && mask(exit.reads()) & tested != 0 && (branch.counts_down() || exit.counter().is_some())
    };
    let is_clear = |&block: &BlockRef| !exit_disturbs(block) && !routine[block].ops.iter().any(disturbs);
    if !blocks.iter().all(is_clear) || exit_disturbs(head) || branch.yes == branch.no {
        return Vec::new();
    }
    let mut ordered = routine.clone();
    let mut ends = in_bundle_order(&mut ordered, head);
    ends.pop();
    let ready = ordered[head].ops.iter().rposition(disturbs).map_or(0, |last| last + 1);
    let targets = [branch.yes, branch.no];
    let chances = [branch.chance, 1.0 - branch.chance];
    let tested_at = |&(end, _): &(usize, bool)| {
        let mut trial = ordered.clone();
        let rest = trial.split_block(head, end);
        let originals: Vec<BlockRef> = [rest].into_iter().chain(blocks.iter().copied()).collect();
        let first_copy = trial.count();
        for &original in &originals {
            let mut copy = trial[original].clone();
            for target in copy.exit.targets_mut() {
                *target = originals
                    .iter()
                    .position(|other| other == target)
                    .map_or(*target, |at| BlockRef::new(first_copy + at));
            }
            copy.frequency *= chances[1 - edge];
            trial.block_mut(original).frequency *= chances[edge];
            if originals.last() == Some(&original) {
                copy.exit = Exit::Jump(targets[1 - edge]);
                trial.block_mut(original).exit = Exit::Jump(targets[edge]);
            }
            trial.push(copy);
        }
        let last_trip = BlockRef::new(first_copy);
        let (yes, no) = if edge == 0 { (rest, last_trip) } else { (last_trip, rest) };
        let top = trial.block_mut(head);
        (top.exit, top.at) = (Exit::Branch(Branch { yes, no, ..branch }), routine[latch].at);
        if let Claim::Branch(block) = branch.claim {
            trial.early_branches.push(block);
        }
        trial
    };
    ends.iter().rev().filter(|&&(end, is_idle)| is_idle && end > ready).take(2).map(tested_at).collect()
}
