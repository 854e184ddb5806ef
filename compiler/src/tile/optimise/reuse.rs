//! Predictive commoning: keeps what one trip of a hardware loop loaded for the next trip, which would load it again.
//!
//! Stencils gain from this, and so do skewed streams, whose groups each take two aligned loads.

use super::Settings;
use super::analysis::{Access, Analysis, Induction, Invariant, Loop, Site, has_effect};
use super::edit::Edits;
use crate::tile::mir::{Arg, Class, Delayed, Function, Inst, Op};
use codelet_ir::isa::Opcode::Add;
use rustc_hash::FxHashMap;

/// The most registers that a loop may carry such values in.
const CARRIED_WORDS: u32 = 4;

pub fn carry_loads(function: &mut Function, _: &Settings) {
    let (analysis, mut edits) = (Analysis::new(function), Edits::default());
    for each in analysis.hardware_loops() {
        let (mut room, stored) = (CARRIED_WORDS, each.stored_regions(function));
        for stream in each.streams(function) {
            let before = room;
            carry(function, each, &stream, stored, &mut room, &mut edits);
            if room < before {
                rebase(function, each, &stream);
            }
        }
    }
    edits.apply(function);
}

fn carry(function: &mut Function, each: Loop, stream: &Induction, stored: u64, room: &mut u32, edits: &mut Edits) {
    let Some(step @ 1..) = stream.step.known() else { return };
    let has_trips = function.repeat_mut(each).trips.0 > 0;
    let may_go_first = |load: &Access| {
        let is_unchanged = !load.is_store && load.memory.regions & stored == 0;
        is_unchanged
            && load.delta == stream.value
            && each.is_invariant(load.base)
            && (has_trips || load.memory.read_ahead > 0)
    };
    let loads = each.uses(stream.value).filter_map(|site| Access::through(function, site, stream.value));
    let loads: Vec<(Access, Class)> =
        loads.filter(may_go_first).map(|load| (load, function.class(load.data))).collect();
    let key = |&(load, class): &(Access, Class), further: i32| {
        (load.opcode, class, load.base, load.displacement().map(|bytes| bytes + further))
    };
    let loaded: FxHashMap<_, _> = loads.iter().rev().map(|load| (key(load, 0), load.0.data)).collect();
    let start = function.args(each.preheader, each.header)[stream.position];
    for entry @ &(load, class) in &loads {
        let Some(&next) = loaded.get(&key(entry, step)) else { continue };
        let Some(left) = room.checked_sub(class.words()) else { continue };
        *room = left;
        let (first, param) =
            (function.copy_load(&Access { delta: start, ..load }, each.preheader), function.new_value(class));
        function.add_param(each, param, first, next);
        function.take_inst(load.site);
        edits.replace(load.data, param);
    }
}

/// Moves the pointer up to the lowest access that is left, where a post-increment can reach it.
fn rebase(function: &mut Function, each: Loop, stream: &Induction) {
    let is_left = |site: &Site| site.inst(function).is_none_or(|inst| inst.op != Op::Undefined);
    let Some(accesses) = stream.accesses(function, each.uses(stream.value).filter(is_left)) else { return };
    let Some(lowest @ 1..) = accesses.iter().map(Access::displacement).min().flatten() else { return };
    let moved = accesses
        .iter()
        .map(|access| Some(Access { offset: access.offset_for(access.displacement()? - lowest)?, ..*access }));
    let Some(moved) = moved.collect::<Option<Vec<_>>>() else { return };
    if !each.analysis.is_used_once(stream.next) {
        return;
    }
    moved.iter().for_each(|access| access.write(function));
    function.set_start(each, stream.position, &stream.start.clone().plus(Invariant::Known(lowest)));
    function.redefine_after(each, stream.position, |emit, last| emit.op(Add, last, Arg::Imm(-lowest)));
}

/// The reverse, for a value that is needed again after the accumulators have delayed a trip: where main slots
/// are idle, a second load saves the registers that would hold it meanwhile.
pub fn rematerialise_loads(function: &mut Function, _: &Settings) {
    let (analysis, mut edits) = (Analysis::new(function), Edits::default());
    for each in analysis.hardware_loops() {
        let Some((load, user)) = needed_after_delay(function, each) else { continue };
        let (again, inst) = function.make_load(&load);
        for inst in &mut function[each.header].insts[user.at..] {
            inst.rename(&mut |value| *value = if *value == load.data { again } else { *value });
        }
        edits.insert(user, inst);
    }
    edits.apply(function);
}

/// Such a load, and its first use after the delay.
fn needed_after_delay(function: &Function, each: Loop) -> Option<(Access, Site)> {
    let insts = &function[each.header].insts;
    let delay = insts.iter().rposition(|inst| matches!(inst.op, Op::Delayed(Delayed::Axpy | Delayed::Mix)))?;
    let is_aux = |inst: &&Inst| {
        let computes = inst.memory.is_none() && matches!(inst.op, Op::Machine(_));
        computes && inst.results.iter().any(|&value| function.class(value) != Class::Main)
    };
    if insts.iter().filter(is_aux).count() <= 1 + insts.iter().filter(|inst| inst.memory.is_some()).count() {
        return None;
    }
    let first_effect = insts.iter().position(has_effect).unwrap_or(insts.len());
    (0..delay.min(first_effect)).find_map(|at| {
        let load = Access::at(function, Site { block: each.header, at })?;
        let (first, late) = (each.uses(load.data).next()?, each.uses(load.data).find(|user| user.at > delay)?);
        (first.at <= delay && late.at <= first_effect).then_some((load, late))
    })
}
