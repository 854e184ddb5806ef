//! Barriers and tile reductions: what they give, what they cost, and the races that they end.

use codelet_ir::{loops, vliw};
use codelet_runtime::engine::{Engine, Settings};
use serde_json::json;

use crate::support::{case, clocks, program, run};

#[test]
fn a_barrier_costs_at_most_40_clocks() {
    let cost = |barriers: usize, trips: u32| {
        let step = "t = t * 3 + 1; barrier();".repeat(barriers);
        let source = format!(
            "vertex V(y: out [u32; WORKERS], n: u32) {{ let mut t = worker_id(); for _ in 0..n {{ {step} }} y[worker_id()] = t; }}"
        );
        clocks(&program(&source), json!({ "n": trips }))
    };
    // Each step also takes two slots, and each trip one.
    assert!(cost(1, 110) - cost(1, 10) <= 100 * (40 + 3 * 6));
    assert!(cost(3, 110) - cost(3, 10) <= 100 * (3 * 40 + 7 * 6));
}

#[test]
fn a_tile_sum_costs_at_most_200_clocks_more_than_a_parallel_one() {
    for (ty, len) in [("f32", 1000), ("f16", 77), ("u32", 6)] {
        let [whole, partial] = ["tile", "parallel"].map(|word| {
            let source = format!(
                "vertex V(x: in [{ty}] align 8, y: out [f32; WORKERS]) {{ y[worker_id()] = f32({word} sum(x)); }}"
            );
            clocks(&program(&source), json!({"x": {"len": len}}))
        });
        assert!(whole <= partial + 200, "{whole} clocks against {partial} for {ty}");
    }
}

#[test]
fn every_worker_gets_the_whole_result() {
    let x: Vec<u32> = (0..40).map(|i| i * 7 % 13).collect();
    for (reduction, result) in [
        ("sum(x)", 234.0),
        ("sum_squares(x)", 1950.0),
        ("dot(x, x)", 1950.0),
        ("max(x)", 12.0),
        ("min(for i in 1..13 { x[i] })", 1.0),
        ("argmax(x)", 11.0),
        ("argmin(for i in 1..x.len { x[i] })", 13.0),
        ("any(for v in x { v == 12 })", 1.0),
        ("all(for v in x { v < 12 })", 0.0),
    ] {
        for ty in ["f32", "f16", "u8", "i32"] {
            let source = format!(
                "vertex V(x: in [{ty}] align 8, y: out [f32; WORKERS]) {{ y[worker_id()] = f32(tile {reduction}); }}"
            );
            assert_eq!(run(&program(&source), json!({ "x": x }))["y"], [result; 6], "{source}");
        }
    }
}

#[test]
fn partial_sums_are_added_in_the_order_of_the_workers() {
    let source = "vertex V(x: in [f32] align 8, y: out f32) { y = tile sum(x); }";
    let x = [1e8, 0.0, 1.0, 0.0, -1e8, 0.0, 1.0, 0.0, 2.0, 0.0, 4.0, 0.0];
    assert_eq!(run(&program(source), json!({ "x": x }))["y"], [7.0]);
}

const HALVING: &str = "supervisor fn halve(x: inout [f32] align 8, limit: f32) -> u32 {
    let mut steps = 0;
    while tile max(x) > limit { parallel for i in 0..x.len { x[i] *= 0.5; } steps += 1; }
    steps
}
export halve;";

#[test]
fn a_loop_may_end_on_a_tile_reduction() {
    let outputs = run(&program(HALVING), json!({"x": [1, 40, 8], "limit": 5}));
    assert_eq!((&outputs["x"][..], &outputs["return"][..]), (&[0.125, 5.0, 1.0][..], &[3.0][..]));
}

#[test]
fn the_text_of_both_irs_holds_a_supervisor() {
    let program = program(HALVING);
    assert_eq!(loops::parse(&program.module.to_string()).unwrap(), program.module);
    let text = program.compiled().unwrap().module.to_string();
    assert!(text.starts_with("vliw 2\n"));
    assert_eq!(vliw::parse(&text).unwrap().to_string(), text);
}

#[test]
fn only_a_barrier_lets_one_worker_read_what_another_wrote() {
    let source = |between: &str| {
        let fields = "y: out [u32; WORKERS], z: out [u32; WORKERS]";
        program(&format!(
            "supervisor vertex V({fields}) {{ y[worker_id()] = worker_id(); {between} z[worker_id()] = y[5 - worker_id()]; }}"
        ))
    };
    assert_eq!(run(&source("barrier();"), json!({}))["z"], [5.0, 4.0, 3.0, 2.0, 1.0, 0.0]);
    let racing = source("");
    let (fields, launches) = case(json!({})).build(&racing.kernel(0).signature).unwrap();
    let message = racing.run(0, Engine::Interp, &fields, &launches[0], &Settings::default()).unwrap_err().to_string();
    assert!(message.contains("worker"), "{message}");
}
