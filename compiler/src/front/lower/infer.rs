//! Gives literals their types, and checks that types agree.
//!
//! Arithmetic on literals stays a tree until its place is known. Where no place decides, as in `let mut k = 0`,
//! the type is a guess, and values computed from it are *loose*: they remember the guess. When a loose value
//! meets another type, the guess is corrected and the caller walks the kernel again.

use super::value::{Scalar, Value};
use super::{Lower, Lowerer};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::fold;
use crate::front::syntax::ast::Number;
use codelet_ir::loops::{BinaryOp, Expr};
use codelet_ir::types::Type;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Where a type was guessed: a place in the source, on one path of calls.
type Site = (Span, u64);

/// The guesses that a value's type rests on; none if it is certain.
#[derive(Clone, Debug, Default)]
pub struct Loose(Vec<Site>);

impl Loose {
    /// Guesses past this many are corrected by later walks.
    const MOST: usize = 32;

    pub fn is_firm(&self) -> bool {
        self.0.is_empty()
    }

    pub fn join(&mut self, other: &Loose) {
        for site in &other.0 {
            if self.0.len() < Self::MOST && !self.0.contains(site) {
                self.0.push(*site);
            }
        }
    }
}

/// What earlier walks have learnt.
#[derive(Default)]
pub struct Guesses {
    needed: FxHashMap<Site, Type>,
    /// Used as an index, so `u32` unless something else is needed.
    indices: rustc_hash::FxHashSet<Site>,
    /// Whether this walk has corrected a guess.
    pub changed: bool,
}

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
    Negate(Rc<Literal>),
    Not(Rc<Literal>),
    Binary(BinaryOp, Rc<Literal>, Rc<Literal>),
}

/// The type that two guesses agree on.
fn common(a: Type, b: Type) -> Type {
    [Type::F16, Type::F32, Type::U32].into_iter().find(|ty| [a, b].contains(ty)).unwrap_or(a)
}

impl Literal {
    pub fn value(kind: LiteralKind, at: Span) -> Value {
        let default = match &kind {
            LiteralKind::Number(Number::Float(..)) => Type::F32,
            LiteralKind::Number(Number::Integer(value)) if *value > i32::MAX.into() => Type::U32,
            LiteralKind::Number(_) => Type::I32,
            LiteralKind::Negate(operand) | LiteralKind::Not(operand) => operand.default,
            LiteralKind::Binary(_, a, b) => common(a.default, b.default),
        };
        Value::Literal(Rc::new(Literal { kind, at, default }))
    }
}

/// Whether a guess of `guessed` may be corrected to `needed`.
fn may_become(guessed: Type, needed: Type) -> bool {
    guessed != Type::Bool && (needed.is_float() || needed.is_integer() && guessed.is_integer())
}

