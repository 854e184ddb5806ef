//! Follows the values that a shared loop leaves different in each worker, to where one is stored as if it were the whole.

use super::shared_range;
use crate::analysis::forms::{is_loop, loop_parts};
use crate::analysis::{LoopFacts, assigned_in};
use codelet_ir::loops::{Array, CompareOp, Expr, ExprKind, Kernel, Stmt, StmtKind, Var};
use codelet_ir::types::Position;
use rustc_hash::{FxHashMap, FxHashSet};

/// A store of a partial result to a place that is not the worker's own.
pub struct LoneUse {
    pub store: Position,
    /// The shared loop that it comes from.
    pub origin: Position,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Holder {
    Var(Var),
    Array(Array),
}

/// What the conditions around a statement say.
#[derive(Clone, Copy, Default)]
struct Context {
    partial: Option<Position>,
    /// Whether a loop around is on its second walk.
    is_again: bool,
}

#[derive(Default)]
struct Flow {
    /// Each with its shared loop.
    partial: FxHashMap<Holder, Position>,
    /// What `worker_id()` flows into: there the author means workers to differ.
    per_worker: FxHashSet<Var>,
    found: Vec<LoneUse>,
}

pub fn lone_uses(kernel: &Kernel) -> Vec<LoneUse> {
    let mut flow = Flow::default();
    flow.block(kernel.body.as_deref().unwrap_or_default(), Context::default());
    flow.found
}

impl Flow {
    fn origin<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Option<Position> {
        let mut origin = None;
        for expr in exprs {
            expr.walk(&mut |part| match &part.kind {
                ExprKind::Var(var) => origin = origin.or(self.partial.get(&Holder::Var(*var))),
                ExprKind::Load(place) => origin = origin.or(self.partial.get(&Holder::Array(place.array))),
                _ => {}
            });
        }
        origin.copied()
    }

    fn is_per_worker(&self, expr: &Expr) -> bool {
        expr.any(&mut |part| {
            part.kind == ExprKind::WorkerId || matches!(part.kind, ExprKind::Var(var) if self.per_worker.contains(&var))
        })
    }

    fn set(&mut self, holder: Holder, origin: Option<Position>) {
        match origin {
            Some(origin) => self.partial.insert(holder, origin),
            None => self.partial.remove(&holder),
        };
    }

    fn block(&mut self, block: &[Stmt], context: Context) {
        block.iter().for_each(|stmt| self.stmt(stmt, context));
    }

    fn stmt(&mut self, stmt: &Stmt, context: Context) {
        if let StmtKind::Barrier(_) = stmt.kind {
            return stmt.assigned().into_iter().for_each(|var| self.set(Holder::Var(var), None));
        }
        let origin = self.origin(stmt.exprs()).or(context.partial);
        if stmt.exprs().into_iter().any(|expr| self.is_per_worker(expr)) {
            self.per_worker.extend(stmt.assigned());
        }
        match &stmt.kind {
            StmtKind::Store(place, _) if matches!(place.array, Array::Local(_)) => {
                self.set(Holder::Array(place.array), origin)
            }
            StmtKind::Store(place, _) => {
                let is_own = place.exprs().into_iter().any(|expr| self.is_per_worker(expr));
                self.found.extend(origin.filter(|_| !is_own).map(|origin| LoneUse { store: stmt.at, origin }));
            }
            StmtKind::If { condition, then, otherwise, .. } => {
                // As in `for w in 0..WORKERS { if worker_id() == w { ... } }`.
                if let ExprKind::Compare(CompareOp::Eq, a, b) = &condition.kind
                    && self.is_per_worker(condition)
                {
                    let named = [a, b]
                        .into_iter()
                        .filter_map(|side| if let ExprKind::Var(var) = side.kind { Some(var) } else { None });
                    self.per_worker.extend(named);
                }
                let before = self.partial.clone();
                self.block(then, Context { partial: origin, ..context });
                let taken = std::mem::replace(&mut self.partial, before);
                self.block(otherwise, Context { partial: origin, ..context });
                self.partial.extend(taken);
            }
            StmtKind::Scope(_, body) => self.block(body, context),
            _ if is_loop(stmt) => self.repeat(stmt, Context { partial: origin, ..context }),
            _ => stmt.assigned().into_iter().for_each(|var| self.set(Holder::Var(var), origin)),
        }
    }

    fn repeat(&mut self, stmt: &Stmt, context: Context) {
        let (body, own) = (stmt.blocks()[0], shared_range(stmt).map(|_| stmt.at));
        let facts = loop_parts(stmt)
            .filter(|_| own.is_some())
            .map(|(range, body, term)| LoopFacts::new(range.index, body, term));
        for var in facts.iter().flat_map(|facts| &facts.carried).filter(|var| !self.per_worker.contains(var)) {
            self.partial.insert(Holder::Var(*var), stmt.at);
        }
        stmt.assigned().into_iter().for_each(|var| self.set(Holder::Var(var), context.partial));
        // A trip may use what the one before it left.
        if !context.is_again {
            self.block(body, Context { is_again: true, ..context });
        }
        self.block(body, context);
        if let StmtKind::Reduce(fold) = &stmt.kind {
            self.set(Holder::Var(fold.result), own.or(self.origin([&fold.term])).or(context.partial));
        }
        if let Some(facts) = facts {
            let arrays = facts.stored.into_iter().filter(|array| matches!(array, Array::Local(_))).map(Holder::Array);
            self.partial
                .extend(assigned_in(body).into_iter().map(Holder::Var).chain(arrays).map(|holder| (holder, stmt.at)));
        }
    }
}
