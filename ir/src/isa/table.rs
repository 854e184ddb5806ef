//! The one table of instructions.
//!
//! A row gives the traits and the forms (see [`super::form`] for the notation) that its opcodes share. A mnemonic is
//! its opcode's name in lower case, and is only ever a name. An opcode's [`Meaning`] follows it in brackets:
//!
//! | Notation | Meaning |
//! |---|---|
//! | `word Add`, `permute ROLL16` | an operation on words |
//! | `Load 4` | one access, by its kind and its bytes |
//! | `steps Ld32` | the post-incrementing form of that access |
//! | `paced [Load 8] [] [Store 8]` | the access through each packed address |
//! | `sparse 2, Load 4` | the bytes of the dense load, and the sparse load |
//! | `f32 Add`, `f16 compare Lt`, `f16 function Exp` | the same in every lane |
//! | `matrix Amp F16 F32 F16 1` | work of the matrix units: the types of its inputs, partials and results, and its sets |
//! | `fp8` | 8-bit floats |

use super::matrix::{MatrixOp, Pattern};
use super::{Access, AccessKind, Broadcast, Class, Form, LaneOp, Meaning, Mode, OperandForm, State, WordOp};
use crate::arith::elementary::Function;
use crate::arith::permute::{self, Permute};
use crate::loops::CompareOp;
use crate::types::Type;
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
/// A worker may find other sums and another scale when it is launched again.
const RELAUNCH: Traits = Traits {
    reads: State(State::MEMORY.0 | State::ACCUMULATORS.0),
    writes: State(State::MEMORY.0 | State::ACCUMULATORS.0 | State::TAS.0),
    ..LAUNCH
};
const LOAD_WEIGHTS: Traits = Traits { mode: Mode::Supervisor, ..LOAD };
const FLOAT: Traits = Traits { reads: State::FLOAT_CONTROL, ..WORKER };
const READ_OUT: Traits = Traits { reads: float_and(State::ACCUMULATORS), ..WORKER };
const ACCUMULATE: Traits = Traits { writes: State::ACCUMULATORS, ..READ_OUT };
const SCALE: Traits = Traits { reads: float_and(State(State::ACCUMULATORS.0 | State::TAS.0)), ..ACCUMULATE };
const DRAW: Traits = Traits { reads: State::GENERATOR, writes: State::GENERATOR, ..WORKER };

/// What a row says of one opcode.
#[derive(Clone, Copy)]
enum Entry {
    Means(Meaning),
    SteppingFormOf(Opcode),
}

#[rustfmt::skip]
macro_rules! meaning {
    () => { Meaning::Own };
    (matrix $pattern:ident $input:ident $partial:ident $result:ident $sets:literal) => {
        Meaning::Matrix(MatrixOp {
            pattern: Pattern::$pattern, input: Type::$input, partial: Type::$partial, result: Type::$result, sets: $sets
        })
    };
    (fp8) => { Meaning::Fp8 };
    (word $op:ident) => { Meaning::Word(WordOp::$op) };
    (permute $order:ident) => { Meaning::Word(WordOp::Permute(permute::$order)) };
    (f32 $($op:tt)+) => { Meaning::Singles(meaning!(@lane $($op)+)) };
    (f16 $($op:tt)+) => { Meaning::Halves(meaning!(@lane $($op)+)) };
    (paced $($access:tt)+) => { Meaning::Paced([$(meaning!(@if_used $access)),+]) };
    (sparse $dense:literal, $($sparse:tt)+) => {
        Meaning::Sparse { dense: meaning!(@access Load $dense), sparse: meaning!(@access $($sparse)+) }
    };
    ($kind:ident $bytes:literal) => { Meaning::Single { access: meaning!(@access $kind $bytes), steps: false } };
    (@access $kind:ident $bytes:literal) => { Access { kind: AccessKind::$kind, bytes: $bytes } };
    (@if_used []) => { None };
    (@if_used [$($access:tt)+]) => { Some(meaning!(@access $($access)+)) };
    (@lane compare $op:ident) => { LaneOp::Compare(CompareOp::$op) };
    (@lane function $function:ident) => { LaneOp::Elementary(Function::$function) };
    (@lane $op:ident) => { LaneOp::$op };
}

