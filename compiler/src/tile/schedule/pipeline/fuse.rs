//! Chooses two 64-bit accesses, whose streams never share a bank, to make one `pace` instruction.

use super::super::code::{File, Variables};
use super::super::op::{Kind, Op, Operand, Place};
use super::body::{Body, Stream};
use super::pace::{Pace, source_of};
use crate::tile::mir;
use codelet_ir::isa::Opcode;

const STRIDE_BITS: u32 = 10;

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
