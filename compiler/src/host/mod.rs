//! Prepares a kernel for the host.
//!
//! In:  a verified kernel.
//! Out: plain loops that do the work of all workers on one thread, with plans for the inner loops:
//!      which accesses can be checked in advance, and how its trips can run side by side.
//!
//! Nothing here depends on the processor. `codelet_backend_native::host` checks each plan against the
//! arrays when its loop starts, so a plan can be useless but never unsafe.

mod columns;
mod deal;
mod draws;
mod folds;
mod guarded;
mod nests;
mod overlap;
mod products;
mod proofs;
mod reshape;
mod straighten;
mod streams;
mod sums;
mod threads;
mod widen;
mod workers;

use crate::analysis::forms::{has_counted_loop, loop_parts, mentions};
use crate::analysis::{Liveness, LoopFacts, Roots};
use crate::loops::{self, Machine, Unrolling, recurrences};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{For, Kernel, Stmt, StmtKind, Var, has_fence, reduce};
use codelet_ir::types::Type;
use codelet_ir::wide::{Fold, Plan, Program, Wide};
use rustc_hash::{FxHashMap, FxHashSet};
use streams::Streams;
use widen::{Others, Widened};

/// A float sum of terms with no more nodes than this waits for its additions, in scalar code too.
const LIGHT_TERM: usize = 16;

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
    let in_range = proofs::places_in_range(&kernel);
    Program { kernel, worker, plans: plans.by_index, in_range }
}

fn optimise(kernel: Kernel, worker: Var) -> Kernel {
    let machine = Machine {
        reports_faults: true,
        longest_array: u32::MAX,
        has_integer_lanes: true,
        compares_streams: true,
        may_copy_code: true,
        cached_rows: Some(64),
        unrolling: Unrolling { most_trips: nests::UNROLLED_TRIPS, most_terms: 32, most_nodes: 1200, vector_bytes: 64 },
        search_bytes: 512,
        generator: Some(worker),
    };
    let mut optimiser = loops::canonicalise(kernel, machine);
    // Lanes across the loop around them need no idiom, and an idiom's branches would be in their way.
    let mut in_columns = Vec::new();
    optimiser.rewrite(|rewriter, stmt| {
        let StmtKind::For(each) = &stmt.kind else { return None };
        if has_counted_loop(&each.body)
            && let Some(Widened { wide, .. }) = columns::plan_columns(&mut rewriter.builder, rewriter.liveness, each)
            && wide.lone_loads() == 0
        {
            in_columns.extend(wide.loops.iter().map(|inner| inner.index));
        }
        None
    });
    loops::recognise_idioms(&mut optimiser, &in_columns);
    loops::merge_loops(&mut optimiser);
    loops::keep_totals(&mut optimiser);
    optimiser.rewrite(recurrences::carry_stored_value);
    optimiser.finish()
}

#[derive(Default)]
struct Plans {
    by_index: FxHashMap<Var, Plan>,
    /// The loops for which a plan stores elements that their trips would not.
    writing_back: FxHashSet<Var>,
}

/// Plans every loop that can have a plan, innermost first, and writes sums out.
fn plan_loops(kernel: &mut Kernel, liveness: &Liveness, plans: &mut Plans) {
    Builder::replace(kernel, |builder, stmt| {
        let body = loop_parts(stmt)?.1;
        let sum = if let StmtKind::Reduce(sum) = &stmt.kind { Some(sum) } else { None };
        let partials: Vec<Var> =
            (0..sum.map_or(0, |sum| sum.partials())).map(|_| builder.var("partial", Type::F32)).collect();
        if has_fence(stmt) {
            return None;
        } else if !has_counted_loop(body) {
            plans.plan_innermost(builder, liveness, stmt, &partials);
        } else if let StmtKind::For(each) = &stmt.kind {
            plans.plan_outer(builder, liveness, each);
        }
        sum.map(|sum| reduce::reduce_into(builder, sum, &partials))
    });
}

impl Plans {
    /// `partials` are those of the statement, if it is a sum.
    fn plan_innermost(&mut self, builder: &mut Builder, liveness: &Liveness, stmt: &Stmt, partials: &[Var]) {
        let Some((range, body, term)) = loop_parts(stmt) else { return };
        let sum = if let StmtKind::Reduce(sum) = &stmt.kind { Some((sum, partials)) } else { None };
        let facts = LoopFacts::new(range.index, body, term);
        let leaves_values = facts.assigned.difference(&facts.carried).any(|var| liveness.is_result(range.index, *var));
        let is_read_after = |var: &&Var| facts.carried.contains(var) || term.is_some_and(|term| mentions(term, **var));
        let after = facts.assigned.iter().filter(is_read_after).copied().collect();
        let trip = if leaves_values { None } else { straighten::straighten(builder, range.index, body, after) };
        let widened = trip.and_then(|trip| {
            widen::widen(builder.kernel, &trip, sum, &LoopFacts::new(range.index, &trip.code, term), Others::None)
        });
        let widened = widened.filter(|widened| gains_from_lanes(&widened.wide));
        if widened.as_ref().is_some_and(|widened| widened.writes_back) {
            self.writing_back.insert(range.index);
        }
        let plan = Streams::find(&facts, &[], true).into_plan(widened.map(|widened| widened.wide), &facts);
        self.by_index.insert(range.index, plan);
    }

    fn plan_outer(&mut self, builder: &mut Builder, liveness: &Liveness, each: &For) {
        let rows = nests::plan_nest(builder, liveness, each).map(|(widened, nest)| (widened, Some(nest)));
        let lone_loads = rows.as_ref().map_or(usize::MAX, |(widened, _)| widened.wide.lone_loads());
        let columns = if lone_loads > 0 { columns::plan_columns(builder, liveness, each) } else { None };
        let columns = columns
            .filter(|Widened { wide, .. }| wide.lone_loads() < lone_loads && columns::pays(wide, &self.by_index));
        let Some((Widened { wide, writes_back }, nest)) = columns.map(|widened| (widened, None)).or(rows) else {
            return;
        };
        if writes_back {
            self.writing_back.extend(straighten::inner_indices(&each.body));
        }
        self.by_index.insert(each.range.index, Plan { wide: Some(wide), nest, ..Plan::default() });
    }
}

/// Not if the lanes are filled one by one only to be added up one by one.
fn gains_from_lanes(wide: &Wide) -> bool {
    let is_sum = |fold: &Fold| matches!(fold, Fold::Sum { .. });
    let is_light = || wide.needed_nodes().count() <= LIGHT_TERM && wide.needed_nodes().all(|node| node.ty != Type::F16);
    !(wide.folds.iter().any(is_sum) && wide.lone_loads() > 0 && is_light())
}
