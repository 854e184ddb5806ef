//! Chooses the addresses of a launch: vertex state, stacks, every field and every table of rows.
//!
//! Code lies at the start of memory, the vertex state 32 KiB in, then each worker's stack and scratch, and from
//! 48 KiB the buffers: the vectors in order, then the tables, then the scalars. State and tables are never better
//! aligned than Poplar promises.

use codelet_ir::arguments::Data;
use codelet_ir::layout::StateLayout;
use codelet_ir::signature::{Field, FieldId, Shape, Signature};
use codelet_ir::target::Target;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Placement {
    /// One after another in plain memory, so short fields share a bank.
    #[default]
    Near,
    /// One after another in interleaved memory.
    Interleaved,
    /// The first vector in plain memory, and the rest well into interleaved memory.
    Far,
    /// Each vector starts a memory element.
    Apart,
    /// With no gaps, and each row straight after the last.
    Packed,
    /// The last vector ends as near to the end of memory as the over-read allows.
    Top,
}

impl Placement {
    pub const ALL: [Placement; 6] = {
        use Placement::*;
        [Near, Interleaved, Far, Apart, Packed, Top]
    };
}

/// A buffer starts `offset` bytes after the first 8-byte boundary that is `gap` bytes clear of the last buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spacing {
    pub gap: u32,
    pub offset: u32,
}

impl Spacing {
    const TABLE: Spacing = Spacing { gap: 64, offset: 4 };

    pub fn usual(field: &Field) -> Spacing {
        Spacing { offset: if field.shape == Shape::Scalar { field.align % 8 } else { 0 }, ..Spacing::TABLE }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arrangement {
    pub placement: Placement,
    /// One for each field; a field with none is spaced as usual.
    pub spacings: Vec<Spacing>,
}

/// The memory that the code itself needs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    pub image_end: u32,
    pub stack_bytes: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Map {
    pub vertex_base: u32,
    pub worker_bases: [u32; 6],
    pub supervisor_stack: u32,
    /// For each field, the address of each row.
    pub rows: Vec<Vec<u32>>,
    /// For each field that is a vector of vectors, the address of its table.
    pub tables: Vec<u32>,
}

impl Map {
    /// Fields that do not fit as asked are packed instead.
    pub fn new(
        signature: &Signature,
        fields: &[Data],
        arrangement: &Arrangement,
        target: Target,
        footprint: Footprint,
    ) -> Result<Map, String> {
        let origin = footprint.image_end.next_multiple_of(Target::BANK_BYTES).max(target.memory().start + 0x8000);
        let stack = footprint.stack_bytes.min(1 << 20);
        let stride = (stack + 2 * Target::SCRATCH_BYTES).next_multiple_of(0x800);
        let first = origin + (StateLayout::of(signature).size + 64 + stack).next_multiple_of(0x800);
        let supervisor_stack = first + 6 * stride;
        let map = Map {
            vertex_base: origin + 4,
            worker_bases: std::array::from_fn(|worker| first + worker as u32 * stride),
            supervisor_stack,
            rows: vec![Vec::new(); fields.len()],
            tables: vec![0; fields.len()],
        };
        let start = (supervisor_stack + Spacing::TABLE.gap).max(origin + 0x4000);
        let attempt = |placement| {
            let placer = Placer { signature, fields, arrangement, placement, target, end: start, map: map.clone() };
            placer.place()
        };
        attempt(arrangement.placement).or_else(|| attempt(Placement::Packed)).ok_or_else(|| {
            let bytes: usize = fields.iter().flat_map(Data::rows).map(Vec::len).sum();
            let room = target.memory().end.saturating_sub(start);
            format!("the fields ({bytes} bytes) do not fit in the {room} bytes that an {target} tile has for them")
        })
    }
}

struct Placer<'a> {
    signature: &'a Signature,
    fields: &'a [Data],
    arrangement: &'a Arrangement,
    placement: Placement,
    target: Target,
    /// Of the last buffer placed.
    end: u32,
    map: Map,
}

impl Placer<'_> {
    fn place(mut self) -> Option<Map> {
        let (signature, region1) = (self.signature, self.target.interleaved_region().start);
        let with_shape =
            |test: fn(&Shape) -> bool| signature.field_ids().filter(move |&id| test(&signature.field(id).shape));
        let mut vectors: Vec<FieldId> =
            with_shape(|shape| matches!(shape, Shape::Vector(_) | Shape::Rows { .. })).collect();
        vectors.sort_by_key(|&id| signature.field(id).interleaved);
        if self.placement == Placement::Interleaved {
            self.skip_to(region1);
        }
        for (position, &id) in vectors.iter().enumerate() {
            match self.placement {
                Placement::Far if position == 1 => {
                    self.skip_to(region1 + if self.target == Target::Ipu1 { 0x8000 } else { 0x2_0000 });
                }
                Placement::Apart if position > 0 => self.skip_element(),
                _ => {}
            }
            self.field(id)?;
        }
        for id in signature.field_ids() {
            if let Shape::Rows { outer, inner } = &signature.field(id).shape {
                let size = self.fields[id.0 as usize].rows().len() * inner.layout.entry_size() as usize;
                let align = 1 << outer.layout.shift();
                let spacing = Spacing { offset: Spacing::TABLE.offset & !(align - 1), ..Spacing::TABLE };
                self.map.tables[id.0 as usize] = self.buffer(size, align.max(8), spacing)?;
            }
        }
        with_shape(|shape| *shape == Shape::Scalar).try_for_each(|id| self.field(id))?;
        if let (Placement::Top, Some(&last)) = (self.placement, vectors.last()) {
            self.move_to_top(last);
        }
        Some(self.map)
    }

