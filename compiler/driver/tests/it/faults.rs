//! The small inputs of `testsuite/faults`, each with its right answer. `testsuite/tests/it/help.rs` applies their fixes.

use crate::support::{ENGINES, Folder};

pub fn folder() -> Folder {
    let folder = Folder::new();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../testsuite/faults")).unwrap() {
        let entry = entry.unwrap();
        std::fs::copy(entry.path(), folder.path(entry.file_name().to_str().unwrap())).unwrap();
    }
    folder
}

#[test]
fn every_engine_gives_the_right_value() {
    let folder = folder();
    for (words, expected) in [
        ("partial_as_total.vtx x=[1,1,1,1,1,1,1,1,1,1,1,1]", "total = 2.0\n"),
        ("inclusive_to_max.vtx a=4294967293 b=4294967295", "n = 3\n"),
        ("half_literal.vtx x=2049.00001", "given = 2050.0\nwritten = 2050.0\n"),
        ("extremes.vtx x=[nan,inf]", "least = inf\nat = 1\n"),
        ("extremes.vtx x=[-5,1,0x7fa00000,2,3,4]", "least = -5.0\nat = 0\n"),
        ("half_infinity.vtx x=[inf,-inf,nan,65504]", "y = [true, true, false, false]\n"),
    ] {
        ENGINES.iter().for_each(|engine| _ = folder.fails(&format!("run {words} --on {engine}"), 0, &[expected]));
    }
}

#[test]
fn a_race_is_reported_by_every_engine() {
    let folder = folder();
    let scatter = "parallel for i in 0..x.len independent { y[to[i]] = x[i]; }";
    folder.write(
        "scatter.vtx",
        format!("vertex S(x: in [u32], to: in [u32; x.len], y: out [u32; x.len]) {{ {scatter} }}"),
    );
    for engine in ENGINES {
        folder.fails(&format!("run race_on_host.vtx --on {engine}"), 1, &["race_on_host.vtx:1:", "workers 0 and 1"]);
        let run = |to: &str| format!("run scatter.vtx x=[1,2,3,4,5,6,7] to=[{to}] --on {engine}");
        folder.fails(&run("6,5,4,3,2,1,0"), 0, &["y = [7, 6, 5, 4, 3, 2, 1]"]);
        folder.fails(&run("0,0,1,2,3,4,5"), 1, &["`y[0]`"]);
        // One worker makes both of these trips.
        folder.fails(&run("0,1,2,3,4,5,0"), 1, &["two trips of an `independent` loop touch `y[0]`"]);
    }
    folder.write("plain.vtx", folder.read("scatter.vtx").replace(" independent", ""));
    folder.fails("check plain.vtx", 1, &["E0411", "`parallel for i in 0..x.len independent {`"]);
}

#[test]
fn a_long_run_on_the_host_says_how_far_it_was_checked() {
    let folder = Folder::new();
    let vertex = |last: &str| format!("vertex L(y: out [u32; 6], n: u32) {{ for i in 0..n {{ y[{last}] = i; }} }}");
    folder.write("own.vtx", vertex("worker_id()"));
    folder.write("shared.vtx", vertex("worker_id() / 5"));
    assert_eq!(folder.fails("run own.vtx n=1000", 0, &[]).stderr, "");
    folder.fails("run own.vtx n=1000001", 0, &["only the first 1000000 loop trips", "y = [1000000,"]);
    folder.fails("run shared.vtx n=1000001", 1, &["workers 0 and 1"]);
}

#[test]
fn compare_finds_what_depends_on_a_member() {
    let folder = folder();
    folder.fails("compare race_by_member.vtx", 1, &["both touch", "(v.len=6 at=5)"]);
    folder.write("rare.vtx", folder.read("race_by_member.vtx").replace("== 0", "== 0 && at == 17"));
    folder.fails("compare rare.vtx", 1, &["both touch", "(v.len=24 at=17)"]);
    folder.write("next.vtx", "vertex N(v: in [f32], at: u32, y: out f32) requires at < v.len { y = v[at + 1]; }");
    folder.fails("compare next.vtx", 1, &["out of range", "(v.len=24 at=23)"]);
    folder.write("pick.vtx", "vertex P(v: in [f32], at: u32, y: out f32) { y = v[at]; }");
    folder.fails("compare pick.vtx", 0, &["a `requires` may be missing", "(v.len=24 at=24)"]);
}

