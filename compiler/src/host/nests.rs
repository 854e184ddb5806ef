//! Plans a loop together with the one inside it.
//!
//! A short inner loop would spend its time on the checks of its own plan, and one that strides through memory
//! cannot be widened at all unless the two change places.

use super::deal::with;
use super::reshape::constant_bound;
use super::straighten::straighten;
use super::streams::Streams;
use super::widen;
use crate::analysis::forms::has_counted_loop;
use crate::analysis::{Access, Liveness, LoopFacts};
use crate::loops::if_conversion::Converted;
use codelet_ir::loops::build::{Builder, trips};
use codelet_ir::loops::{
    Array, BinaryOp, Block, CompareOp, Expr, ExprKind, For, Kernel, Range, Stmt, StmtKind, UnaryOp,
};
use codelet_ir::types::{Position, Type};
use codelet_ir::wide::{Nest, Plan, Rows, Stream};

/// The most trips of a loop that is written out.
pub const UNROLLED_TRIPS: u32 = 32;

/// Also tells whether the plan stores elements that the trips would not.
pub fn plan_nest(builder: &mut Builder, liveness: &Liveness, stmt: &Stmt) -> Option<(Plan, bool)> {
    let StmtKind::For(outer) = &stmt.kind else { return None };
    let (inner, trip) = flatten(outer, liveness)?;
    let trip = straighten(builder, inner.index, &trip, Default::default())?;
    best_plan(builder.kernel, &outer.range, inner, &trip)
}

/// The inner range, and one trip with the statements before the inner loop in front, if those may be repeated so.
fn flatten<'k>(outer: &'k For, liveness: &Liveness) -> Option<(&'k Range, Block)> {
    let (last, before) = outer.body.split_last()?;
    let StmtKind::For(inner) = &last.kind else { return None };
    let is_plain = |kind: &StmtKind| matches!(kind, StmtKind::Assign(..) | StmtKind::Assert(..) | StmtKind::Assume(_));
    if inner.range.grain.is_some() || has_counted_loop(&inner.body) || !before.iter().all(|stmt| is_plain(&stmt.kind)) {
        return None;
    }
    let facts = LoopFacts::new(outer.range.index, &outer.body, None);
    let early = LoopFacts::new(outer.range.index, before, None).accesses;
    let can_flatten = [&inner.range.start, &inner.range.end].into_iter().all(|bound| facts.is_invariant(bound))
        && early.iter().all(|access| !facts.stored.contains(&access.place.array))
        && LoopFacts::new(inner.range.index, &inner.body, None).carried.is_empty()
        && !facts.assigned.iter().any(|var| liveness.outlives_trip(outer.range.index, *var));
    can_flatten.then(|| (&inner.range, [before, &inner.body].concat()))
}

fn best_plan(kernel: &Kernel, outer: &Range, inner: &Range, trip: &Converted) -> Option<(Plan, bool)> {
    let whole = write_out(outer, inner, trip).and_then(|(rows, all)| plan(kernel, outer, inner, &all, rows));
    whole.or_else(|| [Rows::Outer, Rows::Inner].into_iter().find_map(|rows| plan(kernel, outer, inner, trip, rows)))
}

/// Every row in turn, if they are few and all update the same elements, which can then stay in registers.
fn write_out(outer: &Range, inner: &Range, trip: &Converted) -> Option<(Rows, Converted)> {
    let (start, end) = (constant_bound(&outer.start)?, constant_bound(&outer.end)?);
    let facts = LoopFacts::new(inner.index, &trip.code, None);
    let stays = |array: &Array| {
        only_index(*array, &facts).is_some_and(|access| {
            let mut parts = access.index.factors().chain(&access.place.row);
            access.stride() == Some(1) && !parts.any(|part| part.any(&mut |x| x.kind == ExprKind::Var(outer.index)))
        })
    };
    if !(1..=i64::from(UNROLLED_TRIPS)).contains(&(end - start)) || !facts.stored.iter().all(stays) {
        return None;
    }
    let row = |index: i64| {
        let kind = StmtKind::Assign(outer.index, Expr::constant(outer.start.ty, index as u32));
        [Stmt { kind, at: Position::default() }].into_iter().chain(trip.code.iter().cloned())
    };
    Some((Rows::WrittenOut((end - start) as u32), Converted { code: (start..end).flat_map(row).collect(), ..*trip }))
}

fn plan(kernel: &Kernel, outer: &Range, inner: &Range, trip: &Converted, rows: Rows) -> Option<(Plan, bool)> {
    let (column, row) = match rows {
        Rows::Outer => (inner.index, Some(outer.index)),
        Rows::Inner => (outer.index, Some(inner.index)),
        Rows::WrittenOut(_) => (inner.index, None),
    };
    let mut facts = LoopFacts::new(column, &trip.code, None);
    // The accesses have taken the row for an invariant. Nothing else may.
    facts.assigned.extend(row);
    let streams = Streams::find(&facts, row, false);
    let widen::Widened { mut wide, writes_back } = widen::widen(kernel, trip, None, &facts, row, &streams)?;
    if rows == Rows::Inner {
        for stream in streams.streams.iter().filter(|stream| facts.stored.contains(&stream.array)) {
            wide.guards.push(columns_are_apart(stream, &facts, outer)?);
        }
    }
    let nest = Some(Nest { inner: inner.clone(), rows });
    let is_simple = !wide.counts_trips();
    is_simple.then(|| (Plan { streams: streams.streams, places: Vec::new(), wide: Some(wide), nest }, writes_back))
}

/// An access to the array, if in one trip all are to the same element.
fn only_index<'f, 'a>(array: Array, facts: &'f LoopFacts<'a>) -> Option<&'f Access<'a>> {
    let mut accesses = facts.accesses.iter().filter(|access| access.place.array == array);
    let first = accesses.next()?;
    accesses.all(|other| other.index == first.index && other.place.row == first.place.row).then_some(first)
}

/// The condition on which no two columns touch one element of the stream's array.
fn columns_are_apart(stream: &Stream, facts: &LoopFacts, columns: &Range) -> Option<Expr> {
    only_index(stream.array, facts).filter(|access| access.stride() == Some(1))?;
    let distance = Expr::unary(UnaryOp::Abs, stream.motion.pitch.clone().convert(Type::I32)).convert(Type::U32);
    // A pitch of 0 wraps round, and passes.
    let gap = with(BinaryOp::Sub, distance, 1);
    let last = with(BinaryOp::Sub, trips(columns.start.clone(), columns.end.clone()), 1);
    Some(Expr::compare(CompareOp::Ge, gap, last))
}
