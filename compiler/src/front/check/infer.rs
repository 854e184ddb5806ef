//! Gives literals their types, and checks that types agree.

use super::checked::{Checked, Literal, LiteralKind};
use super::guesses::{Guesses, Loose, Site, common, may_become};
use super::known::{Known, Term};
use super::resolve::Meaning;
use super::tree::ExprKind;
use super::types::{ExprType, Ty};
use super::{Cache, Check, Checker, Failed};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::operation::{Operation, extremes};
use crate::front::syntax::ast::{self, Item, Number};
use codelet_ir::arith::{MAX_16, decimal};
use codelet_ir::loops::BinaryOp;
use codelet_ir::types::Type;
use std::rc::Rc;

/// Literal arithmetic, as an expression.
pub fn untyped(kind: ExprKind, literal: LiteralKind, at: Span) -> Checked {
    let default = match &literal {
        LiteralKind::Number(Number::Float(..)) => Type::F32,
        LiteralKind::Number(Number::Integer(value)) if *value > i32::MAX.into() => Type::U32,
        LiteralKind::Number(_) => Type::I32,
        LiteralKind::Operation(_, operands) => operands.iter().map(|operand| operand.default).fold(Type::I32, common),
    };
    let literal = Some(Rc::new(Literal { kind: literal, at, default }));
    Checked { literal, ..Checked::new(kind, ExprType::Number, Known::Nothing, at) }
}

/// The narrowest type that holds the values of both, or comes nearest to that.
fn holding_both(a: Type, b: Type) -> Type {
    let holds = |wide: Type, ty: Type| match (wide.is_float(), ty.is_float()) {
        (true, _) => wide == ty || wide == Type::F32 || ty.size() == 1,
        (false, true) => false,
        (false, false) => wide.limits().0 <= ty.limits().0 && ty.limits().1 <= wide.limits().1,
    };
    let widest = if a.is_float() || b.is_float() { Type::F32 } else { Type::I32 };
    [a, b].into_iter().find(|wide| holds(*wide, a) && holds(*wide, b)).unwrap_or(widest)
}

/// The bits of the nearest `f16`, if that is finite.
pub fn as_half(number: Number) -> Option<u32> {
    let bits = decimal::nearest_half(match number {
        Number::Integer(value) => value as f64,
        Number::Float(value) => value,
    });
    (bits & 0x7FFF <= MAX_16).then_some(bits.into())
}

impl<'a> Checker<'a> {
    /// The type for something at `at` that is a `default` unless a later use needs another.
    pub(super) fn guess(&mut self, at: Span, generic: Option<Span>, default: Type) -> Check<(Type, Loose)> {
        let is_in_item = self.pass.is_item;
        self.pass.findings.is_tentative |= is_in_item;
        let guesses = if is_in_item { &self.item_guesses } else { &self.pass.guesses };
        guesses.guess(Site { at, generic, is_in_item }, default).ok_or(Failed::Unknown)
    }

    /// Tells something to each guess of `loose`.
    fn teach(&mut self, loose: &Loose, mut lesson: impl FnMut(&mut Guesses, Site)) {
        let corrections = self.item_guesses.corrections;
        for site in loose.sites() {
            lesson(if site.is_in_item { &mut self.item_guesses } else { &mut self.pass.guesses }, site);
        }
        if self.item_guesses.corrections != corrections {
            self.tentative = Cache::default();
        }
    }

    /// Notes that something of type `found` has to be a `needed`. False if it cannot be.
    pub(super) fn settle(&mut self, loose: &Loose, found: Type, needed: Type) -> bool {
        let mut is_settled = found == needed;
        if may_become(found, needed) {
            self.teach(loose, |guesses, site| is_settled |= guesses.settle(site, found, needed));
        }
        is_settled
    }

    /// The same for the elements of arrays, and for each member of tuples.
    pub(super) fn settle_parts(&mut self, loose: &Loose, found: &Ty, needed: &Ty) {
        match (found.peel().1, needed.peel().1) {
            (Ty::Scalar(found), Ty::Scalar(needed)) => _ = self.settle(loose, *found, *needed),
            (Ty::Record(found), Ty::Record(needed)) if !loose.is_firm() => {
                for (position, (found, needed)) in found.members.iter().zip(&needed.members).enumerate() {
                    self.settle_parts(&loose.member(position), &found.ty, &needed.ty);
                }
            }
            _ => {}
        }
    }

    pub(super) fn prefer_unsigned(&mut self, index: &Checked) {
        if index.scalar_type() == Type::I32 {
            self.teach(&index.loose, Guesses::prefer_unsigned);
        }
    }

