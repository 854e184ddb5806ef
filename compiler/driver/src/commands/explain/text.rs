//! An explanation for people.

use std::fmt::Write;

use codelet_compiler::diagnostics::Sources;
use codelet_compiler::tile::LoopReport;
use codelet_ir::vliw::Op;

use super::Explanation;
use super::promises::Gain;
use crate::output::count;

pub fn render(explanations: &[Explanation], sources: &Sources) -> String {
    let kernels: Vec<String> = explanations.iter().map(|explanation| kernel(explanation, sources)).collect();
    if kernels.is_empty() { "No kernel has a body.\n".into() } else { kernels.join("\n") }
}

fn kernel(explanation: &Explanation, sources: &Sources) -> String {
    let Explanation { report, workers, gains, .. } = explanation;
    let mut text = format!(
        "{}, on {}: {} bytes of code, {} of stack, {}\n",
        report.name,
        count(*workers, "worker"),
        report.bytes,
        report.stack_bytes,
        count(report.spills, "spill"),
    );
    for versions in report.loops.chunk_by(|a, b| a.at == b.at) {
        let at = versions[0].at;
        let line = sources.line(at.file, at.line).unwrap_or_default().trim();
        let _ = writeln!(text, "\n{}:{}: {line:.100}", sources.file(at.file).name, at.line);
        let has_conditions = versions.iter().any(|each| !each.version.is_empty());
        let mut versions: Vec<String> =
            versions.iter().map(|each| version(each, has_conditions, explanation.help(each))).collect();
        versions.dedup();
        text.extend(versions);
    }
    if gains.is_empty() {
        return text + "\nNo promise of alignment, placement or length would make it faster.\n";
    }
    text + "\nPromises that would make it faster, each found by compiling with it:\n"
        + &gains.iter().map(gain).collect::<String>()
}

fn version(each: &LoopReport, has_conditions: bool, help: Option<&String>) -> String {
    let condition = if each.version.is_empty() { "otherwise" } else { &each.version };
    let mut text = if has_conditions { format!("  version: {condition}\n") } else { String::new() };
    if !each.is_innermost {
        return text + "  an outer loop\n";
    }
    let (slots, trips) = (count(each.slots, "slot"), count(each.lanes, "trip"));
    let _ = writeln!(text, "  {slots} for {trips}; the bound is {}, set by {}", each.bound, each.limit);
    let _ = writeln!(
        text,
        "  {}, {}; {} M and {} A registers, {} bytes",
        if each.is_repeat { "an rpt loop" } else { "a branching loop" },
        if each.stages > 1 { format!("pipelined in {} stages", each.stages) } else { "not pipelined".into() },
        each.main_registers,
        each.aux_registers,
        each.kernel.iter().map(|bundle| bundle.bytes()).sum::<u32>(),
    );
    text.extend(each.why_scalar.iter().map(|reason| format!("  it stays scalar: {reason}\n")));
    text.extend(help.map(|help| format!("  help: {help}\n")));
    let rows: Vec<[String; 2]> = each
        .kernel
        .iter()
        .map(|bundle| [&bundle.main, &bundle.aux].map(|half| lane(half).unwrap_or_default()))
        .collect();
    let width = rows.iter().map(|[main, _]| main.len()).max().unwrap_or(0).max(4);
    for [main, aux] in [["main".to_string(), "aux".into()]].iter().chain(&rows) {
        let _ = writeln!(text, "{}", format!("      {main:width$} | {aux}").trim_end());
    }
    text
}

/// The instruction in one half of a bundle, unless it is idle.
pub fn lane(half: &Option<Op>) -> Option<String> {
    half.as_ref().filter(|op| !op.instr.is_nop()).map(|op| op.instr.to_string())
}

fn gain(gain: &Gain) -> String {
    let mut text = format!("  {}\n", gain.promise);
    for each in &gain.loops {
        let _ = writeln!(
            text,
            "      the loop at line {}: {:.2} -> {:.2} slots a trip",
            each.at.line, each.slots[0], each.slots[1]
        );
    }
    for run in &gain.runs {
        let ([before, after], elements) = (run.slots, run.elements);
        let percent = (100.0 * (after / before - 1.0)).round() as i32;
        let _ = writeln!(text, "      {elements} elements: {before:.0} -> {after:.0} slots ({percent:+}%)");
    }
    text + &format!("      code: {} -> {} bytes\n", gain.bytes[0], gain.bytes[1])
}