    fn field(&mut self, id: FieldId) -> Option<()> {
        let (field, index) = (self.signature.field(id), id.0 as usize);
        let element = self.target.element(self.end - 1);
        let shares_element = |other: FieldId| {
            let mut rows = self.map.rows[other.0 as usize].iter().zip(self.fields[other.0 as usize].rows());
            rows.next_back()
                .is_some_and(|(address, row)| address + row.len() as u32 + Target::OVER_READ_BYTES > element.start)
        };
        if self.signature.field_ids().any(|other| self.signature.are_apart(id, other) && shares_element(other)) {
            self.end += Target::OVER_READ_BYTES;
            self.skip_element();
        }
        if field.interleaved {
            self.skip_to(self.target.interleaved_region().start);
        }
        let spacing = self.arrangement.spacings.get(index).copied().unwrap_or(Spacing::usual(field));
        for (number, row) in self.fields[index].rows().iter().enumerate() {
            let address = match self.placement {
                Placement::Packed if number > 0 => self.buffer(row.len(), field.align, Spacing { gap: 0, offset: 0 }),
                _ => self.buffer(row.len(), field.align.max(8), spacing),
            };
            self.map.rows[index].push(address?);
        }
        Some(())
    }

    fn buffer(&mut self, size: usize, boundary: u32, Spacing { gap, offset }: Spacing) -> Option<u32> {
        let gap = if self.placement == Placement::Packed { 0 } else { gap };
        let address = (self.end + gap).checked_next_multiple_of(boundary)?.checked_add(offset)?;
        self.end = address.checked_add(size.try_into().ok()?).filter(|&end| end <= self.limit())?;
        Some(address)
    }

    fn move_to_top(&mut self, id: FieldId) {
        let (limit, index) = (self.limit(), id.0 as usize);
        let (Some(address), Some(row)) = (self.map.rows[index].last_mut(), self.fields[index].rows().last()) else {
            return;
        };
        let boundary = self.signature.field(id).align.max(8);
        let moved = *address + (limit - *address - row.len() as u32) / boundary * boundary;
        if moved >= self.target.element(self.end).end {
            *address = moved;
        }
    }

    fn limit(&self) -> u32 {
        self.target.memory().end - Target::OVER_READ_BYTES
    }

    fn skip_to(&mut self, address: u32) {
        self.end = self.end.max(address);
    }

    fn skip_element(&mut self) {
        self.skip_to(self.target.element(self.end).end);
    }
}
