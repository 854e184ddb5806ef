//! Random machine IR, with everything that the scheduler must handle mixed together.

use super::verify_and_schedule;
use crate::tile::Error;
use crate::tile::mir::testing::{Builder, region, tight_convention};
use crate::tile::mir::{Arg, BlockId, Class, Delayed, Memory, Op, Test, Value};
use codelet_ir::isa::{Opcode, csr};
use codelet_ir::signature::{Convention, Kind, Slot};
use codelet_ir::types::Type;

const CLASSES: [Class; 7] = {
    use Class::*;
    [Main, Main, Main, Aux, Aux, AuxPair, AuxPair]
};

struct Generator {
    builder: Builder,
    state: u64,
    /// The values in scope, and how many of the newest are drawn from.
    values: Vec<Value>,
    reach: usize,
    /// Inside a `Repeat`: each stream's base and pointer, and the accumulator instruction to use.
    streams: Vec<[Value; 2]>,
    accumulating: Option<Delayed>,
}

impl Generator {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn value(&mut self, class: Class) -> Value {
        let of_class = self.values.iter().rev().filter(|&&value| self.builder.function.class(value) == class);
        let recent: Vec<Value> = of_class.take(self.reach).copied().collect();
        if recent.is_empty() || self.below(16) == 0 {
            let bits = self.pick(&[0, 0, 1, 0xFFFF_FFF0, 0x3F80_0000, 0x1234_5678]);
            let op = if self.below(12) == 0 { Op::Undefined } else { Op::Const(bits) };
            return self.builder.op(op, class, &[]);
        }
        self.pick(&recent)
    }

    fn any_value(&mut self) -> Value {
        let class = self.pick(&CLASSES);
        self.value(class)
    }

    fn like(&mut self, others: &[Value]) -> Vec<Value> {
        others.iter().map(|&other| self.value(self.builder.function.class(other))).collect()
    }

    fn address(&mut self, is_load: bool) -> ([Value; 2], Memory) {
        let mut memory = if is_load && self.below(3) == 0 { Memory::default() } else { region(self.below(3) as u32) };
        if self.streams.is_empty() || self.below(8) == 0 {
            return ([self.value(Class::Main), self.builder.zero], memory);
        }
        memory.read_ahead = if is_load { self.pick(&[0, 1, 3]) } else { 0 };
        (self.pick(&self.streams.clone()), memory)
    }

    fn store(&mut self, value: Value) {
        let ((address, memory), offset) = (self.address(false), self.pick(&[0, 0, 1, 2]));
        self.builder.store(value, address, offset, memory);
    }

    fn inst(&mut self) {
        use {Class::*, Opcode::*};
        let machine = Op::Machine;
        let operands = self.accumulating.map(Delayed::argument_classes).unwrap_or_default();
        let (op, class, sources): (Op, Class, &[Class]) = match self.below(24) {
            0..=4 => {
                let (class, offset) = (self.pick(&CLASSES), self.pick(&[0, 0, 1, 2]));
                let (address, memory) = self.address(true);
                return self.values.push(self.builder.load(class, address, offset, memory));
            }
            5..=7 => {
                let value = self.any_value();
                return self.store(value);
            }
            8 if self.builder.kind == Kind::Vertex => {
                let (class, word) = (self.pick(&[Main, Aux]), self.below(8) as i32);
                return self.values.push(self.builder.field(class, word));
            }
            9 => {
                let (halves, first) = ([self.value(AuxPair), self.value(AuxPair)], self.pick(&[0, 2]));
                let quad = self.builder.op(Op::Join, AuxQuad, &halves);
                let op = self.pick(&[machine(F32v4tof16), machine(F32v4tof16), Op::Part(first)]);
                return self.values.push(self.builder.op(op, AuxPair, &[quad]));
            }
            8 | 10 | 11 => (machine(self.pick(&[Add, Xor, Sub])), Main, &[Main, Main]),
            12 => self.pick(&[(machine(Movnz), Main, &[Main, Main, Main][..]), (machine(Atom), Main, &[Aux])]),
            13 | 14 => (machine(self.pick(&[F32add, F32mul, F32div])), Aux, &[Aux, Aux]),
            15 | 16 => (machine(self.pick(&[F32v2add, Roll32, And64])), AuxPair, &[AuxPair, AuxPair]),
            17 => (Op::Join, AuxPair, &[Aux, Aux]),
            18 => (Op::Part(self.pick(&[0, 1])), Aux, &[AuxPair]),
            19 => self.pick(&[(Op::ToAux, Aux, &[Main][..]), (machine(F32v2grand), AuxPair, &[])]),
            20 => self.pick(&[(machine(F16v2tof32), AuxPair, &[Aux][..]), (machine(F32v2tof16), Aux, &[AuxPair])]),
            _ => match self.accumulating {
                Some(delayed) => (Op::Delayed(delayed), delayed.result_class(), &operands),
                None => (machine(F32v2gina), AuxPair, &[AuxPair]),
            },
        };
        let mut args: Vec<Arg> = sources.iter().map(|&class| self.value(class).into()).collect();
        args.extend((op == machine(F32v2gina)).then_some(Arg::Imm(0)));
        self.values.push(self.builder.inst(op, &[class], &args, None)[0]);
    }

