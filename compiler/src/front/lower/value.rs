//! What an expression stands for while it is lowered.

use super::infer::{Literal, Loose};
use super::types::Ty;
use crate::diagnostics::Span;
use crate::front::fold::number;
use codelet_ir::loops::{Array, Expr, Var};
use codelet_ir::signature::FieldId;
use codelet_ir::types::Type;
use std::fmt;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub enum Value {
    Unit,
    /// Control does not get here.
    Never,
    /// A name whose definition had an error. Using it fails without another message.
    Poison,
    Type(Ty),
    Literal(Rc<Literal>),
    Scalar(Scalar),
    /// A variable that may be assigned.
    Variable(Var, Loose),
    /// A scalar, array or record in memory.
    Object(Ty, Box<Location>),
    Slice(Box<Slice>),
    Rows(Rc<Rows>),
}

#[derive(Clone, Debug)]
pub struct Scalar {
    pub expr: Expr,
    pub loose: Loose,
}

/// An address: `byte` bytes past element `index` of an array of `unit`s.
#[derive(Clone, Debug)]
pub struct Location {
    pub array: Array,
    pub unit: Type,
    pub row: Option<Expr>,
    pub index: Expr,
    pub byte: Expr,
    pub owner: Rc<Owner>,
    /// The guesses that the type of the elements rests on.
    pub loose: Loose,
    /// Whether this is all of the array or row, so that the engines' own range check is the right one.
    pub is_whole: bool,
}

/// The declaration through which memory is reached.
#[derive(Clone, Debug)]
pub struct Owner {
    pub name: String,
    pub at: Span,
    pub kind: OwnerKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OwnerKind {
    Writable,
    Input,
    Immutable,
    Constant,
    /// The value of an expression, which a `let` may take over without copying.
    Temporary,
}

#[derive(Clone, Debug)]
pub struct Slice {
    pub element: Ty,
    pub start: Location,
    /// `None` for a bare pointer.
    pub len: Option<Expr>,
}

/// A field that is a vector of vectors.
#[derive(Clone, Debug)]
pub struct Rows {
    /// Any row, but for its `row` and a length that depends on it.
    pub each: Slice,
    pub len: Option<Expr>,
    /// The field that stores the length of each row.
    pub lengths: Option<FieldId>,
}

impl Location {
    pub fn start(array: Array, unit: Type, owner: Owner) -> Location {
        let (index, byte, owner) = (number(0), number(0), Rc::new(owner));
        Location { array, unit, row: None, index, byte, owner, loose: Loose::default(), is_whole: true }
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.row.iter_mut().chain([&mut self.index, &mut self.byte])
    }
}

impl From<Expr> for Scalar {
    fn from(expr: Expr) -> Scalar {
        Scalar { expr, loose: Loose::default() }
    }
}

impl From<Expr> for Value {
    fn from(expr: Expr) -> Value {
        Value::Scalar(expr.into())
    }
}

impl Value {
    /// The expressions that were evaluated to get this value.
    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Value::Scalar(scalar) => vec![&mut scalar.expr],
            Value::Object(_, location) => location.exprs_mut().collect(),
            Value::Slice(slice) => slice.start.exprs_mut().chain(&mut slice.len).collect(),
            _ => Vec::new(),
        }
    }

    pub fn location(&self) -> Option<&Location> {
        match self {
            Value::Object(_, location) => Some(location),
            Value::Slice(slice) => Some(&slice.start),
            Value::Rows(rows) => Some(&rows.each.start),
            _ => None,
        }
    }

    /// The same memory, reached through another declaration.
    pub fn owned_by(mut self, owner: Owner) -> Value {
        match &mut self {
            Value::Object(_, location) => location.owner = Rc::new(owner),
            Value::Slice(slice) => slice.start.owner = Rc::new(owner),
            Value::Rows(rows) => Rc::make_mut(rows).each.start.owner = Rc::new(owner),
            _ => {}
        }
        self
    }

    pub fn as_slice(&self) -> Option<Slice> {
        match self {
            Value::Slice(slice) => Some((**slice).clone()),
            Value::Object(Ty::Array(element, len), start) => {
                Some(Slice { element: (**element).clone(), start: (**start).clone(), len: Some(number(*len)) })
            }
            _ => None,
        }
    }

    /// Whether this is a number or a `bool`, or a place that holds one.
    pub fn is_scalar(&self) -> bool {
        matches!(self, Value::Literal(_) | Value::Scalar(_) | Value::Variable(..) | Value::Object(Ty::Scalar(_), _))
    }
}

/// Describes the value for a message.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Unit | Value::Never | Value::Poison => write!(f, "no value"),
            Value::Type(ty) => write!(f, "the type `{ty}`"),
            Value::Literal(_) => write!(f, "a number"),
            Value::Scalar(scalar) => write!(f, "`{}`", scalar.expr.ty),
            Value::Variable(..) => write!(f, "a scalar"),
            Value::Object(ty, _) => write!(f, "`{ty}`"),
            Value::Slice(slice) => write!(f, "`[{}]`", slice.element),
            Value::Rows(rows) => write!(f, "`[[{}]]`", rows.each.element),
        }
    }
}
