//! Object files and their header, linked with a C program.

use std::process::Command;

use codelet_backend_native::Cpu;
use codelet_backend_native::host::{Platform, header, object};
use codelet_compiler::host::prepare;
use codelet_ir::arith::Generator;
use codelet_ir::wide::Program;

use crate::support::{path, program};

fn prepared(source: &str) -> Vec<Program> {
    program(source).module.kernels.iter().map(prepare).collect()
}

/// `compiler` and `runner` are commands with their first arguments.
fn link_and_run(platform: &Platform, compiler: &[&str], runner: &[&str]) {
    let (folder, programs) = (tempfile::tempdir().unwrap(), prepared(include_str!("caller.vtx")));
    std::fs::write(folder.path().join("kernels.o"), object(&programs, platform).unwrap()).unwrap();
    std::fs::write(folder.path().join("kernels.h"), header(&programs).unwrap()).unwrap();
    let succeed = |words: &[&str]| {
        let output = Command::new(words[0]).args(&words[1..]).current_dir(&folder).output().expect(words[0]);
        let messages = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.success() && messages.is_empty(),
            "{platform:?}: {words:?}: {}\n{messages}",
            output.status
        );
        String::from_utf8(output.stdout).unwrap()
    };
    let [caller, binary] =
        [path("tests/it/host/caller.c"), folder.path().join("caller")].map(|path| path.display().to_string());
    succeed(
        &[compiler, &["-Wall", "-Wextra", "-I.", &caller, "-x", "none", "kernels.o", "-lm", "-o", &binary]].concat(),
    );
    assert_eq!(succeed(&[runner, &[&binary]].concat()), format!("{}\n", Generator::for_workers(7)[0].bits() as u32));
}

#[test]
fn c_calls_the_object_of_every_level() {
    for cpu in Cpu::available() {
        link_and_run(&Platform::new("host", Some(cpu)).unwrap(), &["cc"], &[]);
    }
}

#[test]
#[ignore = "needs a C++ compiler"]
fn the_header_is_also_cpp() {
    link_and_run(&Platform::new("host", None).unwrap(), &["c++", "-std=c++17", "-x", "c++"], &[]);
}

#[test]
#[ignore = "needs aarch64-linux-gnu-gcc and qemu-aarch64"]
fn the_aarch64_object_runs_under_qemu() {
    let platform = Platform::new("aarch64-unknown-linux-gnu", None).unwrap();
    link_and_run(&platform, &["aarch64-linux-gnu-gcc", "-static"], &["qemu-aarch64"]);
}

#[test]
fn every_loop_compiles_for_every_platform() {
    let programs = prepared(include_str!("loops.vtx"));
    let (elf, mach_o) = (b"\x7FELF", b"\xCF\xFA\xED\xFE");
    // The format, and where in it the processor is named.
    for (triple, cpu, magic, (at, processor)) in [
        ("x86_64-unknown-linux-gnu", Some(Cpu::Avx512), elf, (18, 62)),
        ("x86_64-apple-darwin", None, mach_o, (4, 7)),
        ("aarch64-apple-darwin", None, mach_o, (4, 12)),
    ] {
        let bytes = object(&programs, &Platform::new(triple, cpu).unwrap()).unwrap();
        assert!(bytes.starts_with(magic) && bytes[at] == processor, "{triple}");
    }
}

#[test]
fn what_cannot_be_an_object_is_refused() {
    for (triple, cpu, cause) in [
        ("riscv64gc-unknown-linux-gnu", None, "not a triple for x86_64 or aarch64"),
        ("x86_64-pc-windows-msvc", None, "on Linux or macOS"),
        ("aarch64-apple-darwin", Some(Cpu::Avx2), "`avx2` is no level of aarch64"),
    ] {
        assert!(Platform::new(triple, cpu).unwrap_err().to_string().contains(cause), "{triple}");
    }
    let error = header(&prepared("vertex double(y: out f32) { y = 2.0; }")).unwrap_err();
    assert_eq!(error.to_string(), "`double` cannot be the name of a C function; rename it");
}
