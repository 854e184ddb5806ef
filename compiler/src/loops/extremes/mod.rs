//! Runs minima, maxima and their positions in lanes, however the loop keeps them.
//!
//! `min` and `max` give the same in any order, and `if x > best { best = x; }` nearly does: it keeps the first of
//! two zeros, and does not flush a subnormal. So the extreme is found by a reduction, and the loop as written runs
//! again only if that is zero. A position is found after the extreme, by `locate`.

mod locate;
mod record;

use super::edit::{as_for, bind_bounds, for_loop, if_any_trips, var_like};
use super::rewriter::Rewriter;
use crate::analysis::fold::{self, binary};
use crate::analysis::forms::{has_loop, is_ordered, mentions};
use crate::analysis::{Effects, Known, Liveness, LoopFacts, Roots, Trip, assigned_in, dependence, reads_in};
use codelet_ir::loops::{BinaryOp, Block, CompareOp, Expr, For, Range, Stmt, StmtKind, Var};
use record::Record;
use std::collections::BTreeMap;

pub fn fold_extremes(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt).filter(|each| !has_loop(&each.body) && !is_ordered(&each.body))?;
    let facts = LoopFacts::new(each.range.index, &each.body, None);
    if facts.leaves || facts.carried.is_empty() || !rewriter.can_reorder(&each.range, &each.body) {
        return None;
    }
    let index = each.range.index;
    let (trip, inside) =
        (Trip::of(rewriter.kernel(), &each.body), rewriter.known.inside(Some(&each.range), &each.body));
    let mut lasting: Vec<Var> = trip.assigned().filter(|var| rewriter.liveness.outlives_trip(index, *var)).collect();
    let update =
        |var: &Var| Some((*var, rewriter.simplified_with(&inside, trip.at_end(&rewriter.builder.read(*var))?)));
    let updates: BTreeMap<Var, Expr> = lasting.iter().filter_map(update).collect();
    let source = Source { each, facts: &facts, trip: &trip, inside: &inside };

    let (mut before, mut folds, mut after) = (Block::new(), Block::new(), Block::new());
    let mut bounds = Block::new();
    let range = bind_bounds(&mut rewriter.builder, &mut bounds, &each.range);
    let mut rest: Option<Block> = None;
    for (&var, update) in &updates {
        let found = Record::of(var, &updates).map(|record| (record, None)).or_else(|| {
            let (record, held) = Record::by_position(var, update, index, |ty| rewriter.builder.var("best", ty))?;
            Some((record, Some(held)))
        });
        let Some((record, held)) = found.filter(|found| source.suits(rewriter, &found.0, found.1.as_ref())) else {
            continue;
        };
        let own: Vec<Var> = record.notes.iter().map(|note| note.0).chain([record.best]).collect();
        let Some(others) = without(rest.as_ref().unwrap_or(&each.body), &lasting, &own) else { continue };
        lasting.retain(|var| !own.contains(var));
        rest = Some(others);
        if let Some(held) = held {
            let first = rewriter.builder.assign(record.best, held);
            let search = locate::locate(rewriter, &record, &range, None, false);
            before.push(if_any_trips(&rewriter.builder, &range, [vec![first], search].concat()));
        } else if !record.notes.is_empty() {
            let is_needed = rewriter.liveness.is_result(index, record.best);
            before.extend(locate::locate(
                rewriter,
                &record,
                &range,
                Some(first_value(rewriter, record.best)),
                is_needed,
            ));
        } else {
            let Folded { start, step, end } = folded(rewriter, &record, &range);
            if source.reads_stored(&record) {
                before.extend([start, for_loop(&rewriter.builder, range.clone(), vec![step]), end]);
            } else {
                before.push(start);
                folds.push(step);
                after.push(end);
            }
        }
    }
    let body = [folds, rest?].concat();
    let mut code = [before, vec![for_loop(&rewriter.builder, range.clone(), body)], after].concat();
    // With no trips, the source would not compare a record that is NaN.
    if rewriter.kernel().traps {
        code = vec![if_any_trips(&rewriter.builder, &range, code)];
    }
    Some([bounds, code].concat())
}

