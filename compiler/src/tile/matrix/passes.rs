//! The workers' part of a paced product.
//!
//! Each worker takes three or more rows in a run. With P phases, step `s` is one bundle: the unit takes input `s` and
//! partial `s + P`, while the main lane loads both for the next step and stores result `s - P - 2`. That load and store
//! of `c` are an odd number of words apart, and so in different banks.
//!
//! The pipeline is filled once and drained once. Between passes it stays in the accumulators and the registers of the
//! stopped workers, so each of the three pointers jumps to the next block at a step of its own.

use super::{BLOCK_BYTES, LEAST_ROWS, Paced, Unit, fetch};
use crate::tile::patterns::accumulators::CLEAR_ACCUMULATORS;
use crate::tile::phases::Given;
use crate::tile::written::{Number, Writer, emit};
use codelet_ir::isa::Opcode::{self, *};
use codelet_ir::isa::{Instr, Label, Lane, Operand, Reg, RegFile, csr};
use codelet_ir::target::Target;
use codelet_ir::types::Type;
use codelet_ir::vliw::{Bundle, Item};

const POINTERS: Reg = Reg::new(RegFile::Main, 0, 2);
const INPUT_POINTER: Reg = Reg::m(0);
const PARTIAL_POINTER: Reg = Reg::m(1);
const STRIDES: Reg = Reg::m(2);
/// The rows less three, which is negative in a worker that has none.
const TRIPS: Reg = Reg::m(3);
const RESULTS: Reg = Reg::m(4);
/// How far the inputs jump to go deeper or across, and how far the partials do.
const JUMPS: [Reg; 4] = [Reg::m(5), Reg::m(6), Reg::m(7), Reg::m(8)];
const FIRST_PASS: Reg = Reg::m(9);
const TEMPORARIES: [Reg; 2] = [Reg::m(10), Reg::m(11)];

const INPUT: Reg = Reg::new(RegFile::Aux, 0, 2);
const PARTIAL: Reg = Reg::new(RegFile::Aux, 2, 2);
const LOADED: Reg = Reg::new(RegFile::Aux, 0, 4);

// What a pointer of a `pace` instruction moves by.
const NEXT_WORD: i32 = 0;
const NEXT_INPUT_ROW: i32 = 1;
const NEXT_RESULT_ROW: i32 = 2;
const STAY: i32 = 3;

const WORKERS: i32 = Target::WORKERS as i32;
/// Just over 65536 / 6.
const ROUGH_SIXTH: i32 = 10923;

/// A pass is named for the block that follows it: the next along k, the first of the next columns, or none.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Deeper,
    Across,
    Nothing,
}

/// The entries of the three passes, in that order.
pub struct Passes {
    /// These also fill the pipeline.
    pub first: [Label; 3],
    pub later: [Label; 3],
}

/// What the start of the first pass leaves for all.
struct Run {
    trips: Operand,
    jumps: [Operand; 4],
    /// Where a worker with no rows goes, if there may be one.
    idle: Option<Label>,
}

pub fn write_passes(writer: &mut Writer, product: &Paced) -> Passes {
    let (unit, [is_deep, is_wide]) = (product.weights.unit, product.may_go_on());
    let kinds = [(Next::Deeper, is_deep), (Next::Across, is_wide), (Next::Nothing, true)];
    let kinds: Vec<Next> = kinds.into_iter().filter(|kind| kind.1).map(|kind| kind.0).collect();
    let bodies: Vec<Label> = kinds.iter().map(|_| writer.new_label()).collect();
    let are_sizes_known = product.sizes[1..].iter().all(|size| matches!(size, Given::Known(_)));

    writer.comment("A product on the matrix units: find this worker's rows, and fill the pipeline.");
    let fill = writer.here();
    let run = start(writer, product);
    unit.fill(writer);
    if are_sizes_known {
        emit!(writer, Bri, bodies[0])
    } else {
        emit!(writer, Br, FIRST_PASS)
    }
    let mut passes = Passes { first: [fill; 3], later: [fill; 3] };
    for (&next, body) in kinds.iter().zip(bodies) {
        if !are_sizes_known {
            passes.first[next as usize] = writer.here();
            emit!(writer, Setzi, FIRST_PASS, body);
            emit!(writer, Bri, fill);
        }
        passes.later[next as usize] = unit.pass(writer, &run, next, body);
    }
    passes
}

