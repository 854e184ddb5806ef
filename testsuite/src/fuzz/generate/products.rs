//! Random matrix products, with or without the sizes and the promises that the fastest code needs.

use codelet_ir::types::Type;

use super::Generator;
use crate::fuzz::input::{Length, Side};
use crate::fuzz::tree::Node;

impl Generator {
    /// The rows, the terms and the columns. Each size of the program is at most one of them.
    fn product_sizes(&mut self, is_even: bool) -> [Length; 3] {
        let step = if is_even { 16 } else { self.dice.pick(&[1, 1, 2, 8]) };
        let mut sizes = [
            Length::constant(self.dice.pick(&[1, 3, 4, 7, 12, 18, 25])),
            Length::constant(step * self.dice.between(1, 3)),
            Length::constant(step * self.dice.between(1, 3)),
        ];
        if self.dice.chance(70) {
            sizes[if is_even { 0 } else { self.dice.below(3) as usize }] = Length::of(Side::Long);
        }
        let other = self.dice.between(1, 2) as usize;
        if self.dice.chance(70) {
            sizes[other] = Length { scale: step / self.dice.pick(&[1, step.min(2)]), ..Length::of(Side::Short) };
        }
        sizes
    }

    fn matrix(&mut self, access: &str, ty: Type, sides: [Length; 2], words: [&str; 2]) -> String {
        let (name, [rows, columns]) = (self.name("z"), sides.map(|side| self.length(side)));
        self.declare(&name, &format!("{access} [{ty}; {rows}, {columns}]$$"), words.map(Node::optional));
        let scale = sides.iter().map(|side| side.scale + side.extra).product();
        let length = match sides.map(|side| (side.scale > 0).then_some(side.side)) {
            [None, None] => Length::constant(scale),
            [Some(side), None] | [None, Some(side)] => Length { scale, ..Length::of(side) },
            [Some(_), Some(_)] => Length { scale, ..Length::of(Side::Both) },
        };
        self.sizes.lengths.insert(name.clone(), length);
        name
    }

    pub(super) fn product(&mut self) -> Node {
        let [input, result] = self.dice.pick(&[[Type::F32; 2], [Type::F32; 2], [Type::F16, Type::F32], [Type::F16; 2]]);
        let (is_even, is_transposed) = (self.dice.chance(60), self.dice.chance(50));
        let [m, k, n] = self.product_sizes(is_even);
        let [of_a, of_b, of_c] = [(); 3]
            .map(|()| self.dice.weighted(&[(if is_even { 20 } else { 2 }, " align 8"), (1, " align 4"), (1, "")]));
        let is_paced = self.dice.chance(if is_even { 80 } else { 20 });
        let a = self.matrix("in", input, [m, k], [of_a, ""]);
        let b = self.matrix("in", input, if is_transposed { [n, k] } else { [k, n] }, [of_b, ""]);
        let c = self.matrix("inout", result, [m, n], [of_c, if is_paced { " interleaved" } else { "" }]);
        self.promises.extend(is_paced.then(|| Node::optional(format!(" requires apart({a}, {c})"))));
        if input == Type::F16 || self.dice.chance(50) {
            let b = if is_transposed { format!("transpose({b})") } else { b };
            return Node::stmt(format!("{c} {} matmul({a}, {b});", self.dice.pick(&["=", "+="])), []);
        }
        // The plain nest, or a near miss of it.
        let [m, k, n] = [m, k, n].map(|size| self.length(size));
        let weight = if is_transposed { format!("{b}[q, x]") } else { format!("{b}[x, q]") };
        let term = self.dice.weighted(&[(8, format!("{a}[p, x] * {weight}")), (1, format!("{a}[p, 0] * {weight}"))]);
        let terms = self.dice.weighted(&[(8, format!("for x in 0..{k}")), (1, format!("for x in (0..{k}).rev()"))]);
        let (columns, start) =
            (format!("for q in 0..{n}"), self.dice.pick(&["0.0".into(), format!("{c}[p, q]"), "1.0".into()]));
        let row = self.dice.pick(&[
            format!("{columns} {{ {terms} {{ {c}[p, q] += {term}; }} }}"),
            format!("{terms} {{ {columns} {{ {c}[p, q] += {term}; }} }}"),
            format!("{columns} {{ let mut total = {start}; {terms} {{ total += {term}; }} {c}[p, q] = total; }}"),
        ]);
        Node::stmt(format!("{}for p in 0..{m} {{ {row} }}", self.dice.pick(&["", "parallel "])), [])
    }
}
