//! The data of a kernel's fields: made from literals or from lengths, and read back element by element.

use codelet_ir::arguments::{self, Data};
use codelet_ir::signature::{Access, Dimension, Extent, Field, FieldId, Shape, Signature};
use codelet_ir::types::Type;

use crate::number::{Literal, Number};

pub const NO_LENGTH: &str = "no other field gives its length";

/// One scalar of an element: the element itself, or a member of a record.
#[derive(Clone, Debug)]
pub struct Part {
    /// Such as `.position[1]`; empty for a plain element.
    pub suffix: String,
    pub ty: Type,
    pub offset: usize,
}

/// A scalar that a field holds.
#[derive(Clone, Copy, Debug)]
pub struct Scalar<'a> {
    pub row: usize,
    pub index: usize,
    pub part: &'a Part,
    pub bits: u32,
}

pub fn parts(field: &Field) -> Vec<Part> {
    let Some(record) = &field.record else { return vec![Part { suffix: String::new(), ty: field.ty, offset: 0 }] };
    let members = record.members.iter().flat_map(|member| {
        (0..member.len.unwrap_or(1)).map(move |index| Part {
            suffix: format!(".{}{}", member.name, member.len.map_or(String::new(), |_| format!("[{index}]"))),
            ty: member.ty,
            offset: (member.offset + index * member.ty.size()) as usize,
        })
    });
    members.collect()
}

impl Part {
    pub fn read(&self, element: &[u8]) -> u32 {
        element[self.offset..][..self.ty.size() as usize]
            .iter()
            .rev()
            .fold(0, |bits, &byte| bits << 8 | u32::from(byte))
    }

    pub fn write(&self, element: &mut [u8], bits: u32) {
        let size = self.ty.size() as usize;
        element[self.offset..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
    }
}

impl Scalar<'_> {
    /// As the source would name it, such as `a[2][7]`.
    pub fn path(&self, field: &Field) -> String {
        let Scalar { row, index, part: Part { suffix, .. }, .. } = self;
        match field.shape {
            Shape::Member | Shape::Scalar => format!("{}{suffix}", field.name),
            Shape::Vector(_) => format!("{}[{index}]{suffix}", field.name),
            Shape::Rows { .. } => format!("{}[{row}][{index}]{suffix}", field.name),
        }
    }
}

/// Every scalar of `data`, in order. `parts` are those of `field`.
pub fn scalars<'a>(field: &Field, parts: &'a [Part], data: &'a Data) -> impl Iterator<Item = Scalar<'a>> + use<'a> {
    let size = field.element_size() as usize;
    data.rows().iter().enumerate().flat_map(move |(row, bytes)| {
        bytes.chunks_exact(size).enumerate().flat_map(move |(index, element)| {
            parts.iter().map(move |part| Scalar { row, index, part, bits: part.read(element) })
        })
    })
}

/// Finds a field, or says which there are.
pub fn find(signature: &Signature, name: &str) -> Result<usize, String> {
    signature.fields.iter().position(|field| field.name == name.trim_start_matches("r#")).ok_or_else(|| {
        let names: Vec<String> = signature.fields.iter().map(|field| format!("`{}`", field.name)).collect();
        format!("`{}` has no field `{name:.60}`; its fields are {}", signature.name, names.join(", "))
    })
}

/// Nested lists are read in order, so a matrix fills a flat vector and a list of lists fills records.
pub fn from_literal(field: &Field, literal: &Literal) -> Result<Data, String> {
    let pack = |literal: &Literal| pack(field, literal.numbers().into_iter());
    let is_list = |literal: &Literal| matches!(literal, Literal::List(_));
    match (&field.shape, literal) {
        (Shape::Member, Literal::Number(number)) => number.bits(field.ty).map(Data::Member),
        (Shape::Member, _) => Err(format!("expected one {}, found a list", field.ty)),
        (Shape::Scalar, _) | (Shape::Vector(_), Literal::List(_)) => pack(literal).map(Data::Vector),
        (Shape::Vector(_), _) => Err(format!("expected a list of {} such as [1,2], found one number", field.ty)),
        (Shape::Rows { .. }, Literal::List(rows)) if rows.iter().all(is_list) => {
            rows.iter().map(pack).collect::<Result<_, _>>().map(Data::Rows)
        }
        (Shape::Rows { .. }, _) => Err(format!("expected a list of rows of {} such as [[1,2],[3]]", field.ty)),
    }
}

/// The bytes of one vector or row.
pub fn pack(field: &Field, numbers: impl ExactSizeIterator<Item = Number>) -> Result<Vec<u8>, String> {
    let (parts, size) = (parts(field), field.element_size() as usize);
    if !numbers.len().is_multiple_of(parts.len()) {
        return Err(format!("expected {} numbers for each record, found {} in all", parts.len(), numbers.len()));
    }
    let mut bytes = zeros(field, (numbers.len() / parts.len()) as u64)?;
    for (position, number) in numbers.enumerate() {
        let (index, part) = (position / parts.len(), &parts[position % parts.len()]);
        let bits = number.bits(part.ty).map_err(|cause| format!("element {index}{}: {cause}", part.suffix))?;
        part.write(&mut bytes[index * size..], bits);
    }
    Ok(bytes)
}

