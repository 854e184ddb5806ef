//! The tile's arithmetic, against `half`, against `f64`, and against its own rules.

use codelet_ir::arith::elementary::Function;
use codelet_ir::arith::{self, FpControl, Fpu, Generator, MAX_16, NAN_16, NAN_32, flag};
use codelet_ir::loops::CompareOp;
use half::f16;

const SIGN: u32 = 1 << 31;

/// The result of an operation in a fresh unit, and the flags that it raised.
fn fresh<T>(control: u32, operation: impl FnOnce(&mut Fpu) -> T) -> (T, u32) {
    let mut fpu = Fpu::new(FpControl(control));
    (operation(&mut fpu), fpu.status)
}

/// The value of a finite half, from its fields.
fn exact(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 0x3FF));
    let magnitude = if exponent == 0 { fraction * 2.0 } else { 1024.0 + fraction } * 2f64.powi(exponent - 25);
    if bits >> 15 == 0 { magnitude } else { -magnitude }
}

#[test]
fn every_half_widens() {
    for bits in 0..=u16::MAX {
        let half = f16::from_bits(bits);
        let expected = match half.is_finite() {
            true => ((exact(bits) as f32).to_bits(), 0),
            false => (NAN_32, flag::INVALID),
        };
        assert_eq!(fresh(0, |fpu| fpu.widen(bits)), expected, "{bits:#x}");
        assert!(!half.is_finite() || half.to_f32_const().to_bits() == expected.0);
    }
}

#[test]
fn narrowing_rounds_to_nearest_even_around_every_half() {
    for low in 0..MAX_16 {
        let (value, middle) = ((exact(low) as f32).to_bits(), (((exact(low) + exact(low + 1)) / 2.0) as f32).to_bits());
        let cases = [(value, low), (value + 1, low), (middle - 1, low), (middle, low + low % 2), (middle + 1, low + 1)];
        for (single, half) in
            cases.into_iter().flat_map(|(single, half)| [(single, half), (single | SIGN, half | 0x8000)])
        {
            assert_eq!(fresh(0, |fpu| fpu.narrow(single)), (half, 0), "{single:#x}");
            assert_eq!(f16::from_f32_const(f32::from_bits(single)).to_bits(), half);
        }
    }
}

#[test]
fn narrowing_overflows_as_the_mode_says() {
    for control in [0, FpControl::NAN_ON_OVERFLOW] {
        let narrow = |single: u32| fresh(control, |fpu| fpu.narrow(single));
        assert_eq!(narrow(65520f32.to_bits() - 1), (MAX_16, 0));
        for large in [65520.0, 1e9, f32::MAX, f32::INFINITY].map(f32::to_bits) {
            let expected = if control == 0 { [MAX_16, MAX_16 | 0x8000] } else { [NAN_16; 2] };
            let raised = if control == 0 { flag::OVERFLOW } else { flag::OVERFLOW | flag::INVALID };
            assert_eq!([narrow(large), narrow(large | SIGN)], expected.map(|half| (half, raised)));
        }
        assert_eq!([narrow(0x7FC0_0000), narrow(0xFF80_0001)], [(NAN_16, flag::INVALID); 2]);
    }
}

#[test]
fn half_arithmetic_rounds_once() {
    let mut dice = Generator::for_workers(3)[0];
    for _ in 0..200_000 {
        let [a, b] = [(); 2].map(|()| (dice.step() % 0x7C00) as u16 | (dice.step() as u16) << 15);
        let mut fpu = Fpu::default();
        for (result, wanted) in [
            (fpu.add16(a, b), exact(a) + exact(b)),
            (fpu.sub16(a, b), exact(a) - exact(b)),
            (fpu.mul16(a, b), exact(a) * exact(b)),
        ] {
            let error = |bits| (exact(bits) - wanted).abs();
            let neighbours =
                [result.wrapping_sub(1), result.wrapping_add(1)].into_iter().filter(|bits| bits & 0x7C00 != 0x7C00);
            for other in neighbours {
                assert!(
                    error(result) < error(other) || error(result) == error(other) && result % 2 == 0,
                    "{a:#x} {b:#x}"
                );
            }
        }
    }
}

#[test]
fn stochastic_rounding_is_unbiased() {
    for (low, fraction) in [(0x3C00, 0.25), (0x0000, 0.5), (0x03FF, 0.125), (0xD3FF, 0.75), (0x4000, 0.0)] {
        let single = ((exact(low) + fraction * (exact(low + 1) - exact(low))) as f32).to_bits();
        let round = |noise| Fpu { noise, ..Fpu::new(FpControl(FpControl::STOCHASTIC)) }.narrow(single);
        assert!((0..65536).all(|noise| round(noise) - low < 2));
        assert_eq!((0..65536).filter(|&noise| round(noise) != low).count() as f64, fraction * 65536.0);
    }
}

