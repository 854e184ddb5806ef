//! Imports one instruction.

use super::super::code::File;
use super::super::op::{Claim, Kind, Op, Operand, Place, Source};
use super::facts::fits_one_instruction;
use super::{Importer, file_of, zero_of};
use crate::tile::mir::{self, Arg, BlockId, Inst, Value};
use codelet_ir::isa::{Broadcast, Immediate, Lane, Opcode, Reg, Role};
use codelet_ir::types::Position;

impl Importer<'_> {
    pub(super) fn inst(&mut self, block: BlockId, index: usize) {
        let inst = &self.function[block].insts[index];
        if inst.results.first().is_some_and(|result| self.is_absorbed[result.index()]) {
            return;
        }
        if let mir::Op::Machine(opcode) = inst.op {
            let op = self.machine(opcode, inst, Source { block, index: index as u32 });
            return self.emit(op);
        }
        let (result, at) = (inst.results[0], inst.at);
        let class = self.function.class(result);
        let args: Vec<Value> = inst.uses().collect();
        let place = match (inst.op, zero_of(class)) {
            (mir::Op::Const(0) | mir::Op::Undefined, Some(zero)) => zero,
            (mir::Op::VertexBase, _) => Place::of(Reg::VERTEX_BASE),
            (mir::Op::Part(offset), _) => self.place(args[0]).part(offset, class.words() as u8),
            (mir::Op::Locals, _) if matches!(self.frame.locals(), (_, 0, false)) => Place::of(self.frame.locals().0),
            _ => self.place(result),
        };
        self.places[result.index()] = Some(place);
        match inst.op {
            _ if !place.is_virtual() => {}
            mir::Op::Const(bits) => self.hoisted(|this| this.constant(place, bits, at)),
            mir::Op::Undefined => self.hoisted(|this| this.emit(Op::undefine(place))),
            mir::Op::Locals => {
                let (base, offset, is_past_spills) = self.frame.locals();
                let kind = if is_past_spills { Kind::LocalsAddress } else { Kind::Plain };
                self.hoisted(|this| this.emit(Op::add(place, Place::of(base), offset, at).with_kind(kind)));
            }
            mir::Op::Join => self.join(block, place, &args, at),
            mir::Op::ToAux => self.through_memory(place, &args, at),
            mir::Op::Delayed(delayed) => self.delayed(delayed, place, &args, at),
            mir::Op::Machine(_) | mir::Op::VertexBase | mir::Op::Part(_) => {}
        }
    }

    pub(super) fn machine(&mut self, opcode: Opcode, inst: &Inst, source: Source) -> Op {
        let (mut results, mut args) = (inst.results.iter().copied(), inst.args.iter().copied());
        let mut operands = Vec::new();
        for form in &opcode.forms()[0].operands {
            let role = form.reg().map_or(Role::Read, |reg| reg.role);
            let result = role.writes().then(|| results.next()).flatten().map(|result| self.place(result));
            operands.extend(match (result, role.reads().then(|| args.next()).flatten()) {
                (Some(result), Some(Arg::Value(old))) => {
                    self.assign(result, old, inst.at);
                    Some(Operand::Update(result))
                }
                (Some(result), _) => Some(Operand::Write(result)),
                (None, arg) => arg.map(|arg| self.source(opcode, arg)),
            });
        }
        let is_aux = |value: Value| file_of(self.function.class(value)) == File::Aux;
        let mut values = inst.results.iter().copied().chain(inst.uses()).peekable();
        let lane = if values.peek().is_some() && values.all(is_aux) { Lane::Aux } else { Lane::Main };
        let claim = if inst.memory.is_some() { Claim::Access(source, [None; 2]) } else { Claim::None };
        let may_see_junk = self.facts.sees_junk(inst);
        Op { memory: inst.memory, claim, may_see_junk, ..Op::new(lane, opcode, operands, inst.at) }
    }

    fn source(&mut self, opcode: Opcode, arg: Arg) -> Operand {
        match arg {
            Arg::Value(value) => Operand::Read(self.place(value)),
            Arg::BroadcastLow(value) => {
                let kind = if opcode.takes_broadcast(Broadcast::Word) { Broadcast::Word } else { Broadcast::Low };
                Operand::Broadcast(self.place(value), kind)
            }
            Arg::BroadcastHigh(value) => Operand::Broadcast(self.place(value), Broadcast::High),
            Arg::Imm(number) => Operand::Imm(number),
        }
    }

    pub(super) fn constant(&mut self, to: Place, bits: u32, at: Position) {
        let file = self.code.vars.file(to.cell());
        let zero = if file == File::Main { Place::MZERO } else { Place::AZERO };
        let op = |opcode, operands: &[Operand]| Op::new(file.lane(), opcode, operands.iter().copied(), at);
        let (write, number) = (Operand::Write(to), bits as i32);
        if bits == 0 && to.width == 2 {
            self.copy(to, Place::AZEROS, at);
        } else if to.width > 1 {
            let half = to.width / 2;
            self.constant(to.part(0, half), bits, at);
            if bits == 0 || (half == 1 && fits_one_instruction(bits, false)) {
                self.constant(to.part(half, half), bits, at);
            } else {
                self.copy(to.part(half, half), to.part(0, half), at);
            }
        } else if Immediate::Address.accepts(number) {
            self.emit(op(Opcode::Setzi, &[write, Operand::Imm(number)]));
        } else if fits_one_instruction(bits, file == File::Main) {
            let opcode = if Immediate::High12.accepts(number) { Opcode::Or } else { Opcode::Add };
            self.emit(op(opcode, &[write, Operand::Read(zero), Operand::Imm(number)]));
        } else {
            let low = self.code.vars.fresh(file, 1);
            self.constant(low, bits & 0xF_FFFF, at);
            self.emit(op(Opcode::Or, &[write, Operand::Read(low), Operand::Imm(number & !0xF_FFFF)]));
        }
    }

    fn join(&mut self, block: BlockId, to: Place, halves: &[Value], at: Position) {
        let moved = |half: &Value| {
            let inst = self.facts.inst(*half).filter(|inst| inst.op == mir::Op::ToAux)?;
            inst.args[0].value().filter(|_| self.facts.use_count(*half) == 1 && self.facts.block_of(*half) == block)
        };
        // One load serves both halves, and the two that were emitted for them are dead.
        if let Some(words) = halves.iter().map(moved).collect::<Option<Vec<Value>>>() {
            return self.through_memory(to, &words, at);
        }
        let width = to.width / 2;
        for (&half, offset) in halves.iter().zip([0, width]) {
            let is_invariant = self.facts.block_of(half) != block
                || matches!(self.facts.op(half), Some(mir::Op::Const(_) | mir::Op::Undefined));
            if is_invariant {
                self.hoisted(|this| this.assign(to.part(offset, width), half, at));
            } else {
                self.assign(to.part(offset, width), half, at);
            }
        }
    }

    fn through_memory(&mut self, to: Place, words: &[Value], at: Position) {
        let slot = self.code.vars.fresh(File::Frame, to.width);
        for (&word, offset) in words.iter().zip(0..) {
            let from = self.place(word);
            self.emit(Op::store_slot(slot.part(offset, 1), from, false, at));
        }
        self.emit(Op::load_slot(to, slot, false, at));
    }
}
