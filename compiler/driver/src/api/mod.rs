//! The public library: thin wrappers, so that no internal type is promised to anyone.

pub mod call;
pub mod compare;
pub mod error;
pub mod kernel;
pub mod module;
pub mod value;
