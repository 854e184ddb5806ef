//! Nests that may or may not be interchanged, transposes, and flat loops that split their index.

use codelet_ir::types::Type;

use super::trimmed;
use crate::fuzz::forms::{self, leaf, line};
use crate::fuzz::generate::places::Use;
use crate::fuzz::generate::{Bound, Feature, Generator, Index};
use crate::fuzz::input::{Length, MOST_SHORT, Side};
use crate::fuzz::tree::Node;

impl Generator {
    /// One loop over a matrix, or over a part that starts or ends inside a row.
    pub(super) fn flat_loop(&mut self) -> Node {
        self.features |= Feature::Matrices.bit(true);
        let (major, minor) = self.dice.weighted(&[(3, (Side::Short, Side::Long)), (1, (Side::Long, Side::Short))]);
        let (all, pitch) = (self.side(Side::Both), self.side(minor));
        let range = match self.dice.below(14) {
            0 => trimmed(0, &all, self.dice.between(1, 3)),
            1 => trimmed(self.dice.between(1, 3), &all, 0),
            2 => format!("0..{all} / 2"),
            3 => format!("0..min({all}, {} & 63)", self.member(Type::U32)),
            4 => format!("(0..{all}).rev()"),
            5 => format!("(0..{all}).step_by(2)"),
            _ => format!("0..{all}"),
        };
        let (row, column) = (self.name("g"), self.name("g"));
        let is_counted = self.dice.chance(15);
        let each = self.sweep(Side::Both, &range, |this, k| {
            let remainder = this.dice.weighted(&[
                (8, format!("{k} % {pitch}")),
                (2, format!("{k} - {row} * {pitch}")),
                (1, format!("({k} + 1) % {pitch}")),
                (1, format!("{k} % ({pitch} / 2 + 1)")),
            ]);
            this.scope.indices.push(Index { text: row.clone(), bound: Bound::Side(major) });
            this.scope.indices.push(Index { text: column.clone(), bound: Bound::Side(minor) });
            let body = this.block();
            if is_counted {
                let step = format!("{column} += 1;\nif {column} == {pitch} {{\n{column} = 0;\n{row} += 1;\n}}");
                return Node::sequence([body, line(step)]);
            }
            Node::sequence([line(format!("let {row} = {k} / {pitch};\nlet {column} = {remainder};")), body])
        });
        let counters = is_counted.then(|| line(format!("let mut {row} = 0u32;\nlet mut {column} = 0u32;")));
        Node::sequence(counters.into_iter().chain([each]))
    }

    /// A loop that splits its index by a small divisor, of which the length need not be a multiple.
    pub(super) fn split_by_constant(&mut self) -> Node {
        let most = self.dice.pick(&[2, 3, 4, 4, 5, 8]);
        let divisor = match self.dice.chance(60) {
            true => most.to_string(),
            false => format!("({} % {most} + 1)", self.member(Type::U32)),
        };
        let ty = self.numeric_type();
        let (coarse, fine) = (self.vector(ty, 0, Use::Update), self.field(ty, Length::constant(most), Use::Update));
        self.along(|this, i| {
            let (coarse, fine) = (coarse.at(format!("{i} / {divisor}")), fine.at(format!("{i} % {divisor}")));
            match this.dice.below(4) {
                0 => forms::assign(coarse, "+=", this.vary(ty, fine)),
                1 => forms::assign(fine, "+=", this.vary(ty, coarse)),
                _ => {
                    let value = this.combine(coarse, fine);
                    this.show(ty, value)
                }
            }
        })
    }

    /// Two loops in either order, with nothing between them.
    pub(super) fn both_sides(&mut self, margin: u32, body: impl FnOnce(&mut Self, &str, &str) -> Node) -> Node {
        let (n, m) = (self.side(Side::Long), self.side(Side::Short));
        let (mut long, mut short) = (trimmed(margin, &n, margin), trimmed(margin, &m, margin));
        match self.dice.below(12) {
            0 => long = format!("({long}).rev()"),
            1 => short = format!("({short}).rev()"),
            _ => {}
        }
        if self.dice.chance(50) {
            return self
                .sweep(Side::Long, &long, |this, i| this.sweep(Side::Short, &short, |this, j| body(this, j, i)));
        }
        self.sweep(Side::Short, &short, |this, j| {
            if margin == 0 && this.dice.chance(15) {
                long = this.dice.pick(&[format!("{j}..{n}"), format!("0..min({j} + 1, {n})")]);
            }
            this.sweep(Side::Long, &long, |this, i| body(this, j, i))
        })
    }

