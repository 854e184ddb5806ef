//! Everything that a command writes: results on standard output, messages on standard error, and files.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::builder::styling::AnsiColor;
use codelet_compiler::diagnostics::Report;
use serde_json::json;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum MessageFormat {
    /// Text with excerpts, in colour on a terminal
    #[default]
    Human,
    /// One JSON object a line
    Json,
}

static MESSAGE_FORMAT: OnceLock<MessageFormat> = OnceLock::new();

impl MessageFormat {
    pub fn choose(self) {
        MESSAGE_FORMAT.get_or_init(|| self);
    }

    fn current() -> MessageFormat {
        MESSAGE_FORMAT.get().copied().unwrap_or_default()
    }
}

/// Writes to standard output. A reader that has left, such as `head`, is no error.
pub fn print(bytes: impl AsRef<[u8]>) -> Result {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes.as_ref()).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::Input(format!("standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Writes to standard error, where a failure has nowhere to be reported.
pub fn log(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// An `error` or a `warning` that has no place in a source file.
pub fn message(severity: &str, message: &str) {
    let rendered = format!("{severity}: {message}");
    match MessageFormat::current() {
        MessageFormat::Human if has_colour() => {
            let colour = if severity == "error" { AnsiColor::BrightRed } else { AnsiColor::Yellow };
            let style = colour.on_default().bold();
            log(&format!("{style}{severity}{style:#}: {message}\n"));
        }
        MessageFormat::Human => log(&format!("{rendered}\n")),
        MessageFormat::Json => {
            let object = json!({
                "severity": severity, "code": null, "message": message,
                "spans": [], "notes": [], "help": null, "fix": [], "rendered": rendered,
            });
            log(&format!("{object}\n"));
        }
    }
}

impl Error {
    /// Reports every failure, and not just the first.
    pub fn all(results: impl Iterator<Item = Result>) -> Result {
        let failures = results.filter_map(Result::err).inspect(Error::print).count();
        if failures == 0 { Ok(()) } else { Err(Error::Reported) }
    }

    fn print(&self) {
        if let Error::Usage(cause) | Error::Input(cause) = self {
            message("error", cause);
        }
    }

    pub fn report(self) -> ExitCode {
        self.print();
        ExitCode::from(if let Error::Usage(_) = self { 2 } else { 1 })
    }
}

fn has_colour() -> bool {
    io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub fn diagnostics(report: &Report) {
    match MessageFormat::current() {
        MessageFormat::Human => log(&report.to_text(has_colour())),
        MessageFormat::Json => log(&report.to_json()),
    }
}

/// Writes a file whole or not at all. `-` is standard output.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result {
    if path == Path::new("-") {
        return print(bytes);
    }
    replace(path, bytes).map_err(|cause| Error::file(path, cause))
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    // A device or a pipe must be written to, not replaced.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, bytes);
    }
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let file = tempfile::Builder::new().prefix(".codelet").make_in(folder, |path| fs::File::create_new(path));
    // The cause would name the temporary file, which means nothing to the user.
    let mut file = file.map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => io::Error::other("its folder does not exist"),
        kind => kind.into(),
    })?;
    file.as_file_mut().write_all(bytes)?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// Refuses an output that would replace one of the inputs.
pub fn keep_inputs<P: AsRef<Path>>(output: &Path, inputs: impl IntoIterator<Item = P>) -> Result {
    let Ok(target) = fs::canonicalize(output) else { return Ok(()) };
    if inputs.into_iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == target)) {
        return Err(Error::Usage(format!("{} is an input, and would be overwritten", output.display())));
    }
    Ok(())
}
