//! Where each value is defined and used, and small tools that the passes share.

use crate::tile::mir::{Arg, Args, BlockId, Class, Exit, Function, Graph, Inst, Op, Value};
use codelet_ir::isa::{self, Opcode, State};
use codelet_ir::types::Position;
use rustc_hash::FxHashMap;

/// An instruction's block and position. A block's exit comes after its last instruction.
pub type Site = (BlockId, usize);

pub type Emit<'a> = &'a mut dyn FnMut(&mut Function, Opcode, &[Arg]) -> Value;

/// A snapshot: a pass that adds or moves instructions must not rely on positions afterwards.
pub struct Index {
    pub graph: Graph,
    pub home: Vec<BlockId>,
    /// By block.
    pub is_repeat: Vec<bool>,
    definitions: Vec<Option<(Op, Args)>>,
    pub uses: Vec<Vec<Site>>,
}

impl Index {
    pub fn new(function: &Function) -> Index {
        let count = function.classes.len();
        let (mut home, mut definitions, mut uses) =
            (vec![BlockId::ENTRY; count], vec![None; count], vec![Vec::new(); count]);
        let graph = Graph::new(function);
        for &id in &graph.order {
            let block = &function[id];
            block.params.iter().for_each(|param| home[param.index()] = id);
            for (position, inst) in block.insts.iter().enumerate() {
                inst.uses().for_each(|value| uses[value.index()].push((id, position)));
                for result in &inst.results {
                    home[result.index()] = id;
                    definitions[result.index()] = (inst.results.len() == 1).then(|| (inst.op, inst.args.clone()));
                }
            }
            block.exit.uses().into_iter().for_each(|value| uses[value.index()].push((id, block.insts.len())));
        }
        let is_repeat = function.blocks.iter().map(|block| block.repeat().is_some()).collect();
        Index { graph, home, is_repeat, definitions, uses }
    }

    pub fn definition(&self, value: Value) -> Option<(Op, Args)> {
        self.definitions.get(value.index())?.clone()
    }

    pub fn is_zero(&self, arg: Arg) -> bool {
        arg.value().and_then(|value| self.definition(value)).is_some_and(|made| made.0 == Op::Const(0))
    }

    /// What `sum` adds to `start`, if it is an `add` of that.
    pub fn increment(&self, sum: Value, start: Value) -> Option<Arg> {
        match self.definition(sum)? {
            (Op::Machine(Opcode::Add), args) if args[0] == Arg::Value(start) => Some(args[1]),
            (Op::Machine(Opcode::Add), args) if args[1] == Arg::Value(start) => Some(args[0]),
            _ => None,
        }
    }

    /// The block that enters the loop whose first block is `header`.
    pub fn preheader(&self, header: BlockId) -> BlockId {
        self.graph.dominator[header.index()]
    }
}

/// Whether the instruction does more than give its results.
pub fn has_effect(inst: &Inst) -> bool {
    inst.results.is_empty() || matches!(inst.op, Op::Machine(opcode) if opcode.hidden_writes() != State::NONE)
}

/// Whether the results follow from the operands alone.
pub fn is_pure(inst: &Inst) -> bool {
    match inst.op {
        Op::Machine(opcode) if inst.memory.is_none() => {
            !has_effect(inst) && [State::NONE, State::FLOAT_CONTROL].contains(&opcode.hidden_reads())
        }
        Op::Machine(_) => {
            inst.results.len() == 1 && !has_effect(inst) && inst.memory.is_some_and(|memory| memory.regions == 0)
        }
        Op::Delayed(_) => false,
        _ => true,
    }
}

pub fn is_system(inst: &Inst) -> bool {
    matches!(inst.op, Op::Machine(opcode) if opcode.class() == isa::Class::System)
}

/// A load or store without post-increment.
#[derive(Clone, Copy)]
pub struct Plain {
    pub width: i32,
    /// The position of its base among the arguments. The delta and the offset follow.
    pub base: usize,
    pub stepping: Opcode,
}

