//! Internal to codelet: source text to VLIW IR.

#![forbid(unsafe_code)]

pub mod analysis;
pub mod diagnostics;
pub mod front;
pub mod host;
pub mod loops;
pub mod tile;
