//! Integer instructions: algebraic simplification, then the choice of immediates.

use super::{Builder, Facts};
use crate::tile::mir::{Arg, Class, Op, Value};
use codelet_ir::isa::{Opcode, RegFile};
use smallvec::smallvec;

impl Builder {
    /// A two-operand instruction on main registers.
    pub fn op(&mut self, opcode: Opcode, mut a: Value, mut b: Value) -> Value {
        use Opcode::*;
        let facts = Facts::of(opcode, self.facts(a), self.facts(b));
        if let Some(bits) = facts.constant() {
            return self.int(bits);
        }
        if matches!(opcode, Add | Mul | And | Or | Xor | Xnor | Min | Max | Cmpeq | Cmpne)
            && (self.as_const(a).is_some(), a) > (self.as_const(b).is_some(), b)
        {
            std::mem::swap(&mut a, &mut b);
        }
        let simpler = match self.as_const(b) {
            Some(k) => self.simplify_with_constant(opcode, a, k),
            None => self.simplify(opcode, a, b),
        };
        let simpler = simpler.or_else(|| self.pack_bytes(opcode, a, b)).or_else(|| self.load_both_halves(opcode, a, b));
        let value = simpler.unwrap_or_else(|| self.encode(opcode, a, b));
        self.learn(value, facts);
        if opcode == Sub && self.is_at_most(b, a) {
            let most = self.most_above(a, b);
            self.learn(value, Facts::between(u32::from(self.is_below(b, a)), most));
        }
        value
    }

    /// The same with a constant for the second operand.
    pub fn op_with(&mut self, opcode: Opcode, a: Value, k: u32) -> Value {
        let k = self.int(k);
        self.op(opcode, a, k)
    }

    /// Emits the instruction as it stands.
    pub(super) fn encode(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let mut operand = |position: usize, value: Value| match self.as_const(value) {
            Some(k) if opcode.takes_immediate_in(RegFile::Main, position, k as i32) => Arg::Imm(k as i32),
            Some(k) => Arg::Value(self.int(k)),
            None => Arg::Value(value),
        };
        let args = smallvec![operand(1, a), operand(2, b)];
        self.pure(Op::Machine(opcode), Class::Main, args)
    }

    /// The `next` of a stream, which must stay an addition of its step.
    pub fn advance(&mut self, pointer: Value, step: Value) -> Value {
        self.encode(Opcode::Add, pointer, step)
    }

    /// The other operand and the constant, if `value` is `opcode` of those.
    pub fn as_op_with(&mut self, value: Value, opcode: Opcode) -> Option<(Value, u32)> {
        let (_, a, b) = self.as_binary(value).filter(|found| found.0 == opcode)?;
        Some((a, self.as_const(b)?))
    }

    /// `value` as a sum of some other value and a constant.
    pub fn split_constant(&mut self, value: Value) -> (Value, u32) {
        match self.as_const(value) {
            Some(k) => (self.int(0), k),
            None => self.as_op_with(value, Opcode::Add).unwrap_or((value, 0)),
        }
    }

