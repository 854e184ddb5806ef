//! Checks types and lowers to the Loop IR, in one walk for each exported instance.
//!
//! In:  a parsed program.
//! Out: kernels with every call inlined. Slices, records and parameters exist only as `Value`s of this walk.
//!
//! A variable that starts as a literal gets a guessed type. When a later use needs another, the guess is
//! corrected and the walk starts again; only the last walk's errors count. See `infer`.

mod aggregates;
mod builtins;
mod calls;
mod control;
mod convention;
mod draws;
mod emit;
mod exports;
mod exprs;
mod fields;
mod infer;
mod loops;
mod memory;
mod names;
mod operators;
mod reductions;
mod types;
mod unused;
mod value;

pub use builtins::names as builtin_names;
pub use exports::exports;

use super::limits;
use super::program::Program;
use super::syntax::ast::Name;
use crate::diagnostics::{Code, Diagnostic, Sources, Span};
use codelet_ir::loops::{Block, Expr, Label, LocalArray, LocalId, Var, VarInfo};
use codelet_ir::target::Target;
use codelet_ir::types::Position;
use infer::Guesses;
use rustc_hash::FxHashMap;
use value::Value;

/// An error that has been reported. The enclosing block goes on with its next statement.
struct Failed;

type Lower<T> = Result<T, Failed>;

/// One walk over one instance.
struct Lowerer<'a> {
    program: &'a Program,
    sources: &'a Sources,
    target: Target,
    guesses: Guesses,
    errors: Vec<Diagnostic>,
    steps: u32,
    depth: u32,

    /// The function being lowered, and those that it is being inlined into.
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    /// The constants and records that have been needed; `None` while one is being worked out.
    globals: FxHashMap<&'a str, Option<Value>>,
    /// The `parallel` loop that is open.
    parallel: Option<Span>,
    /// Whether a constant or a fact about the fields is being lowered, so that no statement may be emitted.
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

#[derive(Default)]
struct Frame<'a> {
    /// The function's name, and the call or export that it is lowered for.
    call: Option<(&'a Name, Span)>,
    /// Tells this call from every other, so that each has its own guesses.
    path: u64,
    /// Each name's meanings, innermost last, and the names in the order of binding.
    names: FxHashMap<&'a str, Vec<Value>>,
    bound: Vec<&'a str>,
    loops: Vec<OpenLoop<'a>>,
    /// Where `return` goes, and the place for its value.
    exit: Option<(Label, Option<Value>)>,
}

struct OpenLoop<'a> {
    name: Option<&'a Name>,
    next_trip: Label,
    /// Why the loop cannot be left early, if it cannot.
    end: Result<Label, (Span, &'static str)>,
}

impl<'a> Lowerer<'a> {
    fn new(program: &'a Program, sources: &'a Sources, target: Target, guesses: Guesses) -> Self {
        Lowerer {
            program,
            sources,
            target,
            guesses,
            errors: Vec::new(),
            steps: 0,
            depth: 0,
            frame: Frame::default(),
            callers: Vec::new(),
            globals: FxHashMap::default(),
            parallel: None,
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

    fn fail<T>(&mut self, mut error: Diagnostic) -> Lower<T> {
        if let Some((function, call)) = self.frame.call.filter(|(function, call)| function.at != *call) {
            error = error.label(call, format!("in `{}`, as used here", function.text));
        }
        self.errors.push(error);
        Err(Failed)
    }

    fn error<T>(&mut self, code: Code, at: Span, message: impl Into<String>) -> Lower<T> {
        self.fail(Diagnostic::error(code, at, message))
    }

    /// Counts `steps` towards the limit on size.
    fn spend(&mut self, steps: u32, at: Span) -> Lower<()> {
        if self.steps > limits::KERNEL_STEPS {
            return Err(Failed);
        }
        self.steps += steps;
        if self.steps > limits::KERNEL_STEPS {
            let message = format!("with every call inlined, this has over {} expressions", limits::KERNEL_STEPS);
            return self.error(Code::Limit, at, message);
        }
        Ok(())
    }

    /// Runs one recursive step of the walk, within the limits on size and depth.
    fn descend<T>(&mut self, at: Span, step: impl FnOnce(&mut Self) -> Lower<T>) -> Lower<T> {
        self.spend(1, at)?;
        if self.depth >= limits::INLINED_NESTING {
            self.steps = limits::KERNEL_STEPS + 1;
            let message = format!("with every call inlined, this is nested over {} deep", limits::INLINED_NESTING);
            return self.error(Code::Limit, at, message);
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    fn in_frame<T>(&mut self, frame: Frame<'a>, step: impl FnOnce(&mut Self) -> T) -> T {
        let (caller, at) = (std::mem::replace(&mut self.frame, frame), self.at);
        self.callers.push(caller);
        let result = step(self);
        (self.frame, self.at) = (self.callers.pop().expect("pushed above"), at);
        result
    }
}
