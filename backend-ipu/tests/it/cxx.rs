//! Builds and runs C++ against the stand-in Poplar headers beside this file.

use std::process::Command;

/// What the program prints, or `None` where there is no C++ compiler.
pub fn run_cpp(program: &str, flags: &[&str]) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    let (source, binary) = (folder.path().join("main.cpp"), folder.path().join("main"));
    std::fs::write(&source, program).unwrap();
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++11", "-Wall", "-Wextra", "-Werror", "-Wno-attributes", "-I"]);
    compiler
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../backend-ipu/tests/it/include"))
        .args(flags)
        .arg(&source)
        .arg("-o")
        .arg(&binary);
    let Ok(compiled) = compiler.output() else {
        // Written past the test harness, which would hide it.
        std::io::Write::write_all(&mut std::io::stderr(), b"skipped: there is no C++ compiler\n").unwrap();
        return None;
    };
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    Some(String::from_utf8(Command::new(binary).output().unwrap().stdout).unwrap())
}
