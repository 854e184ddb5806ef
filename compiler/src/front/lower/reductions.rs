//! The named reductions. Float sums, minima and maxima become `Reduce`; the others are exact in any order, and
//! become plain loops.

use super::builtins::extremes;
use super::loops::{Sweep, Yields};
use super::value::{Scalar, Value};
use super::{Lower, Lowerer};
use crate::diagnostics::{Code, Span};
use crate::front::fold::{self, binary};
use crate::front::restructure;
use crate::front::syntax::ast::{self, Call, ExprKind};
use codelet_ir::loops::{BinaryOp, Block, CompareOp, Expr, For, Range, Reduce, ReduceOp, StmtKind, Var};
use codelet_ir::types::Type;

pub const REDUCTIONS: [&str; 9] = ["sum", "sum_squares", "dot", "min", "max", "argmin", "argmax", "any", "all"];

/// A loop that gives one term on each trip.
struct Terms {
    sweep: Sweep,
    range: Range,
    body: Block,
    term: Scalar,
}

/// Products and sums are taken in 32 bits.
fn widen(term: Expr) -> Expr {
    let ty = if term.ty.is_float() { Type::F32 } else { fold::word(term.ty) };
    fold::convert(term, ty)
}

/// The value that no term is less extreme than.
fn identity(ty: Type, is_max: bool) -> Expr {
    let (least, most) =
        if ty.is_float() { (ReduceOp::Max.identity(ty), ReduceOp::Min.identity(ty)) } else { extremes(ty) };
    Expr::constant(ty, if is_max { least } else { most })
}

impl<'a> Lowerer<'a> {
    pub(super) fn reduction(&mut self, call: &'a Call, want: Option<Type>, at: Span) -> Lower<Value> {
        let name = call.name.text.as_str();
        // These outlive the loop, so they are made before its index; their types are known after its body.
        let [result, best] = [name, "best"].map(|name| self.new_var(name, Type::U32, false));
        let terms = match (name, &call.arguments[..]) {
            ("dot", _) => {
                let [left, right] = self.arguments(call, at)?;
                self.products(left, right, call.is_parallel, at)?
            }
            (_, [ast::Expr { kind: ExprKind::For(each), .. }]) => {
                self.loop_terms(each, call.is_parallel, want.filter(|_| !name.starts_with("arg")), at)?
            }
            _ => {
                let [over] = self.arguments(call, at)?;
                let sweep = self.sweep(over)?;
                self.item_terms(sweep, call.is_parallel, over.at)?
            }
        };
        let Terms { sweep, range, mut body, term: Scalar { expr: term, mut loose } } = terms;
        let ty = term.ty;
        let takes_bool = matches!(name, "any" | "all");
        if takes_bool != (ty == Type::Bool) && name != "sum" {
            return self.undefined(name, ty, at);
        }
        let is_max = name.ends_with("max");
        let (op, start, term) = match name {
            "any" => (BinaryOp::Or, fold::truth(false), term),
            "all" => (BinaryOp::And, fold::truth(true), term),
            "min" | "max" => (if is_max { BinaryOp::Max } else { BinaryOp::Min }, identity(ty, is_max), term),
            "argmin" | "argmax" => {
                let terms = Terms { sweep, range, body, term: term.into() };
                return Ok(self.first_extreme(terms, is_max, [result, best]));
            }
            _ => {
                let mut term = widen(term);
                if name == "sum_squares" {
                    let is_load = !fold::is_larger(&term, 8);
                    let (held, value) = self.collect(|this| if is_load { term } else { this.hold("t", term) });
                    body.extend(held);
                    term = binary(BinaryOp::Mul, value.clone(), value);
                }
                if term.ty != ty {
                    loose = Default::default();
                }
                (BinaryOp::Add, Expr::constant(term.ty, 0), term)
            }
        };
        self.vars[result.0 as usize].ty = term.ty;
        if term.ty.is_float() {
            let op =
                [(BinaryOp::Min, ReduceOp::Min), (BinaryOp::Max, ReduceOp::Max)].into_iter().find(|row| row.0 == op);
            let op = op.map_or(ReduceOp::Sum, |row| row.1);
            self.emit(StmtKind::Reduce(Reduce { result, op, lanes: 2, paired: false, range, body, term }));
        } else {
            self.emit(StmtKind::Assign(result, start));
            body.push(self.stmt(StmtKind::Assign(result, binary(op, self.var(result), term))));
            self.emit(StmtKind::For(For { range, lockstep: 1, body }));
        }
        Ok(Value::Scalar(Scalar { expr: self.var(result), loose }))
    }

