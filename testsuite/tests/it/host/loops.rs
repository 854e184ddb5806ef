//! Loops of many shapes, at every length up to a few vectors: their results, their faults and their step limit.

use codelet_compiler::host::prepare;
use codelet_ir::arguments::{self, FaultKind};
use codelet_testsuite::case::Fill;

use super::{Levels, fields};
use crate::support::{for_each, program};

#[test]
fn every_shape_of_loop_ends_as_in_the_interpreter() {
    let program = program(include_str!("loops.vtx"));
    let names: Vec<&str> = program.module.kernels.iter().map(|kernel| kernel.signature.name.as_str()).collect();
    for_each(&names, |name| {
        let levels = Levels::of(program.kernel(program.find(name).unwrap()));
        let mut successes = 0;
        for n in (0..70).chain([127, 128, 129, 255, 300, 1537, 3100]) {
            let fill = if n % 3 == 0 { Fill::Special } else { Fill::Random };
            for k in [n % 5, [7, 8, 9, 16, 33, 64][n as usize % 6]] {
                successes += u32::from(levels.agree(&fields(levels.kernel, n, k, &fill, n), false).is_ok());
            }
        }
        assert!(successes > 30, "{name} ran to its end only {successes} times");
        let is_wide = prepare(levels.kernel).plans.values().any(|plan| plan.wide.is_some());
        assert!(is_wide || !name.starts_with("Wide"), "{name} has no vector code");
    });
}

#[test]
fn a_loop_that_outlasts_the_step_limit_is_stopped() {
    let program = program(
        "vertex Endless(y: out [u32; n], n: u32) { while n > 0 { y[0] = 1; } }
        vertex Long(y: out [u32; n], n: u32) { for _ in 0..4000000000u32 { for i in 0..n { y[i] = i; } } }",
    );
    for kernel in &program.module.kernels {
        for (_, native) in Levels::of(kernel).compiled {
            let mut fields = fields(kernel, 100, 0, &Fill::Random, 0);
            let mut options = arguments::Options { step_limit: Some(5000), ..Default::default() };
            let fault = native.run(&mut arguments::borrow(&mut fields), &mut options).unwrap_err();
            assert_eq!(fault.kind, FaultKind::StepLimit(5000));
        }
    }
}
