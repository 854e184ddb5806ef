//! `matmul`: its order, its clocks beside hand-written code's, and the simulated matrix units.

use std::fmt::Write;

use codelet_backend_ipu::assembler;
use codelet_compiler::tile::Options;
use codelet_ir::target::Target;
use codelet_runtime::engine::{Engine, Settings};
use codelet_runtime::program::Program;
use codelet_runtime::tile::Code;
use codelet_testsuite::case::CaseFile;
use codelet_testsuite::compare::{Comparison, Original};
use codelet_testsuite::golden::Golden;
use serde_json::{Value, json};

use crate::figures::render::with_tables;
use crate::support::{assert_snapshot, case, clocks, files, for_each, path, program, program_for, run};

type Types = [&'static str; 2];

const TYPES: [Types; 3] = [["f16", "f32"], ["f16", "f16"], ["f32", "f32"]];
const SHAPES: [[u32; 3]; 4] = [[12, 16, 16], [48, 128, 32], [96, 64, 64], [384, 16, 16]];
/// Of the prototype, for each pair of types and each shape, by an independent model of the machine.
const PROTOTYPE_CLOCKS: [[u64; 4]; 3] =
    [[782, 11129, 17385, 3741], [650, 7137, 10265, 2123], [1142, 20081, 32425, 7009]];

const TRANSPOSED: &str = "c += matmul(a, transpose(w));";
const ROW_MAJOR: &str = "c += matmul(a, w);";

fn is_row_major(body: &str) -> bool {
    body.contains("(a, w)") || body.contains("w[x, j]")
}

/// With the promises of the prototype. `sizes` makes them constants.
fn promised([input, result]: Types, sizes: Option<[u32; 3]>, body: &str) -> String {
    let (depth, width) = (if input == "f16" { 16 } else { 8 }, if input == result { 16 } else { 8 });
    let (constants, members, facts) = match sizes {
        Some([m, k, n]) => (format!("const m: u32 = {m}; const k: u32 = {k}; const n: u32 = {n};"), "", String::new()),
        None => (String::new(), "m: u32, k: u32, n: u32", format!("m >= 3, k % {depth} == 0, n % {width} == 0,")),
    };
    let sides = if is_row_major(body) { "k, n" } else { "n, k" };
    format!(
        "{constants} supervisor vertex V(a: in [{input}; m, k] align 8, w: in [{input}; {sides}] align 8,
            c: inout [{result}; m, n] align 8 interleaved, {members}) requires {facts} apart(a, c) {{ {body} }}"
    )
}

fn sized([m, k, n]: [u32; 3]) -> Value {
    json!({"m": m, "k": k, "n": n})
}

#[test]
fn the_prototype_takes_the_clocks_of_an_independent_model_and_gives_our_bits() {
    for (types @ [input, result], expected) in TYPES.into_iter().zip(PROTOTYPE_CLOCKS) {
        let defines = vec![(format!("amp_{input}_{result}"), "__runCodelet_V".into())];
        let options = assembler::Options { defines, ..Default::default() };
        let code = Code::assemble(&[path("benchmarks/matrix/prototype.S")], &options).unwrap().unwrap();
        let ours = program(&promised(types, None, TRANSPOSED));
        let (signature, settings) = (&ours.kernel(0).signature, Settings::default());
        for (shape, expected) in SHAPES.into_iter().zip(expected) {
            let (fields, launches) = case(sized(shape)).build(signature).unwrap();
            let [simulated, native] = [Engine::Sim, Engine::Vliw]
                .map(|engine| code.run(signature, engine, &fields, &launches[0], &settings).unwrap());
            let own = ours.run(0, Engine::Host, &fields, &launches[0], &settings).unwrap();
            assert_eq!(simulated.clocks(), Some(expected), "{types:?} {shape:?}");
            assert!(simulated.fields == own.fields && native.fields == own.fields, "{types:?} {shape:?}");
        }
    }
}

fn record(name: &str) -> Golden {
    Golden::read(&path(&format!("benchmarks/matrix/{name}.json")), Target::Ipu2).unwrap()
}

#[test]
fn plain_loops_give_what_poplibs_gave_on_the_simulated_units() {
    for_each(&files("benchmarks/matrix", "vtx"), |file| {
        let program = Program::read(file, Options::default()).unwrap_or_else(|error| panic!("{error}"));
        let golden = record(file.file_stem().unwrap().to_str().unwrap());
        assert_eq!(golden.entries.len(), program.module.kernels.len());
        for entry in &golden.entries {
            let (original, kernel) = (Original::Golden(&golden, entry), program.find(&entry.symbol).unwrap());
            let comparison = Comparison { original, engines: &[Engine::Sim], ..Comparison::new(&program, kernel) };
            assert!(entry.cases.iter().all(|record| record.crc32.is_some() && record.fault.is_none()));
            assert_eq!(comparison.run(&CaseFile::default(), &|_| true).problems(), [""; 0]);
        }
    });
}

