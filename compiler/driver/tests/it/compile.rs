//! `compile`.

use crate::support::{AXPY, Folder};

#[test]
fn every_form_is_written_to_a_file_or_to_standard_output() {
    let folder = Folder::new();
    for (emit, mark) in [
        ("asm", ".globl __runCodelet_Axpy"),
        ("cpp", "isExternalCodelet"),
        ("ir", "Axpy"),
        ("mir", "kernel Axpy"),
        ("vliw", "rpt"),
    ] {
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
fn host_forms_need_a_host_target_and_tile_forms_a_tile() {
    let folder = Folder::new();
    folder.succeeds("compile axpy.vtx --target aarch64-unknown-linux-gnu -o axpy.o");
    let object = std::fs::read(folder.path("axpy.o")).unwrap();
    // The machine field of an ELF header, in which 183 is AArch64.
    assert!(object.starts_with(b"\x7fELF") && object[18] == 183);
    let header = folder.succeeds("compile axpy.vtx --target host --emit header");
    assert!(header.contains("int32_t Axpy(float *y, uint32_t y_len, const float *x, float a);"), "{header}");
    assert!(folder.succeeds("compile axpy.vtx --target host --emit clif").contains("function "));
    folder.fails("compile axpy.vtx --emit obj", 2, &["--target host"]);
    folder.fails("compile axpy.vtx --target host --emit cpp", 2, &["--target ipu2"]);
}
