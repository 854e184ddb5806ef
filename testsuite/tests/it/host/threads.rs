//! Large shared loops on several threads.

use std::num::NonZero;

use codelet_backend_native::Cpu;
use codelet_backend_native::host::Compiled;
use codelet_compiler::host::prepare;
use codelet_ir::arguments::{FaultKind, borrow};
use codelet_testsuite::case::Fill;

use super::{Ending, fields, run};
use crate::support::program;

const LENGTH: u32 = 800_003;

/// How many threads ran when three were allowed, and the ending, which must be the interpreter's.
fn on_three_threads(fields_and_body: &str) -> (usize, Ending) {
    let program = program(&format!("vertex Large(n: u32, {fields_and_body}"));
    let kernel = program.kernel(0);
    let native = Compiled::new(prepare(kernel), Cpu::best().unwrap()).unwrap().with_threads(NonZero::new(3).unwrap());
    let mut fields = fields(kernel, LENGTH, 0, &Fill::Random, 1);
    let ending = run(kernel, Some(&native), &fields, false);
    assert!(ending == run(kernel, None, &fields, false), "{fields_and_body}");
    (native.threads(&borrow(&mut fields)), ending)
}

#[test]
fn threads_share_a_large_loop_and_flush_subnormals_too() {
    let source = "y: inout [f32; n]) { parallel for i in 0..n { y[i] = y[i] * 1e-38 * 1e30; } }";
    assert!(matches!(on_three_threads(source), (3, Ok(_))));
}

#[test]
fn draws_and_partial_sums_do_not_depend_on_the_threads() {
    for source in [
        "y: out [f32; n] align 8) { parallel for i in 0..n { y[i] = uniform_centred(); } }",
        "x: in [f32; n] align 8, sums: out [f32; WORKERS]) { sums[worker_id()] = parallel sum(x); }",
    ] {
        assert!(on_three_threads(source).1.is_ok());
    }
}

#[test]
fn a_fault_in_the_last_share_is_reported() {
    let (threads, ending) = on_three_threads("y: inout [u32; n]) { parallel for i in 0..n { y[i + 1] = i; } }");
    let kind = FaultKind::Index { array: "y".into(), index: LENGTH, len: LENGTH };
    assert_eq!((threads, ending.unwrap_err().kind), (3, kind));
}

#[test]
fn a_loop_that_is_not_shared_has_one_thread() {
    assert!(matches!(on_three_threads("y: inout [u32; n]) { for i in 1..n { y[i] += y[i - 1]; } }"), (1, Ok(_))));
}
