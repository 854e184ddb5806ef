//! Which bits of a result are undefined, given those of its operands.
//!
//! Logic, shifts and permutes are followed exactly, so code may carry junk along and mask it off.
//! The rest errs towards undefined.

use codelet_ir::isa::WordOp;

/// A value, and the bits of it that came from something unset or over-read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tracked {
    pub value: u32,
    pub undefined: u32,
}

/// All ones if any bit is set.
pub fn everywhere(bits: u32) -> u32 {
    if bits == 0 { 0 } else { u32::MAX }
}

impl Tracked {
    /// Whether comparing it with zero has one answer, whatever the undefined bits are.
    pub fn decides_zero(self) -> bool {
        self.undefined == 0 || self.value & !self.undefined != 0
    }

    #[inline(always)]
    pub fn compute(op: WordOp, a: Tracked, b: Tracked) -> Tracked {
        let value = op.apply(a.value, b.value);
        // Hardware may do otherwise with such a count, so nothing may rest on it.
        let is_guess = matches!(op, WordOp::ShiftLeft | WordOp::ShiftRight | WordOp::ShiftRightSigned) && b.value >= 32;
        let undefined = match (is_guess, a.undefined | b.undefined) {
            (true, _) => u32::MAX,
            (false, 0) => 0,
            (false, _) => undefined(op, a, b),
        };
        Tracked { value, undefined }
    }
}

#[cold]
fn undefined(op: WordOp, a: Tracked, b: Tracked) -> u32 {
    let either = a.undefined | b.undefined;
    let may_be_one = |x: Tracked| x.value | x.undefined;
    let may_be_zero = |x: Tracked| !x.value | x.undefined;
    let upwards = |bits: u32| bits | bits.wrapping_neg();
    match op {
        WordOp::And => either & may_be_one(a) & may_be_one(b),
        WordOp::AndNot => either & may_be_one(a) & may_be_zero(b),
        WordOp::Or => either & may_be_zero(a) & may_be_zero(b),
        WordOp::Xor | WordOp::Xnor => either,
        WordOp::Permute(_) | WordOp::ReverseInBytes => op.apply(a.undefined, b.undefined),
        WordOp::ShiftLeft | WordOp::ShiftRight | WordOp::ShiftRightSigned => {
            op.apply(a.undefined, b.value) | everywhere(b.undefined)
        }
        // A carry is undefined where the least and the greatest possible operands disagree on it.
        WordOp::Add => {
            either
                | (a.value & !a.undefined).wrapping_add(b.value & !b.undefined)
                    ^ may_be_one(a).wrapping_add(may_be_one(b))
        }
        WordOp::Sub => upwards(either),
        WordOp::Mul => {
            let moved = |x: Tracked, by: Tracked| x.undefined.unbounded_shl(may_be_one(by).trailing_zeros());
            upwards(moved(a, b) | moved(b, a))
        }
        WordOp::Equal | WordOp::NotEqual => u32::from((a.value ^ b.value) & !either == 0),
        WordOp::Less | WordOp::Below => 1,
        WordOp::LeadingZeros | WordOp::LeadingSigns | WordOp::CountOnes => 0x3F,
        WordOp::Min | WordOp::Max | WordOp::Abs => u32::MAX,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use codelet_ir::arith::{Generator, permute};

    #[test]
    fn undefined_bits_never_change_a_defined_one() {
        use WordOp::*;
        let ops = [Add, Sub, Mul, Min, Max, Equal, NotEqual, Less, Below, ShiftLeft, ShiftRight, ShiftRightSigned];
        let more = [And, AndNot, Or, Xor, Xnor, Permute(permute::ROLL8L), Abs, LeadingZeros, LeadingSigns, CountOnes];
        let mut generator = Generator::for_workers(1)[0];
        let mut sparse =
            || generator.step() as u32 & (generator.step() as u32).unbounded_shr(generator.step() as u32 % 40);
        for op in ops.into_iter().chain(more).chain([ReverseInBytes]) {
            for _ in 0..5000 {
                let [a, b] = [(); 2].map(|()| Tracked { value: sparse(), undefined: sparse() & sparse() });
                let result = Tracked::compute(op, a, b);
                let other = op.apply(a.value ^ !sparse() & a.undefined, b.value ^ !sparse() & b.undefined);
                assert_eq!((result.value ^ other) & !result.undefined, 0, "{op:?} of {a:x?} and {b:x?}");
            }
        }
    }
}
