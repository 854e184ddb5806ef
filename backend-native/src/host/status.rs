//! The statuses that the functions of an object file return.

use codelet_ir::arguments::FaultKind;

/// The names of the statuses from 1 on.
pub const STATUSES: [&str; 5] =
    ["BROKEN_REQUIRES", "OUT_OF_RANGE", "DIVISION_BY_ZERO", "BROKEN_ASSUME", "FAILED_ASSERT"];

pub fn status(kind: &FaultKind) -> u8 {
    match kind {
        FaultKind::Index { .. } | FaultKind::Row { .. } => 2,
        // The front end checks slices and records with assertions.
        FaultKind::Assert(message) if message.contains("is out of range") => 2,
        FaultKind::DivisionByZero => 3,
        FaultKind::Assume => 4,
        FaultKind::Assert(_) => 5,
        _ => 1,
    }
}
