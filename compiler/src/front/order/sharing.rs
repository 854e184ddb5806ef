//! Deals the trips of shared loops out to the workers so that no two touch one 32-bit word, or says why not.
//!
//! The dependence test says whether trips share an element. Words take more: each trip must keep to a block of its
//! own, `origin + stride * i` and the `stride` elements after it, perhaps once in each of several planes, and a grain
//! must start on a word. The trips before the first such start are split off as a loop of their own, which falls to
//! worker 0. The blocks also fix the grain, on which results depend, so they are looked for first.

use super::footprint::{SharedLoop, Survey, Touch, is_never_negative};
use super::shared_range;
use crate::analysis::Affine;
use crate::diagnostics::{Code, Diagnostic, Report, Sources};
use crate::front::fold;
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::*;
use codelet_ir::signature::{Field, Kind, Signature};
use std::collections::BTreeSet;

/// An access as `stride * i + rest`.
struct Strided<'a> {
    stride: Affine,
    rest: Affine,
    trips: Affine,
    varying: &'a BTreeSet<Var>,
}

/// How the trips of a loop divide a field.
struct Blocks {
    stride: Affine,
    /// Where the block of trip 0 may be taken to start.
    origins: Vec<Affine>,
    /// The distance between planes.
    plane: Option<Affine>,
}

struct Plan {
    grain: u32,
    /// The first trip of a grain is congruent to this, modulo 4; `None` if the loop's start will do.
    phase: Option<(Affine, u32)>,
}

fn magnitude(stride: &Affine) -> Option<Affine> {
    [stride.clone(), stride.scaled(-1)]
        .into_iter()
        .find(|size| is_never_negative(size) && size.as_constant() != Some(0))
}

impl Survey<'_> {
    fn strided<'a>(&self, sum: &Affine, each: &SharedLoop, varying: &'a BTreeSet<Var>) -> Option<Strided<'a>> {
        let (stride, rest) = sum.split(each.index)?;
        let is_steady = !stride.factors().any(|factor| self.varies(factor, varying));
        is_steady.then(|| Strided { stride, rest, trips: each.end.minus(&each.start), varying })
    }

    fn blocks(&self, accesses: &[Strided]) -> Option<Blocks> {
        let stride = &accesses[0].stride;
        let size = magnitude(stride).filter(|_| accesses.iter().all(|access| access.stride == *stride))?;
        let spans: Vec<_> = accesses.iter().map(|access| size.times(&access.trips)).collect();
        let rests = accesses.iter().flat_map(|access| &access.rest.terms);
        let steps = rests.flat_map(|(factors, by)| {
            let steady = factors.iter().filter(|factor| !self.varies(factor, accesses[0].varying)).cloned();
            [steady.map(Affine::factor).fold(Affine::number(by.wrapping_abs()), |a, b| a.times(&b))]
        });
        let whole = size.times(&Affine { constant: 0, ..accesses[0].trips.clone() });
        let planes = [spans[0].clone(), whole].into_iter().chain(steps.take(8));
        let planes = planes.filter(|plane| !plane.factors().any(|factor| self.varies(factor, accesses[0].varying)));
        let planes = planes.filter(|plane| spans.iter().all(|span| is_never_negative(&plane.minus(span))));
        [None].into_iter().chain(planes.map(Some)).find_map(|plane| {
            let mut ends = Vec::new();
            for access in accesses {
                let rest =
                    plane.as_ref().map_or(Some(access.rest.clone()), |plane| Some(access.rest.divided(plane)?.1))?;
                let pair = (self.extreme(&rest, access.varying, false)?, self.extreme(&rest, access.varying, true)?);
                if !ends.contains(&pair) {
                    ends.push(pair);
                }
            }
            let least =
                ends.iter().map(|end| &end.0).reduce(|a, b| if is_never_negative(&b.minus(a)) { a } else { b })?;
            let fits = |origin: &Affine| {
                let last = origin.plus(&size).minus(&Affine::number(1));
                ends.iter()
                    .all(|(low, high)| is_never_negative(&low.minus(origin)) && is_never_negative(&last.minus(high)))
            };
            let origins: Vec<_> = (0..4).map(|back| least.minus(&Affine::number(back))).filter(fits).collect();
            (!origins.is_empty()).then(|| Blocks { stride: stride.clone(), origins, plane })
        })
    }

    /// How the touches divide their field by row, or else by index. `view` reads a touch's sum as a stride.
    fn division<'a>(
        &self,
        touches: &[&Touch],
        view: impl Fn(&Touch, &Affine) -> Option<Strided<'a>>,
    ) -> Option<Option<Blocks>> {
        let by = |part: fn(&Touch) -> Option<&Affine>| {
            self.blocks(&touches.iter().map(|touch| view(touch, part(touch)?)).collect::<Option<Vec<_>>>()?)
        };
        by(|touch| touch.row.as_ref()).map(|_| None).or_else(|| by(|touch| Some(&touch.index)).map(Some))
    }

    /// Whether the boundary before trip `i` is the start of a word.
    fn starts_word(&self, blocks: &Blocks, i: &Affine, per_word: i32) -> bool {
        let i = if is_never_negative(&blocks.stride) { i.clone() } else { i.minus(&Affine::number(1)) };
        blocks.plane.iter().all(|plane| self.is_multiple(plane, per_word))
            && blocks.origins.iter().any(|origin| self.is_multiple(&origin.plus(&blocks.stride.times(&i)), per_word))
    }
}

