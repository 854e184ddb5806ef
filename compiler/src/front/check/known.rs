//! Constant propagation: what is known of a value before anything runs.
//!
//! Types depend on it, since a constant condition drops a branch and a slice of constant length can be an array.
//! A scalar is known as a *term*: a folded expression over constants and symbols. So `x[p..p + 4]` has four
//! elements, whatever `p` is. Terms are never emitted.

use super::tree::Table;
use super::types::Ty;
use crate::front::fold;
use codelet_ir::loops::{Array, Expr, ExprKind, LocalId, Place, Var};
use codelet_ir::types::Type;

/// A `Var` in it is a symbol for one value, and a `Load` for what some memory holds at one time.
pub type Term = Expr;

/// A larger term is replaced by a symbol.
const MOST_NODES: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Known {
    Nothing,
    Scalar(Term),
    /// What the name of a scalar that can change is bound to. Each use finds a term for its present value.
    Variable {
        in_memory: bool,
    },
    Memory(Box<Memory>),
}

/// An array, a record, a slice or a vector of vectors.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Memory {
    /// Equal terms are the same memory.
    pub address: Term,
    pub table: Option<Table>,
    /// `None` for a record or a bare pointer.
    pub len: Option<Term>,
    pub row_len: RowLength,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum RowLength {
    /// There are no rows, or they are bare pointers.
    Absent,
    Shared(Term),
    Stored,
    /// The sides after the first, of an array that has several.
    Sides(Vec<Term>),
}

impl Known {
    /// An array or a record.
    pub fn object(ty: &Ty, address: Term, table: Option<Table>) -> Known {
        let len = if let Ty::Array(_, len) = ty { Some(fold::number(*len)) } else { None };
        Known::Memory(Box::new(Memory { address, table, len, row_len: RowLength::Absent }))
    }

    pub fn slice(address: Term, table: Option<Table>, len: Option<Term>) -> Known {
        Known::Memory(Box::new(Memory { address, table, len, row_len: RowLength::Absent }))
    }

    /// A view with one side or more.
    pub fn view(address: Term, mut sides: Vec<Term>) -> Known {
        let len = Some(sides.remove(0));
        let row_len = if sides.is_empty() { RowLength::Absent } else { RowLength::Sides(sides) };
        Known::Memory(Box::new(Memory { address, table: None, len, row_len }))
    }

    pub fn inner_sides(&self) -> &[Term] {
        match self.memory() {
            Some(Memory { row_len: RowLength::Sides(sides), .. }) => sides,
            _ => &[],
        }
    }

    pub fn as_const(&self) -> Option<u32> {
        if let Known::Scalar(term) = self { term.as_const() } else { None }
    }

    pub fn memory(&self) -> Option<&Memory> {
        if let Known::Memory(memory) = self { Some(memory) } else { None }
    }

    pub fn len(&self) -> Option<&Term> {
        self.memory()?.len.as_ref()
    }

    pub fn table(&self) -> Option<&Table> {
        self.memory()?.table.as_ref()
    }

    pub fn terms_mut(&mut self) -> Vec<&mut Term> {
        match self {
            Known::Scalar(term) => vec![term],
            Known::Memory(memory) => {
                let row_len = match &mut memory.row_len {
                    RowLength::Shared(len) => std::slice::from_mut(len),
                    RowLength::Sides(sides) => sides,
                    RowLength::Absent | RowLength::Stored => &mut [],
                };
                [&mut memory.address].into_iter().chain(&mut memory.len).chain(row_len).collect()
            }
            Known::Nothing | Known::Variable { .. } => Vec::new(),
        }
    }
}

/// The symbols of one instance.
#[derive(Default)]
pub struct Symbols {
    count: u32,
    /// How many things so far need a statement. Variables and memory keep their values while it stays the same.
    pub statements: u32,
}

impl Symbols {
    /// Leaves the first `count` symbols to the arguments.
    pub fn after(count: u32) -> Symbols {
        Symbols { count, statements: 0 }
    }

    pub fn fresh(&mut self, ty: Type) -> Term {
        self.count += 1;
        Expr::var(ty, Var(self.count - 1))
    }

    pub fn bounded(&mut self, term: Term) -> Term {
        if fold::is_larger(&term, MOST_NODES) { self.fresh(term.ty) } else { term }
    }

    /// What part `index` of the memory at `address` holds now.
    pub fn load(&mut self, ty: Type, address: Term, index: Term) -> Term {
        self.bounded(load_at(self.statements, ty, address, index))
    }

    /// The address of part `index` of the memory at `address`.
    pub fn part(&mut self, address: Term, index: Term) -> Term {
        self.bounded(load_at(0, Type::U32, address, index))
    }

    /// A term of a function with no statements, as a caller that passes `inputs` sees it.
    pub fn substitute(&mut self, term: &Term, inputs: &[Term]) -> Term {
        let mut term = term.clone();
        term.rewrite(&mut |part| match &mut part.kind {
            ExprKind::Var(var) => *part = inputs.get(var.0 as usize).cloned().unwrap_or_else(|| self.fresh(part.ty)),
            ExprKind::Load(place) => place.array = Array::Local(LocalId(self.statements)),
            _ => {}
        });
        self.bounded(term)
    }
}

fn load_at(time: u32, ty: Type, address: Term, index: Term) -> Term {
    Expr::new(ty, ExprKind::Load(Box::new(Place { array: Array::Local(LocalId(time)), row: Some(address), index })))
}

/// Replaces each term that is not constant by a numbered symbol, so that calls which differ only in such terms have
/// equal arguments. Gives the term for each number.
pub fn generalise<'k>(arguments: impl Iterator<Item = &'k mut Known>) -> Vec<Term> {
    let mut inputs: Vec<Term> = Vec::new();
    for term in arguments.flat_map(Known::terms_mut).filter(|term| term.as_const().is_none()) {
        let number = inputs.iter().position(|input| input == term).unwrap_or_else(|| {
            inputs.push(term.clone());
            inputs.len() - 1
        });
        *term = Expr::var(term.ty, Var(number as u32));
    }
    inputs
}
