//! Whether it matters which worker runs a trip of a shared loop, and which arrays the trips keep to themselves.

use super::body::LoopFacts;
use super::effects::{Effects, assigned_in, stored_in};
use super::forms::{is_loop, loop_parts};
use codelet_ir::loops::lockstep::draws;
use codelet_ir::loops::{Array, Expr, ExprKind, Kernel, Place, Range, Stmt, StmtKind, Var, walk, walk_exprs};
use std::collections::{BTreeMap, BTreeSet};

pub struct Sharing {
    pub asks_for_worker: bool,
    draws: bool,
    /// Whether only the present dealing keeps narrow elements that were promised to differ in words of their own.
    may_share_words: bool,
    /// Whether a shared loop leaves each worker a value of its own, in a variable or a local array.
    pub has_partial_results: bool,
    /// The number of accesses to each array that the kernel writes.
    accesses: BTreeMap<Array, usize>,
    /// The arrays of which every element is touched by one trip's worker alone, whichever branches are taken.
    dealt: BTreeSet<Array>,
}

fn each_place<'a>(block: &'a [Stmt], visit: &mut impl FnMut(&'a Place)) {
    walk(block, &mut |stmt| {
        if let StmtKind::Store(place, _) = &stmt.kind {
            visit(place);
        }
    });
    walk_exprs(block, &mut |expr| {
        if let ExprKind::Load(place) = &expr.kind {
            visit(place);
        }
    });
}

fn count_accesses(block: &[Stmt]) -> BTreeMap<Array, usize> {
    let mut accesses = BTreeMap::new();
    each_place(block, &mut |place| *accesses.entry(place.array).or_default() += 1);
    accesses
}

/// The shared loops of a kernel, and what the code around them reads and stores.
#[derive(Default)]
struct Parts<'a> {
    shared: Vec<(&'a Range, &'a Stmt)>,
    read: BTreeSet<Var>,
    stored: BTreeSet<Array>,
}

impl<'a> Parts<'a> {
    fn add(&mut self, block: &'a [Stmt]) {
        for stmt in block {
            let Some((range, body, term)) = loop_parts(stmt).filter(|parts| parts.0.grain.is_some()) else {
                stmt.exprs().into_iter().for_each(|expr| self.read.extend(variables(expr)));
                if let StmtKind::Store(place, _) = &stmt.kind {
                    self.stored.insert(place.array);
                }
                stmt.blocks().into_iter().for_each(|inner| self.add(inner));
                continue;
            };
            self.shared.push((range, stmt));
            // What a trip reads without having assigned it comes from outside the trip.
            let facts = LoopFacts::new(range.index, body, term);
            let is_from_outside = |var: &Var| *var != range.index && !facts.assigned.contains(var);
            walk(std::slice::from_ref(stmt), &mut |inner| {
                self.read.extend(inner.exprs().into_iter().flat_map(variables).filter(is_from_outside));
            });
            self.read.extend(&facts.carried);
        }
    }

    fn has_partial_results(&self) -> bool {
        self.shared.iter().any(|(range, stmt)| {
            let Effects { assigned, stored, .. } = Effects::of(std::slice::from_ref(stmt));
            // An array that is declared in the loop is filled there too.
            let lasts = |array: &Array| matches!(array, Array::Local(_)) && self.stored.contains(array);
            assigned.iter().any(|var| *var != range.index && self.read.contains(var)) || stored.iter().any(lasts)
        })
    }

    /// The arrays that only one loop of the source touches, or only loops that deal `x[i]` out alike.
    fn dealt(&self, accesses: &BTreeMap<Array, usize>) -> BTreeSet<Array> {
        let mut inside: BTreeMap<Array, Vec<(&Range, &Place)>> = BTreeMap::new();
        for (range, stmt) in &self.shared {
            each_place(std::slice::from_ref(stmt), &mut |place| {
                inside.entry(place.array).or_default().push((range, place))
            });
        }
        inside.retain(|array, own| {
            let first = own[0].0;
            let is_alike = |(range, place): &(&Range, &Place)| {
                place.index.kind == ExprKind::Var(range.index)
                    && range.start.as_const().is_some()
                    && (&range.start, range.grain) == (&first.start, first.grain)
            };
            accesses.get(array) == Some(&own.len())
                && (own.iter().all(|(range, _)| range.index == first.index) || own.iter().all(is_alike))
        });
        inside.into_keys().collect()
    }
}

fn variables(expr: &Expr) -> Vec<Var> {
    let mut vars = Vec::new();
    expr.walk(&mut |part| {
        if let ExprKind::Var(var) = part.kind {
            vars.push(var);
        }
    });
    vars
}

impl Sharing {
    pub fn of(kernel: &Kernel) -> Sharing {
        Sharing::within(kernel, kernel.body.as_deref().unwrap_or_default())
    }

    /// As if `body` were all of the kernel.
    pub fn within(kernel: &Kernel, body: &[Stmt]) -> Sharing {
        let mut asks_for_worker = false;
        walk_exprs(body, &mut |expr| asks_for_worker |= expr.kind == ExprKind::WorkerId);
        let (mut accesses, stored) = (count_accesses(body), stored_in(body));
        accesses.retain(|array, _| stored.contains(array));
        let mut parts = Parts::default();
        parts.add(body);
        let (has_partial_results, dealt) = (parts.has_partial_results(), parts.dealt(&accesses));
        let may_share_words =
            kernel.has_promised_loop() && stored.iter().any(|array| kernel.element_type(*array).size() < 4);
        Sharing { asks_for_worker, may_share_words, draws: draws(body), has_partial_results, accesses, dealt }
    }

    /// Whether the trips in `loops`, which run once, may be dealt out in another way.
    pub fn can_deal_anew(&self, loops: &[Stmt]) -> bool {
        // Other code may count on finding an element with the worker that wrote it.
        let is_private = |(array, count): (Array, usize)| self.accesses.get(&array).is_none_or(|all| *all == count);
        let is_told_apart = self.asks_for_worker || self.draws || self.has_partial_results || self.may_share_words;
        !is_told_apart && count_accesses(loops).into_iter().all(is_private)
    }

    /// The indices of the shared loops that run once, and whose trips may be dealt out in another way.
    pub fn redealable_loops(kernel: &Kernel) -> BTreeSet<Var> {
        let (sharing, mut found) = (Sharing::of(kernel), BTreeSet::new());
        let mut work: Vec<&Stmt> = kernel.body.iter().flatten().collect();
        let mut refused = BTreeSet::new();
        while let Some(stmt) = work.pop() {
            match &stmt.kind {
                StmtKind::For(each) if each.range.grain.is_some() && sharing.can_deal_anew(&each.body) => {
                    found.insert(each.range.index);
                }
                // Copies of a loop have one index.
                _ if is_loop(stmt) => refused.extend(assigned_in(std::slice::from_ref(stmt))),
                _ => work.extend(stmt.blocks().into_iter().flatten()),
            }
        }
        &found - &refused
    }

    /// Whether no other worker touches an element that a trip of the shared loop over `index` names.
    pub fn is_trips_own(&self, place: &Place, index: Var) -> bool {
        // The front end has shown that shared trips keep apart, unless `worker_id()` made that the author's promise.
        let is_shown = !self.asks_for_worker || place.index.kind == ExprKind::Var(index);
        !self.accesses.contains_key(&place.array) || self.dealt.contains(&place.array) && is_shown
    }
}
