//! Internal to codelet: the IRs, the machine description and the reference interpreter.

#![forbid(unsafe_code)]

pub mod arith;
pub mod layout;
pub mod loops;
pub mod signature;
pub mod types;
