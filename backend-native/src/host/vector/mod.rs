//! Runs the trips of a loop side by side.
//!
//! A `Wide` becomes a `Graph` of primitives for one vector of trips. Cranelift compiles that at 128 bits,
//! or `x86` encodes it as a function of its own, for wider vectors and for F16C.

mod body;
mod graph;
mod lanes;
mod narrow;
pub mod x86;

pub use body::{Body, Lowering};
pub use narrow::{emit_loop, emit_rows};

use crate::Cpu;
use codelet_ir::loops::BinaryOp;
use codelet_ir::types::Type;
use codelet_ir::wide::{Fold, Op, Stream, Wide};
use cranelift_codegen::ir::Value;

/// The vectors that one loop uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// 16, 32 or 64.
    pub bytes: u32,
    /// 8, 16 or 32. Every value of the loop has lanes of this width.
    pub lane_bits: u32,
    /// The level for which `x86` encodes the loop, unless Cranelift compiles it.
    pub encoded: Option<Cpu>,
    /// Whether the same instructions on narrower vectors, down to 128 bits, take what trips they can of the rest.
    tapers: bool,
}

/// The rows of a nest. All are `i64`.
pub struct RowLoop {
    pub count: Value,
    /// For each stream, in bytes.
    pub pitches: Vec<Value>,
}

impl Shape {
    /// The widest vectors that the level has and the loop allows.
    pub fn choose(cpu: Cpu, wide: &Wide, streams: &[Stream]) -> Option<Shape> {
        let lane_bits = lane_bits(wide, streams);
        let totals = wide.folds.iter().map(|fold| match fold {
            Fold::Sum { partials, .. } => partials.len().div_ceil(4),
            Fold::Unordered { .. } => 1,
        });
        let strides = || streams.iter().filter_map(|stream| stream.motion.constant_stride());
        let can_encode = cpu != Cpu::Neon
            && streams.len() <= x86::MOST_STREAMS
            && totals.sum::<usize>() <= x86::MOST_TOTALS
            && (cpu >= Cpu::Avx2 || strides().all(|stride| stride != 0));
        let is_packed = |ty: Type| ty.bits() < lane_bits && ty != Type::F16;
        let tapers = wide.folds.is_empty()
            && !wide.counts_trips()
            && strides().all(|stride| matches!(stride, 0 | 1))
            && !wide.stores.iter().any(|(_, value)| is_packed(wide.node(*value).ty));
        let converts_halves = lane_bits == 32 && wide.nodes.iter().any(|node| node.ty == Type::F16);
        let encoded = [(64, cpu >= Cpu::Avx512), (32, cpu >= Cpu::Avx2), (16, cpu >= Cpu::Avx && converts_halves)];
        let encoded =
            encoded.into_iter().filter(|&(_, suits)| can_encode && suits).map(|(bytes, _)| (bytes, Some(cpu)));
        let mut shapes =
            encoded.chain([(16, None)]).map(|(bytes, encoded)| Shape { bytes, lane_bits, encoded, tapers });
        shapes.find(|shape| shape.lanes() <= wide.most_lanes)
    }

    pub fn lanes(self) -> u32 {
        self.bytes * 8 / self.lane_bits
    }

    /// The trips of the narrowest vector that the loop uses.
    pub fn least_lanes(self) -> u32 {
        if self.tapers { 128 / self.lane_bits } else { self.lanes() }
    }

    /// The number of 128-bit parts, within which most shuffles work.
    fn quarters(self) -> u32 {
        self.bytes / 16
    }

    fn has_avx2(self) -> bool {
        self.encoded >= Some(Cpu::Avx2)
    }
}

/// The narrowest lanes that hold every value and have every operation.
fn lane_bits(wide: &Wide, streams: &[Stream]) -> u32 {
    let is_half = |id| wide.node(id).ty == Type::F16;
    let nodes = wide.nodes.iter().zip(wide.needed()).filter(|(_, needed)| *needed).map(|(node, _)| match node.op {
        Op::Const(_) | Op::Input(_) | Op::Load(_) | Op::Select(..) | Op::Bitcast(_) => node.ty.bits(),
        Op::Binary(BinaryOp::Min | BinaryOp::Max, ..) if node.ty == Type::F16 => 16,
        _ if node.ty == Type::F16 || node.op.operands().into_iter().any(is_half) => 32,
        Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => match wide.node(divisor).op {
            Op::Const(bits) if bits.is_power_of_two() && !node.ty.is_signed() => node.ty.bits().max(16),
            _ => 32,
        },
        Op::Binary(BinaryOp::Mul | BinaryOp::Shl | BinaryOp::Shr, ..) => node.ty.bits().max(16),
        _ => node.ty.bits(),
    });
    let shuffles = streams.iter().any(|stream| !matches!(stream.motion.constant_stride(), Some(0 | 1)));
    let folds_halves = wide.folds.iter().any(|fold| matches!(fold, Fold::Unordered { term, .. } if is_half(*term)));
    if shuffles || folds_halves { 32 } else { nodes.max().unwrap_or(32) }
}
