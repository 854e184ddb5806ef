//! The named reductions, over a slice, a range or a loop that gives the terms.

use super::checked::Checked;
use super::guesses::Loose;
use super::jumps::OpenLoop;
use super::tree::{ExprKind, For, LoopId, Reducer, Reduction, Terms};
use super::{Check, Checker};
use crate::diagnostics::{Code, Span};
use crate::front::operation::widened;
use crate::front::syntax::ast::{self, Call};
use codelet_ir::types::Type;

/// The terms of a reduction, with the types of a term and of a term's position.
struct TypedTerms {
    terms: Terms,
    term: (Type, Loose),
    position: (Type, Loose),
}

impl<'a> Checker<'a> {
    pub(super) fn reduction(
        &mut self,
        reducer: Reducer,
        call: &'a Call,
        want: Option<Type>,
        at: Span,
    ) -> Check<Checked> {
        let gives_position = matches!(reducer, Reducer::ArgMin | Reducer::ArgMax);
        let TypedTerms { terms, term: (term, loose), position } = match (reducer, &call.arguments[..]) {
            (Reducer::Dot, _) => self.products(call, at)?,
            (_, [ast::Expr { kind: ast::ExprKind::For(each), .. }]) => {
                self.loop_terms(each, call.is_parallel, if gives_position { None } else { want }, at)?
            }
            _ => self.item_terms(call, at)?,
        };
        let takes_bool = matches!(reducer, Reducer::Any | Reducer::All);
        if takes_bool != (term == Type::Bool) && reducer != Reducer::Sum {
            return self.undefined(reducer.name(), term, at);
        }
        let (ty, loose) = match reducer {
            _ if gives_position => position,
            Reducer::Sum | Reducer::SumSquares if widened(term) != term => (widened(term), Loose::default()),
            _ => (term, loose),
        };
        self.count_statement();
        if call.is_whole_tile {
            self.count_wait(at);
        }
        let kind = ExprKind::Reduction(Box::new(Reduction { reducer, terms, term, is_whole_tile: call.is_whole_tile }));
        Ok(Checked::scalar(kind, self.pass.symbols.fresh(ty), at).with_loose(loose))
    }

    fn item_terms(&mut self, call: &'a Call, at: Span) -> Check<TypedTerms> {
        let [over] = self.arguments(call, at)?;
        let source = self.source(over, true)?;
        let item = Checked { at: over.at, ..source.item };
        let term = self.shared(call.is_parallel.then_some(over.at), |this| this.scalar(item, None))?;
        let terms = Terms::Items { over: source.sequence, is_parallel: call.is_parallel };
        Ok(TypedTerms { terms, term: (term.scalar_type(), term.loose), position: source.position })
    }

    /// One side of a `dot`, and the type in which its elements are multiplied.
    fn factor(&mut self, operand: &'a ast::Expr) -> Check<(Checked, Type)> {
        let vector = self.operand(operand, None)?;
        let element = self.any_element(&vector)?;
        Ok((vector, widened(self.scalar(element, None)?.scalar_type())))
    }

    fn products(&mut self, call: &'a Call, at: Span) -> Check<TypedTerms> {
        let [left, right] = self.arguments(call, at)?;
        let ((left, a), (right, b)) = (self.factor(left)?, self.factor(right)?);
        if call.is_parallel {
            self.check_parallel(left.at, None)?;
        }
        if a != b {
            return self.error(Code::Type, at, format!("`dot` cannot multiply `{a}` by `{b}`"));
        }
        let terms = Terms::Products { factors: [left.expr, right.expr], is_parallel: call.is_parallel };
        Ok(TypedTerms { terms, term: (a, Loose::default()), position: (Type::U32, Loose::default()) })
    }

    fn loop_terms(&mut self, each: &'a ast::For, is_parallel: bool, want: Option<Type>, at: Span) -> Check<TypedTerms> {
        let (id, header, is_parallel) = (LoopId(each.body.at), at.to(each.over.at), is_parallel || each.is_parallel);
        let source = self.source(&each.over, false)?;
        let open = OpenLoop::new(id, each.label.as_ref(), Some((header, "a reduction")));
        let (variable, term) = self.shared(is_parallel.then_some(header), |this| {
            let (body, open) = this.trip(open, |this| this.loop_body(each, Ok(&source.item), want));
            let (variable, term) = body?;
            if open.is_continued {
                let message = "each trip of a reduction gives a term, so none can `continue`";
                return this.error(Code::Control, header, message);
            }
            Ok((variable, this.scalar(Checked { at: each.body.value_at(), ..term }, want)?))
        })?;
        let ty = term.scalar_type();
        let terms = Terms::Loop(For {
            id,
            is_parallel,
            is_promised: each.is_promised,
            variable,
            over: source.sequence,
            body: term.expr,
        });
        Ok(TypedTerms { terms, term: (ty, term.loose), position: source.position })
    }
}
