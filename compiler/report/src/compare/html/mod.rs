//! A comparison as one self-contained page: a chart, the cases, and both sides with their profiles.
//!
//! All of it lies in one `div`, which its styles do not leave, so a notebook can show it inline.

mod chart;
mod listings;

use codelet_testsuite::compare::{CaseReport, Comparison, KernelReport};

use super::text;

pub fn render(title: &str, comparisons: &[Comparison], reports: &[KernelReport]) -> String {
    let (title, style) = (escape(title), include_str!("page.css"));
    let kernels: String =
        comparisons.iter().zip(reports).map(|(comparison, report)| kernel(comparison, report)).collect();
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<div class=\"codelet\">\n<style>\n{style}</style>\n<h1>{title}</h1>\n\
         <p class=\"quiet\">Times are simulated: the slots of the slowest worker, or clocks where there is a supervisor.</p>\n\
         {kernels}</div>\n</html>\n"
    )
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn kernel(comparison: &Comparison, report: &KernelReport) -> String {
    let mut page = format!("<h2>{}</h2>\n<ul>\n", escape(&report.name));
    page.extend(text::summary(report).iter().map(|line| format!("<li>{}</li>\n", escape(line))));
    page.extend(report.problems().iter().take(5).map(|line| format!("<li class=\"wrong\">{}</li>\n", escape(line))));
    page + "</ul>\n"
        + &chart::render(&report.cases, report.unit())
        + &cases(report)
        + &listings::render(comparison, report)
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
