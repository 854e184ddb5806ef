//! Predictive commoning: keeps what one trip of a hardware loop loaded for the next trip, which would load it again.
//!
//! Stencils gain from this, and so do skewed streams, whose groups each take two aligned loads.

use super::Settings;
use super::analysis::{Access, Analysis, Induction, Invariant, Loop, Site, has_effect};
use super::edit::Edits;
use crate::tile::mir::{Arg, Class, Delayed, Function, Inst, Op, Value};
use codelet_ir::isa::Opcode::Add;
use rustc_hash::{FxHashMap, FxHashSet};

/// The most registers that a loop may carry such values in.
const CARRIED_WORDS: u32 = 4;

pub fn carry_loads(function: &mut Function, settings: &Settings) {
    let (analysis, mut edits) = (Analysis::new(function), Edits::default());
    for each in analysis.hardware_loops() {
        let slots = each.slots(function, settings.options.target, &FxHashMap::default());
        let (mut room, mut excess) = (CARRIED_WORDS, slots.main as i32 - slots.aux as i32);
        for stream in each.streams(function) {
            let before = room;
            for (loaded, next) in reloaded(function, each, &stream) {
                // Keeping a value past the load of the next takes a copy, in the lane of its file.
                let (class, saved) = (function.class(loaded.value), loaded.loads.len() as i32);
                if class.words() <= room && excess > i32::from(class != Class::Main) {
                    (room, excess) = (room - class.words(), excess - saved - i32::from(class != Class::Main));
                    carry(function, each, &stream, &loaded, next, &mut edits);
                }
            }
            if room < before {
                rebase(function, each, &stream);
            }
        }
    }
    edits.apply(function);
}

/// What one load gives, or the pair that the words of two make.
struct Loaded {
    value: Value,
    loads: Vec<Access>,
}

/// What a trip loads from the stream although the trip before had it, each with the value that it was then.
fn reloaded(function: &Function, each: Loop, stream: &Induction) -> Vec<(Loaded, Value)> {
    let Some(step @ 1..) = stream.step.known() else { return Vec::new() };
    let has_trips = function[each.header].repeat().is_some_and(|repeat| repeat.trips.0 > 0);
    let stored = each.stored_regions(function);
    let may_go_first = |load: &Access| {
        let is_unchanged = !load.is_store && load.memory.regions & stored == 0;
        is_unchanged
            && load.delta == stream.value
            && each.is_invariant(load.base)
            && (has_trips || load.memory.read_ahead > 0)
    };
    let loads = each.uses(stream.value).filter_map(|site| Access::through(function, site, stream.value));
    let loads: Vec<Access> = loads.filter(may_go_first).collect();
    let mut all = Vec::new();
    for inst in function[each.header].insts.iter().filter(|inst| inst.op == Op::Join) {
        let own =
            |word: Value| loads.iter().find(|load| load.data == word && each.analysis.is_used_once(word)).copied();
        let words: Option<Vec<Access>> = inst.uses().map(own).collect();
        all.extend(words.map(|loads| Loaded { value: inst.results[0], loads }));
    }
    all.extend(loads.iter().map(|&load| Loaded { value: load.data, loads: vec![load] }));
    let key = |loaded: &Loaded, further: i32| {
        let place = |load: &Access| (load.opcode, load.base, load.displacement().map(|bytes| bytes + further));
        (function.class(loaded.value), loaded.loads.iter().map(place).collect::<Vec<_>>())
    };
    let values: FxHashMap<_, _> = all.iter().rev().map(|loaded| (key(loaded, 0), loaded.value)).collect();
    let mut taken = FxHashSet::default();
    let found = all.into_iter().filter_map(|loaded| {
        let next = *values.get(&key(&loaded, step))?;
        loaded.loads.iter().all(|load| taken.insert(load.data)).then_some((loaded, next))
    });
    found.collect()
}

fn carry(function: &mut Function, each: Loop, stream: &Induction, loaded: &Loaded, next: Value, edits: &mut Edits) {
    let (start, class) = (function.args(each.preheader, each.header)[stream.position], function.class(loaded.value));
    let copy = |load: &Access| function.copy_load(&Access { delta: start, ..*load }, each.preheader);
    let first = match loaded.loads.iter().map(copy).collect::<Vec<_>>()[..] {
        [low, high] => {
            function.take_inst(each.analysis.site(loaded.value).expect("a join is an instruction"));
            function.append(each.preheader, Op::Join, class, &[low.into(), high.into()])
        }
        ref only => only[0],
    };
    let param = function.new_value(class);
    function.add_param(each, param, first, next);
    loaded.loads.iter().for_each(|load| drop(function.take_inst(load.site)));
    edits.replace(loaded.value, param);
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
