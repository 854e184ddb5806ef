//! From one barrier to the next, separate runs of shared loops, and the code between them, must agree on who owns what.

use super::blocks::{View, division};
use super::partials::LoneUse;
use super::sharing::{MOST_PAIRS, Plan, Planner};
use crate::analysis::Affine;
use crate::analysis::dependence::never_meet;
use crate::analysis::footprints::{Footprint, Workers, varies};
use crate::diagnostics::{Code, Diagnostic, Span};
use codelet_ir::loops::{ExprKind, Var};
use std::collections::BTreeSet;

impl Planner<'_> {
    /// Whether several loops touch a field that one of them writes, so that they need one grain.
    pub(super) fn are_coupled(&self) -> bool {
        let inside = || self.footprints.all.iter().filter(|it| it.shared.is_some() && !it.is_per_worker);
        self.footprints.kernel.signature.field_ids().any(|id| {
            let store = inside().find(|it| it.field == id && it.is_store);
            store.is_some_and(|store| inside().any(|it| it.field == id && it.shared != store.shared))
        })
    }

    pub(super) fn check_between(&self, plans: &[Plan], lone_uses: &[LoneUse]) -> Vec<Diagnostic> {
        let (kernel, mut found) = (self.footprints.kernel, Vec::new());
        let phases: BTreeSet<u32> = self.footprints.all.iter().flat_map(|it| it.phases.iter().copied()).collect();
        // Where workers are told apart, the code between the loops is the author's to answer for.
        let is_checked = |it: &Footprint| match it.workers {
            _ if it.shared.is_some() => true,
            Workers::All => !self.asks_for_worker,
            Workers::First => kernel.signature.kind.is_supervised(),
            Workers::Some => false,
        };
        for id in kernel.signature.field_ids() {
            let own: Vec<_> =
                self.footprints.all.iter().filter(|it| it.field == id && !it.is_per_worker && is_checked(it)).collect();
            if let Some(store) = own.iter().find(|it| it.is_store && it.shared.is_none() && it.workers == Workers::All)
            {
                found.push(self.written_by_all(store, lone_uses));
                continue;
            }
            found.extend(phases.iter().find_map(|phase| {
                let together: Vec<&Footprint> = own.iter().copied().filter(|it| it.phases.contains(phase)).collect();
                self.clash(&together, plans).or_else(|| self.read_too_soon(&together))
            }));
        }
        found
    }

    /// Looks for a load by all workers of what one of them stores.
    fn read_too_soon(&self, all: &[&Footprint]) -> Option<Diagnostic> {
        let is_lone = |it: &&&Footprint| it.workers == Workers::First && it.shared.is_none();
        let loads = || all.iter().filter(|it| !it.is_store && !is_lone(it));
        let pairs = all
            .iter()
            .filter(is_lone)
            .filter(|it| it.is_store)
            .flat_map(|store| loads().map(move |load| (*store, *load)));
        let (store, load) = pairs.take(MOST_PAIRS).find(|(store, load)| !self.are_apart(store, load))?;
        let is_same_element = (&store.row, &store.index) == (&load.row, &load.index) && !varies(&store.index, Var(0));
        Some(self.race(store, load, is_same_element && load.conditions.is_empty()))
    }

    fn are_apart(&self, store: &Footprint, other: &Footprint) -> bool {
        let footprints = &self.footprints;
        let runs = store.shared.zip(other.shared).map(|(a, b)| [a, b].map(|number| &footprints.shared[number]));
        let first = runs.and_then(|runs| runs.map(|each| each.outer.unwrap_or(each.index)).into_iter().min());
        let is_of_words = footprints.kernel.signature.field(store.field).ty.size() == 4;
        let first = first.or(store.steady_below.min(other.steady_below)).unwrap_or(Var(0));
        self.are_exclusive(store, other) || is_of_words && never_meet(footprints, store, other, first)
    }

    fn written_by_all(&self, store: &Footprint, lone_uses: &[LoneUse]) -> Diagnostic {
        let (name, at) = (&self.footprints.kernel.signature.field(store.field).name, self.sources.span(store.at));
        let error = Diagnostic::error(Code::SharedWord, at, format!("all six workers would write `{name}` here"));
        let error = error.note("every worker runs the statements outside `parallel for`");
        if let Some(lone) = lone_uses.iter().find(|lone| lone.store == store.at) {
            let needs_guard = self.footprints.shared.iter().any(|each| each.stmt.at != lone.origin);
            return self.suggest_whole(error, lone, needs_guard.then_some(at));
        }
        self.with_guard(
            error.help("guard this with `if worker_id() == 0`, or give each its own element with `worker_id()`"),
            at,
        )
    }

    fn with_guard(&self, error: Diagnostic, statement: Span) -> Diagnostic {
        let whole = Span { end: statement.end + 1, ..statement };
        let is_whole = self
            .sources
            .file(whole.file)
            .text
            .get(whole.range())
            .is_some_and(|text| text.ends_with(';') && text.contains('='));
        if is_whole && !self.sources.text(whole).starts_with("let ") {
            error.wrap(whole, "if worker_id() == 0 { ", " }")
        } else {
            error
        }
    }

    pub(super) fn used_alone(&self, lone: &LoneUse) -> Diagnostic {
        let message = "one worker's partial result is used alone";
        let at = self.sources.span(lone.store);
        let warning = Diagnostic::warning(Code::PartialResult, at, message);
        // Without `parallel`, all six workers would run a store in that loop.
        let is_inside = self.footprints.all.iter().any(|it| {
            it.is_store && it.shared.is_some_and(|number| self.footprints.shared[number].stmt.at == lone.origin)
        });
        let warning = self.suggest_whole(warning, lone, None);
        if is_inside && self.footprints.shared.len() > 1 {
            Diagnostic { fix: Box::new([]), ..warning }
        } else {
            warning
        }
    }

    /// `unguarded` is a store that only one worker should make.
    fn suggest_whole(&self, diagnostic: Diagnostic, lone: &LoneUse, unguarded: Option<Span>) -> Diagnostic {
        let origin = self.sources.span(lone.origin);
        let word = self.sources.find_word("parallel", origin);
        let guard = if unguarded.is_some() { " and store it under `if worker_id() == 0`" } else { "" };
        let diagnostic =
            diagnostic.label(word.unwrap_or(origin), "each worker has only the result of its own share").help(format!(
                "for the whole result, remove `parallel`{guard}; or store all six partial results, by `[worker_id()]`"
            ));
        let diagnostic =
            diagnostic.note("with a supervisor, `tile sum(...)` and the like give every worker the whole result");
        let Some(word) = word else { return diagnostic };
        let spaces =
            self.sources.file(word.file).text[word.end as usize..].bytes().take_while(|byte| *byte == b' ').count();
        let diagnostic = diagnostic.replace(Span { end: word.end + spaces as u32, ..word }, "");
        unguarded.into_iter().fold(diagnostic, |diagnostic, store| self.with_guard(diagnostic, store))
    }

    /// Whether a condition that is the same for all workers keeps the two from both running.
    fn are_exclusive(&self, a: &Footprint, b: &Footprint) -> bool {
        let [a, b] = [a, b].map(|footprint| {
            let is_uniform = |test| !varies(test, Var(0)) && !test.any(&mut |part| part.kind == ExprKind::WorkerId);
            footprint.conditions.iter().filter(|it| is_uniform(&it.test)).cloned().collect::<Vec<_>>()
        });
        let [of_a, of_b] = [&a, &b].map(|conditions| self.footprints.facts(conditions));
        a.iter()
            .any(|own| of_b.refutes(own) || b.iter().any(|other| own.test == other.test && own.holds != other.holds))
            || b.iter().any(|other| of_a.refutes(other))
    }

    fn clash(&self, all: &[&Footprint], plans: &[Plan]) -> Option<Diagnostic> {
        let footprints = &self.footprints;
        let views: Vec<View> =
            all.iter().filter(|it| it.shared.is_some()).map(|it| View::of_trip(footprints, it)).collect();
        let phase = |view: &View| &plans[view.footprint.shared.unwrap_or_default()].phase;
        let agree = |views: &[&View]| {
            views.iter().all(|view| phase(view) == phase(views[0])) && division(footprints, views).is_some()
        };
        let stores = || views.iter().filter(|view| view.footprint.is_store);
        stores().next()?;
        let are_apart = |store: &View, other: &Footprint| self.are_apart(store.footprint, other);
        if !agree(&views.iter().collect::<Vec<_>>()) {
            let is_same_run = |a: &View, b: &View| std::ptr::eq(a.each, b.each) && a.each.runs_once;
            let pairs = stores().flat_map(|store| views.iter().map(move |other| (store, other)));
            let mut pairs = pairs.filter(|(store, other)| !is_same_run(store, other)).enumerate();
            let is_safe = |store: &View, other: &View| agree(&[store, other]) || are_apart(store, other.footprint);
            if let Some((count, (store, other))) =
                pairs.find(|(count, (store, other))| *count == MOST_PAIRS || !is_safe(store, other))
            {
                // Programs in which a later store clashes have always compiled, with a warning.
                let is_first = stores().next().is_some_and(|first| std::ptr::eq(first, store));
                return Some(self.race(
                    store.footprint,
                    other.footprint,
                    is_first && count < MOST_PAIRS && are_near(store, other),
                ));
            }
        }
        let outside = all.iter().filter(|it| it.shared.is_none());
        let mut pairs = outside.flat_map(|other| stores().map(move |store| (store, *other))).enumerate();
        let (_, (store, other)) =
            pairs.find(|(count, (store, other))| *count == MOST_PAIRS || !are_apart(store, other))?;
        Some(self.race(store.footprint, other, false))
    }

    fn race(&self, store: &Footprint, other: &Footprint, is_sure: bool) -> Diagnostic {
        let name = &self.footprints.kernel.signature.field(store.field).name;
        let make = if is_sure { Diagnostic::error } else { Diagnostic::warning };
        let message = format!("a worker could touch an element of `{name}` that another writes");
        let mut race = make(Code::DependentTrips, self.sources.span(other.at), message);
        if other.at != store.at {
            let who = if store.shared.is_some() {
                "each worker writes its own share here"
            } else {
                "worker 0 writes it here"
            };
            race = race.label(self.sources.span(store.at), who);
        }
        race.note("a worker waits for the others only at a barrier").help("put `barrier();` between the steps")
    }
}

/// Whether the two go through a field side by side, a constant apart.
fn are_near(a: &View, b: &View) -> bool {
    let [first, second] = [a, b].map(|view| {
        let sum = Affine::from(&view.footprint.index);
        view.stride(&sum).map(|stride| (view.rest(&sum, &stride), stride))
    });
    let is_offset = first.zip(second).is_some_and(|(a, b)| a.1 == b.1 && a.0.above(&b.0).is_some_and(|gap| gap != 0));
    is_offset && a.trips().as_constant().is_none() && a.footprint.row == b.footprint.row
}
