//! Plans a loop together with the one inside it, whose trips run side by side.
//!
//! A short inner loop would otherwise spend its time on the checks of its own plan.

use super::reshape::constant_bound;
use super::straighten::straighten;
use super::widen::{Others, Widened, widen};
use crate::analysis::forms::has_counted_loop;
use crate::analysis::{Access, Liveness, LoopFacts};
use crate::loops::if_conversion::Converted;
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Array, Block, Expr, ExprKind, For, Kernel, Range, Stmt, StmtKind};
use codelet_ir::types::Position;
use codelet_ir::wide::Nest;

/// The most trips of a loop that is written out.
pub const UNROLLED_TRIPS: u32 = 32;

pub fn plan_nest(builder: &mut Builder, liveness: &Liveness, outer: &For) -> Option<(Widened, Nest)> {
    let (inner, trip) = flatten(outer, liveness)?;
    let trip = straighten(builder, inner.index, &trip, Default::default())?;
    let nest = |written_out| Nest { inner: inner.clone(), written_out };
    if let Some((rows, all)) = write_out(&outer.range, inner, &trip)
        && let Some(widened) = widen_row(builder.kernel, inner, &all, Others::None)
    {
        return Some((widened, nest(Some(rows))));
    }
    Some((widen_row(builder.kernel, inner, &trip, Others::Rows(outer.range.index))?, nest(None)))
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

/// Every row in turn, if they are few and all update the same elements, which can then stay in registers.
fn write_out(outer: &Range, inner: &Range, trip: &Converted) -> Option<(u32, Converted)> {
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
    Some(((end - start) as u32, Converted { code: (start..end).flat_map(row).collect(), ..*trip }))
}

fn widen_row(kernel: &Kernel, inner: &Range, trip: &Converted, others: Others) -> Option<Widened> {
    let mut facts = LoopFacts::new(inner.index, &trip.code, None);
    if let Others::Rows(row) = others {
        // The accesses have taken the row for an invariant. Nothing else may.
        facts.assigned.insert(row);
    }
    widen(kernel, trip, None, &facts, others).filter(|Widened { wide, .. }| !wide.counts_trips() && !wide.has_checks())
}

/// An access to the array, if in one trip all are to the same element.
pub fn only_index<'f, 'a>(array: Array, facts: &'f LoopFacts<'a>) -> Option<&'f Access<'a>> {
    let mut accesses = facts.accesses.iter().filter(|access| access.place.array == array);
    let first = accesses.next()?;
    accesses.all(|other| other.index == first.index && other.place.row == first.place.row).then_some(first)
}
