//! Checks what no export leads to, and warns that it is unused.
//!
//! A function with no instance is checked with made-up arguments, once for each choice of its type parameters. A
//! statement is reported only if it is wrong in every trial that reaches it.

use super::checked::Checked;
use super::instances::{Argument, GenericArgument};
use super::known::{Known, Memory, RowLength};
use super::tree::{Binding, ExprKind};
use super::types::{ExprType, Record, Ty};
use super::{Check, Checker, Failed, Findings, Mode, Pass};
use crate::diagnostics::{Code, Diagnostic, Severity, Span};
use crate::front::syntax::ast::{Expr, Function, FunctionKind, Generic, Item, Name, Param};
use codelet_ir::types::Type;
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// A type parameter that would take the trials of a function past this many is left unknown.
const MOST_TRIALS: usize = 256;

/// The type for each parameter in one trial; `None` for one that is unknown, or is a constant.
type Choice = Vec<Option<Ty>>;

impl<'a> Checker<'a> {
    pub(super) fn check_unused(&mut self) {
        self.warn_of_unused_items();
        let outcome = self.root(Span::default(), Mode::default(), |this| {
            let items = this.program.own_items().filter(|item| matches!(item, Item::Const(_) | Item::Record(_)));
            items.for_each(|item| drop(this.item_of(item)));
            Ok(())
        });
        self.report(outcome);
        for item in self.program.own_items() {
            if let Item::Function(function) = item
                && self.is_plain_and_unmentioned(function)
            {
                // Its conditions matter only to a call, so they are left to the trials below.
                let outcome = self.root(function.name.at, Mode::default(), |this| this.try_function(function, &[]));
                self.report(outcome);
            }
        }
        if !self.diagnostics.iter().any(|diagnostic| diagnostic.code == Code::Limit) {
            self.check_uninstantiated();
        }
    }

    /// These cannot make a file too large, so they have a budget of their own, and end quietly when it is spent.
    fn check_uninstantiated(&mut self) {
        (self.steps, self.target) = (0, None);
        let (mut functions, mut any_type) = (Vec::new(), Vec::from_iter(Type::ALL.into_iter().rev().map(Ty::Scalar)));
        for item in &self.program.items {
            match item {
                Item::Function(function) if !self.instantiated.contains(&function.name.at) => functions.push(function),
                Item::Record(_) => {
                    if let Some(ExprType::Type(record)) = self.quietly(|this| Ok(this.item_of(item)?.expr.ty)) {
                        any_type.push(record);
                    }
                }
                _ => {}
            }
        }
        any_type.push(Ty::Record(Rc::new(Record::opaque())));
        functions.into_iter().for_each(|function| self.speculate(function, &any_type));
    }

    fn item_of(&mut self, item: &'a Item) -> Check<Checked> {
        self.item_value(item, item.name().map_or(Span::default(), |name| name.at))
    }

    /// Runs `step` and forgets its mistakes.
    fn quietly<T>(&mut self, step: impl FnOnce(&mut Self) -> Check<T>) -> Option<T> {
        let pass = Pass { bound: self.pass.bound.clone(), ..Pass::default() };
        self.run(pass, step).0.result.ok()
    }

    /// Such a function is taken at its word, as in a file made to be imported.
    fn is_plain_and_unmentioned(&self, function: &Function) -> bool {
        function.kind == FunctionKind::Fn && function.generics.is_empty() && !self.names.is_mentioned(&function.name)
    }

    fn warn_of_unused_items(&mut self) {
        let is_entry_point = |item: &Item| match item {
            Item::Function(function) => function.kind != FunctionKind::Fn || function.link.is_some(),
            _ => matches!(item, Item::Export(_)),
        };
        // A file with no entry point is there to be imported.
        if !self.program.own_items().any(is_entry_point) {
            return;
        }
        for item in self.program.own_items() {
            let Some(name) = item.name() else { continue };
            if self.names.is_mentioned(name) || name.text.starts_with('_') {
                continue;
            }
            let Name { text, at } = name;
            let never = |what: &str| Diagnostic::warning(Code::Unused, *at, format!("`{text}` is never {what}"));
            self.diagnostics.push(match item {
                Item::Function(function) if function.kind == FunctionKind::Fn => never("called or exported"),
                Item::Function(function) if function.generics.is_empty() => continue,
                Item::Function(_) => never("exported").help(format!("name an instance: `export {text}<...>;`")),
                _ => never("used"),
            });
        }
    }

