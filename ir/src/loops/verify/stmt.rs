//! The rules of statements, and of the paths between them.

use super::{Checked, Checker, require};
use crate::loops::{Array, DrawKind, Exchange, For, Label, Part, Place, Product, Range, Reduce, ReduceOp};
use crate::loops::{Stmt, StmtKind, Var, waits, walk};
use crate::types::Type;
use rustc_hash::FxHashSet;

/// The variables that a path has assigned since some point, or `None` if no path arrives.
type Arrival = Option<Vec<Var>>;

#[derive(Default)]
pub(super) struct Flow {
    /// The assigned variables in order, so that a branch can be undone.
    trail: Vec<Var>,
    unreachable: bool,
    labels: FxHashSet<Label>,
    /// The scopes that a `Leave` may name here, each with the length of the trail at its start.
    scopes: Vec<(Label, usize, Arrival)>,
    indices: Vec<Var>,
    shared: bool,
    lockstep: bool,
}

fn meet(a: Arrival, b: Arrival) -> Arrival {
    match (a, b) {
        (Some(mut a), Some(b)) => {
            let b: FxHashSet<Var> = b.into_iter().collect();
            a.retain(|var| b.contains(var));
            Some(a)
        }
        (a, b) => a.or(b),
    }
}

impl Checker<'_> {
    pub(super) fn body(&mut self) -> Checked {
        self.at = self.kernel.signature.at;
        let Some(body) = &self.kernel.body else { return Ok(()) };
        let declared = self.kernel.signature.result_type();
        let returned = self.kernel.result.map(|var| self.var_type(var)).transpose()?;
        require!(declared == returned, "the result does not have the declared type");
        self.block(body)?;
        require!(self.kernel.result.is_none_or(|var| self.is_assigned(var)), "the result may not be assigned");
        Ok(())
    }

    pub(super) fn is_assigned(&self, var: Var) -> bool {
        self.assigned[var.0 as usize] || self.flow.unreachable
    }

    fn assign(&mut self, var: Var) -> Checked {
        self.var_type(var)?;
        require!(!self.flow.indices.contains(&var), "a loop's index is assigned in its body");
        if !std::mem::replace(&mut self.assigned[var.0 as usize], true) {
            self.flow.trail.push(var);
        }
        Ok(())
    }

    fn arrival(&self, mark: usize) -> Arrival {
        let fresh = self.flow.trail[mark..].iter().copied().filter(|var| self.assigned[var.0 as usize]);
        (!self.flow.unreachable).then(|| fresh.collect())
    }

    /// Checks one path, then forgets what it assigned and returns that.
    fn branch(&mut self, check: impl FnOnce(&mut Self) -> Checked) -> Result<Arrival, String> {
        let (mark, unreachable) = (self.flow.trail.len(), self.flow.unreachable);
        check(self)?;
        let arrival = self.arrival(mark);
        for var in self.flow.trail.drain(mark..) {
            self.assigned[var.0 as usize] = false;
        }
        self.flow.unreachable = unreachable;
        Ok(arrival)
    }

    fn resume(&mut self, arrival: Arrival) -> Checked {
        self.flow.unreachable = arrival.is_none();
        arrival.into_iter().flatten().try_for_each(|var| self.assign(var))
    }

    fn block(&mut self, block: &[Stmt]) -> Checked {
        block.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Checked {
        self.at = stmt.at;
        if stmt.is_wait() {
            require!(self.kernel.signature.kind.is_supervised(), "only a supervisor can make the workers wait");
            require!(!self.flow.shared && !self.flow.lockstep, "a barrier is in a shared loop, or in lockstep");
        }
        match &stmt.kind {
            StmtKind::If { condition, then, otherwise, .. } => {
                self.typed(condition, Type::Bool)?;
                let then = self.branch(|this| this.block(then))?;
                let otherwise = self.branch(|this| this.block(otherwise))?;
                self.resume(meet(then, otherwise))
            }
            StmtKind::Loop(body) => self.branch(|this| this.block(body)).and_then(|_| self.resume(None)),
            StmtKind::Scope(label, body) => {
                require!(self.flow.labels.insert(*label), "two scopes have the label {}", label.0);
                self.flow.scopes.push((*label, self.flow.trail.len(), None));
                let fallen = self.branch(|this| this.block(body))?;
                let left = self.flow.scopes.pop().and_then(|(_, _, left)| left);
                self.resume(meet(fallen, left))
            }
            StmtKind::For(each) => self.each(each),
            StmtKind::Reduce(fold) => self.reduce(fold),
            _ => self.simple(stmt),
        }
    }

    fn simple(&mut self, stmt: &Stmt) -> Checked {
        match &stmt.kind {
            StmtKind::Assign(var, value) => self.typed(value, self.var_type(*var)?).and_then(|()| self.assign(*var)),
            StmtKind::Store(place, value) => {
                self.typed(value, self.place(place)?)?;
                if let Array::Field(id) = place.array {
                    let field = self.field(id)?;
                    require!(field.is_written(), "the input `{}` is stored to", field.name);
                }
                Ok(())
            }
            StmtKind::Leave(label) => {
                let depth = self.flow.scopes.iter().rposition(|(open, ..)| open == label);
                let depth = depth.ok_or_else(|| format!("scope {} cannot be left from here", label.0))?;
                let here = self.arrival(self.flow.scopes[depth].1);
                let left = &mut self.flow.scopes[depth].2;
                *left = meet(left.take(), here);
                self.resume(None)
            }
            StmtKind::Draw(kind, vars) => self.draw(kind, vars),
            StmtKind::Barrier(exchanges) => {
                exchanges.iter().try_for_each(|exchange| self.expr(&exchange.own))?;
                for Exchange { own, all } in exchanges {
                    for &var in all {
                        require!(
                            self.var_type(var)? == own.ty,
                            "a variable of a barrier has another type than its value"
                        );
                        self.assign(var)?;
                    }
                }
                Ok(())
            }
            StmtKind::Product(product) => self.product(product),
            StmtKind::Assume(condition) | StmtKind::Assert(condition, _) => self.typed(condition, Type::Bool),
            _ => stmt.exprs().into_iter().try_for_each(|value| self.expr(value)),
        }
    }

    fn product(&mut self, product: &Product) -> Checked {
        let types = [self.place(&product.c)?, self.place(&product.a)?, self.place(&product.b)?];
        let is_known =
            matches!(types, [Type::F32, Type::F32, Type::F32] | [Type::F32 | Type::F16, Type::F16, Type::F16]);
        require!(is_known, "a product does not take these types");
        let is_in_field = |place: &&Place| matches!(place.array, Array::Field(_));
        let are_in_fields = [&product.c, &product.a, &product.b].iter().all(is_in_field);
        require!(are_in_fields || product.part == Part::Widened, "a matrix of a product is in no field");
        require!(self.kernel.is_written(product.c.array), "a product is stored to an input");
        product.sizes.iter().try_for_each(|size| self.typed(size, Type::U32))
    }

    fn draw(&mut self, kind: &DrawKind, vars: &[Var]) -> Checked {
        let ty = self.var_type(*vars.first().ok_or("a draw has no variable")?)?;
        let gives = match kind {
            DrawKind::Normal => ty.is_float(),
            DrawKind::Bits => matches!(ty, Type::U32 | Type::U16),
            DrawKind::Bernoulli(threshold) => self.typed(threshold, Type::U32).map(|()| ty == Type::Bool)?,
        };
        require!(gives, "this draw does not give {ty}");
        let most = if self.flow.lockstep { 1 } else { kind.lanes(ty) };
        require!(vars.len() <= most, "this draw has more than {most} variables");
        for &var in vars {
            require!(self.var_type(var)? == ty, "the variables of a draw differ in type");
            self.assign(var)?;
        }
        Ok(())
    }

    fn each(&mut self, each: &For) -> Checked {
        require!(matches!(each.lockstep, 1 | 2 | 4), "lockstep is not 1, 2 or 4");
        let in_lockstep = each.lockstep > 1;
        self.range(&each.range, each.lockstep, in_lockstep, |this| {
            // Each lane gets its own copy of what the body assigns, so no value may enter or leave.
            let mut private = Vec::new();
            if in_lockstep {
                walk(&each.body, &mut |stmt| private.extend(stmt.assigned()));
            }
            for var in private {
                this.var_type(var)?;
                this.assigned[var.0 as usize] = false;
            }
            this.flow.lockstep = in_lockstep;
            this.block(&each.body)?;
            this.flow.lockstep = false;
            Ok(())
        })
    }

    fn reduce(&mut self, fold: &Reduce) -> Checked {
        let ty = self.var_type(fold.result)?;
        require!(ty == Type::F32 || (ty == Type::F16 && fold.op != ReduceOp::Sum), "{:?} does not take {ty}", fold.op);
        require!(!fold.body.iter().any(waits), "a barrier is in a reduction");
        require!(matches!(fold.lanes, 2 | 4), "a reduction has 2 or 4 lanes");
        require!(!fold.paired || (fold.lanes == 4 && fold.op == ReduceOp::Sum), "only sums of 4 lanes are paired");
        self.range(&fold.range, fold.lanes, true, |this| {
            this.block(&fold.body).and_then(|()| this.typed(&fold.term, ty))
        })?;
        self.assign(fold.result)
    }

    /// Checks a loop whose body, if it is `sealed` or shared, may not leave the scopes around it.
    fn range(&mut self, range: &Range, lanes: u32, sealed: bool, body: impl FnOnce(&mut Self) -> Checked) -> Checked {
        require!(!self.flow.lockstep, "a loop in lockstep holds a counted loop");
        let ty = self.var_type(range.index)?;
        require!(matches!(ty, Type::U32 | Type::I32), "a loop's index is {ty}");
        self.typed(&range.start, ty).and(self.typed(&range.end, ty))?;
        let was_shared = self.flow.shared;
        if let Some(grain) = range.grain {
            require!(self.kernel.signature.workers() > 1, "a kernel for one worker shares a loop");
            require!(!was_shared, "a shared loop holds another");
            require!(grain.is_power_of_two() && grain >= lanes, "the grain is not a power of two of whole groups");
            self.flow.shared = true;
        }
        let hidden = (sealed || range.grain.is_some()).then(|| std::mem::take(&mut self.flow.scopes));
        self.branch(|this| {
            this.assign(range.index)?;
            this.flow.indices.push(range.index);
            body(this)
        })?;
        self.flow.indices.pop();
        self.flow.shared = was_shared;
        if let Some(scopes) = hidden {
            self.flow.scopes = scopes;
        }
        self.assigned[range.index.0 as usize] = false;
        Ok(())
    }
}
