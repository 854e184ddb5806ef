//! Where a line came from, and messages that say so.

use codelet_ir::types::Position;
use std::fmt;
use std::rc::Rc;

/// A line of a file, and the `#include` or macro call that brought it in.
#[derive(Clone, Debug)]
pub struct Origin {
    pub file: Rc<FileName>,
    pub line: u32,
    pub via: Option<Rc<Via>>,
}

#[derive(Debug)]
pub struct FileName {
    pub index: u32,
    pub name: String,
}

#[derive(Debug)]
pub struct Via {
    /// `None` for an include.
    pub macro_name: Option<String>,
    pub from: Origin,
}

/// A line of text on its way through the stages.
#[derive(Clone, Debug)]
pub struct Line {
    pub text: String,
    pub origin: Origin,
}

/// A refusal or a warning.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub file: String,
    /// 0 if the message is about the whole file.
    pub line: u32,
    pub message: String,
    /// The statement after expansion, then the macro calls and includes, innermost first.
    pub notes: Vec<String>,
}

/// Why a program was refused.
pub type Error = Box<Diagnostic>;

/// The most macro calls and includes that a message lists.
const CHAIN: usize = 12;

impl Origin {
    pub fn position(&self) -> Position {
        Position { file: self.file.index, line: self.line, column: 0 }
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        let chain = std::iter::successors(self.via.as_deref(), |via| via.from.via.as_deref());
        let mut notes: Vec<String> = chain
            .map(|via| match &via.macro_name {
                Some(name) => format!("in `{}`, used at {}", excerpt(name), via.from),
                None => format!("included from {}", via.from),
            })
            .collect();
        if notes.len() > CHAIN {
            let skipped = notes.len() - CHAIN + 1;
            notes.splice(CHAIN / 2..CHAIN / 2 + skipped, [format!("and {skipped} more")]);
        }
        Box::new(Diagnostic { file: self.file.name.clone(), line: self.line, message: message.into(), notes })
    }
}

impl Line {
    pub fn error(&self, message: impl Into<String>) -> Error {
        let mut error = self.origin.error(message);
        error.notes.insert(0, format!("| {}", excerpt(self.text.trim())));
        error
    }
}

impl Diagnostic {
    pub(crate) fn about_file(file: &str, message: impl Into<String>) -> Error {
        Box::new(Diagnostic { file: file.into(), line: 0, message: message.into(), notes: Vec::new() })
    }
}

/// The user's text, short and printable enough for a message.
pub fn excerpt(text: &str) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let head: String = chars.by_ref().take(160).collect();
    if chars.next().is_some() { head + "..." } else { head }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.name, self.line)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}: {}", self.file, self.message)?,
            line => write!(f, "{}:{line}: {}", self.file, self.message)?,
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n  {note}"))
    }
}

impl std::error::Error for Diagnostic {}
