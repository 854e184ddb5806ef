//! Sums down columns: the loop over the columns takes the lanes, so that a load serves several sums.
//!
//! A `Reduce` keeps the lanes for its own partial results. It becomes plain loops that add in the same order: one
//! for two partials, and one each for the even and the odd terms of four.

use super::edit::{as_for, bind_bounds, for_loop, substituted, with_value};
use super::rewriter::Rewriter;
use crate::analysis::fold::{self, with};
use crate::analysis::forms::{has_loop, is_straight};
use crate::analysis::{Access, Affine, LoopFacts, Sharing, size};
use codelet_ir::loops::BinaryOp::*;
use codelet_ir::loops::build::{Builder, trips};
use codelet_ir::loops::reduce::reduce_loop;
use codelet_ir::loops::{Block, CompareOp, Expr, Kernel, Range, Reduce, ReduceOp, Stmt, StmtKind, Var};
use codelet_ir::types::Type;

/// The most expression nodes in the body of a loop over columns. Each term is copied up to seven times.
const LARGEST_BODY: usize = 160;
/// The bytes of the widest load.
const VECTOR_BYTES: u32 = 8;

/// `has_lanes` tells whether a loop's trips could run side by side. `sharing` is of the kernel as the pass began.
pub fn sum_columns_in_lanes(
    rewriter: &mut Rewriter,
    stmt: &Stmt,
    sharing: &Sharing,
    has_lanes: impl Fn(&Kernel, &Stmt) -> bool,
) -> Option<Block> {
    let outer = as_for(stmt).filter(|outer| has_loop(&outer.body) && size(&outer.body) <= LARGEST_BODY)?;
    let lanes = column_lanes(rewriter.kernel(), &LoopFacts::new(outer.range.index, &outer.body, None))?;
    if rewriter.known.ranges.is_at_most(&outer.range.end, -1, &outer.range.start) {
        return None;
    }
    let mut range = outer.range.clone();
    // A worker's lanes are the trips of one grain.
    if range.grain.is_some_and(|grain| grain < lanes) && sharing.can_deal_anew(&outer.body) && rewriter.place.loops == 0
    {
        range.grain = Some(lanes);
    }
    let mut body = outer.body.clone();
    let has_changed = write_out_sums(&mut rewriter.builder, &mut body) || range != outer.range;
    let gets_lanes = range.grain.is_none_or(|grain| (2..=lanes).contains(&grain));
    rewriter.builder.at = stmt.at;
    let new = for_loop(&rewriter.builder, range, body);
    (has_changed && gets_lanes && has_lanes(rewriter.kernel(), &new)).then(|| vec![new])
}

/// How many trips one load would serve, if the inner loops only load floats from neighbouring columns, or what
/// is the same for all columns.
fn column_lanes(kernel: &Kernel, facts: &LoopFacts) -> Option<u32> {
    let mut lanes = None;
    for access in facts.accesses.iter().filter(|access| !access.within.is_empty()) {
        let (across, rest) = access.index.split(facts.index)?;
        let ty = kernel.element_type(access.place.array);
        match across.as_constant()? {
            _ if access.is_store => return None,
            0 => {}
            1 if ty.is_float() && !slides(access, &rest) => lanes = lanes.max(Some(VECTOR_BYTES / ty.size())),
            _ => return None,
        }
    }
    lanes
}

/// Whether the innermost loop goes along a row too, as under a window. Its own lanes serve it then.
fn slides(access: &Access, index: &Affine) -> bool {
    let along = access.within.last().and_then(|inner| index.split(inner.index));
    along.is_none_or(|(stride, _)| matches!(stride.as_constant(), Some(1 | -1)))
}

fn write_out_sums(builder: &mut Builder, block: &mut Block) -> bool {
    let mut has_sums = false;
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().into_iter().for_each(|inner| has_sums |= write_out_sums(builder, inner));
        builder.at = stmt.at;
        match &stmt.kind {
            StmtKind::Reduce(sum) if sum.op == ReduceOp::Sum && sum.range.grain.is_none() => {
                let is_plain =
                    is_straight(&sum.body) && LoopFacts::new(sum.range.index, &sum.body, None).carried.is_empty();
                block.extend(if is_plain { Terms::write_out(builder, sum) } else { reduce_loop(builder, sum) });
                has_sums = true;
            }
            _ => block.push(stmt),
        }
    }
    has_sums
}

