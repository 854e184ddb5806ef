//! Plans a loop together with the one inside it.
//!
//! A short inner loop would spend its time on the checks of its own plan, and one that strides through memory
//! cannot be widened at all unless the two change places.

use super::streams::Streams;
use super::workers::with;
use super::{Plans, is_innermost, widen};
use crate::analysis::{LoopFacts, reads_in};
use codelet_ir::loops::build::trips;
use codelet_ir::loops::{BinaryOp, Block, CompareOp, Expr, For, Kernel, Range, StmtKind, UnaryOp, Var, walk};
use codelet_ir::types::Type;
use codelet_ir::wide::{Nest, Plan, Stream};
use std::collections::BTreeMap;

pub fn plan_nests(kernel: &Kernel, plans: &mut Plans) {
    let body = kernel.body.as_deref().unwrap_or_default();
    let mut reads = reads_in(body);
    reads.extend(kernel.result.map(|result| (result, usize::MAX)));
    walk(body, &mut |stmt| {
        if let StmtKind::For(outer) = &stmt.kind
            && let Some((inner, trip)) = flatten(outer, &reads)
            && let Some((plan, writes_back)) =
                [false, true].into_iter().find_map(|is_swapped| plan(kernel, &outer.range, inner, &trip, is_swapped))
        {
            plans.writing_back.extend(writes_back.then_some(inner.index));
            plans.by_index.insert(outer.range.index, plan);
        }
    });
}

/// The inner range, and one trip with the statements before the inner loop in front, if those may be repeated so.
fn flatten<'k>(outer: &'k For, reads: &BTreeMap<Var, usize>) -> Option<(&'k Range, Block)> {
    let (last, before) = outer.body.split_last()?;
    let StmtKind::For(inner) = &last.kind else { return None };
    let is_plain = |kind: &StmtKind| matches!(kind, StmtKind::Assign(..) | StmtKind::Assert(..) | StmtKind::Assume(_));
    if inner.range.grain.is_some() || !is_innermost(&inner.body) || !before.iter().all(|stmt| is_plain(&stmt.kind)) {
        return None;
    }
    let (facts, inside) = (LoopFacts::new(outer.range.index, &outer.body, None), reads_in(&outer.body));
    let early = LoopFacts::new(outer.range.index, before, None).accesses;
    let can_flatten = [&inner.range.start, &inner.range.end].into_iter().all(|bound| facts.is_invariant(bound))
        && early.iter().all(|access| !facts.stored.contains(&access.place.array))
        && LoopFacts::new(inner.range.index, &inner.body, None).carried.is_empty()
        && facts.carried.is_empty()
        && facts.assigned.iter().all(|var| inside.get(var) == reads.get(var));
    can_flatten.then(|| (&inner.range, [before, &inner.body].concat()))
}

/// Also tells whether the plan stores elements that the trips would not.
fn plan(kernel: &Kernel, outer: &Range, inner: &Range, trip: &Block, is_swapped: bool) -> Option<(Plan, bool)> {
    let (column, row) = if is_swapped { (outer.index, inner.index) } else { (inner.index, outer.index) };
    let mut facts = LoopFacts::new(column, trip, None);
    // The accesses have taken the row for an invariant. Nothing else may.
    facts.assigned.insert(row);
    let streams = Streams::find(&facts, Some(row), false);
    let widen::Widened { mut wide, writes_back } = widen::widen(kernel, trip, None, &facts, Some(row), &streams)?;
    if is_swapped {
        for stream in streams.streams.iter().filter(|stream| facts.stored.contains(&stream.array)) {
            wide.guards.push(columns_are_apart(stream, &facts, outer)?);
        }
    }
    let nest = Some(Nest { inner: inner.clone(), is_swapped });
    let is_simple = !wide.counts_trips();
    is_simple.then(|| (Plan { streams: streams.streams, places: Vec::new(), wide: Some(wide), nest }, writes_back))
}

/// The condition on which no two columns touch one element of the stream's array.
fn columns_are_apart(stream: &Stream, facts: &LoopFacts, columns: &Range) -> Option<Expr> {
    let mut indices = facts.accesses.iter().filter(|access| access.place.array == stream.array);
    let first = indices.next()?;
    if stream.motion.constant_stride() != Some(1)
        || !indices.all(|other| other.index == first.index && other.place.row == first.place.row)
    {
        return None;
    }
    let distance = Expr::unary(UnaryOp::Abs, stream.motion.pitch.clone().convert(Type::I32)).convert(Type::U32);
    // A pitch of 0 wraps round, and passes.
    let gap = with(BinaryOp::Sub, distance, 1);
    let last = with(BinaryOp::Sub, trips(columns.start.clone(), columns.end.clone()), 1);
    Some(Expr::compare(CompareOp::Ge, gap, last))
}
