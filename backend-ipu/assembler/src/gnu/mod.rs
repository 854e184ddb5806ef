//! Assembles preprocessed text in one pass, in the GNU dialect of Graphcore's assembler.
//!
//! In:  lines from the preprocessor.
//! Out: an [`Object`].
//!
//! Macros are expanded as they are met, because `.if` may ask where the next instruction will lie.

mod control;
mod directives;
mod instructions;
mod macros;
mod text;

pub use instructions::immediate;

use crate::error::{Error, Line, Origin, excerpt};
use crate::expr::{Dialect, Expr, Scope, Term, Unknown, Value};
use crate::limits::Budget;
use crate::object::{Definition, Object, Section};
use crate::preprocess::{Conditions, Preprocessed};
use codelet_ir::isa::{Mode, csr};
use codelet_ir::target::Target;
use instructions::OpenBundle;
use macros::{Input, Macro};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use text::head;

/// What the directives of Graphcore's assembler have switched on.
#[derive(Default)]
struct Switches {
    supervisor: bool,
    optimize: bool,
    any_mode: bool,
    any_repeat: bool,
    any_bundle: bool,
}

struct Assembler {
    target: Target,
    object: Object,
    input: Input,
    conditions: Conditions,
    macros: FxHashMap<String, Rc<Macro>>,
    budget: Budget,
    switches: Switches,
    section: usize,
    previous_section: usize,
    section_stack: Vec<usize>,
    sections_by_name: FxHashMap<String, usize>,
    /// The bytes in all sections.
    total_bytes: u64,
    bundle: Option<OpenBundle>,
}

pub fn run(text: Preprocessed, target: Target) -> Result<Object, Error> {
    let object = Object { remarks: text.remarks, ..Object::default() };
    let Some(first) = text.lines.first() else { return Ok(object) };
    let budget = Budget::new();
    let mut assembler = Assembler {
        target,
        object,
        input: Input::new(&text.lines, &budget)?,
        conditions: Conditions::default(),
        macros: FxHashMap::default(),
        budget,
        switches: Switches::default(),
        section: 0,
        previous_section: 0,
        section_stack: Vec::new(),
        sections_by_name: FxHashMap::default(),
        total_bytes: 0,
        bundle: None,
    };
    assembler.enter_section(".text", true, &first.origin);
    while let Some(line) = assembler.input.next() {
        assembler.statement(&line).map_err(|message| line.error(message))?;
    }
    assembler.conditions.finish()?;
    match assembler.bundle {
        Some(bundle) => Err(bundle.origin.error("this bundle has no `}`")),
        None => Ok(assembler.object),
    }
}

impl Assembler {
    fn statement(&mut self, line: &Line) -> Result<(), String> {
        let (mut word, mut rest) = head(&line.text);
        while self.conditions.is_active() && !word.is_empty() && rest.starts_with(':') {
            self.label(word, &line.origin)?;
            (word, rest) = head(rest[1..].trim_start());
        }
        if self.condition(word, rest, &line.origin)? || !self.conditions.is_active() {
            return Ok(());
        }
        match (word, rest) {
            ("", "") => Ok(()),
            ("", "{") => self.open_bundle(&line.origin),
            ("", "}") => self.close_bundle(),
            ("", _) => Err(format!("a statement cannot start with `{}`", excerpt(rest))),
            _ if rest.starts_with('=') => self.assign(word, &rest[1..], &line.origin),
            _ => match self.macros.get(word).cloned() {
                Some(called) => {
                    let values = called.bind(rest, &self.budget)?;
                    self.call(&called, std::iter::once(values), &line.origin)
                }
                None if word.starts_with('.') => self.directive(&word.to_ascii_lowercase(), rest, line),
                None => self.instruction(word, rest, line),
            },
        }
    }

