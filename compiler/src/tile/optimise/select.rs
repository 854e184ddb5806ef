//! Instruction selection: applies the rules of `patterns::rules`, where what they cover has no other use.

use super::Settings;
use super::analysis::{Analysis, Site, has_effect, is_system};
use crate::tile::mir::{Function, Inst, Op};
use crate::tile::patterns::rules::{self, Match};

pub fn select_instructions(function: &mut Function, _: &Settings) {
    let analysis = Analysis::new(function);
    for &block in &analysis.graph.order {
        for root in (0..function[block].insts.len()).map(|at| Site { block, at }) {
            let [result] = function[block].insts[root.at].results[..] else { continue };
            let Some(found) = rules::find(&|value| analysis.definition(value), result) else { continue };
            let is_private = |&value| analysis.is_used_once(value) && analysis.home(value) == Some(block);
            if found.covered.iter().all(is_private) {
                apply(function, &analysis, root, found);
            }
        }
    }
}

fn apply(function: &mut Function, analysis: &Analysis, root: Site, found: Match) {
    let mut covered = found.covered.iter().filter_map(|&value| analysis.site(value));
    let effect = covered.find(|site| site.inst(function).is_some_and(has_effect));
    // An effect must keep its turn: it waits for the root if nothing comes between, or else the root goes up to it.
    let place = match effect {
        None => root,
        Some(effect) if can_wait(&function[root.block].insts[effect.at..root.at]) => root,
        Some(effect) if found.operands.iter().all(|&operand| analysis.is_available(operand, effect)) => effect,
        Some(_) => return,
    };
    let old = function.take_inst(root);
    if let Some(effect) = effect {
        function.take_inst(effect);
    }
    let args = found.operands.into_iter().map(Into::into).collect();
    *function.inst_mut(place) = Inst { op: Op::Machine(found.opcode), args, ..old };
}

/// Whether the first of these instructions can go after the others.
fn can_wait(insts: &[Inst]) -> bool {
    let Op::Machine(first) = insts[0].op else { return false };
    let shares_state = |inst: &Inst| matches!(inst.op, Op::Machine(other) if (other.hidden_reads() | other.hidden_writes()).intersects(first.hidden_writes()));
    !insts[1..].iter().any(|inst| is_system(inst) || shares_state(inst))
}
