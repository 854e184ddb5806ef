//! A kernel made ready for the host: plain Loop IR for one thread, with plans for its inner loops.
//!
//! The kernel alone gives the meaning. A plan says how some trips of a loop can run faster, and leaves
//! it to the back end to check, when the loop starts, which trips those are. Plans suit any vector width.

use crate::loops::{Array, BinaryOp, CompareOp, Expr, Kernel, Place, Range, UnaryOp, Var};
use crate::types::Type;
use rustc_hash::{FxHashMap, FxHashSet};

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
    /// The accesses whose index is in range wherever they stand.
    pub in_range: FxHashSet<Place>,
}

/// A plan's expressions are evaluated as the loop starts, with the index at its first value. If one of them
/// faults, the plan is not used.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// For scalar code, where there is no `wide` or the processor cannot run it.
    pub streams: Vec<Stream>,
    /// The accesses of the body that need no check on a trip for which their stream is in range.
    pub places: Vec<(Place, Cell)>,
    pub wide: Option<Wide>,
    pub nest: Option<Nest>,
}

/// Says that the loop's trips are rows, and that those of the loop inside it run side by side. The plan is `Wide`, has
/// no folds, checks or loops, and does not count trips.
#[derive(Clone, Debug)]
pub struct Nest {
    /// The same on every row.
    pub inner: Range,
    /// There are so many rows, and the plan does them all at once.
    pub written_out: Option<u32>,
}

/// A `u32` that moves by a signed `stride` on each trip.
#[derive(Clone, Debug, PartialEq)]
pub struct Motion {
    pub first: Expr,
    pub stride: Expr,
    /// How far it moves with each row of a `Nest`, or with a trip of each of `Wide::loops`. Also signed.
    pub pitches: Vec<Expr>,
}

/// A moving position in an array.
#[derive(Clone, Debug, PartialEq)]
pub struct Stream {
    pub array: Array,
    pub row: Option<Expr>,
    pub motion: Motion,
    /// Whether a `Wide` loads its elements one by one. It then stores none.
    pub is_sparse: bool,
    pub jump: Option<Jump>,
}

/// In a `Nest`, each row of a stream starts further on by `scale` times an integer that the row loads, and is checked as
/// it starts. The stride is 1 and the pitch 0. The integer is in an array that the nest does not store to.
#[derive(Clone, Debug, PartialEq)]
pub struct Jump {
    pub by: Cell,
    pub scale: Expr,
}

/// An array that a `Wide` reads at computed indices, and never stores to.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub array: Array,
    pub row: Option<Expr>,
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

/// One trip with no branches. Neighbouring trips can run side by side, and go round any inner loops together.
///
/// The stride of a stream that is not sparse is a constant from -1 to `Wide::MOST_STRIDE`, and 0 only for one that is
/// read and has a pitch. It is read and written in whole groups of `stride` elements: a member that is not stored to is
/// written back as it was.
#[derive(Clone, Debug, Default)]
pub struct Wide {
    pub streams: Vec<Stream>,
    pub tables: Vec<Table>,
    /// Operands come before their users. Each part works out anew those that it needs.
    pub nodes: Vec<Node>,
    /// One more than twice the loops.
    pub parts: Vec<Part>,
    /// The inner loops, in the order in which they start. Their bounds are the same on every trip, and the plan is used
    /// only if none is empty. With any, there are no folds.
    pub loops: Vec<Range>,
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

/// Straight code, in which all loads come before all stores.
#[derive(Clone, Debug)]
pub struct Part {
    /// Unless these hold in every lane, the trips stop short of the stores and are left to the loop as written.
    pub checks: Vec<NodeId>,
    pub stores: Vec<(Cell, NodeId)>,
    /// `Op::Kept` nodes, and the values that they take for later parts.
    pub keeps: Vec<(NodeId, NodeId)>,
    pub then: Then,
}

/// What follows a part. The numbers are those of `Wide::loops`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Then {
    Enter(usize),
    /// Goes back to the part after the `Enter`, if the loop has trips left.
    Repeat(usize),
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub ty: Type,
    pub op: Op,
}

