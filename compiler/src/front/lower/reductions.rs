//! The named reductions. Float sums, minima and maxima become `Reduce`; the others are exact in any order, and
//! become plain loops.

use super::Lowerer;
use super::loops::Sweep;
use crate::analysis::forms::any_stmt;
use crate::front::check::tree::{self, Reducer, Reduction};
use crate::front::fold::{self, binary};
use crate::front::operation::{extremes, widened};
use codelet_ir::arguments::WORKERS;
use codelet_ir::loops::{
    BinaryOp, Block, CompareOp, Exchange, Expr, For, Range, Reduce, ReduceOp, Stmt, StmtKind, Var,
};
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
    let (least, most) = match ty {
        Type::F32 => (f32::NEG_INFINITY.to_bits(), f32::INFINITY.to_bits()),
        Type::F16 => (0xFC00, 0x7C00),
        _ => extremes(ty),
    };
    Expr::constant(ty, if is_max { least } else { most })
}

/// Whether the body of the loop over `index` does nothing but work out its term, and can be copied.
fn is_repeatable(body: &[Stmt], index: Var) -> bool {
    !any_stmt(body, |stmt| match &stmt.kind {
        StmtKind::Assign(var, _) => *var < index,
        kind => !matches!(kind, StmtKind::If { .. } | StmtKind::Assert(..) | StmtKind::Assume(_)),
    })
}

