//! Internal to codelet: the IRs, the machine description and the reference interpreter.

#![forbid(unsafe_code)]

pub mod arguments;
pub mod arith;
pub mod image;
pub mod interp;
pub mod isa;
pub mod layout;
pub mod loops;
pub mod signature;
pub mod target;
pub mod tile;
pub mod types;
pub mod vliw;
pub mod wide;
