//! Lowers a typed tree to the Loop IR.
//!
//! In:  a checked entry point.
//! Out: a kernel with every call inlined. Slices, records and parameters exist only as `Value`s of this walk.
//!
//! The tree has no mistakes. What is reported here shows only in the inlined code, such as its size.

mod aggregates;
mod calls;
mod control;
mod draws;
mod emit;
mod entry;
mod exprs;
mod loops;
mod memory;
mod print;
mod products;
mod reductions;
mod slices;
mod value;

pub use entry::kernel;

use super::limits;
use crate::diagnostics::{Diagnostic, Sources, Span};
use codelet_ir::loops::{Array, Block, Expr, LocalArray, LocalId, Var, VarInfo};
use codelet_ir::types::Position;
use rustc_hash::FxHashMap;
use value::{Location, Value};

/// One walk over one entry point.
struct Lowerer<'a> {
    sources: &'a Sources,
    steps: u32,
    /// Once there is one, no more calls are inlined, and the kernel is not used.
    error: Option<Diagnostic>,

    /// What each name stands for, by the span of its definition. No function is open twice.
    values: FxHashMap<Span, Value>,
    /// The fields that are `out` or `inout`.
    written: Vec<Array>,
    /// The tables of `const` items that have been needed, by the span of their literal.
    item_tables: FxHashMap<Span, Location>,
    /// The function being lowered, after those that it is being inlined into.
    functions: Vec<calls::OpenFunction>,
    loops: Vec<control::OpenLoop>,
    /// Whether a constant or a fact about the fields is being lowered, so that values stay trees.
    is_static: bool,

    vars: Vec<VarInfo>,
    is_mutable: Vec<bool>,
    /// Loop indices, each with a bound that it stays below.
    bounds: FxHashMap<Var, Expr>,
    locals: Vec<LocalArray>,
    /// The contents of the local arrays that are constant tables.
    tables: FxHashMap<LocalId, Vec<u32>>,
    labels: u32,
    /// The block being written, and the place of the statement being lowered.
    block: Block,
    at: Position,
}

impl<'a> Lowerer<'a> {
    fn new(sources: &'a Sources) -> Self {
        Lowerer {
            sources,
            steps: 0,
            error: None,
            values: FxHashMap::default(),
            written: Vec::new(),
            item_tables: FxHashMap::default(),
            functions: Vec::new(),
            loops: Vec::new(),
            is_static: false,
            vars: Vec::new(),
            is_mutable: Vec::new(),
            bounds: FxHashMap::default(),
            locals: Vec::new(),
            tables: FxHashMap::default(),
            labels: 0,
            block: Block::new(),
            at: Position::default(),
        }
    }

    fn refuse(&mut self, error: Diagnostic) {
        self.error.get_or_insert(error);
    }

    /// Counts `steps` towards the limit on size. Says whether it is worth going on.
    fn spend(&mut self, steps: u32, at: Span) -> bool {
        if self.error.is_some() {
            return false;
        }
        self.steps += steps;
        if self.steps > limits::KERNEL_STEPS {
            self.refuse(limits::kernel_too_large(if at.is_in_prelude() { self.sources.span(self.at) } else { at }));
        }
        self.error.is_none()
    }

    /// Makes `span` the place of the statements that follow. Those of the prelude take the place of their call.
    fn move_to(&mut self, span: Span) {
        if !span.is_in_prelude() {
            self.at = self.sources.position(span);
        }
    }
}
