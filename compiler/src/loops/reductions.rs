//! Recognises reductions: variables to which each trip joins a term, in an order that does not matter.
//!
//! Their one form is `total = op(total, term)`, as the only statement that names `total`. So `if c { n += 1; }`
//! becomes `n = n + u32(c)`, and `if c { found = true; }` becomes `found = found | c`.

use super::edit::{for_loop, rename, var_like};
use super::machine::Machine;
use super::rewriter::Rewriter;
use crate::analysis::forms::{as_fold, is_straight, is_unordered, mentions};
use crate::analysis::{LoopFacts, Trip, assigned_in, reads_in};
use codelet_ir::loops::BinaryOp::{self, *};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Block, Expr, ExprKind, Reduce, ReduceOp, Stmt, StmtKind, UnaryOp, Var};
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
    if let Some(far_end) = fold.op.of_no_halves(ty).filter(|_| builder.kernel.traps && !saturates(&fold.term)) {
        return Some(extreme_without_nan(builder, fold, far_end));
    }
    // Where no term is infinite, the far end of the halves is as good a start as NaN, and needs no mending afterwards.
    let (start, result) = match fold.op.of_no_halves(ty).filter(|_| saturates(&fold.term)) {
        Some(far_end) => (far_end, builder.read(extreme)),
        None => (fold.op.identity(ty), fold.op.finish(builder.read(extreme))),
    };
    let start = builder.assign(extreme, Expr::constant(ty, start));
    Some(vec![start, for_loop(builder, fold.range.clone(), body), builder.assign(fold.result, result)])
}

/// An extreme of halves that starts from infinity, since a NaN would trap. That stays only if some term is infinite too.
fn extreme_without_nan(builder: &mut Builder, fold: &Reduce, far_end: u32) -> Block {
    let (op, ty) = (fold.op.binary(), fold.term.ty);
    let [extreme, bound] = [(); 2].map(|()| var_like(builder, fold.result));
    let mut body = fold.body.clone();
    for (var, op) in [(extreme, op), (bound, if op == Min { Max } else { Min })] {
        body.push(builder.assign(var, Expr::binary(op, builder.read(var), fold.term.clone())));
    }
    vec![
        builder.assign(extreme, Expr::constant(ty, far_end + 1)),
        builder.assign(bound, Expr::constant(ty, far_end)),
        for_loop(builder, fold.range.clone(), body),
        builder.assign(fold.result, Expr::binary(op, builder.read(extreme), builder.read(bound))),
    ]
}

/// Whether a half comes from arithmetic, which gives no infinity.
fn saturates(half: &Expr) -> bool {
    match &half.kind {
        ExprKind::Unary(UnaryOp::Abs, operand) => saturates(operand),
        ExprKind::Binary(op, ..) => !matches!(op, Min | Max),
        kind => matches!(kind, ExprKind::Unary(..) | ExprKind::Convert(_)),
    }
}

/// The variables of a body without branches that have the form of a reduction.
pub fn folds(body: &[Stmt]) -> Vec<(Var, BinaryOp, &Expr)> {
    lone_updates(body, as_fold)
}

/// The same for floats whose terms must join in order, as in `total += x[i]`. Only the terms can be worked out in lanes.
pub fn running_totals(body: &[Stmt]) -> Vec<(Var, BinaryOp, &Expr)> {
    lone_updates(body, |stmt| as_update(stmt).filter(|_| as_fold(stmt).is_none()))
}

/// The variable, operation and term of a statement of either kind.
pub fn as_update(stmt: &Stmt) -> Option<(Var, BinaryOp, &Expr)> {
    match &stmt.kind {
        StmtKind::Assign(var, Expr { ty, kind: ExprKind::Binary(op @ (Add | Sub | Mul), a, b) }) if ty.is_float() => {
            let is_total = |operand: &Expr| operand.kind == ExprKind::Var(*var);
            let term = if is_total(a) { b } else { a };
            (is_total(a) || (is_total(b) && *op != Sub)).then_some((*var, *op, &**term))
        }
        _ => as_fold(stmt),
    }
}

fn lone_updates<'a>(
    body: &'a [Stmt],
    matches: impl Fn(&'a Stmt) -> Option<(Var, BinaryOp, &'a Expr)>,
) -> Vec<(Var, BinaryOp, &'a Expr)> {
    if !is_straight(body) {
        return Vec::new();
    }
    let reads = reads_in(body);
    let is_alone =
        |var: Var| reads[&var] == 1 && body.iter().filter(|stmt| stmt.assigned().contains(&var)).count() == 1;
    body.iter().filter_map(matches).filter(|update| is_alone(update.0)).collect()
}

/// Has a loop join its terms straight to the total that its own result would join, as that of each row does.
pub fn join_to_outer_total(_: &mut Builder, _: &Machine, block: &mut Block) {
    for at in 2..block.len() {
        let [start, Stmt { kind: StmtKind::For(each), .. }, join] = &block[at - 2..=at] else { continue };
        let Some((total, op, &Expr { ty, kind: ExprKind::Var(own) })) = as_fold(join) else { continue };
        let Some(&(_, _, term)) = folds(&each.body).iter().find(|fold| (fold.0, fold.1) == (own, op)) else { continue };
        let neutral = Update { var: own, op }.neutral(ty);
        let starts_neutral =
            matches!(&start.kind, StmtKind::Assign(var, value) if *var == own && Some(value) == neutral.as_ref());
        let is_apart = !reads_in(&block[at - 1..at]).contains_key(&total) && !assigned_in(&each.body).contains(&total);
        // What reads the loop's own result elsewhere is not known here, so the old statement stays until it is dead.
        if starts_neutral && is_apart && own != total && !reads_in(&block[at + 1..]).contains_key(&own) {
            let kind = StmtKind::Assign(total, Expr::binary(op, Expr::var(ty, total), term.clone()));
            let position = each.body.iter().position(|stmt| stmt.assigned().contains(&own)).expect("a fold assigns");
            let joined = Stmt { kind, at: each.body[position].at };
            block[at - 1].blocks_mut().remove(0).insert(position, joined);
            block[at].kind = StmtKind::Assign(total, Expr::var(ty, total));
        }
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
