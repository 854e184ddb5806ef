//! Code with registers, in a form that is cheap to copy, change and price.

mod layout;

pub use layout::Layout;

use super::super::code::{Block, BlockRef, Code, Edge, Exit, Flow};
use super::super::op::{Op, Place};
use super::super::{Prices, list, live};
use super::Budget;
use crate::tile::mir;
use codelet_ir::isa::{Lane, RegSet};
use std::rc::Rc;

pub fn mask(places: impl IntoIterator<Item = Place>) -> u32 {
    places.into_iter().fold(0, |set, place| set | RegSet::from(place.reg()).0)
}

/// A block's instructions, measured.
#[derive(Clone, Copy, Debug, Default)]
pub struct Measure {
    /// Its slots by themselves, and with a branch after them.
    pub open: u32,
    pub closed: u32,
    /// The registers that it reads before it writes them, those that it reads at all, and those that it writes.
    pub needs: u32,
    pub reads: u32,
    pub writes: u32,
}

impl Measure {
    fn of(block: &Block) -> Measure {
        let ops = &block.ops;
        let issues = if block.kernel().is_some() { list::bundles_of_kernel(ops) } else { list::bundle(ops, true) };
        let has_room = issues.last().is_some_and(|last| last.iter().all(|&op| ops[op].lane == Lane::Aux));
        let open = issues.len() as u32;
        let mut measure = Measure { open, closed: open + u32::from(!has_room), ..Measure::default() };
        for issue in &issues {
            let reads = mask(issue.iter().flat_map(|&op| ops[op].reads()));
            measure.needs |= reads & !measure.writes;
            measure.reads |= reads;
            measure.writes |= mask(issue.iter().flat_map(|&op| ops[op].writes()));
        }
        measure
    }
}

#[derive(Clone)]
pub struct Routine<'a> {
    blocks: Vec<Rc<Block>>,
    pub measures: Vec<Measure>,
    /// Up to date after `refresh`, as is `live`.
    pub flow: Rc<Flow>,
    /// The registers that are live on entry to each block.
    pub live: Vec<u32>,
    /// The price when it was last settled.
    pub cost: f64,
    /// The blocks of the machine IR whose branch now comes ahead of others.
    pub early_branches: Vec<mir::BlockId>,
    /// The registers that may be written freely.
    pub spare: u32,
    pub is_function: bool,
    pub prices: Prices,
    pub budget: &'a Budget,
}

impl std::ops::Index<BlockRef> for Routine<'_> {
    type Output = Block;

    fn index(&self, block: BlockRef) -> &Block {
        &self.blocks[block]
    }
}