impl Lowerer<'_> {
    pub(super) fn reduction(&mut self, reduction: &Reduction, ty: Type) -> Expr {
        // These outlive the loop, so they are made before its index.
        let result = self.new_var(reduction.reducer.name(), ty, false);
        let best = self.new_var("best", reduction.term, false);
        let is_position = matches!(reduction.reducer, Reducer::ArgMin | Reducer::ArgMax);
        let tie = if is_position { self.new_var("tie", Type::U32, false) } else { best };
        let mut terms = match &reduction.terms {
            tree::Terms::Items { over, is_parallel } => {
                let sweep = self.sweep(over);
                self.item_terms(sweep, *is_parallel)
            }
            tree::Terms::Products { factors, is_parallel } => self.products(factors, *is_parallel),
            tree::Terms::Loop(each) => self.loop_terms(each),
        };
        let (op, start) = match reduction.reducer {
            Reducer::ArgMin | Reducer::ArgMax => {
                let (is_max, vars) = (reduction.reducer == Reducer::ArgMax, [result, best, tie]);
                if reduction.is_whole_tile {
                    return self.first_extreme_of_tile(terms, is_max, vars);
                }
                let sweep = terms.sweep.clone();
                self.first_extreme(terms, is_max, vars, &|_, index| sweep.position(index), None);
                return self.var(result);
            }
            Reducer::Any => (BinaryOp::Or, fold::truth(false)),
            Reducer::All => (BinaryOp::And, fold::truth(true)),
            Reducer::Min => (BinaryOp::Min, identity(ty, false)),
            Reducer::Max => (BinaryOp::Max, identity(ty, true)),
            Reducer::Sum | Reducer::Dot | Reducer::SumSquares => {
                terms.term = widen(terms.term);
                if reduction.reducer == Reducer::SumSquares {
                    terms.term = self.square(terms.term, &mut terms.body);
                }
                (BinaryOp::Add, Expr::constant(ty, 0))
            }
        };
        self.accumulate(terms, op, start, result);
        if !reduction.is_whole_tile {
            return self.var(result);
        }
        let [partials] = self.exchange([self.var(result)]);
        let total = partials.into_iter().reduce(|total, partial| binary(op, total, partial));
        self.hold("total", total.expect("there are workers"))
    }

    /// A barrier, after which every worker has the `values` of each.
    fn exchange<const N: usize>(&mut self, values: [Expr; N]) -> [[Expr; WORKERS as usize]; N] {
        let exchanges =
            values.map(|own| Exchange { all: std::array::from_fn(|_| self.new_var("share", own.ty, false)), own });
        self.emit(StmtKind::Barrier(exchanges.to_vec()));
        exchanges.map(|exchange| exchange.all.map(|var| self.var(var)))
    }

    /// Each worker finds its own extreme and the number of the trip that had it, and the earliest of the best wins.
    fn first_extreme_of_tile(&mut self, mut terms: Terms, is_max: bool, [_, best, tie]: [Var; 3]) -> Expr {
        let (sweep, trip, none) = (terms.sweep.clone(), self.new_var("trip", Type::U32, false), fold::number(u32::MAX));
        terms.range.start = self.share(terms.range.start);
        let start = terms.range.start.clone();
        let number = |start: &Expr, index| {
            binary(BinaryOp::Sub, fold::convert(index, Type::U32), fold::convert(start.clone(), Type::U32))
        };
        self.first_extreme(terms, is_max, [trip, best, tie], &number, Some(none.clone()));
        let [extremes, trips] = self.exchange([self.var(best), self.var(trip)]);
        let op = if is_max { BinaryOp::Max } else { BinaryOp::Min };
        let extreme = extremes.iter().cloned().reduce(|a, b| binary(op, a, b)).expect("there are workers");
        let extreme = self.hold("extreme", extreme);
        let candidate =
            |(own, trip)| fold::select(fold::compare(CompareOp::Eq, own, extreme.clone()), trip, none.clone());
        let earliest = extremes.into_iter().zip(trips).map(candidate).reduce(|a, b| binary(BinaryOp::Min, a, b));
        let earliest = self.hold("earliest", earliest.expect("there are workers"));
        let skipped = fold::select(fold::compare(CompareOp::Eq, earliest.clone(), none), fold::number(0), earliest);
        let index = binary(BinaryOp::Add, start.clone(), fold::convert(skipped, start.ty));
        self.hold("position", sweep.position(index))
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

    /// `position` is given the loop's start and its index. If no term wins, the result is `otherwise` or the first.
    fn first_extreme(
        &mut self,
        terms: Terms,
        is_max: bool,
        [result, best, tie]: [Var; 3],
        position: &dyn Fn(&Expr, Expr) -> Expr,
        otherwise: Option<Expr>,
    ) {
        let Terms { mut range, mut body, term, .. } = terms;
        (range.start, range.end) = (self.share(range.start), self.share(range.end));
        let first = otherwise.unwrap_or_else(|| position(&range.start, range.start.clone()));
        let far_end = identity(term.ty, is_max);
        self.emit(StmtKind::Assign(result, first));
        self.emit(StmtKind::Assign(best, far_end.clone()));
        let is_repeatable = is_repeatable(&body, range.index);
        let (held, term) = self.collect(|this| this.hold("term", term));
        body.extend(held);
        let (compare, op) = if is_max { (CompareOp::Gt, BinaryOp::Max) } else { (CompareOp::Lt, BinaryOp::Min) };
        let (update, ()) = self.collect(|this| {
            let update = this.stmt(StmtKind::Assign(result, position(&range.start, this.var(range.index))));
            this.emit_if(fold::compare(compare, term.clone(), this.var(best)), vec![update]);
            this.emit(StmtKind::Assign(best, binary(op, this.var(best), term.clone())));
        });
        let each = |parts: &[&[Stmt]]| StmtKind::For(For { range: range.clone(), lockstep: 1, body: parts.concat() });
        if !term.ty.is_float() {
            return self.emit(each(&[&body, &update]));
        }

        // An infinity at the far end wins against nothing, but comes before the NaNs. `tie` is its first trip.
        let (start, none) = (fold::convert(range.start.clone(), Type::U32), fold::number(u32::MAX));
        let trip = binary(BinaryOp::Sub, fold::convert(self.var(range.index), Type::U32), start.clone());
        let candidate = fold::select(fold::compare(CompareOp::Eq, term, far_end.clone()), trip, none.clone());
        let note = [self.stmt(StmtKind::Assign(tie, binary(BinaryOp::Min, self.var(tie), candidate)))];
        let (mut then, ()) = self.collect(|this| this.emit(StmtKind::Assign(tie, none.clone())));
        if is_repeatable {
            self.emit(each(&[&body, &update]));
            then.push(self.stmt(each(&[&body, &note])));
        } else {
            self.block.append(&mut then);
            self.emit(each(&[&body, &update, &note]));
        }
        let trips = binary(BinaryOp::Sub, fold::convert(range.end.clone(), Type::U32), start.clone());
        let index = fold::convert(binary(BinaryOp::Add, start, self.var(tie)), range.start.ty);
        let has_tie = fold::compare(CompareOp::Lt, self.var(tie), trips);
        then.push(
            self.stmt(StmtKind::Assign(result, fold::select(has_tie, position(&range.start, index), self.var(result)))),
        );
        let condition = fold::compare(CompareOp::Eq, self.var(best), far_end);
        self.emit(StmtKind::If { condition, likely: Some(false), then, otherwise: Block::new() });
    }

    fn item_terms(&mut self, sweep: Sweep, is_parallel: bool) -> Terms {
        self.assert_countable(&sweep);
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
        self.assert_countable(&sweep);
        let range = self.range_of(each, &sweep);
        let (body, term) = self.collect(|this| this.loop_body(each, &sweep, &range).into_scalar());
        Terms { sweep, range, body, term }
    }
}
