//! Facts about the Loop IR, shared by the front end, the loop passes, the tile compiler and the host widener.
//!
//! Each answers a question about values, and never about how they are spelt.

mod affine;
mod body;
pub mod dependence;
mod effects;
pub mod fold;
pub mod footprints;
pub mod forms;
mod hazards;
mod known;
mod liveness;
mod measure;
mod ranges;
mod sharing;
mod span;
mod speculation;
mod trip;

pub use affine::{Affine, Exact};
pub use body::{Access, LoopFacts};
pub use effects::{Effects, assigned_in, stored_in};
pub use hazards::{can_fault, has_long_division, hazard, is_guarded_operation, is_harmless, may_trap};
pub use known::{Known, gap};
pub use liveness::{Liveness, Roots};
pub use measure::{nesting, nodes, operations, reads_in, size};
pub use ranges::Ranges;
pub use sharing::Sharing;
pub use span::Span;
pub use trip::Trip;
