//! Which values are the same in all six workers, and which statements they all reach together.
//!
//! Workers come to differ through their number, their draws and their share of a loop. A field reads the same in all,
//! since it would take a race for it not to.

use super::{Array, Expr, ExprKind, For, Kernel, Label, Reduce, Stmt, StmtKind, Var};
use crate::types::Position;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Holder {
    Var(Var),
    Array(Array),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    WorkerId,
    Draw,
    SharedLoop,
}

/// Where the workers first differ.
#[derive(Clone, Copy, Debug)]
pub struct Cause {
    pub why: Why,
    pub at: Position,
}

/// The statement at which the workers part ways, and why they do.
#[derive(Clone, Copy, Debug)]
pub struct Parting {
    pub at: Position,
    pub cause: Cause,
}

/// Something that all workers must do alike, and may not.
#[derive(Clone, Copy, Debug)]
pub struct Disagreement {
    pub at: Position,
    /// `None` if all come, but with different values.
    pub parting: Option<Position>,
    pub cause: Cause,
}

#[derive(Default)]
pub struct Uniformity {
    varying: FxHashMap<Holder, Cause>,
    /// The statements that only some workers may reach, by their addresses.
    parted: FxHashMap<*const Stmt, Parting>,
    /// The loops that some workers may leave before others.
    ragged: FxHashMap<*const Stmt, Parting>,
    /// While walking: the open scopes that some workers may have left.
    left: Vec<(Label, Parting)>,
    pub disagreements: Vec<Disagreement>,
}

impl Uniformity {
    pub fn of(kernel: &Kernel) -> Uniformity {
        let (mut found, mut known) = (Uniformity::default(), usize::MAX);
        while std::mem::replace(&mut known, found.varying.len() + found.ragged.len()) != known {
            found.disagreements.clear();
            found.block(kernel.body.as_deref().unwrap_or_default(), None);
        }
        if let Some(&cause) = kernel.result.and_then(|result| found.varying.get(&Holder::Var(result))) {
            found.disagreements.push(Disagreement { at: kernel.signature.at, parting: None, cause });
        }
        found
    }

    pub fn varies(&self, holder: Holder) -> bool {
        self.varying.contains_key(&holder)
    }

    /// For a statement of the kernel, where it lay when this was made.
    pub fn is_reached_by_all(&self, stmt: &Stmt) -> bool {
        !self.parted.contains_key(&std::ptr::from_ref(stmt))
    }

    pub fn is_uniform(&self, expr: &Expr) -> bool {
        self.cause([expr], Position::default()).is_none()
    }

    fn cause<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>, at: Position) -> Option<Cause> {
        let mut cause = None;
        for expr in exprs {
            expr.walk(&mut |part| {
                cause = cause.or_else(|| match &part.kind {
                    ExprKind::WorkerId => Some(Cause { why: Why::WorkerId, at }),
                    ExprKind::Var(var) => self.varying.get(&Holder::Var(*var)).copied(),
                    ExprKind::Load(place) => self.varying.get(&Holder::Array(place.array)).copied(),
                    _ => None,
                });
            });
        }
        cause
    }

    fn mark(&mut self, holders: impl IntoIterator<Item = Holder>, cause: Option<Cause>) {
        if let Some(cause) = cause {
            holders.into_iter().for_each(|holder| _ = self.varying.entry(holder).or_insert(cause));
        }
    }

    fn block(&mut self, block: &[Stmt], around: Option<Parting>) {
        for stmt in block {
            self.stmt(stmt, around.or(self.left.first().map(|left| left.1)));
        }
    }

    fn stmt(&mut self, stmt: &Stmt, around: Option<Parting>) {
        let (address, at) = (std::ptr::from_ref(stmt), stmt.at);
        self.parted.extend(around.map(|parting| (address, parting)));
        let own = match &stmt.kind {
            StmtKind::Draw(..) => Some(Cause { why: Why::Draw, at }),
            StmtKind::For(For { range, .. }) | StmtKind::Reduce(Reduce { range, .. }) => match range.grain {
                Some(_) => Some(Cause { why: Why::SharedLoop, at }),
                None => self.cause([&range.start, &range.end], at),
            },
            StmtKind::Barrier(_) => None,
            _ => self.cause(stmt.exprs(), at),
        };
        let inside = around.or(own.map(|cause| Parting { at, cause })).or(self.ragged.get(&address).copied());
        let cause = inside.map(|parting| parting.cause);
        self.mark(stmt.assigned().into_iter().map(Holder::Var), cause);
        self.mark(stmt.stored().filter(|array| matches!(array, Array::Local(_))).map(Holder::Array), cause);
        self.disagreements.extend(cause.filter(|_| stmt.is_wait()).map(|cause| Disagreement {
            at,
            parting: around.map(|it| it.at),
            cause,
        }));

        let before = self.left.len();
        match &stmt.kind {
            StmtKind::Leave(label) => self.left.extend(around.map(|parting| (*label, parting))),
            StmtKind::Scope(label, body) => {
                // Workers that have parted outside the scope are no further apart at its end.
                self.block(body, around);
                self.left.retain(|left| left.0 != *label);
            }
            StmtKind::If { then, otherwise, .. } => {
                self.block(then, inside);
                let from_first = self.left.split_off(before);
                self.block(otherwise, inside);
                self.left.extend(from_first);
            }
            _ => {
                stmt.blocks().into_iter().for_each(|body| self.block(body, inside));
                self.ragged.extend(self.left.get(before).map(|left| (address, left.1)));
                if let StmtKind::Reduce(fold) = &stmt.kind {
                    self.mark([Holder::Var(fold.result)], self.cause([&fold.term], at));
                }
            }
        }
    }
}

/// How often `block` names each variable and local array.
pub fn mentions(block: &[Stmt]) -> FxHashMap<Holder, usize> {
    let mut counts = FxHashMap::default();
    let mut count = |holder| match holder {
        Holder::Array(Array::Field(_)) => {}
        _ => *counts.entry(holder).or_default() += 1,
    };
    super::walk(block, &mut |stmt| {
        stmt.assigned().into_iter().map(Holder::Var).chain(stmt.stored().map(Holder::Array)).for_each(&mut count);
    });
    super::walk_exprs(block, &mut |expr| match &expr.kind {
        ExprKind::Var(var) => count(Holder::Var(*var)),
        ExprKind::Load(place) => count(Holder::Array(place.array)),
        _ => {}
    });
    counts
}

/// The variables and local arrays that `block` changes, less the indices of its loops.
pub fn changed(block: &[Stmt]) -> std::collections::BTreeSet<Holder> {
    let mut changed = std::collections::BTreeSet::new();
    super::walk(block, &mut |stmt| match &stmt.kind {
        StmtKind::For(_) => {}
        StmtKind::Reduce(fold) => changed.extend([Holder::Var(fold.result)]),
        _ => {
            changed.extend(stmt.assigned().into_iter().map(Holder::Var));
            changed.extend(stmt.stored().filter(|array| matches!(array, Array::Local(_))).map(Holder::Array));
        }
    });
    changed
}