impl Plain {
    pub fn of(inst: &Inst) -> Option<Plain> {
        let Op::Machine(opcode) = inst.op else { return None };
        let isa::Addressing { bytes: width, stepping, .. } =
            isa::Addressing::of(opcode).filter(|form| form.plain == opcode)?;
        Some(Plain { width, base: inst.args.len() - 3, stepping })
    }

    pub fn delta(self) -> usize {
        self.base + 1
    }

    pub fn offset(self) -> usize {
        self.base + 2
    }
}

/// The blocks of each loop that is at most `reach` loops deep, hardware loops included. Inner loops come first.
pub fn loops_within(function: &Function, graph: &Graph, reach: u32) -> Vec<Vec<BlockId>> {
    let repeats = graph.order.iter().filter(|&&id| function[id].repeat().is_some()).map(|&id| vec![id]);
    let mut depths = vec![0; function.blocks.len()];
    let is_within = |blocks: &Vec<BlockId>| {
        let depth = 1 + blocks.iter().map(|block| depths[block.index()]).max().unwrap_or(0);
        depths[blocks[0].index()] = depth;
        depth <= reach
    };
    repeats.chain(graph.loops.iter().rev().map(|natural| natural.blocks.clone())).filter(is_within).collect()
}

/// The regions that some blocks store to.
pub fn stored_regions(function: &Function, blocks: &[BlockId]) -> u64 {
    let stores = blocks.iter().flat_map(|&block| &function[block].insts).filter(|inst| has_effect(inst));
    stores.filter_map(|inst| inst.memory).fold(0, |all, memory| all | memory.regions)
}

impl Function {
    /// An instruction with one new result.
    pub(super) fn make(&mut self, op: Op, class: Class, args: &[Arg], at: Position) -> (Value, Inst) {
        let value = self.new_value(class);
        (value, Inst { op, results: [value].into_iter().collect(), args: args.into(), memory: None, at })
    }

    /// Adds an instruction at the end of a block.
    pub(super) fn append(&mut self, block: BlockId, op: Op, class: Class, args: &[Arg]) -> Value {
        let (value, inst) = self.make(op, class, args, self[block].at);
        self[block].insts.push(inst);
        value
    }

    /// The arguments with which `from` goes to `to`, which for a `Repeat` block may be itself.
    pub(super) fn args_mut(&mut self, from: BlockId, to: BlockId) -> &mut Vec<Value> {
        match (&mut self[from].exit, from == to) {
            (Exit::Repeat(repeat), true) => &mut repeat.next,
            (exit, _) => &mut exit.edges_mut().into_iter().find(|edge| edge.to == to).expect("the edge exists").args,
        }
    }

    pub(super) fn streams_mut(&mut self, id: BlockId) -> &mut Vec<usize> {
        match &mut self[id].exit {
            Exit::Repeat(repeat) => &mut repeat.streams,
            _ => unreachable!("only a hardware loop has streams"),
        }
    }

    /// Has the code after the hardware loop `id` see another value in place of its parameter `old`. That is what
    /// `compute` gives, by the main instructions that it emits.
    pub(super) fn redefine_after(
        &mut self,
        id: BlockId,
        old: Value,
        compute: impl FnOnce(&mut Function, Emit) -> Value,
    ) {
        let (at, mut insts) = (self[id].at, Vec::new());
        let new = compute(self, &mut |function, opcode, args| {
            let (value, inst) = function.make(Op::Machine(opcode), Class::Main, args, at);
            insts.push(inst);
            value
        });
        for other in self.block_ids().filter(|&other| other != id) {
            self[other].rename(&mut |value| *value = if *value == old { new } else { *value });
        }
        let after = self[id].exit.edges()[0].to;
        self[after].insts.splice(0..0, insts);
    }

    pub(super) fn replace_uses(&mut self, replacements: &FxHashMap<Value, Value>) {
        if replacements.is_empty() {
            return;
        }
        let mut rename = |value: &mut Value| {
            while let Some(&new) = replacements.get(value) {
                *value = new;
            }
        };
        self.blocks.iter_mut().for_each(|block| block.rename(&mut rename));
    }
}
