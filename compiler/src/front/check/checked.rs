//! A typed expression, with what only the checker needs to know about it.

use super::guesses::Loose;
use super::known::{Known, Term};
use super::tree::{Expr, ExprKind};
use super::types::ExprType;
use crate::diagnostics::Span;
use crate::front::operation::Operation;
use crate::front::syntax::ast::Number;
use codelet_ir::types::Type;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub struct Checked {
    pub expr: Expr,
    /// Where a message about the value points.
    pub at: Span,
    pub known: Known,
    /// Present exactly when the type is `Number`.
    pub literal: Option<Rc<Literal>>,
    /// The guesses that the type rests on.
    pub loose: Loose,
    pub permission: Permission,
}

/// Arithmetic on literals, which waits for a type.
#[derive(Debug)]
pub struct Literal {
    pub kind: LiteralKind,
    pub at: Span,
    /// The type where nothing else decides.
    pub default: Type,
}

#[derive(Debug)]
pub enum LiteralKind {
    Number(Number),
    Operation(Operation, Vec<Rc<Literal>>),
}

/// Whether an expression may be written to, and if not, why.
#[derive(Clone, Debug)]
pub enum Permission {
    Writable,
    NoPlace,
    PlainMember,
    ReadOnly(Rc<Owner>),
}

/// The declaration through which read-only memory is reached.
#[derive(Debug)]
pub struct Owner {
    pub name: String,
    pub at: Span,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Input,
    Immutable,
    Constant,
}

impl Permission {
    pub fn read_only(name: &str, at: Span, cause: Cause) -> Permission {
        Permission::ReadOnly(Rc::new(Owner { name: name.to_owned(), at, cause }))
    }
}

impl Checked {
    pub fn new(kind: ExprKind, ty: ExprType, known: Known, at: Span) -> Checked {
        let expr = Expr { kind, ty, constant: known.as_const(), at };
        Checked { expr, at, known, literal: None, loose: Loose::default(), permission: Permission::NoPlace }
    }

    /// An expression with no value.
    pub fn statement(kind: ExprKind, ty: ExprType, at: Span) -> Checked {
        Checked::new(kind, ty, Known::Nothing, at)
    }

    pub fn scalar(kind: ExprKind, term: Term, at: Span) -> Checked {
        Checked::new(kind, term.ty.into(), Known::Scalar(term), at)
    }

    pub fn constant(ty: Type, bits: u32, at: Span) -> Checked {
        Checked::scalar(ExprKind::Atom, Term::constant(ty, bits), at)
    }

    pub fn with_loose(self, loose: Loose) -> Checked {
        Checked { loose, ..self }
    }

    /// An expression around this one, with the same value.
    pub fn wrap(self, at: Span, around: impl FnOnce(Box<Expr>) -> ExprKind) -> Checked {
        let (ty, constant) = (self.expr.ty.clone(), self.expr.constant);
        Checked { expr: Expr { kind: around(Box::new(self.expr)), ty, constant, at }, at, ..self }
    }

    /// The same value, as given by another expression.
    pub fn given_by(&self, kind: ExprKind, at: Span) -> Checked {
        Checked {
            expr: Expr { kind, ty: self.expr.ty.clone(), constant: self.expr.constant, at },
            at,
            known: self.known.clone(),
            literal: self.literal.clone(),
            loose: self.loose.clone(),
            permission: self.permission.clone(),
        }
    }

    /// Reads a place that holds a scalar, and leaves anything else as it is.
    pub fn read(mut self) -> Checked {
        if self.ty().is_scalar() {
            self.permission = Permission::NoPlace;
        }
        self
    }

    pub fn ty(&self) -> &ExprType {
        &self.expr.ty
    }

    /// For a scalar that has been given its type.
    pub fn term(&self) -> &Term {
        let Known::Scalar(term) = &self.known else { unreachable!("{} is not a typed scalar", self.ty()) };
        term
    }

    /// For a scalar that has been given its type.
    pub fn scalar_type(&self) -> Type {
        self.term().ty
    }

    /// The type of a scalar, unless it is a guess.
    pub fn firm_type(&self) -> Option<Type> {
        if self.loose.is_firm() { self.ty().as_scalar() } else { None }
    }

    /// The scalar type that a value for this place should have.
    pub fn wanted(&self) -> Option<Type> {
        if self.loose.is_firm() { self.ty().peel()?.1.as_scalar() } else { None }
    }
}
