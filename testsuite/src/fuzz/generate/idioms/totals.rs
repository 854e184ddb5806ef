//! Sums down columns and matrix products, whose totals may go to the accumulators.

use codelet_ir::types::Type;

use crate::fuzz::forms::{self, leaf, line};
use crate::fuzz::generate::places::Use;
use crate::fuzz::generate::{Feature, Generator};
use crate::fuzz::input::{Length, Side};
use crate::fuzz::tree::Node;

impl Generator {
    /// One total for each column. A window, or a total that goes on from the last column's, must keep its order.
    pub(super) fn column_sums(&mut self) -> Node {
        self.features |= Feature::Matrices.bit(true);
        let (down, across) = self.dice.pick(&[(Side::Long, Side::Short), (Side::Short, Side::Long)]);
        let (rows, columns, ty) = (self.side(down), self.side(across), self.dice.pick(&[Type::F16, Type::F32]));
        let x = self.field(ty, Length::of(Side::Both), Use::Read);
        let y = self.field(Type::F32, Length::of(across), Use::Update);
        let (i, total, first) = (self.name("g"), self.name("g"), self.dice.pick(&[0, 0, 0, 1]));
        self.sweep(across, &format!("0..{columns}"), |this, j| {
            let index = this.dice.weighted(&[
                (10, format!("{i} * {columns} + {j}")),
                (1, format!("({rows} - 1 - {i}) * {columns} + {j}")),
                (1, format!("{i} + {j}")),
            ]);
            let element = format!("f32({}[{index}])", x.name);
            let term = this.dice.weighted(&[
                (5, element.clone()),
                (2, format!("abs({element})")),
                (2, format!("{element} * {element}")),
                (2, format!("{element} * f32({}[{i}])", x.name)),
                (1, format!("{element} - {}[{j} / 2]", y.name)),
            ]);
            let (range, start) = (format!("{first}..{rows}"), format!("{}[{j}]", y.name));
            let sum = match this.dice.below(8) {
                0..3 => format!("let {total} = sum(for {i} in {range} {{ {term} }});"),
                3 => format!("let {total} = sum(for {i} in {range} {{ {}[{index}] }});", x.name),
                4 => format!("let {total} = sum_squares(for {i} in {range} {{ {}[{index}] }});", x.name),
                _ => {
                    let start = this.dice.pick(&["0.0", "0.0", "-0.0", &start]);
                    format!("let mut {total}: f32 = {start};\nfor {i} in {range} {{\n{total} += {term};\n}}")
                }
            };
            Node::sequence([line(sum), y.store(j, leaf(Type::F32, &total)), this.noise()])
        })
    }

    /// Rows times columns. A factor from the result, or a bound from the row, forbids taking two rows together.
    pub(super) fn matrix_product(&mut self) -> Node {
        self.features |= Feature::Matrices.bit(true);
        let (n, m, matrix) = (self.side(Side::Long), self.side(Side::Short), Length::of(Side::Both));
        let [a, b, c] = [Use::Read, Use::Read, Use::Update].map(|usage| self.field(Type::F32, matrix, usage));
        let (p, total) = (self.name("g"), self.name("g"));
        self.sweep(Side::Short, &format!("0..{m}"), |this, i| {
            let depth = this.dice.weighted(&[(8, format!("min({n}, {m})")), (1, format!("min({n}, {i})"))]);
            this.sweep(Side::Long, &format!("0..{n}"), |this, j| {
                let place = format!("{i} * {n} + {j}");
                let start = this.dice.pick(&["0.0".to_owned(), format!("{}[{place}]", c.name)]);
                let of_row =
                    this.dice.weighted(&[(4, format!("{i} * {n} + {p}")), (1, format!("{p} * {n} + {i} / m"))]);
                let of_column = this.dice.weighted(&[(8, &b), (1, &c)]).at(format!("{p} * {n} + {j}"));
                let step = Node::stmt(format!("{total} += $ * $;"), [a.at(of_row), of_column]);
                let walk = forms::for_loop("", &p, &format!("0..{depth}"), step);
                let first = line(format!("let mut {total}: f32 = {start};"));
                Node::sequence([first, walk, c.store(place, leaf(Type::F32, &total))])
            })
        })
    }
}
