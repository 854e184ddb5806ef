//! The `pace` instructions that make two 64-bit accesses at once, through a packed pair of addresses.
//!
//! Two loads are fused in the prologue too. A load and a store are fused only in the kernel, and the last
//! stores use the packed address; the prologue and the exits for short counts keep the ordinary forms.

use super::super::op::{Cell, Claim, Op, Operand, Place, Source};
use codelet_ir::isa::{Lane, Opcode};

/// How many trips apart the two accesses of one instruction may be.
pub const MOST_TRIPS_APART: i32 = 4;

/// A load, and a load or store that issues with it.
#[derive(Clone, Debug)]
pub struct Pace {
    pub sources: [Source; 2],
    pub only_loads: bool,
    pub packed: Place,
    /// The register of strides, unless both are 1, and its value, unless the program computes that.
    pub strides: Option<(Place, Option<i32>)>,
    /// For each access, the field that holds its stride, or 0 for a stride of 1.
    pub selectors: [i32; 2],
}

pub fn source_of(op: &Op) -> Option<Source> {
    if let Claim::Access(source, _) = op.claim { Some(source) } else { None }
}

impl Pace {
    pub fn holds(&self, op: &Op) -> bool {
        source_of(op).is_some_and(|source| self.sources.contains(&source))
    }

    pub fn is_first(&self, op: &Op) -> bool {
        source_of(op) == Some(self.sources[0])
    }

    pub fn registers(&self) -> impl Iterator<Item = Cell> + use<> {
        self.packed.cells().chain(self.strides.map(|(place, _)| place.cell()))
    }

    fn op(&self, opcode: Opcode, data: &[Operand], selectors: i32, like: &Op) -> Op {
        let strides = Operand::Read(self.strides.map_or(Place::MZERO, |(place, _)| place));
        let operands = data.iter().copied().chain([Operand::Update(self.packed), strides, Operand::Imm(selectors)]);
        Op { opcode, operands: operands.collect(), ..like.clone() }
    }

    pub fn fused(&self, load: &Op, other: &Op) -> Op {
        let opcode = if other.is_store() { Opcode::Ldst64pace } else { Opcode::Ld2x64pace };
        let data = [load.operands[0], other.operands[0]];
        let claim = Claim::Access(self.sources[0], Some(self.sources[1]));
        self.op(opcode, &data, self.selectors[0] | self.selectors[1] << 2, load).with_claim(claim)
    }

    pub fn lone_store(&self, store: &Op) -> Op {
        self.op(Opcode::St64pace, &store.operands[..1], self.selectors[1], store)
    }

    /// Fills the packed registers, from the address of each access.
    pub fn set_up(&self, addresses: [Place; 2], other: &Op) -> Vec<Op> {
        let (zero, at) = (Place::MZERO, other.at);
        let sources =
            if other.is_store() { [addresses[0], zero, addresses[1]] } else { [addresses[0], addresses[1], zero] };
        let operands = [Operand::Write(self.packed)].into_iter().chain(sources.map(Operand::Read));
        let set = |place, value| Op::new(Lane::Main, Opcode::Setzi, [Operand::Write(place), Operand::Imm(value)], at);
        let strides = self.strides.and_then(|(place, value)| Some(set(place, value?)));
        [Op::new(Lane::Main, Opcode::Tapack, operands, at)].into_iter().chain(strides).collect()
    }
}
