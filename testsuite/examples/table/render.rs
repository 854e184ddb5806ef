//! The measurements as a Markdown table and as an SVG chart.

use std::fmt::Write;
use std::path::PathBuf;

use codelet_testsuite::statistics::geometric_mean;

use super::measure::{Row, Set, folder};

const HEADER: [&str; 10] =
    ["Entry point", "Slots", "Worst case", "Loop", "Bound", "Bytes", "Original", "`-Os` slots", "`-Os` bytes", "Lines"];

/// The files of the manual that hold the figures, each with its up-to-date text.
pub fn pages(rows: &[Row]) -> Result<[(PathBuf, String); 3], String> {
    let of = |set: Set| groups(rows).find(|group| group[0].set == set).unwrap_or_default();
    let tuned = &rows[..of(Set::Headline).len() + of(Set::Families).len()];
    let columns = ["Entry point", "Slots", "Worst case", "Bytes", "Original", "`-Os` slots", "`-Os` bytes"];
    let untuned = [("poplibs", Set::Poplibs), ("popc", Set::Popc), ("everyday", Set::Everyday)];
    let mut tables = untuned.map(|(mark, set)| (mark, table_of(of(set), &columns))).to_vec();
    tables.push(("table", table(tuned)));
    Ok([
        with_tables("../spec/performance.md", &tables)?,
        with_tables("../README.md", &[("means", means(rows))])?,
        (folder().join("../spec/performance.svg"), chart(rows)),
    ])
}

/// Each table goes between the two comments that bear its mark.
pub fn with_tables(page: &str, tables: &[(&str, String)]) -> Result<(PathBuf, String), String> {
    let page = folder().join(page);
    let mut text =
        std::fs::read_to_string(&page).map_err(|cause| format!("{}: {cause}", page.display()))?.replace("\r\n", "\n");
    for (mark, table) in tables {
        let (start, end) = (format!("<!-- {mark}: start -->\n"), format!("<!-- {mark}: end -->"));
        let marks = text.split_once(&start).zip(text.split_once(&end));
        let ((before, _), (_, after)) = marks.ok_or(format!("{} has lost the marks `{mark}`", page.display()))?;
        text = format!("{before}{start}{table}{end}{after}");
    }
    Ok((page, text))
}

fn means(rows: &[Row]) -> String {
    let sets = [
        (Set::Headline, "tuned along with the compiler", "PopLibs' assembly"),
        (Set::Poplibs, "written once, as a newcomer would", "PopLibs' assembly"),
        (Set::Popc, "plain ports of public C++", "Graphcore's compiler, `popc`"),
    ];
    let mut table = "| Kernels | Source | Against | Slots |\n|--:|---|---|--:|\n".to_owned();
    for (set, source, reference) in sets {
        let ratios: Vec<f64> =
            rows.iter().filter(|row| row.set == set).filter_map(|row| row.fast.mean_ratio()).collect();
        let _ =
            writeln!(table, "| {} | {source} | {reference} | **{}** |", ratios.len(), ratio(geometric_mean(ratios)));
    }
    table
}

fn ratio(ratio: Option<f64>) -> String {
    ratio.map_or("-".into(), |ratio| format!("{ratio:.3}"))
}

fn groups(rows: &[Row]) -> impl Iterator<Item = &[Row]> {
    rows.chunk_by(|a, b| a.set == b.set)
}

pub fn table(rows: &[Row]) -> String {
    table_of(rows, &HEADER)
}

fn table_of(rows: &[Row], columns: &[&str]) -> String {
    let mut lines = vec![HEADER.map(String::from)];
    for group in groups(rows) {
        lines.extend(group.iter().map(cells));
        let mut means: [String; 10] = Default::default();
        means[0] = "**Geometric mean**".into();
        means[1] = format!("**{}**", ratio(geometric_mean(group.iter().filter_map(|row| row.fast.mean_ratio()))));
        means[7] = format!("**{}**", ratio(geometric_mean(group.iter().filter_map(|row| row.small.mean_ratio()))));
        lines.push(means);
    }
    let widths: [usize; 10] =
        std::array::from_fn(|column| lines.iter().map(|line| line[column].len()).max().unwrap_or(0));
    lines.insert(1, widths.map(|width| "-".repeat(width)));
    let line = |cells: &[String; 10]| {
        let shown = cells.iter().zip(widths).zip(HEADER).filter(|(_, name)| columns.contains(name));
        shown.fold("|".into(), |line: String, ((cell, width), _)| format!("{line} {cell:width$} |")) + "\n"
    };
    lines.iter().map(line).collect()
}

fn cells(row: &Row) -> [String; 10] {
    let bytes = |bytes: Option<u32>| bytes.unwrap_or(0).to_string();
    let (achieved, bound) = row.best_loop.as_ref().map_or(("-".into(), "-".into()), |best| {
        (format!("{}/{}", best.slots, best.lanes), format!("{}/{}", best.bound, best.lanes))
    });
    [
        format!("`{}`", row.fast.name),
        ratio(row.fast.mean_ratio()),
        ratio(row.fast.worst().map(|(_, worst)| worst)),
        achieved,
        bound,
        bytes(row.fast.bytes),
        bytes(row.fast.original_bytes),
        ratio(row.small.mean_ratio()),
        bytes(row.small.bytes),
        row.lines.to_string(),
    ]
}

/// A bar for each headline entry point, against a line for its original.
fn chart(rows: &[Row]) -> String {
    const LEFT: f64 = 250.0;
    const PITCH: usize = 24;
    let bars: Vec<(&str, f64)> = rows
        .iter()
        .filter(|row| row.set == Set::Headline)
        .filter_map(|row| Some((&row.fast.name[..], row.fast.mean_ratio()?)))
        .collect();
    let unit = 380.0 / bars.iter().map(|bar| bar.1).fold(1.0, f64::max);
    let (bottom, original) = (56 + PITCH * bars.len(), LEFT + unit);
    let title = "Simulated slots over the hand-written original's (lower is faster)";
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 700 {height}\" width=\"700\" height=\"{height}\" role=\"img\" \
         font-family=\"sans-serif\" font-size=\"13\" fill=\"#1f2328\">\n<title>{title}</title>\n\
         <rect width=\"700\" height=\"{height}\" rx=\"6\" fill=\"#fff\"/>\n\
         <text x=\"16\" y=\"24\" font-size=\"15\" font-weight=\"bold\">{title}</text>\n\
         <path d=\"M{original:.0} 52V{bottom}\" stroke=\"#57606a\" stroke-dasharray=\"4 3\"/>\n\
         <text x=\"{original:.0}\" y=\"46\" text-anchor=\"middle\" fill=\"#57606a\">PopLibs = 1</text>\n",
        height = bottom + 12,
    );
    for (index, (name, ratio)) in bars.into_iter().enumerate() {
        let (top, width) = (56 + PITCH * index, ratio * unit);
        let (baseline, before, after) = (top + 13, LEFT - 8.0, LEFT + width + 6.0);
        let _ = writeln!(
            svg,
            "<text x=\"{before}\" y=\"{baseline}\" text-anchor=\"end\">{name}</text>\
             <rect x=\"{LEFT}\" y=\"{top}\" width=\"{width:.0}\" height=\"17\" rx=\"2\" fill=\"#2f6fb7\"/>\
             <text x=\"{after:.0}\" y=\"{baseline}\">{ratio:.2}</text>"
        );
    }
    svg + "</svg>\n"
}
