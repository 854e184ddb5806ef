//! Comparisons and selects. AVX-512 has its truths in mask registers, and fills lanes from them only where it must.

use super::Encoder;
use super::assembler::Operand::{self, Mask};
use super::codes::{self, Row};
use crate::host::arithmetic::Primitive;
use crate::host::vector::graph::{Id, Node};
use iced_x86::Register;
use std::collections::BTreeSet;

const COUNT: usize = 7;

/// The truths that `k1` to `k7` hold. The oldest gives way.
#[derive(Default)]
pub struct Masks {
    holders: [Option<Id>; COUNT],
    taken: usize,
}

impl Masks {
    fn holding(&self, id: Id) -> Option<Register> {
        Some(Register::K1 + self.holders.iter().position(|holder| *holder == Some(id))? as u32)
    }

    fn take(&mut self, id: Id) -> Register {
        let nth = self.taken % COUNT;
        (self.holders[nth], self.taken) = (Some(id), self.taken + 1);
        Register::K1 + nth as u32
    }
}

impl Encoder<'_> {
    pub(super) fn compare(&mut self, id: Id, row: Row, [a, b]: [Id; 2], predicate: Option<Operand>) {
        let sources: Vec<Operand> = self.pair(a, b).into_iter().chain(predicate).collect();
        if !self.is_avx512() {
            return self.finish(id, row, &sources);
        }
        let mask = Operand::Register(self.masks.take(id));
        self.emit(row, &[&[mask], &sources[..]].concat());
        if !self.mask_suffices(id) {
            self.finish(id, [codes::FROM_MASK[self.lane_size()]; 3], &[mask]);
        }
    }

    /// Whether only selects read the truth of this step, and all of them before its mask gives way.
    fn mask_suffices(&self, truth: Id) -> bool {
        let Some(until_last_use) = self.body.order.get(self.registers.step..=self.registers.last_use(truth)) else {
            return false;
        };
        let mut truths = BTreeSet::new();
        for &id in until_last_use {
            let node = &self.body.nodes[id.0];
            let (own, values) = match node {
                Node::Apply(Primitive::Select, operands) => (Some(operands[0]), &operands[1..]),
                Node::Apply(Primitive::Compare(..) | Primitive::FloatCompare(_), operands) => (Some(id), &operands[..]),
                _ => (None, node.operands()),
            };
            if values.contains(&truth) {
                return false;
            }
            truths.extend(own);
        }
        truths.len() <= COUNT
    }

    pub(super) fn select(&mut self, id: Id, truth: Id, then: Id, otherwise: Id) {
        let (truth, row) = if self.is_avx512() {
            (Mask(self.mask(truth)), [codes::BLEND_BY_MASK[self.lane_size()]; 3])
        } else {
            (self.register(truth), codes::BLEND)
        };
        let [otherwise, then] = self.pair(otherwise, then);
        self.finish(id, row, &[otherwise, then, truth]);
    }

    fn mask(&mut self, truth: Id) -> Register {
        self.masks.holding(truth).unwrap_or_else(|| {
            let (lanes, mask) = (self.register(truth), self.masks.take(truth));
            self.asm.emit(codes::TO_MASK[self.lane_size()], &[Operand::Register(mask), lanes]);
            mask
        })
    }
}
