//! The inputs of a random program. Two sizes give every length, so each index is in range by construction.

use std::collections::BTreeMap;

use codelet_ir::signature::{Access, Field, Shape, Signature};
use codelet_ir::target::Target;
use codelet_runtime::number::Number;
use codelet_runtime::placement::Placement;

use super::dice::Dice;
use crate::case::{Case, FieldSpec, Fill, Offsets};

/// What a length is a multiple of: the long size, the short one, or their product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Long,
    Short,
    Both,
}

/// `scale * side + extra` elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Length {
    pub side: Side,
    pub scale: u32,
    pub extra: u32,
}

impl Length {
    pub fn of(side: Side) -> Length {
        Length { side, scale: 1, extra: 0 }
    }

    pub fn constant(extra: u32) -> Length {
        Length { side: Side::Long, scale: 0, extra }
    }
}

/// What a program asks of its inputs. The members `n` and `m` hold the long size and the short one.
#[derive(Clone, Debug, Default)]
pub struct Sizes {
    /// Of each vector. A vector of vectors has `m` rows of `n`.
    pub lengths: BTreeMap<String, Length>,
    /// Whether rows may be longer than `n`, each field's alike.
    pub is_ragged: bool,
    /// `n` lies from `least` to `most`, and `step` divides all three.
    pub least: u32,
    pub most: u32,
    pub step: u32,
    /// This divides `m`.
    pub short_step: u32,
    /// The values that a field of indices may hold.
    pub choices: BTreeMap<String, Vec<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Input {
    pub n: u32,
    pub m: u32,
    pub seed: u32,
    pub placement: Placement,
    /// Whether vectors start at odd places, and whether floats may be infinite, subnormal or NaN.
    pub is_skewed: bool,
    pub is_special: bool,
    pub nan_on_overflow: bool,
    /// Whether vectors lie banks apart, some by just too little for their accesses to share a slot.
    pub is_spread: bool,
}

impl Input {
    /// Short lengths for heads and tails, and longer ones for the versions that need many trips.
    pub fn choose(dice: &mut Dice, target: Target) -> Vec<Input> {
        let mut spans = vec![(0, 1), (1, 3), (2, 7), (4, 12), (8, 24), (16, 70), (16, 70), (160, 400)];
        spans.extend(dice.chance(35).then_some((330, 2040)));
        if dice.chance(if target == Target::Ipu1 { 4 } else { 0 }) {
            spans.push(dice.pick(&[(4094, 4100), (8188, 8200), (16_380, 16_400)]));
        }
        let input = |(least, most)| Input {
            n: dice.between(least, most),
            m: if most > 100 { dice.between(1, 2) } else { dice.pick(&[0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 9, 17]) },
            seed: dice.word() >> 8,
            placement: dice.pick(&Placement::ALL),
            is_skewed: dice.chance(if most > 100 { 40 } else { 85 }),
            is_special: dice.chance(25),
            nan_on_overflow: dice.chance(15),
            is_spread: most > 100 && dice.chance(75),
        };
        spans.into_iter().map(input).collect()
    }

    pub fn case(self, sizes: &Sizes, signature: &Signature) -> Case {
        let n = self.n.next_multiple_of(sizes.step).clamp(sizes.least, sizes.most);
        let input = Input { n, m: self.m.next_multiple_of(sizes.short_step), ..self };
        let fields = signature.fields.iter().map(|field| (field.name.clone(), input.field(sizes, field)));
        let fields = fields.filter(|(_, spec)| *spec != FieldSpec::default()).collect();
        Case { name: format!("n{}", input.n), seed: self.seed, placement: self.placement, fields, ..Case::default() }
    }

    fn field(self, sizes: &Sizes, field: &Field) -> FieldSpec {
        // By name, so that a field keeps its place and its fill when the shrinker drops another.
        let mut dice = Dice(u64::from(self.seed) << 32 | u64::from(crc32fast::hash(field.name.as_bytes())));
        let mut spec = FieldSpec::default();
        let fill = match dice.below(8) {
            _ if let Some(choices) = sizes.choices.get(&field.name) => {
                Fill::Choose(choices.iter().map(|&bits| Number::Bits(bits)).collect())
            }
            0..4 if self.is_special => Fill::Special,
            0 => Fill::Grid { bits: 3, step: 1.0, exponent_bits: 0 },
            1 | 2 if field.ty.is_integer() => Fill::Range([0.0, 12.0]),
            3 if field.ty.is_integer() => Fill::Special,
            _ => Fill::Random,
        };
        let is_default = field.access == Access::Out || fill == Fill::Random && field.shape != Shape::Member;
        spec.fill = (!is_default).then_some(fill);
        let offset = dice.below(16 / field.align) * field.align;
        match (&field.shape, field.name.as_str()) {
            (Shape::Member, "n") => return f64::from(self.n).into(),
            (Shape::Member, "m") => return f64::from(self.m).into(),
            (Shape::Member, _) => return spec,
            (Shape::Scalar, _) => {}
            (Shape::Vector(_), name) => {
                let Length { side, scale, extra } = sizes.lengths[name];
                spec.len = Some(scale * [self.n, self.m, self.n * self.m][side as usize] + extra);
            }
            (Shape::Rows { .. }, _) => {
                let (mut shape, most) = (Dice(self.seed.into()), if sizes.is_ragged { 6 } else { 0 });
                spec.rows = Some((0..self.m).map(|_| self.n + shape.below(most)).collect());
            }
        }
        let gap = dice.weighted(&[(1, 15_000), (2, 31_000), (6, 33_000)]) + dice.below(2000);
        spec.gap = (self.is_spread && field.shape != Shape::Scalar).then_some(gap);
        spec.offsets = (self.is_skewed && offset > 0).then(|| Offsets::Each(vec![offset]));
        spec
    }
}
