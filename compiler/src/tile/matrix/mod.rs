//! Matrix products on the AMP units.
//!
//! A *block* of weights has 32 bytes of k for each of 8 or 16 columns, and a *pass* applies one to every row. `plan`
//! chooses between two ways. In the paced one, `passes` and `weights` write the whole product, at one slot for each
//! instruction of the unit, and `check` tries it. In the other, each row of a pass is a statement of ordinary loops.

mod check;
mod passes;
mod plan;
mod weights;

pub use check::check;
pub use passes::{Passes, write_passes};
pub use plan::{plan_products, use_units_for_nests};
pub use weights::{BUFFER_WORDS, load_block, run_passes};

use super::phases::Given;
use super::written::{Number, Writer};
use codelet_ir::isa::matrix::{Flags, MatrixOp, Pattern};
use codelet_ir::isa::{Meaning, Opcode, Reg};
use codelet_ir::loops::{Kernel, Product};
use codelet_ir::target::Target;

/// Of one row of `a`, in one block.
pub const BLOCK_BYTES: u32 = 32;
const ENGINES: u8 = 4;
/// A worker's pipeline holds so many rows.
const LEAST_ROWS: u32 = 3;

/// The instruction for a product's types.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub opcode: Opcode,
    pub op: MatrixOp,
}

impl Unit {
    /// With as many sets as the target has for these types.
    pub fn for_product(kernel: &Kernel, product: &Product, target: Target) -> Unit {
        let [input, result] = [&product.a, &product.c].map(|matrix| kernel.element_type(matrix.array));
        let units = Opcode::ALL.iter().filter_map(|&opcode| match opcode.meaning() {
            Meaning::Matrix(op) if opcode.forms()[0].exists_on(target) => Some(Unit { opcode, op }),
            _ => None,
        });
        let fits = |Unit { op, .. }: &Unit| {
            (op.pattern, op.input, op.partial, op.result) == (Pattern::Amp, input, result, result)
        };
        units.filter(fits).max_by_key(|unit| unit.op.sets).expect("every target multiplies these types")
    }

    pub fn phases(self) -> u32 {
        self.op.phases(ENGINES).into()
    }

    /// For the step with this number.
    pub fn flags(self, step: u32) -> i32 {
        Flags { engines: ENGINES, phase: (step % self.phases()) as u8 }.immediate()
    }

    /// The values of k in a block.
    pub fn depth(self) -> u32 {
        BLOCK_BYTES / self.op.input.size()
    }

    /// The columns of a block.
    pub fn width(self) -> u32 {
        self.op.outputs()
    }
}

/// Where the supervisor finds the first block of weights.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    pub unit: Unit,
    pub address: Given,
    /// The elements from one row of the matrix to the next.
    pub pitch: Given,
    /// Whether each of its rows is a column of the product, as the units need it.
    pub is_transposed: bool,
}

/// A product that keeps all the promises of the paced passes.
#[derive(Clone, Copy, Debug)]
pub struct Paced {
    pub weights: Block,
    pub a: Given,
    pub c: Given,
    /// m, k and n.
    pub sizes: [Given; 3],
    /// m is no less.
    pub least_rows: u32,
    pub is_added: bool,
}

impl Paced {
    /// Whether it may have more than one block along k, and along n.
    fn may_go_on(&self) -> [bool; 2] {
        let unit = self.weights.unit;
        [self.sizes[1] != Given::Known(unit.depth()), self.sizes[2] != Given::Known(unit.width())]
    }
}

/// Loads it into `to`, unless it is known. `base` is the frame.
fn fetch(writer: &mut Writer, given: Given, to: Reg, base: Reg) -> Number {
    match given {
        Given::Known(value) => Number::Known(value as i32),
        Given::Word(word) => {
            writer.load(to, base, word);
            Number::In(to)
        }
    }
}
