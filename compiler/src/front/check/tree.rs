//! The typed tree: what the checker gives for each instance, and all that lowering reads.
//!
//! Every expression has a span and a type, and its value if that is a constant. Every name leads to its definition,
//! every call to an instance, and every `break` to its loop. Conversions are explicit, and code that a constant
//! condition rules out is absent.

use super::types::{ExprType, Ty};
use crate::diagnostics::Span;
use crate::front::operation::Operation;
use codelet_ir::loops::{self, BinaryOp};
use codelet_ir::signature::{self, FieldId, Kind};
use codelet_ir::types::Type;
use std::cell::OnceCell;
use std::rc::Rc;

/// An exported instance of a vertex or function.
#[derive(Debug)]
pub struct Entry {
    /// The name off the tile.
    pub name: String,
    /// The C++ class or the symbol.
    pub export: String,
    /// The `export`, or the name of a vertex that needs none.
    pub at: Span,
    pub interface: Interface,
    pub body: Option<Body>,
}

#[derive(Debug)]
pub struct Interface {
    pub name_at: Span,
    /// As declared: a `Vertex` that shares work becomes a `MultiVertex` later.
    pub kind: Kind,
    /// Each comes after those that its lengths name.
    pub fields: Vec<Field>,
    pub apart: Vec<(FieldId, FieldId)>,
    pub requires: Vec<Expr>,
}

#[derive(Debug)]
pub struct Field {
    pub id: FieldId,
    /// `Mutable` for a plain member that the body copies into a variable.
    pub definition: Rc<Definition>,
    pub element: Ty,
    /// A dimension whose length is in `lengths` has an `Unknown` extent here.
    pub declared: signature::Field,
    /// One for each dimension, outermost first.
    pub lengths: Vec<Option<Rc<Expr>>>,
    /// The sides after the first, which is in `lengths`, of an array that has several.
    pub inner_sides: Vec<Rc<Expr>>,
}

/// A `fn`, checked for some type parameters and for what is constant in its arguments. Calls that agree in these
/// share it.
#[derive(Debug)]
pub struct Instance {
    pub params: Vec<Param>,
    /// An `Assume` for each condition.
    pub requires: Vec<Expr>,
    pub body: Body,
}

#[derive(Debug)]
pub struct Param {
    /// `Alias` if the function may write the argument.
    pub definition: Rc<Definition>,
    /// The `n` of `[T; n]`, or the sides of `[T; rows, cols]`, with `None` for a `_`.
    pub sides: Vec<Option<Expr>>,
}

#[derive(Debug)]
pub struct Body {
    pub name: String,
    pub name_at: Span,
    pub result: Option<Ty>,
    /// Of the type of the result, or `Never`.
    pub value: Expr,
    /// The last expression, or the closing brace.
    pub value_at: Span,
}

/// What a name stands for. Its span tells it from every other.
#[derive(Debug)]
pub struct Definition {
    pub name: String,
    pub at: Span,
    pub binding: Binding,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Binding {
    Immutable,
    Mutable,
    /// Another name for a place.
    Alias,
    /// A `const`, a type, or a type or constant parameter.
    Constant,
    /// A `const` array or record outside any function.
    Table(Table),
}

/// A constant array or record, or a part of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    pub whole: Rc<TableData>,
    /// In bytes.
    pub offset: u32,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct TableData {
    /// The literal that it was made from.
    pub at: Span,
    pub ty: Ty,
    pub bytes: Vec<u8>,
}

impl Table {
    /// The bits of the scalar at the start, unless that is past the end.
    pub fn read(&self, ty: Type) -> Option<u32> {
        let bytes = self.whole.bytes.get(self.offset as usize..)?.get(..ty.size() as usize)?;
        Some(bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u32::from(*byte)))
    }

    /// The part that starts `count` steps of `size` bytes further on.
    pub fn step(&self, count: u32, size: u32) -> Table {
        Table { whole: self.whole.clone(), offset: self.offset.saturating_add(count.saturating_mul(size)) }
    }
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: ExprType,
    /// The bits of a scalar that is known. Working it out may still have effects.
    pub constant: Option<u32>,
    pub at: Span,
}

impl Expr {
    /// For an expression that gives a scalar, an array or a record.
    pub fn data_type(&self) -> &Ty {
        let ExprType::Data(ty) = &self.ty else { unreachable!("{} is not data", self.ty) };
        ty
    }

    /// For an expression that gives a scalar.
    pub fn scalar_type(&self) -> Type {
        self.ty.as_scalar().expect("it gives a scalar")
    }
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// A literal, a built-in type or a built-in constant: `ty` and `constant` say all.
    Atom,
    Name(Rc<Definition>),
    /// A `Number`, and what it comes to in the type of its place.
    Typed(Box<Expr>, loops::Expr),
    /// A slice of constant length, as an array.
    AsArray(Box<Expr>),
    /// The elements of an array with several sides, or of nested arrays, as one slice.
    Flat(Box<Expr>),
    Borrow(Box<Expr>),
    /// `min` and `max` may have more than two operands.
    Operation(Operation, Vec<Expr>),
    /// `&&` as `And`, or `||` as `Or`.
    ShortCircuit(BinaryOp, Box<Expr>, Box<Expr>),

