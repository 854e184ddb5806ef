//! An instruction as the scheduler sees it, before and after it has registers.
//!
//! Every variable owns four consecutive *cells*, one for each word that it may have. Cells 0 to 31 are the
//! machine's registers, numbered as in `RegSet`, so one set of analyses serves virtual and real code.

use crate::tile::mir::{self, BlockId, Delayed, Phase};
use codelet_ir::isa::{self, Broadcast, Instr, Lane, Opcode, Reg, RegFile, RegSet, State, csr};
use codelet_ir::types::Position;
use smallvec::SmallVec;
use std::ops::Range;

pub use codelet_ir::isa::Addressing;

pub type Cell = usize;

/// The first cell that is not a register.
pub const FIRST_VIRTUAL: Cell = 32;

/// Aligned, consecutive cells of one variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    first: u32,
    pub width: u8,
}

impl Place {
    pub const MZERO: Place = Place::of(Reg::MZERO);
    pub const AZERO: Place = Place::of(Reg::AZERO);
    pub const AZEROS: Place = Place::of(Reg::AZEROS);

    pub const fn new(cell: Cell, width: u8) -> Place {
        Place { first: cell as u32, width }
    }

    pub const fn of(reg: Reg) -> Place {
        Place::new(reg.number as Cell + 16 * reg.file as Cell, reg.width)
    }

    pub fn cell(self) -> Cell {
        self.first as Cell
    }

    pub fn cells(self) -> Range<Cell> {
        self.cell()..self.cell() + usize::from(self.width)
    }

    pub fn var(self) -> usize {
        self.cell() / 4
    }

    pub fn part(self, offset: u8, width: u8) -> Place {
        Place::new(self.cell() + usize::from(offset), width)
    }

    pub fn contains(self, other: Place) -> bool {
        self.width >= other.width && self.cells().contains(&other.cell())
    }

    pub fn overlaps(self, other: Place) -> bool {
        self.contains(other) || other.contains(self)
    }

    pub fn is_virtual(self) -> bool {
        self.cell() >= FIRST_VIRTUAL
    }

    /// Whether it is a register that no instruction changes.
    pub fn is_fixed(self) -> bool {
        !self.is_virtual() && RegSet::GENERAL.0 >> self.first & 1 == 0
    }

    pub fn is_zero(self) -> bool {
        !self.is_virtual() && self.reg().is_zero()
    }

    pub fn reg(self) -> Reg {
        debug_assert!(!self.is_virtual());
        Reg::new(if self.first < 16 { RegFile::Main } else { RegFile::Aux }, self.first as u8 % 16, self.width)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    Read(Place),
    Write(Place),
    Update(Place),
    Broadcast(Place, Broadcast),
    Imm(i32),
}

impl Operand {
    pub fn place(mut self) -> Option<Place> {
        self.place_mut().copied()
    }

    pub fn place_mut(&mut self) -> Option<&mut Place> {
        match self {
            Operand::Read(place) | Operand::Write(place) | Operand::Update(place) => Some(place),
            Operand::Broadcast(place, _) => Some(place),
            Operand::Imm(_) => None,
        }
    }

    pub fn is_read(self) -> bool {
        matches!(self, Operand::Read(_) | Operand::Update(_) | Operand::Broadcast(..))
    }

    pub fn is_written(self) -> bool {
        matches!(self, Operand::Write(_) | Operand::Update(_))
    }

    pub fn real(self) -> isa::Operand {
        match self {
            Operand::Read(place) | Operand::Write(place) | Operand::Update(place) => place.reg().into(),
            Operand::Broadcast(place, kind) => isa::Operand::Broadcast(place.reg(), kind),
            Operand::Imm(value) => value.into(),
        }
    }
}

/// What an instruction is for, where a later pass needs to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    /// Emits nothing: it writes what the caller passes, in the order of `Frame::arrivals`.
    Arrive,
    /// Emits nothing: it starts the life of cells whose contents do not matter.
    Undefine,
    /// Reads or writes a frame slot, which is its last operand until slots have addresses.
    Slot {
        is_spill: bool,
    },
    /// Its immediate still lacks the size of the spill area.
    LocalsAddress,
    /// Its offset still lacks the size of the frame.
    StackArgument,
    /// The `add` that advances the stream with this number.
    Step(usize),
    /// An access of the stream with this number, whose stride is in a register.
    Strided(usize),
    /// One of the instructions that make a delayed operation.
    Delayed(Delayed, Phase),
}

