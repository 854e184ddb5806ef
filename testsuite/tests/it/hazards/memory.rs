//! Banks, over-reads and range checks.

use codelet_ir::target::Target;
use codelet_runtime::engine::Settings;
use codelet_runtime::placement::Placement;
use codelet_testsuite::case::Case;
use codelet_testsuite::compare::Comparison;
use serde_json::json;

use super::numbers;
use crate::support::{agreed, both_ways, case, program, run};

#[test]
fn a_bank_test_allows_for_the_read_ahead() {
    // Long enough for the loops whose accesses share slots.
    const LEN: u32 = 256;
    let bodies = [("f32", "x[i] + 1.0", 1.0), ("f16", "x[i] + 1.0", 1.0), ("u32", "x[i]", 0.0)];
    for (ty, body, expected) in bodies {
        // The input lies below the output, and above it.
        for (first, second) in [("x: in", "y: out"), ("y: out", "x: in")] {
            let program = program(&format!(
                "vertex V({first} [{ty}; n] align 8, {second} [{ty}; n] align 8, n: u32) {{
                     for i in 0..n {{ y[i] = {body}; }}
                 }}"
            ));
            let bytes = LEN * program.kernel(0).signature.fields[0].ty.size();
            for (placement, element) in
                [(Placement::Near, Target::BANK_BYTES), (Placement::Interleaved, 2 * Target::BANK_BYTES)]
            {
                // The lower field starts an element, or ends on either side of its end.
                for start in [0, element - bytes - 24, element - bytes - 8, element - bytes, element - 8] {
                    let around = |middle: u32| (middle.saturating_sub(bytes + 48)..=middle + 48).step_by(8);
                    let gaps: Vec<u32> = around(0).chain(around(element)).chain(around(2 * element)).collect();
                    let mut fields = json!({ "x": { "fill": { "choose": [0] } }, "y": {}, "n": LEN });
                    fields[&first[..1]]["gap"] = start.into();
                    fields[&second[..1]]["gap"] = 0.into();
                    fields[&second[..1]]["offsets"] = gaps.into();
                    let result = agreed(Comparison::new(&program, 0), &Case { placement, ..case(fields) });
                    assert_eq!(result["y"], numbers(LEN, |_| expected));
                }
            }
        }
    }
}

#[test]
fn what_lies_past_the_end_never_traps() {
    let traps = Settings { traps: codelet_ir::arith::flag::ALL, ..Settings::default() };
    for (ty, body) in
        [("f16", "ln(x[i])"), ("f32", "ln(x[i])"), ("f32", "1.0 / x[i] - sqrt(x[i])"), ("f16", "x[i] * x[i] - x[i]")]
    {
        for parallel in ["", "parallel"] {
            let each = format!("{parallel} for i in 0..y.len {{ y[i] = {body}; }}");
            // Past the length lies -1 in one field, and a signalling NaN or the end of memory in the other.
            let source = format!(
                "vertex Padded(y: out [{ty}] align 8, x: in [{ty}; y.len + 12] align 8) {{ {each} }}
                 vertex Exact(y: out [{ty}] align 8, x: in [{ty}; y.len] align 8) {{ {each} }}"
            );
            let program = program(&source);
            for len in (0..=13).chain([25, 50]) {
                for (kernel, padding, placement) in
                    [(0, 12, Placement::Near), (1, 0, Placement::Near), (1, 0, Placement::Top)]
                {
                    let x = numbers(len + padding, |i| if i < len { 1.0 } else { -1.0 });
                    let case = Case { placement, ..case(json!({ "x": x, "y": { "len": len } })) };
                    let result = agreed(Comparison { settings: traps, ..Comparison::new(&program, kernel) }, &case);
                    assert_eq!(result["y"], numbers(len, |_| 0.0));
                }
            }
        }
    }
}

#[test]
fn a_range_check_refuses_the_length_itself() {
    for (ty, guard) in [
        ("u32", "j < y.len"),
        ("u16", "!(u32(j) >= y.len)"),
        ("i32", "j >= 0 && j <= i32(y.len) - 1"),
        ("u8", "y.len > u32(j)"),
    ] {
        let source =
            format!("vertex V(y: inout [f32], at: in [{ty}]) {{ for j in at {{ if {guard} {{ y[j] += 1.0; }} }} }}");
        for program in both_ways(&source) {
            assert_eq!(run(&program, json!({ "y": [0, 0, 0], "at": [0, 3, 2, 2] }))["y"], [1.0, 0.0, 2.0]);
            for len in 0..=9 {
                let far = if ty == "i32" { -1 } else { 255 };
                let result = run(
                    &program,
                    json!({ "y": numbers(len, |_| 0.0), "at": [len, 0, len + 1, far, len.max(1) - 1, len] }),
                );
                assert_eq!(result["y"], numbers(len, |i| f64::from(i == 0) + f64::from(i + 1 == len)));
            }
        }
    }
}

/// `backend-native` also runs host code against the end of a mapping, which takes `unsafe` to set up.
#[test]
fn a_load_folded_into_its_use_stays_as_narrow_as_it_was() {
    for ty in ["f32", "f16"] {
        for (body, expected) in
            [("copysign(x[i], -1.0)", -2.0), ("max(x[i], 3.0)", 3.0), ("min(1.0, x[i])", 1.0), ("abs(x[i])", 2.0)]
        {
            let program = program(&format!(
                "vertex V(y: out [{ty}], x: in [{ty}; y.len]) {{ for i in 0..y.len {{ y[i] = {body}; }} }}"
            ));
            for len in [1, 2, 3, 7, 33, 131] {
                let case = Case {
                    placement: Placement::Top,
                    ..case(json!({ "y": { "len": len }, "x": numbers(len, |_| 2.0) }))
                };
                assert_eq!(agreed(Comparison::new(&program, 0), &case)["y"], numbers(len, |_| expected));
            }
        }
    }
}
