//! Internal to codelet: the IRs, the instruction table and the reference interpreter.

#![forbid(unsafe_code)]

pub mod arguments;
pub mod arith;
mod convention;
pub mod interface;
pub mod interp;
pub mod isa;
pub mod layout;
pub mod loops;
pub mod signature;
pub mod target;
pub mod types;
pub mod vliw;
pub mod wide;
