//! Gives to worker 0 the stores that are the same in every worker, with the code that only they need.

use crate::analysis::forms::{any_stmt, can_exit};
use crate::front::order::shared_range;
use codelet_ir::loops::build::is_first_worker;
use codelet_ir::loops::uniformity::{Holder, Uniformity, changed, mentions};
use codelet_ir::loops::{Array, Block, ExprKind, Kernel, Stmt, StmtKind, walk_exprs};
use rustc_hash::FxHashMap;

/// The most statements in a row that are given away together.
const LONGEST_RUN: usize = 64;

pub fn give_to_one_worker(kernel: &mut Kernel) {
    let Some(body) = &kernel.body else { return };
    let mut everywhere = mentions(body);
    kernel.result.into_iter().for_each(|result| *everywhere.entry(Holder::Var(result)).or_default() += 1);
    kernel.body = Some(Guards { uniformity: Uniformity::of(kernel), everywhere }.block(body));
}

struct Guards {
    uniformity: Uniformity,
    everywhere: FxHashMap<Holder, usize>,
}

fn stores_to_field(stmt: &Stmt) -> bool {
    any_stmt(std::slice::from_ref(stmt), |stmt| matches!(stmt.stored(), Some(Array::Field(_))))
}

impl Guards {
    /// Whether every worker would do just the same in it.
    fn is_alike(&self, stmt: &Stmt) -> bool {
        let differs = |stmt: &Stmt| {
            matches!(stmt.kind, StmtKind::Draw(..) | StmtKind::Print(_))
                || stmt.is_wait()
                || shared_range(stmt).is_some()
                || !self.uniformity.is_reached_by_all(stmt)
                || !stmt.exprs().into_iter().all(|expr| self.uniformity.is_uniform(expr))
        };
        let own = std::slice::from_ref(stmt);
        !any_stmt(own, differs) && !can_exit(own)
    }

    /// Whether no other code needs what `run` works out.
    fn is_closed(&self, run: &[Stmt]) -> bool {
        let own = mentions(run);
        changed(run).iter().all(|holder| own[holder] == self.everywhere[holder])
    }

    /// The fewest statements around a store that can go with it. None before `free` is left to take.
    fn run_around(&self, block: &[Stmt], store: usize, free: usize) -> Option<std::ops::Range<usize>> {
        let before = block[free..store].iter().rev().take(LONGEST_RUN).take_while(|stmt| self.is_alike(stmt)).count();
        let after = block[store..].iter().take(LONGEST_RUN).take_while(|stmt| self.is_alike(stmt)).count();
        // What was read from a field before the store may be stored after it, as in a swap.
        let reads_field = |stmt: &Stmt| {
            let mut found = false;
            walk_exprs(std::slice::from_ref(stmt), &mut |expr| {
                found |= matches!(&expr.kind, ExprKind::Load(place) if Some(place.array) == block[store].stored());
            });
            found
        };
        let first_read = (store - before..store).find(|&at| reads_field(&block[at]));
        let ends = || store + 1..=store + after;
        let with_read =
            first_read.and_then(|start| ends().map(|end| start..end).find(|run| self.is_closed(&block[run.clone()])));
        with_read.or_else(|| {
            let starts = || (store - before..=store).rev();
            ends()
                .flat_map(|end| starts().map(move |start| start..end))
                .take(4 * LONGEST_RUN)
                .find(|run| self.is_closed(&block[run.clone()]))
        })
    }

    fn block(&self, block: &[Stmt]) -> Block {
        let (mut out, mut free, mut at) = (Block::new(), 0, 0);
        while let Some(stmt) = block.get(at) {
            let is_lone = stores_to_field(stmt) && self.is_alike(stmt);
            if let Some(run) = is_lone.then(|| self.run_around(block, at, free)).flatten() {
                out.truncate(out.len() - (at - run.start));
                let (then, otherwise) = (block[run.clone()].to_vec(), Block::new());
                out.push(Stmt {
                    kind: StmtKind::If { condition: is_first_worker(), likely: None, then, otherwise },
                    at: stmt.at,
                });
                (free, at) = (run.end, run.end);
                continue;
            }
            let mut copy = stmt.clone();
            if shared_range(stmt).is_none() {
                copy.blocks_mut().into_iter().zip(stmt.blocks()).for_each(|(new, old)| *new = self.block(old));
            }
            out.push(copy);
            at += 1;
        }
        out
    }
}
