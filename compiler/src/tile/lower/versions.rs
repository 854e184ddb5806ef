//! Compiles a loop more than once, and chooses at run time by the alignment and the banks of its data.

use super::Lowering;
use super::counted::Counted;
use super::streams::{Stream, StreamId};
use crate::tile::build::Facts;
use crate::tile::mir::Value;
use codelet_ir::isa::Opcode::*;
use codelet_ir::loops::Array;
use codelet_ir::target::Target;

/// The most slots a trip of a loop that is compiled once for each skew.
const SKEWED_SLOTS: u32 = 8;
/// Fewer groups than this do not repay the test for banks and the packing of addresses.
const PACED_GROUPS: u32 = 40;
/// Addresses this far apart share no bank, even when one runs a few trips ahead.
const BANK_DISTANCE: u32 = 2 * Target::BANK_BYTES + 64;

/// A kind of address: its name, the bits that are zero if no earlier kind fits, and its residue under a mask.
struct Skew(&'static str, u32, (u32, u32));

const SKEWS: [Skew; 5] = [
    Skew("aligned", 7, (7, 0)),
    Skew("skewed by 4 bytes", 3, (7, 4)),
    Skew("skewed by 2 bytes", 1, (3, 2)),
    Skew("skewed by 1 byte", 2, (3, 1)),
    Skew("skewed by 3 bytes", 0, (3, 3)),
];

impl Lowering<'_> {
    pub(super) fn named(&mut self, version: &'static str, body: &mut dyn FnMut(&mut Self)) {
        self.version.push(version);
        body(self);
        self.version.pop();
    }

    pub(super) fn by_alignment(&mut self, each: &Counted, width: u32, body: &mut dyn FnMut(&mut Self)) {
        let mut unknown: Vec<(StreamId, u32)> = Vec::new();
        for &id in &each.streams {
            let wanted = self.streams[id].wanted_alignment(width).filter(|_| self.streams[id].base.is_none());
            unknown.extend(
                wanted.filter(|&bytes| self.stream_facts(id).residue(bytes).is_none()).map(|bytes| (id, bytes)),
            );
        }
        if unknown.is_empty() || !each.is_straight {
            return body(self);
        }
        let (as_known, aligned) = (self.cost(each, width, false).slots(), self.cost(each, width, true).slots());
        let is_small = self.options.optimise_for_size;
        let is_narrow = unknown.iter().any(|&(id, _)| self.streams[id].size < 4);
        if as_known * 8 < aligned * 9 || (is_small && (!is_narrow || as_known * 2 < aligned * 3)) {
            return body(self);
        }
        if let [(id, bytes)] = unknown[..]
            && self.streams[id].is_read_only
            && self.streams[id].stride == Some(1)
            && each.gap == 1
            && aligned <= SKEWED_SLOTS
        {
            let (pointer, size) = (self.get(self.streams[id].pointer), self.streams[id].size);
            let skews = SKEWS.iter().filter(|skew| skew.2.1 % size == 0 && skew.2.1 < bytes);
            return self.by_skew(pointer, bytes, &skews.collect::<Vec<_>>(), body);
        }
        let low_bits = [4, 8].map(|wanted| {
            let mut all = self.b.int(0);
            for &(id, _) in unknown.iter().filter(|entry| entry.1 == wanted) {
                let pointer = self.get(self.streams[id].pointer);
                let edge = self.b.op_with(Add, pointer, self.streams[id].edge());
                all = self.b.op(Or, all, edge);
            }
            self.b.op_with(And, all, wanted - 1)
        });
        let is_misaligned = self.b.op(Or, low_bits[0], low_bits[1]);
        self.choose(is_misaligned, 0.3, &mut |this, holds| {
            this.named(if holds { "misaligned" } else { "aligned" }, body)
        });
    }

    fn by_skew(&mut self, pointer: Value, bytes: u32, skews: &[&Skew], body: &mut dyn FnMut(&mut Self)) {
        let Some((Skew(name, zeros, (mask, residue)), others)) = skews.split_first() else { return };
        let tested = if others.is_empty() { 0 } else { zeros & (bytes - 1) };
        let is_other = self.b.op_with(And, pointer, tested);
        self.choose(is_other, 0.45, &mut |this, is_other| {
            if is_other {
                return this.by_skew(pointer, bytes, others, body);
            }
            this.b.learn(pointer, Facts::with_bits(mask & (bytes - 1), *residue));
            this.named(name, body);
        });
    }

    /// `either`, for two paths that need the same things.
    pub(super) fn choose(&mut self, condition: Value, chance: f32, path: &mut dyn FnMut(&mut Self, bool)) {
        let path = std::cell::RefCell::new(path);
        self.either(condition, chance, |this| path.borrow_mut()(this, true), |this| path.borrow_mut()(this, false));
    }

    /// The streams whose accesses go through the pointer of `id`.
    fn sharers<'s>(&'s self, each: &'s Counted, id: StreamId) -> impl Iterator<Item = &'s Stream> {
        let streams = each.streams.iter().map(|&other| &self.streams[other]);
        streams.filter(move |other| other.pointer == self.streams[id].pointer)
    }

    /// Pairs of pointers of which no access shares a bank with any of the other's.
    pub(super) fn declared_apart(&self, each: &Counted) -> Vec<[StreamId; 2]> {
        let owners = || each.streams.iter().copied().filter(|&id| self.streams[id].base.is_none());
        let is_apart = |&[a, b]: &[StreamId; 2]| {
            self.sharers(each, a).all(|own| self.sharers(each, b).all(|other| self.are_apart(own.array, other.array)))
        };
        owners().flat_map(|a| owners().filter(move |&b| a < b).map(move |b| [a, b])).filter(is_apart).collect()
    }

    pub(super) fn are_apart(&self, a: Array, b: Array) -> bool {
        matches!((a, b), (Array::Field(a), Array::Field(b)) if self.kernel.signature.are_apart(a, b))
    }

    /// Two streams whose 64-bit accesses could share slots, and which stay the same distance apart.
    fn pace_candidates(&mut self, each: &Counted, width: u32) -> Option<[StreamId; 2]> {
        let mut wide = each.streams.clone();
        wide.retain(|&id| {
            let stream = &self.streams[id];
            let is_alone = self.sharers(each, id).count() == 1;
            let is_plain = stream.stride == Some(1) && width * stream.size == 8 && is_alone && !stream.is_offset;
            is_plain && self.stream_facts(id).residue(8) == Some(0)
        });
        wide.sort_by_key(|&id| !self.streams[id].is_read_only);
        let [a, b] = *wide.first_chunk()?;
        (self.streams[a].is_read_only && self.declared_apart(each).is_empty()).then_some([a, b])
    }

    /// The whole groups of `trips`, by a faster loop if they are many and two streams lie in different banks.
    pub(super) fn by_placement(&mut self, each: &Counted, width: u32, trips: Value) {
        // Each version counts for itself, so that the tests need no register beside the count's.
        let groups = |this: &mut Self, apart: Option<[StreamId; 2]>| {
            if this.is_reached {
                let count = this.b.op_with(Shr, trips, width.ilog2());
                this.repeat(each, width, count, apart);
            }
        };
        let is_possible = each.is_straight && self.b.facts(trips).max >= PACED_GROUPS * width;
        let pair = if is_possible { self.pace_candidates(each, width) } else { None };
        let Some([a, b]) = pair.filter(|_| self.cost(each, width, false).gains_from_one_access_less()) else {
            return groups(self, None);
        };
        let (mut plain, mut done) = Default::default();
        let is_few = self.b.op_with(Cmpult, trips, PACED_GROUPS * width);
        let is_many = self.b.op_with(Cmpeq, is_few, 0);
        self.depart_unless(is_many, 0.4, &mut plain);
        if self.is_reached {
            let [from, to] = [a, b].map(|id| self.get(self.streams[id].pointer));
            let difference = self.b.op(Sub, from, to);
            let distance = self.b.machine(Abs, crate::tile::mir::Class::Main, [difference]);
            let is_near = self.b.op_with(Cmpult, distance, BANK_DISTANCE);
            let is_far = self.b.op_with(Cmpeq, is_near, 0);
            self.depart_unless(is_far, 0.4, &mut plain);
            self.named("in different banks", &mut |this| groups(this, Some([a, b])));
            self.depart(&mut done);
        }
        self.land(plain);
        groups(self, None);
        self.land(done);
    }
}
