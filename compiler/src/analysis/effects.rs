//! The variables and arrays that code changes, and those that an expression reads.

use codelet_ir::loops::{Array, Expr, ExprKind, Label, Stmt, StmtKind, Var, walk};
use smallvec::SmallVec;
use std::collections::BTreeSet;

/// The variables that `block` assigns, at any depth.
pub fn assigned_in(block: &[Stmt]) -> BTreeSet<Var> {
    Effects::of(block).assigned
}

/// The arrays that `block` stores to, at any depth.
pub fn stored_in(block: &[Stmt]) -> BTreeSet<Array> {
    Effects::of(block).stored
}

#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub assigned: BTreeSet<Var>,
    pub stored: BTreeSet<Array>,
    /// Whether other workers may have stored to any field meanwhile.
    pub waits: bool,
}

impl Effects {
    pub fn of(block: &[Stmt]) -> Effects {
        let mut effects = Effects::default();
        walk(block, &mut |stmt| effects.add(stmt));
        effects
    }

    /// Of a trip that goes on to the next, so without the arms that end the loop.
    pub fn of_whole_trip(body: &[Stmt]) -> Effects {
        let mut effects = Effects::default();
        effects.add_staying(body, &mut Vec::new());
        effects
    }

    fn add(&mut self, stmt: &Stmt) {
        self.assigned.extend(stmt.assigned());
        self.stored.extend(stmt.stored());
        self.waits |= stmt.is_wait();
    }

    /// `open` holds the scopes that began within the trip.
    fn add_staying(&mut self, block: &[Stmt], open: &mut Vec<Label>) {
        if super::forms::ends_in_leave(block) && !open.iter().any(|label| super::forms::leaves(block, *label)) {
            return;
        }
        for stmt in block {
            self.add(stmt);
            let depth = open.len();
            if let StmtKind::Scope(label, _) = stmt.kind {
                open.push(label);
            }
            stmt.blocks().into_iter().for_each(|inner| self.add_staying(inner, open));
            open.truncate(depth);
        }
    }

    /// Whether `expr` may have another value afterwards.
    pub fn changes(&self, expr: &Expr) -> bool {
        expr.any(&mut |part| match &part.kind {
            ExprKind::Var(var) => self.assigned.contains(var),
            ExprKind::Load(place) => self.changes_array(place.array),
            _ => false,
        })
    }

    fn changes_array(&self, array: Array) -> bool {
        self.stored.contains(&array) || self.waits && matches!(array, Array::Field(_))
    }
}

/// What a fact depends on.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    vars: SmallVec<[Var; 4]>,
    arrays: SmallVec<[Array; 2]>,
}

impl Reads {
    pub fn of<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> Reads {
        let mut reads = Reads::default();
        for expr in exprs {
            expr.walk(&mut |part| match &part.kind {
                ExprKind::Var(var) if !reads.vars.contains(var) => reads.vars.push(*var),
                ExprKind::Load(place) if !reads.arrays.contains(&place.array) => reads.arrays.push(place.array),
                _ => {}
            });
        }
        reads
    }

    pub fn survives(&self, effects: &Effects) -> bool {
        !self.vars.iter().any(|var| effects.assigned.contains(var))
            && !self.arrays.iter().any(|array| effects.changes_array(*array))
    }
}
