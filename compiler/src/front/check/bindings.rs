//! What names stand for: constants, records, and the variables that `let` makes.

use super::checked::{Cause, Checked, Permission};
use super::known::{Known, Term};
use super::predefined::Builtin;
use super::resolve::Meaning;
use super::tree::{Binding, Definition, ExprKind, Stmt};
use super::types::{ExprType, Ty};
use super::{Check, Checker, Failed, Outcome, Pass};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::syntax::ast::{self, Item, Length, Name, TypeExpr, TypeKind};
use crate::front::{fold, limits};
use codelet_ir::target::Target;
use codelet_ir::types::Type;
use std::rc::Rc;

pub fn definition(name: &Name, binding: Binding) -> Rc<Definition> {
    Rc::new(Definition { name: name.text.clone(), at: name.at, binding })
}

pub fn type_value(ty: Ty, at: Span) -> Checked {
    Checked::statement(ExprKind::Atom, ExprType::Type(ty), at)
}

/// `value`, as given by the name that `definition` defines.
pub fn named(definition: &Rc<Definition>, value: &Checked) -> Checked {
    value.given_by(ExprKind::Name(definition.clone()), definition.at)
}

impl<'a> Checker<'a> {
    /// What a name stands for, if it is a value or a type.
    pub(super) fn value_named(&mut self, name: &'a Name) -> Check<Option<Checked>> {
        let mut value = match self.names.meaning(name) {
            Meaning::Local(at) | Meaning::TypeParameter(at) => self.local(at)?,
            Meaning::Item(Item::Function(_)) | Meaning::Builtin(_) => return Ok(None),
            Meaning::Item(item) => self.item_value(item, name.at)?,
            Meaning::Scalar(ty) => type_value(Ty::Scalar(ty), name.at),
            Meaning::Workers => Checked::constant(Type::U32, Target::WORKERS, name.at),
            Meaning::Unresolved => return Err(Failed::Unknown),
        };
        (value.at, value.expr.at) = (name.at, name.at);
        Ok(Some(value))
    }

    pub(super) fn name(&mut self, name: &'a Name) -> Check<Checked> {
        if let Some(value) = self.value_named(name)? {
            return Ok(value);
        }
        if let Meaning::Builtin(Builtin::Adapter | Builtin::Apart) = self.names.meaning(name) {
            return self.error(Code::UnknownName, name.at, format!("unknown name `{}`", name.text));
        }
        let error = Diagnostic::error(Code::Type, name.at, format!("`{}` is a function", name.text));
        self.fail(error.help(format!("call it: `{}(...)`", name.text)))
    }

    pub(super) fn local(&mut self, at: Span) -> Check<Checked> {
        let bound = self.pass.bound.get(&at).cloned().unwrap_or(Err(Failed::Unknown));
        if matches!(bound, Err(Failed::Mistake)) {
            self.pass.findings.faulty.insert(self.pass.statement);
        }
        let mut value = bound?;
        if let (Known::Variable { in_memory }, Some(ty)) = (&value.known, value.ty().as_scalar()) {
            value.known = Known::Scalar(self.present_value(at, ty, *in_memory));
        }
        Ok(value)
    }

    fn present_value(&mut self, variable: Span, ty: Type, in_memory: bool) -> Term {
        let (symbols, now) = (&mut self.pass.symbols, self.pass.present.get(&variable));
        if let Some((term, made)) = now
            && *made == symbols.statements
        {
            return term.clone();
        }
        let symbol = symbols.fresh(ty);
        let term = if in_memory { symbols.load(ty, symbol, fold::number(0)) } else { symbol };
        self.pass.present.insert(variable, (term.clone(), symbols.statements));
        term
    }

    /// The value of a constant or the type of a record, which is used at `at`.
    pub(super) fn item_value(&mut self, item: &'a Item, at: Span) -> Check<Checked> {
        let name = item.name().expect("a name leads to it");
        let cached = self.lasting.items.get(&name.at).or(self.tentative.items.get(&name.at));
        let outcome = match cached {
            Some(outcome) => outcome.clone(),
            None if self.open.contains(&name.at) => {
                return self.error(Code::Cycle, at, format!("`{}` is defined by itself", name.text));
            }
            None => self.descend(at, |this| Ok(this.check_item(item, name)))?,
        };
        self.adopt(&outcome.findings, None, at)?;
        outcome.result.clone()
    }

