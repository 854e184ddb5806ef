//! `compile`, `check`, `fmt`, `explain` and `completions`.

use serde_json::Value;

use crate::support::{AXPY, Folder};

#[test]
fn every_form_is_written_to_a_file_or_to_standard_output() {
    let folder = Folder::new();
    for (emit, mark) in
        [("asm", ".globl __runCodelet_Axpy"), ("cpp", "isExternalCodelet"), ("ir", "Axpy"), ("vliw", "rpt")]
    {
        let printed = folder.succeeds(&format!("compile axpy.vtx --emit {emit}"));
        assert!(printed.contains(mark), "{printed}");
        assert_eq!(folder.succeeds(&format!("compile axpy.vtx --emit {emit} -o out")), "");
        assert_eq!(folder.read("out"), printed);
    }
    folder.fails("compile axpy.vtx -o axpy.cpp", 0, &["warning: axpy.cpp", "--emit cpp"]);
    assert_eq!(folder.run("compile axpy.vtx --emit cpp -o axpy.cpp").stderr, "");
    assert!(folder.succeeds("compile axpy.vtx -Os").len() < folder.succeeds("compile axpy.vtx").len());
}

#[test]
fn source_as_editors_save_it_gives_the_same_code() {
    let folder = Folder::new();
    let code = |source: &str| {
        folder.write("k.vtx", source);
        let assembly = folder.succeeds("compile k.vtx");
        assembly.lines().map(|line| line.split("//").next().unwrap().trim()).collect::<String>()
    };
    let clean = code(AXPY);
    for variant in [
        AXPY.replace('\n', "\r\n"),
        format!("\u{FEFF}{AXPY}"),
        AXPY.replace("    ", "\t"),
        format!("// größe ≤ ∞\n{}", AXPY.trim()),
    ] {
        assert_eq!(code(&variant), clean);
    }
}

#[test]
fn a_failed_compilation_leaves_the_old_output() {
    let folder = Folder::new();
    folder.write("bad.vtx", "vertex V(y: out f32) {\n    y = 1.0 +;\n    y = true;\n}\n");
    folder.write("out.S", "old");
    let printed = folder.fails("compile bad.vtx -o out.S", 1, &["bad.vtx:2:14", "y = 1.0 +;"]);
    assert!(!printed.stderr.contains('\x1b'));
    assert_eq!(folder.read("out.S"), "old");
    folder.fails("compile axpy.vtx -o absent/out.S", 1, &["absent/out.S: its folder does not exist"]);
    folder.fails("compile axpy.vtx -o ./axpy.vtx", 2, &["would be overwritten"]);
    assert_eq!(folder.read("axpy.vtx"), AXPY);
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 3);
}

#[test]
fn a_wrong_call_is_told_from_a_wrong_file() {
    let folder = Folder::new();
    folder.write("empty.vtx", "");
    folder.fails("compile absent.vtx", 1, &["absent.vtx: "]);
    folder.fails("compile .", 1, &["error: .: "]);
    folder.fails("compile empty.vtx", 1, &["empty.vtx exports no vertex"]);
    folder.fails("compile axpy.vtx --target ipu3", 2, &["ipu3"]);
    folder.fails("compile axpy.vtx --emit elf", 2, &["elf", "asm"]);
    folder.fails("compile axpy.vtx --depfile axpy.d", 2, &["--output"]);
    folder.fails("compile", 2, &["FILE.vtx"]);
}

#[test]
fn a_depfile_lists_the_imports() {
    let folder = Folder::new();
    folder.write("my $gain.vtx", "const GAIN: f32 = 2.0;");
    folder.write("k.vtx", "import \"my $gain.vtx\";\nvertex V(y: out f32) { y = GAIN; }");
    folder.succeeds("compile k.vtx -o k.S --depfile k.d");
    assert_eq!(folder.read("k.d"), "k.S: k.vtx my\\ $$gain.vtx\n");
}

