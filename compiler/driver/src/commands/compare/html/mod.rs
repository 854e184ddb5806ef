//! A comparison as one self-contained page: a chart, the cases, and both listings with their profiles.

mod chart;

use codelet_ir::vliw::Bundle;
use codelet_runtime::tile::Code;
use codelet_testsuite::compare::{CaseReport, Comparison, KernelReport, Original};

use super::text;
use crate::output::count;

pub fn render(title: &str, comparisons: &[Comparison], reports: &[KernelReport]) -> String {
    let (title, style) = (escape(title), include_str!("page.css"));
    let kernels: String =
        comparisons.iter().zip(reports).map(|(comparison, report)| kernel(comparison, report)).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>\n{style}</style>\n<h1>{title}</h1>\n\
         <p class=\"quiet\">Times are simulated: the slots of the slowest worker, or clocks where there is a supervisor.</p>\n\
         {kernels}</html>\n"
    )
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn kernel(comparison: &Comparison, report: &KernelReport) -> String {
    let mut page = format!("<h2>{}</h2>\n<ul>\n", escape(&report.name));
    page.extend(text::summary(report).iter().map(|line| format!("<li>{}</li>\n", escape(line))));
    page.extend(report.problems().iter().take(5).map(|line| format!("<li class=\"wrong\">{}</li>\n", escape(line))));
    page + "</ul>\n" + &chart::render(&report.cases, report.unit()) + &cases(report) + &listings(comparison, report)
}

fn cases(report: &KernelReport) -> String {
    let cells = |tag: &str, cells: [String; 6]| -> String {
        let cell = |(column, cell): (usize, &String)| {
            format!("<{tag}{}>{}</{tag}>", if column % 5 == 0 { " class=\"text\"" } else { "" }, escape(cell))
        };
        cells.iter().enumerate().map(cell).collect()
    };
    let row = |case: &CaseReport| {
        format!(
            "<tr{}>{}</tr>\n",
            if case.findings.is_empty() { "" } else { " class=\"wrong\"" },
            cells("td", text::cells(case))
        )
    };
    let (header, rows) =
        (cells("th", text::header(report).map(String::from)), report.cases.iter().map(row).collect::<String>());
    format!(
        "<details><summary>Every case</summary><div class=\"scroll\">\
         <table>\n<tr>{header}</tr>\n{rows}</table></div></details>\n"
    )
}

/// Both are profiled on the agreeing case nearest to a thousand elements, where loops and tails both show.
fn listings(comparison: &Comparison, report: &KernelReport) -> String {
    let agreeing = report.cases.iter().filter(|case| case.findings.is_empty());
    let Some(case) = agreeing.min_by_key(|case| case.elements.abs_diff(1000)) else { return String::new() };
    let ours = comparison.program.assembled().ok().filter(|_| report.bytes.is_some());
    let original = if let Original::Assembly(code) = comparison.original { Some(code) } else { None };
    let sides = [("ours", "Ours", ours), ("original", "The original", original)].map(|(class, name, code)| {
        let rows = code.and_then(|code| listing(code, comparison, case))?;
        Some(format!(
            "<div class=\"{class}\"><h4>{name}</h4>\
             <div class=\"scroll\"><table class=\"listing\">\n{rows}</table></div></div>\n"
        ))
    });
    format!(
        "<h3>Profile of case {}</h3>\n<p class=\"quiet\">Slots of each line, over all workers and launches.{}</p>\n\
         <div class=\"sides\">\n{}</div>\n",
        escape(&case.case.name),
        if let Original::Golden(..) = comparison.original { " A golden record holds no listing." } else { "" },
        sides.into_iter().flatten().collect::<String>(),
    )
}

fn listing(code: &Code, comparison: &Comparison, case: &CaseReport) -> Option<String> {
    let (image, signature) = (code.image(), &comparison.program.kernel(comparison.kernel).signature);
    let settings = codelet_runtime::engine::Settings { lenient: true, ..comparison.settings };
    let profile = case.case.profile(code, signature, &settings).ok()?;
    let lines: Vec<_> = profile
        .bundles()
        .map(|(address, bundle, runs)| (address, bundle, runs * u64::from(bundle.slots(image.target))))
        .collect();
    let hottest = lines.iter().map(|line| line.2).max()?.max(1);
    let row = |&(address, bundle, slots): &(u32, &Bundle, u64)| {
        let at = bundle.ops().next()?.at;
        let heat = if slots == 0 { 0 } else { 4 + 45 * slots / hottest };
        Some(format!(
            "<tr style=\"--heat:{heat}%\"><td>{slots}</td><td class=\"quiet\">{address:#x}</td>\
             <td class=\"quiet\" title=\"{}\">{}</td><td class=\"text\">{}</td></tr>\n",
            escape(&image.describe(at)),
            at.line,
            escape(&bundle.to_string()),
        ))
    };
    let mut rows = "<tr><th>slots</th><th>address</th><th>line</th><th></th></tr>\n".to_string();
    for section in &image.sections {
        let inside = lines.iter().filter(|line| (section.address..section.address + section.size).contains(&line.0));
        let inside: Vec<_> = inside.collect();
        if inside.iter().all(|line| line.2 == 0) {
            continue;
        }
        for run in inside.chunk_by(|a, b| (a.2 == 0) == (b.2 == 0)) {
            let text: String = run.iter().copied().filter_map(row).collect();
            rows += &if run[0].2 > 0 { text } else { folded(&text, run.len()) };
        }
    }
    Some(rows)
}

/// Rows that did not run, behind one that opens them.
fn folded(rows: &str, lines: usize) -> String {
    format!(
        "<tbody class=\"idle quiet\"><tr><td colspan=\"3\"></td><td class=\"text\">\
         <details><summary>{} not run</summary></details></td></tr>\n{rows}</tbody>\n",
        count(lines, "line")
    )
}
