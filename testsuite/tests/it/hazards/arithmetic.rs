//! Ranges of draws, rounding to `f16`, accumulators and division.

use codelet_runtime::engine::Settings;
use codelet_testsuite::case::Case;
use codelet_testsuite::compare::Comparison;
use codelet_testsuite::random::Lcg;
use half::f16;
use serde_json::json;

use super::numbers;
use crate::support::{agreed, both_ways, case, for_each, program, run};

#[test]
fn random_integers_stay_in_their_range() {
    // Each worker keeps the extremes of its draws, and which of the first values it saw: over a million in all.
    let program = program(
        "vertex V(least: out [u32; WORKERS], most: out [u32; WORKERS], seen: out [u32; WORKERS], low: u32, high: u32) {
             let mut a = u32::MAX;
             let mut b: u32 = 0;
             let mut bits: u32 = 0;
             for _ in 0..166667 {
                 let x = random_int(low..=high);
                 a = min(a, x);
                 b = max(b, x);
                 bits |= 1 << min(x - low, 31);
             }
             least[worker_id()] = a;
             most[worker_id()] = b;
             seen[worker_id()] = bits;
         }",
    );
    for_each(&[(0, 2), (0, 1 << 24), (7, 7), (u32::MAX - 2, u32::MAX)], |&(low, high)| {
        let result = run(&program, json!({ "low": low, "high": high }));
        assert!(result["least"].iter().chain(&result["most"]).all(|x| (f64::from(low)..=f64::from(high)).contains(x)));
        if high - low == 2 {
            assert_eq!(result["seen"], [7.0; 6]);
        }
    });
}

#[test]
fn narrowing_rounds_to_even_and_overflows_as_the_tile_does() {
    // Every finite half, the tie above it, and that tie's neighbours.
    let around = |bits: u16| {
        let [low, high] =
            [bits, bits + 1].map(|bits| if bits == 0x7C00 { 65536.0 } else { f16::from_bits(bits).to_f32() });
        let tie = (low + high) / 2.0;
        [low, tie.next_down(), tie, tie.next_up()].map(|x| if bits.is_multiple_of(3) { -x } else { x })
    };
    let inputs: Vec<f32> = (0..0x7C00).flat_map(around).chain([65519.0, 65520.0, 1e9, -1e9, f32::MAX, 1e-30]).collect();
    let program = program(
        "vertex V(x: in [f32] align 8, y: out [f16; x.len] align 8) { for i in 0..x.len { y[i] = f16(x[i]); } }",
    );
    for nan_on_overflow in [false, true] {
        let settings = Settings { nan_on_overflow, ..Settings::default() };
        for x in inputs.chunks(65_535) {
            let result = agreed(Comparison { settings, ..Comparison::new(&program, 0) }, &case(json!({ "x": x })));
            for (&x, y) in x.iter().zip(&result["y"]) {
                match f16::from_f32(x).to_f64() {
                    exact if exact.is_finite() => assert_eq!(y.to_bits(), exact.to_bits(), "{x}"),
                    _ if nan_on_overflow => assert!(y.is_nan(), "{x}"),
                    exact => assert_eq!(*y, 65504f64.copysign(exact), "{x}"),
                }
            }
        }
    }
}

#[test]
fn every_finite_half_widens_exactly() {
    let halves: Vec<f64> = (0..=u16::MAX).map(|bits| f16::from_bits(bits).to_f64()).filter(|x| x.is_finite()).collect();
    let program = program(
        "vertex V(x: in [f16] align 8, y: out [f32; x.len] align 8) { for i in 0..x.len { y[i] = f32(x[i]); } }",
    );
    assert!(
        run(&program, json!({ "x": halves }))["y"].iter().map(|y| y.to_bits()).eq(halves.iter().map(|x| x.to_bits()))
    );
}

