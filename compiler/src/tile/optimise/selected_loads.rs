//! Turns a select between two loads into one load from a selected address.
//!
//! Where the two addresses keep their distance from trip to trip, one instruction makes that distance or zero of the
//! test, and an access adds it to its address for nothing. A trip then has one load less.

use super::Settings;
use super::analysis::{Access, Analysis, Induction, Invariant, Loop, Site, has_effect};
use super::edit::Edits;
use crate::tile::mir::{Arg, Function, Inst, Memory, Op, Value};
use codelet_ir::isa::Opcode::{self, *};

pub fn select_addresses(function: &mut Function, _: &Settings) {
    let (analysis, mut edits) = (Analysis::new(function), Edits::default());
    for each in analysis.loops() {
        let inductions = each.inductions(function);
        for &block in each.blocks.iter().filter(|&&block| analysis.are_in_one_loop(block, each.header)) {
            let mut last_store = None;
            for site in (0..function[block].insts.len()).map(|at| Site { block, at }) {
                let inst = &function[block].insts[site.at];
                if inst.memory.is_some() && has_effect(inst) {
                    last_store = Some(site);
                } else if let Some(select) = Select::at(function, each, site, &inductions)
                    && [select.yes, select.no]
                        .iter()
                        .all(|load| load.memory.regions == 0 || last_store < Some(load.site))
                {
                    select.rewrite(function, each, site, &mut edits);
                }
            }
        }
    }
    edits.apply(function);
}

struct Select {
    test: Value,
    /// Gives its other operand if the test holds, and otherwise zero.
    gate: Opcode,
    yes: Access,
    no: Access,
    /// From the address of `no` to that of `yes`.
    distance: Invariant,
}

impl Select {
    fn at(function: &Function, each: Loop, site: Site, inductions: &[Induction]) -> Option<Select> {
        let (analysis, inst) = (each.analysis, site.inst(function)?);
        let (Op::Machine(Movnz), &[Arg::Value(no), Arg::Value(test), Arg::Value(yes)]) = (inst.op, &inst.args[..])
        else {
            return None;
        };
        let load = |value: Value| {
            let load = Access::at(function, analysis.site(value)?)?;
            // The select of an earlier rewrite has become a load that the analysis has not seen.
            let is_old = analysis.op(value) == Some(Op::Machine(load.opcode));
            (is_old && load.site.block == site.block && analysis.is_used_once(value)).then_some(load)
        };
        let (yes, no) = (load(yes)?, load(no)?);
        let difference = each.address(&yes).combine(Sub, each.address(&no));
        let has_room = analysis.is_zero(no.base) || analysis.is_zero(no.delta);
        if yes.opcode != no.opcode || !has_room || difference.step(inductions)? != Invariant::ZERO {
            return None;
        }
        Some(Select {
            test,
            gate: gate_for(function, analysis, test)?,
            yes,
            no,
            distance: difference.start(inductions)?,
        })
    }

    fn rewrite(&self, function: &mut Function, each: Loop, site: Site, edits: &mut Edits) {
        let distance = function.at_end_of(each.preheader).invariant(&self.distance);
        let further = edits.before(function, site).op(self.gate, self.test, distance);
        // It cannot read ahead: a test from past the end could send it anywhere.
        let memory = Memory { regions: self.yes.memory.regions | self.no.memory.regions, ..Memory::default() };
        let mut load = Access { memory, ..self.no };
        if each.analysis.is_zero(load.base) {
            load.base = further;
        } else {
            load.delta = further;
        }
        let (_, load) = function.make_load(&load);
        let select = function.inst_mut(site);
        *select = Inst { results: select.results.clone(), ..load };
    }
}

/// `mul` for a test that is 0 or 1, and `and` for one that is all zeros or all ones.
fn gate_for(function: &Function, analysis: &Analysis, test: Value) -> Option<Opcode> {
    let inst = analysis.site(test)?.inst(function)?;
    let Op::Machine(opcode) = inst.op else { return None };
    match opcode {
        Cmpeq | Cmpne | Cmpult | Cmpslt => Some(Mul),
        And if inst.args[1] == Arg::Imm(1) => Some(Mul),
        Ldz8 if inst.memory?.holds_bools => Some(Mul),
        Atom => match analysis.op(inst.args[0].value()?)? {
            Op::Machine(F32cmpeq | F32cmpne | F32cmplt | F32cmple | F32cmpgt | F32cmpge) => Some(And),
            _ => None,
        },
        _ => None,
    }
}
