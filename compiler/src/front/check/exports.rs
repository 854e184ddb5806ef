//! Finds the instances that a program exports, and checks each as an entry point.

use super::instances::GenericArgument;
use super::resolve::Meaning;
use super::tree::{Body, Entry, Field, Interface};
use super::types::Ty;
use super::{Check, Checker, Mode, both, used_here};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::syntax::ast::{Export, Function, FunctionKind, Item};
use codelet_ir::signature::Kind;
use codelet_ir::types::Type;
use rustc_hash::FxHashSet;

/// A type or constant parameter as part of a name off the tile, and as a C++ template argument.
fn spell(value: &GenericArgument) -> (String, String) {
    const CPP: [&str; 9] =
        ["bool", "unsigned char", "signed char", "unsigned short", "short", "unsigned int", "int", "half", "float"];
    let text = match value {
        GenericArgument::Type(Ty::Scalar(ty)) => return (ty.to_string(), CPP[*ty as usize].to_owned()),
        GenericArgument::Type(ty) => ty.to_string(),
        GenericArgument::Constant(Type::Bool, bits) => (*bits == 1).to_string(),
        GenericArgument::Constant(ty, bits) => ty.integer(*bits).to_string().replace('-', "m"),
    };
    (text.clone(), text)
}

impl<'a> Checker<'a> {
    /// Checks the main file's exports, in its order. One that has no tree is given by its place.
    pub(super) fn exports(&mut self) -> Vec<Result<Entry, Span>> {
        let items = || self.program.own_items();
        let named = items().filter_map(|item| if let Item::Export(export) = item { Some(&export.name) } else { None });
        let named: FxHashSet<&str> = named.map(|name| name.text.as_str()).collect();
        let mut entries = Vec::new();
        for item in items() {
            let (function, export) = match item {
                Item::Export(export) if let Some(function) = self.exported(export) => (function, Some(export)),
                Item::Function(function)
                    if function.kind != FunctionKind::Fn
                        && function.generics.is_empty()
                        && !named.contains(function.name.text.as_str()) =>
                {
                    (&**function, None)
                }
                _ => continue,
            };
            let outcome = self.root(function.name.at, Mode::default(), |this| this.entry(function, export));
            entries.push(self.report(outcome).ok_or(function.name.at));
        }
        entries
    }

    fn exported(&mut self, export: &Export) -> Option<&'a Function> {
        let name = &export.name;
        match self.names.meaning(name) {
            Meaning::Item(Item::Function(function)) => return Some(function),
            Meaning::Unresolved => {}
            _ => {
                let message = format!("there is no vertex or function `{}`", name.text);
                self.diagnostics.push(Diagnostic::error(Code::UnknownName, name.at, message));
            }
        }
        None
    }

    fn entry(&mut self, function: &'a Function, export: Option<&'a Export>) -> Check<Entry> {
        let at = export.map_or(function.name.at, |export| export.at);
        // A constant in the export may call the function that is exported.
        let open = std::mem::take(&mut self.open);
        let generics = self.given_generics(function, export.map_or(&[], |export| &export.arguments));
        self.open = open;
        let generics = generics?;
        if let Some(missing) = function.generics.get(generics.len()) {
            let message = format!("this export does not say what `{}` is", missing.name.text);
            return self.fail(Diagnostic::error(Code::Arguments, at, message).label(missing.name.at, "declared here"));
        }
        let (name, export) = self.export_names(function, export, &generics)?;
        for (generic, value) in function.generics.iter().zip(&generics) {
            self.bind_generic(generic, value);
            self.check_bounds(generic, value, at)?;
        }
        self.instantiated.insert(function.name.at);
        let checked = self.entry_point(function);
        if !generics.is_empty() {
            for mistake in self.pass.findings.mistakes.iter_mut().filter(|mistake| mistake.is_own) {
                mistake.diagnostic.labels.push((at, used_here(&function.name.text)));
            }
        }
        checked.map(|(interface, body)| Entry { name, export, at, interface, body })
    }

    /// Checks a vertex or an exported function whose type and constant parameters are bound.
    pub(super) fn entry_point(&mut self, function: &'a Function) -> Check<(Interface, Option<Body>)> {
        self.pass.is_generic = !function.generics.is_empty();
        let interface = self.fields(&function.params).and_then(|fields| self.interface(function, fields));
        for param in function.params.iter().filter(|param| param.is_mutable && param.access.is_none()) {
            if let Ok(member) = self.local(param.name.at) {
                self.declare(&param.name, true, &member);
            }
        }
        let body = function.body.as_ref().map(|body| self.function_body(function, body).map(|(body, _)| body));
        let (mut interface, body) = both(interface, body.transpose())?;
        if let Some(wait) = self.pass.findings.first_wait {
            if function.kind == FunctionKind::MultiVertex {
                let error =
                    Diagnostic::error(Code::Export, wait, "the workers of a `multi vertex` cannot wait for each other");
                return self.fail(error.label(function.name.at, "declared here").help("make it a `supervisor vertex`"));
            }
            interface.kind = self.kind(function, &interface.fields, true)?;
        }
        Ok((interface, body))
    }

    fn interface(&mut self, function: &'a Function, fields: Vec<Field>) -> Check<Interface> {
        let (mut apart, mut requires) = (Vec::new(), Vec::new());
        let mut kind = self.kind(function, &fields, function.is_supervisor);
        for condition in function.requires.iter().flat_map(|condition| condition.conjuncts()) {
            let added = self.as_statement(condition, |this| match condition.as_call("apart") {
                Some(names) => this.apart(&function.params, names).map(|pairs| apart.extend(pairs)),
                None => this.requirement(condition).map(|fact| requires.push(fact)),
            });
            kind = both(kind, added).map(|(kind, ())| kind);
        }
        Ok(Interface { name_at: function.name.at, kind: kind?, fields, apart, requires })
    }

    fn kind(&mut self, function: &'a Function, fields: &[Field], is_supervisor: bool) -> Check<Kind> {
        if function.kind == FunctionKind::Fn {
            let mut in_order: Vec<&Field> = fields.iter().collect();
            in_order.sort_by_key(|field| field.id);
            let declared: Vec<_> = in_order.into_iter().map(|field| field.declared.clone()).collect();
            let convention = self.convention(function, &declared, is_supervisor)?;
            return Ok(if is_supervisor { Kind::SupervisorFunction(convention) } else { Kind::Function(convention) });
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
        Ok(match function.kind {
            _ if is_supervisor => Kind::Supervisor,
            FunctionKind::MultiVertex => Kind::MultiVertex,
            _ => Kind::Vertex,
        })
    }

    /// The name off the tile, and the exported one.
    fn export_names(
        &mut self,
        function: &Function,
        export: Option<&Export>,
        generics: &[GenericArgument],
    ) -> Check<(String, String)> {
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
