//! A comparison as one JSON object.

use codelet_testsuite::compare::{CaseReport, Finding, KernelReport, Method};
use serde_json::{Value, json};

use super::Repeat;

pub fn render(reports: &[KernelReport], repeat: Repeat) -> String {
    let kernels: Vec<Value> = reports.iter().map(|report| kernel(report, repeat)).collect();
    format!("{}\n", json!({ "agree": reports.iter().all(KernelReport::agrees), "kernels": kernels }))
}

fn kernel(report: &KernelReport, repeat: Repeat) -> Value {
    let refused = report.refused.iter().map(|(name, fault)| json!({ "name": name, "fault": fault }));
    json!({
        "name": report.name,
        "symbol": report.symbol,
        "agree": report.agrees(),
        "error": report.shortage(),
        "bytes": report.bytes,
        "original_bytes": report.original_bytes,
        "geometric_mean": report.mean_ratio(),
        "cases": report.cases.iter().map(|each| case(each, repeat(report, &each.case.name))).collect::<Value>(),
        "left_out": refused.collect::<Value>(),
    })
}

fn case(case: &CaseReport, command: Option<String>) -> Value {
    let difference = |Finding { culprit, detail }: &Finding| json!({ "culprit": culprit.to_string(), "detail": detail, "repeat": command });
    json!({
        "name": case.case.name,
        "agree": case.findings.is_empty(),
        "method": match case.method {
            Method::Exact => "exact",
            Method::Tolerance => "tolerance",
            Method::Statistical => "two-sample",
            Method::SlotsOnly => "slots-only",
            Method::Unspecified => "none",
        },
        "elements": case.elements,
        "launches": case.launches,
        "slots": case.slots,
        "original_slots": case.original_slots(),
        "clocks": case.clocks()[0],
        "original_clocks": case.clocks()[1],
        "differences": case.findings.iter().map(difference).collect::<Value>(),
        "notes": case.notes,
    })
}
