//! What is known about a 32-bit integer: an unsigned range, and which bits are 0 or 1.

use codelet_ir::arith::permute::Permute;
use codelet_ir::isa::Opcode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Facts {
    pub min: u32,
    pub max: u32,
    pub zeros: u32,
    pub ones: u32,
}

/// The permutes that bytes are followed through.
pub(super) fn permutation(opcode: Opcode) -> Option<Permute> {
    use Opcode::*;
    match opcode {
        Sort4x16lo | Sort4x16hi | Roll16 | Roll8l | Roll8r | Shuf8x8lo => opcode.permute(),
        _ => None,
    }
}

fn low_mask(bits: u32) -> u32 {
    u32::MAX.checked_shr(32 - bits.min(32)).unwrap_or(0)
}

impl Facts {
    pub const UNKNOWN: Facts = Facts { min: 0, max: u32::MAX, zeros: 0, ones: 0 };

    pub fn exactly(value: u32) -> Facts {
        Facts { min: value, max: value, zeros: !value, ones: value }
    }

    pub fn between(min: u32, max: u32) -> Facts {
        Facts::UNKNOWN.and_also(Facts { min, max, ..Facts::UNKNOWN })
    }

    /// The bits under `mask` are those of `value`.
    pub fn with_bits(mask: u32, value: u32) -> Facts {
        Facts::UNKNOWN.and_also(Facts { zeros: mask & !value, ones: mask & value, ..Facts::UNKNOWN })
    }

    /// Both hold. If they contradict each other the code cannot run, and the old facts will do.
    pub fn and_also(self, other: Facts) -> Facts {
        let (zeros, ones) = (self.zeros | other.zeros, self.ones | other.ones);
        let (min, max) = (self.min.max(other.min).max(ones), self.max.min(other.max).min(!zeros));
        let step = low_mask(zeros.trailing_ones());
        let (min, max) = (min.checked_add(step).map_or(min, |above| above & !step), max & !step);
        let shared = !low_mask(32 - (min ^ max).leading_zeros());
        let both = Facts { min, max, zeros: zeros | (shared & !min), ones: ones | (shared & min) };
        match both {
            _ if min > max || both.zeros & both.ones != 0 => self,
            _ if both.zeros | both.ones == u32::MAX => Facts::exactly(both.ones),
            _ => both,
        }
    }

    /// One or the other holds.
    pub fn or_else(self, other: Facts) -> Facts {
        let (zeros, ones) = (self.zeros & other.zeros, self.ones & other.ones);
        Facts { min: self.min.min(other.min), max: self.max.max(other.max), zeros, ones }
    }

    pub fn constant(self) -> Option<u32> {
        (self.min == self.max).then_some(self.min)
    }

    pub fn is_non_negative(self) -> bool {
        self.max <= i32::MAX as u32
    }

    /// The value modulo a power of two, if it is known.
    pub fn residue(self, modulus: u32) -> Option<u32> {
        ((self.zeros | self.ones) & (modulus - 1) == modulus - 1).then_some(self.ones & (modulus - 1))
    }

    /// What stays true as multiples of `step` are added.
    pub fn stepping_by(self, step: Facts) -> Facts {
        Facts::with_bits((self.zeros | self.ones) & low_mask(step.zeros.trailing_ones()), self.ones)
    }

    fn known_low_bits(self) -> u32 {
        (self.zeros | self.ones).trailing_ones()
    }

    /// A range of whole numbers, reduced modulo 2³² if it does not straddle a wrap.
    fn wrapping(min: i128, max: i128) -> Facts {
        if min >> 32 == max >> 32 { Facts::between(min as u32, max as u32) } else { Facts::UNKNOWN }
    }

