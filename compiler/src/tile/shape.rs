//! Decides whether the trips of a loop can run side by side in the tile's lanes.

use crate::analysis::dependence::Meeting;
use crate::analysis::forms::{as_exit, as_while, is_straight};
use crate::analysis::{LoopFacts, Ranges, assigned_in, dependence, has_long_division, is_guarded_operation, reads_in};
use crate::loops::reductions::{folds, running_totals};
use codelet_ir::loops::lockstep::draws;
use codelet_ir::loops::{Array, Block, Expr, ExprKind, For, Kernel, Label, Stmt, StmtKind, Var, has_fence, walk};
use std::collections::{BTreeMap, BTreeSet};

/// How a loop runs in lanes.
#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// The variables that may differ between the lanes.
    pub varying: BTreeSet<Var>,
    /// The variables that every trip joins a term to, and that nothing else in the loop reads.
    pub folded: BTreeSet<Var>,
    /// Whether some of those take their terms in order.
    pub has_running_totals: bool,
    /// The inner loops that lanes leave at different times, each with the variables that outlive it.
    pub divergent: BTreeMap<Label, BTreeSet<Var>>,
    /// More lanes would break a dependence through memory.
    pub most_lanes: u32,
    traps: bool,
}

/// Why neighbouring trips cannot store to an array together. Only a dependence that is certain is called one.
fn why_in_turn(kernel: &Kernel, facts: &LoopFacts, array: Array) -> String {
    let name = kernel.array_name(array);
    let accesses = || facts.accesses.iter().filter(|access| access.place.array == array);
    let stores = || accesses().filter(|access| access.is_store);
    let meets_next =
        |store| accesses().any(|other| matches!(dependence::meeting(store, other), Meeting::After(1 | -1)));
    let strides: Option<Vec<Option<i32>>> =
        stores().map(|store| Some(store.linear.as_ref()?.0.as_constant())).collect();
    match strides {
        _ if stores().any(meets_next) => {
            format!("neighbouring trips use one element of `{name}`, and one of them writes it")
        }
        None => format!("it stores to `{name}` at an index that does not move evenly"),
        Some(strides) if strides.contains(&None) => format!("its step through `{name}` is known only at run time"),
        Some(strides) if strides.contains(&Some(0)) => format!("every trip writes the same element of `{name}`"),
        Some(_) => format!("it is not known how far apart its accesses to `{name}` lie"),
    }
}

impl Shape {
    /// `stmt` is a `For` or a `Reduce`. A refusal is worded for the author.
    pub fn of(kernel: &Kernel, stmt: &Stmt) -> Result<Shape, String> {
        let (range, body, term, in_lockstep) = match &stmt.kind {
            StmtKind::For(each) => (&each.range, &each.body, None, each.lockstep > 1),
            StmtKind::Reduce(fold) => (&fold.range, &fold.body, Some(&fold.term), false),
            _ => return Err("it does not count its trips".to_owned()),
        };
        if has_fence(stmt) {
            return Err("its rows run on the matrix units".to_owned());
        }
        let facts = LoopFacts::new(range.index, body, term);
        if facts.leaves {
            return Err("it can end early".to_owned());
        }
        let has_folds = !in_lockstep && term.is_none() && !facts.carried.is_empty();
        let (unordered, ordered) = if has_folds { (folds(body), running_totals(body)) } else { Default::default() };
        let folded: BTreeSet<Var> = unordered.iter().chain(&ordered).map(|fold| fold.0).collect();
        if let Some(var) = facts.carried.difference(&folded).next() {
            return Err(format!("each trip needs `{}` from the one before", kernel.vars[var.0 as usize].name));
        }
        if draws(body) && !in_lockstep {
            return Err("its trips draw random numbers one after another".to_owned());
        }
        if term.is_some() && !(is_straight(body) && facts.stored.is_empty() && !term.is_some_and(has_long_division)) {
            return Err("its term branches or stores".to_owned());
        }
        let most_lanes = match dependence::nearest(&facts, range, &Ranges::default()) {
            Some(nearest) if nearest.distance == 1 => return Err(why_in_turn(kernel, &facts, nearest.array)),
            Some(nearest) => 1 << nearest.distance.ilog2(),
            None => u32::MAX,
        };
        let mut shape = Shape {
            varying: BTreeSet::from([range.index]),
            folded,
            has_running_totals: !ordered.is_empty(),
            divergent: BTreeMap::new(),
            most_lanes,
            traps: kernel.traps,
        };
        while shape.spread(body) {}
        shape.check(body).map(|()| shape)
    }

