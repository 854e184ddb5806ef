//! Replaces a variable that only renames another, as the parameter of an inlined function does.

use super::restructure::substituted;
use crate::analysis::{assigned_in, reads_in};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Block, ExprKind, Kernel, StmtKind, Var};
use std::collections::BTreeMap;

/// Each copy costs a walk over the rest of its block, so a longer block keeps its copies.
const LONGEST_BLOCK: usize = 200;

pub fn propagate_copies(kernel: &mut Kernel) {
    let mut builder = Builder::new(kernel);
    if let Some(mut body) = builder.kernel.body.take() {
        let mut reads = reads_in(&body);
        propagate(&mut builder, &mut body, &mut reads);
        kernel.body = Some(body);
    }
}

fn propagate(builder: &mut Builder, block: &mut Block, reads: &mut BTreeMap<Var, usize>) {
    let mut at = 0;
    while at < block.len() {
        if let StmtKind::Assign(copy, value) = block[at].kind.clone()
            && let ExprKind::Var(original) = value.kind
            && block.len() <= LONGEST_BLOCK
            && builder.kernel.result != Some(copy)
        {
            let rest = &block[at + 1..];
            // The original may change once the last statement that reads the copy is done.
            let last = rest.iter().rposition(|stmt| reads_in(std::slice::from_ref(stmt)).contains_key(&copy));
            let life = &rest[..last.map_or(0, |last| last + 1)];
            let assigned = assigned_in(life);
            if reads_in(life).get(&copy) == reads.get(&copy)
                && !assigned.contains(&copy)
                && !assigned.contains(&original)
            {
                let count = reads.remove(&copy).unwrap_or(0);
                reads.entry(original).and_modify(|own| *own = *own + count - 1);
                reads.retain(|_, count| *count > 0);
                let (end, renamed) = (at + 1 + life.len(), substituted(builder, life, copy, &value));
                block.splice(at..end, renamed);
                continue;
            }
        }
        block[at].blocks_mut().into_iter().for_each(|inner| propagate(builder, inner, reads));
        at += 1;
    }
}
