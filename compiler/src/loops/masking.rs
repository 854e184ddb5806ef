//! Keeps float operations that run where the source would not from raising an exception, for code that runs with traps on.
//!
//! Where it is not needed, such an operation gets harmless operands in place of its own: `x * x` under `p` becomes
//! `select(p, x, 0) * select(p, x, 0)`. That is one `and` for each value that comes from outside.

use crate::analysis::fold;
use codelet_ir::arith::{FpControl, Fpu};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::fold::operation;
use codelet_ir::loops::{BinaryOp, Block, Expr, Kernel, StmtKind};

/// Masks the operands of selects, `&` and `|` that the source skips. Afterwards every operand may be evaluated.
pub fn mask_skipped_operands(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        if matches!(stmt.kind, StmtKind::Assume(_) | StmtKind::Assert(..) | StmtKind::Print(_)) {
            return None;
        }
        let (mut stmt, mut before) = (stmt.clone(), Block::new());
        if let StmtKind::Reduce(fold) = &mut stmt.kind {
            mask_inside(builder, &mut fold.term, &mut fold.body);
        }
        let own = if matches!(stmt.kind, StmtKind::Reduce(_)) { 2 } else { usize::MAX };
        stmt.exprs_mut().into_iter().take(own).for_each(|expr| mask_inside(builder, expr, &mut before));
        before.push(stmt);
        Some(before)
    });
}

fn mask_inside(builder: &mut Builder, expr: &mut Expr, before: &mut Block) {
    mask_under(builder, expr, &fold::truth(true), before);
}

/// `expr` is needed where `needed` holds. Gives its value elsewhere, if that is known. Conditions are bound in `before`.
fn mask_under(builder: &mut Builder, expr: &mut Expr, needed: &Expr, before: &mut Block) -> Option<u32> {
    // Both sides must stay the same.
    if let Some(mut tested) = expr.as_nan_test().cloned() {
        mask_under(builder, &mut tested, needed, before);
        expr.operands_mut().into_iter().for_each(|side| *side = tested.clone());
        return None;
    }
    let (mut idle, count) = (Vec::new(), expr.operands().len());
    for position in 0..count {
        let operand = expr.operands()[position];
        let is_skippable = operand.is_only_arithmetic() && operand.any(&mut Expr::can_raise);
        let mut needed = needed.clone();
        if is_skippable && let Some(wanted) = expr.operand_needs(position) {
            let first = expr.operands_mut().remove(0);
            if !first.operands().is_empty() {
                *first = builder.bind(before, "condition", first.clone());
            }
            let own = if wanted { first.clone() } else { fold::not(first.clone()) };
            needed = builder.bind(before, "needed", fold::binary(BinaryOp::And, needed, own));
        }
        let value = mask_under(builder, expr.operands_mut().remove(position), &needed, before);
        idle.push(value.filter(|_| expr.operand_needs(position).is_none()));
    }
    mask_operation(expr, needed, idle)
}

/// Masks all of `expr`, which is needed only where `needed` holds. Gives its value elsewhere, if that is known.
pub fn mask(expr: &mut Expr, needed: &Expr) -> Option<u32> {
    let idle = expr.operands_mut().into_iter().map(|operand| mask(operand, needed)).collect();
    mask_operation(expr, needed, idle)
}

/// The same for the outermost operation, given those values of its operands.
fn mask_operation(expr: &mut Expr, needed: &Expr, idle: Vec<Option<u32>>) -> Option<u32> {
    if needed.as_const() == Some(1) {
        return None;
    }
    if !expr.can_raise() {
        return quiet_value(expr, &idle.into_iter().collect::<Option<Vec<u32>>>()?);
    }
    let numbers = |value: f32| -> Vec<u32> {
        let number =
            |operand: &Expr| if operand.ty.is_float() { fold::float(operand.ty, value).as_const() } else { None };
        expr.operands().into_iter().map(|operand| number(operand).unwrap_or(0)).collect()
    };
    let where_unknown = |value: f32| idle.iter().zip(numbers(value)).map(|(own, other)| own.unwrap_or(other)).collect();
    // Nothing raises an exception for operands that are all 1.
    let choices: [Vec<u32>; 3] = [where_unknown(0.0), where_unknown(1.0), numbers(1.0)];
    let (value, chosen) = choices.iter().find_map(|choice| Some((quiet_value(expr, choice)?, choice)))?;
    for ((operand, own), &bits) in expr.operands_mut().into_iter().zip(idle).zip(chosen) {
        if own != Some(bits) {
            *operand = Expr::select(needed.clone(), operand.clone(), Expr::constant(operand.ty, bits));
        }
    }
    Some(value)
}

/// The value of the outermost operation, if it has one and raises nothing.
fn quiet_value(expr: &Expr, operands: &[u32]) -> Option<u32> {
    let mut fpu = Fpu::new(FpControl(0));
    operation(&mut fpu, expr, operands).filter(|_| fpu.status == 0)
}
