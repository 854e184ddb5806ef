//! `codelet check`: diagnostics, and no output.

use std::path::PathBuf;

use codelet_compiler::tile;
use codelet_runtime::input::Form;
use codelet_runtime::program::Program;

use crate::error::{Error, Result};
use crate::options::{self, TargetOption, fail};
use crate::output;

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
            Form::Source | Form::LoopIr => options::load(file, options).and_then(|program| try_to_compile(&program)),
        }))
    }
}

/// Reports what only compiling shows. What refuses only some outputs is a warning.
fn try_to_compile(program: &Program) -> Result {
    let file = &program.inputs()[0];
    if program.module.kernels.is_empty() {
        output::message("warning", &format!("{file} exports no vertex and no function, so it can only be imported"));
    }
    if let Err(first) = program.assembly() {
        // The compiler stops at the first kernel that it refuses.
        let each = (0..program.module.kernels.len()).map(|index| program.only(index).assembly());
        return Error::all(each.map(|text| text.map(drop).map_err(|failure| fail(program, failure))))
            .and_then(|()| Err(fail(program, first)));
    }
    if let Err(failure) = program.cpp() {
        output::message("warning", &format!("`--emit cpp` would be refused: {}", program.describe(&failure)));
    }
    Ok(())
}
