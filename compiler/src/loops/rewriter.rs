//! The one walk over a kernel that all loop passes share.
//!
//! It goes forwards, numbering values and simplifying each expression with what is known there. Once the inside of
//! a statement is done, the statement is offered to the pass, which sees what is known before it. Afterwards dead
//! code is deleted. So a pass may emit naive code, and leave behind what it has made useless.
//!
//! No pass ever sees a fence, such as a barrier: it is offered only the statements between them.

use super::algebra::Simplifier;
use super::machine::Machine;
use crate::analysis::forms::{as_fold, ends_in_leave, has_loop, is_loop, leaves};
use crate::analysis::{Effects, Known, Liveness, Ranges, Roots, can_fault, fold};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::lockstep::draws;
use codelet_ir::loops::{Block, Expr, ExprKind, Kernel, Range, Stmt, StmtKind, UnaryOp, Var};
use codelet_ir::loops::{has_fence, verify, walk, walk_mut};
use std::collections::BTreeSet;

/// Gives the replacement of a statement. It may take back a loop from the end of the code before.
type Pass<'p> = &'p mut dyn FnMut(&mut Rewriter, &mut Block, &Stmt) -> Option<Block>;

/// A kernel on its way through the passes.
pub struct Optimiser {
    kernel: Kernel,
    machine: Machine,
    liveness: Liveness,
    /// What the signature says.
    ranges: Ranges,
}

impl Optimiser {
    pub fn new(kernel: Kernel, machine: Machine) -> Optimiser {
        let ranges = Ranges::of(&kernel.signature, machine.longest_array);
        Optimiser { kernel, machine, liveness: Liveness::default(), ranges }
    }

    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// Runs a pass that sees the whole kernel, fences and all, and then simplifies.
    pub fn transform(&mut self, pass: impl FnOnce(&mut Kernel)) {
        pass(&mut self.kernel);
        self.rewrite(|_, _| None);
    }

    pub fn finish(self) -> Kernel {
        self.kernel
    }

    /// Offers each statement that holds others to `pass`, innermost first. Tells whether it replaced any.
    pub fn rewrite(&mut self, mut pass: impl FnMut(&mut Rewriter, &Stmt) -> Option<Block>) -> bool {
        self.run(&mut |rewriter, _, stmt| pass(rewriter, stmt))
    }

    /// The same for a pass that may take back some of the code before the statement.
    pub fn rewrite_with_code_before(
        &mut self,
        mut pass: impl FnMut(&mut Rewriter, &mut Block, &Stmt) -> Option<Block>,
    ) -> bool {
        self.run(&mut pass)
    }

    /// The same for two loops in a row.
    pub fn rewrite_pairs(&mut self, mut pass: impl FnMut(&mut Rewriter, &Stmt, &Stmt) -> Option<Block>) -> bool {
        self.run(&mut |rewriter, before, stmt| {
            let first = before.last().filter(|first| matches!(first.kind, StmtKind::For(_)))?;
            rewriter.builder.at = first.at;
            let replacement = pass(rewriter, first, stmt)?;
            before.pop();
            Some(replacement)
        })
    }

    /// Runs a pass that needs no knowledge on every block, innermost first, and then simplifies.
    pub fn edit(&mut self, mut pass: impl FnMut(&mut Builder, &Machine, &mut Block)) {
        let mut builder = Builder::new(&mut self.kernel);
        let Some(mut body) = builder.kernel.body.take() else { return };
        let has_fences = builder.kernel.signature.kind.is_supervised();
        let mut between_fences = |block: &mut Block| {
            if !has_fences {
                return pass(&mut builder, &self.machine, block);
            }
            for run in std::mem::take(block).chunk_by(|a, b| !has_fence(a) && !has_fence(b)) {
                let mut run = run.to_vec();
                if !has_fence(&run[0]) {
                    pass(&mut builder, &self.machine, &mut run);
                }
                block.append(&mut run);
            }
        };
        walk_mut(&mut body, &mut |stmt| stmt.blocks_mut().into_iter().for_each(&mut between_fences));
        between_fences(&mut body);
        self.kernel.body = Some(body);
        self.rewrite(|_, _| None);
    }

