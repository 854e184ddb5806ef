//! `codelet explain`: what became of each loop, and which promise would make it faster.

mod json;
mod promises;
mod reductions;
mod text;

use std::collections::BTreeMap;
use std::path::PathBuf;

use codelet_compiler::tile::{KernelReport, LoopReport};
use codelet_ir::types::Position;

use crate::error::Result;
use crate::options::{self, CodeOptions, TargetOption, fail};
use crate::output;

/// Show how each loop was compiled, what limits it, and what would make it faster
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  codelet explain axpy.vtx\n  codelet explain axpy.vtx --json -Os")]
pub struct Args {
    /// The source file, or Loop IR in FILE.ir
    #[arg(value_name = "FILE.vtx")]
    file: PathBuf,
    /// Explain only this kernel
    #[arg(long, value_name = "NAME")]
    vertex: Option<String>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: TargetOption,
    #[command(flatten)]
    code: CodeOptions,
}

struct Explanation<'a> {
    report: &'a KernelReport,
    workers: u32,
    advice: BTreeMap<Position, String>,
    gains: Vec<promises::Gain>,
}

impl Explanation<'_> {
    /// How a loop that stayed scalar could be written so that it does not.
    fn help(&self, each: &LoopReport) -> Option<&String> {
        self.advice.get(&each.at)
    }
}

impl Args {
    pub fn run(self) -> Result {
        let program = options::load(&self.file, self.code.for_target(self.target.target))?;
        let kernels = options::select(&program, self.vertex.as_deref())?;
        let reports = &program.compiled().map_err(|failure| fail(&program, failure))?.reports;
        let explain = |index: usize| {
            let signature = &program.kernel(index).signature;
            let report = reports.iter().find(|report| report.name == signature.name)?;
            let (advice, gains) = (reductions::advice(program.kernel(index)), promises::gains(&program, index, report));
            Some(Explanation { report, workers: signature.workers(), advice, gains })
        };
        let explanations: Vec<Explanation> = kernels.into_iter().filter_map(explain).collect();
        let sources = &program.report.sources;
        output::print(if self.json {
            json::render(&explanations, sources)
        } else {
            text::render(&explanations, sources)
        })
    }
}
