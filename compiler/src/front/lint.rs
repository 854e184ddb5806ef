//! Warnings, and the unknown names in code that no instance reaches.

use super::lower::builtin_names;
use super::program::{Program, defined_twice};
use super::syntax::ast::{self, Binding, ExprKind, Function, FunctionKind, Item, Length, Name, TypeExpr, TypeKind};
use super::syntax::visit::Part;
use crate::diagnostics::{Code, Diagnostic, Report};
use codelet_ir::loops::{self, Array, Kernel, StmtKind, walk};
use codelet_ir::signature::Access;
use codelet_ir::types::Type;
use rustc_hash::{FxHashMap, FxHashSet};

struct Local<'a> {
    name: &'a Name,
    /// What to call it in a warning; `None` if it may go unused.
    what: Option<&'static str>,
}

struct Resolver<'a> {
    program: &'a Program,
    locals: Vec<Local<'a>>,
    /// For each name, its places in `locals`.
    visible: FxHashMap<&'a str, Vec<usize>>,
    used_items: FxHashSet<&'a str>,
    found: Vec<Diagnostic>,
}

/// Reports unused items. Gives the main file's functions that nothing calls or exports, and the remarks on other names.
pub fn check_names<'a>(program: &'a Program, report: &mut Report) -> (Vec<&'a Function>, Vec<Diagnostic>) {
    let (locals, visible, used_items, found) = Default::default();
    let mut resolver = Resolver { program, locals, visible, used_items, found };
    program.items.iter().for_each(|item| resolver.item(item));
    let own = || program.items.iter().filter(|item| item.name().is_none_or(|name| name.at.file == 0));
    // A file with no entry point is there to be imported.
    let is_library = !own().any(|item| match item {
        Item::Function(function) => function.kind != FunctionKind::Fn || function.link.is_some(),
        Item::Export(export) => export.at.file == 0,
        _ => false,
    });
    let mut unused = Vec::new();
    for item in own() {
        let Some(name) = item.name().filter(|name| !resolver.used_items.contains(name.text.as_str())) else { continue };
        let warning = |why: &str| Diagnostic::warning(Code::Unused, name.at, format!("`{}` is never {why}", name.text));
        let warning = match item {
            Item::Function(function) if function.kind == FunctionKind::Fn => {
                unused.push(&**function);
                warning("called or exported")
            }
            Item::Function(function) if function.generics.is_empty() => continue,
            Item::Function(_) => warning("exported").help(format!("name an instance: `export {}<...>;`", name.text)),
            _ => warning("used"),
        };
        if !is_library && !name.text.starts_with('_') {
            report.add(warning);
        }
    }
    (unused, resolver.found)
}

impl<'a> Resolver<'a> {
    fn define(&mut self, name: &'a Name, what: Option<&'static str>) {
        self.visible.entry(&name.text).or_default().push(self.locals.len());
        self.locals.push(Local { name, what });
    }

    fn scoped(&mut self, step: impl FnOnce(&mut Self)) {
        let outer = self.locals.len();
        step(self);
        for Local { name, what } in self.locals.split_off(outer) {
            self.visible.entry(&name.text).or_default().pop();
            if let Some(what) = what.filter(|_| !name.text.starts_with('_') && name.at.file == 0) {
                let warning = Diagnostic::warning(Code::Unused, name.at, format!("unused {what} `{}`", name.text));
                self.found.push(warning.help(format!("if that is intended, call it `_{}`", name.text)));
            }
        }
    }

    fn mention(&mut self, name: &'a Name) {
        match self.visible.get(name.text.as_str()).and_then(|places| places.last()) {
            Some(&place) => self.locals[place].what = None,
            None => self.mention_item(name),
        }
    }

    fn mention_item(&mut self, name: &'a Name) {
        let text = name.text.as_str();
        self.used_items.insert(text);
        let mut predefined = builtin_names().chain(["WORKERS", "rev", "step_by", "iter", "apart"]);
        let is_local = self.visible.get(text).is_some_and(|places| !places.is_empty());
        if !is_local
            && self.program.item(text).is_none()
            && Type::from_name(text).is_none()
            && !predefined.any(|known| known == text)
        {
            self.found.push(Diagnostic::error(Code::UnknownName, name.at, format!("unknown name `{text}`")));
        }
    }

    fn item(&mut self, item: &'a Item) {
        match item {
            Item::Import(_) => {}
            Item::Const(binding) => self.binding(binding),
            Item::Record(record) => record.members.iter().for_each(|(_, ty)| self.ty(ty)),
            Item::Function(function) => self.scoped(|this| this.function(function)),
            Item::Export(export) => {
                self.mention(&export.name);
                export.arguments.iter().for_each(|argument| self.expr(argument));
            }
        }
    }

