//! Which cells are live where, which may not share a register, and the removal of dead instructions.

use super::code::{Code, Flow};
use super::op::{Cell, FIRST_VIRTUAL, Op, Place, issue_groups};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cells(Vec<u64>);

impl Cells {
    pub fn new(count: usize) -> Cells {
        Cells(vec![0; count.div_ceil(64)])
    }

    pub fn contains(&self, cell: Cell) -> bool {
        self.0.get(cell / 64).is_some_and(|word| word >> (cell % 64) & 1 != 0)
    }

    pub fn insert(&mut self, cell: Cell) {
        self.0[cell / 64] |= 1 << (cell % 64);
    }

    pub fn remove(&mut self, cell: Cell) {
        self.0[cell / 64] &= !(1 << (cell % 64));
    }

    pub fn add_all(&mut self, other: &Cells) {
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word |= other);
    }

    pub fn iter(&self) -> impl Iterator<Item = Cell> + '_ {
        let words = self.0.iter().enumerate().filter(|(_, word)| **word != 0);
        words.flat_map(|(index, &word)| bits(word).map(move |bit| 64 * index + bit))
    }

    /// From what is live after instructions that issue together, to what is live before them.
    pub fn step_back(&mut self, group: &[Op]) {
        for op in group {
            op.written_cells().for_each(|cell| self.remove(cell));
        }
        for op in group {
            op.read_cells().for_each(|cell| self.insert(cell));
        }
    }
}

/// The positions of the set bits, lowest first.
pub fn bits(word: impl Into<u64>) -> impl Iterator<Item = usize> {
    let mut word = word.into();
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(bit)
    })
}

pub struct Liveness {
    pub flow: Flow,
    /// By block.
    pub on_entry: Vec<Cells>,
}

impl Liveness {
    pub fn new(code: &Code) -> Liveness {
        let empty = Cells::new(code.vars.cells());
        let mut live = Liveness { flow: code.flow(), on_entry: vec![empty; code.blocks.len()] };
        let mut is_stale = vec![true; code.blocks.len()];
        while live.flow.order.iter().any(|&block| is_stale[block]) {
            for &block in live.flow.order.iter().rev() {
                if !std::mem::take(&mut is_stale[block]) {
                    continue;
                }
                let mut cells = live.before_exit(code, block);
                issue_groups(&code.blocks[block].ops).rev().for_each(|group| cells.step_back(group));
                if cells != live.on_entry[block] {
                    live.on_entry[block] = cells;
                    live.flow.preds[block].iter().for_each(|&(pred, _)| is_stale[pred] = true);
                }
            }
        }
        live
    }

    pub fn after_exit(&self, code: &Code, block: usize) -> Cells {
        let mut cells = Cells::new(code.vars.cells());
        code.blocks[block].exit.successors().iter().for_each(|&next| cells.add_all(&self.on_entry[next]));
        cells
    }

    pub fn before_exit(&self, code: &Code, block: usize) -> Cells {
        let mut cells = self.after_exit(code, block);
        code.blocks[block].exit.reads().into_iter().flat_map(Place::cells).for_each(|cell| cells.insert(cell));
        cells
    }

    /// For each virtual cell, those of its file that hold a value when it is written, or the reverse.
    /// With `sharing_copies`, a copy alone does not set its two sides against each other.
    pub fn interference(&self, code: &Code, sharing_copies: bool) -> Vec<Vec<u32>> {
        let mut neighbours = vec![Vec::new(); code.vars.cells()];
        let mut separate = |written: Cell, live: &Cells, except: Cell| {
            let file = code.vars.file(written);
            for other in live.iter() {
                if other >= FIRST_VIRTUAL && other != written && other != except && code.vars.file(other) == file {
                    neighbours[written].push(other as u32);
                    neighbours[other].push(written as u32);
                }
            }
        };
        for &block in &self.flow.order {
            if let Some((counter, yes)) = code.blocks[block].exit.counter() {
                separate(counter.cell(), &self.on_entry[yes], 0);
            }
            let mut live = self.before_exit(code, block);
            for group in issue_groups(&code.blocks[block].ops).rev() {
                group.iter().flat_map(Op::written_cells).for_each(|cell| live.insert(cell));
                for op in group {
                    let copy = op.as_copy().filter(|_| sharing_copies && group.len() == 1);
                    for cell in op.written_cells().filter(|&cell| cell >= FIRST_VIRTUAL) {
                        separate(cell, &live, copy.map_or(0, |(to, from)| from.cell() + cell - to.cell()));
                    }
                }
                live.step_back(group);
            }
        }
        for list in &mut neighbours {
            list.sort_unstable();
            list.dedup();
        }
        neighbours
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
