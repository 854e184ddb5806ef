//! An instruction as a value, always in its full form, and how it is spelt.

use super::{Form, Immediate, Label, Lane, Opcode, Operand, OperandForm, Reg, RegFile, RegSet, Role, State, csr};
use smallvec::SmallVec;
use std::fmt;

/// An opcode with its operands in assembly order. No alias: a load has its delta, and `mov` is an `or`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instr {
    pub opcode: Opcode,
    pub operands: SmallVec<[Operand; 5]>,
}

impl Instr {
    pub fn new(opcode: Opcode, operands: impl IntoIterator<Item = Operand>) -> Instr {
        Instr { opcode, operands: operands.into_iter().collect() }
    }

    /// `nop` or `fnop`.
    pub fn nop(lane: Lane) -> Instr {
        let sink = if lane == Lane::Main { Reg::m(14) } else { Reg::a(13) };
        Instr::new(Opcode::Setzi, [sink.into(), Operand::Imm(0)])
    }

    pub fn is_nop(&self) -> bool {
        self.opcode == Opcode::Setzi && (*self == Instr::nop(Lane::Main) || *self == Instr::nop(Lane::Aux))
    }

    /// What `mov` stands for. There is no move from `$m` to `$a`, nor of a quad or an `$m` pair.
    pub fn mov(to: Reg, from: Reg) -> Option<Instr> {
        use RegFile::{Aux, Main};
        match ((to.file, to.width), (from.file, from.width)) {
            ((Main, 1), (Main, 1)) | ((Aux, 1), (Aux, 1)) => {
                Some(Instr::new(Opcode::Or, [to.into(), from.into(), 0.into()]))
            }
            ((Aux, 2), (Aux, 2)) => Some(Instr::new(Opcode::Or64, [to.into(), from.into(), Reg::AZEROS.into()])),
            ((Main, 1), (Aux, 1)) => Some(Instr::new(Opcode::Atom, [to.into(), from.into()])),
            _ => None,
        }
    }

    /// The form that the operands fit, or `None` if this is no instruction.
    pub fn form(&self) -> Option<&'static Form> {
        self.opcode.forms().iter().find(|form| form.accepts(&self.operands))
    }

    /// The aux lane takes the instructions that name only `$a` registers.
    pub fn lane(&self) -> Lane {
        let mut files = self.operands.iter().filter_map(|operand| operand.reg()).map(|reg| reg.file).peekable();
        if files.peek().is_some() && files.all(|file| file == RegFile::Aux) { Lane::Aux } else { Lane::Main }
    }

    /// Each register operand with its role.
    pub fn registers(&self) -> impl Iterator<Item = (Reg, Role)> + '_ {
        let forms = &self.opcode.forms()[0].operands;
        let role = |form: &OperandForm| form.reg().map_or(Role::Read, |reg| reg.role);
        self.operands.iter().zip(forms).filter_map(move |(operand, form)| Some((operand.reg()?, role(form))))
    }

    /// Every register read, the fixed ones included; mask with [`RegSet::GENERAL`] for those that hold values.
    pub fn reads(&self) -> RegSet {
        self.registers().filter(|(_, role)| role.reads()).fold(RegSet::EMPTY, |set, (reg, _)| set | reg.into())
    }

    /// Every register written, the zero registers included: the halves of a bundle may not share even those.
    pub fn writes(&self) -> RegSet {
        self.registers().filter(|(_, role)| role.writes()).fold(RegSet::EMPTY, |set, (reg, _)| set | reg.into())
    }

    /// The full index of the control register that this reads or writes.
    pub fn csr(&self) -> Option<u32> {
        let base = match self.opcode {
            Opcode::Get | Opcode::Put => 0,
            Opcode::Uget | Opcode::Uput => csr::UPPER,
            _ => return None,
        };
        self.operands.iter().find_map(|operand| operand.imm()).map(|low| base.wrapping_add(low as u32))
    }

    pub fn hidden_reads(&self) -> State {
        match (self.opcode, self.csr()) {
            (Opcode::Get | Opcode::Uget, Some(index)) => csr::state(index),
            _ => self.opcode.hidden_reads(),
        }
    }

    pub fn hidden_writes(&self) -> State {
        match (self.opcode, self.csr()) {
            (Opcode::Put | Opcode::Uput, Some(index)) => csr::state(index),
            _ => self.opcode.hidden_writes(),
        }
    }

    /// The mnemonic and operands as a person would write them, with `name` spelling each label.
    pub fn spell(&self, name: &dyn Fn(Label) -> String) -> (&'static str, Vec<String>) {
        if self.is_nop() {
            return (if self.lane() == Lane::Main { "nop" } else { "fnop" }, Vec::new());
        }
        let forms = &self.form().unwrap_or(&self.opcode.forms()[0]).operands;
        let spell = |(at, &operand): (usize, &Operand)| self.spell_operand(operand, forms.get(at).copied(), name);
        let mut operands: Vec<String> = self.operands.iter().enumerate().map(spell).collect();
        if let [Operand::Reg(to), Operand::Reg(from), _] = self.operands[..]
            && Instr::mov(to, from).as_ref() == Some(self)
        {
            operands.pop();
            return ("mov", operands);
        }
        if self.opcode.has_optional_delta() && self.operands.get(2) == Some(&Reg::MZERO.into()) {
            operands.remove(2);
        }
        (self.opcode.mnemonic(), operands)
    }

    fn spell_operand(&self, operand: Operand, form: Option<OperandForm>, name: &dyn Fn(Label) -> String) -> String {
        match (operand, form) {
            (Operand::Reg(reg), _) => format!("{reg}{}", form.and_then(OperandForm::reg).map_or("", |reg| reg.suffix)),
            (Operand::Broadcast(reg, kind), _) => format!("$a{}{}", reg.number, kind.suffix()),
            (Operand::Label(label), _) => name(label),
            (Operand::Imm(value), Some(OperandForm::Imm(Immediate::Csr))) => {
                self.csr().and_then(csr::name).map_or_else(|| value.to_string(), |name| format!("${name}"))
            }
            (Operand::Imm(value), _) if (-0x8000..0x1000).contains(&value) => value.to_string(),
            (Operand::Imm(value), _) => format!("{:#x}", value as u32),
        }
    }
}

impl fmt::Display for Instr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mnemonic, operands) = self.spell(&|label| label.to_string());
        f.pad(format!("{mnemonic} {}", operands.join(", ")).trim_end())
    }
}
