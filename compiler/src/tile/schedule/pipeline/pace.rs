//! The `pace` instructions, which make two or three 64-bit accesses at once through packed addresses.
//!
//! No such instruction makes one load alone. So where there are two loads the addresses are packed from the start,
//! and otherwise only for the kernel and the last stores: the prologue and the exits for short counts then keep the
//! ordinary forms.

use super::super::op::{Cell, Claim, Op, Operand, Place, Source};
use codelet_ir::isa::{Lane, Opcode};
use codelet_ir::types::Position;

/// How many trips apart the accesses of one instruction may be.
pub const MOST_TRIPS_APART: i32 = 4;

/// The bits that make the third field of a register of strides -1, and leave the first as it is.
pub const LAST_STRIDE_BACKWARDS: i32 = -1 << 20;

/// Where the fields of a register of strides come from.
#[derive(Clone, Copy, Debug)]
pub enum Fields {
    /// The register holds its one stride already.
    AtHand,
    Constant(i32),
    /// The first is in this register, and the third is -1.
    AndBackwards(Place),
}

/// Which of the three packed addresses an access goes through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Port {
    FirstLoad,
    SecondLoad,
    Store,
}

/// One access of a trip.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    pub source: Source,
    pub port: Port,
    /// The field that holds the stride to the next access of its port, or 0 for a stride of 1.
    pub selector: i32,
    pub stream: usize,
    /// In 8-byte words, its offset in the stream and the stream's step. Only their lowest bits matter.
    pub word: i32,
    pub step: i32,
}

impl Member {
    /// Whether one instruction can make this access and that of `other`, for a trip that is `later` trips on.
    /// Within a stream the memory is interleaved, so words an odd distance apart lie in different banks.
    pub fn can_join(&self, other: &Member, later: i32) -> bool {
        let distance = other.word + later * other.step - self.word;
        self.port != other.port && (self.stream != other.stream || distance % 2 != 0)
    }
}

/// The accesses that go through one set of packed addresses.
#[derive(Clone, Debug)]
pub struct Pace {
    /// By port, and for each port in the order of a trip.
    pub members: Vec<Member>,
    /// The instructions of a trip. Each makes one access of every port that is in use.
    pub turns: usize,
    pub packed: Place,
    /// The register of strides, unless all are 1.
    pub strides: Option<(Place, Fields)>,
}

pub fn source_of(op: &Op) -> Option<Source> {
    if let Claim::Access(source, _) = op.claim { Some(source) } else { None }
}

impl Pace {
    pub fn member(&self, op: &Op) -> Option<&Member> {
        let source = source_of(op)?;
        self.members.iter().find(|member| member.source == source)
    }

    pub fn is_packed_from_the_start(&self) -> bool {
        self.members.iter().any(|member| member.port == Port::SecondLoad)
    }

    pub fn saved_slots(&self) -> u32 {
        (self.members.len() - self.turns) as u32
    }

    pub fn registers(&self) -> impl Iterator<Item = Cell> + use<> {
        self.packed.cells().chain(self.strides.map(|(place, _)| place.cell()))
    }

    /// The one instruction that makes `accesses`.
    pub fn instruction(&self, accesses: &[Op]) -> Op {
        let mut parts: Vec<(&Member, &Op)> = accesses.iter().filter_map(|op| Some((self.member(op)?, op))).collect();
        parts.sort_by_key(|part| part.0.port);
        let (opcode, data) = match parts[..] {
            [(_, store)] => (Opcode::St64pace, vec![store.operands[0]]),
            [(_, load), (_, other)] => {
                let opcode = if other.is_store() { Opcode::Ldst64pace } else { Opcode::Ld2x64pace };
                (opcode, vec![load.operands[0], other.operands[0]])
            }
            [(_, low), _, (_, store)] => {
                (Opcode::Ld2xst64pace, vec![Operand::Write(Place::new(low.place(0).cell(), 4)), store.operands[0]])
            }
            _ => unreachable!("there are three ports"),
        };
        let selectors = parts.iter().rev().fold(0, |bits, part| bits << 2 | part.0.selector);
        let strides = Operand::Read(self.strides.map_or(Place::MZERO, |(place, _)| place));
        let operands = data.into_iter().chain([Operand::Update(self.packed), strides, Operand::Imm(selectors)]);
        let claim = Claim::Access(parts[0].0.source, [1, 2].map(|at| parts.get(at).map(|part| part.0.source)));
        let mut fused = Op { opcode, operands: operands.collect(), claim, ..parts[0].1.clone() };
        if let Some(memory) = &mut fused.memory {
            memory.regions = accesses.iter().filter_map(|op| op.memory).fold(0, |all, own| all | own.regions);
        }
        fused
    }

    /// Fills the packed registers, from the first address of each port.
    pub fn set_up(&self, addresses: [Place; 3], at: Position) -> Vec<Op> {
        let operands = [Operand::Write(self.packed)].into_iter().chain(addresses.map(Operand::Read));
        let strides = self.strides.and_then(|(place, fields)| match fields {
            Fields::AtHand => None,
            Fields::Constant(bits) => {
                Some(Op::new(Lane::Main, Opcode::Setzi, [Operand::Write(place), Operand::Imm(bits)], at))
            }
            Fields::AndBackwards(first) => {
                Some(Op::integer(Opcode::Or, place, first, Operand::Imm(LAST_STRIDE_BACKWARDS), at))
            }
        });
        [Op::new(Lane::Main, Opcode::Tapack, operands, at)].into_iter().chain(strides).collect()
    }
}
