//! Loops whose best schedule is known.

use super::super::{Limit, Scheduled};
use super::verify_and_schedule;
use crate::tile::mir::testing::{Builder, region, tight_convention};
use crate::tile::mir::{Arg, BlockId, Class::*, Delayed, Memory, Op, Test, Value};
use codelet_ir::isa::{Opcode::*, csr};
use codelet_ir::signature::Kind;

fn input(number: u32) -> Memory {
    Memory { read_ahead: 1, ..region(number) }
}

/// A vertex with one loop over streams of these steps. `body` gets the address of each, and `invariants` pairs.
pub fn stream_loop(
    steps: &[i32],
    invariants: i32,
    apart: &[(usize, usize)],
    body: impl FnOnce(&mut Builder, &[[Value; 2]], &[Value]),
) -> Builder {
    let mut b = Builder::new(Kind::Vertex);
    let count = b.field(Main, 0);
    let starts: Vec<Value> = (1..=steps.len()).map(|word| b.field(Main, word as i32)).collect();
    let invariants: Vec<Value> = (0..invariants).map(|pair| b.field(AuxPair, 4 + pair)).collect();
    let scale = b.field(Aux, 7);
    b.inst(Op::Machine(Uput), &[], &[Arg::Imm(csr::operand(csr::TAS)), scale.into()], None);
    let pointers = b.enter(&starts);
    let addresses: Vec<[Value; 2]> = pointers.iter().map(|&pointer| [b.zero, pointer]).collect();
    body(&mut b, &addresses, &invariants);
    let next = pointers.iter().zip(steps).map(|(&pointer, &step)| b.immediate(Add, pointer, step)).collect();
    b.repeat(count, next, |repeat| repeat.apart = apart.to_vec());
    b.finish(None);
    b
}

/// Halves plus a scale times floats, four at a time.
pub fn scaled_add(op: Op) -> Builder {
    stream_loop(&[8, 16], 1, &[], |b, at, scale| {
        let halves = b.load(AuxPair, at[0], 0, input(0));
        let sums = [0, 1].map(|half| {
            let (a, x) = (b.op(Op::Part(half), Aux, &[halves]), b.load(AuxPair, at[1], half.into(), input(1)));
            if op == Op::Delayed(Delayed::WidenedMac) {
                return b.op(op, Aux, &[a, scale[0], x]);
            }
            let wide = b.machine(F16v2tof32, AuxPair, &[a]);
            b.op(op, AuxPair, &[x, wide])
        });
        let mut result = b.op(Op::Join, if op == Op::Delayed(Delayed::WidenedMac) { AuxPair } else { AuxQuad }, &sums);
        if op != Op::Delayed(Delayed::WidenedMac) {
            result = b.machine(F32v4tof16, AuxPair, &[result]);
        }
        b.store(result, at[0], 0, region(0));
    })
}

fn scheduled(builder: &Builder) -> Scheduled {
    let scheduled = verify_and_schedule(builder, false).unwrap_or_else(|error| panic!("{error}"));
    let functions = vec![scheduled.function.clone()];
    println!("{}", codelet_ir::vliw::Module { functions, ..Default::default() });
    scheduled
}

fn slots(builder: &Builder) -> u32 {
    scheduled(builder).loops[0].slots
}

#[test]
fn accumulator_loops_reach_their_bound() {
    assert_eq!(slots(&scaled_add(Op::Delayed(Delayed::Axpy))), 5);
    assert_eq!(slots(&scaled_add(Op::Delayed(Delayed::WidenedMac))), 4);
    let mix = stream_loop(&[8, 8], 0, &[(0, 1)], |b, at, _| {
        let sources = [0, 1].map(|stream| b.load(AuxPair, at[stream], 0, input(stream as u32)));
        let sum = b.op(Op::Delayed(Delayed::Mix), AuxPair, &sources);
        b.store(sum, at[0], 0, region(0));
    });
    assert_eq!(slots(&mix), 2);
}

#[test]
fn streams_that_are_apart_share_an_instruction() {
    for (apart, expected) in [(&[(0, 1)][..], 1), (&[], 2)] {
        let product = stream_loop(&[8, 8], 1, apart, |b, at, weight| {
            let x = b.load(AuxPair, at[0], 0, input(0));
            let y = b.machine(F32v2mul, AuxPair, &[x, weight[0]]);
            b.store(y, at[1], 0, region(1));
        });
        assert_eq!(slots(&product), expected);
    }
}

