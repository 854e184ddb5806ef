//! The matrix product of the Loop IR.

use super::{BinaryOp, Expr, Place};

/// `c += a × b` by the whole tile, between two barriers. Every worker must give it the same operands.
///
/// The matrices are dense and row-major, each in a field, and `c` shares no element with the others. `a` and `b` are
/// both `f32` or both `f16`; `c` is `f32`, or `f16` if they are. Each result takes k upwards, with the rounding of
/// [`crate::arith::matrix`].
#[derive(Clone, Debug, PartialEq)]
pub struct Product {
    /// The first element of each.
    pub c: Place,
    pub a: Place,
    pub b: Place,
    /// `c` has m rows of n, and `a` has m rows of k. All are `u32`.
    pub sizes: [Expr; 3],
    /// Whether `b` is stored as n rows of k.
    pub is_transposed: bool,
    /// If not, each result starts from +0.
    pub is_added: bool,
    pub part: Part,
}

/// A back end breaks a product up into parts of its own, which no other stage sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Whole,
    /// On the tile: a barrier, at which the matrix units take the block of `b` that starts there.
    Weights,
    /// On the tile: this worker applies those weights to one row's block of `a` and of `c`.
    Row,
    /// On the host: local arrays of widened halves, for one pass of k. n is a multiple of 4.
    Widened,
}

impl Place {
    /// The element in this row and column of the matrix that starts here.
    pub fn at(&self, row: Expr, pitch: &Expr, column: Expr) -> Place {
        let skipped = Expr::binary(BinaryOp::Add, Expr::binary(BinaryOp::Mul, row, pitch.clone()), column);
        let index = match self.index.as_const() {
            Some(0) => skipped,
            _ => Expr::binary(BinaryOp::Add, self.index.clone(), skipped),
        };
        Place { index, ..self.clone() }
    }
}

impl Product {
    pub fn c_at(&self, i: Expr, j: Expr) -> Place {
        self.c.at(i, &self.sizes[2], j)
    }

    pub fn a_at(&self, i: Expr, x: Expr) -> Place {
        self.a.at(i, &self.sizes[1], x)
    }

    pub fn b_at(&self, x: Expr, j: Expr) -> Place {
        if self.is_transposed { self.b.at(j, &self.sizes[1], x) } else { self.b.at(x, &self.sizes[2], j) }
    }
}
