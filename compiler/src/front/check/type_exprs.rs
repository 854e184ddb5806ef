//! Works out the types that the source spells.

use super::types::{ExprType, Record, Ty};
use super::{Check, Checker};
use crate::diagnostics::{Code, Span};
use crate::front::limits;
use crate::front::program::defined_twice;
use crate::front::syntax::ast::{self, Length, Name, TypeExpr, TypeKind};
use codelet_ir::types::Type;
use std::rc::Rc;

impl<'a> Checker<'a> {
    pub(super) fn named_type(&mut self, name: &'a Name) -> Check<Ty> {
        match self.value_named(name)?.map(|value| value.expr.ty) {
            Some(ExprType::Type(ty)) => Ok(ty),
            _ => self.error(Code::Type, name.at, format!("`{}` is not a type", name.text)),
        }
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
