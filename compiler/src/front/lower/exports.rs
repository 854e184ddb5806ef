//! Finds the instances that a program exports, and makes a kernel of each.

use super::infer::Guesses;
use super::types::Ty;
use super::value::Value;
use super::{Failed, Lower, Lowerer};
use crate::diagnostics::{Code, Diagnostic, Report, Sources, Span};
use crate::front::limits;
use crate::front::program::Program;
use crate::front::syntax::ast::{self, Export, Function, FunctionKind, Item};
use codelet_ir::loops::{Block, ExprKind, Kernel, StmtKind, Var, walk, walk_exprs};
use codelet_ir::signature::{Field, Kind, Signature};
use codelet_ir::target::Target;
use codelet_ir::types::Type;
use codelet_ir::vliw;
use rustc_hash::{FxHashMap, FxHashSet};

/// Each walk settles at least one more link of a chain of guessed types.
const MOST_WALKS: u32 = 12;

struct Walks<'a> {
    program: &'a Program,
    sources: &'a Sources,
    target: Target,
    steps: u32,
    errors: Vec<Diagnostic>,
}

/// Lowers the main file's exports, in its order, and checks its constants, records and `unused` functions.
pub fn exports<'a>(program: &'a Program, unused: &[&'a Function], target: Target, report: &mut Report) -> Vec<Kernel> {
    let mut walks = Walks { program, sources: &report.sources, target, steps: 0, errors: Vec::new() };
    let in_main = |item: &&Item| item.name().is_none_or(|name| name.at.file == 0);
    let exports = || {
        program.items.iter().filter_map(|item| match item {
            Item::Export(export) if export.at.file == 0 => Some(export),
            _ => None,
        })
    };
    let named: FxHashSet<&str> = exports().map(|export| export.name.text.as_str()).collect();
    let mut kernels = Vec::new();
    for item in program.items.iter().filter(in_main) {
        let (function, export) = match item {
            Item::Export(export) if export.at.file == 0 => match walks.exported(export) {
                Some(function) => (function, Some(export)),
                None => continue,
            },
            Item::Function(function)
                if function.kind != FunctionKind::Fn
                    && function.generics.is_empty()
                    && !named.contains(function.name.text.as_str()) =>
            {
                (&**function, None)
            }
            _ => continue,
        };
        let at = export.map_or(function.name.at, |export| export.at);
        kernels.extend(walks.settled(at, |lowerer| lowerer.kernel(function, export)).map(|kernel| (kernel, at)));
    }
    walks.settled(Span::default(), |lowerer| {
        for item in program.items.iter().filter(in_main).filter(|item| matches!(item, Item::Const(_) | Item::Record(_)))
        {
            item.name().map(|name| lowerer.global(name, item));
        }
        Ok(())
    });
    for function in unused.iter().filter(|function| function.generics.is_empty()) {
        walks.settled(function.name.at, |lowerer| lowerer.check_unused(function));
    }
    let mut errors = walks.errors;
    errors.extend(clashes(&kernels));
    errors.into_iter().for_each(|error| report.add(error));
    kernels.into_iter().map(|(kernel, _)| kernel).collect()
}

fn clashes(kernels: &[(Kernel, Span)]) -> Vec<Diagnostic> {
    let mut seen = FxHashMap::default();
    let clash = |(kernel, at): &(Kernel, Span)| {
        let names = [(true, vliw::symbol(&kernel.signature)), (false, kernel.signature.name.clone())];
        let (name, first) = names.into_iter().find_map(|name| Some((name.1.clone(), seen.insert(name, *at)?)))?;
        Some(
            Diagnostic::error(Code::Export, *at, format!("`{name}` is exported twice"))
                .label(first, "first exported here"),
        )
    };
    kernels.iter().filter_map(clash).collect()
}

