//! Files as people save them, made into clean text.

use crate::error::{Diagnostic, Error, FileName};
use crate::limits::FILE_BYTES;
use codelet_ir::isa::Instr;
use rustc_hash::FxHashMap;
use std::io::Read;
use std::path::Path;
use std::rc::Rc;

/// The text of one `.S` file. Its name also says where its quoted includes are looked for first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Source {
        Source { name: name.into(), text: text.into() }
    }

    /// Bytes that are not UTF-8, as in a Latin-1 comment, become replacement characters.
    pub fn read(path: impl AsRef<Path>) -> Result<Source, Error> {
        let name = path.as_ref().display().to_string();
        let mut bytes = Vec::new();
        std::fs::File::open(&path)
            .and_then(|file| file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| Diagnostic::about_file(&name, format!("cannot read it: {error}")))?;
        if bytes.starts_with(&[0xFF, 0xFE]) || bytes.starts_with(&[0xFE, 0xFF]) {
            return Err(Diagnostic::about_file(&name, "the file is UTF-16: save it as UTF-8"));
        }
        Ok(Source::new(name, String::from_utf8_lossy(&bytes)))
    }

    /// Without a byte-order mark, and with `\n` ending every line.
    pub(crate) fn clean_text(&self) -> Result<String, Error> {
        if self.text.len() > FILE_BYTES {
            return Err(Diagnostic::about_file(
                &self.name,
                format!("the file is over the limit of {} MiB", FILE_BYTES >> 20),
            ));
        }
        if self.text.contains('\0') {
            return Err(Diagnostic::about_file(
                &self.name,
                "the file holds NUL bytes: it is binary or UTF-16, not assembly",
            ));
        }
        Ok(self.text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n") + "\n")
    }
}

/// Every file that has been read, numbered in order.
#[derive(Default)]
pub struct Files {
    names: Vec<Rc<FileName>>,
    by_name: FxHashMap<String, usize>,
    flattened: Option<String>,
}

impl Files {
    pub fn add(&mut self, name: &str, text: &str) -> Rc<FileName> {
        if self.flattened.is_none() && looks_flattened(text) {
            self.flattened = Some(name.into());
        }
        let index = *self.by_name.entry(name.into()).or_insert_with(|| {
            self.names.push(Rc::new(FileName { index: self.names.len() as u32, name: name.into() }));
            self.names.len() - 1
        });
        self.names[index].clone()
    }

    pub fn lost_line_breaks(&self) -> Option<Error> {
        let message = "the file seems to have lost its line breaks: many statements stand on one line";
        self.flattened.as_ref().map(|name| Diagnostic::about_file(name, message))
    }

    pub fn into_names(self) -> Vec<String> {
        self.names.iter().map(|file| file.name.clone()).collect()
    }
}

/// Whether the text has hardly any lines, and statements start in the middle of them with no `;` before.
fn looks_flattened(text: &str) -> bool {
    const STARTS: [&str; 10] =
        ["#include", "#define", "#ifdef", "#endif", ".section", ".globl", ".global", ".align", ".macro", ".endm"];
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).take(4).collect();
    let run_on = |line: &&str| {
        let words: Vec<&str> = line.split_whitespace().take(10_000).collect();
        let directives: usize =
            STARTS.iter().map(|start| line.match_indices(start).filter(|found| found.0 > 0).count()).sum();
        let is_instr = |words: &&[&str]| {
            !words[0].ends_with([';', '{', '}', ':']) && words[2].starts_with('$') && Instr::is_mnemonic(words[1])
        };
        line.matches(';').count() < directives || words.windows(3).filter(is_instr).count() >= 2
    };
    lines.len() < 4 && lines.iter().filter(|line| line.len() > 40).any(run_on)
}
