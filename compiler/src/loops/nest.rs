//! Two loops, one directly inside the other: what may be done with their order, and how their accesses move.

use super::edit::{as_for, for_loop};
use super::rewriter::Rewriter;
use crate::analysis::forms::{has_loop, is_ordered, is_straight};
use crate::analysis::{Access, Affine, Effects, LoopFacts, assigned_in, dependence, operations};
use codelet_ir::loops::{Block, ExprKind, For, Range, Stmt, StmtKind, walk_exprs};

/// The most operations before the inner loop, since another order repeats them in every trip.
const LONGEST_PREAMBLE: usize = 6;

/// A nest with fixed bounds, in which no trip hands a variable on. The workers may share the outer loop.
pub struct Nest<'a> {
    pub outer: &'a For,
    pub inner: &'a For,
    /// The values that the outer loop works out for the inner one.
    pub preamble: &'a [Stmt],
    /// Of the outer loop.
    pub facts: LoopFacts<'a>,
}

/// An index as `across × outer + along × inner + rest`.
pub struct Strides {
    pub across: Affine,
    pub along: Affine,
    pub rest: Affine,
}

impl<'a> Nest<'a> {
    pub fn of(rewriter: &Rewriter, stmt: &'a Stmt) -> Option<Nest<'a>> {
        let outer = as_for(stmt)?;
        let (last, preamble) = outer.body.split_last()?;
        let inner = as_for(last).filter(|inner| inner.range.grain.is_none() && !has_loop(&inner.body))?;
        let nest = Nest { outer, inner, preamble, facts: LoopFacts::new(outer.range.index, &outer.body, None) };
        let is_fixed = |each: &For| {
            [&each.range.start, &each.range.end].into_iter().all(|end| nest.facts.is_at_hand(rewriter.kernel(), end))
        };
        let hands_on = |each: &For| {
            let lasts = |var: &_| *var != inner.range.index && rewriter.liveness.outlives_trip(each.range.index, *var);
            assigned_in(&each.body).iter().any(lasts)
        };
        let is_free = [outer, inner].into_iter().all(|each| is_fixed(each) && !hands_on(each))
            && !nest.facts.leaves
            && !is_ordered(&outer.body)
            && (!rewriter.machine.reports_faults || nest.cannot_fault(rewriter))
            && nest.can_repeat_preamble();
        is_free.then_some(nest)
    }

    fn cannot_fault(&self, rewriter: &Rewriter) -> bool {
        let in_row = rewriter.known.inside(Some(&self.outer.range), &self.outer.body);
        let mut inside = in_row.inside(Some(&self.inner.range), &self.inner.body);
        inside.forget(&Effects::of(&self.inner.body));
        self.preamble.is_empty() && inside.cannot_fault(rewriter.kernel(), &self.inner.body)
    }

    fn can_repeat_preamble(&self) -> bool {
        let mut reads_stored = false;
        walk_exprs(self.preamble, &mut |expr| {
            reads_stored |= matches!(&expr.kind, ExprKind::Load(place) if self.facts.stored.contains(&place.array));
        });
        is_straight(self.preamble)
            && self.preamble.iter().all(|stmt| !matches!(stmt.kind, StmtKind::Store(..)))
            && !reads_stored
            && assigned_in(self.preamble).is_disjoint(&assigned_in(&self.inner.body))
            && operations(self.preamble) <= LONGEST_PREAMBLE
    }

    /// Whether it has no branches, and one worker runs it all.
    pub fn is_plain(&self) -> bool {
        self.outer.range.grain.is_none() && is_straight(&self.inner.body)
    }

    /// What runs for one pair of indices, in whatever order the pairs come.
    pub fn trip(&self) -> Block {
        [self.preamble, &self.inner.body].concat()
    }

    /// How many neighbouring trips of the outer loop touch nothing that another of them writes.
    pub fn independent_rows(&self, rewriter: &Rewriter) -> u32 {
        dependence::nearest(&self.facts, &self.outer.range, &rewriter.known.ranges).map_or(u32::MAX, |it| it.distance)
    }

    /// The nest with the inner loop outside, if the trips that depend on each other would keep their order.
    pub fn swapped(&self, rewriter: &mut Rewriter) -> Option<Stmt> {
        let (at, columns) = (rewriter.builder.at, &self.inner.range);
        let body = vec![for_loop(&rewriter.builder, self.outer.range.clone(), self.trip())];
        let is_legal = self.independent_rows(rewriter) == u32::MAX || {
            let facts = LoopFacts::new(columns.index, &body, None);
            dependence::nearest(&facts, columns, &rewriter.known.ranges).is_none()
        };
        rewriter.builder.at = self.outer.body[self.preamble.len()].at;
        let swapped = for_loop(&rewriter.builder, columns.clone(), body);
        rewriter.builder.at = at;
        is_legal.then_some(swapped)
    }

    pub fn strides(&self, access: &Access) -> Option<Strides> {
        let (across, rest) = access.index.split(self.outer.range.index)?;
        let (along, rest) = rest.split(self.inner.range.index)?;
        let parts = [&across, &along, &rest].into_iter().flat_map(Affine::factors);
        let is_steady = parts.chain(&access.place.row).all(|part| self.facts.is_invariant(part));
        is_steady.then_some(Strides { across, along, rest })
    }

    /// Each access with its strides, if all have them. Those that the body repeats come once.
    pub fn walks(&self) -> Option<Vec<(&Access<'a>, Strides)>> {
        let mut walks: Vec<(&Access, Strides)> = Vec::new();
        for access in &self.facts.accesses {
            if !walks.iter().any(|(other, _)| (other.place, other.is_store) == (access.place, access.is_store)) {
                walks.push((access, self.strides(access)?));
            }
        }
        Some(walks)
    }
}

/// The number of trips, unless the range is empty.
pub fn extent(range: &Range) -> Affine {
    Affine::from(&range.end).minus(&Affine::from(&range.start))
}
