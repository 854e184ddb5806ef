//! Defines the order of random draws, by writing out loops that run in lockstep.
//!
//! In:  a kernel in which some `For::lockstep` are above 1.
//! Out: the same kernel with a plain loop over groups of trips in place of each. Every lane has its own
//!      copy of the variables, and a flag that says whether it takes part in the present statement.

use super::build::{Builder, count, not};
use super::{BinaryOp, Block, CompareOp, DrawKind, Expr, ExprKind, For, Kernel, Label, Range, Stmt, StmtKind, Var};
use super::{walk, walk_mut};
use crate::types::Type;
use rustc_hash::FxHashMap;

/// Leaves no loop with `lockstep` above 1.
pub fn expand_lockstep(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| match &stmt.kind {
        StmtKind::For(each) if each.lockstep > 1 => Some(lockstep_loop(builder, each)),
        _ => None,
    });
}

/// The plain statements that one loop in lockstep stands for.
pub fn lockstep_loop(builder: &mut Builder, each: &For) -> Block {
    let lanes = each.lockstep;
    let mut out = Block::new();
    let start = builder.bind(&mut out, "start", each.range.start.clone());
    let end = builder.bind(&mut out, "end", each.range.end.clone());
    let trips = builder.bind(&mut out, "trips", super::build::trips(start.clone(), end));
    let whole = Expr::binary(BinaryOp::Shr, trips.clone(), count(lanes.ilog2()));
    let rest = Expr::binary(BinaryOp::And, trips.clone(), count(lanes - 1));
    let groups = Expr::binary(BinaryOp::Add, whole, Expr::binary(BinaryOp::Min, rest, count(1)));

    let group = builder.var("group", Type::U32);
    let mut body = Block::new();
    let first = builder.bind(&mut body, "first", Expr::binary(BinaryOp::Mul, builder.read(group), count(lanes)));
    let mut expansion = Group::new(builder, each, &mut body);
    for lane in 0..lanes {
        let trip = Expr::binary(BinaryOp::Add, first.clone(), count(lane));
        let index = Expr::binary(BinaryOp::Add, start.clone(), trip.clone().convert(start.ty));
        let Group { builder, copies, active, .. } = &expansion;
        body.push(builder.assign(copies[&each.range.index][lane as usize], index));
        body.push(builder.assign(active[lane as usize], Expr::compare(CompareOp::Lt, trip, trips.clone())));
    }
    expansion.block(&each.body, &mut body);

    let grain = each.range.grain.map(|grain| grain / lanes);
    let range = Range { index: group, start: count(0), end: groups, grain, is_promised: false };
    out.push(builder.stmt(StmtKind::For(For { range, lockstep: 1, body })));
    out
}

/// Whether a `Draw` is among these statements, at any depth.
pub fn draws(block: &[Stmt]) -> bool {
    let mut found = false;
    walk(block, &mut |stmt| found |= matches!(stmt.kind, StmtKind::Draw(..)));
    found
}

/// One variable for each lane.
type PerLane = Vec<Var>;

struct Group<'a, 'k> {
    builder: &'a mut Builder<'k>,
    copies: FxHashMap<Var, PerLane>,
    active: PerLane,
    /// For each scope that holds a draw, which lanes wait at its end.
    waiting: FxHashMap<Label, PerLane>,
}

fn flag(value: bool) -> Expr {
    Expr::constant(Type::Bool, value.into())
}

impl<'a, 'k> Group<'a, 'k> {
    fn new(builder: &'a mut Builder<'k>, each: &For, out: &mut Block) -> Self {
        let active = (0..each.lockstep).map(|_| builder.var("active", Type::Bool)).collect();
        let mut group = Group { builder, copies: FxHashMap::default(), active, waiting: FxHashMap::default() };
        let mut private = vec![each.range.index];
        walk(&each.body, &mut |stmt| private.extend(stmt.assigned()));
        private.sort();
        private.dedup();
        for var in private {
            let info = group.builder.kernel.vars[var.0 as usize].clone();
            let copies = group.zeroed(&info.name, info.ty, out);
            group.copies.insert(var, copies);
        }
        group
    }

    fn zeroed(&mut self, name: &str, ty: Type, out: &mut Block) -> PerLane {
        let vars: PerLane = self.active.iter().map(|_| self.builder.var(name, ty)).collect();
        out.extend(vars.iter().map(|&var| self.builder.assign(var, Expr::constant(ty, 0))));
        vars
    }

    fn rename(&self, expr: &mut Expr, lane: usize) {
        expr.rewrite(&mut |expr| {
            if let ExprKind::Var(var) = &mut expr.kind
                && let Some(copies) = self.copies.get(var)
            {
                *var = copies[lane];
            }
        });
    }

    fn renamed(&self, expr: &Expr, lane: usize) -> Expr {
        let mut expr = expr.clone();
        self.rename(&mut expr, lane);
        expr
    }

    fn if_active(&self, lane: usize, then: Block) -> Stmt {
        self.builder.when(self.builder.read(self.active[lane]), then)
    }

    fn any_active(&self) -> Expr {
        let flags = self.active.iter().map(|&var| self.builder.read(var));
        flags.reduce(|a, b| Expr::binary(BinaryOp::Or, a, b)).unwrap_or(flag(false))
    }

