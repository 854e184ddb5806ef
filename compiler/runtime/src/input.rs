//! The forms that an input file may have, and the reading of those that are IR text.
//!
//! In:  text that `--emit ir` or `--emit vliw` printed, which people may have edited since.
//! Out: a verified module, or a diagnostic that points into that text.

use std::io;
use std::path::Path;

use codelet_compiler::diagnostics::{Code, Diagnostic, Report, Sources};
use codelet_compiler::front;
use codelet_ir::loops::{self, Kernel};
use codelet_ir::target::Target;
use codelet_ir::types::Position;
use codelet_ir::{interface, vliw};

const MOST_MEBIBYTES: usize = 16;
/// Operators and variables in one kernel. It is well above what any source gives.
const MOST_OPERATIONS: usize = 30_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Source,
    LoopIr,
    VliwIr,
}

impl Form {
    pub fn of(path: &Path) -> Form {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("ir") => Form::LoopIr,
            Some(extension) if extension.eq_ignore_ascii_case("vliw") => Form::VliwIr,
            _ => Form::Source,
        }
    }
}

/// The text of a file of any form.
pub fn read(path: &Path) -> io::Result<String> {
    match Form::of(path) {
        Form::Source => front::read_source(path),
        Form::LoopIr | Form::VliwIr => {
            front::read_text(path, MOST_MEBIBYTES << 20, &format!("IR text is limited to {MOST_MEBIBYTES} MiB"))
        }
    }
}

/// One file, with its line breaks made regular.
struct Text(Sources);

impl Text {
    fn new(name: &str, text: &str) -> Text {
        let mut sources = Sources::default();
        sources.add(name, text);
        Text(sources)
    }

    fn as_str(&self) -> &str {
        &self.0.file(0).text
    }

    fn error(&self, code: Code, line: u32, message: String) -> Report {
        let text = self.0.line(0, line).unwrap_or_default();
        let indent = text.chars().take_while(|c| c.is_whitespace()).count() as u32;
        let mut span = self.0.span(Position { file: 0, line, column: indent + 1 });
        span.end = span.start + text.trim().len() as u32;
        Report { sources: self.0.clone(), diagnostics: vec![Diagnostic::error(code, span, message)] }
    }
}

/// Gives the module, and the sources that its positions lie in.
///
/// Text that names its source files keeps its positions, so it gives the code that they gave. Those files are not
/// read, and stand empty. Text that names none is its own source.
pub fn loop_ir(name: &str, text: &str, target: Target) -> Result<(loops::Module, Sources), Report> {
    let text = Text::new(name, text);
    let refuse = |error: loops::ParseError| text.error(Code::Syntax, error.line, error.message);
    let mut module = loops::parse_as_source(text.as_str()).map_err(refuse)?;
    interface::verify(&module, target).map_err(|error| text.error(Code::Layout, error.at.line, error.message))?;
    if let Some(kernel) = module.kernels.iter().find(|kernel| operations(kernel) > MOST_OPERATIONS) {
        let message = format!("this has over {MOST_OPERATIONS} operations");
        return Err(text.error(Code::Limit, kernel.signature.at.line, message));
    }
    if module.files.is_empty() {
        module.files.push(name.into());
        return Ok((module, text.0));
    }
    let mut sources = Sources::default();
    for file in &module.files {
        sources.add(file, "");
    }
    Ok((loops::parse(text.as_str()).map_err(refuse)?, sources))
}

/// Constants are left out, since a table is a long run of them.
fn operations(kernel: &Kernel) -> usize {
    let mut count = 0;
    loops::walk_exprs(kernel.body.as_deref().unwrap_or_default(), &mut |expr| {
        count += usize::from(expr.as_const().is_none());
    });
    count
}

pub fn vliw_ir(name: &str, text: &str) -> Result<vliw::Module, Report> {
    let text = Text::new(name, text);
    vliw::parse_verified(text.as_str()).map_err(|error| text.error(Code::Syntax, error.line as u32, error.message))
}