    pub(super) fn nest(&mut self) -> Node {
        self.features |= Feature::Matrices.bit(true);
        match self.dice.below(10) {
            0..3 => self.transpose(),
            3..6 => self.totals(),
            6..9 => self.wavefront(),
            _ => self.transpose_in_place(),
        }
    }

    fn transpose(&mut self) -> Node {
        let (ty, n, matrix) = (self.numeric_type(), self.scope.n.clone(), Length::of(Side::Both));
        let usage = self.dice.weighted(&[(8, Use::Write), (1, Use::Update)]);
        let (x, y) = (self.field(ty, matrix, Use::Read), self.field(ty, matrix, usage));
        self.both_sides(0, |this, j, i| {
            let mut indices = [format!("({j} * {n} + {i})"), format!("({i} * m + {j})")];
            match this.dice.below(12) {
                0 => indices[1] = format!("{i} * (m / 2) + {j}"),
                1 => indices[1] = format!("{i} * m + (m - 1 - {j})"),
                _ => {}
            }
            indices.rotate_left(this.dice.below(2) as usize);
            let [from, to] = indices;
            let value = if usage == Use::Update { y.at(from) } else { x.at(from) };
            let value = if this.dice.chance(30) { this.vary(ty, value) } else { value };
            Node::sequence([y.store(to, value), this.noise()])
        })
    }

    fn transpose_in_place(&mut self) -> Node {
        let (ty, n, m) = (self.numeric_type(), self.scope.n.clone(), self.side(Side::Short));
        let (y, side) = (self.field(ty, Length::of(Side::Both), Use::Update), format!("min({n}, {m})"));
        self.sweep(Side::Short, &format!("0..{side}"), |this, j| {
            let range = this.dice.pick(&[format!("0..{j}"), format!("{j}..{side}"), format!("0..{side}")]);
            this.sweep(Side::Long, &range, |_, i| {
                Node::stmt("swap($, $);", [y.at(format!("{j} * {n} + {i}")), y.at(format!("{i} * {n} + {j}"))])
            })
        })
    }

    /// Totals of rows, of columns, of diagonals or of everything. With floats, their order shows.
    fn totals(&mut self) -> Node {
        let (ty, n) = (self.numeric_type(), self.scope.n.clone());
        let x = self.field(ty, Length::of(Side::Both), Use::Read);
        let (y, start) = (self.vector(ty, MOST_SHORT, Use::Update), self.steady(ty));
        let total = self.dice.chance(20).then(|| self.bind(ty, true, start));
        let each = self.both_sides(0, |this, j, i| {
            let place = match &total {
                Some((name, _)) => leaf(ty, name),
                None => y.at(this.dice.weighted(&[(4, i.to_owned()), (3, j.to_owned()), (2, format!("{i} + {j}"))])),
            };
            let term = this.vary(ty, x.at(format!("({j} * {n} + {i})")));
            let update = forms::assign(place, this.dice.weighted(&[(5, "+="), (1, "=")]), term);
            Node::sequence([this.perhaps(10, update), this.noise()])
        });
        Node::sequence(total.map(|(_, first)| first).into_iter().chain([each]))
    }

    /// Each element from its neighbours. One that is above and to the right forbids interchange.
    fn wavefront(&mut self) -> Node {
        let (ty, n) = (self.numeric_type(), self.scope.n.clone());
        let y = self.field(ty, Length::of(Side::Both), Use::Update);
        self.both_sides(1, |this, j, i| {
            let [first, second] = [(); 2].map(|()| {
                let [down, right] = [(); 2].map(|()| this.dice.pick(&["", "", " - 1", " - 1", " + 1"]));
                y.at(format!("({j}{down}) * {n} + {i}{right}"))
            });
            let value = if this.dice.chance(50) { this.combine(first, second) } else { this.vary(ty, first) };
            y.store(format!("({j} * {n} + {i})"), value)
        })
    }
}
