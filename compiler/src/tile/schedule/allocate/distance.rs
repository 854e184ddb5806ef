//! How soon a cell is read again, which decides what leaves the registers.

use super::super::code::{BlockRef, Exit};
use super::super::op::{Cell, Place};
use super::Problem;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Added for an edge that is seldom taken, such as the one out of a loop.
const RARE_EDGE: u32 = 1000;
const RARE_CHANCE: f32 = 0.3;
/// Added for a read by the return: what leaves for that stays out until the end.
const RETURN: u32 = 100_000;
/// How many blocks the search goes back for each read. From further away, a value counts as never read.
const HORIZON: usize = 256;
pub const NEVER: u32 = u32::MAX / 4;

/// What it costs to lose a value that is read at this distance. The far future counts for little, but for more
/// than any preference between registers.
pub fn urgency(distance: u32) -> f32 {
    let near = 100.0 / (4.0 + distance.min(RARE_EDGE) as f32).sqrt();
    let loops_out = (distance / RARE_EDGE).clamp(1, 8) - 1;
    0.01 + near / (1 << (2 * loops_out)) as f32 - 1e-6 * (distance % RARE_EDGE) as f32
}

/// Works out each cell's distances when they are first asked for.
#[derive(Default)]
pub struct Distances {
    /// For each cell, the block and the position of each read, in order. An exit comes after the instructions.
    reads: Vec<Vec<(BlockRef, u32)>>,
    from_entry: FxHashMap<Cell, FxHashMap<BlockRef, u32>>,
}

fn edge_length(problem: &Problem, block: BlockRef, edge: usize) -> u32 {
    let block = &problem.code.blocks[block];
    if block.flow(edge) < RARE_CHANCE * block.frequency { RARE_EDGE } else { 1 }
}

fn exit_length(exit: &Exit) -> u32 {
    if matches!(exit, Exit::Return(_)) { RETURN } else { 0 }
}

impl Distances {
    /// In instructions, from the one at `position` of `block`.
    pub fn until_next_read(&mut self, problem: &Problem, block: BlockRef, position: usize, cell: Cell) -> u32 {
        if self.reads.is_empty() {
            self.find_reads(problem);
        }
        let (length, exit) = (problem.code.blocks[block].ops.len(), &problem.code.blocks[block].exit);
        let (reads, position) = (&self.reads[cell], position.min(length) as u32);
        if let Some(&(reader, at)) = reads.get(reads.partition_point(|&read| read < (block, position)))
            && reader == block
        {
            return at - position;
        }
        let from_entry = self.by_block(problem, cell);
        let onward = exit.successors().into_iter().enumerate();
        let onward = onward.filter_map(|(edge, next)| Some(from_entry.get(&next)? + edge_length(problem, block, edge)));
        onward.min().map_or(NEVER, |distance| distance + length as u32 - position)
    }

    fn by_block(&mut self, problem: &Problem, cell: Cell) -> &FxHashMap<BlockRef, u32> {
        self.from_entry.entry(cell).or_insert_with(|| {
            let mut known = FxHashMap::default();
            let firsts = self.reads[cell].chunk_by(|a, b| a.0 == b.0).map(|in_block| in_block[0]);
            let incoming = firsts.filter(|&(block, _)| problem.live.on_entry[block].contains(cell));
            let mut queue: BinaryHeap<_> = incoming.map(|(block, distance)| Reverse((distance, block))).collect();
            let most = HORIZON * queue.len();
            while let Some(Reverse((distance, block))) = queue.pop()
                && known.len() < most
            {
                if known.contains_key(&block) {
                    continue;
                }
                known.insert(block, distance);
                for &(pred, edge) in &problem.live.flow.preds[block] {
                    if problem.live.on_entry[pred].contains(cell) {
                        let length = problem.code.blocks[pred].ops.len() as u32 + edge_length(problem, pred, edge);
                        queue.push(Reverse(((distance + length).min(NEVER), pred)));
                    }
                }
            }
            known
        })
    }

    fn find_reads(&mut self, problem: &Problem) {
        self.reads = vec![Vec::new(); problem.code.vars.cells()];
        for (id, block) in problem.code.blocks.iter().enumerate() {
            let at_exit = block.ops.len() as u32 + exit_length(&block.exit);
            let by_ops = block.ops.iter().zip(0..).flat_map(|(op, at)| op.read_cells().map(move |cell| (cell, at)));
            let by_exit = block.exit.reads().into_iter().flat_map(Place::cells).map(|cell| (cell, at_exit));
            by_ops.chain(by_exit).for_each(|(cell, at)| self.reads[cell].push((BlockRef::new(id), at)));
        }
    }
}
