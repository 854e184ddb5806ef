//! A vector loop, as the graph's nodes in order.

use super::Shape;
use super::graph::{Address, Id, Node};
use codelet_ir::wide::Then;
use cranelift_codegen::ir::Value;

/// A loop over vectors of trips, after each of which the streams' pointers move on.
pub struct VectorLoop {
    /// The parts of one vector, for the widest shape and then for any narrower ones. All have the same nodes.
    pub widths: Vec<Vec<Body>>,
    /// The first values of those that pass from vector to vector. The folds come first.
    pub firsts: Vec<Value>,
    /// How many more carried values pass only from part to part.
    pub kept: usize,
    /// For each stream, in bytes for one trip, unless it is sparse.
    pub steps: Vec<Option<i32>>,
    /// Whether a last vector may overlap the one before, so as to leave no trips.
    pub is_repeatable: bool,
    /// The most trips whose loads may all come before their stores.
    pub most_lanes: u32,
}

/// One part of a vector of trips.
#[derive(Clone)]
pub struct Body {
    pub shape: Shape,
    pub nodes: Vec<Node>,
    /// The nodes to compute, in order, before any store.
    pub order: Vec<Id>,
    /// A truth without which, in any lane, nothing is stored and the trips are left to other code.
    pub verdict: Option<Id>,
    pub stores: Vec<Store>,
    /// Carried values, and what they become.
    pub updates: Vec<(usize, Id)>,
    pub then: Then,
}

#[derive(Clone, Copy)]
pub struct Store {
    pub address: Address,
    pub value: Id,
    /// So many low bytes of the vector, or `None` to convert every lane to `f16`.
    pub bytes: Option<u32>,
}

/// In the order of their numbers.
pub fn live_nodes(nodes: &[Node], results: impl Iterator<Item = Id>) -> Vec<Id> {
    let mut live = vec![false; nodes.len()];
    results.for_each(|id| live[id.0] = true);
    for (at, node) in nodes.iter().enumerate().rev() {
        if live[at] {
            node.operands().iter().for_each(|id| live[id.0] = true);
        }
    }
    (0..nodes.len()).filter(|&at| live[at]).map(Id).collect()
}

impl Body {
    /// The operations of one vector of trips.
    pub fn size(&self) -> usize {
        self.order.iter().filter(|id| !self.nodes[id.0].is_fixed()).count() + self.stores.len()
    }

    /// Whether a load fetches each lane's element by itself.
    pub fn has_lone_loads(&self) -> bool {
        self.order.iter().any(|id| matches!(self.nodes[id.0], Node::Sparse(..) | Node::Gather(..)))
    }
}

impl VectorLoop {
    pub fn shape(&self) -> Shape {
        self.widths[0][0].shape
    }

    /// How many vectors the main loop takes one after another.
    pub fn unrolling(&self) -> u32 {
        let [body] = &self.widths[0][..] else { return 1 };
        match body.size() {
            _ if body.verdict.is_some() || body.has_lone_loads() => 1,
            0..=14 => 4,
            15..=30 => 2,
            _ => 1,
        }
    }

    /// The distance from a stream's pointer, in the `copy`th vector after it. A sparse stream has only one.
    pub fn displacement(&self, address: Address, copy: u32) -> i32 {
        address.offset + self.steps[address.stream].unwrap_or(0) * (copy * self.shape().lanes()) as i32
    }
}
