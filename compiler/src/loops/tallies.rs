//! Turns more ways of keeping a tally into the reductions that run in lanes.
//!
//! `if c { seen = 1; }` is an `any`, and `if c { left -= 2; }` and `if c { n += 1.0; }` are counts. Each is applied after
//! the loop.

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
    for update in &mut body {
        let StmtKind::Assign(var, value) = update.kind.clone() else { continue };
        let old = rewriter.builder.read(var);
        let (starts_at_zero, builder) = (rewriter.simplified(old.clone()).as_const() == Some(0), &mut rewriter.builder);
        let (own_reads, all_reads) = (reads_in(std::slice::from_ref(update)), reads.get(&var));
        let is_private = own_reads.get(&var) == all_reads
            && each.body.iter().filter(|own| own.assigned().contains(&var)).count() == 1;
        if !is_private || (all_reads != Some(&1) && as_float_count(&value, &old).is_none()) {
            continue;
        }
        if let Some((condition, mark)) =
            as_choice(&value, &old).filter(|choice| all_reads == Some(&1) && facts.is_at_hand(builder.kernel, choice.1))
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
        } else if let Some(condition) = as_float_count(&value, &old).filter(|_| starts_at_zero) {
            let count = builder.var("count", Type::U32);
            before.push(builder.assign(count, fold::number(0)));
            update.kind = StmtKind::Assign(count, Expr::binary(Add, builder.read(count), condition.convert(Type::U32)));
            // Past its last odd number, adding 1 to a float changes nothing.
            after.push(
                builder.assign(var, fold::convert(with(Min, builder.read(count), 1 << f32::MANTISSA_DIGITS), old.ty)),
            );
        }
    }
    (!before.is_empty()).then(|| [before, vec![for_loop(&rewriter.builder, each.range.clone(), body)], after].concat())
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

/// The condition on which `value` is the float `total` plus 1. Otherwise it is `total`, perhaps plus 0.
fn as_float_count(value: &Expr, total: &Expr) -> Option<Expr> {
    let added = |sum: &'_ Expr| match &sum.kind {
        ExprKind::Binary(Add, a, b) if sum.ty == Type::F32 && (**a == *total || **b == *total) => {
            Some(if **a == *total { (**b).clone() } else { (**a).clone() })
        }
        _ => None,
    };
    let is_free = |condition: &Expr| !condition.any(&mut |part| part == total);
    let [zero, one] = [0.0, 1.0].map(|number| fold::float(Type::F32, number));
    if let Some((condition, sum)) = as_choice(value, total) {
        return (added(sum)? == one).then_some(condition).filter(is_free);
    }
    match added(value)? {
        Expr { kind: ExprKind::Convert(truth), .. } if truth.ty == Type::Bool => Some(*truth),
        term => as_choice(&term, &zero).filter(|choice| *choice.1 == one).map(|choice| choice.0),
    }
    .filter(is_free)
}
