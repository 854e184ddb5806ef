//! Builds and runs C++ against the stand-in Poplar headers beside this file.

use std::process::Command;

/// What the program prints.
pub fn run_cpp(program: &str, flags: &[&str]) -> String {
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
    let compiled = compiler.output().expect("there is a C++ compiler");
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    String::from_utf8(Command::new(binary).output().unwrap().stdout).unwrap()
}
