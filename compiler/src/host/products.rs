//! Writes a matrix product out for the host: panels of `b` that stay in the nearest cache, and a few rows at a time.

use crate::analysis::fold::{self, binary, number, with};
use crate::loops::tiling::{Stretch, by_blocks, copy, either, fill, with_bound_operands};
use codelet_ir::arith::matrix::HALVES_A_PASS;
use codelet_ir::loops::BinaryOp::{Add, And, Max, Min, Mul};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{Block, CompareOp, Expr, Kernel, Part, Place, Product, Stmt, StmtKind};
use codelet_ir::types::Type;
use codelet_ir::wide::PANEL_COLUMNS;

/// Rows and values of k in one block. Eight sums of singles hide the time that each addition takes.
const OF_SINGLES: [u32; 2] = [8, 64];
const OF_HALVES: [u32; 2] = [32, HALVES_A_PASS as u32];

pub fn write_out(kernel: &mut Kernel) {
    // No two products run at once, so all use the same arrays.
    let mut buffers = None;
    Builder::replace(kernel, |builder, stmt| {
        let StmtKind::Product(product) = &stmt.kind else { return None };
        let buffers = buffers.get_or_insert_with(|| {
            let sizes = [
                ("sums", OF_HALVES[0] * PANEL_COLUMNS),
                ("rows", OF_SINGLES[0] * OF_SINGLES[1]),
                ("panel", OF_SINGLES[1] * PANEL_COLUMNS),
            ];
            sizes.map(|(name, len)| Place {
                array: builder.kernel.new_local(name, Type::F32, len),
                row: None,
                index: number(0),
            })
        });
        let mut out = Block::new();
        let product = with_bound_operands(builder, product, &mut out);
        let is_of_halves = builder.kernel.element_type(product.a.array) == Type::F16;
        let [c, a, b] = buffers.clone();
        let blocks =
            Blocks { staged: Product { c, a, b, is_transposed: false, ..product.clone() }, product, is_of_halves };
        out.extend([builder.barrier(), blocks.nest(builder), builder.barrier()]);
        Some(out)
    });
}

#[derive(Clone)]
struct Blocks {
    product: Product,
    /// The same in the buffers, with the sizes that these have.
    staged: Product,
    is_of_halves: bool,
}

impl Blocks {
    fn nest(&self, builder: &mut Builder) -> Stmt {
        let ([m, k, n], [height, depth]) =
            (&self.product.sizes, if self.is_of_halves { OF_HALVES } else { OF_SINGLES });
        // With no terms, there are still the zeros to store.
        let passes = with(Max, k.clone(), u32::from(!self.product.is_added));
        by_blocks(builder, n, PANEL_COLUMNS, None, |builder, columns| {
            let width = if self.is_of_halves {
                with(And, with(Add, columns.len.clone(), 3), !3)
            } else {
                number(PANEL_COLUMNS)
            };
            let mut this = self.clone();
            this.staged.sizes = [number(height), number(depth), width];
            vec![by_blocks(builder, &passes, depth, None, |builder, terms| {
                let mut out = Block::new();
                let len = builder.bind(&mut out, "terms", binary(Min, terms.len.clone(), k.clone()));
                let terms = Stretch { len, ..terms.clone() };
                out.extend(this.stage_panel(builder, &terms, columns));
                let rows =
                    by_blocks(builder, m, height, Some(1), |builder, rows| this.block(builder, rows, &terms, columns));
                out.extend([builder.barrier(), rows]);
                out
            })]
        })
    }

    /// Zeros for a short pass of halves. The term of a weight of +0 and an input of -0 changes no sum.
    fn pad(&self, builder: &mut Builder, terms: &Stretch, [buffer_len, bits]: [u32; 2], buffer: &Place) -> Block {
        let is_short = binary(
            And,
            fold::truth(self.is_of_halves),
            fold::compare(CompareOp::Ne, terms.len.clone(), self.staged.sizes[1].clone()),
        );
        either(builder, is_short, Some(false), |builder, is_short| {
            Vec::from_iter(
                is_short.then(|| fill(builder, &number(buffer_len), |index| Place { index, ..buffer.clone() }, bits)),
            )
        })
    }