/// Gives the worker's first row, in `STRIDES`, and how many it has. It leaves if it has none.
fn own_rows(writer: &mut Writer, product: &Paced, idle: Label) -> ([Number; 2], Option<Label>) {
    let (id, first, end, least) = (INPUT_POINTER, STRIDES, RESULTS, LEAST_ROWS as i32);
    emit!(writer, Get, id, csr::operand(csr::WSR));
    emit!(writer, And, id, id, 7);
    let m = fetch(writer, product.sizes[0], PARTIAL_POINTER, Reg::VERTEX_BASE);
    let each = m.known().map(|m| (m, ((m + WORKERS - 1) / WORKERS).max(least)));
    if let Some((m, each)) = each.filter(|(m, each)| m % each == 0) {
        let has_idle = m / each < WORKERS;
        if has_idle {
            let is_busy = writer.compute(Cmpult, TRIPS, id, m / each);
            let trips = if each == least { is_busy } else { writer.compute(Mul, TRIPS, is_busy, each - least + 1) };
            writer.compute(Add, TRIPS, trips, -1);
            emit!(writer, Brneg, TRIPS, idle);
        }
        return ([writer.compute(Mul, first, id, each), each.into()], has_idle.then_some(idle));
    }
    let share = writer.compute(Mul, end, m, ROUGH_SIXTH);
    writer.set(end, share);
    writer.compute(Mul, first, end, id);
    writer.compute(Add, end, end, first);
    [first, end].into_iter().for_each(|row| _ = writer.compute(Shr, row, row, 16));
    let has_idle = product.least_rows < LEAST_ROWS * Target::WORKERS;
    if has_idle {
        // Each takes three rows at least, and whoever would leave fewer takes those too.
        writer.compute(Mul, id, id, least);
        writer.compute(Max, first, first, id);
        writer.compute(Add, id, id, least);
        writer.compute(Max, end, end, id);
        writer.compute(Sub, id, m, end);
        writer.compute(Cmpslt, id, id, least);
        writer.set(PARTIAL_POINTER, m);
        emit!(writer, Movnz, end, id, PARTIAL_POINTER);
    }
    let rows = writer.compute(Sub, TEMPORARIES[0], end, first);
    writer.compute(Add, TRIPS, rows, -least);
    if has_idle {
        emit!(writer, Brneg, TRIPS, idle);
    }
    ([first.into(), rows], has_idle.then_some(idle))
}

fn start(writer: &mut Writer, product: &Paced) -> Run {
    let (unit, [count, inputs]) = (product.weights.unit, TEMPORARIES);
    writer.ride(Instr::new(Setzi, [Reg::a(0).into(), (CLEAR_ACCUMULATORS as i32).into()]));
    writer.ride(Instr::new(Uput, [csr::operand(csr::FP_CLR).into(), Reg::a(0).into()]));
    writer.spare = inputs;
    let idle = writer.new_label();
    let ([first, rows], idle) = own_rows(writer, product, idle);
    let [input_row, result_row] =
        [(1, INPUT_POINTER, unit.op.input), (2, PARTIAL_POINTER, unit.op.result)].map(|(side, to, ty)| {
            let elements = fetch(writer, product.sizes[side], to, Reg::VERTEX_BASE);
            writer.compute(Shl, to, elements, ty.size().ilog2() as i32)
        });
    // After a pass, each pointer stands in the row past the worker's last.
    let all_inputs = writer.compute(Mul, JUMPS[0], rows, input_row);
    let deeper = writer.compute(Sub, JUMPS[0], BLOCK_BYTES as i32, all_inputs);
    let across = writer.compute(Sub, JUMPS[1], deeper, input_row);
    let all_results = writer.compute(Mul, JUMPS[2], rows, result_row);
    let words = (!product.is_added).then(|| writer.compute(Shr, count, all_results, 3));
    let next = writer.compute(Sub, JUMPS[3], unit.result_bytes(), all_results);
    let same = writer.compute(Sub, JUMPS[2], 0, all_results);
    let mut homes = JUMPS.into_iter();
    let jumps =
        [deeper, across, same, next].map(|jump| writer.operand(Add, 2, jump, homes.next().expect("each has a home")));

    writer.compute(Mul, RESULTS, first, result_row);
    let c = fetch(writer, product.c, inputs, Reg::VERTEX_BASE);
    writer.compute(Add, RESULTS, RESULTS, c);
    if let Some(words) = words {
        let words = writer.operand(Rpt, 0, words, count);
        writer.set(inputs, RESULTS);
        let clear = Instr::new(St64step, [Reg::AZEROS.into(), Reg::MZERO.into(), inputs.into(), 1.into()]);
        writer.repeat(words, vec![writer.pair(clear, Instr::nop(Lane::Aux))]);
    }
    let skipped = writer.compute(Mul, STRIDES, first, input_row);
    let a = fetch(writer, product.a, inputs, Reg::VERTEX_BASE);
    writer.spare = count;
    writer.compute(Add, inputs, a, skipped);

    // The first two fields step from the last word of a block to its first in the next row. The third is 0.
    let low = writer.compute(Shr, INPUT_POINTER, input_row, 3);
    let high = writer.compute(Shl, STRIDES, result_row, 7);
    let strides = writer.compute(Add, STRIDES, high, low);
    let strides =
        writer.compute(Add, STRIDES, strides, 1 - BLOCK_BYTES as i32 / 8 - ((unit.result_bytes() / 8 - 1) << 10));
    writer.set(STRIDES, strides);
    emit!(writer, Tapack, POINTERS, inputs, RESULTS, RESULTS);
    let trips = rows.known().map_or(TRIPS.into(), |rows| Number::Known(rows - LEAST_ROWS as i32));
    Run { trips: writer.operand(Rpt, 0, trips, TRIPS), jumps, idle }
}

