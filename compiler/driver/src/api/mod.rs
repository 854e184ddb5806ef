//! The public library: thin wrappers, so that no internal type is promised to anyone.

#[cfg(feature = "run")]
pub mod call;
#[cfg(feature = "compare")]
pub mod compare;
pub mod error;
#[cfg(feature = "compare")]
pub mod explain;
pub mod kernel;
pub mod module;
#[cfg(feature = "run")]
pub mod value;

/// The deepest source takes up to 4 MiB of stack in an unoptimised build, and a caller's thread may have less.
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(6 << 20, 16 << 20, work)
}
