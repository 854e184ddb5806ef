//! Arrays with several sides: never slower than the flat spelling, and checked side by side.

use codelet_runtime::engine::{Engine, Settings};
use codelet_runtime::program::Program;
use serde_json::{Value, json};

use crate::support::{case, for_each, program, run};

/// The fields with their sides, and the body. `{x i j}` is an element in either spelling.
const KERNELS: [(&str, &str); 11] = [
    (
        "x: in f32 m n, y: out u32 m 1",
        "for r in 0..m { let mut best = 0; for c in 1..n { if {x r c} > {x r best} { best = c; } } {y r 0} = best; }",
    ),
    (
        "x: in f16 m n, y: inout f16 m n",
        "for r in 0..m { let last = n - 1; for c in 0..n { let d = last - c; {y r d} = {x r c}; } }",
    ),
    (
        "a: in f32 m n, b: in f32 n k, c: out f32 m k",
        "parallel for i in 0..m { for j in 0..k { let mut t = 0.0; for p in 0..n { t += {a i p} * {b p j}; } {c i j} = t; } }",
    ),
    (
        "a: in f16 m n, b: in f16 k n, c: inout f32 m k",
        "for i in 0..m { for j in 0..k { {c i j} += sum(for p in 0..n { f32({a i p}) * f32({b j p}) }); } }",
    ),
    (
        "u: in f32 m n, v: inout f32 m n",
        "parallel for y in 1..m - 1 { for x in 1..n - 1 { {v y x} = 0.25 * ({u y-1 x} + {u y+1 x} + {u y x-1} + {u y x+1}); } }",
    ),
    (
        "u: in f32 m n k, v: inout f32 m n k",
        "for z in 1..m - 1 { for y in 0..n { for x in 1..k { {v z y x} = {u z-1 y x} + {u z+1 y x-1}; } } }",
    ),
    ("x: in f16 m n, y: out f16 n m", "for r in 0..m { for c in 0..n { {y c r} = {x r c}; } }"),
    (
        "x: inout f16 m n k 2",
        "for a in 0..m { for b in 0..n { for c in 0..k { for d in 0..2 { {x a b c d} *= 3.0; } } } }",
    ),
    ("x: in f32 m n, y: inout f32 m n", "for i in 0..m * n { {y i/n i%n} += {x i/n i%n}; }"),
    (
        "x: in f32 m n, y: inout f32 m n",
        "let mut r = 0; while r < m { for c in (0..n / 2).rev() { if {x r c} > 0.0 { {y r 2*c} = {x r c}; } } r += 1; }",
    ),
    (
        "x: in u8 m n, y: inout u32 m 16",
        "for r in 0..m { for c in 0..n { let bin = u32({x r c}) & 15; {y r bin} += 1; } }",
    ),
];

fn spelt((fields, body): (&str, &str), is_flat: bool) -> String {
    let fields: Vec<Vec<&str>> = fields.split(", ").map(|field| field.split([' ', ':']).collect()).collect();
    let declare = |it: &Vec<&str>| {
        format!("{}: {} [{}; {}] align 8", it[0], it[2], it[3], it[4..].join(if is_flat { " * " } else { ", " }))
    };
    let mut body = body.to_owned();
    for field in &fields {
        while let Some(start) = body.find(&format!("{{{} ", field[0])) {
            let end = start + body[start..].find('}').unwrap();
            let indices: Vec<&str> = body[start..end].split(' ').skip(1).collect();
            let steps = indices.iter().zip(&field[4..]).skip(1);
            let flat = steps.fold(indices[0].to_owned(), |sum, (index, side)| format!("({sum}) * {side} + {index}"));
            let element = format!("{}[{}]", field[0], if is_flat { flat } else { indices.join(", ") });
            body.replace_range(start..=end, &element);
        }
    }
    format!(
        "vertex V({}, m: u32, n: u32, k: u32) {{ {body} }}",
        fields.iter().map(declare).collect::<Vec<_>>().join(", ")
    )
}

fn slots(program: &Program, fields: &Value) -> u64 {
    let (fields, launches) = case(fields.clone()).build(&program.kernel(0).signature).unwrap();
    program.run(0, Engine::Sim, &fields, &launches[0], &Settings::default()).unwrap().slots.unwrap()
}

