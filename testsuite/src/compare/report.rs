//! What a comparison found.

use std::fmt;

use codelet_runtime::engine::{Engine, clocks_of};

use crate::case::{Case, Tolerance};
use crate::golden::{Entry, Record};
use crate::statistics::geometric_mean;

#[derive(Clone, Debug)]
pub struct KernelReport {
    pub name: String,
    pub symbol: String,
    pub cases: Vec<CaseReport>,
    pub tolerance: Option<Tolerance>,
    pub bytes: Option<u32>,
    pub original_bytes: Option<u32>,
    /// Generated cases that were left out since the kernel faults on them, each with the fault.
    pub refused: Vec<(String, String)>,
    /// The faults at values of members that no `requires` bounds.
    pub unbounded: Vec<String>,
    /// Whether the cases left out were so many that the kernel, and not the inputs, is suspect.
    pub mostly_refused: bool,
}

#[derive(Clone, Debug)]
pub struct CaseReport {
    pub case: Case,
    pub launches: usize,
    /// Of the largest field.
    pub elements: u32,
    /// Ours: the slowest worker's, summed over the launches.
    pub slots: Option<u64>,
    /// Summed likewise, if we have a supervisor.
    pub supervised_clocks: Option<u64>,
    pub original: Option<Record>,
    pub method: Method,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}

/// How results were compared. Our engines are always compared bit for bit; the others are for an original.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Exact,
    Tolerance,
    /// By two-sample tests.
    Statistical,
    /// There was nothing to compare the original's results with.
    SlotsOnly,
    /// The kernel did something whose result is open, so nothing was run but the interpreter.
    Unspecified,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub culprit: Culprit,
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Culprit {
    /// The case does not suit the kernel, or the kernel faults on it.
    Input,
    /// A bug in codelet.
    Engine(Engine),
    Original,
}

impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Culprit::Input => f.write_str("input"),
            Culprit::Engine(engine) => engine.fmt(f),
            Culprit::Original => f.write_str("original"),
        }
    }
}

impl CaseReport {
    pub(super) fn new(case: &Case) -> CaseReport {
        let (case, findings, notes) = (case.clone(), Vec::new(), Vec::new());
        CaseReport {
            case,
            launches: 0,
            elements: 0,
            slots: None,
            supervised_clocks: None,
            original: None,
            method: Method::Exact,
            findings,
            notes,
        }
    }

    pub fn original_slots(&self) -> Option<u64> {
        self.original.as_ref()?.slots
    }

    /// Ours and the original's.
    pub fn clocks(&self) -> [Option<u64>; 2] {
        let original = self.original.as_ref().and_then(|record| record.clocks);
        [(self.supervised_clocks, self.slots), (original, self.original_slots())]
            .map(|(clocks, slots)| clocks.or(slots.map(clocks_of)))
    }

    /// Whether either side has a supervisor, whose time is no number of slots.
    pub fn is_in_clocks(&self) -> bool {
        self.supervised_clocks.is_some() || self.original.as_ref().is_some_and(|record| record.clocks.is_some())
    }

    /// Ours and the original's, in the unit that suits both.
    pub fn times(&self) -> [Option<u64>; 2] {
        if self.is_in_clocks() { self.clocks() } else { [self.slots, self.original_slots()] }
    }

    /// Our time over the original's, where the two did the same work.
    pub fn ratio(&self) -> Option<f64> {
        let [ours, original] = self.times();
        let original = original.filter(|&time| time > 0 && self.findings.is_empty())?;
        Some(ours? as f64 / original as f64)
    }
}

impl KernelReport {
    /// Whether something was compared, and nothing was found.
    pub fn agrees(&self) -> bool {
        self.problems().is_empty()
    }

    /// One line for each finding.
    pub fn problems(&self) -> Vec<String> {
        let describe = |case: &CaseReport, Finding { culprit, detail }: &Finding| {
            format!("{}, case {}: {culprit}: {detail}", self.name, case.case.name)
        };
        let findings =
            self.cases.iter().flat_map(|case| case.findings.iter().map(move |finding| describe(case, finding)));
        findings.chain(self.shortage()).collect()
    }

    /// Says why too few cases were compared, if so.
    pub fn shortage(&self) -> Option<String> {
        match self.refused.last() {
            Some((name, fault)) if self.mostly_refused => Some(format!(
                "{fault}\n  `{}` faults on the inputs that its declaration allows, as in case {name}",
                self.name
            )),
            _ if self.cases.iter().all(|case| case.method == Method::Unspecified) => {
                let note = self.cases.iter().flat_map(|case| &case.notes).next();
                Some(format!(
                    "no case of `{}` could be compared{}",
                    self.name,
                    note.map_or(String::new(), |note| format!(": {note}"))
                ))
            }
            _ => None,
        }
    }

    /// That of [`CaseReport::times`].
    pub fn unit(&self) -> &'static str {
        if self.cases.iter().any(CaseReport::is_in_clocks) { "clocks" } else { "slots" }
    }

    /// The geometric mean of our time over the original's.
    pub fn mean_ratio(&self) -> Option<f64> {
        geometric_mean(self.cases.iter().filter_map(CaseReport::ratio))
    }

    pub fn worst(&self) -> Option<(&CaseReport, f64)> {
        self.cases.iter().filter_map(|case| Some((case, case.ratio()?))).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// What the original did, to be stored.
    pub fn entry(&self) -> Option<Entry> {
        let cases = self.cases.iter().filter_map(|case| case.original.clone()).collect();
        Some(Entry { symbol: self.symbol.clone(), bytes: self.original_bytes?, cases })
    }
}
