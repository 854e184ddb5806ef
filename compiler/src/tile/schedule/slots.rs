//! Gives each frame slot a word of memory. Slots that are never live together may share one.

use super::code::Code;
use super::live::Liveness;
use super::op::{Kind, Place};
use super::ranges::{LiveRanges, Occupancy, Point};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// The words of the stack that are packed by first fit, as the scratch area is. That is tight, but takes a step for
/// each word in use, so the slots that are left go to a linear scan.
const PACKED_STACK_WORDS: u32 = 64;

/// The word of each frame cell: one of `scratch`, or else from `first_stacked` on, which is even.
pub fn assign(code: &Code, scratch: Range<u32>, first_stacked: u32) -> Vec<Option<u32>> {
    let accesses = code.blocks.iter().flat_map(|block| &block.ops).filter(|op| matches!(op.kind, Kind::Slot { .. }));
    let slots: Vec<Place> = accesses.map(|op| op.place(3)).collect();
    if slots.is_empty() {
        return Vec::new();
    }
    let ranges = LiveRanges::new(code, &Liveness::new(code));
    let mut words = vec![None; code.vars.cells()];
    let packed_end = first_stacked + PACKED_STACK_WORDS;
    let mut packed = vec![Occupancy::default(); packed_end as usize];
    let mut is_seen = vec![false; code.vars.cells()];
    let mut end = packed_end;
    // Pairs first, since a single word may be half of one.
    for width in [2, 1] {
        let mut left = Vec::new();
        for &slot in slots.iter().filter(|slot| slot.width == width) {
            if is_seen[slot.cell()] {
                continue;
            }
            is_seen[slot.cells()].fill(true);
            let fits = |start: &u32| {
                slot.cells().zip(*start..).all(|(cell, word)| {
                    (scratch.contains(&word) || word >= first_stacked) && packed[word as usize].has_room(&ranges, cell)
                })
            };
            let Some(start) = (0..packed_end).step_by(width.into()).find(fits) else {
                left.push(slot);
                continue;
            };
            for (cell, word) in slot.cells().zip(start..) {
                packed[word as usize].insert(&ranges, cell);
                words[cell] = Some(word);
            }
        }
        for (slot, start) in linear_scan(left, &ranges, &mut end) {
            slot.cells().zip(start..).for_each(|(cell, word)| words[cell] = Some(word));
        }
    }
    words
}

/// The first word of each of `slots`, which have one width. It takes new words from `end` on, and moves that.
fn linear_scan(mut slots: Vec<Place>, ranges: &LiveRanges, end: &mut u32) -> Vec<(Place, u32)> {
    let hull = |slot: Place| {
        let hulls = slot.cells().filter_map(|cell| ranges.hull(cell));
        hulls.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or_default()
    };
    slots.sort_by_key(|&slot| hull(slot).start);
    // Each word that has been given out, with the point at which it is free again.
    let mut given: BinaryHeap<Reverse<(Point, u32)>> = BinaryHeap::new();
    let mut starts = Vec::new();
    for slot in slots {
        let start = match given.peek() {
            Some(&Reverse((free, word))) if free <= hull(slot).start => {
                given.pop();
                word
            }
            _ => std::mem::replace(end, *end + u32::from(slot.width)),
        };
        given.push(Reverse((hull(slot).end, start)));
        starts.push((slot, start));
    }
    starts
}
