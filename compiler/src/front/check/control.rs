//! Blocks and `if`, and the body of a function with the ways out of it.

use super::checked::Checked;
use super::known::{Known, Term};
use super::tree::{Body, Expr, ExprKind, Stmt};
use super::types::{ExprType, Ty};
use super::{Check, Checker, Failed, both};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::fold;
use crate::front::syntax::ast::{self, Function, FunctionKind};
use codelet_ir::types::Type;

/// The ways out of the function that is being checked.
pub struct Exits {
    result: Option<Ty>,
    /// The scalar that each gives, unless it is in a branch or a loop.
    values: Vec<Option<Term>>,
}

/// The author's guess at a condition.
pub fn likelihood(condition: &ast::Expr) -> Option<bool> {
    match &condition.kind {
        ast::ExprKind::Not(inner) => likelihood(inner).map(|likely| !likely),
        _ if condition.as_call("likely").is_some() => Some(true),
        _ => condition.as_call("unlikely").map(|_| false),
    }
}

fn boxed(value: Checked) -> Box<Expr> {
    Box::new(value.expr)
}

/// Two branches, and a stand-in for the value that they give.
struct Joined {
    then: Checked,
    otherwise: Checked,
    value: Checked,
}

impl<'a> Checker<'a> {
    pub(super) fn block(&mut self, block: &'a ast::Block, want: Option<Type>) -> Check<Checked> {
        let (mut stmts, mut outcome) = (Vec::new(), Ok(()));
        for (number, stmt) in block.stmts.iter().enumerate() {
            let next = block.stmts.get(number + 1).map_or(block.tail.as_deref(), ast::Stmt::value);
            let mut check = |this: &mut Self| this.statement(stmt, next, &mut stmts);
            let checked = match stmt.value() {
                Some(value) => self.as_statement(value, check),
                None => check(self),
            };
            if checked.is_ok()
                && matches!(stmts.last(), Some(Stmt::Let(_, value) | Stmt::Expr(value)) if value.ty == ExprType::Never)
            {
                outcome?;
                return Ok(Checked::statement(ExprKind::Block(stmts, None), ExprType::Never, block.at));
            }
            outcome = both(outcome, checked).map(drop);
        }
        let Some(tail) = &block.tail else {
            outcome?;
            return Ok(Checked::statement(ExprKind::Block(stmts, None), ExprType::Unit, block.at));
        };
        let ((), tail) = both(outcome, self.as_statement(tail, |this| this.operand(tail, want)))?;
        Ok(tail.wrap(block.at, |tail| ExprKind::Block(stmts, Some(tail))))
    }

    /// Runs `step` on `source` as a unit that is right or wrong by itself.
    pub(super) fn as_statement<T>(&mut self, source: &ast::Expr, step: impl FnOnce(&mut Self) -> Check<T>) -> Check<T> {
        let outer = std::mem::replace(&mut self.pass.statement, source.at);
        self.pass.findings.reached.push(source.at);
        let result = step(self);
        if matches!(result, Err(Failed::Unknown)) {
            self.abandon_guesses(source);
        }
        self.pass.statement = outer;
        result
    }

    fn statement(&mut self, stmt: &'a ast::Stmt, next: Option<&ast::Expr>, into: &mut Vec<Stmt>) -> Check<()> {
        let (names, bound) = match stmt {
            ast::Stmt::Expr(expr) => {
                let value = self.expr(expr, None)?;
                return self.discard_statement(&value, expr, next).map(|()| into.push(Stmt::Expr(value.expr)));
            }
            ast::Stmt::Let(ast::Binding { name, is_mutable, ty, value }) => (
                vec![(name, *is_mutable)],
                self.variable(name, *is_mutable, ty.as_ref(), value).map(|it| into.push(it)),
            ),
            ast::Stmt::Const(binding) => {
                (vec![(&binding.name, false)], self.local_constant(binding).map(|it| into.push(it)))
            }
            ast::Stmt::Unpack(pattern, ty, value) => (pattern.names(), self.unpack(pattern, ty.as_ref(), value, into)),
            ast::Stmt::Declare(pattern, ty) => {
                let ty = ty.as_ref().map(|ty| self.sized_type(ty)).transpose();
                (pattern.names(), ty.and_then(|ty| self.defer(pattern, ty, into)))
            }
        };
        bound.inspect_err(|failed| self.pass.bound.extend(names.iter().map(|(name, _)| (name.at, Err(*failed)))))
    }

