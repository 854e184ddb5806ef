//! Changes the shape of loops, so that more of them can be widened.

use super::workers::sum;
use super::{any_stmt, is_innermost, loop_parts};
use crate::analysis::{Access, LoopFacts, size};
use codelet_ir::loops::build::{Builder, count, trips};
use codelet_ir::loops::{Array, BinaryOp, Block, CompareOp, Expr, ExprKind, For, Kernel, Place, Range, Stmt, StmtKind};
use codelet_ir::loops::{Reduce, Var, fold, reduce, walk_mut};
use codelet_ir::signature::Shape;

/// The most trips, and the most expression nodes, of a loop that is written out.
pub const UNROLLED_TRIPS: i64 = 32;
const UNROLLED_SIZE: usize = 1200;
/// A loop that stores so many neighbouring elements fills vectors by itself.
const FILLS_VECTORS: i64 = 16;
const MOST_PEELED: i64 = 64;

pub fn rewrite_exprs(block: &mut [Stmt], rewrite: &mut impl FnMut(&mut Expr)) {
    walk_mut(block, &mut |stmt| stmt.exprs_mut().into_iter().for_each(|expr| expr.rewrite(rewrite)));
}

pub fn constant_bound(bound: &Expr) -> Option<i64> {
    bound.as_const().map(|bits| bound.ty.integer(bits))
}

/// Writes out loops of a few trips, such as the taps of a filter, so that the loop around them is innermost.
pub fn unroll_short_loops(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let (range, body, term) = loop_parts(stmt)?;
        let (start, end) = (constant_bound(&range.start)?, constant_bound(&range.end)?);
        let is_short = end - start <= UNROLLED_TRIPS
            && (end - start).max(0) as usize * size(std::slice::from_ref(stmt)) <= UNROLLED_SIZE;
        if !is_short || range.grain.is_some() || !is_innermost(body) {
            return None;
        }
        let fills = |access: &Access| access.is_store && access.stride() == Some(1);
        if end - start >= FILLS_VECTORS && LoopFacts::new(range.index, body, term).accesses.iter().any(fills) {
            return None;
        }
        let plain = if let StmtKind::Reduce(fold) = &stmt.kind {
            reduce::reduce_loop(builder, fold)
        } else {
            vec![stmt.clone()]
        };
        let written_out = plain.into_iter().flat_map(|stmt| match &stmt.kind {
            StmtKind::For(each) => (start..end).flat_map(|index| one_trip(builder, each, index as u32)).collect(),
            _ => vec![stmt],
        });
        Some(written_out.collect())
    });
}

fn one_trip(builder: &mut Builder, each: &For, index: u32) -> Block {
    let mut copy = each.body.clone();
    builder.relabel(&mut copy);
    rewrite_exprs(&mut copy, &mut |expr| {
        let bits = if expr.kind == ExprKind::Var(each.range.index) { Some(index) } else { fold::constant(expr) };
        bits.into_iter().for_each(|bits| *expr = Expr::constant(expr.ty, bits));
    });
    copy
}

/// Keeps an element in a variable while a loop updates it, as in `y[r] += a[r][i] * x[i]`.
pub fn hold_elements(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let StmtKind::For(each) = &stmt.kind else { return None };
        let prints = || any_stmt(&each.body, |stmt| matches!(stmt.kind, StmtKind::Print(_)));
        if each.range.grain.is_some() || !is_innermost(&each.body) || prints() {
            return None;
        }
        let facts = LoopFacts::new(each.range.index, &each.body, None);
        let held: Vec<&Access> =
            facts.stored.iter().filter_map(|&array| only_element(builder.kernel, &facts, array)).collect();
        if held.is_empty() || facts.leaves {
            return None;
        }
        let (mut out, mut steps, mut after, mut each) = (Block::new(), Block::new(), Block::new(), each.clone());
        each.range.start = builder.bind(&mut out, "start", each.range.start);
        each.range.end = builder.bind(&mut out, "end", each.range.end);
        for Access { place, at, .. } in held {
            let ty = builder.kernel.element_type(place.array);
            let (var, load) = (builder.var("held", ty), Expr::new(ty, ExprKind::Load(Box::new((*place).clone()))));
            replace_element(&mut each.body, place, var);
            steps.push(Stmt { kind: StmtKind::Assign(var, load), at: *at });
            after.push(Stmt { kind: StmtKind::Store((*place).clone(), builder.read(var)), at: *at });
        }
        let runs = Expr::compare(CompareOp::Lt, each.range.start.clone(), each.range.end.clone());
        steps.extend([builder.stmt(StmtKind::For(each))].into_iter().chain(after));
        out.push(builder.when(runs, steps));
        Some(out)
    });
}

