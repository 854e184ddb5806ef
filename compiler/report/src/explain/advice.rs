//! Finds the changes that save time, by making them to the source, compiling that, and running it on the same inputs.
//!
//! Promises often pay only together, so the search starts from all of them, and then leaves out what is not needed.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use codelet_compiler::diagnostics::{Code, Report};
use codelet_compiler::front::edits::{self, Edit, Editor};
use codelet_compiler::front::{self, Lowered};
use codelet_compiler::tile::KernelReport;
use codelet_runtime::engine::{Output, Settings};
use codelet_runtime::fields::lengths;
use codelet_runtime::program::Program;
use codelet_testsuite::difference;

use super::changes::{self, Candidates, Change, Changes};
use super::inputs::Input;
use crate::usage::{Unit, time};

/// A smaller saving is not worth a change.
const WORTHWHILE: f64 = 0.97;
/// The parts that a suggestion leaves out may cost this much in all.
const NEGLIGIBLE: f64 = 1.005;
/// As deep as the compiler may recurse.
const STACK_BYTES: usize = 16 << 20;

pub struct Suggestion {
    /// What to write in the source.
    pub text: String,
    pub edits: Vec<Edit>,
    /// Whether it is made of changes of several kinds.
    pub is_combined: bool,
    /// Whether it lets a float sum take another order.
    pub changes_bits: bool,
    /// The class of vertex that it makes, if that is another.
    pub class: Option<&'static str>,
    pub unit: Unit,
    /// For each input: its largest field's elements, and its clocks without the change and with it.
    pub runs: Vec<(u32, [f64; 2])>,
    pub report: KernelReport,
}

impl Suggestion {
    /// Of all the inputs, without the change and with it.
    pub fn clocks(&self) -> [f64; 2] {
        [0, 1].map(|side| self.runs.iter().map(|run| run.1[side]).sum())
    }
}

/// One version of the source, as it ran.
struct Measured {
    report: KernelReport,
    /// For each input.
    runs: Vec<(f64, Output)>,
}

impl Measured {
    fn new(program: &Program, inputs: &[Input], settings: &Settings) -> Option<Measured> {
        let (signature, code) = (&program.kernel(0).signature, program.assembled().ok()?);
        let run = |input: &Input| time(code, signature, &input.build(program, settings).ok()?, settings).ok();
        let report = program.compiled().ok()?.reports.first()?.clone();
        Some(Measured { report, runs: inputs.iter().map(run).collect::<Option<_>>()? })
    }

    fn clocks(&self) -> f64 {
        self.runs.iter().map(|run| run.0).sum()
    }
}

/// The first kernel of `program`, and the means to change it.
struct Bench<'a> {
    program: &'a Program,
    editor: Editor<'a>,
    inputs: &'a [Input],
    settings: &'a Settings,
    plain: Measured,
}

fn reorders(changes: &Changes) -> bool {
    changes.iter().any(|change| matches!(change, Change::Sum(_)))
}

impl Bench<'_> {
    /// `None` if the changes are refused, draw a warning, rule out an input, or alter results that they should not.
    fn measure(&self, changes: &Changes) -> Option<Measured> {
        let (old, edits) = (self.program, changes::edits(changes, &self.editor)?);
        let sources = &old.report.sources;
        let load = |path: &Path| {
            let file = sources.files.iter().position(|file| Path::new(&file.name) == path);
            Ok(edits::apply(sources, file.ok_or(io::ErrorKind::NotFound)? as u32, &edits))
        };
        let Lowered { module, report } =
            front::lower(&sources.files[0].name, &edits::apply(sources, 0, &edits), &load, &old.options.target);
        let doubts = |report: &Report| report.diagnostics.iter().filter(|found| found.code != Code::Unused).count();
        if doubts(&report) > doubts(&old.report) {
            return None;
        }
        let (all, signature) = (Program::new(module?, report, old.options), &old.kernel(0).signature);
        let measured = Measured::new(&all.only(all.find(&signature.name)?), self.inputs, self.settings)?;
        let mut pairs = self.plain.runs.iter().zip(&measured.runs);
        let is_same = pairs.all(|(before, after)| difference::first(signature, &before.1, &after.1, None).is_none());
        (is_same || reorders(changes)).then_some(measured)
    }
}

struct Search<'a> {
    bench: Bench<'a>,
    tried: BTreeMap<Changes, Option<Measured>>,
}

fn union<'c>(parts: impl IntoIterator<Item = &'c Changes>) -> Changes {
    parts.into_iter().flatten().cloned().collect()
}

