//! The parser's cursor over tokens. The rules, and the `recovery` from errors, are in the sibling modules.

use super::ast::{Item, Name};
use super::lexer::{self, KEYWORDS, Kind, Token};
use crate::diagnostics::{Code, Diagnostic, Report, Span};
use crate::front::limits;
use rustc_hash::FxHashMap;

/// An error that has been reported. The nearest statement or item recovers from it.
pub struct Failed;

pub type Parse<T> = Result<T, Failed>;

/// The sides of a symbol on which the formatter puts no space.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cling {
    Left,
    Right,
    Both,
}

pub struct Parsed {
    pub items: Vec<Item>,
    /// Whether an error may have lost names: one in an import, or one that hides the rest of the file.
    pub is_incomplete: bool,
    /// Comments included.
    pub tokens: Vec<Token>,
    /// The symbols, by where they start, whose spacing depends on their role.
    pub clinging: FxHashMap<u32, Cling>,
}

pub struct Parser<'a> {
    pub(super) text: &'a str,
    pub(super) tokens: Vec<Token>,
    pub(super) next: usize,
    pub(super) depth: u32,
    pub(super) errors: Vec<Diagnostic>,
    pub(super) is_incomplete: bool,
    pub(super) clinging: FxHashMap<u32, Cling>,
}

/// Parses a file of `report`, and adds every independent syntax error to it.
pub fn parse(file: u32, report: &mut Report) -> Parsed {
    let text = report.sources.file(file).text.clone();
    let tokens = lexer::tokens(file, &text, report);
    let code = tokens.iter().copied().filter(|token| token.kind != Kind::Comment).collect();
    let is_incomplete =
        tokens.iter().any(|token| token.kind == Kind::Stray && text[token.at.range()].starts_with("/*"));
    let (errors, clinging) = Default::default();
    let mut parser = Parser { text: &text, tokens: code, next: 0, depth: 0, errors, is_incomplete, clinging };
    let items = parser.items();
    parser.errors.into_iter().for_each(|error| report.add(error));
    Parsed { items, is_incomplete: parser.is_incomplete, tokens, clinging: parser.clinging }
}

impl<'a> Parser<'a> {
    pub(super) fn token(&self, ahead: usize) -> Token {
        self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    pub(super) fn peek(&self, ahead: usize) -> &'a str {
        &self.text[self.token(ahead).at.range()]
    }

    pub(super) fn kind(&self) -> Kind {
        self.token(0).kind
    }

    pub(super) fn here(&self) -> Span {
        self.token(0).at
    }

    pub(super) fn previous(&self) -> Span {
        self.tokens[self.next.saturating_sub(1)].at
    }

    pub(super) fn at(&self, text: &str) -> bool {
        self.peek(0) == text
    }

    pub(super) fn at_name(&self, ahead: usize) -> bool {
        self.token(ahead).kind == Kind::Name && !KEYWORDS.contains(&self.peek(ahead))
    }

    pub(super) fn starts_line(&self) -> bool {
        self.next == 0 || self.text[self.previous().end as usize..self.here().start as usize].contains('\n')
    }

    pub(super) fn bump(&mut self) -> Name {
        let name = Name { text: self.peek(0).trim_start_matches("r#").to_owned(), at: self.here() };
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        name
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.next += usize::from(found);
        found
    }

    pub(super) fn eat_clinging(&mut self, text: &str, side: Cling) -> bool {
        if self.at(text) {
            self.clinging.insert(self.here().start, side);
        }
        self.eat(text)
    }

    pub(super) fn fail<T>(&mut self, diagnostic: Diagnostic) -> Parse<T> {
        self.errors.push(diagnostic);
        Err(Failed)
    }

    pub(super) fn unexpected(&self, wanted: &str) -> Diagnostic {
        let found = match self.kind() {
            Kind::End => "the end of the file".to_owned(),
            _ if KEYWORDS.contains(&self.peek(0)) => format!("the keyword `{}`", self.peek(0)),
            _ => format!("`{:.40}`", self.peek(0)),
        };
        Diagnostic::error(Code::Syntax, self.here(), format!("expected {wanted}, found {found}"))
    }