    fn statements(&mut self, depth: u32) {
        for _ in 0..1 + self.below(3) {
            (0..self.below(8)).for_each(|_| self.inst());
            match self.below(if depth == 0 { 5 } else { 9 }) {
                0 | 1 => self.repeat(),
                5 | 6 => self.choice(depth - 1),
                7 | 8 => self.branching_loop(depth - 1),
                _ => {}
            }
        }
    }

    fn carried(&mut self) -> Vec<Value> {
        (0..self.below(4)).map(|_| self.any_value()).collect()
    }

    fn choice(&mut self, depth: u32) {
        let (like, scope) = (self.carried(), self.values.len());
        let (test, value) = (self.pick(&[Test::NonZero, Test::Negative]), self.value(Class::Main));
        let (chance, join) = (self.pick(&[0.05, 0.5, 0.9]), self.builder.function.new_block());
        for side in self.builder.branch(test, value, chance) {
            self.builder.block = side;
            if self.below(3) > 0 {
                self.statements(depth);
            }
            let args = self.like(&like);
            self.builder.jump(join, &args);
            self.values.truncate(scope);
        }
        self.builder.block = join;
        self.values.extend(like.iter().map(|&value| self.builder.param(join, self.builder.function.class(value))));
    }

    fn branching_loop(&mut self, depth: u32) {
        let mut args = self.carried();
        args.push(self.value(Class::Main));
        let mut params = self.builder.enter(&args);
        let (header, counter) = (self.builder.block, params.remove(params.len() - 1));
        self.values.extend(&params);
        if self.below(2) == 0 {
            (0..self.below(8)).for_each(|_| self.inst());
            self.choice(0);
        } else {
            self.statements(depth);
        }
        let mut next = self.like(&params);
        let counts_down = self.below(2) == 0;
        let tested = if counts_down { counter } else { self.builder.immediate(Opcode::Add, counter, 6) };
        let [_, after] = self.builder.branch(if counts_down { Test::NonZero } else { Test::Negative }, tested, 0.9);
        next.push(if counts_down { self.builder.immediate(Opcode::Add, counter, -1) } else { tested });
        self.builder.jump(header, &next);
        self.builder.block = after;
    }

