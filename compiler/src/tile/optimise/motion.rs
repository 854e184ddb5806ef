//! Moves instructions to where they run least often: out of loops, and into the branches that use them.

use super::index::{Index, has_effect, is_pure, is_system, loops_within, stored_regions};
use crate::tile::Options;
use crate::tile::mir::{Arg, Args, BlockId, Class, Exit, Function, Graph, Inst, Op, Test, Value};
use codelet_ir::isa::Opcode;
use rustc_hash::FxHashMap;

/// The trips that a hardware loop is taken to have.
const TRIPS: f32 = 8.0;

fn frequencies(function: &Function, graph: &Graph) -> Vec<f32> {
    let weigh = |(block, frequency): (&crate::tile::mir::Block, f32)| {
        if block.repeat().is_some() { TRIPS * frequency } else { frequency }
    };
    function.blocks.iter().zip(graph.frequencies(function)).map(weigh).collect()
}

/// Gives each block its own copy of the constants that it uses, so that each is placed for its own uses.
pub fn copy_constants(function: &mut Function, options: &Options) {
    let index = Index::new(function);
    for &id in index.graph.order.iter().skip(1).filter(|_| !options.optimise_for_size) {
        let mut block = std::mem::take(&mut function[id]);
        let mut copies: Vec<Inst> = Vec::new();
        let count = block.repeat().map(|repeat| repeat.count);
        let at = block.insts.first().map_or(block.at, |inst| inst.at);
        block.rename(&mut |value| {
            if let Some((op @ Op::Const(1..), _)) = index.definition(*value).filter(|_| count != Some(*value)) {
                let (copy, inst) = function.make(op, function.class(*value), &[], at);
                *value = copy;
                copies.push(inst);
            }
        });
        block.insts.splice(0..0, copies);
        function[id] = block;
    }
}

pub fn hoist(function: &mut Function, options: &Options, reach: u32) {
    let Index { graph, mut home, .. } = Index::new(function);
    let frequency = frequencies(function, &graph);
    let loops = loops_within(function, &graph, reach);
    let mut inside = vec![usize::MAX; function.blocks.len()];
    for (number, blocks) in loops.iter().enumerate() {
        blocks.iter().for_each(|block| inside[block.index()] = number);
        let (header, stored) = (blocks[0], stored_regions(function, blocks));
        let preheader = graph.dominator[header.index()];
        for &id in blocks {
            let is_sure = id == header && function[id].repeat().is_none_or(|repeat| repeat.trips.0 > 0);
            let pays = frequency[id.index()] > frequency[preheader.index()] || function[id].repeat().is_some();
            for inst in std::mem::take(&mut function[id].insts) {
                let may_move = match (inst.memory, inst.op) {
                    (Some(memory), _) => {
                        !has_effect(&inst) && memory.regions & stored == 0 && (is_sure || memory.always_mapped)
                    }
                    (_, Op::Machine(opcode)) => is_pure(&inst) && (is_sure || options.target.slots(opcode) == 1),
                    _ => is_pure(&inst),
                };
                let moves = pays && may_move && inst.uses().all(|value| inside[home[value.index()].index()] != number);
                let target = if moves { preheader } else { id };
                inst.results.iter().for_each(|result| home[result.index()] = target);
                function[target].insts.push(inst);
            }
        }
    }
}

/// Moves an addition that both ways of a branch make ahead of it, where an earlier test may count down with it.
pub fn share_between_arms(function: &mut Function) {
    let graph = Graph::new(function);
    let mut same = FxHashMap::default();
    for &id in graph.order.iter().rev() {
        let Exit::Branch { yes, no, .. } = &function[id].exit else { continue };
        let [a, b] = [yes.to, no.to];
        let is_private = |arm: BlockId| graph.preds[arm.index()].len() == 1 && function[arm].params.is_empty();
        if !is_private(a) || !is_private(b) {
            continue;
        }
        for inst in std::mem::take(&mut function[a].insts) {
            let is_ready =
                inst.uses().all(|value| function[a].insts.iter().all(|other| !other.results.contains(&value)));
            let is_cheap = is_pure(&inst) && inst.memory.is_none() && inst.op == Op::Machine(Opcode::Add) && is_ready;
            match function[b]
                .insts
                .iter()
                .position(|other| is_cheap && (other.op, &other.args) == (inst.op, &inst.args))
            {
                Some(twin) => {
                    same.insert(function[b].insts.remove(twin).results[0], inst.results[0]);
                    function[id].insts.push(inst);
                }
                None => function[a].insts.push(inst),
            }
        }
    }
    function.replace_uses(&same);
}

