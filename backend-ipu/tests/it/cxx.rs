//! Builds and runs C++ against the stand-in for the Poplar SDK, in `testsuite/poplar/stand_in`.

use std::fs::File;
use std::process::Command;

pub const COMPILERS: [&str; 2] = ["g++", "clang++"];

/// What the program prints, which must be the same from both compilers.
pub fn run_cpp(program: &str, flags: &[&str]) -> String {
    let [first, second] = COMPILERS.map(|compiler| String::from_utf8(run_with(compiler, program, flags, &[])).unwrap());
    assert_eq!(first, second);
    first
}

pub fn run_with(compiler: &str, program: &str, flags: &[&str], input: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let [source, binary, given] = ["main.cpp", "main", "input"].map(|name| folder.path().join(name));
    std::fs::write(&source, program).unwrap();
    std::fs::write(&given, input).unwrap();
    let mut command = Command::new(compiler);
    command.args(["-std=c++11", "-Wall", "-Wextra", "-Werror", "-I"]);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../testsuite/poplar/stand_in/include"));
    let compiled = command.args(flags).arg(&source).arg("-o").arg(&binary).output().expect(compiler);
    assert!(compiled.status.success(), "{:.4000}", String::from_utf8_lossy(&compiled.stderr));
    Command::new(binary).stdin(File::open(given).unwrap()).output().unwrap().stdout
}
