//! Checks the data of a run against the declaration of its fields.

use super::{Argument, Bytes, Fault, FaultKind};
use crate::arith::Fpu;
use crate::loops::{Expr, ExprKind, fold};
use crate::signature::{Dimension, Extent, Field, FieldId, Shape, Signature};
use smallvec::SmallVec;

/// Checks the kind, length and writability of each argument, and the `requires`.
pub fn validate(signature: &Signature, arguments: &[Argument]) -> Result<(), Fault> {
    if arguments.len() != signature.fields.len() {
        let (name, fields) = (&signature.name, signature.fields.len());
        return Err(
            FaultKind::Argument(format!("`{name}` has {fields} fields, not {}", arguments.len())).at(signature.at)
        );
    }
    for (field, argument) in signature.fields.iter().zip(arguments) {
        check_form(field, argument).map_err(|cause| wrong(field, cause).at(field.at))?;
    }
    let given = Given { signature, arguments };
    for id in signature.field_ids() {
        given.check_lengths(id).map_err(|kind| kind.at(signature.field(id).at))?;
    }
    for (condition, at) in &signature.requires {
        if given.evaluate(condition).map_err(|kind| kind.at(*at))? == 0 {
            return Err(FaultKind::Requires.at(*at));
        }
    }
    Ok(())
}

/// As `validate`, and also that each count fits its layout on the tile.
pub fn validate_for_tile(signature: &Signature, arguments: &[Argument]) -> Result<(), Fault> {
    validate(signature, arguments)?;
    for (field, argument) in signature.fields.iter().zip(arguments) {
        let fits = |count: u32, most: Option<u32>, what: &str| match most {
            Some(most) if count > most => {
                Err(wrong(field, format!("has {count} {what}, but its layout holds at most {most}")).at(field.at))
            }
            _ => Ok(()),
        };
        let longest = argument.rows().iter().map(|row| elements(field, row)).max().unwrap_or(0);
        match &field.shape {
            Shape::Member | Shape::Scalar => {}
            Shape::Vector(only) => fits(longest, only.layout.max_count(), "elements")?,
            Shape::Rows { outer, inner } => {
                fits(argument.rows().len() as u32, outer.layout.max_count(), "rows")?;
                fits(longest, inner.layout.max_row_length(field.align), "elements in a row")?;
            }
        }
    }
    Ok(())
}

/// The value of an extent, or of part of a `requires`. Only the arguments that it names need be valid.
pub fn evaluate(expr: &Expr, signature: &Signature, arguments: &[Argument]) -> Result<u32, Fault> {
    Given { signature, arguments }.evaluate(expr).map_err(|kind| kind.at(signature.at))
}

fn wrong(field: &Field, cause: String) -> FaultKind {
    FaultKind::Argument(format!("`{}` {cause}", field.name))
}

fn elements(field: &Field, row: &Bytes) -> u32 {
    (row.as_slice().len() / field.element_size() as usize) as u32
}

fn check_form(field: &Field, argument: &Argument) -> Result<(), String> {
    let size = field.element_size() as usize;
    match (&field.shape, argument) {
        (Shape::Member, Argument::Member(bits)) if bits & !field.ty.mask() == 0 => {}
        (Shape::Scalar, Argument::Vector(bytes)) if bytes.as_slice().len() == size => {}
        (Shape::Vector(_), Argument::Vector(_)) => {}
        (Shape::Rows { .. }, Argument::Rows(rows)) if u32::try_from(rows.len()).is_ok() => {}
        (Shape::Member, _) => return Err(format!("takes one {}", field.ty)),
        (Shape::Scalar, _) => return Err("takes exactly one element".into()),
        (Shape::Vector(_), _) => return Err("takes a vector".into()),
        (Shape::Rows { .. }, _) => return Err("takes a vector of vectors".into()),
    }
    for row in argument.rows() {
        let bytes = row.as_slice().len();
        if !bytes.is_multiple_of(size) {
            return Err(format!("is given {bytes} bytes, which is no whole number of {size}-byte elements"));
        } else if u32::try_from(bytes / field.ty.size() as usize).is_err() {
            return Err(format!("has more than {} elements", u32::MAX));
        } else if field.is_written() && matches!(row, Bytes::Shared(_)) {
            return Err("is written, but its data is read-only".into());
        }
    }
    Ok(())
}

