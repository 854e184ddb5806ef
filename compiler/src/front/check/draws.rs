//! Random draws, whose type is the one that their place needs.

use super::checked::Checked;
use super::guesses::Loose;
use super::predefined::Distribution;
use super::tree::{Draw, ExprKind, Range};
use super::{Check, Checker};
use crate::diagnostics::{Code, Span};
use crate::front::fold;
use crate::front::syntax::ast::{self, Call};
use codelet_ir::loops::CompareOp;
use codelet_ir::types::Type;

type TypedDraw = (Draw, (Type, Loose));

impl<'a> Checker<'a> {
    pub(super) fn draw(&mut self, from: Distribution, call: &'a Call, want: Option<Type>, at: Span) -> Check<Checked> {
        let given = if call.generics.is_empty() { None } else { Some(self.type_argument(call)?) };
        let mut plain = |draw, default| Ok((draw, self.drawn_type(call, default, given, want, at)?));
        let (draw, (ty, loose)) = match from {
            Distribution::Normal => plain(Draw::Normal, Type::F32)?,
            Distribution::UniformCentred => plain(Draw::UniformCentred, Type::F32)?,
            Distribution::Bits => plain(Draw::Bits, Type::U32)?,
            Distribution::Uniform if call.arguments.is_empty() => plain(Draw::Uniform, Type::F32)?,
            Distribution::Uniform => {
                let ends = self.arguments(call, at)?;
                let (ends, loose) = self.floats(ends, given.or(want), "uniform", at)?;
                let ty = ends[0].scalar_type();
                (Draw::UniformBetween(ends.map(|end| end.expr)), (ty, loose))
            }
            Distribution::Integer => {
                let [range] = self.arguments(call, at)?;
                self.random_int(range, given.or(want.filter(|ty| ty.is_integer())))?
            }
            Distribution::Bernoulli => {
                let [chance] = self.arguments(call, at)?;
                self.bernoulli(chance)?
            }
        };
        self.count_statement();
        let value = Checked::scalar(ExprKind::Draw(Box::new(draw)), self.pass.symbols.fresh(ty), at).with_loose(loose);
        match given {
            Some(ty) => self.coerce(value, ty),
            None => Ok(value),
        }
    }

    /// The type of a draw with no arguments, which is a float if `default` is, and else an integer.
    fn drawn_type(
        &mut self,
        call: &'a Call,
        default: Type,
        given: Option<Type>,
        want: Option<Type>,
        at: Span,
    ) -> Check<(Type, Loose)> {
        let [] = self.arguments(call, at)?;
        let suits = |ty: &Type| *ty != Type::Bool && ty.is_float() == default.is_float();
        let (ty, loose) = match given.or(want.filter(suits)) {
            Some(ty) => (ty, Loose::default()),
            None => self.guess(at, None, default)?,
        };
        if suits(&ty) { Ok((ty, loose)) } else { self.undefined(&call.name.text, ty, at) }
    }

    fn bernoulli(&mut self, chance: &'a ast::Expr) -> Check<TypedDraw> {
        let value = self.operand(chance, None)?;
        let want = value.literal.is_some().then_some(Type::F32);
        let value = self.scalar(value, want)?;
        if value.scalar_type() == Type::Bool {
            return self.undefined("bernoulli", Type::Bool, chance.at);
        }
        Ok((Draw::Bernoulli(value.expr), (Type::Bool, Loose::default())))
    }

    fn random_int(&mut self, range: &'a ast::Expr, want: Option<Type>) -> Check<TypedDraw> {
        let ([first, last], loose, is_inclusive) = self.ends(range, want)?;
        let below = if is_inclusive { CompareOp::Le } else { CompareOp::Lt };
        if fold::compare(below, first.term().clone(), last.term().clone()).as_const() == Some(0) {
            return self.error(Code::OutOfRange, range.at, "this range is empty");
        }
        let ty = first.scalar_type();
        Ok((Draw::Integer(Range { ends: [first.expr, last.expr], is_inclusive }), (ty, loose)))
    }
}
