//! Writes each product out as the versions that its sizes and addresses may need. Lowering drops those that the
//! kernel's promises rule out.

use super::{LEAST_ROWS, Unit};
use crate::analysis::fold::{self, binary, number, with};
use crate::loops::products::replace_nests;
use crate::loops::tiling::{Stretch, by_blocks, copy, either, fill, is_multiple, with_bound_operands};
use crate::tile::mir::PACED_STEP_BYTES;
use crate::tile::phases::Frame;
use codelet_ir::loops::BinaryOp::{And, Sub};
use codelet_ir::loops::build::{Builder, is_first_worker, worker_id};
use codelet_ir::loops::{Array, Block, CompareOp, Expr, Kernel, Part, Place, Product, Stmt, StmtKind};
use codelet_ir::signature::{Field, FieldId};
use codelet_ir::target::Target;
use codelet_ir::types::Type;
use std::collections::BTreeMap;

/// Row by row, the units gain on plain loops only from about so many rows.
const LEAST_UNPACED_ROWS: u32 = 24;

fn all(conditions: impl IntoIterator<Item = Expr>) -> Expr {
    conditions.into_iter().fold(fold::truth(true), |all, one| match (all.as_const(), one.as_const()) {
        (Some(0), _) | (_, Some(1)) => all,
        (Some(_), _) | (_, Some(_)) => one,
        _ => binary(And, all, one),
    })
}

/// A product, and what is asked of it before it runs.
struct Terms<'a> {
    kernel: &'a Kernel,
    product: &'a Product,
    unit: Unit,
}

impl Terms<'_> {
    fn field(&self, matrix: &Place) -> (FieldId, &Field) {
        let Array::Field(id) = matrix.array else { unreachable!("the matrices of a whole product are fields") };
        (id, self.kernel.signature.field(id))
    }

    /// Whether every row of a matrix starts at a multiple of `bytes`.
    fn is_aligned(&self, matrix: &Place, pitch: &Expr, bytes: u32) -> Expr {
        let field = self.field(matrix).1;
        let multiples = [&matrix.index, pitch].map(|elements| is_multiple(elements.clone(), bytes / field.ty.size()));
        all([fold::truth(field.align >= bytes)].into_iter().chain(multiples))
    }

    /// Of `c`, `a` and `b`.
    fn are_aligned(&self) -> [Expr; 3] {
        let Product { c, a, b, sizes: [_, k, n], is_transposed, .. } = self.product;
        [(c, n), (a, k), (b, if *is_transposed { k } else { n })]
            .map(|(matrix, pitch)| self.is_aligned(matrix, pitch, 8))
    }

    fn has_whole_blocks(&self, least_rows: u32) -> Expr {
        let [m, k, n] = self.product.sizes.clone();
        let has_rows = fold::compare(CompareOp::Ge, m, number(least_rows));
        all([is_multiple(k, self.unit.depth()), is_multiple(n, self.unit.width()), has_rows]
            .into_iter()
            .chain(self.are_aligned()))
    }

    /// Whether one instruction may load from `a`, and load and store `c`.
    fn is_placed_for_pace(&self) -> bool {
        let [(a, _), (c, result)] = [&self.product.a, &self.product.c].map(|matrix| self.field(matrix));
        result.interleaved && self.kernel.signature.are_apart(a, c)
    }

    fn can_pace(&self) -> Expr {
        let [_, k, n] = &self.product.sizes;
        let fits_stride = |(side, ty): (&Expr, Type)| {
            fold::compare(CompareOp::Lt, with(Sub, side.clone(), 1), number(PACED_STEP_BYTES / ty.size()))
        };
        let rows_fit = [(k, self.unit.op.input), (n, self.unit.op.result)].map(fits_stride);
        all([fold::truth(self.is_placed_for_pace()), self.has_whole_blocks(LEAST_ROWS)].into_iter().chain(rows_fit))
    }
}

/// Gives plain nests that are products to the units, for the sizes at which those are faster.
pub fn use_units_for_nests(kernel: &mut Kernel, target: Target) {
    let whole = kernel.clone();
    replace_nests(kernel, |builder, product, nest| {
        let terms = Terms { kernel: &whole, product: &product, unit: Unit::for_product(&whole, &product, target) };
        let gains =
            if terms.is_placed_for_pace() { terms.can_pace() } else { terms.has_whole_blocks(LEAST_UNPACED_ROWS) };
        let product = builder.stmt(StmtKind::Product(Box::new(product)));
        either(builder, gains, Some(true), |_, gains| vec![if gains { product.clone() } else { nest.clone() }])
    });
}

pub fn plan_products(kernel: &mut Kernel, frame: &mut Frame, target: Target) {
    let mut buffers = Buffers { frame, arrays: BTreeMap::new() };
    Builder::replace(kernel, |builder, stmt| {
        let StmtKind::Product(product) = &stmt.kind else { return None };
        let mut out = Block::new();
        let product = with_bound_operands(builder, product, &mut out);
        let terms = Terms {
            kernel: builder.kernel,
            product: &product,
            unit: Unit::for_product(builder.kernel, &product, target),
        };
        let (unit, can_pace, are_aligned) = (terms.unit, terms.can_pace(), terms.are_aligned());
        // Rows of halves go to the workers in pairs, which then have their words to themselves.
        let can_share = terms.is_aligned(&product.c, &number(0), 4);
        let grain = 4 / unit.op.result.size();
        out.extend(either(builder, can_pace, Some(true), |builder, is_paced| match is_paced {
            true => vec![builder.stmt(StmtKind::Product(Box::new(product.clone())))],
            false => {
                let staged = buffers.for_unit(builder.kernel, unit, &product);
                ByRows { product: &product, staged, unit, are_aligned: &are_aligned, can_share: &can_share, grain }
                    .write(builder)
            }
        }));
        Some(out)
    });
}

