//! Tuples: their literals, and the `let` and the assignment that take one apart.

use super::bindings::definition;
use super::checked::Checked;
use super::guesses::{Loose, common};
use super::tree::{Binding, ExprKind, Stmt};
use super::types::{ExprType, Ty};
use super::{Check, Checker};
use crate::diagnostics::{Code, Span};
use crate::front::syntax::ast::{self, Name, Pattern, TypeExpr};

impl<'a> Checker<'a> {
    pub(super) fn tuple_literal(&mut self, members: &'a [ast::Expr], at: Span) -> Check<Checked> {
        let (mut parts, mut types) = (Vec::new(), Vec::new());
        for member in members {
            let value = self.operand(member, None)?;
            let (part, ty) = self.storable(value, None)?;
            parts.push(part);
            types.push(ty);
        }
        let ty = self.tuple_type(types, at)?;
        let loose = Loose::of_tuple(parts.iter().map(|part| part.loose.clone()).collect());
        let offsets = ty.as_tuple().into_iter().flatten().map(|member| member.offset);
        let parts = parts.into_iter().zip(offsets).collect();
        Ok(self.assemble(ty, parts, at)?.with_loose(loose))
    }

    /// Checks that `value` has the type of the tuple `other`. Gives the guesses that both still rest on.
    pub(super) fn same_tuples(&mut self, value: &Checked, other: &Checked) -> Check<Loose> {
        if let (ExprType::Data(a), ExprType::Data(b)) = (value.ty(), other.ty()) {
            let loose = self.reconcile((a, value.loose.clone()), (b, other.loose.clone()));
            if a == b {
                return Ok(loose);
            }
        }
        self.error(Code::Type, value.at, format!("expected {}, found {}", other.ty(), value.ty()))
    }

    /// Lets each member whose type is certain decide the guess of its counterpart.
    fn reconcile(&mut self, (a, mut own): (&Ty, Loose), (b, other): (&Ty, Loose)) -> Loose {
        if let (Some(first), Some(second)) = (a.as_tuple(), b.as_tuple()) {
            let pairs = first.iter().zip(second).enumerate();
            let members = pairs.map(|(n, (a, b))| self.reconcile((&a.ty, own.member(n)), (&b.ty, other.member(n))));
            return Loose::of_tuple(members.collect());
        }
        let agreed = match (own.is_firm(), other.is_firm()) {
            (true, _) => a.clone(),
            (_, true) => b.clone(),
            _ if a == b => {
                own.join(&other);
                return own;
            }
            _ => Ty::Scalar(common(a.unit(), b.unit())),
        };
        self.settle_parts(&own, a, &agreed);
        self.settle_parts(&other, b, &agreed);
        Loose::default()
    }

    /// Holds a tuple in a variable of its own, and gives its members, of which there must be `count`.
    fn taken_apart(&mut self, value: Checked, count: usize, at: Span, into: &mut Vec<Stmt>) -> Check<Vec<Checked>> {
        if value.ty().as_tuple().is_none_or(|members| members.len() != count) {
            let message = format!("expected a tuple of {count}, found {}", value.ty());
            return self.error(Code::Type, value.at, message);
        }
        let name = Name { text: "tuple".to_owned(), at };
        self.count_statement();
        let held = definition(&name, Binding::Immutable);
        let whole = self.unknown_value(ExprKind::Name(held.clone()), value.expr.data_type().clone(), value.at);
        let whole = whole.with_loose(value.loose);
        into.push(Stmt::Let(held, value.expr));
        Ok((0..count).map(|position| self.member_at(whole.clone(), position, whole.at).read()).collect())
    }

    /// Checks `let pattern = source;`, and binds its names.
    pub(super) fn unpack(
        &mut self,
        pattern: &'a Pattern,
        declared: Option<&'a TypeExpr>,
        source: &'a ast::Expr,
        into: &mut Vec<Stmt>,
    ) -> Check<()> {
        // With no tuple made, each name can be all that a plain `let` allows: a constant, or a slice.
        if let (Pattern::Tuple(patterns, _), ast::ExprKind::Tuple(members), None) = (pattern, &source.kind, declared)
            && patterns.len() == members.len()
        {
            return patterns.iter().zip(members).try_for_each(|(part, member)| self.unpack(part, None, member, into));
        }
        if let Pattern::Name { name, is_mutable } = pattern {
            return self.variable(name, *is_mutable, declared, source).map(|stmt| into.push(stmt));
        }
        let value = self.initial_value(declared, source)?;
        self.bind_pattern(pattern, value, into)
    }

    fn bind_pattern(&mut self, pattern: &'a Pattern, value: Checked, into: &mut Vec<Stmt>) -> Check<()> {
        match pattern {
            Pattern::Name { name, is_mutable } => {
                into.push(Stmt::Let(self.declare(name, *is_mutable, &value), value.expr))
            }
            Pattern::Tuple(patterns, at) => {
                for (part, member) in patterns.iter().zip(self.taken_apart(value, patterns.len(), *at, into)?) {
                    self.bind_pattern(part, member, into)?;
                }
            }
        }
        Ok(())
    }

    /// Checks `(a, b) = source`. The whole value comes first, and then each place in turn.
    pub(super) fn assign_members(&mut self, target: &'a ast::Expr, source: &'a ast::Expr, at: Span) -> Check<Checked> {
        let (value, mut stmts) = (self.operand(source, None)?, Vec::new());
        self.assign_pattern(target, value, &mut stmts)?;
        Ok(Checked::statement(ExprKind::Block(stmts, None), ExprType::Unit, at))
    }

    fn assign_pattern(&mut self, target: &'a ast::Expr, value: Checked, into: &mut Vec<Stmt>) -> Check<()> {
        if let ast::ExprKind::Tuple(targets) = &target.kind {
            let members = self.taken_apart(value, targets.len(), target.at, into)?;
            return targets.iter().zip(members).try_for_each(|(part, member)| self.assign_pattern(part, member, into));
        }
        if !target.is_blank() {
            into.push(Stmt::Expr(self.assign(target, |_, _| Ok(value), target.at)?.expr));
        }
        Ok(())
    }
}
