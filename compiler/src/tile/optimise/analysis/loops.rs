//! The loop forest, in which hardware loops and loops of branches are alike, and loop invariance.

use super::{Analysis, Site, has_effect};
use crate::tile::mir::{Arg, BlockId, Function, Graph, Value};
use rustc_hash::FxHashSet;

pub struct Forest {
    /// In order of height.
    nodes: Vec<Node>,
    /// For each block, the innermost loop around it.
    innermost: Vec<Option<usize>>,
}

struct Node {
    blocks: Vec<BlockId>,
    members: FxHashSet<BlockId>,
    height: u32,
    is_hardware: bool,
}

impl Forest {
    pub fn new(function: &Function, graph: &Graph) -> Forest {
        let hardware = graph.order.iter().filter(|&&id| function[id].repeat().is_some()).map(|&id| (vec![id], true));
        let natural = graph.loops.iter().rev().map(|natural| (natural.blocks.clone(), false));
        let mut heights = vec![0; function.blocks.len()];
        let mut nodes = Vec::new();
        for (blocks, is_hardware) in hardware.chain(natural) {
            let height = 1 + blocks.iter().map(|block| heights[block.index()]).max().unwrap_or(0);
            heights[blocks[0].index()] = height;
            nodes.push(Node { members: blocks.iter().copied().collect(), blocks, height, is_hardware });
        }
        nodes.sort_by_key(|node| node.height);
        let mut innermost = vec![None; function.blocks.len()];
        for (number, node) in nodes.iter().enumerate().rev() {
            node.blocks.iter().for_each(|block| innermost[block.index()] = Some(number));
        }
        Forest { nodes, innermost }
    }
}

#[derive(Clone, Copy)]
pub struct Loop<'a> {
    pub analysis: &'a Analysis,
    pub header: BlockId,
    /// The one block that enters it.
    pub preheader: BlockId,
    /// In reverse postorder, with those of inner loops.
    pub blocks: &'a [BlockId],
    /// 1 for an innermost loop, and otherwise one more than that of the highest loop in it.
    pub height: u32,
    pub is_hardware: bool,
    members: &'a FxHashSet<BlockId>,
}

impl Analysis {
    fn numbered_loop(&self, number: usize) -> Loop<'_> {
        let &Node { ref blocks, ref members, height, is_hardware } = &self.forest.nodes[number];
        let (header, preheader) = (blocks[0], self.graph.dominator[blocks[0].index()]);
        Loop { analysis: self, header, preheader, blocks, height, is_hardware, members }
    }

    /// In order of height, so inner loops come first.
    pub fn loops(&self) -> impl Iterator<Item = Loop<'_>> {
        (0..self.forest.nodes.len()).map(|number| self.numbered_loop(number))
    }

    pub fn hardware_loops(&self) -> impl Iterator<Item = Loop<'_>> {
        self.loops().filter(|each| each.is_hardware)
    }

    /// The innermost loop that holds the block.
    pub fn loop_around(&self, block: BlockId) -> Option<Loop<'_>> {
        Some(self.numbered_loop(self.forest.innermost[block.index()]?))
    }

    pub fn is_hardware_loop(&self, block: BlockId) -> bool {
        self.loop_around(block).is_some_and(|each| each.is_hardware)
    }

    /// Whether the two have the same innermost loop, or none.
    pub fn are_in_one_loop(&self, a: BlockId, b: BlockId) -> bool {
        self.forest.innermost[a.index()] == self.forest.innermost[b.index()]
    }
}

impl<'a> Loop<'a> {
    pub fn contains(self, block: BlockId) -> bool {
        self.members.contains(&block)
    }

    /// The block that goes round again, if there is just one.
    pub fn latch(self) -> Option<BlockId> {
        match self.analysis.graph.preds[self.header.index()][..] {
            [_] => Some(self.header),
            [_, latch] => Some(latch),
            _ => None,
        }
    }

    /// Whether no trip changes it. Hoisting has moved what it can out of the loop, so this is a matter of place.
    pub fn is_invariant(self, arg: impl Into<Arg>) -> bool {
        arg.into().value().is_none_or(|value| self.analysis.home(value).is_some_and(|home| !self.contains(home)))
    }

    /// Whether each trip that goes round again runs the block exactly once.
    pub fn runs_once_a_trip(self, block: BlockId) -> bool {
        self.analysis.are_in_one_loop(block, self.header)
            && self.latch().is_some_and(|latch| self.analysis.graph.dominates(block, latch))
    }

    pub fn uses(self, value: Value) -> impl Iterator<Item = Site> + 'a {
        self.analysis.uses(value).iter().copied().filter(move |site| self.contains(site.block))
    }

    /// The regions of memory that it stores to.
    pub fn stored_regions(self, function: &Function) -> u64 {
        let stores = self.blocks.iter().flat_map(|&block| &function[block].insts).filter(|inst| has_effect(inst));
        stores.filter_map(|inst| inst.memory).fold(0, |all, memory| all | memory.regions)
    }
}
