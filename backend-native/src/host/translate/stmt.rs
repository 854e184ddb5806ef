//! Statements and loops.

use super::{DATA, Supervision, Translator};
use crate::Error;
use crate::host::arithmetic::Number;
use codelet_ir::arguments::FaultKind;
use codelet_ir::loops::{Expr, ExprKind, For, PrintPart, Range, Stmt, StmtKind, UnaryOp, walk};
use codelet_ir::types::Type;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{AbiParam, Block, InstBuilder, Value};

/// A thread's share of a long loop starts at a multiple of this many trips.
const SHARE_GRAIN: i64 = 64;

/// Whether a `Leave` can end a loop with this body.
fn is_left(body: &[Stmt]) -> bool {
    let (mut scopes, mut leaves) = (Vec::new(), false);
    walk(body, &mut |stmt| match stmt.kind {
        StmtKind::Scope(label, _) => scopes.push(label),
        StmtKind::Leave(label) => leaves |= !scopes.contains(&label),
        _ => {}
    });
    leaves
}

/// If a body ends in an `if` with loops and no `else`: what comes before it, the `if`, its condition and its body.
fn filter(body: &[Stmt]) -> Option<(&[Stmt], &Stmt, &Expr, &[Stmt])> {
    let (last, before) = body.split_last()?;
    let StmtKind::If { condition, then, otherwise, .. } = &last.kind else { return None };
    let has_loop = then.iter().any(|stmt| matches!(stmt.kind, StmtKind::For(_)));
    (has_loop && otherwise.is_empty()).then_some((before, last, condition, then))
}