/// Arguments whose forms suit their fields.
pub(crate) struct Given<'a, 'd> {
    pub signature: &'a Signature,
    pub arguments: &'a [Argument<'d>],
}

impl Given<'_, '_> {
    /// In elements, or in rows for the outside of a vector of vectors.
    pub fn length(&self, id: FieldId, row: Option<u32>) -> Result<u32, FaultKind> {
        let (field, argument) = (self.signature.field(id), &self.arguments[id.0 as usize]);
        let (rows, index) = (argument.rows(), row.unwrap_or(0));
        match rows.get(index as usize) {
            _ if row.is_none() && matches!(argument, Argument::Rows(_)) => Ok(rows.len() as u32),
            Some(bytes) => Ok(elements(field, bytes)),
            None => Err(FaultKind::Row { array: field.name.clone(), row: index, len: rows.len() as u32 }),
        }
    }

    fn evaluate(&self, expr: &Expr) -> Result<u32, FaultKind> {
        let operands = expr.operands().into_iter().map(|operand| self.evaluate(operand));
        let operands = operands.collect::<Result<SmallVec<[u32; 3]>, _>>()?;
        match expr.kind {
            ExprKind::Member(id) => Ok(self.arguments[id.0 as usize].bits()),
            ExprKind::Len(id, _) => self.length(id, operands.first().copied()),
            _ => fold::operation(&mut Fpu::default(), expr, &operands).ok_or(FaultKind::DivisionByZero),
        }
    }

    fn check_lengths(&self, id: FieldId) -> Result<(), FaultKind> {
        match &self.signature.field(id).shape {
            Shape::Member | Shape::Scalar => Ok(()),
            Shape::Vector(_) if !self.signature.field(id).sides.is_empty() => self.check_sides(id),
            Shape::Vector(only) => self.check_length(id, None, only, "elements"),
            Shape::Rows { outer, inner } => {
                self.check_length(id, None, outer, "rows")?;
                (0..self.length(id, None)?).try_for_each(|row| self.check_length(id, Some(row), inner, "elements"))
            }
        }
    }

    /// Unlike the extent, this product does not wrap.
    fn check_sides(&self, id: FieldId) -> Result<(), FaultKind> {
        let (field, found) = (self.signature.field(id), self.length(id, None)?);
        let sides = field.sides.iter().map(|side| self.evaluate(side)).collect::<Result<Vec<u32>, _>>()?;
        if sides.iter().map(|&side| u128::from(side)).product::<u128>() != found.into() {
            let sides: Vec<String> = sides.iter().map(u32::to_string).collect();
            return Err(wrong(
                field,
                format!("has {found} elements, but its declaration asks for {}", sides.join(" x ")),
            ));
        }
        self.check_length(id, None, field.shape.dimensions()[0], "elements")
    }

    fn check_length(&self, id: FieldId, row: Option<u32>, dimension: &Dimension, what: &str) -> Result<(), FaultKind> {
        let expected = match &dimension.extent {
            Extent::Stored | Extent::Unknown => return Ok(()),
            Extent::Computed(length) => self.evaluate(length)?,
            Extent::Like(other) => self.length(*other, row)?,
        };
        let found = self.length(id, row)?;
        if found == expected {
            return Ok(());
        }
        let place = row.map(|row| format!(" in row {row}")).unwrap_or_default();
        let source = match &dimension.extent {
            Extent::Like(other) => format!("`{}` has", self.signature.field(*other).name),
            _ => "its declaration asks for".into(),
        };
        Err(wrong(self.signature.field(id), format!("has {found} {what}{place}, but {source} {expected}")))
    }
}
