//! Name resolution.
//!
//! In:  a parsed program.
//! Out: the meaning of every use of a name, whether or not an instance reaches it; errors for unknown names and
//!      warnings for unused variables.

use super::predefined::{self, Builtin};
use crate::diagnostics::{Code, Diagnostic, Report, Span};
use crate::front::program::{Program, defined_twice};
use crate::front::syntax::ast::{
    self, Binding, Call, ExprKind, Function, FunctionKind, Item, Name, TypeExpr, TypeKind,
};
use crate::front::syntax::visit::Part;
use codelet_ir::signature::Access;
use codelet_ir::types::Type;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Debug)]
pub enum Meaning<'a> {
    /// A variable, constant, field or parameter, by the span of its defining name.
    Local(Span),
    /// A type parameter, likewise.
    TypeParameter(Span),
    Item(&'a Item),
    Scalar(Type),
    Workers,
    Builtin(Builtin),
    /// An error has been reported, here or where it was to be defined.
    Unresolved,
}

#[derive(Default)]
pub struct Names<'a> {
    meanings: FxHashMap<Span, Meaning<'a>>,
    /// The names outside any function that something mentions.
    mentioned: FxHashSet<&'a str>,
}

impl<'a> Names<'a> {
    pub fn meaning(&self, name: &Name) -> Meaning<'a> {
        self.meanings[&name.at]
    }

    /// Each use that has a meaning, with its definition unless it is predefined.
    pub fn definitions(&self) -> impl Iterator<Item = (Span, Option<Span>)> {
        self.meanings.iter().filter_map(|(&at, meaning)| match meaning {
            Meaning::Local(definition) | Meaning::TypeParameter(definition) => Some((at, Some(*definition))),
            Meaning::Item(item) => Some((at, Some(item.name()?.at))),
            Meaning::Scalar(_) | Meaning::Workers | Meaning::Builtin(_) => Some((at, None)),
            Meaning::Unresolved => None,
        })
    }

    pub fn is_mentioned(&self, item: &Name) -> bool {
        self.mentioned.contains(item.text.as_str())
    }
}

pub fn resolve<'a>(program: &'a Program, report: &mut Report) -> Names<'a> {
    let (names, locals, visible) = Default::default();
    let mut resolver = Resolver { program, report, names, locals, visible };
    program.items.iter().chain(&program.prelude).for_each(|item| resolver.item(item));
    resolver.names
}

/// What a name is expected to be, which decides how an unknown one is reported.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Value,
    Type,
    Function,
    Field,
    Export,
}

struct Local<'a> {
    name: &'a Name,
    meaning: Meaning<'a>,
    /// What to call it in a warning; `None` once it is used, or if it may go unused.
    unused: Option<&'static str>,
}

struct Resolver<'a, 'r> {
    program: &'a Program,
    report: &'r mut Report,
    names: Names<'a>,
    locals: Vec<Local<'a>>,
    /// For each name, its places in `locals`.
    visible: FxHashMap<&'a str, Vec<usize>>,
}

