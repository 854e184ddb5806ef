//! The rules that one instruction keeps by itself: its operands and its memory note.

use super::super::STOP;
use super::super::{Arg, Class, Function, Inst, Op, Value};
use super::{Broken, require};
use codelet_ir::isa::{self, Broadcast, Form, Mode, OperandForm, RegForm, State};
use codelet_ir::target::Target;
use smallvec::SmallVec;

pub fn verify(function: &Function, inst: &Inst, target: Target) -> Result<(), Broken> {
    let Op::Machine(opcode) = inst.op else {
        require(fits_pseudo_instruction(function, inst), Broken::Operands)?;
        return require(inst.memory.is_none(), Broken::MemoryNote);
    };
    require(opcode.class() != isa::Class::Control, Broken::Control)?;
    let mut forms = opcode
        .forms()
        .iter()
        .filter(|form| form.exists_on(target) && (form.mode != Mode::Supervisor || opcode == STOP));
    require(forms.any(|form| fits_form(function, inst, form)), Broken::Operands)?;
    let is_store = opcode.hidden_writes().intersects(State::MEMORY);
    let is_access = is_store || opcode.hidden_reads().intersects(State::MEMORY);
    require(is_access == inst.memory.is_some(), Broken::MemoryNote)?;
    match inst.memory {
        Some(memory) if is_store => require(memory.regions != 0 && memory.read_ahead == 0, Broken::StoreNote),
        _ => Ok(()),
    }
}

fn fits_form(function: &Function, inst: &Inst, form: &Form) -> bool {
    let fits = |value: Value, reg: RegForm| Class::of(reg.file, reg.width) == Some(function.class(value));
    let (mut results, mut args) = (inst.results.iter().copied(), inst.args.iter().copied());
    let fits_operand = |&operand: &OperandForm| {
        let reg = match operand {
            OperandForm::Imm(range) => return matches!(args.next(), Some(Arg::Imm(number)) if range.accepts(number)),
            OperandForm::Reg(reg) => reg,
        };
        if reg.role.writes() && !results.next().is_some_and(|result| fits(result, reg)) {
            return false;
        }
        if !reg.role.reads() {
            return true;
        }
        match (args.next(), reg.broadcast) {
            (Some(Arg::Value(value)), None)
            | (Some(Arg::BroadcastLow(value)), Some(Broadcast::Word | Broadcast::Low))
            | (Some(Arg::BroadcastHigh(value)), Some(Broadcast::High)) => fits(value, reg),
            _ => false,
        }
    };
    form.operands.iter().all(fits_operand) && results.next().is_none() && args.next().is_none()
}

fn fits_pseudo_instruction(function: &Function, inst: &Inst) -> bool {
    use Class::*;
    let [result] = inst.results[..] else { return false };
    if !inst.args.iter().all(|arg| matches!(arg, Arg::Value(_))) {
        return false;
    }
    let args: SmallVec<[Class; 4]> = inst.uses().map(|value| function.class(value)).collect();
    match (inst.op, function.class(result), &args[..]) {
        (Op::Const(_) | Op::Undefined, _, []) => true,
        (Op::VertexBase | Op::Locals, Main, []) => true,
        (Op::Part(first), part @ (Aux | AuxPair), &[whole @ (AuxPair | AuxQuad)]) => {
            let first = u32::from(first);
            first.is_multiple_of(part.words()) && first + part.words() <= whole.words()
        }
        (Op::Join, AuxPair, [Aux, Aux]) | (Op::Join, AuxQuad, [AuxPair, AuxPair]) => true,
        (Op::ToAux, Aux, [Main]) => true,
        (Op::Delayed(delayed), result, args) => result == delayed.result_class() && args == delayed.argument_classes(),
        _ => false,
    }
}
