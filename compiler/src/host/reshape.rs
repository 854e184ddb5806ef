//! The last changes to loops before they are planned.

use super::deal::sum;
use crate::analysis::LoopFacts;
use crate::analysis::forms::{has_counted_loop, loop_parts};
use crate::loops::rewrite_exprs;
use codelet_ir::loops::build::{Builder, count, trips};
use codelet_ir::loops::{BinaryOp, Block, Expr, ExprKind, For, Kernel, Range, Reduce, StmtKind};

const MOST_PEELED: i64 = 64;

pub fn constant_bound(bound: &Expr) -> Option<i64> {
    bound.as_const().map(|bits| bound.ty.integer(bits))
}

/// Gives a loop of their own to the first trips of `if i > 0 { x[i - 1] }`, which would put a stream out of range.
pub fn peel_guarded_starts(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let StmtKind::For(each) = &stmt.kind else { return None };
        let start = constant_bound(&each.range.start).filter(|_| !has_counted_loop(&each.body))?;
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
