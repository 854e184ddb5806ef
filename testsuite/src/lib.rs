//! Internal to codelet: the differential engine and the program generator.
//!
//! A [`case::Case`] describes inputs. [`compare::Comparison`] runs it in every [`engine::Engine`] of a
//! [`program::Program`], and beside a hand-written original or its [`golden`] record.

#![forbid(unsafe_code)]

pub mod case;
pub mod compare;
pub mod difference;
pub mod engine;
pub mod fields;
pub mod fuzz;
pub mod golden;
pub mod number;
pub mod placement;
pub mod program;
pub mod random;
pub mod statistics;
pub mod stored;
pub mod tile;
