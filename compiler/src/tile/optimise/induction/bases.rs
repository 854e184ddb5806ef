//! Chooses how an address is split between an invariant base and the pointer that advances.

use crate::tile::mir::{Arg, Function, Op, Value};
use crate::tile::optimise::Settings;
use crate::tile::optimise::analysis::{Access, Analysis, Induction, Invariant};
use codelet_ir::isa::Opcode::{Add, Mul, Shl};

/// Each base holds a register.
const MOST_SPLIT_STREAMS: usize = 4;

/// The accesses through a pointer, if nothing else needs its value, in the loop or after it.
fn only_accesses(function: &Function, analysis: &Analysis, pointer: &Induction) -> Option<Vec<Access>> {
    if !analysis.is_used_once(pointer.next) {
        return None;
    }
    pointer.accesses(function, analysis.uses(pointer.value).iter().copied())
}

/// In a loop of branches, an offset that only ever goes with one base starts at that base, which frees a register.
pub fn absorb_bases(function: &mut Function, _: &Settings) {
    let analysis = Analysis::new(function);
    for each in analysis.loops().filter(|each| !each.is_hardware) {
        for offset in each.inductions(function) {
            let Some(accesses) = only_accesses(function, &analysis, &offset) else { continue };
            let Some(&Access { base, .. }) = accesses.first() else { continue };
            let is_at_hand = analysis.home(base).is_some_and(|home| analysis.graph.dominates(home, each.preheader));
            if !is_at_hand || accesses.iter().any(|access| access.base != base) {
                continue;
            }
            function.set_start(each, offset.position, &offset.start.plus(analysis.invariant(base)));
            let zero = function.at_end_of(each.preheader).value(Arg::Imm(0));
            accesses.into_iter().for_each(|access| Access { base: zero, ..access }.write(function));
        }
    }
}

/// The reverse, for a hardware loop that runs once: a stream that starts at `origin + offset` takes the origin
/// as its base, which saves the addition.
pub fn split_bases(function: &mut Function, _: &Settings) {
    let analysis = Analysis::new(function);
    for each in analysis.hardware_loops().filter(|each| analysis.loop_around(each.preheader).is_none()) {
        // A `pace` instruction has no base.
        if function[each.header].params.len() > MOST_SPLIT_STREAMS || !function.repeat_mut(each).apart.is_empty() {
            continue;
        }
        for stream in each.streams(function) {
            let Some((origin, offset)) = origin_and_offset(&analysis, &stream.start) else { continue };
            let Some(accesses) = only_accesses(function, &analysis, &stream) else { continue };
            if accesses.iter().all(|access| analysis.is_zero(access.base)) {
                accesses.into_iter().for_each(|access| Access { base: origin, ..access }.write(function));
                function.set_start(each, stream.position, &Invariant::Value(offset));
            }
        }
    }
}

/// The two terms of `start`, if the offset is made for it alone, so that the loop may overwrite it.
fn origin_and_offset(analysis: &Analysis, start: &Invariant) -> Option<(Value, Value)> {
    let &Invariant::Value(start) = start else { return None };
    let is_offset =
        |term: Value| analysis.is_used_once(term) && matches!(analysis.op(term), Some(Op::Machine(Shl | Mul)));
    match analysis.binary(start)? {
        _ if !analysis.is_used_once(start) => None,
        (Add, Arg::Value(offset), Arg::Value(origin)) | (Add, Arg::Value(origin), Arg::Value(offset))
            if is_offset(offset) =>
        {
            Some((origin, offset))
        }
        _ => None,
    }
}