    fn repeat(&mut self) {
        let fixed = self.pick(&[0, 1, 2, 5, 300]);
        let (count, trips) = match self.below(5) {
            0 => (self.builder.op(Op::Const(fixed), Class::Main, &[]), (fixed, fixed)),
            choice => {
                let (address, fewest) = ([self.value(Class::Main), self.builder.zero], [0, 0, 1, 2][choice - 1]);
                (self.builder.load(Class::Main, address, 0, region(0)), (fewest, 4095))
            }
        };
        self.accumulating =
            self.pick(&[None, None, Some(Delayed::Axpy), Some(Delayed::Mix), Some(Delayed::WidenedMac)]);
        let scale = [Arg::Imm(csr::operand(csr::TAS)), self.value(Class::Aux).into()];
        self.builder.inst(Op::Machine(Opcode::Uput), &[], &scale, None);
        let streams = 1 + self.below(3);
        let (base, pitch) = (self.value(Class::Main), self.value(Class::Main));
        let pitch = self.builder.immediate(Opcode::Shl, pitch, 3);
        let mut args: Vec<Value> = (0..streams).map(|_| self.value(Class::Main)).collect();
        args.extend(self.carried());
        let (params, scope) = (self.builder.enter(&args), self.values.len());
        self.streams =
            params[..streams].iter().map(|&pointer| [self.pick(&[base, self.builder.zero]), pointer]).collect();
        self.values.extend(&params[streams..]);
        let length = self.pick(&[4, 4, 8, 8, 16, 40]);
        (0..self.below(length)).for_each(|_| self.inst());
        self.store(self.values[self.values.len() - 1]);
        let mut next = Vec::new();
        for &pointer in &params[..streams] {
            next.push(match self.pick(&[8, 8, 8, 16, -8, 4, 2048, 0]) {
                0 => self.builder.machine(Opcode::Add, Class::Main, &[pointer, pitch]),
                step => self.builder.immediate(Opcode::Add, pointer, step),
            });
        }
        next.extend(self.like(&params[streams..]));
        let (independent, is_apart) = (self.below(4) > 0, streams > 1 && self.below(2) == 0);
        self.builder.repeat(count, next, |repeat| {
            (repeat.trips, repeat.independent, repeat.apart) =
                (trips, independent, Vec::from_iter(is_apart.then_some((0, 1))));
        });
        self.values.truncate(scope);
        self.values.extend(params);
        (self.streams, self.accumulating) = (Vec::new(), None);
    }
}

pub fn program(seed: u64) -> Builder {
    let standard = Convention {
        arguments: [Slot::Main(0), Slot::Main(1), Slot::Stack(1)].map(|slot| vec![slot]).to_vec(),
        link: 10,
        preserves_main: 0xF80,
        preserves_aux: 0xC0,
        scratch: 0..0,
        has_stack: true,
        result: Some((Type::U32, Slot::Main(0))),
    };
    let kind = match seed % 5 {
        0 => Kind::Function(standard),
        1 => Kind::Function(Convention { scratch: 1..12, ..tight_convention() }),
        _ => Kind::Vertex,
    };
    let (values, streams) = Default::default();
    let mut generator =
        Generator { builder: Builder::new(kind), state: seed, values, reach: 0, streams, accumulating: None };
    generator.reach = generator.pick(&[2, 3, 5, 12]);
    for word in 0..3 {
        let builder = &mut generator.builder;
        let is_vertex = builder.kind == Kind::Vertex;
        generator.values.push(if is_vertex {
            builder.field(Class::Main, word)
        } else {
            builder.param(BlockId::ENTRY, Class::Main)
        });
    }
    if seed % 5 != 1 && generator.below(4) == 0 {
        generator.builder.function.local_bytes = generator.pick(&[16, 256, 9000]);
        generator.values.push(generator.builder.op(Op::Locals, Class::Main, &[]));
    }
    let depth = generator.below(3) as u32;
    generator.statements(depth);
    let result = seed.is_multiple_of(5).then(|| generator.value(Class::Main));
    generator.builder.finish(result);
    generator.builder
}

/// `CODELET_SCHEDULER_SEEDS=FROM..TO` runs other seeds.
#[test]
fn random_programs_pass_the_checker() {
    let seeds = std::env::var("CODELET_SCHEDULER_SEEDS").unwrap_or("0..150".to_owned());
    let (from, to) = seeds.split_once("..").expect("the seeds are FROM..TO");
    let (mut overlapped, mut spilled, mut failures) = (0, 0, Vec::new());
    for seed in from.parse().unwrap()..to.parse().unwrap() {
        let builder = program(seed);
        match std::panic::catch_unwind(|| verify_and_schedule(&builder, seed % 7 == 0)) {
            Ok(Ok(scheduled)) => {
                overlapped += scheduled.loops.iter().filter(|found| found.stages > 1).count();
                spilled += scheduled.spills;
            }
            Ok(Err(Error::Refused { message, .. })) if seed % 5 == 1 && message.contains("no stack") => {}
            Ok(Err(error)) => {
                failures.push(format!("seed {seed} ({} values): {error}", builder.function.classes.len()))
            }
            Err(_) => failures.push(format!("seed {seed} ({} values) panics", builder.function.classes.len())),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(overlapped > 0 && spilled > 0);
}
