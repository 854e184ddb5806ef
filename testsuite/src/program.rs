//! A source file, compiled for each engine when that engine is first asked for.

use std::path::Path;
use std::sync::OnceLock;

use codelet_backend_ipu::assembler::{self, Source};
use codelet_backend_native::{Cpu, host};
use codelet_compiler::diagnostics::{Diagnostic, Report};
use codelet_compiler::{front, tile};
use codelet_ir::image::Image;
use codelet_ir::loops::{Kernel, Module, lockstep};
use codelet_ir::signature::Signature;

use crate::engine::Failure;
use crate::tile::Code;

pub struct Program {
    pub module: Module,
    /// The sources, and any warnings.
    pub report: Report,
    pub options: tile::Options,
    /// The instructions that the `host` engine may use; by default, the best of this machine.
    pub cpu: Option<Cpu>,
    compiled: OnceLock<Result<tile::Compiled, Failure>>,
    assembled: OnceLock<Result<Code, Failure>>,
    linked: OnceLock<Result<Code, Failure>>,
    native: Vec<OnceLock<Result<host::Compiled, Failure>>>,
}

impl Program {
    pub fn new(module: Module, report: Report, options: tile::Options) -> Program {
        let native = module.kernels.iter().map(|_| OnceLock::new()).collect();
        let (compiled, assembled, linked) = Default::default();
        Program { module, report, options, cpu: None, compiled, assembled, linked, native }
    }

    /// `name` is for messages, and imports are found from it.
    pub fn from_source(name: &str, text: &str, options: tile::Options) -> Result<Program, Report> {
        let front::Lowered { module, report } = front::lower(name, text, &front::read_source, &options.target);
        match module {
            Some(module) => Ok(Program::new(module, report, options)),
            None => Err(report),
        }
    }

    /// For tests and benchmarks, which want no more than the text of an error.
    pub fn read(path: &Path, options: tile::Options) -> Result<Program, String> {
        let text = front::read_source(path).map_err(|cause| format!("{}: {cause}", path.display()))?;
        Program::from_source(&path.display().to_string(), &text, options).map_err(|report| report.to_text(false))
    }

    pub fn kernel(&self, index: usize) -> &Kernel {
        &self.module.kernels[index]
    }

    /// The kernel with this name, export or symbol.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.module.kernels.iter().position(|kernel| is_named(&kernel.signature, name))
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
        let signatures: Vec<&Signature> = self.module.kernels.iter().map(|kernel| &kernel.signature).collect();
        let printed = codelet_backend_ipu::print_cpp(&signatures, &self.compiled()?.module);
        printed.map_err(|error| tile::Error::Refused { at: error.at, message: error.message }.into())
    }

    /// The name that `assembled` gives to the printed text.
    fn assembly_name(&self) -> String {
        let source = self.module.files.first().map_or("kernel", String::as_str);
        Path::new(source).with_extension("S").display().to_string()
    }

    /// The printed assembly, read back: all that the simulator sees of the compiler.
    pub fn assembled(&self) -> Result<&Code, Failure> {
        cached(&self.assembled, || {
            let source = Source::new(self.assembly_name(), self.assembly()?);
            let options = assembler::Options { target: self.options.target, ..Default::default() };
            let image = assembler::assemble(&[source], &options);
            image
                .map(Code::new)
                .map_err(|error| Failure::setup(format!("internal error: our assembly is refused: {error}")))
        })
    }

    /// The VLIW IR, linked without passing through text.
    pub fn linked(&self) -> Result<&Code, Failure> {
        cached(&self.linked, || {
            let module = &self.compiled()?.module;
            Image::from_module(module).map(Code::new).map_err(Failure::setup)
        })
    }

    pub fn native(&self, index: usize) -> Result<&host::Compiled, Failure> {
        cached(&self.native[index], || {
            let cpu = self.cpu.map_or_else(Cpu::best, Ok).map_err(Failure::setup)?;
            host::Compiled::new(codelet_compiler::host::prepare(self.kernel(index)), cpu).map_err(Failure::setup)
        })
    }

    /// The failure as a diagnostic with an excerpt, if it has a place in the source.
    pub fn diagnose(&self, failure: &Failure) -> Option<Report> {
        let (code, at) = failure.place().filter(|_| !self.report.sources.files.is_empty())?;
        let mut diagnostic = Diagnostic::error(code, self.report.sources.span(at), failure.to_string());
        if let Failure::Compile(tile::Error::Internal { reproducer, .. }) = failure {
            diagnostic =
                diagnostic.note(format!("this is a bug in codelet; please report it with this code:\n{reproducer}"));
        }
        Some(Report { sources: self.report.sources.clone(), diagnostics: vec![diagnostic] })
    }
}

pub(crate) fn cached<T>(
    cell: &OnceLock<Result<T, Failure>>,
    make: impl FnOnce() -> Result<T, Failure>,
) -> Result<&T, Failure> {
    cell.get_or_init(make).as_ref().map_err(Clone::clone)
}

pub fn is_named(signature: &Signature, name: &str) -> bool {
    signature.name == name || signature.export == name || codelet_ir::vliw::symbol(signature) == name
}

/// Whether the results depend on the workers' generators.
pub fn draws(kernel: &Kernel) -> bool {
    kernel.body.as_ref().is_some_and(|body| lockstep::draws(body))
}
