//! Frees a loop that only notes where something happened, as `argmax` does, from counting its trips.
//!
//! It notes a stream's pointer instead, and turns that into an index afterwards. The test of one trip is known
//! only once the next has loaded, so each trip notes the outcome of the trip before.

use super::index::{Index, Plain, has_effect};
use crate::tile::mir::{Arg, BlockId, Class, Function, Op};
use codelet_ir::isa::Opcode::*;

pub fn note_positions_by_pointer(function: &mut Function) {
    let index = Index::new(function);
    for &id in index.graph.order.iter().filter(|&&id| function[id].repeat().is_some()).collect::<Vec<_>>() {
        (0..function[id].insts.len()).any(|at| rewrite(function, &index, id, at).is_some());
    }
}

fn rewrite(function: &mut Function, index: &Index, id: BlockId, at: usize) -> Option<()> {
    let preheader = index.preheader(id);
    let starts = function.args_mut(preheader, id).clone();
    let (block, next) = (&function[id], &function[id].repeat()?.next);
    let select = Some(&block.insts[at]).filter(|inst| inst.op == Op::Machine(Movnz))?;
    let position = |arg: Arg| block.params.iter().position(|&param| arg == param.into());
    let uses_inside =
        |position: usize| index.uses[block.params[position].index()].iter().filter(|site| site.0 == id).count();
    let (noted, test, counter) = (position(select.args[0])?, select.args[1].value()?, position(select.args[2])?);
    let only_counts = index.increment(next[counter], block.params[counter])? == Arg::Imm(1)
        && index.uses[block.params[counter].index()].len() == 2
        && index.uses[next[counter].index()].len() == 1;
    let only_notes =
        next[noted] == select.results[0] && uses_inside(noted) == 1 && index.uses[next[noted].index()].len() == 1;
    (only_counts && only_notes && starts[noted] == starts[counter]).then_some(())?;
    let (load, plain, stream) = block.insts[..at].iter().enumerate().find_map(|(at, inst)| {
        let plain = Plain::of(inst).filter(|plain| !has_effect(inst) && inst.args[plain.offset()] == Arg::Imm(0))?;
        let stream = position(inst.args[plain.delta()]).filter(|&stream| uses_inside(stream) == 2)?;
        (index.increment(next[stream], block.params[stream])? == Arg::Imm(plain.width)).then_some((at, plain, stream))
    })?;
    let (old, pointer, first) = (block.params[noted], block.params[stream], starts[stream]);

    let zero = function.append(preheader, Op::Const(0), Class::Main, &[]);
    let origin = function.append(preheader, Op::Machine(Add), Class::Main, &[first.into(), Arg::Imm(2 * plain.width)]);
    function.args_mut(preheader, id)[noted] = origin;
    function.args_mut(preheader, id).push(zero);
    let [stepped, pending] = [(); 2].map(|()| function.new_value(Class::Main));
    function.args_mut(id, id)[stream] = stepped;
    function.streams_mut(id).retain(|&other| other != stream);
    function.args_mut(id, id).push(test);
    let block = &mut function[id];
    block.params.push(pending);
    (block.insts[load].op, block.insts[load].args[plain.offset()]) = (Op::Machine(plain.stepping), Arg::Imm(1));
    block.insts[load].results.push(stepped);
    block.insts[at].args[1..].copy_from_slice(&[pending.into(), stepped.into()]);
    block.insts[load + 1..=at].rotate_right(1);
    function.redefine_after(id, old, |function, emit| {
        let beyond = emit(function, Add, &[pointer.into(), Arg::Imm(plain.width)]);
        let last = emit(function, Movnz, &[old.into(), pending.into(), beyond.into()]);
        let bytes = emit(function, Sub, &[last.into(), origin.into()]);
        let trips = emit(function, Shr, &[bytes.into(), Arg::Imm(plain.width.ilog2() as i32)]);
        emit(function, Add, &[trips.into(), starts[counter].into()])
    });
    Some(())
}
