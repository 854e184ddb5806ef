//! What an instruction does, as far as the table states it.

use super::matrix::MatrixOp;
use super::word::WordOp;
use crate::arith::elementary::Function;
use crate::loops::CompareOp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// Each word of the result comes from the same word of the two sources. A source that is absent is 0.
    Word(WordOp),
    /// One load or store. It goes to base + delta + offset, or if it `steps` to base + delta, and the offset is then
    /// added to the delta. The offset is in units of the access.
    Single { access: Access, steps: bool },
    /// An access through each of the three packed addresses that is used.
    Paced([Option<Access>; 3]),
    /// One load through a pointer that advances, and one at a base plus a 16-bit delta.
    Sparse { dense: Access, sparse: Access },
    /// The same in each `f32` lane of the result.
    Singles(LaneOp),
    /// The same in each `f16` lane of the result.
    Halves(LaneOp),
    /// Work of the AMP and SLIC units.
    Matrix(MatrixOp),
    /// It reads or writes 8-bit floats.
    Fp8,
    /// One of a kind, which the emulator defines: control, conversions, the accumulators, random numbers.
    Own,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub kind: AccessKind,
    pub bytes: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    LoadSigned,
    /// A half or a byte, into every such lane of the register.
    LoadBroadcast,
    Store,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaneOp {
    Add,
    Sub,
    Mul,
    AbsAdd,
    Min,
    Max,
    AbsMax,
    /// Every lane has the same bounds, the first two lanes of the second source.
    Clamp,
    Compare(CompareOp),
    Elementary(Function),
    Centred,
}
