//! Decimal numbers, rounded once to the type that they are for.

use ::half::f16;
use std::cmp::Ordering;

/// Reads a number as an `f64` that rounds to the same `f32` and `f16` as the exact value does.
pub fn parse(text: &str) -> Option<f64> {
    /// A tie between two `f32`s or `f16`s has at least so many trailing zeros.
    const ZEROS_OF_A_TIE: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS - 1;
    let nearest: f64 = text.parse().ok()?;
    let bits = nearest.to_bits();
    if !nearest.is_normal() || bits.trailing_zeros() < ZEROS_OF_A_TIE {
        return Some(nearest);
    }
    // With so many digits, every float in the range of an `f32` is printed exactly.
    Some(match magnitude(text).cmp(&magnitude(&format!("{nearest:.160e}"))) {
        Ordering::Less => f64::from_bits(bits - 1),
        Ordering::Equal => nearest,
        Ordering::Greater => f64::from_bits(bits + 1),
    })
}

/// The place of the first digit that is not 0, and the digits from it to the last such.
fn magnitude(text: &str) -> (i64, String) {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let digits: String = mantissa.chars().filter(char::is_ascii_digit).collect();
    let decimals = mantissa.split_once('.').map_or(0, |parts| parts.1.len());
    let digits = digits.trim_start_matches('0');
    let place = exponent.parse::<i64>().unwrap_or(0) + digits.len() as i64 - decimals as i64;
    (place, digits.trim_end_matches('0').to_owned())
}

/// The bits of the nearest `f16`, which is an infinity if the value is too large.
pub fn nearest_half(value: f64) -> u16 {
    // Rounding to odd keeps the first of the two roundings from making a tie.
    let single = value as f32;
    let inexact = single.is_finite() && f64::from(single) != value;
    let toward_zero = single.to_bits() - u32::from(inexact && f64::from(single).abs() > value.abs());
    f16::from_f32(f32::from_bits(toward_zero | u32::from(inexact))).to_bits()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_excess_decides_a_tie() {
        let half = |text: &str| f16::from_bits(nearest_half(parse(text).unwrap())).to_f32();
        let (zeros, nines) = ("0".repeat(40), "9".repeat(40));
        assert_eq!(["2049", "2049.0", "204.9e1", "2051"].map(half), [2048.0, 2048.0, 2048.0, 2052.0]);
        assert_eq!([half("2049.00001"), half(&format!("-2049.{zeros}1"))], [2050.0, -2050.0]);
        assert_eq!([half(&format!("2050.{nines}")), half(&format!("65519.{nines}"))], [2050.0, 65504.0]);
        for text in [format!("16777217.{zeros}1"), format!("16777218.{nines}"), "1e-45".into(), "0.1".into()] {
            assert_eq!(parse(&text).unwrap() as f32, text.parse::<f32>().unwrap(), "{text}");
        }
    }
}
