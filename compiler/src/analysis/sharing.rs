//! Whether it matters which worker runs a trip of a shared loop.

use super::effects::stored_in;
use codelet_ir::loops::lockstep::draws;
use codelet_ir::loops::{Array, ExprKind, Kernel, Stmt, StmtKind, walk, walk_exprs};
use std::collections::BTreeMap;

pub struct Sharing {
    /// Whether the kernel draws, or reads `worker_id()`.
    tells_workers_apart: bool,
    /// The number of accesses to each array that the kernel writes.
    accesses: BTreeMap<Array, usize>,
}

fn count_accesses(block: &[Stmt]) -> BTreeMap<Array, usize> {
    let mut accesses = BTreeMap::new();
    walk(block, &mut |stmt| {
        if let StmtKind::Store(place, _) = &stmt.kind {
            *accesses.entry(place.array).or_default() += 1;
        }
    });
    walk_exprs(block, &mut |expr| {
        if let ExprKind::Load(place) = &expr.kind {
            *accesses.entry(place.array).or_default() += 1;
        }
    });
    accesses
}

impl Sharing {
    pub fn of(kernel: &Kernel) -> Sharing {
        let body = kernel.body.as_deref().unwrap_or_default();
        let mut tells_workers_apart = draws(body);
        walk_exprs(body, &mut |expr| tells_workers_apart |= expr.kind == ExprKind::WorkerId);
        let (mut accesses, stored) = (count_accesses(body), stored_in(body));
        accesses.retain(|array, _| stored.contains(array));
        Sharing { tells_workers_apart, accesses }
    }

    /// Whether the trips in `loops`, which run once and hand on no variable, may be dealt out in another way.
    pub fn can_deal_anew(&self, loops: &[Stmt]) -> bool {
        // Other code may count on finding an element with the worker that wrote it.
        let is_private = |(array, count): (Array, usize)| self.accesses.get(&array).is_none_or(|all| *all == count);
        !self.tells_workers_apart && count_accesses(loops).into_iter().all(is_private)
    }
}
