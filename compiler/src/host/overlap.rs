//! Works out how close trips may run, given that a vector of them loads everything before it stores.

use codelet_ir::wide::{Cell, Op, Wide};
use std::collections::BTreeSet;

/// Fewer trips than this fill no vector.
const LEAST_LANES: u32 = 4;

fn loaded(wide: &Wide) -> BTreeSet<Cell> {
    wide.needed_nodes().filter_map(|node| if let Op::Load(cell) = node.op { Some(cell) } else { None }).collect()
}

/// The stream of a cell, and which of its groups the cell is in.
fn group(wide: &Wide, cell: &Cell) -> (usize, i64) {
    let members = wide.streams[cell.stream].motion.constant_stride().map_or(1, i32::unsigned_abs);
    (cell.stream, i64::from(cell.offset / members.max(1)))
}

fn members(wide: &Wide, cells: &BTreeSet<Cell>, wanted: (usize, i64)) -> i32 {
    cells.iter().filter(|cell| group(wide, cell) == wanted).count() as i32
}

/// Marks the streams that are not worth loading in whole groups, or cannot be. `None` if one of them is stored to.
pub fn mark_sparse_streams(wide: &mut Wide) -> Option<()> {
    let mut all = loaded(wide);
    all.extend(wide.stores().map(|(cell, _)| cell));
    for nth in 0..wide.streams.len() {
        let fills = |stride| {
            let mut own = all.iter().filter(|cell| cell.stream == nth);
            own.all(|cell| members(wide, &all, group(wide, cell)) * 4 >= stride)
        };
        let stride = wide.streams[nth].motion.constant_stride();
        wide.streams[nth].is_sparse = !matches!(stride, Some(stride @ -1..=Wide::MOST_STRIDE) if fills(stride));
    }
    wide.stores().all(|(cell, _)| !wide.streams[cell.stream].is_sparse).then_some(())
}

/// For trips with inner loops, which are known to be independent. Fills in `is_repeatable`.
pub fn order_parts(wide: &mut Wide) -> Option<()> {
    for part in &wide.parts {
        let stored: BTreeSet<Cell> = part.stores.iter().map(|(cell, _)| *cell).collect();
        let is_whole = |cell: &Cell| {
            wide.streams[cell.stream].dense_stride().map(i32::abs) == Some(members(wide, &stored, group(wide, cell)))
        };
        if !stored.iter().all(is_whole) {
            return None;
        }
    }
    let array = |cell: Cell| wide.streams[cell.stream].array;
    let stored: BTreeSet<_> = wide.stores().map(|(cell, _)| array(cell)).collect();
    wide.is_repeatable = loaded(wide).into_iter().all(|cell| !stored.contains(&array(cell)));
    // Trips that fail a check start again.
    let stores_early = wide.parts.iter().rev().skip(1).any(|part| !part.stores.is_empty());
    let can_restart = wide.is_repeatable || !stores_early || !wide.has_checks();
    (can_restart && !stored.is_empty()).then_some(())
}

/// Fills in `apart`, `most_lanes` and `is_repeatable`. `None` if vectors would be wrong or useless.
pub fn order_memory(wide: &mut Wide, writes_back: &mut bool) -> Option<()> {
    let (streams, loaded) = (&wide.streams, loaded(wide));
    let stored: BTreeSet<Cell> = wide.stores().map(|(cell, _)| cell).collect();
    let groups = |cells: &BTreeSet<Cell>| cells.iter().map(|cell| group(wide, cell)).collect::<BTreeSet<_>>();
    let stored_groups = groups(&stored);
    let (mut apart, mut most_lanes, mut is_repeatable) = (BTreeSet::new(), u32::MAX, wide.folds.is_empty());
    for other @ (stream, position) in groups(&(&loaded | &stored)) {
        for &store in stored_groups.iter().filter(|store| streams[store.0].array == streams[stream].array) {
            let stride = streams[stream].dense_stride()?;
            // The distance between two streams is checked only in the first row of a nest.
            let [own, stored_to] = [&streams[stream], &streams[store.0]];
            let jumps = stream != store.0 && (own.jump.is_some() || stored_to.jump.is_some());
            if stride == 0 || own.motion.pitches != stored_to.motion.pitches || jumps {
                return None;
            }
            *writes_back |= store == other && members(wide, &stored, other) < stride;
            is_repeatable &= store == other && members(wide, &loaded, other) == 0;
            let ahead = (position - store.1) * i64::from(stride.signum());
            if store.0 != stream {
                apart.insert((store.0.min(stream), store.0.max(stream)));
            } else if ahead < 0 {
                most_lanes = most_lanes.min(ahead.unsigned_abs() as u32);
            }
        }
    }
    (wide.apart, wide.most_lanes, wide.is_repeatable) = (apart.into_iter().collect(), most_lanes, is_repeatable);
    (most_lanes >= LEAST_LANES && wide.results().next().is_some()).then_some(())
}
