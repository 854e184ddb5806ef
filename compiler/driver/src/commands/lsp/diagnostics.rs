//! Errors and warnings for the editor, and their fixes.

use codelet_compiler::diagnostics::{Diagnostic, Report, Severity, Span};
use serde_json::{Map, Value, json};

use super::positions::Range;
use super::workspace::Workspace;

/// A mistake in an imported file is shown where the main file uses that code, or else at its top.
fn range(report: &Report, diagnostic: &Diagnostic) -> Range {
    let own = diagnostic.labels.iter().map(|label| label.0).find(|at| at.file == 0);
    Range::of(&report.sources, own.unwrap_or(Span::default()))
}

pub fn describe(workspace: &Workspace, report: &Report, diagnostic: &Diagnostic) -> Value {
    let (sources, (at, remark)) = (&report.sources, &diagnostic.labels[0]);
    let mut lines = vec![match at.file {
        0 => diagnostic.message.clone(),
        file => format!("{}:{}: {}", sources.file(file).name, sources.position(*at).line, diagnostic.message),
    }];
    lines.extend(Some(remark.clone()).filter(|remark| !remark.is_empty()));
    lines.extend(diagnostic.notes.iter().map(|note| format!("note: {note}")));
    lines.extend(diagnostic.help.iter().map(|help| format!("help: {help}")));
    let others = diagnostic.labels.iter().skip(usize::from(at.file == 0)).filter(|(at, _)| !at.is_in_prelude());
    let related = others.map(|(at, text)| {
        json!({ "location": workspace.location(sources, *at), "message": if text.is_empty() { &diagnostic.message } else { text } })
    });
    json!({
        "range": range(report, diagnostic),
        "severity": if diagnostic.severity == Severity::Error { 1 } else { 2 },
        "code": diagnostic.id(),
        "source": "codelet",
        "message": lines.join("\n"),
        "relatedInformation": related.collect::<Value>(),
    })
}

/// A code action for each diagnostic in `within` that has a fix.
pub fn fixes(workspace: &Workspace, report: &Report, within: Range) -> Value {
    let action = |diagnostic: &Diagnostic| {
        let mut changes = Map::new();
        for (at, text) in &diagnostic.fix {
            let edits = changes.entry(workspace.uri(&report.sources, at.file)).or_insert(json!([]));
            edits.as_array_mut()?.push(json!({ "range": Range::of(&report.sources, *at), "newText": text }));
        }
        Some(json!({
            "title": diagnostic.help.as_ref()?,
            "kind": "quickfix",
            "diagnostics": [describe(workspace, report, diagnostic)],
            "isPreferred": true,
            "edit": { "changes": changes },
        }))
    };
    let fixable =
        report.diagnostics.iter().filter(|found| !found.fix.is_empty() && range(report, found).touches(within));
    fixable.filter_map(action).collect()
}
