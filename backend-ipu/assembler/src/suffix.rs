//! The suffixes, such as `@abs19@s2`, that turn an address into a narrower count of words.

use crate::error::excerpt;
use codelet_ir::target::Target;

const RELATIVE: &str = "@relative@16@s2";
const BITS: [(&str, u32); 3] = [(RELATIVE, 16), ("@abs18@s2", 18), ("@abs19@s2", 19)];

#[derive(Clone, Copy, Debug)]
pub struct Suffix {
    name: &'static str,
    /// The address that counts as 0.
    origin: i64,
    bits: u32,
}

impl Suffix {
    pub fn parse(text: &str, target: Target) -> Result<Suffix, String> {
        let Some((name, bits)) = BITS.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text)) else {
            return Err(format!("unknown suffix `{}`: expected {}", excerpt(text), BITS.map(|row| row.0).join(" or ")));
        };
        Ok(Suffix { name, origin: if name == RELATIVE { target.memory().start.into() } else { 0 }, bits })
    }

    pub fn apply(self, address: i64) -> Result<i64, String> {
        let words = address.wrapping_sub(self.origin) >> 2;
        if address % 4 != 0 {
            Err(format!("`{}` needs a multiple of 4, not {address:#x}", self.name))
        } else if words >> self.bits != 0 {
            Err(format!("{address:#x} is out of the reach of `{}`", self.name))
        } else {
            Ok(words)
        }
    }
}