#[test]
fn single_subnormals_are_zeros() {
    let (least, half) = (f32::MIN_POSITIVE.to_bits(), 0.5f32.to_bits());
    let mut fpu = Fpu::default();
    assert_eq!(fpu.add32(least - 1, least - 1), 0);
    assert_eq!(fpu.mul32(least | SIGN, half), SIGN);
    assert_eq!(fpu.sub32(least + 1, least), 0);
    assert_eq!(fpu.max32(1, SIGN), 0);
    assert!(fpu.compare32(CompareOp::Eq, 1, SIGN));
    // Just below the least normal: one product has 24 bits, and the other rounds up to it.
    assert_eq!(fpu.mul32(least, 0x3F7F_FFFF), 0);
    assert_eq!(fpu.mul32(least + 1, 0x3F7F_FFFE), least);
    assert_eq!(fpu.status, 0);
}

#[test]
fn nans_and_zeros_in_min_max_and_clamp() {
    let (one, quiet, signalling) = (1f32.to_bits(), 0x7FC0_0000, 0x7F80_0001);
    assert_eq!(
        fresh(0, |fpu| [fpu.min32(quiet, one), fpu.max32(one, quiet), fpu.min32(quiet, quiet)]),
        ([one, one, NAN_32], flag::INVALID)
    );
    assert_eq!(fresh(0, |fpu| fpu.max32(one, signalling)), (one, flag::INVALID));
    assert_eq!(
        fresh(0, |fpu| [fpu.min32(0, SIGN), fpu.min32(SIGN, 0), fpu.max32(0, SIGN), fpu.max32(SIGN, 0)]).0,
        [SIGN, SIGN, 0, 0]
    );
    assert_eq!(fresh(0, |fpu| [fpu.clamp32(quiet, 0, one), fpu.clamp32(0, one, 0)]).0, [NAN_32, 0]);
    assert_eq!(
        fresh(0, |fpu| [fpu.max16(0xFC00, 0xFC00), fpu.min16(0x7E00, 1), fpu.max16(0x7C01, 1)]).0,
        [0xFC00, 1, 1]
    );
}

#[test]
fn transcendentals_are_close_to_the_truth() {
    type Truth = fn(f64) -> f64;
    let functions: [(Function, Truth, f64); 7] = [
        (Function::Exp, f64::exp, 1.1),
        (Function::Exp2, f64::exp2, 1.1),
        (Function::Ln, f64::ln, 1.0),
        (Function::Log2, f64::log2, 1.0),
        (Function::Tanh, f64::tanh, 1.1),
        (Function::Sigmoid, |x| 1.0 / (1.0 + (-x).exp()), 2.5),
        (Function::Rsqrt, |x| 1.0 / x.sqrt(), 1.5),
    ];
    let specials = [0, 1, 0x0080_0000, 0x3F80_0000, 0x7F7F_FFFF, 0x7F80_0000, 0x7FC0_0000];
    let inputs = (0..SIGN).step_by(100_003).chain((0x3C00_0000..0x4310_0000).step_by(2003)).chain(specials);
    for (function, truth, bound) in functions {
        for bits in inputs.clone().flat_map(|bits| [bits, bits | SIGN]) {
            let wanted = truth(f32::from_bits(arith::flush(bits)).into());
            let (result, nearest) = (Fpu::default().elementary32(function, bits), wanted as f32);
            if nearest.is_normal() {
                let ulp = f64::from(f32::from_bits(nearest.to_bits() & 0x7F80_0000)) / f64::from(1 << 23);
                let error = (f64::from(f32::from_bits(result)) - wanted).abs() / ulp;
                assert!(error <= bound, "{function:?} of {bits:#x} is {error} ulp out");
            } else {
                let expected = if nearest.is_nan() { NAN_32 } else { arith::flush(nearest.to_bits()) };
                assert_eq!(result, expected, "{function:?} of {bits:#x}");
            }
        }
    }
}

#[test]
fn the_generator_is_xoroshiro128aox() {
    let mut generator = Generator([1, 3]);
    assert_eq!([(); 3].map(|()| generator.step()), [4, 0x0080_0020_0000_8002, 0x01B0_40C0_2800_0242]);
    for bits in (0..1000).map(|_| generator.step()).chain([0, u64::MAX]) {
        let sum: u64 = (0..12).map(|field| bits >> (5 * field) & 31).sum();
        assert_eq!(arith::normal(bits), (sum as f32 - 186.0) / 32.0);
    }
    // The first outputs of SplitMix64 from 0.
    assert_eq!(Generator::for_workers(0)[0], Generator([0xE220_A839_7B1D_CDAF, 0x6E78_9E6A_A1B9_65F4]));
}
