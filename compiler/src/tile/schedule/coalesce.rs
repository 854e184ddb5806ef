//! Decides what a variable is: merges the two sides of copies, and splits unrelated lives apart.

use super::cells::Cells;
use super::code::{Code, Variables};
use super::live::{Liveness, remove_dead};
use super::op::{Cell, FIRST_VIRTUAL, Op, Place};
use super::ranges::{LiveRanges, Point};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

/// A union-find forest.
struct Sets(Vec<usize>);

impl Sets {
    fn add(&mut self) -> usize {
        self.0.push(self.0.len());
        self.0.len() - 1
    }

    fn find(&mut self, mut item: usize) -> usize {
        while self.0[item] != item {
            self.0[item] = self.0[self.0[item]];
            item = self.0[item];
        }
        item
    }

    /// The root of `keep` stays a root.
    fn join(&mut self, keep: usize, other: usize) {
        let (keep, other) = (self.find(keep), self.find(other));
        self.0[other] = keep;
    }
}

/// The live ranges and the writes of cells that have been merged.
#[derive(Default)]
struct Life {
    /// The end of each range, by its start. They do not overlap.
    ranges: BTreeMap<Point, Point>,
    /// Each with the cell that it copies, if it is a copy.
    writes: BTreeMap<Point, Option<Cell>>,
}

impl Life {
    fn of(ranges: &LiveRanges, cell: Cell) -> Life {
        Life {
            ranges: ranges.of(cell).iter().map(|range| (range.start, range.end)).collect(),
            writes: ranges.writes(cell).iter().map(|write| (write.point, write.source)).collect(),
        }
    }

    fn size(&self) -> usize {
        self.ranges.len() + self.writes.len()
    }

    fn covers(&self, point: Point) -> bool {
        self.ranges.range(..=point).next_back().is_some_and(|(_, &end)| point < end)
    }

    fn add_range(&mut self, mut range: Range<Point>) {
        while let Some((&start, &end)) = self.ranges.range(..=range.end).next_back()
            && end >= range.start
        {
            self.ranges.remove(&start);
            range = range.start.min(start)..range.end.max(end);
        }
        self.ranges.insert(range.start, range.end);
    }

    fn absorb(&mut self, mut other: Life) {
        if other.size() > self.size() {
            std::mem::swap(self, &mut other);
        }
        other.ranges.into_iter().for_each(|(start, end)| self.add_range(start..end));
        self.writes.extend(other.writes);
    }
}

/// Cells that are being merged. Each step takes time for the smaller of the two sides only.
struct Merger {
    ranges: LiveRanges,
    sets: Sets,
    /// By root.
    lives: FxHashMap<Cell, Life>,
}

impl Merger {
    /// Whether one of two roots is written while the other is live, with anything but a copy of that other.
    fn interfere(&mut self, a: Cell, b: Cell) -> bool {
        for cell in [a, b] {
            self.lives.entry(cell).or_insert_with(|| Life::of(&self.ranges, cell));
        }
        let (small, large) = if self.lives[&a].size() < self.lives[&b].size() { (a, b) } else { (b, a) };
        let mut copies = |source: Option<Cell>, root: Cell| source.is_some_and(|cell| self.sets.find(cell) == root);
        let (ours, theirs) = (&self.lives[&small], &self.lives[&large]);
        let mut their_writes = ours.ranges.iter().flat_map(|(&start, &end)| theirs.writes.range(start..end));
        ours.writes.iter().any(|(&point, &source)| theirs.covers(point) && !copies(source, large))
            || their_writes.any(|(_, &source)| !copies(source, small))
    }

    /// Joins two roots that have been found not to interfere.
    fn merge(&mut self, kept: Cell, gone: Cell) {
        self.sets.join(kept, gone);
        let life = self.lives.remove(&gone).unwrap_or_default();
        self.lives.entry(kept).or_default().absorb(life);
    }
}

/// Removes every copy whose sides can be one variable, the most frequent first.
pub fn coalesce(code: &mut Code) {
    // A merge can show that two copies of one value do not interfere after all.
    for _ in 0..3 {
        let try_again = merge_once(code);
        remove_dead(code);
        if !try_again {
            break;
        }
    }
}

