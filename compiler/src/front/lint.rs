//! Warnings about a kernel's `out` fields, which show only once its calls are inlined.

use crate::diagnostics::{Code, Diagnostic, Report};
use codelet_ir::loops::{self, Array, Kernel, StmtKind, walk};
use codelet_ir::signature::Access;
use rustc_hash::{FxHashMap, FxHashSet};

/// Warns of each `out` field that is never written, or is read before any store to it.
pub fn check_outputs(kernel: &Kernel, report: &mut Report) {
    let Some(body) = &kernel.body else { return };
    let (mut written, mut early_reads) = (FxHashSet::default(), FxHashMap::default());
    walk(body, &mut |stmt| {
        let stored = if let StmtKind::Store(place, _) = &stmt.kind { Some(place) } else { None };
        let mut note = |part: &loops::Expr| {
            if let loops::ExprKind::Load(place) = &part.kind
                && let Array::Field(id) = place.array
            {
                // A narrow member of a record is stored by reading the rest of its unit.
                let field = kernel.signature.field(id);
                let is_mixed = field
                    .record
                    .iter()
                    .flat_map(|record| &record.members)
                    .any(|member| member.ty.size() < field.ty.size());
                if !(written.contains(&place.array) || is_mixed && stored == Some(place)) {
                    early_reads.entry(id).or_insert(stmt.at);
                }
            }
        };
        stmt.exprs().into_iter().for_each(|expr| expr.walk(&mut note));
        if let StmtKind::Product(product) = &stmt.kind {
            let read = [&product.a, &product.b].into_iter().chain(product.is_added.then_some(&product.c));
            read.for_each(|place| note(&kernel.load(place.clone())));
        }
        written.extend(stmt.stored());
    });
    for (id, field) in
        kernel.signature.field_ids().zip(&kernel.signature.fields).filter(|(_, field)| field.access == Access::Out)
    {
        let declared = report.sources.word(field.at);
        if let Some(&at) = early_reads.get(&id) {
            let message = format!("the `out` field `{}` is read before it is written", field.name);
            let warning = Diagnostic::warning(Code::OutField, report.sources.span(at), message);
            report.add(
                warning
                    .label(declared, "this holds no defined value on entry")
                    .help(format!("declare `{}` as `inout`", field.name)),
            );
        } else if !written.contains(&Array::Field(id)) {
            report.add(Diagnostic::warning(
                Code::OutField,
                declared,
                format!("the `out` field `{}` is never written", field.name),
            ));
        }
    }
}
