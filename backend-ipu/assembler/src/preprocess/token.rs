//! Splits text into logical lines of preprocessing tokens, as a C preprocessor does for assembly.
//!
//! Comments become spaces and a backslash joins lines. `$` is no part of a name, so `$count` expands `count`, and a
//! lone quote is plain punctuation, since `#` comments are full of them.

use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    Quoted,
    Punct,
    /// Stands before the tokens of the logical line that begins on this line of the file.
    NewLine(u32),
    /// Ends the expansion of the macro that the text names.
    EndOfMacro,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub text: Rc<str>,
    pub spaced: bool,
    /// A macro's name met inside its own expansion, which never expands.
    pub spent: bool,
}

impl Token {
    pub fn new(kind: Kind, text: &str, spaced: bool) -> Token {
        Token { kind, text: text.into(), spaced, spent: false }
    }

    pub fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    /// What making one costs from the budget.
    pub fn work(&self) -> usize {
        self.text.len() + 24
    }
}

pub struct Lexer<'a> {
    rest: &'a str,
    /// The line of the file that `rest` starts in.
    pub line: u32,
}

/// Removes each backslash-newline, and puts the newlines back after the joined line so that later lines keep their
/// numbers.
pub fn splice(text: &str) -> String {
    let mut joined = String::with_capacity(text.len());
    let mut owed = 0;
    for line in text.lines() {
        owed += 1;
        match line.trim_end().strip_suffix('\\') {
            Some(head) => joined.push_str(head),
            None => {
                joined.push_str(line);
                joined.extend(std::iter::repeat_n('\n', std::mem::take(&mut owed)));
            }
        }
    }
    joined
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Lexer<'a> {
        Lexer { rest: text, line: 1 }
    }

    pub fn is_done(&self) -> bool {
        self.rest.is_empty()
    }

    /// The tokens up to the next newline outside a comment. `spend` is told the cost of each.
    pub fn line(&mut self, spend: impl Fn(usize) -> Result<(), String>) -> Result<Vec<Token>, String> {
        let mut tokens = Vec::new();
        let mut spaced = false;
        let mut has_lone_quote = false;
        while let Some(first) = self.rest.chars().next() {
            let mut length = first.len_utf8();
            if first == '\n' {
                self.rest = &self.rest[1..];
                self.line += 1;
                break;
            } else if self.rest.starts_with("//") {
                length = self.rest.find('\n').unwrap_or(self.rest.len());
            } else if self.rest.starts_with("/*") {
                length = self.rest[2..].find("*/").ok_or("this comment is never closed")? + 4;
                self.line += self.rest[..length].matches('\n').count() as u32;
                spaced = true;
            } else if first.is_whitespace() {
                spaced = true;
            } else {
                let kind;
                (kind, length) =
                    if first == '"' && has_lone_quote { (Kind::Punct, 1) } else { token(self.rest, first) };
                has_lone_quote |= first == '"' && kind == Kind::Punct;
                let token = Token::new(kind, &self.rest[..length], std::mem::take(&mut spaced));
                spend(token.work())?;
                tokens.push(token);
            }
            self.rest = &self.rest[length..];
        }
        Ok(tokens)
    }
}

fn token(text: &str, first: char) -> (Kind, usize) {
    let run =
        |also: char| text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != also).unwrap_or(text.len());
    match first {
        'a'..='z' | 'A'..='Z' | '_' => (Kind::Name, run('_')),
        '0'..='9' => (Kind::Number, run('.')),
        '#' if text.starts_with("##") => (Kind::Punct, 2),
        '.' if text.starts_with("...") => (Kind::Punct, 3),
        _ => quoted_length(text).map_or((Kind::Punct, first.len_utf8()), |length| (Kind::Quoted, length)),
    }
}

/// The length of the string or character literal that `text` starts with, if it closes on its line.
pub fn quoted_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'\'', b'\\', b' '..=b'~', b'\'', ..] => Some(4),
        [b'\'', b' '..=b'~', b'\'', ..] => Some(3),
        [b'"', rest @ ..] => {
            let mut escaped = false;
            let closes = |&byte: &u8| {
                let closes = byte == b'"' && !escaped;
                escaped = byte == b'\\' && !escaped;
                closes
            };
            rest.iter().take_while(|&&byte| byte != b'\n').position(closes).map(|at| at + 2)
        }
        _ => None,
    }
}

/// The tokens as text. Two words that expansion brought together stay two.
pub fn join(tokens: &[Token]) -> String {
    let is_word = |token: &Token| matches!(token.kind, Kind::Name | Kind::Number);
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate() {
        if at > 0 && (token.spaced || (is_word(token) && is_word(&tokens[at - 1]))) {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}
