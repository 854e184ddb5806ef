//! Kernels with a supervisor.
//!
//! The workers' code is one function, compiled like any other. Where they wait for each other it has a *stop*: an
//! instruction that keeps its place among all accesses to memory. A launch keeps a worker's registers, so every value
//! lives across a stop as it is. After scheduling, `link` makes each stop an exit and an entry, and adds the supervisor
//! that launches one phase after another.

mod flow;
mod frame;
mod link;
mod outline;
mod supervisor;

pub use frame::{Frame, Given};
pub use link::link;
pub use outline::outline;

use super::matrix::{Block, Paced};
use codelet_ir::loops::Array;

/// What happens at a stop.
#[derive(Clone, Debug)]
pub enum Stop {
    Barrier,
    /// The supervisor loads the matrix units.
    Weights(Block),
    /// The supervisor runs a whole product, which takes all of the workers' registers.
    Product(Paced),
}

/// What lowering and linking know of the phases.
#[derive(Clone, Debug, Default)]
pub struct Phases {
    pub frame: Frame,
    /// Whether every run comes to all the stops, once and in order. If not, the workers tell the supervisor where they are.
    pub is_straight: bool,
    pub stops: Vec<Stop>,
    /// The shared array whose first word a function returns.
    pub result: Option<Array>,
}
