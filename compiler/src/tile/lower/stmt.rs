//! Lowers statements.

use super::Lowering;
use super::expr::Want;
use super::flow::{Merge, Slot};
use crate::analysis::forms::{as_while, ends_in_leave, has_loop};
use crate::analysis::{assigned_in, has_long_division, is_harmless, stored_in};
use crate::loops::reductions::as_update;
use crate::tile::build::Facts;
use crate::tile::phases::Stop;
use codelet_ir::isa::Opcode;
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind, Stmt, StmtKind, UnaryOp, waits};

/// The chance of a condition that the author calls likely, and of leaving a loop on any one trip.
const LIKELY: f32 = 0.95;
pub const LEAVES_LOOP: f32 = 0.125;

/// The estimated chance that an `if` takes its first arm.
pub fn chance_of(stmt: &Stmt) -> f32 {
    let StmtKind::If { condition, likely, then, .. } = &stmt.kind else { return 0.5 };
    match (likely, &condition.kind) {
        (Some(true), _) => LIKELY,
        (Some(false), _) => 1.0 - LIKELY,
        _ if ends_in_leave(then) => LEAVES_LOOP,
        (_, ExprKind::Compare(CompareOp::Eq, ..)) => 0.35,
        (_, ExprKind::Compare(CompareOp::Ne, ..)) => 0.65,
        _ => 0.5,
    }
}

impl Lowering<'_> {
    pub(super) fn block(&mut self, block: &[Stmt]) {
        let mut rest = block;
        while let Some(stmt) = rest.first().filter(|_| self.is_reached) {
            let runs = [Self::packed_updates, Self::packed_stores, Self::interleaved_stores];
            let done = runs.into_iter().map(|run| run(self, rest)).find(|&done| done > 0).unwrap_or(0);
            if done == 0 {
                self.stmt(stmt);
            }
            rest = &rest[done.max(1)..];
        }
    }

    /// Goes on where `condition` is as `holds` says, which has this chance, and sends the other paths to `others`.
    fn fork(&mut self, condition: &Expr, holds: bool, chance: f32, others: &mut Merge) {
        // Masks are cheaper to combine than to bring over one by one.
        let is_mask = |part: &Expr| part.any(&mut |part| part.ty.is_float());
        match &condition.kind {
            _ if !self.is_reached => {}
            ExprKind::Unary(UnaryOp::Not, inverse) => self.fork(inverse, !holds, chance, others),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), a, b) if !is_mask(a) || !is_mask(b) => {
                if holds == (*op == BinaryOp::And) {
                    return [a, b].into_iter().for_each(|part| self.fork(part, holds, chance.sqrt(), others));
                }
                let (mut settled, each) = (Merge::default(), (1.0 - chance).sqrt());
                self.fork(a, !holds, each, &mut settled);
                self.fork(b, holds, 1.0 - each, others);
                self.land(settled);
            }
            _ => {
                let mut value = self.scalar(condition);
                if !holds {
                    value = self.b.op_with(Opcode::Cmpeq, value, 0);
                }
                self.depart_unless(value, chance, others);
            }
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        self.b.at = stmt.at;
        if let Some((label, body)) = as_while(stmt).filter(|found| self.group.shape.divergent.contains_key(&found.0))
            && self.group.lanes > 1
        {
            return self.divergent_loop(label, body);
        }
        if let Some((var, op, term)) = as_update(stmt).filter(|fold| self.group.shape.folded.contains(&fold.0)) {
            return self.fold_lanes(var, op, term);
        }
        match &stmt.kind {
            StmtKind::Assign(var, value) => {
                // A word that is loaded into a variable is most often on its way to a store or a conversion.
                let is_word = matches!(value.kind, ExprKind::Load(_)) && value.ty.size() == 4;
                let value = self.expr_for(value, if is_word { Want::Packed } else { Want::Natural });
                self.write((*var).into(), value);
            }
            StmtKind::Store(place, value) => self.store(place, value),
            StmtKind::If { condition, then, otherwise, .. } => {
                let (mut others, mut done) = (Merge::default(), Merge::default());
                self.fork(condition, true, chance_of(stmt), &mut others);
                self.block(then);
                self.depart(&mut done);
                self.land(others);
                self.block(otherwise);
                self.land(done);
            }
            StmtKind::For(_) | StmtKind::Reduce(_) => self.counted_loop(stmt),
            StmtKind::Loop(body) => self.endless_loop(stmt, body),
            StmtKind::Scope(label, body) => {
                self.scopes.push((*label, Merge::default()));
                self.block(body);
                let (_, merge) = self.scopes.pop().expect("the scope was pushed");
                self.land(merge);
            }
            StmtKind::Leave(label) => {
                let scope =
                    self.scopes.iter().rposition(|scope| scope.0 == *label).expect("a leave is inside its scope");
                let mut merge = std::mem::take(&mut self.scopes[scope].1);
                self.depart(&mut merge);
                self.scopes[scope].1 = merge;
            }
            StmtKind::Draw(kind, vars) => {
                for (var, value) in vars.iter().zip(self.draw(kind, vars)) {
                    self.write((*var).into(), value);
                }
            }
            StmtKind::Barrier(_) => self.stop(Stop::Barrier, false),
            StmtKind::Product(product) => self.product(stmt, product),
            StmtKind::Assume(condition) => self.assume(condition),
            StmtKind::Assert(..) | StmtKind::Print(_) => {}
        }
    }

    pub(super) fn assume(&mut self, condition: &Expr) {
        match &condition.kind {
            ExprKind::Binary(BinaryOp::And, a, b) => [a, b].into_iter().for_each(|part| self.assume(part)),
            // A lane that has left a loop, or stands for no trip, has made no promise.
            _ if has_long_division(condition) || (self.group.lanes > 1 && self.group.lockstep > 1) => {}
            _ if self.group.lanes > 1 && !self.group.shape.divergent.is_empty() => {}
            _ => {
                let holds = self.expr(condition);
                self.each(&holds, condition.ty).into_iter().for_each(|lane| self.b.assume(lane, true));
            }
        }
    }

    pub(super) fn changed_by(&self, block: &[Stmt]) -> Vec<(Slot, Facts)> {
        assigned_in(block).into_iter().map(|var| (var.into(), Facts::UNKNOWN)).collect()
    }

    /// A loop that starts with a test is entered through one copy of it, and repeats by another at its end.
    fn endless_loop(&mut self, stmt: &Stmt, body: &[Stmt]) {
        let first_test = body.first().and_then(|first| match &first.kind {
            StmtKind::If { condition, then, otherwise, .. } if otherwise.is_empty() && then.len() == 1 => {
                ends_in_leave(then).then_some(condition)
            }
            _ => None,
        });
        let (test, rest) = body.split_at(usize::from(first_test.is_some()));
        self.block(test);
        if !self.is_reached {
            return;
        }
        let by_others = if waits(stmt) { self.written_fields() } else { Vec::new() };
        let header = self.open_loop(self.changed_by(body), stored_in(body).into_iter().chain(by_others));
        let why_scalar =
            if waits(stmt) { "the workers wait for each other in it" } else { "it does not count its trips" };
        let tag = self.note_loop(stmt.at, 1, Some(why_scalar.to_owned()), !has_loop(body));
        self.b.function[header.block].tag = Some(tag);
        if let Some(leaves) = first_test.filter(|condition| is_harmless(self.kernel, condition)) {
            self.assume(&Expr::unary(UnaryOp::Not, leaves.clone()));
        }
        self.loops.push(assigned_in(body));
        self.block(rest);
        self.block(test);
        self.loops.pop();
        self.go_round(&header);
    }
}
