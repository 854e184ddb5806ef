//! NumPy's `.npy` files, to and from the data of a field.
//!
//! Any byte order, memory order and number type is read. Elements are taken in C order and converted to the
//! field's type: floats are rounded, and an integer must fit.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use codelet_ir::arguments::Data;
use codelet_ir::signature::{Field, Shape};
use codelet_ir::types::Type;
use codelet_runtime::fields;
use codelet_runtime::number::{Number, value};
use codelet_runtime::shapes::show;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr, WriterBuilder};

/// NumPy itself refuses a longer header.
const MAX_HEADER_BYTES: usize = 10_000;
const MAX_ROWS: u64 = 1 << 24;

pub struct Array {
    pub shape: Vec<u64>,
    kind: TypeChar,
    size: usize,
    is_big_endian: bool,
    is_fortran: bool,
    bytes: Vec<u8>,
}

impl Array {
    pub fn read(path: &Path) -> Result<Array, String> {
        Array::parse(File::open(path).map_err(|cause| cause.to_string())?)
    }

    fn parse(mut file: impl Read) -> Result<Array, String> {
        let header = read_header(&mut file)?;
        let numbers = "expected an array of booleans, integers or floats";
        let DType::Plain(dtype) = header.dtype() else { return Err(format!("{numbers}, found a structured one")) };
        let (kind, size) = (dtype.type_char(), dtype.size_field() as usize);
        if !matches!(
            (kind, size),
            (TypeChar::Bool, 1) | (TypeChar::Int | TypeChar::Uint, 1 | 2 | 4 | 8) | (TypeChar::Float, 2 | 4 | 8)
        ) {
            return Err(format!("{numbers} of at most 64 bits, found the dtype `{dtype}`"));
        }
        let (shape, mut bytes) = (header.shape().to_vec(), Vec::new());
        let wanted = shape.iter().fold(size as u64, |bytes, &side| bytes.saturating_mul(side));
        file.take(wanted).read_to_end(&mut bytes).map_err(|cause| cause.to_string())?;
        if (bytes.len() as u64) < wanted {
            return Err(format!(
                "the file is cut short: shape {} needs {wanted} bytes, and it has {}",
                show(&shape),
                bytes.len()
            ));
        }
        let (is_big_endian, is_fortran) = (dtype.endianness() == Endianness::Big, header.order() == Order::Fortran);
        Ok(Array { shape, kind, size, is_big_endian, is_fortran, bytes })
    }

    /// Element `index`, counted in C order. One that already has the type `ty` keeps its bits.
    fn number(&self, mut index: usize, ty: Option<Type>) -> Number {
        if self.is_fortran {
            let mut transposed = 0;
            for &side in self.shape.iter().rev() {
                transposed = transposed * side as usize + index % side as usize;
                index /= side as usize;
            }
            index = transposed;
        }
        let bytes = self.bytes[index * self.size..][..self.size].iter();
        let append = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let bits = if self.is_big_endian { bytes.fold(0, append) } else { bytes.rev().fold(0, append) };
        let spare = 64 - 8 * self.size;
        match (self.kind, self.size, ty) {
            (TypeChar::Float, 2, Some(Type::F16)) | (TypeChar::Float, 4, Some(Type::F32)) => Number::Bits(bits as u32),
            (TypeChar::Float, 2, _) => Number::Value(value(Type::F16, bits as u32)),
            (TypeChar::Float, 4, _) => Number::Value(value(Type::F32, bits as u32)),
            (TypeChar::Float, ..) => Number::Value(f64::from_bits(bits)),
            (TypeChar::Int, ..) => Number::Value(((bits << spare) as i64 >> spare) as f64),
            _ => Number::Value(bits as f64),
        }
    }

    pub fn to_data(&self, field: &Field) -> Result<Data, String> {
        let (count, ty) = (self.bytes.len() / self.size, field.record.is_none().then_some(field.ty));
        let pack =
            |start: usize, len: usize| fields::pack(field, (start..start + len).map(|index| self.number(index, ty)));
        let wrong = |expected: &str| Err(format!("expected {expected}, found an array of shape {}", show(&self.shape)));
        match (&field.shape, &self.shape[..]) {
            (Shape::Member, _) if count == 1 => self.number(0, ty).bits(field.ty).map(Data::Member),
            (Shape::Scalar, _) if count == fields::parts(field).len() => pack(0, count).map(Data::Vector),
            (Shape::Member | Shape::Scalar, _) => wrong("one element"),
            (Shape::Vector(_), []) => wrong("a vector"),
            (Shape::Vector(_), _) => pack(0, count).map(Data::Vector),
            (Shape::Rows { .. }, [rows, ..]) if *rows > MAX_ROWS => wrong(&format!("at most {MAX_ROWS} rows")),
            (Shape::Rows { .. }, &[rows, _, ref rest @ ..]) if rest.is_empty() || field.record.is_some() => {
                let len = count / rows.max(1) as usize;
                let row = |row| pack(row * len, len).map_err(|cause| format!("row {row}: {cause}"));
                (0..rows as usize).map(row).collect::<Result<_, _>>().map(Data::Rows)
            }
            (Shape::Rows { .. }, _) => wrong("two dimensions, rows and columns"),
        }
    }
}

