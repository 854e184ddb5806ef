//! Integer division, for which the tile has no instruction.

use super::{Builder, Facts};
use crate::tile::mir::{Class, Edge, Exit, Repeat, Value};
use codelet_ir::isa::Opcode::*;

/// A multiplier and shift with `(x × multiplier) >> shift == x / divisor` for every `x` up to `largest`.
fn reciprocal(divisor: u32, largest: u32) -> (u64, u32) {
    let (divisor, largest) = (u128::from(divisor), u128::from(largest));
    let exact = (0..=64).map(|shift| ((1u128 << shift).div_ceil(divisor), shift));
    let mut exact = exact.filter(|&(multiplier, shift)| (multiplier * divisor - (1 << shift)) * largest < 1 << shift);
    let (multiplier, shift) = exact.next().expect("64 bits of reciprocal are always enough");
    (multiplier as u64, shift)
}

impl Builder {
    /// The quotient and remainder of unsigned numbers. Unless `b` is a constant, this ends the block.
    pub fn divide(&mut self, a: Value, b: Value) -> (Value, Value) {
        let (of_a, of_b) = (self.facts(a), self.facts(b));
        let (quotient, remainder) = match of_b.constant() {
            Some(0) => return (a, a),
            Some(k) if k.is_power_of_two() => (self.op_with(Shr, a, k.ilog2()), self.op_with(And, a, k - 1)),
            Some(k) => {
                let quotient = self.divide_by_constant(a, k);
                let whole = self.op(Mul, quotient, b);
                (quotient, self.op(Sub, a, whole))
            }
            None => self.long_division(a, b),
        };
        self.learn(quotient, Facts::between(0, of_a.max / of_b.min.max(1)));
        self.learn(remainder, Facts::between(0, of_a.max.min(of_b.max.saturating_sub(1))));
        (quotient, remainder)
    }

    /// The same for signed numbers, truncating.
    pub fn divide_signed(&mut self, a: Value, b: Value) -> (Value, Value) {
        let [sign_a, sign_b] = [a, b].map(|value| self.op_with(Shrs, value, 31));
        let [size_a, size_b] = [a, b].map(|value| self.magnitude(value));
        let (quotient, remainder) = self.divide(size_a, size_b);
        let sign = self.op(Xor, sign_a, sign_b);
        (self.with_sign(quotient, sign), self.with_sign(remainder, sign_a))
    }

    /// The absolute value, which wraps for the least integer. The tile's `abs` is not trusted with that.
    pub fn magnitude(&mut self, a: Value) -> Value {
        if self.facts(a).is_non_negative() {
            return a;
        }
        let negated = self.negate(a);
        let size = self.op(Max, a, negated);
        self.learn(size, Facts::between(0, 1 << 31));
        size
    }

    fn with_sign(&mut self, size: Value, sign: Value) -> Value {
        let flipped = self.op(Xor, size, sign);
        self.op(Sub, flipped, sign)
    }

    fn divide_by_constant(&mut self, a: Value, divisor: u32) -> Value {
        let largest = self.facts(a).max;
        let fits = |(multiplier, shift): (u64, u32), largest: u32| {
            shift < 32 && u128::from(multiplier) * u128::from(largest) <= u128::from(u32::MAX)
        };
        // Shifting out the divisor's twos first shortens the multiplier.
        let twos = if fits(reciprocal(divisor, largest), largest) { 0 } else { divisor.trailing_zeros() };
        let (a, largest) = (self.op_with(Shr, a, twos), largest >> twos);
        let (multiplier, shift) = reciprocal(divisor >> twos, largest);
        if largest < divisor >> twos {
            return self.int(0);
        }
        if fits((multiplier, shift), largest) {
            let product = self.op_with(Mul, a, multiplier as u32);
            return self.op_with(Shr, product, shift);
        }
        let (multiplier, shift) = (multiplier << 32u32.saturating_sub(shift), shift.saturating_sub(32));
        let high = self.multiply_high(a, multiplier as u32);
        if multiplier >> 32 == 0 {
            return self.op_with(Shr, high, shift);
        }
        // The multiplier has 33 bits, so `a` must be added to `high` without overflowing.
        let excess = self.op(Sub, a, high);
        let half = self.op_with(Shr, excess, 1);
        let mean = self.op(Add, half, high);
        self.op_with(Shr, mean, shift - 1)
    }

    /// The top word of a 64-bit product, from the products of 16-bit halves.
    fn multiply_high(&mut self, a: Value, k: u32) -> Value {
        let (a0, a1) = (self.op_with(And, a, 0xFFFF), self.op_with(Shr, a, 16));
        let [p00, p01, p10, p11] =
            [(a0, k & 0xFFFF), (a0, k >> 16), (a1, k & 0xFFFF), (a1, k >> 16)].map(|(x, k)| self.op_with(Mul, x, k));
        let carry = self.op_with(Shr, p00, 16);
        let first = self.op(Add, p10, carry);
        let first_low = self.op_with(And, first, 0xFFFF);
        let second = self.op(Add, p01, first_low);
        [first, second].into_iter().fold(p11, |sum, middle| {
            let carry = self.op_with(Shr, middle, 16);
            self.op(Add, sum, carry)
        })
    }

    /// One trip for each bit that the quotient can have.
    fn long_division(&mut self, a: Value, b: Value) -> (Value, Value) {
        let [a_zeros, b_zeros] = [a, b].map(|value| self.count_bits(Clz, value));
        let gap = self.op(Sub, b_zeros, a_zeros);
        let gap = self.op_with(Max, gap, 0);
        let (count, shifted) = (self.op_with(Add, gap, 1), self.op(Shl, b, gap));
        let (before, zero) = (self.block, self.int(0));
        let [body, done] = [(); 2].map(|()| self.new_block(before));
        self.jump(body, vec![zero, a, shifted]);

        self.block = body;
        let [misses, rest, step] = [(); 3].map(|()| self.param(body, Class::Main, Facts::UNKNOWN));
        let (missed, reduced) = (self.op(Cmpult, rest, step), self.op(Sub, rest, step));
        let doubled = self.op_with(Shl, misses, 1);
        let next = vec![self.op(Or, doubled, missed), self.select(missed, rest, reduced), self.op_with(Shr, step, 1)];
        let done_edge = Edge { to: done, args: Vec::new() };
        let repeat = Repeat {
            count,
            trips: (1, 33),
            next,
            done: done_edge,
            independent: true,
            streams: Vec::new(),
            apart: Vec::new(),
        };
        self.end(Exit::Repeat(Box::new(repeat)));

        self.block = done;
        let two = self.int(2);
        let limit = self.op(Shl, two, gap);
        let all_bits = self.op_with(Add, limit, u32::MAX);
        (self.op(Xor, all_bits, misses), rest)
    }
}
