//! What the JIT leaves behind in its process.

use std::hint::black_box;
use std::process::Command;

use codelet_backend_native::Cpu;
use codelet_backend_native::host::Compiled;
use codelet_compiler::host::prepare;
use codelet_ir::arguments::{Data, Options, borrow};
use codelet_testsuite::case::Fill;

use super::{Levels, fields};
use crate::support::program;

fn keeps_subnormals() -> bool {
    (black_box(f32::MIN_POSITIVE) / black_box(4.0)).to_bits() != 0
}

#[test]
fn the_float_mode_is_restored_after_a_run_after_a_fault_and_for_a_print() {
    let program = program("vertex Show(y: inout [f32; n], n: u32) { y[0] *= 0.5; print(y[0]); }");
    for (_, native) in Levels::of(program.kernel(0)).compiled {
        for n in [0, 1] {
            let mut in_print = Vec::new();
            let mut print = |_: &str| in_print.push(keeps_subnormals());
            let mut fields = fields(program.kernel(0), n, 0, &Fill::Random, 0);
            let result =
                native.run(&mut borrow(&mut fields), &mut Options { print: Some(&mut print), ..Options::default() });
            assert_eq!((result.is_ok(), in_print, keeps_subnormals()), (n == 1, vec![true; n as usize], true));
        }
    }
}

#[test]
fn generated_code_flushes_subnormals_before_and_after_a_print() {
    let program = program("vertex Halve(y: inout [f32; 2]) { y[0] *= 0.5; print(y[0]); y[1] *= 0.5; }");
    for (_, native) in Levels::of(program.kernel(0)).compiled {
        let mut fields = [Data::Vector(f32::MIN_POSITIVE.to_le_bytes().repeat(2))];
        let mut print = |_: &str| assert!(keeps_subnormals());
        native.run(&mut borrow(&mut fields), &mut Options { print: Some(&mut print), ..Options::default() }).unwrap();
        assert_eq!(fields, [Data::Vector(vec![0; 8])]);
    }
}

/// Other tests would change the size of this process, so the test runs again in one of its own.
#[test]
#[cfg(target_os = "linux")]
fn compiling_again_and_again_does_not_grow_the_process() {
    const ALONE: &str = "CODELET_TEST_ALONE";
    const COMPILES: usize = 10_000;
    if std::env::var_os(ALONE).is_none() {
        let mut alone = Command::new(std::env::current_exe().unwrap());
        let output = alone.args(["--exact", std::thread::current().name().unwrap()]).env(ALONE, "1").output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        return assert!(text.contains("1 passed"), "{text}");
    }
    let program = program("vertex Fill(y: out [u8; 64]) { for i in 0..64 { y[i] = 1; } }");
    let pages_after = |compiles| {
        (0..compiles).for_each(|_| drop(Compiled::new(prepare(program.kernel(0)), Cpu::best().unwrap()).unwrap()));
        let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
        sizes.split(' ').nth(1).unwrap().parse::<usize>().unwrap()
    };
    let (before, after) = (pages_after(50), pages_after(COMPILES));
    // Code that stayed would take a page or more each time.
    assert!(after < before + COMPILES / 100, "{before} resident pages became {after}");
}
