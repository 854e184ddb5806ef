//! Sets a loop up so that each of its gathers can load the next offset too.

use super::Lowering;
use super::counted::{Counted, HAS_TRIPS};
use crate::tile::mir::Value;
use codelet_ir::isa::Opcode::Add;
use codelet_ir::loops::Array;

impl Lowering<'_> {
    /// The arrays of a loop that reads one stream of 16-bit numbers, and gathers only from arrays that are apart from it.
    fn offsets_and_tables(&self, each: &Counted) -> Option<Vec<Array>> {
        let streams = each.streams.iter().map(|&id| &self.streams[id]);
        let narrow: Vec<_> =
            streams.filter(|stream| stream.size == 2 && stream.is_read_only && stream.stride == Some(1)).collect();
        let [offsets] = narrow[..] else { return None };
        let is_apart = |table: Array| match (offsets.array, table) {
            (Array::Field(a), Array::Field(b)) => self.kernel.signature.are_apart(a, b) && self.is_read_only(table),
            _ => false,
        };
        let tables =
            each.facts.accesses.iter().filter(|access| access.linear.is_none()).map(|access| access.place.array);
        let arrays: Vec<Array> = [offsets.array].into_iter().chain(tables).collect();
        (arrays.len() > 1 && arrays[1..].iter().all(|&table| is_apart(table))).then_some(arrays)
    }

    pub(super) fn gathers_by_offsets(&mut self, each: &Counted, width: u32) -> bool {
        let may = !self.options.optimise_for_size && each.gap == 1 && self.feed.is_none();
        may && self.offsets_and_tables(each).is_some() && self.cost(each, width, false).gathers == width
    }

    /// The last group stands alone, since an offset from past the end could lie in the table's bank.
    pub(super) fn gather_loop(&mut self, each: &Counted, width: u32, count: Value) {
        self.when(count, HAS_TRIPS, |this| {
            let others = this.b.op_with(Add, count, u32::MAX);
            this.accompanying = this.offsets_and_tables(each).unwrap_or_default();
            this.in_chunks(each, width, others, &mut |this, count| this.hardware_loop(each, width, count, None));
            this.accompanying.clear();
            this.trip(each, width);
        });
    }
}
