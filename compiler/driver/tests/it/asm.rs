//! `asm`, and assembly as `popc` writes it.

use crate::faults;
use crate::support::Folder;

#[test]
fn files_are_linked_with_their_includes_and_macros() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("include")).unwrap();
    folder.write("include/step.h", "#define STEP (2 * HALF)\n");
    folder.write("main.S", "#include \"step.h\"\n.text\n.globl start\nstart:\n  add $m0, $m0, STEP\n  bri finish\n");
    folder.write("finish.S", ".text\n.globl finish\nfinish:\n  exitz $mzero\n");
    let listing = folder.succeeds("asm main.S finish.S -I include -D HALF=3 --list");
    assert!(listing.contains("add $m0, $m0, 6") && listing.contains("finish.S:4"), "{listing}");
    folder.fails("asm main.S -I include -D HALF=3", 1, &["main.S:6", "`finish`"]);
    assert_eq!(folder.succeeds("asm main.S -I include -D HALF=3 -c"), "");
    folder.fails("asm main.S finish.S", 1, &["main.S:1", "step.h"]);
    folder.fails("asm absent.S", 1, &["absent.S"]);
}

#[test]
fn the_forms_of_compiled_listings_run() {
    let folder = faults::folder();
    for (words, expected) in [
        ("stack_check.vtx --asm stack_check.S", "y = 7\n"),
        ("pair_names.vtx --asm pair_names.S y=[1,2]", "y = [2.0, 4.0]\n"),
        ("supervisor.vtx --asm supervisor_label_first.S y=[1]", "y = [1.0]\n"),
        ("supervisor.vtx --asm supervisor_writes_m7.S y=[1]", "y = [1.0]\n"),
    ] {
        for engine in ["sim", "vliw"] {
            let printed = folder.succeeds(&format!("run {words} --on {engine}"));
            assert!(printed.starts_with(expected), "{words}: {printed}");
        }
    }
}

#[test]
fn a_frame_past_the_limit_overflows_the_stack() {
    let folder = faults::folder();
    let large = folder.read("stack_check.S").replace("setzi $m1, 16", "setzi $m1, 4000");
    folder.write("large.S", &large);
    folder.fails("run stack_check.vtx --asm large.S", 1, &["stack_overflow.S", "`trap`"]);
    folder.write("listed.S", large + ".section .stack_sizes, \"o\"\n.long __runCodelet_Seven\n.uleb128 4000\n");
    assert!(folder.succeeds("run stack_check.vtx --asm listed.S").starts_with("y = 7\n"));

    for (frame, status) in [(1024, 0), (1032, 1)] {
        let checked = format!(
            ".globl __runCodelet_V; __runCodelet_V: .supervisor
            add $sp, $sp, -{frame}; brnz $mworker_base, _stackoverflow
            setzi $m6, __supervisor_base; sub $m6, $m6, $sp
            cmpult $m6, $m6, __supervisor_stack_max_growth_plus_one; brz $m6, _stackoverflow
            st32 $m0, $sp, 0; add $sp, $sp, {frame}; br $lr"
        );
        folder.write("checked.S", checked);
        folder.fails(
            "run supervisor.vtx --asm checked.S y=[1]",
            status,
            &[["y = [1.0]", "stack_overflow.S"][status as usize]],
        );
    }
}

/// `compare` tries every short length at every alignment, and long ones.
#[test]
fn the_stand_ins_of_the_run_time_agree_with_plain_loops() {
    let folder = Folder::new();
    folder.write(
        "memory.vtx",
        "vertex Set(y: out [u8], value: u32) { for i in 0..y.len { y[i] = u8(value); } }
        vertex Copy(y: out [u8], x: in [u8; y.len]) { for i in 0..y.len { y[i] = x[i]; } }
        vertex Up(y: inout [u8]) requires y.len >= 3 { for i in (3..y.len).rev() { y[i] = y[i - 3]; } }
        vertex Down(y: inout [u8]) requires y.len >= 8 { for i in 8..y.len { y[i - 8] = y[i]; } }",
    );
    folder.write(
        "memory.S",
        ".macro ENTRY name
            .globl __runCodelet_\\name; __runCodelet_\\name: ld32 $m0, $mvertex_base, 0; ld32 $m2, $mvertex_base, 1
        .endm
        ENTRY Set; ld32 $m1, $mvertex_base, 2; call $lr, memset; exitz $mzero
        ENTRY Copy; ld32 $m1, $mvertex_base, 2; call $lr, memcpy; exitz $mzero
        ENTRY Up; mov $m1, $m0; add $m0, $m0, 3; add $m2, $m2, -3; call $lr, memmove; exitz $mzero
        ENTRY Down; add $m1, $m0, 8; add $m2, $m2, -8; call $lr, memmove; exitz $mzero",
    );
    let report = folder.json("compare memory.vtx --against memory.S");
    let cases = report["kernels"].as_array().unwrap().iter().flat_map(|kernel| kernel["cases"].as_array().unwrap());
    assert!(cases.clone().count() > 200);
    cases.for_each(|case| assert!(case["method"] == "exact" && case["notes"][0].is_null(), "{case}"));
}
