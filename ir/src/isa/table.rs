//! The one table of instructions.
//!
//! A row gives the traits and the forms (see [`super::form`] for the notation) that its opcodes share. A mnemonic is
//! its opcode's name in lower case.

use super::{Class, Form, Mode, OperandForm, State};
use rustc_hash::FxHashMap;
use std::fmt;
use std::sync::LazyLock;

#[derive(Clone, Copy)]
struct Traits {
    class: Class,
    mode: Mode,
    bundles: bool,
    reads: State,
    writes: State,
}

const fn float_and(state: State) -> State {
    State(State::FLOAT_CONTROL.0 | state.0)
}

const PURE: Traits =
    Traits { class: Class::Plain, mode: Mode::Both, bundles: true, reads: State::NONE, writes: State::NONE };
const WORKER: Traits = Traits { mode: Mode::Worker, ..PURE };
const LOAD: Traits = Traits { reads: State::MEMORY, ..PURE };
const STORE: Traits = Traits { writes: State::MEMORY, ..PURE };
const MOVE: Traits = Traits { writes: State::MEMORY, ..LOAD };
const BRANCH: Traits = Traits { class: Class::Control, ..PURE };
const REPEAT: Traits = Traits { mode: Mode::Worker, ..BRANCH };
const EXIT: Traits = Traits { bundles: false, ..REPEAT };
const SYSTEM: Traits = Traits { class: Class::System, ..PURE };
const LAUNCH: Traits = Traits { class: Class::System, mode: Mode::Supervisor, bundles: false, ..MOVE };
const LOAD_WEIGHTS: Traits = Traits { mode: Mode::Supervisor, ..LOAD };
const FLOAT: Traits = Traits { reads: State::FLOAT_CONTROL, ..WORKER };
const READ_OUT: Traits = Traits { reads: float_and(State::ACCUMULATORS), ..WORKER };
const ACCUMULATE: Traits = Traits { writes: State::ACCUMULATORS, ..READ_OUT };
const SCALE: Traits = Traits { reads: float_and(State(State::ACCUMULATORS.0 | State::TAS.0)), ..ACCUMULATE };
const DRAW: Traits = Traits { reads: State::GENERATOR, writes: State::GENERATOR, ..WORKER };

