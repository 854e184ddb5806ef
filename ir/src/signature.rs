//! What a kernel looks like from outside: its fields, their layouts and its calling convention.

use crate::loops::Expr;
pub use crate::types::FieldId;
use crate::types::{Position, Type};

pub const MOST_SIDES: usize = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    /// The name off the tile, such as `ScaledAdd2D_f16`.
    pub name: String,
    /// The exported name: a vertex's C++ class, or a function's symbol.
    pub export: String,
    pub kind: Kind,
    /// In the order of the vertex state, or of the arguments.
    pub fields: Vec<Field>,
    /// Conditions over members and lengths that the caller guarantees.
    pub requires: Vec<(Expr, Position)>,
    /// Pairs of fields that share no memory element.
    pub apart: Vec<(FieldId, FieldId)>,
    pub at: Position,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// Runs on one worker.
    Vertex,
    /// Runs on all six workers.
    MultiVertex,
    /// Called by a worker.
    Function(Convention),
    /// Supervisor code, which runs the body on all six workers.
    Supervisor,
    /// The same, called by a supervisor. That has no `$a` registers, so floats travel in `$m` registers too.
    SupervisorFunction(Convention),
}

impl Kind {
    pub fn is_supervised(&self) -> bool {
        matches!(self, Kind::Supervisor | Kind::SupervisorFunction(_))
    }

    /// `None` for a vertex.
    pub fn convention(&self) -> Option<&Convention> {
        if let Kind::Function(convention) | Kind::SupervisorFunction(convention) = self {
            Some(convention)
        } else {
            None
        }
    }

    /// Whether an argument or a result of this type travels in an `$a` register.
    pub fn passes_in_aux(&self, ty: Type) -> bool {
        ty.is_float() && !self.is_supervised()
    }
}

/// How a function is called. The front end fills in the standard convention where none is declared.
#[derive(Clone, Debug, PartialEq)]
pub struct Convention {
    /// Where each field's words arrive, in order: one word, or address and count for a span.
    pub arguments: Vec<Vec<Slot>>,
    /// The M register that holds the return address.
    pub link: u8,
    /// Bit n is set when `$mn` must be preserved.
    pub preserves_main: u16,
    /// Bit n is set when `$an` must be preserved.
    pub preserves_aux: u8,
    /// The 32-bit words of the worker's scratch area that the function may use.
    pub scratch: std::ops::Range<u32>,
    /// Whether `$sp` points at a stack.
    pub has_stack: bool,
    pub result: Option<(Type, Slot)>,
}

/// The home of one word at a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Main(u8),
    Aux(u8),
    /// This many words above `$sp`.
    Stack(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    /// The element type; for records, the type of the units that carry them.
    pub ty: Type,
    pub record: Option<Record>,
    pub access: Access,
    pub shape: Shape,
    /// Of a vector that is an array with several sides: `u32`s like its extent, which is their product. Otherwise empty.
    pub sides: Vec<Expr>,
    /// The least alignment of the data (of every row), in bytes.
    pub align: u32,
    /// Whether the data lies in the interleaved memory region.
    pub interleaved: bool,
    pub at: Position,
}

/// A C struct as an element. Lengths count records; the index of a `Place` counts units of `Field::ty`.
#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub name: String,
    /// Units of `Field::ty` in one record.
    pub units: u32,
    pub members: Vec<RecordMember>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RecordMember {
    pub name: String,
    pub ty: Type,
    /// In bytes.
    pub offset: u32,
    /// The length, if the member is an array.
    pub len: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    In,
    Out,
    InOut,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A value stored in the vertex state itself. Read with `ExprKind::Member`.
    Member,
    /// A pointer to one element, which is index 0 of a `Place`.
    Scalar,
    Vector(Dimension),
    /// A vector of vectors. With `Layout::DeltaElements`, both dimensions have that layout.
    Rows {
        outer: Dimension,
        inner: Dimension,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dimension {
    pub layout: Layout,
    pub extent: Extent,
}

/// Poplar's vector layouts. `COMPACT_PTR` is resolved by the front end, which knows the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    OnePtr,
    Span,
    ShortSpan,
    ScaledPtr32,
    ScaledPtr64,
    ScaledPtr128,
    DeltaElements,
}

/// Where a dimension's length comes from.
#[derive(Clone, Debug, PartialEq)]
pub enum Extent {
    /// The layout holds it.
    Stored,
    /// A `u32` expression over members and lengths of other fields.
    Computed(Expr),
    /// The same as this dimension (and row) of another field, whose extent is not `Like`.
    Like(FieldId),
    /// Not known on the tile; elsewhere, the array that was passed.
    Unknown,
}

impl Signature {
    pub fn field(&self, id: FieldId) -> &Field {
        &self.fields[id.0 as usize]
    }

    pub fn field_ids(&self) -> impl Iterator<Item = FieldId> + use<> {
        (0..self.fields.len() as u32).map(FieldId)
    }

    /// What a function returns, if it returns anything.
    pub fn result_type(&self) -> Option<Type> {
        Some(self.kind.convention()?.result?.0)
    }

    pub fn are_apart(&self, a: FieldId, b: FieldId) -> bool {
        self.apart.contains(&(a, b)) || self.apart.contains(&(b, a))
    }
}

impl Shape {
    /// Outermost first.
    pub fn dimensions(&self) -> Vec<&Dimension> {
        match self {
            Shape::Member | Shape::Scalar => Vec::new(),
            Shape::Vector(only) => vec![only],
            Shape::Rows { outer, inner } => vec![outer, inner],
        }
    }
}

impl Field {
    pub fn is_written(&self) -> bool {
        self.access != Access::In
    }

    /// Units of `ty` in one element.
    pub fn units(&self) -> u32 {
        self.record.as_ref().map_or(1, |record| record.units)
    }
}