impl<'a> Routine<'a> {
    pub fn new(code: Code, spare: u32, is_function: bool, prices: Prices, budget: &'a Budget) -> Routine<'a> {
        let mut routine = Routine {
            flow: Rc::new(code.flow()),
            measures: code.blocks.iter().map(Measure::of).collect(),
            blocks: code.blocks.into_iter().map(Rc::new).collect(),
            live: Vec::new(),
            cost: 0.0,
            early_branches: Vec::new(),
            spare,
            is_function,
            prices,
            budget,
        };
        routine.settle();
        routine
    }

    pub fn count(&self) -> usize {
        self.blocks.len()
    }

    pub fn is_reached(&self, block: BlockRef) -> bool {
        self.flow.rank.get(block.index()).is_some_and(|&rank| rank != usize::MAX)
    }

    pub fn busiest_first(&self) -> Vec<BlockRef> {
        let mut blocks = self.flow.order.clone();
        blocks.sort_by(|&a, &b| self[b].frequency.total_cmp(&self[a].frequency));
        blocks
    }

    pub fn busiest_edge_into(&self, block: BlockRef) -> Option<Edge> {
        self.flow.preds[block].iter().copied().max_by(|a, b| self[a.0].flow(a.1).total_cmp(&self[b.0].flow(b.1)))
    }

    /// For changes to anything but the instructions.
    pub fn block_mut(&mut self, block: BlockRef) -> &mut Block {
        Rc::make_mut(&mut self.blocks[block])
    }

    pub fn edit<T>(&mut self, block: BlockRef, change: impl FnOnce(&mut Vec<Op>) -> T) -> T {
        let result = change(&mut self.block_mut(block).ops);
        self.budget.spend(2 * self[block].ops.len());
        self.measures[block] = Measure::of(&self[block]);
        result
    }

    pub fn push(&mut self, block: Block) -> BlockRef {
        self.budget.spend(2 * block.ops.len());
        self.measures.push(Measure::of(&block));
        self.blocks.push(Rc::new(block));
        BlockRef::new(self.blocks.len() - 1)
    }

    /// A new block on an edge of a branch.
    pub fn split_edge(&mut self, (from, edge): Edge, ops: Vec<Op>) -> BlockRef {
        let block = &self[from];
        let between = self.push(Block::new(ops, Exit::Jump(block.exit.successors()[edge]), block.flow(edge), block.at));
        *self.block_mut(from).exit.targets_mut()[edge] = between;
        between
    }

    /// Moves the exit and the instructions from `index` on to a new block.
    pub fn split_block(&mut self, block: BlockRef, index: usize) -> BlockRef {
        let ops = self.edit(block, |ops| ops.split_off(index));
        let tail = self.push(Block::new(ops, self[block].exit.clone(), self[block].frequency, self[block].at));
        self.block_mut(block).exit = Exit::Jump(tail);
        tail
    }

    /// Replaces the jump that ends `block` with a copy of its target.
    pub fn absorb(&mut self, block: BlockRef, target: BlockRef) {
        let copied = Rc::clone(&self.blocks[target]);
        let head = self.block_mut(block);
        (head.exit, head.at, head.tag) = (copied.exit.clone(), copied.at, head.tag.or(copied.tag));
        let left = (copied.frequency - head.frequency).max(1e-4 * copied.frequency);
        self.edit(block, |ops| ops.extend(copied.ops.iter().cloned()));
        drop(copied);
        self.block_mut(target).frequency = left;
    }

    /// The slots of a block that is assumed to jump, unless it is an `rpt` body or leaves a vertex.
    pub fn length(&self, block: BlockRef) -> u32 {
        let measure = &self.measures[block];
        match self[block].exit {
            Exit::Branch(_) | Exit::Enter { .. } => measure.closed,
            Exit::Return(_) if self.is_function => measure.closed,
            _ => measure.open,
        }
    }

    pub fn live_after(&self, block: BlockRef) -> u32 {
        let exit = &self[block].exit;
        live::after(exit, &self.live) | mask(exit.reads())
    }

    fn refresh_flow(&mut self) {
        self.budget.spend(self.flow.order.len());
        self.flow = Rc::new(Flow::new(self.blocks.len(), |block| &self.blocks[block].exit));
    }

    pub fn refresh(&mut self) {
        if self.flow.rank.len() != self.blocks.len() {
            self.refresh_flow();
        }
        self.budget.spend(self.flow.order.len());
        let step_back = |block: BlockRef, live: &mut u32| {
            let measure = &self.measures[block];
            *live = measure.needs | ((*live | mask(self[block].exit.reads())) & !measure.writes);
        };
        self.live = live::solve(&self.flow, |block| &self[block].exit, step_back);
    }

    /// Bypasses empty blocks, joins straight lines, and works out the price.
    pub fn settle(&mut self) {
        for block in BlockRef::all(self.blocks.len()) {
            if !matches!(self[block].exit, Exit::Jump(_) | Exit::Branch(_)) {
                continue;
            }
            for (edge, first) in self[block].exit.successors().into_iter().enumerate() {
                let onward = |&at: &BlockRef| match self[at].exit {
                    Exit::Jump(next) if self[at].ops.is_empty() => Some(next),
                    _ => None,
                };
                // The limit is for a loop of empty blocks.
                let last = std::iter::successors(Some(first), onward).take(16).last().unwrap_or(first);
                if last != first {
                    *self.block_mut(block).exit.targets_mut()[edge] = last;
                    self.block_mut(last).tag = self[last].tag.or(self[first].tag);
                }
            }
        }
        self.refresh_flow();
        let flow = Rc::clone(&self.flow);
        let mut is_gone = vec![false; self.blocks.len()];
        for &block in &flow.order {
            while let Exit::Jump(next) = self[block].exit
                && flow.preds[next].len() == 1
                && next != block
                && !is_gone[block]
            {
                self.absorb(block, next);
                is_gone[next] = true;
            }
        }
        if is_gone.contains(&true) {
            self.refresh_flow();
        }
        self.refresh();
        self.cost = Layout::new(self).cost;
    }

    /// Settles `trial`, and becomes it if it is cheaper.
    pub fn adopt(&mut self, mut trial: Routine<'a>) -> bool {
        trial.settle();
        let is_cheaper = trial.cost < self.cost * (1.0 - 1e-7) && (self.stops() == 0 || trial.stops() == self.stops());
        if is_cheaper {
            *self = trial;
        }
        is_cheaper
    }

    fn stops(&self) -> usize {
        self.flow
            .order
            .iter()
            .flat_map(|&block| &self[block].ops)
            .filter(|op| op.opcode == crate::tile::mir::STOP)
            .count()
    }
}
