//! Which elements of the written fields each access can touch, and on what conditions.
//!
//! In:  a kernel, as the front end wrote it.
//! Out: every index as an expression of members, lengths and symbols. A symbol is a `Var` of a numbering of its own: a
//!      loop's index, a count of trips, or a value that is not known. Later ones have higher numbers.
//!
//! The kernel is run on symbols, so variables, counters and `while` loops leave no trace.

mod facts;
mod loops;
mod phases;

pub use facts::{Condition, Facts};

use super::affine::Affine;
use super::fold;
use super::forms::is_word;
use super::ranges::Ranges;
use codelet_ir::loops::build::is_first_worker;
use codelet_ir::loops::{Array, BinaryOp, Expr, ExprKind, Kernel, Label, Place, Stmt, StmtKind, Var};
use codelet_ir::signature::FieldId;
use codelet_ir::types::{Position, Type};
use phases::Phases;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::rc::Rc;

/// A larger value counts as unknown.
const MOST_NODES: usize = 400;

/// One load or store of a written field.
#[derive(Clone)]
pub struct Footprint {
    pub field: FieldId,
    pub is_store: bool,
    pub row: Option<Expr>,
    pub index: Expr,
    pub conditions: Vec<Rc<Condition>>,
    /// An index into `Footprints::shared`.
    pub shared: Option<usize>,
    /// Whether `worker_id()` picks the element.
    pub is_per_worker: bool,
    pub workers: Workers,
    /// Two accesses can race only if they have one of these in common.
    pub phases: Rc<[u32]>,
    /// If barriers part the trips of all the loops around it: the first symbol that can change within its phase.
    pub steady_below: Option<Var>,
    pub at: Position,
}

/// Those that the conditions on `worker_id()` let through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Workers {
    All,
    First,
    Some,
}

pub struct SharedLoop<'a> {
    pub stmt: &'a Stmt,
    /// This symbol and the later ones change from trip to trip.
    pub index: Var,
    /// If a loop is around it, the first symbol that changes from one run to the next within a phase.
    pub outer: Option<Var>,
    /// Whether it runs at most once in a phase.
    pub runs_once: bool,
    pub start: Affine,
    pub end: Affine,
    pub conditions: Vec<Rc<Condition>>,
    /// What the kernel's variables hold as it starts.
    values: BTreeMap<Var, Expr>,
}

pub struct Footprints<'a> {
    pub kernel: &'a Kernel,
    pub all: Vec<Footprint>,
    pub shared: Vec<SharedLoop<'a>>,
    /// The first and the last value of each loop's index.
    pub bounds: FxHashMap<Var, [Affine; 2]>,
    given: Ranges,
}

/// Whether `expr` holds the symbol `first`, or a later one.
pub fn varies(expr: &Expr, first: Var) -> bool {
    expr.any(&mut |part| matches!(part.kind, ExprKind::Var(symbol) if symbol >= first))
}

/// `expr` with each symbol for which `value` gives something replaced by that.
pub fn substituted(expr: &Expr, value: impl Fn(Var, Type) -> Option<Expr>) -> Expr {
    let mut expr = expr.clone();
    expr.rewrite(&mut |part| {
        if let ExprKind::Var(symbol) = part.kind
            && let Some(new) = value(symbol, part.ty)
        {
            *part = new;
        }
    });
    expr
}

impl<'a> Footprints<'a> {
    pub fn of(kernel: &'a Kernel) -> Footprints<'a> {
        let (all, shared, bounds) = Default::default();
        let found = Footprints { kernel, all, shared, bounds, given: Ranges::without_wrapping(&kernel.signature) };
        let (left, per_worker) = Default::default();
        let mut walk = Walk {
            found,
            symbols: 0,
            left,
            per_worker,
            shared: None,
            outermost: None,
            is_trial: false,
            steps: 0,
            phases: Phases::of(kernel),
            here: Here { phases: [0].into(), recurs: false, is_first_alone: false, sealed_symbols: None },
        };
        walk.block(kernel.body.as_deref().unwrap_or_default(), Path::default());
        walk.found
    }

    /// What holds where all of `conditions` do.
    pub fn facts(&self, conditions: &[Rc<Condition>]) -> Facts {
        let mut facts = Facts(self.given.clone());
        conditions.iter().for_each(|condition| facts.learn(condition));
        facts
    }

    /// What holds at an access. Its element exists, so no side of the field is 0.
    pub fn facts_at(&self, footprint: &Footprint) -> Facts {
        let mut facts = Facts(self.given.clone());
        facts.learn_not_empty(self.kernel.signature.field(footprint.field));
        footprint.conditions.iter().for_each(|condition| facts.learn(condition));
        facts
    }
}

impl SharedLoop<'_> {
    /// `sum` in terms of the kernel's variables as the loop starts, if they give it.
    pub fn in_variables(&self, sum: &Affine) -> Option<Affine> {
        let name = |factor: &Expr| {
            let is_guarded =
                fold::can_fault(factor) && factor.any(&mut |part| matches!(part.kind, ExprKind::Select(..)));
            if !varies(factor, Var(0)) && !is_guarded {
                return Some(Affine::factor(factor.clone()));
            }
            self.values.iter().filter(|(_, value)| !value.ty.is_float()).find_map(|(var, value)| {
                let word = |expr: Expr| Affine::from(&expr.convert(Type::U32));
                let excess = word(value.clone()).above(&Affine::factor(factor.clone()))?;
                Some(word(Expr::var(value.ty, *var)).offset(excess.wrapping_neg()))
            })
        };
        sum.terms.iter().try_fold(Affine::number(sum.constant), |total, (factors, coefficient)| {
            let product = factors.iter().try_fold(Affine::number(*coefficient), |all, it| Some(all.times(&name(it)?)));
            Some(total.plus(&product?))
        })
    }
}

