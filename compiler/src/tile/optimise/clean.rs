//! Dead code elimination: deletes unreached blocks, dead instructions, idle parameters and jumps between two blocks.

use super::Settings;
use super::analysis::has_effect;
use super::edit::Edits;
use crate::tile::mir::{Block, BlockId, Edge, Exit, Function, Graph, Value};
use rustc_hash::FxHashMap;

pub fn eliminate_dead_code(function: &mut Function, _: &Settings) {
    loop {
        let graph = Graph::new(function);
        for id in function.block_ids().filter(|&id| !graph.is_reached(id)) {
            function[id] = Block::default();
        }
        replace_fixed_params(function);
        delete_dead(function);
        let simplified = drop_idle_control(function);
        merge_blocks(function);
        if !simplified {
            return;
        }
    }
}

/// The values that each parameter is given.
fn sources(function: &Function) -> FxHashMap<Value, Vec<Value>> {
    let mut sources: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    for block in &function.blocks {
        let edges = block.exit.edges().into_iter().map(|edge| (&function[edge.to].params, &edge.args));
        for (params, args) in edges.chain(block.repeat().map(|repeat| (&block.params, &repeat.next))) {
            params.iter().zip(args).for_each(|(&param, &arg)| sources.entry(param).or_default().push(arg));
        }
    }
    sources
}

/// A parameter that is only ever given one value, or itself, is that value.
fn replace_fixed_params(function: &mut Function) {
    let mut sources: Vec<(Value, Vec<Value>)> = sources(function).into_iter().collect();
    sources.sort_unstable_by_key(|entry| entry.0);
    let mut edits = Edits::default();
    loop {
        let before = sources.len();
        sources.retain(|&(param, ref args)| {
            let mut others = args.iter().map(|&arg| edits.replacement(arg)).filter(|&arg| arg != param);
            let Some(first) = others.next() else { return true };
            let is_fixed = others.all(|arg| arg == first);
            if is_fixed {
                edits.replace(param, first);
            }
            !is_fixed
        });
        if sources.len() == before {
            return edits.apply(function);
        }
    }
}

fn delete_dead(function: &mut Function) {
    let mut needs = sources(function);
    let mut work: Vec<Value> = function[BlockId::ENTRY].params.clone();
    for block in &function.blocks {
        for inst in &block.insts {
            if has_effect(inst) {
                work.extend(inst.uses());
            }
            needs.extend(inst.results.iter().map(|&result| (result, inst.uses().collect())));
        }
        match &block.exit {
            Exit::Branch { value, .. } | Exit::Return(Some(value)) => work.push(*value),
            Exit::Repeat(repeat) => work.push(repeat.count),
            _ => {}
        }
    }
    let mut live = vec![false; function.classes.len()];
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut live[value.index()], true) {
            work.extend(needs.get(&value).into_iter().flatten());
        }
    }

    let kept: Vec<Vec<bool>> =
        function.blocks.iter().map(|block| block.params.iter().map(|param| live[param.index()]).collect()).collect();
    let thin = |values: &mut Vec<Value>, kept: &[bool]| {
        let mut kept = kept.iter();
        values.retain(|_| kept.next() == Some(&true));
    };
    for (block, own) in function.blocks.iter_mut().zip(&kept) {
        block.insts.retain(|inst| has_effect(inst) || inst.results.iter().any(|result| live[result.index()]));
        thin(&mut block.params, own);
        block.exit.edges_mut().into_iter().for_each(|edge| thin(&mut edge.args, &kept[edge.to.index()]));
        if let Exit::Repeat(repeat) = &mut block.exit {
            thin(&mut repeat.next, own);
            let moved = |position: usize| own[position].then(|| own[..position].iter().filter(|&&kept| kept).count());
            repeat.streams = repeat.streams.iter().filter_map(|&stream| moved(stream)).collect();
            repeat.apart = repeat.apart.iter().filter_map(|&(a, b)| moved(a).zip(moved(b))).collect();
        }
    }
}

/// Removes hardware loops that do nothing, and branches whose two ways are the same. Tells whether there were any.
fn drop_idle_control(function: &mut Function) -> bool {
    let mut found = false;
    for id in function.block_ids() {
        let through = |edge: &Edge| match &function[edge.to] {
            Block { params, insts, exit: Exit::Jump(next), tag: None, .. } if params.is_empty() && insts.is_empty() => {
                next.clone()
            }
            _ => edge.clone(),
        };
        let onward = match &function[id].exit {
            Exit::Repeat(repeat) if function[id].insts.is_empty() && function[id].params.is_empty() => {
                repeat.done.clone()
            }
            Exit::Branch { yes, no, .. } if through(yes) == through(no) => yes.clone(),
            _ => continue,
        };
        if function[id].repeat().is_some() {
            function[id].tag = None;
        }
        (function[id].exit, found) = (Exit::Jump(onward), true);
    }
    found
}

fn merge_blocks(function: &mut Function) {
    let graph = Graph::new(function);
    let mut edits = Edits::default();
    for &id in &graph.order {
        while let Exit::Jump(edge) = function[id].exit.clone()
            && graph.preds[edge.to.index()].len() == 1
            && function[edge.to].repeat().is_none()
        {
            let next = std::mem::take(&mut function[edge.to]);
            next.params.into_iter().zip(edge.args).for_each(|(param, arg)| edits.replace(param, arg));
            let block = &mut function[id];
            block.insts.extend(next.insts);
            (block.exit, block.at) = (next.exit, next.at);
        }
    }
    edits.apply(function);
}
