//! The documents that are open, and what is known of each as it now stands.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use codelet_compiler::diagnostics::{Code, Report, Sources, Span};
use codelet_compiler::front::index::Index;
use codelet_compiler::front::{self, Lowered};
use codelet_ir::target::Target;
use serde_json::{Value, json};
use url::Url;

use super::hints::Hint;
use super::positions::Range;

#[derive(Default)]
pub struct Document {
    /// As the editor has it.
    pub text: String,
    pub version: Option<i64>,
    pub findings: Findings,
}

/// Each part is worked out when it is first needed, and all are dropped when the text or an import changes.
#[derive(Default)]
pub struct Findings {
    pub report: Option<Report>,
    pub hints: Option<Vec<Hint>>,
    index: Option<Index>,
    /// Work in the background holds this weakly, and so sees when it is stale.
    pub ticket: Arc<()>,
}

/// By their URIs.
#[derive(Default)]
pub struct Workspace {
    pub documents: BTreeMap<String, Document>,
    pub target: Target,
}

/// The same for every spelling of a file that exists.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// A document that is no file goes by its URI.
pub fn file_name(uri: &str) -> String {
    Url::parse(uri).ok().and_then(|url| url.to_file_path().ok()).map_or(uri.into(), |path| path.display().to_string())
}

impl Document {
    /// The compiler would drop a byte order mark, which the editor counts as a column.
    fn source(&self) -> Cow<'_, str> {
        self.text.strip_prefix('\u{feff}').map_or(Cow::from(&self.text), |rest| format!(" {rest}").into())
    }
}

impl Workspace {
    fn open_at(&self, path: &Path) -> Option<(&String, &Document)> {
        let wanted = identity(path);
        self.documents.iter().find(|(uri, _)| identity(Path::new(&file_name(uri))) == wanted)
    }

    /// An import that is open is read from the editor, saved or not.
    fn load(&self, path: &Path) -> io::Result<String> {
        self.open_at(path).map_or_else(|| front::read_source(path), |(_, document)| Ok(document.source().into()))
    }

    pub fn lower(&self, uri: &str) -> Lowered {
        front::lower(&file_name(uri), &self.documents[uri].source(), &|path| self.load(path), &self.target)
    }

    pub fn index(&mut self, uri: &str) -> Option<(&Index, &Workspace)> {
        let document = self.documents.get(uri)?;
        if document.findings.index.is_none() {
            let index = Index::new(&file_name(uri), &document.source(), &|path| self.load(path), self.target);
            self.documents.get_mut(uri)?.findings.index = Some(index);
        }
        Some((self.documents[uri].findings.index.as_ref()?, self))
    }

    /// Forgets what is known of every document that reads this one, or may.
    pub fn note_change(&mut self, uri: &str) {
        let changed = identity(Path::new(&file_name(uri)));
        for document in self.documents.values_mut() {
            let is_untouched = document.findings.report.as_ref().is_some_and(|report| {
                report.sources.files.iter().all(|file| identity(Path::new(&file.name)) != changed)
                    && report.diagnostics.iter().all(|found| found.code != Code::Import)
            });
            if !is_untouched {
                document.findings = Findings::default();
            }
        }
    }

    pub fn uri(&self, sources: &Sources, file: u32) -> String {
        let path = Path::new(&sources.file(file).name);
        match self.open_at(path) {
            Some((uri, _)) => uri.clone(),
            None => Url::from_file_path(identity(path)).map_or_else(|()| path.display().to_string(), String::from),
        }
    }

    pub fn location(&self, sources: &Sources, span: Span) -> Value {
        json!({ "uri": self.uri(sources, span.file), "range": Range::of(sources, span) })
    }
}
