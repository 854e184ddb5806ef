//! What the body of a counted loop reads and writes, and how its trips depend on each other.

use super::Affine;
use codelet_ir::loops::{Array, Expr, ExprKind, Label, Place, Range, Stmt, StmtKind, Var, walk};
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
    pub at: Position,
}

impl Access<'_> {
    /// The stride in elements, if it is a constant.
    pub fn stride(&self) -> Option<i32> {
        self.linear.as_ref()?.0.as_constant()
    }
}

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
    /// The indices of the inner loops that count from 0.
    counters: BTreeSet<Var>,
}

/// The variables that `block` assigns, at any depth.
pub fn assigned_in(block: &[Stmt]) -> BTreeSet<Var> {
    let mut assigned = BTreeSet::new();
    walk(block, &mut |stmt| assigned.extend(stmt.assigned()));
    assigned
}

/// The arrays that `block` stores to, at any depth.
pub fn stored_in(block: &[Stmt]) -> BTreeSet<Array> {
    let mut stored = BTreeSet::new();
    walk(block, &mut |stmt| {
        if let StmtKind::Store(place, _) = &stmt.kind {
            stored.insert(place.array);
        }
    });
    stored
}

impl<'a> LoopFacts<'a> {
    /// `last` is evaluated after the body on every trip: the term of a reduction.
    pub fn new(index: Var, body: &'a [Stmt], last: Option<&'a Expr>) -> LoopFacts<'a> {
        let facts = LoopFacts {
            index,
            accesses: Vec::new(),
            assigned: assigned_in(body),
            carried: BTreeSet::new(),
            stored: stored_in(body),
            leaves: false,
            counters: BTreeSet::new(),
        };
        let mut scan = Scan { facts, sums: BTreeMap::new(), defined: BTreeSet::new(), scopes: Vec::new(), sure: true };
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

    pub fn access(&self, place: &Place) -> Option<&Access<'a>> {
        self.accesses.iter().find(|access| std::ptr::eq(access.place, place))
    }

    /// The least number of trips between two that may touch an element that one of them writes, with the
    /// two accesses. `None` if the trips are independent in memory.
    pub fn nearest_dependence(&self) -> Option<(u32, &Access<'a>, &Access<'a>)> {
        self.nearest_by(distance)
    }

    /// The same for a loop over `range` in the tile's memory. It also tells the rows of a matrix apart, and
    /// looks into inner loops.
    pub fn nearest_dependence_over(&self, range: &Range) -> Option<(u32, &Access<'a>, &Access<'a>)> {
        let [start, end] = [&range.start, &range.end].map(|bound| Affine::of(bound, &|_| None));
        let trips = end.minus(&start);
        self.nearest_by(|store, other| {
            let least = distance(store, other).filter(|_| {
                !self.are_rows_apart(store, other, &trips) && !self.are_columns_apart(store, other, &trips)
            })?;
            Some(self.period(store, other).map_or(least, |period| period.max(least)))
        })
    }

    fn nearest_by(
        &self,
        distance: impl Fn(&Access, &Access) -> Option<u32>,
    ) -> Option<(u32, &Access<'a>, &Access<'a>)> {
        let stores = self.accesses.iter().filter(|access| access.is_store);
        let pairs = stores.flat_map(|store| self.accesses.iter().map(move |other| (store, other)));
        pairs.filter_map(|(store, other)| Some((distance(store, other)?, store, other))).min_by_key(|found| found.0)
    }

    /// Whether both go up one element a trip, a few times the number of trips apart.
    fn are_rows_apart(&self, store: &Access, other: &Access, trips: &Affine) -> bool {
        let Some((a, b)) = store.linear.as_ref().zip(other.linear.as_ref()) else { return false };
        let is_row = |rows: i32| rows != 0 && a.1.minus(&b.1) == trips.scaled(rows);
        store.every_trip && !self.leaves && [store, other].map(Access::stride) == [Some(1); 2] && (-8..=8).any(is_row)
    }

    /// If both go up one element a trip from the same start: the terms by which inner loops and the like move them.
    fn changing_terms(&self, accesses: [&Access; 2]) -> Option<Vec<(Vec<Expr>, i32)>> {
        let mut changing = Vec::new();
        let [a, b] = accesses.map(|access| {
            let (_, mut rest) = access.index.split(self.index).filter(|parts| parts.0 == Affine::number(1))?;
            changing.extend(rest.terms.extract_if(.., |term| !term.0.iter().all(|factor| self.is_invariant(factor))));
            Some(rest)
        });
        (a? == b?).then_some(changing)
    }

    /// The power of two that all those terms are multiples of.
    fn period(&self, store: &Access, other: &Access) -> Option<u32> {
        let multiples = self.changing_terms([store, other])?.iter().fold(1 << 30, |all, term| all | term.1);
        Some(1 << multiples.trailing_zeros())
    }

    /// Whether each trip keeps to its column: an inner loop steps by the number of trips, and stays in the array.
    fn are_columns_apart(&self, store: &Access, other: &Access, trips: &Affine) -> bool {
        let is_row = |(factors, coefficient): &(Vec<Expr>, i32)| {
            let is_index = |factor: &Expr| matches!(factor.kind, ExprKind::Var(var) if self.counters.contains(&var));
            let steps = |index: &Expr, pitch: &Expr| {
                is_index(index) && Affine::factor(pitch.clone()) == *trips && self.is_invariant(pitch)
            };
            *coefficient == 1 && matches!(&factors[..], [a, b] if steps(a, b) || steps(b, a))
        };
        self.changing_terms([store, other]).is_some_and(|terms| terms.len() == 2 && terms.iter().all(is_row))
    }
}

fn distance(store: &Access, other: &Access) -> Option<u32> {
    if store.place.array != other.place.array {
        return None;
    }
    let (Some((stride, a)), Some((other_stride, b))) = (&store.linear, &other.linear) else { return Some(1) };
    // Different rows never overlap, so taking them for the same row errs on the safe side.
    match (stride.as_constant(), a.minus(b).as_constant()) {
        (Some(step), Some(gap)) if step != 0 && stride == other_stride => {
            let (step, gap) = (step.unsigned_abs(), gap.unsigned_abs());
            (gap != 0 && gap % step == 0).then_some(gap / step)
        }
        _ => Some(1),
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
        self.facts.accesses.push(Access { place, is_store, every_trip: self.sure && !skipped, index, linear, at });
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
    fn unsure(&mut self, index: Option<Var>, block: &'a [Stmt], last: Option<(&'a Expr, Position)>) -> BTreeSet<Var> {
        let before = (self.defined.clone(), std::mem::replace(&mut self.sure, false));
        self.defined.extend(index);
        self.block(block);
        if let Some((term, at)) = last {
            self.expr(term, at);
        }
        self.forget(block);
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
        if matches!(stmt.kind, StmtKind::For(_) | StmtKind::Reduce(_) | StmtKind::Loop(_) | StmtKind::Draw(..)) {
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
                self.facts.counters.extend((each.range.start.as_const() == Some(0)).then_some(each.range.index));
                self.unsure(Some(each.range.index), &each.body, None);
            }
            StmtKind::Reduce(fold) => {
                self.unsure(Some(fold.range.index), &fold.body, Some((&fold.term, stmt.at)));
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
            StmtKind::Draw(_, vars) => self.defined.extend(vars),
            StmtKind::Assume(_) | StmtKind::Assert(..) | StmtKind::Print(_) => {}
        }
    }

    /// Nothing follows here, so this path must not weaken what other paths define.
    fn end_path(&mut self) {
        self.defined = self.facts.assigned.clone();
    }
}
