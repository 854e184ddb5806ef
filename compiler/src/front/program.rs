//! Reads and parses a file with its imports, and collects their items by name.

use super::limits;
use super::syntax::ast::{Broken, Item, Name};
use super::syntax::parse;
use crate::diagnostics::{Code, Diagnostic, Report, Sources, Span};
use codelet_ir::types::Type;
use rustc_hash::{FxHashMap, FxHashSet};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

/// Reads an imported file. The path is already joined to the importing file's folder.
pub type Loader<'a> = &'a dyn Fn(&Path) -> io::Result<String>;

fn too_large() -> String {
    format!("source is limited to {} MiB, imports included", limits::SOURCE_BYTES >> 20)
}

/// Reads a source file from disk. The error says why a file that is too large, or is not UTF-8, is refused.
pub fn read_source(path: &Path) -> io::Result<String> {
    read_text(path, limits::SOURCE_BYTES, &too_large())
}

/// Reads a text file of at most `most_bytes`, and says `too_large` of a longer one.
pub fn read_text(path: &Path, most_bytes: usize, too_large: &str) -> io::Result<String> {
    let refuse = |message: String| io::Error::new(io::ErrorKind::InvalidData, message);
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(most_bytes as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > most_bytes {
        return Err(refuse(too_large.into()));
    }
    if let [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [1..=0x7F, 0, 1..=0x7F, 0, ..] | [0, 1..=0x7F, 0, 1..=0x7F, ..] =
        *bytes
    {
        return Err(refuse("the file is UTF-16; save it as UTF-8".to_owned()));
    }
    String::from_utf8(bytes).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = before.iter().filter(|&&byte| byte == b'\n').count() + 1;
        refuse(format!("line {line} is not UTF-8 text; save the file as UTF-8"))
    })
}

/// Adds a file to the sources. One that would pass the limit on their size is added empty.
pub(super) fn add_source(name: &str, text: &str, sources: &mut Sources) -> Result<u32, Diagnostic> {
    let loaded: usize = sources.files.iter().map(|file| file.text.len()).sum();
    if loaded + text.len() <= limits::SOURCE_BYTES {
        return Ok(sources.add(name, text));
    }
    let file = sources.add(name, "");
    Err(Diagnostic::error(Code::Limit, Span { file, start: 0, end: 0 }, too_large()))
}

#[derive(Default)]
pub struct Program {
    pub items: Vec<Item>,
    /// The maths library, which has names of its own.
    pub prelude: Vec<Item>,
    by_name: FxHashMap<String, usize>,
    /// Names whose definition has a syntax error, or that have two.
    broken: FxHashSet<String>,
    doubled: Vec<String>,
    /// Whether some source could not be read, so that any name may have a definition.
    pub is_incomplete: bool,
    /// The string of each `import`, and the file that it names.
    pub imports: Vec<(Span, u32)>,
}

impl Program {
    /// With `keeps_remains`, a function that has a syntax error is defined by what is left of it.
    pub fn load(name: &str, text: &str, loader: Loader, keeps_remains: bool, report: &mut Report) -> Program {
        report.sources.set_prelude(include_str!("prelude.vtx"));
        let mut program = Program { prelude: parse(Span::PRELUDE, report).items, ..Program::default() };
        let mut seen = vec![identity(Path::new(name))];
        if let Err(error) = add_source(name, text, &mut report.sources) {
            report.add(error);
        }
        let mut file = 0;
        while (file as usize) < report.sources.files.len() {
            let parsed = parse(file, report);
            program.is_incomplete |= parsed.is_incomplete;
            for item in parsed.items {
                match item {
                    Item::Import(path) => match import(&path, loader, &mut seen, report) {
                        Ok(imported) => program.imports.extend(imported.map(|imported| (path.at, imported))),
                        Err(error) => {
                            program.is_incomplete = true;
                            report.add(error);
                        }
                    },
                    Item::Broken(Broken { remains: Some(function), .. }) if keeps_remains => {
                        program.define(Item::Function(function), report)
                    }
                    item => program.define(item, report),
                }
            }
            file += 1;
        }
        // A use could mean either definition.
        for name in std::mem::take(&mut program.doubled) {
            program.by_name.remove(&name);
            program.broken.insert(name);
        }
        program
    }

    pub fn item(&self, name: &str) -> Option<&Item> {
        self.by_name.get(name).map(|&index| &self.items[index])
    }

    pub fn prelude_item(&self, name: &str) -> Option<&Item> {
        self.prelude.iter().find(|item| item.name().is_some_and(|own| own.text == name))
    }

    /// The main file's definitions and exports.
    pub fn own_items(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| match item {
            Item::Export(export) => export.at.file == 0,
            _ => item.name().is_some_and(|name| name.at.file == 0),
        })
    }

    pub fn is_broken(&self, name: &str) -> bool {
        self.broken.contains(name)
    }

    pub fn has_broken_items(&self) -> bool {
        !self.broken.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    fn define(&mut self, item: Item, report: &mut Report) {
        if let Item::Broken(broken) = &item {
            self.broken.extend(broken.defines.iter().cloned());
        }
        if let Some(name) = item.name() {
            if let Some(first) = self.item(&name.text).and_then(Item::name) {
                report.add(defined_twice(name, first.at));
                return self.doubled.push(name.text.clone());
            }
            if Type::from_name(&name.text).is_some() {
                return report.add(Diagnostic::error(Code::Duplicate, name.at, format!("`{}` is a type", name.text)));
            }
            self.by_name.insert(name.text.clone(), self.items.len());
        }
        self.items.push(item);
    }
}

pub(super) fn defined_twice(name: &Name, first: Span) -> Diagnostic {
    let error = Diagnostic::error(Code::Duplicate, name.at, format!("`{}` is defined twice", name.text));
    error.label(first, "first defined here")
}

/// Loads a file unless it has been loaded, so that imports may repeat and form cycles. Gives the number of a new one.
fn import(
    path: &Name,
    loader: Loader,
    seen: &mut Vec<PathBuf>,
    report: &mut Report,
) -> Result<Option<u32>, Diagnostic> {
    let importer = Path::new(&report.sources.file(path.at.file).name);
    let joined = importer.parent().unwrap_or(Path::new("")).join(&path.text);
    if seen.len() >= limits::FILES {
        let message = format!("a program is limited to {} files", limits::FILES);
        return Err(Diagnostic::error(Code::Limit, path.at, message));
    }
    let identity = identity(&joined);
    if seen.contains(&identity) {
        return Ok(None);
    }
    seen.push(identity);
    match loader(&joined) {
        Ok(text) => add_source(&joined.to_string_lossy(), &text, &mut report.sources).map(Some),
        Err(error) => {
            Err(Diagnostic::error(Code::Import, path.at, format!("cannot read `{}`: {error}", joined.display())))
        }
    }
}

/// The same path for every spelling of it. A loader's files need not be on disk.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        let mut plain = PathBuf::new();
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir if plain.file_name().is_some() => drop(plain.pop()),
                _ => plain.push(part),
            }
        }
        plain
    })
}
