//! Sets of cells. They are sparse: a set costs what it holds, however many cells the function has.

use super::op::{Cell, Op};
use std::ops::BitOrAssign;

/// The words of a bit set that are not zero, each with its index, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cells(Vec<(usize, u64)>);

/// The positions of the set bits, lowest first.
pub fn bits(word: impl Into<u64>) -> impl Iterator<Item = usize> {
    let mut word = word.into();
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(bit)
    })
}

fn cells_of(index: usize, word: u64) -> impl Iterator<Item = Cell> {
    bits(word).map(move |bit| 64 * index + bit)
}

impl Cells {
    fn find(&self, index: usize) -> Result<usize, usize> {
        self.0.binary_search_by_key(&index, |entry| entry.0)
    }

    fn word(&self, index: usize) -> u64 {
        self.find(index).map_or(0, |at| self.0[at].1)
    }

    pub fn contains(&self, cell: Cell) -> bool {
        self.word(cell / 64) >> (cell % 64) & 1 != 0
    }

    pub fn insert(&mut self, cell: Cell) {
        match self.find(cell / 64) {
            Ok(at) => self.0[at].1 |= 1 << (cell % 64),
            Err(at) => self.0.insert(at, (cell / 64, 1 << (cell % 64))),
        }
    }

    pub fn remove(&mut self, cell: Cell) {
        let Ok(at) = self.find(cell / 64) else { return };
        self.0[at].1 &= !(1 << (cell % 64));
        if self.0[at].1 == 0 {
            self.0.remove(at);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Cell> + '_ {
        self.0.iter().flat_map(|&(index, word)| cells_of(index, word))
    }

    pub fn intersection<'a>(&'a self, other: &'a Cells) -> impl Iterator<Item = Cell> + 'a {
        self.0.iter().flat_map(|&(index, word)| cells_of(index, word & other.word(index)))
    }

    pub fn difference<'a>(&'a self, other: &'a Cells) -> impl Iterator<Item = Cell> + 'a {
        self.0.iter().flat_map(|&(index, word)| cells_of(index, word & !other.word(index)))
    }

    /// From what is live after instructions that issue together, to what is live before them.
    pub fn step_back(&mut self, group: &[Op]) {
        for op in group {
            op.written_cells().for_each(|cell| self.remove(cell));
        }
        for op in group {
            self.extend(op.read_cells());
        }
    }
}

impl Extend<Cell> for Cells {
    fn extend<I: IntoIterator<Item = Cell>>(&mut self, cells: I) {
        cells.into_iter().for_each(|cell| self.insert(cell));
    }
}

impl FromIterator<Cell> for Cells {
    fn from_iter<I: IntoIterator<Item = Cell>>(cells: I) -> Cells {
        let mut set = Cells::default();
        set.extend(cells);
        set
    }
}

impl BitOrAssign<&Cells> for Cells {
    fn bitor_assign(&mut self, other: &Cells) {
        if self.0.is_empty() {
            return self.0.clone_from(&other.0);
        }
        for &(index, word) in &other.0 {
            match self.find(index) {
                Ok(at) => self.0[at].1 |= word,
                Err(at) => self.0.insert(at, (index, word)),
            }
        }
    }
}
