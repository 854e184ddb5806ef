//! Gathers that load the next offset too: `x = table[offset]; offset = *offsets++`, with offsets of 16 bits in bytes.

use crate::tile::mir::{Arg, Class, Inst, Op, Value};
use codelet_ir::isa::Opcode::{self, *};

/// The plain load, the class of what it loads, and the form that loads an offset as well.
const GATHERS: [(Opcode, Class, Opcode); 3] =
    [(Ld64, Class::AuxPair, Ldd16a64), (Ld32, Class::Aux, Ldd16a32), (Ldb16, Class::Aux, Ldd16b16)];

/// Whether `inst` loads from a stream of offsets that lowering has set apart from their tables.
pub fn loads_offset(inst: &Inst) -> bool {
    inst.op == Op::Machine(Ldz16) && inst.memory.is_some_and(|memory| memory.may_accompany)
}

/// If `inst` gathers from such a table into a register of `class`: its offset, and the form that loads the next.
pub fn gather(inst: &Inst, class: Class) -> Option<(Value, Opcode)> {
    let &(.., fused) = GATHERS.iter().find(|row| (Op::Machine(row.0), row.1) == (inst.op, class))?;
    match inst.args[..] {
        [table, Arg::Value(offset), Arg::Imm(_)] if table != offset.into() && inst.memory?.may_accompany => {
            Some((offset, fused))
        }
        _ => None,
    }
}
