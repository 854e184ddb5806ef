//! Gathers that also load the next offset.

use crate::tile::mir::{Arg, Class, Inst, Op, Value};
use codelet_ir::isa::Opcode::{self, *};

/// The form of `inst` that also loads an offset, if it gathers at the byte offset `offset`.
pub fn with_next_offset(inst: &Inst, class: Class, offset: Value) -> Option<Opcode> {
    let fits = class == Class::Aux && inst.args.get(1..) == Some(&[offset.into(), Arg::Imm(0)]);
    match inst.op {
        Op::Machine(Ld32) if fits => Some(Ldd16a32),
        Op::Machine(Ldb16) if fits => Some(Ldd16b16),
        _ => None,
    }
}