/// The parser of headers recurses and backtracks, so it is given only short and shallow ones.
fn read_header(file: &mut impl Read) -> Result<NpyHeader, String> {
    let mut header = Vec::new();
    let mut take = |count: usize, header: &mut Vec<u8>| {
        file.by_ref().take(count as u64).read_to_end(header).map_err(|cause| cause.to_string())
    };
    take(12, &mut header)?;
    let end = match header[..] {
        [b'P', b'K', ..] => return Err("this is a zip or .npz archive; save the array alone with numpy.save".into()),
        [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _, a, b, _, _] => 10 + usize::from(u16::from_le_bytes([a, b])),
        [0x93, b'N', b'U', b'M', b'P', b'Y', _, _, a, b, c, d] => 12 + u32::from_le_bytes([a, b, c, d]) as usize,
        _ => return Err("this is not a .npy file; save the array with numpy.save".into()),
    };
    if end > MAX_HEADER_BYTES {
        return Err(format!("the header is longer than the limit of {MAX_HEADER_BYTES} bytes"));
    }
    take(end.saturating_sub(12), &mut header)?;
    let text = String::from_utf8_lossy(&header[10..]).into_owned();
    if text.matches(['{', '[', '(']).count() > 2 {
        return Err("expected an array of booleans, integers or floats, found a structured one".into());
    }
    let dtype = text.split(['\'', '"']).skip_while(|word| *word != "descr").nth(2).unwrap_or_default();
    if dtype.trim_start_matches(['|', '<', '>', '=']).starts_with('O') {
        let rows = "give rows of one length as a 2-D array, and ragged ones as a list, such as [[1,2],[3]]";
        return Err(format!("the dtype is `object`, as NumPy saves ragged rows, and holds no plain numbers; {rows}"));
    }
    // The parser also multiplies the sides, unchecked.
    let sides = text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse::<f64>().ok());
    if sides.map(|side| side.max(1.0)).product::<f64>() > 1e15 {
        return Err("the array is too large".into());
    }
    NpyHeader::from_reader(&header[..]).map_err(|cause| match dtype.parse::<TypeStr>() {
        Err(_) if !dtype.is_empty() => format!("expected booleans, integers or floats, found the dtype `{dtype:.40}`"),
        _ => format!("the header is damaged: {:.200}", cause.to_string()),
    })
}

/// The file for a field. A vector takes the shape that it was read in, if it was.
pub fn encode(field: &Field, data: &Data, shape: Option<&[u64]>) -> Result<Vec<u8>, String> {
    let (lengths, parts) = (fields::lengths(field, data), fields::parts(field));
    let ty = parts[0].ty;
    if parts.iter().any(|part| part.ty != ty) {
        return Err("its records mix types, so they are no plain array; use --json".into());
    }
    let longest = lengths.iter().copied().max().unwrap_or(0);
    let mut sides: Vec<u64> = match field.shape {
        Shape::Rows { .. } if lengths.iter().any(|&len| len != longest) => {
            return Err("its rows differ in length, so they are no array; use --json".into());
        }
        Shape::Rows { .. } => vec![lengths.len() as u64, longest.into()],
        Shape::Vector(_) => vec![longest.into()],
        Shape::Member | Shape::Scalar => Vec::new(),
    };
    sides.extend(field.record.as_ref().map(|_| parts.len() as u64));
    let (shape, bits) = (shape.unwrap_or(&sides), fields::scalars(field, &parts, data).map(|scalar| scalar.bits));
    let file = match ty {
        Type::Bool => write(shape, bits.map(|bits| bits != 0)),
        Type::U8 => write(shape, bits.map(|bits| bits as u8)),
        Type::I8 => write(shape, bits.map(|bits| bits as i8)),
        Type::U16 => write(shape, bits.map(|bits| bits as u16)),
        Type::I16 => write(shape, bits.map(|bits| bits as i16)),
        Type::U32 => write(shape, bits),
        Type::I32 => write(shape, bits.map(|bits| bits as i32)),
        Type::F16 => write(shape, bits.map(|bits| half::f16::from_bits(bits as u16))),
        Type::F32 => write(shape, bits.map(f32::from_bits)),
    };
    file.map_err(|cause| cause.to_string())
}

fn write<T: npyz::AutoSerialize>(shape: &[u64], elements: impl Iterator<Item = T>) -> io::Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut writer = npyz::WriteOptions::new().default_dtype().shape(shape).writer(&mut file).begin_nd()?;
    writer.extend(elements)?;
    writer.finish()?;
    Ok(file)
}