struct Planner<'a> {
    survey: Survey<'a>,
    signature: &'a Signature,
    sources: &'a Sources,
}

impl Planner<'_> {
    fn plan(&self, number: usize) -> Result<Plan, Diagnostic> {
        let (survey, each) = (&self.survey, &self.survey.shared[number]);
        let (mut grain, mut narrow) = (1, Vec::new());
        for id in self.signature.field_ids() {
            let is_own = |touch: &&Touch| touch.field == id && touch.shared == Some(number) && !touch.is_promised;
            let touches: Vec<&Touch> = survey.touches.iter().filter(is_own).collect();
            let Some(store) = touches.iter().find(|touch| touch.is_store) else { continue };
            let field = self.signature.field(id);
            let divide = |touches: &[&Touch]| survey.division(touches, |_, sum| survey.strided(sum, each, &each.inner));
            let Some(division) = divide(&touches) else {
                // Whole words need no blocks to tell where a grain may start.
                if field.ty.size() == 4 && survey.is_independent(each, id) {
                    continue;
                }
                let other =
                    touches.iter().find(|other| divide(&[store]).is_some() && divide(&[store, other]).is_none());
                return Err(self.dependent(field, each, store, other.copied()));
            };
            let per_word = (4 / field.ty.size()) as i32;
            if per_word > 1 && field.align < 4 {
                return Err(self.unaligned(field, store));
            }
            let Some(blocks) = division else { continue };
            let whole_words =
                [1, 2].into_iter().find(|trips| survey.is_multiple(&blocks.stride.scaled(*trips), per_word));
            let unit_stride = matches!(blocks.stride.as_constant(), Some(1 | -1)).then(|| (8 / field.ty.size()).min(4));
            grain = grain.max(whole_words.unwrap_or(4) as u32).max(unit_stride.unwrap_or(1));
            if per_word > 1 {
                narrow.push((field, *store, blocks, per_word));
            }
        }
        let misfit =
            |i: &Affine| narrow.iter().find(|(_, _, blocks, per_word)| !survey.starts_word(blocks, i, *per_word));
        let Some((field, store, ..)) = misfit(&each.start) else { return Ok(Plan { grain, phase: None }) };
        let solved = narrow.iter().filter_map(|(_, _, blocks, _)| match blocks.stride.as_constant() {
            Some(1) => Some(blocks.origins[0].scaled(-1)),
            Some(-1) => Some(blocks.origins[0].plus(&Affine::number(1))),
            _ => None,
        });
        // A run of the loop that starts inside a word could meet the end of the run before.
        let is_fixed = |sum: &Affine| !sum.factors().any(|factor| survey.varies(factor, &each.outer));
        let is_safe = is_fixed(&each.start) && narrow.iter().all(|(_, _, blocks, _)| is_fixed(&blocks.origins[0]));
        let per_word = narrow.iter().map(|row| row.3 as u32).max().unwrap_or(1);
        match (0..4).map(Affine::number).chain(solved).find(|phase| is_safe && misfit(phase).is_none()) {
            Some(phase) => Ok(Plan { grain, phase: Some((phase, per_word)) }),
            None => Err(self
                .shared_word(field, store)
                .label(self.sources.span(each.at), "no split of these trips is known to fall on words")
                .help(format!(
                    "if the caller guarantees it, say that offsets are whole words: `requires n % {per_word} == 0`"
                ))),
        }
    }

    fn shared_word(&self, field: &Field, store: &Touch) -> Diagnostic {
        let message = format!("two workers could write the same 32-bit word of `{}`", field.name);
        Diagnostic::error(Code::SharedWord, self.sources.span(store.at), message)
            .remark("stored from a loop that is shared between workers")
            .note(format!("storing one {} rewrites its whole word, which can undo a neighbour's store", field.ty))
    }

    fn unaligned(&self, field: &Field, store: &Touch) -> Diagnostic {
        let declared = self.sources.word(field.at);
        self.shared_word(field, store)
            .label(declared, format!("only known to be {}-byte aligned", field.align))
            .help(format!("if the caller guarantees it, declare `{}` with `align 4`, or better `align 8`", field.name))
    }

    fn dependent(&self, field: &Field, each: &SharedLoop, store: &Touch, other: Option<&Touch>) -> Diagnostic {
        let message = format!("two trips of a shared loop could touch the same element of `{}`", field.name);
        let mut error = Diagnostic::error(Code::DependentTrips, self.sources.span(store.at), message);
        error = match other {
            Some(other) if other.at == store.at => error.remark("this also reaches an element of another trip"),
            Some(other) => error
                .remark("stored here")
                .label(self.sources.span(other.at), "this reaches an element of another trip"),
            None => error.remark("this element is not known to belong to one trip alone"),
        };
        error
            .label(self.sources.span(each.at), "the workers run these trips at the same time")
            .help("remove `parallel`, or split the work by `worker_id()` if you know that it is safe")
    }

    /// There is no barrier, so separate runs of shared loops, and the code between them, must agree on who owns what.
    fn check_between(&self, plans: &[Plan], found: &mut Vec<Diagnostic>) -> bool {
        let (survey, mut is_coupled) = (&self.survey, false);
        let varying: Vec<BTreeSet<Var>> = survey.shared.iter().map(|each| &each.inner | &each.outer).collect();
        for id in self.signature.field_ids() {
            let name = &self.signature.field(id).name;
            let touches = survey.touches.iter().filter(|touch| touch.field == id && !touch.is_promised);
            let (inside, outside): (Vec<&Touch>, Vec<&Touch>) = touches.partition(|touch| touch.shared.is_some());
            if let Some(store) = outside.iter().find(|touch| touch.is_store && !survey.uses_worker_id) {
                let error = Diagnostic::error(
                    Code::SharedWord,
                    self.sources.span(store.at),
                    format!("all six workers would write `{name}` here"),
                );
                let error = error.note("every worker runs the statements outside `parallel for`");
                found
                    .push(error.help(
                        "give each its own element with `worker_id()`, or guard this with `if worker_id() == 0`",
                    ));
                continue;
            }
            let Some(store) = inside.iter().find(|touch| touch.is_store) else { continue };
            let number = |touch: &Touch| touch.shared.unwrap_or_default();
            let by_trip = |touch: &Touch, sum: &Affine| {
                let each = &survey.shared[number(touch)];
                let access = survey.strided(sum, each, &varying[number(touch)])?;
                Some(Strided { rest: access.rest.plus(&access.stride.times(&each.start)), ..access })
            };
            let agree = |touches: &[&Touch]| {
                touches.iter().all(|touch| plans[number(touch)].phase == plans[number(store)].phase)
                    && survey.division(touches, by_trip).is_some()
            };
            is_coupled |= inside.iter().any(|touch| touch.shared != store.shared);
            let own = &survey.shared[number(store)];
            let runs_once = own.outer.is_empty() && inside.iter().all(|touch| touch.shared == store.shared);
            let other = match agree(&inside) || runs_once && survey.is_independent(own, id) {
                true => outside.first().filter(|_| !survey.uses_worker_id),
                false => inside.iter().find(|other| !agree(&[store, other])).or(Some(store)),
            };
            let Some(other) = other else { continue };
            let is_near = match (by_trip(store, &store.index), other.shared.and_then(|_| by_trip(other, &other.index)))
            {
                (Some(a), Some(b))
                    if a.stride == b.stride && a.trips.as_constant().is_none() && store.row == other.row =>
                {
                    a.rest.minus(&b.rest).as_constant().is_some_and(|gap| gap != 0)
                }
                _ => false,
            };
            let make = if is_near { Diagnostic::error } else { Diagnostic::warning };
            let message = format!("a worker could touch an element of `{name}` that another writes");
            let mut race = make(Code::DependentTrips, self.sources.span(other.at), message);
            if other.at != store.at {
                race = race.label(self.sources.span(store.at), "each worker writes its own share here");
            }
            found.push(
                race.note("there is no barrier: a worker does not wait for the others after a shared loop")
                    .help("put the steps in separate vertices"),
            );
        }
        is_coupled
    }
}

pub fn share_loops(kernel: &mut Kernel, report: &mut Report) {
    let Some(body) = kernel.body.as_ref().filter(|_| kernel.signature.kind == Kind::MultiVertex) else { return };
    let planner =
        Planner { survey: Survey::of(&kernel.signature, body), signature: &kernel.signature, sources: &report.sources };
    let (mut plans, mut found) = (Vec::new(), Vec::new());
    for number in 0..planner.survey.shared.len() {
        planner.plan(number).map_or_else(|error| found.push(error), |plan| plans.push(plan));
    }
    let is_refused = !found.is_empty();
    let is_coupled = !is_refused && planner.check_between(&plans, &mut found);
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
    let aligned = fold::binary(BinaryOp::Add, start.clone(), fold::with(BinaryOp::And, lead, per_word - 1));
    let aligned = builder.bind(&mut out, "aligned", aligned);
    let mut head = each.clone();
    (head.range.start, head.range.end) = (start, fold::binary(BinaryOp::Min, aligned.clone(), end.clone()));
    builder.relabel(&mut head.body);
    (each.range.start, each.range.end) = (aligned, end);
    out.extend([builder.stmt(StmtKind::For(head)), stmt]);
    out
}
