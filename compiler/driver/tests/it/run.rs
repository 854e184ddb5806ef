//! `run` with literals.

use serde_json::json;

use crate::support::{AXPY, ENGINES, Folder};

#[test]
fn every_engine_prints_the_same_outputs() {
    let folder = Folder::new();
    assert_eq!(folder.succeeds("run axpy.vtx y=[1,2,inf] x=[4,NaN,0] a=0.5"), "y = [3.0, NaN, inf]\n");
    for engine in ENGINES {
        let printed = folder.json(&format!("run axpy.vtx --on {engine} y=[1,2,-inf] x=[4,nan,0] a=0.5"));
        assert_eq!(printed["outputs"], json!({ "y": [3.0, "nan", "-inf"] }));
        assert_eq!(printed["slots"].is_u64(), engine == "sim");
    }
}

#[test]
fn every_shape_of_field_has_a_literal() {
    let folder = Folder::new();
    folder.write(
        "k.vtx",
        "struct P { weight: f32, kind: i8 }
         vertex Mix(rows: in [[u8]], copy: out [[bool]], p: inout [P], n: out u32, y: out [i16], on: bool) {
             for r in 0..rows.len { for i in 0..rows[r].len { copy[r][i] = on && rows[r][i] > 1; } }
             p[0].kind -= 1;
             n = y.len;
             for i in 0..y.len { y[i] = -i16(i); }
         }
         fn half(x: f32) -> f32 { x * 0.5 }
         export half;",
    );
    for engine in ENGINES {
        let printed = folder.json(&format!(
            "run k.vtx --on {engine} --vertex Mix rows=[[1,2],[],[0xFF]] copy.len=[2,0,1] p=[[0.5,0]] y.len=2 on=true"
        ));
        let expected = json!({ "copy": [[false, true], [], [true]], "p": [[0.5, -1]], "n": 2, "y": [0, -1] });
        assert_eq!(printed["outputs"], expected);
        assert_eq!(folder.json(&format!("run k.vtx --on {engine} --vertex half x=3"))["result"], 1.5);
    }
    folder.fails("run k.vtx x=3", 2, &["--vertex", "`Mix`, `half`"]);
    folder.fails("run k.vtx --vertex Mix rows=[] copy.len=[] p=[[0,0]] on=true", 2, &["say y.len=N"]);
    folder.fails("run k.vtx --vertex Mix rows=[[256]]", 2, &["`rows`", "256 does not fit u8"]);
    folder.fails("run k.vtx --vertex Mix p=[1,2,3]", 2, &["`p`", "2 numbers for each record"]);
}

#[test]
fn a_wrong_argument_says_what_was_expected() {
    let folder = Folder::new();
    for (words, cause) in [
        ("y=[1] x=[1]", "needs a value for `a`"),
        ("y=[1] x=[1] a=1 b=1", "no field `b`; its fields are `y`, `x`, `a`"),
        ("y=[1] x=[1,2] a=1", "`x` has 2 elements, but its declaration asks for 1"),
        ("y=[1] x=[1,2] a=1 --on sim", "`x` has 2 elements"),
        ("y=1 x=[1] a=1", "`y`: expected a list of f32"),
        ("y=[1] x=[1] a=[1]", "`a`: expected one f32"),
        ("y=[1, 2]", "`[` is not closed"),
        ("y=[one]", "`one` is not a number"),
        ("y=y.npy", "y=@y.npy"),
        ("y=[1] y=[1]", "given twice"),
        ("y.len=4", "it needs values"),
        ("--on host --trace", "need --on sim"),
        ("--vertex Axpi", "no `Axpi`; it exports `Axpy`"),
        ("--save x=x.npy", "`x` is no output"),
    ] {
        folder.fails(&format!("run axpy.vtx {words}"), 2, &[cause]);
    }
}