impl Search<'_> {
    /// Measures these side by side, for `clocks` to find.
    fn prepare<'c>(&mut self, versions: impl IntoIterator<Item = &'c Changes>) {
        let mut fresh: Vec<&Changes> =
            versions.into_iter().filter(|it| !it.is_empty() && !self.tried.contains_key(it)).collect();
        fresh.sort();
        fresh.dedup();
        let bench = &self.bench;
        std::thread::scope(|scope| {
            let start = |changes| {
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || bench.measure(changes))
            };
            let threads: Vec<_> = fresh.iter().map(|&changes| start(changes).expect("a thread starts")).collect();
            for (changes, thread) in fresh.into_iter().zip(threads) {
                self.tried
                    .insert(changes.clone(), thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
        });
    }

    /// Infinite for what cannot be done.
    fn clocks(&mut self, changes: &Changes) -> f64 {
        if changes.is_empty() {
            return self.bench.plain.clocks();
        }
        self.prepare([changes]);
        self.tried[changes].as_ref().map_or(f64::INFINITY, Measured::clocks)
    }

    fn beats(&mut self, changes: &Changes, other: &Changes) -> bool {
        self.clocks(changes) < WORTHWHILE * self.clocks(other)
    }

    fn fastest(&mut self, versions: &[Changes]) -> Changes {
        self.prepare(versions);
        let times: Vec<f64> = versions.iter().map(|changes| self.clocks(changes)).collect();
        let best = versions.iter().zip(times).min_by(|a, b| a.1.total_cmp(&b.1));
        best.map(|best| best.0.clone()).unwrap_or_default()
    }

    /// Leaves out what saves next to nothing: first whole kinds, and then single changes.
    fn pared(&mut self, mut changes: Changes, kinds: &[&Changes]) -> Changes {
        let limit = NEGLIGIBLE * self.clocks(&changes);
        let singles: Vec<Changes> = changes.iter().rev().map(|change| Changes::from([change.clone()])).collect();
        for part in kinds.iter().copied().chain(&singles) {
            let less = &changes - part;
            if less.len() < changes.len() && self.clocks(&less) <= limit {
                changes = less;
            }
        }
        changes
    }

    /// Those of each kind that pay alone, and then the best combinations, with and without other bits.
    fn run(&mut self, candidates: &Candidates) -> Vec<(Changes, bool)> {
        let Candidates { alignments, separations, interleavings, facts, shares, supervision, sums } = candidates;
        let kinds = [interleavings, separations, &facts[2], &facts[1], &facts[0], alignments, shares, supervision];
        let (none, promises) = (Changes::new(), union(kinds[1..6].iter().copied()));
        let bases = [&promises | interleavings, promises];
        let starts: Vec<Changes> =
            bases.iter().rev().flat_map(|base| [&none, shares, supervision].map(|more| base | more)).collect();
        let (whole, mut found) = (self.fastest(&starts), Vec::new());
        let do_promises_pay = bases.iter().any(|base| self.beats(base, &none));
        let sums: Vec<Changes> = sums.iter().map(|sum| Changes::from([sum.clone()])).collect();
        let alone: Vec<&Changes> = kinds[if do_promises_pay { 0 } else { 6 }..].iter().copied().chain(&sums).collect();
        self.prepare(alone.iter().copied());
        for kind in alone {
            if self.beats(kind, &none) {
                found.push((self.pared(kind.clone(), &[]), false));
            }
        }
        let mut exact: Vec<Changes> =
            found.iter().map(|it| it.0.clone()).filter(|it| !reorders(it)).chain([none]).collect();
        let best_alone = self.fastest(&exact);
        if self.beats(&whole, &best_alone) {
            exact.push(self.pared(whole, &kinds));
            found.extend(exact.last().map(|changes| (changes.clone(), true)));
        }
        let mut with_sums = self.fastest(&exact);
        for sum in &sums {
            let more = &with_sums | sum;
            if self.beats(&more, &with_sums) {
                with_sums = more;
            }
        }
        if reorders(&with_sums) && found.iter().all(|other| self.beats(&with_sums, &other.0)) {
            found.push((with_sums, true));
        }
        found
    }

    fn suggestion(&self, changes: &Changes, is_combined: bool) -> Option<Suggestion> {
        let (Bench { program, editor, plain, .. }, measured) = (&self.bench, self.tried.get(changes)?.as_ref()?);
        let signature = &program.kernel(0).signature;
        let elements = |output: &Output| {
            let each =
                signature.fields.iter().zip(&output.fields).map(|(field, data)| lengths(field, data).iter().sum());
            each.max().unwrap_or(0)
        };
        let class = match changes.first()? {
            Change::Supervise => Some("SupervisorVertex"),
            Change::Share(_) => Some("MultiVertex"),
            _ => None,
        };
        Some(Suggestion {
            text: changes::describe(changes, editor),
            edits: changes::edits(changes, editor)?,
            is_combined,
            changes_bits: reorders(changes),
            class,
            unit: Unit::of(signature.kind.is_supervised() || changes.contains(&Change::Supervise)),
            runs: plain.runs.iter().zip(&measured.runs).map(|(old, new)| (elements(&old.1), [old.0, new.0])).collect(),
            report: measured.report.clone(),
        })
    }
}

/// For the first kernel of `program`: single kinds of change, best first, and then combinations.
pub fn suggest(program: &Program, inputs: &[Input], settings: &Settings) -> Option<Vec<Suggestion>> {
    let kernel = program.kernel(0);
    let editor = Editor::new(&program.report.sources, kernel.signature.at).filter(|_| !inputs.is_empty())?;
    let data = inputs.iter().map(|input| Some(input.build(program, settings).ok()?.0)).collect::<Option<Vec<_>>>()?;
    let candidates = Candidates::new(kernel, &editor, &data);
    let bench = Bench { program, editor, inputs, settings, plain: Measured::new(program, inputs, settings)? };
    let mut search = Search { bench, tried: BTreeMap::new() };
    let found = search.run(&candidates);
    let mut suggestions: Vec<Suggestion> =
        found.iter().filter_map(|(changes, is_combined)| search.suggestion(changes, *is_combined)).collect();
    suggestions.sort_by(|a, b| a.is_combined.cmp(&b.is_combined).then(a.clocks()[1].total_cmp(&b.clocks()[1])));
    Some(suggestions)
}
