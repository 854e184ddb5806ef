//! The vertex classes from which `popc` learns the fields, their layouts and their constraints.

use super::name::{Argument, ClassName, Path, identifier};
use super::{CppError, compute, is_plain_scalar};
use codelet_ir::loops::Kernel;
use codelet_ir::signature::{Access, Field, FieldId, Kind, Layout, Shape, Signature};
use codelet_ir::types::Type;
use codelet_ir::vliw::canonical_class;
use std::collections::{BTreeMap, BTreeSet};

pub fn declare_all(vertices: &[&Kernel]) -> Result<String, CppError> {
    let exports: Vec<String> = vertices.iter().map(|vertex| canonical_class(&vertex.signature.export)).collect();
    let mut enumerations: BTreeMap<Path, BTreeSet<&str>> = BTreeMap::new();
    let mut templates: BTreeMap<Path, Vec<String>> = BTreeMap::new();
    let mut classes = String::new();
    for (vertex, export) in vertices.iter().zip(&exports) {
        let error = |message| CppError { message, at: vertex.signature.at };
        let name = ClassName::parse(export).map_err(error)?;
        for argument in &name.arguments {
            match argument {
                Argument::Enumerator(path, name) => _ = enumerations.entry(path.clone()).or_default().insert(name),
                Argument::Tag(path) => classes += &path.enclose(&format!("class {};\n", path.name)),
                _ => {}
            }
        }
        let parameters: Vec<String> = name.arguments.iter().map(Argument::parameter).collect();
        let mut text = String::new();
        match templates.insert(name.path.clone(), parameters.clone()) {
            Some(earlier) if earlier != parameters => {
                return Err(error(format!(
                    "the exports of `{}` differ in the kinds of their arguments",
                    name.path.name
                )));
            }
            None if !parameters.is_empty() => {
                text += &format!("template <{}> class {};\n\n", parameters.join(", "), name.path.name)
            }
            _ => {}
        }
        classes += &name.path.enclose(&(text + &declare(vertex, &name)?));
    }
    let enumeration = |(path, enumerators): (Path, BTreeSet<&str>)| {
        path.enclose(&format!("enum class {} {{ {} }};\n", path.name, Vec::from_iter(enumerators).join(", ")))
    };
    Ok(enumerations.into_iter().map(enumeration).collect::<String>() + &classes)
}

fn declare(kernel: &Kernel, name: &ClassName) -> Result<String, CppError> {
    let vertex = &kernel.signature;
    let (base, parameter) = match vertex.kind {
        Kind::MultiVertex => ("MultiVertex", "unsigned"),
        Kind::Supervisor => ("SupervisorVertex", ""),
        _ => ("Vertex", ""),
    };
    let is_template = !name.arguments.is_empty();
    let mut text = String::from(if is_template { "template <>\n" } else { "" });
    text += &format!("class {}{} : public poplar::{base} {{\npublic:\n", constraints(vertex), name.local());
    for field in &vertex.fields {
        text += &format!("  {};\n", member(field).map_err(|message| CppError { message, at: field.at })?);
    }
    let failing = format!("  bool compute({parameter}) {{ return false; }}\n");
    let portable = match kernel.body {
        Some(_) => compute::define(kernel),
        None => format!("  // The source only declares this vertex.\n{failing}"),
    };
    text += &format!("\n#ifdef __IPU__\n  static const bool isExternalCodelet = true;\n{failing}");
    Ok(text + &format!("#else\n  static const bool isExternalCodelet = false;\n{portable}#endif\n}};\n"))
}

fn constraints(vertex: &Signature) -> String {
    let data = |id: FieldId| {
        let field = vertex.field(id);
        format!("elem({}{})", if matches!(field.shape, Shape::Rows { .. }) { "**" } else { "*" }, field.name)
    };
    let rules: Vec<String> = vertex.apart.iter().map(|&(a, b)| format!("\"{} != {}\"", data(a), data(b))).collect();
    if rules.is_empty() { String::new() } else { format!("[[poplar::constraint({})]] ", rules.join(", ")) }
}

fn member(field: &Field) -> Result<String, String> {
    let (name, element) = (identifier(&field.name)?, element_type(field.ty));
    let edge = match field.access {
        Access::In => "poplar::Input",
        Access::Out => "poplar::Output",
        Access::InOut => "poplar::InOut",
    };
    let placement = format!("{}{}", field.align, if field.interleaved { ", true" } else { "" });
    let vector = |layout: Layout| {
        if field.units() > 1 && layout.max_count().is_some() {
            return Err(format!(
                "Poplar cannot count the records of `{name}`: give its length with another field, as in `[T; n]`"
            ));
        }
        let kind = if layout == Layout::DeltaElements { "VectorList" } else { "Vector" };
        Ok(format!("{edge}<poplar::{kind}<{element}, {}, {placement}>>", layout_name(layout)))
    };
    let ty = match &field.shape {
        Shape::Member if field.record.is_some() => return Ok(format!("{element} {name}[{}]", field.units())),
        Shape::Member => element.into(),
        Shape::Scalar if is_plain_scalar(field) => format!("{edge}<{element}>"),
        Shape::Scalar => vector(Layout::OnePtr)?,
        Shape::Vector(dimension) => vector(dimension.layout)?,
        Shape::Rows { inner, .. } if inner.layout == Layout::DeltaElements => vector(inner.layout)?,
        Shape::Rows { outer, inner } => {
            format!("poplar::Vector<{}, {}>", vector(inner.layout)?, layout_name(outer.layout))
        }
    };
    Ok(format!("{ty} {name}"))
}

pub fn element_type(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "bool",
        Type::U8 => "unsigned char",
        Type::I8 => "signed char",
        Type::U16 => "unsigned short",
        Type::I16 => "short",
        Type::U32 => "unsigned",
        Type::I32 => "int",
        Type::F16 => "half",
        Type::F32 => "float",
    }
}

fn layout_name(layout: Layout) -> &'static str {
    match layout {
        Layout::OnePtr => "poplar::VectorLayout::ONE_PTR",
        Layout::Span => "poplar::VectorLayout::SPAN",
        Layout::ShortSpan => "poplar::VectorLayout::SHORT_SPAN",
        Layout::ScaledPtr32 => "poplar::VectorLayout::SCALED_PTR32",
        Layout::ScaledPtr64 => "poplar::VectorLayout::SCALED_PTR64",
        Layout::ScaledPtr128 => "poplar::VectorLayout::SCALED_PTR128",
        Layout::DeltaElements => "poplar::VectorListLayout::DELTANELEMENTS",
    }
}
