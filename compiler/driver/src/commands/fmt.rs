//! `codelet fmt`: rewrites source files in the standard layout.

use std::path::{Path, PathBuf};

use codelet_compiler::front;

use crate::error::{Error, Result};
use crate::{options, output};

/// Give source files standard spacing and indentation, keeping their comments
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  codelet fmt axpy.vtx\n  codelet fmt --check *.vtx")]
pub struct Args {
    /// The source files
    #[arg(required = true, value_name = "FILE.vtx")]
    files: Vec<PathBuf>,
    /// Change nothing, and fail if a file is not formatted
    #[arg(long)]
    check: bool,
}

impl Args {
    pub fn run(self) -> Result {
        Error::all(self.files.iter().map(|file| self.format(file)))
    }

    fn format(&self, path: &Path) -> Result {
        let text = options::read_source(path)?;
        let formatted = front::format(&path.display().to_string(), &text).map_err(|report| {
            output::diagnostics(&report);
            Error::Reported
        })?;
        if formatted == text {
            return Ok(());
        }
        if !self.check {
            return output::write_file(path, formatted.as_bytes());
        }
        let same = text.split_inclusive('\n').zip(formatted.split_inclusive('\n')).take_while(|(a, b)| a == b).count();
        Err(Error::Input(format!("{}:{}: not formatted; `codelet fmt` would change it", path.display(), same + 1)))
    }
}
