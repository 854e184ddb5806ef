//! The operand rules of an instruction, and the notation in which the table gives them.
//!
//! A row lists forms separated by `;`, and a form lists operands in assembly order. `|` separates the choices for one
//! operand, and each combination becomes a [`Form`] of its own.
//!
//! | Notation | Operand |
//! |---|---|
//! | `m`, `a`, `m2`, `a2`, `a4` | a register, pair or quad that is read |
//! | `=m` / `&m` | written / read and written |
//! | `m+=`, `m++`, `m>>`, `m@` | read and written, and spelt with that suffix |
//! | `a:B`, `a:BL`, `a:BU` | a broadcast |
//! | `u12`, `s8` | an unsigned or signed immediate of that many bits |
//! | `i16`, `hi12` | signed or unsigned 16 bits; a word whose low 20 bits are zero |
//! | `code`, `addr`, `csr` | a branch target; 20 bits or a label; a control register |
//!
//! A form that starts with `ipu2:` or `ipu21:` exists from that generation on.

use super::{Broadcast, Operand, RegFile};
use crate::target::Target;
use std::fmt;
use std::ops::BitOr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Lane {
    Main,
    Aux,
}

/// Which contexts may run an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Worker,
    Supervisor,
    Both,
}

/// Only `Plain` instructions may stand in the body of an `rpt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Plain,
    /// Branches, `call`, `rpt` and the exits.
    Control,
    /// Access to control registers, and the supervisor's launches.
    System,
}

/// A set of things besides registers that an instruction reads or writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct State(pub u8);

impl State {
    pub const NONE: State = State(0);
    pub const MEMORY: State = State(1);
    pub const ACCUMULATORS: State = State(2);
    pub const TAS: State = State(4);
    pub const GENERATOR: State = State(8);
    /// `$FP_CTL` and `$FP_STS`. Arithmetic counts as reading it, since the sticky flags commute.
    pub const FLOAT_CONTROL: State = State(16);

