//! Puts the blocks in the order that saves the most jumps, and prices the result.

use super::Routine;
use crate::tile::schedule::code::{BlockRef, Exit};
use smallvec::SmallVec;

pub struct Layout {
    /// The block that each one falls into.
    pub next: Vec<Option<BlockRef>>,
    /// The expected slots of a call, plus the price of the bytes.
    pub cost: f64,
}

/// What `block` saves by falling into a successor, and the successors that will do.
fn options(routine: &Routine, block: BlockRef) -> (f32, SmallVec<[BlockRef; 2]>) {
    let (own, measure) = (&routine[block], &routine.measures[block]);
    let mut targets = own.exit.successors();
    let slots = match own.exit {
        Exit::Jump(_) => own.frequency * (measure.closed - measure.open) as f32,
        Exit::Branch(branch) if branch.counts_down() => {
            targets.remove(0);
            own.flow(1)
        }
        Exit::Branch(_) => own.flow(0).min(own.flow(1)),
        Exit::Enter { .. } | Exit::Again { .. } => {
            targets.remove(usize::from(own.repeat.is_none()));
            f32::INFINITY
        }
        Exit::Return(_) => return (0.0, targets),
    };
    (slots + 4.0 * routine.prices.byte, targets)
}

impl Layout {
    pub fn new(routine: &Routine) -> Layout {
        let (flow, count) = (&routine.flow, routine.count());
        routine.budget.spend(2 * flow.order.len());
        let mut wishes: Vec<_> = flow.order.iter().map(|&block| (block, options(routine, block))).collect();
        wishes.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
        // What the blocks that have no other choice stand to lose.
        let mut contest = vec![0.0f32; count];
        for (_, (gain, targets)) in &wishes {
            for &target in targets {
                contest[target] += gain * if targets.len() == 1 { 1.0 } else { 0.25 };
            }
        }
        let mut next = vec![None; count];
        let mut is_taken = vec![false; count];
        // For the first and last block of each chain, its other end.
        let mut other_end: Vec<BlockRef> = BlockRef::all(count).collect();
        let mut cost = 0.0;
        for (block, (gain, mut targets)) in wishes {
            if targets.len() == 2 {
                let likelier = usize::from(routine[block].flow(1) > routine[block].flow(0));
                targets.swap(0, likelier);
                targets.sort_by(|&a, &b| contest[a].total_cmp(&contest[b]));
            }
            next[block] = targets.iter().copied().find(|&target| !is_taken[target] && other_end[block] != target);
            if let Some(target) = next[block] {
                let (first, last) = (other_end[block], other_end[target]);
                (other_end[first], other_end[last], is_taken[target]) = (last, first, true);
            } else {
                cost += f64::from(gain);
            }
            let own = &routine[block];
            let (mut slots, mut words) = (routine.length(block), own.ops.len() as u32);
            match own.exit {
                Exit::Jump(_) => {}
                Exit::Again { .. } => words = 2 * slots,
                _ => words += 1,
            }
            slots += u32::from(matches!(own.exit, Exit::Return(_)) && !routine.is_function);
            cost +=
                f64::from(own.frequency) * f64::from(slots) + f64::from(4.0 * routine.prices.byte) * f64::from(words);
        }
        Layout { next, cost }
    }

    pub fn order(&self, routine: &Routine) -> Vec<BlockRef> {
        let mut is_first = vec![true; self.next.len()];
        self.next.iter().flatten().for_each(|&block| is_first[block] = false);
        let firsts = routine.flow.order.iter().filter(|&&block| is_first[block]);
        firsts.flat_map(|&first| std::iter::successors(Some(first), |&block| self.next[block])).collect()
    }
}
