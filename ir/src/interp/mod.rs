//! The reference interpreter, which says what a kernel means.
//!
//! In:  a verified kernel, as the front end wrote it, and the data of its fields.
//! Out: the written fields and generators, or the first fault with its place in the source.
//!
//! It walks the tree and optimises nothing. Workers run one after another, from each barrier to the next.
//! That is as good as any interleaving, because two workers sharing a written word is a fault.

mod memory;
mod phases;
mod product;

use crate::arguments::{Argument, Fault, FaultKind, Options, Outcome, Unspecified, WORKERS, validate};
use crate::arith::{Fpu, flag};
use crate::loops::{BinaryOp, DrawKind, Expr, ExprKind, Kernel, Label, Place, Range, Reduce, Stmt, StmtKind, Var};
use crate::loops::{ReduceOp, fold, lockstep, reduce};
use crate::types::{Position, Type};
use memory::{Element, Memory};

/// Validates the arguments and runs the kernel. After a fault the fields hold what was stored before it.
pub fn run(kernel: &Kernel, arguments: &mut [Argument], options: &mut Options) -> Result<Outcome, Fault> {
    run_workers(kernel, arguments, options, None).map(|(outcome, _)| outcome)
}

/// As `run`, but each worker gives way to the next after `trips` loop trips. Says whether all of them had finished.
pub fn run_briefly(
    kernel: &Kernel,
    arguments: &mut [Argument],
    options: &mut Options,
    trips: u64,
) -> Result<bool, Fault> {
    run_workers(kernel, arguments, options, Some(trips)).map(|(_, is_finished)| is_finished)
}

fn run_workers(
    kernel: &Kernel,
    arguments: &mut [Argument],
    options: &mut Options,
    trips_each: Option<u64>,
) -> Result<(Outcome, bool), Fault> {
    let signature = &kernel.signature;
    validate(signature, arguments)?;
    let mut kernel = kernel.clone();
    lockstep::expand_lockstep(&mut kernel);
    let body = kernel.body.as_ref().ok_or_else(|| FaultKind::NoBody(signature.name.clone()).at(signature.at))?;
    let mut machine = Machine {
        kernel: &kernel,
        step_limit: options.steps_for(arguments),
        steps: 0,
        memory: Memory::new(&kernel, arguments),
        fpu: Fpu::new(options.control()),
        options,
        vars: vec![0; kernel.vars.len()],
        worker: 0,
        at: signature.at,
        unspecified: None,
        first_raised: None,
        waiting: vec![vec![0; kernel.vars.len()]; signature.workers() as usize],
    };
    let mut is_finished = true;
    // With barriers, the workers go through the body together.
    let is_together = signature.kind.is_supervised();
    for worker in 0..if is_together { 1 } else { signature.workers() } {
        machine.switch_to(worker);
        if let Some(trips) = trips_each {
            (machine.steps, machine.step_limit) = (0, if is_together { trips * u64::from(WORKERS) } else { trips });
        }
        match if is_together { machine.together(body) } else { machine.block(body) } {
            Err(Stop::Fault(kind)) if trips_each.is_some() && matches!(*kind, FaultKind::StepLimit(_)) => {
                is_finished = false
            }
            Err(Stop::Fault(kind)) => return Err(kind.at(machine.at)),
            _ => {}
        }
    }
    let result = kernel.result.map(|var| machine.vars[var.0 as usize]);
    machine.move_to(signature.at);
    let Machine { unspecified, first_raised, fpu, .. } = machine;
    Ok((Outcome { result, unspecified, raised: fpu.status, first_raised }, is_finished))
}

/// Why a statement did not run to its end.
enum Stop {
    Leave(Label),
    Fault(Box<FaultKind>),
}

impl From<FaultKind> for Stop {
    fn from(kind: FaultKind) -> Stop {
        Stop::Fault(Box::new(kind))
    }
}

struct Machine<'a, 'd, 'p> {
    kernel: &'a Kernel,
    memory: Memory<'a, 'd>,
    options: &'a mut Options<'p>,
    fpu: Fpu,
    vars: Vec<u32>,
    /// The variables of each worker that is not running.
    waiting: Vec<Vec<u32>>,
    worker: u32,
    steps: u64,
    step_limit: u64,
    /// The statement that is running.
    at: Position,
    unspecified: Option<(Unspecified, Position)>,
    first_raised: Option<Position>,
}

