//! Compiles a vector loop with Cranelift, at 128 bits.

use super::graph::{Move, Node};
use super::{Body, RowLoop};
use crate::host::arithmetic::Lanes;
use crate::host::clif::Clif;
use codelet_ir::types::Type;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8X16, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{self, BlockArg, InstBuilder, MemFlagsData, Value};

const DATA: MemFlagsData = MemFlagsData::new().with_notrap();

/// Runs as many whole vectors as `count` trips hold, and gives the carried values.
pub fn emit_loop(clif: &mut Clif, body: &Body, pointers: &[Value], count: Value) -> Vec<Value> {
    let firsts = body.carried.iter().map(|(first, _)| clif.cast(clif.shape, *first));
    let mut state: Vec<Value> = [count].into_iter().chain(pointers.iter().copied()).chain(firsts).collect();
    if body.unrolling() > 1 {
        state = repeat(clif, body, body.unrolling(), &state);
    }
    repeat(clif, body, 1, &state).split_off(1 + pointers.len())
}

/// As `emit_loop`, for each of at least one row.
pub fn emit_rows(clif: &mut Clif, body: &Body, pointers: &[Value], count: Value, rows: &RowLoop) {
    let (again, done) = (clif.b.create_block(), clif.b.create_block());
    let first: Vec<BlockArg> = [&rows.count].into_iter().chain(pointers).map(|&value| value.into()).collect();
    let state: Vec<Value> = first.iter().map(|_| clif.b.append_block_param(again, I64)).collect();
    clif.b.ins().jump(again, &first);
    clif.b.switch_to_block(again);
    emit_loop(clif, body, &state[1..], count);
    let left = clif.b.ins().iadd_imm_s(state[0], -1);
    let moved = state[1..].iter().zip(&rows.pitches).map(|(&pointer, &pitch)| clif.b.ins().iadd(pointer, pitch));
    let next: Vec<BlockArg> = [left].into_iter().chain(moved).map(Into::into).collect();
    clif.b.ins().brif(left, again, &next, done, &[]);
    clif.b.seal_block(again);
    clif.b.seal_block(done);
    clif.b.switch_to_block(done);
}

/// Takes `copies` vectors at a time while there are enough trips. The state is the count of trips that are
/// left, the pointers and the carried values.
fn repeat(clif: &mut Clif, body: &Body, copies: u32, state: &[Value]) -> Vec<Value> {
    let trips = i64::from(copies * body.shape.lanes());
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
    let (pointers, carried) = next[1..].split_at_mut(body.steps.len());
    (0..copies).for_each(|copy| one_vector(clif, body, copy, pointers, carried));
    for (pointer, &step) in pointers.iter_mut().zip(&body.steps) {
        *pointer = clif.b.ins().iadd_imm_s(*pointer, i64::from(step) * trips);
    }
    branch(clif, &next);
    clif.b.seal_block(again);
    clif.b.seal_block(done);
    clif.b.switch_to_block(done);
    clif.b.block_params(done).to_vec()
}

fn one_vector(clif: &mut Clif, body: &Body, copy: u32, pointers: &[Value], carried: &mut [Value]) {
    let mut values = vec![Value::from_u32(0); body.nodes.len()];
    for id in &body.order {
        let node = &body.nodes[id.0];
        let operands: Vec<Value> = node.operands().iter().map(|operand| values[operand.0]).collect();
        values[id.0] = match node {
            Node::Constant(bits) => clif.constant(*bits),
            Node::Table(bytes) => clif.vector_constant(bytes),
            Node::Input(value) => *value,
            Node::Carried(nth) => carried[*nth],
            Node::Load(address, ty) => load(clif, *ty, pointers[address.stream], body.displacement(*address, copy)),
            Node::Spread(address, ty) => spread(clif, *ty, pointers[address.stream], address.offset),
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
        clif.b.ins().store(DATA, value, pointers[store.address.stream], body.displacement(store.address, copy));
    }
    for (value, (_, next)) in carried.iter_mut().zip(&body.carried) {
        *value = clif.cast(clif.shape, values[next.0]);
    }
}

fn spread(clif: &mut Clif, ty: Type, pointer: Value, offset: i32) -> Value {
    let (element, lane) = (ir::Type::int(ty.bits() as u16).unwrap_or(I32), clif.shape.lane_type());
    let mut value = clif.b.ins().load(element, DATA, pointer, offset);
    if element != lane {
        value = if ty.is_signed() { clif.b.ins().sextend(lane, value) } else { clif.b.ins().uextend(lane, value) };
    }
    clif.b.ins().splat(clif.shape, value)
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