#[test]
fn products_keep_up_with_hand_written_code() {
    let poplibs = record("conv_1x1");
    let mut table = "| Types | m x k x n | Ours | Constant sizes | Row-major `b` | Prototype | PopLibs |\n|---|---|--:|--:|--:|--:|--:|\n".to_owned();
    let variants = ["half_float_true_true_8", "half_half_true_true_16", "float_float_true_true_16"];
    for ((types @ [input, result], limits), variant) in TYPES.into_iter().zip(PROTOTYPE_CLOCKS).zip(variants) {
        let [transposed, row_major] = [TRANSPOSED, ROW_MAJOR].map(|body| program(&promised(types, None, body)));
        let entry = poplibs.entries.iter().find(|entry| entry.symbol.contains(variant)).unwrap();
        for (shape @ [m, k, n], prototype) in SHAPES.into_iter().zip(limits) {
            let [ours, by_rows] = [&transposed, &row_major].map(|program| clocks(program, sized(shape)));
            let constant = clocks(&program(&promised(types, Some(shape), TRANSPOSED)), json!({}));
            let name = format!("{m}x{k}x{n}");
            let theirs = entry.cases.iter().find(|record| record.case.name == name).unwrap().clocks.unwrap();
            let row = format!(
                "| `{input}` to `{result}` | {name} | {ours} | {constant} | {by_rows} | {prototype} | {theirs} |"
            );
            assert!(100 * ours <= prototype * if m == 12 { 125 } else { 110 } && constant <= prototype, "{row}");
            assert!(m != 96 || 10 * by_rows <= 16 * prototype, "{row}");
            writeln!(table, "{row}").unwrap();
        }
    }
    let (page, text) = with_tables("../spec/matrix.md", &[("products", table)]).unwrap();
    assert_snapshot(&page, &text);
}

#[test]
fn every_size_gives_the_same_bits_on_both_generations() {
    let bodies = [TRANSPOSED, ROW_MAJOR, "c = matmul(a, transpose(w));", "c = matmul(a, w);"];
    let kinds: Vec<_> = TYPES.into_iter().flat_map(|types| bodies.map(|body| (types, body))).collect();
    for_each(&kinds, |&(types @ [input, result], body)| {
        let sides = if is_row_major(body) { "k, n" } else { "n, k" };
        let loose = format!(
            "vertex V(a: in [{input}; m, k], w: in [{input}; {sides}], c: inout [{result}; m, n], m: u32, k: u32, n: u32) {{ {body} }}"
        );
        let [loose, strict] = [loose, promised(types, None, body)];
        let even = [[3, 16, 16], [7, 48, 16], [19, 16, 32], [26, 32, 48], [4, 0, 16]];
        for target in [Target::Ipu1, Target::Ipu2] {
            let program = program_for(&strict, Options { target, ..Options::default() });
            even.into_iter().for_each(|shape| _ = run(&program, sized(shape)));
        }
        for one_block_or_more in [[18, 16, 16], [5, 32, 16]] {
            run(&program(&promised(types, Some(one_block_or_more), body)), json!({}));
        }
        let program = program(&loose);
        [[0, 0, 0], [1, 1, 1], [2, 16, 16], [13, 33, 17], [7, 0, 5]]
            .into_iter()
            .for_each(|shape| _ = run(&program, sized(shape)));
    });
}

#[test]
fn halves_are_added_in_fours_and_rounded_every_sixteen() {
    let result = |ty: &str, start: f64, a: &[f64]| {
        let source = format!(
            "vertex V(a: in [f16; 1, k], b: in [f16; k, 1], c: inout [{ty}; 1, 1], k: u32) {{ c += matmul(a, b); }}"
        );
        run(&program(&source), json!({"a": a, "b": vec![1; a.len()], "c": [start], "k": a.len()}))["c"][0]
    };
    let big = 2f64.powi(24);
    assert_eq!(result("f32", big, &[0.5; 4]), big + 2.0);
    assert_eq!(result("f32", big, &[0.0, 0.0, 0.5, 0.5, 0.5, 0.5]), big);
    let ones_at = |places: [usize; 2]| (0..20).map(|x| f64::from(u8::from(places.contains(&x)))).collect::<Vec<f64>>();
    assert_eq!(result("f16", 2048.0, &ones_at([0, 15])), 2050.0);
    assert_eq!(result("f16", 2048.0, &ones_at([15, 16])), 2048.0);
}

#[test]
fn the_plain_nest_goes_to_the_units_however_it_is_written() {
    let nests = [
        "for i in 0..m { for j in 0..n { for x in 0..k { c[i, j] += a[i, x] * w[j, x]; } } }",
        "parallel for i in 0..m { for x in 0..k { let v = a[i, x]; for j in 0..n { c[i, j] += v * w[x, j]; } } }",
        "parallel for i in 0..m { for j in 0..n { let mut t = 0.0; for x in 0..k { t += w[j, x] * a[i, x]; } c[i, j] = t; } }",
        "for j in 0..n { let column = w[j]; for i in 0..m { let mut x = 0; while x < k { c[i][j] = a[i][x] * column[x] + c[i][j]; x += 1; } } }",
        "parallel for i in 0..m { fill(c[i], 0.0); for x in 0..k { for j in 0..n { c[i, j] += a[i, x] * w[x, j]; } } }",
    ];
    for_each(&nests, |nest| {
        let product = if is_row_major(nest) { ROW_MAJOR } else { TRANSPOSED };
        let [plain, built_in] = [nest, &product].map(|body| program(&promised(["f32"; 2], None, body)));
        let [own, other] = [&plain, &built_in].map(|program| clocks(program, sized([48, 32, 32])));
        assert!(own <= other + 100, "{own} clocks against {other}");
        run(&plain, sized([9, 16, 32]));
    });
}

#[test]
fn values_live_across_products_in_a_loop() {
    let body = "let mut t = f32(worker_id()); let mut u = worker_id();
        for step in 0..m / 3 { c += matmul(a, transpose(w)); t = t * 0.5 + c[step, worker_id()]; u = u * 3 + step; }
        barrier(); c[0, worker_id()] = t + f32(u);";
    run(&program(&promised(["f32"; 2], None, body)), sized([9, 16, 16]));
}
