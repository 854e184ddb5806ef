//! Checks each instance of a `fn` once, however many calls lead to it.

use super::bindings::type_value;
use super::checked::{Cause, Checked, Permission};
use super::known::{Known, Symbols, Term, generalise};
use super::tree::{Binding, Definition, Expr, ExprKind, Instance, Param};
use super::types::{ExprType, Ty};
use super::{Check, Checker, Failed, Mode, Outcome};
use crate::diagnostics::Span;
use crate::front::fold;
use crate::front::syntax::ast::{self, Function, Generic};
use codelet_ir::types::Type;
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum GenericArgument {
    Type(Ty),
    Constant(Type, u32),
}

/// All that a function's body can tell about an argument.
pub type Argument = (ExprType, Known);

/// Calls with equal keys share an instance.
#[derive(PartialEq, Eq, Hash)]
pub struct Key {
    function: Span,
    generics: Vec<GenericArgument>,
    arguments: Vec<Argument>,
    mode: Mode,
}

/// An instance, and what its callers may know of a call.
#[derive(Clone)]
pub struct Summary {
    pub instance: Rc<Instance>,
    /// A scalar result, in the symbols of the key.
    pub result: Option<Term>,
    pub has_statements: bool,
}

impl<'a> Checker<'a> {
    pub(super) fn bind_generic(&mut self, generic: &Generic, value: &GenericArgument) {
        let name = &generic.name;
        let value = match value {
            GenericArgument::Type(ty) => type_value(ty.clone(), name.at),
            GenericArgument::Constant(ty, bits) => Checked::constant(*ty, *bits, name.at),
        };
        self.bind(name, Binding::Constant, &value);
    }

    /// The instance for the call at `at`, and the caller's term for each symbol of its key.
    pub(super) fn instantiate(
        &mut self,
        function: &'a Function,
        generics: Vec<GenericArgument>,
        arguments: &[Checked],
        at: Span,
    ) -> Check<(Summary, Vec<Term>)> {
        let mut arguments: Vec<Argument> =
            arguments.iter().map(|value| (value.ty().clone(), value.known.clone())).collect();
        let inputs = generalise(arguments.iter_mut().map(|(_, known)| known));
        let key = Key { function: function.name.at, generics, arguments, mode: self.pass.mode };
        let outcome = match self.lasting.instances.get(&key).or(self.tentative.instances.get(&key)) {
            Some(outcome) => outcome.clone(),
            None => self.check_instance(function, key, inputs.len() as u32),
        };
        if self.pass.mode.is_speculative && outcome.result.is_err() {
            // Real arguments might rule its mistakes out. Those that are certain show when it is checked by itself.
            return Err(Failed::Unknown);
        }
        self.adopt(&outcome.findings, Some(&function.name.text), at)?;
        if let Some(header) = outcome.findings.first_parallel {
            self.check_parallel(header, Some((at, &function.name.text)))?;
        }
        Ok((outcome.result.clone()?, inputs))
    }

    fn check_instance(&mut self, function: &'a Function, key: Key, symbols: u32) -> Rc<Outcome<Summary>> {
        self.instantiated.insert(key.function);
        self.open.push(key.function);
        let outcome = Rc::new(self.until_settled(key.function, key.mode, |this| {
            this.pass.symbols = Symbols::after(symbols);
            function.generics.iter().zip(&key.generics).for_each(|(generic, value)| this.bind_generic(generic, value));
            this.instance(function, &function.requires, key.arguments.iter().cloned().map(Ok).collect())
        }));
        self.open.pop();
        self.cache_for(&outcome.findings).instances.insert(key, outcome.clone());
        outcome
    }

    /// Checks a `fn` with a body, whose type and constant parameters are bound.
    pub(super) fn instance(
        &mut self,
        function: &'a Function,
        requires: &'a [ast::Expr],
        arguments: Vec<Check<Argument>>,
    ) -> Check<Summary> {
        self.pass.is_generic = !function.generics.is_empty();
        let body = function.body.as_ref().expect("only a function with a body has instances");
        // All are bound first, since a length may name any of them.
        let definitions: Vec<_> =
            function.params.iter().zip(arguments).map(|(param, value)| self.bind_param(param, value)).collect();
        let params = function
            .params
            .iter()
            .zip(definitions)
            .map(|(param, definition)| Ok(Param { definition: definition?, sides: self.declared_sides(param)? }));
        let params: Vec<Check<Param>> = params.collect();
        let conditions = requires.iter().filter(|condition| condition.as_call("apart").is_none());
        let requires: Vec<Check<Expr>> =
            conditions.map(|it| self.as_statement(it, |this| Ok(this.assume(it)?.expr))).collect();
        let before = self.statements();
        let (body, result) = self.function_body(function, body)?;
        // A load is not put off past the statements of the body.
        let is_alone = self.statements() == before || self.pass.mode.is_static;
        let result = result.filter(|term| is_alone || !fold::can_fault(term));
        let has_statements = self.statements() > 0 || body.result.is_some() && result.is_none();
        let (params, requires) =
            (params.into_iter().collect::<Check<_>>()?, requires.into_iter().collect::<Check<_>>()?);
        Ok(Summary { instance: Rc::new(Instance { params, requires, body }), result, has_statements })
    }

    fn bind_param(&mut self, param: &ast::Param, argument: Check<Argument>) -> Check<Rc<Definition>> {
        let name = &param.name;
        let (ty, known) = argument.inspect_err(|failed| drop(self.pass.bound.insert(name.at, Err(*failed))))?;
        let mut value = Checked::new(ExprKind::Atom, ty, known, name.at);
        if param.is_written() {
            value.permission = Permission::Writable;
            return Ok(self.bind(name, Binding::Alias, &value));
        }
        value.permission = Permission::read_only(&name.text, name.at, Cause::Input);
        if value.ty().is_scalar() || param.is_mutable {
            return Ok(self.declare(name, param.is_mutable, &value));
        }
        Ok(self.bind(name, Binding::Immutable, &value))
    }
}
