//! The prelude against `f64`: the errors and the special results that the manual gives, its speed, and its traps.

use std::f64::consts::{FRAC_PI_2, PI};

use codelet_compiler::tile::Options;
use codelet_ir::arguments::Data;
use codelet_ir::arith::flag;
use codelet_ir::types::Type;
use codelet_runtime::engine::{Engine, Settings};
use codelet_runtime::number::{nearest, value};
use codelet_runtime::program::Program;
use codelet_testsuite::fuzz::Dice;
use serde_json::json;

use crate::support::{case, for_each, program, program_for, run};

const SAMPLES: usize = 60_000;

#[derive(Debug)]
struct Function {
    /// Of `x` and `z`.
    text: &'static str,
    exact: fn(f64, f64) -> f64,
    /// The error allowed, in ulp, and the largest `x` for which it holds.
    ulps: fn(f64) -> f64,
    reach: f64,
}

/// By its series, whose terms are all positive.
fn erf(x: f64) -> f64 {
    if x.abs() > 6.0 {
        return x.signum();
    }
    let terms = (0..200).scan(x, |term, n| Some(std::mem::replace(term, *term * 2.0 * x * x / f64::from(2 * n + 3))));
    terms.sum::<f64>() * 2.0 / PI.sqrt() * (-x * x).exp()
}

const ALL: f64 = f64::INFINITY;
const FUNCTIONS: [Function; 15] = [
    Function { text: "sin(x)", exact: |x, _| x.sin(), ulps: |_| 3.0, reach: 1e5 },
    Function { text: "cos(x)", exact: |x, _| x.cos(), ulps: |_| 3.0, reach: 1e5 },
    Function { text: "tan(x)", exact: |x, _| x.tan(), ulps: |_| 4.0, reach: 1e4 },
    Function { text: "atan(x)", exact: |x, _| x.atan(), ulps: |_| 3.0, reach: ALL },
    Function { text: "atan2(x, z)", exact: f64::atan2, ulps: |_| 3.0, reach: ALL },
    Function { text: "erf(x)", exact: |x, _| erf(x), ulps: |_| 4.0, reach: ALL },
    Function { text: "ln_1p(x)", exact: |x, _| x.ln_1p(), ulps: |_| 2.0, reach: ALL },
    Function { text: "exp_m1(x)", exact: |x, _| x.exp_m1(), ulps: |_| 2.5, reach: ALL },
    Function { text: "pow(x, z)", exact: f64::powf, ulps: |z| 2.0 + z.abs(), reach: ALL },
    Function { text: "powi(x, 5)", exact: |x, _| x.powi(5), ulps: |_| 10.0, reach: ALL },
    Function { text: "powi(x, -3)", exact: |x, _| x.powi(-3), ulps: |_| 6.0, reach: ALL },
    Function { text: "x % z", exact: |x, z| x % z, ulps: |_| 0.0, reach: ALL },
    Function { text: "signum(x)", exact: |x, _| x.signum(), ulps: |_| 0.0, reach: ALL },
    Function { text: "T(is_finite(x))", exact: |x, _| x.is_finite().into(), ulps: |_| 0.0, reach: ALL },
    Function { text: "T(is_infinite(x))", exact: |x, _| x.is_infinite().into(), ulps: |_| 0.0, reach: ALL },
];

fn map(text: &str, ty: Type, traps: bool) -> Program {
    let source = format!(
        "vertex V<T>(a: in [T] align 8, b: in [T; a.len] align 8, y: out [T; a.len] align 8) {{
             for i in 0..a.len {{ let (x, z) = (a[i], b[i]); y[i] = {text}; }}
         }}
         export V<{ty}>;"
    );
    program_for(&source, Options { traps, ..Options::default() })
}

/// The results, and the slots on the simulator.
fn apply(program: &Program, engine: Engine, pairs: &[(f64, f64)], traps: u32) -> (Vec<f64>, u64) {
    let signature = &program.kernel(0).signature;
    let (ty, (mut fields, launches)) =
        (signature.fields[0].ty, case(json!({"a": {"len": pairs.len()}})).build(signature).unwrap());
    let bytes = |x: f64| nearest(ty, x).to_le_bytes().into_iter().take(ty.size() as usize);
    fields[0] = Data::Vector(pairs.iter().flat_map(|pair| bytes(pair.0)).collect());
    fields[1] = Data::Vector(pairs.iter().flat_map(|pair| bytes(pair.1)).collect());
    let output = program.run(0, engine, &fields, &launches[0], &Settings { traps, ..Settings::default() }).unwrap();
    assert_eq!(output.unspecified, None);
    let number = |bytes: &[u8]| value(ty, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte)));
    (output.fields[2].rows()[0].chunks(ty.size() as usize).map(number).collect(), output.slots.unwrap_or(0))
}