    fn check_item(&mut self, item: &'a Item, name: &'a Name) -> Rc<Outcome<Checked>> {
        let corrections = self.item_guesses.corrections;
        self.open.push(name.at);
        let (mut outcome, _) = self.run(Pass { is_item: true, ..Pass::default() }, |this| {
            let value = match item {
                Item::Const(binding) => this.constant(binding)?,
                Item::Record(record) => type_value(this.record_type(record)?, name.at),
                _ => unreachable!("only constants and records have a value"),
            };
            let binding = value.known.table().cloned().map_or(Binding::Constant, Binding::Table);
            Ok(named(&definition(name, binding), &value))
        });
        self.open.pop();
        // Its users need only the value, however deeply that was nested.
        outcome.findings.height = 0;
        let outcome = Rc::new(outcome);
        if corrections == self.item_guesses.corrections {
            self.cache_for(&outcome.findings).items.insert(name.at, outcome.clone());
        }
        outcome
    }

    /// Checks `what`, which has to be an expression alone, with no statements.
    pub(super) fn statically<T>(&mut self, what: &str, at: Span, step: impl FnOnce(&mut Self) -> Check<T>) -> Check<T> {
        let (was_static, before) = (std::mem::replace(&mut self.pass.mode.is_static, true), self.statements());
        let result = step(self);
        self.pass.mode.is_static = was_static;
        if result.is_ok() && self.statements() != before {
            let error = Diagnostic::error(Code::NotConstant, at, format!("{what} must be a plain expression"));
            return self.fail_unless_speculative(error.note("it cannot loop, draw, or use `let mut`"));
        }
        result
    }

    fn constant(&mut self, binding: &'a ast::Binding) -> Check<Checked> {
        let (name, at) = (&binding.name, binding.value.at);
        let mut value =
            self.statically("a constant", at, |this| this.initial_value(binding.ty.as_ref(), &binding.value))?;
        if let (ExprType::Data(ty), Some(table)) = (value.ty().clone(), value.known.table().cloned()) {
            value.permission = Permission::read_only(&name.text, name.at, Cause::Constant);
            // A symbol would mean nothing in another instance.
            let address = fold::number(name.at.file * limits::SOURCE_BYTES as u32 + name.at.start);
            value.known = Known::object(&ty, address, Some(table));
        } else if value.literal.is_none() && value.expr.constant.is_none() {
            let error = Diagnostic::error(Code::NotConstant, at, "this is not known when the kernel is compiled");
            return self.fail_unless_speculative(error);
        }
        Ok(value)
    }

    pub(super) fn constant_of(&mut self, expr: &'a ast::Expr, ty: Type) -> Check<u32> {
        self.constant_bits(expr.at, |this| this.typed(expr, ty))
    }

    /// A constant count, of any integer type.
    pub(super) fn constant_u32(&mut self, expr: &'a ast::Expr) -> Check<u32> {
        self.constant_bits(expr.at, |this| this.index(expr))
    }

    fn constant_bits(&mut self, at: Span, scalar: impl FnOnce(&mut Self) -> Check<Checked>) -> Check<u32> {
        match self.statically("a constant", at, scalar)?.expr.constant {
            Some(bits) => Ok(bits),
            None => self.fail_unless_speculative(Diagnostic::error(Code::NotConstant, at, "this must be a constant")),
        }
    }

    /// The value of a binding, checked against its type.
    pub(super) fn initial_value(&mut self, declared: Option<&'a TypeExpr>, source: &'a ast::Expr) -> Check<Checked> {
        let Some(declared) = declared else { return self.operand(source, None) };
        if matches!(declared.kind, TypeKind::Vector(_, Length::Stored | Length::Unknown)) {
            let element = self.element_type(declared)?;
            let value = self.operand(source, element.as_scalar())?;
            self.check_elements(&value, declared)?;
            return Ok(value);
        }
        let ty = self.sized_type(declared)?;
        let value = self.operand(source, ty.innermost_scalar())?;
        self.coerce_to(value, &ty)
    }

