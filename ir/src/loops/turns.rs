//! Rewrites a kernel with barriers for one thread, on which the workers take turns from each barrier to the next.
//!
//! The code around the barriers is the same in all workers, so it runs once. What a worker keeps from one turn to its
//! next waits in an array, with a place for each.

use super::build::{Builder, count};
use super::uniformity::{Holder, Uniformity, changed, mentions};
use super::{Array, BinaryOp, Block, CompareOp, Expr, ExprKind, Kernel, Label, Place, Stmt, StmtKind, Var};
use super::{waits, walk, walk_exprs, walk_mut};
use crate::arguments::WORKERS;
use crate::types::Type;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// What a back end decides.
pub trait Turns {
    /// Whether one run of `stmt`, with all the trips of its shared loops, can stand for all six workers'. It reads
    /// nothing in which they differ.
    fn can_run_once(&self, kernel: &Kernel, stmt: &Stmt) -> bool;

    /// The loop that runs `body` for each worker. It `is_sealed` if it changes nothing but the fields.
    fn each_worker(&self, builder: &mut Builder, body: Block, is_sealed: bool) -> Stmt;
}

/// `worker` is the variable that `each_worker` sets. A bare barrier is left before each part that several threads could
/// share, and the workers' `Product`s stay.
pub fn take_turns(kernel: &mut Kernel, worker: Var, turns: &impl Turns) {
    // A worker's value for a barrier is worked out in its turn.
    Builder::replace(kernel, |builder, stmt| {
        let (mut out, mut stmt) = (Block::new(), stmt.clone());
        let StmtKind::Barrier(exchanges) = &mut stmt.kind else { return None };
        exchanges.iter_mut().for_each(|exchange| exchange.own = builder.bind(&mut out, "own", exchange.own.clone()));
        Some([out, vec![stmt]].concat())
    });
    let (uniformity, body) = (Uniformity::of(kernel), kernel.body.clone().unwrap_or_default());
    let mut everywhere = mentions(&body);
    kernel.result.into_iter().for_each(|result| *everywhere.entry(Holder::Var(result)).or_default() += 1);
    let (assignable, (saved, kept, gone)) = (changed(&body), Default::default());
    let builder = Builder::new(kernel);
    let mut writer =
        Writer { builder, turns, worker, uniformity, everywhere, assignable, saved, kept, gone, left: None };
    let body = writer.block(&body);
    let zero = |&var: &Var| writer.builder.assign(var, Expr::constant(writer.builder.kernel.var_type(var), 0));
    let mut start: Block = writer.kept.iter().map(zero).collect();
    if writer.left.is_some() {
        start.extend(writer.come_back(|_| Expr::constant(Type::Bool, 1)));
    }
    kernel.body = Some([start, body].concat());
}

struct Writer<'k, 't, T> {
    builder: Builder<'k>,
    turns: &'t T,
    worker: Var,
    uniformity: Uniformity,
    everywhere: FxHashMap<Holder, usize>,
    assignable: BTreeSet<Holder>,
    /// The six copies of each.
    saved: BTreeMap<Holder, Array>,
    /// The variables that pass into or out of a turn.
    kept: BTreeSet<Var>,
    /// The scopes that some workers may have left by now.
    gone: BTreeSet<Label>,
    /// For each worker, one more than the label of the scope that it has left, or 0.
    left: Option<Array>,
}

fn element(array: Array, index: Expr) -> Place {
    Place { array, row: None, index }
}

impl<T: Turns> Writer<'_, '_, T> {
    fn block(&mut self, block: &[Stmt]) -> Block {
        let mut out = Block::new();
        for run in block.chunk_by(|a, b| !waits(a) && !waits(b)) {
            match run {
                [only] if waits(only) => self.waiting(only, &mut out),
                _ => self.phase(run, &mut out),
            }
        }
        out
    }

