//! Short cuts through float instructions, for ordinary numbers.
//!
//! Each gives `None` unless the result is that of `codelet_ir::arith` and no flag is raised. They test all lanes at once.

use super::{halves, words};
use codelet_ir::arith::Fpu;
use codelet_ir::isa::LaneOp;
use half::f16;
use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};
use std::sync::LazyLock;

const SIGN: u32 = 1 << 31;
const LEAST_NORMAL: i32 = 1 << 23;
const INFINITY: i32 = 0xFF << 23;

pub type Lanes = [f32; 4];

#[inline(always)]
pub fn lanewise(op: impl Fn(f32, f32) -> f32, x: Lanes, y: Lanes) -> Lanes {
    [op(x[0], y[0]), op(x[1], y[1]), op(x[2], y[2]), op(x[3], y[3])]
}

#[inline(always)]
fn all(lanes: Lanes, test: impl Fn(f32) -> bool) -> bool {
    test(lanes[0]) & test(lanes[1]) & test(lanes[2]) & test(lanes[3])
}

/// Zero, or finite and above the least normal number, to which a smaller one may have been rounded.
#[inline(always)]
fn is_ordinary(x: f32) -> bool {
    let magnitude = (x.to_bits() & !SIGN) as i32;
    (magnitude == 0) | ((magnitude > LEAST_NORMAL) & (magnitude < INFINITY))
}

/// `a * x + y` in two lanes.
#[inline(always)]
pub fn multiply_add(a: [u32; 2], x: [u32; 2], y: [u32; 2]) -> Option<[u32; 2]> {
    let [a, x, y] = [a, x, y].map(|pair| [f32::from_bits(pair[0]), f32::from_bits(pair[1])]);
    let products = [a[0] * x[0], a[1] * x[1]];
    let sums = [products[0] + y[0], products[1] + y[1]];
    let is_right = all([a[0], a[1], x[0], x[1]], is_ordinary)
        & all([y[0], y[1], products[0], products[1]], is_ordinary)
        & is_ordinary(sums[0])
        & is_ordinary(sums[1]);
    is_right.then(|| [sums[0].to_bits(), sums[1].to_bits()])
}

static WIDENED: LazyLock<Box<[f32; 1 << 16]>> = LazyLock::new(|| {
    let all: Box<[f32]> = (0..=u16::MAX).map(|half| f32::from_bits(Fpu::default().widen(half))).collect();
    all.try_into().expect("there is one for each half")
});

/// An infinity becomes NaN, as ever, but raises no flag.
#[inline(always)]
pub fn widen(pair: [u32; 2]) -> Lanes {
    let (table, [a, b, c, d]) = (&**WIDENED, halves(pair));
    [table[usize::from(a)], table[usize::from(b)], table[usize::from(c)], table[usize::from(d)]]
}

#[inline(always)]
pub fn are_finite([low, high]: [u32; 2]) -> bool {
    let carries = |halves: u32| (halves & 0x7C00_7C00) + 0x0400_0400;
    (carries(low) | carries(high)) & 0x8000_8000 == 0
}

/// The nearest halves, if none is NaN or overflows.
#[inline(always)]
pub fn narrow(lanes: Lanes) -> Option<[u32; 2]> {
    let mut halves = [0; 4];
    halves.reinterpret_cast_mut::<f16>().convert_from_f32_slice(&lanes);
    Some(words(halves)).filter(|&words| are_finite(words))
}

/// Sums and products of four pairs of halves, rounded to nearest.
#[inline(always)]
pub fn combine_halves(op: LaneOp, x: [u32; 2], y: [u32; 2]) -> Option<[u32; 2]> {
    let (x, y) = (widen(x), widen(y));
    narrow(match op {
        LaneOp::Add => lanewise(|x, y| x + y, x, y),
        LaneOp::Sub => lanewise(|x, y| x - y, x, y),
        LaneOp::Mul => lanewise(|x, y| x * y, x, y),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use codelet_ir::arith::{Generator, NAN_32};

    #[test]
    fn conversions_are_those_of_the_definition() {
        for bits in 0..=u16::MAX {
            let mut fpu = Fpu::default();
            let wide = fpu.widen(bits);
            let pair = [0, u32::from(bits) << 16];
            assert_eq!(are_finite(pair).then(|| widen(pair)[3].to_bits()), (wide != NAN_32).then_some(wide));
            // Around the half itself, and around the tie above it.
            let next = f32::from_bits(fpu.widen(bits.wrapping_add(1)));
            let tie = if next.is_nan() { wide + 0x1000 } else { f32::from_bits(wide).midpoint(next).to_bits() };
            for single in [wide, wide + 1, tie.wrapping_sub(1), tie, tie + 1, u32::from(bits) << 16] {
                let mut fpu = Fpu::default();
                let half = u32::from(fpu.narrow(single));
                let expected = (fpu.status == 0 && half & 0x7C00 != 0x7C00).then_some([half << 16, 0]);
                assert_eq!(narrow([0.0, f32::from_bits(single), 0.0, 0.0]), expected, "{single:#x}");
            }
        }
    }

    #[test]
    fn a_product_and_sum_is_that_of_the_definition() {
        let (mut generator, mut taken) = (Generator::for_workers(1)[0], 0);
        for _ in 0..200_000 {
            let [a, x, y] = [(); 3].map(|()| (generator.step() & (generator.step() | 0xFF80_0000)) as u32);
            let Some(result) = multiply_add([0, a], [0, x], [0, y]) else { continue };
            let mut fpu = Fpu::default();
            assert_eq!(([0, fpu.mul_add32(a, x, y)], fpu.status), (result, 0), "{a:#x} {x:#x} {y:#x}");
            taken += 1;
        }
        assert!(taken > 100_000);
    }
}
