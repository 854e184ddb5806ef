//! Too few trips, too many, tails, workers and dependences.

use codelet_backend_ipu::simulator::Profile;
use codelet_compiler::tile::Options;
use codelet_ir::target::Target;
use codelet_runtime::engine::Settings;
use codelet_testsuite::case::{Case, generate};
use codelet_testsuite::compare::Comparison;
use serde_json::json;

use super::{UNWRITTEN, numbers};
use crate::support::{agreed, both_ways, case, program, program_for, run};

#[test]
fn a_peeled_loop_survives_too_few_trips_and_idle_workers() {
    for (parallel, align) in [("", 2), ("", 8), ("parallel", 4), ("parallel", 8)] {
        let source = format!(
            "vertex V(x: in [f16] align {align}, y: out [f16; x.len] align {align}) {{
                 {parallel} for i in 0..x.len {{ y[i] = clamp(x[i], 0.0, 1.0); }}
             }}"
        );
        for program in both_ways(&source) {
            for len in 0..=50 {
                let x = numbers(len, |i| 5.0 - f64::from(i % 23) / 4.0);
                let result =
                    run(&program, json!({ "x": { "values": x, "offsets": "all" }, "y": { "offsets": "all" } }));
                assert_eq!(result["y"], numbers(len, |i| x[i as usize].clamp(0.0, 1.0)));
            }
        }
    }
}

#[test]
fn a_tail_store_leaves_the_rest_of_its_word() {
    for ty in ["i8", "i16", "f16"] {
        let source = format!(
            "vertex V(x: in [f32] align 8, y: inout [{ty}; x.len + 5]) {{ for i in 0..x.len {{ y[i] = {ty}(x[i]); }} }}"
        );
        for program in both_ways(&source) {
            for len in 0..=19 {
                let rule = |i: u32| f64::from(i + 1) * if i % 3 == 2 { -1.0 } else { 1.0 };
                let y = json!({ "fill": { "choose": [UNWRITTEN] }, "offsets": "all" });
                let result = run(&program, json!({ "x": numbers(len, rule), "y": y }));
                assert_eq!(result["y"], numbers(len + 5, |i| if i < len { rule(i) } else { UNWRITTEN }));
            }
        }
    }
}

#[test]
fn workers_never_share_a_word() {
    // The simulator faults if two workers write one word, so this holds under any interleaving.
    for (ty, value) in [("bool", "i > 2"), ("u8", "u8(i > 2)"), ("u16", "u16(i > 2)")] {
        for program in both_ways(&format!(
            "vertex V(y: out [{ty}] align 4) {{ parallel for i in 0..y.len {{ y[i] = {value}; }} }}"
        )) {
            for len in (0..=60).chain([1001]) {
                assert_eq!(
                    run(&program, json!({ "y": { "len": len, "offsets": "all" } }))["y"],
                    numbers(len, |i| (i > 2).into())
                );
            }
        }
    }
}

#[test]
fn a_stride_may_outgrow_any_instruction_field() {
    let column = |pitch: &str| {
        program(&format!(
            "vertex V(m: in [f32; _] align 8, y: out [f32] align 8, pitch: u32) requires apart(m, y) {{
                 for r in 0..y.len {{ y[r] = m[r * {pitch}]; }}
             }}"
        ))
    };
    let variable = column("pitch");
    for pitch in [127, 128, 129, 256, 511, 512, 1023, 1024, 1025, 2048, 4095, 4096, 8192] {
        for (program, rows) in [(&variable, 3), (&variable, 11), (&column(&pitch.to_string()), 11)] {
            let m = json!({ "len": (rows - 1) * pitch + 1, "fill": { "ramp": { "start": 0, "step": 1 } } });
            let result = run(program, json!({ "m": m, "y": { "len": rows }, "pitch": pitch }));
            assert_eq!(result["y"], numbers(rows, |row| (row * pitch).into()));
        }
    }
}

