//! Internal to codelet: measures kernels on the simulator, and says what it found as text, JSON or HTML.

#![forbid(unsafe_code)]

pub mod compare;
pub mod explain;
mod usage;

use std::fmt::Display;

/// Such as "1 slot" or "2 slots".
pub fn count<N: Display + From<u8> + PartialEq>(number: N, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1.into() { "" } else { "s" })
}
