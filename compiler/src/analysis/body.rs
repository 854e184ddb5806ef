//! What the body of a counted loop reads and writes.

use super::affine::Affine;
use super::effects::{assigned_in, stored_in};
use super::hazards::is_harmless;
use codelet_ir::loops::{Array, Expr, ExprKind, Kernel, Label, Place, Range, Stmt, StmtKind, Var};
use codelet_ir::types::{Position, Type};
use std::collections::{BTreeMap, BTreeSet};

/// One load or store in a loop's body, at any depth.
#[derive(Clone, Debug)]
pub struct Access<'a> {
    /// Points into the body, so `std::ptr::eq` tells which access a place is.
    pub place: &'a Place,
    pub is_store: bool,
    /// Whether every trip that starts is sure to reach it, exactly once.
    pub every_trip: bool,
    /// The index as a sum over the loop's index, invariants, and variables that vary otherwise.
    pub index: Affine,
    /// `(stride, offset)`, both invariant, if the index is `stride × i + offset` and the row is invariant.
    pub linear: Option<(Affine, Affine)>,
    /// The inner loops around it.
    pub within: Vec<&'a Range>,
    pub at: Position,
}

impl Access<'_> {
    /// The stride in elements, if it is a constant.
    pub fn stride(&self) -> Option<i32> {
        self.linear.as_ref()?.0.as_constant()
    }
}

/// These do not show the accesses of a fence, so they never justify reordering a loop that holds one.
#[derive(Clone, Debug)]
pub struct LoopFacts<'a> {
    pub index: Var,
    /// In program order.
    pub accesses: Vec<Access<'a>>,
    /// The variables that the body assigns.
    pub assigned: BTreeSet<Var>,
    /// Those of them that a trip may read before it assigns them.
    pub carried: BTreeSet<Var>,
    pub stored: BTreeSet<Array>,
    /// Whether a `Leave` can end the loop.
    pub leaves: bool,
    /// The promises with which the body starts, and which hold throughout the loop.
    pub promises: Vec<&'a Expr>,
}

impl<'a> LoopFacts<'a> {
    /// `last` is evaluated after the body on every trip: the term of a reduction.
    pub fn new(index: Var, body: &'a [Stmt], last: Option<&'a Expr>) -> LoopFacts<'a> {
        let mut facts = LoopFacts {
            index,
            accesses: Vec::new(),
            assigned: assigned_in(body),
            carried: BTreeSet::new(),
            stored: stored_in(body),
            leaves: false,
            promises: Vec::new(),
        };
        let promises =
            body.iter().map_while(|stmt| if let StmtKind::Assume(it) = &stmt.kind { Some(it) } else { None });
        facts.promises = promises.filter(|promise| facts.is_invariant(promise)).collect();
        let mut scan = Scan {
            facts,
            sums: BTreeMap::new(),
            defined: BTreeSet::new(),
            scopes: Vec::new(),
            within: Vec::new(),
            sure: true,
        };
        scan.block(body);
        if let Some(term) = last {
            scan.expr(term, Position::default());
        }
        scan.facts
    }

    /// Whether `expr` has the same value throughout the loop. It may still fault if the loop never reaches it.
    pub fn is_invariant(&self, expr: &Expr) -> bool {
        !expr.any(&mut |part| match &part.kind {
            ExprKind::Var(var) => *var == self.index || self.assigned.contains(var),
            ExprKind::Load(place) => self.stored.contains(&place.array),
            _ => false,
        })
    }

    /// Whether `expr` may be evaluated ahead of the loop, once for all its trips.
    pub fn is_at_hand(&self, kernel: &Kernel, expr: &Expr) -> bool {
        self.is_invariant(expr) && is_harmless(kernel, expr)
    }

    pub fn access(&self, place: &Place) -> Option<&Access<'a>> {
        self.accesses.iter().find(|access| std::ptr::eq(access.place, place))
    }
}

fn reads_any(sum: &Affine, vars: &BTreeSet<Var>) -> bool {
    sum.factors().any(|factor| matches!(factor.kind, ExprKind::Var(var) if vars.contains(&var)))
}

struct Scan<'a> {
    facts: LoopFacts<'a>,
    /// The variables that now hold a sum, of factors that have not changed since.
    sums: BTreeMap<Var, Affine>,
    /// The variables that this trip is sure to have assigned.
    defined: BTreeSet<Var>,
    /// The open scopes, and for each that some `Leave` has named, what was defined at all of them.
    scopes: Vec<(Label, Option<BTreeSet<Var>>)>,
    within: Vec<&'a Range>,
    sure: bool,
}

impl<'a> Scan<'a> {
    fn is_steady(&self, sum: &Affine) -> bool {
        sum.factors().all(|factor| factor.kind == ExprKind::Var(self.facts.index) || self.facts.is_invariant(factor))
    }

    fn sum(&self, expr: &Expr) -> Affine {
        Affine::of(expr, &|var| self.sums.get(&var).cloned())
    }

