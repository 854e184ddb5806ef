//! `matmul`, with the checks of its sides.

use super::Lowerer;
use super::value::Slice;
use crate::diagnostics::{Code, Diagnostic};
use crate::front::check::tree;
use crate::front::fold::{self, binary, number};
use codelet_ir::loops::BinaryOp::{Add, Min, Mul, Or};
use codelet_ir::loops::{Array, CompareOp, Expr, Part, Place, Product, StmtKind};

fn sides(matrix: &Slice) -> [Expr; 2] {
    [matrix.len.clone().expect("a matrix has both its sides"), matrix.inner[0].clone()]
}

/// For two matrices in one field.
fn are_apart(first: &Slice, second: &Slice) -> Expr {
    let [own, other] = [first, second].map(|matrix| binary(Mul, sides(matrix)[0].clone(), matrix.pitch()));
    let ends_before = |matrix: &Slice, len: &Expr, next: &Slice| {
        fold::compare(CompareOp::Le, binary(Add, matrix.start.index.clone(), len.clone()), next.start.index.clone())
    };
    let rows = first.start.row.clone().zip(second.start.row.clone());
    let are_in_two_rows = rows.map_or(fold::truth(false), |(a, b)| fold::compare(CompareOp::Ne, a, b));
    let is_empty = fold::compare(CompareOp::Eq, binary(Min, own.clone(), other.clone()), number(0));
    let ways = [ends_before(first, &own, second), ends_before(second, &other, first), is_empty];
    ways.into_iter().fold(are_in_two_rows, |any, way| binary(Or, any, way))
}

impl Lowerer<'_> {
    pub(super) fn product(&mut self, product: &tree::Product) {
        let matrices = product.matrices.each_ref().map(|matrix| self.pinned(matrix).into_slice().unnested());
        for (nth, (matrix, tree::Expr { at, .. })) in matrices.iter().zip(&product.matrices).enumerate() {
            let (start, result) = (&matrix.start, &matrices[0].start);
            if matches!(start.array, Array::Local(_)) || matrix.element.as_scalar() != Some(start.unit) {
                let error = Diagnostic::error(
                    Code::Type,
                    *at,
                    "a matrix of `matmul` must be a field of floats, or a part of one",
                );
                return self.refuse(error.note("all six workers must reach it, and each has local arrays of its own"));
            }
            if nth > 0 && start.array == result.array {
                let message = "the result of `matmul` overlaps an operand";
                if (&start.row, &start.index) == (&result.row, &result.index) {
                    return self.refuse(Diagnostic::error(Code::DependentTrips, *at, message));
                }
                self.assert(are_apart(&matrices[0], matrix), message);
            }
        }
        let [[rows, columns], [m, k], mut of_b] = matrices.each_ref().map(sides);
        if product.is_transposed {
            of_b.reverse();
        }
        let [depth, n] = of_b;
        self.assert_equal(
            std::slice::from_ref(&k),
            &[depth],
            "`matmul` needs as many columns in its first operand as rows in its second",
        );
        let message = "the result of `matmul` needs the rows of its first operand and the columns of its second";
        self.assert_equal(&[rows, columns], &[m.clone(), n.clone()], message);
        let [c, a, b] =
            matrices.map(|Slice { start, .. }| Place { array: start.array, row: start.row, index: start.index });
        let tree::Product { is_transposed, is_added, .. } = *product;
        self.emit(StmtKind::Product(Box::new(Product {
            c,
            a,
            b,
            sizes: [m, k, n],
            is_transposed,
            is_added,
            part: Part::Whole,
        })));
    }
}
