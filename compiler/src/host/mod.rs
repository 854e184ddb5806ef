//! Prepares a kernel for the host.
//!
//! In:  a verified kernel.
//! Out: plain loops that do the work of all workers on one thread, with plans for the inner loops:
//!      which accesses can be checked in advance, and how its trips can run side by side.
//!
//! Nothing here depends on the processor. `codelet_backend_native::host` checks each plan against the
//! arrays when its loop starts, so a plan can be useless but never unsafe.

mod counters;
mod draws;
mod folds;
mod nests;
mod overlap;
mod records;
mod reshape;
mod streams;
mod sums;
mod threads;
mod widen;
mod workers;

use crate::analysis::{LoopFacts, reads_in};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{BinaryOp, Expr, ExprKind, Kernel, Label, Range, Stmt, StmtKind, Var, reduce, walk};
use codelet_ir::types::Type;
use codelet_ir::wide::{Plan, Program};
use rustc_hash::{FxHashMap, FxHashSet};
use streams::Streams;

pub fn prepare(kernel: &Kernel) -> Program {
    let mut kernel = kernel.clone();
    let worker = kernel.new_var("worker", Type::U32);
    workers::merge(&mut kernel, worker);
    counters::count_while_loops(&mut kernel);
    reshape::unroll_short_loops(&mut kernel);
    counters::derive_counters(&mut kernel);
    records::find_records(&mut kernel);
    reshape::peel_guarded_starts(&mut kernel);
    reshape::separate_indices(&mut kernel);
    let mut plans = Plans::default();
    nests::plan_nests(&kernel, &mut plans);
    reshape::hold_elements(&mut kernel);
    plan_loops(&mut kernel, &mut plans);
    threads::keep_safe_shares(&mut kernel, &plans.writing_back);
    Program { kernel, worker, plans: plans.by_index }
}

#[derive(Default)]
struct Plans {
    by_index: FxHashMap<Var, Plan>,
    /// The loops for which a plan stores elements that their trips would not.
    writing_back: FxHashSet<Var>,
}

/// A loop's range, its body, and the term of a reduction.
fn loop_parts(stmt: &Stmt) -> Option<(&Range, &[Stmt], Option<&Expr>)> {
    match &stmt.kind {
        StmtKind::For(each) => Some((&each.range, &each.body, None)),
        StmtKind::Reduce(fold) => Some((&fold.range, &fold.body, Some(&fold.term))),
        _ => None,
    }
}

/// The label of a `while` loop, the condition on which it ends, and its body.
fn while_parts(stmt: &Stmt) -> Option<(Label, &Expr, &[Stmt])> {
    let StmtKind::Scope(label, scope) = &stmt.kind else { return None };
    let [Stmt { kind: StmtKind::Loop(round), .. }] = &scope[..] else { return None };
    let (first, body) = round.split_first()?;
    let StmtKind::If { condition, then, otherwise, .. } = &first.kind else { return None };
    let only_leaves = matches!(&then[..], [only] if only.kind == StmtKind::Leave(*label)) && otherwise.is_empty();
    only_leaves.then_some((*label, condition, body))
}

fn may_fault(expr: &Expr) -> bool {
    use ExprKind::{Binary, Len, Load};
    expr.any(&mut |part| matches!(part.kind, Load(_) | Len(_, Some(_)) | Binary(BinaryOp::Div | BinaryOp::Rem, ..)))
}

fn any_stmt(block: &[Stmt], test: impl Fn(&Stmt) -> bool) -> bool {
    let mut found = false;
    walk(block, &mut |stmt| found = found || test(stmt));
    found
}

fn is_innermost(body: &[Stmt]) -> bool {
    !any_stmt(body, |stmt| loop_parts(stmt).is_some())
}

/// The variables whose value may be read after the loop that assigned it has ended.
struct Lasting(FxHashSet<Var>);

impl Lasting {
    /// A read does not count if it is in a loop whose every trip has assigned the variable by then.
    fn of(kernel: &Kernel) -> Lasting {
        let body = kernel.body.as_deref().unwrap_or_default();
        let mut reads = reads_in(body);
        let mut forget_private = |stmt: &Stmt| {
            let Some((range, body, term)) = loop_parts(stmt).filter(|(_, body, _)| is_innermost(body)) else { return };
            let (facts, inside) = (LoopFacts::new(range.index, body, term), reads_in(body));
            for var in facts.assigned.difference(&facts.carried) {
                let mut own = inside.get(var).copied().unwrap_or(0);
                term.into_iter()
                    .for_each(|term| term.walk(&mut |part| own += usize::from(part.kind == ExprKind::Var(*var))));
                reads.entry(*var).and_modify(|all| *all -= own);
            }
        };
        walk(body, &mut forget_private);
        Lasting(reads.into_iter().filter(|(_, count)| *count > 0).map(|(var, _)| var).chain(kernel.result).collect())
    }

    /// Whether an innermost loop leaves a value in a variable that its trips do not carry.
    fn escapes(&self, facts: &LoopFacts) -> bool {
        facts.assigned.difference(&facts.carried).any(|var| self.0.contains(var))
    }
}

/// Plans the innermost loops, and writes reductions out.
fn plan_loops(kernel: &mut Kernel, plans: &mut Plans) {
    let lasting = Lasting::of(kernel);
    Builder::replace(kernel, |builder, stmt| {
        let (range, body, term) = loop_parts(stmt)?;
        let fold = if let StmtKind::Reduce(fold) = &stmt.kind { Some(fold) } else { None };
        let partials = fold.iter().flat_map(|fold| (0..fold.partials()).map(|_| fold.term.ty));
        let partials: Vec<Var> = partials.map(|ty| builder.var("partial", ty)).collect();
        if is_innermost(body) {
            let facts = LoopFacts::new(range.index, body, term);
            let moving = Streams::find(&facts, None, false);
            let ordered = fold.map(|fold| (fold, &partials[..]));
            let widened =
                widen::widen(builder.kernel, body, ordered, &facts, None, &moving).filter(|_| !lasting.escapes(&facts));
            let plan = match widened {
                Some(widened) => {
                    plans.writing_back.extend(widened.writes_back.then_some(range.index));
                    moving.into_plan(Some(widened.wide))
                }
                None => Streams::find(&facts, None, true).into_plan(None),
            };
            plans.by_index.insert(range.index, plan);
        }
        fold.map(|fold| reduce::reduce_into(builder, fold, &partials))
    });
}
