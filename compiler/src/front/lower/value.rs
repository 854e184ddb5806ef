//! What an expression stands for while it is lowered.

use crate::front::check::types::Ty;
use crate::front::fold::{binary, number, with};
use codelet_ir::loops::{Array, BinaryOp, Expr, Var};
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
    /// The members of a tuple that is not in memory.
    Tuple(Ty, Vec<Value>),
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
    /// The further sides, if it has several.
    pub inner: Vec<Expr>,
    /// Whether it is all or part of an array with several sides.
    pub is_shaped: bool,
    /// Whether its first side is not the first of that array.
    pub is_row: bool,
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

    /// The location `count` steps of `size` bytes further on.
    pub fn step(mut self, count: Expr, size: u32) -> Location {
        let unit = self.unit.size();
        if size.is_multiple_of(unit) {
            self.index = binary(BinaryOp::Add, self.index, with(BinaryOp::Mul, count, size / unit));
        } else {
            self.byte = binary(BinaryOp::Add, self.byte, with(BinaryOp::Mul, count, size));
        }
        Location { is_whole: false, ..self }
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.row.iter_mut().chain([&mut self.index, &mut self.byte])
    }
}

impl Slice {
    pub fn new(element: Ty, start: Location, len: Option<Expr>) -> Slice {
        Slice { element, start, len, inner: Vec::new(), is_shaped: false, is_row: false }
    }

    /// The elements from one index of the first side to the next.
    pub fn pitch(&self) -> Expr {
        self.inner.iter().fold(number(1), |pitch, side| binary(BinaryOp::Mul, pitch, side.clone()))
    }

    /// The same, with a further side for each level of arrays in its elements.
    pub fn unnested(mut self) -> Slice {
        while let Ty::Array(element, len) = self.element {
            self.element = (*element).clone();
            self.inner.push(number(len));
        }
        self
    }

    /// The same elements along one side.
    pub fn flat(self) -> Slice {
        let len = self.len.clone().map(|len| binary(BinaryOp::Mul, len, self.pitch()));
        Slice::new(self.element, self.start, len)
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
            Value::Slice(slice) => slice.start.exprs_mut().chain(&mut slice.len).chain(&mut slice.inner).collect(),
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
            Value::Object(Ty::Array(element, len), start) => Slice::new((*element).clone(), *start, Some(number(len))),
            _ => unreachable!("{self:?} has no elements"),
        }
    }

    /// For what the tree says is a record or a tuple.
    pub fn into_members(self) -> Vec<Value> {
        match self {
            Value::Tuple(_, members) => members,
            Value::Object(Ty::Record(record), start) => {
                let members = record.members.iter();
                members.map(|member| Value::object(&member.ty, start.clone().step(number(1), member.offset))).collect()
            }
            _ => unreachable!("{self:?} has no members"),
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
            Value::Tuple(ty, members) => {
                return Value::Tuple(ty.clone(), members.drain(..).map(Value::named).collect());
            }
            _ => return self,
        };
        if *storage == Storage::Temporary {
            *storage = Storage::Named;
        }
        self
    }
}
