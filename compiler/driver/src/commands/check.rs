//! `codelet check`: diagnostics, and no output.

use std::path::PathBuf;

use codelet_compiler::tile;
use codelet_runtime::input::Form;

use crate::error::{Error, Result};
use crate::options::{self, TargetOption};

/// Report the errors and warnings of source files
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  codelet check axpy.vtx\n  codelet check --message-format json *.vtx")]
pub struct Args {
    /// The source files, or IR in FILE.ir or FILE.vliw
    #[arg(required = true, value_name = "FILE.vtx")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    target: TargetOption,
}

impl Args {
    pub fn run(self) -> Result {
        let options = tile::Options { target: self.target.target, ..Default::default() };
        Error::all(self.files.iter().map(|file| match Form::of(file) {
            Form::VliwIr => options::load_vliw(file).map(drop),
            Form::Source | Form::LoopIr => options::load(file, options).map(drop),
        }))
    }
}