#[test]
fn check_reports_every_file_as_json_lines() {
    let folder = Folder::new();
    folder.write("wrong.vtx", "vertex V(total: out f32) {\n    totl = 1.0;\n}\n");
    folder.write("idle.vtx", "vertex V(y: out f32) { let idle = 1; y = 2.0; }");
    assert!(folder.run("check axpy.vtx").stderr.is_empty());
    folder.fails("check idle.vtx", 0, &["warning", "idle"]);
    let printed = folder.fails("check wrong.vtx absent.vtx idle.vtx --message-format json", 1, &[]);
    let lines: Vec<Value> = printed.stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((&lines[0]["spans"][0]["line"], &lines[0]["spans"][0]["column"]), (&2.into(), &5.into()));
    assert!(lines[0]["help"].as_str().unwrap().contains("total"));
    assert!(lines.iter().any(|line| line["message"].as_str().unwrap().starts_with("absent.vtx: ")));
    assert_eq!(lines.last().unwrap()["severity"], "warning");
}

#[test]
fn fmt_rewrites_once_and_keeps_comments() {
    let folder = Folder::new();
    let messy = format!("// Kept.\n{}", AXPY.replace("    ", " ").replace(" * ", "*"));
    folder.write("k.vtx", &messy);
    folder.fails("fmt --check k.vtx", 1, &["k.vtx:3: not formatted"]);
    assert_eq!(folder.read("k.vtx"), messy);
    folder.succeeds("fmt k.vtx");
    assert_eq!(folder.read("k.vtx"), format!("// Kept.\n{AXPY}"));
    folder.succeeds("fmt --check k.vtx");
    folder.write("k.vtx", "vertex V( {");
    folder.fails("fmt k.vtx", 1, &["k.vtx:1:"]);
    assert_eq!(folder.read("k.vtx"), "vertex V( {");
}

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
        ("t = max(x[i], t);", Some("max")),
        ("y += x[i];", Some("sum")),
        ("t += x[i]; x[i] = t;", None),
        ("t += t * x[i];", None),
        ("x[i] += x[i - 1];", None),
    ] {
        let source = format!("let mut t = y; for i in 1..x.len {{ {body} }} y += t;");
        folder.write("k.vtx", format!("vertex V(x: inout [f32] align 8, y: inout f32) {{ {source} }}"));
        let help = &folder.json("explain k.vtx")["kernels"][0]["loops"][0]["help"];
        assert_eq!(help.as_str().and_then(|help| help.split(['`', '(']).nth(1)), name, "{body}");
    }
}

#[test]
fn a_promise_that_explain_offers_pays_as_it_says() {
    let folder = Folder::new();
    let source = "vertex V(x: in [f16], y: out [f32; x.len]) { for i in 0..x.len { y[i] = f32(x[i]); } }";
    folder.write("k.vtx", source);
    let explained = folder.json("explain k.vtx");
    let promises = explained["kernels"][0]["promises"].as_array().unwrap();
    let offer = promises
        .iter()
        .find(|offer| offer["promise"] == "`align 8` on `x`, `y`")
        .unwrap_or_else(|| panic!("{promises:#?}"));
    folder.write("k.vtx", source.replace("[f16]", "[f16] align 8").replace("x.len])", "x.len] align 8)"));
    assert_eq!(folder.json("explain k.vtx")["kernels"][0]["bytes"], offer["bytes"]["after"]);
    let slots = &folder.json(&format!("run k.vtx --on sim x=[{}]", "1,".repeat(1000)))["slots"];
    assert_eq!(slots.as_f64(), offer["runs"][1]["slots"]["after"].as_f64());
}

#[test]
fn help_has_examples_and_shells_get_completions() {
    let folder = Folder::new();
    for command in ["", "compile", "run", "compare", "explain", "asm", "check", "fmt", "completions"] {
        assert!(folder.succeeds(&format!("{command} --help")).contains("Examples:"), "{command}");
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(folder.succeeds(&format!("completions {shell}")).contains("against"));
    }
}
