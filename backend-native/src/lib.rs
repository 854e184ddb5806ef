//! Internal to codelet: native code through Cranelift.

mod cpu;
pub mod host;
mod jit;
pub mod vliw;

pub use cpu::Cpu;

/// Why no native code was made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The processor, level or triple that was asked for does not suit.
    #[error("{0}")]
    Target(String),
    /// The kernel cannot take the form that was asked for.
    #[error("{0}")]
    Kernel(String),
    #[error("internal error in native code generation: {0}")]
    Internal(String),
}

impl Error {
    pub(crate) fn internal(cause: impl std::fmt::Debug) -> Error {
        Error::Internal(format!("{cause:?}"))
    }
}
