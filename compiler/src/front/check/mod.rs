//! The checker: resolves names, infers types, evaluates constants, and reports the mistakes.
//!
//! In:  a parsed program.
//! Out: a typed `tree` for each export that has no mistake.
//!
//! The unit of checking is the instance: a function with its type parameters, and with what is constant in its
//! arguments, since a constant condition drops a branch unchecked. Calls of one instance share its tree. An instance
//! is checked in passes, until a pass corrects no more `guesses`; only the last pass's mistakes count.

mod aggregates;
mod assigned;
mod assignment;
mod bindings;
mod builtins;
mod calls;
mod checked;
mod control;
mod convention;
mod deferred;
mod discards;
mod draws;
mod exports;
mod exprs;
mod fields;
mod guesses;
mod infer;
mod instances;
mod jumps;
mod known;
mod loops;
mod maths;
mod operators;
mod places;
mod predefined;
mod products;
mod reductions;
mod resolve;
mod sides;
mod slices;
pub mod tree;
mod tuples;
mod type_exprs;
pub mod types;
mod unused;

use super::limits;
use super::program::Program;
use crate::diagnostics::{Code, Diagnostic, Report, Sources, Span};
use checked::Checked;
use codelet_ir::target::Target;
use guesses::Guesses;
use known::{Symbols, Term};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::rc::Rc;

/// Each pass settles at least one more link of a chain of guessed types.
const MOST_PASSES: u32 = 12;

/// Checks a program, and gives the main file's exports in its order, less those with mistakes.
pub fn check(program: &Program, target: Target, report: &mut Report) -> Vec<tree::Entry> {
    let names = resolve::resolve(program, report);
    assigned::check_assignments(program, &names, report);
    let mut checker = Checker::new(program, &names, &report.sources, target);
    let entries = checker.exports();
    checker.check_unused();
    checker.diagnostics.into_iter().for_each(|diagnostic| report.add(diagnostic));
    if let Some(Err(at)) = entries.iter().find(|entry| entry.is_err())
        && !report.has_errors()
    {
        report.add(Diagnostic::error(Code::Internal, *at, "this cannot be checked, though no mistake was found"));
    }
    entries.into_iter().flatten().collect()
}

/// What the names of a program stand for, as far as that can be told in spite of its mistakes.
pub struct Survey {
    /// For each use of a name, its definition, or `None` for a built-in.
    pub definitions: FxHashMap<Span, Option<Span>>,
    /// For each definition, its type in each instance.
    pub types: FxHashMap<Span, BTreeSet<String>>,
}

pub fn survey(program: &Program, target: Target, report: &mut Report) -> Survey {
    let names = resolve::resolve(program, report);
    let mut checker =
        Checker { types: Some(FxHashMap::default()), ..Checker::new(program, &names, &report.sources, target) };
    checker.exports();
    checker.check_unused();
    Survey { definitions: names.definitions().collect(), types: checker.types.unwrap_or_default() }
}

pub fn builtins() -> impl Iterator<Item = &'static str> {
    predefined::functions().map(|row| row.0)
}

/// Why something has no tree. The enclosing block goes on with its next statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Failed {
    /// It may be right, but rests on something that is not known: a name whose definition has a syntax error, or an
    /// argument of a function that nothing calls.
    Unknown,
    /// A mistake has been noted.
    Mistake,
}

type Check<T> = Result<T, Failed>;

struct Checker<'a> {
    program: &'a Program,
    names: &'a resolve::Names<'a>,
    sources: &'a Sources,
    /// `None` for code that no export compiles for any target.
    target: Option<Target>,
    diagnostics: Vec<Diagnostic>,
    /// Kept only for a `Survey`.
    types: Option<FxHashMap<Span, BTreeSet<String>>>,

    /// What holds for the whole file, and what holds only while `item_guesses` stay as they are.
    lasting: Cache,
    tentative: Cache,
    item_guesses: Guesses,
    /// The functions that have had an instance, by the span of their name.
    instantiated: FxHashSet<Span>,
    /// The functions and items that are being checked, likewise.
    open: Vec<Span>,

    steps: u32,
    depth: u32,
    /// The limit that has been passed. Nothing more is checked until it is reported.
    overflow: Option<Diagnostic>,
    pass: Pass<'a>,
}

