//! Imports a `Repeat` as three blocks: the `rpt`, the body and what follows.

use super::super::code::{Block, BlockRef, Branch, Code, Exit, File, Repeat};
use super::super::op::{Claim, Kind, Op, Operand, Place, Source};
use super::Importer;
use crate::tile::mir::{self, Arg, BlockId};
use codelet_ir::isa::{Lane, Opcode};
use codelet_ir::types::Position;

/// The trips that are assumed of a loop that may be long.
const TYPICAL_TRIPS: u32 = 32;

impl Importer<'_> {
    pub(super) fn repeat(&mut self, id: BlockId, repeat: &mir::Repeat) {
        let block = &self.function[id];
        let (fewest, most) = repeat.trips;
        let typical = if most < 2 * TYPICAL_TRIPS { (fewest + most) as f32 / 2.0 } else { TYPICAL_TRIPS as f32 };
        let expected_trips = typical.max(fewest as f32).max(1.0);
        let frequency = self.code.blocks[id.index()].frequency;
        let body = self.code.push(Block {
            tag: block.tag,
            repeat: Some(Box::new(Repeat { source: id, expected_trips, kernel: None, bound: None })),
            ..Block::new(Vec::new(), Exit::Return(Vec::new()), frequency * expected_trips, block.at)
        });
        self.current = body;
        let mut streams: Vec<(usize, Arg, Vec<usize>)> = Vec::new();
        for &position in &repeat.streams {
            let Some(stream) = self.stream(id, repeat, position) else { continue };
            // An access whose base and delta both move can take the step of only one.
            if streams.iter().all(|other| other.2.iter().all(|access| !stream.2.contains(access))) {
                streams.push(stream);
            }
        }
        let (mut steppings, mut order) = (Vec::new(), self.facts.order_of(id));
        streams.retain(|(position, step, accesses)| {
            let own = step.value().and_then(|step| self.steppings(id, *position, step, accesses, &mut order));
            self.is_absorbed[repeat.next[*position].index()] = own.is_some() || step.value().is_none();
            steppings.extend(own.into_iter().flatten());
            self.is_absorbed[repeat.next[*position].index()]
        });
        for index in order {
            let inst = &block.insts[index];
            let stream = streams.iter().find(|stream| stream.2.contains(&index));
            let (Some(&(position, step, _)), mir::Op::Machine(opcode)) = (stream, inst.op) else {
                self.inst(id, index);
                continue;
            };
            let mut op = self.machine(opcode, inst, Source { block: id, index: index as u32 });
            let pointer = self.place(block.params[position]);
            if op.place(1) == pointer {
                op.operands.swap(1, 2);
            }
            if step.value().is_some() {
                op.kind = Kind::Strided(position);
            }
            if let Some(own) = steppings.iter().find(|own| own.access == index) {
                op.opcode = own.opcode;
                op.operands[1..].copy_from_slice(&own.operands);
            }
            self.emit(op);
        }
        let mut next = repeat.next.clone();
        for &(position, step, _) in &streams {
            next[position] = block.params[position];
            if let Arg::Imm(step) = step {
                let pointer = self.place(block.params[position]);
                self.emit(Op::add(pointer, pointer, step, block.at).with_kind(Kind::Step(position)));
            }
        }
        self.pass(&block.params, &next, block.at);
        let count = match self.facts.constant(repeat.count) {
            Some(count) if Opcode::Rpt.takes_immediate(0, count as i32) => Operand::Imm(count as i32),
            _ => Operand::Read(self.place(repeat.count)),
        };
        let done = self.edge_block(&repeat.done, frequency, block.at);
        self.code.blocks[id.index()].exit = Exit::Enter { count, claim: Claim::Count(id, 0), body, done };
        self.code.blocks[body].exit = Exit::Again { body, done };
    }

    /// If the stream at `position` serves only as an address: that position, its step and its accesses.
    fn stream(&self, id: BlockId, repeat: &mir::Repeat, position: usize) -> Option<(usize, Arg, Vec<usize>)> {
        let block = &self.function[id];
        let (param, next) = (block.params[position], repeat.next[position]);
        let step = self.facts.inst(next)?.args[1];
        if self.facts.use_count(next) != 1 || repeat.next.contains(&param) {
            return None;
        }
        let mut accesses = Vec::new();
        for (index, inst) in block.insts.iter().enumerate() {
            let uses = inst.uses().filter(|&value| value == param).count();
            if uses == 0 || inst.results.contains(&next) {
                continue;
            }
            let is_plain = matches!(inst.op, mir::Op::Machine(opcode) if opcode.has_optional_delta());
            let [.., base, delta, Arg::Imm(_)] = inst.args[..] else { return None };
            if !is_plain || uses != 1 || ![base, delta].contains(&Arg::Value(param)) {
                return None;
            }
            accesses.push(index);
        }
        (!accesses.is_empty()).then_some((position, step, accesses))
    }
}

/// Makes the loop that `entry` starts count with `brnzdec` instead of `rpt`.
pub fn into_branches(code: &mut Code, entry: BlockRef, trips: (u32, u32), is_for_size: bool) {
    let Exit::Enter { count, claim, body, done } = code.blocks[entry].exit else { return };
    let at = code.blocks[entry].at;
    let counter = code.vars.fresh(File::Main, 1);
    let expected = code.blocks[body].repeat.take().map_or(1.0, |repeat| repeat.expected_trips);
    let branch = |chance, claim| {
        Exit::Branch(Branch { opcode: Opcode::Brnzdec, value: counter, yes: body, no: done, chance, claim })
    };
    code.blocks[body].exit = branch(1.0 - 1.0 / expected, Claim::None);
    let (first, exit) = match count {
        Operand::Read(count) if trips.0 == 0 && is_for_size => {
            // One test serves as the guard too.
            let frequency = code.blocks[entry].frequency + code.blocks[body].frequency;
            let test = code.push(Block::new(Vec::new(), branch(expected / (expected + 1.0), claim), frequency, at));
            code.blocks[body].exit = Exit::Jump(test);
            (Op::copy(Lane::Main, counter, count, at), Exit::Jump(test))
        }
        Operand::Read(count) if trips.0 == 0 => (Op::copy(Lane::Main, counter, count, at), branch(0.9, claim)),
        Operand::Imm(0) => (Op::undefine(counter), Exit::Jump(done)),
        _ => (count_less(counter, count, claim, 1, at), Exit::Jump(body)),
    };
    code.blocks[entry].ops.push(first);
    code.blocks[entry].exit = exit;
}

/// Sets `to` to a loop's count less `amount`, which the count is known to reach.
pub fn count_less(to: Place, count: Operand, claim: Claim, amount: u32, at: Position) -> Op {
    match (count, claim) {
        (Operand::Imm(count), Claim::Count(block, _)) => {
            Op::new(Lane::Main, Opcode::Setzi, [Operand::Write(to), Operand::Imm(count - amount as i32)], at)
                .with_claim(Claim::Count(block, amount))
        }
        _ => Op::new(Lane::Main, Opcode::Add, [Operand::Write(to), count, Operand::Imm(-(amount as i32))], at)
            .with_claim(claim),
    }
}