impl<'a> Walks<'a> {
    fn exported(&mut self, export: &Export) -> Option<&'a Function> {
        let name = &export.name;
        if let Some(Item::Function(function)) = self.program.item(&name.text) {
            return Some(function);
        }
        let error =
            Diagnostic::error(Code::UnknownName, name.at, format!("there is no vertex or function `{}`", name.text));
        self.errors.push(error.suggest(&name.text, self.program.names().filter(|other| *other != name.text)));
        None
    }

    /// Repeats a walk until it corrects no more guesses.
    fn settled<T>(&mut self, at: Span, walk: impl Fn(&mut Lowerer<'a>) -> Lower<T>) -> Option<T> {
        let mut guesses = Guesses::default();
        for _ in 0..MOST_WALKS {
            if self.steps > limits::STEPS {
                return None;
            }
            let mut lowerer = Lowerer::new(self.program, self.sources, self.target, guesses);
            let result = walk(&mut lowerer);
            self.steps += lowerer.steps;
            if self.steps > limits::STEPS {
                let message = format!("with every call inlined, this file has over {} expressions", limits::STEPS);
                self.errors.push(Diagnostic::error(Code::Limit, at, message));
                return None;
            }
            guesses = lowerer.guesses;
            if !std::mem::take(&mut guesses.changed) || lowerer.steps > limits::KERNEL_STEPS {
                let is_clean = lowerer.errors.is_empty();
                self.errors.extend(lowerer.errors);
                return result.ok().filter(|_| is_clean);
            }
        }
        let error = Diagnostic::error(Code::Type, at, "cannot work out the types of the variables here");
        self.errors.push(error.help("give some of them, as in `let mut k: u32 = 0;`"));
        None
    }
}

/// A type or constant parameter as part of a name off the tile, and as a C++ template argument.
fn spell(value: &Value) -> (String, String) {
    const CPP: [&str; 9] =
        ["bool", "unsigned char", "signed char", "unsigned short", "short", "unsigned int", "int", "half", "float"];
    let text = match value {
        Value::Type(Ty::Scalar(ty)) => return (ty.to_string(), CPP[*ty as usize].to_owned()),
        Value::Type(ty) => ty.to_string(),
        Value::Scalar(scalar) => match (scalar.expr.ty, scalar.expr.as_const().unwrap_or_default()) {
            (Type::Bool, bits) => (bits == 1).to_string(),
            (ty, bits) => ty.integer(bits).to_string(),
        },
        _ => String::new(),
    };
    (text.replace('-', "m"), text.replace('-', "m"))
}

/// Whether the workers differ in what they do.
fn uses_workers(body: &Block) -> bool {
    let mut found = false;
    walk_exprs(body, &mut |expr| found |= expr.kind == ExprKind::WorkerId);
    walk(body, &mut |stmt| found |= crate::front::order::shared_range(stmt).is_some());
    found
}

impl<'a> Lowerer<'a> {
    fn kernel(&mut self, function: &'a Function, export: Option<&'a Export>) -> Lower<Kernel> {
        let at = export.map_or(function.name.at, |export| export.at);
        let generics = self.given_generics(function, export.map_or(&[], |export| &export.arguments))?;
        if let Some(missing) = function.generics.get(generics.len()) {
            let error = Diagnostic::error(
                Code::Arguments,
                at,
                format!("this export does not say what `{}` is", missing.name.text),
            );
            return self.fail(error.label(missing.name.at, "declared here"));
        }
        let (name, export) = self.export_names(function, export, &generics)?;
        self.frame.call = Some((&function.name, if generics.is_empty() { function.name.at } else { at }));
        for (generic, value) in function.generics.iter().zip(generics) {
            self.bind_generic(generic, value, at)?;
        }
        self.at = self.sources.position(function.name.at);
        let Ok(fields) = self.fields(&function.params) else {
            function.body.as_ref().map(|body| self.function_body(function, body));
            return Err(Failed);
        };
        let kind = self.kind(function, &fields);
        let (requires, apart) = (Vec::new(), Vec::new());
        let mut signature = Signature { name, export, kind: Kind::Vertex, fields, requires, apart, at: self.at };
        for condition in function.requires.iter().flat_map(|condition| condition.conjuncts()) {
            self.requirement(&function.params, condition, &mut signature).ok();
        }
        self.at = signature.at;
        let (body, result) = match &function.body {
            Some(body) => self.entry_body(function, body).map(|(body, result)| (Some(body), result))?,
            None => (None, None),
        };
        signature.kind = match kind? {
            Kind::Vertex if body.as_ref().is_some_and(uses_workers) => Kind::MultiVertex,
            Kind::Function(_) if body.as_ref().is_some_and(uses_workers) => {
                let error = Diagnostic::error(Code::Export, at, "an exported function runs on one worker");
                return self.fail(error.help("`parallel` and `worker_id()` need a `vertex`"));
            }
            kind => kind,
        };
        Ok(Kernel {
            signature,
            vars: std::mem::take(&mut self.vars),
            locals: std::mem::take(&mut self.locals),
            body,
            result,
        })
    }