impl<'a> Resolver<'a, '_> {
    fn define(&mut self, name: &'a Name, meaning: fn(Span) -> Meaning<'a>, unused: Option<&'static str>) {
        self.visible.entry(&name.text).or_default().push(self.locals.len());
        self.locals.push(Local { name, meaning: meaning(name.at), unused });
    }

    fn scoped(&mut self, step: impl FnOnce(&mut Self)) {
        let outer = self.locals.len();
        step(self);
        for Local { name, unused, .. } in self.locals.split_off(outer) {
            self.visible.entry(&name.text).or_default().pop();
            if let Some(noun) = unused
                && !name.text.starts_with('_')
                && name.at.file == 0
            {
                let warning = Diagnostic::warning(Code::Unused, name.at, format!("unused {noun} `{}`", name.text));
                self.report.add(warning.help(format!("if that is intended, call it `_{}`", name.text)));
            }
        }
    }

    fn local(&mut self, name: &Name) -> Option<&mut Local<'a>> {
        let place = *self.visible.get(name.text.as_str())?.last()?;
        Some(&mut self.locals[place])
    }

    /// Resolves the name of a value or a type.
    fn mention(&mut self, name: &'a Name, role: Role) {
        if let Some(local) = self.local(name) {
            local.unused = None;
            let meaning = local.meaning;
            self.names.meanings.insert(name.at, meaning);
            return;
        }
        let text = name.text.as_str();
        let meaning = match self.item_named(name) {
            None | Some(Item::Function(_)) if text == "WORKERS" && role != Role::Export => Some(Meaning::Workers),
            Some(item) => Some(Meaning::Item(item)),
            None if role == Role::Export => None,
            None => Type::from_name(text).map(Meaning::Scalar).or_else(|| self.builtin(name)),
        };
        self.record(name, meaning, role);
    }

    /// Only a type hides a function, and only a function hides a built-in one.
    fn callee(&mut self, name: &'a Name) -> Meaning<'a> {
        let (text, local) = (name.text.as_str(), self.local(name).map(|local| local.meaning));
        let meaning = match (local, Type::from_name(text), self.item_named(name)) {
            (Some(Meaning::TypeParameter(_)), ..) | (Some(_), Some(_), _) => local,
            (None, Some(ty), _) => Some(Meaning::Scalar(ty)),
            (.., Some(item @ Item::Function(_))) => Some(Meaning::Item(item)),
            (.., item) => self.builtin(name).or(item.map(Meaning::Item)).or(local),
        };
        self.record(name, meaning, Role::Function);
        self.names.meaning(name)
    }

    /// The prelude and the program do not see each other's items.
    fn item_named(&self, name: &Name) -> Option<&'a Item> {
        if name.at.is_in_prelude() { self.program.prelude_item(&name.text) } else { self.program.item(&name.text) }
    }

    fn builtin(&self, name: &Name) -> Option<Meaning<'a>> {
        if self.program.is_broken(&name.text) && !name.at.is_in_prelude() {
            return Some(Meaning::Unresolved);
        }
        predefined::function(&name.text).map(Meaning::Builtin)
    }

    fn record(&mut self, name: &'a Name, meaning: Option<Meaning<'a>>, role: Role) {
        if !name.at.is_in_prelude() {
            self.names.mentioned.insert(&name.text);
        }
        self.names.meanings.insert(name.at, meaning.unwrap_or(Meaning::Unresolved));
        let may_exist = self.program.is_incomplete || self.program.is_broken(&name.text);
        if meaning.is_none() && !may_exist && !self.report.is_full() {
            let error = self.unknown(name, role);
            self.report.add(error);
        }
    }

    fn unknown(&self, name: &Name, role: Role) -> Diagnostic {
        let text = name.text.as_str();
        let locals = self.locals.iter().map(|local| local.name.text.as_str());
        let items = self.program.names();
        let types = Type::ALL.map(Type::name);
        let (message, candidates): (_, Vec<&str>) = match role {
            Role::Value => ("unknown name", locals.chain(items).chain(["WORKERS"]).collect()),
            Role::Type => {
                let records = items.filter(|name| matches!(self.program.item(name), Some(Item::Record(_))));
                ("unknown type", records.chain(types).collect())
            }
            Role::Function => {
                ("unknown function", predefined::functions().map(|row| row.0).chain(items).chain(types).collect())
            }
            Role::Field => ("there is no field", locals.collect()),
            Role::Export => ("there is no vertex or function", items.collect()),
        };
        let error = Diagnostic::error(Code::UnknownName, name.at, format!("{message} `{text}`"));
        match predefined::in_place_of(text) {
            Some(help) if !matches!(role, Role::Field | Role::Export) => error.help(help),
            _ => error.suggest(text, candidates),
        }
    }

    fn item(&mut self, item: &'a Item) {
        match item {
            Item::Import(_) => {}
            Item::Const(binding) => self.binding(binding),
            Item::Record(record) => record.members.iter().for_each(|(_, ty)| self.ty(ty)),
            Item::Function(function) => self.scoped(|this| this.function(function)),
            Item::Export(export) => {
                self.mention(&export.name, Role::Export);
                self.generic_arguments(self.names.meaning(&export.name), &export.arguments);
            }
            Item::Broken(broken) => self.names.mentioned.extend(broken.mentions.iter().map(String::as_str)),
        }
    }

    fn parameter(&mut self, name: &'a Name, meaning: fn(Span) -> Meaning<'a>, unused: Option<&'static str>) {
        if let Some(first) = self.local(name).map(|first| first.name.at) {
            self.report.add(defined_twice(name, first));
        }
        self.define(name, meaning, unused);
    }

    fn function(&mut self, function: &'a Function) {
        // A vertex's parameter may only tell its classes apart, so it needs no use.
        for generic in &function.generics {
            generic.bounds.iter().for_each(|bound| self.mention(bound, Role::Type));
            generic.constant.iter().for_each(|ty| self.ty(ty));
            let meaning = if generic.constant.is_some() { Meaning::Local } else { Meaning::TypeParameter };
            self.parameter(&generic.name, meaning, None);
        }
        // A length may name any field, but a field hides no type here.
        let types = || function.params.iter().map(|param| &param.ty).chain(&function.result);
        types().for_each(|ty| self.element_type(ty));
        for param in &function.params {
            let noun = match function.kind {
                _ if function.body.is_none() => None,
                FunctionKind::Fn => Some("parameter"),
                // An unused output has a warning of its own.
                _ if param.access == Some(Access::Out) => None,
                _ => Some("field"),
            };
            self.parameter(&param.name, Meaning::Local, noun);
        }
        types().for_each(|ty| self.lengths_and_layouts(ty));
        function.requires.iter().chain(&function.scratch).for_each(|expr| self.expr(expr));
        function.body.iter().for_each(|body| self.block(body));
    }

    fn ty(&mut self, ty: &'a TypeExpr) {
        self.element_type(ty);
        self.lengths_and_layouts(ty);
    }

    fn element_type(&mut self, ty: &'a TypeExpr) {
        match &ty.kind {
            TypeKind::Named(name) => self.mention(name, Role::Type),
            TypeKind::Vector(element, _) => self.element_type(element),
            TypeKind::Tuple(members) => members.iter().for_each(|member| self.element_type(member)),
        }
    }

    fn lengths_and_layouts(&mut self, ty: &'a TypeExpr) {
        for level in ty.levels() {
            level.like.iter().for_each(|name| self.mention(name, Role::Field));
            level
                .align
                .as_deref()
                .into_iter()
                .chain(level.sides().into_iter().flatten())
                .for_each(|expr| self.expr(expr));
            if let TypeKind::Tuple(members) = &level.kind {
                members.iter().for_each(|member| self.lengths_and_layouts(member));
            }
        }
    }

    fn binding(&mut self, binding: &'a Binding) {
        binding.ty.iter().for_each(|ty| self.ty(ty));
        self.expr(&binding.value);
    }

    fn block(&mut self, block: &'a ast::Block) {
        self.scoped(|this| {
            block.stmts.iter().for_each(|stmt| this.statement(stmt));
            block.tail.iter().for_each(|tail| this.expr(tail));
        });
    }

    fn statement(&mut self, stmt: &'a ast::Stmt) {
        match stmt {
            ast::Stmt::Let(binding) | ast::Stmt::Const(binding) => {
                let noun = if let ast::Stmt::Let(_) = stmt { "variable" } else { "constant" };
                self.binding(binding);
                self.define(&binding.name, Meaning::Local, Some(noun));
            }
            ast::Stmt::Unpack(pattern, ..) | ast::Stmt::Declare(pattern, _) => {
                stmt.declared_type().into_iter().for_each(|ty| self.ty(ty));
                stmt.value().into_iter().for_each(|value| self.expr(value));
                let mut seen = FxHashMap::default();
                for (name, _) in pattern.names() {
                    if let Some(first) = seen.insert(&name.text, name.at).filter(|_| name.text != "_") {
                        self.report.add(defined_twice(name, first));
                    }
                    self.define(name, Meaning::Local, Some("variable"));
                }
            }
            ast::Stmt::Expr(expr) => self.expr(expr),
        }
    }

    fn generic_arguments(&mut self, callee: Meaning, arguments: &'a [ast::Expr]) {
        for (number, argument) in arguments.iter().enumerate() {
            let is_type = match callee {
                Meaning::Item(Item::Function(function)) => {
                    function.generics.get(number).is_some_and(|generic| generic.constant.is_none())
                }
                _ => matches!(callee, Meaning::Builtin(_)),
            };
            match argument.as_name() {
                Some(name) if is_type => self.mention(name, Role::Type),
                _ => self.expr(argument),
            }
        }
    }

    fn call(&mut self, call: &'a Call) {
        let callee = self.callee(&call.name);
        self.generic_arguments(callee, &call.generics);
        call.arguments.iter().for_each(|argument| self.expr(argument));
    }

    fn expr(&mut self, expr: &'a ast::Expr) {
        match &expr.kind {
            ExprKind::Name(name) => self.mention(name, Role::Value),
            ExprKind::Associated(name, _) | ExprKind::Record(name, _) => self.mention(name, Role::Type),
            ExprKind::Call(call) => return self.call(call),
            ExprKind::For(each) => {
                self.expr(&each.over);
                return self.scoped(|this| {
                    this.define(&each.variable, Meaning::Local, Some("variable"));
                    this.block(&each.body);
                });
            }
            _ => {}
        }
        for part in expr.parts() {
            match part {
                Part::Expr(expr) => self.expr(expr),
                Part::Block(block) => self.block(block),
            }
        }
    }
}