    fn simplify_with_constant(&mut self, opcode: Opcode, a: Value, k: u32) -> Option<Value> {
        use Opcode::*;
        let facts = self.facts(a);
        let inner = self.as_binary(a).map(|(opcode, x, y)| (opcode, x, self.as_const(x), y, self.as_const(y)));
        Some(match (opcode, k, inner) {
            (Add | Sub | Or | Xor | Shl | Shr | Shrs, 0, _) => a,
            (Sub, ..) => self.op_with(Add, a, k.wrapping_neg()),
            (Add, _, Some((Add, x, _, _, Some(j)))) => self.op_with(Add, x, j.wrapping_add(k)),
            (Add, _, Some((Sub, _, Some(j), y, _))) => {
                let sum = self.int(j.wrapping_add(k));
                self.op(Sub, sum, y)
            }
            (Mul, ..) if k.is_power_of_two() => self.op_with(Shl, a, k.ilog2()),
            (Mul, u32::MAX, _) => self.negate(a),
            (Mul, _, Some((Mul, x, _, _, Some(j)))) => self.op_with(Mul, x, j.wrapping_mul(k)),
            (Mul, _, Some((Shl, x, _, _, Some(j @ 0..32)))) => self.op_with(Mul, x, k << j),
            (Shl, 0..32, Some((Mul, x, _, _, Some(j)))) if j < 1 << 15 >> k => self.op_with(Mul, x, j << k),
            (Shl | Shr, 0..32, Some((same, x, _, _, Some(j @ 0..32)))) if same == opcode && j + k < 32 => {
                self.op_with(opcode, x, j + k)
            }
            (Shl, 0..8, Some((Add, x, _, _, Some(j @ 0..128)))) if self.as_op_with(x, Shl).is_some() => {
                let shifted = self.op_with(Shl, x, k);
                self.op_with(Add, shifted, j << k)
            }
            (Shl, 0..12, Some((Shr, x, _, _, Some(j)))) if j == k => self.op_with(And, x, u32::MAX << k),
            (Shr, _, Some((Shl, x, _, _, Some(j @ 0..32)))) if j >= k && self.facts(x).max.leading_zeros() >= j => {
                self.op_with(Shl, x, j - k)
            }
            (Shrs, ..) if facts.is_non_negative() => self.op_with(Shr, a, k),
            (Andc, ..) => self.op_with(And, a, !k),
            (And, ..) if facts.zeros | k == u32::MAX => a,
            (And, _, Some((And, x, _, _, Some(j)))) => self.op_with(And, x, j & k),
            (And, _, Some((Add, x, _, _, Some(j)))) if j.trailing_zeros() >= 32 - k.leading_zeros() => {
                self.op_with(And, x, k)
            }
            (Sort4x16lo, 0, _) if facts.max <= 0xFFFF => a,
            (And, 0xFFFF, _) => self.op_with(Sort4x16lo, a, 0),
            (And, ..) if k >= 1 << 12 && !k & !facts.zeros < 1 << 12 => {
                let cleared = self.int(!k & !facts.zeros);
                self.encode(Andc, a, cleared)
            }
            (Xor, u32::MAX, _) => self.op_with(Xnor, a, 0),
            (Xor, 1, _) | (Cmpult, 1, _) if opcode == Cmpult || facts.max == 1 => self.op_with(Cmpeq, a, 0),
            (Cmpne, 0, _) | (Cmpeq, 1, _) if facts.max == 1 => a,
            (Cmpeq, 0, Some((Cmpeq, x, _, y, _))) => self.op(Cmpne, x, y),
            (Cmpeq, 0, Some((Cmpne, x, _, y, _))) => self.op(Cmpeq, x, y),
            _ => {
                let k = self.int(k);
                return self.simplify(opcode, a, k);
            }
        })
    }

    fn simplify(&mut self, opcode: Opcode, a: Value, b: Value) -> Option<Value> {
        use Opcode::*;
        let (of_a, of_b) = (self.facts(a), self.facts(b));
        let unsigned = of_a.is_non_negative() && of_b.is_non_negative();
        Some(match opcode {
            Sub | Xor | Cmpne | Cmpult | Cmpslt if a == b => self.int(0),
            And | Or | Min | Max if a == b => a,
            Min | Max if unsigned && of_a.max <= of_b.min => [a, b][usize::from(opcode == Max)],
            Min | Max if unsigned && of_b.max <= of_a.min => [b, a][usize::from(opcode == Max)],
            Add | Sub => return self.simplify_sum(opcode, a, b),
            _ => return None,
        })
    }

