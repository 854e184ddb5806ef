//! Internal to codelet: a compiled program, its engines, launches and placement.
//!
//! A [`program::Program`] holds checked Loop IR, and makes each kind of code when it is first asked for. With the
//! feature `engines` it also runs a kernel on the data of its [`fields`], in any [`engine::Engine`].

#![forbid(unsafe_code)]

pub mod engine;
pub mod fields;
pub mod input;
pub mod number;
pub mod placement;
pub mod program;
pub mod shapes;
#[cfg(feature = "engines")]
pub mod tile;
