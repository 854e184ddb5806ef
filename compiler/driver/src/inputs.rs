//! `FIELD=VALUE` words to the data of every field.

use std::path::Path;

use codelet_ir::arguments::{self, Data};
use codelet_ir::signature::{Access, Field, Shape, Signature};
use codelet_ir::types::Type;
use codelet_runtime::fields::{self, Budget};
use codelet_runtime::number::Literal;
use codelet_runtime::shapes::{self, Given};

use crate::error::{Error, Result};
use crate::npy::Array;

/// For outputs that are given only a length.
const MAX_MEBIBYTES: u64 = 16 << 10;

pub struct Inputs {
    pub fields: Vec<Data>,
    /// For each field, the shape to save it in: its own sides, or else those of the `.npy` file that it came from.
    pub shapes: Vec<Option<Vec<u64>>>,
}

impl Inputs {
    pub fn read(signature: &Signature, words: &[String]) -> Result<Inputs> {
        let (mut given, mut shapes) = (vec![None; signature.fields.len()], vec![None; signature.fields.len()]);
        let mut arrays = vec![None; signature.fields.len()];
        let mut budget = Budget::mebibytes(MAX_MEBIBYTES);
        for word in words {
            let (name, text) = word.split_once('=').ok_or_else(|| {
                Error::Usage(format!("expected FIELD=VALUE, found `{word:.60}`; quote a list that holds spaces"))
            })?;
            let (name, is_length) = name.strip_suffix(".len").map_or((name, false), |name| (name, true));
            let index = fields::find(signature, name).map_err(Error::Usage)?;
            let (field, wrong) = (&signature.fields[index], |cause| Error::Usage(format!("`{name}`: {cause}")));
            let mut shape = None;
            let data = if is_length {
                from_lengths(field, text, &mut budget).map_err(wrong)?
            } else if let Some(path) = text.strip_prefix('@').map(Path::new) {
                let array = Array::read(path).map_err(|cause| Error::file(path, cause))?;
                shapes[index] = Some(array.shape.clone());
                // The last side of an array of records runs over their scalars.
                shape = Some(array.shape[..array.shape.len().saturating_sub(field.record.iter().len())].to_vec());
                array.to_data(field).map_err(|cause| Error::file(path, format!("`{name}`: {cause}")))?
            } else if text.ends_with(".npy") {
                return Err(wrong(format!("a file is given as {name}=@{text}")));
            } else {
                let literal = Literal::parse(text).map_err(wrong)?;
                shape = nesting(field, &literal).map_err(wrong)?;
                fields::from_literal(field, &literal).map_err(wrong)?
            };
            shape.iter().try_for_each(|shape| shapes::check_rank(signature, field, shape)).map_err(Error::Usage)?;
            if let Shape::Vector(_) = field.shape {
                arrays[index] = Some(Given { len: fields::lengths(field, &data)[0].into(), shape });
            }
            if given[index].replace(data).is_some() {
                return Err(wrong("it is given twice".into()));
            }
        }
        for (id, data) in signature.field_ids().zip(&mut given).filter(|(_, data)| data.is_none()) {
            *data = shapes::implied(signature, &arrays, id).map(Data::Member);
        }
        let missing =
            signature.fields.iter().zip(&given).filter(|(field, data)| field.access != Access::Out && data.is_none());
        let missing: Vec<String> =
            missing.map(|(field, _)| format!("`{}` (as in {})", field.name, example(field))).collect();
        if !missing.is_empty() {
            return Err(Error::Usage(format!("`{}` needs a value for {}", signature.name, missing.join(", "))));
        }
        let advise = |cause: String| match cause.split('`').nth(1).filter(|_| cause.ends_with(fields::NO_LENGTH)) {
            Some(name) => Error::Usage(format!("{cause}; say {name}.len=N")),
            None => Error::Usage(cause),
        };
        let mut fields = fields::complete(signature, given, budget).map_err(advise)?;
        let arguments = arguments::borrow(&mut fields);
        shapes::check(signature, &arrays, &arguments).map_err(Error::Usage)?;
        for (field, shape) in signature.fields.iter().zip(&mut shapes).filter(|(field, _)| !field.sides.is_empty()) {
            let sides = shape.insert(shapes::declared(signature, field, &arguments).map_err(Error::Usage)?);
            sides.extend(field.record.as_ref().map(|_| fields::parts(field).len() as u64));
        }
        Ok(Inputs { fields, shapes })
    }
}

/// The shape of nested lists, for a field with several sides. A flat list has none.
fn nesting(field: &Field, literal: &Literal) -> std::result::Result<Option<Vec<u64>>, String> {
    let (mut level, mut shape) = (vec![literal], Vec::new());
    // The lists inside those are records.
    let deepest = if field.record.is_some() || field.sides.is_empty() { field.sides.len() } else { usize::MAX };
    while let Some(Literal::List(first)) = level.first().filter(|_| shape.len() < deepest) {
        let rows = level.iter().map(|row| match row {
            Literal::List(items) if items.len() == first.len() => Ok(items),
            _ => Err("its rows differ in length"),
        });
        shape.push(first.len() as u64);
        level = rows.collect::<std::result::Result<Vec<_>, _>>()?.into_iter().flatten().collect();
    }
    Ok((shape.len() > 1).then_some(shape))
}

fn from_lengths(field: &Field, text: &str, budget: &mut Budget) -> std::result::Result<Data, String> {
    let literal = Literal::parse(text)?;
    match (&field.shape, &literal) {
        _ if field.access != Access::Out => {
            return Err(format!("it is read, so it needs values, as in {}", example(field)));
        }
        (Shape::Vector(_), Literal::Number(_)) | (Shape::Rows { .. }, Literal::List(_)) => {}
        (Shape::Vector(_), _) => return Err("expected one length".into()),
        (Shape::Rows { .. }, _) => {
            return Err(format!("expected the length of each row, as in {}.len=[4,2]", field.name));
        }
        _ => return Err("it is a scalar, and has no length".into()),
    }
    let lengths =
        literal.numbers().into_iter().map(|len| len.bits(Type::U32)).collect::<std::result::Result<Vec<_>, _>>()?;
    fields::allocate(field, lengths.into_iter(), budget)
}

fn example(field: &Field) -> String {
    let value = match field.shape {
        Shape::Member | Shape::Scalar => "1",
        Shape::Vector(_) if field.sides.len() > 1 => return format!("{0}=@{0}.npy", field.name),
        Shape::Vector(_) => "[1,2]",
        Shape::Rows { .. } => "[[1,2],[3]]",
    };
    format!("{}={value}", field.name)
}
