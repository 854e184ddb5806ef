//! A kernel made ready for the host: plain Loop IR for one thread, with plans for its inner loops.
//!
//! The kernel alone gives the meaning. A plan says how some trips of a loop can run faster, and leaves
//! it to the back end to check, when the loop starts, which trips those are. Plans suit any vector width.

use crate::loops::{Array, BinaryOp, CompareOp, Expr, Kernel, Place, Range, UnaryOp, Var};
use crate::types::Type;
use rustc_hash::FxHashMap;

#[derive(Clone, Debug)]
pub struct Program {
    /// Runs once, doing the work of every worker. It holds no `WorkerId`, `Reduce` or lockstep, and each
    /// loop has an index of its own. A `grain` marks a loop whose trips threads may share in any way,
    /// each running the whole kernel.
    pub kernel: Kernel,
    /// Names the worker whose generator a `Draw` uses. It starts at 0.
    pub worker: Var,
    /// By the index of the loop.
    pub plans: FxHashMap<Var, Plan>,
}

/// A plan's expressions are evaluated as the loop starts, with the index at its first value. If one of them
/// faults, the plan is not used.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub streams: Vec<Stream>,
    /// The accesses of the body that need no check on a trip for which their stream is in range.
    pub places: Vec<(Place, Cell)>,
    pub wide: Option<Wide>,
    pub nest: Option<Nest>,
}

/// Says that a plan covers a loop and the one inside it. The trips of one are columns, which run side by side, and
/// those of the other are rows. The plan is `Wide`, has no folds and does not count trips.
#[derive(Clone, Debug)]
pub struct Nest {
    /// The same on every trip of the outer loop.
    pub inner: Range,
    pub rows: Rows,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    Outer,
    Inner,
    /// The outer loop has so many trips, and the plan does them all in its one row.
    WrittenOut(u32),
}

/// A `u32` that moves by `stride` on each trip, and in a nest by `pitch` on each row. Both are signed.
#[derive(Clone, Debug)]
pub struct Motion {
    pub first: Expr,
    pub stride: Expr,
    pub pitch: Expr,
}

/// A moving position in an array.
#[derive(Clone, Debug)]
pub struct Stream {
    pub array: Array,
    pub row: Option<Expr>,
    pub motion: Motion,
}

/// A condition such as that on the index of a slice: `motion + margin <= end`, with no wrapping.
#[derive(Clone, Debug)]
pub struct Limit {
    pub motion: Motion,
    pub margin: u32,
    pub end: Expr,
}

/// The element that lies `offset` elements past the position of a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cell {
    pub stream: usize,
    pub offset: u32,
}

/// One trip with no branches, in which all loads come before all stores. Neighbouring trips can run side by side.
///
/// Every stride is a constant from -1 to `Wide::MOST_STRIDE`, and 0 only for a stream that a nest reads.
/// A stream is read and written in whole groups of `stride` elements: a member that is not stored to is
/// written back as it was.
#[derive(Clone, Debug, Default)]
pub struct Wide {
    /// Operands come before their users.
    pub nodes: Vec<Node>,
    pub stores: Vec<(Cell, NodeId)>,
    pub folds: Vec<Fold>,
    /// Conditions without which the plan is not used.
    pub guards: Vec<Expr>,
    /// Only trips that keep to these run side by side.
    pub limits: Vec<Limit>,
    /// Pairs of streams that must not meet within the trips that run side by side.
    pub apart: Vec<(usize, usize)>,
    /// The most trips that may run side by side.
    pub most_lanes: u32,
    /// Whether running some trips a second time changes nothing.
    pub is_repeatable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub ty: Type,
    pub op: Op,
}

/// Means what the `ExprKind` of the same name means. A divisor is a constant other than zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(u32),
    /// The same on every trip.
    Input(Expr),
    /// The number of the trip, from 0.
    Trip,
    Load(Cell),
    Unary(UnaryOp, NodeId),
    Binary(BinaryOp, NodeId, NodeId),
    Compare(CompareOp, NodeId, NodeId),
    Select(NodeId, NodeId, NodeId),
    Clamp(NodeId, NodeId, NodeId),
    Convert(NodeId),
    Bitcast(NodeId),
}

/// What a trip contributes to variables that outlive it.
#[derive(Clone, Debug)]
pub enum Fold {
    /// `var = op(var, term)`, where the order makes no difference. A float `var` does not start as NaN.
    Unordered { var: Var, op: BinaryOp, term: NodeId },
    /// An `f32` sum in one, two or a multiple of four partial results, which rotate as `reduce_into` describes.
    Sum { partials: Vec<Var>, paired: bool, term: NodeId },
}

impl Wide {
    pub const MOST_STRIDE: i32 = 16;

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    /// The nodes whose values leave a trip.
    pub fn results(&self) -> impl Iterator<Item = NodeId> {
        let terms = self.folds.iter().map(|(Fold::Unordered { term, .. } | Fold::Sum { term, .. })| *term);
        self.stores.iter().map(|(_, value)| *value).chain(terms)
    }

    /// Whether a result depends on the number of the trip.
    pub fn counts_trips(&self) -> bool {
        self.nodes.iter().zip(self.needed()).any(|(node, needed)| needed && node.op == Op::Trip)
    }

    /// For each node, whether a result depends on it. An `Input` that is not needed can still fault.
    pub fn needed(&self) -> Vec<bool> {
        let mut needed = vec![false; self.nodes.len()];
        self.results().for_each(|id| needed[id.0 as usize] = true);
        for (at, node) in self.nodes.iter().enumerate().rev() {
            if needed[at] {
                node.op.operands().into_iter().for_each(|id| needed[id.0 as usize] = true);
            }
        }
        needed
    }
}

impl Op {
    pub fn operands(&self) -> Vec<NodeId> {
        match *self {
            Op::Const(_) | Op::Input(_) | Op::Trip | Op::Load(_) => vec![],
            Op::Unary(_, a) | Op::Convert(a) | Op::Bitcast(a) => vec![a],
            Op::Binary(_, a, b) | Op::Compare(_, a, b) => vec![a, b],
            Op::Select(a, b, c) | Op::Clamp(a, b, c) => vec![a, b, c],
        }
    }
}

impl Motion {
    pub fn constant_stride(&self) -> Option<i32> {
        self.stride.as_const().map(|bits| bits as i32)
    }
}