    fn waiting(&mut self, stmt: &Stmt, out: &mut Block) {
        self.builder.at = stmt.at;
        if let StmtKind::Barrier(exchanges) = &stmt.kind {
            out.push(self.builder.barrier());
            for (exchange, (&var, worker)) in
                exchanges.iter().flat_map(|it| it.all.iter().zip(0..).map(move |one| (it, one)))
            {
                let value = match exchange.own.kind {
                    ExprKind::Var(own) if self.uniformity.varies(Holder::Var(own)) => {
                        let saved = self.saved(Holder::Var(own));
                        self.builder.kernel.load(element(saved, count(worker)))
                    }
                    _ => exchange.own.clone(),
                };
                out.push(self.builder.assign(var, value));
            }
            return self.gone.clear();
        }
        let (mut stmt, mut gone) = (stmt.clone(), BTreeSet::new());
        for inner in stmt.blocks_mut() {
            self.gone.clear();
            *inner = self.block(inner);
            gone.append(&mut self.gone);
        }
        self.gone = gone;
        let ended = if let StmtKind::Scope(label, _) = stmt.kind { self.gone.take(&label) } else { None };
        out.push(stmt);
        if let Some(label) = ended {
            out.extend(self.come_back(|left| Expr::compare(CompareOp::Eq, left, count(label.0 + 1))));
        }
    }

    /// What `part` names that other code names too.
    fn crossing(&self, part: &[Stmt]) -> BTreeSet<Holder> {
        let crosses =
            |(holder, own): &(Holder, usize)| self.everywhere[holder] > *own && self.assignable.contains(holder);
        mentions(part).into_iter().filter(crosses).map(|(holder, _)| holder).collect()
    }

    fn can_run_once(&self, stmt: &Stmt) -> bool {
        let own = std::slice::from_ref(stmt);
        let mut differs = super::lockstep::draws(own);
        walk_exprs(own, &mut |expr| differs |= expr.kind == ExprKind::WorkerId);
        !differs
            && self.gone.is_empty()
            && !self.crossing(own).into_iter().any(|holder| self.uniformity.varies(holder))
            && self.turns.can_run_once(self.builder.kernel, stmt)
    }

    /// Statements with no barrier between them. The workers keep apart in these, so their steps may come in any order.
    fn phase(&mut self, mut rest: &[Stmt], out: &mut Block) {
        let mut prints = false;
        walk(rest, &mut |stmt| prints |= matches!(stmt.kind, StmtKind::Print(_)));
        while let Some(first) = rest.first() {
            self.builder.at = first.at;
            let taken = rest.iter().take_while(|stmt| prints || !self.can_run_once(stmt)).count();
            if taken > 0 || !first.blocks().is_empty() {
                out.push(self.builder.barrier());
            }
            if taken > 0 {
                self.in_turn(&rest[..taken], out);
            } else {
                out.push(first.clone());
            }
            rest = &rest[taken.max(1)..];
        }
    }

    fn in_turn(&mut self, part: &[Stmt], out: &mut Block) {
        let (crossing, changed, worker) = (self.crossing(part), changed(part), self.builder.read(self.worker));
        let (mut before, mut after) = (Block::new(), Block::new());
        for &holder in &crossing {
            if self.uniformity.varies(holder) {
                before.push(self.copy(holder, worker.clone(), false));
                after.extend(changed.contains(&holder).then(|| self.copy(holder, worker.clone(), true)));
            } else if changed.contains(&holder) {
                out.push(self.copy(holder, count(0), true));
                before.push(self.copy(holder, count(0), false));
            }
        }
        let (scope, exits) = self.sealed(part);
        let mut body = [before, vec![scope], after].concat();
        if !self.gone.is_empty() {
            let is_here = Expr::compare(CompareOp::Eq, self.left_of(worker), count(0));
            body = vec![self.builder.when(is_here, body)];
        }
        let is_sealed = exits.is_empty() && crossing.is_disjoint(&changed) && self.gone.is_empty();
        out.push(self.turns.each_worker(&mut self.builder, body, is_sealed));
        for label in exits {
            let has_left =
                (0..WORKERS).map(|id| Expr::compare(CompareOp::Eq, self.left_of(count(id)), count(label.0 + 1)));
            let all = has_left.reduce(|a, b| Expr::binary(BinaryOp::And, a, b)).expect("there are workers");
            let mut leave = self.come_back(|_| Expr::constant(Type::Bool, 1));
            leave.push(self.builder.stmt(StmtKind::Leave(label)));
            out.push(self.builder.when(all, leave));
            self.gone.insert(label);
        }
    }

