//! One assembled file: sections, symbols, and the expressions that wait for addresses.

use crate::error::{Diagnostic, Line, Origin, excerpt};
use crate::expr::{Expr, Unknown, Value};
use crate::limits::{Budget, check_depth};
use codelet_ir::isa::Lane;
use codelet_ir::vliw::Bundle;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Object {
    pub sections: Vec<Section>,
    pub symbols: Symbols,
    /// By the name of a symbol or of a section.
    pub stack_usage: FxHashMap<String, u32>,
    pub remarks: Vec<Diagnostic>,
}

pub struct Section {
    pub name: String,
    pub is_code: bool,
    /// False for what only tools read, such as debugging information.
    pub is_loaded: bool,
    pub align: u32,
    pub size: u32,
    pub slots: Vec<Slot>,
    /// As long as the last data in the section needs.
    pub data: Vec<u8>,
    pub open_data: Vec<OpenData>,
    /// Where it was last added to.
    pub origin: Origin,
}

/// A lone instruction or a bundle.
pub struct Slot {
    pub offset: u32,
    pub bundle: Bundle,
    pub open: Vec<OpenOperand>,
    pub origin: Origin,
    pub is_padding: bool,
    pub is_supervisor: bool,
    /// Whether the rules of `rpt` hold here.
    pub is_checked: bool,
}

/// An operand that holds 0 until the linker knows its value.
pub struct OpenOperand {
    pub lane: Lane,
    pub position: usize,
    pub value: Expr,
    pub line: Line,
}

pub struct OpenData {
    pub offset: u32,
    pub bytes: usize,
    pub value: Expr,
    pub line: Line,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Binding {
    #[default]
    Local,
    Weak,
    Global,
}

pub enum Definition {
    Label(Value),
    Value(Value),
    /// An assignment whose value was not known where it stood.
    Later(Expr),
}

pub struct Symbol {
    pub name: String,
    pub binding: Binding,
    pub definition: Option<(Definition, Origin)>,
}

/// A name that is given a new value becomes a new symbol, so earlier uses keep the old one.
#[derive(Default)]
pub struct Symbols {
    pub all: Vec<Symbol>,
    current: FxHashMap<String, usize>,
}

impl Symbols {
    /// The symbol that `name` means now.
    pub fn named(&mut self, name: &str) -> usize {
        self.current.get(name).copied().unwrap_or_else(|| self.fresh(name))
    }

    pub fn fresh(&mut self, name: &str) -> usize {
        let old = self.current.insert(name.into(), self.all.len());
        let binding = old.map_or(Binding::Local, |old| std::mem::take(&mut self.all[old].binding));
        self.all.push(Symbol { name: name.into(), binding, definition: None });
        self.all.len() - 1
    }

    pub fn find_defined(&self, name: &str) -> Option<usize> {
        self.current.get(name).copied().filter(|&index| self.all[index].definition.is_some())
    }

    /// Whether this file uses `name` without defining it.
    pub fn lacks(&self, name: &str) -> bool {
        self.current.get(name).is_some_and(|&index| self.all[index].definition.is_none())
    }

    /// Labels cannot be defined again; assigned names can, by another assignment.
    pub fn define(&mut self, name: &str, definition: Definition, at: &Origin) -> Result<(), String> {
        let mut index = self.named(name);
        if let Some((old, first)) = &self.all[index].definition {
            if [old, &definition].iter().any(|definition| matches!(definition, Definition::Label(_))) {
                return Err(format!("`{}` is already defined, at {first}", excerpt(name)));
            }
            index = self.fresh(name);
        }
        self.all[index].definition = Some((definition, at.clone()));
        Ok(())
    }

    /// The value of `expr` from what this file has defined so far.
    pub fn evaluate(&self, expr: &Expr, budget: &Budget, depth: usize) -> Result<Value, Unknown> {
        enter(expr, budget, depth)?;
        let mut symbol = |index: usize| match &self.all[index].definition {
            Some((Definition::Label(value) | Definition::Value(value), _)) => Ok(*value),
            Some((Definition::Later(expr), _)) => self.evaluate(expr, budget, depth + 1),
            None => Err(Unknown::NotYet),
        };
        expr.evaluate(&mut symbol, &mut |value| value)
    }
}

/// Pays for evaluating `expr`, which symbols may have led to through `depth` others.
pub fn enter(expr: &Expr, budget: &Budget, depth: usize) -> Result<(), Unknown> {
    check_depth(depth, "the definitions of symbols refer to themselves, or")
        .and_then(|()| budget.spend(8 * expr.size()))
        .map_err(Unknown::Never)
}

/// Stores `value` in all of `bytes`, little-endian, if it fits as a signed or an unsigned number.
pub fn store(bytes: &mut [u8], value: i64) -> Result<(), String> {
    let bits = 8 * bytes.len() as u32;
    if bits < 64 && !(-(1 << (bits - 1))..1 << bits).contains(&value) {
        return Err(format!("{value} does not fit in {bits} bits"));
    }
    bytes.copy_from_slice(&value.to_le_bytes()[..bytes.len()]);
    Ok(())
}
