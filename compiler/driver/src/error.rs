//! Why a command failed, and the exit status that says so.

use std::fmt::Display;
use std::path::Path;
use std::process::ExitCode;

use crate::output;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// A wrong call: status 2.
    Usage(String),
    /// A fault in an input file: status 1.
    Input(String),
    /// A fault or a difference that has been printed already: status 1.
    Reported,
}

impl Error {
    pub fn input(cause: impl Display) -> Error {
        Error::Input(cause.to_string())
    }

    pub fn file(path: &Path, cause: impl Display) -> Error {
        Error::Input(format!("{}: {cause}", path.display()))
    }

    /// Reports every failure, and not just the first.
    pub fn all(results: impl Iterator<Item = Result>) -> Result {
        let failures = results.filter_map(Result::err).inspect(Error::print).count();
        if failures == 0 { Ok(()) } else { Err(Error::Reported) }
    }

    fn print(&self) {
        if let Error::Usage(message) | Error::Input(message) = self {
            output::message("error", message);
        }
    }

    pub fn report(self) -> ExitCode {
        self.print();
        ExitCode::from(if let Error::Usage(_) = self { 2 } else { 1 })
    }
}