fn merge_once(code: &mut Code) -> bool {
    let mut copies = Vec::new();
    let mut is_in_kernel = vec![false; code.vars.count()];
    for block in &code.blocks {
        if block.kernel().is_some() {
            block.ops.iter().flat_map(Op::places).for_each(|place| is_in_kernel[place.var()] = true);
        } else {
            let sides = block.ops.iter().filter_map(Op::as_copy).filter(|(_, from)| from.is_virtual());
            copies.extend(sides.map(|(to, from)| (block.frequency, to.cell(), from.cell())));
        }
    }
    if copies.is_empty() {
        return false;
    }
    copies.sort_by(|a, b| b.0.total_cmp(&a.0));
    let ranges = LiveRanges::new(code, &Liveness::new(code));
    let mut merger = Merger { ranges, sets: Sets((0..code.vars.cells()).collect()), lives: FxHashMap::default() };
    let (mut merged, mut refused) = (false, false);
    for (_, to, from) in copies {
        let (mut wide, mut narrow) = (merger.sets.find(to), merger.sets.find(from));
        if code.vars.whole(wide / 4).width < code.vars.whole(narrow / 4).width {
            (wide, narrow) = (narrow, wide);
        }
        let inner = code.vars.whole(narrow / 4);
        let width = usize::from(inner.width);
        // A kernel's registers were found for its variables as they are.
        let is_fixed = is_in_kernel[wide / 4] && is_in_kernel[narrow / 4];
        if wide / 4 == narrow / 4 || wide % width != narrow % width || is_fixed {
            continue;
        }
        let pairs = inner.cells().zip(wide - wide % width..);
        if pairs.clone().any(|(gone, kept)| merger.interfere(gone, kept)) {
            refused = true;
            continue;
        }
        pairs.for_each(|(gone, kept)| merger.merge(kept, gone));
        is_in_kernel[wide / 4] |= is_in_kernel[narrow / 4];
        merged = true;
    }
    for place in code.blocks.iter_mut().flat_map(|block| block.places_mut()) {
        *place = Place::new(merger.sets.find(place.cell()), place.width);
    }
    merged && refused
}

/// Gives a variable of its own to each group of writes and reads that reach one another.
pub fn split_webs(code: &mut Code) {
    let live = Liveness::new(code);
    let mut writes = vec![0; code.vars.cells()];
    let ops = live.flow.order.iter().flat_map(|&block| &code.blocks[block].ops);
    ops.flat_map(Op::written_cells).for_each(|cell| writes[cell] += 1);
    // A cell with one write is one web, so it need not be followed from block to block.
    let followed: Cells = (FIRST_VIRTUAL..code.vars.cells()).filter(|&cell| writes[cell] > 1).collect();
    let mut sets = Sets((0..code.vars.cells()).collect());
    let mut current = sets.0.clone();
    // By block, the web of each cell that is followed into it.
    let mut on_entry: Vec<Vec<(Cell, usize)>> = vec![Vec::new(); code.blocks.len()];
    for &block in &live.flow.order {
        on_entry[block].extend(live.on_entry[block].intersection(&followed).map(|cell| (cell, sets.add())));
    }
    // One entry for each virtual place, in the order of `Block::places_mut`.
    let mut webs: Vec<(usize, Place)> = Vec::new();
    for &block in &live.flow.order {
        on_entry[block].iter().for_each(|&(cell, web)| current[cell] = web);
        let mut note = |place: Place, is_read: bool, current: &[usize]| {
            let web = sets.add();
            place.cells().filter(|&cell| is_read || writes[cell] == 1).for_each(|cell| sets.join(current[cell], web));
            webs.push((web, place));
            web
        };
        let mut written = Vec::new();
        for op in &code.blocks[block].ops {
            for &operand in &op.operands {
                if let Some(place) = operand.place().filter(|place| place.is_virtual()) {
                    let web = note(place, operand.is_read(), &current);
                    written.extend(place.cells().filter(|_| operand.is_written()).map(|cell| (cell, web)));
                }
            }
            if !op.is_paired {
                written.drain(..).for_each(|(cell, web)| current[cell] = web);
            }
        }
        for place in code.blocks[block].exit.reads().into_iter().filter(|place| place.is_virtual()) {
            note(place, true, &current);
        }
        for next in code.blocks[block].exit.successors() {
            on_entry[next].iter().for_each(|&(cell, web)| sets.join(current[cell], web));
        }
    }
    // Places of a web overlap in chains, so its widest one holds all the others.
    let mut widest: Vec<Option<Place>> = vec![None; sets.0.len()];
    for (web, place) in &mut webs {
        *web = sets.find(*web);
        if widest[*web].is_none_or(|known| known.width < place.width) {
            widest[*web] = Some(*place);
        }
    }
    let mut vars = Variables::default();
    let mut fresh = vec![None; widest.len()];
    let mut webs = webs.into_iter();
    for &block in &live.flow.order {
        for (place, (web, _)) in code.blocks[block].places_mut().filter(|place| place.is_virtual()).zip(&mut webs) {
            let hull = widest[web].unwrap_or(*place);
            let whole = *fresh[web].get_or_insert_with(|| vars.fresh(code.vars.file(hull.cell()), hull.width));
            *place = whole.part((place.cell() - hull.cell()) as u8, place.width);
        }
    }
    code.vars = vars;
}
