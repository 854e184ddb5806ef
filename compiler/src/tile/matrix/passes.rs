//! The workers' part of a paced product.
//!
//! Each worker takes three or more rows in a run. With P phases, step `s` is one bundle: the unit takes input `s` and
//! partial `s + P`, while the main lane loads both for the next step and stores result `s - P - 2`. That load and store
//! of `c` are an odd number of words apart, and so in different banks. Where a word of `c` lasts two phases, as it does
//! with one set of units, only every other step stores.
//!
//! The pipeline is filled once and drained once. Between passes it stays in the accumulators and the registers of the
//! stopped workers, so each of the three pointers jumps to the next block at a step of its own.

use super::{BLOCK_BYTES, LEAST_ROWS, Paced, Unit, fetch};
use crate::tile::patterns::accumulators::CLEAR_ACCUMULATORS;
use crate::tile::phases::Given;
use crate::tile::written::{Number, Writer, emit};
use codelet_ir::isa::Opcode::{self, *};
use codelet_ir::isa::{Instr, Label, Operand, Reg, RegFile, csr};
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
    /// For the first block of any later columns.
    pub beside: [Label; 3],
    pub deeper: [Label; 3],
}

#[derive(Clone, Copy)]
struct Pass {
    next: Next,
    /// Whether it adds to what `c` holds. If not, its partials are zeros.
    adds: bool,
    /// The same for the pass that follows.
    next_adds: bool,
    /// Where the first pass joins it.
    body: Label,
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
    let is_known = |side: usize| matches!(product.sizes[side], Given::Known(_));
    let mut needed = Vec::new();
    for adds in [false, true].into_iter().filter(|&adds| adds == product.is_added || adds && is_deep) {
        let may_end = adds || !is_deep || !is_known(1);
        let kinds = [(Next::Deeper, is_deep), (Next::Across, is_wide && may_end), (Next::Nothing, may_end)];
        for (next, _) in kinds.into_iter().filter(|kind| kind.1) {
            let next_adds = next == Next::Deeper || next == Next::Across && product.is_added;
            needed.push(Pass { next, adds, next_adds, body: writer.new_label() });
        }
    }
    let are_sizes_known = is_known(1) && is_known(2);

