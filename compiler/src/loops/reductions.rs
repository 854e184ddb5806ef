//! Recognises reductions: variables to which each trip joins a term, in an order that does not matter.
//!
//! Their one form is `total = op(total, term)`, as the only statement that names `total`. So `if c { n += 1; }`
//! becomes `n = n + u32(c)`, and `if c { found = true; }` becomes `found = found | c`.

use super::edit::{for_loop, rename, var_like};
use super::rewriter::Rewriter;
use crate::analysis::forms::{as_fold, is_straight, is_unordered, mentions};
use crate::analysis::{LoopFacts, Trip, assigned_in, reads_in};
use codelet_ir::loops::BinaryOp::{self, *};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Block, Expr, ExprKind, ReduceOp, Stmt, StmtKind, Var};
use codelet_ir::types::Type;

/// The built-in `min` and `max` of floats give the same in any order, so they are loops like those that authors write.
pub fn extreme_as_loop(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let StmtKind::Reduce(fold) = &stmt.kind else { return None };
    if fold.op == ReduceOp::Sum {
        return None;
    }
    let builder = &mut rewriter.builder;
    let (extreme, ty) = (var_like(builder, fold.result), fold.term.ty);
    let mut body = fold.body.clone();
    body.push(builder.assign(extreme, Expr::binary(fold.op.binary(), builder.read(extreme), fold.term.clone())));
    let start = builder.assign(extreme, Expr::constant(ty, fold.op.identity(ty)));
    Some(vec![start, for_loop(builder, fold.range.clone(), body), builder.assign(fold.result, builder.read(extreme))])
}

/// The variables of a body without branches that have the form of a reduction.
pub fn folds(body: &[Stmt]) -> Vec<(Var, BinaryOp, &Expr)> {
    let reads = reads_in(body);
    let is_alone =
        |var: Var| reads[&var] == 1 && body.iter().filter(|stmt| stmt.assigned().contains(&var)).count() == 1;
    if is_straight(body) {
        body.iter().filter_map(as_fold).filter(|fold| is_alone(fold.0)).collect()
    } else {
        Vec::new()
    }
}

/// Gives that form to each variable of a body without branches that can have it. What computed them before is left
/// for dead-code elimination; where that fails, something else reads their values, and they are no reductions.
pub fn normalise(builder: &mut Builder, index: Var, body: &mut Block) {
    let mut carried = LoopFacts::new(index, body, None).carried;
    folds(body).into_iter().for_each(|fold| _ = carried.remove(&fold.0));
    if carried.is_empty() || !is_straight(body) {
        return;
    }
    let (trip, assigned) = (Trip::of(builder.kernel, body), assigned_in(body));
    let (mut first, mut last) = (Block::new(), Block::new());
    for var in carried {
        let total = builder.read(var);
        let Some(update) = trip.at_end(&total) else { continue };
        let ops = [Add, Or, And, Xor, Min, Max].into_iter().filter(|op| is_unordered(*op, total.ty));
        let Some((op, term)) = ops.into_iter().find_map(|op| Some((op, Update { var, op }.term(&update)?))) else {
            continue;
        };
        if assigned.iter().any(|other| mentions(&term, *other)) {
            continue;
        }
        let term = builder.bind(&mut first, "term", term);
        let scratch = var_like(builder, var);
        rename(body, var, scratch);
        first.push(builder.assign(scratch, total.clone()));
        last.push(builder.assign(var, Expr::binary(op, total, term)));
    }
    *body = [first, std::mem::take(body), last].concat();
}

struct Update {
    var: Var,
    op: BinaryOp,
}

impl Update {
    /// The term for which `value` is `op(var, term)`.
    fn term(&self, value: &Expr) -> Option<Expr> {
        let is_free = |part: &Expr| !mentions(part, self.var);
        match &value.kind {
            ExprKind::Var(var) if *var == self.var => self.neutral(value.ty),
            ExprKind::Binary(op, a, b) if *op == self.op && is_free(a) != is_free(b) => {
                let (total, term) = if is_free(a) { (b, a) } else { (a, b) };
                match total.kind {
                    ExprKind::Var(_) => Some((**term).clone()),
                    _ => Some(Expr::binary(*op, self.term(total)?, (**term).clone())),
                }
            }
            ExprKind::Binary(Sub, total, term) if self.op == Add && is_free(term) => {
                Some(Expr::binary(Sub, self.term(total)?, (**term).clone()))
            }
            ExprKind::Select(condition, a, b) if is_free(condition) => {
                Some(Expr::select((**condition).clone(), self.term(a)?, self.term(b)?))
            }
            // As in `if x[i] < 0 { found = true }`.
            ExprKind::Const(bits) if (value.ty, self.op, *bits) == (Type::Bool, Or, 1) => Some(value.clone()),
            ExprKind::Const(bits) if (value.ty, self.op, *bits) == (Type::Bool, And, 0) => Some(value.clone()),
            _ => None,
        }
    }

    /// Floats have none: even a neutral term would flush a subnormal total.
    fn neutral(&self, ty: Type) -> Option<Expr> {
        if ty.is_float() {
            return None;
        }
        let (least, greatest) = ty.limits();
        let bits = match self.op {
            Min => greatest as u32,
            Max => least as u32,
            And => u32::MAX,
            _ => 0,
        };
        Some(Expr::constant(ty, bits))
    }
}
