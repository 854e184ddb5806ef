//! Rules that turn the case's draws into the elements of a field.

use codelet_ir::types::Type;
use codelet_runtime::number::{Number, nearest};
use serde::{Deserialize, Serialize};

use crate::random::{Lcg, scale};

/// Every rule takes one draw for each element, except `Bytes` and `Complement`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Fill {
    /// Floats between -4 and 4; integers over their whole range.
    Random,
    /// Half `Random`, half the edges of the type: zeros, subnormals, extremes, infinities, NaN.
    Special,
    /// The top bits of the draw.
    Bits,
    /// The top byte of a draw for each byte.
    Bytes,
    /// Evenly spread from the first number up to, and without, the second.
    Range([f64; 2]),
    /// The draw's top `bits`, less half their range, times `step`; then halved as often as the next
    /// `exponent_bits` say. Products of such numbers can be exact.
    Grid {
        bits: u8,
        step: f64,
        #[serde(default, skip_serializing_if = "super::is_default")]
        exponent_bits: u8,
    },
    /// `start + step * index`.
    Ramp { start: f64, step: f64 },
    /// One of these.
    Choose(Vec<Number>),
    /// The bytes of an earlier field, inverted, so that a copy which misses one is seen.
    Complement(String),
}

const F32_EDGES: [u32; 12] = [
    0,
    1,
    0x007F_FFFF,
    0x0080_0000,
    0x3300_0000,
    0x3F80_0000,
    0x3F80_1000,
    0x477F_F000,
    0x4F00_0000,
    0x7F7F_FFFF,
    0x7F80_0000,
    0x7FC0_0000,
];
const F16_EDGES: [u32; 9] = [0, 1, 0x03FF, 0x0400, 0x3C00, 0x3C01, 0x7BFF, 0x7C00, 0x7E00];

impl Fill {
    /// The bits of element `index`. `Complement` is resolved by the caller.
    pub(super) fn element(&self, ty: Type, index: usize, draws: &mut Lcg) -> Result<u32, String> {
        if *self == Fill::Bytes {
            return Ok((0..ty.size()).fold(0, |bits, byte| bits | (draws.draw() >> 24) << (8 * byte)) & ty.mask());
        }
        let draw = draws.draw();
        Ok(match *self {
            Fill::Special if draw >> 31 == 1 => edge(ty, draw << 1),
            Fill::Special => random(ty, draw << 1),
            Fill::Random => random(ty, draw),
            Fill::Range(range) => spread(ty, draw, range),
            Fill::Grid { bits, step, exponent_bits } => {
                if bits == 0 || exponent_bits > 8 || u32::from(bits) + u32::from(exponent_bits) > 32 {
                    return Err("a grid takes 1 to 32 bits of a draw, at most 8 of them for the exponent".into());
                }
                let point = f64::from(draw >> (32 - bits)) - f64::from(1u32 << (bits - 1));
                let halvings = (draw >> (32 - bits - exponent_bits)) & ((1 << exponent_bits) - 1);
                nearest(ty, point * step * 0.5f64.powi(halvings as i32))
            }
            Fill::Ramp { start, step } => nearest(ty, start + step * index as f64),
            Fill::Choose(ref choices) => {
                choices.get(scale(draw, choices.len() as u32) as usize).ok_or("`choose` needs a number")?.bits(ty)?
            }
            Fill::Bits | Fill::Bytes | Fill::Complement(_) => top_bits(ty, draw),
        })
    }
}

fn top_bits(ty: Type, draw: u32) -> u32 {
    draw >> ty.mask().leading_zeros()
}

fn random(ty: Type, draw: u32) -> u32 {
    if ty.is_float() { spread(ty, draw, [-4.0, 4.0]) } else { top_bits(ty, draw) }
}

fn spread(ty: Type, draw: u32, [low, high]: [f64; 2]) -> u32 {
    let number = low + (high - low) * f64::from(draw) / 2f64.powi(32);
    nearest(ty, if ty.is_float() { number } else { number.floor() })
}

fn edge(ty: Type, draw: u32) -> u32 {
    let top = 1 << (ty.bits() - 1);
    let integers = [0, 1, 2, top - 1, ty.bits(), top - 2];
    let edges: &[u32] = match ty {
        Type::F32 => &F32_EDGES,
        Type::F16 => &F16_EDGES,
        _ => &integers,
    };
    (edges[scale(draw << 1, edges.len() as u32) as usize] | if draw >> 31 == 1 { top } else { 0 }) & ty.mask()
}
