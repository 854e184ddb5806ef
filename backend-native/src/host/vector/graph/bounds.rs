//! Simplifies arithmetic on widened `f16` values, which are too small to overflow an `f32`.
//!
//! An infinite operand leaves a sum or product infinite or NaN, so it is enough to turn the result into NaN. The
//! product of two halves is exact, so it may be fused. And a result that cannot overflow an `f16` needs no clamp.

use super::{Graph, Id};
use crate::host::arithmetic::{LARGEST_HALF, Lanes, Primitive};

/// What is known of a float that is never infinite.
#[derive(Clone, Copy)]
pub struct Bounded {
    /// The greatest magnitude.
    most: f32,
    is_half: bool,
    /// The same value, but perhaps with infinity for NaN.
    source: Id,
    /// The sources of two halves whose product it is.
    factors: Option<[Id; 2]>,
}

impl Graph<'_, '_> {
    fn bounded(&self, a: Id) -> Option<Bounded> {
        let constant = self.known(a).map(|bits| f32::from_bits(bits).abs()).filter(|most| most.is_finite());
        let constant = constant.map(|most| Bounded { most, is_half: false, source: a, factors: None });
        constant.or_else(|| self.bounds.get(&a).copied())
    }

    fn remember(&mut self, mut bounded: Bounded, may_be_infinite: bool) -> Id {
        let id = if may_be_infinite { self.infinity_to_nan(bounded.source) } else { bounded.source };
        if self.is_uniform(id) {
            bounded = Bounded { source: id, factors: None, ..bounded };
        }
        self.bounds.insert(id, bounded);
        id
    }

    pub(super) fn bounded_half(&mut self, source: Id, may_be_infinite: bool) -> Id {
        self.remember(Bounded { most: LARGEST_HALF, is_half: true, source, factors: None }, may_be_infinite)
    }

    /// `op(a, b)`, if their bounds allow a better way.
    pub(super) fn apply_to_bounded(&mut self, op: Primitive, a: Id, b: Id) -> Option<Id> {
        let (x, y) = (self.bounded(a)?, self.bounded(b)?);
        let limit = self.known(a).map(f32::from_bits);
        let most = match op {
            Primitive::FloatAdd | Primitive::FloatSub => x.most + y.most,
            Primitive::FloatMul => x.most * y.most,
            Primitive::Lesser => return (limit? == LARGEST_HALF && y.most <= LARGEST_HALF).then_some(b),
            Primitive::Greater => return (limit? == -LARGEST_HALF && y.most <= LARGEST_HALF).then_some(b),
            _ => return None,
        };
        if most.is_infinite() {
            return None;
        }
        let sources = [x.source, y.source];
        let fused = [(y, x), (x, y)].into_iter().find_map(|(product, other)| Some((product.factors?, other.source)));
        let source = match fused.filter(|_| op == Primitive::FloatAdd) {
            Some(([first, second], other)) => self.apply(Primitive::FloatMulAdd, &[first, second, other]),
            None => self.plain(op, &sources),
        };
        let factors = (op == Primitive::FloatMul && x.is_half && y.is_half).then_some(sources);
        Some(self.remember(Bounded { most, is_half: false, source, factors }, sources != [a, b]))
    }
}
