//! What the importer needs to know about the values of the machine IR.

use crate::tile::mir::{BlockId, Class, Function, Graph, Inst, Op, Value};
use codelet_ir::isa::{Immediate, State};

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
        while facts.spread_junk(graph) {}
        facts
    }

    /// Junk comes from loads that may run early or overshoot, and passes through all but float arithmetic.
    fn spread_junk(&mut self, graph: &Graph) -> bool {
        let mut has_spread = false;
        for &id in &graph.order {
            let block = &self.function[id];
            let mut mark = |facts: &mut Self, value: Value| {
                has_spread |= !std::mem::replace(&mut facts.may_be_junk[value.index()], true);
            };
            for inst in &block.insts {
                let is_junk = match (inst.op, inst.memory) {
                    (_, Some(memory)) => {
                        let is_field = inst.uses().any(|value| self.op(value) == Some(Op::VertexBase));
                        memory.read_ahead > 0 || (memory.always_mapped && !is_field)
                    }
                    (Op::Machine(opcode), _) if opcode.hidden_reads().intersects(State::FLOAT_CONTROL) => false,
                    (op, _) => op == Op::Undefined || self.sees_junk(inst),
                };
                inst.results.iter().filter(|_| is_junk).for_each(|&result| mark(self, result));
            }
            let edges = block.exit.edges().into_iter().map(|edge| (edge.to, &edge.args));
            for (to, args) in edges.chain(block.repeat().map(|repeat| (id, &repeat.next))) {
                for (&param, arg) in self.function[to].params.iter().zip(args) {
                    if self.may_be_junk[arg.index()] {
                        mark(self, param);
                    }
                }
            }
        }
        has_spread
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
        let block = &self.function[id];
        let mut order: Vec<usize> = (0..block.insts.len()).collect();
        let edges = block.exit.edges().into_iter().map(|edge| (edge.to, &edge.args));
        for (to, args) in edges.chain(block.repeat().map(|repeat| (id, &repeat.next))) {
            for (&param, &arg) in self.function[to].params.iter().zip(args) {
                let is_pure = |opcode: codelet_ir::isa::Opcode| {
                    (opcode.hidden_reads() | opcode.hidden_writes()) == State::NONE
                        && opcode.class() == codelet_ir::isa::Class::Plain
                };
                if self.block_of(arg) != id || !matches!(self.op(arg), Some(Op::Machine(opcode)) if is_pure(opcode)) {
                    continue;
                }
                let uses = |index: &usize, value: Value| block.insts[*index].uses().any(|used| used == value);
                let update = order.iter().position(|&index| block.insts[index].results[..] == [arg]);
                if let (Some(update), Some(last)) = (update, order.iter().rposition(|index| uses(index, param)))
                    && update < last
                    && !order[update..=last].iter().any(|index| uses(index, arg))
                {
                    order[update..=last].rotate_left(1);
                }
            }
        }
        order
    }
}