#[test]
fn nothing_is_narrowed_before_the_source_says() {
    let source = "vertex V(a: inout [f16] align 8, b: in [f32; a.len] align 8, scale: f32) {
        for i in 0..a.len { a[i] = f16(f32(a[i]) + scale * b[i]); }
    }";
    // As halves, the first b would overflow, the second scale would vanish, and the third product would make a tie.
    let inputs =
        [(1.0, 131072.0, 1.0 / 1024.0, 129.0), (0.0, 1e9, 1e-9, 1.0), (2048.0, 1.0 + 1.0 / 4096.0, 1.0, 2050.0)];
    for program in both_ways(source) {
        for (a, b, scale, expected) in inputs {
            for len in (1..=20).chain([101]) {
                let result =
                    run(&program, json!({ "a": numbers(len, |_| a), "b": numbers(len, |_| b), "scale": scale }));
                assert_eq!(result["a"], numbers(len, |_| expected));
            }
        }
    }
}

#[test]
fn stale_accumulators_reach_no_result() {
    // Each launch starts with other junk in them, and each loop here leaves its own for the next row.
    let source = "vertex V(
        x: in [[f16] align 8], y: inout [[f32] align 8] like x, sums: out [f32; x.len], dots: out [f32; x.len],
    ) {
        for r in 0..x.len {
            sums[r] = sum_squares(x[r]);
            for i in 0..x[r].len { y[r][i] = 2.0 * f32(x[r][i]) + y[r][i]; }
            dots[r] = sum(y[r]) + dot(x[r], x[r]);
        }
    }";
    let rows = [0, 1, 40, 0, 2, 3, 17, 4, 5, 8, 0];
    for program in both_ways(source) {
        let fields = json!({ "x": { "rows": rows, "fill": { "choose": [3] } }, "y": { "fill": { "choose": [1] } } });
        let result = agreed(Comparison::new(&program, 0), &Case { launches: Some(4), ..case(fields) });
        assert_eq!(result["sums"], rows.map(|len| f64::from(9 * len)));
        assert_eq!(result["dots"], rows.map(|len| f64::from(16 * len)));
        assert!(result["y"].iter().all(|&y| y == 7.0));
    }
}

#[test]
fn division_by_a_constant_is_exact_over_all_32_bits() {
    const UNSIGNED: [i64; 14] = [1, 2, 3, 5, 6, 7, 10, 12, 641, 65_535, 65_537, 0x7FFF_FFFF, 0x8000_0001, 0xFFFF_FFFF];
    const SIGNED: [i64; 10] = [2, 3, 6, 7, 1 << 16, 0x7FFF_FFFF, -1, -4, -7, -0x7FFF_FFFF];
    let divisors: Vec<_> = UNSIGNED.map(|d| ("u32", d)).into_iter().chain(SIGNED.map(|d| ("i32", d))).collect();
    for_each(&divisors, |&(ty, divisor)| {
        let wrap = |x: i64| if ty == "u32" { i64::from(x as u32) } else { i64::from(x as i32) };
        // A wrong multiplier shows first beside a multiple of the divisor, at the top of some range of bits.
        let mut random = Lcg(divisor as u32);
        let tops = (0..=32).flat_map(|bits| [1i64 << bits, -(1i64 << bits)]).chain([98_304]);
        let anywhere: Vec<i64> = (0..300).map(|_| wrap(random.word() as i64)).collect();
        let x: Vec<i64> = tops
            .chain(anywhere)
            .flat_map(|x| [x, x / divisor * divisor])
            .flat_map(|x| [x - 1, x, x + 1].map(wrap))
            .collect();
        let source = format!(
            "vertex V(x: in [{ty}], q: out [{ty}; x.len], r: out [{ty}; x.len]) {{
                 for i in 0..x.len {{ q[i] = x[i] / {divisor}; r[i] = x[i] % {divisor}; }}
             }}"
        );
        for program in both_ways(&source) {
            let result = run(&program, json!({ "x": x }));
            for (index, x) in x.iter().enumerate() {
                let expected = [wrap(x / divisor) as f64, (x % divisor) as f64];
                assert_eq!([result["q"][index], result["r"][index]], expected, "{x} by {divisor}");
            }
        }
    });
}

#[test]
fn six_workers_share_any_length_that_fits() {
    // Dividing by six with a 32-bit product fails from 98304 on.
    for program in both_ways("vertex V(y: out [u8] align 8) { parallel for i in 0..y.len { y[i] = 1; } }") {
        for len in [98_303, 98_304, 393_217] {
            assert!(run(&program, json!({ "y": { "len": len } }))["y"] == numbers(len, |_| 1.0));
        }
    }
}
