//! Blocks, `if`, `while` and `loop`, and the ways out of them.

use super::exprs::firm_type;
use super::value::{Scalar, Value};
use super::{Failed, Lower, Lowerer, OpenLoop};
use crate::diagnostics::{Code, Diagnostic, Span};
use crate::front::syntax::ast::{self, ExprKind, Name};
use crate::front::{fold, restructure};
use codelet_ir::loops::{Block, Label, StmtKind};
use codelet_ir::types::Type;

/// The author's guess at a condition.
fn likelihood(condition: &ast::Expr) -> Option<bool> {
    match &condition.kind {
        ExprKind::Not(inner) => likelihood(inner).map(|likely| !likely),
        _ if condition.as_call("likely").is_some() => Some(true),
        _ => condition.as_call("unlikely").map(|_| false),
    }
}

impl ast::Block {
    /// Where the block's value comes from.
    pub(super) fn value_at(&self) -> Span {
        self.tail.as_ref().map_or(Span { start: self.at.end - 1, ..self.at }, |tail| tail.at)
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn block(&mut self, block: &'a ast::Block, want: Option<Type>) -> Lower<Value> {
        let outer = self.at;
        let value = self.scoped(|this| {
            let mut outcome = Ok(());
            for stmt in &block.stmts {
                match this.statement(stmt) {
                    Ok(Value::Never) => return outcome.map(|()| Value::Never),
                    Ok(_) => {}
                    Err(Failed) => outcome = Err(Failed),
                }
            }
            let Some(tail) = &block.tail else { return outcome.map(|()| Value::Unit) };
            this.at = this.sources.position(tail.at);
            outcome.and(this.operand(tail, want))
        });
        self.at = outer;
        value
    }

    fn statement(&mut self, stmt: &'a ast::Stmt) -> Lower<Value> {
        match stmt {
            ast::Stmt::Expr(expr) => {
                self.at = self.sources.position(expr.at);
                self.expr(expr, None)
            }
            ast::Stmt::Let(binding) | ast::Stmt::Const(binding) => {
                self.at = self.sources.position(binding.name.at);
                let is_constant = matches!(stmt, ast::Stmt::Const(_));
                let value = if is_constant { self.constant(binding) } else { self.variable(binding) };
                self.bind(&binding.name, value.as_ref().map_or(Value::Poison, Value::clone));
                value
            }
        }
    }

    pub(super) fn conditional(
        &mut self,
        test: &'a ast::Expr,
        first: &'a ast::Block,
        second: Option<&'a ast::Expr>,
        want: Option<Type>,
    ) -> Lower<Value> {
        let lower_second = |this: &mut Self, want| {
            second.map_or(Ok(Value::Unit), |second| {
                this.at = this.sources.position(second.at);
                this.operand(second, want)
            })
        };
        let condition = self.typed(test, Type::Bool);
        match condition.as_ref().ok().and_then(|condition| condition.as_const()) {
            Some(0) => return lower_second(self, want),
            Some(_) => return self.block(first, want),
            None => {}
        }
        let (mut then, a) = self.collect(|this| this.block(first, want));
        let (mut otherwise, b) = self.collect(|this| lower_second(this, a.as_ref().ok().and_then(firm_type).or(want)));
        let (condition, a, b, likely) = (condition?, a?, b?, likelihood(test));
        let second_at = second.map_or(first.at, |second| match &second.kind {
            ExprKind::Block(block) => block.value_at(),
            _ => second.at,
        });
        let (a, b) = ((a, first.value_at()), (b, second_at));
        let value = match (&a.0, &b.0) {
            (Value::Never, Value::Never) => Value::Never,
            (Value::Unit | Value::Never, Value::Unit | Value::Never) => Value::Unit,
            (Value::Unit, _) | (_, Value::Unit) => {
                let (value, at) = if matches!(a.0, Value::Unit) { b } else { a };
                let error = Diagnostic::error(Code::Type, at, format!("only one branch of this `if` gives {value}"));
                return self.fail(error.help("give the other branch a value, or end this one with `;`"));
            }
            (Value::Never, _) => b.0,
            (_, Value::Never) => a.0,
            _ if a.0.is_scalar() => {
                let (mut values, loose) = self.unify(vec![a, b], want)?;
                let (b, a) = (values.swap_remove(1), values.swap_remove(0));
                let is_cheap = likely.is_none() && fold::is_cheap(&a) && fold::is_cheap(&b);
                if then.is_empty() && otherwise.is_empty() && (is_cheap || self.is_static) {
                    return Ok(Value::Scalar(Scalar { expr: fold::select(condition, a, b), loose }));
                }
                let result = self.new_var("v", a.ty, false);
                then.push(self.stmt(StmtKind::Assign(result, a)));
                otherwise.push(self.stmt(StmtKind::Assign(result, b)));
                Value::Scalar(Scalar { expr: self.var(result), loose })
            }
            _ => {
                let (ty, _) = self.fixed_object(a.0.clone(), a.1)?;
                let result = Value::Object(ty.clone(), Box::new(self.temporary("v", &ty)));
                for (branch, (value, at)) in [(&mut then, a), (&mut otherwise, b)] {
                    let (copy, outcome) = self.collect(|this| this.write(&result, value, at));
                    outcome?;
                    branch.extend(copy);
                }
                result
            }
        };
        self.emit(StmtKind::If { condition, likely, then, otherwise });
        Ok(value)
    }

    /// Lowers one trip of a loop, with the scope that `continue` leaves.
    pub(super) fn trip<T>(
        &mut self,
        name: Option<&'a Name>,
        end: Result<Label, (Span, &'static str)>,
        body: impl FnOnce(&mut Self) -> Lower<T>,
    ) -> Lower<(Block, T)> {
        let next_trip = self.new_label();
        self.frame.loops.push(OpenLoop { name, next_trip, end });
        let (block, result) = self.collect(|this| this.scoped(body));
        self.frame.loops.pop();
        Ok((restructure::scope(next_trip, block, self.at), result?))
    }

    /// Emits a loop, inside the scope `end` if something leaves that. Says whether anything does.
    pub(super) fn emit_loop(&mut self, kind: StmtKind, end: Label) -> bool {
        let block = vec![self.stmt(kind)];
        let is_left = restructure::leaves(&block, end);
        if is_left {
            self.emit(StmtKind::Scope(end, block));
        } else {
            self.block.extend(block);
        }
        is_left
    }

    pub(super) fn while_loop(
        &mut self,
        name: Option<&'a Name>,
        test: Option<&'a ast::Expr>,
        body: &'a ast::Block,
    ) -> Lower<Value> {
        let end = self.new_label();
        let (mut block, tested) = self.collect(|this| {
            let Some(test) = test else { return Ok(()) };
            let condition = fold::not(this.typed(test, Type::Bool)?);
            if condition.as_const() != Some(0) {
                let (then, likely) = (vec![this.stmt(StmtKind::Leave(end))], likelihood(test).map(|stays| !stays));
                this.emit(StmtKind::If { condition, likely, then, otherwise: Block::new() });
            }
            Ok(())
        });
        block.extend(self.trip(name, Ok(end), |this| this.block(body, None))?.0);
        tested.map(|()| if self.emit_loop(StmtKind::Loop(block), end) { Value::Unit } else { Value::Never })
    }

    /// Refuses to leave the innermost `count` loops early if one of them cannot be.
    fn check_leaving(&mut self, count: usize, word: &str, at: Span) -> Lower<()> {
        let Some((place, what)) = self.frame.loops.iter().rev().take(count).find_map(|open| open.end.err()) else {
            return Ok(());
        };
        let error = Diagnostic::error(Code::Control, at, format!("`{word}` cannot end {what}"));
        self.fail(error.label(place, "its trips run in no fixed order").help("skip the work with `if`"))
    }

    pub(super) fn leave_loop(&mut self, name: Option<&Name>, is_break: bool, at: Span) -> Lower<Value> {
        let word = if is_break { "break" } else { "continue" };
        let is_named = |open: &OpenLoop| name.is_none_or(|name| open.name.is_some_and(|own| own.text == name.text));
        let Some(inside) = self.frame.loops.iter().rev().position(is_named) else {
            return match name {
                Some(name) => self.error(Code::UnknownName, name.at, format!("no loop here is called `{}`", name.text)),
                None => self.error(Code::Control, at, format!("`{word}` is outside any loop")),
            };
        };
        self.check_leaving(inside + usize::from(is_break), word, at)?;
        let open = &self.frame.loops[self.frame.loops.len() - 1 - inside];
        self.emit(StmtKind::Leave(if is_break { open.end.map_err(|_| Failed)? } else { open.next_trip }));
        Ok(Value::Never)
    }

    pub(super) fn leave_function(&mut self, value: Option<&'a ast::Expr>, at: Span) -> Lower<Value> {
        let Some((label, result)) = self.frame.exit.clone() else {
            return self.error(Code::Control, at, "`return` is outside any function");
        };
        self.check_leaving(usize::MAX, "return", at)?;
        match (value, result) {
            (None, None) => {}
            (Some(expr), Some(result)) => {
                let value = self.operand(expr, self.wanted_by(&result))?;
                self.write(&result, value, expr.at)?;
            }
            (Some(expr), None) => {
                return self.error(Code::Type, expr.at, "no result is declared, so `return` takes no value");
            }
            (None, Some(_)) => return self.error(Code::Type, at, "this `return` needs a value"),
        }
        self.emit(StmtKind::Leave(label));
        Ok(Value::Never)
    }
}