/// One way through the code, up to some point.
#[derive(Clone, Default)]
struct Path {
    values: BTreeMap<Var, Expr>,
    conditions: Vec<Rc<Condition>>,
}

struct Walk<'a> {
    found: Footprints<'a>,
    symbols: u32,
    /// The paths that have left each open scope.
    left: BTreeMap<Label, Vec<Path>>,
    /// The kernel's variables that `worker_id()` flows into.
    per_worker: FxHashSet<Var>,
    shared: Option<usize>,
    /// The first symbol of the outermost open loop.
    outermost: Option<Var>,
    /// Whether this is a run that only learns what a trip does to the variables.
    is_trial: bool,
    steps: u32,
    phases: Phases,
    here: Here,
}

/// What holds throughout the statement that is being walked.
#[derive(Clone)]
struct Here {
    phases: Rc<[u32]>,
    /// Whether it can run twice in one phase.
    recurs: bool,
    is_first_alone: bool,
    /// The first symbol after those with which a trip of the innermost sealed loop starts.
    sealed_symbols: Option<Var>,
}

impl<'a> Walk<'a> {
    fn symbol(&mut self, ty: Type) -> Expr {
        self.symbols += 1;
        Expr::var(ty, Var(self.symbols - 1))
    }

    fn forget(&mut self, vars: impl IntoIterator<Item = Var>, path: &mut Path) {
        for var in vars {
            path.values.insert(var, self.symbol(self.found.kernel.var_type(var)));
        }
    }

    fn value(&mut self, expr: &Expr, path: &Path) -> Expr {
        let mut value = expr.clone();
        value.rewrite(&mut |part| match &part.kind {
            ExprKind::Var(var) => *part = path.values.get(var).cloned().unwrap_or_else(|| self.symbol(part.ty)),
            ExprKind::Load(place) if self.found.kernel.is_written(place.array) => *part = self.symbol(part.ty),
            // The index of a loop over a narrow type is a word that fits it.
            ExprKind::Convert(narrow) if is_word(part.ty) && narrow.ty.is_integer() && !is_word(narrow.ty) => {
                if let ExprKind::Convert(word) = &narrow.kind
                    && is_word(word.ty)
                    && self.found.facts(&path.conditions).fits(word, narrow.ty)
                {
                    *part = (**word).clone().convert(part.ty);
                }
            }
            _ => {}
        });
        self.bounded(value)
    }

    fn bounded(&mut self, mut value: Expr) -> Expr {
        if is_word(value.ty) && fold::is_larger(&value, MOST_NODES / 8) {
            value = Affine::from(&value).to_expr().convert(value.ty);
        }
        if value.ty.is_float() || fold::is_larger(&value, MOST_NODES) { self.symbol(value.ty) } else { value }
    }

    fn is_per_worker(&self, expr: &Expr) -> bool {
        expr.any(&mut |part| match part.kind {
            ExprKind::Var(var) => self.per_worker.contains(&var),
            _ => part.kind == ExprKind::WorkerId,
        })
    }

    fn touch(&mut self, place: &Place, is_store: bool, path: &Path, at: Position) {
        let Array::Field(field) = place.array else { return };
        if self.is_trial || !self.found.kernel.is_written(place.array) {
            return;
        }
        let is_per_worker = place.exprs().into_iter().any(|expr| self.is_per_worker(expr));
        let (row, index) = (place.row.as_ref().map(|row| self.value(row, path)), self.value(&place.index, path));
        let (conditions, shared) = (path.conditions.clone(), self.shared);
        let workers = match conditions.iter().any(|it| it.test.any(&mut |part| part.kind == ExprKind::WorkerId)) {
            _ if self.here.is_first_alone => Workers::First,
            true => Workers::Some,
            false => Workers::All,
        };
        let (phases, steady_below) = (self.here.phases.clone(), self.here.sealed_symbols);
        let footprint = Footprint {
            field,
            is_store,
            row,
            index,
            conditions,
            shared,
            is_per_worker,
            workers,
            phases,
            steady_below,
            at,
        };
        self.found.all.push(footprint);
    }

