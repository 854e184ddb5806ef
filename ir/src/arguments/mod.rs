//! What every engine is given and gives back: the data of the fields, the options of a run, and its outcome.

mod fault;
mod options;
mod validate;

pub use fault::{Fault, FaultKind};
pub use options::{Options, WORKERS};
pub(crate) use validate::Given;
pub use validate::{evaluate, validate, validate_for_tile};

use crate::types::Position;

/// Borrowed little-endian elements, at any address. Only an `in` field may be `Shared`.
#[derive(Debug)]
pub enum Bytes<'a> {
    Shared(&'a [u8]),
    Exclusive(&'a mut [u8]),
}

/// The data of one field. A run takes one for each field, in order.
#[derive(Debug)]
pub enum Argument<'a> {
    /// The bits of a `Shape::Member`, zero-extended.
    Member(u32),
    /// A `Shape::Vector`, or the one element of a `Shape::Scalar`.
    Vector(Bytes<'a>),
    Rows(Vec<Bytes<'a>>),
}

/// An `Argument` that owns its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Data {
    Member(u32),
    Vector(Vec<u8>),
    Rows(Vec<Vec<u8>>),
}

/// What a run gives besides the fields that it wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// The bits that a function returned.
    pub result: Option<u32>,
    /// The first place where engines are free to differ. Only the interpreter looks for one.
    pub unspecified: Option<(Unspecified, Position)>,
    /// The floating-point exceptions of the source, as `arith::flag`s. Only the interpreter gives them.
    pub raised: u32,
    /// The statement that raised the first of them.
    pub first_raised: Option<Position>,
}

/// Something that a kernel did, after which engines need not agree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum Unspecified {
    #[error("the bits of a NaN are taken, by a cast or to pack it into a record")]
    NanBits,
    #[error("an element of an `out` field or of a local array is read before it is written")]
    Unwritten,
    #[error("a `bool` in memory is neither 0 nor 1")]
    InvalidBool,
}

impl Bytes<'_> {
    pub fn as_slice(&self) -> &[u8] {
        match self {
            Bytes::Shared(bytes) => bytes,
            Bytes::Exclusive(bytes) => bytes,
        }
    }

    pub fn as_mut_slice(&mut self) -> Option<&mut [u8]> {
        match self {
            Bytes::Shared(_) => None,
            Bytes::Exclusive(bytes) => Some(bytes),
        }
    }
}

impl<'a> Argument<'a> {
    /// The bits of a member, or 0.
    pub fn bits(&self) -> u32 {
        if let Argument::Member(bits) = self { *bits } else { 0 }
    }

    /// A vector counts as one row, and a member as none.
    pub fn rows(&self) -> &[Bytes<'a>] {
        match self {
            Argument::Member(_) => &[],
            Argument::Vector(bytes) => std::slice::from_ref(bytes),
            Argument::Rows(rows) => rows,
        }
    }

    pub fn rows_mut(&mut self) -> &mut [Bytes<'a>] {
        match self {
            Argument::Member(_) => &mut [],
            Argument::Vector(bytes) => std::slice::from_mut(bytes),
            Argument::Rows(rows) => rows,
        }
    }
}

impl Data {
    /// A vector counts as one row, and a member as none.
    pub fn rows(&self) -> &[Vec<u8>] {
        match self {
            Data::Member(_) => &[],
            Data::Vector(bytes) => std::slice::from_ref(bytes),
            Data::Rows(rows) => rows,
        }
    }

    pub fn rows_mut(&mut self) -> &mut [Vec<u8>] {
        match self {
            Data::Member(_) => &mut [],
            Data::Vector(bytes) => std::slice::from_mut(bytes),
            Data::Rows(rows) => rows,
        }
    }

    pub fn as_argument(&mut self) -> Argument<'_> {
        match self {
            Data::Member(bits) => Argument::Member(*bits),
            Data::Vector(bytes) => Argument::Vector(Bytes::Exclusive(bytes)),
            Data::Rows(rows) => Argument::Rows(rows.iter_mut().map(|row| Bytes::Exclusive(row)).collect()),
        }
    }
}

/// Lends the data of every field to a run.
pub fn borrow(fields: &mut [Data]) -> Vec<Argument<'_>> {
    fields.iter_mut().map(Data::as_argument).collect()
}
