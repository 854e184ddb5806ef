//! Reads and writes the versioned JSON of case files and golden records.

use std::fmt::Write;
use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A format, all of whose versions one type reads.
pub trait Stored: DeserializeOwned {
    const NEWEST: u32;
}

const MAX_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{file}: {cause}")]
pub struct Error {
    pub file: String,
    pub cause: String,
}

pub fn read<T: Stored>(path: &Path) -> Result<T, Error> {
    let error = |cause: String| Error { file: path.display().to_string(), cause };
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    read.map_err(|cause| error(cause.to_string()))?;
    parse(&bytes).map_err(error)
}

pub fn parse<T: Stored>(bytes: &[u8]) -> Result<T, String> {
    #[derive(Deserialize)]
    #[serde(expecting = "an object with a `version`")]
    struct Header {
        version: u32,
    }

    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("the file is larger than the limit of {} MiB", MAX_BYTES >> 20));
    }
    if bytes.starts_with(b"\xFF\xFE") || bytes.starts_with(b"\xFE\xFF") {
        return Err("the file is saved as UTF-16; save it as UTF-8".into());
    }
    let bytes = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    // The version comes first, since a newer file may well have keys that this one would refuse.
    let Header { version } = serde_json::from_slice(bytes).map_err(describe)?;
    if !(1..=T::NEWEST).contains(&version) {
        let (newest, advice) = (T::NEWEST, if version > 0 { "; upgrade codelet" } else { "" });
        return Err(format!(
            "the file has format version {version}, and this codelet reads up to version {newest}{advice}"
        ));
    }
    serde_json::from_slice(bytes).map_err(describe)
}

/// Serde quotes what it refuses, however long that is.
fn describe(error: serde_json::Error) -> String {
    let text = error.to_string();
    match text.char_indices().nth(300) {
        Some((cut, _)) => format!("{}... at line {} column {}", &text[..cut], error.line(), error.column()),
        None => text,
    }
}

/// JSON with one case on each line, so that a change shows as a short diff.
pub fn print(value: &impl Serialize) -> String {
    let mut text = String::new();
    print_value(&serde_json::to_value(value).expect("stored types have string keys"), 0, &mut text);
    text + "\n"
}

fn print_value(value: &Value, depth: usize, text: &mut String) {
    let is_list = |value: &Value| value.get(0).is_some_and(Value::is_object);
    let (brackets, items): (_, Vec<_>) = match value {
        Value::Array(items) if is_list(value) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
        Value::Object(entries) if entries.values().any(is_list) => {
            (['{', '}'], entries.iter().map(|(key, item)| (Some(key), item)).collect())
        }
        _ => return text.push_str(&value.to_string()),
    };
    text.push(brackets[0]);
    for (index, (key, item)) in items.into_iter().enumerate() {
        let _ = write!(text, "{}\n{}", if index > 0 { "," } else { "" }, "  ".repeat(depth + 1));
        if let Some(key) = key {
            let _ = write!(text, "{}: ", Value::from(key.as_str()));
        }
        print_value(item, depth + 1, text);
    }
    let _ = write!(text, "\n{}{}", "  ".repeat(depth), brackets[1]);
}
