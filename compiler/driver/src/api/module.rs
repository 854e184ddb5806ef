//! Compiling source, and what that gives.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use codelet_compiler::tile;
use codelet_ir::target;
use codelet_runtime::program::Program;

use super::with_stack;
use crate::{Error, Kernel};

/// Compiles source for `ipu2` with the default [`Options`].
pub fn compile(source: &str) -> Result<Module, Error> {
    Options::new().compile("<source>", source)
}

/// A generation of tile. It parses from `ipu1`, `ipu2` or `ipu21`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// Colossus Mk1.
    Ipu1,
    /// Colossus Mk2.
    #[default]
    Ipu2,
    /// Colossus Mk2 with FP8.
    Ipu21,
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Target, Error> {
        let target =
            target::Target::from_name(name).map(|target| [Target::Ipu1, Target::Ipu2, Target::Ipu21][target as usize]);
        target.ok_or_else(|| Error::argument(format!("the target is ipu1, ipu2 or ipu21, not `{name}`")))
    }
}

/// How to compile.
///
/// ```
/// use codelet::{Options, Target};
///
/// let options = Options::new().target(Target::Ipu1).optimise_for_size(true);
/// let module = options.compile("one.vtx", "vertex One(y: out u32) { y = 1; }")?;
/// assert_eq!(module.kernel("One")?.symbol(), "__runCodelet_One");
/// # Ok::<(), codelet::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options(tile::Options);

impl Options {
    /// Fast code for `ipu2`.
    pub fn new() -> Options {
        Options::default()
    }

    /// The tile to compile for.
    pub fn target(self, target: Target) -> Options {
        Options(tile::Options { target: target::Target::ALL[target as usize], ..self.0 })
    }

    /// Makes tile code small rather than fast, as `-Os` does.
    pub fn optimise_for_size(self, optimise_for_size: bool) -> Options {
        Options(tile::Options { optimise_for_size, ..self.0 })
    }

    /// Makes tile code that raises no floating-point exception that the source would not, as `--traps` does. It then
    /// runs on the simulated tile with traps on.
    pub fn traps(self, traps: bool) -> Options {
        Options(tile::Options { traps, ..self.0 })
    }

    /// Checks `source`. Messages call it `name`, and its imports are found from the folder of `name`.
    pub fn compile(&self, name: &str, source: &str) -> Result<Module, Error> {
        let program = with_stack(|| Program::from_source(name, source, self.0));
        program.map(Module).map_err(|report| Error::source(report.to_text(false)))
    }

    /// Reads and checks a source file, or Loop IR text if its name ends in `.ir`.
    pub fn compile_file(&self, path: impl AsRef<Path>) -> Result<Module, Error> {
        with_stack(|| Program::read(path.as_ref(), self.0)).map(Module).map_err(Error::source)
    }
}

/// A checked source file. Code for each engine is made on first use and kept. Threads may share it.
pub struct Module(Program);

impl Module {
    /// The Graphcore assembly of every kernel.
    pub fn assembly(&self) -> Result<String, Error> {
        with_stack(|| self.0.assembly()).map_err(|failure| Error::failure(&self.0, failure))
    }

    /// The C++ vertex classes that go with the assembly.
    pub fn cpp(&self) -> Result<String, Error> {
        with_stack(|| self.0.cpp()).map_err(|failure| Error::failure(&self.0, failure))
    }

    /// Each warning, with its excerpt.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.report.diagnostics.iter().map(|warning| self.0.report.render(warning, false))
    }

    /// The source file and those that it imports.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.inputs().iter().map(Path::new)
    }

    /// Every exported vertex and function.
    pub fn kernels(&self) -> impl Iterator<Item = Kernel<'_>> {
        (0..self.0.module.kernels.len()).map(|index| Kernel { program: &self.0, index })
    }

    /// The kernel with this name (`ScaledAdd2D_f16`), exported name or symbol.
    pub fn kernel(&self, name: &str) -> Result<Kernel<'_>, Error> {
        let kernel = self.0.find(name).map(|index| Kernel { program: &self.0, index });
        kernel.ok_or_else(|| {
            Error::argument(format!("there is no kernel `{name}`; the source exports {}", self.0.names()))
        })
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Module").field(&self.kernels().collect::<Vec<_>>()).finish()
    }
}
