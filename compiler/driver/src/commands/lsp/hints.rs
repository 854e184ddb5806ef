//! Compiles documents in the background, for a hint on each loop and for the errors that only compiling shows.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Weak;

use codelet_compiler::diagnostics::Diagnostic;
use codelet_compiler::tile::LoopReport;
use codelet_report::count;
use codelet_report::explain::text::summary;
use codelet_runtime::program::Program;
use crossbeam_channel::{Receiver, Sender, unbounded};
use serde::Serialize;

use super::positions::Position;

/// As deep as the compiler may recurse.
const STACK_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hint {
    pub position: Position,
    label: String,
    tooltip: String,
    padding_left: bool,
}

pub struct Job {
    pub uri: String,
    pub program: Program,
    /// It is dead once the document has changed.
    pub ticket: Weak<()>,
}

pub struct Compiled {
    pub job: Job,
    pub hints: Vec<Hint>,
    pub errors: Vec<Diagnostic>,
}

pub fn start() -> (Sender<Job>, Receiver<Compiled>) {
    let ((jobs, pending), (done, results)) = (unbounded::<Job>(), unbounded());
    let work = move || {
        for job in pending {
            let (hints, errors) = catch_unwind(AssertUnwindSafe(|| compile(&job))).unwrap_or_default();
            // The server may have ended.
            let _ = done.send(Compiled { job, hints, errors });
        }
    };
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).expect("a thread starts");
    (jobs, results)
}

fn compile(Job { program, ticket, .. }: &Job) -> (Vec<Hint>, Vec<Diagnostic>) {
    let (mut by_line, mut errors) = (BTreeMap::<u32, Vec<(String, LoopReport)>>::new(), Vec::new());
    for index in (0..program.module.kernels.len()).take_while(|_| ticket.strong_count() > 0) {
        match program.only(index).compiled() {
            Ok(compiled) => {
                for report in &compiled.reports {
                    for each in report.loops.iter().filter(|each| each.at.file == 0 && each.is_innermost) {
                        by_line.entry(each.at.line).or_default().push((report.name.clone(), each.clone()));
                    }
                }
            }
            Err(failure) => errors.extend(program.diagnose(&failure).into_iter().flat_map(|report| report.diagnostics)),
        }
    }
    let hint = |(&line, versions): (&u32, &Vec<_>)| {
        let character = program.report.sources.line(0, line)?.encode_utf16().count() as u32;
        Some(hint(Position { line: line - 1, character }, versions))
    };
    (by_line.iter().filter_map(hint).collect(), errors)
}

/// The label has the fastest version of each loop in each kernel, and the tooltip has them all.
fn hint(position: Position, versions: &[(String, LoopReport)]) -> Hint {
    let is_shared = versions.iter().any(|(kernel, _)| *kernel != versions[0].0);
    let brief = |(kernel, each): &(String, LoopReport)| {
        let (slots, trips) = (count(each.slots, "slot"), count(each.lanes, "trip"));
        let whose = if is_shared { format!("{kernel}: ") } else { String::new() };
        let scalar = each.why_scalar.as_ref().map_or(String::new(), |reason| format!("; scalar, since {reason}"));
        format!("{whose}{slots} for {trips}, bound {} by {}{scalar}", each.bound, each.limit)
    };
    let full = |(kernel, each): &(String, LoopReport)| {
        let when = if each.version.is_empty() { String::new() } else { format!(", when {}", each.version) };
        format!("{kernel}{when}: {}", summary(each))
    };
    let mut labels: Vec<String> =
        versions.chunk_by(|a, b| (&a.0, a.1.at) == (&b.0, b.1.at)).map(|same| brief(&same[0])).collect();
    let mut lines: Vec<String> = versions.iter().map(full).collect();
    labels.dedup();
    lines.dedup();
    Hint { position, label: labels.join(" | "), tooltip: lines.join("\n"), padding_left: true }
}
