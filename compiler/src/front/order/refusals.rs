//! Says why the workers cannot share a loop, and what would let them.

use super::sharing::Planner;
use super::words::{Divisors, Narrow, phase};
use crate::analysis::Affine;
use crate::analysis::footprints::{Footprint, SharedLoop};
use crate::diagnostics::{Code, Diagnostic, Span};
use codelet_ir::loops::{Expr, ExprKind};
use codelet_ir::signature::{Field, Shape};

impl Planner<'_> {
    pub(super) fn shared_word(&self, field: &Field, store: &Footprint) -> Diagnostic {
        let message = format!("two workers could write the same 32-bit word of `{}`", field.name);
        Diagnostic::error(Code::SharedWord, self.sources.span(store.at), message)
            .remark("stored from a loop that is shared between workers")
            .note(format!("storing one {} rewrites its whole word, which can undo a neighbour's store", field.ty))
    }

    pub(super) fn unaligned(&self, field: &Field, store: &Footprint) -> Diagnostic {
        let declared = self.sources.word(field.at);
        let error = self
            .shared_word(field, store)
            .label(declared, format!("only known to be {}-byte aligned", field.align))
            .help(format!("if the caller guarantees it, declare `{}` with `align 4`, or better `align 8`", field.name));
        // The first bracket to close is that of the elements.
        let rest = &self.sources.file(declared.file).text[declared.end as usize..];
        let close = rest.find(']').filter(|close| {
            matches!(field.shape, Shape::Vector(_) | Shape::Rows { .. })
                && !rest[close + 1..].trim_start().starts_with("align")
        });
        let end = close.map(|close| Span { end: declared.end + close as u32 + 1, ..declared }.after());
        end.into_iter().fold(error, |error, end| error.replace(end, " align 4"))
    }

    /// Offers the fewest conditions on the kernel's own sizes with which the loop is accepted.
    pub(super) fn misaligned(&self, each: &SharedLoop, narrow: &[Narrow], known: &Divisors) -> Diagnostic {
        let misfit = narrow.iter().find(|it| !it.starts_word(&each.start, known)).unwrap_or(&narrow[0]);
        let error = self.shared_word(misfit.field, misfit.store);
        let error = error.label(self.sources.span(each.stmt.at), "no split of these trips is known to fall on words");
        let mut sizes: Vec<(&Expr, String, u32)> = Vec::new();
        for Narrow { blocks, .. } in narrow {
            for factor in blocks
                .origins
                .iter()
                .chain(&blocks.plane)
                .chain([&blocks.stride, &each.start])
                .flat_map(Affine::factors)
            {
                let name = self.name_of(factor).filter(|_| sizes.iter().all(|size| size.0 != factor));
                sizes.extend(name.map(|name| (factor, name, 4)));
            }
        }
        let is_enough = |sizes: &[(&Expr, String, u32)]| {
            let promised = sizes.iter().map(|size| (Affine::factor(size.0.clone()), size.2));
            phase(each, narrow, &Divisors(known.0.iter().cloned().chain(promised).collect())).is_some()
        };
        if !is_enough(&sizes) {
            return error.help(format!(
                "make each trip's part of `{}` start on a whole word, or remove `parallel`",
                misfit.field.name
            ));
        }
        for number in (0..sizes.len()).rev() {
            let suffices = |divisor: &u32| {
                sizes[number].2 = *divisor;
                is_enough(&sizes)
            };
            sizes[number].2 = [1, 2].into_iter().find(suffices).unwrap_or(4);
        }
        let conditions =
            sizes.iter().filter(|size| size.2 > 1).map(|(_, name, divisor)| format!("{name} % {divisor} == 0"));
        let conditions = conditions.collect::<Vec<_>>().join(", ");
        let word = if self.sources.follows(",", self.body_at) { "" } else { "requires " };
        let error = error
            .help(format!("if the caller guarantees it, say that offsets are whole words: `requires {conditions}`"));
        error.replace(self.body_at.before(), format!("{word}{conditions} "))
    }

    /// How a `requires` would name a size.
    fn name_of(&self, factor: &Expr) -> Option<String> {
        let name = |id| &self.footprints.kernel.signature.field(id).name;
        match &factor.kind {
            ExprKind::Member(id) if factor.ty.is_integer() => Some(name(*id).clone()),
            ExprKind::Len(id, None) => Some(format!("{}.len", name(*id))),
            ExprKind::Convert(narrow) => self.name_of(narrow),
            _ => None,
        }
    }

    pub(super) fn dependent(
        &self,
        field: &Field,
        each: &SharedLoop,
        store: &Footprint,
        other: &Footprint,
    ) -> Diagnostic {
        let message = format!("two trips of a shared loop could touch the same element of `{}`", field.name);
        let error = Diagnostic::error(Code::DependentTrips, self.sources.span(store.at), message);
        let error = if std::ptr::eq(store, other) {
            error.remark("this element is not known to belong to one trip alone")
        } else if other.at == store.at {
            error.remark("this may also reach an element of another trip")
        } else {
            error.remark("stored here").label(self.sources.span(other.at), "this may reach an element of another trip")
        };
        self.with_promise(error, each, "element")
    }

    pub(super) fn with_promise(&self, error: Diagnostic, each: &SharedLoop, unit: &str) -> Diagnostic {
        let header = self.sources.span(each.stmt.at);
        let promise = match self.sources.text(header) {
            text if text.starts_with("parallel for") && text.len() < 80 => format!("`{text} independent {{`"),
            _ => "`independent` after the loop's range".to_owned(),
        };
        error
            .label(header, "the workers run these trips at the same time")
            .help(format!("remove `parallel`; or, if no two trips ever share a written {unit}, promise it: {promise}"))
    }
}