    /// Checks code that may not run.
    pub(super) fn in_branch<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> T {
        self.pass.branches += 1;
        let result = step(self);
        self.pass.branches -= 1;
        result
    }

    pub(super) fn conditional(
        &mut self,
        test: &'a ast::Expr,
        first: &'a ast::Block,
        second: Option<&'a ast::Expr>,
        want: Option<Type>,
        at: Span,
    ) -> Check<Checked> {
        let condition = match self.typed(test, Type::Bool) {
            Ok(condition) if condition.expr.constant.is_some() => {
                return self.decided(condition, first, second, want, at);
            }
            // It may be what keeps a branch from the types that the branch does not suit.
            Err(Failed::Unknown) if self.pass.is_generic && !self.pass.mode.is_speculative => {
                return Err(Failed::Unknown);
            }
            condition => condition,
        };
        if self.pass.mode.is_speculative {
            first.exprs().chain(second).for_each(|expr| self.abandon_guesses(expr));
        }
        let before = self.statements();
        let then = self.in_branch(|this| this.block(first, want));
        let like_then = then.as_ref().ok().and_then(Checked::firm_type).or(want);
        let otherwise = match second {
            Some(second) => self.in_branch(|this| this.operand(second, like_then)),
            None => Ok(Checked::statement(ExprKind::Atom, ExprType::Unit, first.at)),
        };
        let (condition, (mut then, mut otherwise)) = both(condition, both(then, otherwise))?;
        then.at = first.value_at();
        if let Some(ast::Expr { kind: ast::ExprKind::Block(block), .. }) = second {
            otherwise.at = block.value_at();
        }
        let Joined { then, otherwise, mut value } = self.join_unless_speculative(then, otherwise, want)?;
        let likely = likelihood(test);
        match (&then.known, &otherwise.known) {
            (Known::Scalar(a), Known::Scalar(b)) if likely.is_none() || self.pass.mode.is_static => {
                let chosen = || fold::select(condition.term().clone(), a.clone(), b.clone());
                value.known = Known::Scalar(self.either(before, &[a, b], a.ty, chosen));
            }
            _ => self.count_statement(),
        }
        let otherwise = second.map(|_| boxed(otherwise));
        Ok(value.given_by(ExprKind::If { condition: boxed(condition), likely, then: boxed(then), otherwise }, at))
    }

    /// Checks only the branch that a constant condition takes.
    fn decided(
        &mut self,
        condition: Checked,
        first: &'a ast::Block,
        second: Option<&'a ast::Expr>,
        want: Option<Type>,
        at: Span,
    ) -> Check<Checked> {
        self.pass.findings.has_dropped_code = true;
        let (is_else, condition) = (condition.expr.constant == Some(0), boxed(condition));
        let taken = match (is_else, second) {
            (false, _) => self.block(first, want)?,
            (true, Some(second)) => self.operand(second, want)?,
            (true, None) => {
                return Ok(Checked::statement(
                    ExprKind::Decided { condition, taken: None, is_else },
                    ExprType::Unit,
                    at,
                ));
            }
        };
        Ok(taken.wrap(at, |taken| ExprKind::Decided { condition, taken: Some(taken), is_else }))
    }

    /// With real arguments the condition might be constant, and then the branches need not agree.
    fn join_unless_speculative(&mut self, then: Checked, otherwise: Checked, want: Option<Type>) -> Check<Joined> {
        let is_alike = then.ty() == otherwise.ty() || [&then, &otherwise].iter().any(|it| *it.ty() == ExprType::Never);
        let takes_want = want.is_some() && then.ty().is_scalar() && otherwise.ty().is_scalar();
        let is_literal = then.literal.is_some() || otherwise.literal.is_some();
        if self.pass.mode.is_speculative && (if is_literal { !takes_want } else { !is_alike }) {
            return Err(Failed::Unknown);
        }
        self.join(then, otherwise, want)
    }

