//! Builds machine IR, simplifying as it goes.
//!
//! The builder keeps the dominator tree of what it has built so far. An instruction that a dominating
//! block already holds is reused, and what a dominating branch has shown about a value is known.
//! Instructions that turn out to be unused are left for the optimiser to delete.

mod aux_file;
mod bytes;
mod condition;
mod divide;
mod dominators;
mod facts;
mod integer;
mod rebuild;

pub use facts::Facts;
pub use rebuild::rebuild;

use super::mir::{Arg, Args, BlockId, Class, Edge, Exit, Function, Inst, Memory, Op, Value};
use codelet_ir::isa::Opcode;
use codelet_ir::types::Position;
use dominators::{Dominators, Scoped};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

/// An instruction, and for a load the version of the memory that it reads.
type Key = (Op, Class, Args, u32);

pub struct Builder {
    pub function: Function,
    pub block: BlockId,
    pub at: Position,
    tree: Dominators,
    values: Vec<ValueInfo>,
    available: FxHashMap<Key, Scoped<Value>>,
    /// Words known to be all ones or all zeros.
    masks: FxHashSet<Value>,
}

#[derive(Default)]
struct ValueInfo {
    definition: Option<(Op, Args)>,
    memory: Option<Memory>,
    facts: Scoped<Facts>,
}

impl Builder {
    pub fn new(at: Position) -> Builder {
        let mut function = Function::default();
        let block = function.new_block();
        let tree = Dominators::new();
        Builder {
            function,
            block,
            at,
            tree,
            values: Vec::new(),
            available: FxHashMap::default(),
            masks: FxHashSet::default(),
        }
    }

    pub fn new_block(&mut self, dominator: BlockId) -> BlockId {
        self.tree.add(dominator);
        self.function.new_block()
    }

    pub fn common_dominator(&self, a: BlockId, b: BlockId) -> BlockId {
        self.tree.common(a, b)
    }

    pub fn is_dominated_by(&self, block: BlockId) -> bool {
        self.tree.dominates(block, self.block)
    }

    pub fn end(&mut self, exit: Exit) {
        self.tree.finish(self.block);
        let block = &mut self.function[self.block];
        (block.exit, block.at) = (exit, self.at);
    }

    pub fn jump(&mut self, to: BlockId, args: Vec<Value>) {
        self.end(Exit::Jump(Edge { to, args }));
    }

    fn new_value(&mut self, class: Class) -> Value {
        self.values.push(ValueInfo::default());
        self.function.new_value(class)
    }

    pub fn param(&mut self, block: BlockId, class: Class, facts: Facts) -> Value {
        let value = self.new_value(class);
        self.function[block].params.push(value);
        self.values[value.index()].facts.push(&self.tree, BlockId::ENTRY, facts);
        value
    }

    pub fn class(&self, value: Value) -> Class {
        self.function.class(value)
    }

    pub fn facts(&self, value: Value) -> Facts {
        self.values[value.index()].facts.visible(&self.tree, self.block).fold(Facts::UNKNOWN, Facts::and_also)
    }

    /// Notes facts that hold from here on.
    pub fn learn(&mut self, value: Value, facts: Facts) {
        let old = self.facts(value);
        if old.and_also(facts) != old {
            self.values[value.index()].facts.push(&self.tree, self.block, facts);
        }
    }

    /// The bits of every word of `value`, if they are known.
    pub fn as_const(&self, value: Value) -> Option<u32> {
        self.facts(value).constant()
    }

    pub fn definition(&self, value: Value) -> Option<(Op, Args)> {
        self.values[value.index()].definition.clone()
    }

    /// The opcode and the two operands of the instruction that made `value`, with immediates as constants.
    pub fn as_binary(&mut self, value: Value) -> Option<(Opcode, Value, Value)> {
        let (Op::Machine(opcode), args) = self.definition(value)? else { return None };
        let class = self.class(value);
        let mut operand = |arg| match arg {
            Arg::Value(value) => Some(value),
            Arg::Imm(number) => Some(self.constant(class, number as u32)),
            _ => None,
        };
        match args[..] {
            [a, b] => Some((opcode, operand(a)?, operand(b)?)),
            _ => None,
        }
    }

    /// The operand of the one-operand `op` that made `value`.
    pub fn as_unary(&self, value: Value, op: Op) -> Option<Value> {
        self.definition(value).filter(|definition| definition.0 == op)?.1[0].value()
    }

    fn lookup(&self, key: &Key) -> Option<Value> {
        self.available.get(key)?.visible(&self.tree, self.block).next_back()
    }

    /// Appends an instruction whatever came before: one with an effect.
    pub fn effect(&mut self, op: Op, result: Option<Class>, args: Args, memory: Option<Memory>) -> Option<Value> {
        let result = result.map(|class| self.new_value(class));
        if let Some(value) = result {
            let info = &mut self.values[value.index()];
            (info.definition, info.memory) = (Some((op, args.clone())), memory);
        }
        let inst = Inst { op, results: result.into_iter().collect(), args, memory, at: self.at };
        self.function[self.block].insts.push(inst);
        result
    }

    /// An instruction that has a result and uses hidden state.
    pub fn stateful(&mut self, opcode: Opcode, class: Class, args: Args) -> Value {
        self.effect(Op::Machine(opcode), Some(class), args, None).expect("a result was asked for")
    }

    fn shared(&mut self, key: Key, memory: Option<Memory>) -> Value {
        self.lookup(&key).unwrap_or_else(|| {
            let value = self.effect(key.0, Some(key.1), key.2.clone(), memory).expect("a result was asked for");
            self.available.entry(key).or_default().push(&self.tree, self.block, value);
            value
        })
    }

    pub fn pure(&mut self, op: Op, class: Class, args: Args) -> Value {
        self.shared((op, class, args, 0), None)
    }

    pub fn machine<const N: usize>(&mut self, opcode: Opcode, class: Class, args: [Value; N]) -> Value {
        self.pure(Op::Machine(opcode), class, args.into_iter().map(Arg::Value).collect())
    }

    /// Two loads of one address and `version` give one value.
    pub fn load(&mut self, opcode: Opcode, class: Class, address: Args, memory: Memory, version: u32) -> Value {
        self.shared((Op::Machine(opcode), class, address, version), Some(memory))
    }

    /// Notes what a load would find.
    pub fn remember_load(&mut self, opcode: Opcode, address: Args, version: u32, value: Value) {
        let key = (Op::Machine(opcode), self.class(value), address, version);
        self.available.entry(key).or_default().push(&self.tree, self.block, value);
    }

    /// A value without operands. It is made in the entry block; the optimiser moves it to its uses.
    pub fn leaf(&mut self, op: Op, class: Class) -> Value {
        self.leaf_with(op, class, smallvec![])
    }

    /// The same with immediates.
    pub fn leaf_with(&mut self, op: Op, class: Class, args: Args) -> Value {
        let here = std::mem::replace(&mut self.block, BlockId::ENTRY);
        let value = self.pure(op, class, args);
        if let Op::Const(bits) = op {
            self.learn(value, Facts::exactly(bits));
        }
        self.block = here;
        value
    }

    pub fn constant(&mut self, class: Class, bits: u32) -> Value {
        self.leaf(Op::Const(bits), class)
    }

    pub fn int(&mut self, bits: u32) -> Value {
        self.constant(Class::Main, bits)
    }
}