    /// The facts of an integer instruction's result, from those of its operands.
    pub fn of(opcode: Opcode, a: Facts, b: Facts) -> Facts {
        use Opcode::*;
        if let (Some(a), Some(b)) = (a.constant(), b.constant())
            && let Some(result) = evaluate(opcode, a, b)
        {
            return Facts::exactly(result);
        }
        let [a_min, a_max, b_min, b_max] = [a.min, a.max, b.min, b.max].map(i128::from);
        let low = low_mask(a.known_low_bits().min(b.known_low_bits()));
        let bits = |zeros: u32, ones: u32| Facts::with_bits(zeros | ones, ones);
        let truth = |always: bool, never: bool| Facts::between(always.into(), (!never).into());
        let unsigned = a.is_non_negative() && b.is_non_negative();
        let differ = a.max < b.min || b.max < a.min || (a.zeros & b.ones) | (a.ones & b.zeros) != 0;
        match (opcode, b.constant()) {
            (Add, _) => Facts::wrapping(a_min + b_min, a_max + b_max)
                .and_also(Facts::with_bits(low, a.ones.wrapping_add(b.ones))),
            (Sub, _) => Facts::wrapping(a_min - b_max, a_max - b_min)
                .and_also(Facts::with_bits(low, a.ones.wrapping_sub(b.ones))),
            (Mul, _) => Facts::wrapping(a_min * b_min, a_max * b_max)
                .and_also(bits(low_mask(a.zeros.trailing_ones() + b.zeros.trailing_ones()), 0)),
            (And, _) => bits(a.zeros | b.zeros, a.ones & b.ones).and_also(Facts::between(0, a.max.min(b.max))),
            (Andc, _) => bits(a.zeros | b.ones, a.ones & b.zeros).and_also(Facts::between(0, a.max)),
            (Or, _) => bits(a.zeros & b.zeros, a.ones | b.ones),
            (Xor, _) => bits((a.zeros & b.zeros) | (a.ones & b.ones), (a.zeros & b.ones) | (a.ones & b.zeros)),
            (Shl, Some(n @ 0..32)) => {
                bits(a.zeros << n | low_mask(n), a.ones << n).and_also(Facts::wrapping(a_min << n, a_max << n))
            }
            (Shr, Some(n @ 0..32)) => bits(a.zeros >> n, a.ones >> n).and_also(Facts::between(a.min >> n, a.max >> n)),
            (Shr, _) => Facts::between(0, a.max),
            (Min, _) if unsigned => a.or_else(b).and_also(Facts::between(0, a.max.min(b.max))),
            (Max, _) if unsigned => a.or_else(b).and_also(Facts::between(a.min.max(b.min), u32::MAX)),
            (Max, _) if b.is_non_negative() => a.or_else(b).and_also(Facts::between(b.min, i32::MAX as u32)),
            (Min | Max, _) => a.or_else(b),
            (Cmpeq, _) => truth(false, differ),
            (Cmpne, _) => truth(differ, false),
            (Cmpslt, _) if !unsigned => truth(false, false),
            (Cmpult | Cmpslt, _) => truth(a.max < b.min, a.min >= b.max),
            (Clz | Popc, _) => Facts::between(0, 32),
            _ => match permutation(opcode) {
                Some(permute) => bits(permute.apply(a.zeros, b.zeros), permute.apply(a.ones, b.ones)),
                None => Facts::UNKNOWN,
            },
        }
    }
}

fn evaluate(opcode: Opcode, a: u32, b: u32) -> Option<u32> {
    opcode.word_op()?.fold(a, b)
}

#[cfg(test)]
mod tests {
    use super::*;
    use codelet_ir::arith::Generator;

    fn holds(facts: Facts, value: u32) -> bool {
        (facts.min..=facts.max).contains(&value) && value & facts.zeros == 0 && !value & facts.ones == 0
    }

    #[test]
    fn derived_facts_hold_for_values_that_fit_the_given_ones() {
        use Opcode::*;
        let mut generator = Generator::for_workers(1)[0];
        let mut next = move || {
            let bits = generator.step();
            let small = (bits as u32) >> ((bits >> 32) % 32);
            if bits >> 40 & 3 == 0 { !small } else { small }
        };
        for _ in 0..20_000 {
            let [(a, of_a), (b, of_b)] = [(); 2].map(|()| {
                let value = next();
                let range = Facts::between(value.saturating_sub(next()), value.saturating_add(next()));
                (value, range.and_also(Facts::with_bits(next(), value)))
            });
            for opcode in [Add, Sub, Mul, And, Andc, Or, Xor, Shl, Shr, Min, Max, Cmpeq, Cmpne, Cmpult, Cmpslt] {
                if let Some(result) = evaluate(opcode, a, b) {
                    assert!(holds(Facts::of(opcode, of_a, of_b), result), "{opcode} {a} {b} {of_a:?} {of_b:?}");
                }
            }
        }
    }
}
