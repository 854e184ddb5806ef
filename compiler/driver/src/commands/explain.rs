//! `codelet explain`: where a kernel's time goes on some inputs, and what would save some.

use std::path::PathBuf;

use codelet_report::explain::{Input, explain, json, text};
use codelet_runtime::program::Program;
use codelet_testsuite::case::Case;
use codelet_testsuite::compare::Original;
use codelet_testsuite::golden::Golden;

use crate::error::{Error, Result};
use crate::inputs::Inputs;
use crate::options::{self, CodeOptions, Execution, TargetOption, fail};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  codelet explain axpy.vtx
  codelet explain axpy.vtx y=@y.npy x=@x.npy a=0.5
  codelet explain sort.vtx --cases worklists.json --case two-runs --all";

/// Show where the time goes, what limits each loop, and which changes are measured to save some
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The source file, or Loop IR in FILE.ir
    #[arg(value_name = "FILE.vtx")]
    file: PathBuf,
    /// The input to measure on, as `run` takes it [default: the cases of FILE.cases.json, or else made-up ones]
    #[arg(value_name = "FIELD=VALUE", conflicts_with_all = ["cases", "golden", "case"])]
    fields: Vec<String>,
    /// Measure on the cases of this file
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Measure on the cases of this golden record
    #[arg(long, value_name = "FILE", conflicts_with = "cases")]
    golden: Option<PathBuf>,
    /// Take only the cases of this name
    #[arg(long, value_name = "NAME")]
    case: Vec<String>,
    /// Explain only this kernel
    #[arg(long, value_name = "NAME")]
    vertex: Option<String>,
    /// Also show the versions of loops that did not run, and the code of each
    #[arg(long)]
    all: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Seeds the workers' random generators, for an input that is given
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u64,
    #[command(flatten)]
    execution: Execution,
    #[command(flatten)]
    target: TargetOption,
    #[command(flatten)]
    code: CodeOptions,
}

impl Args {
    pub fn run(self) -> Result {
        let program = options::load(&self.file, self.code.for_target(self.target.target))?;
        let mut explanations = Vec::new();
        for (index, inputs) in self.inputs(&program)? {
            let explained = explain(&program, index, inputs, &self.execution.settings(&program));
            explanations.extend(explained.map_err(|failure| fail(&program, failure))?);
        }
        let sources = &program.report.sources;
        output::print(if self.json {
            json::render(&explanations, sources)
        } else {
            text::render(&explanations, sources, self.all)
        })
    }

    /// Each kernel to explain, with what it is to be measured on.
    fn inputs(&self, program: &Program) -> Result<Vec<(usize, Vec<Input>)>> {
        if !self.fields.is_empty() {
            let index = options::select_one(program, self.vertex.as_deref())?;
            let fields = Inputs::read(&program.kernel(index).signature, &self.fields)?.fields;
            return Ok(vec![(index, vec![Input::Given(fields, self.seed)])]);
        }
        let golden = self.golden.as_ref().map(|path| Golden::read(path, self.target.target)).transpose();
        let golden = golden.map_err(Error::input)?;
        let file = options::read_cases(program, self.cases.as_deref(), golden.is_none().then_some(&self.file))?;
        let mut kernels = Vec::new();
        for index in options::select(program, self.vertex.as_deref())? {
            let signature = &program.kernel(index).signature;
            let cases: Vec<&Case> = match Original::find(signature, None, golden.as_ref()) {
                Ok(Original::Golden(_, entry)) => entry.cases.iter().map(|record| &record.case).collect(),
                _ => file.cases.iter().filter(|case| case.is_for(signature)).collect(),
            };
            let chosen = cases.into_iter().filter(|case| self.case.is_empty() || self.case.contains(&case.name));
            kernels.push((index, chosen.cloned().map(Input::Case).collect::<Vec<_>>()));
        }
        let named = self.cases.as_ref().or(self.golden.as_ref());
        kernels.retain(|(_, inputs)| !inputs.is_empty() || named.is_none() && self.case.is_empty());
        match named {
            _ if !kernels.is_empty() => Ok(kernels),
            Some(path) if self.case.is_empty() => Err(Error::file(path, "it has no case for this kernel")),
            _ => Err(Error::Usage(format!("there is no case named `{}`", self.case.join("` or `")))),
        }
    }
}
