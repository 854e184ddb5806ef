//! The flags that several commands share, and the loading of what they name.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use codelet_backend_ipu::assembler;
use codelet_backend_native::Cpu;
use codelet_compiler::tile;
use codelet_ir::arguments::{Fault, FaultKind};
use codelet_ir::target::Target;
use codelet_ir::vliw;
use codelet_runtime::engine::{Failure, Settings};
use codelet_runtime::input::{self, Form};
use codelet_runtime::program::Program;
use codelet_runtime::tile::Code;
use codelet_testsuite::case::CaseFile;

use crate::error::{Error, Result};
use crate::output;

#[derive(Clone, Debug, clap::Args)]
pub struct TargetOption {
    /// The generation of tile
    #[arg(long, default_value = "ipu2", value_parser = target_parser())]
    pub target: Target,
}

fn target_parser() -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(Target::ALL.map(Target::name)).map(|name| Target::from_name(&name).unwrap_or_default())
}

#[derive(Clone, Debug, clap::Args)]
pub struct CodeOptions {
    /// -Os makes tile code small rather than fast
    #[arg(short = 'O', value_name = "s", value_parser = ["s"], hide_possible_values = true)]
    optimise: Option<String>,
    /// Tile code raises no floating-point exception that the source would not, and runs with traps on
    #[arg(long)]
    pub traps: bool,
}

impl CodeOptions {
    pub fn for_target(&self, target: Target) -> tile::Options {
        tile::Options { target, optimise_for_size: self.optimise.is_some(), traps: self.traps }
    }
}

#[derive(Clone, Debug, clap::Args)]
pub struct CpuOption {
    /// The instructions of host code: sse4, avx, avx2, avx512 or neon [default: the best of this machine]
    #[arg(long, value_name = "LEVEL")]
    pub cpu: Option<Cpu>,
}

#[derive(Clone, Debug, clap::Args)]
pub struct Preprocessor {
    /// A folder in which assembly finds its includes
    #[arg(short = 'I', value_name = "DIR")]
    pub include: Vec<PathBuf>,
    /// A macro for assembly; the value defaults to 1
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    pub define: Vec<String>,
}

impl Preprocessor {
    pub fn options(&self, target: Target) -> assembler::Options {
        let define = |text: &String| {
            let (name, value) = text.split_once('=').unwrap_or((text, "1"));
            (name.to_string(), value.to_string())
        };
        let (include_dirs, defines) = (self.include.clone(), self.define.iter().map(define).collect());
        assembler::Options { target, include_dirs, defines, ..Default::default() }
    }

    pub fn assemble(&self, files: &[PathBuf], target: Target) -> Result<Option<Code>> {
        Code::assemble(files, &self.options(target)).map_err(Error::input)
    }
}

#[derive(Clone, Debug, clap::Args)]
pub struct Execution {
    /// Stop after this many loop trips, or on the tile this many slots of one worker
    #[arg(long, value_name = "N")]
    pub step_limit: Option<u64>,
    /// An f16 overflow gives NaN instead of saturating
    #[arg(long)]
    pub nan_on_overflow: bool,
}

impl Execution {
    pub fn settings(&self, program: &Program) -> Settings {
        let (limit, nan_on_overflow) = (self.step_limit, self.nan_on_overflow);
        Settings { trip_limit: limit, slot_limit: limit, nan_on_overflow, ..program.settings() }
    }
}

pub fn read_source(path: &Path) -> Result<String> {
    input::read(path).map_err(|cause| Error::file(path, cause))
}

/// Reads and checks a file of source or of Loop IR, and prints its diagnostics.
pub fn load(path: &Path, options: tile::Options) -> Result<Program> {
    if Form::of(path) == Form::VliwIr {
        let advice = "VLIW IR does not describe a kernel's fields, so only `compile` and `check` take it";
        return Err(Error::Usage(format!("{}: {advice}", path.display())));
    }
    let program = Program::from_file(path, &read_source(path)?, options);
    output::diagnostics(program.as_ref().map_or_else(|report| report, |program| &program.report));
    program.map_err(|_| Error::Reported)
}

/// Reads and verifies a file of VLIW IR, and prints what is wrong with it.
pub fn load_vliw(path: &Path) -> Result<vliw::Module> {
    let module = input::vliw_ir(&path.display().to_string(), &read_source(path)?);
    module.inspect_err(output::diagnostics).map_err(|_| Error::Reported)
}

/// Prints a failure with an excerpt, if it has a place in the source.
pub fn fail(program: &Program, failure: impl Into<Failure>) -> Error {
    let failure = failure.into();
    if let Failure::Kernel(Fault { kind: FaultKind::Argument(cause), .. }) = failure {
        return Error::Usage(cause);
    }
    match program.diagnose(&failure) {
        Some(report) => {
            output::diagnostics(&report);
            Error::Reported
        }
        None => Error::Input(program.describe(&failure)),
    }
}

/// The kernel that `--vertex` names, or without it all of them; there is at least one.
pub fn select(program: &Program, vertex: Option<&str>) -> Result<Vec<usize>> {
    let file = &program.inputs()[0];
    match vertex {
        _ if program.module.kernels.is_empty() => {
            Err(Error::Input(format!("{file} exports no vertex and no function")))
        }
        None => Ok((0..program.module.kernels.len()).collect()),
        Some(name) => match program.find(name) {
            Some(index) => Ok(vec![index]),
            None => Err(Error::Usage(format!("{file} has no `{name}`; it exports {}", program.names()))),
        },
    }
}

/// The kernel that `--vertex` names, or the only one.
pub fn select_one(program: &Program, vertex: Option<&str>) -> Result<usize> {
    match select(program, vertex)?[..] {
        [index] => Ok(index),
        _ => Err(Error::Usage(format!("choose a kernel with --vertex: {}", program.names()))),
    }
}

/// The file that `--cases` names, or else any that lies beside `source`.
pub fn read_cases(program: &Program, named: Option<&Path>, source: Option<&Path>) -> Result<CaseFile> {
    let beside = source.map(CaseFile::beside).filter(|path| path.exists());
    named
        .or(beside.as_deref())
        .map_or(Ok(CaseFile::default()), |path| CaseFile::read(path, program).map_err(Error::input))
}
