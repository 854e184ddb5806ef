//! The C interface of a kernel: its parameters, and the header that declares them.

use super::frame::draws;
use super::libc::may_be_macro;
use super::status::STATUSES;
use crate::Error;
use codelet_ir::signature::{Dimension, Extent, Field, FieldId, Record, Shape};
use codelet_ir::types::Type;
use codelet_ir::wide::Program;
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parameter {
    Member(FieldId),
    /// The elements, or a pointer for each row.
    Data(FieldId),
    RowLens(FieldId),
    Len(FieldId),
    Generators,
    Result(Type),
}

/// Words that C or C++ keeps for itself, and that the header uses.
const RESERVED: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class compl \
    concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default \
    delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long \
    main mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register \
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch \
    template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void \
    volatile while xor xor_eq linux unix NULL";

fn is_usable(name: &str) -> bool {
    let is_identifier = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_sized_type = name.ends_with("_t") && (name.contains("int") || name.contains("char"));
    is_identifier
        && !is_sized_type
        && !name.to_lowercase().starts_with("codelet_")
        && !RESERVED.split_whitespace().any(|word| word == name)
}

/// The name of the C function.
pub fn symbol(program: &Program) -> Result<&str, Error> {
    let name = &program.kernel.signature.name;
    if is_usable(name) {
        Ok(name)
    } else {
        Err(Error::Kernel(format!("`{name}` cannot be the name of a C function; rename it")))
    }
}

/// Whether the caller states a length, as it does unless other fields imply it.
pub fn is_passed(dimension: &Dimension) -> bool {
    matches!(dimension.extent, Extent::Stored | Extent::Unknown)
}

pub fn parameters(program: &Program) -> Vec<Parameter> {
    let kernel = &program.kernel;
    let of_field = |id| match &kernel.signature.field(id).shape {
        Shape::Member => [Some(Parameter::Member(id)), None, None],
        Shape::Scalar => [Some(Parameter::Data(id)), None, None],
        Shape::Vector(only) => [Some(Parameter::Data(id)), is_passed(only).then_some(Parameter::Len(id)), None],
        Shape::Rows { outer, inner } => [
            Some(Parameter::Data(id)),
            is_passed(inner).then_some(Parameter::RowLens(id)),
            is_passed(outer).then_some(Parameter::Len(id)),
        ],
    };
    let extras = [
        draws(program).then_some(Parameter::Generators),
        kernel.result.map(|var| Parameter::Result(kernel.var_type(var))),
    ];
    kernel.signature.field_ids().flat_map(of_field).chain(extras).flatten().collect()
}

fn c_type(ty: Type) -> &'static str {
    ["bool", "uint8_t", "int8_t", "uint16_t", "int16_t", "uint32_t", "int32_t", "codelet_half", "float"][ty as usize]
}

/// `name`, or something like it that is usable and not yet taken.
fn unique(name: &str, taken: &mut BTreeSet<String>) -> String {
    let mut name: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    if !is_usable(&format!("{name}_")) {
        name.insert(0, 'x');
    }
    while !is_usable(&name) || !taken.insert(name.clone()) {
        name.push('_');
    }
    name
}

fn record_name(record: &Record) -> String {
    format!("struct {}", unique(&record.name, &mut BTreeSet::new()))
}

fn definition(record: &Record) -> String {
    let mut taken = BTreeSet::new();
    let members = record.members.iter().map(|member| {
        let len = member.len.map(|len| format!("[{len}]")).unwrap_or_default();
        format!("    {} {}{len};\n", c_type(member.ty), unique(&member.name, &mut taken))
    });
    format!("{} {{\n{}}};\n\n", record_name(record), members.collect::<String>())
}

fn pointer(field: &Field) -> String {
    let element = field.record.as_ref().map_or(c_type(field.ty).into(), record_name);
    let rows = if matches!(field.shape, Shape::Rows { .. }) { "const *" } else { "" };
    format!("{}{element} *{rows}", if field.is_written() { "" } else { "const " })
}

fn prototype(program: &Program) -> Result<String, Error> {
    let (field, mut taken) = (|id| program.kernel.signature.field(id), BTreeSet::new());
    let parameters = parameters(program).into_iter().map(|parameter| {
        let (ty, name) = match parameter {
            Parameter::Member(id) => (format!("{} ", c_type(field(id).ty)), field(id).name.clone()),
            Parameter::Data(id) => (pointer(field(id)), field(id).name.clone()),
            Parameter::RowLens(id) => ("const uint32_t *".into(), format!("{}_lens", field(id).name)),
            Parameter::Len(id) => ("uint32_t ".into(), format!("{}_len", field(id).name)),
            Parameter::Generators => ("codelet_generators *".into(), "generators".into()),
            Parameter::Result(ty) => (format!("{} *", c_type(ty)), "result".into()),
        };
        ty + &unique(&if may_be_macro(&name) { name + "_" } else { name }, &mut taken)
    });
    let parameters = parameters.collect::<Vec<_>>().join(", ");
    Ok(format!("int32_t {}({});\n", symbol(program)?, if parameters.is_empty() { "void" } else { &parameters }))
}

/// A header for C and C++ that declares what `object` defines.
pub fn header(programs: &[Program]) -> Result<String, Error> {
    let statuses: String = (1..).zip(STATUSES).map(|(code, name)| format!("    CODELET_{name} = {code},\n")).collect();
    let records =
        programs.iter().flat_map(|program| &program.kernel.signature.fields).filter_map(|field| field.record.as_ref());
    let records: BTreeSet<String> = records.map(definition).collect();
    let prototypes = programs.iter().map(prototype).collect::<Result<String, Error>>()?;
    let declarations = records.into_iter().collect::<String>() + &prototypes;
    Ok(include_str!("header.h.in").replace("@STATUSES@\n", &statuses).replace("@DECLARATIONS@\n", &declarations))
}
