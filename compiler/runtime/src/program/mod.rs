//! A source file or its Loop IR, compiled for each engine when that engine is first asked for.

#[cfg(feature = "engines")]
mod engines;

#[cfg(feature = "engines")]
pub use engines::RACE_TRIPS;

use std::path::Path;
use std::sync::OnceLock;

use codelet_compiler::diagnostics::{Diagnostic, Report};
use codelet_compiler::{front, tile};
use codelet_ir::arith::flag;
use codelet_ir::loops::{Kernel, Module, lockstep};
use codelet_ir::signature::Signature;
use codelet_ir::vliw;

use crate::engine::{Failure, Settings, cached};
use crate::input::{self, Form};

pub struct Program {
    pub module: Module,
    /// The sources, and any warnings.
    pub report: Report,
    pub options: tile::Options,
    /// The file of Loop IR text that the module was read from, if it was.
    ir_file: Option<String>,
    compiled: OnceLock<Result<tile::Compiled, Failure>>,
    #[cfg(feature = "engines")]
    engines: engines::Engines,
}

impl Program {
    pub fn new(module: Module, report: Report, options: tile::Options) -> Program {
        Program {
            module,
            report,
            options,
            ir_file: None,
            compiled: OnceLock::new(),
            #[cfg(feature = "engines")]
            engines: Default::default(),
        }
    }

    /// `name` is for messages, and imports are found from it.
    pub fn from_source(name: &str, text: &str, options: tile::Options) -> Result<Program, Report> {
        let front::Lowered { module, report } = front::lower(name, text, &front::read_source, &options.target);
        match module {
            Some(module) => Ok(Program::new(module, report, options)),
            None => Err(report),
        }
    }

    /// `text` is that of the file at `path`, whose extension tells Loop IR from source.
    pub fn from_file(path: &Path, text: &str, options: tile::Options) -> Result<Program, Report> {
        let name = path.display().to_string();
        if Form::of(path) != Form::LoopIr {
            return Program::from_source(&name, text, options);
        }
        let (module, sources) = input::loop_ir(&name, text, options.target)?;
        Ok(Program { ir_file: Some(name), ..Program::new(module, Report { sources, ..Report::default() }, options) })
    }

    /// For callers that want no more than the text of an error.
    pub fn read(path: &Path, options: tile::Options) -> Result<Program, String> {
        let text = input::read(path).map_err(|cause| format!("{}: {cause}", path.display()))?;
        Program::from_file(path, &text, options).map_err(|report| report.to_text(false))
    }

    /// Those for which the code is compiled: with traps on, or off.
    pub fn settings(&self) -> Settings {
        Settings { traps: if self.options.traps { flag::ALL } else { 0 }, ..Settings::default() }
    }

    /// The files that were read, the main one first.
    pub fn inputs(&self) -> &[String] {
        self.ir_file.as_ref().map_or(&self.module.files, std::slice::from_ref)
    }

    pub fn kernel(&self, index: usize) -> &Kernel {
        &self.module.kernels[index]
    }

    /// The kernel with this name, export or symbol.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.module.kernels.iter().position(|kernel| is_named(&kernel.signature, name))
    }

    /// The program with one of its kernels alone.
    pub fn only(&self, index: usize) -> Program {
        let module = Module { files: self.module.files.clone(), kernels: vec![self.kernel(index).clone()] };
        Program { ir_file: self.ir_file.clone(), ..Program::new(module, self.report.clone(), self.options) }
    }

    /// The kernels, for a message.
    pub fn names(&self) -> String {
        let names: Vec<String> =
            self.module.kernels.iter().map(|kernel| format!("`{}`", kernel.signature.name)).collect();
        names.join(", ")
    }

    pub fn compiled(&self) -> Result<&tile::Compiled, Failure> {
        cached(&self.compiled, || Ok(tile::compile(&self.module, &self.options)?))
    }

    pub fn assembly(&self) -> Result<String, Failure> {
        let sources: Vec<&str> = self.report.sources.files.iter().map(|file| file.text.as_str()).collect();
        Ok(codelet_backend_ipu::print_assembly(&self.compiled()?.module, &sources))
    }

    pub fn cpp(&self) -> Result<String, Failure> {
        let printed = codelet_backend_ipu::print_cpp(&self.module.kernels, &self.compiled()?.module);
        printed.map_err(|error| tile::Error::Refused { at: error.at, message: error.message }.into())
    }

    pub fn machine_ir(&self) -> Result<String, Failure> {
        Ok(tile::machine_ir(&self.module, &self.options)?)
    }

    /// The failure in one line, for where `diagnose` gives nothing.
    pub fn describe(&self, failure: &Failure) -> String {
        let located = failure.located(&self.module.files);
        match &self.ir_file {
            Some(file) => format!("{file}: {located}"),
            None => located,
        }
    }

    /// The failure as a diagnostic with an excerpt, if it has a place in a source that is at hand.
    pub fn diagnose(&self, failure: &Failure) -> Option<Report> {
        let (code, at) = failure.place()?;
        self.report.sources.line(at.file, at.line)?;
        let mut diagnostic = Diagnostic::error(code, self.report.sources.span(at), failure.to_string());
        if let Failure::Compile(tile::Error::Internal { reproducer, .. }) = failure {
            diagnostic =
                diagnostic.note(format!("this is a bug in codelet; please report it with this code:\n{reproducer}"));
        }
        Some(Report { sources: self.report.sources.clone(), diagnostics: vec![diagnostic] })
    }
}

pub fn is_named(signature: &Signature, name: &str) -> bool {
    [&signature.name, &signature.export, &vliw::symbol(signature), &vliw::former_symbol(signature)]
        .iter()
        .any(|own| *own == name)
}

/// Whether the results depend on the workers' generators.
pub fn draws(kernel: &Kernel) -> bool {
    kernel.body.as_ref().is_some_and(|body| lockstep::draws(body))
}