    writer.comment("A product on the matrix units: find this worker's rows, and fill the pipeline.");
    let fill = writer.here();
    let run = start(writer, product);
    unit.fill(writer, product.is_added);
    if are_sizes_known {
        emit!(writer, Bri, needed[0].body)
    } else {
        emit!(writer, Br, FIRST_PASS)
    }
    let mut passes = Passes { first: [fill; 3], beside: [fill; 3], deeper: [fill; 3] };
    for (position, &pass) in needed.iter().enumerate() {
        let (kind, may_be_first) = (pass.next as usize, pass.adds == product.is_added);
        if may_be_first && !are_sizes_known {
            passes.first[kind] = writer.here();
            emit!(writer, Setzi, FIRST_PASS, pass.body);
            emit!(writer, Bri, fill);
        }
        // The passes that add come last, and so stay as those that go deeper.
        passes.deeper[kind] = writer.here();
        if may_be_first {
            passes.beside[kind] = passes.deeper[kind];
        }
        unit.pass(writer, &run, pass);
        run.idle.into_iter().filter(|_| position + 1 == needed.len()).for_each(|idle| writer.place(idle));
        emit!(writer, Exitz, Reg::MZERO);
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
    let (unit, [spare, inputs]) = (product.weights.unit, TEMPORARIES);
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
    let next = writer.compute(Sub, JUMPS[3], unit.result_bytes(), all_results);
    let same = writer.compute(Sub, JUMPS[2], 0, all_results);
    let mut homes = JUMPS.into_iter();
    let jumps =
        [deeper, across, same, next].map(|jump| writer.operand(Add, 2, jump, homes.next().expect("each has a home")));

    writer.compute(Mul, RESULTS, first, result_row);
    let c = fetch(writer, product.c, inputs, Reg::VERTEX_BASE);
    writer.compute(Add, RESULTS, RESULTS, c);
    let skipped = writer.compute(Mul, STRIDES, first, input_row);
    let a = fetch(writer, product.a, inputs, Reg::VERTEX_BASE);
    writer.spare = spare;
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

fn paced(opcode: Opcode, data: &[Reg], selectors: &[i32]) -> Instr {
    let selectors = selectors.iter().rev().fold(0, |all, selector| all << 2 | selector);
    Instr::new(opcode, data.iter().chain(&[POINTERS, STRIDES]).map(|&reg| reg.into()).chain([selectors.into()]))
}

impl Unit {
    fn result_bytes(self) -> i32 {
        (self.width() * self.op.result.size()) as i32
    }

    /// How many steps a word of `c` lasts.
    fn steps_a_word(self) -> u32 {
        8 * self.phases() / self.result_bytes() as u32
    }

    /// Results go to two pairs of registers in turn.
    fn result_of(self, step: u32) -> Reg {
        Reg::new(RegFile::Aux, 4 + 2 * (step / self.steps_a_word() % 2) as u8, 2)
    }

    /// The result that was begun two steps before, if that began a word.
    fn stored_in(self, step: u32) -> Option<Reg> {
        step.is_multiple_of(self.steps_a_word()).then(|| self.result_of(step + 2 * self.phases() - 2))
    }

    /// How the input, the partial and the result pointers move in a step. A word that lasts two is loaded twice.
    fn moves(self, step: u32) -> [i32; 3] {
        let result = if step % self.phases() == 2 - self.steps_a_word() { NEXT_RESULT_ROW } else { NEXT_WORD };
        if (step + 2).is_multiple_of(self.phases()) {
            return [NEXT_INPUT_ROW, NEXT_RESULT_ROW, result];
        }
        let onward = |lasts: u32| if step.is_multiple_of(lasts) { NEXT_WORD } else { STAY };
        [onward(self.op.input.size() / 2), onward(self.steps_a_word()), result]
    }

    fn multiply(self, step: u32, has_input: bool, has_partial: bool) -> Instr {
        let half = |pair: Reg| pair.part(if pair.is_zero() { 1 } else { step as u8 % 2 }, 1);
        let [input, partial] =
            [(has_input, INPUT), (has_partial, PARTIAL)].map(|(has, reg)| if has { reg } else { Reg::AZEROS });
        let input = if self.op.input == Type::F32 { half(input) } else { input };
        let [result, partial] = match (self.steps_a_word(), self.op.result) {
            (2, Type::F16) => [self.result_of(step), partial].map(half),
            (2, _) if step % 2 == 1 => [Reg::AZEROS; 2],
            _ => [self.result_of(step), partial],
        };
        Instr::new(self.opcode, [result.into(), input.into(), partial.into(), self.flags(step).into()])
    }

    fn step(self, writer: &Writer, step: u32, adds: bool) -> Bundle {
        let access = match self.stored_in(step) {
            Some(result) => paced(Ld2xst64pace, &[LOADED, result], &self.moves(step)),
            None => paced(Ld2x64pace, &[INPUT, PARTIAL], &self.moves(step)[..2]),
        };
        writer.pair(access, self.multiply(step, true, adds))
    }

    /// A round that takes in the first row's partials, and then the steps that have nothing to store yet.
    fn fill(self, writer: &mut Writer, adds: bool) {
        let load = |moves: &[i32]| paced(Ld2x64pace, &[INPUT, PARTIAL], moves);
        writer.instr(load(&[STAY, self.moves(self.phases() - 1)[1]]));
        for step in 0..2 * self.phases() + 2 {
            let [input, partial, _] = self.moves(step);
            let input = if step < self.phases() - 1 { STAY } else { input };
            writer.ride(self.multiply(step, step >= self.phases(), adds));
            writer.instr(load(&[input, partial]));
        }
    }

    fn pass(self, writer: &mut Writer, run: &Run, Pass { next, adds, next_adds, body }: Pass) {
        let (phases, [deeper, across, same, beside]) = (self.phases(), run.jumps);
        let steps = |writer: &mut Writer, steps: std::ops::Range<u32>| {
            for step in steps {
                writer.push(Item::Bundle(self.step(writer, step, if step < 2 * phases { adds } else { next_adds })));
            }
        };
        run.idle.into_iter().for_each(|idle| emit!(writer, Brneg, TRIPS, idle));
        steps(writer, 0..phases + 2);
        writer.place(body);
        emit!(writer, Tapack, POINTERS, INPUT_POINTER, PARTIAL_POINTER, RESULTS);
        if run.trips != Operand::Imm(0) {
            writer.repeat(run.trips, (phases + 2..2 * phases + 2).map(|step| self.step(writer, step, adds)).collect());
        }
        steps(writer, phases + 2..2 * phases - 1);
        emit!(writer, Add, PARTIAL_POINTER, PARTIAL_POINTER, if next == Next::Across { beside } else { same });
        steps(writer, 2 * phases - 1..3 * phases - 1);
        emit!(writer, Add, INPUT_POINTER, INPUT_POINTER, if next == Next::Deeper { deeper } else { across });
        steps(writer, 3 * phases - 1..3 * phases);
        match next {
            Next::Deeper => {}
            Next::Across => emit!(writer, Add, RESULTS, RESULTS, self.result_bytes()),
            Next::Nothing => self.drain(writer),
        }
    }

    fn drain(self, writer: &mut Writer) {
        for step in 0..self.phases() + 2 {
            if step < self.phases() {
                writer.ride(self.multiply(step, false, false));
            }
            match self.stored_in(step) {
                Some(result) => writer.instr(paced(St64pace, &[result], &self.moves(step)[2..])),
                None if step < self.phases() => writer.nop(),
                None => {}
            }
        }
    }
}
