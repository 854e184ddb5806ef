//! Checks that a kernel keeps the rules of the Loop IR, on which every pass and engine relies.
//!
//! Enforced: every id exists; every operation has operands of types that it takes; a signature's
//! expressions use only members and lengths; a variable is assigned on every path before it is read; labels
//! are unique and left only from inside; `in` fields are never stored to; and the rules stated on
//! `Range`, `For`, `Reduce` and `DrawKind`.
//!
//! Left to the interpreter, since they depend on the data: indices, `assume`, that shared trips keep to
//! their own words, and that an element is stored before it is read. Not checked: that trips in lockstep
//! are independent through memory.

mod expr;
mod signature;
mod stmt;

use super::{Kernel, Module};
use crate::types::Position;
use thiserror::Error;

/// The most bytes that the local arrays of one kernel may take, which is more than a tile has.
pub const MAX_LOCAL_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("invalid Loop IR in `{kernel}` at line {}: {message}", at.line)]
pub struct VerifyError {
    pub kernel: String,
    pub at: Position,
    pub message: String,
}

type Checked = Result<(), String>;

macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
use require;

pub fn verify_module(module: &Module) -> Result<(), VerifyError> {
    module.kernels.iter().try_for_each(verify)
}

pub fn verify(kernel: &Kernel) -> Result<(), VerifyError> {
    let mut checker = Checker {
        kernel,
        at: kernel.signature.at,
        assigned: vec![false; kernel.vars.len()],
        flow: stmt::Flow::default(),
    };
    let checked = checker.signature().and_then(|()| checker.body());
    checked.map_err(|message| VerifyError { kernel: kernel.signature.name.clone(), at: checker.at, message })
}

struct Checker<'k> {
    kernel: &'k Kernel,
    at: Position,
    /// Which variables hold a value on every path to here.
    assigned: Vec<bool>,
    flow: stmt::Flow,
}
