//! Code motion: moves instructions to where they run least often, out of loops and into the branches that use them.

use super::analysis::{Analysis, Site, has_effect, is_pure, is_system};
use super::clean::eliminate_dead_code;
use super::edit::Edits;
use super::{Passes, Settings};
use crate::tile::mir::{Arg, Args, BlockId, Class, Exit, Function, Graph, Inst, Op, Test, Value};
use codelet_ir::isa::Opcode::Add;
use codelet_ir::isa::State;
use rustc_hash::{FxHashMap, FxHashSet};

/// The trips that a hardware loop is taken to have.
const TRIPS: f32 = 8.0;
/// How many of the blocks above its uses an instruction may sink to.
const MOST_PLACES: usize = 64;

pub fn place_code(passes: &mut Passes) {
    if !passes.settings.options.optimise_for_size {
        passes.run(copy_constants);
    }
    passes.run(hoist_invariants);
    passes.run(merge_duplicates);
    passes.run(eliminate_dead_code);
    passes.run(sink);
    passes.run(hoist_from_both_arms);
    passes.run(decrement_on_the_way_in);
}

/// How often a block's instructions run.
fn weight(analysis: &Analysis, block: BlockId) -> f32 {
    analysis.frequency(block) * if analysis.is_hardware_loop(block) { TRIPS } else { 1.0 }
}

/// Gives each block its own copy of the constants that it uses, so that each is placed for its own uses.
fn copy_constants(function: &mut Function, _: &Settings) {
    let analysis = Analysis::new(function);
    for &id in &analysis.graph.order[1..] {
        let mut block = std::mem::take(&mut function[id]);
        let mut copies: Vec<Inst> = Vec::new();
        let count = block.repeat().map(|repeat| repeat.count);
        let at = block.insts.first().map_or(block.at, |inst| inst.at);
        block.rename(&mut |value| {
            if let Some(op @ Op::Const(1..)) = analysis.op(*value)
                && count != Some(*value)
            {
                let (copy, inst) = function.make(op, function.class(*value), &[], at);
                *value = copy;
                copies.push(inst);
            }
        });
        block.insts.splice(0..0, copies);
        function[id] = block;
    }
}

/// Loop-invariant code motion.
pub fn hoist_invariants(function: &mut Function, settings: &Settings) {
    let analysis = Analysis::new(function);
    // The homes of the values that have moved.
    let mut moved: FxHashMap<Value, BlockId> = FxHashMap::default();
    for each in analysis.loops().take_while(|each| each.height <= settings.max_height) {
        let stored = each.stored_regions(function);
        for &id in each.blocks {
            let is_sure = id == each.header && function[id].repeat().is_none_or(|repeat| repeat.trips.0 > 0);
            if !analysis.is_hardware_loop(id) && weight(&analysis, id) <= weight(&analysis, each.preheader) {
                continue;
            }
            for inst in std::mem::take(&mut function[id].insts) {
                let may_move = match (inst.memory, inst.op) {
                    (Some(memory), _) => {
                        !has_effect(&inst) && memory.regions & stored == 0 && (is_sure || memory.always_mapped)
                    }
                    (_, Op::Machine(opcode)) => {
                        let may_trap = settings.options.traps && opcode.hidden_reads().intersects(State::FLOAT_CONTROL);
                        is_pure(&inst) && (is_sure || settings.options.target.slots(opcode) == 1 && !may_trap)
                    }
                    _ => is_pure(&inst),
                };
                let is_invariant =
                    |value| moved.get(&value).map_or(each.is_invariant(value), |&home| !each.contains(home));
                if may_move && inst.uses().all(is_invariant) {
                    moved.extend(inst.results.iter().map(|&result| (result, each.preheader)));
                    function[each.preheader].insts.push(inst);
                } else {
                    function[id].insts.push(inst);
                }
            }
        }
    }
}

/// Replaces a pure instruction by an equal one that dominates it.
fn merge_duplicates(function: &mut Function, _: &Settings) {
    let (graph, mut edits) = (Graph::new(function), Edits::default());
    let mut children = vec![Vec::new(); function.blocks.len()];
    graph.order[1..].iter().for_each(|&block| children[graph.dominator[block.index()].index()].push(block));
    // Down the dominator tree, so an instruction that does not dominate this block dominates no later one either.
    let mut seen: FxHashMap<(Op, Class, Args), (BlockId, Value)> = FxHashMap::default();
    let mut work = vec![BlockId::ENTRY];
    while let Some(id) = work.pop() {
        work.extend(&children[id.index()]);
        for mut inst in function[id].insts.iter().filter(|inst| is_pure(inst)).cloned() {
            inst.rename(&mut |value| *value = edits.replacement(*value));
            let (result, is_constant) = (inst.results[0], matches!(inst.op, Op::Const(1..)));
            // Making a constant again is as cheap as keeping it.
            let serves = |block: BlockId| {
                block == id || (!is_constant && function[block].repeat().is_none() && graph.dominates(block, id))
            };
            let key = (inst.op, function.class(result), inst.args);
            match seen.get(&key) {
                Some(&(block, earlier)) if serves(block) => edits.replace(result, earlier),
                _ => drop(seen.insert(key, (id, result))),
            }
        }
    }
    edits.apply(function);
}

