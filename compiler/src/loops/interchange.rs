//! Loop interchange: of two nested loops, the one that walks through memory in order goes inside.

use super::edit::{as_for, for_loop};
use super::rewriter::Rewriter;
use crate::analysis::forms::{is_ordered, is_straight};
use crate::analysis::{Access, Affine, LoopFacts, dependence};
use codelet_ir::loops::{Block, For, Stmt};

/// A loop that is known to have no more trips than this would not repay its set-up inside.
const SHORT_TRIPS: i128 = 16;

/// Two loops, one directly inside the other, whose trips may run in either order.
pub struct PerfectNest<'a> {
    pub outer: &'a For,
    pub inner: &'a For,
    /// Of the outer loop.
    pub facts: LoopFacts<'a>,
}

impl<'a> PerfectNest<'a> {
    pub fn of(rewriter: &Rewriter, stmt: &'a Stmt) -> Option<PerfectNest<'a>> {
        let outer = as_for(stmt)?;
        let [only] = &outer.body[..] else { return None };
        let inner = as_for(only).filter(|inner| is_straight(&inner.body) && !is_ordered(&inner.body))?;
        let facts = LoopFacts::new(outer.range.index, &outer.body, None);
        let is_rectangle = [outer, inner].into_iter().all(|each| {
            let mut bounds = [&each.range.start, &each.range.end].into_iter();
            each.range.grain.is_none() && bounds.all(|bound| facts.is_at_hand(rewriter.kernel(), bound))
        });
        let hands_on = |each: &For| {
            facts
                .assigned
                .iter()
                .any(|var| *var != inner.range.index && rewriter.liveness.outlives_trip(each.range.index, *var))
        };
        let is_free = is_rectangle
            && !hands_on(outer)
            && !hands_on(inner)
            && !rewriter.machine.reports_faults
            && dependence::nearest(&facts, &outer.range, &rewriter.known.ranges).is_none();
        is_free.then_some(PerfectNest { outer, inner, facts })
    }

    /// How far an access moves with a trip of the outer loop, and with one of the inner.
    pub fn strides(&self, access: &Access) -> Option<[Affine; 2]> {
        let (across, rest) = access.index.split(self.outer.range.index)?;
        let (along, rest) = rest.split(self.inner.range.index)?;
        let mut parts = [&across, &along, &rest].into_iter().flat_map(Affine::factors).chain(&access.place.row);
        parts.all(|part| self.facts.is_invariant(part)).then(|| [across.clone(), along.clone()])
    }
}

pub fn interchange(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let nest = PerfectNest::of(rewriter, stmt)?;
    // What the accesses that stride cost, with each loop inside. Stores are the harder to put in lanes.
    let mut costs = [0; 2];
    for access in &nest.facts.accesses {
        for (cost, stride) in costs.iter_mut().zip(nest.strides(access)?) {
            if !matches!(stride.as_constant(), Some(0 | 1)) {
                *cost += if access.is_store { 3 } else { 2 };
            }
        }
    }
    let (outer, inner) = (&nest.outer.range, &nest.inner.range);
    if costs[0] >= costs[1] || rewriter.known.ranges.is_at_most(&outer.end, -SHORT_TRIPS, &outer.start) {
        return None;
    }
    let body = vec![for_loop(&rewriter.builder, outer.clone(), nest.inner.body.clone())];
    rewriter.builder.at = nest.outer.body[0].at;
    Some(vec![for_loop(&rewriter.builder, inner.clone(), body)])
}
