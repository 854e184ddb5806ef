//! `explain`.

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
