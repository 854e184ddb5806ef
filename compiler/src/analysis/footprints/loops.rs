//! Runs a loop on symbols: one trip that stands for all, with each counter as a function of the trips so far.

use super::{Condition, Facts, Path, SharedLoop, Walk, substituted, varies};
use crate::analysis::affine::Affine;
use crate::analysis::effects::assigned_in;
use crate::analysis::fold::{self, binary, with};
use crate::analysis::forms::{is_word, loop_parts};
use codelet_ir::loops::BinaryOp::{Add, Max, Min, Mul, Sub};
use codelet_ir::loops::{CompareOp, Expr, ExprKind, Stmt, Var};
use codelet_ir::types::Type;
use std::collections::BTreeMap;
use std::rc::Rc;

/// A trial doubles the work for all loops inside, so there are no more after so many statements.
const MOST_STEPS: u32 = 50_000;

/// What every trip does to a variable.
enum Change {
    Adds(Affine),
    /// Nothing negative, and no more than this.
    AddsAtMost(u32),
    /// It keeps its value or takes the loop's index, as the position of an extreme does.
    TakesIndex,
}

/// What a trial run of one trip has shown.
#[derive(Default)]
struct Trial {
    changes: BTreeMap<Var, Change>,
    /// The variable whose value at the top of the trip each symbol stands for.
    starts: BTreeMap<Var, Var>,
    /// What holds at the end of a trip that goes on to the next.
    staying: Vec<Rc<Condition>>,
}

fn word(expr: &Expr) -> Expr {
    fold::convert(expr.clone(), Type::U32)
}

impl<'a> Walk<'a> {
    pub(super) fn repeat(&mut self, stmt: &'a Stmt, mut path: Path) -> Option<Path> {
        let (body, parts) = (&stmt.blocks()[0][..], loop_parts(stmt));
        let ends = parts.map(|(range, ..)| [&range.start, &range.end].map(|bound| self.value(bound, &path)));
        let (first, outer) = (Var(self.symbols), self.outermost);
        let index = self.symbol(ends.as_ref().map_or(Type::U32, |ends| ends[0].ty));
        let (here, is_sealed) = (self.here.clone(), self.phases.is_sealed(stmt));
        if !is_sealed {
            self.outermost.get_or_insert(first);
        }
        self.here.recurs = true;
        let (mut inside, mut trips_made, was_shared) = (path.clone(), index.clone(), self.shared);
        let is_shared = parts.is_some_and(|(range, ..)| range.grain.is_some());
        if let Some(((range, ..), [start, end])) = parts.zip(ends.as_ref()) {
            let last = with(Sub, end.clone(), 1);
            inside.values.insert(range.index, index.clone());
            inside.conditions.extend([
                Condition::bound(start.clone(), index.clone()),
                Condition::bound(index.clone(), last.clone()),
            ]);
            self.found.bounds.insert(first, [start.into(), (&last).into()]);
            trips_made = binary(Sub, word(&index), word(start));
            if is_shared && !self.is_trial {
                let (Path { values, conditions }, start, end) = (path.clone(), start.into(), end.into());
                self.shared = Some(self.found.shared.len());
                let runs_once = !here.recurs;
                self.found.shared.push(SharedLoop {
                    stmt,
                    index: first,
                    outer,
                    runs_once,
                    start,
                    end,
                    conditions,
                    values,
                });
            }
        }
        // A worker makes only some of a shared loop's trips, so its counters follow no index.
        let trial = if is_shared {
            Trial::default()
        } else {
            self.try_trip(body, &inside, first, ends.is_some().then_some(&index))
        };
        let last_index = ends.as_ref().map(|ends| with(Sub, ends[1].clone(), 1));
        self.advance(&mut inside, body, &trial, &trips_made, last_index.as_ref());
        let limits = if ends.is_none() { self.limits(&trial, &inside, first, &index) } else { Vec::new() };
        inside.conditions.extend(limits.iter().map(|limit| Condition::bound(fold::number(0), limit.to_expr())));
        if is_sealed && outer.is_none() {
            self.here.sealed_symbols = Some(Var(self.symbols));
        }
        if let (Some(end), Some((.., Some(term)))) = (self.block(body, inside), parts) {
            self.loads(term, &end, stmt.at);
        }
        (self.shared, self.outermost, self.here) = (was_shared, outer, here);
        let Some([start, end]) = ends else {
            self.settle_count(&limits, first, &index);
            return None;
        };
        let is_forwards =
            self.found.facts(&path.conditions).is_not_negative(&Affine::from(&end).minus(&(&start).into()));
        let end = if is_forwards { end } else { binary(Max, start.clone(), end) };
        self.advance(&mut path, body, &trial, &binary(Sub, word(&end), word(&start)), last_index.as_ref());
        self.forget(stmt.assigned(), &mut path);
        Some(path)
    }

