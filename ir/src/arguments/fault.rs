//! Why a run was refused or stopped.

use crate::types::Position;
use thiserror::Error;

/// Displays the cause alone; `located` adds the place.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("{kind}")]
pub struct Fault {
    pub kind: FaultKind,
    pub at: Position,
}

#[derive(Clone, Debug, PartialEq, Eq, Error)]
pub enum FaultKind {
    /// The data does not fit the declaration.
    #[error("{0}")]
    Argument(String),
    #[error("the arguments break this `requires`")]
    Requires,
    /// For a field of records, `index` and `len` count the units that carry them.
    #[error("index {index} is out of range for `{array}`, whose length is {len}")]
    Index { array: String, index: u32, len: u32 },
    #[error("row {row} is out of range for `{array}`, whose length is {len}")]
    Row { array: String, row: u32, len: u32 },
    #[error("division by zero")]
    DivisionByZero,
    #[error("this `assume` does not hold")]
    Assume,
    #[error("assertion failed: {0}")]
    Assert(String),
    #[error("still running after {0} loop trips; raise the step limit if the loop does end")]
    StepLimit(u64),
    #[error("workers {other} and {worker} both touch the 32-bit word at `{array}[{index}]`, and one writes it")]
    Race { array: String, index: u32, worker: u32, other: u32 },
    #[error("two trips of an `independent` loop touch `{array}[{index}]`, and one writes it")]
    Dependent { array: String, index: u32 },
    #[error("the workers do not all come to this barrier")]
    Parted,
    #[error("`{0}` is declared without a body, so only assembly can run it")]
    NoBody(String),
}

impl FaultKind {
    pub fn is_race(&self) -> bool {
        matches!(self, FaultKind::Race { .. } | FaultKind::Dependent { .. })
    }

    pub fn at(self, at: Position) -> Fault {
        Fault { kind: self, at }
    }
}

impl Fault {
    /// `file:line:column: cause`, given the module's list of files.
    pub fn located(&self, files: &[String]) -> String {
        match files.get(self.at.file as usize) {
            Some(file) if self.at.line > 0 => format!("{file}:{}:{}: {self}", self.at.line, self.at.column),
            _ => self.to_string(),
        }
    }
}
