//! If-conversion: runs every path through some code, and selects between their results.
//!
//! Variables get a fresh name for each value, and stores wait until the paths have met. An element that only some
//! paths store to gets its old value back on the others. What may run on a path that would not is the caller's to say.

use super::edit::load;
use super::masking::mask;
use crate::analysis::{Known, fold, gap, may_trap};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{BinaryOp, Block, Expr, ExprKind, Label, Place, Stmt, StmtKind, Var};
use std::collections::{BTreeMap, BTreeSet};

/// What may run although the source would not run it.
#[derive(Clone, Copy)]
pub enum Speculation<'a> {
    /// What this shows to be safe. Promises and checks, which make no code on the tile, are dropped.
    Proved(&'a Known),
    /// Anything, checks included, and elements that may be the same are taken to differ. The result is used only for
    /// trips that are first shown to be so.
    Unchecked,
}

pub struct Converted {
    pub code: Block,
    /// Whether an element is stored to that the source might leave alone.
    pub writes_back: bool,
}

/// The trips that have come one way, and what they hold.
#[derive(Clone)]
struct Path {
    taken: Expr,
    values: BTreeMap<Var, Expr>,
    stores: Vec<(Place, Expr)>,
}

struct Converter<'c, 'k> {
    builder: &'c mut Builder<'k>,
    speculation: Speculation<'c>,
    out: Converted,
    /// `None` after a `Leave`.
    path: Option<Path>,
    left: Vec<(Label, Path)>,
}

/// An `if` or a scope as straight code. `None` if it holds a loop, a draw, an exit, or anything unsafe.
pub fn convert(builder: &mut Builder, stmt: &Stmt, speculation: Speculation) -> Option<Converted> {
    let path = Path { taken: fold::truth(true), values: BTreeMap::new(), stores: Vec::new() };
    let out = Converted { code: Block::new(), writes_back: false };
    let mut converter = Converter { builder, speculation, out, path: Some(path), left: Vec::new() };
    converter.builder.at = stmt.at;
    match &stmt.kind {
        StmtKind::If { condition, then, otherwise, .. } => converter.branch(condition.clone(), [then, otherwise])?,
        _ => converter.stmt(stmt)?,
    }
    let Converter { builder, mut out, path, left, .. } = converter;
    let path = path.filter(|_| left.is_empty())?;
    builder.at = stmt.at;
    out.code.extend(path.stores.into_iter().map(|(place, value)| builder.stmt(StmtKind::Store(place, value))));
    out.code.extend(path.values.into_iter().map(|(var, value)| builder.assign(var, value)));
    Some(out)
}

impl Converter<'_, '_> {
    fn bind(&mut self, name: &str, value: Expr) -> Expr {
        self.builder.bind(&mut self.out.code, name, value)
    }

    /// The position of the waiting store to `place`, or `Some(None)` if none is. `None` if that cannot be told.
    fn waiting(&self, stores: &[(Place, Expr)], place: &Place) -> Option<Option<usize>> {
        for (position, (other, _)) in stores.iter().enumerate().filter(|entry| entry.1.0.array == place.array) {
            match (gap(other, place), self.speculation) {
                (Some(0), _) => return Some(Some(position)),
                (None, Speculation::Proved(_)) => return None,
                _ => {}
            }
        }
        Some(None)
    }

    /// `expr` in terms of the values on this path.
    fn value(&self, expr: &Expr) -> Option<Expr> {
        let (path, mut value, mut is_safe) = (self.path.as_ref()?, expr.clone(), true);
        value.rewrite(&mut |part| {
            let own = match &part.kind {
                ExprKind::Var(var) => path.values.get(var),
                ExprKind::Load(place) => {
                    let position = self.waiting(&path.stores, place);
                    is_safe &= position.is_some();
                    position.flatten().map(|position| &path.stores[position].1)
                }
                _ => None,
            };
            if let Some(own) = own {
                *part = own.clone();
            } else if let Speculation::Proved(known) = self.speculation {
                is_safe &= known.can_speculate_masked(self.builder.kernel, part);
            }
        });
        if self.builder.kernel.traps {
            mask(&mut value, &path.taken);
        }
        is_safe.then_some(value)
    }

    fn block(&mut self, block: &[Stmt]) -> Option<()> {
        block.iter().try_for_each(|stmt| if self.path.is_some() { self.stmt(stmt) } else { Some(()) })
    }