macro_rules! table {
    ($($traits:ident $forms:literal: $($opcode:ident)+;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Opcode {
            $($($opcode,)+)+
        }

        impl Opcode {
            pub const ALL: &[Opcode] = &[$($(Opcode::$opcode,)+)+];
        }

        const ROWS: &[(&str, Traits, &str)] = &[$($((stringify!($opcode), $traits, $forms),)+)+];
    };
}

table! {
    // Integers
    PURE "=m m m|i16": Add Cmpeq Min Max;
    PURE "=m m|i16 m": Sub;
    PURE "=m m m|s16": Mul Cmpslt;
    PURE "=m m m|u16": Cmpult;
    PURE "=m m m|u12": Shl Shr Shrs;
    PURE "=m m m": Cmpne Xor Xnor;
    PURE "=m m": Abs Clz Cms Popc Bitrev8;
    PURE "&m m m": Movnz;
    PURE "=m|=a addr": Setzi;
    PURE "=m a": Atom;
    WORKER "=m2 m m m": Tapack;

    // Logic and permutes
    PURE "=m m m|u12; =a a a|u12|hi12": And Andc;
    PURE "=m m m|u12|hi12; =a a a|u12|hi12": Or;
    PURE "=a a": Not;
    PURE "=a2 a2": Not64;
    PURE "=a2 a2 a2": And64 Andc64 Or64 Roll32 Sort4x32lo Sort4x32hi;
    PURE "=m m m; =a a a": Roll16;
    PURE "=m m m; =a a|a:BU a": Sort4x16lo;
    PURE "=m m m; =a a a; ipu2: =a a:BL a": Sort4x16hi;
    PURE "=m m m; ipu21: =a a a": Roll8l Roll8r Shuf8x8lo Shuf8x8hi Sort8x8lo Sort8x8hi;
    PURE "=m m; ipu21: =a a": Sort8 Swap8;

    // Loads and stores: data, base, delta, then an offset or a stride in units of the access
    LOAD "=m m m m|u12": Ldz8 Lds8 Ldz16 Lds16;
    LOAD "=m m m+= m|s8": Ldz8step Lds8step Ldz16step Lds16step;
    LOAD "=a m m m|u12": Ldb16;
    LOAD "=a m m+= m|s8": Ldb16step;
    LOAD "=m|=a m m m|u12": Ld32;
    LOAD "=m|=a m m+= m|s8": Ld32step;
    LOAD "=a2 m m m|u12": Ld64;
    LOAD "=a2 m m+= m|s8": Ld64step;
    LOAD "=a4 m m m|u12": Ld128;
    LOAD "=a4 m m+= m|s8": Ld128step;
    STORE "m m m u12; a m m m|u12": St32;
    STORE "m m m+= s8; a m m+= m|s8": St32step;
    STORE "a2 m m m|u12": St64;
    STORE "a2 m m+= m|s8": St64step;
    STORE "m m m": Stm32;
    STORE "m m+= m": Stm32step;

    // Packed addresses: data, the address pair, the strides, and two selector bits for each access
    LOAD "=a2 =a2 m2+= m u4": Ld2x64pace;
    LOAD "=a2 =a m2+= m u4": Ld64a32pace Ld64b16pace;
    MOVE "=a2 a2 m2+= m u4": Ldst64pace;
    MOVE "=a4 a2 m2+= m u6": Ld2xst64pace;
    STORE "a2 m2+= m u4": St64pace;

    // Sparse loads
    LOAD "&a4 m++ m m": Ld64a32;
    LOAD "=a2 m m++ m>>": Ldb16b16;
    LOAD "=a m++ m m@": Ldd16a32 Ldd16b16 Ldd16v2a32;
    LOAD "=a2 m++ m m@": Ldd16a64;

    // Control
    BRANCH "m": Br;
    BRANCH "code": Bri;
    BRANCH "m code": Brz Brnz Brneg Brpos;
    BRANCH "&m code": Brnzdec;
    BRANCH "=m code": Call;
    REPEAT "m|u12 u8": Rpt;
    EXIT "m": Exitz Exitnz Exitpos Exitneg;

    // System
    SYSTEM "=m csr": Get;
    SYSTEM "csr m": Put;
    SYSTEM "=a csr": Uget;
    SYSTEM "csr a": Uput;
    SYSTEM "u4": Trap;
    LAUNCH "m m u16": Run Runall;
    LAUNCH "u8": Sync;
    LOAD_WEIGHTS "u8": Ld64putcs Ld128putcs;

    // f32
    FLOAT "=a a a": F32add F32sub F32mul F32cmpeq F32cmpne F32cmplt F32cmple F32cmpgt F32cmpge F32min F32max F32absadd
        F32absmax F32div;
    FLOAT "=a a": F32sqrt F32oox F32oorx F32exp F32exp2 F32ln F32log2 F32tanh F32sigm F32class;
    FLOAT "=a a a2": F32clamp;
    FLOAT "=a a u3": F32int;
    FLOAT "=a2 a2|a:B a2": F32v2add F32v2sub F32v2mul F32v2cmpeq F32v2cmpne F32v2cmplt F32v2cmple F32v2cmpgt F32v2cmpge;
    FLOAT "=a2 a2 a2": F32v2min F32v2max F32v2absadd F32v2absmax F32v2clamp;
    FLOAT "=a a2": F32v2class;

    // f16
    FLOAT "=a a|a:BL|a:BU a": F16v2add F16v2sub F16v2mul F16v2cmpeq F16v2cmpne F16v2cmplt F16v2cmple F16v2cmpgt
        F16v2cmpge;
    FLOAT "=a a a": F16v2min F16v2max F16v2absadd F16v2absmax F16v2clamp;
    FLOAT "=a a": F16v2exp F16v2exp2 F16v2ln F16v2log2 F16v2tanh F16v2sigm F16v2class F16v2sum F16v2maxc;
    FLOAT "=a2 a2|a:BL|a:BU a2": F16v4add F16v4sub F16v4mul F16v4cmpeq F16v4cmpne F16v4cmplt F16v4cmple F16v4cmpgt
        F16v4cmpge;
    FLOAT "=a2 a2 a2": F16v4min F16v4max F16v4absadd F16v4absmax;
    FLOAT "=a2 a2 a": F16v4clamp;
    FLOAT "=a a2": F16v4class F16v4maxc;
    FLOAT "=a2 a2": F16v4sum;

    // Conversions
    FLOAT "=a a": F16tof32 F32tof16 F32toi32 F32toui32 F32fromi32 F32fromui32 F32sufromui F16v2sufromui;
    FLOAT "=a2 a": F16v2tof32;
    FLOAT "=a a2": F32v2tof16;
    FLOAT "=a2 a4": F32v4tof16;
    FLOAT "=a2 a2": F32v2sufromui F16v4sufromui;

    // Accumulators
    SCALE "=a2 a2 a2": F32v2axpy F16v4mix;
    ACCUMULATE "a a": F32mac F16v2cmac;
    ACCUMULATE "a2 a2": F32v2mac F16v4cmac;
    ACCUMULATE "a2": F16v4acc F16v4absacc;
    ACCUMULATE "a4": F32v4acc F32v4absacc F32v4sqacc F16v8acc F16v8absacc F16v8sqacc;
    ACCUMULATE "a2 a2 u8": F32v2aop;
    ACCUMULATE "=a a u12": F16v2gina;
    ACCUMULATE "=a2 a2 u12": F32v2gina;
    READ_OUT "=a2": F16v4gacc;
    ACCUMULATE "=a2 u8": F16v4stacc;
    ACCUMULATE "=a2 a2 a2 u8": F16v4istacc;

    // The matrix units
    ACCUMULATE "=a2 a a2 u6": F32sisoamp F32sisoslic;
    ACCUMULATE "=a2 a2 a2 u6": F16v4sisoamp F16v4sisoslic;
    ACCUMULATE "=a a2 a2 u6": F16v4sihoamp F16v4sihoslic;
    ACCUMULATE "=a a2 a u6": F16v4hihoamp F16v4hihoslic;
    ACCUMULATE "ipu2: =a2 a a2 u6": F32sisov2amp;
    ACCUMULATE "ipu2: =a2 a2 a2 u6": F16v4hihov4amp F16v4hihov4slic;
    ACCUMULATE "ipu21: =a2 a2 a2 u6": F8v8hihov4amp F8v8hihov4slic;

    // FP8
    FLOAT "ipu21: =a a": F8v2tof16 F8v4class F16v2tof8;
    FLOAT "ipu21: =a2 a": F8v4tof16;
    FLOAT "ipu21: =a2 a4": F16v8tof8;

    // Random numbers
    DRAW "=a": Urand32 F16v2grand;
    DRAW "=a2": Urand64 F32v2grand;
    DRAW "=a2 a2 a": F32v2rmask F16v4rmask;
}

static DECODED: LazyLock<Vec<(String, Vec<Form>)>> = LazyLock::new(|| {
    ROWS.iter().map(|&(name, traits, forms)| (name.to_lowercase(), Form::parse_row(forms, traits.mode))).collect()
});

static BY_MNEMONIC: LazyLock<FxHashMap<&str, Opcode>> = LazyLock::new(|| {
    // `movz` is the older and misleading name of the same instruction.
    Opcode::ALL.iter().map(|&opcode| (opcode.mnemonic(), opcode)).chain([("movz", Opcode::Movnz)]).collect()
});

impl Opcode {
    /// Finds a real instruction. Aliases such as `mov` and `nop` belong to [`super::Instr`].
    pub fn from_mnemonic(mnemonic: &str) -> Option<Opcode> {
        BY_MNEMONIC.get(mnemonic).copied()
    }

    pub fn mnemonic(self) -> &'static str {
        &DECODED[self as usize].0
    }

    /// Every form, of every generation. All have the same number of operands, in the same roles.
    pub fn forms(self) -> &'static [Form] {
        &DECODED[self as usize].1
    }

    pub fn class(self) -> Class {
        ROWS[self as usize].1.class
    }

    pub fn can_bundle(self) -> bool {
        ROWS[self as usize].1.bundles
    }

    /// For `get` and `uget` it depends on the operand: ask the instruction.
    pub fn hidden_reads(self) -> State {
        ROWS[self as usize].1.reads
    }

    /// For `put` and `uput` it depends on the operand: ask the instruction.
    pub fn hidden_writes(self) -> State {
        ROWS[self as usize].1.writes
    }

    pub fn is_exit(self) -> bool {
        matches!(self, Opcode::Exitz | Opcode::Exitnz | Opcode::Exitpos | Opcode::Exitneg)
    }

    /// Whether the next instruction in memory never follows this one.
    pub fn ends_flow(self) -> bool {
        self.is_exit() || matches!(self, Opcode::Br | Opcode::Bri)
    }

    /// Whether some form takes `value` as operand number `position`. For `and`, `andc`, `st32` and `st32step` the
    /// register file matters too: use [`Opcode::takes_immediate_in`].
    pub fn takes_immediate(self, position: usize, value: i32) -> bool {
        self.forms().iter().any(|form| takes(form, position, value))
    }

    /// Like [`Opcode::takes_immediate`], among the forms whose first register is in `file`.
    pub fn takes_immediate_in(self, file: super::RegFile, position: usize, value: i32) -> bool {
        let first_file = |form: &Form| form.operands.iter().find_map(|operand| operand.reg()).map(|reg| reg.file);
        self.forms().iter().any(|form| first_file(form) == Some(file) && takes(form, position, value))
    }
}

fn takes(form: &Form, position: usize, value: i32) -> bool {
    matches!(form.operands.get(position), Some(OperandForm::Imm(range)) if range.accepts(value))
}

impl fmt::Display for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.mnemonic())
    }
}
