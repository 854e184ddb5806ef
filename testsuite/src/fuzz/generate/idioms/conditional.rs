//! Loads and stores under an `if`, some of which are in range only there.

use codelet_ir::types::Type;

use crate::fuzz::forms::{self, select};
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::places::{Use, linear};
use crate::fuzz::input::{Length, Side};
use crate::fuzz::tree::Node;

impl Generator {
    pub(super) fn conditional_access(&mut self) -> Node {
        if self.dice.chance(50) { self.always_in_range() } else { self.in_range_if_tested() }
    }

    /// The test is on data. Elements that it passes over must keep their values.
    fn always_in_range(&mut self) -> Node {
        let (ty, scale) = (self.numeric_type(), self.dice.pick(&[1, 1, 1, 2]));
        let length = Length { side: Side::Long, scale, extra: 2 };
        let usage = self.dice.pick(&[Use::Write, Use::Update]);
        let (x, y) = (self.field(ty, length, Use::Read), self.field(ty, length, usage));
        self.along(|this, i| {
            let [here, there, from] = [(); 3].map(|()| linear(scale, i, this.dice.pick(&[0, 0, 0, 1, 2])));
            let (test, value) = (this.condition(), this.vary(ty, x.at(from)));
            match this.dice.below(6) {
                0 => forms::either(test, y.store(here, value), y.store(there, this.leaf(ty))),
                1 => y.store(here, select(test, value, x.at(there))),
                2 if usage == Use::Update => forms::when(test, forms::assign(y.at(here), "+=", value)),
                3 => Node::sequence([y.store(there, this.leaf(ty)), forms::when(test, y.store(here, value))]),
                _ => forms::when(test, y.store(here, value)),
            }
        })
    }

    /// The test is on the index: an edge of the field, or the end of a shorter one.
    fn in_range_if_tested(&mut self) -> Node {
        let (ty, n) = (self.numeric_type(), self.scope.n.clone());
        let side = self.dice.weighted(&[(3, Side::Long), (1, Side::Short)]);
        let (y, by) = (self.field(ty, Length::of(side), Use::Update), self.dice.pick(&[1, 1, 2, 5, 40]));
        let member = self.dice.chance(20).then(|| self.member(Type::U32));
        let end = self.side(side);
        self.along(|this, i| {
            let (test, index) = match member {
                Some(member) => (format!("{member} < {end}"), member),
                None if side == Side::Short => (format!("{i} < {end}"), i.to_owned()),
                None => this.dice.pick(&[
                    (format!("{i} >= {by}"), format!("{i} - {by}")),
                    (format!("{i} + {by} < {n}"), format!("{i} + {by}")),
                    (format!("2 * {i} < {n}"), format!("2 * {i}")),
                    (format!("{i} != 0"), format!("{i} - 1")),
                ]),
            };
            let (place, other) = (y.at(index).to_string(), this.leaf(ty));
            match this.dice.below(5) {
                0 | 1 => this.show(ty, Node::expr(ty, format!("if {test} {{ {place} }} else {{ $ }}"), [other])),
                2 => this.show(Type::U32, Node::expr(Type::U32, format!("u32({test} && {place} > $)"), [other])),
                _ => Node::stmt(format!("if {test} {{ {place} {} $; }}", this.dice.pick(&["=", "+="])), [other]),
            }
        })
    }
}