/// Moves pure instructions down towards their uses, where that runs less often.
fn sink(function: &mut Function, _: &Settings) {
    let analysis = Analysis::new(function);
    // For each value, the nearest block that dominates all the uses that have been placed.
    let mut latest: Vec<Option<BlockId>> = vec![None; function.classes.len()];
    let note_use = |latest: &mut [Option<BlockId>], value: Value, block: BlockId| {
        let known = &mut latest[value.index()];
        *known = Some(known.map_or(block, |known| analysis.common_dominator(known, block)));
    };
    // Each block's instructions, last first.
    let mut placed: Vec<Vec<Inst>> = vec![Vec::new(); function.blocks.len()];
    for &id in analysis.graph.order.iter().rev() {
        function[id].exit.uses().into_iter().for_each(|value| note_use(&mut latest, value, id));
        for inst in std::mem::take(&mut function[id].insts).into_iter().rev() {
            let may_move = is_pure(&inst) && inst.op != Op::Const(0) && !analysis.is_hardware_loop(id);
            let place = match inst.results.first().and_then(|result| latest[result.index()]) {
                Some(latest) if may_move => best_place(function, &analysis, &inst, id, latest),
                _ => id,
            };
            inst.uses().for_each(|value| note_use(&mut latest, value, place));
            placed[place.index()].push(inst);
        }
    }
    for &id in &analysis.graph.order {
        function[id].insts = placed[id.index()].drain(..).rev().collect();
    }
}

/// Of the dominators from `home` down to `latest`.
fn best_place(function: &Function, analysis: &Analysis, inst: &Inst, home: BlockId, latest: BlockId) -> BlockId {
    let graph = &analysis.graph;
    let above = std::iter::successors(Some(latest), |block| Some(graph.dominator[block.index()]));
    let places: Vec<BlockId> = above.take_while(|&block| block != home).take(MOST_PLACES).collect();
    // An instruction without operands lengthens no other life by waiting.
    let margin = if inst.uses().next().is_none() && !is_system(inst) { 1.001 } else { 0.9 };
    let mut best = home;
    for &block in places.iter().rev() {
        let is_in_other_loop = analysis.loop_around(block).is_some_and(|each| !each.contains(home));
        // Work on the edge back to the top of a loop would come between its branch and its header.
        let is_latch = function[block].exit.edges().iter().any(|edge| graph.is_back_edge(block, edge.to));
        if !is_in_other_loop && !is_latch && weight(analysis, block) < margin * weight(analysis, best) {
            best = block;
        }
    }
    best
}

/// Moves an addition that both ways of a branch make ahead of it, where an earlier test may count down with it.
fn hoist_from_both_arms(function: &mut Function, _: &Settings) {
    let (graph, mut edits) = (Graph::new(function), Edits::default());
    for &id in graph.order.iter().rev() {
        let Exit::Branch { yes, no, .. } = &function[id].exit else { continue };
        let [yes, no] = [yes.to, no.to];
        if [yes, no].iter().any(|&arm| graph.preds[arm.index()].len() > 1 || !function[arm].params.is_empty()) {
            continue;
        }
        let additions = function[no].insts.iter().filter(|inst| inst.op == Op::Machine(Add));
        let mut twins: FxHashMap<Args, Value> =
            additions.rev().map(|inst| (inst.args.clone(), inst.results[0])).collect();
        let mut gone = FxHashSet::default();
        for inst in std::mem::take(&mut function[yes].insts) {
            if inst.op == Op::Machine(Add)
                && let Some(twin) = twins.remove(&inst.args)
            {
                edits.replace(twin, inst.results[0]);
                gone.insert(twin);
                function[id].insts.push(inst);
            } else {
                function[yes].insts.push(inst);
            }
        }
        function[no].insts.retain(|inst| !inst.results.iter().any(|result| gone.contains(result)));
    }
    edits.apply(function);
}

/// Where a parameter is only decremented, and some way in has just tested it, the ways in do the decrement.
/// That test can then count down with it.
fn decrement_on_the_way_in(function: &mut Function, _: &Settings) {
    let analysis = Analysis::new(function);
    for &id in analysis.graph.order.iter().filter(|&&id| !analysis.is_hardware_loop(id)) {
        let preds = &analysis.graph.preds[id.index()];
        if !preds.iter().all(|&pred| matches!(function[pred].exit, Exit::Jump(_))) {
            continue;
        }
        for position in 0..function[id].params.len() {
            let &[user @ Site { block, .. }] = analysis.uses(function[id].params[position]) else { continue };
            let is_decrement = |inst: &Inst| inst.op == Op::Machine(Add) && inst.args[1] == Arg::Imm(-1);
            let is_tested = |&pred: &BlockId| match &function[analysis.graph.dominator[pred.index()]].exit {
                Exit::Branch { test: Test::NonZero, value, yes, .. } => {
                    yes.to == pred && function.args(pred, id)[position] == *value
                }
                _ => false,
            };
            if block != id || !user.inst(function).is_some_and(is_decrement) || !preds.iter().any(is_tested) {
                continue;
            }
            for &pred in preds {
                let arg = function.args(pred, id)[position];
                function.args_mut(pred, id)[position] = function.at_end_of(pred).op(Add, arg, Arg::Imm(-1));
            }
            function[id].params[position] = function.take_inst(user).results[0];
        }
    }
}
