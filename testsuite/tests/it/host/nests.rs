//! Nests, gathers and divisions in lanes: which of them get a plan, and that each ends as it does in the interpreter.

use codelet_compiler::host::prepare;
use codelet_ir::arguments::{self, Data, FaultKind};
use codelet_ir::loops::{BinaryOp, Kernel};
use codelet_ir::wide::{Op, Wide};
use codelet_testsuite::case::Fill;

use super::{Levels, fields};
use crate::support::{for_each, program};

/// Whether the kernel gets the transformation with which its name starts, once any `No` is taken off.
fn is_transformed(kernel: &Kernel, name: &str) -> bool {
    let program = prepare(kernel);
    let any = |test: fn(&Wide) -> bool| program.plans.values().filter_map(|plan| plan.wide.as_ref()).any(test);
    let divides = |wide: &Wide| wide.needed_nodes().any(|node| matches!(node.op, Op::Binary(BinaryOp::Div, ..)));
    let claims = [
        ("Columns", any(|wide| !wide.loops.is_empty())),
        ("Gather", any(|wide| !wide.tables.is_empty())),
        ("Sparse", any(|wide| wide.streams.iter().any(|stream| stream.is_sparse))),
        ("Jump", any(Wide::has_jumps)),
        ("Divide", any(divides)),
        ("Unchecked", !program.in_range.is_empty()),
    ];
    claims.into_iter().find(|(start, _)| name.starts_with(start)).expect("the name makes a claim").1
}

#[test]
fn nests_get_the_plans_that_their_names_claim() {
    let program = program(include_str!("nests.vtx"));
    let is_wrong = |kernel: &&Kernel| {
        let name = &kernel.signature.name;
        is_transformed(kernel, name.trim_start_matches("No")) == name.starts_with("No")
    };
    let wrong: Vec<_> = program.module.kernels.iter().filter(is_wrong).map(|kernel| &kernel.signature.name).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn every_nest_ends_as_in_the_interpreter() {
    let program = program(include_str!("nests.vtx"));
    let names: Vec<&str> = program.module.kernels.iter().map(|kernel| kernel.signature.name.as_str()).collect();
    for_each(&names, |name| {
        let levels = Levels::of(program.kernel(program.find(name).unwrap()));
        let (mut successes, mut faults) = (0, 0);
        for n in (0..36).chain([47, 63, 64, 65, 99, 127, 131, 270]) {
            let fill = if n % 3 == 0 { Fill::Special } else { Fill::Random };
            for k in [n % 5, [5, 6, 7, 9, 17, 35][n as usize % 6]] {
                let ending = levels.agree(&fields(levels.kernel, n, k, &fill, n), false);
                *if ending.is_ok() { &mut successes } else { &mut faults } += 1;
            }
        }
        assert!(successes >= 10, "{name} ran to its end only {successes} times");
        assert!(faults >= 5 || !name.ends_with("Faults"), "{name} faulted only {faults} times");
    });
}

#[test]
fn division_in_lanes_is_exact_around_every_multiple() {
    let program = program(
        "vertex Unsigned(x: inout [u32; n], n: u32, k: u32) { for i in 0..n { x[i] /= k; } }
        vertex Signed(x: inout [i32; n], n: u32, k: u32) { for i in 0..n { x[i] %= i32(k); } }",
    );
    let near_powers = (0..32).flat_map(|power| [-1, 0, 1].map(|by| (1u32 << power).wrapping_add_signed(by)));
    let divisors: Vec<u32> = near_powers.chain([7, 10, 641, 6_700_417, 400_000_009]).collect();
    for kernel in &program.module.kernels {
        let levels = Levels::of(kernel);
        for divisor in divisors.iter().flat_map(|&size| [size, size.wrapping_neg()]).filter(|&divisor| divisor != 0) {
            let multiples = (0..=64).map(|part| (u32::MAX / 64 * part + 63) / divisor * divisor);
            let near = multiples.flat_map(|multiple| [-1, 0, 1].map(|by| multiple.wrapping_add_signed(by)));
            let x: Vec<u8> = near.chain([1 << 31; 13]).flat_map(u32::to_le_bytes).collect();
            let n = Data::Member(x.len() as u32 / 4);
            assert!(levels.agree(&[Data::Vector(x), n, Data::Member(divisor)], false).is_ok());
        }
    }
}

#[test]
fn the_inner_loops_of_columns_count_as_steps() {
    let program = program(include_str!("nests.vtx"));
    let kernel = program.kernel(program.find("ColumnsSummed").unwrap());
    for (_, native) in Levels::of(kernel).compiled {
        let ending = |limit| {
            let mut options = arguments::Options { step_limit: Some(limit), ..Default::default() };
            let mut fields = fields(kernel, 64, 50, &Fill::Random, 0);
            native.run(&mut arguments::borrow(&mut fields), &mut options).err().map(|fault| fault.kind)
        };
        assert_eq!(ending(3000), Some(FaultKind::StepLimit(3000)));
        assert_eq!(ending(3300), None);
    }
}