    pub fn intersects(self, other: State) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for State {
    type Output = State;
    fn bitor(self, other: State) -> State {
        State(self.0 | other.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Read,
    Write,
    /// A post-incremented address, a counter, or a destination that may keep its value.
    ReadWrite,
}

impl Role {
    pub fn reads(self) -> bool {
        self != Role::Write
    }

    pub fn writes(self) -> bool {
        self != Role::Read
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegForm {
    pub file: RegFile,
    pub width: u8,
    pub role: Role,
    /// If set, the operand is an `Operand::Broadcast` of this kind.
    pub broadcast: Option<Broadcast>,
    /// What must follow the register in assembly, such as `+=`.
    pub suffix: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Immediate {
    Unsigned(u8),
    Signed(u8),
    /// -32768 to 65535.
    Either16,
    /// A word whose low 20 bits are zero.
    High12,
    /// A label, or once linked the byte address of an instruction.
    Code,
    /// 20 bits, or a label.
    Address,
    /// The low 8 bits of a control register's index.
    Csr,
}

impl Immediate {
    pub fn accepts(self, value: i32) -> bool {
        match self {
            Immediate::Unsigned(bits) => (0..1 << bits).contains(&value),
            Immediate::Signed(bits) => (-(1 << (bits - 1))..1 << (bits - 1)).contains(&value),
            Immediate::Either16 => (-0x8000..=0xFFFF).contains(&value),
            Immediate::High12 => value & 0xF_FFFF == 0,
            Immediate::Code => (0..1 << 21).contains(&value) && value % 4 == 0,
            Immediate::Address => (0..1 << 20).contains(&value),
            Immediate::Csr => (0..256).contains(&value),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum OperandForm {
    Reg(RegForm),
    Imm(Immediate),
}

impl OperandForm {
    pub fn accepts(self, operand: Operand) -> bool {
        match (self, operand) {
            (OperandForm::Reg(form), Operand::Reg(reg)) => {
                form.broadcast.is_none() && (reg.file, reg.width) == (form.file, form.width) && reg.is_valid()
            }
            (OperandForm::Reg(form), Operand::Broadcast(reg, kind)) => {
                form.broadcast == Some(kind) && (reg.file, reg.width) == (form.file, 1) && reg.is_valid()
            }
            (OperandForm::Imm(range), Operand::Imm(value)) => range.accepts(value),
            (OperandForm::Imm(range), Operand::Label(_)) => matches!(range, Immediate::Code | Immediate::Address),
            _ => false,
        }
    }

    pub fn reg(self) -> Option<RegForm> {
        if let OperandForm::Reg(form) = self { Some(form) } else { None }
    }

    fn parse(text: &'static str) -> OperandForm {
        let bits = |digits: &str| digits.parse().expect("the table gives a number of bits");
        OperandForm::Imm(match text {
            "i16" => Immediate::Either16,
            "hi12" => Immediate::High12,
            "code" => Immediate::Code,
            "addr" => Immediate::Address,
            "csr" => Immediate::Csr,
            _ if text.starts_with('u') => Immediate::Unsigned(bits(&text[1..])),
            _ if text.starts_with('s') => Immediate::Signed(bits(&text[1..])),
            _ => return OperandForm::Reg(Self::parse_register(text)),
        })
    }

    fn parse_register(text: &'static str) -> RegForm {
        let name = text.trim_start_matches(['=', '&']);
        let file = if name.starts_with('m') { RegFile::Main } else { RegFile::Aux };
        let width = name[1..].chars().next().and_then(|digit| digit.to_digit(10)).unwrap_or(1) as u8;
        let tail = name[1..].trim_start_matches(['2', '4']);
        let broadcast = Broadcast::from_suffix(tail);
        let suffix = if broadcast.is_some() { "" } else { tail };
        let role = match text.as_bytes()[0] {
            b'=' => Role::Write,
            b'&' => Role::ReadWrite,
            _ if suffix.is_empty() => Role::Read,
            _ => Role::ReadWrite,
        };
        RegForm { file, width, role, broadcast, suffix }
    }
}

/// As a message to the user shows it.
impl fmt::Display for OperandForm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            OperandForm::Reg(RegForm { file, width, broadcast, suffix, .. }) => {
                f.write_str(if file == RegFile::Main { "$mN" } else { "$aN" })?;
                if width > 1 {
                    write!(f, ":N+{}", width - 1)?;
                }
                f.write_str(broadcast.map_or(suffix, Broadcast::suffix))
            }
            OperandForm::Imm(Immediate::Unsigned(bits)) => write!(f, "0..={}", (1 << bits) - 1),
            OperandForm::Imm(Immediate::Signed(bits)) => write!(f, "-{}..={}", 1 << (bits - 1), (1 << (bits - 1)) - 1),
            OperandForm::Imm(Immediate::Either16) => f.write_str("-32768..=65535"),
            OperandForm::Imm(Immediate::High12) => f.write_str("0xNNN00000"),
            OperandForm::Imm(Immediate::Code) => f.write_str("label"),
            OperandForm::Imm(Immediate::Address) => f.write_str("0..=0xFFFFF"),
            OperandForm::Imm(Immediate::Csr) => f.write_str("$CSR"),
        }
    }
}

/// One way to give an opcode its operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Form {
    pub lane: Lane,
    /// In assembly order.
    pub operands: Vec<OperandForm>,
    pub mode: Mode,
    /// The first generation that has this form.
    pub since: Target,
}

impl Form {
    pub fn accepts(&self, operands: &[Operand]) -> bool {
        self.operands.len() == operands.len()
            && self.operands.iter().zip(operands).all(|(form, &operand)| form.accepts(operand))
    }

    pub fn exists_on(&self, target: Target) -> bool {
        target >= self.since
    }

    /// Expands a row of the table. A form runs on the aux lane if it names only `$a` registers, and is then, like
    /// every form that names one, for workers alone.
    pub(super) fn parse_row(row: &'static str, mode: Mode) -> Vec<Form> {
        let mut forms = Vec::new();
        for text in row.split(';') {
            let mut words = text.split_whitespace().peekable();
            let generation = words.next_if(|word| word.ends_with(':'));
            let since = generation.and_then(|word| Target::from_name(word.trim_end_matches(':')));
            let combinations = words.fold(vec![Vec::new()], |heads, word| {
                let extend =
                    |head: &Vec<OperandForm>, choice| [head.as_slice(), &[OperandForm::parse(choice)]].concat();
                heads.iter().flat_map(|head| word.split('|').map(move |choice| extend(head, choice))).collect()
            });
            forms.extend(combinations.into_iter().map(|operands| {
                let names = |file| operands.iter().any(|operand| operand.reg().is_some_and(|reg| reg.file == file));
                let lane = if names(RegFile::Aux) && !names(RegFile::Main) { Lane::Aux } else { Lane::Main };
                let mode = if names(RegFile::Aux) { Mode::Worker } else { mode };
                Form { lane, operands, mode, since: since.unwrap_or(Target::Ipu1) }
            }));
        }
        forms
    }
}