struct Terms<'a, 'k> {
    builder: &'a mut Builder<'k>,
    sum: &'a Reduce,
    start: Expr,
}

impl Terms<'_, '_> {
    fn write_out(builder: &mut Builder, sum: &Reduce) -> Block {
        let mut out = Block::new();
        let Range { start, end, .. } = bind_bounds(builder, &mut out, &sum.range);
        let count = builder.bind(&mut out, "terms", trips(start.clone(), end));
        let mut terms = Terms { builder, sum, start };
        let total = match (sum.lanes, sum.paired) {
            (2, _) => terms.every(&mut out, 1, 0, count),
            (_, true) => terms.in_pairs(&mut out, count),
            _ => {
                let halved = with(Shr, count.clone(), 1);
                let even = terms.every(&mut out, 2, 0, fold::binary(Sub, count, halved.clone()));
                let even = terms.builder.bind(&mut out, "even", even);
                Expr::binary(Add, even, terms.every(&mut out, 2, 1, halved))
            }
        };
        out.push(builder.assign(sum.result, total));
        out
    }

    /// The sum, in two partials, of `count` terms that lie `step` apart from number `first` on.
    fn every(&mut self, out: &mut Block, step: u32, first: u32, count: Expr) -> Expr {
        let term = |terms: &mut Self, out: &mut Block, k| terms.term(out, with(Add, with(Mul, k, step), first));
        let partials = self.two_partials(out, count, term);
        self.total(partials)
    }

    /// Neighbouring terms are added to each other first, and a last odd one joins alone.
    fn in_pairs(&mut self, out: &mut Block, count: Expr) -> Expr {
        let partials = self.two_partials(out, with(Shr, count.clone(), 1), |terms, out, k| {
            let [a, b] = [0, 1].map(|side| terms.term(out, with(Add, with(Mul, k.clone(), 2), side)));
            Expr::binary(Add, a, b)
        });
        let mut last = Block::new();
        let term = self.term(&mut last, with(Sub, count.clone(), 1));
        let [first, second] = partials.map(|partial| vec![self.join(partial, term.clone())]);
        last.push(self.builder.branch(has_bit(&count, 2), second, first));
        out.push(self.builder.when(has_bit(&count, 1), last));
        self.total(partials)
    }

    /// Joins `count` terms to two new partials in turn.
    fn two_partials(
        &mut self,
        out: &mut Block,
        count: Expr,
        term: impl Fn(&mut Self, &mut Block, Expr) -> Expr,
    ) -> [Var; 2] {
        let partials = [(); 2].map(|()| self.builder.var("partial", Type::F32));
        out.extend(partials.map(|partial| self.builder.assign(partial, fold::float(Type::F32, 0.0))));
        let (index, pairs) = (self.builder.var("pair", Type::U32), with(Shr, count.clone(), 1));
        let (mut body, mut last) = (Block::new(), Block::new());
        for (side, partial) in (0..).zip(partials) {
            let k = with(Add, with(Mul, self.builder.read(index), 2), side);
            let term = term(self, &mut body, k);
            body.push(self.join(partial, term));
        }
        out.push(for_loop(
            self.builder,
            Range { index, start: fold::number(0), end: pairs.clone(), grain: None, is_promised: false },
            body,
        ));
        let term = term(self, &mut last, with(Mul, pairs, 2));
        last.push(self.join(partials[0], term));
        out.push(self.builder.when(has_bit(&count, 1), last));
        partials
    }

    /// Evaluates the term of trip `k`.
    fn term(&mut self, out: &mut Block, k: Expr) -> Expr {
        let Reduce { range, body, term, .. } = self.sum;
        let index = fold::binary(Add, self.start.clone(), fold::convert(k, self.start.ty));
        out.extend(substituted(self.builder, body, range.index, &index));
        self.builder.bind(out, "term", with_value(term, range.index, &index))
    }

    fn join(&self, partial: Var, term: Expr) -> Stmt {
        self.builder.assign(partial, Expr::binary(Add, self.builder.read(partial), term))
    }

    fn total(&self, partials: [Var; 2]) -> Expr {
        Expr::binary(Add, self.builder.read(partials[0]), self.builder.read(partials[1]))
    }
}

fn has_bit(count: &Expr, bit: u32) -> Expr {
    fold::compare(CompareOp::Ne, with(And, count.clone(), bit), fold::number(0))
}
