//! Makes a counted loop of a `while` or `loop` whose trips can be worked out before it starts.
//!
//! One of its exits, at the top or at the bottom, must compare a value that moves evenly with a bound that stays.
//! Its counters remain variables, for `induction`. Where the value could wrap past the bound, the loop as written
//! is kept for that case. Indices are unsigned where they can be.

use super::edit::{as_for, copied, for_loop, substituted};
use super::rewriter::Rewriter;
use crate::analysis::fold::{self, binary, with};
use crate::analysis::forms::{as_exit_test, chain, has_loop};
use crate::analysis::{Affine, Exact, Trip, size};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::build::trips;
use codelet_ir::loops::{Block, CompareOp, Expr, ExprKind, Range, Stmt, StmtKind};
use codelet_ir::types::Type;

/// The most expression nodes in a loop that is kept in both forms.
const LARGEST_COPY: usize = 160;

/// The loop goes on while `op` holds between a value that starts at `first`, and `bound`.
struct Test {
    op: CompareOp,
    first: Expr,
    step: Affine,
    bound: Expr,
}

/// A range with as many trips as the test passes, if `is_exact` holds.
struct Count {
    start: Expr,
    end: Expr,
    is_exact: Expr,
}

pub fn count_trips(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let StmtKind::Loop(body) = &stmt.kind else { return None };
    if rewriter.place.is_in_lockstep {
        return None;
    }
    let trip = Trip::of(rewriter.kernel(), body);
    let leading = body.iter().map_while(as_exit_test).count();
    let last = body.len().checked_sub(1).filter(|last| *last >= leading);
    (0..leading).chain(last).find_map(|position| by_exit(rewriter, stmt, &trip, position, position >= leading))
}

/// A signed index that is never negative becomes unsigned, as other indices are.
pub fn count_unsigned(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt).filter(|each| each.range.start.ty == Type::I32)?;
    let (range, ranges) = (&each.range, &rewriter.known.ranges);
    if ![&range.start, &range.end].into_iter().all(|bound| ranges.is_not_negative(&ranges.exact(bound))) {
        return None;
    }
    let builder = &mut rewriter.builder;
    let name = builder.kernel.vars[range.index.0 as usize].name.clone();
    let index = builder.var(&name, Type::U32);
    let body = substituted(builder, &each.body, range.index, &Expr::var(Type::U32, index).convert(Type::I32));
    let [start, end] = [&range.start, &range.end].map(|bound| fold::convert(bound.clone(), Type::U32));
    Some(vec![for_loop(builder, Range { index, start, end, grain: range.grain, is_promised: false }, body)])
}

fn by_exit(rewriter: &mut Rewriter, stmt: &Stmt, trip: &Trip, position: usize, is_last: bool) -> Option<Block> {
    let body = stmt.blocks()[0];
    let (condition, arm) = as_exit_test(&body[position])?;
    // The last round makes no test but the one that counts, so those before it must do no more than it does.
    let is_alike = |earlier: &Stmt| {
        as_exit_test(earlier).is_some_and(|(condition, own)| {
            rewriter.can_drop(condition) && own.iter().map(|stmt| &stmt.kind).eq(arm.iter().map(|stmt| &stmt.kind))
        })
    };
    if !is_last && !body[..position].iter().all(is_alike) {
        return None;
    }
    let mut reasons = chain(Or, condition);
    let (which, count) = reasons.iter().enumerate().find_map(|(which, reason)| {
        let mut test = as_test(rewriter, trip, reason)?;
        let is_at_hand = position == 0 && !is_last || rewriter.known.can_speculate(rewriter.kernel(), reason);
        if is_last {
            test.first = binary(Add, test.first.clone(), fold::convert(test.step.to_expr(), test.first.ty));
        }
        test.first = rewriter.simplified(test.first);
        let count = if is_at_hand { count(rewriter, &test)? } else { return None };
        Some((which, if is_last { one_more(count) } else { count }))
    })?;
    reasons.remove(which);
    let is_exact = rewriter.simplified(count.is_exact);
    let may_copy = rewriter.machine.may_copy_code && !has_loop(body) && size(body) <= LARGEST_COPY;
    if !reasons.iter().all(|reason| rewriter.can_drop(reason))
        || is_exact.as_const().map_or(!may_copy, |holds| holds == 0)
    {
        return None;
    }

    let names_fault = !rewriter.can_drop(condition);
    let builder = &mut rewriter.builder;
    if names_fault {
        builder.at = body[position].at;
    }
    let mut round = copied(builder, body);
    *round[position].exprs_mut()[0] = reasons.into_iter().cloned().fold(fold::truth(false), |a, b| binary(Or, a, b));
    let range = Range {
        index: builder.var("trip", count.start.ty),
        start: count.start,
        end: count.end,
        grain: None,
        is_promised: false,
    };
    let then = [vec![for_loop(builder, range, round)], copied(builder, arm)].concat();
    let rarely = StmtKind::If {
        condition: fold::not(is_exact),
        likely: Some(false),
        then: vec![stmt.clone()],
        otherwise: Block::new(),
    };
    Some([vec![builder.stmt(rarely)], then].concat())
}

