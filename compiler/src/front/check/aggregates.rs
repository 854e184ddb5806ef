//! Array and record literals. One whose parts are all constant is a table.

use super::checked::{Cause, Checked, Permission};
use super::guesses::Loose;
use super::known::{Known, Term};
use super::tree::{ExprKind, Table, TableData};
use super::types::{ExprType, Ty};
use super::{Check, Checker, Failed};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::program::defined_twice;
use crate::front::promote::MOST_PROMOTED;
use crate::front::syntax::ast::{self, Name};
use codelet_ir::types::Type;
use std::rc::Rc;

/// The bytes of a scalar, array or record, if it is constant.
fn bytes_of(value: &Checked) -> Option<Vec<u8>> {
    let ExprType::Data(ty) = value.ty() else { return None };
    let size = ty.size() as usize;
    if let Some(bits) = value.expr.constant {
        return Some(bits.to_le_bytes()[..size].to_vec());
    }
    let table = value.known.table()?;
    Some(table.whole.bytes.get(table.offset as usize..)?.get(..size)?.to_vec())
}

/// A tuple has no memory to write to until a variable holds it.
fn of_temporary(ty: &Ty) -> Permission {
    if ty.as_tuple().is_some() { Permission::NoPlace } else { Permission::Writable }
}

impl<'a> Checker<'a> {
    /// An array, a record, or a slice of constant length as an array; and its type.
    pub(super) fn sized(&mut self, value: Checked) -> Check<(Checked, Ty)> {
        let sides = value.known.len().into_iter().chain(value.known.inner_sides()).map(Term::as_const);
        match (value.ty().clone(), sides.collect::<Option<Vec<u32>>>().filter(|sides| !sides.is_empty())) {
            (ExprType::Data(ty), _) if ty.as_scalar().is_none() => Ok((value, ty)),
            (ExprType::Slice(element) | ExprType::Shaped(element, _), Some(sides)) => {
                let (at, whole) = (value.at, value.expr.at);
                let ty = sides.into_iter().rev().try_fold(element, |element, len| self.array_type(element, len, at))?;
                let mut array = Checked { at, ..value.wrap(whole, ExprKind::AsArray) };
                array.expr.ty = ExprType::Data(ty.clone());
                Ok((array, ty))
            }
            (ty @ (ExprType::Slice(_) | ExprType::Shaped(..) | ExprType::Rows(_)), _) => {
                let error = Diagnostic::error(Code::Type, value.at, format!("{ty} has no constant length"));
                self.fail_unless_speculative(error.help("`copy(to, from)` copies its elements"))
            }
            (ty, _) => self.error(Code::Type, value.at, format!("expected an array or a record, found {ty}")),
        }
    }

    /// A value that a variable or a member can hold, and its type.
    pub(super) fn storable(&mut self, value: Checked, want: Option<Type>) -> Check<(Checked, Ty)> {
        if value.known.memory().is_some() {
            return self.sized(value);
        }
        let value = self.scalar(value, want)?;
        let ty = Ty::Scalar(value.scalar_type());
        Ok((value, ty))
    }

    /// A new value of which only the type is known.
    pub(super) fn unknown_value(&mut self, kind: ExprKind, ty: Ty, at: Span) -> Checked {
        if let Ty::Scalar(ty) = ty {
            return Checked::scalar(kind, self.pass.symbols.fresh(ty), at);
        }
        let (known, permission) = (Known::object(&ty, self.pass.symbols.fresh(Type::U32), None), of_temporary(&ty));
        Checked { permission, ..Checked::new(kind, ExprType::Data(ty), known, at) }
    }

    /// A new array or record, which is a table if its `bytes` are known.
    fn aggregate(&mut self, kind: ExprKind, ty: Ty, bytes: Option<Vec<u8>>, at: Span) -> Check<Checked> {
        let permission = if bytes.is_some() {
            self.spend(ty.size() / 4, 0, at)?;
            Permission::read_only(&self.sources.excerpt(at), at, Cause::Constant)
        } else {
            self.count_statement();
            of_temporary(&ty)
        };
        let table = bytes.map(|bytes| Table { whole: Rc::new(TableData { at, ty: ty.clone(), bytes }), offset: 0 });
        let known = Known::object(&ty, self.pass.symbols.fresh(Type::U32), table);
        Ok(Checked { permission, ..Checked::new(kind, ExprType::Data(ty), known, at) })
    }

