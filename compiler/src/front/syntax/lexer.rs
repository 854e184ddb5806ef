//! Splits source text into tokens. Words such as `out` and `align` are names here, and keywords only in their place.

use crate::diagnostics::{Code, Diagnostic, Report, Span};
use logos::{Lexer, Logos};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\n\x0c]+")]
pub enum Kind {
    #[regex(r"//[^\n]*")]
    #[token("/*", block_comment)]
    Comment,
    /// After `r#`, even a reserved word is a name.
    #[regex(r"(r#)?[A-Za-z_][A-Za-z0-9_]*")]
    Name,
    #[regex(r"[0-9]", number)]
    Number,
    #[regex(r#""([^"\\\n]|\\[^\n])*""#)]
    String,
    #[regex(r"'[A-Za-z_][A-Za-z0-9_]*")]
    Label,
    #[regex(r"[-+*/%&|^!=<>]=?|<<=?|>>=?|&&|\|\||->|::|\.\.=?|[.,:;@(){}\[\]]")]
    Symbol,
    /// What is no token. It has been reported.
    Stray,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub at: Span,
}

pub const KEYWORDS: [&str; 16] = [
    "as", "break", "const", "continue", "else", "false", "fn", "for", "if", "in", "let", "loop", "mut", "return",
    "true", "while",
];

fn block_comment(lexer: &mut Lexer<Kind>) -> bool {
    let end = lexer.remainder().find("*/");
    lexer.bump(end.map_or(lexer.remainder().len(), |end| end + 2));
    end.is_some()
}

/// Takes the rest of a number. The dot of `1.` belongs to it; those of `1..n` and `1.max(x)` do not.
fn number(lexer: &mut Lexer<Kind>) {
    let rest = lexer.remainder().as_bytes();
    let is_decimal = !matches!(rest.first(), Some(b'x' | b'b' | b'o'));
    let is_word = |byte: &u8| byte.is_ascii_alphabetic() || *byte == b'_';
    let (mut len, mut has_dot) = (0, false);
    while let Some(byte) = rest.get(len) {
        let next = rest.get(len + 1);
        match byte {
            b'.' if is_decimal && !has_dot && !next.is_some_and(|next| *next == b'.' || is_word(next)) => {
                has_dot = true
            }
            b'+' | b'-' if is_decimal && len > 0 && matches!(rest[len - 1], b'e' | b'E') => {}
            _ if is_word(byte) || byte.is_ascii_digit() => {}
            _ => break,
        }
        len += 1;
    }
    lexer.bump(len);
}

/// Every token of a file, comments included, and then `End`. What is no token is reported.
pub fn tokens(file: u32, text: &str, report: &mut Report) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut last_error_end = None;
    for (kind, range) in Kind::lexer(text).spanned() {
        let (start, end) = (text.floor_char_boundary(range.start), text.ceil_char_boundary(range.end));
        let at = Span { file, start: start as u32, end: end as u32 };
        match kind {
            Ok(kind) => tokens.push(Token { kind, at }),
            Err(()) if last_error_end.replace(end).is_some_and(|last| last >= start) => {}
            Err(()) => {
                report.add(stray(&text[start..end], at));
                tokens.push(Token { kind: Kind::Stray, at });
            }
        }
    }
    let end = tokens.last().map_or(0, |token| token.at.end);
    tokens.push(Token { kind: Kind::End, at: Span { file, start: end, end } });
    tokens
}

fn stray(text: &str, at: Span) -> Diagnostic {
    let first = text.chars().next().unwrap_or_default();
    let at = Span { end: at.start + first.len_utf8() as u32, ..at };
    let error = |message: &str| Diagnostic::error(Code::Syntax, at, message);
    let unexpected = error(&format!("unexpected character `{}`", first.escape_debug()));
    match first {
        '/' => error("this comment is never closed").help("end it with `*/`"),
        '"' => error("this string is not closed on its line"),
        '#' => unexpected.help("comments start with `//`, and `import \"file.vtx\";` brings in a file"),
        '~' => unexpected.help("`!` inverts the bits of an integer"),
        '?' => unexpected.help("choose between values with `if c { a } else { b }`"),
        '\u{a0}' => unexpected.help("this is a no-break space; type an ordinary one"),
        '\u{201c}' | '\u{201d}' => unexpected.help("strings take straight quotes"),
        '\u{2212}' | '\u{2013}' => unexpected.help("a minus is `-`"),
        _ if !first.is_ascii() => unexpected.note("outside comments and strings, source is ASCII"),
        _ => unexpected,
    }
}
