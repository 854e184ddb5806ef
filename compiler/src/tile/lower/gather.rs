//! Sets a loop up so that each of its gathers can load the next offset too.

use super::Lowering;
use super::counted::{Counted, HAS_TRIPS};
use crate::tile::mir::Value;
use codelet_ir::isa::Opcode::Add;
use codelet_ir::loops::Array;

impl Lowering<'_> {
    /// A stream of 16-bit offsets and the tables that lie apart from it, if gathers from those can load every offset.
    pub(super) fn gathered_arrays(&mut self, each: &Counted, width: u32) -> Option<Vec<Array>> {
        if each.gap != 1 || self.feed.is_some() {
            return None;
        }
        let narrow: Vec<_> =
            each.streams.iter().map(|&id| &self.streams[id]).filter(|stream| stream.size == 2).collect();
        let gathered: Vec<Array> = each
            .facts
            .accesses
            .iter()
            .filter(|access| access.linear.is_none())
            .map(|access| access.place.array)
            .collect();
        let mut choices = Vec::new();
        for offsets in narrow.iter().filter(|stream| stream.is_read_only && stream.stride == Some(1)) {
            // Loads are marked by their array, so no array may hold both offsets and what is gathered.
            let is_table = |&table: &Array| {
                self.are_apart(offsets.array, table)
                    && self.is_read_only(table)
                    && narrow.iter().all(|stream| stream.array != table)
            };
            let arrays: Vec<Array> = gathered.iter().copied().filter(is_table).chain([offsets.array]).collect();
            if arrays.len() > 1 && !gathered.contains(&offsets.array) {
                choices.push(arrays);
            }
        }
        choices.into_iter().find(|arrays| {
            self.accompanying = arrays.clone();
            let cost = self.cost(each, width, false);
            self.accompanying.clear();
            cost.fused_offsets == width
        })
    }

    /// The last group stands alone, since an offset from past the end could lie in the table's bank.
    pub(super) fn gather_loop(&mut self, each: &Counted, width: u32, count: Value, arrays: Vec<Array>) {
        self.when(count, HAS_TRIPS, |this| {
            let others = this.b.op_with(Add, count, u32::MAX);
            this.accompanying = arrays;
            this.in_chunks(each, width, others, &mut |this, count| this.hardware_loop(each, width, 1, count, None));
            this.accompanying.clear();
            this.trip(each, width);
        });
    }
}