#[rustfmt::skip]
macro_rules! entry {
    (steps $plain:ident) => { Entry::SteppingFormOf(Opcode::$plain) };
    ($($meaning:tt)*) => { Entry::Means(meaning!($($meaning)*)) };
}

macro_rules! table {
    ($($traits:ident $forms:literal: $($opcode:ident $(($($entry:tt)+))?)+;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Opcode {
            $($($opcode,)+)+
        }

        impl Opcode {
            pub const ALL: &[Opcode] = &[$($(Opcode::$opcode,)+)+];
        }

        const ROWS: &[(&str, Traits, &str)] = &[$($((stringify!($opcode), $traits, $forms),)+)+];
        const ENTRIES: &[Entry] = &[$($(entry!($($($entry)+)?),)+)+];
    };
}

table! {
    // Integers
    PURE "=m m m|i16": Add(word Add) Cmpeq(word Equal) Min(word Min) Max(word Max);
    PURE "=m m|i16 m": Sub(word Sub);
    PURE "=m m m|s16": Mul(word Mul) Cmpslt(word Less);
    PURE "=m m m|u16": Cmpult(word Below);
    PURE "=m m m|u12": Shl(word ShiftLeft) Shr(word ShiftRight) Shrs(word ShiftRightSigned);
    PURE "=m m m": Cmpne(word NotEqual) Xor(word Xor) Xnor(word Xnor);
    PURE "=m m": Abs(word Abs) Clz(word LeadingZeros) Cms(word LeadingSigns) Popc(word CountOnes)
        Bitrev8(word ReverseInBytes);
    PURE "&m m m": Movnz;
    PURE "=m|=a addr": Setzi(word Or);
    PURE "=m a": Atom(word Or);
    WORKER "=m2 m m m": Tapack;

    // Logic and permutes
    PURE "=m m m|u12; =a a a|u12|hi12": And(word And) Andc(word AndNot);
    PURE "=m m m|u12|hi12; =a a a|u12|hi12": Or(word Or);
    PURE "=a a": Not(word Xnor);
    PURE "=a2 a2": Not64(word Xnor);
    PURE "=a2 a2 a2": And64(word And) Andc64(word AndNot) Or64(word Or) Roll32 Sort4x32lo Sort4x32hi;
    PURE "=m m m; =a a a": Roll16(permute ROLL16);
    PURE "=m m m; =a a|a:BU a": Sort4x16lo(permute SORT4X16LO);
    PURE "=m m m; =a a a; ipu2: =a a:BL a": Sort4x16hi(permute SORT4X16HI);
    PURE "=m m m; ipu21: =a a a": Roll8l(permute ROLL8L) Roll8r(permute ROLL8R) Shuf8x8lo(permute SHUF8X8LO)
        Shuf8x8hi(permute SHUF8X8HI) Sort8x8lo(permute SORT8X8LO) Sort8x8hi(permute SORT8X8HI);
    PURE "=m m; ipu21: =a a": Sort8(permute SORT8) Swap8(permute SWAP8);

    // Loads and stores: data, base, delta, then an offset or a stride in units of the access
    LOAD "=m m m m|u12": Ldz8(Load 1) Lds8(LoadSigned 1) Ldz16(Load 2) Lds16(LoadSigned 2);
    LOAD "=m m m+= m|s8": Ldz8step(steps Ldz8) Lds8step(steps Lds8) Ldz16step(steps Ldz16) Lds16step(steps Lds16);
    LOAD "ipu21: =a m m m|u12": Ldb8(LoadBroadcast 1);
    LOAD "ipu21: =a m m+= m|s8": Ldb8step(steps Ldb8);
    LOAD "=a m m m|u12": Ldb16(LoadBroadcast 2);
    LOAD "=a m m+= m|s8": Ldb16step(steps Ldb16);
    LOAD "=m|=a m m m|u12": Ld32(Load 4);
    LOAD "=m|=a m m+= m|s8": Ld32step(steps Ld32);
    LOAD "=a2 m m m|u12": Ld64(Load 8);
    LOAD "=a2 m m+= m|s8": Ld64step(steps Ld64);
    LOAD "=a4 m m m|u12": Ld128(Load 16);
    LOAD "=a4 m m+= m|s8": Ld128step(steps Ld128);
    STORE "m m m u12; a m m m|u12": St32(Store 4);
    STORE "m m m+= s8; a m m+= m|s8": St32step(steps St32);
    STORE "a2 m m m|u12": St64(Store 8);
    STORE "a2 m m+= m|s8": St64step(steps St64);
    STORE "m m m": Stm32(Store 4);
    STORE "m m+= m": Stm32step(steps Stm32);

    // Packed addresses: data, the address pair, the strides, and two selector bits for each access
    LOAD "=a2 =a2 m2+= m u4": Ld2x64pace(paced [Load 8] [Load 8] []);
    LOAD "=a2 =a m2+= m u4": Ld64a32pace(paced [Load 8] [Load 4] []) Ld64b16pace(paced [Load 8] [LoadBroadcast 2] []);
    MOVE "=a2 a2 m2+= m u4": Ldst64pace(paced [Load 8] [] [Store 8]);
    MOVE "=a4 a2 m2+= m u6": Ld2xst64pace(paced [Load 8] [Load 8] [Store 8]);
    STORE "a2 m2+= m u4": St64pace(paced [] [] [Store 8]);

    // Sparse loads
    LOAD "&a4 m++ m m": Ld64a32(sparse 8, Load 4);
    LOAD "=a2 m m++ m>>": Ldb16b16;
    LOAD "=a m++ m m@": Ldd16a32(sparse 2, Load 4) Ldd16b16(sparse 2, LoadBroadcast 2) Ldd16v2a32(sparse 4, Load 4);
    LOAD "=a2 m++ m m@": Ldd16a64(sparse 2, Load 8);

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
    RELAUNCH "m m u16": Run Runall;
    LAUNCH "u8": Sync;
    LOAD_WEIGHTS "u8": Ld64putcs Ld128putcs;

    // f32
    FLOAT "=a a a": F32add(f32 Add) F32sub(f32 Sub) F32mul(f32 Mul) F32cmpeq(f32 compare Eq) F32cmpne(f32 compare Ne)
        F32cmplt(f32 compare Lt) F32cmple(f32 compare Le) F32cmpgt(f32 compare Gt) F32cmpge(f32 compare Ge)
        F32min(f32 Min) F32max(f32 Max) F32absadd(f32 AbsAdd) F32absmax(f32 AbsMax) F32div;
    FLOAT "=a a": F32sqrt F32oox F32oorx(f32 function Rsqrt) F32exp(f32 function Exp) F32exp2(f32 function Exp2)
        F32ln(f32 function Ln) F32log2(f32 function Log2) F32tanh(f32 function Tanh) F32sigm(f32 function Sigmoid)
        F32class;
    FLOAT "=a a a2": F32clamp(f32 Clamp);
    FLOAT "=a a u3": F32int;
    FLOAT "=a2 a2|a:B a2": F32v2add(f32 Add) F32v2sub(f32 Sub) F32v2mul(f32 Mul) F32v2cmpeq(f32 compare Eq)
        F32v2cmpne(f32 compare Ne) F32v2cmplt(f32 compare Lt) F32v2cmple(f32 compare Le) F32v2cmpgt(f32 compare Gt)
        F32v2cmpge(f32 compare Ge);
    FLOAT "=a2 a2 a2": F32v2min(f32 Min) F32v2max(f32 Max) F32v2absadd(f32 AbsAdd) F32v2absmax(f32 AbsMax)
        F32v2clamp(f32 Clamp);
    FLOAT "=a a2": F32v2class;

    // f16
    FLOAT "=a a|a:BL|a:BU a": F16v2add(f16 Add) F16v2sub(f16 Sub) F16v2mul(f16 Mul) F16v2cmpeq(f16 compare Eq)
        F16v2cmpne(f16 compare Ne) F16v2cmplt(f16 compare Lt) F16v2cmple(f16 compare Le) F16v2cmpgt(f16 compare Gt)
        F16v2cmpge(f16 compare Ge);
    FLOAT "=a a a": F16v2min(f16 Min) F16v2max(f16 Max) F16v2absadd(f16 AbsAdd) F16v2absmax(f16 AbsMax)
        F16v2clamp(f16 Clamp);
    FLOAT "=a a": F16v2exp(f16 function Exp) F16v2exp2(f16 function Exp2) F16v2ln(f16 function Ln)
        F16v2log2(f16 function Log2) F16v2tanh(f16 function Tanh) F16v2sigm(f16 function Sigmoid) F16v2class F16v2sum
        F16v2maxc;
    FLOAT "=a2 a2|a:BL|a:BU a2": F16v4add(f16 Add) F16v4sub(f16 Sub) F16v4mul(f16 Mul) F16v4cmpeq(f16 compare Eq)
        F16v4cmpne(f16 compare Ne) F16v4cmplt(f16 compare Lt) F16v4cmple(f16 compare Le) F16v4cmpgt(f16 compare Gt)
        F16v4cmpge(f16 compare Ge);
    FLOAT "=a2 a2 a2": F16v4min(f16 Min) F16v4max(f16 Max) F16v4absadd(f16 AbsAdd) F16v4absmax(f16 AbsMax);
    FLOAT "=a2 a2 a": F16v4clamp(f16 Clamp);
    FLOAT "=a a2": F16v4class F16v4maxc;
    FLOAT "=a2 a2": F16v4sum;

    // Conversions
    FLOAT "=a a": F16tof32 F32tof16 F32toi32 F32toui32 F32fromi32 F32fromui32 F32sufromui(f32 Centred)
        F16v2sufromui(f16 Centred);
    FLOAT "=a2 a": F16v2tof32;
    FLOAT "=a a2": F32v2tof16;
    FLOAT "=a2 a4": F32v4tof16;
    FLOAT "=a2 a2": F32v2sufromui(f32 Centred) F16v4sufromui(f16 Centred);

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
    ACCUMULATE "=a2 a a2 u6": F32sisoamp(matrix Amp F32 F32 F32 1) F32sisoslic(matrix Slic F32 F32 F32 1);
    ACCUMULATE "=a2 a2 a2 u6": F16v4sisoamp(matrix Amp F16 F32 F32 1) F16v4sisoslic(matrix Slic F16 F32 F32 1);
    ACCUMULATE "=a a2 a2 u6": F16v4sihoamp(matrix Amp F16 F32 F16 1) F16v4sihoslic(matrix Slic F16 F32 F16 1);
    ACCUMULATE "=a a2 a u6": F16v4hihoamp(matrix Amp F16 F16 F16 1) F16v4hihoslic(matrix Slic F16 F16 F16 1);
    ACCUMULATE "ipu2: =a2 a a2 u6": F32sisov2amp(matrix Amp F32 F32 F32 2) F32sisov2slic(matrix Slic F32 F32 F32 2);
    ACCUMULATE "ipu2: =a2 a2 a2 u6": F16v4hihov4amp(matrix Amp F16 F16 F16 2)
        F16v4hihov4slic(matrix Slic F16 F16 F16 2);
    ACCUMULATE "ipu21: =a2 a2 a2 u6": F8v8hihov4amp(fp8) F8v8hihov4slic(fp8);

    // FP8
    FLOAT "ipu21: =a a": F8v2tof16(fp8) F8v4class(fp8) F16v2tof8(fp8);
    FLOAT "ipu21: =a2 a": F8v4tof16(fp8);
    FLOAT "ipu21: =a2 a4": F16v8tof8(fp8);

    // Random numbers
    DRAW "=a": Urand32 F16v2grand;
    DRAW "=a2": Urand64 F32v2grand;
    DRAW "=a2 a2 a": F32v2rmask F16v4rmask;
}

static DECODED: LazyLock<Vec<(String, Vec<Form>)>> = LazyLock::new(|| {
    ROWS.iter().map(|&(name, traits, forms)| (name.to_lowercase(), Form::parse_row(forms, traits.mode))).collect()
});

static BY_MNEMONIC: LazyLock<FxHashMap<&str, Opcode>> = LazyLock::new(|| {
    let other_names =
        [("movz", Opcode::Movnz), ("f16v4sisov2amp", Opcode::F16v4sisoamp), ("f16v4sisov2slic", Opcode::F16v4sisoslic)];
    Opcode::ALL.iter().map(|&opcode| (opcode.mnemonic(), opcode)).chain(other_names).collect()
});

/// The two forms of a load or store whose operands are `data, base, delta, offset or stride`.
#[derive(Clone, Copy, Debug)]
pub struct Addressing {
    pub plain: Opcode,
    pub stepping: Opcode,
    pub bytes: i32,
}

static ADDRESSING: LazyLock<Vec<Option<Addressing>>> = LazyLock::new(|| {
    let mut by_opcode = vec![None; Opcode::ALL.len()];
    for (&stepping, &entry) in Opcode::ALL.iter().zip(ENTRIES) {
        if let Entry::SteppingFormOf(plain) = entry
            && let Some(access) = plain.access()
            && plain.forms()[0].operands.len() == 4
        {
            let addressing = Some(Addressing { plain, stepping, bytes: access.bytes.into() });
            (by_opcode[plain as usize], by_opcode[stepping as usize]) = (addressing, addressing);
        }
    }
    by_opcode
});

impl Addressing {
    /// From either form.
    pub fn of(opcode: Opcode) -> Option<Addressing> {
        ADDRESSING[opcode as usize]
    }
}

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

    pub fn meaning(self) -> Meaning {
        match ENTRIES[self as usize] {
            Entry::Means(meaning) => meaning,
            Entry::SteppingFormOf(plain) => {
                Meaning::Single { access: plain.access().expect("only a load or a store steps"), steps: true }
            }
        }
    }

    pub fn word_op(self) -> Option<WordOp> {
        if let Meaning::Word(op) = self.meaning() { Some(op) } else { None }
    }

    /// The bytes that a permute picks, when no operand is broadcast.
    pub fn permute(self) -> Option<Permute> {
        if let WordOp::Permute(permute) = self.word_op()? { Some(permute) } else { None }
    }

    /// What a plain or stepping load or store moves.
    pub fn access(self) -> Option<Access> {
        if let Meaning::Single { access, .. } = self.meaning() { Some(access) } else { None }
    }

    /// All its loads and stores.
    pub fn accesses(self) -> impl Iterator<Item = Access> {
        let half = Some(Access { kind: AccessKind::LoadBroadcast, bytes: 2 });
        let accesses = match self.meaning() {
            Meaning::Paced(accesses) => accesses,
            Meaning::Sparse { dense, sparse } => [Some(dense), Some(sparse), None],
            _ if self == Opcode::Ldb16b16 => [half, half, None],
            _ => [self.access(), None, None],
        };
        accesses.into_iter().flatten()
    }

    /// Whether this is a plain load or store, whose third operand may be left out when it is `$mzero`.
    pub fn has_optional_delta(self) -> bool {
        Addressing::of(self).is_some_and(|addressing| addressing.plain == self)
    }

    pub fn takes_broadcast(self, kind: Broadcast) -> bool {
        let mut registers = self.forms().iter().flat_map(|form| &form.operands).filter_map(|operand| operand.reg());
        registers.any(|reg| reg.broadcast == Some(kind))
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
