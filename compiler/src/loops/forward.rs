//! Store-to-load forwarding, and the deletion of stores that change nothing or are overwritten unread.
//!
//! An element that serves as a temporary, as in `y[i] = a; y[i] *= b;`, then costs what a variable would.

use super::edit::rewrite_exprs;
use super::machine::Machine;
use crate::analysis::forms::{can_exit, is_loop};
use crate::analysis::{Effects, gap};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Block, Expr, ExprKind, Place, Stmt, StmtKind, Var, walk_exprs};

/// A store is followed through so many statements.
const WINDOW: usize = 32;

pub fn forward_stores(builder: &mut Builder, machine: &Machine, block: &mut Block) {
    let mut rest = std::mem::take(block);
    rest.reverse();
    while let Some(mut stmt) = rest.pop() {
        let StmtKind::Store(place, value) = &mut stmt.kind else {
            block.push(stmt);
            continue;
        };
        if !machine.reports_faults && matches!(&value.kind, ExprKind::Load(from) if gap(place, from) == Some(0)) {
            continue;
        }
        let mut stored = Stored { place, holder: None, may_be_read: false };
        let is_overwritten = stored.follow(builder, rest.iter_mut().rev().take(WINDOW));
        if let Some(holder) = stored.holder {
            let value = std::mem::replace(value, builder.read(holder));
            block.push(Stmt { kind: StmtKind::Assign(holder, value), at: stmt.at });
        }
        if !is_overwritten || machine.reports_faults {
            block.push(stmt);
        }
    }
}

struct Stored<'a> {
    place: &'a Place,
    /// The variable that loads have been given in its place.
    holder: Option<Var>,
    may_be_read: bool,
}

impl Stored<'_> {
    /// Forwards the value into the statements that follow. Tells whether it is overwritten before anything reads it.
    fn follow<'s>(&mut self, builder: &mut Builder, later: impl Iterator<Item = &'s mut Stmt>) -> bool {
        let place = self.place;
        let moves = |effects: &Effects| place.exprs().into_iter().any(|expr| effects.changes(expr));
        if moves(&Effects { stored: [place.array].into(), ..Effects::default() }) {
            return false;
        }
        for stmt in later {
            let effects = Effects::of(std::slice::from_ref(stmt));
            let is_compound = !stmt.blocks().is_empty();
            if is_compound && (moves(&effects) || effects.stored.contains(&place.array)) {
                return false;
            }
            if !is_loop(stmt) {
                rewrite_exprs(std::slice::from_mut(stmt), &mut |expr| self.forward(builder, expr));
            }
            let own = std::slice::from_ref(stmt);
            self.may_be_read |= can_exit(own);
            walk_exprs(own, &mut |expr| {
                if let ExprKind::Load(other) = &expr.kind {
                    self.may_be_read |= other.array == place.array && gap(place, other).is_none_or(|gap| gap == 0);
                }
            });
            match &stmt.kind {
                StmtKind::Store(other, _) if other.array == place.array => match gap(place, other) {
                    Some(0) => return !self.may_be_read,
                    Some(_) => {}
                    None => return false,
                },
                _ if moves(&effects) => return false,
                _ => {}
            }
        }
        false
    }

    fn forward(&mut self, builder: &mut Builder, expr: &mut Expr) {
        if matches!(&expr.kind, ExprKind::Load(other) if gap(self.place, other) == Some(0)) {
            expr.kind = ExprKind::Var(*self.holder.get_or_insert_with(|| builder.var("stored", expr.ty)));
        }
    }
}