    /// Checks a `const` in a block, and binds its name.
    pub(super) fn local_constant(&mut self, binding: &'a ast::Binding) -> Check<Stmt> {
        let value = self.constant(binding)?;
        Ok(Stmt::Let(self.bind(&binding.name, Binding::Constant, &value), value.expr))
    }

    /// Checks a `let`, and binds its name.
    pub(super) fn variable(
        &mut self,
        name: &Name,
        is_mutable: bool,
        declared: Option<&'a TypeExpr>,
        source: &'a ast::Expr,
    ) -> Check<Stmt> {
        if let ast::ExprKind::Borrow(place) = &source.kind {
            let place = self.expr(place, None)?;
            return Ok(Stmt::Let(self.alias(name, &place), place.expr));
        }
        let mut value = self.initial_value(declared, source)?;
        if let ExprType::Unit | ExprType::Type(_) = value.ty() {
            return self.error(Code::Type, value.at, format!("expected a value, found {}", value.ty()));
        }
        if is_mutable && value.literal.is_some() {
            value = self.scalar(Checked { at: name.at, ..value }, None)?;
        }
        Ok(Stmt::Let(self.declare(name, is_mutable, &value), value.expr))
    }

    pub(super) fn bind(&mut self, name: &Name, binding: Binding, value: &Checked) -> Rc<Definition> {
        let definition = definition(name, binding);
        self.pass.bound.insert(name.at, Ok(named(&definition, value)));
        definition
    }

    /// Makes `name` another name for a place.
    pub(super) fn alias(&mut self, name: &Name, place: &Checked) -> Rc<Definition> {
        let mut place = place.given_by(ExprKind::Atom, name.at);
        let is_place = matches!(place.permission, Permission::Writable | Permission::ReadOnly(_));
        match &place.known {
            Known::Scalar(term) if is_place && term.as_const().is_none() => {
                place.known = Known::Variable { in_memory: fold::can_fault(term) };
            }
            _ => self.pin(&mut place.known),
        }
        self.bind(name, Binding::Alias, &place)
    }

    /// Makes a variable that starts as `value`. Scalars, arrays and records are copied; slices stay views.
    pub(super) fn declare(&mut self, name: &Name, is_mutable: bool, value: &Checked) -> Rc<Definition> {
        let mut variable = value.given_by(ExprKind::Atom, name.at).read();
        match value.ty() {
            ExprType::Data(Ty::Scalar(_)) if is_mutable => {
                self.count_statement();
                (variable.known, variable.permission) = (Known::Variable { in_memory: false }, Permission::Writable);
                variable.expr.constant = None;
            }
            ExprType::Data(Ty::Scalar(_)) => variable.known = Known::Scalar(self.hold(value.term())),
            ExprType::Data(ty) if is_mutable || value.known.table().is_none() => {
                self.count_statement();
                variable.known = Known::object(ty, self.pass.symbols.fresh(Type::U32), None);
                variable.permission = match is_mutable {
                    true => Permission::Writable,
                    false => Permission::read_only(&name.text, name.at, Cause::Immutable),
                };
            }
            _ => {
                self.pin(&mut variable.known);
                // A real argument could be an array, which would be copied.
                if is_mutable && self.pass.mode.is_speculative && value.known.memory().is_some() {
                    variable.permission = Permission::Writable;
                }
            }
        }
        self.bind(name, if is_mutable { Binding::Mutable } else { Binding::Immutable }, &variable)
    }

    /// The term for a value once a variable holds it.
    pub(super) fn hold(&mut self, term: &Term) -> Term {
        if self.pass.mode.is_static || term.operands().is_empty() {
            return self.pass.symbols.bounded(term.clone());
        }
        self.count_statement();
        self.pass.symbols.fresh(term.ty)
    }

    /// Fixes the place and the length of a view.
    fn pin(&mut self, known: &mut Known) {
        for term in known.terms_mut() {
            if fold::can_fault(term) && !self.pass.mode.is_static {
                *term = self.pass.symbols.fresh(term.ty);
            }
        }
    }
}
