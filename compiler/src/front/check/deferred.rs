//! Variables that are declared with no value. One with no type either takes that of the first value assigned.
//!
//! `assigned` has checked that each has a value where it is read.

use super::bindings::{definition, named};
use super::checked::{Cause, Checked, Permission};
use super::guesses::Loose;
use super::known::Known;
use super::resolve::Meaning;
use super::tree::{Binding, Definition, ExprKind, Stmt};
use super::types::Ty;
use super::{Check, Checker};
use crate::diagnostics::{Code, Span};
use crate::front::syntax::ast::{self, Pattern};
use std::cell::OnceCell;
use std::rc::Rc;

#[derive(Clone)]
pub struct Deferred {
    definition: Rc<Definition>,
    ty: Rc<OnceCell<Ty>>,
    is_mutable: bool,
}

impl<'a> Checker<'a> {
    /// Checks `let pattern: ty;`.
    pub(super) fn defer(&mut self, pattern: &'a Pattern, ty: Option<Ty>, into: &mut Vec<Stmt>) -> Check<()> {
        self.count_statement();
        match (pattern, &ty) {
            (Pattern::Name { name, is_mutable }, _) => {
                let definition = definition(name, Binding::Mutable);
                let variable = Deferred { definition, ty: Rc::default(), is_mutable: *is_mutable };
                into.push(Stmt::Declare(variable.definition.clone(), variable.ty.clone()));
                self.pass.deferred.insert(name.at, variable);
                ty.into_iter().for_each(|ty| self.give_type(name.at, ty, Loose::default()));
                Ok(())
            }
            (Pattern::Tuple(parts, _), None) => parts.iter().try_for_each(|part| self.defer(part, None, into)),
            (Pattern::Tuple(parts, at), Some(ty)) => match ty.as_tuple().filter(|it| it.len() == parts.len()) {
                Some(members) => {
                    parts.iter().zip(members).try_for_each(|(part, it)| self.defer(part, Some(it.ty.clone()), into))
                }
                None => self.error(Code::Type, *at, format!("expected `{ty}`, found a tuple of {}", parts.len())),
            },
        }
    }

    fn give_type(&mut self, variable: Span, ty: Ty, loose: Loose) {
        let Deferred { definition, ty: cell, is_mutable } = self.pass.deferred[&variable].clone();
        let mut value = self.unknown_value(ExprKind::Atom, cell.get_or_init(|| ty).clone(), variable).with_loose(loose);
        if value.ty().is_scalar() {
            value.known = Known::Variable { in_memory: false };
        }
        value.permission = match is_mutable {
            true => Permission::Writable,
            false => Permission::read_only(&definition.name, variable, Cause::Immutable),
        };
        self.pass.bound.insert(variable, Ok(named(&definition, &value)));
    }

    /// The variable that `target` names, if that was declared with no value.
    pub(super) fn as_deferred(&self, target: &ast::Expr) -> Option<Span> {
        let Meaning::Local(variable) = self.names.meaning(target.as_name()?) else { return None };
        self.pass.deferred.contains_key(&variable).then_some(variable)
    }

    pub(super) fn has_type(&self, variable: Span) -> bool {
        self.pass.deferred[&variable].ty.get().is_some()
    }

    /// Gives a variable the type of its first value.
    pub(super) fn first_value(&mut self, variable: Span, value: Check<Checked>) -> Check<Checked> {
        let typed = value.and_then(|value| self.storable(value, None));
        let (value, ty) = typed.inspect_err(|failed| drop(self.pass.bound.insert(variable, Err(*failed))))?;
        self.give_type(variable, ty, value.loose.clone());
        Ok(value)
    }
}
