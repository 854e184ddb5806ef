//! Turns what the sides of arrays say about single indices into promises about whole loops.
//!
//! In:  a kernel in which the check of each column of a written array is followed by an `assume` of it, at the same
//!      position. The check of `parallel for` has used those.
//! Out: the same without them, since they would tie the optimiser to the source's variables. A loop that runs along a row
//!      starts with the promise that it ends within the row, unless its range shows that.

use crate::analysis::forms::can_exit;
use crate::analysis::{Affine, LoopFacts, can_fault, fold};
use codelet_ir::loops::{BinaryOp, Block, CompareOp, ExprKind, For, Stmt, StmtKind, walk_mut};

pub fn promise_columns(body: &mut Block) {
    walk_mut(body, &mut |stmt| {
        if let StmtKind::For(each) = &mut stmt.kind {
            each.body = [promises(each), std::mem::take(&mut each.body)].concat();
        }
    });
    walk_mut(body, &mut |stmt| stmt.blocks_mut().into_iter().for_each(drop_assumptions));
    drop_assumptions(body);
}

fn repeats_check(check: &Stmt, next: &Stmt) -> bool {
    matches!((&check.kind, &next.kind), (StmtKind::Assert(a, _), StmtKind::Assume(b)) if a == b) && check.at == next.at
}

fn drop_assumptions(block: &mut Block) {
    block.dedup_by(|next, check| repeats_check(check, next));
}

/// Each promise comes after a check, which words the fault.
fn promises(each: &For) -> Block {
    let (mut checks, mut promises, end) = (Block::new(), Block::new(), &each.range.end);
    for pair in each.body.windows(2).filter(|pair| repeats_check(&pair[0], &pair[1])) {
        let StmtKind::Assert(condition, message) = &pair[0].kind else { continue };
        let ExprKind::Compare(CompareOp::Lt, index, side) = &condition.kind else { continue };
        if index.kind != ExprKind::Var(each.range.index) || Affine::from(&**side).above(&Affine::from(end)) >= Some(0) {
            continue;
        }
        let (fits, facts) = (
            fold::compare(CompareOp::Le, end.clone(), (**side).clone()),
            LoopFacts::new(each.range.index, &each.body, None),
        );
        let promise = StmtKind::Assume(fits.clone());
        if facts.is_invariant(&fits)
            && !can_fault(&fits)
            && !can_exit(&each.body)
            && promises.iter().all(|it| it.kind != promise)
        {
            let last = fold::compare(CompareOp::Lt, fold::with(BinaryOp::Sub, end.clone(), 1), (**side).clone());
            checks.push(Stmt { kind: StmtKind::Assert(last, message.clone()), at: pair[0].at });
            promises.push(Stmt { kind: promise, at: pair[0].at });
        }
    }
    [checks, promises].concat()
}
