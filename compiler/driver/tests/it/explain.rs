//! `explain`.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::Folder;

#[test]
fn explain_gives_the_bound_and_why_a_loop_is_scalar() {
    let folder = Folder::new();
    let axpy = &folder.json("explain axpy.vtx")["kernels"][0]["loops"][0];
    assert!(axpy["line"] == 2 && axpy["trips"].as_u64() >= Some(2) && axpy["slots"] == axpy["bound"], "{axpy}");
    assert_eq!(axpy["bundles"], axpy["kernel"].as_array().unwrap().len());
    folder.write("scan.vtx", "vertex Scan(x: inout [f32] align 8) { for i in 1..x.len { x[i] += x[i - 1]; } }");
    let text = folder.succeeds("explain scan.vtx");
    assert!(text.contains("scan.vtx:1") && text.contains("it stays scalar: ") && text.contains("| aux"), "{text}");
}

#[test]
fn explain_offers_a_reduction_only_where_one_would_do() {
    let folder = Folder::new();
    for (body, name) in [
        ("t += x[i] * x[i];", Some("sum")),
        ("t = max(x[i], t);", None),
        ("y += x[i];", Some("sum")),
        ("t += x[i]; x[i] = t;", None),
        ("t += t * x[i];", None),
        ("x[i] += x[i - 1];", None),
    ] {
        let source = format!("let mut t = y; for i in 1..x.len {{ {body} }} y += t;");
        folder.write("k.vtx", format!("vertex V(x: inout [f32] align 8, y: inout f32) {{ {source} }}"));
        let help = &folder.json("explain k.vtx")["kernels"][0]["loops"][0]["help"];
        assert_eq!(help.as_str().and_then(|help| help.split([' ', '(']).nth(2)), name, "{body}");
    }
}

/// The source after the edits of a suggestion.
fn edited(source: &str, suggestion: &Value) -> String {
    let offset = |edit: &Value, prefix: &str| {
        let [line, column] = ["line", "column"].map(|key| edit[format!("{prefix}{key}")].as_u64().unwrap() as usize);
        source.split_inclusive('\n').take(line - 1).map(str::len).sum::<usize>() + column - 1
    };
    let mut text = source.to_owned();
    for edit in suggestion["edits"].as_array().unwrap().iter().rev() {
        text.replace_range(offset(edit, "")..offset(edit, "end_"), edit["text"].as_str().unwrap());
    }
    text
}

fn suggestions(explained: &Value) -> &[Value] {
    explained["promises"].as_array().unwrap()
}

#[test]
fn it_measures_the_data_that_run_would() {
    let folder = Folder::new();
    let source = "vertex V(x: in [f16], y: out [f32; x.len]) {\n  for i in 0..x.len {\n    y[i] = f32(x[i]);\n  }\n}";
    folder.write("k.vtx", source);
    let data = format!("x=[{}]", "1,".repeat(100));
    let explained = folder.json(&format!("explain k.vtx {data}"))["kernels"][0].clone();
    let slots = |file: &str| folder.json(&format!("run {file} --on sim {data}"))["slots"].as_f64().unwrap();
    let lines = explained["lines"].as_array().unwrap();
    assert_eq!(lines.iter().map(|line| line["slots"].as_f64().unwrap()).sum::<f64>(), slots("k.vtx"));
    assert_eq!(lines.iter().max_by_key(|line| line["slots"].as_f64().unwrap() as u32).unwrap()["line"], 3);
    assert!(suggestions(&explained).iter().any(|it| it["promise"] == "`align 8` on `x`, `y`"), "{explained}");
    for suggestion in suggestions(&explained) {
        folder.write("new.vtx", edited(source, suggestion));
        assert_eq!(suggestion["slots"], json!({"before": slots("k.vtx"), "after": slots("new.vtx")}), "{suggestion}");
    }
    let [some, all] = ["", "--all"].map(|flag| folder.succeeds(&format!("explain k.vtx {data} {flag}")));
    assert!(some.contains("x.len=100") && !some.contains(": not run") && all.contains(": not run"), "{some}");
    folder.fails("explain axpy.vtx y=[1] x=[1,2] a=1", 2, &["`x`"]);
    folder.fails("explain axpy.vtx --case absent", 2, &["no case named"]);
}

