//! The changes to a kernel's source that might make it faster, and how each is written.

use std::collections::BTreeSet;

use codelet_compiler::analysis::nesting;
use codelet_compiler::front::edits::{Edit, Editor};
use codelet_ir::arguments::Data;
use codelet_ir::loops::{Kernel, StmtKind, walk};
use codelet_ir::signature::{Dimension, Extent, Field, FieldId, Kind, Shape};
use codelet_ir::types::{Position, Type};
use codelet_runtime::fields::lengths;

/// Each one that is tried costs compilations.
const MOST_OF_A_KIND: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Supervise,
    Share(Position),
    /// Of the field with this index.
    Align(usize),
    Interleave(usize),
    /// From every other field that has this change.
    Apart(usize),
    Require(String),
    Sum(Position),
}

pub type Changes = BTreeSet<Change>;

/// All that could be changed in one kernel, by kind.
#[derive(Default)]
pub struct Candidates {
    pub alignments: Changes,
    pub separations: Changes,
    pub interleavings: Changes,
    /// Of the sizes, as far as the inputs keep them: multiples, lower bounds and upper bounds.
    pub facts: [Changes; 3],
    pub shares: Changes,
    pub supervision: Changes,
    pub sums: Changes,
}

impl Candidates {
    pub fn new(kernel: &Kernel, editor: &Editor, inputs: &[Vec<Data>]) -> Candidates {
        let (signature, body) = (&kernel.signature, kernel.body.as_deref().unwrap_or_default());
        let is_vector = |field: &Field| matches!(field.shape, Shape::Vector(_) | Shape::Rows { .. });
        let vectors: Vec<usize> = (0..signature.fields.len()).filter(|&at| is_vector(&signature.fields[at])).collect();
        let those = |lacks: &dyn Fn(&Field) -> bool, change: fn(usize) -> Change| -> Changes {
            vectors
                .iter()
                .filter(|&&at| lacks(&signature.fields[at]))
                .take(MOST_OF_A_KIND)
                .map(|&at| change(at))
                .collect()
        };
        let may_meet = |a: usize, b: usize| a < b && !signature.are_apart(FieldId(a as u32), FieldId(b as u32));
        let some_may_meet = vectors.iter().any(|&a| vectors.iter().any(|&b| may_meet(a, b)));
        let (mut sums, mut has_product) = (Changes::new(), false);
        walk(body, &mut |stmt| {
            has_product |= matches!(stmt.kind, StmtKind::Product(_));
            if matches!(stmt.kind, StmtKind::For(_)) && sums.len() < MOST_OF_A_KIND && editor.sum(stmt.at).is_some() {
                sums.insert(Change::Sum(stmt.at));
            }
        });
        let singles = vectors.iter().filter(|&&at| signature.fields[at].ty == Type::F32).count();
        let may_be_product =
            matches!(signature.kind, Kind::Vertex | Kind::MultiVertex) && singles >= 2 && nesting(body) >= 3;
        let is_shareable = |at: &Position| signature.kind == Kind::Vertex && editor.share(*at).is_some();
        let outermost = body.iter().filter(|stmt| !stmt.blocks().is_empty()).map(|stmt| stmt.at);
        let narrowest = vectors.iter().map(|&at| signature.fields[at].ty.size()).min().unwrap_or(4);
        Candidates {
            alignments: those(&|field| field.align < 8, Change::Align),
            separations: those(&|_| some_may_meet, Change::Apart),
            interleavings: those(&|field| !field.interleaved, Change::Interleave),
            facts: facts(kernel, editor, inputs, if has_product { 16 } else { 8 / narrowest }),
            shares: outermost.filter(is_shareable).take(MOST_OF_A_KIND).map(Change::Share).collect(),
            supervision: may_be_product.then_some(Change::Supervise).into_iter().collect(),
            sums,
        }
    }
}

