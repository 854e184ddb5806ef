//! Plans lanes across a loop that holds other loops. Its trips are columns, which go round those together.
//!
//! Each lane keeps its own totals in registers and adds to them in the source's order. So this serves where the
//! inner loop cannot have lanes, as in a float total, and where it strides through memory or is short.

use super::deal::with;
use super::nests::only_index;
use super::reshape::constant_bound;
use super::straighten::{inner_indices, straighten};
use super::streams::motion_of;
use super::widen::{Others, Widened, widen};
use crate::analysis::{Liveness, LoopFacts, Ranges, dependence};
use codelet_ir::loops::build::{Builder, trips};
use codelet_ir::loops::{Array, BinaryOp, CompareOp, Expr, For, Range, UnaryOp, Var};
use codelet_ir::types::Type;
use codelet_ir::wide::{Fold, Plan, Then, Wide};
use rustc_hash::FxHashMap;

/// Each loop is compiled once for every width of vector.
const MOST_LOOPS: usize = 6;

pub fn plan_columns(builder: &mut Builder, liveness: &Liveness, each: &For) -> Option<Widened> {
    let (index, written) = (each.range.index, LoopFacts::new(each.range.index, &each.body, None));
    if inner_indices(&each.body).len() > MOST_LOOPS
        || written.assigned.iter().any(|var| liveness.outlives_trip(index, *var))
    {
        return None;
    }
    let trip = straighten(builder, index, &each.body, Default::default())?;
    let (facts, inner) = (LoopFacts::new(index, &trip.code, None), inner_indices(&trip.code));
    if !facts.carried.is_empty() || inner.is_empty() {
        return None;
    }
    let mut widened = widen(builder.kernel, &trip, None, &facts, Others::Inner(&inner))?;
    let nearest = dependence::nearest(&facts, &each.range, &Ranges::of(&builder.kernel.signature, u32::MAX));
    let columns =
        constant_bound(&each.range.end).zip(constant_bound(&each.range.start)).map(|(end, start)| end - start);
    if nearest.is_some_and(|nearest| columns.is_none_or(|columns| i64::from(nearest.distance) < columns)) {
        for &array in &facts.stored {
            widened.wide.guards.extend(columns_are_apart(array, &facts, &inner, &each.range)?);
        }
    }
    Some(widened)
}

/// The conditions on which no two columns touch one element of the array.
fn columns_are_apart(array: Array, facts: &LoopFacts, inner: &[Var], columns: &Range) -> Option<Vec<Expr>> {
    let mut motion = motion_of(only_index(array, facts)?, facts, inner)?;
    motion.pitches.retain(|pitch| pitch.as_const() != Some(0));
    if motion.constant_stride() != Some(1) || motion.pitches.len() > 1 || !facts.is_invariant(&columns.start) {
        return None;
    }
    let last = with(BinaryOp::Sub, trips(columns.start.clone(), columns.end.clone()), 1);
    let is_far = |pitch: Expr| {
        let distance = Expr::unary(UnaryOp::Abs, pitch.convert(Type::I32)).convert(Type::U32);
        // A pitch of 0 wraps round, and passes.
        Expr::compare(CompareOp::Ge, with(BinaryOp::Sub, distance, 1), last.clone())
    };
    Some(motion.pitches.into_iter().map(is_far).collect())
}

/// Whether the columns should be faster than the innermost loops are by their own `plans`.
pub fn pays(columns: &Wide, plans: &FxHashMap<Var, Plan>) -> bool {
    let lone_loads = columns.lone_loads();
    let mut innermost = columns.parts.windows(2).filter_map(|pair| match (pair[0].then, pair[1].then) {
        (Then::Enter(nth), Then::Repeat(_)) => plans.get(&columns.loops[nth].index)?.wide.as_ref(),
        _ => None,
    });
    lone_loads == 0 || innermost.all(|own| lone_loads < own.lone_loads() + waiting(own))
}

/// How long a trip waits for the one before to add to a float sum, in the time of a lone load.
fn waiting(wide: &Wide) -> usize {
    let wait = |fold: &Fold| match fold {
        Fold::Sum { partials, paired: false, .. } => 4 / partials.len(),
        _ => 0,
    };
    wide.folds.iter().map(wait).max().unwrap_or(0)
}
