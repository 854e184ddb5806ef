//! Keeps what one trip of a hardware loop loaded for the next trip, which would load it again.
//!
//! Stencils gain from this, and so do skewed streams, whose groups each take two aligned loads.

use super::index::{Index, Plain, has_effect, stored_regions};
use crate::tile::mir::{Arg, BlockId, Class, Delayed, Function, Inst, Op, Value};
use codelet_ir::isa::Opcode;
use rustc_hash::FxHashMap;

/// The most registers that a loop may carry such values in.
const CARRIED_WORDS: u32 = 4;

pub fn carry_loads(function: &mut Function) {
    let index = Index::new(function);
    for &id in &index.graph.order {
        let Some(repeat) = function[id].repeat() else { continue };
        let streams =
            function[id].params.iter().zip(&repeat.next).enumerate().filter_map(|(position, (&param, &next))| {
                let Arg::Imm(step @ 1..) = index.increment(next, param)? else { return None };
                Some((position, step))
            });
        let mut room = CARRIED_WORDS;
        for (position, step) in streams.collect::<Vec<_>>() {
            if carry(function, &index, id, position, step, &mut room) {
                rebase(function, &index, id, position);
            }
        }
    }
}

/// The plain accesses through `pointer`: position, offset in bytes and width.
fn accesses(function: &Function, id: BlockId, pointer: Value) -> Vec<(usize, i32, i32)> {
    let through = function[id].insts.iter().enumerate().filter_map(|(at, inst)| {
        let plain = Plain::of(inst).filter(|plain| inst.args[plain.delta()] == Arg::Value(pointer))?;
        let Arg::Imm(offset) = inst.args[plain.offset()] else { return None };
        Some((at, offset * plain.width, plain.width))
    });
    through.collect()
}

fn carry(function: &mut Function, index: &Index, id: BlockId, position: usize, step: i32, room: &mut u32) -> bool {
    let (preheader, stored) = (index.preheader(id), stored_regions(function, &[id]));
    let start = function.args_mut(preheader, id)[position];
    let has_trips = function[id].repeat().is_some_and(|repeat| repeat.trips.0 > 0);
    let mut loads = accesses(function, id, function[id].params[position]);
    loads.retain(|&(at, ..)| {
        let inst = &function[id].insts[at];
        // The base may be newer than the index: a carried load, or the end of an earlier loop's pointer.
        let is_own = |base: Value| function[id].params.contains(&base) || index.home.get(base.index()) == Some(&id);
        let is_outside = inst.args[0].value().is_some_and(|base| !is_own(base));
        is_outside
            && !has_effect(inst)
            && inst.memory.is_some_and(|memory| memory.regions & stored == 0 && (has_trips || memory.read_ahead > 0))
    });
    let mut same = FxHashMap::default();
    for &(at, offset, _) in &loads {
        let mut early = function[id].insts[at].clone();
        let (result, class) = (early.results[0], function.class(early.results[0]));
        let ahead = loads.iter().filter(|load| load.1 == offset + step).map(|load| &function[id].insts[load.0]);
        let mut ahead = ahead.filter(|other| {
            (other.op, other.args[0], function.class(other.results[0])) == (early.op, early.args[0], class)
        });
        let Some(next) = ahead.next().map(|other| other.results[0]).filter(|_| class.words() <= *room) else {
            continue;
        };
        *room -= class.words();
        let (first, param) = (function.new_value(class), function.new_value(class));
        (early.results[0], early.args[1]) = (first, start.into());
        function[preheader].insts.push(early);
        function.args_mut(preheader, id).push(first);
        function.args_mut(id, id).push(next);
        function[id].params.push(param);
        same.insert(result, param);
    }
    function[id].insts.retain(|inst| inst.results.iter().all(|result| !same.contains_key(result)));
    function[id].rename(&mut |value| *value = same.get(value).copied().unwrap_or(*value));
    !same.is_empty()
}

/// Moves the pointer up to the lowest access that is left, where a post-increment can reach it.
fn rebase(function: &mut Function, index: &Index, id: BlockId, position: usize) {
    let (preheader, pointer) = (index.preheader(id), function[id].params[position]);
    let accesses = accesses(function, id, pointer);
    let lowest = accesses.iter().map(|access| access.1).min().unwrap_or(0);
    let uses = function[id].insts.iter().filter(|inst| inst.uses().any(|value| value == pointer)).count();
    if lowest == 0 || uses != accesses.len() + 1 || accesses.iter().any(|access| lowest % access.2 != 0) {
        return;
    }
    for (at, offset, width) in accesses {
        *function[id].insts[at].args.last_mut().expect("an access has an offset") = Arg::Imm((offset - lowest) / width);
    }
    let add = Op::Machine(Opcode::Add);
    let start = function.args_mut(preheader, id)[position];
    function.args_mut(preheader, id)[position] =
        function.append(preheader, add, Class::Main, &[start.into(), Arg::Imm(lowest)]);
    let lower = [pointer.into(), Arg::Imm(-lowest)];
    function.redefine_after(id, pointer, |function, emit| emit(function, Opcode::Add, &lower));
}

/// The reverse, for a value that is needed again after the accumulators have delayed a trip: where main slots
/// are idle, a second load saves the registers that would hold it meanwhile.
pub fn load_again_after_accumulators(function: &mut Function) {
    for id in function.block_ids().filter(|&id| function[id].repeat().is_some()).collect::<Vec<_>>() {
        let insts = &function[id].insts;
        let Some(delay) = insts.iter().rposition(|inst| matches!(inst.op, Op::Delayed(Delayed::Axpy | Delayed::Mix)))
        else {
            continue;
        };
        let computes = |inst: &&Inst| inst.memory.is_none() && matches!(inst.op, Op::Machine(_));
        let aux = insts
            .iter()
            .filter(computes)
            .filter(|inst| inst.results.iter().any(|&value| function.class(value) != Class::Main));
        let is_idle = aux.count() > 1 + insts.iter().filter(|inst| inst.memory.is_some()).count();
        let late_use = |load: &Inst| {
            let value = *load.results.first().filter(|_| Plain::of(load).is_some())?;
            let user = (delay + 1..insts.len()).find(|&at| insts[at].uses().any(|used| used == value))?;
            let is_needed_early = insts[..=delay].iter().any(|inst| inst.uses().any(|used| used == value));
            (is_needed_early && !insts[..user].iter().any(has_effect)).then(|| (load.clone(), user))
        };
        let Some((mut load, user)) = insts[..delay].iter().find_map(late_use).filter(|_| is_idle) else { continue };
        let (old, new) = (load.results[0], function.new_value(function.class(load.results[0])));
        load.results[0] = new;
        for inst in &mut function[id].insts[user..] {
            inst.rename(&mut |value| *value = if *value == old { new } else { *value });
        }
        function[id].insts.insert(user, load);
    }
}