    /// Gives up the guesses of the names in `expr`, since what it does with them is not known.
    pub(super) fn abandon_guesses(&mut self, expr: &ast::Expr) {
        expr.names(&mut |name| {
            let value = match self.names.meaning(name) {
                Meaning::Local(at) => self.pass.bound.get(&at),
                Meaning::Item(Item::Const(item)) => self.tentative.items.get(&item.name.at).map(|item| &item.result),
                _ => None,
            };
            if let Some(Ok(value)) = value {
                self.teach(&value.loose.clone(), Guesses::abandon);
            }
        });
    }

    /// Reads a scalar. A literal takes the type `want` if it can, and is guessed otherwise.
    pub(super) fn scalar(&mut self, value: Checked, want: Option<Type>) -> Check<Checked> {
        if !value.ty().is_scalar() {
            return self.not_scalar(&value, want);
        }
        let Some(literal) = value.literal else { return Ok(value.read()) };
        let (ty, loose) = match want {
            Some(want) if may_become(literal.default, want) => (want, Loose::default()),
            _ => self.guess(value.at, None, literal.default)?,
        };
        let (term, at) = (self.literal_as(&literal, ty)?, value.expr.at);
        let typed = Checked::scalar(ExprKind::Typed(Box::new(value.expr), term.clone()), term, at);
        Ok(Checked { at: value.at, loose, ..typed })
    }

    fn not_scalar<T>(&mut self, value: &Checked, want: Option<Type>) -> Check<T> {
        let wanted = want.map_or("a scalar".to_owned(), |ty| format!("`{ty}`"));
        let error = Diagnostic::error(Code::Type, value.at, format!("expected {wanted}, found {}", value.ty()));
        let name = self.sources.excerpt(value.at);
        self.fail(match value.ty().peel() {
            Some((0, ty)) if ty.as_tuple().is_some() => error.help(format!("pick a member, as in `{name}.0`")),
            Some((1.., _)) => error.help(format!("pick an element, as in `{name}[0]`")),
            _ => error,
        })
    }

    /// A scalar as a firm `ty`, converted if need be.
    pub(super) fn convert(&mut self, value: Checked, ty: Type) -> Checked {
        if value.scalar_type() == ty {
            return value.with_loose(Loose::default());
        }
        let (at, whole) = (value.at, value.expr.at);
        Checked { at, ..self.operation(Operation::Convert(ty), vec![value], whole) }
    }

    /// Reads a scalar that must have the type `needed`.
    pub(super) fn coerce(&mut self, value: Checked, needed: Type) -> Check<Checked> {
        let value = self.scalar(value, Some(needed))?;
        let found = value.scalar_type();
        if self.settle(&value.loose, found, needed) {
            return Ok(self.convert(value, needed));
        }
        let error = Diagnostic::error(Code::Type, value.at, format!("expected `{needed}`, found `{found}`"));
        let text = self.sources.excerpt(value.at);
        self.fail(match needed {
            Type::Bool => error.help(format!("compare it, as in `{text} != 0`")).replace(value.at.after(), " != 0"),
            _ => error.help(format!("convert it: `{needed}({text})`")).wrap(value.at, format!("{needed}("), ")"),
        })
    }

    /// Reads scalars that must have one type, which is `want` if all are literals.
    pub(super) fn unify(&mut self, values: Vec<Checked>, want: Option<Type>) -> Check<(Vec<Checked>, Loose)> {
        let (mut firm, mut guessed, mut loose) = (None, None, Loose::default());
        for value in &values {
            let Some(ty) = value.literal.as_ref().map(|literal| literal.default).or(value.ty().as_scalar()) else {
                return self.not_scalar(value, None);
            };
            if value.firm_type().is_some() {
                firm = firm.or(Some((ty, value.at)));
            } else {
                loose.join(&value.loose);
                guessed = Some(guessed.map_or(ty, |guessed| common(guessed, ty)));
            }
        }
        let guessed = guessed.unwrap_or(Type::I32);
        let (ty, loose) = match (firm, want) {
            (Some((ty, _)), _) => (ty, Loose::default()),
            _ if !loose.is_firm() => (guessed, loose),
            (_, Some(want)) if may_become(guessed, want) => (want, loose),
            _ => self.guess(values[0].at, None, guessed)?,
        };
        let decider = firm.map(|(_, at)| at);
        let typed: Vec<_> = values.iter().filter_map(|value| Some((value.firm_type()?, value.at))).collect();
        let values = values.into_iter().map(|value| self.conform(value, ty, decider)).collect::<Check<_>>();
        Ok((values.inspect_err(|_| self.suggest_widening(&typed, want))?, loose))
    }

