//! Makes one instruction of two 64-bit accesses whose streams never share a bank.
//!
//! Two loads are fused in the prologue too. A load and a store are fused only in the kernel, and the last
//! stores use the packed address; the prologue and the exits for short counts keep the ordinary forms.

use super::super::code::{File, Variables};
use super::super::op::{Cell, Claim, Kind, Op, Operand, Place, Source};
use super::body::{Body, Stream};
use crate::tile::mir;
use codelet_ir::isa::{Lane, Opcode};

/// How many trips apart the two accesses of one instruction may be.
pub const MOST_TRIPS_APART: i32 = 4;
const STRIDE_BITS: u32 = 10;

/// A load, and a load or store that issues with it.
#[derive(Clone, Debug)]
pub struct Pace {
    sources: [Source; 2],
    pub only_loads: bool,
    pub packed: Place,
    /// The register of strides, unless both are 1, and its value, unless the program computes that.
    strides: Option<(Place, Option<i32>)>,
    /// For each access, the field that holds its stride, or 0 for a stride of 1.
    selectors: [i32; 2],
}

fn source_of(op: &Op) -> Option<Source> {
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

/// `body` with one more pair of accesses fused, if the main lane is what holds it back.
pub fn fuse(body: &Body, repeat: &mir::Repeat, recurrence: u32, vars: &mut Variables) -> Option<Body> {
    let [main, aux] = body.lane_counts();
    if main <= aux.max(recurrence) || body.paces.len() >= 3 {
        return None;
    }
    let pairs = repeat.apart.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
    let pairs = pairs.flat_map(|(a, b)| {
        fusable(body, a)
            .into_iter()
            .flat_map(move |first| fusable(body, b).into_iter().map(move |second| [first, second]))
    });
    let suits = |[load, other]: &[(&Op, Stride); 2]| match (load.1, other.1) {
        (Stride::Fixed(_), Stride::Fixed(_)) | (Stride::Register(_), Stride::Fixed(1)) => load.0.is_load(),
        _ => false,
    };
    // Two loads are the easier to schedule.
    let [(load, first), (other, second)] = pairs.filter(suits).min_by_key(|[_, other]| other.0.is_store())?;
    let field = |stride: i32| stride & ((1 << STRIDE_BITS) - 1);
    let (strides, selectors) = match (first, second) {
        (Stride::Register(place), _) => (Some((place, None)), [1, 0]),
        (Stride::Fixed(first), Stride::Fixed(second)) if (first, second) != (1, 1) => {
            (Some((vars.fresh(File::Main, 1), Some(field(first) | field(second) << STRIDE_BITS))), [1, 2])
        }
        _ => (None, [0, 0]),
    };
    let mut fused = body.clone();
    fused.paces.push(Pace {
        sources: [source_of(load)?, source_of(other)?],
        only_loads: other.is_load(),
        packed: vars.fresh(File::Main, 2),
        strides,
        selectors,
    });
    Some(fused)
}

/// In units of 8 bytes.
#[derive(Clone, Copy)]
enum Stride {
    Fixed(i32),
    Register(Place),
}

/// The accesses of a stream that could be fused next.
fn fusable(body: &Body, number: usize) -> Vec<(&Op, Stride)> {
    let is_free = |op: &&Op| body.pace_of(op).is_none() && body.writer_count(op.place(1).cell()) == 0;
    let fits = |stream: &&Stream| stream.step % 8 == 0 && (stream.step / 8).unsigned_abs() < 1 << (STRIDE_BITS - 1);
    if let Some(stream) = body.streams.iter().filter(fits).find(|stream| stream.number == number) {
        let wide = body
            .ops
            .iter()
            .filter(|op| stream.offset_of(op).is_some() && matches!(op.opcode, Opcode::Ld64 | Opcode::St64));
        return wide.filter(is_free).map(|op| (op, Stride::Fixed(stream.step / 8))).collect();
    }
    // The load that steps the pointer goes last, when nothing else needs that.
    let own = || body.ops.iter().filter(|op| op.kind == Kind::Strided(number));
    let Some(stepping) = own().find(|op| op.opcode == Opcode::Ld64step) else { return Vec::new() };
    let next = own().find(|op| body.pace_of(op).is_none()).filter(is_free).filter(|op| match op.opcode {
        Opcode::Ld64 => op.operands[3] == Operand::Imm(0),
        Opcode::Ld64step => !body.live_after.contains(op.place(2).cell()),
        _ => false,
    });
    next.map(|op| (op, Stride::Register(stepping.place(3)))).into_iter().collect()
}