    fn run(&mut self, pass: Pass) -> bool {
        let (known, promised) = (Known::at_entry(&self.kernel, self.ranges.clone()), promised(&self.kernel));
        let builder = Builder::new(&mut self.kernel);
        let Some(body) = builder.kernel.body.take() else { return false };
        let mut rewriter = Rewriter {
            builder,
            machine: self.machine,
            known,
            liveness: &self.liveness,
            promised,
            place: Nesting::default(),
            run: 0,
            last_run: 0,
            has_replaced: false,
        };
        let (mut body, has_replaced) = (rewriter.block(body, pass), rewriter.has_replaced);

        let Machine { generator, reports_faults: keeps_faults, .. } = self.machine;
        let roots = Roots { after: self.kernel.result.into_iter().collect(), generator, keeps_faults };
        self.liveness = Liveness::prune(&mut body, &roots);
        // A counted loop may have no trips, for all that the verifier knows, where the loop that it replaced had one.
        let builder = Builder::new(&mut self.kernel);
        let unset = self.liveness.at_entry.iter();
        body.splice(0..0, unset.map(|&var| builder.assign(var, Expr::constant(builder.kernel.var_type(var), 0))));
        self.kernel.body = Some(body);
        debug_assert_eq!(verify(&self.kernel), Ok(()), "{}", self.kernel.signature.name);
        has_replaced
    }
}

/// The variables that an `assume` speaks of. They keep their names, to which the promise is tied.
fn promised(kernel: &Kernel) -> BTreeSet<Var> {
    let mut promised = BTreeSet::new();
    walk(kernel.body.as_deref().unwrap_or_default(), &mut |stmt| {
        if let StmtKind::Assume(condition) = &stmt.kind {
            condition.walk(&mut |part| {
                if let ExprKind::Var(var) = part.kind {
                    promised.insert(var);
                }
            });
        }
    });
    promised
}

/// The loops around a statement.
#[derive(Clone, Copy, Default)]
pub struct Nesting {
    pub loops: u32,
    pub counted_loops: u32,
    pub is_in_lockstep: bool,
}

pub struct Rewriter<'k> {
    pub builder: Builder<'k>,
    pub machine: Machine,
    /// Before the statement on offer.
    pub known: Known,
    /// As the pass began.
    pub liveness: &'k Liveness,
    pub place: Nesting,
    promised: BTreeSet<Var>,
    /// Numbers the runs of straight code. A costly value is substituted only within its own.
    run: u32,
    last_run: u32,
    has_replaced: bool,
}

fn no_pass(_: &mut Rewriter, _: &mut Block, _: &Stmt) -> Option<Block> {
    None
}