    /// An element, or a row of a vector of vectors. Indices and bounds are `u32`.
    Index(Box<Expr>, Box<Expr>),
    Slice {
        base: Box<Expr>,
        start: Option<Box<Expr>>,
        end: Option<Box<Expr>>,
        is_inclusive: bool,
    },
    /// A record, and the number of one of its members.
    Member(Box<Expr>, usize),
    Length(Box<Expr>),
    /// An array, a record or a tuple: its parts as written, each with its offset in bytes.
    Aggregate {
        parts: Vec<(Expr, u32)>,
        is_table: bool,
    },
    /// `[element; count]`
    Repeat {
        element: Box<Expr>,
        count: u32,
        is_table: bool,
    },
    Assign {
        op: Option<Update>,
        target: Box<Expr>,
        value: Box<Expr>,
    },
    /// Gives every element of a slice one value.
    Fill {
        target: Box<Expr>,
        value: Box<Expr>,
        is_parallel: bool,
    },
    /// Between slices or arrays with elements of one type.
    Copy {
        target: Box<Expr>,
        source: Box<Expr>,
        is_parallel: bool,
    },
    /// Two places, and the type of what they hold.
    Swap(Box<Expr>, Box<Expr>, Ty),

    Block(Vec<Stmt>, Option<Box<Expr>>),
    If {
        condition: Box<Expr>,
        likely: Option<bool>,
        then: Box<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    /// An `if`, `&&` or `||` whose condition is constant, with the branch that it takes.
    Decided {
        condition: Box<Expr>,
        taken: Option<Box<Expr>>,
        is_else: bool,
    },
    For(Box<For>),
    While {
        id: LoopId,
        condition: Option<Box<Expr>>,
        likely: Option<bool>,
        body: Box<Expr>,
    },
    Break(LoopId, Option<Box<Expr>>),
    Continue(LoopId),
    Return(Option<Box<Expr>>),
    Call(Rc<Instance>, Vec<Expr>),

    Reduction(Box<Reduction>),
    Barrier,
    Product(Box<Product>),
    Draw(Box<Draw>),
    Assert(Box<Expr>, String),
    /// Each is a fact of its own, which keeps the branches of `&&` out of the optimiser's way.
    Assume(Vec<Expr>),
    Print(Vec<Printed>),
}

#[derive(Clone, Debug)]
pub enum Stmt {
    Let(Rc<Definition>, Expr),
    /// A variable with no value yet. It has no type either, if nothing assigns it.
    Declare(Rc<Definition>, Rc<OnceCell<Ty>>),
    Expr(Expr),
}

/// What `place op= value` applies.
#[derive(Clone, Debug)]
pub enum Update {
    Operator(BinaryOp),
    /// The prelude's function for the operator.
    Call(Rc<Instance>),
}

/// Tells a loop from the others by the span of its body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoopId(pub Span);

#[derive(Clone, Debug)]
pub struct For {
    pub id: LoopId,
    pub is_parallel: bool,
    pub is_promised: bool,
    pub variable: Rc<Definition>,
    pub over: Sequence,
    pub body: Expr,
}

/// What a loop runs over.
#[derive(Clone, Debug)]
pub enum Sequence {
    Range(Range),
    /// Of a slice, an array or a vector of vectors.
    Elements(Expr),
    Reversed(Box<Sequence>),
    Stepped(Box<Sequence>, Expr),
}

/// Both ends have one integer type.
#[derive(Clone, Debug)]
pub struct Range {
    pub ends: [Expr; 2],
    pub is_inclusive: bool,
}

#[derive(Clone, Debug)]
pub struct Reduction {
    pub reducer: Reducer,
    pub terms: Terms,
    /// The type of a term, before any widening.
    pub term: Type,
    /// Whether every worker gets the result of all the workers' terms.
    pub is_whole_tile: bool,
}

/// `c = matmul(a, b)`. Each is an array with two sides.
#[derive(Clone, Debug)]
pub struct Product {
    pub matrices: [Expr; 3],
    pub is_transposed: bool,
    pub is_added: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reducer {
    Sum,
    SumSquares,
    Dot,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Any,
    All,
}

impl Reducer {
    pub const ALL: [Reducer; 9] = {
        use Reducer::*;
        [Sum, SumSquares, Dot, Min, Max, ArgMin, ArgMax, Any, All]
    };

    pub fn name(self) -> &'static str {
        ["sum", "sum_squares", "dot", "min", "max", "argmin", "argmax", "any", "all"][self as usize]
    }
}

#[derive(Clone, Debug)]
pub enum Terms {
    Items {
        over: Sequence,
        is_parallel: bool,
    },
    Products {
        factors: [Expr; 2],
        is_parallel: bool,
    },
    /// The body gives the term.
    Loop(For),
}

#[derive(Clone, Debug)]
pub enum Draw {
    Normal,
    Uniform,
    UniformCentred,
    UniformBetween([Expr; 2]),
    Bits,
    Integer(Range),
    Bernoulli(Expr),
}

#[derive(Clone, Debug)]
pub enum Printed {
    Text(String),
    Value(Expr),
}