fn as_test(rewriter: &Rewriter, trip: &Trip, exit: &Expr) -> Option<Test> {
    let ExprKind::Compare(op, a, b) = &exit.kind else { return None };
    let (op, moving, bound) = match (trip.changes(a), trip.changes(b)) {
        (true, false) => (*op, a, b),
        (false, true) => (mirrored(*op), b, a),
        _ => return None,
    };
    let step = trip.step(rewriter.kernel(), moving)?;
    Some(Test { op: fold::opposite(op), first: (**moving).clone(), step, bound: (**bound).clone() })
}

fn mirrored(op: CompareOp) -> CompareOp {
    use CompareOp::*;
    match op {
        Lt => Gt,
        Le => Ge,
        Gt => Lt,
        Ge => Le,
        Eq | Ne => op,
    }
}

fn from_zero(end: Expr, is_exact: Expr) -> Count {
    Count { start: fold::number(0), end, is_exact }
}

fn count(rewriter: &Rewriter, test: &Test) -> Option<Count> {
    let Some(step) = test.step.as_constant() else { return count_pitches(rewriter, test) };
    let (ty, first, bound) = (test.first.ty, test.first.clone(), test.bound.clone());
    let is_strict = match (test.op, step) {
        (CompareOp::Ne, 1 | -1) => {
            let distance = if step == 1 { binary(Sub, bound, first) } else { binary(Sub, first, bound) };
            return Some(from_zero(fold::convert(distance, Type::U32), fold::truth(true)));
        }
        (CompareOp::Lt, 1..) | (CompareOp::Gt, ..0) => true,
        (CompareOp::Le, 1..) | (CompareOp::Ge, ..0) => false,
        _ => return None,
    };
    // The value may pass the bound by this much, and must not wrap in doing so.
    let (size, (least, greatest)) = (step.unsigned_abs(), ty.limits());
    let overshoot = i64::from(size) - i64::from(is_strict);
    let limit = Expr::constant(ty, if step > 0 { greatest - overshoot } else { least + overshoot } as u32);
    let is_exact = match overshoot {
        0 => fold::truth(true),
        _ => fold::compare(if step > 0 { CompareOp::Le } else { CompareOp::Ge }, bound.clone(), limit),
    };
    let stop = with(if step > 0 { Add } else { Sub }, bound, u32::from(!is_strict));
    if step == 1 {
        return Some(Count { start: first, end: stop, is_exact });
    }
    let distance = if step > 0 { trips(first, stop) } else { trips(stop, first) };
    Some(from_zero(with(Div, with(Add, distance, size - 1), size), is_exact))
}

/// `k` goes from within the first row of a matrix to its end, a row at a time.
fn count_pitches(rewriter: &Rewriter, test: &Test) -> Option<Count> {
    let (ranges, bound) = (&rewriter.known.ranges, Affine::from(&test.bound));
    let (rows, rest) = bound.divided(&test.step)?;
    let column = ranges.exact(&test.first);
    let is_counted = (test.op, test.first.ty) == (CompareOp::Lt, Type::U32)
        && rest == Affine::number(0)
        && ranges.is_not_negative(&rows.exact())
        && ranges.fits(&bound.exact(), Type::U32)
        && ranges.is_not_negative(&test.step.exact().minus(&column).minus(&Exact::number(1)));
    let is_exact = fold::compare(CompareOp::Le, test.bound.clone(), fold::number(1 << 31));
    is_counted.then(|| from_zero(rows.to_expr(), is_exact))
}

/// A test at the bottom follows a trip that it does not count.
fn one_more(count: Count) -> Count {
    let passed = trips(count.start, count.end);
    let has_room = fold::compare(CompareOp::Lt, passed.clone(), fold::number(u32::MAX));
    from_zero(with(Add, passed, 1), binary(And, count.is_exact, has_room))
}
