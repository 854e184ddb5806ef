//! Fills integer inputs with the values at which a kernel's tests of an index are likely to turn.

use std::collections::BTreeSet;

use codelet_ir::arguments::Data;
use codelet_ir::signature::{Access, Field, Shape, Signature};
use codelet_runtime::number::Number;

use super::{Case, Fill};

/// Every pair of so many members is added up, as a first row and a number of rows would be.
const MOST_MEMBERS: usize = 8;

pub fn may_hold_indices(field: &Field) -> bool {
    let is_vector = matches!(field.shape, Shape::Vector(_) | Shape::Rows { .. });
    is_vector && field.access == Access::In && field.ty.is_integer() && field.record.is_none()
}

/// Gives such fields each length, integer member and sum of two members, and one less than each.
pub fn fill_with_edges(mut case: Case, signature: &Signature) -> Option<Case> {
    let data = case.build(signature).ok()?.0;
    let (mut members, mut bounds) = (vec![0], BTreeSet::new());
    for (field, data) in signature.fields.iter().zip(&data) {
        match data {
            Data::Member(bits) if field.ty.is_integer() => members.push(field.ty.integer(*bits)),
            _ => bounds.extend(data.rows().first().map(|row| row.len() as i64 / i64::from(field.element_size()))),
        }
    }
    members.truncate(1 + MOST_MEMBERS);
    bounds
        .extend((0..members.len()).flat_map(|nth| members[..nth].iter().map(|a| a + members[nth]).collect::<Vec<_>>()));
    for field in signature.fields.iter().filter(|field| may_hold_indices(field)) {
        let (least, greatest) = field.ty.limits();
        let edges =
            bounds.iter().flat_map(|&bound| [bound - 1, bound]).filter(|edge| (least..=greatest).contains(edge));
        let choices = edges.chain([0]).map(|edge| Number::Value(edge as f64)).collect();
        case.fields.entry(field.name.clone()).or_default().fill = Some(Fill::Choose(choices));
    }
    Some(case)
}
