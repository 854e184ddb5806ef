//! Chooses the branches and counts of each walk, steering towards what has not been tried.

use super::Case;
use crate::tile::mir::{BlockId, Exit, Graph};
use std::collections::VecDeque;

const FAR: u32 = u32::MAX;
/// A random walk heads for the return from any block that it has entered this often.
const VISITS: u32 = 4;

pub struct Paths<'a> {
    case: Case<'a>,
    graph: Graph,
    /// By block: the fewest edges to a return, and to something untried.
    to_return: Vec<u32>,
    to_gap: Vec<u32>,
    is_to_gap_stale: bool,
    /// By block, the edges of its branch that have not been taken.
    untried: Vec<[bool; 2]>,
    /// By block: the counts that it has been given, the number that it needs, and the count of this walk.
    counts: Vec<(u32, u32, Option<u32>)>,
    visits: Vec<u32>,
    is_random: bool,
    random: u32,
}

impl<'a> Paths<'a> {
    pub fn new(case: Case<'a>) -> Paths<'a> {
        let blocks = case.function.blocks.len();
        let mut paths = Paths {
            case,
            graph: Graph::new(case.function),
            to_return: Vec::new(),
            to_gap: Vec::new(),
            is_to_gap_stale: true,
            untried: vec![[false; 2]; blocks],
            counts: vec![(0, 0, None); blocks],
            visits: vec![0; blocks],
            is_random: false,
            random: 1,
        };
        paths.to_return = paths.distances(|block| matches!(case.function[block].exit, Exit::Return(_)));
        for block in paths.graph.order.clone().into_iter().filter(|block| paths.to_return[block.index()] != FAR) {
            match &case.function[block].exit {
                Exit::Branch { yes, no, .. } => {
                    paths.untried[block.index()] = [yes, no].map(|edge| paths.to_return[edge.to.index()] != FAR);
                }
                Exit::Repeat(_) => paths.counts[block.index()].1 = counts(case, block).count() as u32,
                _ => {}
            }
        }
        paths
    }

    fn distances(&self, is_goal: impl Fn(BlockId) -> bool) -> Vec<u32> {
        let mut distances = vec![FAR; self.visits.len()];
        let mut queue: VecDeque<_> =
            self.graph.order.iter().filter(|&&block| is_goal(block)).map(|&block| (block, 0)).collect();
        while let Some((block, distance)) = queue.pop_front() {
            if distances[block.index()] == FAR {
                distances[block.index()] = distance;
                queue.extend(self.graph.preds[block.index()].iter().map(|&pred| (pred, distance + 1)));
            }
        }
        distances
    }

    fn is_gap(&self, block: BlockId) -> bool {
        let (given, needed, current) = self.counts[block.index()];
        self.untried[block.index()] != [false; 2] || (given < needed && current.is_none())
    }

    pub fn can_return(&self) -> bool {
        self.to_return[0] != FAR
    }

    pub fn has_gaps(&self) -> bool {
        self.visits[0] == 0
            || self.untried.iter().any(|edges| *edges != [false; 2])
            || self.counts.iter().any(|c| c.0 < c.1)
    }

    pub fn start(&mut self) {
        self.is_random = !self.has_gaps();
        self.visits.fill(0);
        self.visits[0] = 1;
        self.counts.iter_mut().for_each(|count| count.2 = None);
        self.is_to_gap_stale = true;
    }

    /// Whether the branch that ends `block`, with these targets, takes its first edge.
    pub fn branch(&mut self, block: BlockId, targets: [BlockId; 2]) -> bool {
        self.visits[block.index()] += 1;
        if let Some(edge) = self.untried[block.index()].iter().position(|&untried| untried) {
            (self.untried[block.index()][edge], self.is_to_gap_stale) = (false, true);
            return edge == 0;
        }
        let home = targets.map(|target| self.to_return[target.index()]);
        if self.is_random && self.visits[block.index()] <= VISITS && !home.contains(&FAR) {
            self.random = self.random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            // The longer way is the likelier to hold something new.
            return (self.random >> 16) % 8 < [3, 4, 5][(home[0].cmp(&home[1]) as i32 + 1) as usize];
        }
        if std::mem::take(&mut self.is_to_gap_stale) {
            self.to_gap = self.distances(|block| self.is_gap(block));
        }
        let key = |edge: usize| (self.to_gap[targets[edge].index()], home[edge]);
        key(0) <= key(1)
    }

    /// The trips of the loop `block`, which are the same throughout a walk.
    pub fn trips(&mut self, block: BlockId) -> u32 {
        let (given, needed, current) = &mut self.counts[block.index()];
        *current.get_or_insert_with(|| {
            self.is_to_gap_stale = true;
            *given += 1;
            counts(self.case, block).start() + (*given - 1) % *needed
        })
    }
}

/// The counts to try: from the least that the code may rely on, to two trips of the kernel.
fn counts(case: Case, block: BlockId) -> std::ops::RangeInclusive<u32> {
    let stages = case.claims.stages.get(&block).copied().unwrap_or(1);
    let Some(repeat) = case.function[block].repeat() else { return 0..=0 };
    let mut insts = case.function.blocks.iter().flat_map(|block| &block.insts);
    let (fewest, most) = match insts.find(|inst| inst.results.contains(&repeat.count)).map(|inst| inst.op) {
        Some(crate::tile::mir::Op::Const(count)) if count < 4096 => (count, count),
        _ => repeat.trips,
    };
    fewest.min(stages)..=most.max(fewest).min(stages + 1)
}