    /// Reports the mistakes that a function has whatever it is given.
    fn speculate(&mut self, function: &'a Function, any_type: &[Ty]) {
        let has_constants = function.generics.iter().any(|generic| generic.constant.is_some());
        let is_speculative = has_constants || function.kind == FunctionKind::Fn && !function.params.is_empty();
        let mut trials: Vec<(Choice, Findings)> = Vec::new();
        for choice in self.choices(function, any_type) {
            let mode = Mode { is_static: false, is_speculative };
            let findings = self.root(function.name.at, mode, |this| this.trial(function, &choice)).findings;
            let is_sound = findings.mistakes.is_empty() && !findings.has_dropped_code;
            if self.overflow.is_some() || is_sound {
                return;
            }
            trials.push((choice, findings));
        }
        let mut excused: FxHashSet<Span> = FxHashSet::default();
        for (_, findings) in &trials {
            excused.extend(findings.reached.iter().filter(|statement| !findings.faulty.contains(statement)));
        }
        // The types that suit the function best give the most telling messages.
        trials.sort_by_key(|(_, findings)| findings.mistakes.len());
        for (choice, findings) in trials {
            for mistake in &findings.mistakes {
                if !excused.contains(&mistake.statement) {
                    self.diagnostics.push(self.foresee(mistake.diagnostic.clone(), function, &choice));
                }
            }
            excused.extend(findings.mistakes.iter().map(|mistake| mistake.statement));
        }
    }

    /// The report of a mistake in a function with no instance.
    fn foresee(&self, mut mistake: Diagnostic, function: &Function, choice: &Choice) -> Diagnostic {
        let chosen = function.generics.iter().zip(choice);
        let chosen = chosen.filter_map(|(generic, ty)| Some(format!("`{}` as `{}`", generic.name.text, ty.as_ref()?)));
        let chosen = chosen.collect::<Vec<_>>().join(" and ");
        if !chosen.is_empty() {
            mistake = mistake.note(format!("this is with {chosen}; no choice of types makes it right"));
        }
        // Its use may be in an item that has a syntax error.
        if self.program.has_broken_items() && self.names.is_mentioned(&function.name) {
            return mistake;
        }
        mistake.severity = Severity::Warning;
        mistake.note(format!("this will be an error once an export leads to `{}`", function.name.text))
    }

    fn choices(&mut self, function: &'a Function, any_type: &[Ty]) -> Vec<Choice> {
        let mut choices = vec![Choice::new()];
        for generic in &function.generics {
            let options = match self.allowed_types(generic, any_type) {
                Some(types) if choices.len() * types.len() <= MOST_TRIALS => types.into_iter().map(Some).collect(),
                _ => vec![None],
            };
            let extended =
                |choice: Choice| options.iter().map(move |ty| [&choice[..], std::slice::from_ref(ty)].concat());
            choices = choices.into_iter().flat_map(extended).collect();
        }
        choices
    }

    fn allowed_types(&mut self, generic: &'a Generic, any_type: &[Ty]) -> Option<Vec<Ty>> {
        if generic.constant.is_some() {
            return None;
        }
        if generic.bounds.is_empty() {
            return Some(any_type.to_vec());
        }
        self.quietly(|this| generic.bounds.iter().map(|bound| this.named_type(bound)).collect())
    }

    fn trial(&mut self, function: &'a Function, choice: &Choice) -> Check<()> {
        for (generic, ty) in function.generics.iter().zip(choice) {
            if let Some(ty) = ty {
                self.bind_generic(generic, &GenericArgument::Type(ty.clone()));
            } else if let Some(ty) = &generic.constant {
                let ty = self.constant_parameter_type(generic, ty)?;
                let value = Checked::scalar(ExprKind::Atom, self.pass.symbols.fresh(ty), generic.name.at);
                self.bind(&generic.name, Binding::Constant, &value);
            }
        }
        match function.kind {
            FunctionKind::Fn => self.try_function(function, &function.requires),
            _ => self.entry_point(function).map(drop),
        }
    }

    fn try_function(&mut self, function: &'a Function, requires: &'a [Expr]) -> Check<()> {
        if function.body.is_none() {
            return Ok(());
        }
        let arguments = function.params.iter().map(|param| self.made_up(param)).collect();
        self.instance(function, requires, arguments).map(drop)
    }

    /// An argument of which nothing is known but its declared type.
    fn made_up(&mut self, param: &'a Param) -> Check<Argument> {
        let depth = param.ty.peel().0;
        let (element, sized) = (self.element_type(&param.ty)?, self.quietly(|this| this.sized_type(&param.ty)));
        let symbols = &mut self.pass.symbols;
        let address = symbols.fresh(Type::U32);
        Ok(match (sized.or((depth == 0).then(|| element.clone())), depth) {
            (Some(Ty::Scalar(ty)), _) if param.is_written() => (ty.into(), Known::Variable { in_memory: true }),
            (Some(Ty::Scalar(ty)), _) => (ty.into(), Known::Scalar(symbols.fresh(ty))),
            (Some(ty), _) => (ExprType::Data(ty.clone()), Known::object(&ty, address, None)),
            (None, _) if param.ty.is_shaped() => {
                let sides = (0..depth).map(|_| symbols.fresh(Type::U32)).collect();
                (ExprType::Shaped(element, depth), Known::view(address, sides))
            }
            (None, 1) => (ExprType::Slice(element), Known::slice(address, None, Some(symbols.fresh(Type::U32)))),
            (None, 2) => {
                let rows =
                    Memory { address, table: None, len: Some(symbols.fresh(Type::U32)), row_len: RowLength::Stored };
                (ExprType::Rows(element), Known::Memory(Box::new(rows)))
            }
            // Only arrays have more brackets, and their lengths are not known.
            (None, _) => return Err(Failed::Unknown),
        })
    }
}