#[test]
fn a_value_that_outlives_the_kernel_is_copied() {
    let builder = stream_loop(&[4], 0, &[], |b, at, _| {
        let x = b.load(Main, at[0], 0, input(0));
        let first = b.op(Op::ToAux, Aux, &[x]);
        let last = (0..6).fold(first, |y, _| b.machine(F32mul, Aux, &[y, y]));
        let y = b.machine(Atom, Main, &[last]);
        let sum = b.machine(Add, Main, &[x, y]);
        b.store(sum, at[0], 0, region(0));
    });
    assert_eq!(slots(&builder), 7);
}

#[test]
fn invariants_are_reloaded_in_idle_slots() {
    let builder = stream_loop(&[8], 5, &[], |b, at, coefficients| {
        let x = b.load(AuxPair, at[0], 0, input(0));
        let sum = coefficients.iter().fold(x, |sum, &coefficient| {
            let product = b.machine(F32v2mul, AuxPair, &[sum, x]);
            b.machine(F32v2add, AuxPair, &[product, coefficient])
        });
        b.store(sum, at[0], 0, region(0));
    });
    let found = &scheduled(&builder).loops[0];
    assert_eq!((found.slots, found.limit), (10, Limit::AuxLane));
    let loads = found.kernel.iter().filter(|bundle| bundle.to_string().contains("ld64"));
    assert!(loads.count() > 1);
}

#[test]
fn a_body_too_long_for_rpt_counts_with_a_branch() {
    let builder = stream_loop(&[4], 0, &[], |b, at, _| {
        let x = b.load(Main, at[0], 0, region(0));
        let y = (0..300).fold(x, |y, _| b.machine(Xor, Main, &[x, y]));
        b.store(y, at[0], 0, region(0));
    });
    let found = &verify_and_schedule(&builder, false).unwrap().loops[0];
    assert_eq!((found.is_repeat, found.slots), (false, 303));
}

#[test]
fn a_rejection_loop_hides_all_its_main_instructions() {
    let mut b = Builder::new(Kind::Vertex);
    let start = [b.field(Main, 0), b.field(Main, 1)];
    let [mean, deviation, bound] = [2, 3, 4].map(|word| b.field(Aux, word));
    let [pointer, left] = b.enter(&start)[..] else { unreachable!() };
    let header = b.block;
    let draw = |b: &mut Builder| {
        let z = b.machine(F32v2grand, AuxPair, &[]);
        let lanes = [0, 1].map(|lane| b.op(Op::Part(lane), Aux, &[z]));
        let largest = b.machine(F32absmax, Aux, &lanes);
        let is_out = b.machine(F32cmpgt, Aux, &[largest, bound]);
        (z, b.machine(Atom, Main, &[is_out]))
    };
    let (z, is_out) = draw(&mut b);
    let [_, accepted] = b.branch(Test::NonZero, is_out, 0.08);
    b.enter(&[]);
    let retry = b.block;
    let (again, is_out) = draw(&mut b);
    let [_, retried] = b.branch(Test::NonZero, is_out, 0.08);
    b.jump(retry, &[]);
    b.block = retried;
    let drawn = b.enter(&[again])[0];
    let join = std::mem::replace(&mut b.block, accepted);
    b.jump(join, &[z]);
    b.block = join;
    let scaled = b.inst(Op::Machine(F32v2mul), &[AuxPair], &[Arg::BroadcastLow(deviation), drawn.into()], None)[0];
    let value = b.inst(Op::Machine(F32v2add), &[AuxPair], &[Arg::BroadcastLow(mean), scaled.into()], None)[0];
    let operands = [value.into(), b.zero.into(), pointer.into(), Arg::Imm(6)];
    let pointer = b.inst(Op::Machine(St64step), &[Main], &operands, Some(region(0)))[0];
    let left = b.immediate(Add, left, -6);
    let [_, again] = b.branch(Test::Negative, left, 0.05);
    b.finish(None);
    b.block = again;
    b.jump(header, &[pointer, left]);
    b.function[header].tag = Some(0);
    assert_eq!(slots(&b), 5);
}

