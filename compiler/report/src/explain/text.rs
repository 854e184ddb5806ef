//! An explanation for people.

use std::fmt::Write;

use codelet_compiler::diagnostics::Sources;
use codelet_compiler::tile::LoopReport;
use codelet_ir::vliw::Op;

use super::advice::Suggestion;
use super::{Explanation, LoopUse};
use crate::count;

/// A version that takes a smaller share of the time is shown without its code.
const NOTABLE_SHARE: f64 = 0.05;
const MOST_INPUTS_SHOWN: usize = 6;

/// `shows_all` adds the versions of loops that did not run, and the code of each.
pub fn render(explanations: &[Explanation], sources: &Sources, shows_all: bool) -> String {
    let page =
        |explanation| Page { explanation, sources, shows_all: shows_all || explanation.inputs.is_empty() }.text();
    let kernels: Vec<String> = explanations.iter().map(page).collect();
    if kernels.is_empty() { "No kernel has a body.\n".into() } else { kernels.join("\n") }
}

/// What one trip takes, and what limits it.
pub fn summary(each: &LoopReport) -> String {
    let (slots, trips) = (count(each.slots, "slot"), count(each.lanes, "trip"));
    format!("{slots} for {trips}; the bound for these instructions is {}, set by {}", each.bound, each.limit)
}

/// The instruction in one half of a bundle, unless it is idle.
pub(super) fn lane(half: &Option<Op>) -> Option<String> {
    half.as_ref().filter(|op| !op.instr.is_nop()).map(|op| op.instr.to_string())
}

struct Page<'a> {
    explanation: &'a Explanation,
    sources: &'a Sources,
    shows_all: bool,
}

impl Page<'_> {
    fn text(&self) -> String {
        let Explanation { report, workers, .. } = self.explanation;
        let heading = format!(
            "{}, on {}: {} bytes of code, {} of stack, {}\n",
            report.name,
            count(*workers, "worker"),
            report.bytes,
            report.stack_bytes,
            count(report.spills, "spill"),
        );
        heading + &self.inputs() + &self.lines() + &self.loops() + &self.suggestions()
    }

    fn quoted(&self, file: u32, line: u32) -> String {
        let name = self.sources.files.get(file as usize).map_or("?", |file| &file.name);
        format!("{name}:{line}: {:.100}", self.sources.line(file, line).unwrap_or_default().trim())
            .trim_end()
            .to_owned()
    }

    fn share(&self, clocks: f64) -> f64 {
        clocks / self.explanation.usage.clocks
    }

    fn inputs(&self) -> String {
        let Explanation { inputs, idle, .. } = self.explanation;
        if inputs.is_empty() {
            return "No input could be made up that it accepts. To measure it, give one as to `run`, or by --cases.\n"
                .into();
        }
        let mut text = String::new();
        for (input, description) in inputs.iter().take(MOST_INPUTS_SHOWN) {
            let _ = match input.case() {
                _ if idle.is_some() => writeln!(text, "On made-up random data: {description}"),
                Some(case) => writeln!(text, "On case {}: {description}", case.name.escape_debug()),
                None => writeln!(text, "On the data given: {description}"),
            };
        }
        if inputs.len() > MOST_INPUTS_SHOWN {
            let _ = writeln!(text, "And on {} more.", inputs.len() - MOST_INPUTS_SHOWN);
        }
        let lines: Vec<String> = idle.iter().flatten().map(|at| at.line.to_string()).collect();
        if !lines.is_empty() {
            let _ =
                writeln!(text, "No data was found that runs the loops at line {}; give your own.", lines.join(", "));
        }
        text
    }

    fn lines(&self) -> String {
        let Explanation { lines, usage, unit, inputs, .. } = self.explanation;
        if inputs.is_empty() {
            return String::new();
        }
        let row = |clocks: f64, set_up: f64, what: &str| {
            let [time, set_up] = [clocks, set_up].map(|clocks| unit.time(clocks).round());
            format!("{time:>9.0} {:>5.0}% {set_up:>8.0}  {what}\n", 100.0 * self.share(clocks))
        };
        let mut text = format!("\n{:>9} {:>6} {:>8}\n", unit.name(), "share", "set-up");
        text.extend(lines.iter().map(|(&(file, line), used)| row(used.clocks, used.set_up, &self.quoted(file, line))));
        if usage.waiting() >= 1.0 {
            text += &row(usage.waiting(), usage.waiting(), "waiting for the other workers, and between phases");
        }
        let set_up = usage.waiting() + lines.values().map(|used| used.set_up).sum::<f64>();
        text + &row(usage.clocks, set_up, "in all, simulated")
    }

    /// Versions that read alike are shown once, with the time of all.
    fn versions(&self) -> Vec<(&LoopReport, Option<LoopUse>)> {
        let Explanation { report, loops, .. } = self.explanation;
        let mut versions: Vec<(&LoopReport, Option<LoopUse>)> = Vec::new();
        for (each, &used) in report.loops.iter().zip(loops) {
            if !each.is_innermost || used.is_none() && !self.shows_all {
                continue;
            }
            let is_alike = |other: &LoopReport| {
                (other.at, &other.version, summary(other)) == (each.at, &each.version, summary(each))
            };
            match (versions.iter_mut().find(|known| is_alike(known.0)), used) {
                (Some((_, total)), Some(used)) => {
                    let total = total.get_or_insert_default();
                    *total = LoopUse { trips: total.trips + used.trips, clocks: total.clocks + used.clocks };
                }
                (Some(_), None) => {}
                (None, _) => versions.push((each, used)),
            }
        }
        versions
    }

    fn loops(&self) -> String {
        let (shown, mut text) = (self.versions(), String::new());
        for versions in shown.chunk_by(|a, b| a.0.at == b.0.at) {
            let _ = writeln!(text, "\n{}", self.quoted(versions[0].0.at.file, versions[0].0.at.line));
            text.extend(versions.iter().map(|&(each, used)| self.version(each, used)));
        }
        let Explanation { report, loops, .. } = self.explanation;
        let hidden = report.loops.iter().zip(loops).filter(|(each, used)| each.is_innermost && used.is_none()).count();
        if hidden > 0 && !self.shows_all {
            let _ = writeln!(text, "\n{} of loops did not run; --all shows them.", count(hidden, "other version"));
        }
        text
    }

    fn version(&self, each: &LoopReport, used: Option<LoopUse>) -> String {
        let name = if each.version.is_empty() { String::new() } else { format!("when {}: ", each.version) };
        let mut text = match used {
            None => format!("  {name}not run\n"),
            Some(used) if used.trips == 0.0 => format!("  {name}not run by the slowest worker\n"),
            Some(LoopUse { trips, clocks }) => {
                format!("  {name}{:.0}% of the time, in {trips:.0} rounds\n", 100.0 * self.share(clocks))
            }
        };
        let ([loaded, stored], least) = (each.traffic(), each.memory_bound());
        let _ = writeln!(text, "    a round is {}", summary(each));
        let _ =
            writeln!(text, "    the bound for its memory traffic, of {loaded} bytes in and {stored} out, is {least}");
        text.extend(each.why_scalar.iter().map(|reason| format!("    it stays scalar: {reason}\n")));
        if self.shows_all || used.is_some_and(|used| self.share(used.clocks) >= NOTABLE_SHARE) {
            text += &code(each);
        }
        text
    }

    fn suggestions(&self) -> String {
        match self.explanation.suggestions.as_deref() {
            None => String::new(),
            Some([]) => "\nNo promise or other change that was tried saves 3% on this data.\n".into(),
            Some(all) => {
                let heading = "\nChanges that save time, each compiled and run on this data. A promise must hold for every caller.\n";
                all.iter().fold(heading.into(), |text, each| text + &suggestion(each, self.explanation.report.bytes))
            }
        }
    }
}

