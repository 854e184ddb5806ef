//! An explanation as one JSON object.

use codelet_compiler::diagnostics::Sources;
use codelet_compiler::tile::{KernelReport, LoopReport};
use serde_json::{Value, json};

use super::advice::Suggestion;
use super::text::lane;
use super::{Explanation, LoopUse};
use crate::usage::Unit;

pub fn render(explanations: &[Explanation], sources: &Sources) -> String {
    format!("{}\n", json!({ "kernels": explanations.iter().map(|each| kernel(each, sources)).collect::<Value>() }))
}

fn file_name(sources: &Sources, file: u32) -> Option<&str> {
    sources.files.get(file as usize).map(|file| file.name.as_str())
}

fn kernel(explanation: &Explanation, sources: &Sources) -> Value {
    let Explanation { report, workers, unit, inputs, idle, usage, lines, loops, suggestions } = explanation;
    let is_measured = !inputs.is_empty();
    let inputs = inputs.iter().map(|(input, description)| json!({ "description": description, "case": input.case() }));
    let lines = lines.iter().map(|(&(file, line), used)| {
        json!({ "file": file_name(sources, file), "line": line, unit.name(): unit.time(used.clocks), "set_up": unit.time(used.set_up) })
    });
    let loops = report.loops.iter().zip(loops).map(|(each, &used)| version(explanation, each, used, sources));
    json!({
        "name": report.name,
        "symbol": report.symbol,
        "workers": workers,
        "bytes": report.bytes,
        "stack_bytes": report.stack_bytes,
        "spills": report.spills,
        "inputs": inputs.collect::<Value>(),
        "made_up": idle.is_some(),
        "lines_not_reached": idle.iter().flatten().map(|at| at.line).collect::<Value>(),
        "slots": (is_measured && *unit == Unit::Slots).then(|| unit.time(usage.clocks)),
        "clocks": is_measured.then_some(usage.clocks),
        "lines": lines.collect::<Value>(),
        "loops": loops.collect::<Value>(),
        "promises": suggestions.iter().flatten().map(|each| suggestion(each, report, sources)).collect::<Value>(),
    })
}

fn version(explanation: &Explanation, each: &LoopReport, used: Option<LoopUse>, sources: &Sources) -> Value {
    let kernel = each.kernel.iter().map(|bundle| json!({ "main": lane(&bundle.main), "aux": lane(&bundle.aux) }));
    let rewrites_it =
        |it: &&Suggestion| it.changes_bits && !it.is_combined && sources.position(it.edits[0].0) == each.at;
    let help = explanation.suggestions.iter().flatten().find(rewrites_it).map(|it| &it.text);
    json!({
        "file": file_name(sources, each.at.file),
        "line": each.at.line,
        "version": each.version,
        "innermost": each.is_innermost,
        "ran": used.is_some(),
        "share": used.map_or(0.0, |used| used.clocks / explanation.usage.clocks),
        "trips": each.lanes,
        "bundles": each.kernel.len(),
        "slots": each.slots,
        "bound": each.bound,
        "memory_bound": each.memory_bound(),
        "limit": each.limit,
        "why_scalar": each.why_scalar,
        "help": help,
        "rpt": each.is_repeat,
        "stages": each.stages,
        "registers": { "main": each.main_registers, "aux": each.aux_registers },
        "bytes": each.kernel.iter().map(|bundle| bundle.bytes()).sum::<u32>(),
        "kernel": kernel.collect::<Value>(),
    })
}

fn change([before, after]: [f64; 2]) -> Value {
    json!({ "before": before, "after": after })
}

/// The loops whose fastest version gets faster. No edit adds a line.
fn faster_loops(before: &KernelReport, after: &KernelReport) -> Value {
    let per_trip = |report: &KernelReport, of: &LoopReport| {
        let is_version =
            |each: &&LoopReport| each.is_innermost && (each.at.file, each.at.line) == (of.at.file, of.at.line);
        report.loops.iter().find(is_version).map(|each| f64::from(each.slots) / f64::from(each.lanes))
    };
    let gain = |versions: &[LoopReport]| {
        let slots = [per_trip(before, &versions[0])?, per_trip(after, &versions[0])?];
        (slots[1] < slots[0]).then(|| json!({ "line": versions[0].at.line, "slots_per_trip": change(slots) }))
    };
    before.loops.chunk_by(|a, b| a.at == b.at).filter_map(gain).collect()
}

fn suggestion(each: &Suggestion, before: &KernelReport, sources: &Sources) -> Value {
    let slots = |clocks: [f64; 2]| (each.unit == Unit::Slots).then(|| change(clocks.map(|it| each.unit.time(it))));
    let runs = each
        .runs
        .iter()
        .map(|&(elements, clocks)| json!({ "elements": elements, "slots": slots(clocks), "clocks": change(clocks) }));
    json!({
        "promise": each.text,
        "combined": each.is_combined,
        "changes_bits": each.changes_bits,
        "edits": each.edits.iter().map(|(span, text)| sources.json(*span, "text", text)).collect::<Value>(),
        "slots": slots(each.clocks()),
        "clocks": change(each.clocks()),
        "runs": runs.collect::<Value>(),
        "loops": faster_loops(before, &each.report),
        "bytes": { "before": before.bytes, "after": each.report.bytes },
    })
}
