//! What an editor asks about the names of a file, which may be half typed.
//!
//! Where the resolver and the checker could make sense of a name, the answer is theirs. Elsewhere it comes from tokens.

mod outline;

pub use super::check::builtins;
pub use super::syntax::lexer::KEYWORDS;
pub use outline::Sort;

use super::check::{Survey, survey};
use super::limits::on_deep_stack;
use super::program::{Loader, Program};
use crate::diagnostics::{Report, Sources, Span};
use codelet_ir::target::Target;
use outline::Outline;

pub struct Index {
    pub sources: Sources,
    survey: Survey,
    imports: Vec<(Span, u32)>,
    /// For each file.
    outlines: Vec<Outline>,
}

/// What could be typed at some place.
pub enum Expected {
    Nothing,
    /// After `::`.
    Associated,
    /// After a dot: a member, or a function that takes what is before it.
    Member(Vec<(Span, Sort)>),
    Name(Vec<(Span, Sort)>),
}

impl Index {
    pub fn new(name: &str, text: &str, loader: Loader, target: Target) -> Index {
        let mut report = Report::default();
        let program = Program::load(name, text, loader, true, &mut report);
        let survey = on_deep_stack(|| survey(&program, target, &mut report));
        let outlines =
            (0..).zip(&report.sources.files).map(|(number, file)| Outline::new(number, &file.text)).collect();
        Index { sources: report.sources, survey, imports: program.imports, outlines }
    }

    /// The name or string at an offset in the main file.
    pub fn name_at(&self, offset: u32) -> Option<Span> {
        self.outlines[0].name_at(offset)
    }

    fn items(&self) -> impl Iterator<Item = (Span, Sort)> {
        self.outlines.iter().flat_map(Outline::items)
    }

    /// Innermost first.
    fn visible(&self, offset: u32) -> Vec<(Span, Sort)> {
        let locals = self.outlines[0].locals(offset).into_iter().rev().map(|at| (at, Sort::Variable));
        locals.chain(self.items().filter(|item| item.1 != Sort::Member)).collect()
    }

    /// Where a name of the main file is defined, or the start of the file that a string imports.
    pub fn definition(&self, name: Span) -> Option<Span> {
        if let Some(&known) = self.survey.definitions.get(&name) {
            return known;
        }
        if let Some(&(_, file)) =
            self.imports.iter().find(|(string, _)| string.file == 0 && (name.start..name.end).contains(&string.start))
        {
            return Some(Span { file, start: 0, end: 0 });
        }
        let [before, after] = self.outlines[0].neighbours(name);
        let (visible, members) =
            (self.visible(name.end), self.items().filter(|item| item.1 == Sort::Member).collect::<Vec<_>>());
        if visible.iter().chain(&members).any(|(at, _)| *at == name) {
            return Some(name);
        }
        let is_member = before == "." && after != "(" || after == ":";
        let candidates = if is_member { members } else { visible };
        candidates.into_iter().map(|(at, _)| at).find(|&at| self.sources.text(at) == self.sources.text(name))
    }

    /// A definition as source text: with its type if that is inferred, and else as it is declared.
    pub fn declaration(&self, definition: Span) -> String {
        let outline = &self.outlines[definition.file as usize];
        let [before, after] = outline.neighbours(definition);
        // A name for a literal takes its type where it is used.
        let types = self.survey.types.get(&definition).into_iter().flatten().filter(|ty| ty.starts_with('`'));
        let types: Vec<&str> = types.map(|ty| ty.trim_matches('`')).collect();
        if types.is_empty() || after == ":" || before == "const" {
            return outline.declaration(definition).to_owned();
        }
        format!("{}{}: {}", if before == "mut" { "mut " } else { "" }, self.sources.text(definition), types.join(" | "))
    }

    /// The `//` lines straight above a definition.
    pub fn comment(&self, definition: Span) -> String {
        let above = (1..self.sources.position(definition).line).rev();
        let mut lines: Vec<&str> = above
            .map_while(|line| self.sources.line(definition.file, line)?.trim().strip_prefix("//"))
            .map(str::trim)
            .collect();
        lines.reverse();
        lines.join("\n")
    }

    pub fn expected(&self, offset: u32) -> Expected {
        let (outline, typed) = (&self.outlines[0], self.name_at(offset));
        if outline.is_in_comment(offset) || typed.is_some_and(|at| self.sources.text(at).starts_with('"')) {
            return Expected::Nothing;
        }
        match outline.neighbours(typed.unwrap_or(Span { file: 0, start: offset, end: offset }))[0] {
            "::" => Expected::Associated,
            "." => {
                Expected::Member(self.items().filter(|item| matches!(item.1, Sort::Member | Sort::Function)).collect())
            }
            _ => Expected::Name(self.visible(offset).into_iter().filter(|(at, _)| Some(*at) != typed).collect()),
        }
    }
}
