//! Decoded bundles: what each half does, with the spelling of its instruction gone.

use super::FaultKind;
use codelet_ir::arith::Rounding;
use codelet_ir::isa::matrix::{Flags, MatrixOp};
use codelet_ir::isa::{AccessKind, Broadcast, LaneOp, Opcode, Reg, RegFile, RegSet, WordOp};
use codelet_ir::signature::Slot;

/// `$m0` to `$m15`, then `$a0` to `$a15`, then a sink for writes that are dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Register(u8);

impl Register {
    /// A power of two, so that indexing needs no check.
    pub const COUNT: usize = 64;
    pub const ZERO: Register = Register::of(Reg::MZERO);
    pub const WORKER_BASE: Register = Register::of(Reg::WORKER_BASE);
    pub const VERTEX_BASE: Register = Register::of(Reg::VERTEX_BASE);
    pub const SINK: Register = Register(32);

    /// The lowest register of the group.
    pub const fn of(reg: Reg) -> Register {
        Register(reg.number % 16 + if matches!(reg.file, RegFile::Aux) { 16 } else { 0 })
    }

    /// `None` for a word on the stack.
    pub fn of_slot(slot: Slot) -> Option<Register> {
        match slot {
            Slot::Main(number) => Some(Register::of(Reg::m(number))),
            Slot::Aux(number) => Some(Register::of(Reg::a(number))),
            Slot::Stack(_) => None,
        }
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.0 as usize % Register::COUNT
    }

    #[inline(always)]
    pub fn plus(self, offset: u8) -> Register {
        Register(self.0.wrapping_add(offset))
    }

    /// Where a write to this register goes. Guess: one to a read-only register is dropped.
    #[inline(always)]
    pub fn written(self) -> Register {
        if u64::from(RegSet::GENERAL.0) >> self.index() & 1 != 0 { self } else { Register::SINK }
    }
}

/// A register with a constant of 0, or a constant with the zero register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source {
    pub register: Register,
    pub constant: u32,
}

impl From<Register> for Source {
    fn from(register: Register) -> Source {
        Source { register, constant: 0 }
    }
}

impl From<u32> for Source {
    fn from(constant: u32) -> Source {
        Source { register: Register::ZERO, constant }
    }
}

/// What issues at one address.
#[derive(Clone, Debug)]
pub struct Step {
    pub main: Main,
    pub aux: Aux,
    /// Where the two words of the aux half's result go.
    pub aux_to: [Register; 2],
    /// The address that follows.
    pub next: u32,
    pub slots: u8,
    /// Whether only workers, or only the supervisor, may run it.
    pub for_supervisor: Option<bool>,
}

#[derive(Clone, Debug)]
#[repr(u8)]
pub enum Main {
    Nop,
    Data(Data),
    Control(Control),
    Get {
        to: Register,
        index: u32,
    },
    Put {
        index: u32,
        from: Register,
    },
    /// `run`, or with `all` set `runall`. The offset is in bytes.
    Run {
        entry: Register,
        base: Register,
        offset: u32,
        all: bool,
    },
    Sync,
    /// `ld64putcs`, or with a `count` of 2 `ld128putcs`.
    LoadWeights {
        first: u8,
        count: u8,
    },
    /// Faults when it is reached.
    Fail(Box<FaultKind>),
}

#[derive(Clone, Copy, Debug)]
pub enum Control {
    Branch {
        test: Test,
        on: Register,
        target: u32,
    },
    /// `brnzdec`.
    CountDown {
        counter: Register,
        target: u32,
    },
    Call {
        link: Register,
        target: u32,
    },
    Jump(Register),
    /// The body runs from `Step::next` up to `end`.
    Repeat {
        count: Source,
        end: u32,
    },
    Exit {
        test: Test,
        on: Register,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Always,
    Zero,
    NotZero,
    Negative,
    NotNegative,
}

impl Test {
    #[inline(always)]
    pub fn holds(self, value: u32) -> bool {
        match self {
            Test::Always => true,
            Test::Zero => value == 0,
            Test::NotZero => value != 0,
            Test::Negative => (value as i32) < 0,
            Test::NotNegative => value as i32 >= 0,
        }
    }
}

/// The main lane's work on registers and memory, which [`super::datapath`] carries out.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum Data {
    Word {
        op: WordOp,
        to: Register,
        a: Source,
        b: Source,
    },
    MoveIf {
        to: Register,
        condition: Register,
        value: Register,
    },
    Pack {
        to: Register,
        addresses: [Register; 3],
    },
    /// At base + delta + offset, or if it `steps` at base + delta, with the offset then added to delta.
    Single {
        access: Access,
        base: Register,
        delta: Register,
        offset: Source,
        steps: bool,
    },
    /// An access and a stride selector for each packed address that is used.
    Paced {
        accesses: [Option<(Access, u8)>; 3],
        addresses: Register,
        strides: Register,
    },
    /// One load through `pointer`, which then advances, and one at base + 16 bits of delta, from bit `shift`.
    Sparse {
        dense: Access,
        sparse: Access,
        pointer: Register,
        base: Register,
        delta: Register,
        shift: u8,
    },
    /// `ldb16b16`.
    TwoHalves {
        to: Register,
        base: Register,
        deltas: Register,
        steps: Register,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub kind: AccessKind,
    /// The lowest register that is loaded or stored.
    pub register: Register,
    pub bytes: u8,
}

impl Access {
    /// The register's value after a load of one or two bytes, given zero-extended.
    #[inline(always)]
    pub fn extend(self, loaded: u32) -> u32 {
        let spare = 32 - 8 * u32::from(self.bytes.min(4));
        match self.kind {
            AccessKind::LoadSigned => ((loaded << spare) as i32 >> spare) as u32,
            AccessKind::LoadBroadcast if self.bytes == 1 => loaded * 0x0101_0101,
            AccessKind::LoadBroadcast => loaded << 16 | loaded,
            AccessKind::Load | AccessKind::Store => loaded,
        }
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum Aux {
    Nop,
    /// Logic and permutes: the operands of each word of the result.
    Words {
        op: WordOp,
        operands: [[Source; 2]; 2],
    },
    Float(Float),
    Get {
        index: u32,
    },
    Put {
        index: u32,
        from: Register,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Float {
    pub op: FloatOp,
    /// The lowest register of each source, and how many there are: 0 for a source that is absent.
    pub x: (Register, u8),
    pub y: (Register, u8),
    /// The first two registers of each source, with the zero register for any that it lacks.
    pub pairs: [[Register; 2]; 2],
    pub has_short_cut: bool,
    /// Applies to `x`.
    pub broadcast: Option<Broadcast>,
    /// The registers in the result.
    pub words: u8,
    pub immediate: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatOp {
    /// The same in each `f32` lane of the result.
    Singles(LaneOp),
    /// The same in each `f16` lane of the result.
    Halves(LaneOp),
    Round(Rounding),
    Matrix(MatrixOp, Flags),
    /// Whatever mixes lanes, changes their type, or uses the accumulators or the generator.
    Other(Opcode),
}
