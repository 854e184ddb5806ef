//! Short bodies over flat arrays and over rows, mostly in interleaved memory, where accesses may share an instruction.

use codelet_ir::types::Type;

use super::Vector;
use crate::fuzz::forms;
use crate::fuzz::generate::places::Use;
use crate::fuzz::generate::{Feature, Generator};
use crate::fuzz::input::{Length, Side};
use crate::fuzz::tree::Node;

impl Generator {
    fn banked(&mut self, ty: Type, length: Length, usage: Use) -> Vector {
        self.features |= Feature::Banks.bit(true);
        self.field(ty, length, usage)
    }

    /// One operation for each element. A near miss reads an element that an earlier trip wrote.
    pub(super) fn streams(&mut self) -> Node {
        let (ty, length) = (self.float(), Length { extra: 4, ..Length::of(Side::Long) });
        let source = if self.dice.chance(75) { ty } else { self.float() };
        let (x, y) = (self.banked(source, length, Use::Read), self.banked(ty, length, Use::Update));
        let (factor, lag) = (self.member(ty), self.dice.weighted(&[(12, 0), (1, 2), (1, 4)]));
        self.along(|this, i| {
            let (own, other) = (format!("{}[{i}]", y.name), format!("{ty}({}[{i}])", x.name));
            let value = this.dice.weighted(&[
                (3, format!("{own} * {factor}")),
                (3, format!("{own} + {other}")),
                (2, format!("{other} * {factor}")),
                (1, format!("{own} + {other} * {factor}")),
            ]);
            y.store(format!("{i} + {lag}"), forms::leaf(ty, value))
        })
    }

    /// Every row meets one vector, a number of its own, or another matrix. A near miss reads the row before.
    pub(super) fn broadcast(&mut self) -> Node {
        self.features |= Feature::Matrices.bit(true);
        let (down, across) = self.dice.pick(&[(Side::Long, Side::Short), (Side::Short, Side::Long)]);
        let (rows, columns, ty) = (self.side(down), self.side(across), self.float());
        let (y, side) =
            (self.banked(ty, Length::of(Side::Both), Use::Update), self.dice.pick(&[across, across, down, Side::Both]));
        let x = self.banked(ty, Length::of(side), Use::Read);
        self.sweep(down, &format!("0..{rows}"), |this, r| {
            this.sweep(across, &format!("0..{columns}"), |this, c| {
                let place = format!("{r} * {columns} + {c}");
                let operand = x.at(if side == across {
                    c
                } else if side == down {
                    r
                } else {
                    &place
                });
                let own =
                    this.dice.weighted(&[(9, place.clone()), (1, format!("(max({r}, 1) - 1) * {columns} + {c}"))]);
                let value = this.combine(y.at(own), operand);
                y.store(place, value)
            })
        })
    }
}
