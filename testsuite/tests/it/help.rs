//! Applies the fixes that diagnostics offer. The result must compile, and do what its author meant.

use codelet_runtime::program::Program;
use serde_json::{Value, json};

use crate::support::{for_each, run};

/// The source once no fix is left, and the help that came with the first.
fn mended(source: &str) -> (Program, String) {
    let (mut text, mut first_help) = (source.to_owned(), None);
    for _ in 0..4 {
        let outcome = Program::from_source("k.vtx", &text, Default::default());
        let report = outcome.as_ref().map_or_else(|report| report, |program| &program.report);
        let Some(found) = report.diagnostics.iter().find(|found| !found.fix.is_empty()) else {
            assert!(report.diagnostics.is_empty(), "{}", report.to_text(false));
            return (outcome.ok().unwrap(), first_help.expect("a fix is offered"));
        };
        first_help = first_help.or(found.help.clone());
        let mut edits = found.fix.to_vec();
        edits.sort_by_key(|edit| edit.0);
        edits.iter().rev().for_each(|(span, new)| text.replace_range(span.range(), new));
    }
    panic!("the fixes never end:\n{text}");
}

#[test]
fn every_fix_compiles_and_keeps_the_meaning() {
    let fault = |name: &str| std::fs::read_to_string(crate::support::path(&format!("faults/{name}.vtx"))).unwrap();
    let vertex = |fields: &str, body: &str| format!("vertex V({fields}) {{ {body} }}");
    let ones = vec![1; 12];
    let cases: Vec<(String, &str, Value, Value)> = vec![
        (fault("value_dropped"), "brackets", json!({"x": [2, 0, -2]}), json!({"y": [1.0, 0.0, -1.0]})),
        (fault("all_write_scalar"), "remove `parallel`", json!({"x": ones}), json!({"total": [12.0]})),
        (fault("partial_as_total"), "remove `parallel`", json!({"x": ones}), json!({"total": [12.0]})),
        (
            fault("help_names_n"),
            "`requires rows % 2 == 0`",
            json!({"x": [1, 2, 3, 4], "rows": 2, "cols": 2}),
            json!({"y": [1.0, 3.0, 2.0, 4.0]}),
        ),
        (
            fault("help_narrows"),
            "`u32(start)`",
            json!({"x": [5, 5], "v": [1], "s1": 1, "s2": 2, "start": 1}),
            json!({"x": [5.0, 3.0]}),
        ),
        (
            vertex(
                "x: inout [f32] align 8, k: in [f32], t: out f32",
                "t = parallel sum(k); parallel for i in 0..x.len { x[i] = 0.0; }",
            ),
            "`if worker_id() == 0`",
            json!({"x": [1], "k": ones}),
            json!({"t": [12.0], "x": [0.0]}),
        ),
        (
            vertex(
                "y: out [u8; n * u32(k)] align 4, n: u32, k: u16",
                "for j in 0..n { parallel for i in 0..u32(k) { y[j * u32(k) + i] = 7; } }",
            ),
            "`requires k % 4 == 0`",
            json!({"n": 1, "k": 4}),
            json!({"y": [7.0, 7.0, 7.0, 7.0]}),
        ),
        (
            vertex("y: out [f16]", "parallel for i in 0..y.len { y[i] = 1.0; }"),
            "`y`",
            json!({"y": {"len": 1}}),
            json!({"y": [1.0]}),
        ),
        (
            vertex("a: u8, b: u32, y: out u32", "y = a * b;"),
            "`u32(a)`",
            json!({"a": 2, "b": 1000}),
            json!({"y": [2000.0]}),
        ),
        (
            vertex("a: i16, b: u16, y: out bool", "y = a < b;"),
            "`i32(a)` and `i32(b)`",
            json!({"a": -1, "b": 40000}),
            json!({"y": [1.0]}),
        ),
        (
            vertex("n: u32, x: f32, y: out f32", "y = n * x;"),
            "`f32(n)`",
            json!({"n": 3, "x": 0.5}),
            json!({"y": [1.5]}),
        ),
        (
            vertex("h: f16, x: f32, y: out f16", "y = h * x;"),
            "`f32(h)`",
            json!({"h": 0.5, "x": 100000}),
            json!({"y": [49984.0]}),
        ),
        (vertex("x: f32, y: inout f16", "y += x;"), "`f16(x)`", json!({"x": 1, "y": 2}), json!({"y": [3.0]})),
        (
            vertex("n: u32, y: out u32", "let k = n; k += 1; y = k;"),
            "`let mut k`",
            json!({"n": 1}),
            json!({"y": [2.0]}),
        ),
        (vertex("x: in [u32]", "x[0] += 1;"), "`x`", json!({"x": [1]}), json!({"x": [2.0]})),
        (vertex("x: [u32], y: out u32", "y = x.size;"), "`x: in [u32]`", json!({"x": [1, 1]}), json!({"y": [2.0]})),
        (
            vertex("n: u32, y: inout u32", "for i in n { y += i; }"),
            "`0..n`",
            json!({"n": 3, "y": 0}),
            json!({"y": [3.0]}),
        ),
        (
            vertex("n: u32, y: out u32", "y = 0; if n & 2 { y = 1; }"),
            "`n & 2 != 0`",
            json!({"n": 6}),
            json!({"y": [1.0]}),
        ),
        (vertex("n: u32, y: out bool", "y = 1 < n < 5;"), "`&& n <`", json!({"n": 6}), json!({"y": [0.0]})),
        (vertex("count: u32, y: out u32", "y = cuont;"), "`count`", json!({"count": 6}), json!({"y": [6.0]})),
        (
            vertex("n: u32, y: out u32", "y = { if n > 0 { 1 } else { 2 } * n };"),
            "brackets",
            json!({"n": 6}),
            json!({"y": [6.0]}),
        ),
        (
            vertex("y: inout f32", "abs(y); for _i in 0..2 { y += 1.0; sqrt(y) }"),
            "`let _ = ...;`",
            json!({"y": -3}),
            json!({"y": [-1.0]}),
        ),
    ];
    for_each(&cases, |(source, advice, fields, expected)| {
        let (program, help) = mended(source);
        assert!(help.contains(advice), "{help}");
        assert_eq!(json!(run(&program, fields.clone())), *expected);
    });
}