    fn entry_body(&mut self, function: &'a Function, body: &'a ast::Block) -> Lower<(Block, Option<Var>)> {
        for param in function.params.iter().filter(|param| param.is_mutable && param.access.is_none()) {
            let value = self.name(&param.name).and_then(|value| self.declare(&param.name, true, value))?;
            self.bind(&param.name, value);
        }
        let mut result = None;
        if let Value::Scalar(scalar) = self.function_body(function, body)? {
            let var = self.new_var("result", scalar.expr.ty, false);
            self.emit(StmtKind::Assign(var, scalar.expr));
            result = Some(var);
        }
        let mut body = self.table_stores();
        body.append(&mut self.block);
        Ok((body, result))
    }

    fn kind(&mut self, function: &'a Function, fields: &[Field]) -> Lower<Kind> {
        if function.kind == FunctionKind::Fn {
            return self.convention(function, fields).map(Kind::Function);
        }
        let registers = function.params.iter().filter_map(|param| param.register.as_ref());
        let preserved = function.preserves.iter().flatten().map(|run| &run.0);
        let mut clauses = registers.chain(&function.link).chain(preserved).map(|name| name.at);
        if let Some(at) = clauses.next().or(function.scratch.as_ref().map(|range| range.at)) {
            return self.error(Code::Convention, at, "only a `fn` has a calling convention");
        }
        if let Some(result) = &function.result {
            return self.error(Code::Type, result.at, "a vertex gives its results through `out` fields");
        }
        Ok(if function.kind == FunctionKind::MultiVertex { Kind::MultiVertex } else { Kind::Vertex })
    }

    /// The name off the tile, and the exported one.
    fn export_names(
        &mut self,
        function: &Function,
        export: Option<&Export>,
        generics: &[Value],
    ) -> Lower<(String, String)> {
        let (parts, arguments): (Vec<_>, Vec<_>) = generics.iter().map(spell).unzip();
        let name = [function.name.text.clone()].into_iter().chain(parts).collect::<Vec<_>>().join("_");
        let is_vertex = function.kind != FunctionKind::Fn;
        let Some(symbol) = export.and_then(|export| export.symbol.as_ref()) else {
            let is_template = is_vertex && !generics.is_empty();
            let class =
                if is_template { format!("{}<{}>", function.name.text, arguments.join(",")) } else { name.clone() };
            return Ok((name, class));
        };
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || is_vertex && ":<>, ".contains(c);
        let starts_well = symbol.text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if !starts_well || !symbol.text.chars().all(is_allowed) || symbol.text.replace("::", "").contains(':') {
            let wanted = if is_vertex { "a C++ class name, such as `lib::Name<float,2>`" } else { "a C identifier" };
            return self.error(Code::Export, symbol.at, format!("this must be {wanted}"));
        }
        Ok((name, symbol.text.clone()))
    }
}
