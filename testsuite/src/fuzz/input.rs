//! The inputs of a random program. Two sizes give every length, so each index is in range by construction.

use std::collections::BTreeMap;

use codelet_ir::signature::{Access, Field, Shape, Signature};
use codelet_ir::types::Type;
use codelet_runtime::number::Number;
use codelet_runtime::placement::Placement;

use super::dice::Dice;
use crate::case::{Case, FieldSpec, Fill, Offsets};

/// The short size is never more than this.
pub const MOST_SHORT: u32 = 20;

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
    /// One with `least` to `most` elements, and special values in `special` of a hundred.
    pub fn choose(dice: &mut Dice, (least, most): (u32, u32), special: u32) -> Input {
        Input {
            n: dice.between(least, most),
            m: if most > 100 { dice.between(1, 2) } else { dice.pick(&[0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 8, 9, 17]) },
            seed: dice.word() >> 8,
            placement: dice.pick(&Placement::ALL),
            is_skewed: dice.chance(if most > 100 { 40 } else { 85 }),
            is_special: dice.chance(special),
            nan_on_overflow: dice.chance(15),
            is_spread: most > 100 && dice.chance(75),
        }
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
            0..3 if self.is_special => Fill::Special,
            3..7 if self.is_special && field.ty.is_float() => few_values(&mut dice, field.ty),
            4 if field.ty.is_float() && field.shape != Shape::Member => {
                Fill::Ramp { start: dice.pick(&[-4.0, 0.0, 4.0]), step: dice.pick(&[0.03125, -0.03125]) }
            }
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

/// Floats from a handful, so that the extreme is often a tie, a zero of either sign, a subnormal or a NaN. One of them
/// may be so common that the others come late or never.
fn few_values(dice: &mut Dice, ty: Type) -> Fill {
    let (sign, magnitudes) = match ty {
        Type::F16 => (1 << 15, [0, 0, 0, 1, 0x03FF, 0x3C00, 0x7BFF, 0x7C00, 0x7E00, 0x7E00]),
        _ => (1 << 31, [0, 0, 0, 1, 0x007F_FFFF, 0x3F80_0000, 0x7F7F_FFFF, 0x7F80_0000, 0x7FC0_0000, 0x7FC0_0000]),
    };
    let mut values: Vec<u32> =
        (0..dice.between(1, 5)).map(|_| dice.pick(&magnitudes) | dice.pick(&[0, sign])).collect();
    values.extend(vec![values[0]; dice.pick(&[0, 0, 8, 40])]);
    Fill::Choose(values.into_iter().map(Number::Bits).collect())
}