#[test]
fn a_fault_in_the_kernel_names_its_line_in_every_engine() {
    let folder = Folder::new();
    folder.write(
        "k.vtx",
        "vertex V(y: inout [u32], i: u32, d: u32)
             requires d != 9
         {
             y[i] = 1;
             y[0] /= d;
             assert(d != 8, \"not eight\");
             while d == 7 { y[0] += 1; }
         }",
    );
    for engine in ENGINES {
        for (words, line, cause) in [
            ("i=0 d=9", 2, "requires"),
            ("i=1 d=1", 4, "out of range"),
            ("i=0 d=0", 5, "division by zero"),
            ("i=0 d=8", 6, "not eight"),
            ("i=0 d=7 --step-limit 5000", 7, "step limit"),
        ] {
            let printed =
                folder.fails(&format!("run k.vtx --on {engine} y=[5] {words}"), 1, &[&format!("k.vtx:{line}:"), cause]);
            assert_eq!(printed.stdout, "");
        }
    }
    folder.fails("run k.vtx y=[5] i=0 d=7", 1, &["k.vtx:7:", "step limit"]);
}

#[test]
fn only_the_host_takes_more_than_a_tile() {
    let folder = Folder::new();
    folder.write("k.vtx", "vertex V(y: out [u32]) { for i in 0..y.len { y[i] = i; } }");
    folder.succeeds("run k.vtx y.len=1000000 --save y=y.npy");
    folder.succeeds("run k.vtx --on sim y.len=143360 --save y=y.npy");
    folder.fails("run k.vtx --on sim y.len=1000000", 1, &["4000000 bytes", "do not fit"]);
}

#[test]
fn a_seed_fixes_the_draws_and_print_keeps_out_of_the_results() {
    let folder = Folder::new();
    folder.write("k.vtx", "vertex V(y: out [f32; 5]) { print(\"length\", y.len); for i in 0..5 { y[i] = normal(); } }");
    let draws = ENGINES.map(|engine| folder.json(&format!("run k.vtx --seed 3 --on {engine}"))["outputs"].clone());
    assert!(draws.iter().all(|each| *each == draws[0]) && draws[0] != folder.json("run k.vtx")["outputs"]);
    assert_eq!(folder.run("run k.vtx --json").stderr, "length 5\n");
}

#[test]
fn assembly_runs_under_a_bare_declaration_and_can_be_watched() {
    let folder = Folder::new();
    folder.succeeds("compile axpy.vtx -o axpy.S");
    folder.write("bare.vtx", format!("multi {};", &AXPY[..AXPY.find(" {").unwrap()]));
    let words = "run bare.vtx y=[1,2,3] x=[4,6,8] a=0.5";
    for engine in ["sim", "vliw"] {
        assert_eq!(folder.json(&format!("{words} --asm axpy.S --on {engine}"))["outputs"]["y"], json!([3.0, 5.0, 7.0]));
    }
    folder.fails(&format!("{words} --asm axpy.S --trace --profile"), 0, &["axpy.S:", "exitz", "slots on all workers"]);
    folder.fails(words, 1, &["without a body"]);
    folder.fails("run axpy.vtx --traps y=[inf] x=[-inf] a=1", 1, &["floating-point trap"]);
}

#[test]
fn traps_traces_and_profiles_of_compiled_code_name_its_source() {
    let folder = Folder::new();
    folder.write("ratio.vtx", "fn ratio(a: f32, b: f32) -> f32 {\n    let q = a / b;\n    q\n}\n");
    folder.write("k.vtx", "import \"ratio.vtx\";\nvertex V(x: inout [f32]) {\n    for i in 0..x.len {\n        x[i] = ratio(3.0, x[i]);\n    }\n}");
    folder.fails("run k.vtx --traps x=[1,0]", 1, &["ratio.vtx:2: worker 0: floating-point trap"]);
    for flag in ["--trace", "--profile"] {
        let printed = folder.fails(&format!("run k.vtx {flag} x=[1,2]"), 0, &["k.vtx:3", "k.vtx:4"]);
        assert!(!printed.stderr.contains(".S:") && !printed.stderr.contains("vtx:0"), "{}", printed.stderr);
    }
}