impl<'a> Translator<'a, '_> {
    pub(super) fn block(&mut self, mut block: &'a [Stmt]) -> Result<(), Error> {
        while let Some(first) = block.first() {
            let done = self.draw_to_memory(block).map_or_else(|| self.stmt(first).map(|()| 1), Ok)?;
            block = &block[done..];
        }
        Ok(())
    }

    fn stmt(&mut self, stmt: &'a Stmt) -> Result<(), Error> {
        self.at = stmt.at;
        match &stmt.kind {
            StmtKind::If { condition, likely, then, otherwise } => {
                let [first, second, after] = [(); 3].map(|()| self.clif.b.create_block());
                self.branch(condition, first, second);
                for (entry, body, taken_if) in [(first, then, true), (second, otherwise, false)] {
                    if *likely == Some(!taken_if) {
                        self.clif.b.set_cold_block(entry);
                    }
                    self.enter(entry);
                    self.block(body)?;
                    self.clif.b.ins().jump(after, &[]);
                }
                self.enter(after);
            }
            StmtKind::For(each) => self.each(each)?,
            StmtKind::Loop(body) => {
                let again = self.clif.b.create_block();
                self.clif.b.ins().jump(again, &[]);
                self.clif.b.switch_to_block(again);
                self.take_one_step();
                self.block(body)?;
                self.go_to(again);
                self.clif.b.seal_block(again);
            }
            StmtKind::Scope(label, body) => {
                let after = self.clif.b.create_block();
                self.scopes.insert(*label, after);
                self.block(body)?;
                self.clif.b.ins().jump(after, &[]);
                self.enter(after);
            }
            StmtKind::Reduce(_) => return Err(Error::internal("a reduction was not written out")),
            _ => self.simple(stmt),
        }
        Ok(())
    }

    fn branch(&mut self, condition: &Expr, then: Block, otherwise: Block) {
        if let ExprKind::Unary(UnaryOp::Not, opposite) = &condition.kind {
            return self.branch(opposite, otherwise, then);
        }
        let holds = self.value(condition).value;
        self.clif.b.ins().brif(holds, then, &[], otherwise, &[]);
    }

    /// Jumps, and goes on in a block that nothing reaches.
    fn go_to(&mut self, target: Block) {
        self.clif.b.ins().jump(target, &[]);
        let unreachable = self.clif.b.create_block();
        self.enter(unreachable);
    }

    fn simple(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Assign(var, value) => {
                let value = self.value(value);
                self.assign(*var, value);
            }
            // A processor stores more integers at a time than floats.
            StmtKind::Store(place, value) if let (Type::F32, ExprKind::Load(source)) = (value.ty, &value.kind) => {
                let (to, from) = (self.address(place), self.address(source));
                let bits = self.load(Type::U32, from.0, from.1);
                self.store(Type::U32, bits, to.0, to.1);
            }
            StmtKind::Store(place, value) => {
                let ((address, offset), value) = (self.address(place), self.value(value));
                let bits = self.arithmetic().stored(value);
                self.store(value.ty, bits, address, offset);
            }
            StmtKind::Leave(label) => self.go_to(self.scopes[label]),
            StmtKind::Draw(kind, vars) => _ = self.draw(kind, vars),
            StmtKind::Barrier(_) => self.supervision.into_iter().for_each(|supervision| self.barrier(supervision)),
            StmtKind::Product(product) => self.widened_product(product),
            StmtKind::Assume(condition) => {
                let holds = self.value(condition).value;
                self.check(holds, FaultKind::Assume, &[]);
            }
            StmtKind::Assert(condition, message) => {
                let holds = self.value(condition).value;
                self.check(holds, FaultKind::Assert(message.clone()), &[]);
            }
            StmtKind::Print(parts) => {
                let values: Vec<Number<Value>> = stmt.exprs().into_iter().map(|value| self.value(value)).collect();
                self.supervision.into_iter().for_each(|supervision| self.print(supervision, parts, &values));
            }
            _ => unreachable!("a statement with blocks is not simple"),
        }
    }

    fn print(&mut self, supervision: Supervision, parts: &[PrintPart], values: &[Number<Value>]) {
        let buffer = self.stack_bytes(4 * values.len().max(1) as u32);
        for (nth, &value) in (0..).zip(values) {
            let bits = self.exact_bits(value);
            self.clif.b.ins().store(DATA, bits, buffer, 4 * nth);
        }
        let line = self.clif.b.ins().iconst(I32, self.sites.lines.len() as i64);
        self.sites.lines.push(parts.to_vec());
        let mut signature = self.module.make_signature();
        signature.params = [I64, I32, I64].map(AbiParam::new).into();
        let signature = self.clif.b.import_signature(signature);
        self.callers_mode.around(&mut self.clif.b, |b| {
            b.ins().call_indirect(signature, supervision.print, &[supervision.context, line, buffer]);
        });
    }

    fn barrier(&mut self, Supervision { wait, meeting, .. }: Supervision) {
        let [call, done] = [(); 2].map(|()| self.clif.b.create_block());
        self.clif.b.ins().brif(meeting, call, &[], done, &[]);
        self.clif.b.set_cold_block(call);
        self.enter(call);
        let mut signature = self.module.make_signature();
        signature.params.push(AbiParam::new(I64));
        let signature = self.clif.b.import_signature(signature);
        self.callers_mode.around(&mut self.clif.b, |b| _ = b.ins().call_indirect(signature, wait, &[meeting]));
        self.clif.b.ins().jump(done, &[]);
        self.enter(done);
    }

    fn take_one_step(&mut self) {
        let one = self.clif.b.ins().iconst(I32, 1);
        self.take_steps(one);
    }

    fn take_steps(&mut self, trips: Value) {
        let Some(Supervision { steps, .. }) = self.supervision else { return };
        let before = self.clif.b.use_var(steps);
        let trips = self.clif.b.ins().uextend(I64, trips);
        let left = self.clif.b.ins().isub(before, trips);
        self.clif.b.def_var(steps, left);
        let within = self.clif.b.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, left, 0);
        self.check(within, FaultKind::StepLimit(0), &[]);
    }

    /// The first index and the number of trips.
    pub(super) fn bounds(&mut self, range: &Range) -> (Value, Value) {
        let (start, end) = (self.integer(&range.start), self.integer(&range.end));
        let end = match range.start.ty {
            Type::I32 => self.clif.b.ins().smax(start, end),
            _ if range.start.as_const() == Some(0) => end,
            _ => self.clif.b.ins().umax(start, end),
        };
        (start, self.clif.b.ins().isub(end, start))
    }

    /// A loop that runs to its end pays for its steps afterwards, and stops short if it has too few.
    fn each(&mut self, each: &'a For) -> Result<(), Error> {
        let (range, at) = (&each.range, self.at);
        let (mut start, mut trips) = self.bounds(range);
        let counts_each_trip = is_left(&each.body);
        let mut allowed = trips;
        if let Some(supervision) = self.supervision.filter(|_| !counts_each_trip) {
            if range.grain.is_some() {
                (start, trips) = self.share(supervision, start, trips);
            }
            let (steps, wanted) = (self.clif.b.use_var(supervision.steps), self.clif.b.ins().uextend(I64, trips));
            let least = self.clif.b.ins().umin(steps, wanted);
            allowed = self.clif.b.ins().ireduce(I32, least);
        }
        let end = self.clif.b.ins().iadd(start, allowed);
        self.write(range.index, Number::clean(start, range.start.ty));
        if let Some(plan) = self.program.plans.get(&range.index) {
            self.try_plan(each, plan, allowed, counts_each_trip)?;
        }
        self.trips_until(each, end, counts_each_trip, 1, &[])?;
        if !counts_each_trip {
            self.at = at;
            self.take_steps(trips);
        }
        Ok(())
    }

    /// This thread's first index and number of trips.
    fn share(&mut self, Supervision { part, parts, .. }: Supervision, start: Value, trips: Value) -> (Value, Value) {
        let b = &mut self.clif.b;
        // One thread is the common case, and a short loop would feel the division.
        let (divide, done) = (b.create_block(), b.create_block());
        let (first, count) = (b.append_block_param(done, I32), b.append_block_param(done, I32));
        let is_shared = b.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, parts, 1);
        b.ins().brif(is_shared, divide, &[], done, &[start.into(), trips.into()]);
        b.set_cold_block(divide);
        self.enter(divide);
        let b = &mut self.clif.b;
        let [part, parts, all] = [part, parts, trips].map(|value| b.ins().uextend(I64, value));
        let most = b.ins().iadd(all, parts);
        let most = b.ins().iadd_imm_s(most, -1);
        let each = b.ins().udiv(most, parts);
        let padded = b.ins().iadd_imm_s(each, SHARE_GRAIN - 1);
        let rounded = b.ins().band_imm_s(padded, -SHARE_GRAIN);
        let is_long = b.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, each, SHARE_GRAIN * SHARE_GRAIN);
        let each = b.ins().select(is_long, rounded, each);
        let before = b.ins().imul(each, part);
        let before = b.ins().umin(before, all);
        let left = b.ins().isub(all, before);
        let taken = b.ins().umin(each, left);
        let [before, taken] = [before, taken].map(|value| b.ins().ireduce(I32, value));
        let start = b.ins().iadd(start, before);
        b.ins().jump(done, &[start.into(), taken.into()]);
        self.enter(done);
        (first, count)
    }

    /// Runs trips from the index's present value up to `end`, `copies` at a time, with `cursors` for the streams of
    /// the loop's plan.
    pub(super) fn trips_until(
        &mut self,
        each: &'a For,
        end: Value,
        counts_each_trip: bool,
        copies: u32,
        cursors: &[super::plan::Cursor],
    ) -> Result<(), Error> {
        let (index, at) = (each.range.index, self.at);
        let (again, after) = (self.clif.b.create_block(), self.clif.b.create_block());
        let branch = |this: &mut Self, next: Value| {
            let goes_on = this.clif.b.ins().icmp(IntCC::NotEqual, next, end);
            this.clif.b.ins().brif(goes_on, again, &[], after, &[]);
        };
        let first = self.read(index).value;
        branch(self, first);
        self.clif.b.switch_to_block(again);
        let end_trip = |this: &mut Self| {
            this.move_on(cursors);
            let one = this.clif.b.ins().iconst(I64, 1);
            this.skip_trips(each, one);
            this.read(index).value
        };
        let mut next = first;
        for _ in 0..copies {
            if counts_each_trip {
                self.take_one_step();
            }
            let outer = self.aim(each, cursors);
            match filter(&each.body).filter(|_| copies == 1) {
                // Trips that are passed over go round by themselves, and so miss the moves that the long way needs.
                Some((before, test, condition, rest)) => {
                    let [long, short] = [(); 2].map(|()| self.clif.b.create_block());
                    self.block(before)?;
                    self.at = test.at;
                    self.branch(condition, long, short);
                    self.enter(short);
                    let next = end_trip(self);
                    branch(self, next);
                    self.enter(long);
                    self.block(rest)?;
                }
                None => self.block(&each.body)?,
            }
            self.unchecked = outer;
            self.at = at;
            next = end_trip(self);
        }
        branch(self, next);
        self.clif.b.seal_block(again);
        self.enter(after);
        Ok(())
    }
}
