//! Source files, and the two ways to name a place in one: byte spans, and lines and columns.

use codelet_ir::types::Position;

/// A range of bytes in one file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The number of the prelude's text, which is none of the user's files.
    pub const PRELUDE: u32 = 512;

    pub fn is_in_prelude(self) -> bool {
        self.file == Span::PRELUDE
    }

    /// From the start of this span to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end.max(self.start), ..self }
    }

    /// The empty span at the start.
    pub fn before(self) -> Span {
        Span { end: self.start, ..self }
    }

    /// The empty span at the end.
    pub fn after(self) -> Span {
        Span { start: self.end, ..self }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    /// The path as given, or for an import as found from there.
    pub name: String,
    /// With no byte order mark, and `\n` for every line break.
    pub text: String,
    line_starts: Vec<u32>,
    is_ascii: bool,
}

/// The main file and then its imports, indexed by `Span::file` and `Position::file`.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub files: Vec<SourceFile>,
    prelude: Option<Box<SourceFile>>,
}

impl SourceFile {
    fn new(name: &str, text: &str) -> SourceFile {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at as u32 + 1)).collect();
        SourceFile { name: name.to_owned(), is_ascii: text.is_ascii(), text, line_starts }
    }
}

impl Sources {
    pub fn add(&mut self, name: &str, text: &str) -> u32 {
        self.files.push(SourceFile::new(name, text));
        self.files.len() as u32 - 1
    }

    pub(crate) fn set_prelude(&mut self, text: &str) {
        self.prelude = Some(Box::new(SourceFile::new("<prelude>", text)));
    }

    pub fn file(&self, file: u32) -> &SourceFile {
        self.prelude.as_deref().filter(|_| file == Span::PRELUDE).unwrap_or_else(|| &self.files[file as usize])
    }

    pub fn text(&self, span: Span) -> &str {
        &self.file(span.file).text[span.range()]
    }

    /// The text of `span` if it is short enough to quote.
    pub(crate) fn excerpt(&self, span: Span) -> String {
        let text = self.text(span);
        if text.len() > 40 || text.contains('\n') { "..." } else { text }.to_owned()
    }

    /// Whether only spaces lie between `text` and the start of `span`.
    pub(crate) fn follows(&self, text: &str, span: Span) -> bool {
        self.file(span.file).text[..span.start as usize].trim_end().ends_with(text)
    }

    /// The first `word` on the line of `span`, from its start on.
    pub(crate) fn find_word(&self, word: &str, span: Span) -> Option<Span> {
        let line = self.file(span.file).text[span.start as usize..].lines().next()?;
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let stands_alone =
            |at: &usize| !line[..*at].ends_with(is_in_word) && !line[at + word.len()..].starts_with(is_in_word);
        let start = span.start + line.match_indices(word).map(|found| found.0).find(stands_alone)? as u32;
        Some(Span { file: span.file, start, end: start + word.len() as u32 })
    }

    /// The text of a line, counted from 1.
    pub fn line(&self, file: u32, line: u32) -> Option<&str> {
        let file = self.files.get(file as usize)?;
        let start = *file.line_starts.get(line.checked_sub(1)? as usize)?;
        file.text[start as usize..].lines().next()
    }

    /// Where `span` starts. Columns count characters.
    pub fn position(&self, span: Span) -> Position {
        let file = self.file(span.file);
        let line = file.line_starts.partition_point(|&start| start <= span.start);
        let before = &file.text[file.line_starts[line - 1] as usize..span.start as usize];
        let column = if file.is_ascii { before.len() } else { before.chars().count() };
        Position { file: span.file, line: line as u32, column: column as u32 + 1 }
    }

    /// The span of the name at `at`.
    pub fn word(&self, at: Position) -> Span {
        let span = self.span(at);
        let len =
            self.text(span).bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_#".contains(byte)).count();
        Span { end: span.start + len as u32, ..span }
    }

    /// The span from `at` to the end of its statement or line, for reporting what was found in the IR.
    pub fn span(&self, at: Position) -> Span {
        let Some(line) = self.line(at.file, at.line) else { return Span::default() };
        let offset = line.char_indices().nth(at.column.saturating_sub(1) as usize).map_or(line.len(), |(at, _)| at);
        let rest = line[offset..].split([';', '{']).next().unwrap_or_default().trim_end();
        let start = self.file(at.file).line_starts[at.line as usize - 1] + offset as u32;
        Span { file: at.file, start, end: start + rest.len() as u32 }
    }
}
