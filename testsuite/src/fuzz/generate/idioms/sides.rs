//! Arrays with several sides, and `fill` and `copy`.

use codelet_ir::types::Type;

use crate::fuzz::forms::{self, leaf, line};
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::places::Use;
use crate::fuzz::input::Side;
use crate::fuzz::tree::{Node, Sort};

impl Generator {
    pub(super) fn shaped(&mut self) -> Node {
        let (ty, n, m) = (self.numeric_type(), self.side(Side::Long), self.side(Side::Short));
        let x = self.add_shaped(ty, &format!("{m}, {n}"), 1, "in");
        let kind = self.dice.below(5);
        let y = match kind {
            0 => self.add_shaped(ty, &format!("{n}, {m}"), 1, "out"),
            1 => self.add_shaped(ty, &format!("{m}, {n}, 2"), 2, "inout"),
            _ => self.add_shaped(ty, &format!("{m}, {n}"), 1, "inout"),
        };
        if kind == 4 {
            return self.sweep(Side::Short, &format!("0..{m}"), |this, j| match this.dice.below(4) {
                0 => Node::stmt(format!("fill({y}[{j}], $);"), [this.steady(ty)]),
                1 => line(format!("copy({y}[{j}], {y}[{j} / 2]);")),
                2 => line(format!("copy({y}[{j}..], {x}[..{m} - {j}]);")),
                _ => line(format!("{y}[{j}, {n} / 2..].copy({x}[{j}, ..{n} - {n} / 2]);")),
            });
        }
        self.both_sides(u32::from(kind == 2), |this, j, i| {
            let own = leaf(ty, format!("{x}[{j}, {i}]"));
            let (place, value) = match kind {
                0 => (format!("{y}[{i}, {j}]"), own),
                1 => (
                    format!("{y}[{j}, {i}, {}]", this.dice.below(2)),
                    this.combine(own, leaf(ty, format!("{y}[{j}][{i}, 1]"))),
                ),
                2 => {
                    let [down, right] = [(); 2].map(|()| this.dice.pick(&["", " - 1", " + 1"]));
                    let source = this.dice.pick(&[&x, &y]);
                    (format!("{y}[{j}, {i}]"), this.combine(own, leaf(ty, format!("{source}[{j}{down}, {i}{right}]"))))
                }
                _ => (format!("{y}[{j}, {i} / 2]"), this.combine(own, leaf(ty, format!("{y}[{j}, {i}]")))),
            };
            forms::assign(Node::new(Sort::Fixed, place, []), "=", this.vary(ty, value))
        })
    }

    /// A copy within one vector, by a constant distance or by one that may go either way.
    pub(super) fn moved_slice(&mut self) -> Node {
        let (ty, n) = (self.numeric_type(), self.scope.n.clone());
        let y = self.vector(ty, 9, Use::Update).name;
        let [to, from] = [(); 2].map(|()| match self.dice.chance(30) {
            true => format!("({} & 7)", self.member(Type::U32)),
            false => self.dice.below(10).to_string(),
        });
        line(format!("copy({y}[{to}..{to} + {n}], {y}[{from}..][..{n}]);"))
    }
}