/// Finite and normal: of every size, of everyday sizes, whole, and beside the multiples of a right angle.
fn samples(count: usize) -> Vec<(f64, f64)> {
    let mut dice = Dice(15);
    let mut number = || {
        let even = f64::from(dice.word() as i32) / 2f64.powi(31);
        let x = match dice.below(8) {
            0 | 1 => f32::from_bits(dice.word()),
            2 => ((even * 6366.0).round() * FRAC_PI_2) as f32,
            3 => (even * 12.0).round() as f32,
            _ => (even * dice.pick(&[0.01, 1.0, 4.0, 4.0, 100.0, 1e4, 1e5])) as f32,
        };
        f64::from(if x.is_normal() { x } else { 0.0 })
    };
    (0..count).map(|_| (number(), number())).collect()
}

/// The gap between floats at `x`. For an `f32`, all subnormals count as one.
fn ulp(ty: Type, x: f64) -> f64 {
    let exponent = x.abs().log2().floor();
    match ty {
        Type::F16 => (exponent.max(-14.0) - 10.0).exp2(),
        _ if exponent < -126.0 => f32::MIN_POSITIVE.into(),
        _ => (exponent - 23.0).exp2(),
    }
}

#[test]
fn singles_keep_within_their_errors() {
    let pairs = samples(SAMPLES);
    for_each(&FUNCTIONS, |function| {
        let (results, mut checked) = (apply(&map(function.text, Type::F32, false), Engine::Host, &pairs, 0).0, 0);
        for (&(x, z), y) in pairs.iter().zip(results).filter(|(pair, _)| pair.0.abs() <= function.reach) {
            let exact = (function.exact)(x, z);
            let mut allowed = ((function.ulps)(z) * ulp(Type::F32, exact)).max(f32::MIN_POSITIVE.into());
            if function.reach == 1e5 && (function.text == "cos(x)" || x.abs() > 1.5) {
                allowed = 2f64.powi(-22);
            }
            let is_same = y == f64::from(exact as f32) || y.is_nan() && exact.is_nan();
            assert!(
                is_same || (y - exact).abs() <= allowed,
                "{} of {x:e}, {z:e} is {y:e}, not {exact:e}",
                function.text
            );
            checked += usize::from(exact.is_finite());
        }
        assert!(checked > SAMPLES / 3);
    });
}

#[test]
fn every_half_is_within_one_ulp() {
    let halves: Vec<f64> = (0..1 << 16).map(|bits| value(Type::F16, bits)).filter(|x| x.is_finite()).collect();
    let pairs: Vec<_> = (0..halves.len()).map(|k| (halves[k], halves[k * 7919 % halves.len()])).collect();
    for_each(&FUNCTIONS, |function| {
        let results = apply(&map(function.text, Type::F16, false), Engine::Host, &pairs, 0).0;
        for (&(x, z), y) in pairs.iter().zip(results).filter(|(pair, _)| pair.0.abs() <= function.reach) {
            let exact = (function.exact)(x, z).clamp(-65504.0, 65504.0);
            let allowed = ulp(Type::F16, exact).max(if function.reach == 1e5 { 2f64.powi(-22) } else { 0.0 });
            assert!(
                (y - exact).abs() <= allowed || y.is_nan() && exact.is_nan(),
                "{} of {x}, {z} is {y}",
                function.text
            );
        }
    });
}

#[test]
fn zeros_infinities_and_nan_give_what_c_gives() {
    let edges = [0.0, 0.5, 1.0, 2.0, 3.0, f64::INFINITY, f64::NAN].into_iter().flat_map(|x| [x, -x]);
    let pairs: Vec<_> = edges.clone().flat_map(|x| edges.clone().map(move |z| (x, z))).collect();
    for_each(&FUNCTIONS, |function| {
        let program = map(function.text, Type::F32, false);
        for engine in Engine::ALL {
            for (&(x, z), y) in pairs.iter().zip(apply(&program, engine, &pairs, 0).0) {
                let exact = (function.exact)(x, z);
                let is_right = match exact.is_normal() && exact.abs() != 1.0 {
                    true => (y / exact - 1.0).abs() < 1e-5,
                    false => y.to_bits() == exact.to_bits() || y.is_nan() && exact.is_nan(),
                };
                assert!(is_right, "{} of {x}, {z} is {y} on {engine}, not {exact}", function.text);
            }
        }
    });
    let halves = [(f64::INFINITY, 0.0), (f64::NEG_INFINITY, 0.0), (f64::NAN, 0.0), (-0.0, 0.0)];
    let of_halves = |text| format!("{:?}", apply(&map(text, Type::F16, false), Engine::Sim, &halves, 0).0);
    assert_eq!(of_halves("signum(x)"), "[1.0, -1.0, NaN, -1.0]");
    assert_eq!(of_halves("T(is_infinite(x)) + 2.0 * T(is_finite(x))"), "[1.0, 1.0, 0.0, 2.0]");
    assert_eq!(of_halves("atan(x)"), "[NaN, NaN, NaN, -0.0]");
}

