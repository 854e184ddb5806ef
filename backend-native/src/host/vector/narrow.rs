//! Compiles a vector loop with Cranelift, at 128 bits.

use super::graph::{Move, Node};
use super::{Body, Memory, OtherLoop, VectorLoop};
use crate::host::arithmetic::Lanes;
use crate::host::clif::Clif;
use codelet_ir::types::Type;
use codelet_ir::wide::Then;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8X16, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{self, Block, BlockArg, InstBuilder, MemFlagsData, Value};

const DATA: MemFlagsData = MemFlagsData::new().with_notrap();

/// Runs as many whole vectors as `count` trips hold, and gives the carried values.
pub fn emit_loop(
    clif: &mut Clif,
    vectors: &VectorLoop,
    memory: &Memory,
    pointers: &[Value],
    count: Value,
) -> Vec<Value> {
    let firsts = vectors.firsts.iter().map(|first| clif.cast(clif.shape, *first));
    let mut state: Vec<Value> = [count].into_iter().chain(pointers.iter().copied()).chain(firsts).collect();
    if vectors.unrolling() > 1 {
        state = repeat(clif, vectors, memory, vectors.unrolling(), &state);
    }
    repeat(clif, vectors, memory, 1, &state).split_off(1 + pointers.len())
}

/// As `emit_loop`, for each row of a nest.
pub fn emit_rows(clif: &mut Clif, vectors: &VectorLoop, memory: &Memory, count: Value) {
    let mut pointers = memory.pointers.clone();
    let rows = OpenLoop::enter(clif, &memory.others[0], &mut pointers, &mut []);
    emit_loop(clif, vectors, memory, &pointers, count);
    rows.repeat(clif, &mut pointers, &[]);
}

/// An `OtherLoop` whose body is being emitted.
struct OpenLoop<'l> {
    pitches: &'l [Option<Value>],
    top: Block,
    trips_left: Value,
    pointers_before: Vec<Value>,
}

impl<'l> OpenLoop<'l> {
    fn enter(clif: &mut Clif, other: &'l OtherLoop, pointers: &mut [Value], carried: &mut [Value]) -> OpenLoop<'l> {
        let (top, pointers_before, mut trips_left) = (clif.b.create_block(), pointers.to_vec(), other.count);
        let mut firsts: Vec<BlockArg> = Vec::new();
        for value in [&mut trips_left].into_iter().chain(pointers).chain(carried) {
            firsts.push((*value).into());
            *value = clif.b.append_block_param(top, clif.type_of(*value));
        }
        clif.b.ins().jump(top, &firsts);
        clif.b.switch_to_block(top);
        OpenLoop { pitches: &other.pitches, top, trips_left, pointers_before }
    }

    /// Leaves the pointers as they were before the loop.
    fn repeat(self, clif: &mut Clif, pointers: &mut [Value], carried: &[Value]) {
        let (left, done) = (clif.b.ins().iadd_imm_s(self.trips_left, -1), clif.b.create_block());
        let moved = pointers.iter().zip(self.pitches);
        let moved = moved.map(|(&pointer, pitch)| pitch.map_or(pointer, |pitch| clif.b.ins().iadd(pointer, pitch)));
        let next: Vec<BlockArg> =
            [left].into_iter().chain(moved).chain(carried.iter().copied()).map(Into::into).collect();
        clif.b.ins().brif(left, self.top, &next, done, &[]);
        clif.b.seal_block(self.top);
        clif.b.seal_block(done);
        clif.b.switch_to_block(done);
        pointers.copy_from_slice(&self.pointers_before);
    }
}

/// Takes `copies` vectors at a time while there are enough trips. The state is the count of trips that are
/// left, the pointers and the carried values.
fn repeat(clif: &mut Clif, vectors: &VectorLoop, memory: &Memory, copies: u32, state: &[Value]) -> Vec<Value> {
    let trips = i64::from(copies * vectors.shape().lanes());
    let [again, done] = [(); 2].map(|()| {
        let block = clif.b.create_block();
        for &value in state {
            clif.b.append_block_param(block, clif.type_of(value));
        }
        block
    });
    let branch = |clif: &mut Clif, state: &[Value]| {
        let enough = clif.b.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, state[0], trips);
        let arguments: Vec<BlockArg> = state.iter().map(|&value| value.into()).collect();
        clif.b.ins().brif(enough, again, &arguments, done, &arguments);
    };
    branch(clif, state);

    clif.b.switch_to_block(again);
    let mut next = clif.b.block_params(again).to_vec();
    next[0] = clif.b.ins().iadd_imm_s(next[0], -trips);
    let (pointers, carried) = next[1..].split_at_mut(vectors.steps.len());
    (0..copies).for_each(|copy| Vector { vectors, memory, copy }.emit(clif, pointers, carried));
    for (pointer, &stride) in pointers.iter_mut().zip(&memory.strides) {
        let distance = clif.b.ins().imul_imm_s(stride, trips);
        *pointer = clif.b.ins().iadd(*pointer, distance);
    }
    branch(clif, &next);
    clif.b.seal_block(again);
    clif.b.seal_block(done);
    clif.b.switch_to_block(done);
    clif.b.block_params(done).to_vec()
}

/// The `copy`th vector of trips after the pointers.
struct Vector<'v> {
    vectors: &'v VectorLoop,
    memory: &'v Memory,
    copy: u32,
}

