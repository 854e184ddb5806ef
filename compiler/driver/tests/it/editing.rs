//! `check`, `fmt`, `--help` and `completions`.

use serde_json::Value;

use crate::support::{AXPY, Folder};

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
fn help_has_examples_and_shells_get_completions() {
    let folder = Folder::new();
    for command in ["", "compile", "run", "compare", "explain", "asm", "check", "fmt", "fuzz", "completions"] {
        assert!(folder.succeeds(&format!("{command} --help")).contains("Examples:"), "{command}");
    }
    for shell in ["bash", "zsh", "fish"] {
        assert!(folder.succeeds(&format!("completions {shell}")).contains("against"));
    }
}