/// Means what the `ExprKind` of the same name means. A divisor is the same on every trip and not zero. Unless
/// it is a constant, its magnitude is at most `Wide::MOST_DIVISOR`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Const(u32),
    /// The same on every trip.
    Input(Expr),
    /// The number of the trip, from 0.
    Trip,
    Load(Cell),
    /// An element of one of `Wide::tables`, or any of its elements if the index is out of range.
    Gather(usize, NodeId),
    /// Whether the index is in range for that table.
    Exists(usize, NodeId),
    /// What an earlier part of the trip left. The number only tells it from others.
    Kept(usize),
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
    pub const MOST_DIVISOR: u32 = 1 << 29;

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.0 as usize]
    }

    pub fn stores(&self) -> impl Iterator<Item = (Cell, NodeId)> {
        self.parts.iter().flat_map(|part| part.stores.iter().copied())
    }

    pub fn has_jumps(&self) -> bool {
        self.streams.iter().any(|stream| stream.jump.is_some())
    }

    pub fn has_checks(&self) -> bool {
        self.parts.iter().any(|part| !part.checks.is_empty())
    }

    /// The nodes whose values leave a trip, or can stop it.
    pub fn results(&self) -> impl Iterator<Item = NodeId> {
        let terms = self.folds.iter().map(|(Fold::Unordered { term, .. } | Fold::Sum { term, .. })| *term);
        let checks = self.parts.iter().flat_map(|part| part.checks.iter().copied());
        self.stores().map(|(_, value)| value).chain(terms).chain(checks)
    }

    /// Whether a result depends on the number of the trip.
    pub fn counts_trips(&self) -> bool {
        self.needed_nodes().any(|node| node.op == Op::Trip)
    }

    /// How many loads fetch each lane's element by itself.
    pub fn lone_loads(&self) -> usize {
        let is_lone = |node: &&Node| match node.op {
            Op::Load(cell) => self.streams[cell.stream].is_sparse,
            Op::Gather(..) => true,
            _ => false,
        };
        self.needed_nodes().filter(is_lone).count()
    }

    pub fn needed_nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().zip(self.needed()).filter(|(_, needed)| *needed).map(|(node, _)| node)
    }

    /// For each node, whether a result depends on it. An `Input` that is not needed can still fault.
    pub fn needed(&self) -> Vec<bool> {
        let (mut needed, mut waiting) = (vec![false; self.nodes.len()], self.results().collect::<Vec<_>>());
        while let Some(id) = waiting.pop() {
            if !std::mem::replace(&mut needed[id.0 as usize], true) {
                waiting.extend(self.node(id).op.operands());
                let keeps = self.parts.iter().flat_map(|part| &part.keeps);
                waiting.extend(keeps.filter(|(kept, _)| *kept == id).map(|(_, value)| *value));
            }
        }
        needed
    }
}

impl Op {
    pub fn operands(&self) -> Vec<NodeId> {
        match *self {
            Op::Const(_) | Op::Input(_) | Op::Trip | Op::Load(_) | Op::Kept(_) => vec![],
            Op::Unary(_, a) | Op::Convert(a) | Op::Bitcast(a) | Op::Gather(_, a) | Op::Exists(_, a) => vec![a],
            Op::Binary(_, a, b) | Op::Compare(_, a, b) => vec![a, b],
            Op::Select(a, b, c) | Op::Clamp(a, b, c) => vec![a, b, c],
        }
    }
}

impl Stream {
    /// The stride, unless the stream is sparse.
    pub fn dense_stride(&self) -> Option<i32> {
        self.motion.constant_stride().filter(|_| !self.is_sparse)
    }
}

impl Motion {
    pub fn constant_stride(&self) -> Option<i32> {
        self.stride.as_const().map(|bits| bits as i32)
    }
}

/// The most columns of a product whose part is `Widened`.
pub const PANEL_COLUMNS: u32 = 64;
