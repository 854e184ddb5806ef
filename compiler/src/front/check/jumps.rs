//! `while` and `loop`, and the ways out of any loop.

use super::checked::Checked;
use super::control::likelihood;
use super::tree::{ExprKind, LoopId};
use super::types::ExprType;
use super::{Check, Checker, both};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::syntax::ast::{self, Name};
use codelet_ir::types::Type;

pub struct OpenLoop<'a> {
    id: LoopId,
    name: Option<&'a Name>,
    /// The header and the kind of a loop that cannot be left early.
    unordered: Option<(Span, &'static str)>,
    /// For a `loop`, which can give a value: the type that its place would like.
    want: Option<Option<Type>>,
    /// A stand-in for what the first `break` gives.
    value: Option<Checked>,
    pub is_continued: bool,
}

impl<'a> OpenLoop<'a> {
    pub fn new(id: LoopId, name: Option<&'a Name>, unordered: Option<(Span, &'static str)>) -> Self {
        OpenLoop { id, name, unordered, want: None, value: None, is_continued: false }
    }
}

impl<'a> Checker<'a> {
    /// Checks one trip of a loop. Gives the loop back, which then knows how its trips end.
    pub(super) fn trip<T>(&mut self, open: OpenLoop<'a>, body: impl FnOnce(&mut Self) -> T) -> (T, OpenLoop<'a>) {
        self.count_statement();
        self.pass.loops.push(open);
        let result = self.in_branch(body);
        (result, self.pass.loops.pop().expect("pushed above"))
    }

    pub(super) fn while_loop(
        &mut self,
        name: Option<&'a Name>,
        test: Option<&'a ast::Expr>,
        source: &'a ast::Block,
        want: Option<Type>,
        at: Span,
    ) -> Check<Checked> {
        self.count_statement();
        let id = LoopId(source.at);
        let condition = test.map(|test| self.in_branch(|this| this.typed(test, Type::Bool))).transpose();
        let open = OpenLoop { want: test.is_none().then_some(want), ..OpenLoop::new(id, name, None) };
        let (body, open) = self.trip(open, |this| this.block(source, None));
        let (condition, body) = both(condition, body)?;
        self.discard(&body, source.tail.as_deref());
        let is_endless = condition.as_ref().is_none_or(|it| it.expr.constant == Some(1));
        let (condition, likely) = (condition.map(|it| Box::new(it.expr)), test.and_then(likelihood));
        let kind = ExprKind::While { id, condition, likely, body: Box::new(body.expr) };
        Ok(match open.value {
            Some(value) => value.given_by(kind, at),
            None => Checked::statement(kind, if is_endless { ExprType::Never } else { ExprType::Unit }, at),
        })
    }

    /// Refuses to leave the innermost `count` loops early if one of them cannot be.
    pub(super) fn check_leaving(&mut self, count: usize, word: &str, at: Span) -> Check<()> {
        let Some((header, what)) = self.pass.loops.iter().rev().take(count).find_map(|open| open.unordered) else {
            return Ok(());
        };
        let error = Diagnostic::error(Code::Control, at, format!("`{word}` cannot end {what}"));
        self.fail(error.label(header, "its trips run in no fixed order").help("skip the work with `if`"))
    }

    /// The position among the open loops of the one that a `break` or a `continue` is for.
    fn loop_named(&mut self, name: Option<&Name>, word: &str, at: Span) -> Check<usize> {
        let is_named = |open: &OpenLoop| name.is_none_or(|name| open.name.is_some_and(|own| own.text == name.text));
        match (self.pass.loops.iter().rposition(is_named), name) {
            (Some(position), _) => Ok(position),
            (_, Some(name)) => {
                self.error(Code::UnknownName, name.at, format!("no loop here is called `{}`", name.text))
            }
            (_, None) => self.error(Code::Control, at, format!("`{word}` is outside any loop")),
        }
    }

    pub(super) fn continue_loop(&mut self, name: Option<&Name>, at: Span) -> Check<Checked> {
        let position = self.loop_named(name, "continue", at)?;
        self.check_leaving(self.pass.loops.len() - position - 1, "continue", at)?;
        self.pass.loops[position].is_continued = true;
        Ok(Checked::statement(ExprKind::Continue(self.pass.loops[position].id), ExprType::Never, at))
    }

    pub(super) fn break_loop(
        &mut self,
        name: Option<&Name>,
        source: Option<&'a ast::Expr>,
        at: Span,
    ) -> Check<Checked> {
        let position = self.loop_named(name, "break", at)?;
        self.check_leaving(self.pass.loops.len() - position, "break", at)?;
        let OpenLoop { id, want, value: ref earlier, .. } = self.pass.loops[position];
        let earlier_type = earlier.as_ref().and_then(Checked::wanted);
        let value = match (source, want) {
            (None, _) => Checked::statement(ExprKind::Atom, ExprType::Unit, at),
            (Some(source), Some(want)) => self.operand(source, earlier_type.or(want))?,
            (Some(source), None) => {
                let error = Diagnostic::error(Code::Control, source.at, "only a `loop` can give a value");
                return self.fail(error.note("`for` and `while` may end with no `break`; assign a variable instead"));
            }
        };
        let value = self.break_value(position, value)?;
        Ok(Checked::statement(ExprKind::Break(id, source.map(|_| Box::new(value.expr))), ExprType::Never, at))
    }

    /// Makes what a `break` gives agree with the earlier ones of its loop.
    fn break_value(&mut self, position: usize, value: Checked) -> Check<Checked> {
        let OpenLoop { want, value: ref earlier, .. } = self.pass.loops[position];
        match (earlier.clone(), value.ty()) {
            (_, ExprType::Never) => Ok(value),
            (None, ExprType::Unit) => Ok(self.pass.loops[position].value.insert(value).clone()),
            (None, _) => {
                let (value, ty) = self.storable(value, want.flatten())?;
                let stand_in = self.unknown_value(ExprKind::Atom, ty, value.at).with_loose(value.loose.clone());
                self.pass.loops[position].value = Some(stand_in);
                Ok(value)
            }
            (Some(earlier), ty) if (*ty == ExprType::Unit) != (*earlier.ty() == ExprType::Unit) => {
                let error = Diagnostic::error(Code::Type, value.at, format!("this `break` gives {ty}"));
                self.fail(error.label(earlier.at, format!("an earlier one gives {}", earlier.ty())))
            }
            (Some(_), ExprType::Unit) => Ok(value),
            (Some(earlier), _) => self.assignable(&earlier, value),
        }
    }
}