    fn label(&mut self, name: &str, at: &Origin) -> Result<(), String> {
        self.budget.spend(64)?;
        self.outside_bundle("a label")?;
        let definition = Definition::Label(self.here());
        let symbols = &mut self.object.symbols;
        if !name.starts_with(|c: char| c.is_ascii_digit()) {
            return symbols.define(name, definition, at);
        } else if !name.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(format!("`{}` is neither a name nor a number", excerpt(name)));
        }
        // This is what `1f` has meant so far, and what `1b` means from now on.
        let (forward, backward) = (format!("{name}f"), format!("{name}b"));
        symbols.define(&forward, definition, at)?;
        symbols.fresh(&forward);
        let here = Definition::Value(self.here());
        self.object.symbols.define(&backward, here, at)
    }

    fn assign(&mut self, name: &str, text: &str, at: &Origin) -> Result<(), String> {
        if name == "." || head(name) != (name, "") || !name.starts_with(|c: char| !c.is_ascii_digit()) {
            return Err(format!("`{}` cannot be given a value", excerpt(name)));
        }
        let expr = self.expression(text)?;
        let definition = self.value(&expr)?.map_or(Definition::Later(expr), Definition::Value);
        self.object.symbols.define(name, definition, at)
    }

    fn outside_bundle(&self, what: &str) -> Result<(), String> {
        if self.bundle.is_some() { Err(format!("{what} cannot stand inside a bundle")) } else { Ok(()) }
    }

    fn here(&self) -> Value {
        Value { section: Some(self.section), offset: self.object.sections[self.section].size.into() }
    }

    fn current(&mut self) -> &mut Section {
        &mut self.object.sections[self.section]
    }

    fn enter_section(&mut self, name: &str, is_code: bool, at: &Origin) {
        let sections = &mut self.object.sections;
        let index = *self.sections_by_name.entry(name.into()).or_insert_with(|| {
            let (slots, data, open_data) = Default::default();
            sections.push(Section {
                name: name.into(),
                is_code,
                is_loaded: true,
                align: 1,
                size: 0,
                slots,
                data,
                open_data,
                origin: at.clone(),
            });
            sections.len() - 1
        });
        self.previous_section = std::mem::replace(&mut self.section, index);
    }

    /// Adds `bytes` to the current section, and returns their offset.
    fn grow(&mut self, bytes: u64, at: &Origin) -> Result<u32, String> {
        let memory = self.target.memory().len() as u64;
        self.total_bytes = self.total_bytes.saturating_add(bytes);
        if self.total_bytes > memory {
            return Err(format!("the sections outgrow the {memory} bytes of an {} tile", self.target));
        }
        let section = self.current();
        section.origin = at.clone();
        section.size += bytes as u32;
        Ok(section.size - bytes as u32)
    }

    fn expression(&mut self, text: &str) -> Result<Expr, String> {
        self.budget.spend(2 * text.len())?;
        Expr::parse(text, Dialect::Gnu, self)
    }

    /// `None` if it cannot be known yet.
    fn value(&self, expr: &Expr) -> Result<Option<Value>, String> {
        match self.object.symbols.evaluate(expr, &self.budget, 0) {
            Ok(value) => Ok(Some(value)),
            Err(Unknown::NotYet | Unknown::Undefined(_)) => Ok(None),
            Err(Unknown::Never(message)) => Err(message),
        }
    }

    fn number(&self, expr: &Expr) -> Result<Option<i64>, String> {
        Ok(self.value(expr)?.and_then(Value::as_number))
    }

    fn constant(&mut self, text: &str) -> Result<i64, String> {
        let expr = self.expression(text)?;
        self.number(&expr)?.ok_or_else(|| not_constant(text))
    }

    fn check_mode(&self, mode: Mode, what: impl FnOnce() -> String) -> Result<(), String> {
        let (wrong, directive) =
            if self.switches.supervisor { (Mode::Worker, ".worker") } else { (Mode::Supervisor, ".supervisor") };
        if mode == wrong && !self.switches.any_mode {
            Err(format!("`{}` is only for code under `{directive}`", what()))
        } else {
            Ok(())
        }
    }
}

fn not_constant(text: &str) -> String {
    format!("`{}` must be a constant that is known at this point", excerpt(text.trim()))
}

impl Scope for Assembler {
    fn term(&mut self, name: &str) -> Result<Term, String> {
        if name == "." {
            return Ok(Term::Value(self.here()));
        }
        if let Some((index, mode)) = name.strip_prefix('$').and_then(csr::from_name) {
            self.check_mode(mode, || name.into())?;
            if self.target < csr::since(index) {
                return Err(format!("`{name}` does not exist on {}: it came with {}", self.target, csr::since(index)));
            }
            return Ok(Term::Value(Value::number(csr::operand(index).into())));
        }
        let is_backward = name.starts_with(|c: char| c.is_ascii_digit()) && name.ends_with('b');
        if is_backward && self.object.symbols.find_defined(name).is_none() {
            return Err(format!("no label `{}:` comes before this line", excerpt(&name[..name.len() - 1])));
        }
        Ok(Term::Symbol(self.object.symbols.named(name)))
    }

    fn target(&self) -> Option<Target> {
        Some(self.target)
    }
}
