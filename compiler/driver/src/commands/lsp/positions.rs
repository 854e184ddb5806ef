//! The protocol's positions: lines from 0, and columns in UTF-16 units.

use codelet_compiler::diagnostics::{Sources, Span};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub character: u32,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

impl Position {
    /// The byte in `text`, whose lines may end in any way. Past the end of a line or of the text, it is that end.
    pub fn offset(self, text: &str) -> usize {
        let mut rest = text;
        for _ in 0..self.line {
            let Some(end) = rest.find(['\r', '\n']) else { return text.len() };
            rest = rest[end..].strip_prefix("\r\n").unwrap_or(&rest[end + 1..]);
        }
        let mut units = 0;
        let is_reached = |c: char| {
            units += c.len_utf16();
            units > self.character as usize || c == '\r' || c == '\n'
        };
        text.len() - rest.len() + rest.find(is_reached).unwrap_or(rest.len())
    }

    pub fn of(sources: &Sources, span: Span) -> Position {
        let before = &sources.file(span.file).text[..span.start as usize];
        let line = before.rsplit('\n').next().unwrap_or_default();
        Position { line: sources.position(span).line - 1, character: line.encode_utf16().count() as u32 }
    }
}

impl Range {
    pub fn of(sources: &Sources, span: Span) -> Range {
        Range { start: Position::of(sources, span), end: Position::of(sources, span.after()) }
    }

    /// More than any text.
    pub const ALL: Range =
        Range { start: Position { line: 0, character: 0 }, end: Position { line: i32::MAX as u32, character: 0 } };

    pub fn touches(self, other: Range) -> bool {
        self.start <= other.end && other.start <= self.end
    }
}
