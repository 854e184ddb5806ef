//! `for` loops, and what they run over.

use super::checked::Checked;
use super::guesses::Loose;
use super::jumps::OpenLoop;
use super::tree::{Definition, ExprKind, For, LoopId, Range, Sequence};
use super::types::ExprType;
use super::{Check, Checker, both, used_here};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::syntax::ast;
use codelet_ir::types::Type;
use std::rc::Rc;

/// What a loop runs over, with a stand-in for the item of one trip.
pub struct Source {
    pub sequence: Sequence,
    pub item: Checked,
    /// The type of the integer or index that says which trip it is.
    pub position: (Type, Loose),
}

impl<'a> Checker<'a> {
    /// The two ends of `a..b` or `a..=b`, of one integer type, and whether the last is included.
    pub(super) fn ends(&mut self, range: &'a ast::Expr, want: Option<Type>) -> Check<([Checked; 2], Loose, bool)> {
        let ast::ExprKind::Range(Some(first), Some(last), is_inclusive) = &range.kind else {
            return self.error(Code::Type, range.at, "expected a range with both ends, as in `0..n`");
        };
        let (ends, loose) = self.unified([&**first, &**last], want)?;
        if !ends[0].scalar_type().is_integer() {
            return self.error(Code::Type, range.at, format!("a range holds integers, not {}", ends[0].ty()));
        }
        Ok((ends, loose, *is_inclusive))
    }

    /// With `is_flat`, an array with several sides gives its elements, and not its rows.
    pub(super) fn source(&mut self, over: &'a ast::Expr, is_flat: bool) -> Check<Source> {
        if let Some([inner]) = over.as_call("rev") {
            let source = self.source(inner, is_flat)?;
            return Ok(Source { sequence: Sequence::Reversed(Box::new(source.sequence)), ..source });
        }
        if let Some([inner, step]) = over.as_call("step_by") {
            let (source, step) = (self.source(inner, is_flat)?, self.index(step)?);
            if step.expr.constant.is_some_and(|step| step as i32 <= 0) {
                let error = Diagnostic::error(Code::OutOfRange, step.at, "the step must be at least 1");
                return self.fail(error.help("`.rev()` runs a range downwards"));
            }
            return Ok(Source { sequence: Sequence::Stepped(Box::new(source.sequence), step.expr), ..source });
        }
        if let Some([inner]) = over.as_call("iter") {
            return self.source(inner, is_flat);
        }
        if let ast::ExprKind::Range(..) = over.kind {
            let (ends, loose, is_inclusive) = self.ends(over, None)?;
            let ty = ends[0].scalar_type();
            let item = Checked::scalar(ExprKind::Atom, self.pass.symbols.fresh(ty), over.at).with_loose(loose.clone());
            let sequence = Sequence::Range(Range { ends: ends.map(|end| end.expr), is_inclusive });
            return Ok(Source { sequence, item, position: (ty, loose) });
        }
        let value = self.operand(over, None)?;
        if value.ty().is_scalar() {
            let error = Diagnostic::error(Code::Type, over.at, format!("cannot loop over {}", value.ty()));
            let help = format!("count with a range: `0..{}`", self.sources.excerpt(over.at));
            return self.fail(error.help(help).replace(over.at.before(), "0.."));
        }
        let value = if is_flat { self.flat(value) } else { value };
        let item = self.any_element(&value)?;
        Ok(Source { sequence: Sequence::Elements(value.expr), item, position: (Type::U32, Loose::default()) })
    }

    /// A stand-in for an element or row of something that must have a length.
    pub(super) fn any_element(&mut self, whole: &Checked) -> Check<Checked> {
        self.length(whole)?;
        let index = self.pass.symbols.fresh(Type::U32);
        let (ty, known) = self.element(whole, index).expect("what has a length has elements");
        let element = Checked::new(ExprKind::Atom, ty, known, whole.at);
        Ok(Checked { loose: whole.loose.clone(), permission: whole.permission.clone(), ..element })
    }

    /// Notes a loop that the workers share, which cannot be inside another. It may be reached by a `call` of some
    /// function.
    pub(super) fn check_parallel(&mut self, at: Span, call: Option<(Span, &str)>) -> Check<()> {
        self.pass.findings.first_parallel.get_or_insert(at);
        let Some(outer) = self.pass.parallel else { return Ok(()) };
        let error = Diagnostic::error(Code::Control, at, "a `parallel` loop is inside another");
        let error = error.label(outer, "the workers already share this one");
        self.fail(match call {
            Some((at, function)) => error.label(at, used_here(function)),
            None => error,
        })
    }

    /// Runs `step` inside a loop that the workers share, if `header` names one.
    pub(super) fn shared<T>(&mut self, header: Option<Span>, step: impl FnOnce(&mut Self) -> Check<T>) -> Check<T> {
        let Some(header) = header else { return step(self) };
        self.check_parallel(header, None)?;
        self.pass.parallel = Some(header);
        let result = step(self);
        self.pass.parallel = None;
        result
    }

    /// Binds the variable of a loop. The body is checked even if that fails, since it may have mistakes of its own.
    pub(super) fn loop_body(
        &mut self,
        each: &'a ast::For,
        item: Check<&Checked>,
        want: Option<Type>,
    ) -> Check<(Rc<Definition>, Checked)> {
        let variable = item.map(|item| self.declare(&each.variable, false, item));
        if let Err(failed) = variable {
            self.pass.bound.insert(each.variable.at, Err(failed));
        }
        both(variable, self.block(&each.body, want))
    }

    pub(super) fn for_loop(&mut self, each: &'a ast::For, at: Span) -> Check<Checked> {
        let source = self.source(&each.over, false);
        let (id, header) = (LoopId(each.body.at), each.is_parallel.then(|| at.to(each.over.at)));
        let open = OpenLoop::new(id, each.label.as_ref(), header.map(|header| (header, "a `parallel for`")));
        let item = source.as_ref().map(|source| &source.item).map_err(|failed| *failed);
        let (variable, body) =
            self.shared(header, |this| this.trip(open, |this| this.loop_body(each, item, None)).0)?;
        self.discard(&body, each.body.tail.as_deref());
        let each = For {
            id,
            is_parallel: each.is_parallel,
            is_promised: each.is_promised,
            variable,
            over: source?.sequence,
            body: body.expr,
        };
        Ok(Checked::statement(ExprKind::For(Box::new(each)), ExprType::Unit, at))
    }
}
