//! What the importer needs to know about the values of the machine IR.

use crate::tile::mir::{BlockId, Class, Function, Graph, Inst, Op, Value};
use codelet_ir::isa::{self, Immediate, Opcode, State};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub struct Facts<'a> {
    function: &'a Function,
    /// The block, and the instruction unless the value is a parameter.
    definitions: Vec<(BlockId, Option<&'a Inst>)>,
    use_counts: Vec<u32>,
    may_be_junk: Vec<bool>,
}

/// Whether one instruction can put `bits` in a register of the main file, or else of the aux file.
pub fn fits_one_instruction(bits: u32, is_main: bool) -> bool {
    let accepts = |form: Immediate| form.accepts(bits as i32);
    accepts(Immediate::Address) || accepts(Immediate::High12) || (is_main && accepts(Immediate::Either16))
}

impl<'a> Facts<'a> {
    pub fn new(function: &'a Function, graph: &Graph) -> Facts<'a> {
        let count = function.classes.len();
        let mut definitions = vec![(BlockId::ENTRY, None); count];
        let mut use_counts = vec![0; count];
        for &id in &graph.order {
            let block = &function[id];
            block.params.iter().for_each(|param| definitions[param.index()] = (id, None));
            for inst in &block.insts {
                inst.results.iter().for_each(|result| definitions[result.index()] = (id, Some(inst)));
            }
            let uses = block.insts.iter().flat_map(Inst::uses).chain(block.exit.uses());
            uses.for_each(|value| use_counts[value.index()] += 1);
        }
        let mut facts = Facts { function, definitions, use_counts, may_be_junk: vec![false; count] };
        facts.spread_junk(graph);
        facts
    }

    /// Junk comes from loads that may run early or overshoot, and passes through all but float arithmetic.
    fn spread_junk(&mut self, graph: &Graph) {
        let mut junk: Vec<Value> = Vec::new();
        let mut flows_to: Vec<SmallVec<[Value; 2]>> = vec![SmallVec::new(); self.may_be_junk.len()];
        for &id in &graph.order {
            for inst in &self.function[id].insts {
                match (inst.op, inst.memory) {
                    (_, Some(memory)) => {
                        let is_field = inst.uses().any(|value| self.op(value) == Some(Op::VertexBase));
                        if memory.read_ahead > 0 || (memory.always_mapped && !is_field) {
                            junk.extend(&inst.results);
                        }
                    }
                    (Op::Machine(opcode), _) if opcode.hidden_reads().intersects(State::FLOAT_CONTROL) => {}
                    (Op::Undefined, _) => junk.extend(&inst.results),
                    _ => inst.uses().for_each(|value| flows_to[value.index()].extend_from_slice(&inst.results)),
                }
            }
            self.passed_by(id).for_each(|(param, arg)| flows_to[arg.index()].push(param));
        }
        while let Some(value) = junk.pop() {
            if !std::mem::replace(&mut self.may_be_junk[value.index()], true) {
                junk.extend(&flows_to[value.index()]);
            }
        }
    }

    /// Each parameter that the exit of a block gives a value, with that value.
    fn passed_by(&self, id: BlockId) -> impl Iterator<Item = (Value, Value)> + use<'a> {
        let (function, block) = (self.function, &self.function[id]);
        let edges = block.exit.edges().into_iter().map(|edge| (edge.to, &edge.args));
        let all = edges.chain(block.repeat().map(|repeat| (id, &repeat.next)));
        all.flat_map(move |(to, args)| function[to].params.iter().copied().zip(args.iter().copied()))
    }

    pub fn sees_junk(&self, inst: &Inst) -> bool {
        inst.uses().any(|value| self.may_be_junk[value.index()])
    }

    pub fn block_of(&self, value: Value) -> BlockId {
        self.definitions[value.index()].0
    }

    pub fn inst(&self, value: Value) -> Option<&'a Inst> {
        self.definitions[value.index()].1
    }

    pub fn op(&self, value: Value) -> Option<Op> {
        self.inst(value).map(|inst| inst.op)
    }

    pub fn use_count(&self, value: Value) -> u32 {
        self.use_counts[value.index()]
    }

    pub fn constant(&self, value: Value) -> Option<u32> {
        if let Some(Op::Const(bits)) = self.op(value) { Some(bits) } else { None }
    }

    pub fn is_undefined(&self, value: Value) -> bool {
        self.op(value) == Some(Op::Undefined)
    }

    /// Whether making the value again costs no more than copying it.
    pub fn is_cheap(&self, value: Value) -> bool {
        let class = self.function.class(value);
        let fits = |bits| bits == 0 || (class.words() == 1 && fits_one_instruction(bits, class == Class::Main));
        self.is_undefined(value) || self.constant(value).is_some_and(fits)
    }

    /// The block's instructions, with the new value of a parameter put after the last use of the old one where
    /// that is easy, so that one register can hold both.
    pub fn order_of(&self, id: BlockId) -> Vec<usize> {
        let insts = &self.function[id].insts;
        let mut users: FxHashMap<Value, SmallVec<[usize; 2]>> = FxHashMap::default();
        let mut updates = FxHashMap::default();
        for (index, inst) in insts.iter().enumerate() {
            inst.uses().for_each(|value| users.entry(value).or_default().push(index));
            if let (Op::Machine(opcode), &[result]) = (inst.op, &inst.results[..])
                && is_pure(opcode)
            {
                updates.insert(result, index);
            }
        }
        // The order is that of these keys. What moves takes the key of what it follows, and one more number.
        let mut keys: Vec<SmallVec<[usize; 2]>> = (0..insts.len()).map(|index| smallvec![index]).collect();
        for (turn, (param, arg)) in self.passed_by(id).enumerate() {
            let keys_of_users = |value: Value| users.get(&value).into_iter().flatten().map(|&user| &keys[user]);
            let (Some(&update), Some(last)) = (updates.get(&arg), keys_of_users(param).max()) else { continue };
            if keys[update] < *last && keys_of_users(arg).all(|user| user > last) {
                keys[update] = last.iter().copied().chain([usize::MAX - turn]).collect();
            }
        }
        let mut order: Vec<usize> = (0..insts.len()).collect();
        order.sort_by_key(|&index| &keys[index]);
        order
    }
}

fn is_pure(opcode: Opcode) -> bool {
    (opcode.hidden_reads() | opcode.hidden_writes()) == State::NONE && opcode.class() == isa::Class::Plain
}