/// The arrays of the frame to which ragged or misaligned blocks are copied. All products use the same.
struct Buffers<'f> {
    frame: &'f mut Frame,
    arrays: BTreeMap<(usize, Type, u32), Array>,
}

impl Buffers<'_> {
    /// A product in the buffers, with a row for each worker.
    fn for_unit(&mut self, kernel: &mut Kernel, unit: Unit, product: &Product) -> Product {
        let (m, k, n) = (Target::WORKERS, unit.depth(), unit.width());
        let [c, a, b] = [(0, unit.op.result, m * n), (1, unit.op.input, m * k), (2, unit.op.input, n * k)].map(|key| {
            let array = *self.arrays.entry(key).or_insert_with(|| self.frame.add_array(kernel, key.1, key.2));
            Place { array, row: None, index: number(0) }
        });
        Product { c, a, b, sizes: [m, k, n].map(number), is_transposed: true, ..product.clone() }
    }
}

/// The way that takes any sizes at any addresses.
struct ByRows<'a> {
    product: &'a Product,
    staged: Product,
    unit: Unit,
    are_aligned: &'a [Expr; 3],
    can_share: &'a Expr,
    grain: u32,
}

fn part(builder: &Builder, product: Product, part: Part) -> Stmt {
    builder.stmt(StmtKind::Product(Box::new(Product { part, ..product })))
}

impl ByRows<'_> {
    fn write(&self, builder: &mut Builder) -> Block {
        let (product, [_, k, n]) = (self.product, &self.product.sizes);
        let mut out = vec![builder.barrier()];
        if !product.is_added {
            out.extend(self.each_row(builder, &|builder, i| vec![fill(builder, n, |j| product.c_at(i.clone(), j), 0)]));
        }
        out.push(by_blocks(builder, n, self.unit.width(), None, |builder, columns| {
            vec![by_blocks(builder, k, self.unit.depth(), None, |builder, terms| {
                [self.weights(builder, terms, columns), self.pass(builder, terms, columns)].concat()
            })]
        }));
        out.push(builder.barrier());
        out
    }

    fn each_row(&self, builder: &mut Builder, body: &dyn Fn(&mut Builder, Expr) -> Block) -> Block {
        let m = &self.product.sizes[0];
        either(builder, self.can_share.clone(), Some(true), |builder, can_share| {
            let rows = builder.shared("i", m.clone(), can_share.then_some(self.grain), body);
            vec![if can_share { rows } else { builder.when(is_first_worker(), vec![rows]) }]
        })
    }

    fn is_in_place(&self, matrices: &[usize], terms: &Stretch, columns: &Stretch) -> Expr {
        all(matrices
            .iter()
            .map(|&nth| self.are_aligned[nth].clone())
            .chain([terms, columns].map(|it| it.is_whole.clone())))
    }

    fn weights(&self, builder: &mut Builder, terms: &Stretch, columns: &Stretch) -> Block {
        let ByRows { product, staged, .. } = self;
        either(builder, self.is_in_place(&[2], terms, columns), Some(true), |builder, is_in_place| {
            if is_in_place {
                let b = product.b_at(terms.first.clone(), columns.first.clone());
                return vec![part(builder, Product { b, ..(*product).clone() }, Part::Weights)];
            }
            let rows = builder.shared("j", staged.sizes[2].clone(), Some(1), |builder, j| {
                let to = |x| staged.b_at(x, j.clone());
                let real = copy(builder, &terms.len, to, |x| product.b_at(terms.at(x), columns.at(j.clone())));
                let is_real = fold::compare(CompareOp::Lt, j.clone(), columns.len.clone());
                vec![fill(builder, &staged.sizes[1], to, 0), builder.when(is_real, vec![real])]
            });
            vec![rows, part(builder, staged.clone(), Part::Weights)]
        })
    }

    fn pass(&self, builder: &mut Builder, terms: &Stretch, columns: &Stretch) -> Block {
        let ByRows { product, staged, .. } = self;
        let row = |builder: &Builder, from: &Product, i: &Expr, [x, j]: [Expr; 2]| {
            part(builder, Product { c: from.c_at(i.clone(), j), a: from.a_at(i.clone(), x), ..from.clone() }, Part::Row)
        };
        either(builder, self.is_in_place(&[0, 1], terms, columns), Some(true), |builder, is_in_place| {
            if is_in_place {
                let first = [terms, columns].map(|it| it.first.clone());
                return vec![builder.shared("i", product.sizes[0].clone(), Some(1), |builder, i| {
                    vec![row(builder, product, &i, first)]
                })];
            }
            let (input, sum) = (|x| staged.a_at(worker_id(), x), |j| staged.c_at(worker_id(), j));
            // The term of an input of -0 and a weight of +0 changes no sum.
            let minus_zero = 1 << (self.unit.op.input.bits() - 1);
            let mut out =
                vec![fill(builder, &staged.sizes[1], input, minus_zero), fill(builder, &staged.sizes[2], sum, 0)];
            out.extend(self.each_row(builder, &|builder, i| {
                let result = |j| product.c_at(i.clone(), columns.at(j));
                vec![
                    copy(builder, &terms.len, input, |x| product.a_at(i.clone(), terms.at(x))),
                    copy(builder, &columns.len, sum, result),
                    row(builder, staged, &worker_id(), [number(0), number(0)]),
                    copy(builder, &columns.len, result, sum),
                ]
            }));
            out
        })
    }
}