/// An instruction of the machine IR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    pub block: BlockId,
    pub index: u32,
}

/// What the checker is told about an instruction. It verifies each claim.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Claim {
    #[default]
    None,
    /// It makes this access, or these two or three in the order of its operands.
    Access(Source, [Option<Source>; 2]),
    /// It decides the exit of this block.
    Branch(BlockId),
    /// Its first source is the count of this `Repeat`, less this much.
    Count(BlockId, u32),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Op {
    pub opcode: Opcode,
    /// In assembly order.
    pub operands: SmallVec<[Operand; 5]>,
    pub lane: Lane,
    pub kind: Kind,
    /// Absent for frame slots.
    pub memory: Option<mir::Memory>,
    pub claim: Claim,
    /// Its operands may be junk on a path that does not reach it.
    pub may_see_junk: bool,
    /// In a kernel: it issues together with the next instruction.
    pub is_paired: bool,
    pub at: Position,
}

impl Op {
    pub fn new(lane: Lane, opcode: Opcode, operands: impl IntoIterator<Item = Operand>, at: Position) -> Op {
        let operands = operands.into_iter().collect();
        let (kind, claim) = (Kind::Plain, Claim::None);
        Op { opcode, operands, lane, kind, memory: None, claim, may_see_junk: false, is_paired: false, at }
    }

    pub fn with_kind(self, kind: Kind) -> Op {
        Op { kind, ..self }
    }

    pub fn with_claim(self, claim: Claim) -> Op {
        Op { claim, ..self }
    }

    /// Copies a word or an aux pair.
    pub fn copy(lane: Lane, to: Place, from: Place, at: Position) -> Op {
        let (opcode, zero) =
            if to.width == 2 { (Opcode::Or64, Operand::Read(Place::AZEROS)) } else { (Opcode::Or, Operand::Imm(0)) };
        Op::new(lane, opcode, [Operand::Write(to), Operand::Read(from), zero], at)
    }

    /// A main-lane instruction of the form `to, from, other`.
    pub fn integer(opcode: Opcode, to: Place, from: Place, other: Operand, at: Position) -> Op {
        Op::new(Lane::Main, opcode, [Operand::Write(to), Operand::Read(from), other], at)
    }

    pub fn add(to: Place, from: Place, amount: i32, at: Position) -> Op {
        Op::integer(Opcode::Add, to, from, Operand::Imm(amount), at)
    }

    pub fn undefine(place: Place) -> Op {
        Op::new(Lane::Main, Opcode::Setzi, [Operand::Write(place)], Position::default()).with_kind(Kind::Undefine)
    }

    pub fn store_slot(slot: Place, from: Place, is_spill: bool, at: Position) -> Op {
        let opcode = if from.width == 2 { Opcode::St64 } else { Opcode::St32 };
        Op::slot_access(opcode, Operand::Read(from), Operand::Write(slot), is_spill, at)
    }

    pub fn load_slot(to: Place, slot: Place, is_spill: bool, at: Position) -> Op {
        let opcode = if to.width == 2 { Opcode::Ld64 } else { Opcode::Ld32 };
        Op::slot_access(opcode, Operand::Write(to), Operand::Read(slot), is_spill, at)
    }

    fn slot_access(opcode: Opcode, data: Operand, slot: Operand, is_spill: bool, at: Position) -> Op {
        let operands = [data, Operand::Read(Place::of(Reg::WORKER_BASE)), Operand::Read(Place::MZERO), slot];
        Op::new(Lane::Main, opcode, operands, at).with_kind(Kind::Slot { is_spill })
    }

    /// The destination and the source, if all that it does is copy.
    pub fn as_copy(&self) -> Option<(Place, Place)> {
        match (self.opcode, &self.operands[..]) {
            (Opcode::Or, &[Operand::Write(to), Operand::Read(from), Operand::Imm(0)])
            | (Opcode::Or64, &[Operand::Write(to), Operand::Read(from), Operand::Read(Place::AZEROS)]) => {
                Some((to, from))
            }
            _ => None,
        }
    }

