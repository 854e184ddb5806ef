//! Makes a nest of a flat loop that takes its index apart with `/` and `%`, so that no trip divides.

use super::edit::{as_for, copied, for_loop, rewrite_exprs};
use super::rewriter::Rewriter;
use crate::analysis::fold::{self, binary};
use crate::analysis::{Affine, LoopFacts, Sharing, Trip, nodes, size};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::{Array, Block, CompareOp, Expr, ExprKind, For, Range, Stmt, StmtKind, walk_exprs};
use codelet_ir::types::Type;

/// The most expression nodes in a body that is copied for a last, short row.
const LARGEST_COPY: usize = 240;

pub fn split_flat_loop(rewriter: &mut Rewriter, sharing: &Sharing, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt).filter(|each| each.range.start == fold::number(0))?;
    let facts = LoopFacts::new(each.range.index, &each.body, None);
    let division = first_division(rewriter, each, &facts)?;
    let pitch = division.operands()[1].clone();
    let (ranges, length) = (&rewriter.known.ranges, Affine::from(&each.range.end));
    let whole_rows = length.divided(&(&pitch).into()).filter(|(rows, rest)| {
        *rest == Affine::number(0)
            && ranges.is_not_negative(&rows.exact())
            && ranges.fits(&length.exact(), Type::U32)
            && rewriter.can_drop(&each.range.end)
    });
    if let Some(grain) = each.range.grain {
        let is_word =
            |array: &Array| matches!(array, Array::Field(_)) && rewriter.kernel().element_type(*array).size() == 4;
        let can_deal_rows = whole_rows.is_some()
            && rewriter.place.loops == 0
            && sharing.can_deal_anew(std::slice::from_ref(stmt))
            && !facts.assigned.iter().any(|var| rewriter.liveness.outlives_trip(each.range.index, *var))
            && facts.stored.iter().all(|array| {
                is_word(array) || matches!(array, Array::Field(_)) && ranges.is_multiple(&(&pitch).into(), grain)
            });
        if !can_deal_rows {
            return None;
        }
    }
    let has_columns = fold::compare(CompareOp::Ne, pitch.clone(), fold::number(0));
    let (then, otherwise) = match whole_rows {
        Some((rows, _)) => (vec![nest(rewriter, each, &pitch, rows.to_expr())], Block::new()),
        None if rewriter.machine.may_copy_code && size(&each.body) <= LARGEST_COPY => {
            // With no columns the first trip divides by zero, unless the source guards against that.
            let is_fault = rewriter.can_drop(&division) && Trip::of(rewriter.kernel(), &each.body).evaluates(&division);
            (with_short_row(rewriter, each, &pitch), if is_fault { Block::new() } else { vec![stmt.clone()] })
        }
        None => return None,
    };
    Some(vec![rewriter.builder.stmt(StmtKind::If { condition: has_columns, likely: Some(true), then, otherwise })])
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
    let range = Range { index, start: fold::number(0), end: rows, grain: each.range.grain.map(|_| 1) };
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
    for_loop(builder, Range { index, start: fold::number(0), end: columns, grain: None }, body)
}
