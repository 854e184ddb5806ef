//! Kinds of fault that compilers and hand-written kernels have shipped. Each test covers its whole kind, in every
//! engine, against values worked out here.

mod arithmetic;
mod loops;
mod memory;

/// What an `out` element of one byte holds until it is written.
const UNWRITTEN: f64 = 0x55 as f64;

fn numbers(count: u32, rule: impl Fn(u32) -> f64) -> Vec<f64> {
    (0..count).map(rule).collect()
}
