//! `codelet compile`: source or IR text to assembly, a C++ declaration or one of the IRs.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use codelet_backend_ipu::print_assembly;
use codelet_backend_native::host::{self, Platform};
use codelet_ir::target::Target;
use codelet_runtime::engine::Failure;
use codelet_runtime::input::Form;
use codelet_runtime::program::Program;

use crate::error::{Error, Result};
use crate::options::{self, CodeOptions, CpuOption, fail};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  codelet compile axpy.vtx -o axpy.S --depfile axpy.d
  codelet compile axpy.vtx --emit cpp -o axpy.cpp
  codelet compile axpy.vtx --target ipu1 -Os
  codelet compile axpy.vliw -o axpy.S
  codelet compile axpy.vtx --target host --emit obj -o axpy.o";

/// Compile a source file to Graphcore assembly or to host code
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The source file, or IR in FILE.ir or FILE.vliw
    #[arg(value_name = "FILE.vtx")]
    file: PathBuf,
    /// The file to write [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// ipu2, ipu1, ipu21, host, or a triple such as aarch64-unknown-linux-gnu [default: ipu2, or that of FILE.vliw]
    #[arg(long)]
    target: Option<String>,
    /// Compile only this kernel
    #[arg(long, value_name = "NAME")]
    vertex: Option<String>,
    /// What to write [default: asm for a tile, obj for a host]
    #[arg(long, value_enum)]
    emit: Option<Emit>,
    #[command(flatten)]
    code: CodeOptions,
    #[command(flatten)]
    cpu: CpuOption,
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
    /// The Loop IR after the tile's loop passes
    Loops,
    /// The machine IR, as the scheduler gets it
    Mir,
    /// The VLIW IR
    Vliw,
    /// Cranelift's IR, for a host
    Clif,
    /// An object file for a host, with a C function for each vertex
    Obj,
    /// The C header that goes with the object file
    Header,
}

impl Args {
    pub fn run(self) -> Result {
        if Form::of(&self.file) == Form::VliwIr {
            return self.run_on_vliw();
        }
        let target = self.target.as_deref().unwrap_or(Target::default().name());
        let tile = Target::from_name(target);
        let platform = self.platform(target, tile.is_some())?;
        let mut program = options::load(&self.file, self.code.for_target(tile.unwrap_or_default()))?;
        if let ([index], Some(_)) = (&options::select(&program, self.vertex.as_deref())?[..], &self.vertex) {
            program = program.only(*index);
        }
        let bytes = match &platform {
            Some(platform) if self.emit != Some(Emit::Ir) => self.emit_for_host(&program, platform)?,
            _ => self.emit_for_tile(&program)?,
        };
        self.write(&bytes, program.inputs(), platform.is_some())
    }

    /// The code is scheduled already, so all that is left is to print it.
    fn run_on_vliw(self) -> Result {
        let name = self.file.display().to_string();
        let has_choices = self.vertex.is_some()
            || self.cpu.cpu.is_some()
            || self.code.traps
            || self.code.for_target(Target::default()).optimise_for_size;
        if has_choices || !matches!(self.emit, None | Some(Emit::Asm | Emit::Vliw)) {
            let advice = "it takes no -Os, --traps, --cpu or --vertex, and gives only --emit asm or --emit vliw";
            return Err(Error::Usage(format!("{name} is finished tile code: {advice}")));
        }
        let module = options::load_vliw(&self.file)?;
        if let Some(target) = self.target.as_ref().filter(|&target| target != module.target.name()) {
            return Err(Error::Usage(format!("{name} is code for {}, not {target}", module.target)));
        }
        let text = if self.emit == Some(Emit::Vliw) { module.to_string() } else { print_assembly(&module, &[]) };
        self.write(text.as_bytes(), &[name], false)
    }

