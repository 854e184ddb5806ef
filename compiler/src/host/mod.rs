//! Prepares a kernel for the host.
//!
//! In:  a verified kernel.
//! Out: plain loops that do the work of all workers on one thread, with plans for the inner loops:
//!      which accesses can be checked in advance, and how its trips can run side by side.
//!
//! Nothing here depends on the processor. `codelet_backend_native::host` checks each plan against the
//! arrays when its loop starts, so a plan can be useless but never unsafe.

mod deal;
mod draws;
mod folds;
mod nests;
mod overlap;
mod reshape;
mod straighten;
mod streams;
mod sums;
mod threads;
mod widen;
mod workers;

use crate::analysis::forms::{has_counted_loop, loop_parts, mentions};
use crate::analysis::{Liveness, LoopFacts, Roots};
use crate::loops::{self, Machine, Unrolling, promote, recurrences};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Kernel, StmtKind, Var, reduce};
use codelet_ir::types::Type;
use codelet_ir::wide::{Plan, Program};
use rustc_hash::{FxHashMap, FxHashSet};
use streams::Streams;

pub fn prepare(kernel: &Kernel) -> Program {
    let mut kernel = kernel.clone();
    let worker = kernel.new_var("worker", Type::U32);
    workers::merge(&mut kernel, worker);
    let mut kernel = optimise(kernel, worker);
    reshape::peel_guarded_starts(&mut kernel);
    reshape::separate_indices(&mut kernel);
    let roots = Roots { after: kernel.result.into_iter().collect(), generator: Some(worker), keeps_faults: true };
    let liveness = Liveness::prune(kernel.body.get_or_insert_default(), &roots);
    let mut plans = Plans::default();
    plan_loops(&mut kernel, &liveness, &mut plans);
    threads::keep_safe_shares(&mut kernel, &plans.writing_back);
    Program { kernel, worker, plans: plans.by_index }
}

fn optimise(kernel: Kernel, worker: Var) -> Kernel {
    let machine = Machine {
        reports_faults: true,
        longest_array: u32::MAX,
        has_integer_lanes: true,
        compares_streams: true,
        may_copy_code: true,
        unrolling: Unrolling { most_trips: nests::UNROLLED_TRIPS, most_terms: 32, most_nodes: 1200, vector_bytes: 64 },
        search_bytes: 512,
        generator: Some(worker),
    };
    let mut optimiser = loops::canonicalise(kernel, machine);
    loops::recognise_idioms(&mut optimiser);
    loops::merge_loops(&mut optimiser);
    // A total that stays in memory lets its nest run in lanes across the outer loop.
    let mut in_nests = FxHashSet::default();
    optimiser.rewrite(|rewriter, stmt| {
        let planned = nests::plan_nest(&mut rewriter.builder, rewriter.liveness, stmt);
        in_nests.extend(planned.and_then(|(plan, _)| plan.nest).map(|nest| nest.inner.index));
        None
    });
    optimiser.rewrite(|rewriter, stmt| {
        if in_nests.contains(&loop_parts(stmt)?.0.index) {
            return None;
        }
        promote::promote_updated_elements(rewriter, stmt).or_else(|| recurrences::carry_stored_value(rewriter, stmt))
    });
    optimiser.finish()
}

#[derive(Default)]
struct Plans {
    by_index: FxHashMap<Var, Plan>,
    /// The loops for which a plan stores elements that their trips would not.
    writing_back: FxHashSet<Var>,
}

/// Plans the nests and the innermost loops, and writes sums out.
fn plan_loops(kernel: &mut Kernel, liveness: &Liveness, plans: &mut Plans) {
    Builder::replace(kernel, |builder, stmt| {
        let (range, body, term) = loop_parts(stmt)?;
        let sum = if let StmtKind::Reduce(sum) = &stmt.kind { Some(sum) } else { None };
        let partials: Vec<Var> =
            (0..sum.map_or(0, |sum| sum.partials())).map(|_| builder.var("partial", Type::F32)).collect();
        if !has_counted_loop(body) {
            let facts = LoopFacts::new(range.index, body, term);
            let leaves_values =
                facts.assigned.difference(&facts.carried).any(|var| liveness.is_result(range.index, *var));
            let is_read_after =
                |var: &&Var| facts.carried.contains(var) || term.is_some_and(|term| mentions(term, **var));
            let after = facts.assigned.iter().filter(is_read_after).copied().collect();
            let trip = straighten::straighten(builder, range.index, body, after);
            let widened = trip.filter(|_| !leaves_values).and_then(|trip| {
                let facts = LoopFacts::new(range.index, &trip.code, term);
                let moving = Streams::find(&facts, None, false);
                let widened =
                    widen::widen(builder.kernel, &trip, sum.map(|sum| (sum, &partials[..])), &facts, None, &moving)?;
                plans.writing_back.extend(widened.writes_back.then_some(range.index));
                Some(moving.into_plan(Some(widened.wide), &facts))
            });
            plans.by_index.insert(
                range.index,
                widened.unwrap_or_else(|| Streams::find(&facts, None, true).into_plan(None, &facts)),
            );
        } else if let Some((plan, writes_back)) = nests::plan_nest(builder, liveness, stmt) {
            plans.writing_back.extend(plan.nest.iter().filter(|_| writes_back).map(|nest| nest.inner.index));
            plans.by_index.insert(range.index, plan);
        }
        sum.map(|sum| reduce::reduce_into(builder, sum, &partials))
    });
}
