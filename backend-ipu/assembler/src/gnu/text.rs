//! Cuts lines into statements, and statements into arguments, without looking inside quotes.

use crate::expr::split_name;
use crate::preprocess::quoted_length;

/// The characters and whole literals of `text`, with their offsets.
pub fn pieces(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut at, mut has_lone_quote) = (0, false);
    std::iter::from_fn(move || {
        let rest = &text[at..];
        let first = rest.chars().next()?;
        let quoted = if has_lone_quote { None } else { quoted_length(rest) };
        has_lone_quote |= first == '"' && quoted.is_none();
        let length = quoted.unwrap_or(first.len_utf8());
        at += length;
        Some((at - length, &rest[..length]))
    })
}

/// The statements of a line. `;` separates them, each brace is one by itself, and `#` starts a comment.
pub fn statements(line: &str) -> Vec<&str> {
    let mut statements = Vec::new();
    let (mut start, mut end) = (0, line.len());
    for (at, piece) in pieces(line) {
        match piece {
            "#" => {
                end = at;
                break;
            }
            ";" => statements.push(&line[start..at]),
            "{" | "}" => statements.extend([&line[start..at], piece]),
            _ => continue,
        }
        start = at + 1;
    }
    statements.push(&line[start..end]);
    statements.into_iter().map(str::trim).filter(|statement| !statement.is_empty()).collect()
}

/// The name that a statement starts with, and the rest.
pub fn head(statement: &str) -> (&str, &str) {
    let (name, rest) = split_name(statement);
    (name, rest.trim_start())
}

/// The parts between commas, trimmed. Empty text has none.
pub fn comma_separated(text: &str) -> Vec<&str> {
    let ends = pieces(text).filter(|piece| piece.1 == ",").map(|piece| piece.0).chain([text.len()]);
    let mut start = 0;
    ends.filter(|_| !text.is_empty()).map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim()).collect()
}

/// Without the quotes around it, if it has them.
pub fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|text| text.strip_suffix('"')).unwrap_or(text)
}

/// Takes one argument of a macro call and the separator after it.
///
/// A comma or a space ends an argument, except inside parentheses or beside an operator. Quotes are dropped.
pub fn take_argument(text: &mut &str) -> Result<String, String> {
    let is_operator = |c: char| "+-~/*=|^&!<>".contains(c);
    let mut argument = String::new();
    let (mut nesting, mut after_operator, mut after_space) = (0usize, false, false);
    let mut end = text.len();
    for (at, piece) in pieces(text) {
        if nesting == 0 && piece.trim().is_empty() {
            after_space = true;
            continue;
        }
        let is_operator = piece.starts_with(is_operator);
        if nesting == 0 && (piece == "," || (after_space && !is_operator && !after_operator)) {
            end = at + usize::from(piece == ",");
            break;
        }
        (after_operator, after_space) = (is_operator, false);
        nesting = (nesting + usize::from(piece == "(")).saturating_sub(usize::from(piece == ")"));
        argument.push_str(unquoted(piece));
    }
    *text = text[end..].trim_start();
    if nesting == 0 { Ok(argument) } else { Err("an argument has a `(` without its `)`".into()) }
}
