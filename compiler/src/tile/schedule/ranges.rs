//! Live ranges: where each virtual cell holds a value, with the blocks laid end to end.
//!
//! Two cells interfere if their ranges overlap. Ranges stand in for an interference graph, whose size is the square
//! of the number of values that are live at once.

use super::cells::Cells;
use super::code::Code;
use super::live::Liveness;
use super::op::{Cell, FIRST_VIRTUAL, Op, issue_groups};
use smallvec::SmallVec;
use std::ops::Range;

/// The moment after some instructions issue together, or after a `brnzdec` is taken. A cell occupies it if it has
/// just been written, or is live.
pub type Point = u32;

#[derive(Clone, Copy, Debug)]
pub struct Write {
    pub point: Point,
    /// The cell that it copies, if that is all that the instruction does.
    pub source: Option<Cell>,
}

/// Both lists are by cell.
pub struct LiveRanges {
    /// Those of one cell do not touch.
    ranges: Vec<SmallVec<[Range<Point>; 1]>>,
    writes: Vec<SmallVec<[Write; 1]>>,
}

/// Walks the code backwards. Points are numbered as it meets them.
struct Walk {
    found: LiveRanges,
    /// The cells whose last range goes on to `next`.
    open: Cells,
    next: Point,
}

impl Walk {
    fn open(&mut self, cell: Cell) {
        if cell < FIRST_VIRTUAL || self.open.contains(cell) {
            return;
        }
        self.open.insert(cell);
        let ranges = &mut self.found.ranges[cell];
        if ranges.last().is_none_or(|last| last.end != self.next) {
            ranges.push(self.next..self.next);
        }
    }

    fn close(&mut self, cell: Cell) {
        if !self.open.contains(cell) {
            return;
        }
        self.open.remove(cell);
        let ranges = &mut self.found.ranges[cell];
        match ranges.last_mut() {
            Some(last) if last.start == self.next => drop(ranges.pop()),
            Some(last) => last.end = self.next,
            None => {}
        }
    }

    fn open_only(&mut self, live: &Cells) {
        let [ended, begun]: [Vec<Cell>; 2] =
            [self.open.difference(live).collect(), live.difference(&self.open).collect()];
        ended.into_iter().for_each(|cell| self.close(cell));
        begun.into_iter().for_each(|cell| self.open(cell));
    }

    fn write(&mut self, cell: Cell, source: Option<Cell>) {
        self.open(cell);
        self.found.writes[cell].push(Write { point: self.next, source });
    }

    fn group(&mut self, group: &[Op]) {
        let copy = if let [op] = group { op.as_copy() } else { None };
        for cell in group.iter().flat_map(Op::written_cells) {
            self.write(cell, copy.map(|(to, from)| from.cell() + cell - to.cell()));
        }
        self.next += 1;
        group.iter().flat_map(Op::written_cells).for_each(|cell| self.close(cell));
        group.iter().flat_map(Op::read_cells).for_each(|cell| self.open(cell));
    }
}

impl LiveRanges {
    pub fn new(code: &Code, live: &Liveness) -> LiveRanges {
        let count = code.vars.cells();
        let found = LiveRanges { ranges: vec![SmallVec::new(); count], writes: vec![SmallVec::new(); count] };
        let mut walk = Walk { found, open: Cells::default(), next: 0 };
        for &block in live.flow.order.iter().rev() {
            if let Some((counter, yes)) = code.blocks[block].exit.counter() {
                walk.open_only(&live.on_entry[yes]);
                walk.write(counter.cell(), None);
                walk.next += 1;
            }
            walk.open_only(&live.before_exit(code, block));
            issue_groups(&code.blocks[block].ops).rev().for_each(|group| walk.group(group));
        }
        walk.open_only(&Cells::default());
        walk.found
    }

    /// In order.
    pub fn of(&self, cell: Cell) -> &[Range<Point>] {
        &self.ranges[cell]
    }

    /// From the start of the cell's first range to the end of its last.
    pub fn hull(&self, cell: Cell) -> Option<Range<Point>> {
        Some(self.of(cell).first()?.start..self.of(cell).last()?.end)
    }

    pub fn writes(&self, cell: Cell) -> &[Write] {
        &self.writes[cell]
    }
}

/// The cells that take turns in one register or word.
#[derive(Clone, Default)]
pub struct Occupancy(Vec<Page>);

/// 64 points, as the bits of a word.
#[derive(Clone, Default)]
struct Page {
    taken: u64,
    tenants: Vec<(u64, Cell)>,
}

/// The pages that a cell's ranges touch, each with the points of a range in it.
fn pages(ranges: &LiveRanges, cell: Cell) -> impl Iterator<Item = (usize, u64)> + '_ {
    ranges.of(cell).iter().flat_map(|range| {
        (range.start / 64..range.end.div_ceil(64)).map(|page| {
            let (below, above) = (range.start.saturating_sub(64 * page), (64 * page + 64).saturating_sub(range.end));
            (page as usize, (u64::MAX << below) & (u64::MAX >> above))
        })
    })
}

impl Occupancy {
    /// The cells that interfere with `cell`. One may come more than once.
    pub fn rivals<'a>(&'a self, ranges: &'a LiveRanges, cell: Cell) -> impl Iterator<Item = Cell> + 'a {
        pages(ranges, cell).flat_map(|(page, points)| {
            let tenants = self.0.get(page).map_or(&[][..], |page| &page.tenants);
            tenants.iter().filter(move |&&(held, _)| held & points != 0).map(|&(_, rival)| rival)
        })
    }

    pub fn has_room(&self, ranges: &LiveRanges, cell: Cell) -> bool {
        pages(ranges, cell).all(|(page, points)| self.0.get(page).is_none_or(|page| page.taken & points == 0))
    }

    /// There must be room.
    pub fn insert(&mut self, ranges: &LiveRanges, cell: Cell) {
        for (page, points) in pages(ranges, cell) {
            if self.0.len() <= page {
                self.0.resize_with(page + 1, Page::default);
            }
            self.0[page].taken |= points;
            self.0[page].tenants.push((points, cell));
        }
    }

    pub fn remove(&mut self, ranges: &LiveRanges, cell: Cell) {
        for (page, points) in pages(ranges, cell) {
            self.0[page].taken &= !points;
            self.0[page].tenants.retain(|&(_, tenant)| tenant != cell);
        }
    }
}
