//! The front end.
//!
//! In:  the text of a `.vtx` file, and a way to read what it imports.
//! Out: Loop IR in which every open order is fixed, and the errors and warnings.
//!
//! `syntax` parses, `check` gives a typed tree, `lower` inlines it into Loop IR, and `order` fixes the orders. Each
//! works on what the one before could make sense of, so one run reports the mistakes of every item.

mod check;
mod columns;
pub mod edits;
mod format;
pub mod index;
mod limits;
mod lint;
mod lower;
mod operation;
mod order;
mod program;
mod promote;
mod restructure;
mod syntax;

pub use format::format;
pub use program::{Loader, read_source, read_text};

use crate::analysis::{self, fold};
use crate::diagnostics::{Code, Diagnostic, Report, Span};
use codelet_ir::loops::{Array, Kernel, MAX_LOCAL_BYTES, Module, Place, Stmt, StmtKind};
use codelet_ir::target::Target;
use codelet_ir::vliw;
use limits::on_deep_stack;
use program::Program;
use rustc_hash::FxHashMap;

#[derive(Clone, Debug)]
pub struct Lowered {
    /// `None` exactly when the report has errors.
    pub module: Option<Module>,
    pub report: Report,
}

/// Checks the file called `name` and lowers everything that it exports.
pub fn lower(name: &str, text: &str, loader: Loader, target: &Target) -> Lowered {
    let mut report = Report::default();
    let program = Program::load(name, text, loader, false, &mut report);
    let module = on_deep_stack(|| run_passes(&program, *target, &mut report));
    if report.has_errors() {
        // A misspelt use would make its name look unused.
        report.diagnostics.retain(|diagnostic| diagnostic.code != Code::Unused);
    }
    report.diagnostics.sort_by_key(|diagnostic| diagnostic.at());
    Lowered { module: if report.has_errors() { None } else { Some(module) }, report }
}

fn run_passes(program: &Program, target: Target, report: &mut Report) -> Module {
    let entries = check::check(program, target, report);
    let mut kernels = lower_entries(&entries, report);
    for (kernel, body_at) in &mut kernels {
        if code_size(kernel) > limits::KERNEL_NODES {
            let message = format!("with every call inlined, this has over {} operations", limits::KERNEL_NODES);
            report.add(Diagnostic::error(Code::Limit, report.sources.word(kernel.signature.at), message));
            continue;
        }
        lint::check_outputs(kernel, report);
        promote::promote_arrays(kernel);
        let bytes: u64 = kernel.locals.iter().map(|local| u64::from(local.len * local.ty.size())).sum();
        // Across a barrier, the host keeps a copy for each worker.
        let limit = if kernel.signature.kind.is_supervised() { MAX_LOCAL_BYTES / 8 } else { MAX_LOCAL_BYTES };
        if bytes > limit {
            let message = format!("the local arrays take {bytes} bytes, and the limit is {limit}");
            report.add(Diagnostic::error(Code::Limit, report.sources.word(kernel.signature.at), message));
        }
        order::fix_orders(kernel, *body_at, report);
        kernel.body.iter_mut().for_each(columns::promise_columns);
    }
    let kernels = kernels.into_iter().map(|(kernel, _)| kernel).collect();
    Module { files: report.sources.files.iter().map(|file| file.name.clone()).collect(), kernels }
}

/// Lowers each entry point, and refuses those whose names clash. Each comes with the place of its body.
fn lower_entries(entries: &[check::tree::Entry], report: &mut Report) -> Vec<(Kernel, Span)> {
    let (mut kernels, mut steps) = (Vec::new(), 0);
    let (mut symbols, mut names) = (FxHashMap::default(), FxHashMap::default());
    for entry in entries {
        let (lowered, taken) = lower::kernel(entry, &report.sources);
        steps += taken;
        if steps > limits::STEPS {
            report.add(limits::file_too_large(entry.at));
            break;
        }
        let Ok(kernel) = lowered.map_err(|error| report.add(error)) else { continue };
        for (seen, name) in [(&mut symbols, vliw::symbol(&kernel.signature)), (&mut names, entry.name.clone())] {
            if let Some(first) = seen.insert(name.clone(), entry.at) {
                let error = Diagnostic::error(Code::Export, entry.at, format!("`{name}` is exported twice"));
                report.add(error.label(first, "first exported here"));
            }
        }
        kernels.push((kernel, entry.body.as_ref().map_or(entry.at, |body| body.value.at)));
    }
    kernels
}

/// Its operands and operators, less those that fill tables.
fn code_size(kernel: &Kernel) -> usize {
    let body = kernel.body.as_deref().unwrap_or_default();
    let is_entry = |stmt: &&Stmt| {
        matches!(&stmt.kind, StmtKind::Store(Place { array: Array::Local(_), index, .. }, value)
            if index.as_const().and(value.as_const()).is_some())
    };
    analysis::size(&body[body.iter().take_while(is_entry).count()..])
}
