//! The formatter.
//!
//! In:  source text with no syntax error.
//! Out: the same tokens and comments, with standard spaces and indentation.
//!
//! The author's line breaks stay. More are added so that each statement has a line of its own, except in a
//! short block of one statement that was written on one line.

use super::program::add_source;
use super::syntax::lexer::{KEYWORDS, Kind};
use super::syntax::{Cling, Parsed, parse};
use crate::diagnostics::Report;

const INDENT: &str = "    ";

/// Formats the file called `name`, without reading its imports.
pub fn format(name: &str, text: &str) -> Result<String, Report> {
    let mut report = Report::default();
    let parsed = match add_source(name, text, &mut report.sources) {
        Ok(file) => parse(file, &mut report),
        Err(error) => return Err(Report { diagnostics: vec![error], ..report }),
    };
    if report.has_errors() {
        report.diagnostics.sort_by_key(|diagnostic| diagnostic.at());
        return Err(report);
    }
    Ok(Formatter::new(&report.sources.file(0).text, &parsed).run())
}

/// An open bracket, or the file itself.
#[derive(Clone, Copy, Default)]
struct Group {
    /// The indentation of what is directly inside.
    indent: usize,
    /// Whether it holds statements or items, each of which gets a line.
    is_expanded: bool,
    /// Whether the next token starts a statement, an item or an element.
    is_fresh: bool,
    /// The indentation of the line on which the current one started.
    start_indent: usize,
}

struct Formatter<'a> {
    text: &'a str,
    parsed: &'a Parsed,
    out: String,
    line_indent: usize,
    outer: Vec<Group>,
    group: Group,
}

impl<'a> Formatter<'a> {
    fn new(text: &'a str, parsed: &'a Parsed) -> Self {
        let group = Group { is_expanded: true, is_fresh: true, ..Group::default() };
        Formatter { text, parsed, out: String::new(), line_indent: 0, outer: Vec::new(), group }
    }

    fn word(&self, token: usize) -> &'a str {
        self.parsed.tokens.get(token).map_or("", |token| &self.text[token.at.range()])
    }

    fn kind(&self, token: usize) -> Kind {
        self.parsed.tokens[token].kind
    }

    /// The white space before a token that is not the first.
    fn gap(&self, token: usize) -> &'a str {
        &self.text[self.parsed.tokens[token - 1].at.end as usize..self.parsed.tokens[token].at.start as usize]
    }

    /// Whether the braces that open at `open` are to span several lines.
    fn expands(&self, open: usize) -> bool {
        let (mut depth, mut brackets, mut statements) = (0, 0, 0);
        for token in open..self.parsed.tokens.len() {
            match self.word(token) {
                "{" => depth += 1,
                "}" => depth -= 1,
                "[" => brackets += 1,
                "]" => brackets -= 1,
                ";" if brackets == 0 => statements += if depth == 1 && self.word(token + 1) == "}" { 1 } else { 2 },
                _ => {}
            }
            if token > open && (self.gap(token).contains('\n') || self.word(token).contains('\n')) || statements > 1 {
                return true;
            }
            if depth == 0 {
                break;
            }
        }
        false
    }

    /// Whether the `}` at `close` is the end of a statement or an item.
    fn ends_statement(&self, close: usize) -> bool {
        let next = (close + 1..self.parsed.tokens.len()).find(|&token| self.kind(token) != Kind::Comment);
        next.is_none_or(|next| match self.word(next) {
            "else" | "as" | "{" => false,
            "(" | "[" | "}" => self.gap(next).contains('\n'),
            _ => self.kind(next) != Kind::Symbol,
        })
    }

    fn has_space(&self, token: usize) -> bool {
        let cling = |token: usize| self.parsed.clinging.get(&self.parsed.tokens[token].at.start);
        let (before, word) = (self.word(token - 1), self.word(token));
        let would_join = self.kind(token - 1) == Kind::Number && before.ends_with('.') && word.starts_with('.')
            || (before, word) == ("&", "&");
        let is_tight = matches!(before, "(" | "[" | "." | "::" | ".." | "..=") && word != "{"
            || matches!(word, "," | ";" | ")" | "]" | "." | ":" | "::")
            || matches!(word, ".." | "..=") && !KEYWORDS.contains(&before) && !matches!(before, "," | "=")
            || (before, word) == ("{", "}")
            || matches!(cling(token - 1), Some(Cling::Right | Cling::Both))
            || matches!(cling(token), Some(Cling::Left | Cling::Both));
        would_join || !is_tight
    }

    fn run(mut self) -> String {
        let mut needs_break = false;
        for token in 0..self.parsed.tokens.len() - 1 {
            let (word, is_comment) = (self.word(token), self.kind(token) == Kind::Comment);
            let closes = matches!(word, ")" | "]" | "}");
            if token > 0 {
                let (before, breaks) = (self.word(token - 1), self.gap(token).matches('\n').count());
                let is_forced = !is_comment && (needs_break || closes && self.group.is_expanded);
                if is_forced || breaks > 0 && (before, word) != ("}", "else") {
                    let is_blank = breaks > 1 && !closes && !matches!(before, "{" | "(" | "[");
                    self.start_line(word, is_blank);
                    needs_break = false;
                } else if is_comment {
                    // Comments at the ends of lines are often lined up by hand.
                    let width = if word.starts_with("//") { self.gap(token).len().max(1) } else { 1 };
                    self.out.push_str(&" ".repeat(width));
                } else if self.has_space(token) {
                    self.out.push(' ');
                }
            }
            self.out.push_str(word.trim_end());
            if !is_comment {
                needs_break = self.follow(token);
            }
        }
        if self.out.is_empty() { self.out } else { self.out + "\n" }
    }

    fn start_line(&mut self, word: &str, is_blank: bool) {
        let Group { indent, is_fresh, start_indent, .. } = self.group;
        self.line_indent = match word {
            ")" | "]" | "}" => indent.saturating_sub(1),
            _ if is_fresh => indent,
            "{" | "else" => start_indent,
            _ => indent + 1,
        };
        self.out.push_str(if is_blank { "\n\n" } else { "\n" });
        self.out.push_str(&INDENT.repeat(self.line_indent));
    }

    /// Notes the structure that a token makes. Says whether a line must end after it.
    fn follow(&mut self, token: usize) -> bool {
        if std::mem::take(&mut self.group.is_fresh) {
            self.group.start_indent = self.line_indent;
        }
        match self.word(token) {
            word @ ("(" | "[" | "{") => {
                let is_expanded = word == "{" && self.expands(token);
                let indent = 1 + if word == "{" { self.group.start_indent } else { self.line_indent };
                let inner = Group { indent, is_expanded, is_fresh: true, start_indent: indent };
                self.outer.push(std::mem::replace(&mut self.group, inner));
                return is_expanded;
            }
            word @ (")" | "]" | "}") => {
                self.group = self.outer.pop().unwrap_or_default();
                self.group.is_fresh = word == "}" && self.ends_statement(token);
            }
            ";" => self.group.is_fresh = true,
            "," => {
                // At the top level a comma separates conditions or registers, which continue their item.
                self.group.is_fresh = !self.outer.is_empty();
                return false;
            }
            _ => {}
        }
        self.group.is_fresh && self.group.is_expanded
    }
}
