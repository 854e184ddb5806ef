//! `.ir` and `.vliw` files as input, clean and edited.

use std::panic::catch_unwind;

use crate::support::{ENGINES, Folder};

/// Without its comments, which quote the source.
fn code(assembly: &str) -> String {
    assembly.lines().map(|line| line.split("//").next().unwrap().trim()).collect()
}

#[test]
fn printed_ir_gives_the_code_of_its_source() {
    let folder = Folder::new();
    for flags in ["", "-Os --target ipu1"] {
        let compile = |words: &str| folder.succeeds(&format!("compile {words} {flags}"));
        compile("axpy.vtx --emit ir -o axpy.ir");
        compile("axpy.vtx --emit vliw -o axpy.vliw");
        assert_eq!(compile("axpy.ir --emit vliw"), folder.read("axpy.vliw"));
        assert_eq!(compile("axpy.ir --emit cpp"), compile("axpy.vtx --emit cpp"));
        assert_eq!(code(&folder.succeeds("compile axpy.vliw")), code(&compile("axpy.vtx")));
    }
    assert!(folder.succeeds("explain axpy.ir").contains("axpy.vtx:2:"));
    folder.succeeds("check axpy.ir axpy.vliw");
}

#[test]
fn ir_as_editors_save_it_is_the_same_module() {
    let folder = Folder::with_released();
    for form in ["ir", "vliw"] {
        let clean = folder.read(&format!("sample.{form}"));
        for variant in [
            clean.replace('\n', "\r\n"),
            format!("\u{FEFF}{clean}"),
            clean.replace(' ', "\t"),
            format!("// größe ≤ ∞\n\n{}", clean.trim()),
        ] {
            folder.write(&format!("saved.{form}"), variant);
            assert_eq!(folder.succeeds(&format!("compile saved.{form} --emit {form}")), clean);
        }
    }
}

#[test]
fn the_text_is_the_only_input() {
    let folder = Folder::with_released();
    for file in ["sample.ir", "sample.vliw"] {
        folder.succeeds(&format!("compile {file} -o k.S --depfile k.d"));
        assert_eq!(folder.read("k.d"), format!("k.S: {file}\n"));
        folder.fails(&format!("compile {file} -o {file}"), 2, &["would be overwritten"]);
    }
}

#[test]
fn vliw_ir_is_only_printed() {
    let folder = Folder::with_released();
    folder.fails("compile sample.vliw --emit cpp", 2, &["only --emit asm or --emit vliw"]);
    folder.fails("compile sample.vliw -Os", 2, &["takes no -Os"]);
    folder.fails("compile sample.vliw --target ipu1", 2, &["code for ipu2, not ipu1"]);
    folder.fails("run sample.vliw", 2, &["only `compile` and `check`"]);
}

#[test]
fn a_fault_is_laid_on_the_source_that_the_text_names_or_else_on_the_text() {
    let folder = Folder::with_released();
    let edited = folder.read("sample.ir").replace("$x[%i.0]", "$x[(%i.0 + 1)]");
    folder.write("named.ir", &edited);
    let kernel = edited.split("\n\n").nth(1).unwrap();
    folder.write("alone.ir", format!("codelet_loops 1\n{kernel}"));
    for engine in ENGINES {
        let run = |file: &str| format!("run {file} --vertex Axpy --on {engine} y=[1] x=[2] a=3");
        folder.fails(&run("named.ir"), 1, &["named.ir: sample.vtx:7:9: ", "out of range"]);
        folder.fails(&run("alone.ir"), 1, &["alone.ir:10:13", "$y[%i.0] = ", "out of range"]);
    }
}

/// Each edit must be refused at the first line that it changes, and leave no output.
fn assert_refused(file: &str, edits: &[(&str, &str, &str)]) {
    let folder = Folder::with_released();
    let clean = folder.read(file);
    for (from, to, cause) in edits {
        let line = clean[..clean.find(from).expect(from)].matches('\n').count() + 1;
        folder.write(file, clean.replacen(from, to, 1));
        folder.fails(&format!("compile {file} -o out.S"), 1, &[&format!("{file}:{line}:"), cause]);
        assert!(!folder.path("out.S").exists());
    }
}

