//! Finds the variables whose values are still needed, and deletes the code that only computes others.
//!
//! A variable is needed only if it reaches an effect, so one that merely feeds itself round a loop is not.

use super::effects::assigned_in;
use super::hazards::can_fault;
use codelet_ir::loops::{Block, Expr, ExprKind, Label, Stmt, StmtKind, Var};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

type Live = BTreeSet<Var>;

/// What is needed, besides stores, draws and checks.
#[derive(Clone, Default)]
pub struct Roots {
    /// The variables that are read after the code, however it ends.
    pub after: Live,
    /// A variable that every draw reads.
    pub generator: Option<Var>,
    /// Whether an expression is evaluated just because it may fault.
    pub keeps_faults: bool,
}

#[derive(Default)]
pub struct Liveness {
    /// The variables that are read before the code assigns them.
    pub at_entry: Live,
    /// By the index of a loop: what it assigns that is read once it has run all its trips.
    results: FxHashMap<Var, Live>,
    /// The same with what a later trip, or the code after an early exit, may read from a trip before.
    lasting: FxHashMap<Var, Live>,
}

impl Liveness {
    /// Deletes the dead statements of `block`, and tells what is live in the rest.
    pub fn prune(block: &mut Block, roots: &Roots) -> Liveness {
        let (heads, scopes, found) = Default::default();
        let mut solver = Solver { roots, heads, visited: 0, has_grown: true, scopes, found, deletes: false };
        while solver.has_grown {
            (solver.visited, solver.has_grown) = (0, false);
            solver.block(block, &mut roots.after.clone());
        }
        (solver.visited, solver.deletes) = (0, true);
        let mut live = roots.after.clone();
        solver.block(block, &mut live);
        Liveness { at_entry: live, ..solver.found }
    }

    /// Whether `var` may be read after the loop with this index has run all its trips.
    pub fn is_result(&self, index: Var, var: Var) -> bool {
        self.results.get(&index).is_none_or(|results| results.contains(&var))
    }

    /// Whether the value that a trip of that loop leaves in `var` may be read after the trip.
    pub fn outlives_trip(&self, index: Var, var: Var) -> bool {
        self.lasting.get(&index).is_none_or(|lasting| lasting.contains(&var))
    }
}

struct Solver<'a> {
    roots: &'a Roots,
    /// What is live at the top of each loop, in the order of the walk. They grow until nothing changes.
    heads: Vec<Live>,
    visited: usize,
    has_grown: bool,
    scopes: Vec<(Label, Live)>,
    found: Liveness,
    deletes: bool,
}

fn read(expr: &Expr, live: &mut Live) {
    expr.walk(&mut |part| {
        if let ExprKind::Var(var) = part.kind {
            live.insert(var);
        }
    });
}

impl Solver<'_> {
    /// Takes `live` from the end of `block` to its start, and tells whether any of it is needed.
    fn block(&mut self, block: &mut Block, live: &mut Live) -> bool {
        let mut needed: Vec<bool> = block.iter_mut().rev().map(|stmt| self.stmt(stmt, live)).collect();
        let is_any_needed = needed.contains(&true);
        if self.deletes {
            block.retain(|_| needed.pop() == Some(true));
        }
        is_any_needed
    }

    fn stmt(&mut self, stmt: &mut Stmt, live: &mut Live) -> bool {
        let must_check = self.roots.keeps_faults && stmt.exprs().into_iter().any(can_fault);
        let is_needed = match &mut stmt.kind {
            StmtKind::Assign(var, _) => live.remove(var),
            StmtKind::If { then, otherwise, .. } => {
                let mut other = live.clone();
                let is_needed = self.block(then, live) | self.block(otherwise, &mut other);
                live.append(&mut other);
                is_needed
            }
            StmtKind::For(each) => self.each_trip(Some(each.range.index), &mut each.body, None, live),
            StmtKind::Reduce(fold) => {
                let term = (live.remove(&fold.result) || must_check).then_some(&fold.term);
                let is_needed = self.each_trip(Some(fold.range.index), &mut fold.body, term, live);
                if term.is_none() && self.deletes {
                    fold.term = Expr::constant(fold.term.ty, 0);
                }
                if is_needed {
                    [&fold.range.start, &fold.range.end].into_iter().for_each(|bound| read(bound, live));
                }
                return is_needed;
            }
            StmtKind::Loop(body) => {
                live.clear();
                self.each_trip(None, body, None, live);
                true
            }
            StmtKind::Scope(label, body) => {
                self.scopes.push((*label, live.clone()));
                let is_needed = self.block(body, live);
                self.scopes.pop();
                is_needed
            }
            StmtKind::Leave(label) => {
                let scope = self.scopes.iter().rfind(|scope| scope.0 == *label);
                *live = scope.map_or(&self.roots.after, |scope| &scope.1).clone();
                true
            }
            StmtKind::Draw(_, vars) => {
                live.retain(|var| !vars.contains(var));
                live.extend(self.roots.generator);
                true
            }
            StmtKind::Barrier(exchanges) => {
                live.retain(|var| !exchanges.iter().any(|exchange| exchange.all.contains(var)));
                true
            }
            StmtKind::Product(_) => true,
            StmtKind::Store(..) | StmtKind::Assume(_) | StmtKind::Assert(..) | StmtKind::Print(_) => true,
        };
        if is_needed || must_check {
            stmt.exprs().into_iter().for_each(|expr| read(expr, live));
        }
        is_needed || must_check
    }

    /// `term` is evaluated after the body, and is needed.
    fn each_trip(&mut self, index: Option<Var>, body: &mut Block, term: Option<&Expr>, live: &mut Live) -> bool {
        let number = self.visited;
        self.visited += 1;
        if number == self.heads.len() {
            self.heads.push(Live::new());
        }
        let mut inside = &self.heads[number] | &*live;
        if let Some(index) = index.filter(|_| self.deletes) {
            let assigned = assigned_in(body);
            self.found.results.entry(index).or_default().extend(&assigned & &*live);
            self.found.lasting.entry(index).or_default().extend(&assigned & &inside);
        }
        live.extend(&inside);
        term.into_iter().for_each(|term| read(term, &mut inside));
        let is_needed = self.block(body, &mut inside);
        index.into_iter().for_each(|index| _ = inside.remove(&index));
        self.has_grown |= !inside.is_subset(live);
        live.append(&mut inside);
        self.heads[number] = live.clone();
        is_needed || term.is_some()
    }
}