#[test]
fn a_loop_may_outrun_the_count_of_one_rpt() {
    let source = "
        vertex Chain(y: out u32, n: u32) { let mut x: u32 = 1; for i in 0..n { x = x * 5 ^ i; } y = x; }
        vertex Fill(y: out [u32] align 8) { for i in 0..y.len { y[i] = 7; } }";
    for target in Target::ALL {
        for optimise_for_size in [false, true] {
            let (program, limit) =
                (program_for(source, Options { target, optimise_for_size, traps: false }), target.max_repeat_count());
            for n in [limit, limit + 1, limit + 2, 2 * limit + 2, 2 * limit + 7] {
                let expected = (0..n).fold(1u32, |x, i| x.wrapping_mul(5) ^ i);
                assert_eq!(run(&program, json!({ "n": n }))["y"], [f64::from(expected)]);
                let filled = agreed(Comparison::new(&program, 1), &case(json!({ "y": { "len": n } })));
                assert!(filled["y"] == numbers(n, |_| 7.0));
            }
        }
    }
}

#[test]
fn every_path_has_the_right_sign_and_operand_order() {
    for (ty, align) in [("f16", 8), ("f32", 8), ("f16", 2), ("f32", 4), ("i32", 4)] {
        let program = program(&format!(
            "vertex V(x: inout [{ty}] align {align} short, y: in [{ty}; x.len] align {align}, a: {ty}, b: {ty}) {{
                 for i in 0..x.len {{ x[i] = a * x[i] - b * y[i]; }}
             }}"
        ));
        let (kernel, code, settings) = (program.kernel(0), program.assembled().unwrap(), Settings::default());
        let mut profile = Profile::new(code.image());
        for generated in generate(kernel, Target::Ipu2, 0, &settings, &|name| !name.contains("special")).cases {
            let mut case = Case { placement: generated.placement, ..case(json!({ "a": 2, "b": 3 })) };
            for (name, value) in [("x", 5), ("y", 7)] {
                let mut spec = generated.fields.get(name).cloned().unwrap_or_default();
                spec.fill = serde_json::from_value(json!({ "choose": [value] })).unwrap();
                case.fields.insert(name.into(), spec);
            }
            assert!(agreed(Comparison::new(&program, 0), &case)["x"].iter().all(|&x| x == -11.0));
            let (fields, launches) = case.build(&kernel.signature).unwrap();
            launches.iter().for_each(|launch| {
                drop(code.observe(&kernel.signature, &fields, launch, &settings, &mut profile).unwrap())
            });
        }
        let untaken =
            profile.bundles().filter(|(_, bundle, runs)| *runs == 0 && bundle.ops().any(|op| !op.instr.is_nop()));
        let untaken: Vec<String> = untaken.map(|(address, bundle, _)| format!("{address:#x} {bundle}")).collect();
        assert!(untaken.is_empty(), "{ty} align {align}: never taken:\n{}\n{profile}", untaken.join("\n"));
    }
}

#[test]
fn overlapped_trips_keep_their_dependences_through_memory() {
    let source = |ty: &str, distance: &str| {
        format!(
            "vertex Down(x: inout [{ty}] align 8, d: u32) {{
                 for i in ({distance}..x.len).rev() {{ x[i - {distance}] = x[i] + {ty}(1); }}
             }}
             vertex Up(x: inout [{ty}] align 8, d: u32) {{
                 for i in {distance}..x.len {{ x[i] = x[i - {distance}] + {ty}(1); }}
             }}"
        )
    };
    assert_eq!(
        run(&program(&source("i32", "1")), json!({ "x": [0, 0, 0, 0, 9], "d": 1 }))["x"],
        [13.0, 12.0, 11.0, 10.0, 9.0]
    );
    for ty in ["u8", "f16", "f32"] {
        let variable = program(&source(ty, "d"));
        for distance in [1, 2, 3, 4, 5, 8] {
            for program in [&variable, &program(&source(ty, &distance.to_string()))] {
                for len in [0, 5, 9, 16, 43] {
                    let case = case(json!({ "x": numbers(len, |_| 9.0), "d": distance }));
                    assert_eq!(
                        agreed(Comparison::new(program, 0), &case)["x"],
                        numbers(len, |i| (9 + (len - 1 - i) / distance).into())
                    );
                    assert_eq!(
                        agreed(Comparison::new(program, 1), &case)["x"],
                        numbers(len, |i| (9 + i / distance).into())
                    );
                }
            }
        }
    }
}