    /// Makes the values of two branches agree.
    fn join(&mut self, then: Checked, otherwise: Checked, want: Option<Type>) -> Check<Joined> {
        let stand_in = |value: &Checked| value.given_by(ExprKind::Atom, value.at);
        match (then.ty(), otherwise.ty()) {
            (ExprType::Never, _) => Ok(Joined { value: stand_in(&otherwise), then, otherwise }),
            (_, ExprType::Never) | (ExprType::Unit, ExprType::Unit) => {
                Ok(Joined { value: stand_in(&then), then, otherwise })
            }
            (ExprType::Unit, _) | (_, ExprType::Unit) => {
                let given = if *then.ty() == ExprType::Unit { otherwise } else { then };
                let message = format!("only one branch of this `if` gives {}", given.ty());
                let error = Diagnostic::error(Code::Type, given.at, message);
                self.fail(error.help("give the other branch a value, or end this one with `;`"))
            }
            (ty, _) if ty.is_scalar() => {
                let (mut values, loose) = self.unify(vec![then, otherwise], want)?;
                let (then, otherwise) = (values.remove(0), values.remove(0));
                let term = self.pass.symbols.fresh(then.scalar_type());
                Ok(Joined { value: Checked::scalar(ExprKind::Atom, term, then.at).with_loose(loose), then, otherwise })
            }
            (ty, _) if ty.as_tuple().is_some() => {
                let loose = self.same_tuples(&otherwise, &then)?;
                let value = self.unknown_value(ExprKind::Atom, then.expr.data_type().clone(), then.at);
                Ok(Joined { value: value.with_loose(loose), then, otherwise })
            }
            _ => {
                let (then, ty) = self.sized(then)?;
                let (then, otherwise) = (self.coerce_to(then, &ty)?, self.coerce_to(otherwise, &ty)?);
                Ok(Joined { value: self.unknown_value(ExprKind::Atom, ty, then.at), then, otherwise })
            }
        }
    }

    pub(super) fn leave_function(&mut self, value: Option<&'a ast::Expr>, at: Span) -> Check<Checked> {
        let Some(result) = self.pass.function.as_ref().map(|exits| exits.result.clone()) else {
            return self.error(Code::Control, at, "`return` is outside any function");
        };
        self.check_leaving(usize::MAX, "return", at)?;
        let value = match (value, result) {
            (None, None) => None,
            (Some(expr), Some(result)) => {
                let value = self.operand(expr, result.innermost_scalar())?;
                Some(boxed(self.give_result(value, &result)?))
            }
            (Some(expr), None) => {
                return self.error(Code::Type, expr.at, "no result is declared, so `return` takes no value");
            }
            (None, Some(_)) => return self.error(Code::Type, at, "this `return` needs a value"),
        };
        Ok(Checked::statement(ExprKind::Return(value), ExprType::Never, at))
    }

    fn give_result(&mut self, value: Checked, result: &Ty) -> Check<Checked> {
        if *value.ty() == ExprType::Never {
            return Ok(value);
        }
        let value = self.coerce_to(value, result)?;
        let term = match &value.known {
            Known::Scalar(term) if self.pass.branches == 0 => Some(term.clone()),
            _ => None,
        };
        self.pass.function.iter_mut().for_each(|exits| exits.values.push(term.clone()));
        Ok(value)
    }

    /// Checks the body of a function whose parameters are bound. Also gives the term for its result, if there is only
    /// one way out.
    pub(super) fn function_body(
        &mut self,
        function: &'a Function,
        body: &'a ast::Block,
    ) -> Check<(Body, Option<Term>)> {
        let result = function.result.as_ref().map(|ty| self.sized_type(ty)).transpose()?;
        self.pass.function = Some(Exits { result: result.clone(), values: Vec::new() });
        let (name, at) = (&function.name, body.value_at());
        let value = Checked { at, ..self.block(body, result.as_ref().and_then(Ty::innermost_scalar))? };
        let has_returned = self.pass.function.as_ref().is_some_and(|exits| !exits.values.is_empty());
        let value = match (&result, value.ty()) {
            (_, ExprType::Never) | (None, ExprType::Unit) => value,
            (Some(_), ExprType::Unit) if has_returned && self.pass.mode.is_speculative => return Err(Failed::Unknown),
            (Some(_), ExprType::Unit) => {
                let error = Diagnostic::error(Code::Type, at, format!("`{}` can end without a result", name.text));
                return self.fail(error.help("end with `return`, or with an expression that has no `;`"));
            }
            (Some(result), _) => self.give_result(value, result)?,
            (None, ty) => {
                let error = Diagnostic::error(Code::Type, at, format!("no result is declared, but this gives {ty}"));
                return self.fail(error.help(match function.kind {
                    FunctionKind::Fn => "declare one with `-> TYPE`, or end this with `;`",
                    _ => "a vertex gives its results through `out` fields",
                }));
            }
        };
        let term = match self.pass.function.take().map(|exits| exits.values).as_deref() {
            Some([only]) => only.clone(),
            _ => None,
        };
        Ok((Body { name: name.text.clone(), name_at: name.at, result, value: value.expr, value_at: at }, term))
    }
}
