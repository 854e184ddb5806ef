//! The larger kernels of `kernels/examples/`, each against a textbook implementation that shares nothing with it.
//!
//! The engines must agree bit for bit. The references work in `f64`, so floats get a tolerance against those alone.

mod attention;
mod gelu;
mod histogram;
mod householder;
mod jacobi_rotation;
mod lattice_boltzmann;
mod layer_norm;
mod linear_gelu;
mod rotary_embedding;
mod smith_waterman;
mod softmax;
mod sparse_product;

use codelet_compiler::tile::Options;
use codelet_ir::target::Target;
use codelet_runtime::program::Program;
use codelet_testsuite::compare::Comparison;
use codelet_testsuite::random::Lcg;
use serde_json::Value;

use crate::support::{Values, agreed, case, kernel_file};

/// An example compiled for speed, for size, and for the first generation.
struct Example([Program; 3]);

impl Example {
    fn new(name: &str) -> Example {
        let builds = [(Target::Ipu2, false), (Target::Ipu2, true), (Target::Ipu1, false)];
        Example(builds.map(|(target, optimise_for_size)| {
            let program = kernel_file(&format!("examples/{name}"), Options { target, optimise_for_size, traps: false });
            assert!(program.report.diagnostics.is_empty(), "{}", program.report.to_text(false));
            program
        }))
    }

    /// The outputs, which every engine of every build must give.
    #[track_caller]
    fn run(&self, kernel: &str, fields: Value) -> Values {
        let case = case(fields);
        let [fast, small, first] =
            self.0.each_ref().map(|program| agreed(Comparison::new(program, program.find(kernel).unwrap()), &case));
        assert!(fast == small && fast == first, "the builds of {kernel} differ");
        fast
    }
}

/// Multiples of 1/256 in `-limit..limit`. Up to a limit of 8 they are exact in `f16`.
fn numbers(random: &mut Lcg, count: usize, limit: u32) -> Vec<f64> {
    (0..count).map(|_| f64::from(random.below(512 * limit)) / 256.0 - f64::from(limit)).collect()
}

fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(actual.len(), expected.len());
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((actual - expected).abs() <= tolerance, "value {index} is {actual}, and the reference has {expected}");
    }
}
