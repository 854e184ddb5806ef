//! Scalar promotion: keeps an element that a loop updates, such as a running total, in a variable meanwhile.

use super::edit::{as_for, bind_bounds, for_loop, if_any_trips, load, rewrite_exprs};
use super::rewriter::Rewriter;
use crate::analysis::forms::{any_stmt, has_loop};
use crate::analysis::{Access, LoopFacts, gap};
use codelet_ir::loops::{Array, Block, ExprKind, For, Label, Place, Stmt, StmtKind, walk, walk_mut};
use codelet_ir::signature::Shape;

/// Each takes a register throughout the loop.
const MOST_ELEMENTS: usize = 4;

/// Promotes the elements that may be loaded and stored again whatever the trips do.
pub fn promote_own_elements(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt)?;
    let facts = LoopFacts::new(each.range.index, &each.body, None);
    let is_own = |accesses: &[&Access]| {
        let (kernel, place) = (rewriter.kernel(), accesses[0].place);
        let is_scalar = matches!(place.array, Array::Field(id) if {
            let field = kernel.signature.field(id);
            field.shape == Shape::Scalar && field.record.is_none()
        });
        rewriter.known.has_stored(place) || is_scalar && rewriter.known.can_rewrite(kernel, place)
    };
    let elements = fixed_elements(rewriter, &facts, is_own);
    (!elements.is_empty()).then(|| promoted(rewriter, each.clone(), &elements))
}

/// Promotes the elements that every trip loads and then stores.
pub fn promote_updated_elements(rewriter: &mut Rewriter, stmt: &Stmt) -> Option<Block> {
    let each = as_for(stmt).filter(|each| each.range.grain.is_none() && !has_loop(&each.body))?;
    let facts = LoopFacts::new(each.range.index, &each.body, None);
    let is_updated = |accesses: &[&Access]| {
        accesses[0].every_trip
            && !accesses[0].is_store
            && accesses.iter().any(|access| access.is_store && access.every_trip)
    };
    let elements = fixed_elements(rewriter, &facts, is_updated);
    if elements.is_empty() || facts.leaves || any_stmt(&each.body, |stmt| matches!(stmt.kind, StmtKind::Print(_))) {
        return None;
    }
    let mut out = Block::new();
    let range = bind_bounds(&mut rewriter.builder, &mut out, &each.range);
    let then = promoted(rewriter, For { range: range.clone(), ..each.clone() }, &elements);
    out.push(if_any_trips(&rewriter.builder, &range, then));
    Some(out)
}

/// The first access to each element that suits, in the stored arrays of which the loop touches only a few fixed ones.
fn fixed_elements<'f, 'a>(
    rewriter: &Rewriter,
    facts: &'f LoopFacts<'a>,
    suits: impl Fn(&[&Access]) -> bool,
) -> Vec<&'f Access<'a>> {
    let is_fixed = |place: &Place| place.exprs().into_iter().all(|expr| facts.is_at_hand(rewriter.kernel(), expr));
    let mut found = Vec::new();
    for &array in &facts.stored {
        let accesses: Vec<&Access> = facts.accesses.iter().filter(|access| access.place.array == array).collect();
        let offset = |access: &Access| gap(accesses[0].place, access.place);
        if !accesses.iter().all(|access| is_fixed(access.place) && offset(access).is_some()) {
            continue;
        }
        let mut sorted = accesses.clone();
        sorted.sort_by_key(|access| offset(access));
        let elements = sorted.chunk_by(|a, b| offset(a) == offset(b));
        found.extend(elements.filter(|own| own.iter().any(|access| access.is_store) && suits(own)).map(|own| own[0]));
    }
    found.truncate(MOST_ELEMENTS);
    found
}

fn promoted(rewriter: &mut Rewriter, mut each: For, elements: &[&Access]) -> Block {
    let builder = &mut rewriter.builder;
    let (mut before, mut after) = (Block::new(), Block::new());
    for &&Access { place, at, .. } in elements {
        let (ty, name) = (builder.kernel.element_type(place.array), builder.kernel.array_name(place.array).to_owned());
        let var = builder.var(&name, ty);
        rewrite_exprs(&mut each.body, &mut |expr| {
            if matches!(&expr.kind, ExprKind::Load(other) if gap(place, other) == Some(0)) {
                expr.kind = ExprKind::Var(var);
            }
        });
        walk_mut(&mut each.body, &mut |stmt| match &stmt.kind {
            StmtKind::Store(other, value) if gap(place, other) == Some(0) => {
                stmt.kind = StmtKind::Assign(var, value.clone())
            }
            _ => {}
        });
        before.push(Stmt { kind: StmtKind::Assign(var, load(ty, place)), at });
        after.push(Stmt { kind: StmtKind::Store(place.clone(), builder.read(var)), at });
    }
    store_before_exits(&mut each.body, &after);
    [before, vec![for_loop(builder, each.range, each.body)], after].concat()
}

fn store_before_exits(body: &mut Block, stores: &[Stmt]) {
    let mut own: Vec<Label> = Vec::new();
    walk(body, &mut |stmt| {
        if let StmtKind::Scope(label, _) = stmt.kind {
            own.push(label);
        }
    });
    let mend = |block: &mut Block| {
        if let Some(exit) = block.pop_if(|last| matches!(last.kind, StmtKind::Leave(label) if !own.contains(&label))) {
            block.extend(stores.iter().cloned().chain([exit]));
        }
    };
    walk_mut(body, &mut |stmt| stmt.blocks_mut().into_iter().for_each(mend));
    mend(body);
}