    fn stmt(&mut self, stmt: &Stmt) -> Option<()> {
        self.builder.at = stmt.at;
        match &stmt.kind {
            StmtKind::Assign(var, value) => {
                let name = self.builder.kernel.vars[var.0 as usize].name.clone();
                let value = self.bind(&name, self.value(value)?);
                self.path.as_mut()?.values.insert(*var, value);
            }
            StmtKind::Store(place, value) => self.store(place, value)?,
            StmtKind::If { condition, then, otherwise, .. } => {
                self.branch(self.value(condition)?, [then, otherwise])?
            }
            StmtKind::Scope(label, body) => {
                let (taken, leaves) = (self.path.as_ref()?.taken.clone(), self.left.len());
                self.block(body)?;
                for (_, path) in self.left.extract_if(.., |(left, _)| left == label).collect::<Vec<_>>() {
                    let rest = self.path.take();
                    self.path = self.meet(&path.taken.clone(), Some(path), rest)?;
                }
                self.restore(taken, leaves);
            }
            StmtKind::Leave(label) => self.left.push((*label, self.path.take()?)),
            StmtKind::Assume(_) | StmtKind::Assert(..) | StmtKind::Print(_)
                if matches!(self.speculation, Speculation::Proved(_)) => {}
            StmtKind::Assume(condition) | StmtKind::Assert(condition, _) => {
                let check = self.builder.stmt(StmtKind::Assume(self.value(condition)?));
                self.out.code.push(check);
            }
            _ => return None,
        }
        Some(())
    }

    fn store(&mut self, place: &Place, value: &Expr) -> Option<()> {
        let mut place = place.clone();
        for expr in place.exprs_mut() {
            if may_trap(self.builder.kernel, expr) {
                return None;
            }
            *expr = self.value(expr)?;
            // The store waits, and what its index loads may change meanwhile.
            if expr.any(
                &mut |part| matches!(&part.kind, ExprKind::Load(from) if self.builder.kernel.is_written(from.array)),
            ) {
                return None;
            }
        }
        let value = self.bind("stored", self.value(value)?);
        let position = self.waiting(&self.path.as_ref()?.stores, &place)?;
        let stores = &mut self.path.as_mut()?.stores;
        match position {
            Some(position) => stores[position].1 = value,
            None => stores.push((place, value)),
        }
        Some(())
    }

    fn branch(&mut self, condition: Expr, arms: [&Block; 2]) -> Option<()> {
        let (at, condition) = (self.builder.at, self.bind("condition", condition));
        let (before, leaves) = (self.path.take()?, self.left.len());
        let [yes, no] = [(arms[0], condition.clone()), (arms[1], fold::not(condition.clone()))].map(|(arm, own)| {
            self.path = Some(Path { taken: fold::binary(BinaryOp::And, before.taken.clone(), own), ..before.clone() });
            self.block(arm).map(|()| self.path.take())
        });
        self.builder.at = at;
        self.path = self.meet(&condition, yes?, no?)?;
        self.restore(before.taken, leaves);
        Some(())
    }

    /// If no trip has left since there were so many `leaves`, all that were `taken` then are still here.
    fn restore(&mut self, taken: Expr, leaves: usize) {
        if self.left.len() == leaves
            && let Some(path) = &mut self.path
        {
            path.taken = taken;
        }
    }

    /// `condition` tells the trips of the first path from those of the second.
    fn meet(&mut self, condition: &Expr, first: Option<Path>, second: Option<Path>) -> Option<Option<Path>> {
        let (Some(a), Some(b)) = (&first, &second) else { return Some(first.or(second)) };
        let taken = self.bind("taken", Expr::binary(BinaryOp::Or, a.taken.clone(), b.taken.clone()));
        let mut met = Path { taken, values: BTreeMap::new(), stores: Vec::new() };
        for var in a.values.keys().chain(b.values.keys()).copied().collect::<BTreeSet<Var>>() {
            let values = [a, b].map(|path| path.values.get(&var).cloned().unwrap_or_else(|| self.builder.read(var)));
            met.values.insert(var, self.select(condition, values));
        }
        for (place, value) in a.stores.iter().chain(&b.stores) {
            if self.waiting(&met.stores, place)?.is_some() {
                continue;
            }
            let [yes, no] = [a, b].map(|path| match self.waiting(&path.stores, place)? {
                Some(position) => Some(path.stores[position].1.clone()),
                None => self.old_value(place, value),
            });
            met.stores.push((place.clone(), self.select(condition, [yes?, no?])));
        }
        Some(Some(met))
    }

    fn select(&mut self, condition: &Expr, [yes, no]: [Expr; 2]) -> Expr {
        if yes == no { yes } else { self.bind("chosen", Expr::select(condition.clone(), yes, no)) }
    }

    fn old_value(&mut self, place: &Place, new: &Expr) -> Option<Expr> {
        if matches!(self.speculation, Speculation::Proved(known) if !known.can_rewrite(self.builder.kernel, place)) {
            return None;
        }
        self.out.writes_back = true;
        Some(load(new.ty, place))
    }
}
