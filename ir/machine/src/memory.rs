//! Tile memory, and the hardware's rules for reaching it.

use super::{FaultKind, Stop};
use codelet_ir::target::Target;
use std::ops::Range;

#[derive(Clone)]
pub struct Memory {
    target: Target,
    base: u32,
    bytes: Box<[u8]>,
}

impl Memory {
    pub fn new(target: Target) -> Memory {
        Memory { target, base: target.memory().start, bytes: vec![0; target.memory().len()].into() }
    }

    pub fn target(&self) -> Target {
        self.target
    }

    #[inline(always)]
    fn range(&self, address: u32, size: usize) -> Range<usize> {
        let start = address.wrapping_sub(self.base) as usize;
        start..start.saturating_add(size)
    }

    /// `None` unless all the bytes are on the tile.
    #[inline(always)]
    pub fn read(&self, address: u32, size: usize) -> Option<&[u8]> {
        self.bytes.get(self.range(address, size))
    }

    /// `None` unless all the bytes are on the tile.
    #[inline(always)]
    pub fn slice_mut(&mut self, address: u32, size: usize) -> Option<&mut [u8]> {
        let range = self.range(address, size);
        self.bytes.get_mut(range)
    }

    /// `None`, and nothing written, unless all the bytes fit on the tile.
    #[inline(always)]
    #[must_use]
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Option<()> {
        self.slice_mut(address, bytes.len()).map(|place| place.copy_from_slice(bytes))
    }

    /// Everything, from the target's lowest address.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }
}

/// Where a program's loads and stores may go.
#[derive(Clone, Copy, Debug)]
pub struct DataMap {
    pub target: Target,
    /// The lowest address in a bank that holds no code. Guess: fetching conflicts with a data access to its bank.
    pub start: u32,
    pub end: u32,
}

impl DataMap {
    #[inline(always)]
    pub fn check(&self, address: u32, bytes: u32) -> Result<(), Stop> {
        if address & (bytes - 1) != 0 || address.wrapping_sub(self.start) >= self.end - self.start {
            return Err(self.refuse(address, bytes));
        }
        if bytes == 16 { self.check_interleaved(address) } else { Ok(()) }
    }

    #[cold]
    fn refuse(&self, address: u32, bytes: u32) -> Stop {
        Box::new(if !self.target.memory().contains(&address) {
            FaultKind::Unmapped { address }
        } else if address < self.start {
            FaultKind::CodeBank { address }
        } else {
            FaultKind::Misaligned { address, bytes }
        })
    }

    #[inline(always)]
    pub fn check_interleaved(&self, address: u32) -> Result<(), Stop> {
        if address < self.target.interleaved_region().start {
            return Err(Box::new(FaultKind::NotInterleaved { address }));
        }
        Ok(())
    }

    /// Guess: two loads conflict even when their addresses are the same.
    #[inline(always)]
    pub fn check_apart(&self, first: u32, second: u32) -> Result<(), Stop> {
        if self.target.bank(first) == self.target.bank(second) {
            return Err(Box::new(FaultKind::BankConflict { first, second }));
        }
        Ok(())
    }
}
