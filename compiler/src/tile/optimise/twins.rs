//! Superword-level parallelism: makes one vector instruction of each two that `patterns::twins` finds in a hardware loop.

use super::Settings;
use super::analysis::{Analysis, Site};
use super::edit::Edits;
use crate::tile::mir::{Arg, Class, Function, Inst, Op, Value};
use crate::tile::patterns::twins::{self, Operand};

pub fn pair_twins(function: &mut Function, _: &Settings) {
    let (analysis, mut edits) = (Analysis::new(function), Edits::default());
    for block in analysis.hardware_loops().map(|each| each.header) {
        let insts: Vec<&Inst> = function[block].insts.iter().collect();
        let mut pairs: Vec<Value> = Vec::new();
        for found in twins::find(&insts, &|value| function.class(value)) {
            let site = Site { block, at: found.place };
            let scalars = found.lanes.map(|at| function.take_inst(Site { block, at }));
            let mut emit = |op: Op, args: &[Arg]| {
                let (pair, inst) = function.make(op, Class::AuxPair, args, scalars[0].at);
                edits.insert(site, inst);
                pair
            };
            let args = found.operands.map(|operand| match operand {
                Operand::Pair(pair) => pair.into(),
                Operand::Twins(number) => pairs[number].into(),
                Operand::Broadcast(word) => Arg::BroadcastLow(word),
                Operand::Join(low, high) => emit(Op::Join, &[low.into(), high.into()]).into(),
            });
            let pair = emit(Op::Machine(found.opcode), &args);
            for (scalar, word) in scalars.into_iter().zip(0..) {
                edits.insert(site, Inst { op: Op::Part(word), args: [pair.into()][..].into(), ..scalar });
            }
            pairs.push(pair);
        }
    }
    edits.apply(function);
}
