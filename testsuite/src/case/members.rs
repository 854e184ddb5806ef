//! Tries every value of an integer member that could be an index, as far as the fields are long.

use std::collections::BTreeSet;

use codelet_ir::arguments::{Data, Fault, FaultKind};
use codelet_ir::loops::{Expr, ExprKind, Kernel};
use codelet_ir::signature::{Access, Dimension, Extent, FieldId, Shape, Signature};
use codelet_runtime::fields::{evaluate, lengths};

use super::Case;

/// Beyond this, only the values near the end of a field are tried.
const EVERY_VALUE_TO: i64 = 128;

#[derive(Default)]
pub struct Sweep {
    /// The least and the greatest value that the kernel accepts, and one that shows it to be wrong.
    pub cases: Vec<Case>,
    /// A fault that a `requires` could forbid, with the sizes that give it.
    pub unbounded: Option<(String, Fault)>,
}

pub fn may_index(kernel: &Kernel, id: FieldId) -> bool {
    let field = kernel.signature.field(id);
    let is_single = matches!(field.shape, Shape::Member | Shape::Scalar) && field.access != Access::Out;
    kernel.body.is_some() && is_single && field.ty.is_integer() && field.record.is_none()
}

/// The integers and the lengths of an input, in brackets, for a message.
pub fn sizes(signature: &Signature, fields: &[Data]) -> String {
    let size = |(field, data): (&codelet_ir::signature::Field, &Data)| match (&field.shape, data) {
        _ if field.record.is_some() && field.shape == Shape::Scalar => None,
        (Shape::Vector(_), _) => Some(format!("{}.len={}", field.name, lengths(field, data)[0])),
        _ if !field.ty.is_integer() || field.access == Access::Out => None,
        (_, Data::Member(bits)) => Some(format!("{}={}", field.name, field.ty.integer(*bits))),
        (_, Data::Vector(bytes)) => {
            let bits = bytes.iter().rev().fold(0, |bits, byte| bits << 8 | u32::from(*byte));
            Some(format!("{}={}", field.name, field.ty.integer(bits)))
        }
        _ => None,
    };
    let sizes: Vec<String> = signature.fields.iter().zip(fields).filter_map(size).collect();
    if sizes.is_empty() { String::new() } else { format!(" ({})", sizes.join(" ")) }
}

/// Whether a `requires` rules out the greatest value of the member, and so says how far it may go.
fn is_bounded(signature: &Signature, id: FieldId, mut fields: Vec<Data>) -> bool {
    let most = signature.field(id).ty.limits().1 as u32;
    let names_it = |condition: &&Expr| condition.any(&mut |part| part.kind == ExprKind::Member(id));
    let conditions: Vec<&Expr> = signature.requires.iter().map(|(condition, _)| condition).filter(names_it).collect();
    // The second is a multiple of whatever the member is likely to be a multiple of.
    [most / 2, most / 2 / 192 * 192].into_iter().all(|large| {
        fields[id.0 as usize] = Data::Member(large);
        conditions.iter().any(|condition| evaluate(signature, condition, &mut fields) == Ok(0))
    })
}

/// `probe` fails with no fault where the declaration rules a case out.
pub fn sweep(
    kernel: &Kernel,
    id: FieldId,
    bases: &[Case],
    probe: &dyn Fn(&Case) -> Result<(), Option<Fault>>,
) -> Sweep {
    let (signature, field, mut sweep) = (&kernel.signature, kernel.signature.field(id), Sweep::default());
    let is_bare = |name: &str| {
        let mut named = signature.fields.iter().filter(|field| field.name == name);
        named
            .any(|field| !matches!(&field.shape, Shape::Vector(Dimension { extent, .. }) if *extent != Extent::Unknown))
    };
    for base in bases {
        let Ok((fields, _)) = base.build(signature) else { continue };
        let with = |value: i64, what: &str| {
            let mut case = Case { name: format!("{}-{}-{what}", base.name, field.name), ..base.clone() };
            let offsets = case.fields.get(&field.name).and_then(|spec| spec.offsets.clone());
            case.fields.insert(field.name.clone(), super::FieldSpec { offsets, ..(value as f64).into() });
            case
        };
        let ends: BTreeSet<i64> = signature
            .fields
            .iter()
            .zip(&fields)
            .flat_map(|(field, data)| lengths(field, data))
            .map(i64::from)
            .collect();
        let (longest, (least, greatest)) = (ends.last().copied().unwrap_or(0), field.ty.limits());
        let values = (-2..=(longest + 1).min(EVERY_VALUE_TO)).chain(ends.iter().flat_map(|end| end - 4..=end + 1));
        let values: BTreeSet<i64> = values.filter(|value| (least..=greatest).contains(value)).collect();
        let (mut accepted, mut wrong) = (Vec::new(), None);
        for value in values {
            let case = with(value, "fault");
            let Err(fault) = probe(&case) else {
                accepted.push(value);
                continue;
            };
            let Some(fault) = fault else { continue };
            let is_outside = matches!(&fault.kind, FaultKind::Index { array, .. } if !is_bare(array));
            if fault.kind.is_race() || is_outside && value >= 0 && is_bounded(signature, id, fields.clone()) {
                wrong = Some(case);
                break;
            } else if is_outside && sweep.unbounded.is_none() {
                sweep.unbounded = case.build(signature).ok().map(|built| (sizes(signature, &built.0), fault));
            }
        }
        sweep.cases.extend(accepted.first().map(|value| with(*value, "least")));
        sweep.cases.extend(accepted.last().filter(|_| accepted.len() > 1).map(|value| with(*value, "most")));
        sweep.cases.extend(wrong);
    }
    sweep
}
