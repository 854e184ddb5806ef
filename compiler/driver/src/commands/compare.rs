//! `codelet compare`: the engines against each other, and against a hand-written original or its record.

use std::path::PathBuf;

use codelet_report::compare::{html, json, text};
use codelet_runtime::program::Program;
use codelet_testsuite::case::CaseFile;
use codelet_testsuite::compare::{Comparison, KernelReport, Original};
use codelet_testsuite::golden::Golden;
use codelet_testsuite::stored;

use crate::error::{Error, Result};
use crate::options::{self, CodeOptions, CpuOption, Execution, Preprocessor, TargetOption, fail};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  codelet compare axpy.vtx
  codelet compare axpy.vtx --against original.S -I include --record axpy.golden.json
  codelet compare axpy.vtx --golden axpy.golden.json --html axpy.html
  codelet compare new.vtx --against old.vtx --html change.html
  codelet compare sort.vtx --cases worklists.json --case two-runs";

/// Check that the engines agree, and compare with a hand-written original
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The source file, or Loop IR in FILE.ir
    #[arg(value_name = "FILE.vtx")]
    file: PathBuf,
    /// The original, or another version in FILE.vtx; repeat it to link several files of assembly
    #[arg(long, value_name = "ORIGINAL.S")]
    against: Vec<PathBuf>,
    #[command(flatten)]
    preprocessor: Preprocessor,
    /// Store the original's results as a golden record
    #[arg(long, value_name = "FILE", requires = "against")]
    record: Option<PathBuf>,
    /// Compare with a golden record, on its cases
    #[arg(long, value_name = "FILE", conflicts_with_all = ["against", "cases"])]
    golden: Option<PathBuf>,
    /// A case file [default: FILE.cases.json if there is one, else cases made from the declaration]
    #[arg(long, value_name = "FILE")]
    cases: Option<PathBuf>,
    /// Run only the cases of this name
    #[arg(long, value_name = "NAME")]
    case: Vec<String>,
    /// Compare only this kernel
    #[arg(long, value_name = "NAME")]
    vertex: Option<String>,
    /// Varies the cases that are made from the declaration
    #[arg(long, default_value_t = 0, value_name = "N")]
    seed: u32,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Also write one page with a chart of slots against length, and the source and assembly with their slots
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    execution: Execution,
    #[command(flatten)]
    target: TargetOption,
    #[command(flatten)]
    code: CodeOptions,
    #[command(flatten)]
    cpu: CpuOption,
}

impl Args {
    pub fn run(self) -> Result {
        let mut program = options::load(&self.file, self.code.for_target(self.target.target))?;
        program.set_cpu(self.cpu.cpu);
        let kernels = options::select(&program, self.vertex.as_deref())?;
        program.assembled().map_err(|failure| fail(&program, failure))?;
        let version = self.other_version(&program)?;
        let assembly =
            if version.is_some() { None } else { self.preprocessor.assemble(&self.against, self.target.target)? };
        let golden = self.golden.as_ref().map(|path| Golden::read(path, self.target.target)).transpose();
        let golden = golden.map_err(Error::input)?;
        let cases = options::read_cases(&program, self.cases.as_deref(), golden.is_none().then_some(&self.file))?;
        for path in self.record.iter().chain(&self.html) {
            let named = self.against.iter().chain(&self.cases).chain(&self.golden).cloned();
            output::keep_inputs(path, named.chain(program.inputs().iter().map(PathBuf::from)))?;
        }
        let comparison = |kernel| {
            let signature = &program.kernel(kernel).signature;
            let original = match &version {
                Some(other) => Original::version(signature, other),
                None => Original::find(signature, assembly.as_ref(), golden.as_ref()),
            };
            let original = original.map_err(|cause| {
                Error::file(self.golden.iter().chain(&self.against).next().unwrap_or(&self.file), cause)
            })?;
            let settings = self.execution.settings(&program);
            Ok(Comparison { original, settings, seed: self.seed, ..Comparison::new(&program, kernel) })
        };
        let mut comparisons = kernels.into_iter().map(comparison).collect::<Result<Vec<_>>>()?;
        comparisons.retain(|each| program.kernel(each.kernel).body.is_some() || assembly.is_some());
        if comparisons.is_empty() {
            return Err(Error::file(&self.file, "a declaration with no body can only be run with --against"));
        }
        let reports = self.compare(&mut comparisons, &cases)?;
        let repeat = |kernel: &KernelReport, case: &str| Some(self.repeat(&kernel.name, case));
        output::print(if self.json { json::render(&reports, &repeat) } else { text::render(&reports, &repeat) })?;
        if let Some(path) = &self.html {
            let title = self.file.file_name().unwrap_or_default().to_string_lossy();
            output::write_file(path, html::render(&title, &comparisons, &reports).as_bytes())?;
        }
        if let Some(path) = &self.record {
            output::write_file(path, stored::print(&self.to_record(&reports, cases)).as_bytes())?;
        }
        if reports.iter().all(KernelReport::agrees) { Ok(()) } else { Err(Error::Reported) }
    }

