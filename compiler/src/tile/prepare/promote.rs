//! Keeps an element that every trip of a loop updates, such as a running total, in a variable meanwhile.

use crate::analysis::{Access, LoopFacts};
use crate::tile::shape::{can_fault, has_loop};
use codelet_ir::loops::build::Builder;
use codelet_ir::loops::{CompareOp, Expr, ExprKind, For, Kernel, Place, StmtKind, walk_mut};

pub fn keep_elements_in_variables(kernel: &mut Kernel) {
    Builder::replace(kernel, |builder, stmt| {
        let StmtKind::For(each @ For { lockstep: 1, .. }) = &stmt.kind else { return None };
        let places = fixed_places(builder.kernel, each);
        if places.is_empty() {
            return None;
        }
        let (mut each, mut out) = (each.clone(), Vec::new());
        each.range.start = builder.bind(&mut out, "start", each.range.start);
        each.range.end = builder.bind(&mut out, "end", each.range.end);
        let has_trips = Expr::compare(CompareOp::Lt, each.range.start.clone(), each.range.end.clone());
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for place in places {
            let ty = builder.kernel.element_type(place.array);
            let name = crate::tile::shape::array_name(builder.kernel, place.array).to_owned();
            let (var, load) = (builder.var(&name, ty), ExprKind::Load(Box::new(place.clone())));
            walk_mut(&mut each.body, &mut |inner| {
                for expr in inner.exprs_mut() {
                    expr.rewrite(&mut |part| {
                        if part.kind == load {
                            *part = Expr::var(ty, var);
                        }
                    });
                }
                if let StmtKind::Store(target, value) = &inner.kind
                    && *target == place
                {
                    inner.kind = StmtKind::Assign(var, value.clone());
                }
            });
            before.push(builder.assign(var, Expr::new(ty, load)));
            after.push(builder.stmt(StmtKind::Store(place, builder.read(var))));
        }
        let then = [before, vec![builder.stmt(StmtKind::For(each))], after].concat();
        out.push(builder.stmt(StmtKind::If { condition: has_trips, likely: Some(true), then, otherwise: Vec::new() }));
        Some(out)
    });
}

/// The elements that every trip loads and then stores, each the only one of its array that the loop touches.
fn fixed_places(kernel: &Kernel, each: &For) -> Vec<Place> {
    if each.range.grain.is_some() || has_loop(&each.body) {
        return Vec::new();
    }
    let facts = LoopFacts::new(each.range.index, &each.body, None);
    let places = facts.stored.iter().filter_map(|&array| {
        let accesses: Vec<&Access> = facts.accesses.iter().filter(|access| access.place.array == array).collect();
        let first = accesses.first().filter(|first| first.every_trip && !first.is_store && !facts.leaves)?;
        let is_fixed = first.place.exprs().iter().all(|expr| facts.is_invariant(expr) && !can_fault(kernel, expr));
        let is_stored = accesses.iter().any(|access| access.is_store && access.every_trip);
        (is_fixed && is_stored && accesses.iter().all(|access| access.place == first.place))
            .then(|| first.place.clone())
    });
    places.collect()
}
