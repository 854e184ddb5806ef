//! The symbols by which Poplar finds code.

use crate::signature::{Kind, Signature};

/// The entry symbol of a kernel: a vertex's class name mangled, or a function's name as it is.
pub fn symbol(signature: &Signature) -> String {
    match signature.kind {
        Kind::Vertex | Kind::MultiVertex => mangle(&signature.export),
        Kind::Function(_) => signature.export.clone(),
    }
}

/// The entry symbol of the vertex class `class`, such as `popops::Cast<half,unsigned int>`.
pub fn mangle(class: &str) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut symbol = String::from("__runCodelet_");
    let mut rest = class.trim();
    while let Some(first) = rest.chars().next() {
        let length = if is_word(first) { rest.find(|c| !is_word(c)).unwrap_or(rest.len()) } else { first.len_utf8() };
        let (token, after) = rest.split_at(length);
        rest = after.trim_start();
        match token {
            "<" => symbol.push_str("___"),
            ">" => {}
            ":" | "," => symbol.push('_'),
            _ => symbol.push_str(&token.replace('_', "___")),
        }
        // Poplar mangles the canonical name: spaces only between words, and `unsigned` in full.
        if is_word(first) && rest.starts_with(is_word) {
            symbol.push('_');
        } else if token == "unsigned" {
            symbol.push_str("_int");
        }
    }
    symbol
}

/// Whether `text` can stand in assembly as a symbol, and means nothing more there.
pub fn is_symbol(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