impl Vector<'_> {
    fn emit(&self, clif: &mut Clif, pointers: &mut [Value], carried: &mut [Value]) {
        let (mut all, mut open) = (carried.to_vec(), Vec::new());
        all.resize_with(carried.len() + self.vectors.kept, || clif.constant(0));
        for body in &self.vectors.widths[0] {
            self.part(clif, body, pointers, &mut all);
            match body.then {
                Then::Enter(nth) => open.push(OpenLoop::enter(clif, &self.memory.others[nth], pointers, &mut all)),
                Then::Repeat(_) => open.pop().expect("the loop was entered").repeat(clif, pointers, &all),
                Then::End => carried.copy_from_slice(&all[..carried.len()]),
            }
        }
    }

    fn part(&self, clif: &mut Clif, body: &Body, pointers: &[Value], carried: &mut [Value]) {
        let mut values = vec![Value::from_u32(0); body.nodes.len()];
        let displacement = |address| self.vectors.displacement(address, self.copy);
        for id in &body.order {
            let node = &body.nodes[id.0];
            let operands: Vec<Value> = node.operands().iter().map(|operand| values[operand.0]).collect();
            values[id.0] = match node {
                Node::Constant(bits) => clif.constant(*bits),
                Node::Table(bytes) => clif.vector_constant(bytes),
                Node::Input(value) => *value,
                Node::Carried(nth) => carried[*nth],
                Node::Load(address, ty) => load(clif, *ty, pointers[address.stream], displacement(*address)),
                Node::Spread(address, ty) => {
                    let value = element(clif, *ty, pointers[address.stream], address.offset);
                    clif.b.ins().splat(clif.shape, value)
                }
                Node::Sparse(address, ty) => {
                    sparse(clif, *ty, pointers[address.stream], address.offset, self.memory.strides[address.stream])
                }
                Node::Gather(..) => unreachable!("a loop with checks is encoded"),
                Node::Apply(op, _) => clif.apply(*op, &operands),
                Node::Move(how, ids) => rearrange(clif, *how, &operands, &body.nodes[ids[ids.len() - 1].0]),
            };
        }
        for store in &body.stores {
            let mut value = values[store.value.0];
            if let Some(bytes @ (4 | 8)) = store.bytes {
                let lanes = clif.cast(if bytes == 4 { I32X4 } else { I64X2 }, value);
                value = clif.b.ins().extractlane(lanes, 0);
            }
            clif.b.ins().store(DATA, value, pointers[store.address.stream], displacement(store.address));
        }
        for &(nth, next) in &body.updates {
            carried[nth] = clif.cast(clif.shape, values[next.0]);
        }
    }
}

/// One element, extended to a lane.
fn element(clif: &mut Clif, ty: Type, pointer: Value, offset: i32) -> Value {
    let (element, lane) = (ir::Type::int(ty.bits() as u16).unwrap_or(I32), clif.shape.lane_type());
    let value = clif.b.ins().load(element, DATA, pointer, offset);
    match ty.is_signed() {
        _ if element == lane => value,
        true => clif.b.ins().sextend(lane, value),
        false => clif.b.ins().uextend(lane, value),
    }
}

fn sparse(clif: &mut Clif, ty: Type, mut pointer: Value, offset: i32, stride: Value) -> Value {
    let first = element(clif, ty, pointer, offset);
    let mut lanes = clif.b.ins().scalar_to_vector(clif.shape, first);
    for lane in 1..clif.shape.lane_count() as u8 {
        pointer = clif.b.ins().iadd(pointer, stride);
        let next = element(clif, ty, pointer, offset);
        lanes = clif.b.ins().insertlane(lanes, next, lane);
    }
    lanes
}

fn load(clif: &mut Clif, ty: Type, pointer: Value, offset: i32) -> Value {
    let (scalar, vector) = match clif.bits() / ty.bits() {
        1 if ty == Type::F32 => return clif.b.ins().load(ir::types::F32X4, DATA, pointer, offset),
        1 => return clif.b.ins().load(clif.shape, DATA, pointer, offset),
        2 => (I64, I64X2),
        _ => (I32, I32X4),
    };
    let bits = clif.b.ins().load(scalar, DATA, pointer, offset);
    let low = clif.b.ins().scalar_to_vector(vector, bits);
    let mut lanes = clif.cast(if ty.size() == 1 { I8X16 } else { ir::types::I16X8 }, low);
    while clif.type_of(lanes) != clif.shape {
        lanes = if ty.is_signed() { clif.b.ins().swiden_low(lanes) } else { clif.b.ins().uwiden_low(lanes) };
    }
    lanes
}

fn rearrange(clif: &mut Clif, how: Move, operands: &[Value], last: &Node) -> Value {
    let (a, b) = (operands[0], operands[operands.len() - 1]);
    let (b, lanes) = match (how, last) {
        (Move::Pick([w, x, y, z]), _) if a == b => (b, [w, x, y, z]),
        (Move::Pick([w, x, y, z]), _) => (b, [w, x, y + 4, z + 4]),
        (Move::ZipLow, _) => (b, [0, 4, 1, 5]),
        (Move::ZipHigh, _) => (b, [2, 6, 3, 7]),
        (Move::Permute, Node::Table(table)) => (a, [0, 4, 8, 12].map(|byte| table[byte])),
        // The bytes that the table would clear are not stored.
        (Move::Bytes, Node::Table(table)) => return clif.shuffle(a, a, |byte| table[usize::from(byte)] % 16),
        _ => unreachable!("{how:?} needs a table or wider vectors"),
    };
    clif.shuffle(a, b, |byte| lanes[usize::from(byte / 4)] * 4 + byte % 4)
}
