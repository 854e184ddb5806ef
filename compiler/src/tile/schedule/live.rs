//! Liveness: the one solver, what it says of cells, and the removal of dead instructions.

use super::cells::Cells;
use super::code::{BlockRef, Code, Exit, Flow};
use super::op::{Place, issue_groups};
use std::ops::BitOrAssign;

/// What is live on entry to each block, be it cells, registers or words of memory. `step_back` turns what is live
/// after the exit of a block into what is live before the block.
pub fn solve<'a, Set>(
    flow: &Flow,
    exit: impl Fn(BlockRef) -> &'a Exit,
    step_back: impl Fn(BlockRef, &mut Set),
) -> Vec<Set>
where
    Set: Clone + Default + PartialEq + for<'b> BitOrAssign<&'b Set>,
{
    let mut on_entry = vec![Set::default(); flow.rank.len()];
    let mut is_stale = vec![true; flow.rank.len()];
    while flow.order.iter().any(|&block| is_stale[block]) {
        for &block in flow.order.iter().rev() {
            if !std::mem::take(&mut is_stale[block]) {
                continue;
            }
            let mut live = after(exit(block), &on_entry);
            step_back(block, &mut live);
            if live != on_entry[block] {
                on_entry[block] = live;
                flow.preds[block].iter().for_each(|&(pred, _)| is_stale[pred] = true);
            }
        }
    }
    on_entry
}

/// What is live after `exit`.
pub fn after<Set: Default + for<'b> BitOrAssign<&'b Set>>(exit: &Exit, on_entry: &[Set]) -> Set {
    let mut live = Set::default();
    for next in exit.successors() {
        live |= &on_entry[next.index()];
    }
    live
}

pub struct Liveness {
    pub flow: Flow,
    /// By block.
    pub on_entry: Vec<Cells>,
}

impl Liveness {
    pub fn new(code: &Code) -> Liveness {
        let flow = code.flow();
        let step_back = |block: BlockRef, cells: &mut Cells| {
            cells.extend(code.blocks[block].exit.reads().into_iter().flat_map(Place::cells));
            issue_groups(&code.blocks[block].ops).rev().for_each(|group| cells.step_back(group));
        };
        let on_entry = solve(&flow, |block| &code.blocks[block].exit, step_back);
        Liveness { flow, on_entry }
    }

    pub fn after_exit(&self, code: &Code, block: BlockRef) -> Cells {
        after(&code.blocks[block].exit, &self.on_entry)
    }

    pub fn before_exit(&self, code: &Code, block: BlockRef) -> Cells {
        let mut cells = self.after_exit(code, block);
        cells.extend(code.blocks[block].exit.reads().into_iter().flat_map(Place::cells));
        cells
    }
}

/// Removes what nothing needs, copies of a place to itself included.
pub fn remove_dead(code: &mut Code) {
    let live = Liveness::new(code);
    for &block in &live.flow.order {
        if code.blocks[block].kernel().is_some() {
            continue;
        }
        let mut cells = live.before_exit(code, block);
        let ops = &mut code.blocks[block].ops;
        ops.reverse();
        ops.retain(|op| {
            let is_needed = op.has_effect() || op.written_cells().any(|cell| cells.contains(cell));
            let keep = is_needed && op.as_copy().is_none_or(|(to, from)| to != from);
            if keep {
                cells.step_back(std::slice::from_ref(op));
            }
            keep
        });
        ops.reverse();
    }
}