    fn place(&mut self, place: &'a Place, is_store: bool, at: Position) {
        let index = self.sum(&place.index);
        let steady = self.is_steady(&index) && place.row.iter().all(|row| self.facts.is_invariant(row));
        let linear = index.split(self.facts.index).filter(|_| steady);
        let skipped = self.facts.leaves || self.scopes.iter().any(|scope| scope.1.is_some());
        self.facts.accesses.push(Access {
            place,
            is_store,
            every_trip: self.sure && !skipped,
            index,
            linear,
            within: self.within.clone(),
            at,
        });
    }

    fn expr(&mut self, expr: &'a Expr, at: Position) {
        for operand in expr.operands() {
            self.expr(operand, at);
        }
        match &expr.kind {
            ExprKind::Var(var) if self.facts.assigned.contains(var) && !self.defined.contains(var) => {
                self.facts.carried.insert(*var);
            }
            ExprKind::Load(place) => self.place(place, false, at),
            _ => {}
        }
    }

    fn forget(&mut self, block: &[Stmt]) {
        let assigned = assigned_in(block);
        self.sums.retain(|var, sum| !assigned.contains(var) && !reads_any(sum, &assigned));
    }

    /// Scans code that may be skipped or repeated, and gives what is defined at its end.
    fn unsure(
        &mut self,
        range: Option<&'a Range>,
        block: &'a [Stmt],
        last: Option<(&'a Expr, Position)>,
    ) -> BTreeSet<Var> {
        let before = (self.defined.clone(), std::mem::replace(&mut self.sure, false));
        self.defined.extend(range.map(|range| range.index));
        self.within.extend(range);
        self.block(block);
        if let Some((term, at)) = last {
            self.expr(term, at);
        }
        self.forget(block);
        self.within.truncate(self.within.len() - usize::from(range.is_some()));
        self.sure = before.1;
        std::mem::replace(&mut self.defined, before.0)
    }

    fn block(&mut self, block: &'a [Stmt]) {
        block.iter().for_each(|stmt| self.stmt(stmt));
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        let own = if matches!(stmt.kind, StmtKind::Reduce(_)) { 2 } else { usize::MAX };
        for expr in stmt.exprs().into_iter().take(own) {
            self.expr(expr, stmt.at);
        }
        if matches!(
            stmt.kind,
            StmtKind::For(_) | StmtKind::Reduce(_) | StmtKind::Loop(_) | StmtKind::Draw(..) | StmtKind::Barrier(_)
        ) {
            self.forget(std::slice::from_ref(stmt));
        }
        match &stmt.kind {
            StmtKind::Assign(var, value) => {
                let sum = matches!(value.ty, Type::U32 | Type::I32).then(|| self.sum(value));
                self.forget(std::slice::from_ref(stmt));
                let is_plain =
                    |factor: &Expr| factor.kind != ExprKind::Var(*var) && matches!(factor.kind, ExprKind::Var(_));
                let lasts =
                    |sum: &Affine| sum.factors().all(|factor| is_plain(factor) || self.facts.is_invariant(factor));
                let sum = sum.filter(lasts);
                self.sums.extend(sum.map(|sum| (*var, sum)));
                self.defined.insert(*var);
            }
            StmtKind::Store(place, _) => self.place(place, true, stmt.at),
            StmtKind::If { then, otherwise, .. } => {
                let (a, b) = (self.unsure(None, then, None), self.unsure(None, otherwise, None));
                self.defined = &a & &b;
            }
            StmtKind::For(each) => {
                self.unsure(Some(&each.range), &each.body, None);
            }
            StmtKind::Reduce(fold) => {
                self.unsure(Some(&fold.range), &fold.body, Some((&fold.term, stmt.at)));
                self.defined.insert(fold.result);
            }
            StmtKind::Loop(body) => {
                self.unsure(None, body, None);
                self.end_path();
            }
            StmtKind::Scope(label, body) => {
                self.scopes.push((*label, None));
                self.block(body);
                if let Some((_, Some(left))) = self.scopes.pop() {
                    self.defined = &self.defined & &left;
                    self.forget(body);
                }
            }
            StmtKind::Leave(label) => {
                match self.scopes.iter_mut().find(|scope| scope.0 == *label) {
                    Some((_, left)) => {
                        *left = Some(left.as_ref().map_or(self.defined.clone(), |old| old & &self.defined))
                    }
                    None => self.facts.leaves = true,
                }
                self.end_path();
            }
            StmtKind::Draw(..) | StmtKind::Barrier(_) => self.defined.extend(stmt.assigned()),
            StmtKind::Assume(_) | StmtKind::Assert(..) | StmtKind::Print(_) | StmtKind::Product(_) => {}
        }
    }

    /// Nothing follows here, so this path must not weaken what other paths define.
    fn end_path(&mut self) {
        self.defined = self.facts.assigned.clone();
    }
}
