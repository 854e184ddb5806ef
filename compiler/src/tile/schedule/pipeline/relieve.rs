//! Rewrites of a loop body that spend idle slots on registers or on time.

use super::super::code::{File, Variables};
use super::super::depend::Cause;
use super::super::op::{Op, Place};
use super::body::Body;
use super::graph::Graph;

/// Keeps an invariant of `file` in memory, and loads it in idle main slots.
pub fn reload_an_invariant(body: &mut Body, file: File, length: u32, vars: &mut Variables) -> bool {
    let idle = length.saturating_sub(body.lane_counts()[0]) as usize;
    let reads = || body.ops.iter().filter(|op| body.pace_of(op).is_none()).flat_map(Op::reads);
    let is_candidate = |place: &Place| {
        place.is_virtual()
            && vars.file(place.cell()) == file
            && place.width <= 2
            && place.cells().all(|cell| body.writer_count(cell) == 0 && !body.is_pointer(cell))
            && body.ops.iter().flat_map(Op::reads).all(|other| !other.overlaps(*place) || place.contains(other))
    };
    let readers = |place: Place| body.ops.iter().filter(|op| op.reads().any(|read| read.overlaps(place))).count();
    let cheapest = reads().filter(is_candidate).min_by_key(|&place| 2 * readers(place) / usize::from(place.width));
    let Some(invariant) = cheapest.filter(|_| idle > 0) else { return false };
    let loads_each_time = readers(invariant) <= idle;
    let slot = vars.fresh(File::Frame, invariant.width);
    body.before.push(Op::store_slot(slot, invariant, true, body.ops[0].at));
    let mut loaded = None;
    for mut op in std::mem::take(&mut body.ops) {
        if op.reads().any(|read| read.overlaps(invariant)) && body.pace_of(&op).is_none() {
            let copy = loaded.filter(|_| !loads_each_time).unwrap_or_else(|| {
                let copy = vars.fresh(file, invariant.width);
                body.ops.push(Op::load_slot(copy, slot, true, op.at));
                copy
            });
            loaded = Some(copy);
            op.rename(invariant, copy);
        }
        body.ops.push(op);
    }
    true
}

/// Finds a value that is read more than `limit` slots after it is written, and has those reads use a copy.
pub fn copy_a_long_life(body: &mut Body, graph: &Graph, length: u32, limit: u32, vars: &mut Variables) -> bool {
    let Some(paths) = graph.longest_paths(length, false) else { return false };
    let counts = body.lane_counts();
    let mut best: Option<(i32, usize, Place, Vec<usize>)> = None;
    for (writer, op) in body.ops.iter().enumerate() {
        for place in op.writes().filter(|place| place.cells().all(|cell| body.writer_count(cell) == 1)) {
            let file = vars.file(place.cell());
            if file == File::Frame || place.width > 2 || counts[file as usize] >= length {
                continue;
            }
            let reads = graph.edges.iter().filter(|edge| edge.from == writer && edge.trips == 0);
            let reads = reads.filter(|edge| matches!(edge.cause, Cause::Value(cell) if place.cells().contains(&cell)));
            let late: Vec<usize> =
                reads.map(|edge| edge.to).filter(|&reader| paths.get(writer, reader) > limit.max(1) as i32).collect();
            let is_separable =
                |&reader: &usize| body.ops[reader].reads().all(|read| !read.overlaps(place) || place.contains(read));
            let longest = late.iter().map(|&reader| paths.get(writer, reader)).max();
            if let Some(longest) = longest.filter(|&longest| best.as_ref().is_none_or(|best| longest > best.0))
                && late.iter().all(is_separable)
            {
                best = Some((longest, writer, place, late));
            }
        }
    }
    let Some((_, writer, place, late)) = best else { return false };
    let copy = vars.fresh(vars.file(place.cell()), place.width);
    late.into_iter().for_each(|reader| body.ops[reader].rename(place, copy));
    body.ops.insert(writer + 1, vars.copy(copy, place, body.ops[writer].at));
    true
}
