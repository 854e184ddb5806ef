//! What the tests share: folders, snapshots and the originals.

use std::path::{Path, PathBuf};

use codelet_backend_ipu::assembler;
use codelet_compiler::tile;
use codelet_testsuite::program::Program;
use codelet_testsuite::tile::Code;

/// A path in the `testsuite` folder.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

pub fn program(source: &str) -> Program {
    let program = Program::from_source("test.vtx", source, tile::Options::default());
    program.unwrap_or_else(|report| panic!("{}", report.to_text(false)))
}

/// Compares with a stored file, or with `CODELET_BLESS` set, rewrites it.
#[track_caller]
pub fn assert_snapshot(path: &Path, actual: &str) {
    if std::env::var_os("CODELET_BLESS").is_some() {
        return std::fs::write(path, actual).unwrap();
    }
    let stored = std::fs::read_to_string(path).unwrap_or_default().replace("\r\n", "\n");
    pretty_assertions::assert_str_eq!(stored, actual, "to refresh {}: CODELET_BLESS=1 cargo test", path.display());
}

/// The folder of hand-written originals, which are not ours and so lie outside the repository.
pub fn originals() -> Option<PathBuf> {
    let folder = std::env::var_os("CODELET_ORIGINALS").map_or_else(|| path("../../shared/originals"), PathBuf::from);
    if !folder.is_dir() {
        // Written past the test harness, which would hide it.
        let note = format!("skipped: no originals in {}; the golden records are still checked\n", folder.display());
        std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
    }
    folder.is_dir().then_some(folder)
}

pub fn assemble_original(folder: &Path, file: &str) -> Code {
    let options = assembler::Options { include_dirs: vec![folder.join("include")], ..Default::default() };
    Code::assemble(&[folder.join(file)], &options).unwrap_or_else(|error| panic!("{error}")).unwrap()
}
