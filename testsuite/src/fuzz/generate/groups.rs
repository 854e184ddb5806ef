//! Groups of like stores, and look-ups in tables: shapes that chance alone would not make.

use codelet_ir::types::Type;

use super::places::{MEMBER, Use};
use super::{Bound, Element, Generator, Index};
use crate::fuzz::input::{Length, Side};
use crate::fuzz::tree::{Node, Sort};

impl Generator {
    /// Like stores to two, three or four neighbouring elements, as for the channels of a pixel.
    pub(super) fn group(&mut self) -> Option<Node> {
        self.index_below(Side::Long).filter(|_| self.scope.group.is_none())?;
        let count = self.dice.pick(&[2, 2, 3, 4, 4]);
        self.scoped(|this| {
            this.scope.group = Some(count);
            this.scope.indices.push(Index { text: MEMBER.into(), bound: Bound::Constant(count) });
            let model = this.store(None)?;
            let mut stores: Vec<Node> =
                (0..count).map(|number| model.renamed(MEMBER, &format!("{number}u32"))).collect();
            let last = &mut stores[count as usize - 1].children[2];
            if let (Sort::Expr(ty), true) = (last.sort, this.dice.chance(25)) {
                *last = this.literal(ty, false);
            }
            Some(Node::list(Sort::Statement, stores))
        })
    }

    /// Statements that index tables by a field's elements as they are, or by offsets in bytes.
    pub(super) fn lookup(&mut self) -> Option<Node> {
        let (index, ty) = (self.index_below(Side::Long)?, self.dice.pick(&[Type::U16, Type::U16, Type::U32, Type::U8]));
        let (step, count) = (self.dice.pick(&[1, self.types[0].size(), 4]), self.dice.pick(&[4, 8]));
        let field = self.declare_array(Element::Scalar(ty), Length::of(Side::Long), false, Use::Read)?.name;
        self.sizes.choices.insert(field.clone(), (0..count).map(|number| number * step).collect());
        let name = self.name("g");
        let first = Node::stmt(format!("let {name} = u32({field}[{index}]);"), []);
        let promise = Node::stmt(format!("assume({name} % {step} == 0);"), []);
        let block = self.scoped(|this| {
            this.scope.indices.push(Index { text: format!("({name} / {step})"), bound: Bound::Constant(count) });
            this.block()
        });
        Some(Node::list(Sort::Statement, vec![first, promise, block]))
    }
}
