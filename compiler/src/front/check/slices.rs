//! `fill` and `copy`.

use super::checked::Checked;
use super::sides::sides_of;
use super::tree::ExprKind;
use super::types::{ExprType, Ty};
use super::{Check, Checker};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::syntax::ast::Call;

impl<'a> Checker<'a> {
    /// The number of sides of what must have elements side by side, and the type of those.
    fn contiguous(&mut self, value: &Checked) -> Check<(usize, Ty)> {
        if let Some((sides, element)) = value.ty().peel().filter(|_| value.ty().is_contiguous()) {
            return Ok((sides, element.clone()));
        }
        let error =
            Diagnostic::error(Code::Type, value.at, format!("expected a slice or an array, found {}", value.ty()));
        match value.ty() {
            ExprType::Rows(_) => self.fail_unless_speculative(error.help("take one row at a time")),
            _ => self.fail(error),
        }
    }

    /// Counts the loop that a call comes to.
    fn count_loop(&mut self, call: &Call, at: Span) -> Check<()> {
        self.count_statement();
        if call.is_parallel { self.check_parallel(at, None) } else { Ok(()) }
    }

    pub(super) fn fill(&mut self, call: &'a Call, at: Span) -> Check<Checked> {
        let [target, value] = self.arguments(call, at)?;
        let target = self.place(target)?;
        self.contiguous(&target)?;
        let value = self.operand(value, target.wanted())?;
        let target =
            if value.ty().is_contiguous() && target.ty().element().is_some() { target } else { self.flat(target) };
        let element = self.any_element(&target)?;
        let value = Box::new(self.assignable(&element, value)?.expr);
        self.count_loop(call, at)?;
        let kind = ExprKind::Fill { target: Box::new(target.expr), value, is_parallel: call.is_parallel };
        Ok(Checked::statement(kind, ExprType::Unit, at))
    }

    pub(super) fn copy(&mut self, call: &'a Call, at: Span) -> Check<Checked> {
        let [target, source] = self.arguments(call, at)?;
        let target = self.place(target)?;
        let source = self.operand(source, target.wanted())?;
        let ((sides, needed), (source_sides, found)) = (self.contiguous(&target)?, self.contiguous(&source)?);
        if source.loose.is_firm() {
            self.settle_parts(&target.loose, &needed, &found);
        } else {
            self.settle_parts(&source.loose, &found, &needed);
        }
        if found != needed || sides != source_sides && sides.min(source_sides) > 1 {
            return self.error(Code::Type, source.at, format!("cannot copy {} to {}", source.ty(), target.ty()));
        }
        if source.known.len().is_none() {
            self.length(&target)?;
        }
        let (target, source) =
            if sides == source_sides { (target, source) } else { (self.flat(target), self.flat(source)) };
        for (own, other) in sides_of(&target).into_iter().zip(sides_of(&source)) {
            if let Some((own, other)) = own.and_then(|it| it.as_const()).zip(other.and_then(|it| it.as_const()))
                && own != other
            {
                return self.error(Code::OutOfRange, at, format!("cannot copy a length of {other} to one of {own}"));
            }
        }
        self.count_loop(call, at)?;
        let [target, source] = [target, source].map(|value| Box::new(value.expr));
        Ok(Checked::statement(ExprKind::Copy { target, source, is_parallel: call.is_parallel }, ExprType::Unit, at))
    }
}