/// The loop that a record is taken out of.
struct Source<'s> {
    each: &'s For,
    facts: &'s LoopFacts<'s>,
    trip: &'s Trip,
    inside: &'s Known,
}

impl Source<'_> {
    fn values<'r>(&self, record: &'r Record) -> impl Iterator<Item = &'r Expr> {
        record.notes.iter().map(|note| &note.1).chain([&record.term])
    }

    fn reads_stored(&self, record: &Record) -> bool {
        let stores = Effects { stored: self.facts.stored.clone(), ..Default::default() };
        self.values(record).any(|value| stores.changes(value))
    }

    /// Whether the record can have a loop of its own, ahead of this one, and gains from that.
    fn suits(&self, rewriter: &Rewriter, record: &Record, held: Option<&Expr>) -> bool {
        let (kernel, range) = (rewriter.kernel(), &self.each.range);
        let stands_alone = |value: &Expr| {
            !self.facts.assigned.iter().any(|var| mentions(value, *var))
                && self.trip.can_repeat(kernel, self.inside, value)
        };
        let is_nan = |part: &Expr| part.as_const().is_some_and(|bits| part.ty.is_nan(bits));
        if kernel.traps && record.term.any(&mut |part| is_nan(part)) {
            return false;
        }
        let has_lanes = record.term.ty.is_float() || rewriter.machine.has_integer_lanes;
        let reads_first = || held.is_none() && dependence::nearest(self.facts, range, &rewriter.known.ranges).is_none();
        let may_rerun = rewriter.machine.may_copy_code
            || !record.notes.is_empty()
            || record.is_kept_exactly(&first_value(rewriter, record.best));
        has_lanes && may_rerun && self.values(record).all(stands_alone) && (!self.reads_stored(record) || reads_first())
    }
}

/// The value of a variable as the loop starts.
fn first_value(rewriter: &Rewriter, var: Var) -> Expr {
    rewriter.simplified(rewriter.builder.read(var))
}

/// `body` without what computes `own`, if nothing else needs that.
fn without(body: &[Stmt], lasting: &[Var], own: &[Var]) -> Option<Block> {
    let mut rest = body.to_vec();
    let after = lasting.iter().filter(|var| !own.contains(var)).copied().collect();
    Liveness::prune(&mut rest, &Roots { after, ..Roots::default() });
    let (reads, assigned) = (reads_in(&rest), assigned_in(&rest));
    own.iter().all(|var| !reads.contains_key(var) && !assigned.contains(var)).then_some(rest)
}

/// The statements before, in and after the loop of a reduction.
struct Folded {
    start: Stmt,
    step: Stmt,
    end: Stmt,
}

fn folded(rewriter: &mut Rewriter, record: &Record, range: &Range) -> Folded {
    let is_exact = record.is_kept_exactly(&first_value(rewriter, record.best));
    let builder = &mut rewriter.builder;
    let var = var_like(builder, record.best);
    let (best, extreme) = (builder.read(record.best), builder.read(var));
    let start = builder.assign(var, best.clone());
    let step = builder.assign(var, Expr::binary(record.op, extreme.clone(), record.term.clone()));
    let keep = builder.assign(record.best, extreme.clone());
    if is_exact {
        return Folded { start, step, end: keep };
    }
    let is_not_zero = Expr::compare(CompareOp::Ne, extreme, Expr::constant(best.ty, 0));
    let condition = binary(BinaryOp::And, is_not_zero, fold::compare(CompareOp::Eq, best.clone(), best.clone()));
    let win =
        builder.when(record.wins(record.term.clone(), best), vec![builder.assign(record.best, record.term.clone())]);
    let otherwise = vec![for_loop(builder, range.clone(), vec![win])];
    Folded {
        start,
        step,
        end: builder.stmt(StmtKind::If { condition, likely: Some(true), then: vec![keep], otherwise }),
    }
}
