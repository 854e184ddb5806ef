//! `codelet compile`: a source file to assembly, a C++ declaration or one of the IRs.

use std::path::{Path, PathBuf};

use codelet_ir::target::Target;
use codelet_testsuite::program::Program;

use crate::error::{Error, Result};
use crate::options::{self, SizeOption, fail};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  codelet compile axpy.vtx -o axpy.S --depfile axpy.d
  codelet compile axpy.vtx --emit cpp -o axpy.cpp
  codelet compile axpy.vtx --target ipu1 -Os
  codelet compile axpy.vtx --target host --emit obj -o axpy.o";

/// Compile a source file to Graphcore assembly or to host code
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(value_name = "FILE.vtx")]
    file: PathBuf,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// ipu2, ipu1, ipu21, host, or a triple such as aarch64-unknown-linux-gnu
    #[arg(long, default_value = "ipu2")]
    target: String,
    /// What to write [default: asm for a tile, obj for a host]
    #[arg(long, value_enum)]
    emit: Option<Emit>,
    #[command(flatten)]
    size: SizeOption,
    /// Also write the files that the output depends on, as a rule for Make or Ninja
    #[arg(long, value_name = "FILE", requires = "output")]
    depfile: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Emit {
    /// Graphcore assembly
    Asm,
    /// The C++ vertex classes that go with the assembly
    Cpp,
    /// The Loop IR
    Ir,
    /// The VLIW IR
    Vliw,
}

impl Args {
    pub fn run(self) -> Result {
        let target =
            Target::from_name(&self.target).ok_or_else(|| Error::Usage(format!("unknown target `{}`", self.target)))?;
        let program = options::load(&self.file, self.size.for_target(target))?;
        options::select(&program, None)?;
        for path in self.output.iter().chain(&self.depfile) {
            output::keep_inputs(path, &program.module.files)?;
        }
        let bytes = self.emit(&program)?;
        let Some(output) = &self.output else { return output::print(bytes) };
        if let Some(depfile) = &self.depfile {
            output::write_file(depfile, rule(output, &program.module.files)?.as_bytes())?;
        }
        output::write_file(output, &bytes)
    }

    fn emit(&self, program: &Program) -> Result<Vec<u8>> {
        let text = match self.emit.unwrap_or(Emit::Asm) {
            Emit::Asm => program.assembly(),
            Emit::Cpp => program.cpp(),
            Emit::Ir => Ok(program.module.to_string()),
            Emit::Vliw => program.compiled().map(|compiled| compiled.module.to_string()),
        };
        text.map(String::into_bytes).map_err(|failure| fail(program, failure))
    }
}

/// `output: source imports...`, escaped as both Make and Ninja read it.
fn rule(output: &Path, inputs: &[String]) -> Result<String> {
    let escape = |name: &String| {
        if name.contains(['\n', '\r', '\t']) {
            return Err(Error::Usage(format!("a depfile cannot name {name:?}")));
        }
        Ok(name.replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#").replace(':', "\\:"))
    };
    let inputs = inputs.iter().map(escape).collect::<Result<Vec<_>>>()?;
    Ok(format!("{}: {}\n", escape(&output.display().to_string())?, inputs.join(" ")))
}