impl Lowerer<'_> {
    /// The type for something at `at` that is a `default` unless a later use needs another.
    pub(super) fn guess(&mut self, at: Span, default: Type) -> (Type, Loose) {
        let site = (at, self.frame.path);
        match self.guesses.needed.get(&site) {
            Some(&needed) => (needed, Loose::default()),
            None if default.is_integer() && self.guesses.indices.contains(&site) => (Type::U32, Loose(vec![site])),
            None => (default, Loose(vec![site])),
        }
    }

    /// Notes that something of type `found` has to be a `needed`. False if it cannot be.
    pub(super) fn settle(&mut self, loose: &Loose, found: Type, needed: Type) -> bool {
        let mut is_settled = found == needed;
        if may_become(found, needed) {
            for site in &loose.0 {
                is_settled |= *self.guesses.needed.entry(*site).or_insert(needed) == needed;
            }
        }
        self.guesses.changed |= is_settled && found != needed;
        is_settled
    }

    pub(super) fn prefer_unsigned(&mut self, index: &Scalar) {
        for site in index.loose.0.iter().filter(|_| index.expr.ty == Type::I32) {
            self.guesses.changed |= !self.guesses.needed.contains_key(site) && self.guesses.indices.insert(*site);
        }
    }

    /// Reads a scalar. A literal takes the type `want` if it can, and is guessed otherwise.
    pub(super) fn scalar(&mut self, value: Value, want: Option<Type>, at: Span) -> Lower<Scalar> {
        match self.read(value) {
            Value::Scalar(scalar) => Ok(scalar),
            Value::Literal(literal) => {
                let (ty, loose) = match want.filter(|want| may_become(literal.default, *want)) {
                    Some(want) => (want, Loose::default()),
                    None => self.guess(at, literal.default),
                };
                Ok(Scalar { expr: self.literal_as(&literal, ty)?, loose })
            }
            other => {
                let wanted = want.map_or("a scalar".to_owned(), |ty| format!("`{ty}`"));
                let error = Diagnostic::error(Code::Type, at, format!("expected {wanted}, found {other}"));
                let is_vector = other.as_slice().is_some() || matches!(other, Value::Rows(_));
                self.fail(if is_vector { error.help("pick an element, as in `x[i]`") } else { error })
            }
        }
    }

    /// Reads a scalar that must have the type `needed`.
    pub(super) fn coerce(&mut self, value: Value, needed: Type, at: Span) -> Lower<Expr> {
        let Scalar { expr, loose } = self.scalar(value, Some(needed), at)?;
        if self.settle(&loose, expr.ty, needed) {
            return Ok(fold::convert(expr, needed));
        }
        let error = Diagnostic::error(Code::Type, at, format!("expected `{needed}`, found `{}`", expr.ty));
        let text = self.excerpt(at);
        self.fail(match needed {
            Type::Bool => error.help(format!("compare it, as in `{text} != 0`")),
            _ => error.help(format!("convert it: `{needed}({text})`")),
        })
    }

    /// The source at `at` if it is short enough to quote.
    pub(super) fn excerpt(&self, at: Span) -> String {
        let text = self.sources.text(at);
        if text.len() > 40 || text.contains('\n') { "..." } else { text }.to_owned()
    }

    /// Reads scalars that must have one type, which is `want` if all are literals.
    pub(super) fn unify(&mut self, values: Vec<(Value, Span)>, want: Option<Type>) -> Lower<(Vec<Expr>, Loose)> {
        let values: Vec<_> = values.into_iter().map(|(value, at)| (self.read(value), at)).collect();
        let (mut firm, mut guessed, mut loose) = (None, None, Loose::default());
        for (value, at) in &values {
            let ty = match value {
                Value::Scalar(scalar) if scalar.loose.is_firm() => {
                    firm = firm.or(Some((scalar.expr.ty, *at)));
                    continue;
                }
                Value::Scalar(scalar) => {
                    loose.join(&scalar.loose);
                    scalar.expr.ty
                }
                Value::Literal(literal) => literal.default,
                other => return self.scalar(other.clone(), None, *at).and(Err(super::Failed)),
            };
            guessed = Some(guessed.map_or(ty, |guessed| common(guessed, ty)));
        }
        let guessed = guessed.unwrap_or(Type::I32);
        let (ty, loose) = match (firm, want) {
            (Some((ty, _)), _) => (ty, Loose::default()),
            _ if !loose.is_firm() => (guessed, loose),
            (_, Some(want)) if may_become(guessed, want) => (want, loose),
            _ => self.guess(values[0].1, guessed),
        };
        let mut exprs = Vec::new();
        for (value, at) in values {
            exprs.push(match value {
                Value::Scalar(scalar) if firm.is_none() && scalar.expr.ty == ty => scalar.expr,
                Value::Scalar(scalar) if firm.is_none() && ty == Type::U32 => {
                    self.prefer_unsigned(&scalar);
                    fold::convert(scalar.expr, ty)
                }
                value => {
                    let errors = self.errors.len();
                    let result = self.coerce(value, ty, at);
                    if let (Some(error), Some((_, decided))) = (self.errors.get_mut(errors), firm) {
                        error.labels.insert(1, (decided, format!("this is `{ty}`")));
                    }
                    result?
                }
            });
        }
        Ok((exprs, loose))
    }

    pub(super) fn literal_as(&mut self, literal: &Literal, ty: Type) -> Lower<Expr> {
        let at = literal.at;
        self.descend(at, |this| match &literal.kind {
            LiteralKind::Number(number) => this.number_as(*number, ty, at),
            LiteralKind::Negate(operand) => {
                let operand = this.literal_as(operand, ty)?;
                this.negate(operand, at)
            }
            LiteralKind::Not(operand) => {
                let operand = this.literal_as(operand, ty)?;
                this.invert(operand, at)
            }
            LiteralKind::Binary(BinaryOp::Div, ..) if ty.is_float() && !literal.default.is_float() => {
                let error = Diagnostic::error(Code::Type, at, format!("an integer division is used as `{ty}`"));
                let help = format!("write the operands as floats, as in `1.0 / 2.0`, or convert with `{ty}(...)`");
                this.fail(error.help(help))
            }
            LiteralKind::Binary(op, left, right) => {
                let (left, right) = (this.literal_as(left, ty)?, this.literal_as(right, ty)?);
                this.arithmetic(*op, left, right, at)
            }
        })
    }

    pub(super) fn number_as(&mut self, number: Number, ty: Type, at: Span) -> Lower<Expr> {
        /// Halfway from the largest `f16` to the next power of two.
        const F16_OVERFLOW: f32 = 65520.0;
        let float = match number {
            Number::Integer(value) if ty.is_integer() && ty.integer(value as u32) == value => {
                return Ok(Expr::constant(ty, value as u32));
            }
            Number::Integer(value) => value as f32,
            Number::Float(value) => value,
        };
        if ty.is_float() && float.abs() < if ty == Type::F16 { F16_OVERFLOW } else { f32::INFINITY } {
            return Ok(fold::float(ty, float));
        }
        let (least, most) = super::builtins::extremes(ty);
        let range = match ty {
            Type::F16 => "magnitudes up to 65504".to_owned(),
            Type::F32 => format!("magnitudes up to {:e}", f32::MAX),
            _ => format!("the integers from {} to {}", ty.integer(least), ty.integer(most)),
        };
        let error = Diagnostic::error(Code::OutOfRange, at, format!("`{}` does not fit in `{ty}`", self.excerpt(at)));
        self.fail(error.note(format!("`{ty}` holds {range}")))
    }
}