#[test]
fn sides_are_never_slower_than_the_flat_spelling() {
    for_each(&KERNELS, |&kernel| {
        let [shaped, flat] = [false, true].map(|is_flat| program(&spelt(kernel, is_flat)));
        for [m, n, k] in [[3, 5, 2], [12, 16, 8], [30, 3, 3], [4, 65, 40]] {
            let fields = json!({"m": m, "n": n, "k": k});
            assert_eq!(run(&shaped, fields.clone()), run(&flat, fields.clone()));
            let [own, other] = [&shaped, &flat].map(|program| slots(program, &fields));
            assert!(own <= other, "{own} slots against {other} for {fields}");
        }
    });
}

#[test]
fn a_side_shows_that_a_part_of_one_row_misses_another() {
    for update in ["= exp2({x r-1 c}) * 0.5 + 1.0", "+= {x r-1 c}"] {
        let body = format!("for r in 1..m {{ for c in 0..k {{ {{x r c}} {update}; }} }}");
        let [shaped, flat] = [false, true].map(|is_flat| program(&spelt(("x: inout f32 m n", &body), is_flat)));
        let both = |sizes: Value| [&shaped, &flat].map(|program| slots(program, &sizes));
        let [own, other] = both(json!({"m": 4, "n": 500, "k": 400}));
        assert!(own < other * 9 / 10, "{own} slots against {other}");
        // The lanes that this allows take a few slots to set up.
        let [own, other] = both(json!({"m": 3, "n": 5, "k": 2}));
        assert!(own <= other * 5 / 4, "{own} slots against {other}");
    }
}

#[test]
fn each_index_is_checked_against_its_own_side() {
    let helpers = "fn corner(a: [f32; r, c], r: u32, c: u32) -> f32 { a[0, 0] }";
    for (fault, cause) in [
        ("x[0, n] = 1.0", "the index `n` is out of range for `x`"),
        ("x[m, 0] = 1.0", "the index `m` is out of range for `x`"),
        ("for j in 0..=n { x[0, j] = 1.0; }", "the index `j` is out of range"),
        ("for j in 0..n { x[1, j - 1] = 1.0; }", "the index `j - 1` is out of range"),
        ("for j in 0..n + m { x[0, j] = 1.0; }", "the index `j` is out of range"),
        ("x[1..][m - 1, 0] = 1.0", "out of range"),
        ("fill(x[0, 1..=n], 1.0)", "the slice `x[0, 1..=n]` is out of range"),
        ("copy(x[0, 1..], x[1])", "`copy` needs two slices of one shape"),
        ("x[0, 0] = corner(x, n, m)", "the argument for `a` is too short"),
        ("x[0, 0] = corner(x, 1, m)", "the argument for `a` has other sides"),
        ("x[0, 0] = corner(x[0], m, n)", "the argument for `a` is too short"),
    ] {
        let program = program(&format!("{helpers} vertex V(x: inout [f32; m, n], m: u32, n: u32) {{ {fault}; }}"));
        let (fields, launches) = case(json!({"m": 3, "n": 40})).build(&program.kernel(0).signature).unwrap();
        for engine in [Engine::Interp, Engine::Host] {
            let failure = program.run(0, engine, &fields, &launches[0], &Settings::default()).unwrap_err();
            assert!(failure.to_string().contains(cause), "{fault} on {engine}: {failure}");
        }
    }
}

#[test]
fn a_trip_that_keeps_to_its_row_may_take_any_column() {
    let source = "vertex Count(x: in [u8; m, n], bins: out [u32; m, k], m: u32, n: u32, k: u32) {
        parallel for r in 0..m {
            fill(bins[r], 0);
            for v in x[r] { bins[r, v] += 1; }
        }
    }";
    let program = program(source);
    assert!(program.report.diagnostics.is_empty());
    assert_eq!(
        run(&program, json!({"x": [0, 2, 2, 1, 1, 1], "m": 2, "n": 3, "k": 3}))["bins"],
        [1.0, 0.0, 2.0, 0.0, 3.0, 0.0]
    );
    let shared = source.replace("bins[r, v]", "bins[v, r]");
    assert!(Program::from_source("k.vtx", &shared, Default::default()).is_err());
}

#[test]
fn printing_makes_no_tile_code() {
    let code = |print: &str| {
        let body = format!("for r in 0..m {{ for c in 0..n {{ if x[r, c] > 0.0 {{ x[r, c] = 1.0; {print} }} }} }}");
        let text = program(&format!("vertex V(x: inout [f32; m, n] align 8, m: u32, n: u32) {{ {body} }}"))
            .assembly()
            .unwrap();
        text.lines()
            .map(|line| line.split("//").next().unwrap().trim().to_owned())
            .filter(|line| !line.is_empty())
            .collect::<Vec<_>>()
    };
    assert_eq!(code("print(x);"), code(""));
}
