//! Loop fission: a body whose parts have nothing in common becomes a loop for each, which then needs fewer registers.

use super::edit::{as_for, bind_bounds, for_loop};
use super::rewriter::Rewriter;
use crate::analysis::forms::{is_ordered, is_straight};
use crate::analysis::{Effects, LoopFacts, operations};
use codelet_ir::loops::{Block, Stmt};

/// A shorter part would not repay the set-up of its loop.
const LEAST_OPERATIONS: usize = 12;
/// Parts are found in quadratic time.
const MOST_STATEMENTS: usize = 64;

/// `is_crowded` tells whether a loop needs more registers than there are.
pub fn split_crowded(
    rewriter: &mut Rewriter,
    stmt: &Stmt,
    is_crowded: impl Fn(&LoopFacts, &[Stmt]) -> bool,
) -> Option<Block> {
    let each = as_for(stmt).filter(|each| each.body.len() <= MOST_STATEMENTS && is_straight(&each.body))?;
    let facts = LoopFacts::new(each.range.index, &each.body, None);
    if is_ordered(&each.body) || !is_crowded(&facts, &each.body) || !rewriter.can_reorder(&each.range, &each.body) {
        return None;
    }
    let (promises, work) = each.body.split_at(facts.promises.len());
    let mut loops: Vec<Vec<usize>> = Vec::new();
    let block = |part: &[usize]| part.iter().map(|&at| work[at].clone()).collect::<Block>();
    let is_long = |part: &[usize]| operations(&block(part)) >= LEAST_OPERATIONS;
    for part in parts(work) {
        match loops.last_mut() {
            Some(last) if !is_long(last) || !is_long(&part) => last.extend(part),
            _ => loops.push(part),
        }
    }
    if loops.len() < 2 {
        return None;
    }
    let mut out = Block::new();
    let range = bind_bounds(&mut rewriter.builder, &mut out, &each.range);
    out.extend(loops.iter().map(|part| for_loop(&rewriter.builder, range.clone(), [promises, &block(part)].concat())));
    Some(out)
}

/// The positions of the statements, in sets of which none reads or writes what another writes.
fn parts(body: &[Stmt]) -> Vec<Vec<usize>> {
    let effects: Vec<Effects> = body.iter().map(|stmt| Effects::of(std::slice::from_ref(stmt))).collect();
    let affects = |a: usize, b: usize| {
        body[b].exprs().into_iter().any(|expr| effects[a].changes(expr))
            || !effects[a].assigned.is_disjoint(&effects[b].assigned)
            || !effects[a].stored.is_disjoint(&effects[b].stored)
    };
    let mut parts: Vec<Vec<usize>> = Vec::new();
    for at in 0..body.len() {
        let is_tied = |part: &mut Vec<usize>| part.iter().any(|&other| affects(other, at) || affects(at, other));
        let mut joined: Vec<usize> = parts.extract_if(.., is_tied).flatten().chain([at]).collect();
        joined.sort_unstable();
        parts.push(joined);
    }
    parts
}