impl Rewriter<'_> {
    pub fn kernel(&self) -> &Kernel {
        self.builder.kernel
    }

    /// `expr` as it would be simplified before the statement on offer.
    pub fn simplified(&self, expr: Expr) -> Expr {
        self.simplified_with(&self.known, expr)
    }

    /// The same at another place.
    pub fn simplified_with(&self, known: &Known, expr: Expr) -> Expr {
        Simplifier { known, machine: &self.machine, promised: &self.promised, run: None }.simplify(expr)
    }

    fn simplify(&mut self, expr: &mut Expr) {
        let simplifier =
            Simplifier { known: &self.known, machine: &self.machine, promised: &self.promised, run: Some(self.run) };
        *expr = simplifier.simplify(std::mem::replace(expr, fold::number(0)));
    }

    /// Whether `expr` need not be evaluated, if nothing uses its value.
    pub fn can_drop(&self, expr: &Expr) -> bool {
        !self.machine.reports_faults || !can_fault(expr)
    }

    /// Whether the work of a loop may be done in another order, as far as faults go.
    pub fn can_reorder(&self, range: &Range, body: &[Stmt]) -> bool {
        if !self.machine.reports_faults {
            return true;
        }
        let mut inside = self.known.inside(Some(range), body);
        inside.forget(&Effects::of(body));
        inside.cannot_fault(self.kernel(), body)
    }

    /// What would take the place of the statement on offer, if `block` replaced it and `pass` ran on that.
    pub fn trial(&mut self, block: Block, mut pass: impl FnMut(&mut Rewriter, &Stmt) -> Option<Block>) -> Block {
        let before = (self.known.clone(), self.run, self.builder.at, self.has_replaced);
        let block = self.block(block, &mut |rewriter, _, stmt| pass(rewriter, stmt));
        (self.known, self.run, self.builder.at, self.has_replaced) = before;
        block
    }

    fn start_run(&mut self) {
        self.last_run += 1;
        self.run = self.last_run;
    }

    fn block(&mut self, block: Block, pass: Pass) -> Block {
        let mut out = Block::new();
        self.append(block, pass, &mut out);
        out
    }

    fn append(&mut self, block: Block, pass: Pass, out: &mut Block) {
        for stmt in block {
            if ends_in_leave(out) {
                return;
            }
            if stmt.blocks().is_empty() { self.simple(stmt, out) } else { self.compound(stmt, pass, out) }
        }
    }

    fn simple(&mut self, mut stmt: Stmt, out: &mut Block) {
        let written = matches!(stmt.kind, StmtKind::Assume(_)).then(|| stmt.clone());
        let is_total = as_fold(&stmt).is_some_and(|(var, _, term)| {
            term.as_const().is_none() && self.known.definition(&self.builder.read(var)).is_none()
        });
        match &mut stmt.kind {
            // A total keeps its place in front, rather than be regrouped with the terms.
            StmtKind::Assign(_, value) if is_total => self.simplify(value.operands_mut().remove(1)),
            _ => stmt.exprs_mut().into_iter().for_each(|expr| self.simplify(expr)),
        }
        match &stmt.kind {
            StmtKind::Assign(var, value) if value.kind == ExprKind::Var(*var) => return,
            StmtKind::Assign(var, value) => {
                self.known.evaluate(value);
                self.known.assign(*var, value, self.run);
            }
            StmtKind::Store(place, value) => {
                stmt.exprs().into_iter().for_each(|expr| self.known.evaluate(expr));
                self.known.store(place, value.ty);
            }
            // Lowering proves less than `Ranges` does, so it may still need the promise.
            StmtKind::Assume(condition) if condition.as_const().is_some() => return out.extend(written),
            StmtKind::Assume(condition) => self.known.learn(condition, true),
            StmtKind::Assert(condition, _) if condition.as_const() == Some(1) => return,
            StmtKind::Assert(condition, _) if self.machine.reports_faults => self.known.learn(condition, true),
            StmtKind::Assert(condition, _) => self.known.learn_asserted(condition),
            _ => self.known.forget(&Effects::of(std::slice::from_ref(&stmt))),
        }
        out.push(stmt);
    }

    fn compound(&mut self, mut stmt: Stmt, pass: Pass, out: &mut Block) {
        // A bound keeps the name by which the body knows it.
        if is_loop(&stmt) {
            self.start_run();
        }
        for expr in stmt.exprs_mut().into_iter().take(2) {
            self.simplify(expr);
            self.known.evaluate(expr);
        }
        match &mut stmt.kind {
            StmtKind::If { condition, then, otherwise, .. } if let Some(holds) = condition.as_const() => {
                return self.append(std::mem::take(if holds == 1 { then } else { otherwise }), pass, out);
            }
            StmtKind::Scope(label, body) if !leaves(body, *label) => {
                return self.append(std::mem::take(body), pass, out);
            }
            _ => {}
        }
        if let Some(rest) = self.orient(&mut stmt) {
            self.compound(stmt, pass, out);
            return self.append(rest, pass, out);
        }
        let (before, run) = (self.known.clone(), self.run);
        self.inside(&mut stmt, pass);
        let after = std::mem::replace(&mut self.known, before);
        self.run = run;
        let straightened = match &stmt.kind {
            StmtKind::Scope(label, body) if !leaves(body, *label) => Some(body.clone()),
            StmtKind::If { then, otherwise, .. } if ends_in_leave(then) != ends_in_leave(otherwise) => {
                (!otherwise.is_empty() && !self.place.is_in_lockstep).then(|| vec![stmt.clone()])
            }
            _ => None,
        };
        self.builder.at = stmt.at;
        let replacement = straightened.or_else(|| {
            let replacement = self.offer(pass, out, &stmt)?;
            self.has_replaced = true;
            Some(replacement)
        });
        if let Some(replacement) = replacement {
            return self.append(replacement, &mut no_pass, out);
        }
        self.known = after;
        if has_loop(std::slice::from_ref(&stmt)) {
            self.start_run();
        }
        out.push(stmt);
    }

    fn offer(&mut self, pass: Pass, before: &mut Block, stmt: &Stmt) -> Option<Block> {
        if !self.kernel().signature.kind.is_supervised() {
            return pass(self, before, stmt);
        }
        let mut since_fence = before.split_off(before.iter().rposition(has_fence).map_or(0, |fence| fence + 1));
        let replacement = if has_fence(stmt) { None } else { pass(self, &mut since_fence, stmt) };
        before.append(&mut since_fence);
        replacement
    }

    /// Puts first the arm of an `if` that leaves, or else one that does something. Takes out what follows an exit.
    fn orient(&mut self, stmt: &mut Stmt) -> Option<Block> {
        let StmtKind::If { condition, likely, then, otherwise } = &mut stmt.kind else { return None };
        let is_negated = matches!(condition.kind, ExprKind::Unary(UnaryOp::Not, _));
        let swaps = match (ends_in_leave(then), ends_in_leave(otherwise)) {
            (true, _) => false,
            (false, true) => true,
            _ => !otherwise.is_empty() && (then.is_empty() || is_negated),
        };
        // Lanes in lockstep draw for the first arm first.
        if self.place.is_in_lockstep && draws(then) && draws(otherwise) {
            return None;
        }
        if swaps {
            *condition = self.simplified(fold::not(condition.clone()));
            *likely = likely.map(|guess| !guess);
            std::mem::swap(then, otherwise);
        }
        (ends_in_leave(then) && !otherwise.is_empty()).then(|| std::mem::take(otherwise))
    }

    /// Walks the blocks of a statement, and goes on to what is known after it.
    fn inside(&mut self, stmt: &mut Stmt, pass: Pass) {
        let (before, place) = (self.known.clone(), self.place);
        if let StmtKind::If { condition, then, otherwise, .. } = &mut stmt.kind {
            let [yes, no] = [(then, true), (otherwise, false)].map(|(arm, holds)| {
                self.start_run();
                self.known.learn(condition, holds);
                *arm = self.block(std::mem::take(arm), pass);
                (std::mem::replace(&mut self.known, before.clone()), ends_in_leave(arm))
            });
            self.known = if yes.1 { no.0.clone() } else { yes.0 };
            if !no.1 {
                self.known.meet(&no.0);
            }
            return;
        }
        self.start_run();
        match &mut stmt.kind {
            StmtKind::For(each) => {
                self.place.is_in_lockstep |= each.lockstep > 1;
                self.trips(Some(&each.range), &mut each.body, pass);
            }
            StmtKind::Reduce(fold) => {
                self.trips(Some(&fold.range), &mut fold.body, pass);
                self.simplify(&mut fold.term);
            }
            StmtKind::Loop(body) => self.trips(None, body, pass),
            StmtKind::Scope(label, body) => {
                *body = self.block(std::mem::take(body), pass);
                body.pop_if(|last| matches!(last.kind, StmtKind::Leave(own) if own == *label));
            }
            _ => {}
        }
        (self.known, self.place) = (before, place);
        self.known.forget(&Effects::of(std::slice::from_ref(stmt)));
    }

    fn trips(&mut self, range: Option<&Range>, body: &mut Block, pass: Pass) {
        self.known = self.known.inside(range, body);
        self.place.loops += 1;
        self.place.counted_loops += u32::from(range.is_some());
        *body = self.block(std::mem::take(body), pass);
    }
}
