//! An explanation as one JSON object.

use codelet_compiler::diagnostics::Sources;
use codelet_compiler::tile::LoopReport;
use serde_json::{Value, json};

use super::Explanation;
use super::promises::Gain;
use super::text::lane;

pub fn render(explanations: &[Explanation], sources: &Sources) -> String {
    let kernel = |explanation: &Explanation| {
        let Explanation { report, workers, gains, .. } = explanation;
        json!({
            "name": report.name,
            "symbol": report.symbol,
            "workers": workers,
            "bytes": report.bytes,
            "stack_bytes": report.stack_bytes,
            "spills": report.spills,
            "loops": report.loops.iter().map(|each| version(each, explanation.help(each), sources)).collect::<Value>(),
            "promises": gains.iter().map(gain).collect::<Value>(),
        })
    };
    format!("{}\n", json!({ "kernels": explanations.iter().map(kernel).collect::<Value>() }))
}

fn version(each: &LoopReport, help: Option<&String>, sources: &Sources) -> Value {
    let kernel = each.kernel.iter().map(|bundle| json!({ "main": lane(&bundle.main), "aux": lane(&bundle.aux) }));
    json!({
        "file": sources.file(each.at.file).name,
        "line": each.at.line,
        "version": each.version,
        "innermost": each.is_innermost,
        "trips": each.lanes,
        "bundles": each.kernel.len(),
        "slots": each.slots,
        "bound": each.bound,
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

fn gain(gain: &Gain) -> Value {
    let change = |[before, after]: [f64; 2]| json!({ "before": before, "after": after });
    let loops = gain.loops.iter().map(|each| json!({ "line": each.at.line, "slots_per_trip": change(each.slots) }));
    let runs = gain.runs.iter().map(|run| json!({ "elements": run.elements, "slots": change(run.slots) }));
    json!({
        "promise": gain.promise,
        "loops": loops.collect::<Value>(),
        "runs": runs.collect::<Value>(),
        "bytes": { "before": gain.bytes[0], "after": gain.bytes[1] },
    })
}
