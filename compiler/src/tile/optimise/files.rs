//! Small rewrites that depend on every use of a value: which register file it belongs in, and fused draws.

use super::index::Index;
use crate::tile::mir::{Arg, BlockId, Class, Function, Op};
use codelet_ir::isa::{Opcode, State};
use rustc_hash::FxHashMap;

const LOAD: Op = Op::Machine(Opcode::Ld32);
const STORE: Op = Op::Machine(Opcode::St32);

/// A word that is loaded only to cross to the other file is loaded there. One that is only stored again goes
/// through an aux register, of which integer code has plenty.
pub fn load_into_the_right_file(function: &mut Function) {
    let index = Index::new(function);
    let mut same = FxHashMap::default();
    let loads = function.blocks.iter().flat_map(|block| &block.insts).filter(|inst| inst.op == LOAD);
    for value in loads.map(|inst| inst.results[0]).collect::<Vec<_>>() {
        let (crossing, other) = match function.class(value) {
            Class::Main => (Op::ToAux, Class::Aux),
            _ => (Op::Machine(Opcode::Atom), Class::Main),
        };
        let mut crossed = Vec::new();
        let may_move =
            index.uses[value.index()].iter().all(|&(block, position)| match function[block].insts.get(position) {
                Some(inst) if inst.op == crossing => {
                    crossed.push(inst.results[0]);
                    true
                }
                Some(inst) => inst.op == STORE && !inst.args[1..].contains(&Arg::Value(value)),
                None => false,
            });
        if may_move && (other == Class::Aux || !crossed.is_empty()) {
            function.classes[value.index()] = other;
            same.extend(crossed.into_iter().map(|copy| (copy, value)));
        }
    }
    function.replace_uses(&same);
}

/// A store from a main register takes an index only in a form of its own.
pub fn store_from_main(function: &mut Function) {
    let classes = &function.classes;
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts).filter(|inst| inst.op == STORE) {
        if let [Arg::Value(data), _, _, Arg::Value(_)] = inst.args[..]
            && classes[data.index()] == Class::Main
        {
            inst.op = Op::Machine(Opcode::Stm32);
            inst.args.remove(2);
        }
    }
}

/// `rmask` of all ones, used only to mask something else, can mask that directly.
pub fn mask_by_drawing(function: &mut Function) {
    let index = Index::new(function);
    let draws = |op: Op| matches!(op, Op::Machine(opcode) if opcode.hidden_writes().intersects(State::GENERATOR));
    for id in function.block_ids() {
        let insts = &mut function[id].insts;
        for at in 0..insts.len() {
            let draw = insts[at].clone();
            let is_mask = matches!(draw.op, Op::Machine(Opcode::F16v4rmask | Opcode::F32v2rmask));
            let Some(&[(block, user)]) = draw.results.first().map(|mask| &index.uses[mask.index()][..]) else {
                continue;
            };
            let is_and = block == id && insts.get(user).is_some_and(|inst| inst.op == Op::Machine(Opcode::And64));
            if is_mask && is_and && !insts[at + 1..user].iter().any(|inst| draws(inst.op)) {
                let masked = insts[user].args[usize::from(insts[user].args[0] == Arg::Value(draw.results[0]))];
                (insts[user].op, insts[user].args) = (draw.op, [masked, draw.args[1]][..].into());
                (insts[at].op, insts[at].args) = (Op::Undefined, Default::default());
            }
        }
    }
}

/// The same for a 16-bit number, which the aux file can only load into both halves.
pub fn load_halves_into_aux(function: &mut Function) {
    let (index, mut zeros) = (Index::new(function), Vec::new());
    for id in function.block_ids() {
        for at in 0..function[id].insts.len() {
            let load = &function[id].insts[at];
            let Some(&value) = load.results.first().filter(|_| load.op == Op::Machine(Opcode::Ldz16)) else { continue };
            let uses = &index.uses[value.index()];
            if !uses.iter().all(|&(block, at)| function[block].insts.get(at).is_some_and(|inst| inst.op == Op::ToAux)) {
                continue;
            }
            (function[id].insts[at].op, function.classes[value.index()]) = (Op::Machine(Opcode::Ldb16), Class::Aux);
            let zero = function.make(Op::Const(0), Class::Aux, &[], function[id].at);
            for &(block, at) in uses {
                let user = &mut function[block].insts[at];
                (user.op, user.args) = (Op::Machine(Opcode::Sort4x16lo), [value.into(), zero.0.into()][..].into());
            }
            zeros.push(zero.1);
        }
    }
    function[BlockId::ENTRY].insts.splice(0..0, zeros);
}
