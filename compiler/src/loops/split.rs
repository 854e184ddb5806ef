//! Makes a nest of a flat loop that takes its index apart with `/` and `%`, so that no trip divides.
//!
//! A counter that wraps round at the end of each row is such a remainder too.

use super::edit::{as_for, copied, for_loop, rewrite_exprs};
use super::rewriter::Rewriter;
use crate::analysis::fold::{self, binary};
use crate::analysis::{Affine, LoopFacts, Trip, nodes, size, stored_in};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::{Array, Block, CompareOp, Expr, ExprKind, For, Range, Stmt, StmtKind, Var, walk_exprs};
use codelet_ir::types::Type;

/// The most expression nodes in a body that is copied for a last, short row.
const LARGEST_COPY: usize = 240;

pub fn split_flat_loop(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt).filter(|each| each.range.start == fold::number(0))?;
    let division = first_division(rewriter, each, &LoopFacts::new(each.range.index, &each.body, None))?;
    split_by(rewriter, each, &division)
}

fn split_by(rewriter: &mut Rewriter, each: &For, division: &Expr) -> Option<Block> {
    let pitch = division.operands()[1].clone();
    let (ranges, length) = (&rewriter.known.ranges, Affine::from(&each.range.end));
    let product = length.divided(&(&pitch).into()).filter(|(_, rest)| *rest == Affine::number(0));
    let rows = product.map(|(rows, _)| rows).filter(|_| rewriter.can_drop(&each.range.end));
    let cannot_wrap = |rows: &Affine| ranges.is_not_negative(&rows.exact()) && ranges.fits(&length.exact(), Type::U32);
    let whole_rows = rows.clone().filter(cannot_wrap);
    if let Some(grain) = each.range.grain {
        let is_word =
            |array: &Array| matches!(array, Array::Field(_)) && rewriter.kernel().element_type(*array).size() == 4;
        let can_deal_rows = whole_rows.is_some()
            && rewriter.place.loops == 0
            && rewriter.known.sharing.can_deal_anew(&each.body)
            && stored_in(&each.body).iter().all(|array| {
                is_word(array) || matches!(array, Array::Field(_)) && ranges.is_multiple(&(&pitch).into(), grain)
            });
        if !can_deal_rows {
            return None;
        }
    }
    let has_columns = fold::compare(CompareOp::Ne, pitch.clone(), fold::number(0));
    let may_copy = rewriter.machine.may_copy_code && size(&each.body) <= LARGEST_COPY;
    let (then, otherwise) = match whole_rows {
        Some(rows) => (vec![nest(rewriter, each, &pitch, rows.to_expr())], Block::new()),
        // Two short sides cannot wrap. A long one would leave room on the tile for just a few rows or columns.
        None if let Some(rows) = rows.filter(|_| may_copy && rewriter.machine.longest_array < 1 << 20) => {
            let is_short = |side: Expr| fold::compare(CompareOp::Lt, side, fold::number(0xFFFF));
            let condition = binary(And, has_columns, binary(And, is_short(rows.to_expr()), is_short(pitch.clone())));
            let then = vec![nest(rewriter, each, &pitch, rows.to_expr())];
            let otherwise = vec![for_loop(&rewriter.builder, each.range.clone(), each.body.clone())];
            return Some(vec![rewriter.builder.stmt(StmtKind::If { condition, likely: Some(true), then, otherwise })]);
        }
        None if may_copy => {
            // With no columns the first trip divides by zero, unless the source guards against that.
            let is_fault = rewriter.can_drop(division) && Trip::of(rewriter.kernel(), &each.body).evaluates(division);
            (
                with_short_row(rewriter, each, &pitch),
                if is_fault {
                    Block::new()
                } else {
                    vec![for_loop(&rewriter.builder, each.range.clone(), each.body.clone())]
                },
            )
        }
        None => return None,
    };
    Some(vec![rewriter.builder.stmt(StmtKind::If { condition: has_columns, likely: Some(true), then, otherwise })])
}

