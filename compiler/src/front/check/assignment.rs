//! Assignment, and what makes a value fit for a place.

use super::checked::Checked;
use super::guesses::Loose;
use super::known::Known;
use super::operators::{REMAINDER, is_in_prelude};
use super::predefined::Builtin;
use super::tree::{ExprKind, Update};
use super::types::{ExprType, Ty};
use super::{Check, Checker, Failed, both};
use crate::diagnostics::{Code, Span};
use crate::front::syntax::ast;
use codelet_ir::loops::BinaryOp;
use codelet_ir::types::Type;

impl<'a> Checker<'a> {
    pub(super) fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        target: &'a ast::Expr,
        source: &'a ast::Expr,
        at: Span,
    ) -> Check<Checked> {
        if let (Some(call), None | Some(BinaryOp::Add)) = (self.as_builtin(source, Builtin::Matmul), op) {
            return self.product(target, call, op.is_some(), at);
        }
        let Some(op) = op else {
            return match target.kind {
                ast::ExprKind::Tuple(_) => self.assign_members(target, source, at),
                _ => self.assign(target, |this, want| this.operand(source, want), at),
            };
        };
        if let ast::ExprKind::Tuple(_) = target.kind {
            return self.error(Code::Type, target.at, "a tuple is assigned only with `=`");
        }
        let place = self.place(target);
        let (place, value) = self.value_for(place, |this, want| this.operand(source, want))?;
        let value = self.update(op, &place, value, at)?;
        let mut update = Update::Operator(op);
        if is_in_prelude(op, &place) {
            let operands = [&place, &value].map(|operand| operand.given_by(ExprKind::Atom, at));
            let ExprKind::Call(instance, _) = self.call_prelude(REMAINDER, operands.into(), at)?.expr.kind else {
                unreachable!("it takes either float as it is")
            };
            update = Update::Call(instance);
        }
        Ok(self.assigned(Some(update), place, value, at))
    }

    /// Checks `target = value`. The value is told the type that the place would like.
    pub(super) fn assign(
        &mut self,
        target: &'a ast::Expr,
        value: impl FnOnce(&mut Self, Option<Type>) -> Check<Checked>,
        at: Span,
    ) -> Check<Checked> {
        let (place, value) = match self.as_deferred(target) {
            Some(variable) if !self.has_type(variable) => {
                let value = value(self, None);
                if value.as_ref().is_ok_and(|value| *value.ty() == ExprType::Never) {
                    return value;
                }
                let value = self.first_value(variable, value)?;
                (self.expr(target, None)?, value)
            }
            deferred => {
                let place = if deferred.is_some() { self.expr(target, None) } else { self.place(target) };
                self.value_for(place, value)?
            }
        };
        let value = self.assignable(&place, value)?;
        Ok(self.assigned(None, place, value, at))
    }

    fn assigned(&mut self, op: Option<Update>, place: Checked, value: Checked, at: Span) -> Checked {
        self.count_statement();
        let kind = ExprKind::Assign { op, target: Box::new(place.expr), value: Box::new(value.expr) };
        Checked::statement(kind, ExprType::Unit, at)
    }

    /// Checks the value for a place, even if that has a mistake.
    fn value_for(
        &mut self,
        place: Check<Checked>,
        value: impl FnOnce(&mut Self, Option<Type>) -> Check<Checked>,
    ) -> Check<(Checked, Checked)> {
        let (want, noted) = (place.as_ref().ok().and_then(Checked::wanted), self.pass.findings.mistakes.len());
        let value = value(self, want);
        if matches!(place, Err(Failed::Unknown)) {
            // The place might have told a call what its type parameter is.
            let mut found = self.pass.findings.mistakes.split_off(noted);
            found.retain(|mistake| mistake.diagnostic.code != Code::Arguments);
            self.pass.findings.mistakes.extend(found);
        }
        both(place, value)
    }

    /// The right side of `place op= value`.
    fn update(&mut self, op: BinaryOp, place: &Checked, value: Checked, at: Span) -> Check<Checked> {
        let (old, source) = (place.given_by(ExprKind::Atom, place.at), value.at);
        // The place cannot be widened to suit the value.
        let value = match (place.firm_type(), value.firm_type(), op) {
            (Some(ty), Some(_), op) if !matches!(op, BinaryOp::Shl | BinaryOp::Shr) => self.coerce(value, ty)?,
            _ => value,
        };
        let (mut operands, loose) = self.arithmetic_operands(op, vec![old, value], place.wanted(), at)?;
        let result = operands[0].given_by(ExprKind::Atom, source).with_loose(loose);
        self.assignable(place, result)?;
        let value = operands.remove(1);
        Ok(if matches!(op, BinaryOp::Shl | BinaryOp::Shr) { value } else { self.convert(value, place.scalar_type()) })
    }

    /// `value`, made fit to be written to `place`.
    pub(super) fn assignable(&mut self, place: &Checked, value: Checked) -> Check<Checked> {
        if *value.ty() == ExprType::Never {
            return Ok(value);
        }
        let old = place.given_by(ExprKind::Atom, value.at);
        if let Known::Scalar(term) = &place.known {
            if place.loose.is_firm() {
                return self.coerce(value, term.ty);
            }
            let value = self.unify(vec![value, old], None)?.0.swap_remove(0);
            return Ok(self.convert(value, term.ty));
        }
        if place.ty().as_tuple().is_some() {
            return self.same_tuples(&value, place).map(|_| value);
        }
        let (_, ty) = self.sized(old)?;
        if let (Some(unit), Some((_, source))) = (ty.innermost_scalar(), value.ty().peel())
            && value.known.memory().is_some()
            && value.loose.is_firm()
        {
            self.settle(&place.loose, unit, source.unit());
        }
        self.coerce_to(value, &ty)
    }

    /// `value` as a firm scalar, array or record of the type `needed`.
    pub(super) fn coerce_to(&mut self, value: Checked, needed: &Ty) -> Check<Checked> {
        if let Ty::Scalar(needed) = needed {
            return self.coerce(value, *needed);
        }
        let (value, found) = self.sized(value)?;
        self.settle_parts(&value.loose, &found, needed);
        if found != *needed {
            return self.error(Code::Type, value.at, format!("expected `{needed}`, found `{found}`"));
        }
        Ok(value.with_loose(Loose::default()))
    }
}
