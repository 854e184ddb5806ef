//! The three generations of tile: memory map, limits and timing.
//!
//! What an instruction reads and writes is in [`crate::isa`]; what it costs is here.

use std::fmt;
use std::ops::Range;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Target {
    /// Colossus Mk1.
    Ipu1,
    /// Colossus Mk2.
    #[default]
    Ipu2,
    /// Colossus Mk2 with FP8.
    Ipu21,
}

impl Target {
    pub const ALL: [Target; 3] = [Target::Ipu1, Target::Ipu2, Target::Ipu21];
    pub const WORKERS: u32 = 6;
    /// Bytes in a bank, which serves one access per clock.
    pub const BANK_BYTES: u32 = 0x4000;
    /// How far past the end of a vector a load may reach.
    pub const OVER_READ_BYTES: u32 = 24;
    /// Each worker's scratch area above `$mworker_base`. Guess: the size.
    pub const SCRATCH_BYTES: u32 = 48;
    /// As much scratch as PopLibs uses, and so all that the compiler takes unasked.
    pub const KNOWN_SCRATCH_BYTES: u32 = 44;
    /// The most bundles in the body of an `rpt`.
    pub const MAX_REPEAT_BODY: usize = 256;

    pub fn name(self) -> &'static str {
        ["ipu1", "ipu2", "ipu21"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Target> {
        Target::ALL.into_iter().find(|target| target.name() == name)
    }

    /// The value of `__IPU_ARCH_VERSION__`.
    pub fn arch_version(self) -> u32 {
        [1, 2, 21][self as usize]
    }

    /// All of the tile's memory.
    #[inline]
    pub fn memory(self) -> Range<u32> {
        self.plain_region().start..self.interleaved_region().end
    }

    /// Region 0, the only one that can hold code.
    #[inline]
    pub fn plain_region(self) -> Range<u32> {
        if self == Target::Ipu1 { 0x4_0000..0x6_0000 } else { 0x4_C000..0x8_0000 }
    }

    /// Region 1, where each element is two banks chosen by address bit 3.
    #[inline]
    pub fn interleaved_region(self) -> Range<u32> {
        if self == Target::Ipu1 { 0x6_0000..0x8_0000 } else { 0x8_0000..0xE_8000 }
    }

    /// The size of the memory element that holds `address`.
    pub fn element_bytes(self, address: u32) -> u32 {
        if address >= self.interleaved_region().start { 2 * Self::BANK_BYTES } else { Self::BANK_BYTES }
    }

    /// The addresses of the memory element that holds `address`.
    pub fn element(self, address: u32) -> Range<u32> {
        let bytes = self.element_bytes(address);
        let start = address & !(bytes - 1);
        start..start.saturating_add(bytes)
    }

    /// A number that two addresses share exactly when they lie in one bank.
    #[inline]
    pub fn bank(self, address: u32) -> u32 {
        let bank = address / Self::BANK_BYTES;
        if address >= self.interleaved_region().start { (bank & !1) | ((address >> 3) & 1) } else { bank }
    }

    /// The sets of eight matrix units.
    pub fn matrix_sets(self) -> u8 {
        if self == Target::Ipu1 { 1 } else { 2 }
    }

    /// The largest count that `rpt` takes from a register.
    pub fn max_repeat_count(self) -> u32 {
        if self == Target::Ipu1 { 0xFFF } else { 0xFFFF }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
