//! Makes one instruction of a gather by a 16-bit byte offset and the load of the next offset.

use super::index::{Index, Plain};
use crate::tile::mir::{Arg, BlockId, Class, Function, Inst, Op};
use crate::tile::patterns::gathers::with_next_offset;
use codelet_ir::isa::Opcode::*;

pub fn load_offsets_alongside(function: &mut Function) {
    let index = Index::new(function);
    for &id in &index.graph.order {
        for position in 0..function[id].repeat().map_or(0, |repeat| repeat.next.len()) {
            if fuse(function, &index, id, position).is_some() {
                break;
            }
        }
    }
}

/// Rewrites the stream at `position`, if a trip reads its offsets in order and only gathers by them.
fn fuse(function: &mut Function, index: &Index, id: BlockId, position: usize) -> Option<()> {
    let block = &function[id];
    let (pointer, next) = (block.params[position], block.repeat()?.next[position]);
    let loads: Vec<&Inst> = block
        .insts
        .iter()
        .filter(|inst| inst.results[..] != [next] && inst.uses().any(|used| used == pointer))
        .collect();
    let mut gathers = Vec::new();
    for (load, lane) in loads.iter().zip(0..) {
        let is_offset = load.op == Op::Machine(Ldz16) && load.memory?.may_accompany;
        (is_offset && index.is_zero(load.args[0]) && load.args[Plain::of(load)?.offset()] == Arg::Imm(lane))
            .then_some(())?;
        let [(_, at)] = index.uses[load.results[0].index()][..] else { return None };
        let gather = block.insts.get(at).filter(|gather| gather.memory.is_some_and(|memory| memory.may_accompany))?;
        gathers.push((at, with_next_offset(gather, function.class(*gather.results.first()?), load.results[0])?));
    }
    let steps_over_all = index.increment(next, pointer)? == Arg::Imm(2 * loads.len() as i32);
    (steps_over_all && gathers.is_sorted_by_key(|gather| gather.0) && index.uses[next.index()].len() == 1)
        .then_some(())?;

    let (preheader, mut first) = (index.preheader(id), (*loads.first()?).clone());
    let (add, first_operands) = (Op::Machine(Add), first.args.clone());
    let start = function.args_mut(preheader, id)[position];
    (first.results[0], first.args[1]) = (function.new_value(Class::Main), start.into());
    function.args_mut(preheader, id).push(first.results[0]);
    function[preheader].insts.push(first);
    function.args_mut(preheader, id)[position] =
        function.append(preheader, add, Class::Main, &[start.into(), Arg::Imm(2)]);
    let mut state = [pointer, function.new_value(Class::Main)];
    function[id].params.push(state[1]);
    for (at, opcode) in gathers {
        let new = state.map(|_| function.new_value(Class::Main));
        let gather = &mut function[id].insts[at];
        (gather.op, gather.args) = (Op::Machine(opcode), [state[0].into(), gather.args[0], state[1].into()][..].into());
        gather.results.extend(new);
        state = new;
    }
    function.args_mut(id, id)[position] = state[0];
    function.streams_mut(id).retain(|&stream| stream != position);
    function.args_mut(id, id).push(state[1]);
    // The group after the loop finds its first offset loaded.
    let (after, offset) = (function[id].exit.edges()[0].to, function[id].params[function[id].params.len() - 1]);
    let is_first = |inst: &&Inst| inst.op == Op::Machine(Ldz16) && inst.args[..] == first_operands[..];
    let same = function[after].insts.iter().filter(is_first).map(|inst| (inst.results[0], offset)).collect();
    function.replace_uses(&same);
    function.redefine_after(id, pointer, |function, emit| emit(function, Add, &[pointer.into(), Arg::Imm(-2)]));
    Some(())
}
