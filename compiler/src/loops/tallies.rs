//! Turns two more ways of keeping a tally into the reductions that run in lanes.
//!
//! `if c { seen = 1; }` is an `any`, and `if c { left -= 2; }` is a count. Either is applied after the loop.

use super::edit::{as_for, for_loop};
use super::rewriter::Rewriter;
use crate::analysis::fold::{self, binary, with};
use crate::analysis::forms::{is_straight, is_word};
use crate::analysis::{Affine, LoopFacts, reads_in};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::{Block, Expr, ExprKind, Stmt, StmtKind};
use codelet_ir::types::Type;

pub fn tally_afterwards(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt).filter(|each| is_straight(&each.body))?;
    let (facts, reads) = (LoopFacts::new(each.range.index, &each.body, None), reads_in(&each.body));
    let (mut before, mut body, mut after) = (Block::new(), each.body.clone(), Block::new());
    let builder = &mut rewriter.builder;
    for update in &mut body {
        let StmtKind::Assign(var, value) = update.kind.clone() else { continue };
        let old = builder.read(var);
        if reads.get(&var) != Some(&1) || each.body.iter().filter(|own| own.assigned().contains(&var)).count() > 1 {
            continue;
        }
        if let Some((condition, mark)) =
            as_choice(&value, &old).filter(|choice| facts.is_at_hand(builder.kernel, choice.1))
        {
            let seen = builder.var("seen", Type::Bool);
            before.push(builder.assign(seen, fold::truth(false)));
            update.kind = StmtKind::Assign(seen, Expr::binary(Or, builder.read(seen), condition));
            after.push(builder.assign(var, Expr::select(builder.read(seen), mark.clone(), old)));
        } else if let Some((condition, step)) = as_weighted_count(&value, &old) {
            let count = builder.var("count", old.ty);
            before.push(builder.assign(count, Expr::constant(old.ty, 0)));
            update.kind = StmtKind::Assign(count, Expr::binary(Add, builder.read(count), condition.convert(old.ty)));
            after.push(builder.assign(var, binary(Add, old, with(Mul, builder.read(count), step))));
        }
    }
    (!before.is_empty()).then(|| [before, vec![for_loop(builder, each.range.clone(), body)], after].concat())
}

/// When `value`, a select by floats, is not `usual`, and what it is then. Other conditions gain nothing from lanes.
fn as_choice<'e>(value: &'e Expr, usual: &Expr) -> Option<(Expr, &'e Expr)> {
    let ExprKind::Select(condition, yes, no) = &value.kind else { return None };
    if !condition.any(&mut |part| part.ty.is_float()) {
        return None;
    }
    if **no == *usual {
        return Some(((**condition).clone(), yes));
    }
    (**yes == *usual).then(|| (fold::not((**condition).clone()), &**no))
}

/// The condition on which `value` is `total` plus a constant other than 1, and that constant.
fn as_weighted_count(value: &Expr, total: &Expr) -> Option<(Expr, u32)> {
    if !is_word(value.ty) {
        return None;
    }
    let added = Affine::from(value).minus(&total.into());
    let [(factors, weight)] = &added.terms[..] else { return None };
    let ([term], 0) = (&factors[..], added.constant) else { return None };
    let (condition, step) = match &term.kind {
        ExprKind::Convert(truth) if truth.ty == Type::Bool => ((**truth).clone(), 1),
        _ => as_choice(term, &Expr::constant(term.ty, 0))
            .and_then(|(condition, step)| Some((condition, step.as_const()?)))?,
    };
    let step = step.wrapping_mul(*weight as u32);
    (step != 1).then_some((condition, step))
}
