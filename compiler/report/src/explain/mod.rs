//! Explains a kernel's speed on some inputs: where the time goes, what limits each loop, and what would save some.

mod advice;
mod changes;
mod inputs;
pub mod json;
pub mod text;

use std::collections::BTreeMap;

use codelet_compiler::tile::{KernelReport, LoopReport};
use codelet_ir::types::Position;
use codelet_runtime::engine::{Failure, Settings};
use codelet_runtime::program::Program;
use codelet_testsuite::case;

pub use inputs::Input;

use crate::usage::{LineUse, Unit, Usage, section_start};
use advice::Suggestion;

pub struct Explanation {
    report: KernelReport,
    workers: u32,
    unit: Unit,
    /// Each with its description.
    inputs: Vec<(Input, String)>,
    /// If the inputs are made up, the loops that they do not reach.
    idle: Option<Vec<Position>>,
    usage: Usage,
    lines: BTreeMap<(u32, u32), LineUse>,
    /// For each of the report's loops, if any worker ran it.
    loops: Vec<Option<LoopUse>>,
    /// `None` if there is no source to change, or no input to measure by.
    suggestions: Option<Vec<Suggestion>>,
}

#[derive(Clone, Copy, Debug, Default)]
struct LoopUse {
    /// Of the machine loop.
    trips: f64,
    clocks: f64,
}

/// With no inputs, it makes some up. `None` if the kernel has no body.
pub fn explain(
    program: &Program,
    index: usize,
    mut inputs: Vec<Input>,
    settings: &Settings,
) -> Result<Option<Explanation>, Failure> {
    let program = &program.only(index);
    let (kernel, code) = (program.kernel(0), program.assembled()?);
    let Some(report) = program.compiled()?.reports.first().cloned() else { return Ok(None) };
    let made_up = inputs.is_empty().then(|| case::typical(kernel, program.options.target));
    inputs.extend(made_up.iter().flat_map(|made_up| &made_up.cases).cloned().map(Input::Case));
    let (mut usage, mut descriptions) = (Usage::default(), Vec::new());
    for input in &inputs {
        let built = input.build(program, settings)?;
        usage.add(code, &kernel.signature, &built, settings)?;
        descriptions.push(input.describe(&kernel.signature, &built));
    }
    let start = section_start(code.image(), &report.symbol);
    let loop_use = |each: &LoopReport| {
        let used = |offset: &u32| usage.bundles.get(&(start + offset));
        let clocks = each.offsets.iter().filter_map(used).map(|used| used.clocks).sum();
        Some(LoopUse { trips: used(each.offsets.first()?)?.runs, clocks })
    };
    Ok(Some(Explanation {
        workers: kernel.signature.workers(),
        unit: Unit::of(kernel.signature.kind.is_supervised()),
        suggestions: advice::suggest(program, &inputs, settings),
        inputs: inputs.into_iter().zip(descriptions).collect(),
        idle: made_up.map(|made_up| made_up.idle),
        lines: usage.by_line(code.image(), &report),
        loops: report.loops.iter().map(loop_use).collect(),
        usage,
        report,
    }))
}
