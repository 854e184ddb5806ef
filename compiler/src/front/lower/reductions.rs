//! The named reductions. Float sums, minima and maxima become `Reduce`; the others are exact in any order, and
//! become plain loops.

use super::Lowerer;
use super::loops::Sweep;
use crate::front::check::tree::{self, Reducer, Reduction};
use crate::front::fold::{self, binary};
use crate::front::operation::{extremes, widened};
use codelet_ir::loops::{BinaryOp, Block, CompareOp, Expr, For, Range, Reduce, ReduceOp, StmtKind, Var};
use codelet_ir::types::Type;

/// A loop that gives one term on each trip.
struct Terms {
    sweep: Sweep,
    range: Range,
    body: Block,
    term: Expr,
}

fn widen(term: Expr) -> Expr {
    let ty = widened(term.ty);
    fold::convert(term, ty)
}

/// The value that no term is less extreme than.
fn identity(ty: Type, is_max: bool) -> Expr {
    let (least, most) =
        if ty.is_float() { (ReduceOp::Max.identity(ty), ReduceOp::Min.identity(ty)) } else { extremes(ty) };
    Expr::constant(ty, if is_max { least } else { most })
}

impl Lowerer<'_> {
    pub(super) fn reduction(&mut self, reduction: &Reduction, ty: Type) -> Expr {
        // These outlive the loop, so they are made before its index.
        let result = self.new_var(reduction.reducer.name(), ty, false);
        let best = self.new_var("best", reduction.term, false);
        let mut terms = match &reduction.terms {
            tree::Terms::Items { over, is_parallel } => {
                let sweep = self.sweep(over);
                self.item_terms(sweep, *is_parallel)
            }
            tree::Terms::Products { factors, is_parallel } => self.products(factors, *is_parallel),
            tree::Terms::Loop(each) => self.loop_terms(each),
        };
        match reduction.reducer {
            Reducer::Any => self.accumulate(terms, BinaryOp::Or, fold::truth(false), result),
            Reducer::All => self.accumulate(terms, BinaryOp::And, fold::truth(true), result),
            Reducer::Min => self.accumulate(terms, BinaryOp::Min, identity(ty, false), result),
            Reducer::Max => self.accumulate(terms, BinaryOp::Max, identity(ty, true), result),
            Reducer::ArgMin => self.first_extreme(terms, false, [result, best]),
            Reducer::ArgMax => self.first_extreme(terms, true, [result, best]),
            Reducer::Sum | Reducer::Dot | Reducer::SumSquares => {
                terms.term = widen(terms.term);
                if reduction.reducer == Reducer::SumSquares {
                    terms.term = self.square(terms.term, &mut terms.body);
                }
                self.accumulate(terms, BinaryOp::Add, Expr::constant(ty, 0), result);
            }
        }
        self.var(result)
    }

    /// The square of a term that is computed at the end of `body`.
    fn square(&mut self, term: Expr, body: &mut Block) -> Expr {
        let is_load = !fold::is_larger(&term, 8);
        let (held, value) = self.collect(|this| if is_load { term } else { this.hold("t", term) });
        body.extend(held);
        binary(BinaryOp::Mul, value.clone(), value)
    }

    fn accumulate(&mut self, terms: Terms, op: BinaryOp, start: Expr, result: Var) {
        let Terms { range, mut body, term, .. } = terms;
        if term.ty.is_float() {
            let op = match op {
                BinaryOp::Min => ReduceOp::Min,
                BinaryOp::Max => ReduceOp::Max,
                _ => ReduceOp::Sum,
            };
            return self.emit(StmtKind::Reduce(Reduce { result, op, lanes: 2, paired: false, range, body, term }));
        }
        self.emit(StmtKind::Assign(result, start));
        body.push(self.stmt(StmtKind::Assign(result, binary(op, self.var(result), term))));
        self.emit(StmtKind::For(For { range, lockstep: 1, body }));
    }

    fn first_extreme(&mut self, terms: Terms, is_max: bool, [result, best]: [Var; 2]) {
        let Terms { sweep, mut range, mut body, term } = terms;
        range.start = self.share(range.start);
        let first = sweep.position(range.start.clone());
        self.emit(StmtKind::Assign(result, first));
        self.emit(StmtKind::Assign(best, identity(term.ty, is_max)));
        let (update, ()) = self.collect(|this| {
            let term = this.hold("term", term);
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
    }

    fn item_terms(&mut self, sweep: Sweep, is_parallel: bool) -> Terms {
        let range = self.range(&sweep, "i", is_parallel);
        let term = self.read(sweep.item(self.var(range.index))).into_scalar();
        Terms { sweep, range, body: Block::new(), term }
    }

    fn products(&mut self, factors: &[tree::Expr; 2], is_parallel: bool) -> Terms {
        let [left, right] = factors.each_ref().map(|factor| self.pinned(factor));
        if left.length() != right.length() {
            let is_same = fold::compare(CompareOp::Eq, left.length(), right.length());
            self.assert(is_same, "`dot` needs two slices of one length");
        }
        let terms = self.item_terms(Sweep::over(left), is_parallel);
        let factor = self.read(Sweep::over(right).item(self.var(terms.range.index))).into_scalar();
        Terms { term: binary(BinaryOp::Mul, widen(terms.term), widen(factor)), ..terms }
    }

    /// Nothing leaves a trip of such a loop early, so it needs no scopes.
    fn loop_terms(&mut self, each: &tree::For) -> Terms {
        let sweep = self.sweep(&each.over);
        let range = self.range(&sweep, &each.variable.name, each.is_parallel);
        let (body, term) = self.collect(|this| this.loop_body(each, &sweep, &range).into_scalar());
        Terms { sweep, range, body, term }
    }
}