fn code(each: &LoopReport) -> String {
    let mut text = format!(
        "    {}, {}; {} M and {} A registers, {} bytes\n",
        if each.is_repeat { "an rpt loop" } else { "a branching loop" },
        if each.stages > 1 { format!("pipelined in {} stages", each.stages) } else { "not pipelined".into() },
        each.main_registers,
        each.aux_registers,
        each.kernel.iter().map(|bundle| bundle.bytes()).sum::<u32>(),
    );
    let rows = each.kernel.iter().map(|bundle| [&bundle.main, &bundle.aux].map(|half| lane(half).unwrap_or_default()));
    let rows: Vec<[String; 2]> = [["main".to_owned(), "aux".into()]].into_iter().chain(rows).collect();
    let width = rows.iter().map(|[main, _]| main.len()).max().unwrap_or(0);
    for [main, aux] in &rows {
        let _ = writeln!(text, "{}", format!("      {main:width$} | {aux}").trim_end());
    }
    text
}

fn suggestion(each: &Suggestion, bytes: u32) -> String {
    let [before, after] = each.clocks().map(|clocks| each.unit.time(clocks));
    let mut text = format!(
        "  {}{}\n      {before:.0} -> {after:.0} {} ({:+.0}%); code: {bytes} -> {} bytes\n",
        if each.is_combined { "together: " } else { "" },
        each.text,
        each.unit.name(),
        100.0 * (after / before - 1.0),
        each.report.bytes,
    );
    text.extend(each.class.map(|class| format!("      it makes the vertex a {class}, which takes the whole tile\n")));
    text.extend(each.changes_bits.then_some("      it changes the bits, since the terms are added in another order\n"));
    text
}
