//! Chooses the branches and counts of each walk, steering towards what has not been tried.

use super::Case;
use crate::tile::mir::{BlockId, Exit, Function, Graph, Op, Repeat, Value};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::ops::RangeInclusive;

const FAR: u32 = u32::MAX;
/// A random walk heads for the return from any block that it has entered this often.
const VISITS: u32 = 4;

/// The counts of one loop.
#[derive(Clone, Copy, Default)]
struct Counts {
    least: u32,
    /// How many it needs, and how many it has been given.
    needed: u32,
    given: u32,
    in_this_walk: Option<u32>,
}

/// A *gap* is a block with an edge or a count that has not been tried. The lists are by block.
pub struct Paths<'a> {
    function: &'a Function,
    /// The fewest edges to a return.
    to_return: Vec<u32>,
    /// The edges of the branch that have not been taken.
    untried: Vec<[bool; 2]>,
    counts: Vec<Counts>,
    visits: Vec<u32>,
    /// Whether this walk is known to reach no gap from the block.
    is_exhausted: Vec<bool>,
    /// The edges to take at the next branches, last first, which lead to the nearest gap.
    route: Vec<usize>,
    is_random: bool,
    random: u32,
}

impl<'a> Paths<'a> {
    pub fn new(case: Case<'a>) -> Paths<'a> {
        let function = case.function;
        let (blocks, graph) = (function.blocks.len(), Graph::new(function));
        let mut paths = Paths {
            function,
            to_return: distances_to_return(function, &graph),
            untried: vec![[false; 2]; blocks],
            counts: vec![Counts::default(); blocks],
            visits: vec![0; blocks],
            is_exhausted: vec![false; blocks],
            route: Vec::new(),
            is_random: false,
            random: 1,
        };
        let mut constants = FxHashMap::default();
        for &block in graph.order.iter().filter(|block| paths.to_return[block.index()] != FAR) {
            for inst in &function[block].insts {
                if let Op::Const(bits) = inst.op {
                    constants.insert(inst.results[0], bits);
                }
            }
            match &function[block].exit {
                Exit::Branch { yes, no, .. } => {
                    paths.untried[block.index()] = [yes, no].map(|edge| paths.to_return[edge.to.index()] != FAR);
                }
                Exit::Repeat(repeat) => {
                    let range = counts(repeat, case.claims.stages.get(&block).copied().unwrap_or(1), &constants);
                    paths.counts[block.index()] =
                        Counts { least: *range.start(), needed: range.count() as u32, ..Counts::default() };
                }
                _ => {}
            }
        }
        paths
    }

    fn is_gap(&self, block: BlockId) -> bool {
        let counts = self.counts[block.index()];
        self.untried[block.index()] != [false; 2] || (counts.given < counts.needed && counts.in_this_walk.is_none())
    }

    /// Searches breadth first from the branch that ends `start`. The route stays empty if no gap lies ahead.
    fn find_route(&mut self, start: BlockId) {
        let mut reached_by: FxHashMap<BlockId, (BlockId, usize)> = FxHashMap::default();
        let mut queue = VecDeque::from([start]);
        while let Some(mut block) = queue.pop_front() {
            if self.is_gap(block) {
                while let Some(&(from, edge)) = reached_by.get(&block) {
                    if matches!(self.function[from].exit, Exit::Branch { .. }) {
                        self.route.push(edge);
                    }
                    block = from;
                }
                return;
            }
            for (position, edge) in self.function[block].exit.edges().into_iter().enumerate() {
                if edge.to != start && !self.is_exhausted[edge.to.index()] && !reached_by.contains_key(&edge.to) {
                    reached_by.insert(edge.to, (block, position));
                    queue.push_back(edge.to);
                }
            }
        }
        reached_by.into_keys().for_each(|block| self.is_exhausted[block.index()] = true);
    }

    pub fn can_return(&self) -> bool {
        self.to_return[0] != FAR
    }

    pub fn has_gaps(&self) -> bool {
        self.visits[0] == 0
            || self.untried.iter().any(|edges| *edges != [false; 2])
            || self.counts.iter().any(|counts| counts.given < counts.needed)
    }

    pub fn start(&mut self) {
        self.is_random = !self.has_gaps();
        self.visits.fill(0);
        self.visits[0] = 1;
        self.counts.iter_mut().for_each(|counts| counts.in_this_walk = None);
        self.is_exhausted.fill(false);
    }

    /// Whether the branch that ends `block`, with these targets, takes its first edge.
    pub fn branch(&mut self, block: BlockId, targets: [BlockId; 2]) -> bool {
        self.visits[block.index()] += 1;
        if let Some(edge) = self.untried[block.index()].iter().position(|&untried| untried) {
            self.untried[block.index()][edge] = false;
            return edge == 0;
        }
        let home = targets.map(|target| self.to_return[target.index()]);
        if self.is_random && self.visits[block.index()] <= VISITS && !home.contains(&FAR) {
            self.random = self.random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            // The longer way is the likelier to hold something new.
            return (self.random >> 16) % 8 < [3, 4, 5][(home[0].cmp(&home[1]) as i32 + 1) as usize];
        }
        if self.route.is_empty() {
            self.find_route(block);
        }
        self.route.pop().map_or(home[0] <= home[1], |edge| edge == 0)
    }

    /// The trips of the loop `block`, which are the same throughout a walk.
    pub fn trips(&mut self, block: BlockId) -> u32 {
        let counts = &mut self.counts[block.index()];
        *counts.in_this_walk.get_or_insert_with(|| {
            counts.given += 1;
            counts.least + (counts.given - 1) % counts.needed
        })
    }
}

fn distances_to_return(function: &Function, graph: &Graph) -> Vec<u32> {
    let mut distances = vec![FAR; function.blocks.len()];
    let returns = graph.order.iter().filter(|&&block| matches!(function[block].exit, Exit::Return(_)));
    let mut queue: VecDeque<_> = returns.map(|&block| (block, 0)).collect();
    while let Some((block, distance)) = queue.pop_front() {
        if distances[block.index()] == FAR {
            distances[block.index()] = distance;
            queue.extend(graph.preds[block.index()].iter().map(|&pred| (pred, distance + 1)));
        }
    }
    distances
}

/// The counts to try: from the least that the code may rely on, to two trips of the kernel.
fn counts(repeat: &Repeat, stages: u32, constants: &FxHashMap<Value, u32>) -> RangeInclusive<u32> {
    let (fewest, most) = match constants.get(&repeat.count) {
        Some(&count) if count < 4096 => (count, count),
        _ => repeat.trips,
    };
    fewest.min(stages)..=most.min(stages + 1)
}
