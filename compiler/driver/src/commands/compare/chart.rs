//! Slots against length, on logarithmic axes, as inline SVG.

use std::fmt::Write;

use codelet_testsuite::compare::CaseReport;

use super::html::escape;

const LEFT: f64 = 70.0;
const RIGHT: f64 = 780.0;
const TOP: f64 = 30.0;
const BOTTOM: f64 = 330.0;

/// Spreads the powers of ten from `low` to `high` between two coordinates.
struct Axis {
    low: i32,
    high: i32,
    ends: [f64; 2],
}

impl Axis {
    fn new(values: impl Iterator<Item = f64> + Clone, ends: [f64; 2]) -> Axis {
        let low = values.clone().fold(f64::MAX, f64::min).log10().floor() as i32;
        Axis { low, high: (values.fold(1.0, f64::max).log10().ceil() as i32).max(low + 1), ends }
    }

    fn place(&self, value: f64) -> f64 {
        let share = (value.log10() - f64::from(self.low)) / f64::from(self.high - self.low);
        self.ends[0] + share * (self.ends[1] - self.ends[0])
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, f64)> {
        (self.low..=self.high).map(|power| 10f64.powi(power)).map(|value| (value, self.place(value)))
    }
}

/// Dots and no lines, since cases of one length may differ in placement or in data. Empty cases are left out.
pub fn render(cases: &[CaseReport]) -> String {
    let shown = || cases.iter().filter(|case| case.elements > 0 && case.findings.is_empty());
    let series = |slots: fn(&CaseReport) -> Option<u64>| -> Vec<(&CaseReport, f64)> {
        shown().filter_map(|case| Some((case, slots(case)?.max(1) as f64 / case.launches as f64))).collect()
    };
    let all = [("ours", series(|case| case.slots)), ("original", series(CaseReport::original_slots))];
    let points = all.iter().flat_map(|(_, points)| points);
    if points.clone().next().is_none() {
        return String::new();
    }
    let across = Axis::new(points.clone().map(|(case, _)| case.elements.into()), [LEFT, RIGHT]);
    let up = Axis::new(points.map(|point| point.1), [BOTTOM, TOP]);
    let mut svg = format!(
        "<svg viewBox=\"0 0 810 375\" role=\"img\" aria-label=\"Slots against length\">\n\
         <text x=\"8\" y=\"14\">slots a launch</text><text x=\"{}\" y=\"368\" text-anchor=\"middle\">elements</text>\n",
        (LEFT + RIGHT) / 2.0
    );
    for (value, x) in across.ticks() {
        let _ = writeln!(
            svg,
            "<path class=\"grid\" d=\"M{x:.1} {TOP}V{BOTTOM}\"/><text x=\"{x:.1}\" y=\"348\" text-anchor=\"middle\">{value}</text>"
        );
    }
    for (value, y) in up.ticks() {
        let _ = writeln!(
            svg,
            "<path class=\"grid\" d=\"M{LEFT} {y:.1}H{RIGHT}\"/><text x=\"62\" y=\"{y:.1}\" dy=\"4\" text-anchor=\"end\">{value}</text>"
        );
    }
    for (index, (name, points)) in all.iter().filter(|(_, points)| !points.is_empty()).enumerate() {
        let key = 630 + 70 * index;
        let _ = writeln!(
            svg,
            "<g class=\"{name}\"><circle cx=\"{key}\" cy=\"10\" r=\"4\"/><text x=\"{}\" y=\"14\">{name}</text>",
            key + 9
        );
        for (case, slots) in points {
            let (x, y, case) = (across.place(case.elements.into()), up.place(*slots), escape(&case.case.name));
            let _ = writeln!(
                svg,
                "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"3.5\"><title>{case}, {name}: {slots:.1} slots</title></circle>"
            );
        }
        svg += "</g>\n";
    }
    svg + "</svg>\n"
}
