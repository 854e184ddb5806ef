//! What an expression stands for while it is lowered.

use crate::front::check::types::Ty;
use crate::front::fold::number;
use codelet_ir::loops::{Array, Expr, Var};
use codelet_ir::signature::FieldId;
use codelet_ir::types::Type;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub enum Value {
    /// Of what has no value when the kernel runs: a statement, a type, or a number with no type yet.
    Nothing,
    Scalar(Expr),
    /// A variable that may be assigned.
    Variable(Var),
    /// A scalar, array or record in memory.
    Object(Ty, Box<Location>),
    Slice(Box<Slice>),
    Rows(Rc<Rows>),
}

/// An address: `byte` bytes past element `index` of an array of `unit`s.
#[derive(Clone, Debug)]
pub struct Location {
    pub array: Array,
    pub unit: Type,
    pub row: Option<Expr>,
    pub index: Expr,
    pub byte: Expr,
    pub storage: Storage,
    /// Whether this is all of the array or row, so that the engines' own range check is the right one.
    pub is_whole: bool,
}

/// Decides whether a `let` has to copy an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Named,
    Constant,
    /// The value of an expression, which a `let` may take over.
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
    pub fn start(array: Array, unit: Type, storage: Storage) -> Location {
        Location { array, unit, row: None, index: number(0), byte: number(0), storage, is_whole: true }
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.row.iter_mut().chain([&mut self.index, &mut self.byte])
    }
}

impl Value {
    pub fn object(ty: &Ty, location: Location) -> Value {
        Value::Object(ty.clone(), Box::new(location))
    }

    /// The expressions that were evaluated to get this value.
    pub fn exprs_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Value::Scalar(expr) => vec![expr],
            Value::Object(_, location) => location.exprs_mut().collect(),
            Value::Slice(slice) => slice.start.exprs_mut().chain(&mut slice.len).collect(),
            _ => Vec::new(),
        }
    }

    /// For an operand that the tree says is a scalar.
    pub fn into_scalar(self) -> Expr {
        let Value::Scalar(expr) = self else { unreachable!("{self:?} is not a scalar that has been read") };
        expr
    }

    /// For what the tree says is an object or a slice.
    pub fn into_location(self) -> Location {
        match self {
            Value::Object(_, location) => *location,
            Value::Slice(slice) => slice.start,
            _ => unreachable!("{self:?} is not in memory"),
        }
    }

    /// For what the tree says is a slice or an array.
    pub fn into_slice(self) -> Slice {
        match self {
            Value::Slice(slice) => *slice,
            Value::Object(Ty::Array(element, len), start) => {
                Slice { element: (*element).clone(), start: *start, len: Some(number(len)) }
            }
            _ => unreachable!("{self:?} has no elements"),
        }
    }

    /// For what the tree says has a length.
    pub fn length(&self) -> Expr {
        let len = if let Value::Rows(rows) = self { rows.len.clone() } else { self.clone().into_slice().len };
        len.expect("it is not a bare pointer")
    }

    /// The same memory once a name owns it, so that no `let` takes it over.
    pub fn named(mut self) -> Value {
        let storage = match &mut self {
            Value::Object(_, location) => &mut location.storage,
            Value::Slice(slice) => &mut slice.start.storage,
            _ => return self,
        };
        if *storage == Storage::Temporary {
            *storage = Storage::Named;
        }
        self
    }
}
