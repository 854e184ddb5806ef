//! The shape of a function's control flow: order, dominators, loops and estimated frequencies.

use super::{BlockId, Exit, Function};
use std::ops::Range;

/// A loop made of branches. `Repeat` blocks are not listed as loops.
#[derive(Clone, Debug)]
pub struct NaturalLoop {
    pub header: BlockId,
    /// In reverse postorder, so the header is first.
    pub blocks: Vec<BlockId>,
}

/// Covers the blocks that the entry reaches. The control flow must be reducible.
#[derive(Clone, Debug)]
pub struct Graph {
    /// Reverse postorder.
    pub order: Vec<BlockId>,
    /// One entry for each edge.
    pub preds: Vec<Vec<BlockId>>,
    /// The entry is its own immediate dominator.
    pub dominator: Vec<BlockId>,
    /// Outer loops come before the loops inside them.
    pub loops: Vec<NaturalLoop>,
    /// The innermost loop around each block, as an index into `loops`.
    pub loop_of: Vec<Option<usize>>,
    rank: Vec<usize>,
    /// The positions, in a preorder of the dominator tree, of each block and of those that it dominates.
    subtree: Vec<Range<usize>>,
}

const UNREACHED: usize = usize::MAX;

impl Graph {
    pub fn new(function: &Function) -> Graph {
        let count = function.blocks.len();
        let order = reverse_postorder(function);
        let mut rank = vec![UNREACHED; count];
        let mut preds = vec![Vec::new(); count];
        for (position, &block) in order.iter().enumerate() {
            rank[block.index()] = position;
            for edge in function[block].exit.edges() {
                preds[edge.to.index()].push(block);
            }
        }
        let dominator = vec![BlockId::ENTRY; count];
        let (loop_of, subtree) = (vec![None; count], vec![0..0; count]);
        let mut graph = Graph { order, preds, dominator, loops: Vec::new(), loop_of, rank, subtree };
        graph.find_dominators();
        graph.number_dominator_tree();
        graph.find_loops();
        graph
    }

    fn find_dominators(&mut self) {
        for position in 1..self.order.len() {
            let block = self.order[position];
            // The latest first: where a chain of blocks all leave for this one, the chain is then climbed once.
            let preds = self.preds[block.index()].iter().rev().copied();
            let forward = preds.filter(|&pred| !self.is_back_edge(pred, block));
            self.dominator[block.index()] =
                forward.reduce(|a, b| self.common_dominator(a, b)).unwrap_or(BlockId::ENTRY);
        }
    }

    fn number_dominator_tree(&mut self) {
        let mut sizes = vec![1; self.rank.len()];
        for block in self.order[1..].iter().rev() {
            sizes[self.dominator[block.index()].index()] += sizes[block.index()];
        }
        // Each range grows as the children take their places in it.
        self.subtree[0] = 0..1;
        for block in &self.order[1..] {
            let parent = &mut self.subtree[self.dominator[block.index()].index()];
            let start = parent.end;
            parent.end += sizes[block.index()];
            self.subtree[block.index()] = start..start + 1;
        }
    }

    pub fn is_reached(&self, block: BlockId) -> bool {
        self.rank[block.index()] != UNREACHED
    }

    pub fn is_back_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.rank[to.index()] <= self.rank[from.index()]
    }

    pub fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            if self.rank[a.index()] > self.rank[b.index()] {
                a = self.dominator[a.index()];
            } else {
                b = self.dominator[b.index()];
            }
        }
        a
    }

    /// A block dominates itself. Both must be reached.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.subtree[a.index()].contains(&self.subtree[b.index()].start)
    }

    fn find_loops(&mut self) {
        let mut seen_by = vec![UNREACHED; self.rank.len()];
        for &header in &self.order {
            let preds = &self.preds[header.index()];
            let mut work: Vec<BlockId> =
                preds.iter().copied().filter(|&pred| self.is_back_edge(pred, header)).collect();
            if work.is_empty() {
                continue;
            }
            let id = self.loops.len();
            seen_by[header.index()] = id;
            let mut blocks = vec![header];
            while let Some(block) = work.pop() {
                if std::mem::replace(&mut seen_by[block.index()], id) != id {
                    blocks.push(block);
                    work.extend(&self.preds[block.index()]);
                }
            }
            blocks.sort_by_key(|block| self.rank[block.index()]);
            for block in &blocks {
                self.loop_of[block.index()] = Some(id);
            }
            self.loops.push(NaturalLoop { header, blocks });
        }
    }

    /// How often each block is entered in one run, roughly. A `Repeat` block counts once, not per trip.
    pub fn frequencies(&self, function: &Function) -> Vec<f32> {
        // Inner loops first: each loop's chance of going round again is known before the loop around it asks.
        let mut rounds = vec![1.0f32; function.blocks.len()];
        let mut frequency = vec![0.0f32; function.blocks.len()];
        for blocks in self.loops.iter().rev().map(|natural| &natural.blocks).chain([&self.order]) {
            for block in blocks {
                frequency[block.index()] = 0.0;
            }
            frequency[blocks[0].index()] = 1.0;
            let mut again = 0.0;
            for &block in blocks {
                frequency[block.index()] *= rounds[block.index()];
                let exit = &function[block].exit;
                let first = if let Exit::Branch { chance, .. } = exit { *chance } else { 1.0 };
                for (edge, chance) in exit.edges().into_iter().zip([first, 1.0 - first]) {
                    let flow = frequency[block.index()] * chance;
                    if edge.to == blocks[0] {
                        again += flow;
                    } else if !self.is_back_edge(block, edge.to) {
                        frequency[edge.to.index()] += flow;
                    }
                }
            }
            rounds[blocks[0].index()] = 1.0 / (1.0 - again).max(0.01);
        }
        frequency
    }
}

fn reverse_postorder(function: &Function) -> Vec<BlockId> {
    let mut seen = vec![false; function.blocks.len()];
    let mut order = Vec::new();
    let mut stack = vec![(BlockId::ENTRY, 0)];
    seen[0] = true;
    while let Some((block, visited)) = stack.pop() {
        // The last edge is visited first, so that `yes` comes before `no` in the result.
        match function[block].exit.edges().iter().rev().nth(visited) {
            Some(edge) => {
                stack.push((block, visited + 1));
                if !std::mem::replace(&mut seen[edge.to.index()], true) {
                    stack.push((edge.to, 0));
                }
            }
            None => order.push(block),
        }
    }
    order.reverse();
    order
}
