//! Loads 16 bytes at a time, which `ld128` can where they are aligned and in interleaved memory.

use super::Lowering;
use super::counted::Counted;
use super::streams::StreamId;
use crate::tile::mir::Value;
use codelet_ir::isa::Opcode::*;

pub const QUAD_BYTES: u32 = 16;

impl Lowering<'_> {
    /// Runs `count` groups two at a time, if one load for both would shorten the loop. Tells whether it did.
    pub(super) fn by_quads(&mut self, each: &Counted, width: u32, count: Value) -> bool {
        let Some(id) = self.quad_stream(each, width).filter(|_| self.b.facts(count).max >= 8) else { return false };
        let (pairs, odd) = (self.b.op_with(Shr, count, 1), self.b.op_with(And, count, 1));
        self.streams[id].is_read_by_quads = true;
        self.hardware_loops(each, width, 2, pairs, None);
        self.streams[id].is_read_by_quads = false;
        self.when(odd, 0.5, |this| this.trip(each, width));
        true
    }

    /// There is just one, since a quad takes half of the registers.
    fn quad_stream(&mut self, each: &Counted, width: u32) -> Option<StreamId> {
        let suits = |this: &mut Self, id: StreamId| {
            let stream = &this.streams[id];
            this.is_interleaved(stream.array)
                && (stream.is_read_only && stream.stride == Some(1) && !stream.is_offset)
                && 2 * width * stream.size == QUAD_BYTES
                && this.stream_facts(id).residue(QUAD_BYTES) == Some(0)
        };
        let id = each.streams.iter().copied().find(|&id| suits(self, id))?;
        let goes_upwards = |&id: &StreamId| self.streams[id].stride == Some(1) && self.streams[id].base.is_none();
        let is_plain = each.gap == 1 && each.streams.iter().all(goes_upwards) && !self.options.optimise_for_size;
        (is_plain && self.cost(each, width, false).gains_from_one_access_less()).then_some(id)
    }
}
