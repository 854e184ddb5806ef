//! `codelet asm`: assembles, links and checks Graphcore assembly.

use std::path::PathBuf;

use codelet_backend_ipu::assembler::{Assembly, Options, Source};

use crate::error::{Error, Result};
use crate::options::{Preprocessor, TargetOption};
use crate::output;

const EXAMPLES: &str = "\
Examples:
  codelet asm vertex.S helpers.S -I include
  codelet asm -c vertex.S -D UNROLL=2 --list";

/// Assemble, link and check Graphcore assembly, and warn of waste
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The files to link
    #[arg(required = true, value_name = "FILE.S")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    preprocessor: Preprocessor,
    #[command(flatten)]
    target: TargetOption,
    /// Allow symbols that no file defines
    #[arg(short = 'c')]
    allow_undefined: bool,
    /// Print each address with its instructions, after all macros, and its line
    #[arg(long)]
    list: bool,
    /// Print no warnings
    #[arg(short = 'w', long)]
    no_warnings: bool,
}

impl Args {
    pub fn run(self) -> Result {
        let sources = self.files.iter().map(Source::read).collect::<std::result::Result<Vec<_>, _>>();
        let options =
            Options { allow_undefined: self.allow_undefined, ..self.preprocessor.options(self.target.target) };
        let assembly = sources.and_then(|sources| Assembly::new(&sources, &options)).map_err(Error::input)?;
        if !self.no_warnings {
            assembly.warnings().iter().for_each(|warning| output::message("warning", &warning.to_string()));
        }
        if self.list { output::print(assembly.listing()) } else { Ok(()) }
    }
}
