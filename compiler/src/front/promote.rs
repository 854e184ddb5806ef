//! Turns small local arrays into variables, and reads constant tables while compiling.
//!
//! In:  a lowered kernel, in which the variables of a loop's body are numbered after its index.
//! Out: the same with no local array that only constants index, and no unused variable.
//!
//! A short loop of constant length is unrolled when its index picks elements of such an array. If an array
//! has to stay in memory all the same, the work is redone without unrolling for its sake.

use super::fold::fold;
use super::restructure;
use crate::analysis::assigned_in;
use codelet_ir::loops::*;
use codelet_ir::loops::{build::Builder, reduce::reduce_loop};
use rustc_hash::{FxHashMap, FxHashSet};

/// The most elements of an array that becomes variables, and so the most trips that are unrolled.
pub const MOST_PROMOTED: u32 = 64;
/// Unrolling stops when it has made this many statements and expressions in one kernel.
const MOST_COPIED: usize = 8000;

pub fn promote_arrays(kernel: &mut Kernel) {
    let Some(mut body) = kernel.body.clone() else { return };
    if !kernel.locals.is_empty() {
        let small = |id: &LocalId| kernel.locals[id.0 as usize].len <= MOST_PROMOTED;
        let mut wanted: FxHashSet<LocalId> = (0..kernel.locals.len() as u32).map(LocalId).filter(small).collect();
        body = loop {
            let promoted = promote(kernel, body.clone(), &wanted);
            let before = wanted.len();
            each_local(&promoted, &mut |id, _, _| _ = wanted.remove(&id));
            if wanted.len() == before {
                break promoted;
            }
        };
    }
    remove_unused(kernel, &mut body);
    kernel.body = Some(body);
}

/// Visits every access to a local array, with its index and whether it is a store.
fn each_local(block: &[Stmt], visit: &mut impl FnMut(LocalId, &Expr, bool)) {
    walk_exprs(block, &mut |expr| {
        if let ExprKind::Load(place) = &expr.kind
            && let Array::Local(id) = place.array
        {
            visit(id, &place.index, false);
        }
    });
    walk(block, &mut |stmt| {
        if let StmtKind::Store(Place { array: Array::Local(id), index, .. }, _) = &stmt.kind {
            visit(*id, index, true);
        }
    });
}

fn promote(kernel: &mut Kernel, mut body: Block, wanted: &FxHashSet<LocalId>) -> Block {
    // An array that holds indices of another has to become constants before the other can follow.
    const ROUNDS: u32 = 4;
    let (known, outer) = Default::default();
    let mut unroller = Unroller { builder: Builder::new(kernel), wanted, known, outer, budget: MOST_COPIED };
    for _ in 0..ROUNDS {
        unroller.known.clear();
        body = unroller.block(body);
        if !unroller.outside_loops(|builder| replace_elements(builder.kernel, &mut body)) {
            break;
        }
    }
    body
}

/// Gives a variable to each element of the small arrays that only constants index, and drops arrays that nothing reads.
fn replace_elements(kernel: &mut Kernel, body: &mut Block) -> bool {
    let (mut in_memory, mut read) = (FxHashSet::default(), FxHashSet::default());
    each_local(body, &mut |id, index, is_store| {
        let len = kernel.locals[id.0 as usize].len;
        let is_constant = index.as_const().is_some_and(|index| index < len);
        if !is_store {
            read.insert(id);
        }
        if !is_constant {
            in_memory.insert(id);
        }
    });
    in_memory.extend(read.into_iter().filter(|id| kernel.locals[id.0 as usize].len > MOST_PROMOTED));
    let mut elements = FxHashMap::default();
    let mut element = |place: &Place| match (place.array, place.index.as_const()) {
        (Array::Local(id), Some(index)) if !in_memory.contains(&id) => {
            Some(*elements.entry((id, index)).or_insert_with(|| {
                let LocalArray { name, ty, .. } = kernel.locals[id.0 as usize].clone();
                kernel.new_var(format!("{name}{index}"), ty)
            }))
        }
        _ => None,
    };
    walk_mut(body, &mut |stmt| {
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |part| {
                if let ExprKind::Load(place) = &part.kind
                    && let Some(var) = element(place)
                {
                    part.kind = ExprKind::Var(var);
                }
            });
        }
        if let StmtKind::Store(place, value) = &stmt.kind
            && let Some(var) = element(place)
        {
            stmt.kind = StmtKind::Assign(var, value.clone());
        }
    });
    !elements.is_empty()
}

