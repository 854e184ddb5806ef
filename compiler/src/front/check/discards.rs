//! Values that are worked out and then thrown away.

use super::checked::Checked;
use super::types::ExprType;
use super::{Check, Checker};
use crate::diagnostics::{Code, Diagnostic, Report, Span};
use crate::front::syntax::ast::{Expr, ExprKind, Operator};
use codelet_ir::loops::CompareOp;

fn has_value(value: &Checked) -> bool {
    !matches!(value.ty(), ExprType::Unit | ExprType::Never)
}

impl Checker<'_> {
    /// Refuses a block that was surely meant as the left operand of what follows it.
    pub(super) fn discard_statement(&mut self, value: &Checked, source: &Expr, next: Option<&Expr>) -> Check<()> {
        let is_joined = |next: &&Expr| {
            let between = Span { end: next.at.start, ..source.at.after() };
            self.sources.text(next.at).starts_with(['-', '&']) && !self.sources.text(between).contains([';', '='])
        };
        let Some(next) = next.filter(is_joined).filter(|_| has_value(value)) else {
            self.discard(value, Some(source));
            return Ok(());
        };
        let error = Diagnostic::error(Code::Type, source.at, "this is taken as a statement, so its value is lost");
        let error = error.label(Span { end: next.at.start + 1, ..next.at }, "this starts another expression");
        self.fail(error.help("to use it as an operand, put it in brackets: `(...)`").wrap(source.at, "(", ")"))
    }

    /// Warns if `source` gives a value.
    pub(super) fn discard(&mut self, value: &Checked, source: Option<&Expr>) {
        let Some(source) = source.filter(|_| has_value(value)) else { return };
        let warning = Diagnostic::warning(Code::Unused, source.at, "this value is not used");
        let warning = match &source.kind {
            ExprKind::Binary(Operator::Compare(CompareOp::Eq), ..) => warning.help("`==` compares, and `=` assigns"),
            _ => {
                let end = if self.lacks_semicolon(source.at) { ";" } else { "" };
                warning.help("assign it, or drop it on purpose with `let _ = ...;`").wrap(source.at, "let _ = ", end)
            }
        };
        if self.diagnostics.len() < Report::MOST_DIAGNOSTICS
            && !self.diagnostics.iter().any(|old| old.repeats(&warning))
        {
            self.diagnostics.push(warning);
        }
    }

    fn lacks_semicolon(&self, at: Span) -> bool {
        !self.sources.file(at.file).text[at.end as usize..].trim_start().starts_with(';')
    }
}
