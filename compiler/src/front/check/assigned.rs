//! Definite assignment, by Rust's rules.
//!
//! In:  a program whose names are resolved.
//! Out: errors where a variable that was declared with no value may be read before it has one, or is given a second
//!      one without being `mut`.

use super::resolve::{Meaning, Names};
use crate::diagnostics::{Code, Diagnostic, Report, Span};
use crate::front::limits;
use crate::front::program::Program;
use crate::front::syntax::ast::{Block, Expr, ExprKind, Item, Name, Operator, Stmt};
use crate::front::syntax::visit::Part;
use std::collections::{BTreeMap, BTreeSet};

pub fn check_assignments(program: &Program, names: &Names, report: &mut Report) {
    for item in &program.items {
        let (paths, is_mutable, loops) = Default::default();
        let mut walk = Walk { names, report, paths, is_mutable, loops };
        match item {
            Item::Const(binding) => walk.expr(&binding.value),
            Item::Function(function) => function.body.iter().for_each(|body| walk.block(body)),
            _ => {}
        }
    }
}

/// What some path to a point has done. Where none leads, both are empty.
#[derive(Clone, Default)]
struct Paths {
    unassigned: BTreeSet<Span>,
    /// Each variable that is not `mut`, with its name in an assignment.
    assigned: BTreeMap<Span, Span>,
}

impl Paths {
    fn join(&mut self, mut other: Paths) {
        self.unassigned.append(&mut other.unassigned);
        self.assigned.append(&mut other.assigned);
    }
}

struct OpenLoop<'a> {
    label: Option<&'a Name>,
    broken: Paths,
    continued: Paths,
}

struct Walk<'a, 'r> {
    names: &'r Names<'r>,
    report: &'r mut Report,
    paths: Paths,
    /// Of each variable that was declared with no value.
    is_mutable: BTreeMap<Span, bool>,
    loops: Vec<OpenLoop<'a>>,
}

impl<'a> Walk<'a, '_> {
    fn variable(&self, name: &Name) -> Option<Span> {
        let Meaning::Local(variable) = self.names.meaning(name) else { return None };
        self.is_mutable.contains_key(&variable).then_some(variable)
    }

    fn read(&mut self, name: &Name) {
        if let Some(variable) = self.variable(name).filter(|variable| self.paths.unassigned.contains(variable)) {
            let error = Diagnostic::error(Code::Control, name.at, format!("`{}` may have no value here", name.text));
            self.report.add(error.label(variable, "declared here").help("assign it on every path that leads here"));
        }
    }

    fn assign(&mut self, target: &'a Expr) {
        let Some(variable) = target.as_name().and_then(|name| self.variable(name)) else { return self.expr(target) };
        self.paths.unassigned.remove(&variable);
        if !self.is_mutable[&variable] && self.paths.assigned.insert(variable, target.at).is_some() {
            self.assigned_twice(variable, target.at);
        }
    }

    fn assigned_twice(&mut self, variable: Span, at: Span) {
        let name = self.report.sources.text(variable);
        let error = Diagnostic::error(Code::ReadOnly, at, format!("`{name}` may have been assigned already"));
        let error = error.help(format!("a variable that changes is declared with `let mut {name}`"));
        self.report.add(error.label(variable, "declared here").replace(variable.before(), "mut "));
    }

    fn declare(&mut self, name: &Name, is_mutable: bool) {
        if self.is_mutable.len() == limits::DEFERRED {
            let message = format!("over {} variables here are declared with no value", limits::DEFERRED);
            return self.report.add(Diagnostic::error(Code::Limit, name.at, message));
        }
        self.is_mutable.insert(name.at, is_mutable);
        self.paths.unassigned.insert(name.at);
    }

    fn block(&mut self, block: &'a Block) {
        for stmt in &block.stmts {
            stmt.declared_type().into_iter().for_each(|ty| ty.names(&mut |name| self.read(name)));
            stmt.value().into_iter().for_each(|value| self.expr(value));
            if let Stmt::Declare(pattern, _) = stmt {
                pattern.names().into_iter().for_each(|(name, is_mutable)| self.declare(name, is_mutable));
            }
        }
        block.tail.iter().for_each(|tail| self.expr(tail));
    }

    /// Follows two ways from here, and joins them.
    fn either(&mut self, first: impl FnOnce(&mut Self), second: impl FnOnce(&mut Self)) {
        let before = self.paths.clone();
        first(self);
        let after_first = std::mem::replace(&mut self.paths, before);
        second(self);
        self.paths.join(after_first);
    }

    /// A loop that `can_end` may do so before any trip.
    fn repeat(&mut self, label: Option<&'a Name>, test: Option<&'a Expr>, can_end: bool, body: &'a Block) {
        let outer = self.paths.unassigned.clone();
        test.into_iter().for_each(|test| self.expr(test));
        let ended = can_end.then(|| self.paths.clone());
        self.loops.push(OpenLoop { label, broken: Paths::default(), continued: Paths::default() });
        self.block(body);
        let OpenLoop { broken, mut continued, .. } = self.loops.pop().expect("pushed above");
        continued.join(std::mem::replace(&mut self.paths, broken));
        for (variable, at) in continued.assigned.into_iter().filter(|(variable, _)| outer.contains(variable)) {
            if body.at.start < at.start || test.is_some_and(|test| test.at.start <= at.start) {
                self.assigned_twice(variable, at);
            }
        }
        ended.into_iter().for_each(|ended| self.paths.join(ended));
    }

    fn jump(&mut self, label: Option<&Name>, is_break: bool) {
        let paths = std::mem::take(&mut self.paths);
        let is_named = |open: &&mut OpenLoop| label.is_none_or(|it| open.label.is_some_and(|own| own.text == it.text));
        if let Some(open) = self.loops.iter_mut().rfind(is_named) {
            if is_break { &mut open.broken } else { &mut open.continued }.join(paths);
        }
    }

    fn expr(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Name(name) => self.read(name),
            ExprKind::Assign(None, target, value) => {
                self.expr(value);
                target.targets().into_iter().for_each(|target| self.assign(target));
            }
            ExprKind::Binary(Operator::AndThen | Operator::OrElse, left, right) => {
                self.expr(left);
                self.either(|this| this.expr(right), |_| {});
            }
            ExprKind::If(test, then, otherwise) => {
                self.expr(test);
                self.either(|this| this.block(then), |this| otherwise.iter().for_each(|it| this.expr(it)));
            }
            ExprKind::For(each) => {
                self.expr(&each.over);
                self.repeat(each.label.as_ref(), None, true, &each.body);
            }
            ExprKind::While(label, test, body) => self.repeat(label.as_ref(), test.as_deref(), test.is_some(), body),
            _ => {
                for part in expr.parts() {
                    match part {
                        Part::Expr(expr) => self.expr(expr),
                        Part::Block(block) => self.block(block),
                    }
                }
            }
        }
        match &expr.kind {
            ExprKind::Break(label, _) => self.jump(label.as_ref(), true),
            ExprKind::Continue(label) => self.jump(label.as_ref(), false),
            ExprKind::Return(_) => self.paths = Paths::default(),
            _ => {}
        }
    }
}
