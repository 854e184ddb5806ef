//! Checks each paced product, on every compile.
//!
//! It runs the supervisor's part and the six workers' passes with a fingerprint in place of each element. Every result
//! must take the terms that the language gives it, in their order, and be stored by one worker. Sizes that are known
//! are used as they are. The others take values that treat the rows, the blocks and the strides differently.

mod fingerprints;
#[cfg(test)]
mod tests;
mod tile;

use super::{BUFFER_WORDS, LEAST_ROWS, Paced};
use crate::tile::mir::PACED_STEP_BYTES;
use crate::tile::phases::Given;
use codelet_ir::isa::Reg;
use codelet_ir::types::Type;
use codelet_ir::vliw::Item;
use fingerprints::{Memory, add_term, narrow};
use std::ops::Range;
use tile::{ADDRESS_BITS, Code, Tile};

const FRAME: u32 = 0x100;
/// Above any frame.
const FIRST_MATRIX: u32 = 0x8000;
/// Beside those for its rows. A fault may take a fingerprint for a count.
const MOST_STEPS_A_BLOCK: u32 = 2000;
/// The rows above the fewest, and the blocks along k and n. The last two have the longest rows that a stride can span.
const TRIALS: [[u32; 3]; 9] = [
    [0, 1, 1],
    [1, 2, 1],
    [2, 1, 2],
    [4, 3, 3],
    [14, 2, 2],
    [16, 1, 1],
    [26, 1, 3],
    [0, u32::MAX, 1],
    [0, 1, u32::MAX],
];

/// `task` is the supervisor's part, `base` its frame and `buffer` a word of that. The error says what differs first.
pub fn check(items: &[Item], task: Range<usize>, product: &Paced, base: Reg, buffer: u32) -> Result<(), String> {
    let code = Code::new(items, task);
    let mut cases: Vec<Case> = TRIALS.into_iter().filter_map(|trial| Case::new(product, trial)).collect();
    cases.sort_by_key(|case| (case.sizes.map(u64::from).iter().product::<u64>(), case.sizes));
    cases.dedup_by_key(|case| case.sizes);
    cases.iter().try_for_each(|case| {
        let [m, k, n] = case.sizes;
        case.run(&code, base, buffer).map_err(|fault| format!("{fault}, at {m}x{k}x{n}"))
    })
}

/// A product with all its sizes and addresses.
struct Case<'p> {
    product: &'p Paced,
    sizes: [u32; 3],
    /// Of `a`, `b` and `c`.
    addresses: [u32; 3],
}

impl Case<'_> {
    /// There is none if these sizes would take another path, or fit in no tile.
    fn new(product: &Paced, [more_rows, depths, widths]: [u32; 3]) -> Option<Case<'_>> {
        let unit = product.weights.unit;
        let (input_bytes, result_bytes) = (unit.op.input.size(), unit.op.result.size());
        let grains = [1, unit.depth(), unit.width()];
        let fewest = [product.least_rows.max(LEAST_ROWS), 1, 1];
        let most = [1 << ADDRESS_BITS, PACED_STEP_BYTES / input_bytes, PACED_STEP_BYTES / result_bytes];
        let wanted = [fewest[0].saturating_add(more_rows), depths, widths];
        let sizes = product.sizes.map(|given| {
            let Given::Known(size) = given else {
                // One member may give several sides.
                let sides = || (0..3).filter(|&side| product.sizes[side] == given);
                let size = sides().fold(0, |size, side| size.max(wanted[side].saturating_mul(grains[side])));
                let size = sides().fold(size, |size, side| size.min(most[side]));
                return sides().fold(size, |size, side| size.next_multiple_of(grains[side]));
            };
            size
        });
        let is_paced =
            |side: usize| (fewest[side]..=most[side]).contains(&sizes[side]) && sizes[side] % grains[side] == 0;
        if !(0..3).all(is_paced) {
            return None;
        }
        let [m, k, n] = sizes.map(u64::from);
        let bytes = [m * k * u64::from(input_bytes), k * n * u64::from(input_bytes), m * n * u64::from(result_bytes)];
        let b = u64::from(FIRST_MATRIX) + bytes[0];
        let c = b + bytes[1];
        let b = if product.weights.address == product.a { FIRST_MATRIX } else { b as u32 };
        (c + bytes[2] < 1 << ADDRESS_BITS).then_some(Case { product, sizes, addresses: [FIRST_MATRIX, b, c as u32] })
    }

    fn run(&self, code: &Code, base: Reg, buffer: u32) -> Result<(), String> {
        let (product, [m, k, n], c) = (self.product, self.sizes, self.addresses[2]);
        let (unit, result) = (product.weights.unit, product.weights.unit.op.result);
        let most_steps = k / unit.depth() * (n / unit.width()) * (m * unit.phases() + MOST_STEPS_A_BLOCK);
        let givens = product.sizes.into_iter().chain([product.a, product.weights.address, product.c]);
        let mut before = Memory::default();
        for (given, value) in givens.zip(self.sizes.into_iter().chain(self.addresses)) {
            if let Given::Word(word) = given {
                before.store(FRAME + 4 * word, value);
            }
        }
        let buffer =
            FRAME + 4 * buffer..FRAME + 4 * (buffer + BUFFER_WORDS * u32::from(!product.weights.is_transposed));
        let after =
            Tile::new(code, before.clone(), c..c + m * n * result.size(), buffer).run(base, FRAME, most_steps)?;
        let is_wrong = |&at: &u32| after.element(c, at, result) != self.expected(&before, at / n, at % n);
        (0..m * n).find(is_wrong).map_or(Ok(()), |at| Err(format!("the result [{}, {}] is wrong", at / n, at % n)))
    }

    fn expected(&self, memory: &Memory, i: u32, j: u32) -> u32 {
        let (block, [_, k, n], [a, b, c]) = (&self.product.weights, self.sizes, self.addresses);
        let (op, depth) = (block.unit.op, block.unit.depth());
        let input = |x| memory.element(a, i * k + x, op.input);
        let weight = |x| memory.element(b, if block.is_transposed { j * k + x } else { x * n + j }, op.input);
        let step = |element: &dyn Fn(u32) -> u32, x: u32| match op.input {
            Type::F32 => [element(x), 0],
            _ => [x, x + 2].map(|x| element(x) | element(x + 1) << 16),
        };
        let old = if self.product.is_added { memory.element(c, i * n + j, op.result) } else { 0 };
        (0..k / depth).fold(old, |sum, nth| {
            let steps = (nth * depth..(nth + 1) * depth).step_by((depth / block.unit.phases()) as usize);
            let sum = steps.fold(sum, |sum, x| add_term(sum, step(&input, x), step(&weight, x)));
            if op.result == Type::F32 { sum } else { narrow(sum) }
        })
    }
}