#[test]
fn made_up_data_runs_every_loop() {
    let folder = Folder::new();
    let loops = "if is_up { for i in 0..n { y[first + i * step] += 1.0; } } else { for i in 0..n { y[i] *= y[i]; } }";
    folder.write(
        "k.vtx",
        format!("vertex V(y: inout [f32], first: u32, step: u32, n: u16, is_up: bool) {{ let n = u32(n); {loops} }}"),
    );
    let explained = &folder.json("explain k.vtx")["kernels"][0];
    assert_eq!((explained["inputs"].as_array().unwrap().len(), &explained["lines_not_reached"]), (2, &json!([])));
    assert!(explained["slots"].as_f64() > Some(300.0), "{explained}");
    folder
        .write("k.vtx", "vertex V(y: inout [u32], key: u32) {\nif key == 7777 {\nfor i in 0..y.len { y[i] += 1; } } }");
    assert!(folder.succeeds("explain k.vtx").contains("No data was found that runs the loops at line 3"));
}

#[test]
fn it_says_what_a_supervisor_would_gain() {
    let folder = Folder::new();
    let fields =
        "a: in [f32; m, k] align 8, w: in [f32; n, k] align 8, c: inout [f32; m, n] align 8, m: u32, k: u32, n: u32";
    let nest = "parallel for i in 0..m { for j in 0..n { for x in 0..k { c[i, j] += a[i, x] * w[j, x]; } } }";
    folder.write("k.vtx", format!("vertex V({fields}) {{ {nest} }}"));
    let explained = &folder.json("explain k.vtx")["kernels"][0];
    let best = suggestions(explained).iter().min_by_key(|it| it["clocks"]["after"].as_f64().unwrap() as u64).unwrap();
    assert_eq!(best["promise"], "`supervisor vertex`; `interleaved` on `c`; `requires apart(a, c)`");
    assert!(best["changes_bits"] == false && best["clocks"]["after"].as_f64() < Some(8000.0), "{best}");
}

/// Applies each suggestion for each kernel of a folder, and measures it with `compare`.
fn advice_holds_for(benchmarks: &str) {
    let files =
        std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testsuite/benchmarks").join(benchmarks));
    let (folder, mut applied) = (Folder::new(), 0);
    for file in files.unwrap().map(|entry| entry.unwrap().path()).filter(|file| file.extension().unwrap() == "vtx") {
        let source = std::fs::read_to_string(&file).unwrap();
        folder.write("old.vtx", &source);
        let explained = &folder.json("explain old.vtx")["kernels"][0];
        let cases: Vec<&Value> = explained["inputs"].as_array().unwrap().iter().map(|input| &input["case"]).collect();
        folder.write("cases.json", json!({"version": 1, "cases": cases}).to_string());
        let clocks = |file: &str| -> f64 {
            let report = folder.json(&format!("compare {file} --cases cases.json"));
            let mean = |case: &Value| case["clocks"].as_f64().unwrap() / case["launches"].as_f64().unwrap();
            report["kernels"][0]["cases"].as_array().unwrap().iter().map(mean).sum()
        };
        let before = if suggestions(explained).is_empty() { continue } else { clocks("old.vtx") };
        for suggestion in suggestions(explained) {
            folder.write("new.vtx", edited(&source, suggestion));
            let after = clocks("new.vtx");
            assert!(
                suggestion["clocks"] == json!({"before": before, "after": after}) && after < before,
                "{file:?}: {suggestion}"
            );
            applied += 1;
        }
    }
    assert!(applied > 0);
}

#[test]
fn advice_holds_for_the_everyday_benchmarks() {
    advice_holds_for("everyday");
}

#[test]
fn advice_holds_for_the_poplibs_benchmarks() {
    advice_holds_for("poplibs");
}

#[test]
fn advice_holds_for_the_popc_benchmarks() {
    advice_holds_for("popc");
}
