//! Describes a loop's reductions to the back end: those in the form that `loops::reductions` gives, and float sums.

use crate::analysis::forms::is_unordered;
use codelet_ir::loops::{BinaryOp, Var};
use codelet_ir::types::Type;
use codelet_ir::wide::{Fold, NodeId, Op, Wide};

/// Adds a fold for each variable, given its nodes before and after a trip. `None` if any is used otherwise.
pub fn collect(wide: &mut Wide, updates: &[(Var, NodeId, NodeId)]) -> Option<()> {
    let is_moved = |after: NodeId| updates.iter().any(|(_, before, _)| *before == after);
    for &(var, before, after) in updates {
        if let Some(fold) = rotating_sum(wide, updates, var) {
            wide.folds.push(fold);
            continue;
        } else if after != before && is_moved(after) {
            continue;
        }
        let (ty, &Op::Binary(op, a, b)) = (wide.node(before).ty, &wide.node(after).op) else { return None };
        let term = [(a, b), (b, a)].into_iter().find(|pair| pair.0 == before)?.1;
        wide.folds.push(match op {
            BinaryOp::Add if ty == Type::F32 => Fold::Sum { partials: vec![var], paired: false, term },
            _ if is_unordered(op, ty) => Fold::Unordered { var, op, term },
            _ => return None,
        });
    }
    let follows = depending(wide, &updates.iter().map(|(_, before, _)| *before).collect::<Vec<_>>());
    let folded = wide.folds.iter().flat_map(|fold| match fold {
        Fold::Unordered { var, .. } => std::slice::from_ref(var),
        Fold::Sum { partials, .. } => partials,
    });
    let folded: Vec<&Var> = folded.collect();
    let is_whole = updates.iter().all(|(var, ..)| folded.contains(&var));
    (is_whole && wide.results().all(|id| !follows[id.0 as usize])).then_some(())
}

/// The sum whose last partial result is `last`, if that takes the first one and a term while the others move up.
fn rotating_sum(wide: &Wide, updates: &[(Var, NodeId, NodeId)], last: Var) -> Option<Fold> {
    let joined = wide.node(updates.iter().find(|update| update.0 == last)?.2);
    let (Type::F32, &Op::Binary(BinaryOp::Add, mut next, term)) = (joined.ty, &joined.op) else { return None };
    let mut partials = Vec::new();
    while partials.last() != Some(&last) {
        let &(var, _, after) = updates.iter().find(|update| update.1 == next && !partials.contains(&update.0))?;
        partials.push(var);
        next = after;
    }
    (partials.len() <= 2 || partials.len() % 4 == 0).then_some(Fold::Sum { partials, paired: false, term })
}

/// For each node, whether it depends on one of `sources`.
fn depending(wide: &Wide, sources: &[NodeId]) -> Vec<bool> {
    let mut follows: Vec<bool> = Vec::new();
    for (at, node) in (0..).zip(&wide.nodes) {
        follows.push(sources.contains(&NodeId(at)) || node.op.operands().iter().any(|id| follows[id.0 as usize]));
    }
    follows
}
