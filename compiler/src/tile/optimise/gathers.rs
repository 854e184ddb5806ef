//! Has the gathers of a hardware loop load its stream of offsets, by the forms of `patterns::gathers`.
//!
//! The loop then carries an offset that is one ahead. Lowering has left the last group of trips out of it, so that
//! the offset is there to be loaded.

use super::Settings;
use super::analysis::{Access, Analysis, Induction, Invariant, Loop};
use super::edit::Edits;
use crate::tile::mir::{Arg, Class, Function, Op};
use crate::tile::patterns::gathers::{gather, loads_offset};
use codelet_ir::isa::Opcode::{self, Add};

const OFFSET_BYTES: i32 = 2;

/// The load of one offset, and all its uses.
struct Offset {
    load: Access,
    gathers: Vec<Access>,
    /// The form that the last of them takes.
    fused: Opcode,
}

pub fn fuse_gathers(function: &mut Function, _: &Settings) {
    let (analysis, mut edits) = (Analysis::new(function), Edits::default());
    for each in analysis.hardware_loops() {
        for stream in each.streams(function) {
            if let Some(offsets) = offsets_of(function, each, &stream) {
                fuse(function, each, &stream, &offsets, &mut edits);
                break;
            }
        }
    }
    edits.apply(function);
}

/// The offsets of a trip, if it reads all those of the stream in order, and only gathers by them.
fn offsets_of(function: &Function, each: Loop, stream: &Induction) -> Option<Vec<Offset>> {
    let loads = stream.accesses(function, each.uses(stream.value))?;
    let steps_over_all = stream.step.known() == Some(OFFSET_BYTES * loads.len() as i32);
    if loads.is_empty() || !steps_over_all || !each.analysis.is_used_once(stream.next) {
        return None;
    }
    let offset = |(load, number): (Access, i32)| {
        if !loads_offset(load.site.inst(function)?)
            || !each.analysis.is_zero(load.base)
            || load.offset != Arg::Imm(number)
        {
            return None;
        }
        let (mut gathers, mut fused) = (Vec::new(), None);
        for &site in each.analysis.uses(load.data) {
            let access = Access::at(function, site)?;
            let (offset, form) = gather(site.inst(function)?, function.class(access.data))?;
            if offset != load.data || !each.is_invariant(access.base) {
                return None;
            }
            gathers.push(access);
            fused = Some(form);
        }
        Some(Offset { load, gathers, fused: fused? })
    };
    loads.into_iter().zip(0..).map(offset).collect()
}

fn fuse(function: &mut Function, each: Loop, stream: &Induction, offsets: &[Offset], edits: &mut Edits) {
    let start = function.args(each.preheader, each.header)[stream.position];
    let first = function.copy_load(&Access { delta: start, ..offsets[0].load }, each.preheader);
    let carried = function.new_value(Class::Main);
    let [mut pointer, mut offset] = [stream.value, carried];
    // Nothing writes the tables, so the gathers can move up to where their offset was loaded.
    for Offset { load, gathers, fused } in offsets {
        let (last, others) = gathers.split_last().expect("an offset has a gather");
        for other in others {
            Access { delta: offset, ..*other }.write(function);
            edits.insert(load.site, function.take_inst(other.site));
        }
        let displacement = Arg::Imm(last.displacement().expect("a gather has no index"));
        let table = function.at_end_of(each.preheader).op(Add, last.base, displacement);
        let mut inst = function.take_inst(last.site);
        (inst.op, inst.args) = (Op::Machine(*fused), [pointer.into(), table.into(), offset.into()][..].into());
        [pointer, offset] = [(); 2].map(|()| function.new_value(Class::Main));
        inst.results.extend([pointer, offset]);
        *function.inst_mut(load.site) = inst;
    }
    function.add_param(each, carried, first, offset);
    function.end_stream(each, stream.position, pointer);
    function.set_start(each, stream.position, &stream.start.clone().plus(Invariant::Known(OFFSET_BYTES)));
    // The group after the loop finds its first offset loaded.
    for &site in each.analysis.uses(stream.value).iter().filter(|site| !each.contains(site.block)) {
        if let Some(load) = Access::at(function, site)
            && is_same_load(&load, &offsets[0].load)
        {
            edits.replace(load.data, carried);
        }
    }
    function.redefine_after(each, stream.position, |emit, last| emit.op(Add, last, Arg::Imm(-OFFSET_BYTES)));
}

fn is_same_load(a: &Access, b: &Access) -> bool {
    (a.opcode, a.base, a.delta, a.offset) == (b.opcode, b.base, b.delta, b.offset) && a.memory.regions == 0
}
