//! Works out how close trips may run, given that a vector of them loads everything before it stores.

use codelet_ir::wide::{Cell, Op, Stream, Wide};
use std::collections::BTreeSet;

/// Fewer trips than this fill no vector.
const LEAST_LANES: u32 = 4;

/// Fills in `apart`, `most_lanes` and `is_repeatable`. `None` if vectors would be wrong or useless.
pub fn order_memory(wide: &mut Wide, streams: &[Stream], writes_back: &mut bool) -> Option<()> {
    let stride = |stream: usize| streams[stream].motion.constant_stride().unwrap_or(1);
    let group = |cell: &Cell| (cell.stream, i64::from(cell.offset / stride(cell.stream).unsigned_abs().max(1)));
    let loads = wide.nodes.iter().zip(wide.needed()).filter_map(|(node, needed)| match node.op {
        Op::Load(cell) if needed => Some(cell),
        _ => None,
    });
    let [loaded, stored]: [BTreeSet<Cell>; 2] = [loads.collect(), wide.stores.iter().map(|(cell, _)| *cell).collect()];
    let members = |cells: &BTreeSet<Cell>, wanted| cells.iter().filter(|cell| group(cell) == wanted).count() as i32;
    let (all, stored_groups): (BTreeSet<Cell>, BTreeSet<_>) = (&loaded | &stored, stored.iter().map(group).collect());
    let mut apart = BTreeSet::new();
    wide.is_repeatable = wide.folds.is_empty();
    for other @ (stream, position) in all.iter().map(group).collect::<BTreeSet<_>>() {
        // Shuffling whole groups for the sake of a few members is slower than scalar code.
        if members(&all, other) * 4 < stride(stream) {
            return None;
        }
        *writes_back |= stored_groups.contains(&other) && members(&stored, other) < stride(stream);
        for &store in stored_groups.iter().filter(|store| streams[store.0].array == streams[stream].array) {
            // The distance between two streams is checked only in the first row of a nest.
            if stride(stream) == 0 || streams[stream].motion.pitch != streams[store.0].motion.pitch {
                return None;
            }
            wide.is_repeatable &= store == other && members(&loaded, other) == 0;
            let ahead = (position - store.1) * i64::from(stride(stream).signum());
            if store.0 != stream {
                apart.insert((store.0.min(stream), store.0.max(stream)));
            } else if ahead < 0 {
                wide.most_lanes = wide.most_lanes.min(ahead.unsigned_abs() as u32);
            }
        }
    }
    wide.apart = apart.into_iter().collect();
    (wide.most_lanes >= LEAST_LANES && wide.results().next().is_some()).then_some(())
}
