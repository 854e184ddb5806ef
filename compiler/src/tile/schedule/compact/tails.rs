//! Copies a short block to save the jump to it, and shares equal endings to save bytes.

use super::super::code::{BlockRef, Branch, Exit};
use super::super::op::{Claim, Op};
use super::{Routine, motion};

/// The most instructions that a copy may have.
const LONGEST_COPY: usize = 24;
/// How many exits can be compared for one step of the budget.
const EXITS_A_STEP: usize = 16;

pub fn duplicate(routine: &mut Routine, block: BlockRef) -> bool {
    let mut has_gained = false;
    while let Exit::Jump(target) = routine[block].exit
        && target != block
        && !matches!(routine[target].exit, Exit::Enter { .. })
        && routine[target].ops.len() <= LONGEST_COPY
    {
        // At best it saves the jump and hides the shorter block in the longer.
        let hidden = routine.measures[block].closed.min(routine.measures[target].closed + 1);
        let price = 4.0 * routine.prices.byte * (routine[target].ops.len() as f32 - 1.0);
        if price > hidden as f32 * routine[block].frequency {
            break;
        }
        let mut trial = routine.clone();
        trial.absorb(block, target);
        // With a branch of its own, the block can leave to one way what the other does not need.
        if routine[target].ops.is_empty() {
            trial.settle();
            motion::sink(&mut trial, block);
        }
        if !routine.adopt(trial) {
            break;
        }
        has_gained = true;
    }
    has_gained
}

fn are_alike(routine: &Routine, a: &Exit, b: &Exit) -> bool {
    let key = |branch: &Branch| {
        let is_in_turn = matches!(branch.claim, Claim::Branch(block) if !routine.early_branches.contains(&block));
        (branch.opcode, branch.value, branch.yes, branch.no, (!is_in_turn).then_some(branch.claim))
    };
    match (a, b) {
        (Exit::Branch(a), Exit::Branch(b)) => key(a) == key(b),
        (Exit::Jump(_) | Exit::Return(_), _) => a == b,
        _ => false,
    }
}

pub fn share(routine: &mut Routine) {
    let blocks = routine.busiest_first();
    for (position, &cold) in blocks.iter().enumerate().rev() {
        routine.budget.spend(position / EXITS_A_STEP);
        for &warm in &blocks[..position] {
            if !routine.is_reached(cold) || routine.budget.is_spent() {
                break;
            }
            if !routine.is_reached(warm) || !are_alike(routine, &routine[cold].exit, &routine[warm].exit) {
                continue;
            }
            let same = |(a, b): &(&Op, &Op)| (a.opcode, &a.operands, a.claim) == (b.opcode, &b.operands, b.claim);
            let common = routine[cold].ops.iter().rev().zip(routine[warm].ops.iter().rev()).take_while(same).count();
            let words = common + usize::from(!matches!(routine[cold].exit, Exit::Jump(_)));
            if words == 0 || (common == 0 && !routine.prices.is_for_size && !routine[cold].ops.is_empty()) {
                continue;
            }
            let mut trial = routine.clone();
            let shared = trial.split_block(warm, routine[warm].ops.len() - common);
            trial.edit(cold, |ops| ops.truncate(ops.len() - common));
            trial.block_mut(cold).exit = Exit::Jump(shared);
            trial.block_mut(shared).frequency += routine[cold].frequency;
            routine.adopt(trial);
        }
    }
}