    fn first_extreme(&mut self, terms: Terms, is_max: bool, [result, best]: [Var; 2]) -> Value {
        let Terms { sweep, mut range, mut body, term } = terms;
        range.start = self.share(range.start);
        let first = sweep.position(range.start.clone());
        self.vars[result.0 as usize].ty = first.ty;
        self.vars[best.0 as usize].ty = term.expr.ty;
        self.emit(StmtKind::Assign(result, first));
        self.emit(StmtKind::Assign(best, identity(term.expr.ty, is_max)));
        let (update, ()) = self.collect(|this| {
            let term = this.hold("term", term.expr);
            let wins = fold::compare(if is_max { CompareOp::Gt } else { CompareOp::Lt }, term.clone(), this.var(best));
            let update = this.stmt(StmtKind::Assign(result, sweep.position(this.var(range.index))));
            this.emit_if(wins, vec![update]);
            this.emit(StmtKind::Assign(
                best,
                binary(if is_max { BinaryOp::Max } else { BinaryOp::Min }, this.var(best), term),
            ));
        });
        body.extend(update);
        self.emit(StmtKind::For(For { range, lockstep: 1, body }));
        let loose = if let Yields::Integers(_, loose) = sweep.yields { loose } else { Default::default() };
        Value::Scalar(Scalar { expr: self.var(result), loose })
    }

    fn item_terms(&mut self, sweep: Sweep, is_parallel: bool, at: Span) -> Lower<Terms> {
        let range = self.range(&sweep, "i", is_parallel);
        let item = self.item(&sweep, self.var(range.index));
        let term = self.shared(is_parallel.then_some(at), |this| this.scalar(item, None, at))?;
        Ok(Terms { sweep, range, body: Block::new(), term })
    }

    fn products(&mut self, left: &'a ast::Expr, right: &'a ast::Expr, is_parallel: bool, at: Span) -> Lower<Terms> {
        let mut vectors = Vec::new();
        for operand in [left, right] {
            let value = self.operand(operand, None)?;
            let value = self.pin(value);
            vectors.push((self.length(&value, operand.at)?, value));
        }
        let ((other_len, other), (len, value)) = (vectors.swap_remove(1), vectors.swap_remove(0));
        if len != other_len {
            self.assert(fold::compare(CompareOp::Eq, len.clone(), other_len), "`dot` needs two slices of one length");
        }
        let mut terms = self.item_terms(Sweep::over(len.clone(), Yields::Elements(value)), is_parallel, left.at)?;
        let factor = self.item(&Sweep::over(len, Yields::Elements(other)), self.var(terms.range.index));
        let factors = [terms.term.expr, self.scalar(factor, None, right.at)?.expr].map(widen);
        let [a, b] = factors;
        if a.ty != b.ty {
            return self.error(Code::Type, at, format!("`dot` cannot multiply `{}` by `{}`", a.ty, b.ty));
        }
        terms.term = binary(BinaryOp::Mul, a, b).into();
        Ok(terms)
    }

    fn loop_terms(&mut self, each: &'a ast::For, is_parallel: bool, want: Option<Type>, at: Span) -> Lower<Terms> {
        let is_parallel = is_parallel || each.is_parallel;
        let header = at.to(each.over.at);
        let sweep = self.sweep(&each.over)?;
        let range = self.range(&sweep, &each.variable.text, is_parallel);
        let (body, term) = self.shared(is_parallel.then_some(header), |this| {
            this.trip(each.label.as_ref(), Err((header, "a reduction")), |this| {
                this.bind_item(&each.variable, &sweep, &range)?;
                let term = this.block(&each.body, want)?;
                if this.frame.loops.last().is_some_and(|open| restructure::leaves(&this.block, open.next_trip)) {
                    return this.error(
                        Code::Control,
                        header,
                        "each trip of a reduction gives a term, so none can `continue`",
                    );
                }
                this.scalar(term, want, each.body.value_at())
            })
        })?;
        Ok(Terms { sweep, range, body, term })
    }
}
