//! Deals the trips of shared loops out to the workers so that no two touch one 32-bit word, or says why not.
//!
//! The dependence test says whether trips share an element. Words take more: each trip must keep to a block of its
//! own, and a grain must start on a word. The trips before the first such start are split off as a loop of their own,
//! which falls to worker 0. The blocks also fix the grain, on which results depend, so they are looked for first.

use super::blocks::{Division, View, division};
use super::words::{Divisors, Narrow, phase};
use super::{partials, shared_range};
use crate::analysis::dependence::{self, never_meet_across_trips};
use crate::analysis::footprints::{Footprint, Footprints, SharedLoop, varies};
use crate::analysis::forms::loop_parts;
use crate::analysis::{Affine, LoopFacts, Ranges};
use crate::diagnostics::{Diagnostic, Report, Sources, Span};
use crate::front::fold;
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::*;

/// No more pairs of accesses to one field are tested.
pub const MOST_PAIRS: usize = 600;

pub struct Plan {
    grain: u32,
    /// The first trip of a grain is congruent to this, modulo the second; `None` if the loop's start will do.
    pub phase: Option<(Affine, u32)>,
}

pub struct Planner<'a> {
    pub footprints: Footprints<'a>,
    pub sources: &'a Sources,
    /// The opening brace of the kernel's body.
    pub body_at: Span,
    /// Whether the source calls `worker_id()`.
    pub asks_for_worker: bool,
}

impl Planner<'_> {
    fn plan(&self, number: usize) -> Result<Plan, Diagnostic> {
        let (footprints, each) = (&self.footprints, &self.footprints.shared[number]);
        let (signature, is_promised) =
            (&footprints.kernel.signature, shared_range(each.stmt).is_some_and(|it| it.is_promised));
        let required = || signature.requires.iter().map(|(fact, _)| fact);
        // Results depend on the grain, so what it goes by never grows: facts about whole words, for the whole kernel.
        let assumed = footprints.kernel.body.iter().flatten().filter(|stmt| matches!(stmt.kind, StmtKind::Assume(_)));
        let is_of_words =
            |fact: &&Expr| fact.operands().first().is_some_and(|left| left.ty.size() == 4) && !varies(fact, Var(0));
        let for_grain = Divisors::of(required().chain(assumed.flat_map(Stmt::exprs)).filter(is_of_words));
        let (mut grain, mut narrow) = (1, Vec::new());
        for id in signature.field_ids() {
            let own =
                footprints.all.iter().filter(|it| it.field == id && it.shared == Some(number) && !it.is_per_worker);
            let Some(store) = own.clone().find(|it| it.is_store) else { continue };
            let views: Vec<View> = own.map(|it| View::of_index(footprints, it)).collect();
            let (field, found) = (signature.field(id), division(footprints, &views.iter().collect::<Vec<_>>()));
            let per_word = 4 / field.ty.size();
            if found.is_none() && !is_promised {
                self.check_independent(each, store, &views)?;
            }
            if per_word > 1 && field.align < 4 {
                return Err(self.unaligned(field, store));
            }
            let Some(Division::ByBlocks(blocks)) = found else { continue };
            let whole_words =
                [1, 2].into_iter().find(|trips| for_grain.divide(&blocks.stride.scaled(*trips), per_word));
            let unit_stride = matches!(blocks.stride.as_constant(), Some(1 | -1)).then(|| (8 / field.ty.size()).min(4));
            grain = grain.max(whole_words.unwrap_or(4) as u32).max(unit_stride.unwrap_or(1));
            if per_word > 1 {
                narrow.push(Narrow { field, store, blocks, per_word });
            }
        }
        let known = each.conditions.iter().filter(|it| it.holds).map(|it| &it.test);
        let divisors = Divisors::of(required().chain(known));
        let divisors = Divisors([divisors.0, for_grain.0].concat());
        match phase(each, &narrow, &divisors) {
            Some(phase) => Ok(Plan { grain, phase }),
            None => Err(self.misaligned(each, &narrow, &divisors)),
        }
    }

    /// For accesses that keep to no blocks. Only whole words can do without those.
    fn check_independent(&self, each: &SharedLoop, store: &Footprint, views: &[View]) -> Result<(), Diagnostic> {
        let (footprints, signature) = (&self.footprints, &self.footprints.kernel.signature);
        let field = signature.field(store.field);
        let (range, body, term) = loop_parts(each.stmt).expect("it is a shared loop");
        let mut facts = LoopFacts::new(range.index, body, term);
        facts.accesses.retain(|access| access.place.array == Array::Field(store.field));
        let all = || views.iter().map(|view| view.footprint);
        let alone = all().filter(|it| it.is_store).map(|store| (store, store));
        let pairs = all()
            .enumerate()
            .flat_map(|(nth, a)| all().take(nth).map(move |b| if b.is_store { (b, a) } else { (a, b) }));
        let mut pairs = alone.chain(pairs.filter(|pair| pair.0.is_store)).enumerate();
        let may_meet = |(count, (a, b)): &(usize, (&Footprint, &Footprint))| {
            *count == MOST_PAIRS || !never_meet_across_trips(footprints, a, b, each.index)
        };
        let is_independent = dependence::nearest(&facts, range, &Ranges::of(signature, u32::MAX)).is_none();
        match (!is_independent).then(|| pairs.find(may_meet)).flatten() {
            Some((_, (store, other))) => Err(self.dependent(field, each, store, other)),
            None if field.ty.size() == 4 => Ok(()),
            None => Err(self.with_promise(self.shared_word(field, store), each, "32-bit word")),
        }
    }
}

