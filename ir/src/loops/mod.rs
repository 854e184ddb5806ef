//! The Loop IR: scalar, structured code over mutable variables.
//!
//! Expressions have no effects, though a load or a division can fault. Statements run in order.
//! Whatever order the source left open is written down here, so that every engine gives the same bits.

pub mod build;
mod exceptions;
mod expr;
pub mod fold;
pub mod lockstep;
mod product;
pub mod reduce;
mod stmt;
mod text;
pub mod turns;
pub mod uniformity;
mod verify;
mod visit;

pub use expr::{Array, BinaryOp, CompareOp, Expr, ExprKind, Place, UnaryOp};
pub use product::{Part, Product};
pub use stmt::{Block, DrawKind, Exchange, For, Label, PrintPart, Range, Reduce, ReduceOp, Stmt, StmtKind};

pub use text::{ParseError, parse, parse_as_source};
pub use verify::{MAX_LOCAL_BYTES, VerifyError, verify, verify_module};
pub use visit::{has_fence, waits, walk, walk_exprs, walk_mut};

use crate::signature::Signature;
use crate::types::Type;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Module {
    /// The names of the source files, indexed by `Position::file`.
    pub files: Vec<String>,
    pub kernels: Vec<Kernel>,
}

/// One exported instance of a vertex or function, with every call inlined.
#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    pub signature: Signature,
    pub vars: Vec<VarInfo>,
    pub locals: Vec<LocalArray>,
    /// `None` for a declaration that only describes the fields of some assembly.
    pub body: Option<Block>,
    /// The variable whose last value a function returns.
    pub result: Option<Var>,
    /// Whether it is being compiled to run with floating-point traps on, so that no pass may add an exception.
    /// The text does not hold this.
    pub traps: bool,
}

/// A variable. It is assigned on every path before it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(pub u32);

#[derive(Clone, Debug, PartialEq)]
pub struct VarInfo {
    /// For people only: need not be unique.
    pub name: String,
    pub ty: Type,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LocalId(pub u32);

/// An array private to each worker. An element is stored before it is read.
#[derive(Clone, Debug, PartialEq)]
pub struct LocalArray {
    pub name: String,
    pub ty: Type,
    pub len: u32,
}

impl Kernel {
    pub fn var_type(&self, var: Var) -> Type {
        self.vars[var.0 as usize].ty
    }

    pub fn new_var(&mut self, name: impl Into<String>, ty: Type) -> Var {
        self.vars.push(VarInfo { name: name.into(), ty });
        Var(self.vars.len() as u32 - 1)
    }

    pub fn new_local(&mut self, name: &str, ty: Type, len: u32) -> Array {
        self.locals.push(LocalArray { name: name.into(), ty, len });
        Array::Local(LocalId(self.locals.len() as u32 - 1))
    }

    pub fn load(&self, place: Place) -> Expr {
        Expr::new(self.element_type(place.array), ExprKind::Load(Box::new(place)))
    }

    pub fn has_promised_loop(&self) -> bool {
        let mut found = false;
        walk(self.body.as_deref().unwrap_or_default(), &mut |stmt| {
            found |= matches!(&stmt.kind, StmtKind::For(For { range, .. }) | StmtKind::Reduce(Reduce { range, .. }) if range.is_promised);
        });
        found
    }

    pub fn array_name(&self, array: Array) -> &str {
        match array {
            Array::Field(id) => &self.signature.field(id).name,
            Array::Local(id) => &self.locals[id.0 as usize].name,
        }
    }

    /// Whether the kernel may store to the array.
    pub fn is_written(&self, array: Array) -> bool {
        !matches!(array, Array::Field(id) if !self.signature.field(id).is_written())
    }

    pub fn element_type(&self, array: Array) -> Type {
        match array {
            Array::Field(id) => self.signature.field(id).ty,
            Array::Local(id) => self.locals[id.0 as usize].ty,
        }
    }
}
