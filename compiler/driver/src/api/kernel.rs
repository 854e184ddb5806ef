//! A kernel and the description of its fields.

use std::fmt;

use codelet_ir::signature::{self, Signature};
use codelet_ir::types;
use codelet_runtime::program::Program;
use codelet_runtime::shapes;

/// One exported vertex or function of a [`Module`](crate::Module).
#[derive(Clone, Copy)]
pub struct Kernel<'m> {
    pub(crate) program: &'m Program,
    pub(crate) index: usize,
}

impl<'m> Kernel<'m> {
    /// The name off the tile, such as `ScaledAdd2D_f16`.
    pub fn name(&self) -> &'m str {
        &self.signature().name
    }

    /// The entry symbol in the assembly.
    pub fn symbol(&self) -> String {
        codelet_ir::vliw::symbol(self.signature())
    }

    /// The fields, in the order of the vertex state.
    pub fn fields(&self) -> impl Iterator<Item = Field<'m>> + use<'m> {
        let signature = self.signature();
        signature.field_ids().map(|id| Field(signature.field(id), shapes::is_implied(signature, id)))
    }

    /// The type that a function returns, if it returns anything.
    pub fn result_type(&self) -> Option<Type> {
        self.signature().result_type().map(Type::of)
    }

    pub(crate) fn signature(&self) -> &'m Signature {
        &self.program.kernel(self.index).signature
    }
}

impl fmt::Debug for Kernel<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One field of a [`Kernel`].
#[derive(Clone, Copy)]
pub struct Field<'m>(&'m signature::Field, bool);

impl<'m> Field<'m> {
    /// As declared.
    pub fn name(&self) -> &'m str {
        &self.0.name
    }

    /// The type of an element, or `None` for a record.
    pub fn element_type(&self) -> Option<Type> {
        self.0.record.is_none().then(|| Type::of(self.0.ty))
    }

    /// The members of a record. Empty for other elements.
    pub fn members(&self) -> impl Iterator<Item = Member<'m>> + use<'m> {
        let members = self.0.record.iter().flat_map(|record| &record.members);
        members.map(|member| Member {
            name: &member.name,
            element_type: Type::of(member.ty),
            offset: member.offset as usize,
            len: member.len.map(|len| len as usize),
        })
    }

    /// The bytes of an element, a record's padding included.
    pub fn element_size(&self) -> usize {
        self.0.element_size() as usize
    }

    /// How many elements it holds.
    pub fn shape(&self) -> Shape {
        match self.0.shape {
            signature::Shape::Member | signature::Shape::Scalar => Shape::Scalar,
            signature::Shape::Vector(_) => Shape::Vector,
            signature::Shape::Rows { .. } => Shape::Rows,
        }
    }

    /// The number of sides of an array such as `[f32; rows, cols]`, whose shape is [`Shape::Vector`]. Otherwise `None`.
    pub fn sides(&self) -> Option<usize> {
        Some(self.0.sides.len()).filter(|&sides| sides > 0)
    }

    /// Whether it is a member that needs no value, since the shape of some array gives it.
    pub fn is_implied(&self) -> bool {
        self.1
    }

    /// Whether it is `out` or `inout`.
    pub fn is_written(&self) -> bool {
        self.0.is_written()
    }
}

impl fmt::Debug for Field<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// One member of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member<'m> {
    /// As declared.
    pub name: &'m str,
    /// Its type, or that of its elements.
    pub element_type: Type,
    /// In bytes from the start of the record.
    pub offset: usize,
    /// Its length, if it is an array.
    pub len: Option<usize>,
}

/// How many elements a [`Field`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// One.
    Scalar,
    /// `[T]`.
    Vector,
    /// `[[T]]`.
    Rows,
}

/// A scalar type of the language. It displays as the language spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each is named for its type")]
pub enum Type {
    Bool,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    F16,
    F32,
}

impl Type {
    pub(crate) fn of(ty: types::Type) -> Type {
        use Type::*;
        [Bool, U8, I8, U16, I16, U32, I32, F16, F32][ty as usize]
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        types::Type::ALL[*self as usize].fmt(f)
    }
}
