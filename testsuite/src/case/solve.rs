//! Nudges the members and lengths of a generated case until its `requires` hold.

use codelet_ir::arguments::Data;
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind};
use codelet_ir::signature::{Dimension, Extent, Shape, Signature};
use codelet_runtime::fields::evaluate;
use codelet_runtime::number::{Literal, Number, nearest, value};

use super::Case;
use crate::random::Lcg;

/// Mending one condition may break another.
const ROUNDS: usize = 12;

/// Returns the case's shapes once every condition holds, or `None` if that was not reached.
pub fn satisfy(case: &mut Case, signature: &Signature, random: &mut Lcg) -> Option<Vec<Data>> {
    let conditions: Vec<&Expr> = signature.requires.iter().flat_map(|(condition, _)| conjuncts(condition)).collect();
    for _ in 0..ROUNDS + 2 * conditions.len() {
        // A member that is still too large for the field it sizes is given up on, like any dead end.
        let mut shapes = case.shapes(signature, &mut Lcg(case.seed)).ok()?;
        let mut eval = |expr: &Expr| evaluate(signature, expr, &mut shapes).ok().map(|bits| value(expr.ty, bits));
        let Some(broken) = conditions.iter().find(|condition| eval(condition) != Some(1.0)) else {
            return fit_rows(case, signature, shapes);
        };
        let (unknown, wanted) = mend(broken, &mut eval, random)?;
        assign(case, signature, unknown, wanted)?;
    }
    None
}

/// Rows whose length is computed were only counted, since the members were not yet known.
fn fit_rows(case: &mut Case, signature: &Signature, mut shapes: Vec<Data>) -> Option<Vec<Data>> {
    for field in &signature.fields {
        if let Shape::Rows { inner: Dimension { extent: Extent::Computed(len), .. }, .. } = &field.shape
            && let Some(rows) = case.fields.get_mut(&field.name).and_then(|spec| spec.rows.as_mut())
        {
            rows.fill(evaluate(signature, len, &mut shapes).ok()?);
        }
    }
    case.shapes(signature, &mut Lcg(case.seed)).ok()
}

fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match &condition.kind {
        ExprKind::Binary(BinaryOp::And, left, right) => [conjuncts(left), conjuncts(right)].concat(),
        _ => vec![condition],
    }
}

/// A member or a length, and a value for it that makes `condition` true.
fn mend<'a>(
    condition: &'a Expr,
    eval: &mut impl FnMut(&Expr) -> Option<f64>,
    random: &mut Lcg,
) -> Option<(&'a Expr, f64)> {
    let (op, left, right) = match &condition.kind {
        ExprKind::Member(_) => return Some((condition, 1.0)),
        ExprKind::Binary(BinaryOp::Or, left, right) => return mend(random.pick(&[left, right]), eval, random),
        ExprKind::Compare(op, left, right) => (*op, &**left, &**right),
        _ => return None,
    };
    let mut sides = [(left, right, 1.0), (right, left, -1.0)];
    sides.rotate_left(random.below(2) as usize);
    sides.into_iter().find_map(|(side, other, sign)| {
        let bound = eval(other)?;
        let (upward, strict) = match op {
            CompareOp::Eq => return invert(side, bound, eval),
            CompareOp::Ne => (true, true),
            CompareOp::Lt | CompareOp::Le => (sign < 0.0, op == CompareOp::Lt),
            CompareOp::Gt | CompareOp::Ge => (sign > 0.0, op == CompareOp::Gt),
        };
        let wanted = if side.ty.is_float() {
            bound + f64::from(1 + random.below(64)) / if upward { 64.0 } else { -64.0 }
        } else if upward {
            bound + f64::from(u32::from(strict) + random.below(3))
        } else {
            let highest = bound - f64::from(strict);
            highest - f64::from(random.below(2) * random.below(highest as u32 + 1))
        };
        invert(side, wanted, eval)
    })
}

/// A member or a length within `expr`, and the value for it that gives `expr` the value `wanted`.
fn invert<'a>(expr: &'a Expr, wanted: f64, eval: &mut impl FnMut(&Expr) -> Option<f64>) -> Option<(&'a Expr, f64)> {
    match &expr.kind {
        ExprKind::Member(_) | ExprKind::Len(_, None) => Some((expr, wanted)),
        ExprKind::Convert(operand) => invert(operand, wanted, eval),
        ExprKind::Binary(op, left, right) => {
            let (left, right) =
                if left.as_const().is_some() && *op != BinaryOp::Sub { (right, left) } else { (left, right) };
            let (old, other) = (eval(left)?, eval(right)?);
            let wanted = match op {
                BinaryOp::Add => wanted - other,
                BinaryOp::Sub => wanted + other,
                BinaryOp::Mul => wanted / other,
                BinaryOp::Div => wanted * other,
                BinaryOp::Rem => (old / other).ceil() * other + wanted,
                BinaryOp::And => (old / (other + 1.0)).ceil() * (other + 1.0) + wanted,
                _ => return None,
            };
            (expr.ty.is_float() || wanted.fract() == 0.0).then(|| invert(left, wanted, eval))?
        }
        _ => None,
    }
}

fn assign(case: &mut Case, signature: &Signature, unknown: &Expr, wanted: f64) -> Option<()> {
    let (ExprKind::Member(id) | ExprKind::Len(id, _)) = unknown.kind else { return None };
    let field = signature.field(id);
    let spec = case.fields.get_mut(&field.name)?;
    Number::Value(wanted).bits(unknown.ty).ok()?;
    match (&field.shape, &mut spec.rows) {
        (Shape::Member, _) => *spec = Literal::from(value(field.ty, nearest(field.ty, wanted))).into(),
        (_, Some(rows)) if wanted <= 4096.0 => rows.resize(wanted as usize, rows.last().copied().unwrap_or(1)),
        (Shape::Vector(_), _) => spec.len = Some(wanted as u32),
        _ => return None,
    }
    Some(())
}
