//! Chooses the loops whose trips draw together, so that one instruction of the generator serves several.

use crate::analysis::{LoopFacts, dependence, reads_in};
use crate::front::fold;
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::lockstep::draws;
use codelet_ir::loops::*;
use codelet_ir::types::Type;

/// Whether this is a `for` that draws until it succeeds, or has tried often enough.
fn is_retry(each: &For) -> bool {
    each.range.grain.is_none() && draws(&each.body) && LoopFacts::new(each.range.index, &each.body, None).leaves
}

pub fn choose_lockstep(kernel: &mut Kernel) {
    let mut all_reads = reads_in(kernel.body.as_deref().unwrap_or_default());
    all_reads.extend(kernel.result.map(|result| (result, usize::MAX)));
    Builder::replace(kernel, |builder, stmt| {
        let StmtKind::For(each) = &stmt.kind else { return None };
        let mut is_plain = draws(&each.body);
        walk(&each.body, &mut |stmt| match &stmt.kind {
            StmtKind::For(inner) => is_plain = is_plain && is_retry(inner),
            StmtKind::Reduce(_) | StmtKind::Print(_) => is_plain = false,
            _ => is_plain &= !stmt.is_wait(),
        });
        let facts = is_plain.then(|| LoopFacts::new(each.range.index, &each.body, None))?;
        let own_reads = reads_in(&each.body);
        let escapes = facts.assigned.iter().any(|var| own_reads.get(var) != all_reads.get(var));
        if escapes || facts.leaves || !facts.carried.is_empty() || !dependence::are_plainly_independent(&facts) {
            return None;
        }
        let is_narrow = facts.stored.iter().any(|array| builder.kernel.element_type(*array).size() <= 2);
        let body = prepare(builder, &each.body, &facts);
        Some(vec![Stmt {
            kind: StmtKind::For(For { range: each.range.clone(), lockstep: if is_narrow { 4 } else { 2 }, body }),
            ..*stmt
        }])
    });
}

/// Rewrites what lanes cannot do together: a counted loop, and a chance that differs between them.
fn prepare(builder: &mut Builder, block: &[Stmt], facts: &LoopFacts) -> Block {
    let mut out = Block::new();
    for stmt in block {
        let mut stmt = stmt.clone();
        for inner in stmt.blocks_mut() {
            *inner = prepare(builder, inner, facts);
        }
        builder.at = stmt.at;
        match stmt.kind {
            StmtKind::For(For { range, body, .. }) => {
                let label = builder.label();
                out.push(builder.assign(range.index, range.start));
                let (index, end) = (builder.read(range.index), builder.bind(&mut out, "end", range.end));
                let is_done = fold::compare(CompareOp::Ge, index.clone(), end);
                let mut trip = vec![builder.when(is_done, vec![builder.stmt(StmtKind::Leave(label))])];
                trip.extend(body);
                trip.push(builder.assign(range.index, fold::with(BinaryOp::Add, index, 1)));
                out.push(builder.stmt(StmtKind::Scope(label, vec![builder.stmt(StmtKind::Loop(trip))])));
            }
            StmtKind::Draw(DrawKind::Bernoulli(threshold), vars) if !facts.is_invariant(&threshold) => {
                let bits = builder.var("draw", Type::U16);
                out.push(builder.stmt(StmtKind::Draw(DrawKind::Bits, vec![bits])));
                out.push(
                    builder.assign(
                        vars[0],
                        fold::compare(CompareOp::Lt, builder.read(bits).convert(Type::U32), threshold),
                    ),
                );
            }
            _ => out.push(stmt),
        }
    }
    out
}
