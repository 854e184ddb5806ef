//! The outputs of a run, as text, JSON or `.npy` files.

use std::path::PathBuf;

use codelet_ir::arguments::Data;
use codelet_ir::signature::{Field, Shape, Signature};
use codelet_ir::types::Type;
use codelet_runtime::engine::Output;
use codelet_runtime::{fields, number};

use crate::error::{Error, Result};
use crate::{npy, output};

/// The field and the file of each `--save`.
pub fn saves(signature: &Signature, words: &[String]) -> Result<Vec<(usize, PathBuf)>> {
    let save = |word: &String| {
        let (name, path) = word.split_once('=').ok_or(format!("--save takes FIELD=FILE.npy, not `{word:.60}`"))?;
        let index = fields::find(signature, name)?;
        let is_written = signature.fields[index].is_written();
        is_written.then(|| (index, path.trim_start_matches('@').into())).ok_or(format!("`{name}` is no output"))
    };
    words.iter().map(|word| save(word).map_err(Error::Usage)).collect()
}

pub fn write(
    signature: &Signature,
    result: &Output,
    saves: &[(usize, PathBuf)],
    shapes: &[Option<Vec<u64>>],
    json: bool,
) -> Result {
    let encode = |&(index, _): &(usize, PathBuf)| {
        let field = &signature.fields[index];
        let file = npy::encode(field, &result.fields[index], shapes[index].as_deref());
        file.map_err(|cause| Error::Usage(format!("`{}` cannot be saved: {cause}", field.name)))
    };
    let files = saves.iter().map(encode).collect::<Result<Vec<_>>>()?;
    saves.iter().zip(files).try_for_each(|((_, path), bytes)| output::write_file(path, &bytes))?;

    let show: fn(Type, u32) -> String = if json { json_number } else { Type::show };
    let is_printed = |&(index, field): &(usize, &Field)| field.is_written() && saves.iter().all(|save| save.0 != index);
    let printed = signature.fields.iter().enumerate().filter(is_printed);
    let outputs: Vec<_> = printed
        .map(|(index, field)| {
            let sides = &shapes[index].as_deref().unwrap_or_default()[..field.sides.len()];
            (&field.name[..], list(field, &result.fields[index], sides, show))
        })
        .collect();
    let extras = [
        signature.result_type().zip(result.result).map(|(ty, bits)| ("result", show(ty, bits))),
        result.slots.map(|slots| ("slots", slots.to_string())),
        if json { result.clocks() } else { result.supervised_clocks }.map(|clocks| ("clocks", clocks.to_string())),
        result.failed.then(|| ("exit_status", "false".into())),
    ];
    let extras = extras.into_iter().flatten();
    output::print(if json {
        object([("outputs", object(outputs))].into_iter().chain(extras)) + "\n"
    } else {
        outputs.into_iter().chain(extras).map(|(name, value)| format!("{name} = {value}\n")).collect()
    })
}

/// Built as text, since a tree of values would take many times the memory of a large output.
fn object<'a>(entries: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let entry = |(key, value)| format!("{}: {value}", serde_json::Value::from(key));
    join(entries.into_iter().map(entry), '{', '}')
}

fn join(items: impl Iterator<Item = String>, open: char, close: char) -> String {
    let append = |text: String, (index, item): (usize, String)| text + if index > 0 { ", " } else { "" } + &item;
    let mut text = items.enumerate().fold(open.to_string(), append);
    text.push(close);
    text
}

/// A record is the list of its scalars, as it is in the input.
fn list(field: &Field, data: &Data, sides: &[u64], show: fn(Type, u32) -> String) -> String {
    let parts = fields::parts(field);
    let element = |bytes: &[u8]| {
        let scalars = parts.iter().map(|part| show(part.ty, part.read(bytes)));
        if field.record.is_some() { join(scalars, '[', ']') } else { scalars.collect() }
    };
    let row = |bytes: &[u8]| join(bytes.chunks_exact(field.element_size() as usize).map(element), '[', ']');
    match field.shape {
        Shape::Member | Shape::Scalar => element(&data.rows()[0]),
        Shape::Vector(_) => nested(&data.rows()[0], sides, &row),
        Shape::Rows { .. } => join(data.rows().iter().map(|bytes| row(bytes)), '[', ']'),
    }
}

/// A list for each side. An array with no elements is `[]`.
fn nested(bytes: &[u8], sides: &[u64], row: &impl Fn(&[u8]) -> String) -> String {
    if sides.len() < 2 || bytes.is_empty() {
        return row(bytes);
    }
    join(bytes.chunks(bytes.len() / sides[0] as usize).map(|part| nested(part, &sides[1..], row)), '[', ']')
}

/// A float is written exactly. JSON has no infinity or NaN, so those are strings.
fn json_number(ty: Type, bits: u32) -> String {
    match number::value(ty, bits) {
        value if !value.is_finite() => format!("\"{}\"", number::Number::Value(value)),
        value if ty.is_float() => format!("{value:?}"),
        _ => ty.show(bits),
    }
}
