//! Selection patterns: the instructions that do the work of several, each with its scalar meaning.
//!
//! This module only matches. The optimiser applies the matches, and lowering counts those that decide a loop's form.

pub mod accumulators;
pub mod gathers;
pub mod rules;
pub mod totals;
pub mod twins;

use super::mir::{Args, Op, Value};

/// What a pattern may ask about a value.
pub struct Context<'a> {
    pub definition: &'a dyn Fn(Value) -> Option<(Op, Args)>,
    /// Whether a value changes from trip to trip.
    pub varies: &'a dyn Fn(Value) -> bool,
}
