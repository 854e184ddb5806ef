//! Moves elements between their order in memory and one lane for each trip.

use super::graph::{Graph, Id, Move, Node};
use crate::host::arithmetic::{Lanes, Primitive};

/// The trip that each lane holds.
pub type Order = Vec<u32>;

/// The order that takes no permutation across the vector, for the strides that have one.
pub fn natural_order(stride: i32, lanes: u32) -> Option<Order> {
    let size = stride.unsigned_abs();
    // `Move::Pick` works within each 128 bits.
    let picked = |lane: u32| (lane % 4 * size / 4 * lanes + lane / 4 * 4 + lane % 4 * size % 4) / size;
    match stride {
        -1 => Some((0..lanes).rev().collect()),
        1 | 2 | 4 => Some((0..lanes).map(picked).collect()),
        _ => None,
    }
}

impl Graph<'_, '_> {
    /// Moves each trip from its lane in one order to its lane in another.
    pub fn reorder(&mut self, a: Id, from: &[u32], to: &[u32]) -> Id {
        if from == to || self.is_uniform(a) {
            return a;
        }
        self.permute(a, |lane| from.iter().position(|&trip| trip == to[lane as usize]).unwrap_or(0) as u32)
    }

    fn permute(&mut self, a: Id, source: impl Fn(u32) -> u32) -> Id {
        let table = self.table(source);
        self.rearrange(Move::Permute, &[a, table])
    }

    /// Takes each lane from the vector that `source` names.
    fn blend(&mut self, vectors: &[Id], source: impl Fn(u32) -> u32) -> Id {
        let (first, lanes) = (source(0), self.shape.lanes());
        let others = (0..).zip(vectors).filter(|&(nth, _)| nth != first && (0..lanes).any(|lane| source(lane) == nth));
        others.fold(vectors[first as usize], |blended, (nth, &vector)| {
            let mask = self.table(|lane| if source(lane) == nth { !0 } else { 0 });
            self.apply(Primitive::Select, &[mask, vector, blended])
        })
    }

    /// The order of one member once it is gathered from groups of an odd size, no two of which share a lane.
    fn odd_order(&self, stride: u32, member: u32) -> Order {
        let mut order: Order = (0..self.shape.lanes()).collect();
        order.sort_by_key(|trip| (trip * stride + member) % self.shape.lanes());
        order
    }

    /// For an even stride: the orders of the halves into which it splits, and the one that they have after a `Pick`.
    /// Strides of 2 and 4 need no permutation until the end.
    fn halving(&self, stride: u32) -> [Order; 2] {
        let natural = |stride| natural_order(stride, self.shape.lanes()).expect("1 and 2 have natural orders");
        [natural(if matches!(stride, 2 | 4) { 2 } else { 1 }), natural(2)]
    }

    /// One member of groups that have as many members as there are vectors.
    pub fn unzip(&mut self, vectors: &[Id], member: u32) -> Id {
        let (stride, lanes) = (vectors.len() as u32, self.shape.lanes());
        if stride % 2 == 1 {
            let order = self.odd_order(stride, member);
            return self.blend(vectors, |lane| (order[lane as usize] * stride + member) / lanes);
        }
        let (odd, [kept, picked]) = (member as u8 % 2, self.halving(stride));
        let halved = vectors.chunks(2).map(|pair| {
            let half = self.rearrange(Move::Pick([odd, odd + 2, odd, odd + 2]), pair);
            self.reorder(half, &picked, &kept)
        });
        let halved: Vec<Id> = halved.collect();
        self.unzip(&halved, member / 2)
    }

    /// The order that `unzip` gives and `zip` takes.
    pub fn member_order(&self, stride: u32, member: u32) -> Order {
        match natural_order(stride as i32, self.shape.lanes()) {
            Some(order) => order,
            None if stride % 2 == 1 => self.odd_order(stride, member),
            None => self.member_order(stride / 2, member / 2),
        }
    }

    /// Undoes `unzip`.
    pub fn zip(&mut self, members: &[Id]) -> Vec<Id> {
        let (stride, lanes) = (members.len() as u32, self.shape.lanes());
        if stride % 2 == 1 {
            return (0..stride).map(|vector| self.blend(members, |lane| (vector * lanes + lane) % stride)).collect();
        }
        let alternate = |first| members.iter().copied().skip(first).step_by(2).collect::<Vec<Id>>();
        let (even, odd, [kept, picked]) = (self.zip(&alternate(0)), self.zip(&alternate(1)), self.halving(stride));
        let pairs = even.into_iter().zip(odd).flat_map(|(even, odd)| {
            let pair = [even, odd].map(|half| self.reorder(half, &kept, &picked));
            [Move::ZipLow, Move::ZipHigh].map(|how| self.rearrange(how, &pair))
        });
        pairs.collect()
    }

    /// Gathers the low `size` bytes of every lane at the start of the vector.
    pub fn pack(&mut self, a: Id, size: u32) -> Id {
        let lane = self.shape.lane_bits / 8;
        if size == lane {
            return a;
        }
        let (kept, quarters) = (16 / lane * size, self.shape.quarters());
        // With two quarters, each leaves room for the other's bytes, and an `Or` is cheaper than a `Permute`.
        let start = |quarter| if quarters == 2 { quarter * kept } else { 0 };
        let source = |byte: u32| match (byte % 16).checked_sub(start(byte / 16)) {
            Some(nth) if nth < kept => (nth / size * lane + nth % size) as u8,
            _ => 0x80,
        };
        let table = self.add(Node::Table((0..self.shape.bytes).map(source).collect()));
        let packed = self.rearrange(Move::Bytes, &[a, table]);
        match quarters {
            1 => packed,
            2 => {
                let upper = self.rearrange(Move::Quarter(1), &[packed]);
                self.apply(Primitive::Or, &[packed, upper])
            }
            _ => self.permute(packed, |word| word / (kept / 4) % quarters * 4 + word % (kept / 4)),
        }
    }
}
