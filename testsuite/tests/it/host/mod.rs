//! Engine `host` at every level that this machine has, against the reference interpreter.

mod loops;
mod nests;
mod object;
mod operations;
mod process;
mod threads;

use codelet_backend_native::Cpu;
use codelet_backend_native::host::Compiled;
use codelet_compiler::host::prepare;
use codelet_ir::arguments::{self, Data, Fault};
use codelet_ir::arith::Generator;
use codelet_ir::interp;
use codelet_ir::loops::Kernel;
use codelet_runtime::engine::Output;
use codelet_testsuite::case::{Case, FieldSpec, Fill};
use codelet_testsuite::difference;

/// The fields and the generators after a run.
type Ending = Result<(Output, [Generator; 6]), Fault>;

/// Data for a kernel whose lengths follow from its member `n`. Any `k` is given, and the rest comes from `fill`.
fn fields(kernel: &Kernel, n: u32, k: u32, fill: &Fill, seed: u32) -> Vec<Data> {
    let specs = kernel.signature.fields.iter().map(|field| {
        let spec = match field.name.as_str() {
            "n" => f64::from(n).into(),
            "k" => f64::from(k).into(),
            _ => FieldSpec { fill: Some(fill.clone()), ..FieldSpec::default() },
        };
        (field.name.clone(), spec)
    });
    Case { seed, fields: specs.collect(), ..Case::default() }.build(&kernel.signature).unwrap().0
}

/// Without `native`, runs the interpreter.
fn run(kernel: &Kernel, native: Option<&Compiled>, fields: &[Data], nan_on_overflow: bool) -> Ending {
    let (mut fields, mut options) = (fields.to_vec(), arguments::Options { nan_on_overflow, ..Default::default() });
    let outcome = match native {
        Some(native) => native.run(&mut arguments::borrow(&mut fields), &mut options)?,
        None => interp::run(kernel, &mut arguments::borrow(&mut fields), &mut options)?,
    };
    Ok((Output::new(fields, outcome), options.generators))
}

/// A kernel's code for each level.
struct Levels<'k> {
    kernel: &'k Kernel,
    compiled: Vec<(Cpu, Compiled)>,
}

impl Levels<'_> {
    fn of(kernel: &Kernel) -> Levels<'_> {
        let compile = |cpu| (cpu, Compiled::new(prepare(kernel), cpu).unwrap_or_else(|error| panic!("{cpu}: {error}")));
        Levels { kernel, compiled: Cpu::available().into_iter().map(compile).collect() }
    }

    /// Every level must end as the interpreter does, whose ending is returned.
    #[track_caller]
    fn agree(&self, fields: &[Data], nan_on_overflow: bool) -> Ending {
        let (signature, expected) = (&self.kernel.signature, run(self.kernel, None, fields, nan_on_overflow));
        for (cpu, native) in &self.compiled {
            let members: Vec<_> = fields.iter().filter(|data| matches!(data, Data::Member(_))).collect();
            let place = format!("{} on {cpu} with {members:x?}", signature.name);
            match (&expected, run(self.kernel, Some(native), fields, nan_on_overflow)) {
                (Ok((expected, _)), Ok(_)) if expected.unspecified.is_some() => {}
                (Ok(expected), Ok(actual)) => {
                    assert_eq!(difference::first(signature, &expected.0, &actual.0, None), None, "{place}");
                    assert_eq!(expected.1, actual.1, "the generators of {place}");
                }
                (expected, actual) => assert_eq!(expected.as_ref().err(), actual.as_ref().err(), "{place}"),
            }
        }
        expected
    }
}
