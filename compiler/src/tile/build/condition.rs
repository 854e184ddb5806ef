//! Branch conditions: the cheapest test for one, and what each outcome shows about its operands.

use super::{Builder, Facts};
use crate::tile::mir::{BlockId, Class, Edge, Exit, Op, Test, Value};
use codelet_ir::isa::Opcode;

impl Builder {
    /// A value that is zero exactly when `condition` is, or, if the flag is set, when it is not.
    pub fn zero_test(&mut self, condition: Value) -> (Value, bool) {
        use Opcode::*;
        let Some((opcode, a, b)) = self.as_binary(condition) else { return (condition, false) };
        match (opcode, self.as_const(a), self.as_const(b)) {
            (Cmpeq, _, Some(0)) => {
                let (tested, inverted) = self.zero_test(a);
                (tested, !inverted)
            }
            (Cmpne, _, Some(0)) => self.zero_test(a),
            (Cmpult, Some(0), _) => self.zero_test(b),
            (Cmpne, _, Some(k)) => (self.op_with(Cmpeq, a, k), true),
            (Shl, _, Some(bits @ 0..32)) if self.facts(a).max.leading_zeros() >= bits => self.zero_test(a),
            (And, _, Some(1)) if self.as_bit_of_mask(condition).is_some() => (a, false),
            _ => (condition, false),
        }
    }

    /// Ends the block with a branch on whether `condition` is not zero, and gives the blocks for yes and no.
    pub fn branch(&mut self, condition: Value, chance: f32) -> [BlockId; 2] {
        let (mut value, inverted) = self.zero_test(condition);
        let mut test = Test::NonZero;
        if let Some((negative, 0)) = self.as_op_with(value, Opcode::Cmpslt) {
            (test, value) = (Test::Negative, negative);
        }
        let from = self.block;
        let blocks = [true, false].map(|holds| {
            self.block = self.new_block(from);
            self.assume(condition, holds);
            self.block
        });
        self.block = from;
        let [mut yes, mut no] = blocks.map(|to| Edge { to, args: Vec::new() });
        if inverted {
            std::mem::swap(&mut yes, &mut no);
        }
        self.end(Exit::Branch { test, value, yes, no, chance: if inverted { 1.0 - chance } else { chance } });
        blocks
    }

    /// Learns from `condition` being not zero, or being zero if it does not hold.
    pub fn assume(&mut self, condition: Value, holds: bool) {
        use Opcode::*;
        let is_boolean = self.facts(condition).max <= 1;
        self.learn(condition, if holds { Facts::between(1, u32::MAX) } else { Facts::exactly(0) });
        let Some((opcode, a, b)) = self.as_binary(condition) else { return };
        let (of_a, of_b) = (self.facts(a), self.facts(b));
        let booleans = is_boolean && of_a.max <= 1 && of_b.max <= 1;
        let unsigned = opcode == Cmpult || (of_a.is_non_negative() && of_b.is_non_negative());
        match (opcode, of_b.constant()) {
            (Cmpeq | Cmpne, Some(0)) => self.assume(a, holds == (opcode == Cmpne)),
            (Cmpeq | Cmpne, _) if holds == (opcode == Cmpeq) => {
                self.learn_deeply(a, of_b);
                self.learn_deeply(b, of_a);
            }
            (Cmpeq | Cmpne, Some(k)) if k == of_a.min => self.learn(a, Facts::between(k.saturating_add(1), u32::MAX)),
            (Cmpult | Cmpslt, _) if unsigned && holds => {
                self.learn(a, Facts::between(0, of_b.max.saturating_sub(1)));
                self.learn(b, Facts::between(of_a.min.saturating_add(1), u32::MAX));
            }
            (Cmpult | Cmpslt, _) if unsigned => {
                self.learn(a, Facts::between(of_b.min, u32::MAX));
                self.learn(b, Facts::between(0, of_a.max));
            }
            (Cmpslt, _) if holds && of_a.is_non_negative() => {
                self.learn(b, Facts::between(of_a.min + 1, i32::MAX as u32))
            }
            (Cmpslt, _) if !holds && of_b.is_non_negative() => self.learn(a, Facts::between(of_b.min, i32::MAX as u32)),
            (And, _) if booleans && holds => [a, b].into_iter().for_each(|part| self.assume(part, true)),
            (Or, _) if !holds => [a, b].into_iter().for_each(|part| self.assume(part, false)),
            _ if !holds => self.learn_deeply(condition, Facts::exactly(0)),
            (And, Some(mask)) if (mask & !of_a.zeros).is_power_of_two() => {
                self.learn_deeply(a, Facts::with_bits(mask & !of_a.zeros, u32::MAX));
            }
            (Shr, Some(bits @ 0..32)) => self.learn(a, Facts::between(1 << bits, u32::MAX)),
            (Shl, _) => self.learn(a, Facts::between(1, u32::MAX)),
            _ => {}
        }
    }

    /// Whether a comparison has shown that `a < b`, unsigned.
    pub fn is_below(&self, a: Value, b: Value) -> bool {
        let key = (Op::Machine(Opcode::Cmpult), Class::Main, [a.into(), b.into()][..].into(), 0);
        self.lookup(&key).is_some_and(|less| self.facts(less).min > 0)
    }

    /// Whether `a <= b`, unsigned, for a reason that ranges cannot hold.
    pub fn is_at_most(&mut self, a: Value, b: Value) -> bool {
        let is_small = |builder: &Builder, value: Value| builder.facts(value).is_non_negative();
        self.is_below(a, b)
            || match (self.as_binary(a), self.as_binary(b)) {
                (Some((Opcode::Min, x, y)), _) if x == b || y == b => is_small(self, x) && is_small(self, y),
                (_, Some((Opcode::Add, x, y))) if x == a || y == a => is_small(self, x) && is_small(self, y),
                _ => false,
            }
    }

    /// A bound on `end - start`, given that it does not wrap. A block of work often ends at `min(start + share, n)`.
    pub(super) fn most_above(&mut self, end: Value, start: Value) -> u32 {
        let is_small = |builder: &Builder, value: Value| builder.facts(value).is_non_negative();
        let most = match self.as_binary(end) {
            Some((Opcode::Add, x, y)) if x == start || y == start => self.facts(if x == start { y } else { x }).max,
            Some((Opcode::Min, x, y)) if is_small(self, x) && is_small(self, y) => {
                self.most_above(x, start).min(self.most_above(y, start))
            }
            _ => u32::MAX,
        };
        most.min(self.facts(end).max)
    }

    /// Learns about `value`, and from that about the values that it was masked or merged from.
    pub fn learn_deeply(&mut self, value: Value, facts: Facts) {
        self.learn(value, facts);
        let Some((opcode, a, b)) = self.as_binary(value) else { return };
        let known = facts.zeros | facts.ones;
        match (opcode, self.as_const(b)) {
            (Opcode::And, Some(mask)) => self.learn_deeply(a, Facts::with_bits(known & mask, facts.ones)),
            (Opcode::Add, Some(added)) => {
                let low_bits = (!known & known.wrapping_add(1)).wrapping_sub(1);
                self.learn(a, Facts::with_bits(low_bits, facts.ones.wrapping_sub(added)));
            }
            (Opcode::Or, _) => {
                [a, b].into_iter().for_each(|part| self.learn_deeply(part, Facts::with_bits(facts.zeros, 0)));
            }
            (Opcode::Shr, Some(bits @ 0..32)) if facts.max == 0 => self.learn(a, Facts::between(0, (1 << bits) - 1)),
            _ => {}
        }
    }
}
