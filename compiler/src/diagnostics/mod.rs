//! Errors and warnings, the source files that they point into, and how they are shown.

mod render;
mod sources;

pub use sources::{SourceFile, Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    Warning,
}

/// The kind of a mistake. The numbers are shown to users and listed in the manual, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    Syntax = 100,
    Limit = 101,
    Import = 102,
    UnknownName = 200,
    Duplicate = 201,
    Cycle = 202,
    Type = 300,
    Arguments = 301,
    NotConstant = 302,
    ReadOnly = 303,
    OutOfRange = 304,
    Control = 305,
    Layout = 400,
    Convention = 401,
    Export = 402,
    DependentTrips = 411,
    SharedWord = 412,
    PartialResult = 413,
    Barrier = 414,
    Unused = 500,
    OutField = 501,
    NotForTile = 600,
    Fault = 700,
    Internal = 900,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    /// Places with a remark each. The first is where the mistake is; there is always one.
    pub labels: Vec<(Span, String)>,
    pub notes: Vec<String>,
    pub help: Option<String>,
    /// The edits that carry the help out, if it is that exact: each span with its new text.
    pub fix: Box<[(Span, String)]>,
}

impl Diagnostic {
    pub fn error(code: Code, at: Span, message: impl Into<String>) -> Diagnostic {
        let (message, labels) = (message.into(), vec![(at, String::new())]);
        Diagnostic {
            severity: Severity::Error,
            code,
            message,
            labels,
            notes: Vec::new(),
            help: None,
            fix: Box::new([]),
        }
    }

    pub fn warning(code: Code, at: Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(code, at, message) }
    }

    /// Sets the remark under the mistake itself.
    pub fn remark(mut self, text: impl Into<String>) -> Diagnostic {
        self.labels[0].1 = text.into();
        self
    }

    /// Points at a second place.
    pub fn label(mut self, at: Span, text: impl Into<String>) -> Diagnostic {
        self.labels.push((at, text.into()));
        self
    }

    pub fn note(mut self, text: impl Into<String>) -> Diagnostic {
        self.notes.push(text.into());
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Diagnostic {
        self.help = Some(text.into());
        self
    }

    /// Adds an edit to the fix.
    pub fn replace(mut self, at: Span, text: impl Into<String>) -> Diagnostic {
        self.fix = self.fix.into_iter().chain([(at, text.into())]).collect();
        self
    }

    /// Adds the edits that put `before` and `after` around a span.
    pub fn wrap(self, at: Span, before: impl Into<String>, after: impl Into<String>) -> Diagnostic {
        self.replace(at.before(), before).replace(at.after(), after)
    }

    /// Offers the candidate that `name` is most likely a misspelling of, if any is close.
    pub fn suggest<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Diagnostic {
        let lower = name.to_lowercase();
        let nearest = candidates
            .into_iter()
            .filter(|candidate| candidate.len().abs_diff(name.len()) <= 3 && candidate.len() <= 64)
            .map(|candidate| (strsim::osa_distance(&lower, &candidate.to_lowercase()), candidate))
            .min();
        match nearest {
            Some((distance, candidate)) if distance <= (name.len() + 1) / 3 => {
                let at = self.at();
                self.help(format!("did you mean `{candidate}`?")).replace(at, candidate)
            }
            _ => self,
        }
    }

    pub fn at(&self) -> Span {
        self.labels[0].0
    }

    /// Whether the two say the same kind of thing about one place.
    pub(crate) fn repeats(&self, other: &Diagnostic) -> bool {
        self.at() == other.at() && self.code == other.code
    }

    /// Such as `E0300` or `W0500`.
    pub fn id(&self) -> String {
        format!("{}{:04}", if self.severity == Severity::Error { 'E' } else { 'W' }, self.code as u32)
    }
}

/// What was said about some source files, with the files.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
}

impl Report {
    /// Later ones would bury the first.
    pub(crate) const MOST_DIAGNOSTICS: usize = 50;

    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    /// Whether another error would be left out.
    pub(crate) fn is_full(&self) -> bool {
        self.count(Severity::Error) >= Self::MOST_DIAGNOSTICS
    }

    fn count(&self, severity: Severity) -> usize {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.severity == severity).count()
    }

    /// Adds a diagnostic, unless one of its kind already stands at its place or there are very many.
    pub fn add(&mut self, new: Diagnostic) {
        let repeated = self.diagnostics.iter().any(|old| old.repeats(&new));
        if self.count(new.severity) < Self::MOST_DIAGNOSTICS && !repeated {
            self.diagnostics.push(new);
        }
    }
}