    fn stage_panel(&self, builder: &mut Builder, terms: &Stretch, columns: &Stretch) -> Block {
        let mut out = self.pad(builder, terms, [OF_HALVES[1] * PANEL_COLUMNS, 0], &self.staged.b);
        out.push(builder.counted("x", terms.len.clone(), |builder, x| {
            vec![copy(
                builder,
                &columns.len,
                |j| self.staged.b_at(x.clone(), j),
                |j| self.product.b_at(terms.at(x.clone()), columns.at(j)),
            )]
        }));
        out
    }

    fn block(&self, builder: &mut Builder, rows: &Stretch, terms: &Stretch, columns: &Stretch) -> Block {
        let Blocks { product, staged, .. } = self;
        let is_fresh =
            binary(And, fold::truth(!product.is_added), fold::compare(CompareOp::Eq, terms.first.clone(), number(0)));
        let mut out = self.pad(builder, terms, [OF_HALVES[0] * OF_HALVES[1], (-0f32).to_bits()], &staged.a);
        out.push(builder.counted("i", rows.len.clone(), |builder, i| {
            let (row, sum) = (rows.at(i.clone()), |j| staged.c_at(i.clone(), j));
            let mut steps = either(builder, is_fresh, None, |builder, is_fresh| match is_fresh {
                true => vec![fill(builder, &columns.len, sum, 0)],
                false => vec![copy(builder, &columns.len, sum, |j| product.c_at(row.clone(), columns.at(j)))],
            });
            steps.push(copy(
                builder,
                &terms.len,
                |x| staged.a_at(i.clone(), x),
                |x| product.a_at(row.clone(), terms.at(x)),
            ));
            steps
        }));
        out.push(if self.is_of_halves {
            let sizes = [rows.len.clone(), staged.sizes[1].clone(), staged.sizes[2].clone()];
            builder.stmt(StmtKind::Product(Box::new(Product {
                sizes,
                is_added: true,
                part: Part::Widened,
                ..staged.clone()
            })))
        } else {
            self.singles(builder, terms)
        });
        out.push(builder.counted("i", rows.len.clone(), |builder, i| {
            vec![copy(
                builder,
                &columns.len,
                |j| product.c_at(rows.at(i.clone()), columns.at(j)),
                |j| staged.c_at(i.clone(), j),
            )]
        }));
        out
    }

    /// Works on the whole of the buffers, whose rows then plainly do not overlap. What is past the matrix is never stored.
    fn singles(&self, builder: &mut Builder, terms: &Stretch) -> Stmt {
        let staged = &self.staged;
        builder.counted("j", number(PANEL_COLUMNS), |builder, j| {
            let sums: Vec<(Expr, _)> = (0..OF_SINGLES[0]).map(|i| (number(i), builder.var("sum", Type::F32))).collect();
            let place = |i: &Expr| staged.c_at(i.clone(), j.clone());
            let mut out: Block =
                sums.iter().map(|(i, sum)| builder.assign(*sum, builder.kernel.load(place(i)))).collect();
            out.push(builder.counted("x", terms.len.clone(), |builder, x| {
                let weight = builder.kernel.load(staged.b_at(x.clone(), j.clone()));
                let term = |i: &Expr| {
                    Expr::binary(Mul, builder.kernel.load(staged.a_at(i.clone(), x.clone())), weight.clone())
                };
                sums.iter()
                    .map(|(i, sum)| builder.assign(*sum, Expr::binary(Add, builder.read(*sum), term(i))))
                    .collect()
            }));
            out.extend(sums.iter().map(|(i, sum)| builder.store(place(i), builder.read(*sum))));
            out
        })
    }
}