    fn simplify_sum(&mut self, opcode: Opcode, a: Value, b: Value) -> Option<Value> {
        use Opcode::*;
        let is_zero = |builder: &Builder, value| builder.as_const(value) == Some(0);
        match (opcode, self.as_binary(a), self.as_binary(b)) {
            (Sub, Some((Add, x, y)), _) if x == b || y == b => Some(if x == b { y } else { x }),
            (Sub, Some((Add, x, y)), Some((Add, z, w))) if x == z => Some(self.op(Sub, y, w)),
            (Sub, Some((Add, x, y)), _) if let Some((rest, other)) = self.either_without([x, y], b) => {
                Some(self.op(Add, rest, other))
            }

            (Sub, Some((Add, x, y)), _) if let Some((known, other)) = self.either_less([x, y], b) => {
                Some(self.op(Add, known, other))
            }
            (Add, Some((Sub, x, y)), _) if y == b => Some(x),
            (Add, _, Some((Sub, x, y))) if y == a => Some(x),
            (Add, Some((Sub, x, y)), _) if is_zero(self, x) => Some(self.op(Sub, b, y)),
            (_, _, Some((Sub, x, y))) if is_zero(self, x) => Some(self.op(if opcode == Add { Sub } else { Add }, a, y)),
            _ => None,
        }
    }

    /// What one of `terms` adds to `b`, if it is such a sum, and the other term.
    fn either_without(&mut self, [x, y]: [Value; 2], b: Value) -> Option<(Value, Value)> {
        let mut without = |term: Value| match self.as_binary(term)? {
            (Opcode::Add, p, q) if p == b || q == b => Some(if p == b { q } else { p }),
            _ => None,
        };
        without(x).zip(Some(y)).or(without(y).zip(Some(x)))
    }

    /// One of `terms` less `b`, if that is at hand, and the other term.
    fn either_less(&self, [x, y]: [Value; 2], b: Value) -> Option<(Value, Value)> {
        let less =
            |term: Value| self.lookup(&(Op::Machine(Opcode::Sub), Class::Main, smallvec![term.into(), b.into()], 0));
        less(x).zip(Some(y)).or(less(y).zip(Some(x)))
    }

    pub fn negate(&mut self, a: Value) -> Value {
        let zero = self.int(0);
        self.op(Opcode::Sub, zero, a)
    }

    /// `clz` or `popc`.
    pub fn count_bits(&mut self, opcode: Opcode, a: Value) -> Value {
        let count = self.machine(opcode, Class::Main, [a]);
        self.learn(count, Facts::of(opcode, Facts::UNKNOWN, Facts::UNKNOWN));
        count
    }

    /// `min` or `max` of unsigned numbers. The instructions are signed.
    pub fn unsigned_extreme(&mut self, opcode: Opcode, a: Value, b: Value) -> Value {
        let (of_a, of_b) = (self.facts(a), self.facts(b));
        if of_a.is_non_negative() && of_b.is_non_negative() {
            return self.op(opcode, a, b);
        }
        let less = self.op(Opcode::Cmpult, a, b);
        let (value, facts) = match opcode {
            Opcode::Min => (self.select(less, a, b), Facts::between(0, of_a.max.min(of_b.max))),
            _ => (self.select(less, b, a), Facts::between(of_a.min.max(of_b.min), u32::MAX)),
        };
        self.learn(value, facts);
        value
    }

    /// `yes` if `condition` is not zero. All are in main registers.
    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        let (tested, inverted) = self.zero_test(condition);
        let (yes, no) = if inverted { (no, yes) } else { (yes, no) };
        let facts = self.facts(tested);
        match (self.as_const(yes), self.as_const(no)) {
            _ if facts.min > 0 || yes == no => yes,
            _ if facts.max == 0 => no,
            (_, Some(0)) if facts.max == 1 => self.op(Opcode::Mul, tested, yes),
            (Some(0), Some(1)) => self.op_with(Opcode::Cmpeq, tested, 0),
            _ if let Some((yes, no)) = self.as_bit_of_mask(yes).zip(self.as_bit_of_mask(no)) => {
                let mask = self.machine(Opcode::Movnz, Class::Main, [no, tested, yes]);
                self.masks.insert(mask);
                self.op_with(Opcode::And, mask, 1)
            }
            _ => {
                let value = self.machine(Opcode::Movnz, Class::Main, [no, tested, yes]);
                self.learn(value, self.facts(yes).or_else(self.facts(no)));
                value
            }
        }
    }
}