/// Unrolls loops, and follows constants through the copies.
struct Unroller<'a> {
    builder: Builder<'a>,
    wanted: &'a FxHashSet<LocalId>,
    /// Variables that are numbered after a loop's index, and still outlive its trips.
    outer: FxHashSet<Var>,
    known: FxHashMap<Var, u32>,
    budget: usize,
}

impl Unroller<'_> {
    fn block(&mut self, block: Block) -> Block {
        let mut out = Block::new();
        block.into_iter().for_each(|stmt| self.stmt(stmt, &mut out));
        out
    }

    fn simplify(&self, expr: &mut Expr) {
        expr.rewrite(&mut |part| match part.kind {
            ExprKind::Var(var) => self.known.get(&var).into_iter().for_each(|bits| part.kind = ExprKind::Const(*bits)),
            _ => *part = fold(std::mem::replace(part, Expr::constant(part.ty, 0))),
        });
    }

    fn forget(&mut self, block: &[Stmt]) {
        for var in assigned_in(block) {
            self.known.remove(&var);
        }
    }

    fn stmt(&mut self, mut stmt: Stmt, out: &mut Block) {
        if out.last().is_some_and(|last| matches!(last.kind, StmtKind::Leave(_))) {
            return;
        }
        self.builder.at = stmt.at;
        let own = if matches!(stmt.kind, StmtKind::Reduce(_)) { 2 } else { usize::MAX };
        stmt.exprs_mut().into_iter().take(own).for_each(|expr| self.simplify(expr));
        match &mut stmt.kind {
            StmtKind::Assign(var, value) if let Some(bits) = value.as_const() => {
                self.known.insert(*var, bits);
                return out.push(stmt);
            }
            StmtKind::Assert(condition, _) | StmtKind::Assume(condition) if condition.as_const() == Some(1) => return,
            StmtKind::If { condition, then, otherwise, .. } if let Some(bits) = condition.as_const() => {
                let taken = std::mem::take(if bits == 1 { then } else { otherwise });
                return taken.into_iter().for_each(|stmt| self.stmt(stmt, out));
            }
            StmtKind::For(each) if let Some(trips) = self.trips(&each.range, &each.body, None) => {
                return trips.for_each(|index| self.trip(&each.range, index, &each.body, out));
            }
            StmtKind::Reduce(fold) if self.trips(&fold.range, &fold.body, Some(&fold.term)).is_some() => {
                let plain = self.outside_loops(|builder| reduce_loop(builder, fold));
                return plain.into_iter().for_each(|stmt| self.stmt(stmt, out));
            }
            StmtKind::For(_) | StmtKind::Reduce(_) | StmtKind::Loop(_) => self.forget(std::slice::from_ref(&stmt)),
            _ => {}
        }
        for block in stmt.blocks_mut() {
            *block = self.block(std::mem::take(block));
            self.forget(block);
        }
        stmt.exprs_mut().into_iter().skip(own).for_each(|expr| self.simplify(expr));
        for var in stmt.assigned() {
            self.known.remove(&var);
        }
        match stmt.kind {
            StmtKind::Scope(label, body) => out.extend(restructure::scope(label, body, stmt.at)),
            _ => out.push(stmt),
        }
    }

    /// The values of the index, if the loop is one to unroll.
    fn trips(&mut self, range: &Range, body: &[Stmt], term: Option<&Expr>) -> Option<std::ops::Range<i64>> {
        let [start, end] = [&range.start, &range.end].map(|end| end.as_const().map(|bits| end.ty.integer(bits)));
        let count = usize::try_from((end? - start?).max(0)).ok().filter(|count| *count <= MOST_PROMOTED as usize)?;
        let last = term.map(|term| Stmt { kind: StmtKind::Assume(term.clone()), at: Default::default() });
        let mut derived = FxHashSet::from_iter([range.index]);
        let uses = |expr: &Expr, vars: &FxHashSet<Var>| {
            expr.any(&mut |part| matches!(part.kind, ExprKind::Var(var) if vars.contains(&var)))
        };
        let (mut size, mut is_needed) = (0, false);
        for block in [body, last.as_slice()] {
            walk(block, &mut |stmt| {
                size += 1;
                if stmt.exprs().into_iter().any(|expr| uses(expr, &derived)) {
                    derived.extend(stmt.assigned());
                }
            });
            walk_exprs(block, &mut |_| size += 1);
            each_local(block, &mut |id, index, _| is_needed |= self.wanted.contains(&id) && uses(index, &derived));
        }
        self.budget = self.budget.checked_sub(size * count).filter(|_| is_needed && range.grain.is_none())?;
        Some(start?..end?)
    }

    /// Emits one trip, with variables of its own.
    fn trip(&mut self, range: &Range, index: i64, body: &[Stmt], out: &mut Block) {
        let assigned = assigned_in(body).into_iter().filter(|var| *var > range.index && !self.outer.contains(var));
        let mut renamed = FxHashMap::default();
        for var in [range.index].into_iter().chain(assigned) {
            let VarInfo { name, ty } = self.builder.kernel.vars[var.0 as usize].clone();
            renamed.insert(var, self.builder.var(&name, ty));
        }
        let mut copy = vec![self.builder.assign(range.index, Expr::constant(range.start.ty, index as u32))];
        copy.extend_from_slice(body);
        self.builder.relabel(&mut copy);
        rename(&mut copy, &|var| *renamed.get(&var).unwrap_or(&var));
        copy.into_iter().for_each(|stmt| self.stmt(stmt, out));
    }

    /// Runs a step whose new variables belong to no loop.
    fn outside_loops<T>(&mut self, step: impl FnOnce(&mut Builder) -> T) -> T {
        let first = self.builder.kernel.vars.len() as u32;
        let result = step(&mut self.builder);
        self.outer.extend((first..self.builder.kernel.vars.len() as u32).map(Var));
        result
    }
}

