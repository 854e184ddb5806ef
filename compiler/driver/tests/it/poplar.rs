//! The worked project of `testsuite/poplar`, on the stand-in for the SDK, and what Poplar needs of symbols and traps.

use std::path::Path;
use std::process::Command;

use crate::support::Folder;

const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testsuite/poplar");

#[test]
#[ignore = "needs CMake and a C++ compiler"]
fn the_worked_project_builds_and_runs() {
    let (folder, binaries) = (Folder::new(), Path::new(env!("CARGO_BIN_EXE_codelet")).parent().unwrap());
    let run = |program: &Path, words: &[&str]| {
        let printed = folder.execute(Command::new(program).args(words));
        assert_eq!(printed.status, Some(0), "{}{}", printed.stdout, printed.stderr);
        printed.stdout
    };
    let (sdk, codelet) =
        (format!("-DCMAKE_PREFIX_PATH={PROJECT}/stand_in"), format!("-DCMAKE_PROGRAM_PATH={}", binaries.display()));
    run(Path::new("cmake"), &["-S", PROJECT, "-B", "build", &sdk, &codelet, "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"]);
    run(Path::new("cmake"), &["--build", "build"]);

    std::fs::copy(format!("{PROJECT}/scaled_add.vtx"), folder.path("scaled_add.vtx")).unwrap();
    let ones = vec!["1"; 250].join(",");
    let slots =
        folder.json(&format!("run scaled_add.vtx --traps y=[{ones}] x=[{ones}] scale=0.5"))["slots"].as_u64().unwrap();
    assert_eq!(run(&folder.path("build/host"), &[]), format!("y = [1, 1.5, ..., 500.5], in {} cycles\n", 6 * slots));
}

#[test]
fn a_record_made_under_the_former_symbol_still_opens() {
    let folder = Folder::new();
    folder.write("k.vtx", "vertex v<T>(y: out T) { y = 1; } export v<i16> as \"my_ns::scaled_add<short int>\";");
    let (symbol, former) = ("__runCodelet_my_ns__scaled_add___short", "__runCodelet_my___ns__scaled___add___short_int");
    assert!(folder.succeeds("compile k.vtx").contains(&format!("\n{symbol}:")));
    folder.succeeds("compile k.vtx -o k.S");
    folder.succeeds("compare k.vtx --against k.S --record k.json");
    folder.write("former.json", folder.read("k.json").replace(symbol, former));
    folder.succeeds(&format!("compare k.vtx --golden former.json --vertex {former}"));
}

#[test]
fn traps_are_compiled_for_run_and_compare() {
    let folder = Folder::new();
    std::fs::copy(format!("{PROJECT}/../faults/guarded_overflow.vtx"), folder.path("k.vtx")).unwrap();
    folder.fails("run k.vtx --on sim --traps x=[3,1e30]", 0, &["y = [9.0, 0.0]"]);
    folder.succeeds("compile k.vtx -o fast.S");
    folder.succeeds("compile k.vtx --traps -o careful.S");
    folder.fails("run k.vtx --traps --asm fast.S x=[3,1e30]", 1, &["trap: overflow"]);
    folder.write(
        "k.cases.json",
        r#"{"version": 1, "generated": true, "cases": [{"name": "big", "fields": {"x": [3, 1e30]}}]}"#,
    );
    folder.succeeds("compare k.vtx --traps --against careful.S");
    folder.fails(
        "compare k.vtx --traps --against fast.S --case big",
        1,
        &["the original is at fault", "--case big --traps"],
    );
    folder.fails("compile k.vtx --traps --target host -o k.o", 2, &["--traps needs"]);
}