    /// Runs a trip from unknown values. `first` is the loop's first symbol.
    fn try_trip(&mut self, body: &'a [Stmt], before: &Path, first: Var, index: Option<&Expr>) -> Trial {
        let assigned = assigned_in(body);
        let carried: Vec<Var> =
            assigned.iter().copied().filter(|var| before.values.get(var).is_some_and(|it| is_word(it.ty))).collect();
        if carried.is_empty() || self.steps > MOST_STEPS {
            return Trial::default();
        }
        let mut top = before.clone();
        self.forget(assigned, &mut top);
        let outside = (std::mem::replace(&mut self.is_trial, true), std::mem::take(&mut self.left));
        let end = self.block(body, top.clone());
        (self.is_trial, self.left) = outside;
        let Some(end) = end else { return Trial::default() };
        let (facts, mut trial) = (self.found.facts(&end.conditions), Trial::default());
        for var in carried {
            let (old, new) = (&top.values[&var], end.values.get(&var));
            trial
                .changes
                .extend(new.and_then(|new| change(old, new, first, index, &facts)).map(|change| (var, change)));
            if let ExprKind::Var(symbol) = old.kind {
                trial.starts.insert(symbol, var);
            }
        }
        Trial { staying: end.conditions[top.conditions.len()..].to_vec(), ..trial }
    }

    /// Gives the variables that `body` assigns their values after so many trips.
    fn advance(&mut self, path: &mut Path, body: &[Stmt], trial: &Trial, trips: &Expr, last_index: Option<&Expr>) {
        for var in assigned_in(body) {
            let (Some(change), Some(old)) = (trial.changes.get(&var), path.values.get(&var)) else {
                self.forget([var], path);
                continue;
            };
            let plus = |amount| binary(Add, word(old), amount);
            let new = match (change, last_index) {
                (Change::Adds(step), _) => plus(binary(Mul, step.to_expr(), trips.clone())),
                (Change::AddsAtMost(most), _) => {
                    plus(binary(Min, self.symbol(Type::U32), with(Mul, trips.clone(), *most)))
                }
                (Change::TakesIndex, Some(last)) => {
                    binary(Min, self.symbol(Type::U32), binary(Max, word(old), word(last)))
                }
                (Change::TakesIndex, None) => self.symbol(Type::U32),
            };
            let new = self.bounded(fold::convert(new, old.ty));
            path.values.insert(var, new);
        }
    }

    /// Sums in `count`, the trips so far, that are never negative at the top of a trip: they are not at the first, and
    /// the trip before would have been the last.
    fn limits(&self, trial: &Trial, top: &Path, first: Var, count: &Expr) -> Vec<Affine> {
        let facts = self.found.facts(&top.conditions);
        let value =
            |expr| Affine::from(&substituted(expr, |symbol, _| top.values.get(trial.starts.get(&symbol)?).cloned()));
        let mut limits = Vec::new();
        for (op, low, high) in trial.staying.iter().filter_map(|it| it.comparison()).filter(|it| is_word(it.1.ty)) {
            let mut gap = value(high).minus(&value(low));
            let Some((slope, rest)) = gap.split(first) else { continue };
            match (op, slope.as_constant()) {
                _ if slope.factors().chain(rest.factors()).any(|factor| varies(factor, first)) => continue,
                (CompareOp::Ne, Some(1)) => gap = gap.scaled(-1),
                (CompareOp::Ne, Some(-1)) | (CompareOp::Lt | CompareOp::Le, _) => {}
                _ => continue,
            }
            let earlier = Affine::factor(count.clone()).offset(-1);
            let limit = gap.offset(-i32::from(op != CompareOp::Le)).with_factor(count, &earlier);
            // As with the end of a range, `n - 1` is taken not to wrap.
            let start = limit.with_factor(count, &Affine::number(0));
            let is_size =
                start.constant == -1 && !start.terms.is_empty() && !start.factors().any(|it| varies(it, Var(0)));
            if facts.is_not_negative(&start.offset(is_size.into())) {
                limits.push(limit);
            }
        }
        limits
    }

    /// Puts the count of trips into the paths that have left a loop with one of its limits used up.
    fn settle_count(&mut self, limits: &[Affine], first: Var, count: &Expr) {
        for path in
            self.left.values_mut().flatten().filter(|path| path.values.values().any(|value| varies(value, first)))
        {
            let facts = self.found.facts(&path.conditions);
            let is_used_up = |limit: &&Affine| facts.is_not_negative(&limit.scaled(-1));
            let mut totals = limits.iter().filter(is_used_up).map(|limit| limit.plus(&Affine::factor(count.clone())));
            let Some(total) = totals.find(|total| !total.factors().any(|factor| varies(factor, first))) else {
                continue;
            };
            for value in path.values.values_mut() {
                *value = substituted(value, |symbol, _| (symbol == first).then(|| total.to_expr()));
            }
        }
    }
}

fn change(old: &Expr, new: &Expr, first: Var, index: Option<&Expr>, facts: &Facts) -> Option<Change> {
    let step = Affine::from(new).minus(&old.into());
    if !step.factors().any(|factor| varies(factor, first)) {
        return Some(Change::Adds(step));
    }
    let is_enough = |most: &u32| facts.is_not_negative(&Affine::number(*most as i32).minus(&step));
    if let Some(most) = [1, 2, 3, 4].into_iter().find(is_enough).filter(|_| facts.is_not_negative(&step)) {
        return Some(Change::AddsAtMost(most));
    }
    let greater = Expr::binary(Max, old.clone(), index.filter(|index| [old.ty, index.ty] == [Type::U32; 2])?.clone());
    facts.is_not_negative(&Affine::from(&greater).minus(&new.into())).then_some(Change::TakesIndex)
}