    fn write(&self, bytes: &[u8], inputs: &[String], is_for_host: bool) -> Result {
        for path in self.output.iter().chain(&self.depfile) {
            output::keep_inputs(path, inputs)?;
        }
        let Some(output) = &self.output else { return output::print(bytes) };
        if let (None, Some(flags)) = (self.emit, meant_flags(output, is_for_host)) {
            let written = if is_for_host { "an object file" } else { "IPU assembly" };
            output::message("warning", &format!("{} gets {written}; did you mean `{flags}`?", output.display()));
        }
        if let Some(depfile) = &self.depfile {
            output::write_file(depfile, rule(output, inputs)?.as_bytes())?;
        }
        output::write_file(output, bytes)
    }

    /// The host that the target names, after checking that the other options suit the target.
    fn platform(&self, target: &str, is_tile: bool) -> Result<Option<Platform>> {
        let usage = |message: &str| Err(Error::Usage(message.into()));
        if is_tile {
            return match self.emit {
                Some(Emit::Clif | Emit::Obj | Emit::Header) => usage("this --emit needs --target host, or a triple"),
                _ if self.cpu.cpu.is_some() => usage("--cpu needs --target host, or a triple"),
                _ => Ok(None),
            };
        }
        let platform = Platform::new(target, self.cpu.cpu).map_err(|error| {
            Error::Usage(format!("{error}; the targets are ipu2, ipu1, ipu21, host and such triples"))
        })?;
        match self.emit {
            _ if self.code.traps => usage("--traps needs --target ipu2, ipu1 or ipu21"),
            Some(Emit::Asm | Emit::Cpp | Emit::Loops | Emit::Mir | Emit::Vliw) => {
                usage("this --emit needs --target ipu2, ipu1 or ipu21")
            }
            None | Some(Emit::Obj) if self.output.is_none() && std::io::stdout().is_terminal() => {
                usage("an object file is not for a terminal; name a file with -o")
            }
            _ => Ok(Some(platform)),
        }
    }

    fn emit_for_host(&self, program: &Program, platform: &Platform) -> Result<Vec<u8>> {
        let kernels = program.module.kernels.iter().filter(|kernel| kernel.body.is_some());
        let prepared: Vec<_> = kernels.map(codelet_compiler::host::prepare).collect();
        for signature in prepared.iter().map(|it| &it.kernel.signature).filter(|it| host::is_in_libc(&it.name)) {
            let (name, at) = (&signature.name, signature.at);
            let place = program
                .module
                .files
                .get(at.file as usize)
                .map_or(String::new(), |file| format!("{file}:{}: ", at.line));
            let clash =
                format!("the C library also defines `{name}`, so a program that links this may get the wrong one");
            output::message("warning", &format!("{place}{clash}; rename the kernel"));
        }
        let bytes = match self.emit {
            Some(Emit::Header) => host::header(&prepared).map(String::into_bytes),
            Some(Emit::Clif) => host::clif_text(&prepared, platform).map(String::into_bytes),
            _ => host::object(&prepared, platform),
        };
        bytes.map_err(|error| fail(program, Failure::setup(error)))
    }

    fn emit_for_tile(&self, program: &Program) -> Result<Vec<u8>> {
        let text = match self.emit.unwrap_or(Emit::Asm) {
            Emit::Cpp => program.cpp(),
            Emit::Ir => Ok(program.module.to_string()),
            Emit::Loops => Ok(codelet_compiler::tile::optimised_loops(&program.module, &program.options).to_string()),
            Emit::Mir => program.machine_ir(),
            Emit::Vliw => program.compiled().map(|compiled| compiled.module.to_string()),
            _ => program.assembly(),
        };
        text.map(String::into_bytes).map_err(|failure| fail(program, failure))
    }
}

/// The flags that an output's extension suggests, where the default would write something else.
fn meant_flags(output: &Path, is_for_host: bool) -> Option<&'static str> {
    match (output.extension()?.to_str()?, is_for_host) {
        ("cpp" | "cc" | "hpp", false) => Some("--emit cpp"),
        ("o", false) => Some("--target host --emit obj"),
        ("ir", _) => Some("--emit ir"),
        ("mir", false) => Some("--emit mir"),
        ("vliw", false) => Some("--emit vliw"),
        ("h", _) => Some("--target host --emit header"),
        _ => None,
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
