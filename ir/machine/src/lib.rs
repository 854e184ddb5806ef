//! Internal to codelet: an emulated tile. Its state, what each instruction does to it, and how a launch unfolds.
//!
//! In:  an [`Image`](image::Image), decoded once into a [`Program`], and a [`Launch`].
//! Out: an [`Outcome`] or a [`Fault`], with the results left in the tile's memory.
//!
//! The simulator and the `vliw` engine are each an [`Engine`]: they differ only in how they get a
//! context from one [`Event`] to the next.

#![forbid(unsafe_code)]

pub mod accumulators;
mod context;
pub mod datapath;
mod decode;
mod execute;
mod fault;
mod float;
pub mod image;
mod launch;
mod memory;
mod schedule;
pub mod step;

pub use context::{Context, Event};
pub use decode::Program;
pub use fault::{Fault, FaultKind, Stop, Use};
pub use launch::{Buffer, Contract, Launch, Mode, Outcome};
pub use memory::{DataMap, Memory};
pub use schedule::Engine;

use codelet_ir::target::Target;

pub const WORKERS: usize = Target::WORKERS as usize;
/// The supervisor's place in `Tile::contexts`.
pub const SUPERVISOR: usize = WORKERS;

/// Worth keeping from one launch to the next, since its memory is large.
#[derive(Clone)]
pub struct Tile {
    pub memory: Memory,
    /// The workers, then the supervisor.
    pub contexts: [Context; WORKERS + 1],
}

impl Tile {
    /// A tile whose memory is all zeros.
    pub fn new(target: Target) -> Tile {
        Tile { memory: Memory::new(target), contexts: std::array::from_fn(Context::new) }
    }
}
