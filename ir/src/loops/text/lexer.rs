//! Splits Loop IR text into tokens.

use super::ParseError;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token<'t> {
    Word(&'t str),
    /// Anything that starts with a digit, such as `7`, `0x1f` or `1.5e-3`.
    Number(&'t str),
    Quoted(String),
    Mark(&'t str),
    End,
}

pub fn is_word(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_word_char)
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Each token with its line. The last is `End`.
pub fn tokens(text: &str) -> Result<Vec<(Token<'_>, u32)>, ParseError> {
    let mut tokens = Vec::new();
    let mut last_line = 1;
    for (line, mut rest) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
        last_line = line;
        loop {
            rest = rest.trim_start();
            if rest.is_empty() || rest.starts_with("//") {
                break;
            }
            let (token, len) = first_token(rest).map_err(|message| ParseError { line, message })?;
            tokens.push((token, line));
            rest = &rest[len..];
        }
    }
    tokens.push((Token::End, last_line));
    Ok(tokens)
}

fn first_token(text: &str) -> Result<(Token<'_>, usize), String> {
    let bytes = text.as_bytes();
    if bytes[0] == b'"' {
        return quoted(text).ok_or_else(|| "a string is not closed, or has an unknown escape".into());
    }
    if bytes[0].is_ascii_digit() {
        let continues = |at: usize| {
            let joins = bytes[at] == b'.' || (bytes[at] == b'-' && bytes[at - 1] == b'e');
            is_word_char(bytes[at].into()) || (joins && bytes.get(at + 1).is_some_and(u8::is_ascii_digit))
        };
        let len = (1..bytes.len()).find(|&at| !continues(at)).unwrap_or(bytes.len());
        return Ok((Token::Number(&text[..len]), len));
    }
    match text.find(|c| !is_word_char(c)).unwrap_or(text.len()) {
        0 if bytes[0].is_ascii_punctuation() => {
            let is_pair = ["==", "!=", "<=", ">=", "<<", ">>", ".."].iter().any(|pair| text.starts_with(pair));
            let len = 1 + usize::from(is_pair);
            Ok((Token::Mark(&text[..len]), len))
        }
        0 => Err(format!("unexpected character {:?}", text.chars().next().unwrap_or_default())),
        len => Ok((Token::Word(&text[..len]), len)),
    }
}

/// Reads a string as Rust's `{:?}` writes it.
fn quoted(text: &str) -> Option<(Token<'_>, usize)> {
    let mut value = String::new();
    let mut chars = text[1..].chars();
    loop {
        value.push(match chars.next()? {
            '"' => return Some((Token::Quoted(value), text.len() - chars.as_str().len())),
            '\\' => match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                '0' => '\0',
                'u' => {
                    let (digits, rest) = chars.as_str().strip_prefix('{')?.split_once('}')?;
                    chars = rest.chars();
                    char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
                }
                plain @ ('\\' | '"') => plain,
                _ => return None,
            },
            plain => plain,
        });
    }
}