/// That a size has no tail of `lanes`, that it is not short, and that one `rpt` is enough for it on any tile.
fn facts(kernel: &Kernel, editor: &Editor, inputs: &[Vec<Data>], lanes: u32) -> [Changes; 3] {
    let size = |(at, field): (usize, &Field)| {
        let suffix = match &field.shape {
            Shape::Vector(Dimension { extent: Extent::Stored, .. }) => ".len",
            Shape::Member if matches!(field.ty, Type::U32 | Type::I32 | Type::U16) => "",
            _ => return None,
        };
        let value = |data: &Data| {
            if let Data::Member(bits) = data { field.ty.integer(*bits) } else { lengths(field, data)[0].into() }
        };
        Some((format!("{}{suffix}", editor.field_name(at)), inputs.iter().map(|fields| value(&fields[at])).collect()))
    };
    let sizes: Vec<(String, Vec<i64>)> =
        kernel.signature.fields.iter().enumerate().filter_map(size).take(MOST_OF_A_KIND).collect();
    let kept = |fact: &str, holds: &dyn Fn(i64) -> bool| {
        let keepers = sizes.iter().filter(|(_, values)| values.iter().all(|&value| holds(value)));
        keepers.map(|(name, _)| Change::Require(format!("{name} {fact}"))).collect()
    };
    [
        kept(&format!("% {lanes} == 0"), &|value| value > 0 && value % i64::from(lanes) == 0),
        kept(">= 16", &|value| value >= 16),
        kept("<= 4095", &|value| value <= 4095),
    ]
}

/// The names of the fields that have some change.
fn fields_with<'e>(changes: &Changes, editor: &Editor<'e>, kind: fn(usize) -> Change) -> Vec<&'e str> {
    let field = |change: &Change| match *change {
        Change::Align(at) | Change::Interleave(at) | Change::Apart(at) if kind(at) == *change => {
            Some(editor.field_name(at))
        }
        _ => None,
    };
    changes.iter().filter_map(field).collect()
}

fn required(changes: &Changes, editor: &Editor) -> Vec<String> {
    let apart = fields_with(changes, editor, Change::Apart);
    let facts =
        changes.iter().filter_map(|change| if let Change::Require(fact) = change { Some(fact.clone()) } else { None });
    (apart.len() > 1).then(|| format!("apart({})", apart.join(", "))).into_iter().chain(facts).collect()
}

pub fn edits(changes: &Changes, editor: &Editor) -> Option<Vec<Edit>> {
    let (mut edits, facts) = (Vec::new(), required(changes, editor));
    for change in changes {
        match *change {
            Change::Supervise => edits.push(editor.supervise()?),
            Change::Share(at) => edits.push(editor.share(at)?),
            Change::Align(field) => edits.push(editor.align(field)?),
            Change::Interleave(field) => edits.push(editor.interleave(field)?),
            Change::Sum(at) => edits.extend(editor.sum(at)?),
            Change::Apart(_) | Change::Require(_) => {}
        }
    }
    if !facts.is_empty() {
        edits.push(editor.require(&facts)?);
    }
    edits.sort_by_key(|edit| edit.0);
    // An edit may lie inside the text that another replaces.
    edits.windows(2).all(|pair| pair[0].0.after() <= pair[1].0.before()).then_some(edits)
}

/// What to write, in words.
pub fn describe(changes: &Changes, editor: &Editor) -> String {
    let mut parts = Vec::new();
    for change in changes {
        match change {
            Change::Supervise => parts.push("`supervisor vertex`".to_owned()),
            Change::Share(at) => parts.push(format!("`parallel for` at line {}", at.line)),
            Change::Sum(at) => parts.push(format!("`total += sum(for ... {{ term }})` at line {}", at.line)),
            _ => {}
        }
    }
    for (word, kind) in [("align 8", Change::Align as fn(usize) -> Change), ("interleaved", Change::Interleave)] {
        let names = fields_with(changes, editor, kind);
        parts.extend((!names.is_empty()).then(|| format!("`{word}` on `{}`", names.join("`, `"))));
    }
    let facts = required(changes, editor);
    parts.extend((!facts.is_empty()).then(|| format!("`requires {}`", facts.join(", "))));
    parts.join("; ")
}
