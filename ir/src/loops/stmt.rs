//! Statements of the Loop IR.

use super::{Expr, Place, Product, Var};
use crate::target::Target;
use crate::types::Position;

pub type Block = Vec<Stmt>;

/// Names a `Scope`. Unique in its kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub u32);

#[derive(Clone, Debug, PartialEq)]
pub struct Stmt {
    pub kind: StmtKind,
    pub at: Position,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StmtKind {
    Assign(Var, Expr),
    Store(Place, Expr),
    If {
        condition: Expr,
        /// The author's guess at the condition.
        likely: Option<bool>,
        then: Block,
        otherwise: Block,
    },
    For(For),
    /// Repeats until a `Leave`.
    Loop(Block),
    /// A block that a `Leave` can end early. `break`, `continue` and `return` all become this.
    Scope(Label, Block),
    /// Goes to the end of an enclosing `Scope`.
    Leave(Label),
    Reduce(Reduce),
    /// One instruction of the worker's generator. Variable `n` takes lane `n` of its result.
    Draw(DrawKind, Vec<Var>),
    /// No worker goes on until all six have come. All must reach it together, and never from a `Reduce` or a shared loop.
    Barrier(Vec<Exchange>),
    Product(Box<Product>),
    /// Checked off the tile; a fact for the optimiser on it.
    Assume(Expr),
    /// Checked off the tile, with this message; no code on it.
    Assert(Expr, String),
    /// One line of output off the tile; no code on it.
    Print(Vec<PrintPart>),
}

/// `index` runs from `start` up to `end - 1`, both evaluated once. All three are `u32` or all `i32`.
/// The body never assigns `index`, and nothing reads it after the loop.
#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    pub index: Var,
    pub start: Expr,
    pub end: Expr,
    /// With `Some(grain)` the workers share the loop: trip `k`, counted from 0, is run by worker
    /// `(k / grain) % 6` alone. No trip touches a 32-bit word that a trip of another grain writes,
    /// and no `Leave` ends the loop. The grain is a power of two.
    pub grain: Option<u32>,
    /// Whether the author answers for it that no two trips of a shared loop touch an element that one of them writes.
    pub is_promised: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct For {
    pub range: Range,
    /// 1, 2 or 4; divides the grain. Above 1 only for a loop that draws, whose trips are otherwise
    /// independent. Each group of so many trips then runs in lockstep: a `Draw` (with one variable)
    /// that any trip of the group reaches draws once for every lane, with as many generator
    /// instructions as that takes. `then` runs before `otherwise`, and a `Loop` goes round while any
    /// lane is in it. The body holds no `For` or `Reduce`, and no `Leave` to a scope outside it.
    pub lockstep: u32,
    pub body: Block,
}

/// A float reduction whose order is fixed. Each trip runs `body`, then evaluates `term`.
///
/// There are `lanes` partial results, which start at the identity of `op`, and the term of trip `k`
/// joins partial `k % lanes`. They are then folded by halving: `op(op(p0, p2), op(p1, p3))`. Rotating
/// the partials leaves that unchanged, so tile code may peel trips to reach an aligned address.
#[derive(Clone, Debug, PartialEq)]
pub struct Reduce {
    pub result: Var,
    pub op: ReduceOp,
    /// 2 or 4; divides the grain.
    pub lanes: u32,
    /// Sums with four lanes only. Terms `2j` and `2j + 1` are added to each other first, and their sum
    /// joins partial `j % 2` of just two, as in the tile's `f16v4cmac`. A last odd term joins alone.
    pub paired: bool,
    pub range: Range,
    /// Holds no `Leave` to a scope outside it.
    pub body: Block,
    pub term: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReduceOp {
    /// `f32` only. The identity is +0.
    Sum,
    /// Of no terms but NaNs, it is +infinity for `f32` and 65504 for `f16`.
    Min,
    /// Likewise, -infinity and -65504.
    Max,
}

/// A value that each worker brings to a barrier, for all to have afterwards.
#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    pub own: Expr,
    /// Variable `n` takes the value of worker `n`.
    pub all: [Var; Target::WORKERS as usize],
}

#[derive(Clone, Debug, PartialEq)]
pub enum DrawKind {
    /// Two lanes of `f32` or of `f16`, with the same values in either: `f32v2grand`.
    Normal,
    /// Two lanes of `u32` or four of `u16`: `urand64`.
    Bits,
    /// Four lanes of `bool`, each true when its 16 bits of `urand64` are below this `u32`, which is
    /// at most 65536: `f16v4rmask`. In lockstep the threshold is the same for every lane.
    Bernoulli(Expr),
}

#[derive(Clone, Debug, PartialEq)]
pub enum PrintPart {
    Text(String),
    Value(Expr),
    /// The next `Print` goes on with this line.
    More,
}
