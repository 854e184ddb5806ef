//! Refuses a barrier that the workers may not all reach together, and says why they may not.

use super::shared_range;
use crate::analysis::forms::any_stmt;
use crate::diagnostics::{Code, Diagnostic, Report};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::uniformity::{Disagreement, Uniformity, Why};
use codelet_ir::loops::{Kernel, Stmt, StmtKind, reduce, waits};

/// Each term of such a reduction is the work of the whole tile, so its loop is a plain one.
pub fn write_out_waiting_sums(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| match &stmt.kind {
        StmtKind::Reduce(fold) if waits(stmt) => Some(reduce::reduce_loop(builder, fold)),
        _ => None,
    });
}

pub fn are_reached_by_all(kernel: &Kernel, report: &mut Report) -> bool {
    let found = Uniformity::of(kernel).disagreements;
    for &Disagreement { at, parting, cause } in &found {
        let [span, origin] = [at, cause.at].map(|at| report.sources.span(at));
        let mut error = match parting {
            Some(_) => {
                Diagnostic::error(Code::Barrier, span, "the workers wait for each other here, but may not all come")
            }
            None if at == kernel.signature.at => {
                Diagnostic::error(Code::Barrier, report.sources.word(at), "the workers may differ in the result")
            }
            None => Diagnostic::error(Code::Barrier, span, "the workers may differ in the matrices of this product"),
        };
        if let Some(parting) = parting.filter(|parting| *parting != cause.at) {
            error = error.label(report.sources.span(parting), "they may part ways here");
        }
        let holds_wait = |stmt: &Stmt| stmt.at == cause.at && shared_range(stmt).is_some() && waits(stmt);
        let is_in_share = any_stmt(kernel.body.as_deref().unwrap_or_default(), holds_wait);
        let (remark, help) = match cause.why {
            Why::WorkerId => ("this depends on `worker_id()`", "move it to where every worker runs it alike"),
            Why::Draw => {
                ("each worker draws its own number", "let one worker store the draw in a field, before a barrier")
            }
            Why::SharedLoop if is_in_share => ("each worker runs its own trips", "move it out of the `parallel` loop"),
            Why::SharedLoop => {
                ("each worker has the result of its own share", "a `tile` reduction gives all the same result")
            }
        };
        report.add(if origin == span { error.remark(remark) } else { error.label(origin, remark) }.help(help));
    }
    found.is_empty()
}
