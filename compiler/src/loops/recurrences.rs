//! Chooses between a variable and memory, for a value that one trip hands to the next.
//!
//! A sliding window that only remembers what earlier trips loaded is loaded again, which frees the trips to run in
//! lanes; the back end shares the loads where that pays. A value that one trip stores and the next loads is a true
//! recurrence, and is carried in a variable.

use super::boundaries::peel_first;
use super::edit::{as_for, bind_bounds, for_loop, if_any_trips, load, rewrite_exprs, with_value};
use super::rewriter::Rewriter;
use crate::analysis::dependence::{Meeting, meeting};
use crate::analysis::fold::with;
use crate::analysis::forms::{are_equal, has_loop, is_ordered, is_straight, mentions};
use crate::analysis::{Access, LoopFacts, Trip, can_fault, gap, nodes, size};
use codelet_ir::loops::{BinaryOp, Block, Expr, ExprKind, For, Place, Stmt, StmtKind, Var};

/// The most expression nodes in a value that is worked out again, and in a body that is peeled.
const LARGEST_VALUE: usize = 16;
const LARGEST_BODY: usize = 80;
/// The most trips that are peeled until a window holds only what they loaded.
const MOST_PEELED: u32 = 3;

/// A variable, its value at the top of a trip, and the number of trips that must have run for that to hold.
struct Remembered {
    var: Var,
    value: Expr,
    needed_trips: u32,
}

pub fn reload_window(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt).filter(|each| each.range.grain.is_none() && !has_loop(&each.body))?;
    let facts = LoopFacts::new(each.range.index, &each.body, None);
    if facts.carried.is_empty() || is_ordered(&each.body) {
        return None;
    }
    let trip = Trip::of(rewriter.kernel(), &each.body);
    let mut window: Vec<Remembered> = Vec::new();
    while let Some(next) = facts.carried.iter().find_map(|&var| remembered(rewriter, each, &facts, &trip, &window, var))
    {
        window.push(next);
    }
    let peeled = window.iter().map(|entry| entry.needed_trips).max()?;
    let stays_scalar = facts
        .carried
        .iter()
        .any(|&var| rewriter.kernel().var_type(var).is_float() && window.iter().all(|entry| entry.var != var));
    let may_peel = rewriter.machine.may_copy_code && peeled <= MOST_PEELED && size(&each.body) <= LARGEST_BODY;
    if peeled > 0 && (stays_scalar || !may_peel) {
        return None;
    }
    let mut out = Block::new();
    let each = For { range: bind_bounds(&mut rewriter.builder, &mut out, &each.range), ..each.clone() };
    out.push(reloading(rewriter, each, &window, peeled));
    Some(out)
}

fn remembered(
    rewriter: &Rewriter,
    each: &For,
    facts: &LoopFacts,
    trip: &Trip,
    window: &[Remembered],
    var: Var,
) -> Option<Remembered> {
    let (name, index) = (rewriter.builder.read(var), each.range.index);
    let mut value = trip.at_end(&name).filter(|value| trip.evaluates(value))?;
    if !trip.can_repeat(rewriter.kernel(), &rewriter.known.inside(Some(&each.range), &each.body), &value) {
        return None;
    }
    let mut needed_trips = 0;
    for entry in window {
        if entry.var == var {
            return None;
        }
        if mentions(&value, entry.var) {
            value = with_value(&value, entry.var, &entry.value);
            needed_trips = needed_trips.max(entry.needed_trips);
        }
    }
    let is_of_index = facts.is_invariant(&with_value(&value, index, &Expr::constant(each.range.start.ty, 0)));
    if !is_of_index || !can_fault(&value) || nodes(&value) > LARGEST_VALUE {
        return None;
    }
    let value = with_value(&value, index, &with(BinaryOp::Sub, rewriter.builder.read(index), 1));
    let first = rewriter.simplified(with_value(&value, index, &each.range.start));
    let is_primed = rewriter.known.definition(&name).is_some_and(|given| are_equal(&given.value, &first));
    // What is not primed is right one trip after all that it is made from.
    let needed_trips = if is_primed && needed_trips == 0 { 0 } else { needed_trips + 1 };
    Some(Remembered { var, value, needed_trips })
}

fn reloading(rewriter: &mut Rewriter, each: For, window: &[Remembered], peeled: u32) -> Stmt {
    if peeled > 0 {
        return peel_first(rewriter, &each, |rewriter, rest| reloading(rewriter, rest, window, peeled - 1));
    }
    let reloads = window.iter().map(|entry| rewriter.builder.assign(entry.var, entry.value.clone()));
    for_loop(&rewriter.builder, each.range, reloads.chain(each.body).collect())
}

/// Keeps what `y[i] = y[i - 1] + x[i]` stores in a variable for the next trip.
pub fn carry_stored_value(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt).filter(|each| each.range.grain.is_none() && is_straight(&each.body))?;
    let facts = LoopFacts::new(each.range.index, &each.body, None);
    let is_plain = |place: &Place| {
        let start = Expr::constant(each.range.start.ty, 0);
        place.exprs().into_iter().all(|expr| facts.is_invariant(&with_value(expr, facts.index, &start)))
    };
    let stores = || facts.accesses.iter().filter(|access| access.is_store);
    let (store, reload) = stores().find_map(|store| {
        let is_next = |other: &&Access| {
            meeting(store, other) == Meeting::After(1) && other.place.row == store.place.row && is_plain(other.place)
        };
        let is_alone = stores().filter(|other| other.place.array == store.place.array).count() == 1;
        facts.accesses.iter().find(is_next).filter(|_| is_alone).map(|reload| (store.place, reload.place))
    })?;
    let is_checked_only = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Assert(..) | StmtKind::Print(_));
    if each.body.iter().any(is_checked_only) || !rewriter.can_reorder(&each.range, &each.body) {
        return None;
    }

    let builder = &mut rewriter.builder;
    let (mut out, mut body, ty) = (Block::new(), Block::new(), builder.kernel.element_type(store.array));
    let range = bind_bounds(builder, &mut out, &each.range);
    let [previous, stored] = ["previous", "stored"].map(|name| builder.var(name, ty));
    for stmt in &each.body {
        match &stmt.kind {
            StmtKind::Store(place, value) if place.array == store.array => {
                let kinds =
                    [StmtKind::Assign(stored, value.clone()), StmtKind::Store(place.clone(), builder.read(stored))];
                body.extend(kinds.map(|kind| Stmt { kind, at: stmt.at }));
            }
            _ => body.push(stmt.clone()),
        }
    }
    rewrite_exprs(&mut body, &mut |expr| {
        if matches!(&expr.kind, ExprKind::Load(place) if gap(reload, place) == Some(0)) {
            expr.kind = ExprKind::Var(previous);
        }
    });
    body.push(builder.assign(previous, builder.read(stored)));
    let first = builder.assign(previous, with_value(&load(ty, reload), range.index, &range.start));
    out.push(if_any_trips(builder, &range, vec![first, for_loop(builder, range.clone(), body)]));
    Some(out)
}