    pub fn place(&self, operand: usize) -> Place {
        self.operands[operand].place().expect("the operand is a register")
    }

    pub fn places(&self) -> impl Iterator<Item = Place> + '_ {
        self.places_where(|_| true)
    }

    pub fn places_mut(&mut self) -> impl Iterator<Item = &mut Place> {
        self.operands.iter_mut().filter_map(Operand::place_mut)
    }

    /// Names the same part of `new` wherever it names a part of `old`.
    pub fn rename(&mut self, old: Place, new: Place) {
        for place in self.places_mut().filter(|place| old.contains(**place)) {
            *place = new.part((place.cell() - old.cell()) as u8, place.width);
        }
    }

    /// Leaves out the fixed registers, as `places` and `writes` do.
    pub fn reads(&self) -> impl Iterator<Item = Place> + '_ {
        self.places_where(Operand::is_read)
    }

    pub fn writes(&self) -> impl Iterator<Item = Place> + '_ {
        self.places_where(Operand::is_written)
    }

    fn places_where(&self, keep: impl Fn(Operand) -> bool + 'static) -> impl Iterator<Item = Place> + '_ {
        self.operands.iter().filter_map(move |&operand| operand.place().filter(|p| keep(operand) && !p.is_fixed()))
    }

    pub fn read_cells(&self) -> impl Iterator<Item = Cell> + '_ {
        self.reads().flat_map(Place::cells)
    }

    pub fn written_cells(&self) -> impl Iterator<Item = Cell> + '_ {
        self.writes().flat_map(Place::cells)
    }

    /// The hidden state that it reads, and the state that it writes.
    pub fn hidden(&self) -> (State, State) {
        let index = match (self.opcode, &self.operands[..]) {
            (Opcode::Uget, &[_, Operand::Imm(index)]) | (Opcode::Uput, &[Operand::Imm(index), _]) => index,
            _ => return (self.opcode.hidden_reads(), self.opcode.hidden_writes()),
        };
        let access = Instr::new(self.opcode, [index.into()]);
        (access.hidden_reads(), access.hidden_writes())
    }

    pub fn is_store(&self) -> bool {
        self.opcode.hidden_writes().intersects(State::MEMORY)
    }

    pub fn is_load(&self) -> bool {
        self.opcode.hidden_reads().intersects(State::MEMORY)
    }

    pub fn is_float(&self) -> bool {
        self.opcode.hidden_reads().intersects(State::FLOAT_CONTROL)
    }

    pub fn phase(&self) -> Option<Phase> {
        if let Kind::Delayed(_, phase) = self.kind { Some(phase) } else { None }
    }

    pub fn is_spill(&self) -> bool {
        self.kind == Kind::Slot { is_spill: true }
    }

    /// Whether it must keep its place among all accesses to memory.
    pub fn is_barrier(&self) -> bool {
        match self.opcode {
            Opcode::Get => self.operands[1] != Operand::Imm(csr::operand(csr::WSR)),
            opcode => matches!(opcode, Opcode::Put | Opcode::Trap),
        }
    }

    /// Whether it must run exactly when the machine IR says, even if nothing reads its results.
    pub fn has_effect(&self) -> bool {
        let is_ordered = self.memory.is_some_and(|memory| memory.regions != 0);
        let writes_slot = self.is_store() && self.operands.last().is_some_and(|last| last.is_written());
        let writes_state = self.hidden().1 != State::NONE && !writes_slot;
        is_ordered || writes_state || self.is_barrier() || self.kind == Kind::Arrive || self.opcode == Opcode::Uput
    }

    pub fn instr(&self) -> Instr {
        Instr::new(self.opcode, self.operands.iter().map(|operand| operand.real()))
    }
}

/// The ranges of `ops` that issue together.
pub fn issue_groups(ops: &[Op]) -> impl DoubleEndedIterator<Item = &[Op]> {
    ops.chunk_by(|first, _| first.is_paired)
}