    fn function(&mut self, function: &'a Function) {
        let noun = if function.kind == FunctionKind::Fn { "parameter" } else { "field" };
        // A vertex's parameter may only tell its classes apart, and an unused output has its own warning.
        let generics = function.generics.iter().map(|generic| (&generic.name, false));
        let is_output = |param: &ast::Param| param.access == Some(Access::Out) && function.kind != FunctionKind::Fn;
        let params = function.params.iter().map(|param| (&param.name, function.body.is_some() && !is_output(param)));
        for (name, needs_use) in generics.chain(params) {
            if let Some(&first) = self.visible.get(name.text.as_str()).and_then(|places| places.first()) {
                self.found.push(defined_twice(name, self.locals[first].name.at));
            }
            self.define(name, needs_use.then_some(noun));
        }
        for generic in &function.generics {
            generic.bounds.iter().for_each(|bound| self.mention(bound));
            generic.constant.iter().for_each(|ty| self.ty(ty));
        }
        function.params.iter().map(|param| &param.ty).chain(&function.result).for_each(|ty| self.ty(ty));
        function.requires.iter().chain(&function.scratch).for_each(|expr| self.expr(expr));
        function.body.iter().for_each(|body| self.block(body));
    }

    fn ty(&mut self, ty: &'a TypeExpr) {
        ty.like.iter().for_each(|name| self.mention(name));
        ty.align.iter().for_each(|align| self.expr(align));
        match &ty.kind {
            TypeKind::Named(name) => self.mention(name),
            TypeKind::Vector(element, len) => {
                self.ty(element);
                if let Length::Given(len) = len {
                    self.expr(len);
                }
            }
        }
    }

    fn binding(&mut self, binding: &'a Binding) {
        binding.ty.iter().for_each(|ty| self.ty(ty));
        self.expr(&binding.value);
    }

    fn block(&mut self, block: &'a ast::Block) {
        self.scoped(|this| {
            for stmt in &block.stmts {
                match stmt {
                    ast::Stmt::Let(binding) | ast::Stmt::Const(binding) => {
                        this.binding(binding);
                        this.define(
                            &binding.name,
                            Some(if let ast::Stmt::Let(_) = stmt { "variable" } else { "constant" }),
                        );
                    }
                    ast::Stmt::Expr(expr) => {
                        if let ExprKind::Binary(..) | ExprKind::Index(..) | ExprKind::Name(_) = expr.kind {
                            this.found.push(Diagnostic::warning(Code::Unused, expr.at, "this value is not used"));
                        }
                        this.expr(expr);
                    }
                }
            }
            block.tail.iter().for_each(|tail| this.expr(tail));
        });
    }

    fn expr(&mut self, expr: &'a ast::Expr) {
        match &expr.kind {
            ExprKind::Name(name) | ExprKind::Associated(name, _) | ExprKind::Record(name, _) => self.mention(name),
            ExprKind::Call(call) => self.mention_item(&call.name),
            ExprKind::For(each) => {
                self.expr(&each.over);
                return self.scoped(|this| {
                    this.define(&each.variable, Some("variable"));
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

/// Warns of each `out` field that is never written, or is read before any store to it.
pub fn check_outputs(kernel: &Kernel, report: &mut Report) {
    let Some(body) = &kernel.body else { return };
    let (mut written, mut early_reads) = (FxHashSet::default(), FxHashMap::default());
    walk(body, &mut |stmt| {
        let stored = if let StmtKind::Store(place, _) = &stmt.kind { Some(place) } else { None };
        let mut note = |part: &loops::Expr| {
            if let loops::ExprKind::Load(place) = &part.kind
                && let Array::Field(id) = place.array
            {
                // A narrow member of a record is stored by reading the rest of its unit.
                let field = kernel.signature.field(id);
                let is_mixed = field
                    .record
                    .iter()
                    .flat_map(|record| &record.members)
                    .any(|member| member.ty.size() < field.ty.size());
                if !(written.contains(&place.array) || is_mixed && stored == Some(place)) {
                    early_reads.entry(id).or_insert(stmt.at);
                }
            }
        };
        stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut note));
        written.extend(stored.map(|place| place.array));
    });
    for (id, field) in
        kernel.signature.field_ids().zip(&kernel.signature.fields).filter(|(_, field)| field.access == Access::Out)
    {
        let declared = report.sources.word(field.at);
        if let Some(&at) = early_reads.get(&id) {
            let message = format!("the `out` field `{}` is read before it is written", field.name);
            let warning = Diagnostic::warning(Code::OutField, report.sources.span(at), message);
            report.add(warning.label(declared, "this holds no defined value on entry").help("declare it as `inout`"));
        } else if !written.contains(&Array::Field(id)) {
            report.add(Diagnostic::warning(
                Code::OutField,
                declared,
                format!("the `out` field `{}` is never written", field.name),
            ));
        }
    }
}