/// Results go to two pairs of registers in turn.
fn result_of(step: u32) -> Reg {
    Reg::new(RegFile::Aux, 4 + 2 * (step % 2) as u8, 2)
}

fn paced(opcode: Opcode, data: &[Reg], selectors: &[i32]) -> Instr {
    let selectors = selectors.iter().rev().fold(0, |all, selector| all << 2 | selector);
    Instr::new(opcode, data.iter().chain(&[POINTERS, STRIDES]).map(|&reg| reg.into()).chain([selectors.into()]))
}

impl Unit {
    fn result_bytes(self) -> i32 {
        8 * self.phases() as i32
    }

    /// How the input, the partial and the result pointers move in a step. Singles load each pair twice.
    fn moves(self, step: u32) -> [i32; 3] {
        let result = if step % self.phases() == 1 { NEXT_RESULT_ROW } else { NEXT_WORD };
        match self.op.input {
            _ if (step + 2).is_multiple_of(self.phases()) => [NEXT_INPUT_ROW, NEXT_RESULT_ROW, result],
            Type::F32 if step % 2 == 1 => [STAY, NEXT_WORD, result],
            _ => [NEXT_WORD, NEXT_WORD, result],
        }
    }

    fn multiply(self, step: u32, input: Reg, partial: Reg) -> Instr {
        let input = if self.op.input == Type::F32 {
            input.part(if input.is_zero() { 1 } else { step as u8 % 2 }, 1)
        } else {
            input
        };
        Instr::new(self.opcode, [result_of(step).into(), input.into(), partial.into(), self.flags(step).into()])
    }

    fn step(self, writer: &Writer, step: u32) -> Bundle {
        writer.pair(
            paced(Ld2xst64pace, &[LOADED, result_of(step)], &self.moves(step)),
            self.multiply(step, INPUT, PARTIAL),
        )
    }

    fn steps(self, writer: &mut Writer, steps: std::ops::Range<u32>) {
        steps.for_each(|step| writer.push(Item::Bundle(self.step(writer, step))));
    }

    /// A round that takes in the first row's partials, and then the steps that have nothing to store yet.
    fn fill(self, writer: &mut Writer) {
        let load = |moves: &[i32]| paced(Ld2x64pace, &[INPUT, PARTIAL], moves);
        writer.instr(load(&[STAY, NEXT_WORD]));
        for step in 0..2 * self.phases() + 2 {
            let [input, partial, _] = self.moves(step);
            let input = if step < self.phases() - 1 { STAY } else { input };
            writer.ride(self.multiply(step, if step < self.phases() { Reg::AZEROS } else { INPUT }, PARTIAL));
            writer.instr(load(&[input, partial]));
        }
    }

    /// Gives its entry. The first pass joins it at `body`.
    fn pass(self, writer: &mut Writer, run: &Run, next: Next, body: Label) -> Label {
        let (phases, [deeper, across, same, beside]) = (self.phases(), run.jumps);
        let entry = writer.here();
        run.idle.into_iter().for_each(|idle| emit!(writer, Brneg, TRIPS, idle));
        self.steps(writer, 0..phases + 2);
        writer.place(body);
        emit!(writer, Tapack, POINTERS, INPUT_POINTER, PARTIAL_POINTER, RESULTS);
        if run.trips != Operand::Imm(0) {
            writer.repeat(run.trips, (phases + 2..2 * phases + 2).map(|step| self.step(writer, step)).collect());
        }
        self.steps(writer, phases + 2..2 * phases - 1);
        emit!(writer, Add, PARTIAL_POINTER, PARTIAL_POINTER, if next == Next::Across { beside } else { same });
        self.steps(writer, 2 * phases - 1..3 * phases - 1);
        emit!(writer, Add, INPUT_POINTER, INPUT_POINTER, if next == Next::Deeper { deeper } else { across });
        self.steps(writer, 3 * phases - 1..3 * phases);
        match next {
            Next::Deeper => {}
            Next::Across => emit!(writer, Add, RESULTS, RESULTS, self.result_bytes()),
            Next::Nothing => {
                for step in 0..phases + 2 {
                    if step < phases {
                        writer.ride(self.multiply(step, Reg::AZEROS, Reg::AZEROS));
                    }
                    writer.instr(paced(St64pace, &[result_of(step)], &self.moves(step)[2..]));
                }
                run.idle.into_iter().for_each(|idle| writer.place(idle));
            }
        }
        emit!(writer, Exitz, Reg::MZERO);
        entry
    }
}
