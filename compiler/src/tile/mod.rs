//! Loop IR to VLIW IR.

mod build;
mod lower;
mod matrix;
pub mod mir;
mod optimise;
mod pack;
mod patterns;
mod phases;
#[cfg(test)]
mod planted;
mod prepare;
mod report;
pub mod schedule;
mod shape;
mod written;

pub use report::{KernelReport, LoopReport};

use crate::analysis::nesting;
use codelet_ir::signature::Signature;
use codelet_ir::target::Target;
use codelet_ir::types::Position;
use codelet_ir::{loops, vliw};

/// A larger kernel is scheduled only once.
const MOST_VALUES_TO_RETRY: usize = 3000;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub target: Target,
    pub optimise_for_size: bool,
    /// Whether the code must raise no floating-point exception that the source would not.
    pub traps: bool,
}

#[derive(Clone, Debug)]
pub struct Compiled {
    pub module: vliw::Module,
    /// One for each function of `module`.
    pub reports: Vec<KernelReport>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The kernel cannot be compiled for the tile as it is written.
    #[error("{message}")]
    Refused { message: String, at: Position },
    /// A fault of the compiler's own, which a check caught. `reproducer` is the code that it was working on.
    #[error("internal compiler error: {message}")]
    Internal { message: String, at: Position, reproducer: String },
}

/// Compiles every kernel that has a body.
pub fn compile(module: &loops::Module, options: &Options) -> Result<Compiled, Error> {
    let (mut functions, mut reports) = (Vec::new(), Vec::new());
    for kernel in module.kernels.iter().filter(|kernel| kernel.body.is_some()) {
        let compiled = compile_kernel(kernel, options)?;
        functions.push(compiled.function);
        reports.push(compiled.report);
    }
    let module = vliw::Module { target: options.target, files: module.files.clone(), functions };
    vliw::verify(&module).map_err(|error| Error::Internal {
        message: error.to_string(),
        at: Position::default(),
        reproducer: module.to_string(),
    })?;
    Ok(Compiled { module, reports })
}

/// The Loop IR that `compile` lowers, after the middle end.
pub fn optimised_loops(module: &loops::Module, options: &Options) -> loops::Module {
    let kernels = module.kernels.iter().map(|kernel| prepare::prepare(kernel, options));
    loops::Module { files: module.files.clone(), kernels: kernels.collect() }
}

/// The text of the optimised machine IR from which `compile` makes each kernel.
pub fn machine_ir(module: &loops::Module, options: &Options) -> Result<String, Error> {
    let mut texts = Vec::new();
    for kernel in module.kernels.iter().filter(|kernel| kernel.body.is_some()) {
        texts.push(format!("kernel {}\n{}", kernel.signature.export, compile_kernel(kernel, options)?.optimised));
    }
    Ok(texts.join("\n"))
}

struct CompiledKernel {
    optimised: mir::Function,
    function: vliw::Function,
    report: KernelReport,
}

fn compile_kernel(kernel: &loops::Kernel, options: &Options) -> Result<CompiledKernel, Error> {
    verify_loops(kernel, "the front end")?;
    let mut prepared = prepare::prepare(kernel, options);
    verify_loops(&prepared, "the middle end")?;
    let mut phases = phases::outline(&mut prepared, options.target);
    let (function, notes) = lower::lower(&prepared, &mut phases, options);
    verify(&function, "lowering", &kernel.signature, options)?;
    let attempt = |reach: u32| {
        let optimised = optimise::optimise(function.clone(), options, reach);
        verify(&optimised, "the optimiser", &kernel.signature, options)?;
        Ok((schedule::schedule(&optimised, &kernel.signature, options)?, optimised))
    };
    // What is moved out of a loop holds a register throughout it, so where they run out, less may be better.
    let (mut best, mut optimised) = attempt(u32::MAX)?;
    let is_small = function.classes.len() <= MOST_VALUES_TO_RETRY;
    for reach in (1..nesting(prepared.body.as_deref().unwrap_or_default()).min(4)).rev().filter(|_| is_small) {
        if best.spills == 0 {
            break;
        }
        match attempt(reach) {
            Ok(other) if other.0.cost < best.cost => (best, optimised) = other,
            Ok(_) | Err(Error::Refused { .. }) => {}
            Err(internal) => return Err(internal),
        }
    }
    if kernel.signature.kind.is_supervised() {
        best = phases::link(best, phases, &kernel.signature)?;
    }
    let report = KernelReport::new(&kernel.signature, &notes, &best);
    Ok(CompiledKernel { optimised, function: best.function, report })
}

fn verify_loops(kernel: &loops::Kernel, stage: &str) -> Result<(), Error> {
    loops::verify(kernel).map_err(|error| Error::Internal {
        message: format!("{stage} made {error}"),
        at: error.at,
        reproducer: loops::Module { files: Vec::new(), kernels: vec![kernel.clone()] }.to_string(),
    })
}

fn verify(function: &mir::Function, stage: &str, signature: &Signature, options: &Options) -> Result<(), Error> {
    mir::verify(function, options.target).map_err(|error| Error::Internal {
        message: format!("{stage} made bad machine IR for `{}`: {error}", signature.name),
        at: signature.at,
        reproducer: function.to_string(),
    })
}
