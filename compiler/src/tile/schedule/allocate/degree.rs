//! Counts the cells that each variable interferes with, without building the interference graph.

use super::super::code::{Code, File};
use super::super::op::{Cell, FIRST_VIRTUAL};
use super::super::ranges::{LiveRanges, Point};
use std::collections::BTreeSet;
use std::ops::Range;

/// Where a cell meets more ranges than this, those are counted in place of their cells, which would take time to
/// tell apart.
const MOST_MEETINGS: usize = 512;

/// For each variable in a register, the neighbours of its first cell.
pub fn degrees(code: &Code, ranges: &LiveRanges) -> Vec<usize> {
    let mut degrees = vec![0; code.vars.count()];
    for file in [File::Main, File::Aux] {
        let cells = (FIRST_VIRTUAL..code.vars.cells()).filter(|&cell| code.vars.file(cell) == file);
        let mut all: Vec<(Range<Point>, Cell)> =
            cells.flat_map(|cell| ranges.of(cell).iter().map(move |range| (range.clone(), cell))).collect();
        all.sort_unstable_by_key(|(range, _)| range.start);
        count_meetings(&all, &mut degrees);
        let is_few = |cell: Cell| cell.is_multiple_of(4) && degrees[cell / 4] <= MOST_MEETINGS;
        for (var, mut met) in meetings(&all, code.vars.count(), is_few).into_iter().enumerate() {
            met.sort_unstable();
            met.dedup();
            if !met.is_empty() {
                degrees[var] = met.len();
            }
        }
    }
    degrees
}

/// Adds up, for each variable, the ranges that overlap one of its first cell's. `all` is in the order of its starts.
fn count_meetings(all: &[(Range<Point>, Cell)], counts: &mut [usize]) {
    let mut ends: Vec<Point> = all.iter().map(|(range, _)| range.end).collect();
    ends.sort_unstable();
    for (range, cell) in all.iter().filter(|(_, cell)| cell.is_multiple_of(4)) {
        let begun = all.partition_point(|(other, _)| other.start < range.end);
        counts[cell / 4] += begun - ends.partition_point(|&end| end <= range.start) - 1;
    }
}

/// For each variable whose first cell `is_wanted` accepts, the cell of every range that it meets.
fn meetings(all: &[(Range<Point>, Cell)], variables: usize, is_wanted: impl Fn(Cell) -> bool) -> Vec<Vec<u32>> {
    let mut met = vec![Vec::new(); variables];
    // The ranges under way, by their ends: those of the wanted cells, and those of all.
    let [mut wanted, mut active] = [BTreeSet::<(Point, Cell)>::new(), BTreeSet::new()];
    for &(ref range, cell) in all {
        for set in [&mut wanted, &mut active] {
            while set.first().is_some_and(|&(end, _)| end <= range.start) {
                set.pop_first();
            }
        }
        wanted.iter().for_each(|&(_, other)| met[other / 4].push(cell as u32));
        if is_wanted(cell) {
            met[cell / 4].extend(active.iter().map(|&(_, other)| other as u32));
            wanted.insert((range.end, cell));
        }
        active.insert((range.end, cell));
    }
    met
}
