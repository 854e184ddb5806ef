//! Builds machine IR for tests, one instruction after another and exactly as it is told.

use super::{Arg, BlockId, Class, Edge, Exit, Function, Inst, Memory, Op, Repeat, Test, Value};
use codelet_ir::isa::Opcode;
use codelet_ir::signature::{Convention, Kind, Signature, Slot};
use codelet_ir::types::Position;

pub struct Builder {
    pub function: Function,
    pub block: BlockId,
    pub kind: Kind,
    pub zero: Value,
}

pub fn region(number: u32) -> Memory {
    Memory { regions: 1 << number, ..Memory::default() }
}

/// The convention of PopLibs' copy functions: three arguments, four free registers and four scratch words.
pub fn tight_convention() -> Convention {
    Convention {
        arguments: (8..11).map(|number| vec![Slot::Main(number)]).collect(),
        link: 7,
        preserves_main: 0xFF,
        preserves_aux: 0,
        scratch: 3..7,
        has_stack: false,
        result: None,
    }
}

impl Builder {
    pub fn new(kind: Kind) -> Builder {
        let mut function = Function::default();
        let block = function.new_block();
        let mut builder = Builder { function, block, kind, zero: Value(0) };
        builder.zero = builder.op(Op::Const(0), Class::Main, &[]);
        builder
    }

    pub fn inst(&mut self, op: Op, classes: &[Class], args: &[Arg], memory: Option<Memory>) -> Vec<Value> {
        let results: Vec<Value> = classes.iter().map(|&class| self.function.new_value(class)).collect();
        let inst = Inst { op, results: results[..].into(), args: args.into(), memory, at: Position::default() };
        self.function[self.block].insts.push(inst);
        results
    }

    pub fn op(&mut self, op: Op, class: Class, args: &[Value]) -> Value {
        let args: Vec<Arg> = args.iter().map(|&value| value.into()).collect();
        self.inst(op, &[class], &args, None)[0]
    }

    pub fn machine(&mut self, opcode: Opcode, class: Class, args: &[Value]) -> Value {
        self.op(Op::Machine(opcode), class, args)
    }

    pub fn immediate(&mut self, opcode: Opcode, value: Value, number: i32) -> Value {
        self.inst(Op::Machine(opcode), &[Class::Main], &[value.into(), Arg::Imm(number)], None)[0]
    }

    pub fn load(&mut self, class: Class, [base, delta]: [Value; 2], offset: i32, memory: Memory) -> Value {
        let opcode = [Opcode::Ld32, Opcode::Ld64, Opcode::Ld128][class.words() as usize / 2];
        self.inst(Op::Machine(opcode), &[class], &[base.into(), delta.into(), Arg::Imm(offset)], Some(memory))[0]
    }

    pub fn store(&mut self, value: Value, [base, delta]: [Value; 2], offset: i32, memory: Memory) {
        let opcode = if self.function.class(value) == Class::AuxPair { Opcode::St64 } else { Opcode::St32 };
        self.inst(Op::Machine(opcode), &[], &[value.into(), base.into(), delta.into(), Arg::Imm(offset)], Some(memory));
    }

    pub fn field(&mut self, class: Class, word: i32) -> Value {
        let base = self.op(Op::VertexBase, Class::Main, &[]);
        self.load(class, [base, self.zero], word, Memory { always_mapped: true, ..Memory::default() })
    }

    pub fn param(&mut self, block: BlockId, class: Class) -> Value {
        let value = self.function.new_value(class);
        self.function[block].params.push(value);
        value
    }

    /// Jumps to a new block that takes `args`, and gives its parameters.
    pub fn enter(&mut self, args: &[Value]) -> Vec<Value> {
        let block = self.function.new_block();
        self.jump(block, args);
        self.block = block;
        args.iter().map(|&arg| self.param(block, self.function.class(arg))).collect()
    }

    pub fn jump(&mut self, to: BlockId, args: &[Value]) {
        self.function[self.block].exit = Exit::Jump(Edge { to, args: args.to_vec() });
    }

    /// Gives the two new blocks, and continues in the first.
    pub fn branch(&mut self, test: Test, value: Value, chance: f32) -> [BlockId; 2] {
        let blocks = [(); 2].map(|_| self.function.new_block());
        let [yes, no] = blocks.map(|to| Edge { to, args: Vec::new() });
        self.function[self.block].exit = Exit::Branch { test, value, yes, no, chance };
        self.block = blocks[0];
        blocks
    }

    /// Makes the current block a loop of independent trips with tag 0, and continues after it.
    pub fn repeat(&mut self, count: Value, next: Vec<Value>, adjust: impl FnOnce(&mut Repeat)) {
        let done = Edge { to: self.function.new_block(), args: Vec::new() };
        let block = &self.function[self.block];
        let is_made_here =
            |value| block.params.contains(&value) || block.insts.iter().any(|inst| inst.results.contains(&value));
        let advances = |inst: &Inst, position: usize| {
            inst.op == Op::Machine(Opcode::Add)
                && inst.results[0] == next[position]
                && inst.args[0] == block.params[position].into()
                && !inst.args[1].value().is_some_and(is_made_here)
        };
        let streams =
            (0..next.len()).filter(|&position| block.insts.iter().any(|inst| advances(inst, position))).collect();
        let mut repeat = Repeat { count, trips: (0, 4095), next, done, independent: true, streams, apart: Vec::new() };
        adjust(&mut repeat);
        let body = std::mem::replace(&mut self.block, repeat.done.to);
        (self.function[body].exit, self.function[body].tag) = (Exit::Repeat(Box::new(repeat)), Some(0));
    }

    pub fn finish(&mut self, result: Option<Value>) {
        self.function[self.block].exit = Exit::Return(result);
    }

    pub fn signature(&self) -> Signature {
        let (name, export, kind) = ("test".to_owned(), "test".to_owned(), self.kind.clone());
        Signature { name, export, kind, fields: vec![], requires: vec![], apart: vec![], at: Position::default() }
    }
}