    /// `part` as a scope that notes where a worker would go on leaving it, and those places.
    fn sealed(&mut self, part: &[Stmt]) -> (Stmt, BTreeSet<Label>) {
        let (own, mut inner, mut exits) = (self.builder.label(), BTreeSet::new(), BTreeSet::new());
        walk(part, &mut |stmt| match stmt.kind {
            StmtKind::Scope(label, _) => _ = inner.insert(label),
            StmtKind::Leave(label) if !inner.contains(&label) => _ = exits.insert(label),
            _ => {}
        });
        let mut scope = [self.builder.stmt(StmtKind::Scope(own, part.to_vec()))];
        walk_mut(&mut scope, &mut |stmt| {
            for block in stmt.blocks_mut() {
                let is_exit = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Leave(label) if exits.contains(&label));
                let Some(at) = block.iter().position(is_exit) else { continue };
                let StmtKind::Leave(label) = std::mem::replace(&mut block[at].kind, StmtKind::Leave(own)) else {
                    continue;
                };
                block.truncate(at + 1);
                let place = element(self.left(), self.builder.read(self.worker));
                block.insert(at, self.builder.store(place, count(label.0 + 1)));
            }
        });
        let [scope] = scope;
        (scope, exits)
    }

    fn left(&mut self) -> Array {
        *self.left.get_or_insert_with(|| self.builder.kernel.new_local("left", Type::U32, WORKERS))
    }

    fn left_of(&mut self, worker: Expr) -> Expr {
        let left = self.left();
        self.builder.kernel.load(element(left, worker))
    }

    /// Brings back the workers whose entry in `left` passes `test`.
    fn come_back(&mut self, test: impl Fn(Expr) -> Expr) -> Block {
        let reset = |id| {
            let (condition, place) = (test(self.left_of(count(id))), element(self.left(), count(id)));
            let store = self.builder.store(place, count(0));
            if condition.as_const().is_some() { store } else { self.builder.when(condition, vec![store]) }
        };
        (0..WORKERS).map(reset).collect()
    }

    fn saved(&mut self, holder: Holder) -> Array {
        let kernel = &mut *self.builder.kernel;
        *self.saved.entry(holder).or_insert_with(|| match holder {
            Holder::Var(var) => {
                kernel.new_local(&kernel.vars[var.0 as usize].name.clone(), kernel.var_type(var), WORKERS)
            }
            Holder::Array(array) => {
                let name = kernel.array_name(array).to_owned();
                kernel.new_local(&name, kernel.element_type(array), WORKERS * length(kernel, array))
            }
        })
    }

    /// To the place of `worker` if it `saves`, and otherwise back from there.
    fn copy(&mut self, holder: Holder, worker: Expr, saves: bool) -> Stmt {
        let (saved, builder) = (self.saved(holder), &mut self.builder);
        match holder {
            Holder::Var(var) => {
                self.kept.insert(var);
                let place = element(saved, worker);
                if saves {
                    builder.store(place, builder.read(var))
                } else {
                    builder.assign(var, builder.kernel.load(place))
                }
            }
            Holder::Array(array) => {
                let len = count(length(builder.kernel, array));
                builder.counted("element", len.clone(), |builder, index| {
                    let (own, away) = (element(array, index.clone()), element(saved, count(0)).at(worker, &len, index));
                    let (to, from) = if saves { (away, own) } else { (own, away) };
                    vec![builder.store(to, builder.kernel.load(from))]
                })
            }
        }
    }
}

fn length(kernel: &Kernel, array: Array) -> u32 {
    let Array::Local(id) = array else { unreachable!("a field is no worker's own") };
    kernel.locals[id.0 as usize].len
}
