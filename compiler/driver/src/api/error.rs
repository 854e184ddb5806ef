//! The library's one error.

use codelet_ir::arguments::{Fault, FaultKind};
use codelet_runtime::engine::Failure;
use codelet_runtime::program::Program;

/// Why a compilation, a run or a comparison could not be made. Displays as the command line would print it.
///
/// ```
/// let error = codelet::compile("vertex V(y: out f32) { y = z; }").unwrap_err();
/// assert_eq!(error.kind(), codelet::ErrorKind::Source);
/// assert!(error.to_string().contains("<source>:1:28"));
/// ```
#[derive(Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file cannot be read, or has a mistake.
    Source,
    /// A name or a value does not suit the kernel's declaration.
    Argument,
    /// The run stopped: an index out of range, a broken `requires`, the step limit, or fields too large for a tile.
    Run,
}

/// The message as it is, since `unwrap` and `main` print an error this way.
impl std::fmt::Debug for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error {
    /// Whose fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn source(message: impl ToString) -> Error {
        Error { kind: ErrorKind::Source, message: message.to_string().trim_end().into() }
    }

    pub(crate) fn argument(message: String) -> Error {
        Error { kind: ErrorKind::Argument, message }
    }

    pub(crate) fn failure(program: &Program, failure: Failure) -> Error {
        let kind = match failure {
            Failure::Kernel(Fault { kind: FaultKind::Argument(cause), .. }) => return Error::argument(cause),
            Failure::Compile(_) => ErrorKind::Source,
            _ => ErrorKind::Run,
        };
        let message =
            program.diagnose(&failure).map_or_else(|| program.describe(&failure), |report| report.to_text(false));
        Error { kind, ..Error::source(message) }
    }
}
