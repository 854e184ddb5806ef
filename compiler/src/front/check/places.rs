//! Indexing, slicing and members, and which of them may be written.

use super::checked::{Cause, Checked, Permission};
use super::known::{Known, RowLength, Term};
use super::resolve::Meaning;
use super::tree::{Expr, ExprKind, Table};
use super::types::{ExprType, Ty};
use super::{Check, Checker, Failed};
use crate::analysis::Affine;
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::fold::{self, number};
use crate::front::syntax::ast::{self, Name};
use codelet_ir::loops::BinaryOp;
use codelet_ir::types::Type;

/// A part of `whole`, which is as writable as that, and whose type rests on the same guesses.
fn part_of(whole: Checked, ty: ExprType, known: Known, at: Span, kind: impl FnOnce(Box<Expr>) -> ExprKind) -> Checked {
    let Checked { expr, loose, permission, .. } = whole;
    Checked { loose, permission, ..Checked::new(kind(Box::new(expr)), ty, known, at) }
}

/// The table that starts at element `index` of a constant one.
fn table_at(known: &Known, index: &Term, element: &Ty) -> Option<Table> {
    Some(known.table()?.step(index.as_const()?, element.size()))
}

impl<'a> Checker<'a> {
    /// Checks an expression that is going to be written.
    pub(super) fn place(&mut self, target: &'a ast::Expr) -> Check<Checked> {
        let place = self.expr(target, None)?;
        let error = |message: String| Diagnostic::error(Code::ReadOnly, target.at, message);
        let named = if let ast::ExprKind::Borrow(inner) = &target.kind { inner } else { target };
        let error = match (&place.permission, named.as_name()) {
            (Permission::Writable, _) => return Ok(place),
            (Permission::ReadOnly(owner), _) => {
                let name = &owner.name;
                let read_only = |cause| {
                    error(format!("cannot write to `{name}`, which is {cause}")).label(owner.at, "declared here")
                };
                match owner.cause {
                    Cause::Input => {
                        let access = self.sources.find_word("in", owner.at);
                        let access =
                            access.filter(|word| self.sources.text(owner.at.to(*word)) == format!("{name}: in"));
                        let error = read_only("an input").help(format!("declare `{name}` as `inout` or `out`"));
                        access.into_iter().fold(error, |error, word| error.replace(word, "inout"))
                    }
                    Cause::Immutable => self.suggest_mutable(read_only("not mutable"), name, owner.at),
                    Cause::Constant => read_only("a constant").help(format!("copy it with `let mut copy = {name};`")),
                }
            }
            (_, None) => error("this is a value, and not a place to write to".to_owned()),
            (Permission::PlainMember, Some(Name { text, .. })) => error(format!("cannot assign to `{text}`")).help(
                format!("a plain member is only read; a result is declared as `{text}: out {}`", place.scalar_type()),
            ),
            (Permission::NoPlace, Some(name)) => {
                let declared = if let Meaning::Local(at) = self.names.meaning(name) { at } else { name.at };
                self.suggest_mutable(error(format!("cannot assign to `{}`", name.text)), &name.text, declared)
            }
        };
        self.fail(error)
    }

    fn suggest_mutable(&self, error: Diagnostic, name: &str, declared: Span) -> Diagnostic {
        let error = error.help(format!("a variable that changes is declared with `let mut {name}`"));
        if self.sources.follows("let", declared) { error.replace(declared.before(), "mut ") } else { error }
    }

    /// What is known of part `index` of `whole`, which has the type `ty`, and is `table` if that is constant.
    fn part(&mut self, whole: &Known, index: Term, ty: &Ty, table: Option<Table>) -> Known {
        let address = whole.memory().expect("it has parts").address.clone();
        let Ty::Scalar(ty) = *ty else { return Known::object(ty, self.pass.symbols.part(address, index), table) };
        Known::Scalar(match table.and_then(|table| table.read(ty)) {
            Some(bits) => Term::constant(ty, bits),
            None => self.pass.symbols.load(ty, address, index),
        })
    }

    /// The element or row at `index`. `None` if `whole` has neither.
    pub(super) fn element(&mut self, whole: &Checked, index: Term) -> Option<(ExprType, Known)> {
        if let (ExprType::Rows(element), Some(rows)) = (whole.ty(), whole.known.memory()) {
            let address = self.pass.symbols.part(rows.address.clone(), index);
            let len = match &rows.row_len {
                RowLength::Absent | RowLength::Sides(_) => None,
                RowLength::Shared(len) => Some(len.clone()),
                RowLength::Stored => Some(self.pass.symbols.part(address.clone(), fold::truth(true))),
            };
            return Some((ExprType::Slice(element.clone()), Known::slice(address, None, len)));
        }
        if let (ExprType::Shaped(element, sides), Some(memory)) = (whole.ty(), whole.known.memory()) {
            let address = self.pass.symbols.part(memory.address.clone(), index);
            let known = Known::view(address, whole.known.inner_sides().to_vec());
            return Some((ExprType::view(element.clone(), sides - 1), known));
        }
        let element = whole.ty().element()?;
        let table = table_at(&whole.known, &index, element);
        Some((ExprType::Data(element.clone()), self.part(&whole.known, index, element, table)))
    }

    fn not_indexable<T>(&mut self, base: &Checked) -> Check<T> {
        let error = Diagnostic::error(Code::Type, base.at, format!("cannot index {}", base.ty()));
        self.fail(match &base.expr.kind {
            ExprKind::Index(..) => error.note("there are more indices than the array has sides"),
            _ if base.ty().is_scalar() => error.help("a scalar is used by its name alone"),
            _ if base.ty().as_tuple().is_some() => error.help("the members of a tuple are `.0`, `.1` and so on"),
            _ => error,
        })
    }

