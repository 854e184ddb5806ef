//! The supervisor's part of a product: it loads each block of weights, and launches the pass for it.
//!
//! The order of its instructions keeps each result six clocks from its first use, where that is worth it.

use super::{BLOCK_BYTES, Block, Paced, Passes, fetch};
use crate::tile::phases::Given;
use crate::tile::written::{Number, Writer, emit};
use codelet_ir::isa::Opcode::*;
use codelet_ir::isa::matrix::{COLUMNS, LOCAL_ZONE, UNITS};
use codelet_ir::isa::{Label, Reg, csr};
use codelet_ir::types::Type;

/// Two pointers take the rows in turn, so that no `put` waits for its operand.
const ROWS: [Reg; 2] = [Reg::m(1), Reg::m(2)];
/// The bytes that such a pointer steps by.
const STEP: Reg = Reg::m(3);
const ENTRY: Reg = Reg::m(4);
/// The bytes of k, and the blocks of columns, that follow this block.
const DEPTH_LEFT: Reg = Reg::m(5);
const COLUMNS_LEFT: Reg = Reg::m(6);
/// How far the pointers go back: to go deeper if the rows are the product's columns, and otherwise to go across.
const BACK: Reg = Reg::m(7);
/// `DEPTH_LEFT` at the first block.
const WHOLE_DEPTH: Reg = Reg::m(8);

const KEPT: [Reg; 5] = [ENTRY, DEPTH_LEFT, COLUMNS_LEFT, BACK, WHOLE_DEPTH];
const BLOCK_WORDS: u32 = BLOCK_BYTES / 4 * 2 * UNITS as u32;
/// A transposed block, and the registers that make way for it.
pub const BUFFER_WORDS: u32 = BLOCK_WORDS + KEPT.len() as u32;

impl Block {
    fn shift(&self) -> i32 {
        self.unit.op.input.size().ilog2() as i32
    }

    /// Whether each row ends where the next begins, so that the weight address needs no help.
    fn is_contiguous(&self) -> bool {
        self.is_transposed && self.pitch == Given::Known(self.unit.depth())
    }

    /// Sets the pointers up, given the pitch.
    fn aim(&self, writer: &mut Writer, pitch: Number) {
        if !self.is_contiguous() {
            let step = writer.compute(Shl, STEP, pitch, self.shift() + i32::from(self.is_transposed));
            writer.set(STEP, step);
        }
        if self.is_transposed {
            let row = writer.compute(Shl, ROWS[1], pitch, self.shift());
            emit!(writer, Put, csr::operand(csr::CCCSLOAD), ROWS[0]);
            if !self.is_contiguous() {
                writer.compute(Add, ROWS[1], ROWS[0], row);
            }
        }
    }

    /// Leaves the pointers as many rows further on as the block has.
    fn load(&self, writer: &mut Writer, base: Reg, buffer: u32, kept: &[Reg]) {
        if !self.is_transposed {
            kept.iter().zip(buffer + BLOCK_WORDS..).for_each(|(&reg, word)| writer.store(reg, base, word));
            self.transpose(writer, base, buffer);
            emit!(writer, Add, ROWS[1], base, 4 * buffer as i32);
            kept.iter().zip(buffer + BLOCK_WORDS..).for_each(|(&reg, word)| writer.load(reg, base, word));
            emit!(writer, Put, csr::operand(csr::CCCSLOAD), ROWS[1]);
        }
        for output in 0..self.unit.width() {
            if self.is_transposed && !self.is_contiguous() {
                let pointer = ROWS[output as usize % 2];
                if output > 0 {
                    emit!(writer, Put, csr::operand(csr::CCCSLOAD), pointer);
                }
                emit!(writer, Add, pointer, pointer, STEP);
            }
            let first = COLUMNS as i32 * self.unit.op.unit_of(output) as i32;
            (first..first + COLUMNS as i32).for_each(|register| emit!(writer, Ld64putcs, register));
        }
    }

    /// Copies the block to the buffer, eight words at a time. A word of the buffer takes halves from two rows.
    fn transpose(&self, writer: &mut Writer, base: Reg, buffer: u32) {
        const BATCH: usize = 8;
        let (row, is_of_halves, column_words) = (ROWS[0], self.unit.op.input == Type::F16, BLOCK_BYTES / 4);
        for word in 0..column_words {
            for first in (0..self.unit.width()).step_by(BATCH) {
                let [mut free, mut held @ ..] = [0, 2, 4, 5, 6, 7, 8, 9, 10].map(Reg::m);
                for (column, &reg) in (first as i32..).zip(&held) {
                    let (below, offset) = if is_of_halves { (column % 2 == 1, column / 2) } else { (false, column) };
                    emit!(writer, Ld32, reg, row, if below { STEP } else { Reg::MZERO }, offset);
                }
                let is_row_done = first + BATCH as u32 == self.unit.width();
                if is_row_done {
                    emit!(writer, Add, row, row, STEP);
                }
                if is_of_halves {
                    for [upper, lower] in held.as_chunks_mut().0 {
                        emit!(writer, Sort4x16lo, free, *upper, *lower);
                        emit!(writer, Sort4x16hi, *lower, *upper, *lower);
                        std::mem::swap(&mut free, upper);
                    }
                    if is_row_done {
                        emit!(writer, Add, row, row, STEP);
                    }
                }
                (first..)
                    .zip(held)
                    .for_each(|(column, reg)| writer.store(reg, base, buffer + column * column_words + word));
            }
        }
    }
}