    fn loads(&mut self, expr: &Expr, path: &Path, at: Position) {
        expr.walk(&mut |part| {
            if let ExprKind::Load(place) = &part.kind {
                self.touch(place, false, path, at);
            }
        });
    }

    /// The path at the end of `block`, if any comes there.
    fn block(&mut self, block: &'a [Stmt], path: Path) -> Option<Path> {
        let mut path = Some(path);
        for stmt in block {
            // Shared loops are counted even where nothing reaches them.
            let is_reached = path.is_some();
            if let Some(phases) = self.phases.at(stmt) {
                (self.here.phases, self.here.recurs) = (phases.into(), self.phases.recurs(stmt));
            }
            path = self.stmt(stmt, path.unwrap_or_default()).filter(|_| is_reached);
        }
        path
    }

    fn stmt(&mut self, stmt: &'a Stmt, mut path: Path) -> Option<Path> {
        self.steps += 1;
        if !self.is_trial && !stmt.is_wait() && stmt.exprs().into_iter().any(|expr| self.is_per_worker(expr)) {
            self.per_worker.extend(stmt.assigned());
        }
        let before_any_trip = if let StmtKind::Reduce(_) = stmt.kind { 2 } else { usize::MAX };
        stmt.exprs().into_iter().take(before_any_trip).for_each(|expr| self.loads(expr, &path, stmt.at));
        match &stmt.kind {
            StmtKind::Assign(var, value) => _ = path.values.insert(*var, self.value(value, &path)),
            StmtKind::Store(place, _) => self.touch(place, true, &path, stmt.at),
            StmtKind::If { condition, then, otherwise, .. } => return self.branch(condition, [then, otherwise], path),
            StmtKind::For(_) | StmtKind::Reduce(_) | StmtKind::Loop(_) => return self.repeat(stmt, path),
            StmtKind::Scope(label, body) => {
                let end = self.block(body, path);
                let paths = self.left.remove(label).into_iter().flatten().chain(end);
                return paths.reduce(|a, b| self.join(a, b, None));
            }
            StmtKind::Leave(label) => {
                self.left.entry(*label).or_default().push(path);
                return None;
            }
            StmtKind::Draw(..) | StmtKind::Barrier(_) => self.forget(stmt.assigned(), &mut path),
            StmtKind::Assume(fact) => {
                let fact = self.value(fact, &path);
                Condition::add_outcome(&mut path.conditions, &fact, true);
            }
            StmtKind::Assert(..) | StmtKind::Print(_) | StmtKind::Product(_) => {}
        }
        Some(path)
    }

    fn branch(&mut self, condition: &Expr, arms: [&'a Vec<Stmt>; 2], path: Path) -> Option<Path> {
        let condition = self.value(condition, &path);
        let [yes, no] = [(arms[0], path.clone(), true), (arms[1], path, false)].map(|(arm, mut path, holds)| {
            Condition::add_outcome(&mut path.conditions, &condition, holds);
            let was_alone = self.here.is_first_alone;
            self.here.is_first_alone |= holds && condition == is_first_worker();
            let end = self.block(arm, path);
            self.here.is_first_alone = was_alone;
            end
        });
        match (yes, no) {
            (Some(yes), Some(no)) => Some(self.join(yes, no, Some(&condition))),
            (yes, no) => yes.or(no),
        }
    }

    /// Where two paths meet. `condition` is that on which the first was taken.
    fn join(&mut self, mut first: Path, second: Path, condition: Option<&Expr>) -> Path {
        first.conditions.retain(|own| second.conditions.iter().any(|other| Rc::ptr_eq(own, other)));
        first.values.retain(|var, value| {
            let Some(other) = second.values.get(var) else { return false };
            *value = match condition {
                _ if other == value => return true,
                // These two are how `&&` and `||` end.
                Some(condition) if other == condition => {
                    self.bounded(fold::binary(BinaryOp::And, other.clone(), value.clone()))
                }
                Some(condition) if *other == fold::not(condition.clone()) => {
                    self.bounded(fold::binary(BinaryOp::Or, other.clone(), value.clone()))
                }
                Some(condition) => self.bounded(Expr::select(condition.clone(), value.clone(), other.clone())),
                None => self.symbol(value.ty),
            };
            true
        });
        first
    }
}
