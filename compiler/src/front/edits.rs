//! Edits that add a promise to a kernel's source, or respell one of its loops.
//!
//! They are only proposals: whoever makes them must compile the result, to learn whether it is valid and what it gives.

use super::syntax::ast::{Expr, ExprKind, Function, FunctionKind, Item, Operator, Stmt, TypeExpr, TypeKind};
use super::syntax::parse;
use crate::diagnostics::{Report, Sources, Span};
use codelet_ir::loops::BinaryOp;
use codelet_ir::types::Position;

/// A span and its new text.
pub type Edit = (Span, String);

/// The text of a file after those of the edits that lie in it. Insertions at one place keep their order.
pub fn apply(sources: &Sources, file: u32, edits: &[Edit]) -> String {
    let mut own: Vec<&Edit> = edits.iter().filter(|edit| edit.0.file == file).collect();
    own.sort_by_key(|edit| edit.0);
    let mut text = sources.file(file).text.clone();
    own.into_iter().rev().for_each(|(span, new)| text.replace_range(span.range(), new));
    text
}

pub struct Editor<'s> {
    sources: &'s Sources,
    functions: Vec<Function>,
    /// An index into those.
    kernel: usize,
}

impl<'s> Editor<'s> {
    /// For the kernel whose signature is at `at`, if its source is at hand.
    pub fn new(sources: &'s Sources, at: Position) -> Option<Editor<'s>> {
        let mut report = Report { sources: sources.clone(), ..Report::default() };
        let items = (0..sources.files.len() as u32).flat_map(|file| parse(file, &mut report).items);
        let functions =
            items.filter_map(|item| if let Item::Function(function) = item { Some(*function) } else { None });
        let functions: Vec<Function> = functions.collect();
        let name = sources.text(sources.word(at)).trim_start_matches("r#");
        let kernel = functions.iter().position(|function| function.name.text == name && function.body.is_some())?;
        (!report.has_errors()).then_some(Editor { sources, functions, kernel })
    }

    fn kernel(&self) -> &Function {
        &self.functions[self.kernel]
    }

    /// As the source spells it.
    pub fn field_name(&self, field: usize) -> &'s str {
        self.sources.text(self.kernel().params[field].name.at)
    }

    /// The innermost bracket of a field.
    fn data_of(&self, field: usize) -> Option<&TypeExpr> {
        self.kernel().params[field].ty.levels().into_iter().rfind(|level| matches!(level.kind, TypeKind::Vector(..)))
    }

    pub fn align(&self, field: usize) -> Option<Edit> {
        let data = self.data_of(field)?;
        Some(data.align.as_ref().map_or((data.at.after(), " align 8".into()), |old| (old.at, "8".into())))
    }

    pub fn interleave(&self, field: usize) -> Option<Edit> {
        Some((self.data_of(field)?.at.after(), " interleaved".into()))
    }

    pub fn require(&self, facts: &[String]) -> Option<Edit> {
        Some((self.kernel().body.as_ref()?.at.before(), format!("requires {} ", facts.join(", "))))
    }

    pub fn supervise(&self) -> Option<Edit> {
        let name = self.kernel().name.at;
        let start = self.sources.file(name.file).text[..name.start as usize].rfind("vertex")? as u32;
        (self.kernel().kind == FunctionKind::Vertex).then(|| (Span { start, end: start, ..name }, "supervisor ".into()))
    }

    fn loop_at(&self, at: Position) -> Option<&Expr> {
        let start = self.sources.span(at).before();
        let mut exprs = self.functions.iter().flat_map(|function| &function.body).flat_map(|body| body.exprs());
        exprs.find_map(|expr| expr.find(&|expr| expr.at.before() == start && matches!(expr.kind, ExprKind::For(_))))
    }

    /// Makes a loop `parallel`.
    pub fn share(&self, at: Position) -> Option<Edit> {
        Some((self.loop_at(at)?.at.before(), "parallel ".into()))
    }

    /// Makes a loop that only adds to a total into a `sum`, which may take its terms in any order.
    pub fn sum(&self, at: Position) -> Option<Vec<Edit>> {
        let whole = self.loop_at(at)?;
        let ExprKind::For(each) = &whole.kind else { return None };
        let mut exprs: Vec<&Expr> = each.body.exprs().collect();
        let addition = exprs.pop()?;
        let (total, term) = self.as_addition(addition)?;
        let mut own = vec![&each.variable];
        own.extend(
            each.body.stmts.iter().filter_map(|stmt| if let Stmt::Let(it) = stmt { Some(&it.name) } else { None }),
        );
        let uses =
            |expr: &Expr, name: &str| expr.find(&|part| part.as_name().is_some_and(|it| it.text == name)).is_some();
        let holder = total.find(&|part| part.as_name().is_some())?.as_name()?;
        let only_names_values = own.len() == exprs.len() + 1;
        let moves = own.iter().any(|name| uses(total, &name.text));
        if each.is_parallel
            || !only_names_values
            || moves
            || exprs.iter().chain([&term]).any(|it| uses(it, &holder.text))
        {
            return None;
        }
        let rest = &self.sources.file(whole.at.file).text[addition.at.end as usize..];
        let end =
            addition.at.end + rest.find(';').filter(|&at| rest[..at].trim().is_empty()).map_or(0, |at| at as u32 + 1);
        Some(vec![
            (whole.at.before(), format!("{} += sum(", self.sources.text(total.at))),
            (Span { end, ..addition.at }, self.sources.text(term.at).to_owned()),
            (whole.at.after(), ");".into()),
        ])
    }

    /// The total and the term of `total += term` or `total = total + term`.
    fn as_addition<'e>(&self, expr: &'e Expr) -> Option<(&'e Expr, &'e Expr)> {
        let ExprKind::Assign(op, total, value) = &expr.kind else { return None };
        match (op, &value.kind) {
            (Some(BinaryOp::Add), _) => Some((total, value)),
            (None, ExprKind::Binary(Operator::Arithmetic(BinaryOp::Add), a, b)) => {
                let is_total = |old: &Expr| self.sources.text(old.at) == self.sources.text(total.at);
                [(a, b), (b, a)].into_iter().find(|(old, _)| is_total(old)).map(|(_, term)| (&**total, &**term))
            }
            _ => None,
        }
    }
}
