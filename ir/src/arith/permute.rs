//! Byte and half permutes.

/// For each byte of the result, lowest first, the source byte: 0 to 3 in the first operand, 4 to 7 in the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Permute(pub [u8; 4]);

pub const SORT4X16LO: Permute = Permute([0, 1, 4, 5]);
pub const SORT4X16HI: Permute = Permute([2, 3, 6, 7]);
pub const ROLL16: Permute = Permute([2, 3, 4, 5]);
pub const SHUF8X8LO: Permute = Permute([0, 4, 1, 5]);
pub const SHUF8X8HI: Permute = Permute([2, 6, 3, 7]);
pub const SORT8X8LO: Permute = Permute([0, 2, 4, 6]);
/// Guess: the order.
pub const SORT8X8HI: Permute = Permute([1, 3, 5, 7]);
pub const ROLL8R: Permute = Permute([1, 2, 3, 4]);
pub const ROLL8L: Permute = Permute([3, 4, 5, 6]);
pub const SWAP8: Permute = Permute([1, 0, 3, 2]);
/// Guess: the order.
pub const SORT8: Permute = Permute([0, 2, 1, 3]);

impl Permute {
    #[inline]
    pub fn apply(self, a: u32, b: u32) -> u32 {
        let both = u64::from(b) << 32 | u64::from(a);
        u32::from_le_bytes(self.0.map(|index| (both >> (8 * index)) as u8))
    }
}
