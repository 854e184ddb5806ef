//! A comparison as a table for each kernel.

use std::fmt::Write;

use codelet_testsuite::case::Tolerance;
use codelet_testsuite::compare::{CaseReport, Culprit, KernelReport, Method};

use super::Repeat;
use crate::count;

/// Later differences are seldom news, and their rows still show them.
const MOST_DETAILED: usize = 5;

pub(super) fn header(report: &KernelReport) -> [&'static str; 6] {
    ["case", "launches", report.unit(), "original", "ratio", "result"]
}

pub fn render(reports: &[KernelReport], repeat: Repeat) -> String {
    let kernel = |report: &KernelReport| {
        let summary: String = summary(report).iter().map(|line| format!("  {line}\n")).collect();
        format!("{}{}\n{summary}", table(report), findings(report, repeat))
    };
    reports.iter().map(kernel).collect::<Vec<_>>().join("\n")
}

pub(super) fn cells(case: &CaseReport) -> [String; 6] {
    [
        case.case.name.escape_debug().to_string(),
        case.launches.to_string(),
        or_dash(case.times()[0]),
        or_dash(case.times()[1]),
        or_dash(case.ratio().map(|ratio| format!("{ratio:.2}"))),
        verdict(case),
    ]
}

fn verdict(case: &CaseReport) -> String {
    let culprits = case.findings.iter().map(|finding| match finding.culprit {
        Culprit::Input => "INVALID INPUT".to_string(),
        culprit => format!("{culprit} DIFFERS"),
    });
    match case.method {
        _ if !case.findings.is_empty() => culprits.collect::<Vec<_>>().join(", "),
        Method::Exact => "agree".into(),
        Method::Tolerance => "agree within the tolerance".into(),
        Method::Statistical => "agree in distribution".into(),
        Method::SlotsOnly if case.slots.is_none() => "ran".into(),
        Method::SlotsOnly => "engines agree".into(),
        Method::Unspecified => "not compared".into(),
    }
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

fn table(report: &KernelReport) -> String {
    let width = report.cases.iter().map(|case| case.case.name.chars().count()).max().unwrap_or(0).clamp(4, 60);
    let row = |[name, launches, ours, original, ratio, verdict]: [String; 6]| {
        let theirs = report.original_bytes.map_or(String::new(), |_| format!(" {original:>9} {ratio:>6}"));
        format!("  {name:width$} {launches:>8} {ours:>9}{theirs}  {verdict}\n")
    };
    let rows: String = report.cases.iter().map(|case| row(cells(case))).collect();
    format!("{}\n{}{rows}", report.name, row(header(report).map(String::from)))
}

fn findings(report: &KernelReport, repeat: Repeat) -> String {
    let mut text = String::new();
    for case in report.cases.iter().filter(|case| !case.findings.is_empty()).take(MOST_DETAILED) {
        let _ = writeln!(text, "\n  case {}:", case.case.name.escape_debug());
        for finding in &case.findings {
            let blame = match finding.culprit {
                Culprit::Input => "the input is refused, or the kernel faults on it".into(),
                Culprit::Engine(engine) => format!("the engine `{engine}` is at fault, which is a bug in codelet"),
                Culprit::Original if case.slots.is_none() => "the original is at fault".into(),
                Culprit::Original => "the original is at fault, judged by the reference interpreter".into(),
            };
            let _ = writeln!(text, "    {blame}:\n      {}", finding.detail);
        }
        case.notes.iter().for_each(|note| _ = writeln!(text, "    note: {note}"));
        text.extend(repeat(report, &case.case.name).map(|command| format!("    repeat with: {command}\n")));
    }
    text
}

pub(super) fn summary(report: &KernelReport) -> Vec<String> {
    let mut lines = notes(report);
    if let Some(cause) = report.shortage() {
        lines.push(format!("error: {cause}"));
        lines.push("help: inputs with a structure of their own, such as work lists, need a file of --cases".into());
    }
    let (total, wrong) = (report.cases.len(), report.cases.iter().filter(|case| !case.findings.is_empty()).count());
    let compared = report.cases.iter().filter(|case| case.method != Method::Unspecified).count();
    lines.push(match (wrong, report.bytes) {
        (0, _) if compared == 0 => "nothing was compared".to_owned(),
        (0, None) => {
            format!("{} ran; with no body, there is nothing to compare the results with", count(total, "case"))
        }
        (0, _) => format!("interp, host, vliw and sim agree on {}", count(compared, "case")),
        _ => format!("differences in {wrong} of {}", count(total, "case")),
    });
    lines.push(match report.original_bytes {
        Some(original) => format!("code bytes: {} against the original's {original}", or_dash(report.bytes)),
        None => format!("code bytes: {}", or_dash(report.bytes)),
    });
    if let (Some(mean), Some((case, worst))) = (report.mean_ratio(), report.worst()) {
        let (name, unit) = (case.case.name.escape_debug(), report.unit());
        lines
            .push(format!("simulated {unit} over the original's: geometric mean {mean:.3}, worst {worst:.3} ({name})"));
    }
    lines
}

fn notes(report: &KernelReport) -> Vec<String> {
    let uses = |method| report.cases.iter().any(|case| case.method == method && case.slots.is_some());
    let mut notes = Vec::new();
    if uses(Method::Statistical) {
        notes.push("the original draws in another order, so its results were compared by two-sample tests".to_string());
    }
    if uses(Method::SlotsOnly) {
        notes.push("the original draws in another order, so only its slots can be compared with a record".into());
    }
    if let Some(Tolerance { absolute, relative, reason }) =
        report.tolerance.as_ref().filter(|_| uses(Method::Tolerance))
    {
        notes.push(format!("the tolerance is {absolute} absolute and {relative} relative: {reason}"));
    }
    // Where a case differs, the difference says more than its notes.
    let agreeing = report.cases.iter().filter(|case| case.findings.is_empty());
    let mut noted = agreeing.flat_map(|case| case.notes.iter().map(move |note| (&case.case.name, note)));
    if let Some((name, note)) = noted.next() {
        notes.push(format!("in case {name} and {} more, {note}", noted.count()).replace(" and 0 more,", ","));
    }
    if let Some((name, fault)) = report.refused.first().filter(|_| !report.mostly_refused) {
        let count = report.refused.len();
        notes.push(format!(
            "{count} left out, since the kernel faults on them; a `requires` may be missing. Case {name}: {fault}"
        ));
    }
    notes.extend(report.unbounded.iter().map(|fault| format!("a `requires` may be missing: {fault}")));
    notes.into_iter().map(|note| format!("note: {note}")).collect()
}