/// The one element of `array` that a loop touches, if storing it after the loop can do no harm.
fn only_element<'f, 'a>(kernel: &Kernel, facts: &'f LoopFacts<'a>, array: Array) -> Option<&'f Access<'a>> {
    let accesses = || facts.accesses.iter().filter(move |access| access.place.array == array);
    let first = accesses().next()?;
    let is_fixed = first.place.exprs().into_iter().all(|expr| facts.is_invariant(expr))
        && accesses().all(|access| access.place == first.place);
    let is_own = matches!(array, Array::Field(id) if kernel.signature.field(id).shape == Shape::Scalar)
        && kernel.signature.workers() == 1;
    (is_fixed && (is_own || accesses().any(|access| access.is_store && access.every_trip))).then_some(first)
}

fn replace_element(block: &mut [Stmt], element: &Place, var: Var) {
    rewrite_exprs(block, &mut |expr| {
        if matches!(&expr.kind, ExprKind::Load(place) if **place == *element) {
            expr.kind = ExprKind::Var(var);
        }
    });
    walk_mut(block, &mut |stmt| match &stmt.kind {
        StmtKind::Store(place, value) if place == element => stmt.kind = StmtKind::Assign(var, value.clone()),
        _ => {}
    });
}

/// Gives a loop of their own to the first trips of `if i > 0 { x[i - 1] }`, which would put a stream out of range.
pub fn peel_guarded_starts(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let StmtKind::For(each) = &stmt.kind else { return None };
        let start = constant_bound(&each.range.start).filter(|_| is_innermost(&each.body))?;
        let facts = LoopFacts::new(each.range.index, &each.body, None);
        let early = facts.accesses.iter().filter(|access| !access.every_trip).filter_map(|access| {
            let stride = i64::from(access.stride().filter(|&stride| stride > 0)?);
            let first = stride * start + i64::from(access.linear.as_ref()?.1.as_constant()?);
            Some((stride - 1 - first) / stride)
        });
        let peeled = early.max().filter(|early| (1..=MOST_PEELED).contains(early))?;
        let mut out = Block::new();
        let end = builder.bind(&mut out, "end", each.range.end.clone());
        let few = Expr::binary(BinaryOp::Min, trips(each.range.start.clone(), end.clone()), count(peeled as u32));
        let middle = builder.bind(&mut out, "middle", sum(each.range.start.clone(), few));
        let mut head = For { range: Range { end: middle.clone(), ..each.range.clone() }, ..each.clone() };
        builder.relabel(&mut head.body);
        let rest = For { range: Range { start: middle, end, ..each.range.clone() }, ..each.clone() };
        out.extend([head, rest].map(|part| builder.stmt(StmtKind::For(part))));
        Some(out)
    });
}

/// Gives each loop an index of its own, by which its plan is found.
pub fn separate_indices(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let range = loop_parts(stmt)?.0;
        let info = builder.kernel.vars[range.index.0 as usize].clone();
        let (index, mut copy) = (builder.var(&info.name, info.ty), [stmt.clone()]);
        rewrite_exprs(&mut copy, &mut |expr| {
            if expr.kind == ExprKind::Var(range.index) {
                expr.kind = ExprKind::Var(index);
            }
        });
        if let StmtKind::For(For { range: own, .. }) | StmtKind::Reduce(Reduce { range: own, .. }) = &mut copy[0].kind {
            *own = Range { index, ..range.clone() };
        }
        Some(copy.into())
    });
}
