//! Control and status registers.
//!
//! `get` and `put` reach indices 0 to 255. `uget` and `uput` reach 256 to 511, and their operand is the index less
//! [`UPPER`].

use super::{Mode, State};
use crate::target::Target;

pub const UPPER: u32 = 256;

pub const PC: u32 = 0;
pub const WSR: u32 = 1;
pub const VERTEX_BASE: u32 = 2;
pub const WORKER_BASE: u32 = 3;
pub const REPEAT_COUNT: u32 = 4;
pub const REPEAT_FIRST: u32 = 5;
pub const REPEAT_END: u32 = 6;
/// The supervisor's register at the index of a worker's `$VERTEX_BASE`.
pub const CR: u32 = 2;
pub const FP_ICTL: u32 = 32;
pub const FP_INFMT: u32 = 49;
pub const FP_ISCL: u32 = 51;
pub const CCCSLOAD: u32 = 80;
pub const COUNT_L: u32 = 96;
pub const COUNT_U: u32 = 97;
pub const DBG_DATA: u32 = 112;
pub const DBG_BRK_ID: u32 = 113;
pub const CTXT_STS: u32 = 114;
/// Not a register: `strap` writes here to raise an exception.
pub const SYSTEM_TRAP: u32 = 255;
pub const FP_STS: u32 = 256;
pub const FP_CLR: u32 = 257;
pub const FP_CTL: u32 = 258;
pub const PRNG_0_0: u32 = 259;
pub const PRNG_0_1: u32 = 260;
pub const PRNG_1_0: u32 = 261;
pub const PRNG_1_1: u32 = 262;
pub const PRNG_SEED: u32 = 263;
pub const TAS: u32 = 264;
pub const FP_NFMT: u32 = 265;
pub const FP_SCL: u32 = 266;

/// Each register's name without its `$`, its index, and who can reach it.
pub const NAMED: [(&str, u32, Mode); 28] = [
    ("PC", PC, Mode::Both),
    ("WSR", WSR, Mode::Worker),
    ("VERTEX_BASE", VERTEX_BASE, Mode::Worker),
    ("WORKER_BASE", WORKER_BASE, Mode::Worker),
    ("REPEAT_COUNT", REPEAT_COUNT, Mode::Worker),
    ("REPEAT_FIRST", REPEAT_FIRST, Mode::Worker),
    ("REPEAT_END", REPEAT_END, Mode::Worker),
    ("CR", CR, Mode::Supervisor),
    ("FP_ICTL", FP_ICTL, Mode::Supervisor),
    ("FP_INFMT", FP_INFMT, Mode::Supervisor),
    ("FP_ISCL", FP_ISCL, Mode::Supervisor),
    ("CCCSLOAD", CCCSLOAD, Mode::Supervisor),
    ("COUNT_L", COUNT_L, Mode::Worker),
    ("COUNT_U", COUNT_U, Mode::Worker),
    ("DBG_DATA", DBG_DATA, Mode::Both),
    ("DBG_BRK_ID", DBG_BRK_ID, Mode::Both),
    ("CTXT_STS", CTXT_STS, Mode::Supervisor),
    ("FP_STS", FP_STS, Mode::Worker),
    ("FP_CLR", FP_CLR, Mode::Worker),
    ("FP_CTL", FP_CTL, Mode::Worker),
    ("PRNG_0_0", PRNG_0_0, Mode::Worker),
    ("PRNG_0_1", PRNG_0_1, Mode::Worker),
    ("PRNG_1_0", PRNG_1_0, Mode::Worker),
    ("PRNG_1_1", PRNG_1_1, Mode::Worker),
    ("PRNG_SEED", PRNG_SEED, Mode::Worker),
    ("TAS", TAS, Mode::Worker),
    ("FP_NFMT", FP_NFMT, Mode::Worker),
    ("FP_SCL", FP_SCL, Mode::Worker),
];

/// The first generation that has the register at `index`.
pub fn since(index: u32) -> Target {
    if matches!(index, FP_INFMT | FP_ISCL | FP_NFMT | FP_SCL) { Target::Ipu21 } else { Target::Ipu1 }
}

/// The operand by which an instruction names the register at `index`.
pub const fn operand(index: u32) -> i32 {
    (index % UPPER) as i32
}

pub fn name(index: u32) -> Option<&'static str> {
    NAMED.iter().find(|csr| csr.1 == index).map(|csr| csr.0)
}

pub fn from_name(name: &str) -> Option<(u32, Mode)> {
    NAMED.iter().find(|csr| csr.0 == name).map(|csr| (csr.1, csr.2)).or_else(|| weight(name))
}

/// `CWEI_n_k`: word k of the weights of matrix unit n, which lie past the upper registers.
fn weight(name: &str) -> Option<(u32, Mode)> {
    let (unit, word) = name.strip_prefix("CWEI_")?.split_once('_')?;
    let (unit, word) = (unit.parse::<u32>().ok()?, word.parse::<u32>().ok()?);
    (unit < 16 && word < 4).then(|| (2 * UPPER + 4 * unit + word, Mode::Supervisor))
}

/// The hidden state that the register at `index` gives access to.
pub(super) fn state(index: u32) -> State {
    match index {
        FP_CLR => State::ACCUMULATORS | State::FLOAT_CONTROL,
        FP_STS | FP_CTL | FP_NFMT | FP_SCL => State::FLOAT_CONTROL,
        PRNG_0_0..=PRNG_SEED => State::GENERATOR,
        TAS => State::TAS,
        _ => State::NONE,
    }
}