    pub fn varies(&self, expr: &Expr) -> bool {
        expr.any(&mut |part| matches!(part.kind, ExprKind::Var(var) if self.varying.contains(&var)))
    }

    /// Marks more variables as varying, and tells whether it found any.
    fn spread(&mut self, body: &Block) -> bool {
        let before = self.varying.len();
        walk(body, &mut |stmt| match &stmt.kind {
            StmtKind::Assign(var, value) if self.varies(value) && !self.folded.contains(var) => {
                self.varying.extend([*var])
            }
            StmtKind::Draw(_, vars) => self.varying.extend(vars),
            _ => {}
        });
        for (label, inner) in body.iter().filter_map(as_while) {
            if inner.iter().any(|stmt| as_exit(stmt, label).is_some_and(|(condition, _)| self.varies(condition))) {
                let (all, own) = (reads_in(body), reads_in(inner));
                let kept: BTreeSet<Var> = assigned_in(inner).into_iter().filter(|v| all.get(v) > own.get(v)).collect();
                self.varying.extend(&kept);
                self.divergent.insert(label, kept);
            }
        }
        self.varying.len() > before
    }

    fn check(&self, block: &[Stmt]) -> Result<(), String> {
        for stmt in block {
            let line = stmt.at.line;
            if let Some((label, inner)) = as_while(stmt).filter(|found| self.divergent.contains_key(&found.0)) {
                let fits = inner.iter().all(|stmt| match as_exit(stmt, label) {
                    Some((condition, last)) => {
                        self.suits_idle_lanes(condition) && last.iter().all(|s| self.is_maskable(s, false))
                    }
                    None => self.is_maskable(stmt, true),
                });
                if !fits {
                    return Err(format!(
                        "lanes leave the loop on line {line} at different times, and it does more than compute"
                    ));
                }
                continue;
            }
            match &stmt.kind {
                StmtKind::If { condition, .. } if self.varies(condition) => {
                    return Err(format!("the `if` on line {line} is too long, or not safe, to run on every trip"));
                }
                StmtKind::For(For { range, lockstep: 1, .. })
                    if range.grain.is_none() && !self.varies(&range.start) && !self.varies(&range.end) => {}
                StmtKind::For(_) | StmtKind::Reduce(_) => return Err("it holds another loop".to_owned()),
                _ => {}
            }
            stmt.blocks().into_iter().try_for_each(|inner| self.check(inner))?;
        }
        Ok(())
    }

    fn is_maskable(&self, stmt: &Stmt, may_draw: bool) -> bool {
        match &stmt.kind {
            StmtKind::Assign(..) | StmtKind::Draw(..) => {
                (may_draw || matches!(stmt.kind, StmtKind::Assign(..)))
                    && stmt.exprs().into_iter().all(|expr| self.suits_idle_lanes(expr))
            }
            StmtKind::Assume(_) | StmtKind::Assert(..) | StmtKind::Print(_) => true,
            _ => false,
        }
    }

    /// Whether lanes that have left a loop may evaluate `expr` along with the rest.
    fn suits_idle_lanes(&self, expr: &Expr) -> bool {
        !expr.any(&mut |part| {
            let is_read = matches!(part.kind, ExprKind::Load(_) | ExprKind::Len(..));
            (is_read || is_guarded_operation(part) || self.traps && part.can_raise()) && self.varies(part)
        })
    }
}
