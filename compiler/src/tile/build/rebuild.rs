//! Passes a finished function through the builder again, which simplifies and shares what other passes have added.

use super::{Builder, Facts};
use crate::tile::mir::{Arg, BlockId, Class, Exit, Function, Graph, Inst, Op, Test, Value};
use codelet_ir::isa::{Opcode, State};
use rustc_hash::FxHashSet;

pub fn rebuild(old: &Function) -> Function {
    let graph = Graph::new(old);
    let mut builder = Builder::new(old[BlockId::ENTRY].at);
    builder.function.local_bytes = old.local_bytes;
    let mut blocks = vec![BlockId::ENTRY; old.blocks.len()];
    for &id in &graph.order[1..] {
        let above = graph.dominator[id.index()];
        // What a hardware loop computes is not there after it.
        let above = if old[above].repeat().is_some() { graph.dominator[above.index()] } else { above };
        blocks[id.index()] = builder.new_block(blocks[above.index()]);
    }
    let mut values = vec![Value(u32::MAX); old.classes.len()];
    for &id in &graph.order {
        builder.block = blocks[id.index()];
        for &param in &old[id].params {
            values[param.index()] = builder.param(builder.block, old.class(param), Facts::UNKNOWN);
        }
        let advanced: FxHashSet<Value> = old[id]
            .repeat()
            .iter()
            .flat_map(|repeat| repeat.streams.iter().map(|&stream| repeat.next[stream]))
            .collect();
        for inst in &old[id].insts {
            let mut new = inst.clone();
            new.rename(&mut |value| *value = values[value.index()]);
            let classes: Vec<Class> = inst.results.iter().map(|&result| old.class(result)).collect();
            let results = match classes[..] {
                [_] if advanced.contains(&inst.results[0]) => vec![builder.advance_again(&new)],
                [class] => vec![builder.again(new, class)],
                _ => builder.verbatim(new, &classes),
            };
            inst.results.iter().zip(results).for_each(|(result, value)| values[result.index()] = value);
        }
        let mut exit = old[id].exit.clone();
        exit.rename(&mut |value| *value = values[value.index()]);
        exit.edges_mut().into_iter().for_each(|edge| edge.to = blocks[edge.to.index()]);
        if let Exit::Branch { test, value, yes, no, .. } = &exit
            && let Some(bits) = builder.as_const(*value)
        {
            let holds = if *test == Test::NonZero { bits != 0 } else { (bits as i32) < 0 };
            exit = Exit::Jump(if holds { yes.clone() } else { no.clone() });
        }
        (builder.at, builder.function[builder.block].tag) = (old[id].at, old[id].tag);
        builder.end(exit);
    }
    builder.function
}

impl Builder {
    fn verbatim(&mut self, mut inst: Inst, classes: &[Class]) -> Vec<Value> {
        let results: Vec<Value> = classes.iter().map(|&class| self.new_value(class)).collect();
        inst.results = results[..].into();
        self.function[self.block].insts.push(inst);
        results
    }

    fn integer_operands(&mut self, inst: &Inst) -> [Value; 2] {
        [inst.args[0], inst.args[1]].map(|arg| match arg {
            Arg::Imm(number) => self.int(number as u32),
            _ => arg.value().expect("what is no immediate is a value"),
        })
    }

    fn advance_again(&mut self, inst: &Inst) -> Value {
        self.at = inst.at;
        let [pointer, step] = self.integer_operands(inst);
        self.advance(pointer, step)
    }

    /// Emits an instruction that has one result.
    fn again(&mut self, inst: Inst, class: Class) -> Value {
        use Opcode::*;
        self.at = inst.at;
        match (inst.op, inst.memory) {
            (Op::Const(_) | Op::Undefined | Op::VertexBase | Op::Locals, _) => self.leaf(inst.op, class),
            (Op::Machine(opcode @ (Add | Sub | Mul | Shl | Shr)), _) => {
                let [a, b] = self.integer_operands(&inst);
                self.op(opcode, a, b)
            }
            (Op::Machine(opcode), Some(memory)) if memory.regions == 0 => {
                self.load(opcode, class, inst.args, memory, 0)
            }
            (Op::Machine(opcode), None) if [State::NONE, State::FLOAT_CONTROL].contains(&opcode.hidden_reads()) => {
                self.pure(inst.op, class, inst.args)
            }
            (Op::Join, _) if let [Arg::Value(low), Arg::Value(high)] = inst.args[..] => self.join(low, high),
            (Op::Part(_) | Op::ToAux, _) => self.pure(inst.op, class, inst.args),
            _ => self.verbatim(inst, &[class])[0],
        }
    }
}
