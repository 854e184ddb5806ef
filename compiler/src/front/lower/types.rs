//! Types of a fixed size: scalars, arrays and records, with C's layout.

use super::value::Value;
use super::{Failed, Lower, Lowerer};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::limits;
use crate::front::program::defined_twice;
use crate::front::syntax::ast::{self, Item, Length, Name, TypeExpr, TypeKind};
use codelet_ir::types::Type;
use std::fmt;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    Scalar(Type),
    Array(Rc<Ty>, u32),
    Record(Rc<Record>),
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

impl PartialEq for Record {
    fn eq(&self, other: &Record) -> bool {
        self.name == other.name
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

    /// The number of array brackets around the type, and what is inside them.
    pub fn peel(&self) -> (usize, &Ty) {
        match self {
            Ty::Array(element, _) => (element.peel().0 + 1, element.innermost()),
            _ => (0, self),
        }
    }

    fn innermost(&self) -> &Ty {
        if let Ty::Array(element, _) = self { element.innermost() } else { self }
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

impl TypeExpr {
    /// The number of brackets around the type, and the name inside them.
    pub(super) fn peel(&self) -> (usize, &Name) {
        match &self.kind {
            TypeKind::Named(name) => (0, name),
            TypeKind::Vector(element, _) => {
                let (depth, name) = element.peel();
                (depth + 1, name)
            }
        }
    }
}

/// What people who come from C or Rust write, and the nearest type here.
const FOREIGN_TYPES: [(&str, &str); 11] = [
    ("float", "f32"),
    ("half", "f16"),
    ("double", "f32"),
    ("f64", "f32"),
    ("int", "i32"),
    ("i64", "i32"),
    ("isize", "i32"),
    ("unsigned", "u32"),
    ("uint", "u32"),
    ("u64", "u32"),
    ("usize", "u32"),
];

pub fn type_in_place_of(name: &str) -> Option<String> {
    let (_, ours) = FOREIGN_TYPES.iter().find(|(foreign, _)| *foreign == name)?;
    Some(format!("use `{ours}`; the types are `bool u8 i8 u16 i16 u32 i32 f16 f32`"))
}

impl<'a> Lowerer<'a> {
    pub(super) fn named_type(&mut self, name: &'a Name) -> Lower<Ty> {
        match self.find(name)? {
            Some(Value::Type(ty)) => Ok(ty),
            Some(_) => self.error(Code::Type, name.at, format!("`{}` is not a type", name.text)),
            None => {
                let records =
                    self.program.names().filter(|name| matches!(self.program.item(name), Some(Item::Record(_))));
                let error = Diagnostic::error(Code::UnknownName, name.at, format!("unknown type `{}`", name.text));
                self.fail(match type_in_place_of(&name.text) {
                    Some(help) => error.help(help),
                    None => error.suggest(&name.text, records.chain(Type::ALL.map(Type::name))),
                })
            }
        }
    }

    pub(super) fn scalar_type(&mut self, name: &'a Name) -> Lower<Type> {
        let ty = self.named_type(name)?;
        ty.as_scalar().map_or_else(|| self.error(Code::Type, name.at, format!("`{ty}` is not a scalar type")), Ok)
    }

    /// The type of a variable, constant, result or member.
    pub(super) fn sized_type(&mut self, ty: &'a TypeExpr) -> Lower<Ty> {
        if ty.align.is_some() || ty.like.is_some() || !ty.words.is_empty() {
            return self.error(Code::Layout, ty.at, "only a field has a layout or an alignment");
        }
        match &ty.kind {
            TypeKind::Named(name) => self.named_type(name),
            TypeKind::Vector(element, Length::Given(len)) => {
                let element = self.descend(ty.at, |this| this.sized_type(element))?;
                let len = self.constant_u32(len)?;
                self.array_type(element, len, ty.at)
            }
            TypeKind::Vector(..) => {
                self.error(Code::Type, ty.at, "this array needs a constant length, as in `[f32; 4]`")
            }
        }
    }

    pub(super) fn array_type(&mut self, element: Ty, len: u32, at: Span) -> Lower<Ty> {
        if len == 0 {
            return self.error(Code::Type, at, "an array needs at least one element");
        }
        if element.peel().0 >= limits::NESTING as usize {
            return self.error(Code::Limit, at, format!("arrays are nested at most {} deep", limits::NESTING));
        }
        self.within_size(Ty::Array(Rc::new(element), len), at)
    }

    fn within_size(&mut self, ty: Ty, at: Span) -> Lower<Ty> {
        if ty.size() > limits::VALUE_BYTES {
            return self.error(Code::Limit, at, format!("`{ty}` is larger than {} bytes", limits::VALUE_BYTES));
        }
        Ok(ty)
    }

    pub(super) fn record_type(&mut self, record: &'a ast::Record) -> Lower<Ty> {
        if !(1..=limits::FIELDS).contains(&record.members.len()) {
            return self.error(Code::Limit, record.name.at, format!("a record has 1 to {} members", limits::FIELDS));
        }
        let (mut members, mut size) = (Vec::new(), 0u32);
        for (number, (name, ty)) in record.members.iter().enumerate() {
            if let Some((first, _)) = record.members[..number].iter().find(|(other, _)| other.text == name.text) {
                return self.fail(defined_twice(name, first.at));
            }
            let ty = self.sized_type(ty)?;
            let offset = size.next_multiple_of(ty.unit().size());
            size = offset + ty.size();
            members.push(Member { name: name.text.clone(), ty, offset });
        }
        let wider = |a: Type, b: Type| crate::front::fold::unsigned(if a.size() > b.size() { a } else { b });
        let unit = members.iter().map(|member| member.ty.unit()).reduce(|a, b| if a == b { a } else { wider(a, b) });
        let unit = unit.ok_or(Failed)?;
        let (name, size) = (record.name.text.clone(), size.next_multiple_of(unit.size()));
        self.within_size(Ty::Record(Rc::new(Record { name, members, size, unit })), record.name.at)
    }
}