pub fn zeros(field: &Field, len: u64) -> Result<Vec<u8>, String> {
    let size = usize::try_from(len * u64::from(field.element_size())).unwrap_or(usize::MAX);
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size).map_err(|_| format!("there is no memory for {len} elements"))?;
    bytes.resize(size, 0);
    Ok(bytes)
}

/// The length of each row; a vector has one.
pub fn lengths(field: &Field, data: &Data) -> Vec<u32> {
    data.rows().iter().map(|row| (row.len() / field.element_size() as usize) as u32).collect()
}

/// Zeroed data whose rows have these lengths, if `budget` bytes are left for it.
pub fn allocate(
    field: &Field,
    lengths: impl Iterator<Item = u32> + Clone,
    budget: &mut Budget,
) -> Result<Data, String> {
    lengths.clone().try_for_each(|len| budget.spend(u64::from(len) * u64::from(field.element_size())))?;
    let mut rows = lengths.map(|len| zeros(field, len.into())).collect::<Result<Vec<_>, _>>()?;
    Ok(match field.shape {
        Shape::Rows { .. } => Data::Rows(rows),
        _ => Data::Vector(rows.pop().unwrap_or_default()),
    })
}

/// A limit on the memory that a few typed lengths can ask for.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    limit: u64,
    spent: u64,
}

impl Budget {
    pub fn mebibytes(limit: u64) -> Budget {
        Budget { limit, spent: 0 }
    }

    fn spend(&mut self, row_bytes: u64) -> Result<(), String> {
        self.spent += row_bytes + size_of::<Vec<u8>>() as u64;
        if self.spent > self.limit << 20 {
            return Err(format!("the fields are larger than the limit of {} MiB", self.limit));
        }
        Ok(())
    }
}

/// Gives zeros to every missing field whose shape follows from the others.
pub fn complete(signature: &Signature, given: Vec<Option<Data>>, mut budget: Budget) -> Result<Vec<Data>, String> {
    let mut missing: Vec<FieldId> = signature.field_ids().filter(|id| given[id.0 as usize].is_none()).collect();
    let mut fields: Vec<Data> = given.into_iter().map(|data| data.unwrap_or(Data::Rows(Vec::new()))).collect();
    // Extents are computed from stored lengths, and `like` may name a computed extent.
    let rank = |dimension: &Dimension| match dimension.extent {
        Extent::Stored | Extent::Unknown => 0,
        Extent::Computed(_) => 1,
        Extent::Like(_) => 2,
    };
    missing.sort_by_key(|&id| match &signature.field(id).shape {
        Shape::Member | Shape::Scalar => (0, 0),
        Shape::Vector(dimension) => (rank(dimension), 0),
        Shape::Rows { outer, inner } => (rank(outer).min(rank(inner)), rank(outer).max(rank(inner))),
    });
    for id in missing {
        let field = signature.field(id);
        let data = derive(signature, field, &mut fields, &mut budget);
        fields[id.0 as usize] = data.map_err(|cause| format!("`{}`: {cause}", field.name))?;
    }
    Ok(fields)
}

fn derive(signature: &Signature, field: &Field, fields: &mut [Data], budget: &mut Budget) -> Result<Data, String> {
    let like = |fields: &[Data], id: FieldId| lengths(signature.field(id), &fields[id.0 as usize]);
    let length = |fields: &mut [Data], dimension: &Dimension| match &dimension.extent {
        Extent::Computed(expr) => evaluate(signature, expr, fields),
        Extent::Like(id) => Ok(match &fields[id.0 as usize] {
            Data::Rows(rows) => rows.len() as u32,
            _ => like(fields, *id)[0],
        }),
        Extent::Stored | Extent::Unknown => Err(NO_LENGTH.to_string()),
    };
    match &field.shape {
        Shape::Member => Err("it has no value".into()),
        Shape::Scalar => allocate(field, [1].into_iter(), budget),
        Shape::Vector(dimension) => allocate(field, [length(fields, dimension)?].into_iter(), budget),
        Shape::Rows { inner: Dimension { extent: Extent::Like(id), .. }, .. } => {
            allocate(field, like(fields, *id).into_iter(), budget)
        }
        Shape::Rows { outer, inner } => {
            allocate(field, std::iter::repeat_n(length(fields, inner)?, length(fields, outer)? as usize), budget)
        }
    }
}

/// The value of an expression over members and lengths.
pub fn evaluate(signature: &Signature, expr: &codelet_ir::loops::Expr, fields: &mut [Data]) -> Result<u32, String> {
    arguments::evaluate(expr, signature, &arguments::borrow(fields)).map_err(|fault| fault.to_string())
}

/// The fields that a run may change, with their data.
pub fn written<'a>(signature: &'a Signature, fields: &'a [Data]) -> impl Iterator<Item = (&'a Field, &'a Data)> {
    signature.fields.iter().zip(fields).filter(|(field, _)| field.access != Access::In)
}
