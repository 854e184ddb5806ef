//! Recognises the variables that a loop carries as sums, extremes and the like of one term for each trip.

use super::widen::Widener;
use codelet_ir::loops::{BinaryOp, Reduce, ReduceOp, Var};
use codelet_ir::types::Type;
use codelet_ir::wide::{Fold, NodeId, Op, Wide};

/// An update is followed through at most so many operations.
const MOST_DEPTH: u32 = 10;

pub fn of_reduction(fold: &Reduce, partials: &[Var], term: NodeId) -> Fold {
    match fold.op {
        ReduceOp::Sum => Fold::Sum { partials: partials.to_vec(), paired: fold.paired, term },
        op => Fold::Unordered { var: partials[0], op: op.binary(), term },
    }
}

/// Adds a fold for each variable, given its nodes before and after a trip. `None` if any is used otherwise.
pub fn recognise(widener: &mut Widener, updates: &[(Var, NodeId, NodeId)]) -> Option<()> {
    let is_moved = |after: NodeId| updates.iter().any(|(_, before, _)| *before == after);
    for &(var, before, after) in updates {
        if let Some(fold) = rotating_sum(&widener.wide, updates, var) {
            widener.wide.folds.push(fold);
            continue;
        } else if after != before && is_moved(after) {
            continue;
        }
        let (ty, op) = (widener.wide.node(before).ty, &widener.wide.node(after).op);
        let fold = if ty.is_float() {
            // A select would have to add a neutral term, which flushes a subnormal total.
            let &Op::Binary(op, a, b) = op else { return None };
            let term = [(a, b), (b, a)].into_iter().find(|pair| pair.0 == before)?.1;
            match op {
                BinaryOp::Add if ty == Type::F32 => Fold::Sum { partials: vec![var], paired: false, term },
                BinaryOp::Min | BinaryOp::Max => Fold::Unordered { var, op, term },
                _ => return None,
            }
        } else {
            use BinaryOp::*;
            let follows = depending(&widener.wide, &[before]);
            let mut terms = [Add, Min, Max, And, Or, Xor].into_iter().filter(|op| op.takes(ty)).filter_map(|op| {
                Some(Fold::Unordered {
                    var,
                    op,
                    term: Update { widener, follows: &follows, before, ty, op }.term(after, MOST_DEPTH)?,
                })
            });
            terms.next()?
        };
        widener.wide.folds.push(fold);
    }
    let follows = depending(&widener.wide, &updates.iter().map(|(_, before, _)| *before).collect::<Vec<_>>());
    let folded = widener.wide.folds.iter().flat_map(|fold| match fold {
        Fold::Unordered { var, .. } => std::slice::from_ref(var),
        Fold::Sum { partials, .. } => partials,
    });
    let folded: Vec<&Var> = folded.collect();
    let is_whole = updates.iter().all(|(var, ..)| folded.contains(&var));
    (is_whole && widener.wide.results().all(|id| !follows[id.0 as usize])).then_some(())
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

struct Update<'w, 'a> {
    widener: &'w mut Widener<'a>,
    follows: &'w [bool],
    before: NodeId,
    ty: Type,
    op: BinaryOp,
}

impl Update<'_, '_> {
    /// The term for which `node` is `op(before, term)`.
    fn term(&mut self, node: NodeId, depth: u32) -> Option<NodeId> {
        let (ty, deeper) = (self.ty, depth.checked_sub(1)?);
        let is_free = |id: NodeId| !self.follows[id.0 as usize];
        let op = match self.widener.wide.node(node).op {
            _ if node == self.before => Op::Const(self.neutral()),
            Op::Binary(op, a, b) if op == self.op && is_free(a) != is_free(b) => {
                let (total, term) = if is_free(a) { (b, a) } else { (a, b) };
                if total == self.before {
                    return Some(term);
                }
                Op::Binary(op, self.term(total, deeper)?, term)
            }
            Op::Binary(BinaryOp::Sub, total, term) if self.op == BinaryOp::Add && is_free(term) => {
                Op::Binary(BinaryOp::Sub, self.term(total, deeper)?, term)
            }
            Op::Select(condition, a, b) if is_free(condition) => {
                Op::Select(condition, self.term(a, deeper)?, self.term(b, deeper)?)
            }
            // As in `if x[i] < 0 { found = true }`.
            Op::Const(bits) if ty == Type::Bool && bits != self.neutral() && self.op != BinaryOp::Xor => {
                return Some(node);
            }
            _ => return None,
        };
        Some(self.widener.add(ty, op))
    }

    fn neutral(&self) -> u32 {
        let (least, greatest) = self.ty.limits();
        self.ty.mask()
            & match self.op {
                BinaryOp::Min => greatest as u32,
                BinaryOp::Max => least as u32,
                BinaryOp::And => u32::MAX,
                _ => 0,
            }
    }
}
