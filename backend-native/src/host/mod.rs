//! Engine `host`: a kernel as native code for this machine, or as an object file.
//!
//! In:  a `codelet_ir::wide::Program`.
//! Out: code with the interpreter's results and faults, which touches no memory outside the fields.

mod arithmetic;
mod clif;
mod compiled;
mod float_mode;
mod frame;
mod header;
mod libc;
mod meeting;
mod object;
mod status;
mod translate;
mod vector;

pub use compiled::{Compiled, clif_text};
pub use header::header;
pub use libc::is_in_libc;
pub use object::{Platform, object};
