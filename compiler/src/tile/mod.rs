//! Loop IR to VLIW IR.

pub mod mir;
mod report;
pub mod schedule;

pub use report::{KernelReport, LoopReport};

use codelet_ir::target::Target;
use codelet_ir::types::Position;
use codelet_ir::{loops, vliw};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub target: Target,
    pub optimise_for_size: bool,
}

#[derive(Clone, Debug)]
pub struct Compiled {
    pub module: vliw::Module,
    /// One for each function of `module`.
    pub reports: Vec<KernelReport>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The kernel cannot be compiled for the tile as it is written.
    #[error("{message}")]
    Refused { message: String, at: Position },
    /// A fault of the compiler's own, which a check caught. `reproducer` is the code that it was working on.
    #[error("internal compiler error: {message}")]
    Internal { message: String, at: Position, reproducer: String },
}

/// Compiles every kernel that has a body.
pub fn compile(_module: &loops::Module, _options: &Options) -> Result<Compiled, Error> {
    Err(Error::Refused { message: "the tile compiler is not connected".to_owned(), at: Position::default() })
}
