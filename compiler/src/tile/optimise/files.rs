//! Chooses the register file of each loaded value, which depends on all its uses.

use super::Settings;
use super::analysis::{Access, Analysis, Site};
use super::edit::Edits;
use crate::tile::mir::{Arg, BlockId, Class, Function, Op, Value};
use codelet_ir::isa::Opcode::{Atom, Ld32, Ld64, Ldb16, Ldz16, Sort4x16lo, St32, Stm32};

pub fn choose_register_files(function: &mut Function, _: &Settings) {
    let (analysis, mut edits) = (Analysis::new(function), Edits::default());
    for &block in &analysis.graph.order {
        for at in 0..function[block].insts.len() {
            match Access::at(function, Site { block, at }) {
                Some(load) if load.opcode == Ld32 => move_word(function, &analysis, load.data, &mut edits),
                Some(load) if load.opcode == Ldz16 => move_half(function, &analysis, &load, &mut edits),
                Some(load) if load.opcode == Ld64 => move_pair(function, &analysis, &load, &mut edits),
                _ => {}
            }
        }
    }
    edits.apply(function);
}

/// A word that is loaded only to cross to the other file is loaded there. One that is only stored again goes
/// through an aux register, of which integer code has plenty.
fn move_word(function: &mut Function, analysis: &Analysis, word: Value, edits: &mut Edits) {
    let (crossing, other) = match function.class(word) {
        Class::Main => (Op::ToAux, Class::Aux),
        _ => (Op::Machine(Atom), Class::Main),
    };
    let mut copies = Vec::new();
    for &site in analysis.uses(word) {
        match site.inst(function) {
            Some(inst) if inst.op == crossing => copies.push(site),
            Some(inst) if inst.op == Op::Machine(St32) && !inst.args[1..].contains(&word.into()) => {}
            _ => return,
        }
    }
    if other == Class::Aux || !copies.is_empty() {
        function.classes[word.index()] = other;
        copies.into_iter().for_each(|copy| edits.replace(function.take_inst(copy).results[0], word));
    }
}

/// A pair whose words both cross is loaded word by word.
fn move_pair(function: &mut Function, analysis: &Analysis, load: &Access, edits: &mut Edits) {
    let crossing = |&site: &Site| {
        let part = site.inst(function)?;
        let (Op::Part(word), Arg::Imm(pairs @ 0..2000)) = (part.op, load.offset) else { return None };
        let &[copy] = analysis.uses(part.results[0]) else { return None };
        (copy.inst(function)?.op == Op::Machine(Atom)).then_some((copy, Arg::Imm(2 * pairs + i32::from(word))))
    };
    let Some(copies) = analysis.uses(load.data).iter().map(crossing).collect::<Option<Vec<_>>>() else { return };
    for (copy, offset) in copies {
        let (word, inst) = function.make_load(&Access { opcode: Ld32, offset, ..*load });
        function.classes[word.index()] = Class::Main;
        edits.insert(load.site, inst);
        edits.replace(function.take_inst(copy).results[0], word);
    }
}

/// The same for a 16-bit number, which the aux file can only load into both halves.
fn move_half(function: &mut Function, analysis: &Analysis, load: &Access, edits: &mut Edits) {
    let uses = analysis.uses(load.data);
    if !uses.iter().all(|site| site.inst(function).is_some_and(|inst| inst.op == Op::ToAux)) {
        return;
    }
    function.inst_mut(load.site).op = Op::Machine(Ldb16);
    function.classes[load.data.index()] = Class::Aux;
    let (zero, inst) = function.make(Op::Const(0), Class::Aux, &[], function[load.site.block].at);
    edits.insert(Site { block: BlockId::ENTRY, at: 0 }, inst);
    for &site in uses {
        let user = function.inst_mut(site);
        (user.op, user.args) = (Op::Machine(Sort4x16lo), [load.data.into(), zero.into()][..].into());
    }
}

/// A store from a main register takes an index only in a form of its own.
pub fn legalise_stores(function: &mut Function, _: &Settings) {
    let classes = &function.classes;
    for inst in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        if let (Op::Machine(St32), &[Arg::Value(data), _, _, Arg::Value(_)]) = (inst.op, &inst.args[..])
            && classes[data.index()] == Class::Main
        {
            inst.op = Op::Machine(Stm32);
            inst.args.remove(2);
        }
    }
}
