//! Makes a copy of a loop's body without branches, from which its plan is made.
//!
//! A guarded load then always happens, and a guarded store writes back what was there. That is safe because the back
//! end widens only trips for which every stream is in range, and runs the body as written for the rest.

use super::guarded::mask_indices;
use crate::analysis::forms::has_counted_loop;
use crate::analysis::{Access, Liveness, LoopFacts, Roots, gap};
use crate::loops::if_conversion::{Converted, Speculation, convert};
use crate::loops::reductions;
use codelet_ir::loops::build::{Builder, not};
use codelet_ir::loops::{Block, For, Stmt, StmtKind, Var, walk};
use std::collections::BTreeSet;

/// `after` holds the variables that are read after a trip. Counted loops stay. `None` if the body holds any other, a
/// draw or an exit.
pub fn straighten(builder: &mut Builder, index: Var, body: &[Stmt], after: BTreeSet<Var>) -> Option<Converted> {
    let mut masked = None;
    if body.iter().any(|stmt| !stmt.blocks().is_empty()) {
        let facts = LoopFacts::new(index, body, None);
        if any_store_with(&facts, are_hidden_neighbours) {
            return None;
        }
        masked = mask_indices(builder, &facts, &inner_indices(body), body);
    }
    let mut straightener = Straightener { builder, index, has_loops: has_counted_loop(body), writes_back: false };
    let mut code = straightener.block(masked.as_deref().unwrap_or(body))?;
    let writes_back = straightener.writes_back;
    Liveness::prune(&mut code, &Roots { after, generator: None, keeps_faults: true });
    reductions::normalise(builder, index, &mut code);
    Some(Converted { code, writes_back })
}

/// Of the loops in `body`, in the order in which they start.
pub fn inner_indices(body: &[Stmt]) -> Vec<Var> {
    let mut indices = Vec::new();
    walk(body, &mut |stmt| {
        if let StmtKind::For(each) = &stmt.kind {
            indices.push(each.range.index);
        }
    });
    indices
}

struct Straightener<'s, 'k> {
    builder: &'s mut Builder<'k>,
    index: Var,
    has_loops: bool,
    writes_back: bool,
}

impl Straightener<'_, '_> {
    fn block(&mut self, block: &[Stmt]) -> Option<Block> {
        let mut out = Block::new();
        for stmt in block {
            let alone = std::slice::from_ref(stmt);
            match &stmt.kind {
                _ if stmt.blocks().is_empty() => out.push(stmt.clone()),
                // Threads take only their share of a shared loop, which a plan would not.
                StmtKind::For(each) if each.range.grain.is_none() => {
                    let body = self.block(&each.body)?;
                    let each = For { range: each.range.clone(), lockstep: each.lockstep, body };
                    out.push(Stmt { kind: StmtKind::For(each), at: stmt.at });
                }
                // The plan is for the trips that take the way with the loops.
                StmtKind::If { condition, then, otherwise, .. } if has_counted_loop(alone) => {
                    let (holds, arm) = if has_counted_loop(then) {
                        (condition.clone(), then)
                    } else {
                        (not(condition.clone()), otherwise)
                    };
                    out.push(Stmt { kind: StmtKind::Assume(holds), at: stmt.at });
                    out.extend(self.block(arm)?);
                }
                // With inner loops, no two streams are compared at run time.
                _ if self.has_loops && any_store_with(&LoopFacts::new(self.index, alone, None), may_alias) => {
                    return None;
                }
                _ => {
                    let converted = convert(self.builder, stmt, Speculation::Unchecked)?;
                    out.extend(converted.code);
                    self.writes_back |= converted.writes_back;
                }
            }
        }
        Some(out)
    }
}

fn any_store_with(facts: &LoopFacts, test: fn(&Access, &Access) -> bool) -> bool {
    let mut stores = facts.accesses.iter().filter(|access| access.is_store);
    stores.any(|store| facts.accesses.iter().any(|other| test(store, other)))
}

/// Whether if-conversion cannot tell how far apart they are, and so takes them to differ.
fn may_alias(a: &Access, b: &Access) -> bool {
    a.place.array == b.place.array && gap(a.place, b.place).is_none()
}

/// Whether two accesses join one stream, and so are never compared at run time, although their indices look unrelated.
fn are_hidden_neighbours(a: &Access, b: &Access) -> bool {
    a.place.row == b.place.row && b.index.above(&a.index).is_some() && may_alias(a, b)
}
