//! Internal to codelet: Graphcore assembly and C++ text.

#![forbid(unsafe_code)]

mod assembly;
mod comment;
mod cpp;

pub use assembly::print_assembly;
pub use codelet_assembler as assembler;
pub use codelet_simulator as simulator;
pub use cpp::{CppError, print_cpp};