#[derive(Default)]
struct Cache {
    items: FxHashMap<Span, Rc<Outcome<Checked>>>,
    instances: FxHashMap<instances::Key, Rc<Outcome<instances::Summary>>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Mode {
    /// Within a constant, or a fact about the fields.
    is_static: bool,
    /// The arguments are made up, and real ones might be constants.
    is_speculative: bool,
}

/// One pass over one instance or item.
#[derive(Default)]
struct Pass<'a> {
    mode: Mode,
    is_item: bool,
    is_generic: bool,
    steps: u32,
    guesses: Guesses,
    symbols: Symbols,
    /// What each name is bound to, by the span of its definition.
    bound: FxHashMap<Span, Check<Checked>>,
    /// The term for each variable, and the count of statements when it was made.
    present: FxHashMap<Span, (Term, u32)>,
    /// The variables that were declared with no value.
    deferred: FxHashMap<Span, deferred::Deferred>,
    function: Option<control::Exits>,
    loops: Vec<jumps::OpenLoop<'a>>,
    /// How many branches and loops are open.
    branches: u32,
    /// The `parallel` loop that is open.
    parallel: Option<Span>,
    /// The innermost statement and expression that are open.
    statement: Span,
    expression: Span,
    findings: Findings,
}

/// What a pass has found, besides a tree.
#[derive(Default)]
struct Findings {
    mistakes: Vec<Mistake>,
    /// The statements that were checked, and those that have a mistake or use something that has.
    reached: Vec<Span>,
    faulty: FxHashSet<Span>,
    has_dropped_code: bool,
    /// Whether it rests on a guess in a `const` item.
    is_tentative: bool,
    /// The deepest nesting, with calls inlined.
    height: u32,
    first_parallel: Option<Span>,
    /// The first place at which the workers wait for each other.
    first_wait: Option<Span>,
    /// Of each name that was bound, for a `Survey`.
    types: Vec<(Span, String)>,
}

#[derive(Clone)]
struct Mistake {
    diagnostic: Diagnostic,
    statement: Span,
    /// Whether it is in the function's own text, and not in something that the function uses.
    is_own: bool,
}

struct Outcome<T> {
    result: Check<T>,
    findings: Findings,
}

impl<'a> Checker<'a> {
    fn new(program: &'a Program, names: &'a resolve::Names<'a>, sources: &'a Sources, target: Target) -> Self {
        Checker {
            program,
            names,
            sources,
            target: Some(target),
            diagnostics: Vec::new(),
            types: None,
            lasting: Cache::default(),
            tentative: Cache::default(),
            item_guesses: Guesses::default(),
            instantiated: FxHashSet::default(),
            open: Vec::new(),
            steps: 0,
            depth: 0,
            overflow: None,
            pass: Pass::default(),
        }
    }

    fn note(&mut self, diagnostic: Diagnostic, is_own: bool) {
        let statement = self.pass.statement;
        self.pass.findings.faulty.insert(statement);
        self.pass.findings.mistakes.push(Mistake { diagnostic, statement, is_own });
    }

    fn fail<T>(&mut self, diagnostic: Diagnostic) -> Check<T> {
        self.note(diagnostic, true);
        Err(Failed::Mistake)
    }

    fn error<T>(&mut self, code: Code, at: Span, message: impl Into<String>) -> Check<T> {
        self.fail(Diagnostic::error(code, at, message))
    }

    /// Fails with a mistake that other arguments might mend, if these are made up.
    fn fail_unless_speculative<T>(&mut self, diagnostic: Diagnostic) -> Check<T> {
        if self.pass.mode.is_speculative { Err(Failed::Unknown) } else { self.fail(diagnostic) }
    }

    /// Counts something that needs a statement.
    fn count_statement(&mut self) {
        self.pass.symbols.statements += 1;
    }

    /// Counts something that needs a supervisor.
    fn count_wait(&mut self, at: Span) {
        self.count_statement();
        self.pass.findings.first_wait.get_or_insert(at);
    }

    fn statements(&self) -> u32 {
        self.pass.symbols.statements
    }

    /// Counts `steps` towards the limits on size, and `height` more levels towards the limit on nesting.
    fn spend(&mut self, steps: u32, height: u32, at: Span) -> Check<()> {
        if self.overflow.is_some() {
            return Err(Failed::Unknown);
        }
        self.steps += steps;
        self.pass.steps += steps;
        self.pass.findings.height = self.pass.findings.height.max(self.depth + height);
        self.overflow = Some(if self.pass.steps > limits::KERNEL_STEPS {
            limits::kernel_too_large(at)
        } else if self.steps > limits::STEPS {
            limits::file_too_large(at)
        } else if self.depth + height > limits::INLINED_NESTING {
            let message = format!("with every call inlined, this is nested over {} deep", limits::INLINED_NESTING);
            Diagnostic::error(Code::Limit, at, message)
        } else {
            return Ok(());
        });
        Err(Failed::Unknown)
    }

