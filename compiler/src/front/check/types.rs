//! The types of the language. Scalars, arrays and records have a fixed size, and C's layout.

use crate::front::fold;
use codelet_ir::types::Type;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

/// A type of a fixed size: one that a variable, a member or an element can have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Scalar(Type),
    Array(Rc<Ty>, u32),
    Record(Rc<Record>),
}

/// The type of an expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExprType {
    Unit,
    /// Control does not get past the expression.
    Never,
    /// Arithmetic on literals alone, which takes a scalar type wherever it is used.
    Number,
    /// The name of a type, as in `T == f16`.
    Type(Ty),
    Data(Ty),
    /// A view of some elements.
    Slice(Ty),
    /// A view of elements in row-major order, with this many sides: two or more.
    Shaped(Ty, usize),
    /// A field that is a vector of vectors of these elements.
    Rows(Ty),
}

#[derive(Debug)]
pub struct Record {
    pub name: String,
    pub members: Vec<Member>,
    size: u32,
    unit: Type,
}

#[derive(Debug)]
pub struct Member {
    pub name: String,
    pub ty: Ty,
    pub offset: u32,
}

impl Record {
    pub fn new(name: &str, declared: Vec<(String, Ty)>) -> Record {
        let (mut members, mut size) = (Vec::new(), 0u32);
        for (name, ty) in declared {
            let offset = size.next_multiple_of(ty.unit().size());
            size = offset + ty.size();
            members.push(Member { name, ty, offset });
        }
        let shared =
            |a: Type, b: Type| if a == b { a } else { fold::unsigned(if a.size() > b.size() { a } else { b }) };
        let unit = members.iter().map(|member| member.ty.unit()).reduce(shared).unwrap_or(Type::U8);
        Record { name: name.to_owned(), members, size: size.max(1).next_multiple_of(unit.size()), unit }
    }

    /// A tuple is a record whose members are numbered, and whose name lists their types.
    pub fn tuple(members: Vec<Ty>) -> Record {
        let listed: Vec<String> = members.iter().map(Ty::to_string).collect();
        let name = format!("({}{})", listed.join(", "), if listed.len() == 1 { "," } else { "" });
        Record::new(&name, members.into_iter().enumerate().map(|(number, ty)| (number.to_string(), ty)).collect())
    }

    /// Stands for any record that a file which imports this one may define.
    pub fn opaque() -> Record {
        Record::new("a record", Vec::new())
    }

    pub fn is_opaque(&self) -> bool {
        self.members.is_empty()
    }
}

impl PartialEq for Record {
    fn eq(&self, other: &Record) -> bool {
        self.name == other.name
    }
}

impl Eq for Record {}

impl Hash for Record {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl Ty {
    pub fn size(&self) -> u32 {
        match self {
            Ty::Scalar(ty) => ty.size(),
            Ty::Array(element, len) => element.size().saturating_mul(*len),
            Ty::Record(record) => record.size,
        }
    }

    /// The scalar type that carries this one in memory: that of all its parts, or else unsigned and as wide as
    /// the widest. Its size is the alignment.
    pub fn unit(&self) -> Type {
        match self {
            Ty::Scalar(ty) => *ty,
            Ty::Array(element, _) => element.unit(),
            Ty::Record(record) => record.unit,
        }
    }

    pub fn units(&self) -> u32 {
        self.size() / self.unit().size()
    }

    pub fn as_scalar(&self) -> Option<Type> {
        match self {
            Ty::Scalar(ty) => Some(*ty),
            _ => None,
        }
    }

    pub fn as_tuple(&self) -> Option<&[Member]> {
        match self {
            Ty::Record(record) if record.name.starts_with('(') => Some(&record.members),
            _ => None,
        }
    }

    /// The number of array brackets around the type, and what is inside them.
    pub fn peel(&self) -> (usize, &Ty) {
        let Ty::Array(element, _) = self else { return (0, self) };
        let (depth, innermost) = element.peel();
        (depth + 1, innermost)
    }

    /// The type itself if it is a scalar, or the scalar inside all its brackets.
    pub fn innermost_scalar(&self) -> Option<Type> {
        self.peel().1.as_scalar()
    }
}

impl ExprType {
    pub fn as_scalar(&self) -> Option<Type> {
        match self {
            ExprType::Data(ty) => ty.as_scalar(),
            _ => None,
        }
    }

    pub fn as_tuple(&self) -> Option<&[Member]> {
        if let ExprType::Data(ty) = self { ty.as_tuple() } else { None }
    }

    /// A view with one side or more.
    pub fn view(element: Ty, sides: usize) -> ExprType {
        if sides == 1 { ExprType::Slice(element) } else { ExprType::Shaped(element, sides) }
    }

    /// Whether this has elements that lie side by side.
    pub fn is_contiguous(&self) -> bool {
        self.element().is_some() || matches!(self, ExprType::Shaped(..))
    }

    /// Whether this is a scalar, or a number that will become one.
    pub fn is_scalar(&self) -> bool {
        matches!(self, ExprType::Number | ExprType::Data(Ty::Scalar(_)))
    }

    /// The type of an element of a slice or an array.
    pub fn element(&self) -> Option<&Ty> {
        match self {
            ExprType::Data(Ty::Array(element, _)) => Some(element),
            ExprType::Slice(element) => Some(element),
            _ => None,
        }
    }

    /// The number of brackets of any kind around the type, and what is inside them.
    pub fn peel(&self) -> Option<(usize, &Ty)> {
        let (outer, ty) = match self {
            ExprType::Data(ty) => (0, ty),
            ExprType::Slice(element) => (1, element),
            ExprType::Shaped(element, sides) => (*sides, element),
            ExprType::Rows(element) => (2, element),
            _ => return None,
        };
        let (inner, innermost) = ty.peel();
        Some((outer + inner, innermost))
    }
}

impl From<Type> for ExprType {
    fn from(ty: Type) -> ExprType {
        ExprType::Data(Ty::Scalar(ty))
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Scalar(ty) => ty.fmt(f),
            Ty::Array(element, len) => write!(f, "[{element}; {len}]"),
            Ty::Record(record) => f.write_str(&record.name),
        }
    }
}

/// Describes a value of the type, for a message.
impl fmt::Display for ExprType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ExprType::Unit | ExprType::Never => write!(f, "no value"),
            ExprType::Number => write!(f, "a number"),
            ExprType::Type(ty) => write!(f, "the type `{ty}`"),
            ExprType::Data(ty) => write!(f, "`{ty}`"),
            ExprType::Slice(element) => write!(f, "`[{element}]`"),
            ExprType::Shaped(element, sides) => write!(f, "`[{element}; {}]`", vec!["_"; *sides].join(", ")),
            ExprType::Rows(element) => write!(f, "`[[{element}]]`"),
        }
    }
}