#[test]
fn edited_loop_ir_is_refused_at_its_line() {
    assert_refused(
        "sample.ir",
        &[
            ("codelet_loops 1", "codelet_loops 3", "version 3"),
            ("($a * $x", "($a ** $x", "expected an expression"),
            ("($a * $x", "(2 * $x", "type u32 where f32 is needed"),
            ("$y[%i.0] = ", "$x[%i.0] = ", "the input `x` is stored to"),
            ("%at.0 = 0", "%at.0 = %result.1", "before it is assigned"),
            ("@7:9", "@7:9:2", "there is no file 2"),
            (".. $y.len", ".. $x.len", "`x` holds no length"),
            ("[span] inout", "[one_ptr] inout", "a bare pointer needs a length"),
            ("[one_ptr; $y.len]", "[span; $y.len]", "holds its own length"),
            ("[one_ptr; $y.len]", "[one_ptr; $x.len]", "`x` holds no length"),
            ("[delta_elements][", "[span][", "both levels"),
            ("scaled_ptr128", "scaled_ptr64", "does not exist on ipu2"),
            ("align 16", "align 8", "must be from 16"),
            ("(position: f32[2] at 0, mass: f32 at 8, kind: u16 at 12)", "()", "has no members"),
            ("grain 2", "grain 2147483648", "at most 64 trips"),
            ("vertex Totals", "vertex Axpy", "exported twice"),
            ("\"find_i16\"", "\"find me\"", "neither a C++ class name nor a C identifier"),
            ("%at.0 = 0", "%at.0 = worker_id", "one worker has no `worker_id`"),
        ],
    );
}

#[test]
fn a_broken_convention_is_refused_at_its_function() {
    let folder = Folder::with_released();
    let clean = folder.read("sample.ir");
    let heading = clean.lines().position(|line| line.starts_with("function")).unwrap() + 1;
    for (from, to, cause) in [
        ("(main 9)", "(main 8)", "two uses for `$m8`"),
        ("(main 9)", "(main 12)", "has no `$m12`"),
        ("(main 9)", "(stack 0)", "has no stack word 0"),
        ("(main 9)", "(aux 0)", "floats travel in"),
        ("(main 9)", "()", "`n` needs a home"),
        ("3 .. 7", "3 .. 70", "the scratch area"),
        ("u32 main 0", "u32 main 4", "cannot be returned in `$m4`"),
    ] {
        folder.write("sample.ir", clean.replacen(from, to, 1));
        folder.fails("compile sample.ir", 1, &[&format!("sample.ir:{heading}:"), cause]);
    }
}

#[test]
fn edited_vliw_ir_is_refused_at_its_line() {
    assert_refused(
        "sample.vliw",
        &[
            ("vliw 1", "vliw 3", "version 3"),
            ("target ipu2\n", "", "expected `target`"),
            ("add $m7, $m11, 11", "add $m7, $m11, $a0", "`add` cannot take"),
            ("brnz $m5, .L3", "brnz $m5, .L99", ".L99 is not defined"),
            ("setzi $m0, 0  ", "setzi $mvertex_base, 0", "cannot be written"),
            ("function find_i16", "function __runCodelet_Axpy", "defined twice"),
            ("link=7", "link=77", "has no `$m77`"),
            ("br $m7", "exitz $mzero", "must return"),
        ],
    );
}

/// Every seventh word in turn becomes a number at an edge, nothing, or another word of the text.
#[test]
fn no_damage_to_loop_ir_panics_or_breaks_the_compiler() {
    let folder = Folder::with_released();
    let clean = folder.read("sample.ir");
    let mut accepted = 0;
    for kernel in clean.split("\n\n").skip(1) {
        let words: Vec<&str> = kernel.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').collect();
        for at in (0..words.len()).step_by(7) {
            let mark = words[at].trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
            for word in [format!("0{mark}"), format!("4294967295{mark}"), String::new(), words[at / 2].into()] {
                let text = format!("codelet_loops 1\n{}{word}{}", words[..at].concat(), words[at + 1..].concat());
                folder.write("damaged.ir", &text);
                let path = folder.path("damaged.ir");
                let compiled = catch_unwind(|| codelet::Options::new().compile_file(path)?.assembly());
                match compiled.unwrap_or_else(|_| panic!("on:\n{text}")).map_err(|error| error.to_string()) {
                    Ok(_) => accepted += 1,
                    Err(error) => assert!(error.contains("damaged.ir:") && !error.contains("internal"), "{error}"),
                }
            }
        }
    }
    assert!(accepted > 20, "{accepted}");
}
