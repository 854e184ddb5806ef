//! Hovers, definitions and completions.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use codelet_compiler::front::index::{Expected, Index, KEYWORDS, Sort, builtins};
use codelet_ir::types::Type;
use serde_json::{Value, json};

use super::manual;
use super::positions::{Position, Range};
use super::workspace::Workspace;

/// The words that are keywords only in their place.
const PLACED_WORDS: &str = "vertex multi supervisor struct export import out inout requires link preserves scratch \
    parallel independent";
/// Likewise, and each has a row in the manual.
const DESCRIBED_WORDS: &str = "tile align like interleaved short scaled32 scaled64 scaled128 compact delta";
const ASSOCIATED: &str = "MIN MAX EPSILON MIN_POSITIVE INFINITY NEG_INFINITY NAN from_bits from_bf16_bits";

// The protocol's kinds of completion.
const FUNCTION: u32 = 3;
const MEMBER: u32 = 5;
const VARIABLE: u32 = 6;
const KEYWORD: u32 = 14;
const CONSTANT: u32 = 21;
const TYPE: u32 = 22;

static BUILTINS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let item = |name| json!({ "label": name, "kind": FUNCTION, "documentation": manual::about(name).map(markdown) });
    builtins().map(item).collect()
});

fn markdown(text: String) -> Value {
    json!({ "kind": "markdown", "value": text })
}

fn offset(index: &Index, position: Position) -> u32 {
    position.offset(&index.sources.file(0).text) as u32
}

fn is_predefined(name: &str) -> bool {
    builtins().chain(DESCRIBED_WORDS.split(' ')).chain(ASSOCIATED.split(' ')).chain(["WORKERS"]).any(|own| own == name)
}

pub fn hover(index: &Index, position: Position) -> Option<Value> {
    let name = index.name_at(offset(index, position))?;
    let text = match index.definition(name) {
        Some(file) if file.range().is_empty() => return None,
        Some(at) => format!("```vtx\n{}\n```\n{}", index.declaration(at), index.comment(at)).trim_end().to_owned(),
        None => Some(index.sources.text(name)).filter(|name| is_predefined(name)).and_then(manual::about)?,
    };
    Some(json!({ "contents": markdown(text), "range": Range::of(&index.sources, name) }))
}

pub fn definition(workspace: &Workspace, index: &Index, position: Position) -> Option<Value> {
    Some(workspace.location(&index.sources, index.definition(index.name_at(offset(index, position))?)?))
}

pub fn completions(index: &Index, position: Position) -> Value {
    let plain =
        |words: &[&str], kind: u32| words.iter().map(|word| json!({ "label": word, "kind": kind })).collect::<Vec<_>>();
    let (defined, words) = match index.expected(offset(index, position)) {
        Expected::Nothing => return json!([]),
        Expected::Associated => return plain(&Vec::from_iter(ASSOCIATED.split(' ')), CONSTANT).into(),
        Expected::Member(defined) => (defined, Vec::new()),
        Expected::Name(defined) => {
            let keywords =
                Vec::from_iter(KEYWORDS.into_iter().chain(PLACED_WORDS.split(' ')).chain(DESCRIBED_WORDS.split(' ')));
            (
                defined,
                [plain(&["WORKERS"], CONSTANT), plain(&Type::ALL.map(Type::name), TYPE), plain(&keywords, KEYWORD)]
                    .concat(),
            )
        }
    };
    let defined = defined.into_iter().map(|(at, sort)| {
        let kind = match sort {
            Sort::Function => FUNCTION,
            Sort::Record => TYPE,
            Sort::Member => MEMBER,
            Sort::Constant => CONSTANT,
            Sort::Variable => VARIABLE,
        };
        json!({ "label": index.sources.text(at), "kind": kind, "detail": index.declaration(at) })
    });
    // The first of a name hides the others.
    let mut seen = BTreeSet::from([json!("_").to_string()]);
    defined.chain(BUILTINS.iter().cloned()).chain(words).filter(|item| seen.insert(item["label"].to_string())).collect()
}
