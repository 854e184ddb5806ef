//! Finds where the grains of a shared loop must start, for each to have its 32-bit words to itself.

use super::blocks::Blocks;
use crate::analysis::Affine;
use crate::analysis::footprints::{Footprint, SharedLoop, varies};
use codelet_ir::loops::{BinaryOp, CompareOp, Expr, ExprKind};
use codelet_ir::signature::Field;
use codelet_ir::types::Type;

/// A written field of which several elements share a word.
pub struct Narrow<'a> {
    pub field: &'a Field,
    pub store: &'a Footprint,
    pub blocks: Blocks,
    pub per_word: u32,
}

/// The powers of two that are known to divide some factors.
pub struct Divisors(pub Vec<(Affine, u32)>);

impl Divisors {
    /// From facts of the form `x % n == 0` or `x & mask == 0`.
    pub fn of<'e>(facts: impl Iterator<Item = &'e Expr>) -> Divisors {
        let divisor = |fact: &Expr| {
            let ExprKind::Compare(CompareOp::Eq, left, zero) = &fact.kind else { return None };
            let (ExprKind::Binary(op, value, by), Some(0)) = (&left.kind, zero.as_const()) else { return None };
            let power = match op {
                BinaryOp::Rem => by.as_const()?.trailing_zeros(),
                BinaryOp::And => by.as_const()?.trailing_ones(),
                _ => return None,
            };
            Some((Affine::from(&(**value).clone().convert(Type::U32)), 1 << power.min(2)))
        };
        Divisors(facts.filter_map(divisor).collect())
    }

    pub fn divide(&self, sum: &Affine, of: u32) -> bool {
        let divisor = |factor: &Expr| {
            let factor = Affine::factor(factor.clone());
            self.0.iter().filter(|known| known.0 == factor).map(|known| known.1).max().unwrap_or(1)
        };
        let divides = |(factors, coefficient): &(Vec<Expr>, i32)| {
            factors.iter().map(divisor).fold(*coefficient as u32, u32::wrapping_mul).is_multiple_of(of)
        };
        (sum.constant as u32).is_multiple_of(of) && sum.terms.iter().all(divides)
    }
}

impl Narrow<'_> {
    /// Whether the boundary before trip `i` is the start of a word.
    pub fn starts_word(&self, i: &Affine, divisors: &Divisors) -> bool {
        let Blocks { stride, is_downwards, origins, plane } = &self.blocks;
        let offset = stride.times(&i.clone().offset(-i32::from(*is_downwards)));
        plane.iter().all(|plane| divisors.divide(plane, self.per_word))
            && origins.iter().any(|origin| divisors.divide(&origin.plus(&offset), self.per_word))
    }
}

/// Where the grains must start, if that is not the start of the loop. `None` if no start will do.
pub fn phase(each: &SharedLoop, narrow: &[Narrow], divisors: &Divisors) -> Option<Option<(Affine, u32)>> {
    let suits = |i: &Affine| narrow.iter().all(|it| it.starts_word(i, divisors));
    if suits(&each.start) {
        return Some(None);
    }
    let solved = narrow.iter().filter_map(|Narrow { blocks, .. }| match blocks.stride.as_constant() {
        Some(1) => Some(blocks.origins[0].scaled(-1)),
        Some(-1) => Some(blocks.origins[0].clone().offset(1)),
        _ => None,
    });
    // A run of the loop that starts inside a word could meet the end of the run before.
    let is_fixed = |sum: &Affine| each.outer.is_none_or(|outer| !sum.factors().any(|factor| varies(factor, outer)));
    let is_safe = is_fixed(&each.start) && narrow.iter().all(|it| is_fixed(&it.blocks.origins[0]));
    let phase = (0..4)
        .map(Affine::number)
        .chain(solved)
        .filter(|phase| is_safe && suits(phase))
        .find_map(|it| each.in_variables(&it))?;
    Some(Some((phase, narrow.iter().map(|it| it.per_word).max().unwrap_or(1))))
}
