//! Facts about loops of the Loop IR, shared by the front end, the tile compiler and the host widener.

mod affine;
mod body;
mod measure;

pub use affine::Affine;
pub use body::{Access, LoopFacts, assigned_in, stored_in};
pub use measure::{reads_in, size};