impl Machine<'_, '_, '_> {
    fn move_to(&mut self, next: Position) {
        if self.fpu.status != 0 {
            self.first_raised.get_or_insert(self.at);
        }
        self.at = next;
    }

    fn switch_to(&mut self, worker: u32) {
        std::mem::swap(&mut self.vars, &mut self.waiting[self.worker as usize]);
        std::mem::swap(&mut self.vars, &mut self.waiting[worker as usize]);
        self.worker = worker;
        self.memory.switch_to(worker);
    }

    fn block(&mut self, block: &[Stmt]) -> Result<(), Stop> {
        block.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<(), Stop> {
        self.move_to(stmt.at);
        match &stmt.kind {
            StmtKind::Assign(var, value) => self.vars[var.0 as usize] = self.value(value)?,
            StmtKind::Store(place, value) => {
                let element = self.element(place)?;
                let bits = self.value(value)?;
                self.memory.store(element, bits)?;
            }
            StmtKind::If { condition, then, otherwise, .. } => {
                let taken = if self.value(condition)? != 0 { then } else { otherwise };
                self.block(taken)?;
            }
            StmtKind::For(each) => self.each(&each.range, |this, _| this.block(&each.body))?,
            StmtKind::Loop(body) => loop {
                self.step(stmt.at)?;
                self.block(body)?;
            },
            StmtKind::Scope(label, body) => match self.block(body) {
                Err(Stop::Leave(left)) if left == *label => {}
                other => other?,
            },
            StmtKind::Leave(label) => return Err(Stop::Leave(*label)),
            StmtKind::Reduce(fold) => self.vars[fold.result.0 as usize] = self.reduce(fold)?,
            StmtKind::Draw(kind, vars) => self.draw(kind, vars)?,
            StmtKind::Barrier(_) | StmtKind::Product(_) => unreachable!("the workers come to these together"),
            StmtKind::Assume(condition) => self.check(condition, || FaultKind::Assume)?,
            StmtKind::Assert(condition, message) => self.check(condition, || FaultKind::Assert(message.clone()))?,
            StmtKind::Print(parts) => {
                let values =
                    stmt.exprs().into_iter().map(|value| self.off_tile(value)).collect::<Result<Vec<_>, _>>()?;
                self.options.print_line(parts, &values);
            }
        }
        Ok(())
    }

    fn check(&mut self, condition: &Expr, fault: impl FnOnce() -> FaultKind) -> Result<(), Stop> {
        if self.off_tile(condition)? == 0 { Err(fault().into()) } else { Ok(()) }
    }

    /// The value of an expression that makes no code on the tile, and so raises no exception.
    fn off_tile(&mut self, expr: &Expr) -> Result<u32, Stop> {
        let raised = self.fpu.status;
        self.value(expr).inspect(|_| self.fpu.status = raised)
    }

    fn step(&mut self, at: Position) -> Result<(), Stop> {
        self.move_to(at);
        self.steps += 1;
        if self.steps > self.step_limit { Err(FaultKind::StepLimit(self.step_limit).into()) } else { Ok(()) }
    }

    /// Calls `body` with the number of each trip that falls to this worker.
    fn each(&mut self, range: &Range, mut body: impl FnMut(&mut Self, u32) -> Result<(), Stop>) -> Result<(), Stop> {
        let (at, ty) = (self.at, range.start.ty);
        let (start, end) = (self.value(&range.start)?, self.value(&range.end)?);
        for trip in 0..(ty.integer(end) - ty.integer(start)).max(0) as u32 {
            if range.grain.is_none_or(|grain| trip / grain % WORKERS == self.worker) {
                self.step(at)?;
                self.vars[range.index.0 as usize] = start.wrapping_add(trip);
                if range.is_promised {
                    self.memory.promised_trip = Some(trip);
                }
                body(self, trip)?;
            }
        }
        if range.is_promised {
            self.memory.end_promised_loop();
        }
        Ok(())
    }

    fn reduce(&mut self, fold: &Reduce) -> Result<u32, Stop> {
        let (at, ty, op) = (self.at, fold.term.ty, fold.op.binary());
        let mut partials = vec![fold.op.identity(ty); fold.partials() as usize];
        let mut held = None;
        self.each(&fold.range, |this, trip| {
            this.block(&fold.body)?;
            this.move_to(at);
            let mut term = this.value(&fold.term)?;
            let lane = (if fold.paired { trip / 2 } else { trip } % fold.partials()) as usize;
            match held.take() {
                Some((_, first)) => term = this.binary(op, ty, first, term)?,
                None if fold.paired => {
                    held = Some((lane, term));
                    return Ok(());
                }
                None => {}
            }
            if fold.op != ReduceOp::Sum && ty.is_nan(term) {
                this.fpu.status |= flag::INVALID;
            }
            partials[lane] = this.join(fold, partials[lane], term)?;
            Ok(())
        })?;
        if let Some((lane, term)) = held {
            partials[lane] = self.binary(op, ty, partials[lane], term)?;
        }
        let result = reduce::fold_by_halving(partials.into_iter().map(Ok).collect(), |a, b| self.join(fold, a?, b?))?;
        Ok(fold.op.of_no_halves(ty).filter(|_| ty.is_nan(result)).unwrap_or(result))
    }

    /// The NaN from which an extreme of halves starts is not the source's, and raises nothing.
    fn join(&mut self, fold: &Reduce, partial: u32, term: u32) -> Result<u32, Stop> {
        let raised = self.fpu.status;
        let joined = self.binary(fold.op.binary(), fold.term.ty, partial, term);
        if fold.op != ReduceOp::Sum {
            self.fpu.status = raised;
        }
        joined
    }

    fn draw(&mut self, kind: &DrawKind, vars: &[Var]) -> Result<(), Stop> {
        let ty = self.kernel.var_type(vars[0]);
        let threshold = if let DrawKind::Bernoulli(threshold) = kind { self.value(threshold)? } else { 0 };
        let generator = &mut self.options.generators[self.worker as usize];
        let lanes = match kind {
            DrawKind::Normal => {
                let [a, b] = generator.normals().map(|x| fold::convert(&mut self.fpu, Type::F32, ty, x.to_bits()));
                [a, b, 0, 0]
            }
            DrawKind::Bits => {
                let bits = generator.bits();
                [0, 1, 2, 3].map(|lane| bits.wrapping_shr(lane * ty.bits()) as u32 & ty.mask())
            }
            DrawKind::Bernoulli(_) => generator.mask(threshold).map(u32::from),
        };
        for (var, bits) in vars.iter().zip(lanes) {
            self.vars[var.0 as usize] = bits;
        }
        Ok(())
    }

    fn element(&mut self, place: &Place) -> Result<Element, Stop> {
        let row = place.row.as_ref().map_or(Ok(0), |row| self.value(row))?;
        Ok(Element { array: place.array, row, index: self.value(&place.index)? })
    }

    fn note(&mut self, what: Unspecified) {
        self.unspecified.get_or_insert((what, self.at));
    }

    fn binary(&mut self, op: BinaryOp, ty: Type, a: u32, b: u32) -> Result<u32, Stop> {
        fold::binary(&mut self.fpu, op, ty, a, b).ok_or_else(|| FaultKind::DivisionByZero.into())
    }

    fn value(&mut self, expr: &Expr) -> Result<u32, Stop> {
        Ok(match &expr.kind {
            ExprKind::Const(bits) => *bits,
            ExprKind::Var(var) => self.vars[var.0 as usize],
            ExprKind::Member(id) => self.memory.given().arguments[id.0 as usize].bits(),
            ExprKind::Len(id, row) => {
                let row = row.as_ref().map(|row| self.value(row)).transpose()?;
                self.memory.given().length(*id, row)?
            }
            ExprKind::Load(place) => {
                let element = self.element(place)?;
                let (bits, unspecified) = self.memory.load(element)?;
                unspecified.into_iter().for_each(|what| self.note(what));
                bits
            }
            ExprKind::WorkerId => self.worker,
            ExprKind::Binary(op, a, b) if expr.ty != Type::Bool => {
                let (a, b) = (self.value(a)?, self.value(b)?);
                self.binary(*op, expr.ty, a, b)?
            }
            kind => {
                let (operands, mut values) = (expr.operands(), [0; 3]);
                for (position, operand) in operands.iter().enumerate() {
                    let raised = self.fpu.status;
                    values[position] = self.value(operand)?;
                    let is_skipped = || expr.operand_needs(position) == Some(values[0] == 0);
                    if self.fpu.status != raised && is_skipped() && operand.is_only_arithmetic() {
                        self.fpu.status = raised;
                    }
                }
                if let Some(tested) = expr.as_nan_test() {
                    return Ok(tested.ty.is_nan(values[0]).into());
                }
                if matches!(kind, ExprKind::Bitcast(from) if from.ty.is_nan(values[0])) {
                    self.note(Unspecified::NanBits);
                }
                fold::operation(&mut self.fpu, expr, &values[..operands.len()]).expect("only a division can fail")
            }
        })
    }
}
