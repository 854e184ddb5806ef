//! The symbols by which Poplar finds code.

use crate::signature::Signature;

/// The entry symbol of a kernel: a vertex's class name mangled, or a function's name as it is.
pub fn symbol(signature: &Signature) -> String {
    if signature.kind.convention().is_some() { signature.export.clone() } else { mangle(&signature.export) }
}

/// The local symbol of the code that the supervisor at `symbol` starts. No user's symbol has a dot.
pub fn workers_symbol(symbol: &str) -> String {
    format!("{symbol}.workers")
}

/// The symbol that version 0.1.0 gave a kernel, which stored cases and records may name. It tripled every underscore,
/// and took template arguments as they were written.
pub fn former_symbol(signature: &Signature) -> String {
    if signature.kind.convention().is_some() { signature.export.clone() } else { spell(&signature.export, true) }
}

/// The entry symbol of the vertex class `class`, such as `popops::Cast<half,unsigned int>`.
pub fn mangle(class: &str) -> String {
    spell(&canonical_class(class), false)
}

fn spell(class: &str, mut triples_underscores: bool) -> String {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut symbol = String::from("__runCodelet_");
    let mut rest = class.trim();
    while let Some(first) = rest.chars().next() {
        let length = if is_word(first) { rest.find(|c| !is_word(c)).unwrap_or(rest.len()) } else { first.len_utf8() };
        let (token, after) = rest.split_at(length);
        rest = after.trim_start();
        triples_underscores |= token == "<";
        match token {
            "<" => symbol.push_str("___"),
            ">" => {}
            ":" | "," => symbol.push('_'),
            _ if triples_underscores => symbol.push_str(&token.replace('_', "___")),
            _ => symbol.push_str(token),
        }
        if is_word(first) && rest.starts_with(is_word) {
            symbol.push('_');
        } else if token == "unsigned" {
            symbol.push_str("_int");
        }
    }
    symbol
}

/// `class` with each template argument as a C++ compiler prints it, which is what Poplar mangles.
pub fn canonical_class(class: &str) -> String {
    let canonical = |part: &str| {
        let name = part.trim_end_matches(['<', '>', ',']);
        let bare = name.trim().trim_start_matches("::");
        canonical_integer_type(bare).or_else(|| canonical_number(bare)).unwrap_or_else(|| bare.into())
            + &part[name.len()..]
    };
    let Some((name, arguments)) = class.split_once('<') else { return class.into() };
    format!("{name}<{}", arguments.split_inclusive(['<', '>', ',']).map(canonical).collect::<String>())
}

fn canonical_integer_type(text: &str) -> Option<String> {
    let spelt_out = match text.trim_start_matches("std::") {
        "int8_t" => "signed char",
        "uint8_t" => "unsigned char",
        "int16_t" => "short",
        "uint16_t" => "unsigned short",
        "int32_t" => "int",
        "uint32_t" => "unsigned",
        "int64_t" => "long long",
        "uint64_t" => "unsigned long long",
        _ => text,
    };
    let words: Vec<&str> = spelt_out.split_whitespace().collect();
    let count = |word: &str| words.iter().filter(|own| **own == word).count();
    let counts = ["signed", "unsigned", "char", "short", "long", "int"].map(count);
    if words.is_empty() || counts.iter().sum::<usize>() < words.len() {
        return None;
    }
    let [signed, unsigned, char, short, long, _] = counts;
    let width = match (char, short, long) {
        (1.., ..) if signed > 0 => "signed char",
        (1.., ..) => "char",
        (_, 1.., _) => "short",
        (.., 1) => "long",
        (.., 2..) => "long long",
        _ => "int",
    };
    Some(format!("{}{width}", if unsigned > 0 { "unsigned " } else { "" }))
}

/// In decimal, with no suffix.
fn canonical_number(text: &str) -> Option<String> {
    let text = text.to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let prefixed = [("0x", 16), ("0b", 2), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((digits.strip_prefix(prefix).filter(|rest| !rest.is_empty())?, radix)));
    let (digits, radix) = prefixed.unwrap_or((digits, 10));
    Some(u64::from_str_radix(digits, radix).ok()?.to_string())
}

/// Whether `text` can stand in assembly as a symbol, and means nothing more there.
pub fn is_symbol(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