    /// Runs one recursive step, within the limits.
    fn descend<T>(&mut self, at: Span, step: impl FnOnce(&mut Self) -> Check<T>) -> Check<T> {
        self.spend(1, 1, at)?;
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    /// Runs one pass, apart from the one that is under way.
    fn run<T>(&mut self, pass: Pass<'a>, step: impl FnOnce(&mut Self) -> Check<T>) -> (Outcome<T>, Guesses) {
        let outer = std::mem::replace(&mut self.pass, pass);
        let result = step(self);
        let Pass { mut findings, guesses, bound, .. } = std::mem::replace(&mut self.pass, outer);
        if self.types.is_some() {
            findings.types =
                bound.into_iter().filter_map(|(at, value)| Some((at, value.ok()?.ty().to_string()))).collect();
        }
        findings.height = findings.height.saturating_sub(self.depth);
        findings.is_tentative |= self.overflow.is_some();
        let result = if findings.mistakes.is_empty() { result } else { Err(Failed::Mistake) };
        (Outcome { result, findings }, guesses)
    }

    /// Checks the function whose name is at `at`, in as many passes as its guesses need.
    fn until_settled<T>(&mut self, at: Span, mode: Mode, step: impl Fn(&mut Self) -> Check<T>) -> Outcome<T> {
        let start = |guesses| Pass { mode, guesses, statement: at, ..Pass::default() };
        let mut guesses = Guesses::default();
        for _ in 0..MOST_PASSES {
            let (corrections, settled) = ((guesses.corrections, self.item_guesses.corrections), guesses.settled());
            let mut outcome;
            (outcome, guesses) = self.run(start(guesses), &step);
            outcome.findings.reached.push(at);
            let is_corrected = corrections != (guesses.corrections, self.item_guesses.corrections);
            // A guess that has only been confirmed is firm in the next pass, which may mend a mistake.
            let may_mend = !outcome.findings.mistakes.is_empty() && guesses.settled() > settled;
            if self.overflow.is_some() || !(is_corrected || may_mend) {
                if let Some(types) = &mut self.types {
                    outcome.findings.types.drain(..).for_each(|(at, ty)| _ = types.entry(at).or_default().insert(ty));
                }
                return outcome;
            }
        }
        let error = Diagnostic::error(Code::Type, at, "cannot work out the types of the variables here");
        self.run(start(guesses), |this| this.fail(error.help("give some of them, as in `let mut k: u32 = 0;`"))).0
    }

    /// Takes on the findings of an item or instance that is used at `at`. `name` is that of a function.
    fn adopt(&mut self, findings: &Findings, name: Option<&str>, at: Span) -> Check<()> {
        self.pass.findings.is_tentative |= findings.is_tentative;
        self.pass.findings.first_wait = self.pass.findings.first_wait.or(findings.first_wait);
        for Mistake { diagnostic, is_own, .. } in &findings.mistakes {
            self.pass.findings.faulty.insert(self.pass.statement);
            let noted = &self.pass.findings.mistakes;
            if noted.len() >= Report::MOST_DIAGNOSTICS {
                break;
            }
            if noted.iter().any(|old| old.diagnostic.repeats(diagnostic)) {
                continue;
            }
            let diagnostic = match name {
                Some(name) if *is_own => diagnostic.clone().label(at, used_here(name)),
                _ => diagnostic.clone(),
            };
            self.note(diagnostic, false);
        }
        self.spend(0, findings.height, at)
    }

    fn cache_for(&mut self, findings: &Findings) -> &mut Cache {
        if findings.is_tentative { &mut self.tentative } else { &mut self.lasting }
    }

    /// Checks something that nothing else leads to, with the guesses of `const` items made afresh.
    fn root<T>(&mut self, at: Span, mode: Mode, step: impl Fn(&mut Self) -> Check<T>) -> Outcome<T> {
        (self.item_guesses, self.tentative) = Default::default();
        self.open.push(at);
        let outcome = self.until_settled(at, mode, step);
        self.open.pop();
        outcome
    }

    /// Reports the mistakes of a root as errors.
    fn report<T>(&mut self, outcome: Outcome<T>) -> Option<T> {
        self.diagnostics.extend(outcome.findings.mistakes.into_iter().map(|mistake| mistake.diagnostic));
        self.diagnostics.extend(self.overflow.clone());
        if self.steps <= limits::STEPS {
            self.overflow = None;
        }
        outcome.result.ok()
    }
}

fn used_here(function: &str) -> String {
    format!("in `{function}`, as used here")
}

/// Both results, or the graver failure.
fn both<A, B>(first: Check<A>, second: Check<B>) -> Check<(A, B)> {
    match (first, second) {
        (Ok(first), Ok(second)) => Ok((first, second)),
        (Err(first), Err(second)) => Err(first.max(second)),
        (Err(failed), _) | (_, Err(failed)) => Err(failed),
    }
}

pub fn calls_itself(function: &str, at: Span) -> Diagnostic {
    let error = Diagnostic::error(Code::Control, at, format!("`{function}` calls itself"));
    error.note("every call is inlined, so write a loop instead")
}

pub fn not_a_length(at: Span) -> Diagnostic {
    let error = Diagnostic::error(Code::Layout, at, "a length is made of plain members and other lengths");
    error.help("for a length that is in memory, write `[T; _]`")
}