/// Loads one block. `base` is the frame, and `buffer` a word of it.
pub fn load_block(writer: &mut Writer, block: &Block, base: Reg, buffer: u32) {
    let address = fetch(writer, block.address, ROWS[0], base);
    let pitch = fetch(writer, block.pitch, WHOLE_DEPTH, base);
    writer.set(ROWS[0], address);
    writer.spare = BACK;
    block.aim(writer, pitch);
    block.load(writer, base, buffer, &[]);
}

/// Given the first of `entries` in `ENTRY`, leaves there the one that suits the blocks which are left. It may go to `then`.
fn choose_pass(writer: &mut Writer, entries: [Label; 3], then: Label) {
    emit!(writer, Brnz, DEPTH_LEFT, then);
    emit!(writer, Setzi, ENTRY, entries[1]);
    emit!(writer, Brnz, COLUMNS_LEFT, then);
    emit!(writer, Setzi, ENTRY, entries[2]);
}

pub fn run_passes(writer: &mut Writer, product: &Paced, passes: &Passes, base: Reg, buffer: u32) {
    let (block, has_more) = (&product.weights, product.may_go_on().contains(&true));
    let k = fetch(writer, product.sizes[1], WHOLE_DEPTH, base);
    let n = fetch(writer, product.sizes[2], COLUMNS_LEFT, base);
    let address = fetch(writer, block.address, ROWS[0], base);
    writer.set(ROWS[0], address);
    emit!(writer, Setzi, ENTRY, passes.first[0]);
    writer.spare = DEPTH_LEFT;
    let width = block.unit.width() as i32;
    let (back, forward) = match block.is_transposed {
        true => (writer.compute(Mul, BACK, k, width << block.shift()), BLOCK_BYTES as i32),
        false => {
            let elements = writer.compute(Mul, BACK, k, n);
            (writer.compute(Shl, BACK, elements, block.shift()), width << block.shift())
        }
    };
    let pitch = if block.is_transposed { k } else { n };
    block.aim(writer, pitch);
    let depth = writer.compute(Shl, WHOLE_DEPTH, k, block.shift());
    let columns = writer.compute(Shr, COLUMNS_LEFT, n, width.ilog2() as i32);
    let pass = writer.new_label();
    if has_more {
        let counts = [
            (BACK, back, forward),
            (DEPTH_LEFT, depth, BLOCK_BYTES as i32),
            (WHOLE_DEPTH, depth, BLOCK_BYTES as i32),
            (COLUMNS_LEFT, columns, 1),
        ];
        for (to, whole, less) in counts {
            let left = writer.compute(Add, to, whole, -less);
            writer.set(to, left);
        }
    }
    if passes.first.iter().any(|entry| *entry != passes.first[0]) {
        choose_pass(writer, passes.first, pass);
    }
    writer.place(pass);
    block.load(writer, base, buffer, if has_more { &KEPT } else { &[ENTRY] });
    emit!(writer, Runall, ENTRY, base, 0);
    if has_more {
        go_to_next_block(writer, block, passes, pass);
    }
    emit!(writer, Sync, LOCAL_ZONE as i32);
}

/// The few clocks after a launch, in which the workers leave, are free. It falls through after the last block.
fn go_to_next_block(writer: &mut Writer, block: &Block, passes: &Passes, pass: Label) {
    let [across, done] = [(); 2].map(|()| writer.new_label());
    let is_strided = block.is_transposed && !block.is_contiguous();
    emit!(writer, Brz, DEPTH_LEFT, across);
    emit!(writer, Add, DEPTH_LEFT, DEPTH_LEFT, -(BLOCK_BYTES as i32));
    if is_strided {
        ROWS.into_iter().for_each(|pointer| emit!(writer, Sub, pointer, pointer, BACK));
    }
    emit!(writer, Setzi, ENTRY, passes.deeper[0]);
    let go_on = |writer: &mut Writer, entries, goes_back: bool| {
        emit!(writer, Sync, LOCAL_ZONE as i32);
        if goes_back {
            emit!(writer, Put, csr::operand(csr::CCCSLOAD), ROWS[0]);
        }
        choose_pass(writer, entries, pass);
        emit!(writer, Bri, pass);
    };
    go_on(writer, passes.deeper, is_strided);

    writer.place(across);
    emit!(writer, Brz, COLUMNS_LEFT, done);
    emit!(writer, Add, COLUMNS_LEFT, COLUMNS_LEFT, -1);
    writer.set(DEPTH_LEFT, WHOLE_DEPTH);
    emit!(writer, Setzi, ENTRY, passes.beside[0]);
    if is_strided {
        // The last block of some rows ends where the next row begins, so the weight address is already there.
        ROWS.into_iter().for_each(|pointer| emit!(writer, Sub, pointer, pointer, WHOLE_DEPTH));
    } else if !block.is_transposed {
        emit!(writer, Sub, ROWS[0], ROWS[0], BACK);
    }
    go_on(writer, passes.beside, false);
    writer.place(done);
}
