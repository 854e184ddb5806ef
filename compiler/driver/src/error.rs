//! Why a command failed, and the exit status that says so.

use std::fmt::Display;
use std::path::Path;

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
}
