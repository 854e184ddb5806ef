//! Reads a module, and holds the token cursor that the rules for signatures and bodies share.

use super::lexer::{Token, tokens};
use super::{MAGIC, MAX_BYTES, MAX_DEPTH, ParseError, Spellings, VERSION};
use crate::loops::{LocalArray, Module, VarInfo, verify};
use crate::signature::FieldId;
use crate::types::{Position, Type};
use rustc_hash::FxHashMap;

pub type Parsed<T> = Result<T, Box<ParseError>>;

/// Reads and verifies a module.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    read(text, None)
}

/// As `parse`, but each position is that of its line in `text`, in place of the one that is written there.
pub fn parse_as_source(text: &str) -> Result<Module, ParseError> {
    read(text, Some(text.lines().map(|line| line.chars().take_while(|c| c.is_whitespace()).count() as u32).collect()))
}

fn read(text: &str, indents: Option<Vec<u32>>) -> Result<Module, ParseError> {
    if text.len() > MAX_BYTES {
        return Err(ParseError { line: 1, message: format!("the text is longer than {} MiB", MAX_BYTES >> 20) });
    }
    Parser { tokens: tokens(text)?, indents, ..Parser::default() }.module().map_err(|error| *error)
}

#[derive(Default)]
pub struct Parser<'t> {
    tokens: Vec<(Token<'t>, u32)>,
    pub next: usize,
    depth: u32,
    files: usize,
    pub version: u32,
    /// Of each line, if positions are to lie in the text itself.
    indents: Option<Vec<u32>>,
    // Of the kernel being read.
    pub fields: FxHashMap<String, (FieldId, Type)>,
    pub vars: Vec<VarInfo>,
    pub locals: Vec<LocalArray>,
}

impl<'t> Parser<'t> {
    fn module(&mut self) -> Parsed<Module> {
        self.expect(MAGIC)?;
        let version: u32 = self.number()?;
        self.version = version;
        if !(1..=VERSION).contains(&version) {
            self.next -= 1;
            return self
                .fail(format!("this is Loop IR version {version}, and this codelet reads versions 1 to {VERSION}"));
        }
        let mut module = Module::default();
        while self.eat("file") {
            module.files.push(self.name()?);
        }
        self.files = module.files.len();
        while *self.peek() != Token::End {
            let line = self.tokens[self.next].1;
            let kernel = self.kernel()?;
            verify(&kernel).map_err(|error| match self.indents {
                Some(_) => ParseError { line: error.at.line, message: error.message },
                None => ParseError { line, message: error.to_string() },
            })?;
            module.kernels.push(kernel);
        }
        Ok(module)
    }

    pub fn peek(&self) -> &Token<'t> {
        &self.tokens[self.next].0
    }

    pub fn fail<T>(&self, message: String) -> Parsed<T> {
        Err(Box::new(ParseError { line: self.tokens[self.next].1, message }))
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        let found = match self.peek() {
            Token::Word(text) | Token::Number(text) | Token::Mark(text) => format!("`{text:.40}`"),
            Token::Quoted(_) => "a string".into(),
            Token::End => "the end of the text".into(),
        };
        self.fail(format!("expected {what}, found {found}"))
    }

    /// Takes the next token if `read` makes something of it.
    pub fn take<T>(&mut self, read: impl FnOnce(&Token<'t>) -> Option<T>) -> Option<T> {
        read(self.peek()).inspect(|_| self.next += 1)
    }

    fn need<T>(&mut self, what: &str, read: impl FnOnce(&Token<'t>) -> Option<T>) -> Parsed<T> {
        self.take(read).map_or_else(|| self.expected(what), Ok)
    }

    pub fn at(&self, text: &str) -> bool {
        matches!(self.peek(), Token::Word(found) | Token::Mark(found) if *found == text)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        self.next += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Parsed<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    /// `word`, then what `rule` reads.
    pub fn after<T>(&mut self, word: &str, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(word)?;
        rule(self)
    }

    pub fn optional<T>(&mut self, word: &str, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.eat(word).then(|| rule(self)).transpose()
    }

    /// What `rule` reads between square brackets, if there are any.
    pub fn bracketed<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.optional("[", |this| rule(this).and_then(|value| this.expect("]").map(|()| value)))
    }

    /// `(a, b, c)`.
    pub fn list<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.expect("(")?;
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(rule(self)?);
        }
        Ok(items)
    }

    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return self.fail(format!("nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let parsed = rule(self);
        self.depth -= 1;
        parsed
    }

    pub fn spelled<T: Copy>(&mut self, table: Spellings<T>) -> Option<T> {
        table.iter().find(|(_, text)| self.eat(text)).map(|(value, _)| *value)
    }

    pub fn one_of<T: Copy>(&mut self, table: Spellings<T>, what: &str) -> Parsed<T> {
        self.spelled(table).map_or_else(|| self.expected(what), Ok)
    }

    pub fn number<T: TryFrom<u32>>(&mut self) -> Parsed<T> {
        self.need("a number in range", |token| {
            let Token::Number(text) = token else { return None };
            let (digits, radix) = text.strip_prefix("0x").map_or((*text, 10), |digits| (digits, 16));
            u32::from_str_radix(digits, radix).ok()?.try_into().ok()
        })
    }

    pub fn name(&mut self) -> Parsed<String> {
        self.need("a name", |token| match token {
            Token::Word(word) => Some(word.to_string()),
            Token::Quoted(text) => Some(text.clone()),
            _ => None,
        })
    }

    pub fn ty(&mut self) -> Parsed<Type> {
        self.need("a type", |token| if let Token::Word(word) = token { Type::from_name(word) } else { None })
    }

    pub fn position(&mut self) -> Parsed<Position> {
        let line = self.tokens[self.next - 1].1;
        let written = self.written_position()?;
        if written.file > 0 && written.file as usize >= self.files {
            self.next -= 1;
            return self.fail(format!("there is no file {}", written.file));
        }
        Ok(match &self.indents {
            Some(indents) => Position { file: 0, line, column: indents[line as usize - 1] + 1 },
            None => written,
        })
    }

    fn written_position(&mut self) -> Parsed<Position> {
        if !self.eat("@") {
            return Ok(Position::default());
        }
        let (line, column) = (self.number()?, self.after(":", Self::number)?);
        Ok(Position { line, column, file: self.optional(":", Self::number)?.unwrap_or(0) })
    }
}
