//! Moves elements between their order in memory and one lane for each trip.

use super::graph::{Graph, Id, Move, Node};
use crate::host::arithmetic::{Lanes, Primitive};

impl Graph<'_, '_> {
    fn permute(&mut self, a: Id, source: impl Fn(u32) -> u32) -> Id {
        if (0..self.shape.bytes / 4).all(|lane| source(lane) == lane) {
            return a;
        }
        let table = self.table(source);
        self.rearrange(Move::Permute, &[a, table])
    }

    fn unpermute(&mut self, a: Id, source: impl Fn(u32) -> u32) -> Id {
        let lanes = self.shape.lanes();
        self.permute(a, |lane| (0..lanes).find(|&other| source(other) == lane).unwrap_or(lane))
    }

    pub fn reverse(&mut self, a: Id) -> Id {
        let lanes = self.shape.lanes();
        self.permute(a, |lane| lanes - 1 - lane)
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

    /// Where `Move::Pick` leaves a lane, since it works within each 128 bits.
    fn picked(&self, in_order: bool) -> impl Fn(u32) -> u32 + Copy + use<> {
        let quarters = self.shape.quarters();
        move |lane| if in_order { (lane / 2 % quarters * 2 + lane / 2 / quarters) * 2 + lane % 2 } else { lane }
    }

    /// One member of groups that have as many members as there are vectors. If not `in_order`, and that number
    /// is a power of two, the trips come in an order that depends only on the number.
    pub fn unzip(&mut self, vectors: &[Id], member: u32, in_order: bool) -> Id {
        let (stride, lanes) = (vectors.len() as u32, self.shape.lanes());
        if stride % 2 == 1 {
            // An odd stride puts no two wanted elements in the same lane.
            let flat = |trip| trip * stride + member;
            let vector = |lane| (0..lanes).map(flat).find(|at| at % lanes == lane).unwrap_or(0) / lanes;
            let blended = self.blend(vectors, vector);
            return self.permute(blended, |trip| flat(trip) % lanes);
        }
        let (odd, source) = (member as u8 % 2, self.picked(in_order));
        let halved = vectors.chunks(2).map(|pair| {
            let picked = self.rearrange(Move::Pick([odd, odd + 2, odd, odd + 2]), pair);
            self.permute(picked, source)
        });
        let halved: Vec<Id> = halved.collect();
        self.unzip(&halved, member / 2, in_order)
    }

    /// Undoes `unzip`.
    pub fn zip(&mut self, members: &[Id], in_order: bool) -> Vec<Id> {
        let (stride, lanes) = (members.len() as u32, self.shape.lanes());
        if stride % 2 == 1 {
            let placed =
                (0..).zip(members).map(|(member, &a)| self.unpermute(a, |trip| (trip * stride + member) % lanes));
            let placed: Vec<Id> = placed.collect();
            return (0..stride).map(|vector| self.blend(&placed, |lane| (vector * lanes + lane) % stride)).collect();
        }
        let alternate = |first| members.iter().copied().skip(first).step_by(2).collect::<Vec<Id>>();
        let (even, odd) = (self.zip(&alternate(0), in_order), self.zip(&alternate(1), in_order));
        let source = self.picked(in_order);
        let pairs = even.into_iter().zip(odd).flat_map(|(even, odd)| {
            let pair = [even, odd].map(|a| self.unpermute(a, source));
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