    pub(super) fn indexed(&mut self, base: &'a ast::Expr, index: &'a ast::Expr, at: Span) -> Check<Checked> {
        let base = self.expr(base, None)?;
        if let ast::ExprKind::Range(start, end, is_inclusive) = &index.kind {
            let start = start.as_deref().map(|start| self.index(start)).transpose()?;
            let end = end.as_deref().map(|end| self.index(end)).transpose()?;
            return self.slice(base, start, end, *is_inclusive, at);
        }
        let index = self.index(index)?;
        let Some((ty, known)) = self.element(&base, index.term().clone()) else { return self.not_indexable(&base) };
        if let (Some(number), Some(len)) = (index.expr.constant, base.known.len().and_then(Term::as_const))
            && number >= len
            && base.ty().is_contiguous()
        {
            let name = self.sources.excerpt(base.at);
            let message = format!("index {number} is out of range for `{name}`, of length {len}");
            return self.error(Code::OutOfRange, index.at, message);
        }
        Ok(part_of(base, ty, known, at, |base| ExprKind::Index(base, Box::new(index.expr))))
    }

    fn slice(
        &mut self,
        base: Checked,
        start: Option<Checked>,
        end: Option<Checked>,
        is_inclusive: bool,
        at: Span,
    ) -> Check<Checked> {
        if let ExprType::Rows(_) = base.ty() {
            let error = Diagnostic::error(Code::Type, at, "a vector of vectors is taken one row at a time");
            return self.fail_unless_speculative(error);
        }
        if !base.ty().is_contiguous() {
            return self.not_indexable(&base);
        }
        let first = start.as_ref().map_or(number(0), |start| start.term().clone());
        let last = end.as_ref().map(|end| fold::with(BinaryOp::Add, end.term().clone(), is_inclusive.into()));
        let len = last.or(base.known.len().cloned()).map(|last| {
            let sum = |term| Affine::of(term, &|_| None);
            match sum(&last).minus(&sum(&first)).as_constant() {
                Some(len) => number(len as u32),
                None => self.pass.symbols.bounded(fold::binary(BinaryOp::Sub, last.clone(), first.clone())),
            }
        });
        let address = self.pass.symbols.fresh(Type::U32);
        let (ty, known) = match base.ty().element() {
            Some(element) => {
                (ExprType::Slice(element.clone()), Known::slice(address, table_at(&base.known, &first, element), len))
            }
            None => {
                let sides = len.into_iter().chain(base.known.inner_sides().iter().cloned());
                (base.ty().clone(), Known::view(address, sides.collect()))
            }
        };
        let [start, end] = [start, end].map(|bound| bound.map(|bound| Box::new(bound.expr)));
        Ok(part_of(base, ty, known, at, |base| ExprKind::Slice { base, start, end, is_inclusive }))
    }

    /// The length of a slice, an array or a vector of vectors.
    pub(super) fn length(&mut self, value: &Checked) -> Check<Term> {
        if let Some(len) = value.known.len() {
            return Ok(len.clone());
        }
        if let ExprType::Slice(_) | ExprType::Rows(_) = value.ty() {
            let message = format!("`{}` has no length", self.sources.excerpt(value.at));
            let error = Diagnostic::error(Code::Type, value.at, message).note("`[T; _]` is a bare pointer");
            let help = format!("slice it to the length that it has: `{}[..LENGTH]`", self.sources.excerpt(value.at));
            return self.fail(error.help(help));
        }
        self.error(Code::Type, value.at, format!("expected a slice or an array, found {}", value.ty()))
    }

    pub(super) fn length_of(&mut self, value: Checked, at: Span) -> Check<Checked> {
        let len = self.length(&value)?;
        Ok(Checked::scalar(ExprKind::Length(Box::new(value.expr)), len, at))
    }

    pub(super) fn member(&mut self, base: &'a ast::Expr, name: &'a Name, at: Span) -> Check<Checked> {
        let base = self.operand(base, None)?;
        let unknown = |ty: &ExprType| {
            Diagnostic::error(Code::UnknownName, name.at, format!("{ty} has no member `{}`", name.text))
        };
        let ExprType::Data(Ty::Record(record)) = base.ty() else {
            return match base.known.memory() {
                None => self.fail(unknown(base.ty())),
                Some(_) if name.text == "len" => self.length_of(base, at),
                Some(_) => self.fail(unknown(base.ty()).help("its length is `.len`").replace(name.at, "len")),
            };
        };
        if record.is_opaque() {
            return Err(Failed::Unknown);
        }
        let Some(position) = record.members.iter().position(|member| member.name == name.text) else {
            let names = record.members.iter().map(|member| member.name.as_str());
            return self.fail(unknown(base.ty()).suggest(&name.text, names));
        };
        Ok(self.member_at(base, position, at))
    }

    /// A member of a record or a tuple.
    pub(super) fn member_at(&mut self, base: Checked, position: usize, at: Span) -> Checked {
        let Ty::Record(record) = base.expr.data_type() else { unreachable!("only a record has members") };
        let member = &record.members[position];
        let table = base.known.table().map(|table| table.step(1, member.offset));
        let known = self.part(&base.known, number(member.offset), &member.ty, table);
        let (ty, loose) = (ExprType::Data(member.ty.clone()), base.loose.member(position));
        part_of(base, ty, known, at, |base| ExprKind::Member(base, position)).with_loose(loose)
    }
}
