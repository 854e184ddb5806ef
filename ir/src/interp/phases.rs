//! Takes the six workers through the statements that hold barriers.

use super::{Machine, Stop};
use crate::arguments::{FaultKind, WORKERS};
use crate::loops::{Expr, Label, Stmt, StmtKind, waits};

/// The scope that each worker has left, and at whose end it waits.
type Left = [Option<Label>; WORKERS as usize];

const NONE_LEFT: Left = [None; _];

impl Machine<'_, '_, '_> {
    pub(super) fn together(&mut self, body: &[Stmt]) -> Result<(), Stop> {
        self.phases(body).map(drop)
    }

    fn phases(&mut self, block: &[Stmt]) -> Result<Left, Stop> {
        let mut left = NONE_LEFT;
        for run in block.chunk_by(|a, b| !waits(a) && !waits(b)) {
            match run {
                _ if !left.contains(&None) => break,
                [only] if waits(only) && left == NONE_LEFT => left = self.waiting(only)?,
                [only] if waits(only) => {
                    self.move_to(only.at);
                    return Err(FaultKind::Parted.into());
                }
                _ => {
                    for (worker, left) in (0..).zip(&mut left).filter(|(_, left)| left.is_none()) {
                        self.switch_to(worker);
                        match self.block(run) {
                            Err(Stop::Leave(label)) => *left = Some(label),
                            other => other?,
                        }
                    }
                }
            }
        }
        Ok(left)
    }

    fn in_each_worker(&mut self, expr: &Expr) -> Result<Vec<u32>, Stop> {
        let own = |worker| {
            self.switch_to(worker);
            self.value(expr)
        };
        (0..WORKERS).map(own).collect()
    }

    /// The value that `expr` has in all workers.
    pub(super) fn agreed(&mut self, expr: &Expr) -> Result<u32, Stop> {
        let values = self.in_each_worker(expr)?;
        if values.iter().all(|value| *value == values[0]) { Ok(values[0]) } else { Err(FaultKind::Parted.into()) }
    }

    fn assign_in_all(&mut self, var: crate::loops::Var, value: u32) {
        self.waiting.iter_mut().chain([&mut self.vars]).for_each(|vars| vars[var.0 as usize] = value);
    }

    fn waiting(&mut self, stmt: &Stmt) -> Result<Left, Stop> {
        self.move_to(stmt.at);
        match &stmt.kind {
            StmtKind::Barrier(exchanges) => {
                let values: Vec<_> =
                    exchanges.iter().map(|it| self.in_each_worker(&it.own)).collect::<Result<_, _>>()?;
                for (var, value) in stmt.assigned().into_iter().zip(values.concat()) {
                    self.assign_in_all(var, value);
                }
                self.memory.synchronise();
            }
            StmtKind::Product(product) => self.product(product)?,
            StmtKind::If { condition, then, otherwise, .. } => {
                let taken = if self.agreed(condition)? != 0 { then } else { otherwise };
                return self.phases(taken);
            }
            StmtKind::Scope(label, body) => return Ok(self.phases(body)?.map(|left| left.filter(|it| it != label))),
            StmtKind::For(each) => {
                let (ty, start, end) =
                    (each.range.start.ty, self.agreed(&each.range.start)?, self.agreed(&each.range.end)?);
                let mut indices = (ty.integer(start)..ty.integer(end)).map(|index| index as u32);
                return self
                    .trips(stmt, &each.body, |this| indices.next().map(|it| this.assign_in_all(each.range.index, it)));
            }
            StmtKind::Loop(body) => return self.trips(stmt, body, |_| Some(())),
            _ => unreachable!("nothing else holds a barrier"),
        }
        Ok(NONE_LEFT)
    }

    /// `begin` starts a trip, if there is another.
    fn trips(
        &mut self,
        stmt: &Stmt,
        body: &[Stmt],
        mut begin: impl FnMut(&mut Self) -> Option<()>,
    ) -> Result<Left, Stop> {
        while begin(self).is_some() {
            self.step(stmt.at)?;
            match self.phases(body)? {
                NONE_LEFT => {}
                left if left.contains(&None) => {
                    self.move_to(stmt.at);
                    return Err(FaultKind::Parted.into());
                }
                left => return Ok(left),
            }
        }
        Ok(NONE_LEFT)
    }
}
