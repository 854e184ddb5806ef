//! Works out the types that the source spells.

use super::types::{ExprType, Record, Ty};
use super::{Check, Checker};
use crate::diagnostics::{Code, Span};
use crate::front::limits;
use crate::front::program::defined_twice;
use crate::front::syntax::ast::{self, Name, TypeExpr, TypeKind};
use codelet_ir::types::Type;
use std::rc::Rc;

impl<'a> Checker<'a> {
    pub(super) fn named_type(&mut self, name: &'a Name) -> Check<Ty> {
        match self.value_named(name)?.map(|value| value.expr.ty) {
            Some(ExprType::Type(ty)) => Ok(ty),
            _ => self.error(Code::Type, name.at, format!("`{}` is not a type", name.text)),
        }
    }

    /// The type inside all the brackets of `ty`.
    pub(super) fn element_type(&mut self, ty: &'a TypeExpr) -> Check<Ty> {
        match &ty.kind {
            TypeKind::Named(name) => self.named_type(name),
            TypeKind::Vector(element, _) => self.element_type(element),
            TypeKind::Tuple(members) => {
                let members = members.iter().map(|member| self.descend(ty.at, |this| this.sized_type(member)));
                let members = members.collect::<Check<_>>()?;
                self.tuple_type(members, ty.at)
            }
        }
    }

    pub(super) fn tuple_type(&mut self, members: Vec<Ty>, at: Span) -> Check<Ty> {
        if members.len() > limits::FIELDS {
            return self.error(Code::Limit, at, format!("a tuple has at most {} members", limits::FIELDS));
        }
        let record = Record::tuple(members);
        if record.name.len() > limits::TUPLE_TEXT {
            return self.error(
                Code::Limit,
                at,
                format!("this tuple's type has over {} characters", limits::TUPLE_TEXT),
            );
        }
        self.within_size(Ty::Record(Rc::new(record)), at)
    }

    pub(super) fn scalar_type(&mut self, name: &'a Name) -> Check<Type> {
        match self.named_type(name)? {
            Ty::Scalar(ty) => Ok(ty),
            ty => self.error(Code::Type, name.at, format!("`{ty}` is not a scalar type")),
        }
    }

    /// The type of a variable, constant, result or member.
    pub(super) fn sized_type(&mut self, ty: &'a TypeExpr) -> Check<Ty> {
        if ty.has_layout() {
            return self.error(Code::Layout, ty.at, "only a field has a layout or an alignment");
        }
        match &ty.kind {
            TypeKind::Named(_) | TypeKind::Tuple(_) => self.element_type(ty),
            TypeKind::Vector(element, _) => {
                let Some(sides) = ty.sides().into_iter().collect::<Option<Vec<_>>>().filter(|it| !it.is_empty()) else {
                    return self.error(Code::Type, ty.at, "this array needs a constant length, as in `[f32; 4]`");
                };
                let element = self.descend(ty.at, |this| this.sized_type(element))?;
                sides.into_iter().rev().try_fold(element, |element, side| {
                    let len = self.constant_u32(side)?;
                    self.array_type(element, len, ty.at)
                })
            }
        }
    }

    pub(super) fn array_type(&mut self, element: Ty, len: u32, at: Span) -> Check<Ty> {
        if len == 0 {
            return self.error(Code::Type, at, "an array needs at least one element");
        }
        if element.peel().0 >= limits::NESTING as usize {
            return self.error(Code::Limit, at, format!("arrays are nested at most {} deep", limits::NESTING));
        }
        self.within_size(Ty::Array(Rc::new(element), len), at)
    }

    fn within_size(&mut self, ty: Ty, at: Span) -> Check<Ty> {
        if ty.size() > limits::VALUE_BYTES {
            return self.error(Code::Limit, at, format!("`{ty}` is larger than {} bytes", limits::VALUE_BYTES));
        }
        Ok(ty)
    }

    pub(super) fn record_type(&mut self, record: &'a ast::Record) -> Check<Ty> {
        if !(1..=limits::FIELDS).contains(&record.members.len()) {
            return self.error(Code::Limit, record.name.at, format!("a record has 1 to {} members", limits::FIELDS));
        }
        let mut members = Vec::new();
        for (number, (name, ty)) in record.members.iter().enumerate() {
            if let Some((first, _)) = record.members[..number].iter().find(|(other, _)| other.text == name.text) {
                return self.fail(defined_twice(name, first.at));
            }
            members.push((name.text.clone(), self.sized_type(ty)?));
        }
        self.within_size(Ty::Record(Rc::new(Record::new(&record.name.text, members))), record.name.at)
    }
}
