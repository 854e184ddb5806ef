//! Saves a register to the scratch area only on the paths that reload it.

use super::super::code::{BlockRef, Exit};
use super::super::live;
use super::super::op::{Kind, Op, Operand, Place};
use super::Routine;
use super::routine::mask;
use codelet_ir::isa::Reg;

/// The words of the scratch area that `op` saves to or reloads from.
fn scratch_words(op: &Op) -> u64 {
    match (op.kind, &op.operands[..]) {
        (Kind::Slot { .. }, &[data, base, _, Operand::Imm(units)])
            if base.place() == Some(Place::of(Reg::WORKER_BASE)) =>
        {
            let width = data.place().map_or(1, |place| place.width);
            ((1 << width) - 1) << (units * i32::from(width))
        }
        _ => 0,
    }
}

/// Turns the scratch words that are live after `ops` into those that are live before them, and gives the positions
/// of the saves that nothing reloads, last first.
fn step_back(ops: &[Op], live: &mut u64) -> Vec<usize> {
    let mut unread = Vec::new();
    for (position, op) in ops.iter().enumerate().rev() {
        let words = scratch_words(op);
        if !op.is_store() {
            *live |= words;
            continue;
        }
        if words != 0 && *live & words == 0 {
            unread.push(position);
        }
        *live &= !words;
    }
    unread
}

/// On entry to each block.
fn live_words(routine: &Routine) -> Vec<u64> {
    let exit = |block: BlockRef| &routine[block].exit;
    live::solve(&routine.flow, exit, |block, live| drop(step_back(&routine[block].ops, live)))
}

/// A save may have lost its only reload.
pub fn delete_unread(routine: &mut Routine) {
    let (flow, on_entry) = (routine.flow.clone(), live_words(routine));
    for &block in &flow.order {
        let unread = step_back(&routine[block].ops, &mut live::after(&routine[block].exit, &on_entry));
        if !unread.is_empty() && routine[block].repeat.is_none() {
            routine.edit(block, |ops| unread.iter().for_each(|&position| drop(ops.remove(position))));
        }
    }
}

/// Shrink-wrapping: moves the saves at the entry below its branch, if only one way needs them.
pub fn sink_from_entry(routine: &mut Routine) {
    let entry = BlockRef::ENTRY;
    let Exit::Branch(branch) = routine[entry].exit.clone() else { return };
    let on_entry = live_words(routine);
    for position in (0..routine[entry].ops.len()).rev() {
        let (save, later) = routine[entry].ops[position..].split_first().expect("the position is in the block");
        let (words, counter) = (scratch_words(save), routine[entry].exit.counter().map(|counter| counter.0));
        let changed = mask(later.iter().flat_map(Op::writes).chain(counter));
        let is_free = changed & mask(save.reads()) == 0 && later.iter().all(|op| scratch_words(op) & words == 0);
        let needs = [branch.yes, branch.no].map(|next| on_entry[next] & words != 0);
        let next = if needs[0] { branch.yes } else { branch.no };
        if save.is_store() && is_free && needs[0] != needs[1] && routine.flow.preds[next].len() == 1 {
            let save = routine.edit(entry, |ops| ops.remove(position));
            routine.edit(next, |ops| ops.insert(0, save));
        }
    }
    routine.settle();
}
