//! The public library: thin wrappers, so that no internal type is promised to anyone.

pub mod call;
pub mod compare;
pub mod error;
pub mod kernel;
pub mod module;
pub mod value;

/// The deepest source takes up to 4 MiB of stack in an unoptimised build, and a caller's thread may have less.
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(6 << 20, 16 << 20, work)
}
