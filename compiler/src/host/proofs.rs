//! Finds the accesses that need no check wherever they stand, such as `bins[byte]` in 256 bins.
//!
//! Only arrays of a fixed length count. A proof about another may assume that its length has not wrapped.

use crate::analysis::Ranges;
use codelet_ir::loops::build::count;
use codelet_ir::loops::{Array, ExprKind, Kernel, Place, StmtKind, walk, walk_exprs};
use codelet_ir::signature::{Dimension, Extent, Shape};
use rustc_hash::FxHashSet;

pub fn places_in_range(kernel: &Kernel) -> FxHashSet<Place> {
    // With no facts, an index is judged by its types and operations alone.
    let (ranges, mut places) = (Ranges::default(), FxHashSet::default());
    let mut note = |place: &Place| {
        if fixed_length(kernel, place.array).is_some_and(|len| ranges.is_at_most(&place.index, 1, &count(len))) {
            places.insert(place.clone());
        }
    };
    let body = kernel.body.as_deref().unwrap_or_default();
    walk(body, &mut |stmt| {
        if let StmtKind::Store(place, _) = &stmt.kind {
            note(place);
        }
    });
    walk_exprs(body, &mut |expr| {
        if let ExprKind::Load(place) = &expr.kind {
            note(place);
        }
    });
    places
}

fn fixed_length(kernel: &Kernel, array: Array) -> Option<u32> {
    let field = match array {
        Array::Local(id) => return Some(kernel.locals[id.0 as usize].len),
        Array::Field(id) => kernel.signature.field(id),
    };
    let Shape::Vector(Dimension { extent: Extent::Computed(length), .. }) = &field.shape else { return None };
    length.as_const()?.checked_mul(field.units())
}