#[test]
fn the_count_of_a_branching_loop_is_tested_in_an_idle_slot() {
    let mut b = Builder::new(Kind::Vertex);
    let [other, values, other_values] = [2, 3, 4].map(|word| b.field(Main, word));
    let start = [b.field(Main, 0), b.field(Main, 1)];
    let [pointer, left] = b.enter(&start)[..] else { unreachable!() };
    let header = b.block;
    let second = b.load(Aux, [other, pointer], 0, region(0));
    let operands = [b.zero.into(), pointer.into(), Arg::Imm(1)];
    let [first, pointer] = b.inst(Op::Machine(Ld32step), &[Aux, Main], &operands, Some(region(0)))[..] else {
        unreachable!()
    };
    let is_greater = b.machine(F32cmpgt, Aux, &[first, second]);
    let is_greater = b.machine(Atom, Main, &[is_greater]);
    let [_, skip] = b.branch(Test::NonZero, is_greater, 0.4);
    let loaded = [values, other_values].map(|base| b.load(Aux, [base, pointer], 0, region(1)));
    for (value, base) in [(first, other), (second, b.zero), (loaded[0], other_values), (loaded[1], values)] {
        b.store(value, [base, pointer], 0, Memory { regions: 3, ..region(0) });
    }
    b.enter(&[]);
    let latch = std::mem::replace(&mut b.block, skip);
    b.jump(latch, &[]);
    b.block = latch;
    let [_, done] = b.branch(Test::NonZero, left, 0.9);
    let left = b.immediate(Add, left, -1);
    b.jump(header, &[pointer, left]);
    b.block = done;
    b.finish(None);
    b.function[header].tag = Some(0);
    assert_eq!(slots(&b), 5);
}

#[test]
fn only_the_path_that_needs_a_preserved_register_saves_it() {
    let mut b = Builder::new(Kind::Function(tight_convention()));
    let [from, to, count] = [(); 3].map(|_| b.param(BlockId::ENTRY, Main));
    let [_, short] = b.branch(Test::NonZero, count, 0.5);
    let pointers = b.enter(&[from, to]);
    let words = [0, 1, 2].map(|word| b.load(Main, [b.zero, pointers[0]], word, region(0)));
    let merged = b.machine(Movnz, Main, &words);
    b.store(merged, [b.zero, pointers[1]], 0, region(1));
    let next = pointers.iter().map(|&pointer| b.immediate(Add, pointer, 4)).collect();
    b.repeat(count, next, |_| {});
    b.enter(&[]);
    b.finish(None);
    let end = std::mem::replace(&mut b.block, short);
    b.jump(end, &[]);
    let scheduled = scheduled(&b);
    assert_eq!((scheduled.spills, scheduled.loops[0].slots), (2, 5));
    let first = scheduled.function.items[0].bundles();
    assert!(matches!(first[0].main.as_ref().map(|op| op.instr.opcode), Some(Brz | Brnz)));
}

#[test]
fn a_function_that_cannot_fit_its_convention_is_refused() {
    let mut b = Builder::new(Kind::Function(tight_convention()));
    let address = [b.param(BlockId::ENTRY, Main), b.zero];
    let words: Vec<Value> = (0..10).map(|word| b.load(Main, address, word, region(0))).collect();
    let other = [words[0], b.zero];
    words.into_iter().for_each(|word| b.store(word, other, 0, region(0)));
    b.finish(None);
    let message = verify_and_schedule(&b, false).unwrap_err().to_string();
    assert!(message.contains("has 4 scratch words and no stack"), "{message}");
}

#[test]
fn a_large_frame_uses_its_words_again() {
    let mut b = Builder::new(Kind::Vertex);
    let (from, to) = ([b.field(Main, 0), b.zero], [b.field(Main, 1), b.zero]);
    // Each round holds 300 words at once, far more than first fit places.
    for _ in 0..3 {
        let values: Vec<Value> =
            (0..200).map(|at| b.load([Main, AuxPair][at as usize % 2], from, at, region(0))).collect();
        values.into_iter().zip(0..).for_each(|(value, at)| b.store(value, to, at, region(0)));
    }
    b.finish(None);
    let words = verify_and_schedule(&b, false).unwrap().function.stack_bytes / 4;
    assert!((250..400).contains(&words), "{words}");
}