    fn other_version(&self, program: &Program) -> Result<Option<Program>> {
        let is_source =
            |path: &&PathBuf| path.extension().is_some_and(|extension| extension == "vtx" || extension == "ir");
        match self.against.iter().find(is_source) {
            Some(path) if self.against.len() == 1 => options::load(path, program.options).map(Some),
            Some(path) => Err(Error::Usage(format!("{} cannot be linked with other files", path.display()))),
            None => Ok(None),
        }
    }

    /// Drops the kernels that none of the chosen cases is for.
    fn compare(&self, comparisons: &mut Vec<Comparison>, cases: &CaseFile) -> Result<Vec<KernelReport>> {
        let wanted = |name: &str| self.case.is_empty() || self.case.iter().any(|case| case == name);
        let is_chosen = !self.case.is_empty() || self.cases.is_some();
        let mut reports = Vec::new();
        comparisons.retain(|comparison| {
            let report = comparison.run(cases, &wanted);
            let is_kept = !is_chosen || !report.cases.is_empty() || !report.refused.is_empty();
            reports.extend(is_kept.then_some(report));
            is_kept
        });
        match (&self.cases, reports.is_empty()) {
            (_, false) => Ok(reports),
            (Some(path), _) if self.case.is_empty() => Err(Error::file(path, "it has no case for this kernel")),
            _ => Err(Error::Usage(format!("there is no case named `{}`", self.case.join("` or `")))),
        }
    }

    fn to_record(&self, reports: &[KernelReport], cases: CaseFile) -> Golden {
        let names: Vec<_> = self.against.iter().filter_map(|path| Some(path.file_name()?.to_string_lossy())).collect();
        let entries: Vec<_> = reports.iter().filter_map(KernelReport::entry).collect();
        Golden {
            version: Golden::version_for(&entries),
            about: format!("Simulated results of {}.", names.join(", ")),
            target: self.target.target.to_string(),
            tolerance: cases.tolerance,
            entries,
        }
    }

    /// The command that runs one case again.
    fn repeat(&self, kernel: &str, case: &str) -> String {
        let path = |path: &PathBuf| path.display().to_string();
        let mut words = vec!["codelet".to_string(), "compare".into(), path(&self.file)];
        let mut add =
            |flag: &str, values: Vec<String>| words.extend(values.into_iter().flat_map(|value| [flag.into(), value]));
        add("--against", self.against.iter().map(path).collect());
        add("-I", self.preprocessor.include.iter().map(path).collect());
        add("-D", self.preprocessor.define.clone());
        add("--golden", self.golden.iter().map(path).collect());
        add("--cases", self.cases.iter().map(path).collect());
        add("--seed", [self.seed].iter().filter(|&&seed| seed != 0).map(u32::to_string).collect());
        add("--step-limit", self.execution.step_limit.iter().map(u64::to_string).collect());
        add(
            "--target",
            [self.target.target]
                .iter()
                .filter(|&&target| target != Default::default())
                .map(ToString::to_string)
                .collect(),
        );
        add("--cpu", self.cpu.cpu.iter().map(ToString::to_string).collect());
        add("--vertex", vec![kernel.into()]);
        add("--case", vec![case.into()]);
        words.extend(self.code.for_target(self.target.target).optimise_for_size.then(|| "-Os".into()));
        words.extend(self.code.traps.then(|| "--traps".into()));
        words.extend(self.execution.nan_on_overflow.then(|| "--nan-on-overflow".into()));
        words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
    }
}

/// A word as a POSIX shell reads it back.
fn quote(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./=+".contains(c)) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