/// The same for a loop that keeps its row and column by `c += 1; if c == cols { c = 0; r += 1; }`.
pub fn split_at_wrap(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt).filter(|each| each.range.start == fold::number(0) && each.range.grain.is_none())?;
    let (trip, inside) =
        (Trip::of(rewriter.kernel(), &each.body), rewriter.known.inside(Some(&each.range), &each.body));
    let update = |var: Var| {
        let name = Expr::var(Type::U32, var);
        let value = trip.at_end(&name).filter(|_| rewriter.kernel().var_type(var) == Type::U32)?;
        match rewriter.simplified_with(&inside, value).kind {
            ExprKind::Select(wraps, yes, no) => Some((name, *wraps, *yes, *no)),
            _ => None,
        }
    };
    let updates: Vec<_> = trip.assigned().filter_map(update).collect();
    let is_next = |value: &Expr, name: &Expr| Affine::from(value).above(&name.into()) == Some(1);
    let (column, wraps, pitch) = updates.iter().find_map(|(name, wraps, yes, no)| {
        let pitch = match &wraps.kind {
            ExprKind::Compare(CompareOp::Eq, next, pitch) if is_next(next, name) => pitch,
            ExprKind::Compare(CompareOp::Eq | CompareOp::Le, pitch, next) if is_next(next, name) => pitch,
            _ => return None,
        };
        let counts_up =
            *yes == fold::number(0) && is_next(no, name) && rewriter.simplified(name.clone()) == fold::number(0);
        (counts_up && pitch.ty == Type::U32).then_some((name, wraps, &**pitch))
    })?;
    let is_fixed = LoopFacts::new(each.range.index, &each.body, None).is_at_hand(rewriter.kernel(), pitch);
    if !is_fixed || !rewriter.machine.may_copy_code || size(&each.body) > LARGEST_COPY {
        return None;
    }

    let builder = &mut rewriter.builder;
    let mut before = Block::new();
    let end = builder.bind(&mut before, "end", each.range.end.clone());
    let mut counters = vec![(column, Rem, fold::number(0))];
    for (row, ..) in updates.iter().filter(|(name, own, yes, no)| own == wraps && no == name && is_next(yes, name)) {
        counters.push((row, Div, builder.bind(&mut before, "first", row.clone())));
    }
    let after_trips = |trips: Expr| -> Block {
        let values = counters.iter().filter_map(|(name, op, first)| match name.kind {
            ExprKind::Var(var) => Some((var, binary(Add, first.clone(), binary(*op, trips.clone(), pitch.clone())))),
            _ => None,
        });
        values.map(|(var, value)| builder.assign(var, value)).collect()
    };
    let (mut body, after) = (after_trips(builder.read(each.range.index)), after_trips(end));
    body.extend(copied(builder, &each.body));
    let flat = For { body, ..each.clone() };
    let nest = split_by(rewriter, &flat, &binary(Rem, rewriter.builder.read(each.range.index), pitch.clone()))?;
    let condition = fold::compare(CompareOp::Ne, pitch.clone(), fold::number(0));
    let (then, otherwise) = ([before, nest, after].concat(), vec![stmt.clone()]);
    Some(vec![rewriter.builder.stmt(StmtKind::If { condition, likely: Some(true), then, otherwise })])
}

/// The division of the index by the least invariant. A constant is cheap to divide by, unless that picks elements.
fn first_division(rewriter: &Rewriter, each: &For, facts: &LoopFacts) -> Option<Expr> {
    let mut divisions = Vec::new();
    walk_exprs(&each.body, &mut |expr| {
        let ExprKind::Binary(Div | Rem, index, pitch) = &expr.kind else { return };
        if index.kind != ExprKind::Var(facts.index) || !facts.is_at_hand(rewriter.kernel(), pitch) {
            return;
        }
        let picks_elements = || facts.accesses.iter().any(|access| access.place.index.any(&mut |part| part == expr));
        if pitch.as_const().is_none_or(|pitch| pitch > 1 && picks_elements()) {
            divisions.push(expr);
        }
    });
    let order = |division: &&Expr| (nodes(division), division.operands()[1].as_const());
    divisions.into_iter().min_by_key(order).cloned()
}

fn nest(rewriter: &mut Rewriter, each: &For, pitch: &Expr, rows: Expr) -> Stmt {
    let index = rewriter.builder.var("row", Type::U32);
    let body = vec![row(rewriter, each, pitch, Expr::var(Type::U32, index), pitch.clone())];
    let range =
        Range { index, start: fold::number(0), end: rows, grain: each.range.grain.map(|_| 1), is_promised: false };
    for_loop(&rewriter.builder, range, body)
}

fn with_short_row(rewriter: &mut Rewriter, each: &For, pitch: &Expr) -> Block {
    let mut out = Block::new();
    let length = rewriter.builder.bind(&mut out, "length", each.range.end.clone());
    let rows = rewriter.builder.bind(&mut out, "rows", binary(Div, length.clone(), pitch.clone()));
    let rest = match pitch.as_const() {
        Some(_) => binary(Rem, length, pitch.clone()),
        None => binary(Sub, length, binary(Mul, rows.clone(), pitch.clone())),
    };
    out.extend([nest(rewriter, each, pitch, rows.clone()), row(rewriter, each, pitch, rows, rest)]);
    out
}

/// The loop over the first `columns` of one row.
fn row(rewriter: &mut Rewriter, each: &For, pitch: &Expr, row: Expr, columns: Expr) -> Stmt {
    let builder = &mut rewriter.builder;
    let index = builder.var("column", Type::U32);
    let (column, flat) = (builder.read(index), builder.read(each.range.index));
    let mut body = copied(builder, &each.body);
    rewrite_exprs(&mut body, &mut |expr| match &expr.kind {
        ExprKind::Binary(op @ (Div | Rem), dividend, divisor) if **dividend == flat && **divisor == *pitch => {
            *expr = if *op == Div { row.clone() } else { column.clone() };
        }
        _ => {}
    });
    body.insert(0, builder.assign(each.range.index, binary(Add, binary(Mul, row, pitch.clone()), column)));
    for_loop(builder, Range { index, start: fold::number(0), end: columns, grain: None, is_promised: false }, body)
}
