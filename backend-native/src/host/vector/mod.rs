//! Runs the trips of a loop side by side.
//!
//! A `Wide` becomes a `Graph` of primitives for one vector of trips. Cranelift compiles that at 128 bits,
//! or `x86` encodes it as a function of its own, for wider vectors and for F16C.

mod body;
mod graph;
mod lanes;
mod lowering;
mod narrow;
pub mod x86;

pub use body::{Body, VectorLoop};
pub use lowering::Lowering;
pub use narrow::{emit_loop, emit_rows};

use crate::Cpu;
use codelet_ir::loops::BinaryOp;
use codelet_ir::types::Type;
use codelet_ir::wide::{Fold, Op, Wide};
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
    /// Whether only the first lane is used.
    is_single: bool,
}

/// The rows of a nest, or a loop inside the trips. All are `i64`.
pub struct OtherLoop {
    /// At least 1.
    pub count: Value,
    /// For each stream, in bytes, unless it does not move.
    pub pitches: Vec<Option<Value>>,
}

/// Where the streams of a loop start, and how they move. All are `i64`.
pub struct Memory {
    pub pointers: Vec<Value>,
    /// In bytes.
    pub strides: Vec<Value>,
    /// The first element of each table.
    pub tables: Vec<Value>,
    pub others: Vec<OtherLoop>,
    pub jumps: Vec<RowStart>,
}

/// Where each row of a stream that jumps starts: `first + scale × loaded` elements into `data`, modulo 2³².
pub struct RowStart {
    pub stream: usize,
    pub size: u32,
    /// The stream, the offset and the size, in bytes, of the integer that is loaded.
    pub loaded: (usize, i32, u32),
    pub data: Value,
    pub first: Value,
    /// An `i32`; the other values are `i64`.
    pub scale: Value,
    /// The greatest start for which the row is in range. It may be negative.
    pub limit: Value,
}

impl Shape {
    /// The widest vectors that the level has and the loop allows and repays.
    pub fn choose(cpu: Cpu, wide: &Wide) -> Option<Shape> {
        let lane_bits = lane_bits(wide);
        let can_encode = cpu != Cpu::Neon
            && x86::has_registers_for(wide)
            && (cpu >= Cpu::Avx2 || wide.streams.iter().all(|stream| stream.dense_stride() != Some(0)));
        let converts_halves = lane_bits == 32 && wide.nodes.iter().any(|node| node.ty == Type::F16);
        let most_bytes = useful_bytes(wide);
        let encoded = [
            (64, cpu >= Cpu::Avx512),
            (32, cpu >= Cpu::Avx2),
            (16, cpu >= Cpu::Avx && (converts_halves || wide.has_checks())),
        ];
        let encoded = encoded.into_iter().filter(|&(bytes, suits)| can_encode && suits && bytes <= most_bytes);
        let by_cranelift = (!wide.has_checks() && !wide.has_jumps()).then_some((16, None));
        let shapes = encoded.map(|(bytes, _)| (bytes, Some(cpu))).chain(by_cranelift);
        let mut shapes = shapes.map(|(bytes, encoded)| Shape { bytes, lane_bits, encoded, is_single: false });
        shapes.find(|shape| shape.lanes() <= wide.most_lanes)
    }

    pub fn lanes(self) -> u32 {
        if self.is_single { 1 } else { self.bytes * 8 / self.lane_bits }
    }

    /// Whether narrower vectors, and then single lanes, take what the widest leave.
    pub fn takes_all_trips(self, wide: &Wide) -> bool {
        self.encoded.is_some() && wide.folds.is_empty()
    }

    /// The fewest trips for which the loop is worth starting.
    pub fn least_trips(self, wide: &Wide) -> u32 {
        if self.takes_all_trips(wide) { 128 / self.lane_bits } else { self.lanes() }
    }

    fn narrower(self) -> Option<Shape> {
        match self.bytes {
            _ if self.is_single => None,
            16 => Some(Shape { is_single: true, ..self }),
            bytes => Some(Shape { bytes: bytes / 2, ..self }),
        }
    }

    /// The number of 128-bit parts, within which most shuffles work.
    fn quarters(self) -> u32 {
        self.bytes / 16
    }

    fn has_avx2(self) -> bool {
        self.encoded >= Some(Cpu::Avx2)
    }
}

/// Wider vectors than this would only make a loop slower.
fn useful_bytes(wide: &Wide) -> u32 {
    /// A float sum of terms with no more nodes than this waits for its additions even at 128 bits.
    const LIGHT_TERM: usize = 4;
    /// Above this, the arithmetic outweighs what 512 bits lose in moving lanes.
    const HEAVY_TRIP: usize = 24;
    let size = wide.needed_nodes().count();
    let is_summed = wide.folds.iter().any(|fold| matches!(fold, Fold::Sum { .. }));
    if is_summed && size <= LIGHT_TERM && wide.needed_nodes().all(|node| node.ty != Type::F16) {
        16
    } else if is_summed && size <= HEAVY_TRIP || !wide.tables.is_empty() {
        32
    } else {
        64
    }
}

/// The narrowest lanes that hold every value and have every operation.
fn lane_bits(wide: &Wide) -> u32 {
    let is_half = |id| wide.node(id).ty == Type::F16;
    let nodes = wide.needed_nodes().map(|node| match node.op {
        Op::Const(_) | Op::Input(_) | Op::Load(_) | Op::Kept(_) | Op::Select(..) | Op::Bitcast(_) => node.ty.bits(),
        Op::Binary(BinaryOp::Min | BinaryOp::Max, ..) if node.ty == Type::F16 => 16,
        _ if node.ty == Type::F16 || node.op.operands().into_iter().any(is_half) => 32,
        Op::Binary(BinaryOp::Div | BinaryOp::Rem, _, divisor) => match wide.node(divisor).op {
            Op::Const(bits) if bits.is_power_of_two() && !node.ty.is_signed() => node.ty.bits().max(16),
            _ => 32,
        },
        Op::Binary(BinaryOp::Mul | BinaryOp::Shl | BinaryOp::Shr, ..) => node.ty.bits().max(16),
        _ => node.ty.bits(),
    });
    let shuffles = wide.streams.iter().any(|stream| !matches!(stream.dense_stride(), Some(0 | 1)));
    let folds_halves = wide.folds.iter().any(|fold| matches!(fold, Fold::Unordered { term, .. } if is_half(*term)));
    if shuffles || folds_halves || wide.has_checks() { 32 } else { nodes.max().unwrap_or(32) }
}
