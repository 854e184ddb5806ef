//! Internal to codelet: cases, comparison, golden records and the program generator.
//!
//! A [`case::Case`] describes inputs. [`compare::Comparison`] runs it in every engine of a program, and beside a
//! hand-written original or its [`golden`] record.

#![forbid(unsafe_code)]

pub mod case;
pub mod compare;
pub mod difference;
pub mod fuzz;
pub mod golden;
pub mod random;
pub mod statistics;
pub mod stored;