    fn rejoin(&self, lanes: &PerLane, out: &mut Block) {
        for (&active, &other) in self.active.iter().zip(lanes) {
            let either = Expr::binary(BinaryOp::Or, self.builder.read(active), self.builder.read(other));
            out.push(self.builder.assign(active, either));
        }
    }

    fn block(&mut self, block: &[Stmt], out: &mut Block) {
        let is_plain = |stmt: &Stmt| !draws(std::slice::from_ref(stmt));
        for run in block.chunk_by(|a, b| is_plain(a) && is_plain(b)) {
            let outer = std::mem::replace(&mut self.builder.at, run[0].at);
            if is_plain(&run[0]) {
                out.extend((0..self.active.len()).map(|lane| self.one_lane(run, lane)));
            } else {
                self.drawing(&run[0], out);
            }
            self.builder.at = outer;
        }
    }

    /// Statements with no draw keep their control flow, and run one lane after another.
    fn one_lane(&mut self, run: &[Stmt], lane: usize) -> Stmt {
        let mut body = run.to_vec();
        self.builder.relabel(&mut body);
        let mut exit = None;
        walk_mut(&mut body, &mut |stmt| {
            stmt.exprs_mut().into_iter().for_each(|expr| self.rename(expr, lane));
            match &mut stmt.kind {
                StmtKind::Assign(var, _) => *var = self.copies[var][lane],
                StmtKind::Leave(label) if self.waiting.contains_key(label) => {
                    let exit = *exit.get_or_insert_with(|| self.builder.label());
                    let steps = vec![
                        self.builder.assign(self.waiting[label][lane], flag(true)),
                        self.builder.assign(self.active[lane], flag(false)),
                        self.builder.stmt(StmtKind::Leave(exit)),
                    ];
                    stmt.kind = StmtKind::Scope(self.builder.label(), steps);
                }
                _ => {}
            }
        });
        if let Some(exit) = exit {
            body = vec![self.builder.stmt(StmtKind::Scope(exit, body))];
        }
        self.if_active(lane, body)
    }

    fn drawing(&mut self, stmt: &Stmt, out: &mut Block) {
        match &stmt.kind {
            StmtKind::Draw(kind, vars) => self.draw(kind, vars[0], out),
            StmtKind::If { condition, then, otherwise, .. } => {
                let others = self.zeroed("other", Type::Bool, out);
                for (lane, (&active, &other)) in self.active.iter().zip(&others).enumerate() {
                    let taken = self.builder.assign(active, self.renamed(condition, lane));
                    out.push(
                        self.if_active(lane, vec![taken, self.builder.assign(other, not(self.builder.read(active)))]),
                    );
                }
                self.block(then, out);
                for (&active, &other) in self.active.iter().zip(&others) {
                    let finished = self.builder.bind(out, "finished", self.builder.read(active));
                    out.push(self.builder.assign(active, self.builder.read(other)));
                    out.push(self.builder.assign(other, finished));
                }
                self.block(otherwise, out);
                self.rejoin(&others, out);
            }
            StmtKind::Scope(label, body) => {
                let waiting = self.zeroed("waiting", Type::Bool, out);
                self.waiting.insert(*label, waiting.clone());
                self.block(body, out);
                self.rejoin(&waiting, out);
            }
            StmtKind::Loop(body) => {
                let done = self.builder.label();
                let leave = self.builder.stmt(StmtKind::Leave(done));
                let mut round = vec![self.builder.when(not(self.any_active()), vec![leave])];
                self.block(body, &mut round);
                let repeat = self.builder.stmt(StmtKind::Loop(round));
                out.push(self.builder.stmt(StmtKind::Scope(done, vec![repeat])));
            }
            _ => unreachable!("the verifier allows no `For` or `Reduce` in lockstep"),
        }
    }

    fn draw(&mut self, kind: &DrawKind, var: Var, out: &mut Block) {
        let ty = self.builder.kernel.var_type(var);
        let mut steps = Block::new();
        let mut kind = kind.clone();
        if let DrawKind::Bernoulli(threshold) = &mut kind
            && threshold.any(&mut |part| self.is_private(part))
        {
            let shared = self.builder.var("threshold", Type::U32);
            steps.push(self.builder.assign(shared, count(0)));
            for lane in 0..self.active.len() {
                steps.push(self.if_active(lane, vec![self.builder.assign(shared, self.renamed(threshold, lane))]));
            }
            *threshold = self.builder.read(shared);
        }
        let drawn: PerLane = self.active.iter().map(|_| self.builder.var("drawn", ty)).collect();
        for lanes in drawn.chunks(kind.lanes(ty)) {
            steps.push(self.builder.stmt(StmtKind::Draw(kind.clone(), lanes.to_vec())));
        }
        for ((&copy, &active), &value) in self.copies[&var].iter().zip(&self.active).zip(&drawn) {
            let read = |var| self.builder.read(var);
            steps.push(self.builder.assign(copy, Expr::select(read(active), read(value), read(copy))));
        }
        out.push(self.builder.when(self.any_active(), steps));
    }

    fn is_private(&self, expr: &Expr) -> bool {
        matches!(expr.kind, ExprKind::Var(var) if self.copies.contains_key(&var))
    }
}

impl DrawKind {
    /// How many values of type `ty` one generator instruction gives.
    pub fn lanes(&self, ty: Type) -> usize {
        if matches!(ty, Type::U16 | Type::Bool) { 4 } else { 2 }
    }
}
