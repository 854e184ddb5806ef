//! Slots against length, and their ratio to the original's, as inline SVG on logarithmic axes.

use std::fmt::Write;

use codelet_testsuite::compare::CaseReport;

use super::escape;

const LEFT: f64 = 70.0;
const RIGHT: f64 = 780.0;
const TOP: f64 = 30.0;
const BOTTOM: f64 = 330.0;

/// Spreads the powers of `base` from `low` to `high` between two coordinates.
struct Axis {
    base: f64,
    low: i32,
    high: i32,
    ends: [f64; 2],
}

impl Axis {
    fn new(base: f64, values: impl Iterator<Item = f64> + Clone, ends: [f64; 2]) -> Axis {
        let low = values.clone().fold(f64::MAX, f64::min).log(base).floor() as i32;
        Axis { base, low, high: (values.fold(1.0, f64::max).log(base).ceil() as i32).max(low + 1), ends }
    }

    fn place(&self, value: f64) -> f64 {
        let share = (value.log(self.base) - f64::from(self.low)) / f64::from(self.high - self.low);
        self.ends[0] + share * (self.ends[1] - self.ends[0])
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, f64)> {
        (self.low..=self.high).map(|power| self.base.powi(power)).map(|value| (value, self.place(value)))
    }
}

/// A name, which is also its class in the style sheet, and a value for each case.
type Series<'a> = (&'static str, Vec<(&'a CaseReport, f64)>);

/// Empty cases are left out, since the axes have no zero.
pub fn render(cases: &[CaseReport], unit: &str) -> String {
    let shown = || cases.iter().filter(|case| case.elements > 0 && case.findings.is_empty());
    let series = |name, value: &dyn Fn(&CaseReport) -> Option<f64>| -> Series {
        (name, shown().filter_map(|case| Some((case, value(case)?))).collect())
    };
    let per_launch = |case: &CaseReport, slots: Option<u64>| Some(slots?.max(1) as f64 / case.launches as f64);
    let slots = [
        series("ours", &|case| per_launch(case, case.times()[0])),
        series("original", &|case| per_launch(case, case.times()[1])),
    ];
    let ratios = [series("ours", &CaseReport::ratio)];
    let charts = chart(&format!("{unit} a launch"), 10.0, None, &slots)
        + &chart(&format!("{unit} over the original's (lower is faster)"), 2.0, Some(1.0), &ratios);
    format!("<div class=\"sides\">\n{charts}</div>\n")
}

/// Dots and no lines, since cases of one length may differ in placement or in data. `level` gets a line.
fn chart(title: &str, base: f64, level: Option<f64>, all: &[Series]) -> String {
    let points = all.iter().flat_map(|(_, points)| points);
    if points.clone().next().is_none() {
        return String::new();
    }
    let across = Axis::new(10.0, points.clone().map(|(case, _)| case.elements.into()), [LEFT, RIGHT]);
    let up = Axis::new(base, points.map(|point| point.1).chain(level), [BOTTOM, TOP]);
    let mut svg = format!(
        "<svg viewBox=\"0 0 810 375\" role=\"img\" aria-label=\"{title}, against length\">\n\
         <text x=\"8\" y=\"14\">{title}</text><text x=\"{}\" y=\"368\" text-anchor=\"middle\">elements</text>\n",
        (LEFT + RIGHT) / 2.0
    );
    for (value, x) in across.ticks() {
        let _ = writeln!(svg, "<path class=\"grid\" d=\"M{x:.1} {TOP}V{BOTTOM}\"/>");
        let _ = writeln!(svg, "<text x=\"{x:.1}\" y=\"348\" text-anchor=\"middle\">{value}</text>");
    }
    for (value, y) in up.ticks() {
        let class = if Some(value) == level { "level" } else { "grid" };
        let _ = writeln!(svg, "<path class=\"{class}\" d=\"M{LEFT} {y:.1}H{RIGHT}\"/>");
        let _ = writeln!(svg, "<text x=\"62\" y=\"{y:.1}\" dy=\"4\" text-anchor=\"end\">{value}</text>");
    }
    for (index, (name, points)) in all.iter().filter(|(_, points)| !points.is_empty()).enumerate() {
        let key = 630 + 70 * index;
        let _ = writeln!(svg, "<g class=\"{name}\"><circle cx=\"{key}\" cy=\"10\" r=\"4\"/>");
        let _ = writeln!(svg, "<text x=\"{}\" y=\"14\">{name}</text>", key + 9);
        for (case, value) in points {
            let (x, y, case) = (across.place(case.elements.into()), up.place(*value), escape(&case.case.name));
            let label = format!("<title>{case}, {name}: {value:.2}</title>");
            let _ = writeln!(svg, "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3.5\">{label}</circle>");
        }
        svg += "</g>\n";
    }
    svg + "</svg>\n"
}
