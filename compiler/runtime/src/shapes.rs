//! The shapes of the arrays that a caller gives: the members that they imply, and whether they suit their fields.

use codelet_compiler::analysis::Affine;
use codelet_ir::arguments::{self, Argument};
use codelet_ir::loops::{Expr, ExprKind};
use codelet_ir::signature::{Dimension, Extent, Field, FieldId, Shape, Signature};

/// What is known of the array for a vector.
#[derive(Clone, Debug)]
pub struct Given {
    pub len: u64,
    /// In elements. A flat list has none, and suits any sides that hold as many.
    pub shape: Option<Vec<u64>>,
}

/// A side that is `scale * member + offset`.
struct Linear {
    member: FieldId,
    scale: i64,
    offset: i64,
}

impl Linear {
    fn of(side: &Expr) -> Option<Linear> {
        let sum = Affine::from(side);
        let [(factors, scale @ 1..)] = &sum.terms[..] else { return None };
        let [factor] = &factors[..] else { return None };
        let value = if let ExprKind::Convert(narrow) = &factor.kind { narrow } else { factor };
        let ExprKind::Member(member) = value.kind else { return None };
        value.ty.is_integer().then_some(Linear { member, scale: (*scale).into(), offset: sum.constant.into() })
    }
}

/// Those of an array with several, or the length of a plain vector.
fn sides(field: &Field) -> &[Expr] {
    match &field.shape {
        Shape::Vector(Dimension { extent: Extent::Computed(len), .. }) if field.sides.is_empty() => {
            std::slice::from_ref(len)
        }
        _ => &field.sides,
    }
}

/// Whether the arrays for the other fields can give this one its value.
pub fn is_implied(signature: &Signature, id: FieldId) -> bool {
    signature.fields.iter().flat_map(sides).filter_map(Linear::of).any(|side| side.member == id)
}

/// The bits that the arrays imply for a member. The first array with several sides decides, or else the first vector.
/// If no value suits that array this is a near one, which leaves the mistake to `check`.
pub fn implied(signature: &Signature, given: &[Option<Given>], id: FieldId) -> Option<u32> {
    let mut arrays: Vec<_> =
        signature.fields.iter().zip(given).filter_map(|(field, it)| Some((field, it.as_ref()?))).collect();
    arrays.sort_by_key(|(field, _)| field.sides.is_empty());
    let (side, found) = arrays.into_iter().find_map(|(field, given)| {
        let found = if field.sides.is_empty() { std::slice::from_ref(&given.len) } else { given.shape.as_deref()? };
        let mut pairs = sides(field).iter().zip(found).filter_map(|(side, found)| Some((Linear::of(side)?, *found)));
        pairs.find(|(side, _)| side.member == id)
    })?;
    let ty = signature.field(id).ty;
    Some(((found.min(u32::MAX.into()) as i64 - side.offset) / side.scale).clamp(0, ty.limits().1) as u32)
}

/// Refuses a shape with the wrong number of sides.
pub fn check_rank(signature: &Signature, field: &Field, shape: &[u64]) -> Result<(), String> {
    if field.sides.is_empty() || shape.len() == field.sides.len() {
        return Ok(());
    }
    let name = |side: &Expr| match (side.as_const(), Linear::of(side)) {
        (Some(len), _) => len.to_string(),
        (_, Some(Linear { member, scale: 1, offset: 0 })) => signature.field(member).name.clone(),
        _ => "_".to_owned(),
    };
    Err(mismatch(field, shape, &show(field.sides.iter().map(name))))
}

/// Refuses a shape that differs from the one declared. The `arguments` need only have their members and lengths.
pub fn check(signature: &Signature, given: &[Option<Given>], arguments: &[Argument]) -> Result<(), String> {
    for (field, given) in signature.fields.iter().zip(given).filter(|(field, _)| !field.sides.is_empty()) {
        let declared = declared(signature, field, arguments)?;
        if let Some(shape) = given.as_ref().and_then(|given| given.shape.as_ref()).filter(|shape| **shape != declared) {
            return Err(mismatch(field, shape, &show(&declared)));
        }
    }
    Ok(())
}

/// The sides of a field that has several, and otherwise none.
pub fn declared(signature: &Signature, field: &Field, arguments: &[Argument]) -> Result<Vec<u64>, String> {
    let side = |side| arguments::evaluate(side, signature, arguments).map(u64::from).map_err(|fault| fault.to_string());
    field.sides.iter().map(side).collect()
}

fn mismatch(field: &Field, shape: &[u64], declared: &str) -> String {
    format!("`{}` has the shape {}, but its declaration asks for {declared}", field.name, show(shape))
}

/// As NumPy writes a shape.
pub fn show(sides: impl IntoIterator<Item = impl ToString>) -> String {
    let sides: Vec<String> = sides.into_iter().map(|side| side.to_string()).collect();
    format!("({}{})", sides.join(", "), if sides.len() == 1 { "," } else { "" })
}
