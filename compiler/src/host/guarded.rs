//! Keeps a guarded load in range on the trips that skip it, for a body that is about to lose its branches.
//!
//! `if k < n { t[k] }` becomes `if k < n { t[select(k < n, k, 0)] }`, which means the same. Without that, the first
//! trip that the source guards against would fail a check and end the vector code.

use super::streams::motion_of;
use crate::analysis::forms::as_exit_test;
use crate::analysis::{Access, LoopFacts, can_fault};
use codelet_ir::loops::build::{Builder, count, not};
use codelet_ir::loops::{BinaryOp, Block, Expr, ExprKind, Place, Stmt, StmtKind, Var, walk};

/// `inner` holds the indices of the loops in the body. `None` if no load needs it.
pub fn mask_indices(builder: &mut Builder, facts: &LoopFacts, inner: &[Var], body: &[Stmt]) -> Option<Block> {
    let tests_edges = !inner.is_empty() && tests_indices(facts, body);
    let needs_mask = |access: &&Access| {
        let is_gathered = match motion_of(access, facts, inner) {
            // A window that hangs over an edge would put its stream out of range for every column.
            Some(motion) => tests_edges && !access.within.is_empty() && motion.constant_stride() != Some(0),
            None => true,
        };
        is_gathered && !access.every_trip && !facts.stored.contains(&access.place.array)
    };
    let places: Vec<&Place> = facts.accesses.iter().filter(needs_mask).map(|access| access.place).collect();
    if places.is_empty() {
        return None;
    }
    Some(Masker { builder, places }.block(body, None))
}

/// Whether a branch compares integers that move and are not loaded.
fn tests_indices(facts: &LoopFacts, body: &[Stmt]) -> bool {
    let mut is_test = |part: &Expr| {
        matches!(&part.kind, ExprKind::Compare(_, a, _) if a.ty.is_integer())
            && !can_fault(part)
            && !facts.is_invariant(part)
    };
    let mut found = false;
    walk(body, &mut |stmt| {
        found |= matches!(&stmt.kind, StmtKind::If { condition, .. } if condition.any(&mut is_test));
    });
    found
}

struct Masker<'m, 'k> {
    builder: &'m mut Builder<'k>,
    places: Vec<&'m Place>,
}

impl Masker<'_, '_> {
    /// `mask` holds whenever the block is reached.
    fn block(&mut self, block: &[Stmt], mut mask: Option<Expr>) -> Block {
        let mut out = Block::new();
        for stmt in block {
            let mut copy = stmt.clone();
            if let Some(mask) = &mask {
                copy.exprs_mut().into_iter().for_each(|expr| self.expr(expr, mask));
            }
            if let StmtKind::If { condition, then, otherwise, .. } = &mut copy.kind {
                self.builder.at = stmt.at;
                *condition = self.builder.bind(&mut out, "condition", condition.clone());
                let [yes, no] = [condition.clone(), not(condition.clone())]
                    .map(|own| mask.iter().fold(own, |own, outer| Expr::binary(BinaryOp::And, outer.clone(), own)));
                (*then, *otherwise) = (self.block(then, Some(yes)), self.block(otherwise, Some(no.clone())));
                if as_exit_test(stmt).is_some() {
                    mask = Some(no);
                }
            } else {
                copy.blocks_mut().into_iter().for_each(|inner| *inner = self.block(inner, mask.clone()));
            }
            out.push(copy);
        }
        out
    }

    fn expr(&self, expr: &mut Expr, mask: &Expr) {
        let is_wanted = matches!(&expr.kind, ExprKind::Load(place) if self.places.contains(&&**place));
        expr.operands_mut().into_iter().for_each(|operand| self.expr(operand, mask));
        if is_wanted && let ExprKind::Load(place) = &mut expr.kind {
            place.index = Expr::select(mask.clone(), place.index.clone(), count(0));
        }
    }
}
