//! With `traps`, tile code raises no floating-point exception that the source would not.

use codelet_compiler::tile::Options;
use codelet_ir::arith::flag;
use codelet_runtime::engine::{Engine, Failure, Output, Settings};
use codelet_runtime::program::Program;
use codelet_testsuite::case::CaseFile;
use codelet_testsuite::compare::Comparison;
use serde_json::{Value, json};

use crate::support::{case, files, for_each, program_for, run};

const TRAPS: Options = Options { target: codelet_ir::target::Target::Ipu2, optimise_for_size: false, traps: true };

fn with_every_trap(program: &Program, engine: Engine, fields: &Value) -> Result<Output, Failure> {
    let (fields, launches) = case(fields.clone()).build(&program.kernel(0).signature).unwrap();
    program.run(0, engine, &fields, &launches[0], &Settings { traps: flag::ALL, ..Settings::default() })
}

/// `values` again and again, so that they reach the lanes as well as the tails.
fn repeated(values: Value) -> Vec<Value> {
    values.as_array().unwrap().iter().cycle().take(203).cloned().collect()
}

fn map(ty: &str, body: &str) -> String {
    format!("vertex V(x: in [{ty}] align 8, y: inout [{ty}; x.len] align 8, k: {ty}) {{ {body} }}")
}

#[test]
fn guarded_operations_raise_nothing() {
    let each = |statement: &str| format!("for i in 0..x.len {{ let v = x[i]; {statement} }}");
    for (ty, body, x, k) in [
        ("f32", each("y[i] = if abs(v) < 1e9 { v * v } else { 0.0 };"), json!([3, 1e30]), json!(0)),
        ("f32", each("if abs(v) < 1e9 { y[i] = v * v; }"), json!([3, 1e30]), json!(0)),
        ("f32", each("if v > 1e9 { continue; } y[i] = (v - 1e30) * 1e8 + k;"), json!([3, 3e38]), json!(0)),
        ("f32", each("y[i] = f32(v < 1e9 && v * v > 4.0);"), json!([3, 1e30]), json!(0)),
        ("f32", each("y[i] = if v < 1e9 { f32(i32(v)) } else { k };"), json!([3, 1e30]), json!(0)),
        ("f32", each("if !is_nan(v) && v > 0.0 { y[i] = v + 1.0; }"), json!([3, "nan", "0x7f800001"]), json!(0)),
        ("f32", each("if v < 0.0 { y[i] = k * k; }"), json!([3]), json!(1e30)),
        ("f32", each("y[i] += k * v;"), json!([3]), json!("inf")),
        ("f32", each("if v == 5.0 { y[0] = v; break; }"), json!([3, 5, "nan"]), json!(0)),
        ("f32", "y[0] = f32(all(for i in 0..x.len { abs(x[i]) <= f32::MAX }));".into(), json!([3, "inf"]), json!(0)),
        ("f32", "y[0] = max(for i in 0..x.len { abs(x[i]) });".into(), json!([3, -4]), json!(0)),
        (
            "f32",
            "let mut m = k; for v in x { if v < 2.0 { if v > m { m = v; } } } y[0] = m;".into(),
            json!([3, 1]),
            json!(0),
        ),
        ("f32", "y[0] = f32(argmin(x));".into(), json!([3, "inf", -1]), json!(0)),
        ("f16", "y[0] = min(x); y[1] = max(x[..0]);".into(), json!([3, "inf", -1]), json!(0)),
        ("f16", each("y[i] = if v < 100.0 { v * v } else { k };"), json!([3, 1000, "inf"]), json!(0)),
        ("f16", each("y[i] = if bernoulli(0.0) { v * v } else { k };"), json!([1000]), json!(0)),
    ] {
        let program = program_for(&map(ty, &body), TRAPS);
        let fields = json!({"x": repeated(x), "y": {"fill": {"range": [1, 2]}}, "k": k});
        assert_eq!(with_every_trap(&program, Engine::Interp, &fields).unwrap().raised, 0, "{body}");
        with_every_trap(&program, Engine::Sim, &fields).unwrap_or_else(|failure| panic!("{body}: {failure}"));
        run(&program, fields);
    }
}

#[test]
fn what_the_source_raises_still_traps() {
    let program = program_for(&map("f32", "for i in 0..x.len { if x[i] > 0.0 { y[i] = x[i] * x[i]; } }"), TRAPS);
    let fields = json!({"x": [3, 1e30], "k": 0});
    assert_eq!(with_every_trap(&program, Engine::Interp, &fields).unwrap().raised, flag::OVERFLOW);
    assert!(with_every_trap(&program, Engine::Sim, &fields).unwrap_err().to_string().contains("overflow"));
}

#[test]
fn the_test_for_a_nan_never_traps() {
    let singles = json!([1, "nan", "inf", "0x7f800001", "0xffffffff", "-inf", 3e38, 0, "0x3fffffff", "0x007fffff"]);
    let halves = json!([1, "nan", "inf", "0x7c01", "0xffff", "-inf", 65504, 0, "0x3fff", "0x03ff"]);
    for (ty, values) in [("f32", singles), ("f16", halves)] {
        for options in [Options::default(), TRAPS, Options { optimise_for_size: true, ..Options::default() }] {
            let body = "for i in 0..x.len { y[i] = if is_nan(x[i]) { 1.0 } else { 0.0 }; } \
                        if is_nan(k) && any(for v in x { is_nan(v) }) { y[0] = 2.0; }";
            let (program, fields) =
                (program_for(&map(ty, body), options), json!({"x": repeated(values.clone()), "k": "nan"}));
            with_every_trap(&program, Engine::Sim, &fields).unwrap();
            assert_eq!(run(&program, fields)["y"][..10], [2.0, 1.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
        }
    }
}

#[test]
fn every_kernel_runs_with_traps() {
    const CASES: [&str; 7] = ["n0", "n1", "n6", "n50", "n1-special", "n3-special", "n255"];
    for_each(&[files("kernels", "vtx"), files("kernels/examples", "vtx")].concat(), |file| {
        let program = Program::read(file, TRAPS).unwrap();
        let cases = CaseFile::read(&CaseFile::beside(file), &program).unwrap_or_default();
        let is_wanted = |name: &str| CASES.contains(&name) || cases.cases.iter().take(3).any(|case| case.name == name);
        for kernel in 0..program.module.kernels.len() {
            let report =
                Comparison { engines: &[Engine::Sim], ..Comparison::new(&program, kernel) }.run(&cases, &is_wanted);
            assert!(report.problems().is_empty(), "{}: {:?}", file.display(), report.problems());
        }
    });
}