/// Where a parameter is only decremented, and some way in has just tested it, the ways in do the decrement.
/// That test can then count down with it.
pub fn decrement_on_the_way_in(function: &mut Function) {
    let index = Index::new(function);
    for &id in index.graph.order.iter().filter(|&&id| !index.is_repeat[id.index()]) {
        let preds = &index.graph.preds[id.index()];
        for position in 0..function[id].params.len() {
            let param = function[id].params[position];
            let [(user, at)] = index.uses[param.index()][..] else { continue };
            let is_decrement = |inst: &Inst| inst.op == Op::Machine(Opcode::Add) && inst.args[1] == Arg::Imm(-1);
            let arg = |pred: BlockId| {
                if let Exit::Jump(edge) = &function[pred].exit { Some(edge.args[position]) } else { None }
            };
            let is_tested = |&pred: &BlockId| match &function[index.graph.dominator[pred.index()]].exit {
                Exit::Branch { test: Test::NonZero, value, yes, .. } => yes.to == pred && arg(pred) == Some(*value),
                _ => false,
            };
            let args: Option<Vec<Value>> = preds.iter().map(|&pred| arg(pred)).collect();
            let pays =
                user == id && function[id].insts.get(at).is_some_and(is_decrement) && preds.iter().any(is_tested);
            let Some(args) = args.filter(|_| pays) else { continue };
            for (&pred, arg) in preds.iter().zip(args) {
                let less = function.append(pred, Op::Machine(Opcode::Add), Class::Main, &[arg.into(), Arg::Imm(-1)]);
                function.args_mut(pred, id)[position] = less;
            }
            let (_, nothing) = function.make(Op::Undefined, Class::Main, &[], function[id].at);
            function[id].params[position] = std::mem::replace(&mut function[id].insts[at], nothing).results[0];
        }
    }
}

/// Replaces a pure instruction by an equal one that dominates it.
pub fn merge_duplicates(function: &mut Function) {
    let graph = Graph::new(function);
    let mut seen: FxHashMap<(Op, Class, Args), Vec<(BlockId, Value)>> = FxHashMap::default();
    let mut same = FxHashMap::default();
    for &id in &graph.order {
        for mut inst in function[id].insts.iter().filter(|inst| is_pure(inst)).cloned() {
            inst.rename(&mut |value| *value = same.get(value).copied().unwrap_or(*value));
            let result = inst.results[0];
            let earlier = seen.entry((inst.op, function.class(result), inst.args)).or_default();
            // Making a constant again is as cheap as keeping it, unless a loop lies between.
            let is_near = |block: BlockId| !matches!(inst.op, Op::Const(1..)) || block == id;
            let is_visible =
                |block: BlockId| block == id || (function[block].repeat().is_none() && graph.dominates(block, id));
            match earlier.iter().rev().find(|entry| is_near(entry.0) && is_visible(entry.0)) {
                Some(&(_, value)) => drop(same.insert(result, value)),
                None => earlier.push((id, result)),
            }
        }
    }
    function.replace_uses(&same);
}

pub fn sink(function: &mut Function) {
    let Index { graph, uses, .. } = Index::new(function);
    let frequency = frequencies(function, &graph);
    let mut users: Vec<Vec<BlockId>> =
        uses.into_iter().map(|sites| sites.into_iter().map(|site| site.0).collect()).collect();
    // Work on the edge back to the top of a loop would come between its branch and its header.
    let is_latch =
        |function: &Function, id: BlockId| function[id].exit.edges().iter().any(|edge| graph.is_back_edge(id, edge.to));
    for &id in graph.order.iter().rev().filter(|&&id| function[id].repeat().is_none()).collect::<Vec<_>>() {
        let mut staying = Vec::new();
        for inst in std::mem::take(&mut function[id].insts).into_iter().rev() {
            let mut best = id;
            if is_pure(&inst) && inst.op != Op::Const(0) {
                let last = users[inst.results[0].index()].iter().copied().reduce(|a, b| graph.common_dominator(a, b));
                let above = std::iter::successors(last, |block| Some(graph.dominator[block.index()]))
                    .take_while(|&block| block != id);
                for block in above.collect::<Vec<_>>().into_iter().rev() {
                    let is_in_other_loop =
                        graph.loop_of[block.index()].is_some_and(|inner| !graph.loops[inner].blocks.contains(&id));
                    let suits = function[block].repeat().is_none() && !is_latch(function, block) && !is_in_other_loop;
                    // An instruction without operands lengthens no other life by waiting.
                    let margin = if inst.uses().next().is_none() && !is_system(&inst) { 1.001 } else { 0.9 };
                    if suits && frequency[block.index()] < margin * frequency[best.index()] {
                        best = block;
                    }
                }
            }
            if best == id {
                staying.push(inst);
                continue;
            }
            for value in inst.uses() {
                let user = users[value.index()].iter_mut().find(|user| **user == id).expect("the use was listed");
                *user = best;
            }
            function[best].insts.insert(0, inst);
        }
        staying.reverse();
        function[id].insts = staying;
    }
}