#[test]
fn nothing_traps_on_finite_arguments_whose_result_is_finite() {
    let edges =
        [0.0, 1.0, 2.0, 1e-38, 1.2e-38, 1e-20, 1e20, 3e6, 16777216.0, f32::MAX].into_iter().flat_map(|x| [x, -x]);
    let edges = edges.map(|x| if x.is_normal() { f64::from(x) } else { 0.0 });
    let pairs: Vec<_> = edges.clone().flat_map(|x| edges.clone().map(move |z| (x, z))).chain(samples(2000)).collect();
    for_each(&FUNCTIONS, |function| {
        for (ty, most) in [(Type::F32, f64::from(f32::MAX)), (Type::F16, 65504.0)] {
            let rounded = pairs.iter().map(|pair| (value(ty, nearest(ty, pair.0)), value(ty, nearest(ty, pair.1))));
            let is_finite = |&(x, z): &(f64, f64)| x.abs().max(z.abs()) <= most && (function.exact)(x, z).abs() <= most;
            let (pairs, program): (Vec<_>, _) = (rounded.filter(is_finite).collect(), map(function.text, ty, true));
            let [tile, reference] = [Engine::Sim, Engine::Interp].map(|on| apply(&program, on, &pairs, flag::ALL).0);
            assert!(pairs.len() > 300 && tile == reference, "{} of {ty}", function.text);
        }
    });
    apply(&map("T(is_finite(x) || is_infinite(x))", Type::F32, true), Engine::Sim, &[(f64::NAN, 0.0); 9], flag::ALL);
}

#[test]
fn sine_and_cosine_take_at_most_16_slots_and_stay_within_1() {
    let pairs = samples(2000);
    for (text, traps) in [("sin(x)", false), ("cos(x)", false), ("sin(x)", true), ("cos(x)", true)] {
        let (results, slots) = apply(&map(text, Type::F32, traps), Engine::Sim, &pairs, 0);
        assert!(slots <= 16 * 2000 && results.iter().all(|y| y.abs() <= 1.0), "{text} takes {slots} slots");
    }
}

#[test]
fn constants_have_the_bits_of_a_run() {
    let source = "const FOLDED = [7.5 % -2.0, 1e30 % 3.0, pow(2.0, 10.0), sin(1.0), f32(1000.5f16 % 3.0)];
        vertex V(x: in [f32; 8], y: out [f32; 5], z: out [f32; 5]) {
            y = FOLDED;
            z = [x[0], x[2] % x[3], x[4].pow(x[5]), f32::sin(x[6]), 0.0];
            z[0] %= x[1];
            let mut half = f16(x[7]);
            half %= 3.0;
            z[4] = f32(half);
        }";
    let outputs = run(&program(source), json!({"x": [7.5, -2, 1e30, 3, 2, 10, 1, 1000.5]}));
    assert_eq!(outputs["y"], outputs["z"]);
    assert_eq!([outputs["y"][0], outputs["y"][2], outputs["y"][4]], [1.5, 1024.0, 1.5]);
}

#[test]
fn bf16_rounds_to_the_nearest_even() {
    let source = "vertex V(high: in [u16], low: u32, same: out [u16; high.len], rounded: out [u16; high.len]) {
        for i in 0..high.len {
            same[i] = f32::from_bf16_bits(high[i]).to_bf16_bits();
            rounded[i] = to_bf16_bits(f32::from_bits(u32(high[i]) << 16 | low));
        }
    }";
    let (program, high): (_, Vec<u16>) =
        (program(source), (0..=u16::MAX).step_by(37).chain(0x7F7E..0x7F82).chain(0..0x82).collect());
    for low in [0, 0x7FFF, 0x8000, 0x8001] {
        let outputs = run(&program, json!({"high": high, "low": low}));
        for (name, low) in [("same", 0), ("rounded", low)] {
            let single = |high: &u16| f32::from_bits(u32::from(*high) << 16 | low);
            let bits = |x: f32| if x.is_nan() { 0x7FC0 } else { half::bf16::from_f32(x).to_bits() };
            assert_eq!(outputs[name], high.iter().map(single).map(bits).map(f64::from).collect::<Vec<_>>());
        }
    }
}