fn rename(block: &mut Block, new: &impl Fn(Var) -> Var) {
    walk_mut(block, &mut |stmt| {
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |part| {
                if let ExprKind::Var(var) = &mut part.kind {
                    *var = new(*var);
                }
            });
        }
        let assigned = match &mut stmt.kind {
            StmtKind::Assign(var, _) | StmtKind::For(For { range: Range { index: var, .. }, .. }) => vec![var],
            StmtKind::Reduce(fold) => vec![&mut fold.range.index, &mut fold.result],
            StmtKind::Draw(_, vars) => vars.iter_mut().collect(),
            StmtKind::Barrier(exchanges) => exchanges.iter_mut().flat_map(|exchange| &mut exchange.all).collect(),
            _ => Vec::new(),
        };
        assigned.into_iter().for_each(|var| *var = new(*var));
    });
}

/// Removes constants that are assigned and never read, and then the variables and arrays that nothing names.
fn remove_unused(kernel: &mut Kernel, body: &mut Block) {
    let mut used = vec![false; kernel.vars.len()];
    kernel.result.iter().for_each(|var| used[var.0 as usize] = true);
    walk_exprs(body, &mut |expr| {
        if let ExprKind::Var(var) = expr.kind {
            used[var.0 as usize] = true;
        }
    });
    let is_live = |stmt: &Stmt| match &stmt.kind {
        StmtKind::Assign(var, value) => used[var.0 as usize] || value.as_const().is_none(),
        _ => true,
    };
    walk_mut(body, &mut |stmt| stmt.blocks_mut().into_iter().for_each(|block| block.retain(is_live)));
    body.retain(is_live);

    walk(body, &mut |stmt| stmt.assigned().into_iter().for_each(|var| used[var.0 as usize] = true));
    let numbers = compact(&mut kernel.vars, &used);
    rename(body, &|var| Var(numbers[var.0 as usize]));
    kernel.result = kernel.result.map(|var| Var(numbers[var.0 as usize]));

    let mut used = vec![false; kernel.locals.len()];
    each_local(body, &mut |id, _, _| used[id.0 as usize] = true);
    let numbers = compact(&mut kernel.locals, &used);
    let renumber = |place: &mut Place| {
        if let Array::Local(id) = &mut place.array {
            id.0 = numbers[id.0 as usize];
        }
    };
    walk_mut(body, &mut |stmt| {
        if let StmtKind::Store(place, _) = &mut stmt.kind {
            renumber(place);
        }
        for expr in stmt.exprs_mut() {
            expr.rewrite(&mut |part| {
                if let ExprKind::Load(place) = &mut part.kind {
                    renumber(place);
                }
            });
        }
    });
}

/// Keeps the items that are used, and gives the new number of each.
fn compact<T>(items: &mut Vec<T>, used: &[bool]) -> Vec<u32> {
    let mut keeps = used.iter();
    items.retain(|_| keeps.next() == Some(&true));
    used.iter().scan(0, |next, used| Some(std::mem::replace(next, *next + u32::from(*used)))).collect()
}