#[test]
fn compare_never_agrees_on_nothing() {
    let folder = folder();
    folder.fails("compare no_cases.vtx --step-limit 1000000", 0, &["1 left out", "agree on 9"]);
    folder.write("endless.vtx", "vertex E(y: inout u32) { loop { y += 1; } }");
    let printed = folder.fails("compare endless.vtx --step-limit 10000", 1, &["nothing was compared"]);
    assert!(!printed.stdout.contains("agree"));
}

#[test]
fn a_store_and_a_race_count_against_an_original_that_over_reads() {
    let folder = Folder::new();
    folder.write(
        "k.vtx",
        "multi vertex K(x: in [f16; 1] align 8, y: out [u32; 1]) { if worker_id() == 0 { y[0] = 0; } }",
    );
    let start = ".globl __runCodelet_K\n__runCodelet_K:\nld32 $m0, $mvertex_base, 0\nld32 $m1, $mvertex_base, 1\nld64 $a0:1, $m0, 3\n";
    folder.write("far.S", format!("{start}st32 $mzero, $m1, 100\nexitz $mzero"));
    folder.write("all.S", format!("{start}st32 $mzero, $m1, 0\nexitz $mzero"));
    let over_read = "24-byte over-read allowance (it reaches 30 bytes past the end of `x`)";
    folder.fails("compare k.vtx --case n1 --against far.S", 1, &["is outside the outputs", over_read]);
    folder.fails("compare k.vtx --case n1 --against all.S", 1, &["the original is at fault", "also wrote the word"]);
}

#[test]
fn safe_loops_compile_in_silence() {
    assert_eq!(folder().fails("check safe_but_refused.vtx exclusive_branches.vtx", 0, &[]).stderr, "");
}

#[test]
fn names_of_the_c_library_are_pointed_out() {
    let folder = folder();
    let clashes = ["libc_names.vtx:1: the C library also defines `exp`", "also defines `memcpy`"];
    folder.fails("compile libc_names.vtx --target host -o k.o", 0, &clashes);
    folder.fails("compile libc_names.vtx --target host --emit header", 0, &[clashes[0], "uint32_t errno_)"]);
}

#[test]
fn compile_takes_one_kernel_and_check_refuses_all_that_it_would() {
    let folder = folder();
    let assembly = folder.succeeds("compile safe_but_refused.vtx --vertex Sliced");
    assert_eq!((assembly.matches(".globl").count(), assembly.contains("__runCodelet_Sliced")), (1, true));
    folder.fails("compile safe_but_refused.vtx --vertex Absent", 2, &["`Sliced`"]);
    let cramped = |name| {
        format!(
            "fn {name}(n: u32 @m0) -> u32 @m0 preserves m1..=m10 {{ let mut t = [n; 99]; t[n] = 1; t[n / 2] }} export {name};\n"
        )
    };
    folder.write("cramped.vtx", cramped("f") + &cramped("g"));
    folder.fails("compile cramped.vtx", 1, &["E0600"]);
    folder.fails("check cramped.vtx", 1, &["E0600", "cramped.vtx:1:", "cramped.vtx:2:"]);
    folder.write("keyword.vtx", "vertex V(new: out u32) { new = 1; }");
    folder.fails("check keyword.vtx", 0, &["`--emit cpp` would be refused"]);
}

#[test]
fn an_array_of_objects_is_refused_by_its_dtype() {
    let folder = Folder::new();
    let header = "{'descr': '|O', 'fortran_order': False, 'shape': (2,), }\n";
    folder.write(
        "rows.npy",
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat(),
    );
    folder.fails("run axpy.vtx y=@rows.npy x=[1,2] a=1", 1, &["dtype is `object`", "[[1,2],[3]]"]);
}