pub fn share_loops(kernel: &mut Kernel, body_at: Span, asks_for_worker: bool, report: &mut Report) {
    let Some(body) = kernel.body.as_ref().filter(|_| kernel.signature.workers() > 1) else { return };
    let planner = Planner { footprints: Footprints::of(kernel), sources: &report.sources, body_at, asks_for_worker };
    let (mut plans, mut found) = (Vec::new(), Vec::new());
    for number in 0..planner.footprints.shared.len() {
        planner.plan(number).map_or_else(|error| found.push(error), |plan| plans.push(plan));
    }
    let (is_refused, is_coupled) = (!found.is_empty(), planner.are_coupled());
    if !is_refused {
        let lone_uses = partials::lone_uses(kernel);
        found = planner.check_between(&plans, &lone_uses);
        let is_new = |lone: &&partials::LoneUse| {
            !found.iter().any(|old: &Diagnostic| old.at() == planner.sources.span(lone.store))
        };
        found.extend(lone_uses.iter().filter(is_new).map(|lone| planner.used_alone(lone)).collect::<Vec<_>>());
    }
    found.into_iter().for_each(|diagnostic| report.add(diagnostic));
    if is_refused {
        return;
    }
    let mut lanes = Vec::new();
    walk(body, &mut |stmt| match &stmt.kind {
        _ if shared_range(stmt).is_none() => {}
        StmtKind::For(For { lockstep: count, .. }) | StmtKind::Reduce(Reduce { lanes: count, .. }) => {
            lanes.push(*count)
        }
        _ => {}
    });
    plans.iter_mut().zip(lanes).for_each(|(plan, lanes)| plan.grain = plan.grain.max(lanes));
    let common = plans.iter().map(|plan| plan.grain).max().filter(|_| is_coupled);
    let mut plans = plans.into_iter();
    Builder::replace(kernel, |builder, stmt| {
        let plan = shared_range(stmt).and_then(|_| plans.next())?;
        Some(apply(builder, stmt.clone(), Plan { grain: common.unwrap_or(plan.grain), ..plan }))
    });
}

fn apply(builder: &mut Builder, mut stmt: Stmt, plan: Plan) -> Block {
    if let StmtKind::For(For { range, .. }) | StmtKind::Reduce(Reduce { range, .. }) = &mut stmt.kind {
        range.grain = Some(plan.grain);
    }
    let (StmtKind::For(each), Some((phase, per_word))) = (&mut stmt.kind, plan.phase) else { return vec![stmt] };
    let mut out = Block::new();
    let start = builder.bind(&mut out, "start", each.range.start.clone());
    let end = builder.bind(&mut out, "end", each.range.end.clone());
    let lead = fold::binary(BinaryOp::Sub, fold::convert(phase.to_expr(), start.ty), start.clone());
    let mut aligned = fold::binary(BinaryOp::Add, start.clone(), fold::with(BinaryOp::And, lead, per_word - 1));
    if start.as_const().is_none_or(|start| start as i32 & i32::MAX > i32::MAX - 4) {
        // At the very end of its type the sum wraps, and then there are no trips after the first few.
        aligned = fold::select(fold::compare(CompareOp::Lt, aligned.clone(), start.clone()), end.clone(), aligned);
    }
    let aligned = builder.bind(&mut out, "aligned", aligned);
    let mut head = each.clone();
    (head.range.start, head.range.end) = (start, fold::binary(BinaryOp::Min, aligned.clone(), end.clone()));
    builder.relabel(&mut head.body);
    (each.range.start, each.range.end) = (aligned, end);
    out.extend([builder.stmt(StmtKind::For(head)), stmt]);
    out
}
