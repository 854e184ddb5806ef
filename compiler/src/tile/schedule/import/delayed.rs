//! Imports the operations that go through the accumulators, and clears those where stale contents could trap.

use super::super::code::File;
use super::super::op::{Kind, Op, Operand, Place};
use super::{Importer, zero_of};
use crate::tile::mir::{self, BlockId, Delayed, Graph, Input, Inst, Phase, Value};
use codelet_ir::isa::{Lane, Opcode, State, csr};
use codelet_ir::types::Position;

/// The bit of `$FP_CLR` that zeroes the accumulators.
const ZERO_ACCUMULATORS: u32 = 1 << 3;

/// Where the accumulators are cleared. The first advances of a unit that narrows give out what they held before,
/// which could overflow and trap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clearing {
    /// Every delayed operation leaves zeros, and nothing else writes them.
    AtEntry,
    /// Ahead of each `Repeat` that narrows.
    AtEachLoop,
}

fn narrows(inst: &Inst) -> bool {
    matches!(inst.op, mir::Op::Delayed(delayed) if delayed.unit().narrows)
}

impl Clearing {
    pub fn of(function: &mir::Function, graph: &Graph) -> Clearing {
        let insts = || graph.order.iter().flat_map(|&id| &function[id].insts);
        let leaves_sums = |inst: &Inst| matches!(inst.op, mir::Op::Machine(opcode) if opcode.hidden_writes().intersects(State::ACCUMULATORS));
        if insts().any(narrows) && !insts().any(leaves_sums) { Clearing::AtEntry } else { Clearing::AtEachLoop }
    }
}

impl Importer<'_> {
    pub(super) fn clear_accumulators_before(&mut self, id: BlockId) {
        let block = &self.function[id];
        let is_needed = match self.clearing {
            Clearing::AtEntry => id == BlockId::ENTRY,
            Clearing::AtEachLoop => block.repeat().is_some() && block.insts.iter().any(narrows),
        };
        if is_needed {
            let bit = self.code.vars.fresh(File::Aux, 1);
            self.constant(bit, ZERO_ACCUMULATORS, block.at);
            let operands = [Operand::Imm(csr::operand(csr::FP_CLR)), Operand::Read(bit)];
            self.emit(Op::new(Lane::Aux, Opcode::Uput, operands, block.at));
        }
    }

    pub(super) fn delayed(&mut self, delayed: Delayed, to: Place, args: &[Value], at: Position) {
        let args: Vec<Place> = args.iter().map(|&arg| self.place(arg)).collect();
        let zero = |class| zero_of(class).expect("no unit works on quads");
        for step in delayed.steps() {
            let output = step.output.map(|class| if step.phase == Phase::Leave { to } else { zero(class) });
            let inputs = step.inputs.iter().map(|&input| match input {
                Input::Argument(position, _) => Operand::Read(args[position]),
                Input::Zero(class) => Operand::Read(zero(class)),
                Input::ZeroImmediate => Operand::Imm(0),
            });
            let operands = output.map(Operand::Write).into_iter().chain(inputs);
            self.emit(Op::new(Lane::Aux, step.opcode, operands, at).with_kind(Kind::Delayed(delayed, step.phase)));
        }
    }
}
