//! Shows diagnostics as text with source excerpts, or as JSON.

use super::{Diagnostic, Report, Severity, Sources, Span};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde_json::{Value, json};

/// The excerpt of a longer line or span would fill the screen.
const LONGEST_EXCERPT: usize = 2000;

impl Sources {
    /// Where `span` lies, with `text` under `key`.
    pub fn json(&self, span: Span, key: &str, text: &str) -> Value {
        let (start, end) = (self.position(span), self.position(span.after()));
        json!({
            "file": self.file(span.file).name, "line": start.line, "column": start.column,
            "end_line": end.line, "end_column": end.column, key: text,
        })
    }
}

impl Report {
    /// Every diagnostic, each followed by an empty line. `colour` adds terminal escapes.
    pub fn to_text(&self, colour: bool) -> String {
        self.diagnostics.iter().map(|diagnostic| self.render(diagnostic, colour) + "\n\n").collect()
    }

    /// One JSON object a line, for each diagnostic.
    pub fn to_json(&self) -> String {
        self.diagnostics.iter().map(|diagnostic| format!("{}\n", self.json(diagnostic))).collect()
    }

    pub fn render(&self, diagnostic: &Diagnostic, colour: bool) -> String {
        let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&diagnostic.message).id(diagnostic.id()));
        let mut files: Vec<u32> = Vec::new();
        for (at, _) in &diagnostic.labels {
            if !files.contains(&at.file) {
                files.push(at.file);
            }
        }
        for index in files {
            let file = self.sources.file(index);
            let labels = diagnostic.labels.iter().enumerate().filter(|(_, (at, _))| at.file == index);
            if let Some((_, (at, _))) = labels.clone().find(|(_, (at, _))| !self.fits_an_excerpt(*at)) {
                let at = self.sources.position(*at);
                let origin = annotate_snippets::Origin::path(&file.name);
                group = group.element(origin.line(at.line as usize).char_column(at.column as usize));
                continue;
            }
            let annotations = labels.map(|(number, (at, text))| {
                let kind = if number == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
                kind.span(at.range()).label((!text.is_empty()).then_some(text.as_str()))
            });
            group = group.element(Snippet::source(&file.text).path(&file.name).annotations(annotations));
        }
        group = group.elements(diagnostic.notes.iter().map(|note| Level::NOTE.message(note)));
        group = group.elements(diagnostic.help.iter().map(|help| Level::HELP.message(help)));
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }

    fn fits_an_excerpt(&self, span: Span) -> bool {
        let line = self.sources.line(span.file, self.sources.position(span).line);
        line.is_some_and(|line| line.len().max(span.range().len()) <= LONGEST_EXCERPT)
    }

    fn json(&self, diagnostic: &Diagnostic) -> Value {
        let place = |(span, text): &(Span, String), key| self.sources.json(*span, key, text);
        json!({
            "severity": if diagnostic.severity == Severity::Error { "error" } else { "warning" },
            "code": diagnostic.id(),
            "message": diagnostic.message,
            "spans": diagnostic.labels.iter().map(|label| place(label, "label")).collect::<Vec<_>>(),
            "notes": diagnostic.notes,
            "help": diagnostic.help,
            "fix": diagnostic.fix.iter().map(|edit| place(edit, "text")).collect::<Vec<_>>(),
            "rendered": self.render(diagnostic, false),
        })
    }
}
