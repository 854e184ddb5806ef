//! Stand-ins for floats, from which a sum shows what terms it took and in what order.

use codelet_ir::types::Type;
use rustc_hash::FxHashMap;

pub fn mix(bits: u32) -> u32 {
    let bits = (bits ^ bits >> 16 ^ 0x5555).wrapping_mul(0x9E37_79B9);
    let bits = (bits ^ bits >> 15).wrapping_mul(0x85EB_CA6B);
    bits ^ bits >> 13
}

/// Each factor is four halves, or a single and 0.
pub fn add_term(sum: u32, input: [u32; 2], weight: [u32; 2]) -> u32 {
    [input[0], input[1], weight[0], weight[1]].into_iter().fold(sum, |sum, word| mix(sum.wrapping_add(word)))
}

pub fn narrow(sum: u32) -> u32 {
    mix(sum) >> 16
}

/// A word that nothing has stored holds the fingerprint of its address.
#[derive(Clone, Default)]
pub struct Memory(FxHashMap<u32, u32>);

impl Memory {
    pub fn load(&self, address: u32) -> u32 {
        self.0.get(&address).copied().unwrap_or_else(|| mix(address))
    }

    pub fn store(&mut self, address: u32, word: u32) {
        self.0.insert(address, word);
    }

    pub fn element(&self, first: u32, index: u32, ty: Type) -> u32 {
        let address = first + index * ty.size();
        let word = self.load(address & !3);
        if ty == Type::F32 { word } else { word >> (8 * (address & 2)) & 0xFFFF }
    }
}