    /// Puts parts together, each at its offset.
    pub(super) fn assemble(&mut self, ty: Ty, parts: Vec<(Checked, u32)>, at: Span) -> Check<Checked> {
        let bytes = parts.iter().try_fold(vec![0; ty.size() as usize], |mut bytes, (part, offset)| {
            let own = bytes_of(part)?;
            bytes[*offset as usize..][..own.len()].copy_from_slice(&own);
            Some(bytes)
        });
        let parts = parts.into_iter().map(|(part, offset)| (part.expr, offset)).collect();
        self.aggregate(ExprKind::Aggregate { parts, is_table: bytes.is_some() }, ty, bytes, at)
    }

    pub(super) fn array_literal(&mut self, elements: &'a [ast::Expr], want: Option<Type>, at: Span) -> Check<Checked> {
        let values = self.alike(elements, want)?;
        let (element, parts, loose) = if values[0].ty().is_scalar() {
            let (parts, loose) = self.unify(values, want)?;
            (Ty::Scalar(parts[0].scalar_type()), parts, loose)
        } else {
            self.unify_objects(values)?
        };
        let offsets = (0..).step_by(element.size() as usize);
        let ty = self.array_type(element, parts.len() as u32, at)?;
        Ok(self.assemble(ty, parts.into_iter().zip(offsets).collect(), at)?.with_loose(loose))
    }

    /// Arrays or records that must all have the type of the first.
    fn unify_objects(&mut self, values: Vec<Checked>) -> Check<(Ty, Vec<Checked>, Loose)> {
        let (first, ty) = self.sized(values[0].given_by(ExprKind::Atom, values[0].at))?;
        let (mut loose, mut parts) = (first.loose, Vec::new());
        for value in values {
            if *value.ty() == ExprType::Data(ty.clone()) && !loose.is_firm() && !value.loose.is_firm() {
                loose.join(&value.loose);
                parts.push(value);
            } else {
                parts.push(self.coerce_to(value, &ty)?);
            }
        }
        Ok((ty, parts, loose))
    }

    pub(super) fn repeat_literal(
        &mut self,
        element: &'a ast::Expr,
        count: &'a ast::Expr,
        want: Option<Type>,
        at: Span,
    ) -> Check<Checked> {
        let value = self.operand(element, want)?;
        let (value, element) = self.storable(value, want)?;
        let count = self.constant_u32(count)?;
        let ty = self.array_type(element, count, at)?;
        // A large array is filled by a loop, unless it has to be a constant.
        let may_be_table = self.pass.mode.is_static || ty.units() <= MOST_PROMOTED;
        let bytes = if may_be_table { bytes_of(&value).map(|bytes| bytes.repeat(count as usize)) } else { None };
        let kind = ExprKind::Repeat { element: Box::new(value.expr), count, is_table: bytes.is_some() };
        Ok(self.aggregate(kind, ty, bytes, at)?.with_loose(value.loose))
    }

    pub(super) fn record_literal(
        &mut self,
        name: &'a Name,
        given: &'a [(Name, ast::Expr)],
        at: Span,
    ) -> Check<Checked> {
        let Ty::Record(record) = self.named_type(name)? else {
            return self.error(Code::Type, name.at, format!("`{}` is not a record", name.text));
        };
        if record.is_opaque() {
            return Err(Failed::Unknown);
        }
        let mut parts = Vec::new();
        for (number, (name, value)) in given.iter().enumerate() {
            if let Some((first, _)) = given[..number].iter().find(|(other, _)| other.text == name.text) {
                return self.fail(defined_twice(name, first.at));
            }
            let Some(member) = record.members.iter().find(|member| member.name == name.text) else {
                let message = format!("`{}` has no member `{}`", record.name, name.text);
                let names = record.members.iter().map(|member| member.name.as_str());
                return self.fail(Diagnostic::error(Code::UnknownName, name.at, message).suggest(&name.text, names));
            };
            let part = self.expr(value, member.ty.innermost_scalar())?;
            parts.push((self.coerce_to(part, &member.ty)?, member.offset));
        }
        if let Some(missing) = record.members.iter().find(|member| parts.iter().all(|part| part.1 != member.offset)) {
            return self.error(Code::Arguments, at, format!("the member `{}` is missing", missing.name));
        }
        self.assemble(Ty::Record(record), parts, at)
    }
}