    /// Changes the help of the last mistake, if that was a mixture of types, to conversions that lose nothing.
    fn suggest_widening(&mut self, operands: &[(Type, Span)], want: Option<Type>) {
        let Some(wide) = operands.iter().map(|operand| operand.0).reduce(holding_both) else { return };
        let narrow: Vec<Span> = operands.iter().filter(|operand| operand.0 != wide).map(|operand| operand.1).collect();
        let Some(mistake) = self.pass.findings.mistakes.last_mut() else { return };
        let is_mixture = operands.iter().any(|operand| operand.1 == mistake.diagnostic.at());
        if !is_mixture || narrow.is_empty() || operands.iter().any(|operand| operand.0 == Type::Bool) {
            return;
        }
        let converted: Vec<_> = narrow.iter().map(|at| format!("`{wide}({})`", self.sources.excerpt(*at))).collect();
        let mut help = format!("work in `{wide}`: {}", converted.join(" and "));
        let mut error = Diagnostic { fix: Box::new([]), ..mistake.diagnostic.clone() };
        let whole = self.pass.expression;
        if let Some(want) = want.filter(|want| ![wide, Type::Bool].contains(want))
            && !self.sources.text(whole).starts_with('[')
        {
            help += &format!(", and convert the result with `{want}(...)`");
            error = error.wrap(whole, format!("{want}("), ")");
        }
        mistake.diagnostic =
            narrow.into_iter().fold(error.help(help), |error, at| error.wrap(at, format!("{wide}("), ")"));
    }

    /// One of the operands of `unify`. `decider` is the operand whose type is firm, if any is.
    fn conform(&mut self, value: Checked, ty: Type, decider: Option<Span>) -> Check<Checked> {
        match (value.ty().as_scalar(), decider) {
            (Some(found), None) if found == ty => return Ok(value.read()),
            (Some(_), None) if ty == Type::U32 => {
                self.prefer_unsigned(&value);
                return Ok(self.convert(value, ty));
            }
            _ => {}
        }
        let noted = self.pass.findings.mistakes.len();
        let result = self.coerce(value, ty);
        if let (Some(mistake), Some(at)) = (self.pass.findings.mistakes.get_mut(noted), decider) {
            mistake.diagnostic.labels.insert(1, (at, format!("this is `{ty}`")));
        }
        result
    }

    fn literal_as(&mut self, literal: &Literal, ty: Type) -> Check<Term> {
        let at = literal.at;
        self.descend(at, |this| match &literal.kind {
            LiteralKind::Number(number) => this.number_as(*number, ty, at),
            LiteralKind::Operation(Operation::Binary(BinaryOp::Div | BinaryOp::Rem), _)
                if ty.is_float() && !literal.default.is_float() =>
            {
                let error = Diagnostic::error(Code::Type, at, format!("an integer division is used as `{ty}`"));
                let help = format!("write the operands as floats, as in `1.0 / 2.0`, or convert with `{ty}(...)`");
                this.fail(error.help(help))
            }
            LiteralKind::Operation(op, operands) => {
                let operands: Vec<Term> =
                    operands.iter().map(|operand| this.literal_as(operand, ty)).collect::<Check<_>>()?;
                this.check_defined(*op, ty, at)?;
                Ok(match op {
                    Operation::Binary(_) => operands.into_iter().reduce(|a, b| op.apply([a, b])).expect("two or more"),
                    _ => op.apply(operands),
                })
            }
        })
    }

    pub(super) fn number_as(&mut self, number: Number, ty: Type, at: Span) -> Check<Term> {
        let bits = match (number, ty) {
            (Number::Integer(value), Type::F32) => Some((value as f32).to_bits()),
            (Number::Float(value), Type::F32) => Some(value as f32).filter(|it| it.is_finite()).map(f32::to_bits),
            (_, Type::F16) => as_half(number),
            (Number::Integer(value), _) => {
                Some(value as u32).filter(|bits| ty.is_integer() && ty.integer(*bits) == value)
            }
            (Number::Float(_), _) => None,
        };
        if let Some(bits) = bits {
            return Ok(Term::constant(ty, bits));
        }
        let (least, most) = extremes(ty);
        let range = match ty {
            Type::F16 => "magnitudes up to 65504".to_owned(),
            Type::F32 => format!("magnitudes up to {:e}", f32::MAX),
            _ => format!("the integers from {} to {}", ty.integer(least), ty.integer(most)),
        };
        let message = format!("`{}` does not fit in `{ty}`", self.sources.excerpt(at));
        self.fail(Diagnostic::error(Code::OutOfRange, at, message).note(format!("`{ty}` holds {range}")))
    }
}
