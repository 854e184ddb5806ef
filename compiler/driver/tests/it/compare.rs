//! `compare`, against assembly that the compiler made from the same source or from a wrong one.

use serde_json::Value;

use crate::support::{AXPY, Folder};

/// With `right.S`, which is slower than `axpy.vtx`, and `wrong.S`, which goes wrong from five elements on.
fn folder() -> Folder {
    let folder = Folder::new();
    folder.succeeds("compile axpy.vtx -Os -o right.S");
    folder.write("wrong.vtx", AXPY.replace("+ y[i];", "+ y[i]; if i == 4 { y[i] = 1000.0; }"));
    folder.succeeds("compile wrong.vtx -o wrong.S");
    folder
}

#[test]
fn a_record_stands_in_for_its_original() {
    let folder = folder();
    let live = folder.json("compare axpy.vtx --against right.S --record axpy.json");
    let kernel = &live["kernels"][0];
    assert!(live["agree"] == true && kernel["cases"].as_array().unwrap().len() > 64);
    assert!(kernel["geometric_mean"].is_f64() && kernel["original_bytes"].as_u64() < kernel["bytes"].as_u64());
    std::fs::remove_file(folder.path("right.S")).unwrap();
    assert_eq!(folder.json("compare axpy.vtx --golden axpy.json"), live);
    folder.fails("compare wrong.vtx --golden axpy.json --case n5", 1, &["checksum"]);
    folder.fails("compare axpy.vtx --golden axpy.json --target ipu1", 1, &["axpy.json: ", "ipu2"]);
    folder.write("axpy.json", folder.read("axpy.json").replace("\"version\": 1", "\"version\": 3"));
    folder.fails("compare axpy.vtx --golden axpy.json", 1, &["axpy.json: ", "version 3"]);
}

#[test]
fn a_difference_names_its_place_and_the_command_that_repeats_it() {
    let folder = folder();
    let causes = ["case n5:", "the original is at fault", "`y[4]` is 1000.0", "but the interpreter gives"];
    let printed = folder.fails("compare axpy.vtx --against wrong.S --seed 5 -Os", 1, &causes).stdout;
    let detail = |text: &str| text.lines().find(|line| line.contains("`y[4]`")).map(String::from);
    let command = printed.lines().find_map(|line| line.trim().strip_prefix("repeat with: codelet ")).unwrap();
    let repeated = folder.fails(command, 1, &["differences in 1 of 1 case"]).stdout;
    assert_eq!(detail(&repeated), detail(&printed));
    let report: Value = serde_json::from_str(&folder.fails(&format!("{command} --json"), 1, &[]).stdout).unwrap();
    assert_eq!(report["kernels"][0]["cases"][0]["differences"][0]["culprit"], "original");
}

#[test]
fn cases_come_from_a_file_beside_the_source_or_a_named_one() {
    let folder = Folder::new();
    let file = |name: &str, x: &str| {
        format!(r#"{{"version": 1, "cases": [{{"name": "{name}", "fields": {{"y": [1], "x": {x}, "a": 2}}}}]}}"#)
    };
    folder.write("axpy.cases.json", file("beside", "[3]"));
    folder.write("long.json", file("long", "[3, 4]"));
    folder.fails("compare axpy.vtx", 0, &["beside", "agree on 1 case"]);
    folder.fails("compare axpy.vtx --cases long.json", 1, &["case long:", "`x` has 2 elements"]);
    folder.fails("compare axpy.vtx --case other", 2, &["no case named `other`"]);
    folder.fails("compare axpy.vtx --cases absent.json", 1, &["absent.json: "]);
}

#[test]
fn nothing_passes_without_being_compared() {
    let folder = folder();
    folder.write("other.vtx", AXPY.replace("Axpy", "Other"));
    folder.fails(
        "compare other.vtx --against right.S",
        1,
        &["does not define `__runCodelet_Other`", "__runCodelet_Axpy"],
    );
    folder.write("never.vtx", "vertex V(y: out f32, n: u32) requires n < 3, n > 5 { y = f32(n); }");
    folder.fails("compare never.vtx", 1, &["no case of `V` could be compared"]);
    folder.write("past.vtx", AXPY.replace("x[i]", "x[i + 1]"));
    folder.fails("compare past.vtx", 1, &["past.vtx:3:", "out of range"]);
    folder.fails("compare axpy.vtx --record r.json", 2, &["--against"]);
    folder.fails("compare axpy.vtx --against right.S --record right.S", 2, &["would be overwritten"]);
}

#[test]
fn the_page_is_self_contained_and_keeps_names_as_text() {
    let folder = folder();
    let case = r#"{"name": "<script>&", "fields": {"y": {"len": 40}, "a": 2}}"#;
    folder.write("cases.json", format!(r#"{{"version": 1, "cases": [{case}]}}"#));
    folder.succeeds("compare axpy.vtx --against right.S --cases cases.json --html page.html");
    let page = folder.read("page.html");
    assert!(
        page.contains("<svg") && page.contains("&lt;script&gt;&amp;") && page.matches("class=\"listing\"").count() == 2
    );
    assert!(["<script", "href=", "src=", "url("].iter().all(|mark| !page.contains(mark)));
}

#[test]
fn two_versions_are_compared_each_under_its_own_declaration() {
    let folder = folder();
    folder.write(
        "old.vtx",
        folder.read("axpy.vtx").replace("parallel ", "").replace(" align 8", "").replace("y.len {", "y.len { // <old>"),
    );
    let report = folder.json("compare axpy.vtx --against old.vtx --case n1000 --html page.html");
    assert!(report["agree"] == true && report["kernels"][0]["geometric_mean"].as_f64() < Some(0.25), "{report}");
    let page = folder.read("page.html");
    assert!(page.matches("class=\"listing source\"").count() == 2 && page.contains("// &lt;old&gt;"));
    assert!(
        folder.succeeds("compare old.vtx --against axpy.vtx --case n9").contains("it needs `y` aligned to 8 bytes")
    );
    folder.write("old.vtx", "vertex Axpy(y: out f32) { y = 1.0; }");
    folder.fails("compare axpy.vtx --against old.vtx", 1, &["old.vtx", "fields of the same kinds"]);
}

#[test]
fn the_library_compares_as_the_command_does() {
    let folder = folder();
    let module = codelet::Options::new().compile_file(folder.path("axpy.vtx")).unwrap();
    let compare = |file| module.kernel("Axpy").unwrap().compare().against(folder.path(file)).run();
    let right = compare("right.S").unwrap();
    assert!(right.differences.is_empty() && right.slot_ratio.is_some());
    assert!(compare("wrong.S").unwrap().differences[0].starts_with("Axpy, case n5: original: `y[4]`"));
    assert_eq!(compare("absent.S").unwrap_err().kind(), codelet::ErrorKind::Source);
}
