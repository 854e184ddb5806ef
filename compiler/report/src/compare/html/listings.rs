//! The source and the assembly of both sides, with the time of each line.

use codelet_machine::image::Image;
use codelet_runtime::engine::Settings;
use codelet_runtime::program::Program;
use codelet_testsuite::compare::{Comparison, KernelReport, Original};

use super::escape;
use crate::count;
use crate::usage::{Unit, Usage};

struct Side<'a> {
    /// Its class in the style sheet, and its heading.
    names: [&'static str; 2],
    image: &'a Image,
    usage: Usage,
    /// The program and the kernel, if it is compiled.
    source: Option<(&'a Program, usize)>,
}

/// Both are profiled on the case nearest to a thousand elements, where loops and tails both show.
pub fn render(comparison: &Comparison, report: &KernelReport) -> String {
    let is_lopsided = |original: &Option<_>| original.is_none() && report.original_bytes.is_some();
    let ran = report.cases.iter().filter(|case| case.slots.is_some() || case.original_slots().is_some());
    let Some(case) = ran.min_by_key(|case| (is_lopsided(&case.original), case.elements.abs_diff(1000))) else {
        return String::new();
    };
    let (program, settings) = (comparison.program, Settings { lenient: true, ..comparison.settings });
    let signature = &program.kernel(comparison.kernel).signature;
    let Ok(built) = case.case.build(signature) else { return String::new() };
    let version = if let Original::Version(other, index) = comparison.original { Some((other, index)) } else { None };
    let ours = program.assembled().ok().map(|code| (code, signature));
    let sides: Vec<Side> = [
        (["ours", "Ours"], ours, Some((program, comparison.kernel))),
        (["original", "The original"], comparison.original_code(), version),
    ]
    .into_iter()
    .filter_map(|(names, code, source)| {
        let (mut usage, (code, signature)) = (Usage::default(), code?);
        usage.add(code, signature, &built, &settings).ok()?;
        Some(Side { names, image: code.image(), usage, source })
    })
    .collect();
    let unit = Unit::of(case.is_in_clocks());
    let row = |kind: &str, rows: &dyn Fn(&Side) -> Option<String>| -> String {
        let table = |side: &Side| {
            let ([class, heading], rows) = (side.names, rows(side)?);
            Some(format!(
                "<div class=\"{class}\"><h4>{heading}</h4><div class=\"scroll\"><table class=\"{kind}\">\n{rows}</table></div></div>\n"
            ))
        };
        format!("<div class=\"sides\">\n{}</div>\n", sides.iter().filter_map(table).collect::<String>())
    };
    format!(
        "<h3>Profile of case {}</h3>\n<p class=\"quiet\">The {} of each line, for the slowest worker in a mean launch.{}</p>\n{}{}",
        escape(&case.case.name),
        unit.name(),
        if let Original::Golden(..) = comparison.original { " A golden record holds no listing." } else { "" },
        row("listing source", &|side| source(side, unit)),
        row("listing", &|side| Some(assembly(side, unit))),
    )
}

/// A row that is as hot as its share of `hottest`.
fn timed_row(unit: Unit, clocks: f64, hottest: f64, cells: &str) -> String {
    let heat = if clocks > 0.0 { 4.0 + 45.0 * clocks / hottest } else { 0.0 };
    let time = if clocks > 0.0 { format!("{:.0}", unit.time(clocks).max(1.0)) } else { String::new() };
    format!("<tr style=\"--heat:{heat:.0}%\"><td>{time}</td>{cells}</tr>\n")
}

/// Each file from the first line that has code to the end of the last one's item.
fn source(side: &Side, unit: Unit) -> Option<String> {
    let (program, index) = side.source?;
    let (sources, name) = (&program.report.sources, &program.kernel(index).signature.name);
    let report = program.compiled().ok()?.reports.iter().find(|report| report.name == *name)?;
    let lines = side.usage.by_line(side.image, report);
    let hottest = lines.values().map(|line| line.clocks).fold(0.0, f64::max);
    let mut rows = String::new();
    for (number, file) in (0..).zip(&sources.files) {
        let own: Vec<u32> = lines.keys().filter(|key| key.0 == number && key.1 > 0).map(|key| key.1).collect();
        let Some((&first, &last)) = own.first().zip(own.last()).filter(|_| !file.text.is_empty()) else { continue };
        rows += &format!("<tr><th>{}</th><th></th><th class=\"text\">{}</th></tr>\n", unit.name(), escape(&file.name));
        for (line, text) in (1..).zip(file.text.lines()).skip(first as usize - 1) {
            let cells = format!("<td class=\"quiet\">{line}</td><td class=\"text\">{}</td>", escape(text));
            rows += &timed_row(unit, lines.get(&(number, line)).map_or(0.0, |used| used.clocks), hottest, &cells);
            if line >= last && !text.starts_with(char::is_whitespace) {
                break;
            }
        }
    }
    Some(rows).filter(|rows| !rows.is_empty())
}

fn assembly(Side { image, usage, .. }: &Side, unit: Unit) -> String {
    let hottest = usage.bundles.values().map(|used| used.clocks).fold(0.0, f64::max);
    let row = |address: &u32| {
        let bundle = &image.code[address];
        let place = escape(&image.describe_bundle(bundle));
        let cells = format!(
            "<td class=\"quiet\">{address:#x}</td><td class=\"quiet\" title=\"{place}\">{}</td><td class=\"text\">{}</td>",
            place.rsplit(':').next().unwrap_or_default(),
            escape(&bundle.to_string()),
        );
        timed_row(unit, usage.bundles.get(address).map_or(0.0, |used| used.clocks), hottest, &cells)
    };
    let has_run = |address: &u32| usage.bundles.contains_key(address);
    let mut rows = format!("<tr><th>{}</th><th>address</th><th>line</th><th></th></tr>\n", unit.name());
    for section in &image.sections {
        let inside: Vec<u32> =
            image.code.range(section.address..section.address + section.size).map(|it| *it.0).collect();
        if !inside.iter().any(has_run) {
            continue;
        }
        for run in inside.chunk_by(|a, b| has_run(a) == has_run(b)) {
            let text: String = run.iter().map(row).collect();
            rows += &if has_run(&run[0]) { text } else { folded(&text, run.len()) };
        }
    }
    rows
}

/// Rows that did not run, behind one that opens them.
fn folded(rows: &str, lines: usize) -> String {
    format!(
        "<tbody class=\"idle quiet\"><tr><td colspan=\"3\"></td><td class=\"text\">\
         <details><summary>{} not run</summary></details></td></tr>\n{rows}</tbody>\n",
        count(lines, "line")
    )
}
