//! A table of trees of instructions that one instruction equals.

use crate::tile::mir::{Arg, Args, Op, Value};
use Tree::{Bits, Inst};
use codelet_ir::isa::Opcode::{self, *};
use smallvec::SmallVec;

/// `from` is `to` of the operands `X` and `Y`.
struct Rule {
    from: Tree,
    to: Opcode,
}

enum Tree {
    /// Any value, which becomes the operand of this number.
    Operand(usize),
    /// A constant with these bits in every word.
    Bits(u32),
    /// Operands that commute match in either order.
    Inst(Opcode, &'static [Tree; 2]),
}

const X: Tree = Tree::Operand(0);
const Y: Tree = Tree::Operand(1);

/// Each row follows its meaning for one element.
const RULES: &[Rule] = &[
    // `if bernoulli(y) { x } else { 0 }`, on halves and on singles.
    Rule { from: Inst(And64, &[X, Inst(F16v4rmask, &[Bits(u32::MAX), Y])]), to: F16v4rmask },
    Rule { from: Inst(And64, &[X, Inst(F32v2rmask, &[Bits(u32::MAX), Y])]), to: F32v2rmask },
    // `x & !y`
    Rule { from: Inst(And, &[X, Inst(Xnor, &[Y, Bits(0)])]), to: Andc },
    // `!(x ^ y)` and `x ^ !y`
    Rule { from: Inst(Xnor, &[Inst(Xor, &[X, Y]), Bits(0)]), to: Xnor },
    Rule { from: Inst(Xor, &[X, Inst(Xnor, &[Y, Bits(0)])]), to: Xnor },
];

#[derive(Clone)]
pub struct Match {
    pub opcode: Opcode,
    pub operands: [Value; 2],
    /// The results of the tree's instructions, other than its root.
    pub covered: SmallVec<[Value; 2]>,
}

type Definitions<'a> = &'a dyn Fn(Value) -> Option<(Op, Args)>;

/// The first rule whose tree gives `root`.
pub fn find(definition: Definitions, root: Value) -> Option<Match> {
    let (op, _) = definition(root)?;
    let mut rules = RULES.iter().filter(|rule| matches!(rule.from, Inst(opcode, _) if op == Op::Machine(opcode)));
    let mut found = rules.find_map(|rule| {
        let empty = Match { opcode: rule.to, operands: [root; 2], covered: SmallVec::new() };
        rule.from.matches(definition, root, empty)
    })?;
    found.covered.retain(|value| *value != root);
    Some(found)
}

impl Tree {
    /// `found`, with what this tree binds and covers.
    fn matches(&self, definition: Definitions, value: Value, mut found: Match) -> Option<Match> {
        match *self {
            Tree::Operand(number) => {
                found.operands[number] = value;
                Some(found)
            }
            Bits(bits) => (definition(value)?.0 == Op::Const(bits)).then_some(found),
            Inst(opcode, [left, right]) => {
                let (op, args) = definition(value)?;
                let [Arg::Value(a), Arg::Value(b)] = args[..] else { return None };
                if op != Op::Machine(opcode) {
                    return None;
                }
                found.covered.push(value);
                let orders = if matches!(opcode, And | And64 | Xor | Xnor) { &[(a, b), (b, a)][..] } else { &[(a, b)] };
                orders
                    .iter()
                    .find_map(|&(a, b)| right.matches(definition, b, left.matches(definition, a, found.clone())?))
            }
        }
    }
}
