//! Random draws. The state of the present worker's generator is kept in variables.

use super::{DATA, Translator};
use crate::host::arithmetic::{Form, Lanes, Number, Primitive};
use codelet_ir::loops::{DrawKind, ExprKind, Stmt, StmtKind, Var};
use codelet_ir::types::Type;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::Variable;

#[derive(Clone, Copy)]
pub struct Generator {
    /// Points at the states of all workers.
    states: Value,
    /// Points at the present worker's state, or at a spare one before any worker is named. Threads share
    /// the states, so none may be written back by a thread that does not run its worker.
    home: Variable,
    words: [Variable; 2],
}

impl Translator<'_, '_> {
    pub(super) fn first_generator(&mut self, states: Value) -> Generator {
        let [home, first, second] = [(); 3].map(|()| self.clif.b.declare_var(I64));
        let generator = Generator { states, home, words: [first, second] };
        let names_workers = self.assignments[self.program.worker.0 as usize] > 0;
        let state = if names_workers { self.stack_bytes(16) } else { states };
        self.load_generator(generator, state);
        generator
    }

    fn load_generator(&mut self, generator: Generator, state: Value) {
        self.clif.b.def_var(generator.home, state);
        for (word, offset) in generator.words.into_iter().zip([0, 8]) {
            let value = self.clif.b.ins().load(I64, DATA, state, offset);
            self.clif.b.def_var(word, value);
        }
    }

    pub(super) fn save_generator(&mut self) {
        let Some(generator) = self.generator else { return };
        let state = self.clif.b.use_var(generator.home);
        for (word, offset) in generator.words.into_iter().zip([0, 8]) {
            let value = self.clif.b.use_var(word);
            self.clif.b.ins().store(DATA, value, state, offset);
        }
    }

    /// As `write`; naming a worker also changes generators.
    pub(super) fn assign(&mut self, var: Var, number: Number<Value>) {
        self.write(var, number);
        if let Some(generator) = self.generator.filter(|_| var == self.program.worker) {
            self.save_generator();
            let (worker, last) = (self.read(var).value, self.clif.constant(codelet_ir::arguments::WORKERS - 1));
            let worker = self.clif.b.ins().umin(worker, last);
            let state = self.advance(generator.states, worker, 16);
            self.load_generator(generator, state);
        }
    }

    /// `codelet_ir::arith::Generator::step`.
    fn step_generator(&mut self) -> Value {
        let (words, b) = (self.generator.expect("a kernel that draws has generators").words, &mut self.clif.b);
        let [p, q] = words.map(|word| b.use_var(word));
        let (either, both) = (b.ins().bxor(p, q), b.ins().band(p, q));
        let (rotated, shifted) = (b.ins().rotl_imm_u(p, 55), b.ins().ishl_imm_u(either, 14));
        let mixed = b.ins().bxor(rotated, either);
        let next = [b.ins().bxor(mixed, shifted), b.ins().rotl_imm_u(either, 36)];
        words.into_iter().zip(next).for_each(|(word, value)| b.def_var(word, value));
        let (once, twice) = (b.ins().rotl_imm_u(both, 1), b.ins().rotl_imm_u(both, 2));
        let spread = b.ins().bor(once, twice);
        b.ins().bxor(either, spread)
    }

    /// `codelet_ir::arith::normal`.
    fn normal(&mut self, bits: Value) -> Value {
        const ALTERNATE: i64 = 0x007C_1F07_C1F0_7C1F;
        /// Sums six 10-bit fields into the top ten bits.
        const EVERY_TENTH: i64 = 0x0004_0100_4010_0401 << 4;
        let b = &mut self.clif.b;
        let upper = b.ins().ushr_imm_u(bits, 5);
        let [even, odd] = [bits, upper].map(|fields| b.ins().band_imm_u(fields, ALTERNATE));
        let pairs = b.ins().iadd(even, odd);
        let sums = b.ins().imul_imm_u(pairs, EVERY_TENTH);
        let sum = b.ins().ushr_imm_u(sums, 54);
        let sum = b.ins().ireduce(I32, sum);
        let centred = self.clif.with(Primitive::Sub, sum, 186);
        let float = self.clif.apply(Primitive::FromInt, &[centred]);
        self.clif.with_float(Primitive::FloatMul, float, 1.0 / 32.0)
    }

    fn field(&mut self, bits: Value, width: u32, lane: u32) -> Value {
        let shifted = self.clif.b.ins().ushr_imm_u(bits, i64::from(width * lane));
        self.clif.b.ins().ireduce(I32, shifted)
    }

    /// Makes one store of a draw whose lanes are then stored side by side. Gives the number of those statements.
    pub(super) fn draw_to_memory(&mut self, block: &[Stmt]) -> Option<usize> {
        let StmtKind::Draw(DrawKind::Bits, vars) = &block.first()?.kind else { return None };
        let size = self.program.kernel.var_type(vars[0]).size() as i32;
        let mut starts = (0..).zip(vars).map(|(lane, &var)| match &block.get(1 + lane as usize)?.kind {
            StmtKind::Store(place, value) if value.kind == ExprKind::Var(var) => {
                self.unchecked.get(place).map(|&(base, offset)| (base, offset - lane * size))
            }
            _ => None,
        });
        let start = starts.next()?;
        let (base, offset) = start.filter(|_| vars.len() as i32 * size == 8 && starts.all(|other| other == start))?;
        let bits = self.draw(&DrawKind::Bits, vars);
        self.clif.b.ins().store(DATA, bits, base, offset);
        Some(1 + vars.len())
    }

    /// Also gives the generator's first output.
    pub(super) fn draw(&mut self, kind: &DrawKind, vars: &[Var]) -> Value {
        let threshold = if let DrawKind::Bernoulli(threshold) = kind { Some(self.integer(threshold)) } else { None };
        let outputs = [self.step_generator(), self.step_generator()];
        for (lane, &var) in (0..).zip(vars) {
            let ty = self.program.kernel.var_type(var);
            let number = match threshold {
                Some(threshold) => {
                    let field = self.field(outputs[0], 16, lane);
                    let [field, threshold] = [(field, 0xFFFF), (threshold, 0x1_FFFF)]
                        .map(|(value, mask)| self.clif.with(Primitive::And, value, mask));
                    Number::clean(self.clif.b.ins().icmp(IntCC::UnsignedLessThan, field, threshold), Type::Bool)
                }
                None if ty.is_float() => Number::clean(self.normal(outputs[lane as usize]), ty),
                None => Number::new(self.field(outputs[0], ty.bits(), lane), ty, Form::Loose),
            };
            self.write(var, number);
        }
        outputs[0]
    }
}
