//! Division by what a loop does not change, and bodies that need more registers than there are.

use codelet_ir::types::Type;

use crate::fuzz::forms::{self, leaf};
use crate::fuzz::generate::Generator;
use crate::fuzz::generate::places::Use;
use crate::fuzz::tree::Node;

impl Generator {
    /// The dividend is loaded, counts up (perhaps past the end of its type), or is fixed. A near miss changes the divisor.
    pub(super) fn division(&mut self) -> Node {
        let ty = self.dice.weighted(&[(6, Type::U32), (3, Type::I32), (1, Type::U16), (1, Type::I8)]);
        let (x, y) = (self.vector(ty, 0, Use::Read), self.vector(ty, 0, Use::Update));
        let (member, shift) = (self.member(ty), self.dice.below(ty.bits()));
        self.along(|this, i| {
            let divisor = this.dice.weighted(&[
                (4, format!("({member} >> {shift} | 1)")),
                (4, format!("max({member} >> {shift}, 2)")),
                (1, format!("({}[0] | 1)", y.name)),
            ]);
            let dividend = this.dice.weighted(&[
                (5, format!("{}[{i}]", x.name)),
                (2, format!("({ty}({i}) + {member})")),
                (2, format!("({ty}({i}) - 3)")),
                (2, format!("({ty}({i}) * 7)")),
                (2, format!("({}[{i}] / ({member} >> 3 | 1))", x.name)),
                (1, format!("({ty}({i}) % ({member} & 6 | 1))")),
                (1, member.clone()),
            ]);
            let [quotient, remainder] = ["/", "%"].map(|op| format!("{dividend} {op} {divisor}"));
            let both = format!("{quotient} * 3 + {remainder}");
            let store = y.store(i, leaf(ty, this.dice.pick(&[quotient, remainder, both])));
            this.perhaps(20, store)
        })
    }

    /// Two polynomials. Near misses give the second an element of the first one's result.
    pub(super) fn two_curves(&mut self) -> Node {
        let ty = self.float();
        let [x, u, v] = [Use::Read, Use::Update, Use::Update].map(|usage| self.vector(ty, 1, usage));
        self.along(|this, i| {
            let second = this.dice.weighted(&[(6, x.at(i)), (1, u.at(i)), (2, u.at(format!("{i} + 1")))]);
            let stores = [(&u, x.at(i), 0), (&v, second, 6)].map(|(result, argument, first)| {
                let horner = (first..first + 6).fold(argument.clone(), |sum, term| {
                    Node::new(sum.sort, format!("($ * $ + 0.{term}5)"), [sum, argument.clone()])
                });
                forms::assign(result.at(i), "=", horner)
            });
            Node::sequence(stores)
        })
    }
}