    pub(super) fn expected<T>(&mut self, wanted: &str) -> Parse<T> {
        self.fail(self.unexpected(wanted))
    }

    pub(super) fn expect(&mut self, text: &str) -> Parse<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    /// A `;` that is missing at the end of a line is reported there, and parsing goes on as if it were present.
    pub(super) fn semicolon(&mut self) -> Parse<()> {
        if self.eat(";") {
            return Ok(());
        }
        if !self.starts_line() && !self.at("}") && self.kind() != Kind::End {
            return self.expected("`;`");
        }
        let mut error = self.unexpected("`;`");
        error.labels[0] = (Span { start: self.previous().end, ..self.previous() }, "add `;` here".to_owned());
        self.errors.push(error);
        Ok(())
    }

    pub(super) fn name(&mut self, wanted: &str) -> Parse<Name> {
        if self.at_name(0) {
            return Ok(self.bump());
        }
        let error = self.unexpected(wanted);
        if self.kind() != Kind::Name || self.peek(1) != ":" && !self.at("in") {
            return self.fail(error);
        }
        let help = format!("to use it as a name, write `r#{}`", self.peek(0));
        self.fail(error.help(help).replace(self.here().before(), "r#"))
    }

    pub(super) fn string(&mut self) -> Parse<Name> {
        if self.kind() != Kind::String {
            return self.expected("a string");
        }
        let Name { text: quoted, at } = self.bump();
        let mut text = String::new();
        let mut characters = quoted[1..quoted.len() - 1].chars();
        while let Some(character) = characters.next() {
            text.push(match (character, if character == '\\' { characters.next() } else { None }) {
                (_, None) => character,
                (_, Some('n')) => '\n',
                (_, Some('t')) => '\t',
                (_, Some(escaped @ ('\\' | '"'))) => escaped,
                (_, Some(other)) => {
                    let error = Diagnostic::error(Code::Syntax, at, format!("unknown escape `\\{other}`"));
                    return self.fail(error.help("the escapes are `\\n`, `\\t`, `\\\\` and `\\\"`"));
                }
            });
        }
        Ok(Name { text, at })
    }

    /// The arguments of a call, or the parameters of a function.
    pub(super) fn parenthesised<T>(&mut self, element: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        if self.eat_clinging("(", Cling::Both) { self.list(")", element) } else { self.expected("`(`") }
    }

    /// What follows a `(`: one element in brackets, or the `tuple` of several, or of one and a comma.
    pub(super) fn bracketed<T>(
        &mut self,
        mut element: impl FnMut(&mut Self) -> Parse<T>,
        tuple: impl FnOnce(Vec<T>, Span) -> T,
    ) -> Parse<T> {
        let (open, first) = (self.previous(), element(self)?);
        if !self.eat(",") {
            return self.expect(")").map(|()| first);
        }
        let elements = [first].into_iter().chain(self.list(")", element)?).collect();
        Ok(tuple(elements, open.to(self.previous())))
    }

    /// Elements with commas between them, and perhaps after the last, up to and including `close`.
    pub(super) fn list<T>(&mut self, close: &str, mut element: impl FnMut(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        let mut elements = Vec::new();
        while !self.at(close) {
            elements.push(element(self)?);
            if !self.eat(",") && !self.at(close) {
                return self.expected(&format!("`,` or `{close}`"));
            }
        }
        if close == ">" {
            self.eat_clinging(close, Cling::Left)
        } else {
            self.eat(close)
        };
        Ok(elements)
    }

    /// Counts one more level of the tree, until the enclosing `nested` ends.
    pub(super) fn deepen(&mut self) -> Parse<()> {
        self.depth += 1;
        if self.depth <= limits::NESTING {
            return Ok(());
        }
        let message = format!("this is nested more than {} deep", limits::NESTING);
        let error = Diagnostic::error(Code::Limit, self.here(), message).help("name some of the parts with `let`");
        self.tokens.drain(self.next..self.tokens.len() - 1);
        self.is_incomplete = true;
        self.fail(error)
    }

    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| rule(self));
        self.depth = depth;
        result
    }
}
