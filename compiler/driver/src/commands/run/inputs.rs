//! `FIELD=VALUE` words to the data of every field.

use std::path::Path;

use codelet_ir::arguments::Data;
use codelet_ir::signature::{Access, Field, Shape, Signature};
use codelet_ir::types::Type;
use codelet_runtime::fields::{self, Budget};
use codelet_runtime::number::Literal;

use crate::error::{Error, Result};
use crate::npy::Array;

/// For outputs that are given only a length.
const MAX_MEBIBYTES: u64 = 16 << 10;

pub struct Inputs {
    pub fields: Vec<Data>,
    /// For each field that came from a `.npy` file, its shape there.
    pub shapes: Vec<Option<Vec<u64>>>,
}

impl Inputs {
    pub fn read(signature: &Signature, words: &[String]) -> Result<Inputs> {
        let (mut given, mut shapes) = (vec![None; signature.fields.len()], vec![None; signature.fields.len()]);
        let mut budget = Budget::mebibytes(MAX_MEBIBYTES);
        for word in words {
            let (name, text) = word.split_once('=').ok_or_else(|| {
                Error::Usage(format!("expected FIELD=VALUE, found `{word:.60}`; quote a list that holds spaces"))
            })?;
            let (name, is_length) = name.strip_suffix(".len").map_or((name, false), |name| (name, true));
            let index = fields::find(signature, name).map_err(Error::Usage)?;
            let (field, wrong) = (&signature.fields[index], |cause| Error::Usage(format!("`{name}`: {cause}")));
            let data = if is_length {
                from_lengths(field, text, &mut budget).map_err(wrong)?
            } else if let Some(path) = text.strip_prefix('@').map(Path::new) {
                let array = Array::read(path).map_err(|cause| Error::file(path, cause))?;
                shapes[index] = Some(array.shape.clone());
                array.to_data(field).map_err(|cause| Error::file(path, format!("`{name}`: {cause}")))?
            } else if text.ends_with(".npy") {
                return Err(wrong(format!("a file is given as {name}=@{text}")));
            } else {
                Literal::parse(text).and_then(|literal| fields::from_literal(field, &literal)).map_err(wrong)?
            };
            if given[index].replace(data).is_some() {
                return Err(wrong("it is given twice".into()));
            }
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
        Ok(Inputs { fields: fields::complete(signature, given, budget).map_err(advise)?, shapes })
    }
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
        Shape::Vector(_) => "[1,2]",
        Shape::Rows { .. } => "[[1,2],[3]]",
    };
    format!("{}={value}", field.name)
}
