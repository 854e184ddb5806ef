//! Induction-variable substitution: writes a loop's own counters as functions of its index.
//!
//! Each trip then starts by working them out, so trips no longer depend on each other through them, and what they
//! index is a stream. A counter that an inner loop steps follows in turn, since that loop now adds to it just once.

use super::edit::{as_for, bind_bounds, for_loop, with_value};
use super::if_conversion::{Speculation, convert};
use super::machine::Machine;
use super::rewriter::Rewriter;
use crate::analysis::fold::{self, binary};
use crate::analysis::forms::{has_loop, is_straight, is_word, mentions};
use crate::analysis::{Affine, LoopFacts, Trip, dependence};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::build::{Builder, trips};
use codelet_ir::loops::{Block, Expr, ExprKind, Stmt, StmtKind, Var};
use codelet_ir::types::Type;

pub fn substitute_counters(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    // In a shared loop a counter counts only one worker's trips.
    let each = as_for(stmt).filter(|each| each.range.grain.is_none())?;
    let (index, trip) = (each.range.index, Trip::of(rewriter.kernel(), &each.body));
    let as_counter = |var: Var| {
        let step = trip.step(rewriter.kernel(), &rewriter.builder.read(var))?;
        let is_even = !step.factors().any(|factor| mentions(factor, index));
        is_even.then_some((var, step))
    };
    let counters: Vec<(Var, Affine)> = trip.assigned().filter_map(as_counter).collect();
    if counters.is_empty() {
        return None;
    }
    let goes_on = counters.iter().all(|counter| rewriter.liveness.is_result(index, counter.0));

    let builder = &mut rewriter.builder;
    let (mut out, mut body, mut after) = (Block::new(), Block::new(), Block::new());
    let range = bind_bounds(builder, &mut out, &each.range);
    let done = fold::convert(binary(Sub, builder.read(index), range.start.clone()), Type::U32);
    for (var, step) in counters {
        let first = builder.bind(&mut out, "first", builder.read(var));
        let after_trips =
            |count: Expr| binary(Add, first.clone(), fold::convert(binary(Mul, count, step.to_expr()), first.ty));
        body.push(builder.assign(var, after_trips(done.clone())));
        after.push(builder.assign(var, after_trips(trips(range.start.clone(), range.end.clone()))));
    }
    body.extend_from_slice(&each.body);
    out.push(for_loop(builder, range, body));
    // A loop that cannot have lanes gains nothing, and the pointer that a counter becomes can serve the next loop too.
    if goes_on
        && !rewriter.machine.compares_streams
        && !has_loop(&each.body)
        && !could_have_lanes(rewriter, out.clone())
    {
        return None;
    }
    Some([out, after].concat())
}

/// Whether the loop that ends `block` can lose its branches, and has no trip that needs the store of the one before.
fn could_have_lanes(rewriter: &mut Rewriter, block: Block) -> bool {
    let converted = rewriter.trial(block, |rewriter, stmt| {
        convert(&mut rewriter.builder, stmt, Speculation::Proved(&rewriter.known)).map(|converted| converted.code)
    });
    let Some(each) = converted.last().and_then(as_for) else { return false };
    let facts = LoopFacts::new(each.range.index, &each.body, None);
    let nearest = dependence::nearest(&facts, &each.range, &rewriter.known.ranges);
    (facts.leaves || is_straight(&each.body)) && nearest.is_none_or(|nearest| nearest.distance > 1)
}

/// Moves `n += 1` below the stores that follow it, so that `n += 1; y[n - 1] = v;` is `y[n] = v; n += 1;`.
pub fn sink_increments(_: &mut Builder, _: &Machine, block: &mut Block) {
    for position in 1..block.len() {
        let [increment, store] = &mut block[position - 1..=position] else { return };
        let (StmtKind::Assign(var, value), StmtKind::Store(..)) = (&increment.kind, &store.kind) else { continue };
        let is_increment = matches!(&value.kind, ExprKind::Binary(Add | Sub, old, step)
            if is_word(value.ty) && old.kind == ExprKind::Var(*var) && step.as_const().is_some());
        if is_increment {
            store.exprs_mut().into_iter().for_each(|expr| *expr = with_value(expr, *var, value));
            block.swap(position - 1, position);
        }
    }
}
