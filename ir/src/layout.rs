//! Poplar's vertex state: where each field lies, and how each vector layout packs an address and a count.
//!
//! Fields follow declaration order with C alignment. A vector of vectors holds the descriptor of a table,
//! whose entries are the descriptors of its rows.

use crate::signature::{Field, FieldId, Kind, Layout, Shape, Signature};
use crate::target::Target;

/// A `ShortSpan` holds its address in this many low bits, and its count above them.
pub const SHORT_SPAN_ADDRESS_BITS: u32 = 20;

/// Each word of a `DeltaElements` descriptor holds an address in this many low bits, and a byte of the row count
/// above them: the data and the high byte in word 0, the table and the low byte in word 1.
pub const DELTA_ADDRESS_BITS: u32 = 24;

/// A `DeltaElements` table entry holds the row's offset from the data, in units of `align` bytes, in this many
/// low bits, and the row's length above them.
pub fn delta_offset_bits(align: u32) -> u32 {
    21 - align.ilog2()
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StateLayout {
    offsets: Vec<u32>,
    /// In bytes, rounded up to a word.
    pub size: u32,
}

impl StateLayout {
    pub fn of(signature: &Signature) -> StateLayout {
        let mut end = 0u32;
        let place = |field: &Field| {
            // A supervisor stores a function's arguments for its workers, and it stores only words.
            let is_argument = matches!(signature.kind, Kind::SupervisorFunction(_));
            let offset = end.next_multiple_of(if is_argument { 4 } else { field.state_align() });
            end = offset + field.state_size();
            offset
        };
        let offsets = signature.fields.iter().map(place).collect();
        StateLayout { offsets, size: end.next_multiple_of(4) }
    }

    /// In bytes from `$mvertex_base`, which is only 4-byte aligned.
    pub fn offset(&self, field: FieldId) -> u32 {
        self.offsets[field.0 as usize]
    }
}

impl Field {
    /// The layout of the descriptor that the vertex state holds, or `None` for a member.
    pub fn outer_layout(&self) -> Option<Layout> {
        match &self.shape {
            Shape::Member => None,
            Shape::Scalar => Some(Layout::OnePtr),
            Shape::Vector(outer) | Shape::Rows { outer, .. } => Some(outer.layout),
        }
    }

    /// Bytes of one element: a scalar or a whole record.
    pub fn element_size(&self) -> u32 {
        self.ty.size() * self.units()
    }

    /// Bytes in the vertex state.
    pub fn state_size(&self) -> u32 {
        self.outer_layout().map_or(self.element_size(), Layout::size)
    }

    pub fn state_align(&self) -> u32 {
        self.outer_layout().map_or(self.ty.size(), Layout::align)
    }
}

impl Layout {
    pub fn exists_on(self, target: Target) -> bool {
        match self {
            Layout::ScaledPtr32 | Layout::ScaledPtr64 => target == Target::Ipu1,
            Layout::DeltaElements => target != Target::Ipu1,
            _ => true,
        }
    }

    /// Bytes of a descriptor.
    pub fn size(self) -> u32 {
        match self {
            Layout::ScaledPtr32 | Layout::ScaledPtr64 | Layout::ScaledPtr128 => 2,
            Layout::OnePtr | Layout::ShortSpan => 4,
            Layout::Span | Layout::DeltaElements => 8,
        }
    }

    /// The alignment of a descriptor.
    pub fn align(self) -> u32 {
        self.size().min(4)
    }

    /// Bytes of one entry in a table of rows that have this layout.
    pub fn entry_size(self) -> u32 {
        if self == Layout::DeltaElements { 4 } else { self.size() }
    }

    /// A scaled pointer is its address shifted right by this much. `ScaledPtr32` first subtracts the base of
    /// region 0. Zero for the other layouts.
    pub fn shift(self) -> u32 {
        match self {
            Layout::ScaledPtr32 => 2,
            Layout::ScaledPtr64 => 3,
            Layout::ScaledPtr128 => 4,
            _ => 0,
        }
    }

    /// The largest count that a descriptor holds (of rows, for `DeltaElements`), or `None` if it holds none.
    pub fn max_count(self) -> Option<u32> {
        match self {
            Layout::Span => Some(u32::MAX),
            Layout::ShortSpan => Some(2047),
            Layout::DeltaElements => Some(0xFFFF),
            _ => None,
        }
    }

    /// The largest length of a row that has this layout and alignment, or `None` if the table holds none.
    pub fn max_row_length(self, align: u32) -> Option<u32> {
        if self == Layout::DeltaElements { Some(u32::MAX >> delta_offset_bits(align)) } else { self.max_count() }
    }

    /// A descriptor, in its low `size()` bytes. `None` if the address or the count does not fit, and for
    /// `DeltaElements`, which `pack_delta_list` makes.
    pub fn pack(self, address: u32, count: u32, region0_base: u32) -> Option<u64> {
        if self.max_count().is_some_and(|max| count > max) {
            return None;
        }
        match self {
            Layout::OnePtr => Some(address.into()),
            Layout::Span => Some(u64::from(address) | u64::from(count) << 32),
            Layout::ShortSpan => Some((address | count << SHORT_SPAN_ADDRESS_BITS).into()),
            Layout::DeltaElements => None,
            Layout::ScaledPtr32 | Layout::ScaledPtr64 | Layout::ScaledPtr128 => {
                let offset = if self == Layout::ScaledPtr32 { address.checked_sub(region0_base)? } else { address };
                let scaled = u16::try_from(offset >> self.shift()).ok()?;
                offset.is_multiple_of(1 << self.shift()).then_some(scaled.into())
            }
        }
    }
}

/// The descriptor of a `DeltaElements` list, or `None` if it has too many rows.
pub fn pack_delta_list(data: u32, table: u32, rows: u32) -> Option<u64> {
    let [low, high] = u16::try_from(rows).ok()?.to_le_bytes().map(|byte| u32::from(byte) << DELTA_ADDRESS_BITS);
    Some(u64::from(data | high) | u64::from(table | low) << 32)
}

/// The table entry of a row that starts `offset` bytes after the list's data, or `None` if it is too long.
pub fn pack_delta_row(offset: u32, length: u32, align: u32) -> Option<u32> {
    let fits = Some(length) <= Layout::DeltaElements.max_row_length(align);
    fits.then(|| (offset / align) | length << delta_offset_bits(align))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn descriptors_hold_what_fits() {
        assert_eq!(Layout::ShortSpan.pack(0x58040, 2047, 0), Some(0x7FF5_8040));
        assert_eq!(Layout::ShortSpan.pack(0x58040, 2048, 0), None);
        assert_eq!(Layout::Span.pack(0x58040, 3, 0), Some(0x3_0005_8040));
        assert_eq!(Layout::ScaledPtr32.pack(0x40010, 9, 0x40000), Some(4));
        assert_eq!(Layout::ScaledPtr128.pack(0x58040, 0, 0), Some(0x5804));
        assert_eq!(Layout::ScaledPtr128.pack(0x58048, 0, 0), None);
        assert_eq!(Layout::ScaledPtr64.pack(0x80000, 0, 0), None);
    }

    #[test]
    fn a_delta_list_splits_its_row_count() {
        assert_eq!(pack_delta_list(0x58040, 0x60004, 0x0102), Some(0x0206_0004_0105_8040));
        assert_eq!(pack_delta_row(6, 5, 2), Some(3 | 5 << 20));
        assert_eq!(pack_delta_row(8, 1 << 13, 4), None);
    }
}
