//! Decides whether threads may share a kernel's shared loops.
//!
//! Each thread runs the whole kernel, takes its part of every shared loop, and waits only at barriers. Between
//! those no trip may depend on another, in its own loop or in any other, and nothing outside those loops may have effects.

use crate::analysis::forms::loop_parts;
use crate::analysis::{LoopFacts, stored_in};
use codelet_ir::loops::{Array, Kernel, Stmt, StmtKind, Var, waits, walk, walk_mut};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// Clears every `grain` unless threads are safe. The plans of `writing_back` store more than their trips do.
pub fn keep_safe_shares(kernel: &mut Kernel, writing_back: &FxHashSet<Var>) {
    let body = kernel.body.as_deref_mut().unwrap_or_default();
    if !is_safe(body, writing_back) {
        walk_mut(body, &mut |stmt| {
            if let StmtKind::For(each) = &mut stmt.kind {
                each.range.grain = None;
            }
        });
    }
}

/// A barrier comes before every run of statements that has a shared loop, and before whatever depends on one.
fn is_safe(block: &[Stmt], writing_back: &FxHashSet<Var>) -> bool {
    block.chunk_by(|a, b| !waits(a) && !waits(b)).all(|run| match run {
        [only] if waits(only) => only.blocks().into_iter().all(|inner| is_safe(inner, writing_back)),
        _ => {
            let mut shared = Vec::new();
            collect_shared(run, false, &mut shared) && are_independent(&shared, writing_back)
        }
    })
}

/// False if a shared loop is repeated, or if something outside them has an effect.
fn collect_shared<'k>(block: &'k [Stmt], repeats: bool, shared: &mut Vec<&'k Stmt>) -> bool {
    block.iter().all(|stmt| match &stmt.kind {
        StmtKind::For(each) if each.range.grain.is_some() => {
            shared.push(stmt);
            !repeats
        }
        StmtKind::Store(place, _) => matches!(place.array, Array::Local(_)),
        StmtKind::Draw(..) | StmtKind::Print(_) => false,
        kind => {
            let repeats = repeats || matches!(kind, StmtKind::For(_) | StmtKind::Loop(_));
            stmt.blocks().into_iter().all(|inner| collect_shared(inner, repeats, shared))
        }
    })
}

fn are_independent(shared: &[&Stmt], writing_back: &FxHashSet<Var>) -> bool {
    let (mut touched, mut stored) = (BTreeSet::new(), BTreeSet::new());
    shared.iter().filter_map(|stmt| loop_parts(stmt)).all(|(range, body, _)| {
        // What the shared loop itself writes back belongs to the same trips; that of an inner loop may not.
        let mut strays = false;
        walk(body, &mut |stmt| {
            strays |= loop_parts(stmt).is_some_and(|(inner, ..)| writing_back.contains(&inner.index))
        });
        let accesses = LoopFacts::new(range.index, body, None).accesses;
        let (touches, stores): (BTreeSet<Array>, _) =
            (accesses.iter().map(|access| access.place.array).collect(), stored_in(body));
        let meets = !touches.is_disjoint(&stored) || !stores.is_disjoint(&touched);
        touched.extend(touches);
        stored.extend(stores);
        !strays && !meets
    })
}
